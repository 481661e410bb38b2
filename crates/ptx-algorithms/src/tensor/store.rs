//! Stores a warp's sums into a matrix.

use ptx_device::pipeline::Sums;
use ptx_device::{PlainCell, hint};

use crate::Element;

/// Sets the elements of `output` from `origin` on to what `finish` makes of their positions and sums.
///
/// # Safety
///
/// `output` is a matrix of this `extent`, and the column of `origin` is even.
#[inline(always)]
pub(super) unsafe fn store<T: Element, const N: usize>(
    mut sums: Sums<f32, N>,
    (output, [width, height]): (&[PlainCell<T>], [usize; 2]),
    [left, top]: [usize; 2],
    finish: impl Fn([usize; 2], f32) -> T,
) {
    // SAFETY: each use below is within the extent.
    let cell = |[x, y]: [usize; 2]| unsafe { output.as_ptr().add(y * width + x) };
    let pair = const { (2 * size_of::<T>()).next_power_of_two() };
    let are_aligned = width.is_multiple_of(2) && output.as_ptr().addr().is_multiple_of(pair);
    if are_aligned && left + N <= width && top + 16 <= height {
        // A lane has two neighbours of each row, which take one store.
        sums.update(|column, group| {
            let [upper, upper_next, lower, lower_next] = group.elements();
            for [([x, y], first), (_, second)] in [[upper, upper_next], [lower, lower_next]] {
                hint::unroll_fully();
                let [x, y] = [left + column + x, top + y];
                let values = [finish([x, y], first), finish([x + 1, y], second)];
                // SAFETY: both cells are within the matrix, and at an even index of an aligned buffer.
                unsafe { store_pair(cell([x, y]).cast_mut().cast(), values) };
            }
            group
        });
        return;
    }
    sums.update(|column, group| {
        for ([x, y], sum) in group.elements() {
            hint::unroll_fully();
            let at = [left + column + x, top + y];
            if at[0] < width && at[1] < height {
                // SAFETY: it is within the matrix.
                unsafe { &*cell(at) }.set(finish(at, sum));
            }
        }
        group
    });
}

/// # Safety
///
/// The place may be written, and is aligned to its size if that is a power of two.
#[inline(always)]
unsafe fn store_pair<T: Element>(place: *mut [T; 2], values: [T; 2]) {
    #[repr(C)]
    struct Aligned<T, Unit>([T; 2], [Unit; 0]);
    // SAFETY: the caller answers for it.
    unsafe {
        match size_of::<T>() {
            1 => place.cast::<Aligned<T, u16>>().write(Aligned(values, [])),
            2 => place.cast::<Aligned<T, u32>>().write(Aligned(values, [])),
            4 => place.cast::<Aligned<T, u64>>().write(Aligned(values, [])),
            _ => place.write(values),
        }
    }
}
