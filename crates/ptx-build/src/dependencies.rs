//! Has a nested cargo build the package's dependencies for the device.
//!
//! Its `RUSTC_WRAPPER` records the command for the package's own library instead of running it. cargo locks
//! its target directory, so the slow step would otherwise run for one package and one architecture at a time.

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::Command;

use ptx_system::files;

use crate::diagnostics::{self, Diagnostic};
use crate::inputs::Inputs;
use crate::installation::Dist;
use crate::invocation::Invocation;
use crate::options::Options;
use crate::package::{self, Package};
use crate::{Result, cannot, write_atomically};

const WRAPPER: &[u8] = include_bytes!("wrapper.sh");

pub(crate) fn build(
    dist: &Dist,
    package: &Package,
    options: &Options,
    arch: &str,
    inputs: &mut Inputs,
) -> Result<Invocation> {
    let record = package.out.join("record");
    let run = |profile: &str| {
        let mut cargo = command(dist, package, arch)?;
        cargo.env("PTX_BUILD_RECORD", &record).args(["--profile", profile]);
        let output = cargo.output().map_err(cannot("start", &dist.rust_tool("cargo")))?;
        Ok::<_, String>((String::from_utf8_lossy(&output.stderr).into_owned(), output, cargo))
    };
    let mut outcome = run(&package.profile.name)?;
    // The profile is one of another workspace, which has this package as a dependency.
    if outcome.0.contains(&format!("profile `{}` is not defined", package.profile.name)) {
        outcome = run(package.profile.base)?;
    }
    let (log, output, cargo) = outcome;
    let messages = diagnostics::json_lines(&output.stdout);
    if !output.status.success() {
        let found: Vec<Diagnostic> =
            messages.iter().filter_map(|message| Diagnostic::new(&message["message"])).collect();
        return Err(diagnostics::failure(&found, &log, arch));
    }
    inputs.add_dependencies(&messages, package);

    let recorded = fs::read(&record).map_err(cannot("read", &record))?;
    // The record holds the whole environment, secrets included.
    fs::remove_file(&record).map_err(cannot("remove", &record))?;
    let mut invocation = Invocation::from_record(arch, &recorded)
        .ok_or_else(|| format!("error: cannot understand the command that {cargo:?} gave to rustc"))?;

    // The outer build's values also reflect `--config` and the profiles `test` and `bench`, which the nested
    // cargo cannot see.
    let profile = &package.profile;
    invocation.add([
        format!("-Copt-level={}", profile.opt_level),
        format!("-Cdebug-assertions={}", if profile.debug_assertions { "on" } else { "off" }),
    ]);
    invocation.add(options.backend_flags());
    Ok(invocation)
}

fn command(dist: &Dist, package: &Package, arch: &str) -> Result<Command> {
    let wrapper = package.target_dir.join("wrapper.sh");
    files::write_program(&wrapper, WRAPPER).map_err(|problem| format!("error: {problem}"))?;
    // A copy, since a build script must not write among the sources.
    let lock = package.out.join("Cargo.lock");
    if let Some(original) = package.lock_file() {
        write_atomically(&lock, &fs::read(&original).map_err(cannot("read", &original))?)?;
    }

    let mut flags = OsString::from(format!("-Zunstable-options\x1f-Ctarget-cpu={arch}"));
    for (flag, path) in [("\x1f-Zcodegen-backend=", &dist.backend()), ("\x1f--sysroot=", &dist.0)] {
        flags.extend([flag.as_ref(), path.as_os_str()]);
    }

    let mut cargo = package::cargo(dist);
    cargo
        .current_dir(package.manifest.parent().unwrap_or(Path::new(".")))
        .args(["rustc", "--lib", "--crate-type=cdylib", "--message-format=json", "--no-default-features"])
        .args(["-Zjson-target-spec", "-Zbinary-dep-depinfo", "-Zavoid-dev-deps"])
        .arg(format!("--package={}@{}", package.name, package.version))
        .args(["--features", &package.features, "--target"])
        .arg(dist.target())
        .env("CARGO_RESOLVER_LOCKFILE_PATH", lock)
        .env("CARGO_ENCODED_RUSTFLAGS", flags)
        .env("CARGO_TARGET_DIR", &package.target_dir)
        .env("CARGO_BUILD_BUILD_DIR", &package.target_dir)
        .env("RUSTC_WRAPPER", wrapper);
    Ok(cargo)
}
