//! Compiles the standard library for the device, with our backend.

use std::env;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::build::{BACKEND, LOADER, TARGET_JSON};
use crate::context::Context;
use crate::{Result, files, process, std_source};

const TARGET: &str = "nvptx64-cuda";
const LIBRARY: &str = "lib/rustlib/src/rust/library";

/// cargo builds the standard library only as the dependency of some package.
const EMPTY_PACKAGE: &str = r#"[package]
name = "empty"
edition = "2024"

[lib]
path = "lib.rs"

[workspace]
"#;

const CARGO_ARGUMENTS: [&str; 5] = [
    "build",
    "--release",
    "-Zbuild-std=std,panic_abort,test",
    "-Zbuild-std-features=compiler-builtins-mem",
    "-Zjson-target-spec",
];

pub(crate) fn build(context: &Context) -> Result {
    let package = context.folders.target.join("sysroot");
    let output = package.join("target").join(TARGET);
    files::write(&package.join("Cargo.toml"), EMPTY_PACKAGE.as_bytes())?;
    files::write(&package.join("lib.rs"), b"#![no_std]\n")?;

    // Starting afresh when an input changes also means that the folder holds no stale library.
    let (stamp, inputs) = (output.join("inputs"), describe_inputs(context)?);
    if !files::holds(&stamp, inputs.as_bytes()) {
        files::remove(&output)?;
        files::write(&stamp, inputs.as_bytes())?;
    }

    process::step("build", "the device sysroot");
    let mut flags = OsString::from("-Zunstable-options\x1f-Zcodegen-backend=");
    flags.push(context.dist(LOADER));
    // Messages and line tables name the toolchain's sources, which stay when this folder is gone.
    let (original, edited) = (context.folders.toolchain.join(LIBRARY), package.with_file_name("library"));
    std_source::prepare(&original, &edited)?;
    flags.extend([
        "\x1f--remap-path-prefix=".as_ref(),
        edited.as_os_str(),
        "=".as_ref(),
        original.as_os_str(),
    ]);
    let mut cargo = context.rust_tool("cargo");
    cargo.current_dir(&package).args(CARGO_ARGUMENTS).arg("--target").arg(context.dist(TARGET_JSON));
    cargo.env("CARGO_ENCODED_RUSTFLAGS", flags).env("__CARGO_TESTS_ONLY_SRC_ROOT", edited);
    // Without this, `std` would mark itself unstable on a target that it does not know.
    cargo.env("RUSTC_BOOTSTRAP_SYNTHETIC_TARGET", "1");
    cargo
        .env("CARGO_TARGET_DIR", package.join("target"))
        .env("CARGO_BUILD_BUILD_DIR", package.join("target"));
    // The user's settings are for the host, and a caching wrapper would not notice a new backend.
    cargo.env("RUSTC_WRAPPER", "").env("CARGO_INCREMENTAL", "0");
    for (name, _) in env::vars_os().filter(|(name, _)| name.as_bytes().starts_with(b"CARGO_PROFILE_")) {
        cargo.env_remove(name);
    }
    process::run(&mut cargo)?;

    install(&output.join("release/build"), &context.dist("lib/rustlib").join(TARGET).join("lib"))
}

/// Files in `dist/` are written only when they change, so their times stand for their contents.
fn describe_inputs(context: &Context) -> Result<String> {
    let mut text = format!("{CARGO_ARGUMENTS:?}\n{:?}\n", context.folders.toolchain);
    for path in [BACKEND, TARGET_JSON].map(|file| context.dist(file)) {
        text += &format!("{path:?} {:?}\n", files::modified(&path)?);
    }
    Ok(text)
}

fn install(from: &Path, to: &Path) -> Result {
    let mut installed: Vec<PathBuf> = Vec::new();
    // cargo keeps each crate in `NAME/HASH/out`.
    let below =
        |folders: Vec<PathBuf>| folders.iter().map(|folder| files::list(folder)).collect::<Result<Vec<_>>>();
    let builds = below(files::list(from)?)?.concat();
    let outputs = builds.iter().map(|build| build.join("out")).filter(|out| out.is_dir()).collect();
    for library in below(outputs)?.concat() {
        let name = library.file_name().unwrap_or_default();
        if name.as_bytes().ends_with(b".rlib") && !name.as_bytes().starts_with(b"libempty-") {
            files::install(&library, &to.join(name))?;
            installed.push(to.join(name));
        }
    }
    // rustc refuses to choose between two builds of `core`.
    files::list(to)?
        .iter()
        .filter(|file| !installed.contains(file))
        .try_for_each(|stale| files::remove(stale))
}
