//! Compares Rust kernels with their twins: the same kernels in CUDA C++, compiled by nvcc. `./y.sh bench`
//! starts it; see docs/performance.md.

mod chart;
mod compare;
mod compile_time;
mod compilers;
mod growth;
mod job;
mod launch;
mod sass;
mod sets;
mod timing;

use std::path::Path;
use std::process::ExitCode;

use crate::compilers::Variant;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const USAGE: &str = "usage: ptx-bench COMMAND FOLDER, from the root of the checkout
  build ARCH        Compile all twins into the folder, for an architecture such as sm_90
  build-timed ARCH  Compile only those that `time` needs
  compare           Count and check what `build sm_90` has made, on the simulator
  time              Time and check it on a GPU. This needs only the folder
  compile           Time the compilers";

fn run() -> Result {
    let mut arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let folder = std::path::absolute(Path::new(&arguments.pop().ok_or(USAGE)?))?;
    match arguments.iter().map(|argument| argument.to_str().unwrap_or_default()).collect::<Vec<_>>()[..] {
        ["build", arch] => compilers::build(arch, &folder, |_| true),
        ["build-timed", arch] => {
            compilers::build(arch, &folder, |variant| matches!(variant, Variant::Ours { .. }))
        }
        ["compare"] => compare::run(&folder),
        ["time"] => timing::run(&folder),
        ["compile"] => compile_time::run(&folder),
        _ => Err(USAGE.into()),
    }
}

fn main() -> ExitCode {
    if let Err(error) = run() {
        eprintln!("error: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
