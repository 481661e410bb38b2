//! Times launches with CUDA events.

use ptx_host::cudarc::driver::sys::CUevent_flags::CU_EVENT_DEFAULT;

use crate::Result;
use crate::gpu::Gpu;

pub const ROUNDS: usize = 9;
pub const LAUNCHES: usize = 10;
/// Many times the largest L2 cache.
const COPIED_BYTES: usize = 512 << 20;
const SIMULATED_COPIED_BYTES: usize = 1 << 20;

/// The bytes that the driver's copy within the device reads and writes in a microsecond.
pub fn copy_bandwidth(gpu: &Gpu) -> Result<f64> {
    let bytes = if gpu.device.is_simulator() { SIMULATED_COPIED_BYTES } else { COPIED_BYTES };
    let (from, mut to) = (gpu.stream.alloc_zeros::<u8>(bytes)?, gpu.stream.alloc_zeros::<u8>(bytes)?);
    let [time] = medians(gpu, [&mut || Ok(gpu.stream.memcpy_dtod(&from, &mut to)?)], &|| Ok(()))?;
    Ok(2.0 * bytes as f64 / time)
}

/// The median microseconds of what each subject queues. They are interleaved, so that a change of clock speed
/// affects all alike. `prepare` comes before each launch, and is not timed.
pub fn medians<const N: usize>(
    gpu: &Gpu,
    mut subjects: [&mut dyn FnMut() -> Result; N],
    prepare: &dyn Fn() -> Result,
) -> Result<[f64; N]> {
    let now = || gpu.stream.record_event(Some(CU_EVENT_DEFAULT));
    let mut times = [const { Vec::new() }; N];
    for _ in 0..ROUNDS {
        for (start, times) in subjects.iter_mut().zip(&mut times) {
            let mut launch = || -> Result<_> {
                prepare()?;
                let before = now()?;
                start()?;
                Ok((before, now()?))
            };
            // A warm-up launch, which keeps the GPU busy while the host queues the rest.
            launch()?;
            for (before, after) in (0..LAUNCHES).map(|_| launch()).collect::<Result<Vec<_>>>()? {
                times.push(f64::from(before.elapsed_ms(&after)?) * 1e3);
            }
        }
    }
    Ok(times.map(|mut times| *times.select_nth_unstable_by(ROUNDS * LAUNCHES / 2, f64::total_cmp).1))
}
