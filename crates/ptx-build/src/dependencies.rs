//! Has a nested cargo build a crate's dependencies for the device.
//!
//! Its `RUSTC_WRAPPER` records the command for the crate itself instead of running it. cargo locks its target
//! directory, so the slow step would otherwise run for one crate and one architecture at a time.

use std::ffi::OsString;
use std::fs::{self, File};
use std::process::Command;

use ptx_system::files;

use crate::diagnostics::{self, Diagnostic};
use crate::inputs::Inputs;
use crate::installation::Dist;
use crate::invocation::Invocation;
use crate::package::{Package, Target};
use crate::{Result, blame, cannot, outer, write_atomically};

/// Names the folder for the wrapper's records. It is set for all that the nested cargo starts.
pub(crate) const RECORD_VARIABLE: &str = "PTX_BUILD_RECORD";

/// A crate, and how much of it is compiled for the device.
#[derive(Clone, Copy)]
pub(crate) struct Unit<'a> {
    pub(crate) target: &'a Target,
    /// With its `#[test]` functions and dev-dependencies.
    pub(crate) tests: bool,
    /// With `std`, the launchers and `ptx-host`, so that code which launches kernels compiles too.
    pub(crate) with_host: bool,
}

pub(crate) fn build(
    dist: &Dist,
    package: &Package,
    unit: Unit<'_>,
    arch: &str,
    inputs: &mut Inputs,
) -> Result<Invocation> {
    let failed = |problem| format!("error: {problem}");
    let (folder, records) = (&package.target_dir, package.out.join("records"));
    files::write_program(&folder.join("wrapper.sh"), include_bytes!("wrapper.sh")).map_err(failed)?;
    files::write(&folder.join("libloading.rs"), include_bytes!("../device/libloading.rs")).map_err(failed)?;
    files::remove(&records).and_then(|()| files::create_folder(&records)).map_err(failed)?;
    // A copy, since a build must not write among the sources.
    if let Some(original) = package.lock_file() {
        let copy = package.out.join("Cargo.lock");
        write_atomically(&copy, &fs::read(&original).map_err(cannot("read", &original))?)?;
    }
    // Another crate's cargo may rebuild a library as soon as this one has ended, so the lock lasts until they are kept.
    let lock = folder.join("lock");
    let _lock =
        File::create(&lock).and_then(|file| file.lock().map(|()| file)).map_err(cannot("lock", &lock))?;

    let run = |profile: &str| {
        let mut cargo = command(dist, package, unit, arch, subcommand(unit));
        cargo.args(selection(unit)).args(["--message-format=json", "--profile", profile]);
        let output = cargo.env(RECORD_VARIABLE, &records).output();
        let output = output.map_err(cannot("start", &dist.rust_tool("cargo")))?;
        Ok::<_, String>((String::from_utf8_lossy(&output.stderr).into_owned(), output))
    };
    let mut outcome = run(&package.profile.name)?;
    // The profile is one of another workspace, which has this package as a dependency.
    if outcome.0.contains(&format!("profile `{}` is not defined", package.profile.name)) {
        outcome = run(package.profile.base)?;
    }
    let (log, output) = outcome;
    let recorded: Vec<_> = files::list(&records).map_err(failed)?.iter().flat_map(fs::read).collect();
    // A record holds the whole environment, secrets included.
    files::remove(&records).map_err(failed)?;

    let messages = diagnostics::json_lines(&output.stdout);
    inputs.add_dependencies(&messages, package);
    if !output.status.success() {
        let found: Vec<Diagnostic> =
            messages.iter().filter_map(|message| Diagnostic::new(&message["message"])).collect();
        let tree = command(dist, package, unit, arch, &["tree"]);
        return Err(blame::dependency(tree, package, &found, &log)
            .unwrap_or_else(|| diagnostics::failure(&found, &log, arch)));
    }
    let mut invocations = recorded.iter().filter_map(|record| Invocation::from_record(arch, record));
    let mut invocation = (invocations.find(|invocation| invocation.compiles(&unit.target.source)))
        .ok_or_else(|| {
            format!("error: cargo has given rustc no command for {}", unit.target.source.display())
        })?;
    invocation.keep_libraries(&package.out).map_err(failed)?;

    // The nested cargo cannot see the profiles `test` and `bench`, nor those of another workspace.
    invocation.add(package.profile.flags.iter().cloned());
    // rustc would otherwise instantiate nothing that only a library's public functions reach.
    invocation
        .add((unit.with_host && unit.target.is_library() && !unit.tests).then(|| "-Clink-dead-code".into()));
    invocation.add(unit.tests.then(|| "-Zpanic-abort-tests".into()));
    Ok(invocation)
}

fn subcommand(unit: Unit<'_>) -> &'static [&'static str] {
    match (unit.tests, unit.target.kind.as_str()) {
        (true, _) => &["test", "--no-run"],
        (_, "lib") => &["rustc", "--crate-type=cdylib", "-Zavoid-dev-deps"],
        (_, "bin") => &["build", "-Zavoid-dev-deps"],
        _ => &["build"],
    }
}

fn selection(Unit { target, .. }: Unit<'_>) -> [String; 1] {
    [if target.is_library() { "--lib".to_owned() } else { format!("--{}={}", target.kind, target.name) }]
}

fn command(dist: &Dist, package: &Package, unit: Unit<'_>, arch: &str, subcommand: &[&str]) -> Command {
    // Flags are part of a library's file name, so those of another compiler are never taken, nor overwritten.
    let mut flags = OsString::from(format!("-Zunstable-options\x1f-Ctarget-cpu={arch}"));
    flags.push(format!("\x1f--cfg=ptx_compiler_{:x}", dist.stamp()));
    flags.push(if unit.with_host { "\x1f--cfg=ptx_with_host" } else { "" });
    for (flag, path) in [("\x1f-Zcodegen-backend=", &dist.backend()), ("\x1f--sysroot=", &dist.0)] {
        flags.extend([flag.as_ref(), path.as_os_str()]);
    }

    let mut cargo = outer::cargo(dist, &package.manifest);
    cargo
        .args(subcommand)
        .arg("--manifest-path")
        .arg(&package.manifest)
        .args(["--no-default-features", "-Zjson-target-spec"])
        .arg(format!("--package={}@{}", package.name, package.version))
        .args([
            "--features",
            &package.features,
            "--features",
            &package.added_features.direct.join(","),
            "--target",
        ])
        .arg(dist.target())
        .env("CARGO_RESOLVER_LOCKFILE_PATH", package.out.join("Cargo.lock"))
        .env("CARGO_ENCODED_RUSTFLAGS", flags)
        .env("CARGO_TARGET_DIR", &package.target_dir)
        .env("CARGO_BUILD_BUILD_DIR", &package.target_dir)
        .env("RUSTC_WRAPPER", package.target_dir.join("wrapper.sh"));
    cargo
}
