//! Times our cubins and nvcc's in alternation with CUDA events, and checks their results.
//!
//! The simulator only checks them, since its times say nothing of a GPU.

use std::path::Path;

use ptx_host::cudarc::driver::sys::CUevent_flags::CU_EVENT_DEFAULT;

use crate::Result;
use crate::compilers::Variant;
use crate::launch::{self, Gpu, Launch};
use crate::sets::{SETS, Set};

const ROUNDS: usize = 9;
const LAUNCHES: u16 = 10;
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
        let [theirs, ours] = medians(gpu, [&mut theirs, &mut ours], Launch::start)?;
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

/// The bytes that the driver's copy within the device reads and writes in a microsecond.
fn copy_bandwidth(gpu: &Gpu) -> Result<f64> {
    let (from, mut to) = (gpu.stream.alloc_zeros::<u8>(2 * BYTES)?, gpu.stream.alloc_zeros::<u8>(2 * BYTES)?);
    let [time] = medians(gpu, [&mut to], |to| Ok(gpu.stream.memcpy_dtod(&from, to)?))?;
    Ok((from.len() + to.len()) as f64 / time)
}

/// The median microseconds that `start` takes for each subject. They are interleaved, so that a change of
/// clock speed affects all alike.
fn medians<T, const N: usize>(
    gpu: &Gpu,
    mut subjects: [&mut T; N],
    start: impl Fn(&mut T) -> Result,
) -> Result<[f64; N]> {
    let mut times = [[0.0; ROUNDS]; N];
    for round in 0..ROUNDS {
        for (subject, times) in subjects.iter_mut().zip(&mut times) {
            // A warm-up launch, which keeps the GPU busy while the host queues the rest.
            start(subject)?;
            let before = gpu.stream.record_event(Some(CU_EVENT_DEFAULT))?;
            (0..LAUNCHES).try_for_each(|_| start(subject))?;
            let after = gpu.stream.record_event(Some(CU_EVENT_DEFAULT))?;
            times[round] = f64::from(before.elapsed_ms(&after)?) * 1e3 / f64::from(LAUNCHES);
        }
    }
    Ok(times.map(|mut times| *times.select_nth_unstable_by(ROUNDS / 2, f64::total_cmp).1))
}
