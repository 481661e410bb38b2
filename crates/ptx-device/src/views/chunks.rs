//! A run of neighbouring elements for each thread.

use core::slice;

use super::grid_stride::Partition;
#[cfg(any(not(target_os = "cuda"), ptx_with_host))]
use super::{Buffer, bind_extent, cover};
use super::{Raw, dense_part, layout, parts, planar, view};
use crate::{__bind, DeviceCopy, Param};

/// An output of which each thread gets arrays of `N` elements. Its length must be a multiple of `N`.
///
/// ```
/// use ptx_device::views::ArrayChunks;
///
/// fn powers(output: ArrayChunks<u64, 3>) {
///     for (i, chunk) in output {
///         *chunk = [1, 2, 3].map(|exponent| (i as u64).pow(exponent));
///     }
/// }
/// ```
#[repr(transparent)]
pub struct ArrayChunks<'a, T, const N: usize>(Raw<'a, T, 1>);

// SAFETY: the chunks lie side by side.
unsafe impl<'a, T, const N: usize> Partition for ArrayChunks<'a, T, N> {
    const AXES: usize = 1;
    parts!(usize, &'a mut [T; N], <'s> ArrayChunks<'s, T, N>);

    #[inline(always)]
    fn sizes(&self) -> [usize; 3] {
        [self.0.sizes[0], 1, 1]
    }

    #[inline(always)]
    unsafe fn part(&self, [index, ..]: [usize; 3]) -> (Self::Index, Self::Part) {
        // SAFETY: the buffer has that many arrays, and the caller asks once.
        (index, unsafe { &mut *self.0.start.cast::<[T; N]>().add(index) })
    }
}

view!(['a, T, const N: usize] ArrayChunks<'a, T, N> => (usize, &'a mut [T; N]));

// SAFETY: as for `Elements`. The device gets the number of whole chunks.
unsafe impl<T: DeviceCopy, const N: usize> Param for ArrayChunks<'_, T, N> {
    const LAYOUT: u64 = {
        assert!(N > 0, "a chunk needs at least one element");
        layout::<T>("ArrayChunks", [N, 0, 0])
    };
    type Scoped<'a> = ArrayChunks<'a, T, N>;
    __bind!(<'a> |buffer: Buffer<'a, T>, binder| -> Self {
        if !buffer.len().is_multiple_of(N) {
            return Err(binder.refuse(std::format!("the buffer has {} elements, which is not a multiple of {N}", buffer.len())));
        }
        let [start, length] = binder.write(buffer)?;
        cover(Self(Raw::at(start, [length as usize / N])), binder)
    });
}

/// An output of which each thread gets slices of a length that the host chooses. The last may be shorter.
///
/// ```
/// use ptx_device::views::Chunks;
///
/// fn reverse_runs(values: Chunks<u32>) {
///     for (_, run) in values {
///         run.reverse();
///     }
/// }
/// ```
#[repr(transparent)]
pub struct Chunks<'a, T>(
    /// The buffer's length, a chunk's, and the number of chunks.
    Raw<'a, T, 3>,
);

impl<T> Chunks<'_, T> {
    /// The length of every chunk but the last.
    #[inline(always)]
    pub fn chunk_len(&self) -> usize {
        self.0.sizes[1]
    }
}

// SAFETY: the chunks lie side by side.
unsafe impl<'a, T> Partition for Chunks<'a, T> {
    const AXES: usize = 1;
    parts!(usize, &'a mut [T], <'s> Chunks<'s, T>);

    #[inline(always)]
    fn sizes(&self) -> [usize; 3] {
        [self.0.sizes[2], 1, 1]
    }

    #[inline(always)]
    unsafe fn part(&self, [index, ..]: [usize; 3]) -> (Self::Index, Self::Part) {
        let [length, chunk, _] = self.0.sizes;
        let offset = index * chunk;
        // SAFETY: the chunk starts in the buffer and is cut at its end, and the caller asks once.
        (index, unsafe { slice::from_raw_parts_mut(self.0.start.add(offset), chunk.min(length - offset)) })
    }
}

view!(['a, T] Chunks<'a, T> => (usize, &'a mut [T]));

// SAFETY: as for `Elements`.
unsafe impl<T: DeviceCopy> Param for Chunks<'_, T> {
    const LAYOUT: u64 = layout::<T>("Chunks", [0; 3]);
    type Scoped<'a> = Chunks<'a, T>;
    __bind!(<'a> |(buffer, chunk): (Buffer<'a, T>, usize), binder| -> Self {
        if chunk == 0 {
            return Err(binder.refuse("a chunk needs at least one element".into()));
        }
        let length = buffer.len();
        cover(Self(Raw::at(binder.write(buffer)?[0], [length, chunk, length.div_ceil(chunk)])), binder)
    });
}

/// A matrix of which each thread gets whole rows.
///
/// ```
/// use ptx_device::views::Rows;
///
/// fn normalize(matrix: Rows<f32>) {
///     for (_, row) in matrix {
///         let sum: f32 = row.iter().sum();
///         row.iter_mut().for_each(|value| *value /= sum);
///     }
/// }
/// ```
#[repr(transparent)]
pub struct Rows<'a, T>(Raw<'a, T, 2>);

impl<T> Rows<'_, T> {
    /// The length of a row, and the number of rows.
    #[inline(always)]
    pub fn extent(&self) -> [usize; 2] {
        self.0.sizes
    }
}

// SAFETY: the rows lie side by side.
unsafe impl<'a, T> Partition for Rows<'a, T> {
    const AXES: usize = 1;
    parts!(usize, &'a mut [T], <'s> Rows<'s, T>);
    dense_part!();

    #[inline(always)]
    fn sizes(&self) -> [usize; 3] {
        [self.0.sizes[1], 1, 1]
    }
}

planar!(['a, T] Rows<'a, T>, |rows, [y, ..], pitch| {
    (y, slice::from_raw_parts_mut(rows.0.start.add(y * pitch), rows.0.sizes[0]))
});
view!(['a, T] Rows<'a, T> => (usize, &'a mut [T]));

// SAFETY: as for `Elements`.
unsafe impl<T: DeviceCopy> Param for Rows<'_, T> {
    const LAYOUT: u64 = layout::<T>("Rows", [0; 3]);
    type Scoped<'a> = Rows<'a, T>;
    __bind!(<'a> |(buffer, extent): (Buffer<'a, T>, [usize; 2]), binder| -> Self { cover(Self(bind_extent(buffer, extent, binder)?), binder) });
}
