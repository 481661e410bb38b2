//! Tiles in shared memory, laid out as tensor maps write them and `wgmma` reads them.
//!
//! A tile is stored as lines: its rows, or if it is transposed, its columns. Lines of more than 128 bytes are cut into
//! slabs of that width, which follow each other. Within a slab, the number of each 16-byte chunk is XORed with that of
//! its 128 bytes, so that eight lines lie in different banks.

use core::cell::UnsafeCell;
use core::mem::MaybeUninit;

use crate::builtins::on_device;
use crate::matrix::Element;

/// A tile of `W` columns and `H` rows in a stage of a [`Pipeline`](super::Pipeline). Only tensor cores read it.
///
/// With `TRANSPOSED` it is stored by columns, and so comes from a buffer that holds the transpose of its matrix. What
/// lies together, a row or a column, has 32 bytes, 64, or a multiple of 128, which chooses the swizzle. There are at most
/// 256 of those, in eights.
#[repr(C, align(1024))]
pub struct Swizzled<T, const W: usize, const H: usize, const TRANSPOSED: bool = false>(
    UnsafeCell<MaybeUninit<[[T; W]; H]>>,
);

/// How a [`Swizzled`] tile is stored.
#[derive(Clone, Copy)]
pub struct Lines {
    pub(super) count: u32,
    pub(super) bytes: u32,
    /// The width of a slab.
    pub(super) span: u32,
    pub(super) are_columns: bool,
}

/// A [`Swizzled`] of any shape.
pub trait Tile: sealed::Tile {}

pub(super) mod sealed {
    pub trait Tile: 'static {
        type Element: crate::DeviceCopy;
        const LINES: super::Lines;
    }
}

impl<T: Element + crate::DeviceCopy, const W: usize, const H: usize, const TRANSPOSED: bool> Tile
    for Swizzled<T, W, H, TRANSPOSED>
{
}

impl<T: Element + crate::DeviceCopy, const W: usize, const H: usize, const TRANSPOSED: bool> sealed::Tile
    for Swizzled<T, W, H, TRANSPOSED>
{
    type Element = T;
    const LINES: Lines = Lines::of::<T>(W, H, TRANSPOSED);
}

impl Lines {
    pub(super) const fn of<T>(width: usize, height: usize, are_columns: bool) -> Self {
        let (count, length) = if are_columns { (width, height) } else { (height, width) };
        let bytes = length * size_of::<T>();
        assert!(
            matches!(bytes, 32 | 64) || (bytes > 0 && bytes.is_multiple_of(128)),
            "a swizzled tile's rows, or its columns if it is transposed, have 32 bytes, 64, or a multiple of 128"
        );
        assert!(
            matches!(count, 8..=256) && count.is_multiple_of(8),
            "a swizzled tile has from 8 to 256 rows, or columns if it is transposed, in eights"
        );
        Self {
            count: count as u32,
            bytes: bytes as u32,
            span: if bytes < 128 { bytes as u32 } else { 128 },
            are_columns,
        }
    }

    pub(super) const fn tile_bytes(self) -> u32 {
        self.count * self.bytes
    }

    /// Where a byte of a line would be without the swizzle.
    #[inline(always)]
    pub(super) const fn plain_offset(self, line: u32, byte: u32) -> u32 {
        (byte / self.span * self.count + line) * self.span + byte % self.span
    }

    #[inline(always)]
    pub(super) const fn offset(self, line: u32, byte: u32) -> u32 {
        let plain = self.plain_offset(line, byte);
        plain ^ (plain >> 3 & (self.span - 16))
    }

    /// The matrix descriptor of what starts `offset` bytes after `start`, which is a [`descriptor_start`].
    ///
    /// <https://docs.nvidia.com/cuda/parallel-thread-execution/#asynchronous-warpgroup-level-matrix-shared-memory-layout-matrix-descriptor>
    #[inline(always)]
    pub(super) const fn descriptor(self, start: u32, offset: u32) -> u64 {
        let (between_slabs, between_eights) = (self.count * self.span / 16, 8 * self.span / 16);
        let swizzle = 8 - self.span.ilog2();
        ((swizzle << 30 | between_eights) as u64) << 32
            | (start + (between_slabs << 16 | (offset / 16))) as u64
    }
}

/// What a descriptor keeps of a shared address. The higher bits tell the cluster's blocks apart.
#[inline(always)]
pub(super) const fn descriptor_start(address: u32) -> u32 {
    address >> 4 & 0x3fff
}

/// The address in the shared state space of something that is there.
#[inline(always)]
pub(super) fn address<T>(pointer: *const T) -> u32 {
    on_device!([pointer] crate::shared::raw::address(pointer))
}
