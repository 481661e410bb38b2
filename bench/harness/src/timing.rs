//! Times our cubins and nvcc's in alternation with CUDA events, and checks their results.
//!
//! The simulator only checks them, since its times say nothing of a GPU.

use std::path::Path;

use crate::compilers::Variant;
use crate::gpu::Gpu;
use crate::sets::{SETS, Set};
use crate::stopwatch::{LAUNCHES, ROUNDS, copy_bandwidth, medians};
use crate::{Result, launch};

/// What a job's buffers should take: several times the largest L2 cache, so that memory is what is timed.
const BYTES: usize = 256 << 20;
/// Beyond this, the kernels that compute much and move little would take too long.
const MAX_SCALE: usize = 20_000;

pub fn run(folder: &Path) -> Result {
    let gpu = Gpu::open()?;
    let peak = if gpu.device.is_simulator() { None } else { Some(copy_bandwidth(&gpu)?) };
    match peak {
        Some(peak) => print_heading(&gpu, peak),
        None => println!("Nothing is timed on {}.", gpu.device),
    }
    let mut failures = Vec::new();
    for (set, &kernel) in SETS.iter().flat_map(|set| set.kernels.iter().map(move |kernel| (set, kernel))) {
        failures.extend(
            compare(&gpu, folder, set, kernel, peak).err().map(|failure| format!("{}: {failure}", set.name)),
        );
    }
    if peak.is_some() && gpu.uses_ptx.get() {
        println!("\nThe cubins are for another architecture, so the driver compiled both sides from PTX.");
    }
    if !failures.is_empty() {
        return Err(failures.join("\n").into());
    }
    println!("\nAll results agree with nvcc's.");
    Ok(())
}

fn print_heading(gpu: &Gpu, peak: f64) {
    println!("On {}, a copy reads and writes {:.0} GB/s, which is the ceiling.", gpu.device, peak / 1e3);
    println!("Times are microseconds for a launch, the median of {ROUNDS} rounds of {LAUNCHES}.");
    println!("Our bandwidth counts each buffer of the launch once.\n");
    println!(
        "| Set | Kernel | Fused | MB | nvcc | Ours | Ratio | GB/s | Of the ceiling |\n|{}",
        " --- |".repeat(9)
    );
}

/// Checks one kernel without and with FMA contraction. Given the `peak` bandwidth, it also prints a row of
/// times for each.
fn compare(gpu: &Gpu, folder: &Path, set: &Set, kernel: &str, peak: Option<f64>) -> Result {
    let scale = peak.map_or(1, |_| (BYTES / set.job(kernel, 1).bytes()).clamp(1, MAX_SCALE));
    let job = set.job(kernel, scale);
    for fmad in [false, true] {
        let prepare = |variant| gpu.prepare(folder, set, variant, kernel, &job);
        let (mut theirs, mut ours) = (prepare(Variant::Nvcc { fmad })?, prepare(Variant::Ours { fmad })?);
        launch::check(kernel, Variant::Ours { fmad }, &job, &ours.output()?, &theirs.output()?)?;
        let Some(peak) = peak else { continue };
        let [theirs, ours] = medians(gpu, [&mut || theirs.start(), &mut || ours.start()], &|| Ok(()))?;
        let (bytes, name) = (job.bytes() as f64, set.name);
        print!(
            "| {name} | `{kernel}` | {fmad} | {:.0} | {theirs:.1} | {ours:.1} | {:.3} |",
            bytes / 1e6,
            ours / theirs
        );
        println!(" {:.0} | {:.0}% |", bytes / ours / 1e3, 100.0 * bytes / ours / peak);
    }
    Ok(())
}
