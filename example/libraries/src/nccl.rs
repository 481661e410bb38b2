//! Each GPU makes a histogram of its share of the numbers, and NCCL gives all of them the sum.

use cudarc::driver::CudaContext;
use cudarc::nccl::result::NcclError;
use cudarc::nccl::{Comm, ReduceOp, group_end, group_start};
use ptx_host::{Device, synchronize};
use ptx_libraries::{collatz_steps, count_steps};

const NUMBERS: usize = 20_001;
const BINS: usize = 300;

pub(crate) fn run() -> crate::Result {
    let devices =
        (0..CudaContext::device_count()? as usize).map(Device::open).collect::<Result<Vec<_>, _>>()?;
    let streams = Vec::from_iter(devices.iter().map(Device::stream));
    let explain = |NcclError(code)| format!("NCCL has failed with {code:?}");
    let communicators = Comm::from_devices(streams.clone()).map_err(explain)?;

    // Nothing waits until all devices have their work.
    let mut histograms = Vec::new();
    for (rank, stream) in streams.iter().enumerate() {
        let [start, end] = [rank, rank + 1].map(|rank| rank * NUMBERS / streams.len());
        let mut bins = stream.alloc_zeros::<u64>(BINS)?;
        count_steps(1 + start as u64, end - start, &mut bins).launch(stream, end - start)?;
        histograms.push(bins);
    }
    // One thread speaks for all devices, so its calls must be a group.
    group_start().map_err(explain)?;
    for (communicator, bins) in communicators.iter().zip(&mut histograms) {
        communicator.all_reduce_in_place(bins, &ReduceOp::Sum).map_err(explain)?;
    }
    group_end().map_err(explain)?;

    let mut expected = vec![0; BINS];
    (1..=NUMBERS as u64).for_each(|number| expected[collatz_steps(number)] += 1);
    for ((device, stream), bins) in devices.iter().zip(&streams).zip(&histograms) {
        synchronize(stream)?;
        assert_eq!(stream.clone_dtoh(bins)?, expected);
        println!("{device} has the whole histogram");
    }
    Ok(())
}
