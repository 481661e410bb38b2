//! Reads the SASS of the matrix product and of attention, and times them.

mod sass;
mod timing;

use std::path::PathBuf;

use clap::Parser;

ptx_device::embed!();

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

#[derive(Parser)]
enum Command {
    /// Compare the SASS with CUTLASS's, and fail if a goal is missed. Start it from the root of the checkout
    Count { cutlass_headers: PathBuf, folder: PathBuf },
    /// Time the kernels, the product beside cuBLAS where that is installed, and check their results
    Time,
}

fn main() -> Result {
    match Command::parse() {
        Command::Count { cutlass_headers, folder } => sass::count(&cutlass_headers, &folder),
        Command::Time => timing::time(),
    }
}
