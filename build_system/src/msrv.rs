//! Checks that the crates which a user's own Rust compiles build on the minimum supported Rust version.

use crate::context::Context;
use crate::{Result, files, process};

/// The workspace's `rust-version`.
const TOOLCHAIN: &str = concat!(env!("CARGO_PKG_RUST_VERSION"), ".0");
const LIBRARIES: [&str; 4] = ["ptx-algorithms", "ptx-build", "ptx-device", "ptx-host"];

pub(crate) fn check(context: &Context) -> Result {
    process::step("lint", format_args!("the host's crates on Rust {TOOLCHAIN}"));
    let folder = context.folders.target.join("msrv");
    let find_rustc = || {
        let mut rustup = context.command("rustup");
        process::output(rustup.env("RUSTUP_AUTO_INSTALL", "0").args([
            "which",
            "--toolchain",
            TOOLCHAIN,
            "rustc",
        ]))
    };
    if find_rustc().is_none() {
        let install = ["toolchain", "install", TOOLCHAIN, "--no-self-update", "--profile=minimal"];
        process::run_to_stderr(context.command("rustup").args(install))?;
    }
    let rustc = find_rustc().ok_or(format!("rustup has no Rust {TOOLCHAIN}"))?;
    let cargo_check = || {
        let mut rustup = context.command("rustup");
        rustup.env_remove("RUSTC_BOOTSTRAP").env("CARGO_TARGET_DIR", &folder);
        // cargo would take the pinned rustc, which is first on `PATH`.
        rustup.env("RUSTC", rustc.trim_end());
        rustup.args(["run", TOOLCHAIN, "cargo", "check"]);
        rustup
    };
    process::run(cargo_check().args(["--locked", "--package=cargo-ptx"]))?;

    // A new package has no lock file, so it gets the newest dependencies that cargo's resolver allows.
    let package = folder.join("package");
    files::remove(&package.join("Cargo.lock"))?;
    let dependencies = LIBRARIES.map(|name| {
        let path = context.folders.root.join("crates").join(name);
        format!("{name} = {{ path = {:?} }}\n", path.display().to_string())
    });
    let head = "[workspace]\n[package]\nname = 'new'\nedition = '2024'\n[dependencies]\n";
    files::write(&package.join("Cargo.toml"), [head, &dependencies.concat()].concat().as_bytes())?;
    files::write(&package.join("src/lib.rs"), b"")?;
    process::run(cargo_check().current_dir(package))
}
