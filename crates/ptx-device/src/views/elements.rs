//! One element for each thread.

use super::grid_stride::Partition;
#[cfg(any(not(target_os = "cuda"), ptx_with_host))]
use super::{Buffer, bind_extent, bind_length, cover};
use super::{Raw, layout, parts, planar, view};
use crate::{__bind, DeviceCopy, Param};

/// An output in `D` dimensions, of which each thread gets single elements.
///
/// The index is a `usize` in one dimension, and `[x, y]` or `[x, y, z]` in more. Neighbours along `x` are
/// neighbours in the buffer.
///
/// ```
/// use ptx_device::views::Elements;
///
/// fn transpose(input: &[f32], output: Elements<f32, 2>) {
///     let [_, height] = output.extent();
///     for ([x, y], element) in output {
///         *element = input[x * height + y];
///     }
/// }
/// ```
#[repr(transparent)]
pub struct Elements<'a, T, const D: usize = 1>(Raw<'a, T, D>);

impl<T, const D: usize> Elements<'_, T, D> {
    /// The size of the whole output along each axis.
    #[inline(always)]
    pub fn extent(&self) -> [usize; D] {
        self.0.sizes
    }

    /// How many elements the whole output has.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.0.sizes.iter().product()
    }

    /// Whether the whole output has no elements.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

macro_rules! elements {
    ($($axes:literal: $index_type:ty, $sizes:pat => $padded:expr, $at:pat => $index:expr, [$($offset:expr),*];)*) => {$(
        // SAFETY: each position has its own offset in the buffer.
        unsafe impl<'a, T> Partition for Elements<'a, T, $axes> {
            const AXES: usize = $axes;
            parts!($index_type, &'a mut T, <'s> Elements<'s, T, $axes>);

            #[inline(always)]
            fn sizes(&self) -> [usize; 3] {
                let $sizes = self.0.sizes;
                $padded
            }

            #[inline(always)]
            #[allow(unused_variables)]
            unsafe fn part(&self, $at: [usize; 3]) -> (Self::Index, Self::Part) {
                let $sizes = self.0.sizes;
                // SAFETY: the buffer has an element for each position, and the caller asks once.
                // LLVM would split a sum of offsets, forget that it is in bounds, and test the result for null.
                ($index, unsafe { &mut *self.0.start$(.add($offset))* })
            }
        }

        view!(['a, T] Elements<'a, T, $axes> => ($index_type, &'a mut T));
    )*};
}

elements! {
    1: usize, [width] => [width, 1, 1], [x, ..] => x, [x];
    2: [usize; 2], [width, height] => [width, height, 1], [x, y, _] => [x, y], [y * width, x];
    3: [usize; 3], [width, height, depth] => [width, height, depth], [x, y, z] => [x, y, z], [(z * height + y) * width, x];
}

planar!(['a, T] Elements<'a, T, 2>, |elements, [x, y, _], pitch| ([x, y], &mut *elements.0.start.add(y * pitch).add(x)));

// SAFETY: the buffer is borrowed for writing, and the module's header says why threads may share a view.
unsafe impl<T: DeviceCopy> Param for Elements<'_, T> {
    const LAYOUT: u64 = layout::<T>("Elements", [1, 0, 0]);
    type Scoped<'a> = Elements<'a, T>;
    __bind!(<'a> |buffer: Buffer<'a, T>, binder| -> Self { cover(Self(bind_length(buffer, binder)?), binder) });
}

macro_rules! params {
    ($($axes:literal)*) => {$(
        // SAFETY: as for one dimension. The buffer is as long as the extent says.
        unsafe impl<T: DeviceCopy> Param for Elements<'_, T, $axes> {
            const LAYOUT: u64 = layout::<T>("Elements", [$axes, 0, 0]);
            type Scoped<'a> = Elements<'a, T, $axes>;
            __bind!(<'a> |(buffer, extent): (Buffer<'a, T>, [usize; $axes]), binder| -> Self { cover(Self(bind_extent(buffer, extent, binder)?), binder) });
        }
    )*};
}

params!(2 3);
