//! `cargo ptx build --python`.

use std::fs;
use std::path::Path;

use ptx_system::{Result, files, process};

use crate::cargo::{self, Module};
use crate::setup::Installation;

fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))
}

pub(crate) fn write(installation: &Installation, module: &Module) -> Result {
    // The launcher is the same for every package, and no program but this command needs it.
    let (crates, target) = (installation.crates()?, module.profile_folder.with_file_name("ptx-python"));
    let mut build = cargo::program();
    build.args(["build", "--release", "--config=profile.release.strip=true", "--manifest-path"]);
    build.arg(crates.join("ptx-python-launcher/Cargo.toml")).arg("--target-dir").arg(&target);
    // It runs on any Python from 3.10 on, so none is needed here.
    process::run(build.env("PYO3_NO_PYTHON", "1").env("CARGO_BUILD_BUILD_DIR", &target))?;
    let launcher = read(&target.join("release/libptx_python_launcher.so"))?;

    let wheel = ptx_python::wheel::write(
        &module.name,
        &module.version,
        &module.manifest,
        &read(&module.fatbin)?,
        &launcher,
    )?;
    wheel.warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
    let path = module.profile_folder.join(wheel.file_name);
    files::write(&path, &wheel.bytes)?;
    process::step("ready", format_args!("{}, for `pip install`", path.display()));
    Ok(())
}
