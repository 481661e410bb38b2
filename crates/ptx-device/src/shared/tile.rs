//! Shared buffers in two dimensions.

use core::ops::{Deref, Index};

use super::Array;
use super::layout::array_layout;
use crate::Plain;
use crate::striped::Stripe;

/// `H` rows of `W` elements in shared memory. `tile[y]` is a row, and `tile[y][x]` an element.
///
/// `PAD` unused elements follow each row, to avoid bank conflicts along a column.
/// Elements are striped across the threads row by row, and their index is `[x, y]`.
///
/// ```
/// use ptx_device::shared::{Reading, Tile, Writing};
///
/// type Square = Tile<f32, 32, 32, 1>;
///
/// fn trace(mut tile: Writing<Square>, matrix: &[[f32; 32]; 32]) -> f32 {
///     tile.own().fill(|[x, y]| matrix[y][x]);
///     let tile: Reading<Square> = tile.sync();
///     (0..32).map(|i| tile[i][i]).sum()
/// }
/// ```
// Nothing makes a value of this type, so a reference to one points into shared memory.
#[repr(C, align(16))]
pub struct Tile<T, const W: usize, const H: usize, const PAD: usize = 0>([Row<T, W, PAD>; H]);

#[repr(C)]
struct Row<T, const W: usize, const PAD: usize>([T; W], [T; PAD]);

impl<T, const W: usize, const H: usize, const PAD: usize> Tile<T, W, H, PAD> {
    /// A thread's elements differ only in `step`, so one register holds the address of all.
    ///
    /// # Safety
    ///
    /// `tile` is valid, and has an element at `first + step`.
    #[inline(always)]
    unsafe fn at(tile: *mut Self, first: [usize; 2], step: [usize; 2]) -> *mut T {
        // SAFETY: the caller answers for it.
        let go = |from: *mut T, [x, y]: [usize; 2]| unsafe { from.add(y * (W + PAD)).add(x) };
        go(go(tile.cast(), first), step)
    }
}

impl<T, const W: usize, const H: usize, const PAD: usize> Index<usize> for Tile<T, W, H, PAD> {
    type Output = [T; W];

    #[inline(always)]
    fn index(&self, y: usize) -> &[T; W] {
        &self.0[y].0
    }
}

array_layout!([T: Plain, const W: usize, const H: usize, const PAD: usize] Tile<T, W, H, PAD>);

impl<T: Plain, const W: usize, const H: usize, const PAD: usize> Array for Tile<T, W, H, PAD> {
    type Element = T;
    type Index = [usize; 2];

    #[inline(always)]
    fn count(_: *mut Self) -> usize {
        const { W * H }
    }

    #[inline(always)]
    unsafe fn element(data: *mut Self, stripe: Stripe) -> ([usize; 2], *mut T) {
        let (first, rows) = stripe.split_coordinates::<W>();
        // SAFETY: the position is below `W * H`.
        (stripe.coordinates::<W>(), unsafe { Self::at(data, first, [0, rows]) })
    }
}

/// A [`Tile`] that is written as its transpose, and read as it is: what is written for the index
/// `[x, y]` is then `tile[x][y]`.
///
/// Neighbouring threads can so load a row of global memory, and store it as a column.
///
/// ```
/// use ptx_device::shared;
/// use ptx_device::shared::{Tile, Transposed};
///
/// fn sum_of_column(matrix: &[[f32; 16]; 64], x: usize) -> f32 {
///     shared!(let mut columns: Transposed<Tile<f32, 64, 16, 4>>);
///     columns.own().fill(|[x, y]| matrix[y][x]);
///     columns.sync()[x].iter().sum()
/// }
/// ```
#[repr(transparent)]
pub struct Transposed<T>(T);

impl<T> Deref for Transposed<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.0
    }
}

array_layout!([T: Plain, const W: usize, const H: usize, const PAD: usize] Transposed<Tile<T, W, H, PAD>>);

impl<T: Plain, const W: usize, const H: usize, const PAD: usize> Array for Transposed<Tile<T, W, H, PAD>> {
    type Element = T;
    type Index = [usize; 2];

    #[inline(always)]
    fn count(_: *mut Self) -> usize {
        const { W * H }
    }

    #[inline(always)]
    unsafe fn element(data: *mut Self, stripe: Stripe) -> ([usize; 2], *mut T) {
        let ([x, y], rows) = stripe.split_coordinates::<H>();
        // SAFETY: the position is below `W * H`, so `y + rows` is below `W`.
        ([x, y + rows], unsafe { Tile::<T, W, H, PAD>::at(data.cast(), [y, x], [rows, 0]) })
    }
}
