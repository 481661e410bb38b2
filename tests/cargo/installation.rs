//! `cargo install`, from packages and from git, by the commands of the manual.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use ptx_tests::{Scratch, assert_mentions, dist, needs_full_run, root, succeed};

use crate::commands::from_nothing_to_a_tested_kernel;
use crate::project::{as_user, run};

/// A user's folders. The downloads that the tests already have are lent to them.
struct Machine(Scratch);

impl Machine {
    fn new() -> Self {
        let scratch = Scratch::new();
        let usual = || Path::new(&env::var_os("HOME").unwrap()).join(".cargo");
        let cargo_home = env::var_os("CARGO_HOME").map_or_else(usual, PathBuf::from);
        let toolchain = dist("lib/toolchain").canonicalize().unwrap();
        let lent = [
            ("cargo", cargo_home.join("registry")),
            ("cargo", cargo_home.join("config.toml")),
            ("cache", toolchain),
        ];
        for (folder, original) in lent.iter().filter(|(_, original)| original.exists()) {
            fs::create_dir_all(scratch.path(folder)).unwrap();
            symlink(original, scratch.path(folder).join(original.file_name().unwrap())).unwrap();
        }
        Self(scratch)
    }

    fn shell(&self, folder: &Path, script: &str) -> Command {
        let mut shell = Command::new("sh");
        as_user(&mut shell, &self.0.path("cargo/bin")).args(["-ec", script]).current_dir(folder);
        shell.env("CARGO_HOME", self.0.path("cargo")).env("RUSTC_CODEGEN_PTX_CACHE", self.0.path("cache"));
        shell.env("CUDA_PATH", dist("lib/cuda").canonicalize().unwrap());
        // Both demos use the same dependencies.
        shell.env("CARGO_BUILD_BUILD_DIR", self.0.path("build"));
        shell
    }

    /// Installs from a copy of the checkout, and then deletes all but the program.
    fn install(&self, first_words: &str) {
        let copy = self.0.path("source");
        fs::create_dir(&copy).unwrap();
        let commit = r#"git ls-files -z --cached --others --exclude-standard | tar c --null -T - | tar x -C "$COPY"
            cd "$COPY" && git init --quiet && git add --all
            git -c user.name=test -c user.email=test@example.invalid commit --quiet --message=test"#;
        succeed(self.shell(root("y.sh").parent().unwrap(), commit).env("COPY", &copy));

        let manual = fs::read_to_string(root("docs/cargo-ptx.md")).unwrap();
        let mut scripts = manual.split("```sh\n").map(|block| block.split("```").next().unwrap());
        let script = scripts.find(|script| script.starts_with(first_words)).unwrap();
        succeed(self.shell(&copy, script).env("URL", format!("file://{}", copy.display())));
        fs::remove_dir_all(copy).unwrap();
        let _ = fs::remove_dir_all(self.0.path("cargo/git"));
    }

    fn try_demo(&self) {
        let parent = Scratch::new();
        let cargo = |folder: &Path, words: &str| self.shell(folder, &format!("cargo {words}"));
        from_nothing_to_a_tested_kernel(&parent.path(""), cargo);
        let mut plain = cargo(&parent.path("demo"), "run");
        let release = format!("cache/release-{}/dist/lib/sim", env!("CARGO_PKG_VERSION"));
        assert_mentions(&succeed(plain.env("LD_LIBRARY_PATH", self.0.path(&release))), &["ptx-sim"]);
        assert_mentions(
            &succeed(&mut cargo(&parent.path("demo"), "ptx test --release --lib")),
            &["1 passed"],
        );
        assert_mentions(&succeed(&mut cargo(&parent.path("demo"), "ptx inspect")), &["index out of bounds"]);
        succeed(&mut cargo(&parent.path(""), "ptx doctor"));

        // A colleague has another home, in which the same installation lies under other paths.
        let home = Scratch::new();
        let clone = r#"THEIRS=${THEIRS%/} && git init -q && git add --all
            git -c user.name=test -c user.email=test@example.invalid commit --quiet --message=test
            git clone -q . "$THEIRS/demo" && cp -a "$RUSTC_CODEGEN_PTX_CACHE" "$THEIRS/cache"
            if git grep -F "$RUSTC_CODEGEN_PTX_CACHE"; then exit 1; fi
            cd "$THEIRS/demo" && ln -sfn ../../crates "$THEIRS"/cache/release-*/dist/lib/crates
            export RUSTUP_HOME="${RUSTUP_HOME:-$HOME/.rustup}" HOME="$THEIRS" RUSTC_CODEGEN_PTX_CACHE="$THEIRS/cache"
            cargo ptx run --sim && grep -F "$THEIRS/cache" .cargo/ptx.toml"#;
        assert_mentions(
            &succeed(self.shell(&parent.path("demo"), clone).env("THEIRS", home.path(""))),
            &["[2.5, "],
        );
    }
}

#[test]
fn installed_from_packages_or_from_git_it_needs_no_checkout() {
    needs_full_run();
    let machine = Machine::new();
    let cargo_ptx = |words: &str| run(&mut machine.shell(&machine.0.path(""), &format!("cargo ptx {words}")));
    machine.install("tar ");
    assert_mentions(&cargo_ptx("doctor").stdout, &["run `cargo ptx setup`"]);
    let setup = cargo_ptx("new first");
    assert!(setup.succeeded && setup.stderr.contains("[setup]"), "{}", setup.stderr);
    machine.try_demo();

    succeed(&mut machine.shell(&machine.0.path(""), "cargo uninstall cargo-ptx"));
    machine.install("cargo install --git");
    machine.try_demo();
}
