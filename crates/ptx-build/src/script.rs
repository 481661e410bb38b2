//! The work of a build script: it passes its options on to `embed!`, and compiles the library to a file.

use std::env;
use std::path::PathBuf;

use crate::Result;
use crate::dependencies::Unit;
use crate::inputs::Inputs;
use crate::installation::Dist;
use crate::module::{self, Module};
use crate::options::{OPTIONS_VARIABLE, Options};
use crate::package::{self, Package, Target};

/// What the script prints when the device's build runs it again.
pub(crate) const ON_DEVICE: &str = "ptx-build: nothing to do on the device";

pub(crate) fn run(chosen: Options) -> Result {
    if package::text("CARGO_CFG_TARGET_OS")? == "cuda" {
        // Without a `rerun-if` directive it runs at least as often as the host's, so what it generates is no older.
        println!("{ON_DEVICE}");
        return Ok(());
    }
    println!("cargo::rustc-env={OPTIONS_VARIABLE}={}", chosen.to_table());
    let assertions = if env::var_os("CARGO_CFG_DEBUG_ASSERTIONS").is_some() { "on" } else { "off" };
    let package = Package::new(
        PathBuf::from(package::variable("OUT_DIR")?).join("ptx"),
        package::text("CARGO_CFG_FEATURE").unwrap_or_default(),
        if package::text("PROFILE")? == "release" { "release" } else { "dev" },
        vec![
            format!("-Copt-level={}", package::text("OPT_LEVEL")?),
            format!("-Cdebug-assertions={assertions}"),
        ],
    )?;
    let library = package.targets.iter().find(|target| target.is_library());
    if package.targets.iter().any(|target| target.mentions("embed!")) {
        // `embed!` takes this module if it suits. Otherwise it compiles its own, and reports any errors.
        if let Some(library) = library.filter(|library| library.mentions("no_std")) {
            _ = compile(&package, library, chosen);
        }
        return Ok(());
    }
    let nothing =
        || format!("error: `{}` has no library, and no crate with `ptx_device::embed!();`", package.name);
    compile(&package, library.ok_or_else(nothing)?, chosen)
}

fn compile(package: &Package, library: &Target, chosen: Options) -> Result {
    let dist = Dist::find()?;
    let mut inputs = Inputs::new(&dist, package);
    let options = Options::resolve(chosen, &dist, package, &mut inputs)?;
    let unit = Unit { target: library, tests: false, with_host: false };
    let Module { image, manifest, rustc, warnings } =
        module::build(&dist, package, unit, &options, &mut inputs).map_err(|failure| failure.text)?;

    inputs.files().for_each(|file| println!("cargo::rerun-if-changed={}", file.display()));
    inputs.variables().for_each(|name| println!("cargo::rerun-if-env-changed={name}"));
    for line in warnings.iter().flat_map(|warning| warning.lines()) {
        println!("cargo::warning={line}");
    }
    for (name, path) in [("PTX_IMAGE", image), ("PTX_MANIFEST", manifest), ("PTX_RUSTC", rustc)] {
        println!("cargo::rustc-env={name}={}", path.display());
    }
    Ok(())
}
