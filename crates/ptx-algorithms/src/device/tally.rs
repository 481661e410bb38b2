//! Counts items into bins, in shared memory first.

use core::sync::atomic::Ordering::Relaxed;

use ptx_device::atomic::Block;
use ptx_device::prelude::*;
use ptx_host::Shape;

use super::MAX_BLOCKS;
use super::tile::Layout;

/// The most bins that a block keeps.
pub(crate) const BINS: usize = 4096;

/// Each block takes several tiles, to pay for its update of every bin, and fewer items than a `u32` counts.
pub(crate) fn shape<T>(length: usize) -> Shape {
    Shape::grid(Layout::of::<T>().tiles(length).div_ceil(4).min(MAX_BLOCKS).max((length >> 31) + 1))
}

/// Lets `count` fill bins of the block's own, and adds them to `totals`, of which there are at most [`BINS`].
#[inline(always)]
pub(crate) fn in_block(totals: &[Atomic<u64>], count: impl FnOnce(&[Atomic<u32, Block>; BINS])) {
    shared!(let bins: [Atomic<u32, Block>; BINS]);
    let (bins, used) = (bins.sync(), block::share(totals.len().min(BINS)));
    used.clone().for_each(|bin| bins[bin % BINS].store(0, Relaxed));
    block::sync();
    count(&bins);
    block::sync();
    for bin in used {
        if let (count @ 1.., Some(total)) = (bins[bin % BINS].load(Relaxed), totals.get(bin)) {
            total.fetch_add(count.into(), Relaxed);
        }
    }
}
