//! What the kernels share.

pub(crate) mod chain;
pub(crate) mod registers;
pub(crate) mod staging;
pub(crate) mod tally;
pub(crate) mod tile;
pub(crate) mod wide;

use ptx_device::{Plain, warp};

/// The size of most kernels' blocks.
pub(crate) const THREADS: usize = 256;
pub(crate) const WARPS: usize = THREADS / warp::SIZE;

/// The most blocks of a kernel whose blocks take several tiles: as many as an H100 runs at once. It does not depend on
/// the device, so that a sum of floats does not.
pub(crate) const MAX_BLOCKS: usize = 1056;

/// Stands in for an item past the end.
#[inline(always)]
pub(crate) fn zeroed<T: Plain>() -> T {
    // SAFETY: any bytes are a `Plain` value.
    unsafe { core::mem::zeroed() }
}

/// The value of a lane. No thread of these kernels returns before its warp's last shuffle.
#[inline(always)]
pub(crate) fn of_lane<T: Plain + Copy>(value: T, lane: usize) -> T {
    warp::shuffle(value, lane % warp::SIZE).unwrap_or(value)
}
