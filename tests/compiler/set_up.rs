//! `y.sh`, as far as it can be tested without downloading or building.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use ptx_tests::{Scratch, assert_mentions, fail, root, succeed};

#[test]
fn env_prints_only_exports_that_find_every_tool() {
    let folder = Scratch::new();
    let exports = succeed(folder.command(root("y.sh")).arg("env"));
    assert!(exports.lines().all(|line| line.starts_with("export ")), "{exports}");

    let script = format!("PATH=/nothing\n{exports} for tool; do command -v \"$tool\"; done");
    let tools =
        ["rustc", "cargo", "rustc-ptx", "ptxas", "fatbinary", "nvlink", "nvcc", "cuobjdump", "nvdisasm"];
    assert_eq!(
        succeed(folder.command("sh").args(["-ec", &script, "sh"]).args(tools)).lines().count(),
        tools.len()
    );
}

#[test]
fn unknown_commands_and_options_are_refused() {
    let folder = Scratch::new();
    assert_mentions(&fail(folder.command(root("y.sh")).arg("biuld")), &["'biuld'", "Usage:"]);
    assert_mentions(&fail(folder.command(root("y.sh")).args(["build", "--fast"])), &["'--fast'"]);
}

/// `y.sh prepare` on a machine with an empty cache, and no programs but the basic ones and `extra`.
fn prepare_with(folder: &Scratch, extra: &[&str]) -> Command {
    fs::create_dir_all(folder.path("bin")).unwrap();
    for program in
        ["bash", "dirname", "realpath", "sed", "tr", "uname", "mkdir", "flock", "grep"].iter().chain(extra)
    {
        let path = succeed(folder.command("sh").args(["-c", "command -v \"$0\"", program]));
        symlink(path.trim_end(), folder.path("bin").join(program)).unwrap();
    }
    let mut command = folder.command(root("y.sh"));
    command
        .arg("prepare")
        .env("PATH", folder.path("bin"))
        .env("RUSTC_CODEGEN_PTX_CACHE", folder.path("cache"));
    command
}

#[test]
fn a_missing_c_compiler_is_named() {
    assert_mentions(&fail(&mut prepare_with(&Scratch::new(), &[])), &["`cc`", "install gcc"]);
}

#[test]
fn a_missing_rustup_is_named() {
    assert_mentions(&fail(&mut prepare_with(&Scratch::new(), &["cc"])), &["no `rustup`", "rustup.rs"]);
}

#[test]
fn when_rustup_fails_the_command_to_run_is_shown() {
    let folder = Scratch::new();
    let rustup = folder.write("bin/rustup", "#!/bin/sh\necho 'no network' >&2; exit 1\n");
    fs::set_permissions(rustup, Permissions::from_mode(0o755)).unwrap();
    let stderr = fail(&mut prepare_with(&folder, &["cc"]));
    assert_mentions(
        &stderr,
        &["no network", "rustup could not install", "rustup toolchain install 1.", "--component=rustc-dev"],
    );
}
