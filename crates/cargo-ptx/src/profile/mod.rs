//! `cargo ptx profile`: runs the program on the simulator, and shows its counts for each line of source.

mod counts;
mod table;

use std::env;
use std::io::BufReader;
use std::process::Command;

use ptx_system::device::Device;
use ptx_system::{Result, process};
use tempfile::NamedTempFile;

use self::counts::Profile;
use crate::cargo::{self, CargoOptions};
use crate::setup::Installation;

const BACKEND_OPTIONS: &str = "RUSTC_CODEGEN_PTX_ARGS";

/// The settings that turn line tables on. Other profiles inherit them. `true` is the default of `dev`, so
/// that cargo need not build the dependencies again.
const LINE_TABLES: [(&str, &str); 2] =
    [("CARGO_PROFILE_DEV_DEBUG", "true"), ("CARGO_PROFILE_RELEASE_DEBUG", "line-tables-only")];

pub(crate) fn run(options: CargoOptions) -> Result {
    let installation = Installation::ready()?;
    let records = NamedTempFile::new().map_err(|error| format!("cannot make a temporary file: {error}"))?;
    let mut cargo = cargo::command(&installation, &["run"], &options)?;
    build_with_own_lines(&mut cargo);
    process::step("device", "the simulator, which counts by line");
    Device::Simulator.apply(&installation.dist.0, &mut cargo);
    cargo.env("PTX_SIM_COUNTERS", records.path()).env("PTX_SIM_LINE_COUNTERS", "1");
    let status = cargo.status().map_err(|error| format!("cannot start cargo: {error}"))?;

    // This removes the file, which `exit` would not.
    let profile = Profile::read(BufReader::new(records.into_file()))?;
    let kernels = profile.hottest_first();
    if !kernels.is_empty() {
        crate::print(&table::render(&kernels))?;
    }
    if profile.unreadable > 0 {
        eprintln!("warning: launches left out, since their counts were cut short: {}", profile.unreadable);
    }
    match (status.success(), kernels.is_empty()) {
        (true, false) => {}
        (true, true) => eprintln!("warning: the program finished no launch, so there is nothing to show"),
        (false, false) => eprintln!("error: the program failed ({status}); the counts end where it stopped"),
        (false, true) => eprintln!("error: `cargo run` failed ({status}) before any launch had finished"),
    }
    cargo::exit_with(status)
}

/// Gives the kernels line tables, in which inlined library code has the user's line that called it.
fn build_with_own_lines(cargo: &mut Command) {
    cargo.envs(LINE_TABLES.into_iter().filter(|(name, _)| env::var_os(name).is_none()));
    let options = format!("{} --inspect", env::var(BACKEND_OPTIONS).unwrap_or_default());
    // The backend would take a leading space for the end of the package's last option.
    cargo.env(BACKEND_OPTIONS, options.trim_start());
}
