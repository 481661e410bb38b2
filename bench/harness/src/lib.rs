//! Compares Rust kernels with their twins: the same kernels in CUDA C++, compiled by nvcc. `./y.sh bench`
//! starts it; see docs/performance.md.

mod chart;
pub mod compare;
pub mod compile_time;
pub mod compilers;
pub mod gpu;
mod growth;
mod job;
mod launch;
mod sass;
mod sets;
pub mod stopwatch;
pub mod timing;

use std::process::ExitCode;

pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Prints a program's error, if it has one.
pub fn exit_code(outcome: Result) -> ExitCode {
    if let Err(error) = outcome {
        eprintln!("error: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
