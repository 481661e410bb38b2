//! `./y.sh test` and `./y.sh lint`.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::context::Context;
use crate::device::Device;
use crate::{Result, filecheck, files, interop, msrv, process};

/// Folders with sources for the device, which belong to no package of the workspace.
const DEVICE_SOURCES: [&str; 3] = ["bench", "example", "tests"];

#[derive(clap::Args)]
pub(crate) struct TestOptions {
    /// Rewrite the expected messages in tests/ui
    #[arg(long)]
    pub(crate) bless: bool,
    /// Also run what takes too long for CI
    #[arg(long)]
    full: bool,
    /// All other arguments go to `cargo test`
    pub(crate) cargo_arguments: Vec<OsString>,
}

pub(crate) fn test(context: &Context, device: &Device, options: &TestOptions) -> Result {
    let arguments = &options.cargo_arguments;
    let mut cargo = context.cargo("test");
    let mut for_cargo =
        arguments.iter().map(|argument| argument.as_bytes()).take_while(|&text| text != b"--");
    if !for_cargo.any(|text| text.starts_with(b"-p") || text.starts_with(b"--package")) {
        cargo.arg("--workspace");
    }
    cargo.arg("--no-fail-fast").args(arguments);
    cargo.env("FILECHECK", filecheck::find_or_fetch(&context.folders.cache)?);
    if interop::is_tested("interop", arguments) {
        interop::provide(context, &mut cargo)?;
    }
    if options.full && interop::is_tested("witnesses", arguments) {
        cargo.env("PTX_TESTS_TRITON", interop::TRITON.fetch(&context.folders.cache)?);
        cargo.env("PTX_TESTS_CUTLASS", interop::cutlass(context)?);
    }
    if options.bless {
        cargo.env("PTX_TESTS_BLESS", "1");
    }
    if options.full {
        cargo.env("PTX_TESTS_FULL", "1");
    }
    process::run(device.apply(&context.folders.dist, &mut cargo))
}

pub(crate) fn lint(context: &Context) -> Result {
    process::step("lint", "rustfmt");
    process::run(context.rust_tool("cargo-fmt").args(["fmt", "--all", "--check"]))?;
    let mut sources = Vec::new();
    for folder in DEVICE_SOURCES {
        collect_sources(&context.folders.root.join(folder), &mut sources)?;
    }
    process::run(context.rust_tool("rustfmt").args(["--edition=2024", "--check"]).args(sources))?;

    interop::lint_python(context)?;

    process::step("lint", "clippy");
    let clippy = ["clippy", "--workspace", "--all-targets", "--keep-going", "--", "-Dwarnings"];
    process::run(context.rust_tool("cargo-clippy").args(clippy))?;
    // What only the device compiles. Checking needs no backend, so rustc's own target will do.
    let device = ["--package=ptx-device", "--target=nvptx64-nvidia-cuda", "-Zbuild-std=core,alloc"];
    process::run(context.rust_tool("cargo-clippy").arg("clippy").args(device).args(["--", "-Dwarnings"]))?;

    msrv::check(context)?;

    process::step("lint", "rustdoc");
    process::run(
        context
            .rust_tool("cargo")
            .args(["doc", "--workspace", "--no-deps"])
            .env("RUSTDOCFLAGS", "-Dwarnings"),
    )
}

fn collect_sources(folder: &Path, sources: &mut Vec<PathBuf>) -> Result {
    for path in files::list(folder)? {
        // compiletest's annotations are tied to their lines, which rustfmt would move.
        if ["target", "ui", "assembly"].iter().any(|skipped| path.ends_with(skipped)) {
            continue;
        }
        if path.is_dir() {
            collect_sources(&path, sources)?;
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            sources.push(path);
        }
    }
    Ok(())
}
