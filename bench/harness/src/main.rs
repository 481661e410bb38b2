//! The command line of the benchmark.

use std::ffi::OsString;
use std::path::{PathBuf, absolute};
use std::process::ExitCode;

use clap::Parser;
use ptx_bench::compilers::{self, Variant};
use ptx_bench::{Result, compare, compile_time, timing};

/// Compares Rust kernels with their twins in CUDA C++. Start it from the root of the checkout.
#[derive(Parser)]
enum Command {
    /// Compile all twins into the folder, for an architecture such as sm_90
    Build { arch: String, folder: PathBuf },
    /// Compile only those that `time` needs
    BuildTimed { arch: String, folder: PathBuf },
    /// Count and check what `build sm_90` has made, on the simulator
    Compare { folder: PathBuf },
    /// Time and check it on a GPU. This needs only the folder
    Time { folder: PathBuf },
    /// Time the compilers
    Compile {
        folder: PathBuf,
        /// The flags with which cargo builds the workspace
        #[arg(last = true, default_value = "--release")]
        cargo_flags: Vec<OsString>,
    },
}

fn run(command: Command) -> Result {
    match command {
        Command::Build { arch, folder } => compilers::build(&arch, &absolute(folder)?, |_| true),
        Command::BuildTimed { arch, folder } => {
            compilers::build(&arch, &absolute(folder)?, |variant| matches!(variant, Variant::Ours { .. }))
        }
        Command::Compare { folder } => compare::run(&folder),
        Command::Time { folder } => timing::run(&folder),
        Command::Compile { folder, cargo_flags } => compile_time::run(&absolute(folder)?, &cargo_flags),
    }
}

fn main() -> ExitCode {
    ptx_bench::exit_code(run(Command::parse()))
}
