//! Packages outside the checkout, and the cargo of a user who has never heard of the pinned Rust.

use std::ffi::OsStr;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use cargo_metadata::Message;
use ptx_tests::{Scratch, dist, root, succeed};
use serde_json::Value;

/// The programs of stable Rust, or else those of the pinned Rust, with its unstable features locked.
static HOST_RUST: LazyLock<PathBuf> = LazyLock::new(|| {
    let stdout = |command: &mut Command| String::from_utf8(command.output().ok()?.stdout).ok();
    let stable = || {
        let cargo = stdout(Command::new("rustup").args(["which", "--toolchain=stable", "cargo"]))?;
        let version = stdout(Command::new(cargo.trim()).arg("--version"))?;
        let is_recent = version.split('.').nth(1)?.parse::<u32>().ok()? >= 95;
        let folder = Path::new(cargo.trim()).with_file_name("");
        (is_recent && ["cargo-clippy", "cargo-fmt"].iter().all(|tool| folder.join(tool).exists()))
            .then_some(folder)
    };
    stable().unwrap_or_else(|| dist("lib/toolchain/bin"))
});

/// Takes from a command all that `./y.sh test` and its cargo have set.
pub fn as_user<'a>(command: &'a mut Command, more_programs: &Path) -> &'a mut Command {
    for (name, _) in env::vars_os() {
        let is_ours =
            ["CARGO_PKG", "CARGO_MANIFEST", "CARGO_PTX", "CARGO_TARGET_", "RUSTC_BOOTSTRAP", "PTX_"]
                .iter()
                .any(|prefix| name.as_encoded_bytes().starts_with(prefix.as_bytes()));
        if is_ours
            || ["CARGO", "CUDA_PATH", "LD_LIBRARY_PATH", "RUSTC_CODEGEN_PTX_DIST"]
                .iter()
                .any(|ours| name == *ours)
        {
            command.env_remove(name);
        }
    }
    let ours =
        [dist("bin"), dist("lib/cuda/bin"), dist("lib/toolchain/bin")].map(|path| path.canonicalize().ok());
    let path = env::var_os("PATH").unwrap();
    let others = env::split_paths(&path).filter(|folder| !ours.contains(&folder.canonicalize().ok()));
    let folders = [HOST_RUST.clone(), more_programs.to_owned()].into_iter().chain(others);
    command.env("PATH", env::join_paths(folders).unwrap()).env("CARGO_TERM_COLOR", "never")
}

/// All projects share this target directory, so that their dependencies are built once.
pub fn target_dir() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("cargo, tést")
}

pub struct Project {
    scratch: Scratch,
    /// The prefix of its packages' names.
    name: &'static str,
}

impl Deref for Project {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.scratch
    }
}

/// What a kernel needs without `ptx-device`, which takes long to build for the host.
const PLAIN_LIBRARY: &str = r#"#![no_std]
#![cfg_attr(target_os = "cuda", feature(abi_ptx))]
#[cfg(target_os = "cuda")]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! { unsafe { core::hint::unreachable_unchecked() } }
#[cfg(target_os = "cuda")]
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn store(out: *mut u32) { unsafe { *out = value() } }
"#;

impl Project {
    pub fn empty(name: &'static str) -> Self {
        Self { scratch: Scratch::new(), name }
    }

    /// A package whose kernel `store` writes the result of the `value` that `source` defines.
    pub fn plain(name: &'static str, manifest: &str, source: &str) -> Self {
        let project = Self::empty(name);
        project.add_package(".", name, manifest, source);
        project
    }

    /// A package from `cargo ptx new`, without its sources.
    pub fn made_by_new(name: &'static str) -> Self {
        let project = Self::empty(name);
        succeed(&mut project.cargo(&format!("ptx new new --name {name}")));
        for file in ["Cargo.toml", ".cargo/config.toml", ".cargo/ptx.toml"] {
            project.write(file, project.read(&format!("new/{file}")));
        }
        project.use_our_versions(".");
        project
    }

    /// A package as the first release made them, with a build script and paths, and with this library.
    pub fn with_kernels(name: &'static str, library: &str) -> Self {
        let project = Self::empty(name);
        let [device, host] = ["crates/ptx-device", "crates/ptx-host"].map(root);
        let tables = format!("[dependencies]\nptx-device.path = {device:?}\nptx-host.path = {host:?}\n");
        project.add_package(".", name, &tables, "");
        project.write("src/lib.rs", library);
        project
    }

    pub fn add_package(&self, folder: &str, name: &str, manifest: &str, source: &str) {
        let build = root("crates/ptx-build");
        let head = format!("[package]\nname = {name:?}\nedition = \"2024\"\n");
        let head = format!("{head}[build-dependencies]\nptx-build = {{ path = {build:?} }}\n");
        self.write(&format!("{folder}/Cargo.toml"), head + manifest);
        self.write(&format!("{folder}/build.rs"), "fn main() { ptx_build::build() }");
        self.write(&format!("{folder}/src/lib.rs"), format!("{PLAIN_LIBRARY}{source}\n"));
        self.use_our_versions(".");
    }

    /// Copies the checkout's `Cargo.lock`, whose versions are already downloaded and built.
    pub fn use_our_versions(&self, folder: &str) {
        self.write(&format!("{folder}/Cargo.lock"), fs::read(root("Cargo.lock")).unwrap());
    }

    #[track_caller]
    pub fn edit(&self, file: &str, from: &str, to: &str) {
        let text = self.text(file);
        assert!(text.contains(from), "{file} has no `{from}`");
        self.write(file, text.replace(from, to));
    }

    /// `cargo WORDS`, with `cargo ptx` at hand.
    pub fn cargo(&self, words: &str) -> Command {
        let mut cargo = self.command(HOST_RUST.join("cargo"));
        as_user(&mut cargo, &dist("bin")).args(words.split_whitespace());
        cargo.env("CARGO_TARGET_DIR", target_dir()).env("RUSTC_CODEGEN_PTX_DIST", dist("."));
        cargo.env("CARGO_PROFILE_DEV_DEBUG", "line-tables-only");
        cargo
    }
}

/// Each run has a folder of a new name, for which cargo would keep a new copy of everything.
impl Drop for Project {
    fn drop(&mut self) {
        fn sweep(folder: &Path, name: &str, depth: u32) {
            for path in fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()) {
                let file = path.file_name().and_then(OsStr::to_str).unwrap_or_default();
                if file.trim_start_matches("lib").starts_with(name) {
                    let _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
                } else if depth > 0 {
                    sweep(&path, name, depth - 1);
                }
            }
        }
        sweep(&target_dir(), self.name, 4);
    }
}

/// How a command ended, with all that it printed.
pub struct Outcome {
    pub succeeded: bool,
    pub stdout: String,
    pub stderr: String,
}

pub fn run(command: &mut Command) -> Outcome {
    let output = command.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Outcome { succeeded: output.status.success(), stdout, stderr }
}

/// The standard error of a command that must fail.
#[track_caller]
pub fn failure_of(command: &mut Command) -> String {
    let Outcome { succeeded, stdout, stderr } = run(command);
    assert!(!succeeded && !stderr.contains("panicked at crates"), "{command:?}:\n{stdout}{stderr}");
    stderr
}

/// Parses the output of `--message-format=json`.
pub fn messages(stdout: &str) -> impl Iterator<Item = Message> {
    Message::parse_stream(stdout.as_bytes()).map(Result::unwrap)
}

pub fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}
