//! Our side of the benchmark, which does what `cub.cu` does.

use ptx_algorithms::Scratch;
use ptx_algorithms::prelude::*;
use ptx_host::cudarc::driver::sys::CUevent_flags::CU_EVENT_DEFAULT;
use ptx_host::{Device, Error, synchronize};

use crate::Algorithm;

/// The output function of SplitMix64.
fn input(index: u64) -> u32 {
    let z = (index + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let z = (z ^ z >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    (z ^ z >> 31) as u32
}

/// Returns a hash of the result, and the median microseconds.
pub(crate) fn run(algorithm: Algorithm, length: usize, runs: usize) -> Result<(u64, f64), Error> {
    let stream = Device::open(0)?.stream();
    let x = stream.clone_htod(&Vec::from_iter((0..length as u64).map(input)))?;
    let (mut y, mut count) = (stream.alloc_zeros::<u32>(length)?, stream.alloc_zeros::<usize>(1)?);
    let (mut scratch, mut events) = (Scratch::new(&stream), Vec::new());
    for _ in 0..runs {
        // CUB sorts from one buffer into another.
        stream.memcpy_dtod(&x, &mut y)?;
        let start = stream.record_event(Some(CU_EVENT_DEFAULT))?;
        match algorithm {
            Algorithm::Reduce => x.par_iter().sum().launch(&mut scratch, &mut y.slice_mut(..1)),
            Algorithm::Scan => x.par_iter().scan(0, closure!(|a, b| a + b)).launch(&mut scratch, &mut y),
            Algorithm::Filter => {
                x.par_iter().filter(closure!(|x| x & 1 == 1)).launch(&mut scratch, &mut y, &mut count)
            }
            Algorithm::Sort => y.par_sort().launch(&mut scratch),
        }?;
        events.push((start, stream.record_event(Some(CU_EVENT_DEFAULT))?));
    }
    synchronize(&stream)?;
    let mut times =
        events.iter().map(|(start, end)| start.elapsed_ms(end)).collect::<Result<Vec<f32>, _>>()?;
    times.sort_by(f32::total_cmp);

    let results = match algorithm {
        Algorithm::Reduce => 1,
        Algorithm::Filter => stream.clone_dtoh(&count)?[0],
        Algorithm::Scan | Algorithm::Sort => length,
    };
    let mix = |hash: u64, value: u32| hash.wrapping_mul(0x100_0000_01b3).wrapping_add(u64::from(value) + 1);
    Ok((stream.clone_dtoh(&y.slice(..results))?.into_iter().fold(0, mix), 1e3 * f64::from(times[runs / 2])))
}
