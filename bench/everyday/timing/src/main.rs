//! Times the everyday kernels through their typed launchers, in alternation with nvcc's, and checks their values.

mod bench;
mod cases;
mod twin;
mod values;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use ptx_bench::gpu::Gpu;
use ptx_bench::stopwatch::{LAUNCHES, ROUNDS, copy_bandwidth};
use ptx_bench::{Result, compilers};

use crate::bench::Bench;
use crate::cases::SETS;
use crate::twin::Times;

#[derive(Parser)]
enum Command {
    /// Compile the twins into the folder, for an architecture such as sm_90. Start it from the root of the checkout
    Build { arch: String, folder: PathBuf },
    /// Time and check them beside our kernels, which are in this program
    Time { folder: PathBuf },
}

fn main() -> ExitCode {
    ptx_bench::exit_code(match Command::parse() {
        Command::Build { arch, folder } => build(&arch, &folder),
        Command::Time { folder } => time(&folder),
    })
}

fn build(arch: &str, folder: &Path) -> Result {
    fs::create_dir_all(folder)?;
    for set in &SETS {
        for fmad in [false, true] {
            compilers::build_twins(Path::new(set.twins), arch, fmad, &set.cubin(folder, fmad))?;
        }
    }
    Ok(())
}

fn time(folder: &Path) -> Result {
    let gpu = Gpu::open()?;
    let ceiling = copy_bandwidth(&gpu)?;
    if gpu.device.is_simulator() {
        println!("**These times are not a GPU's.** They are the simulator's, at small sizes.\n");
    }
    println!("On {}, a copy reads and writes {:.0} GB/s.", gpu.device, ceiling / 1e3);
    println!("Times are microseconds for a launch, the median of {ROUNDS} rounds of {LAUNCHES}.");
    println!("We do not fuse by default, so nvcc has `-fmad=false` but for the second ratio.");
    let mut failures = Vec::new();
    for set in &SETS {
        println!("\n| {} | MB | nvcc | Ours | Ratio | To nvcc fusing | GB/s | Of the copy |", set.name);
        println!("|{}", " --- |".repeat(8));
        let mut ratios = Vec::new();
        for &(kernel, case) in set.cases {
            let cubins = [false, true].map(|fmad| set.cubin(folder, fmad));
            match Bench::new(&gpu, &cubins, kernel).and_then(|bench| case(&bench)) {
                Ok(times) => ratios.push(print_row(kernel, &times, ceiling)),
                Err(error) => failures.push(format!("{kernel}: {error}")),
            }
        }
        if ratios.len() == set.cases.len() {
            let mean = |side: usize| {
                (ratios.iter().map(|pair| pair[side].ln()).sum::<f64>() / ratios.len() as f64).exp()
            };
            println!("| Geometric mean | | | | {:.3} | {:.3} | | |", mean(0), mean(1));
        }
    }
    if !gpu.device.is_simulator() && gpu.uses_ptx.get() {
        println!("\nThe cubins are for another architecture, so the driver compiled both sides from PTX.");
    }
    if !failures.is_empty() {
        return Err(failures.join("\n").into());
    }
    println!("\nAll results agree with nvcc's.");
    Ok(())
}

/// Returns the ratios of our time to nvcc's, without and with fusing.
fn print_row(kernel: &str, times: &Times, ceiling: f64) -> [f64; 2] {
    let Times { nvcc, nvcc_fusing, ours, buffer_bytes, streamed_bytes } = *times;
    let (megabytes, ratios) = (buffer_bytes as f64 / 1e6, [ours / nvcc, ours / nvcc_fusing]);
    print!("| `{kernel}` | {megabytes:.0} | {nvcc:.1} | {ours:.1} | {:.3} | {:.3} |", ratios[0], ratios[1]);
    match streamed_bytes.map(|bytes| bytes as f64 / ours) {
        Some(bandwidth) => println!(" {:.0} | {:.0}% |", bandwidth / 1e3, 100.0 * bandwidth / ceiling),
        None => println!(" | |"),
    }
    ratios
}
