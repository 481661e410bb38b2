//! The output of a product on the tensor cores.
//!
//! Warps differ in their tiles. Within a tile, accumulators start at multiples of their own size, so each
//! element always belongs to the same lane.

use super::blocks::{Region, block_stride, first_block, matrix_view};
use super::grid_stride::Partition;
#[cfg(any(not(target_os = "cuda"), ptx_with_host))]
use super::{Buffer, bind_extent, cover};
use super::{Raw, dense_part, layout, parts, planar, view};
use crate::matrix::{self, Accumulator};
use crate::{__bind, DeviceCopy, Param, hint, thread, warp};

/// A matrix of which each warp gets tiles `W` wide and `H` high, to store [`Accumulator`]s in.
///
/// `W` is a multiple of 8, and `H` of 16. Tiles at the edges are cut to fit, and each comes with the
/// `[x, y]` of its first element. The warps of a block get tiles side by side, so a block of 4 warps
/// covers `4 * W` columns. [`matrix`](crate::matrix) has an example.
#[repr(transparent)]
pub struct WarpTiles<'a, T, const W: usize, const H: usize>(Raw<'a, T, 2>);

/// One of [`WarpTiles`].
///
/// ```
/// use ptx_device::matrix::Accumulator;
/// use ptx_device::views::WarpTile;
///
/// fn add_to_lower_half(tile: &mut WarpTile<f32, 8, 32>, sums: Accumulator<f32>) {
///     tile.update([0, 16], sums, |element, sum| *element += sum);
/// }
/// ```
pub struct WarpTile<'a, T, const W: usize, const H: usize>(Region<'a, T>);

impl<T, const W: usize, const H: usize> WarpTile<'_, T, W, H> {
    /// Stores this lane's sums in the 16 rows and 8 columns from `at` on.
    ///
    /// # Panics
    ///
    /// Unless `at` is within the tile, and a multiple of `[8, 16]`.
    #[inline(always)]
    #[track_caller]
    pub fn store(&mut self, at: [usize; 2], sums: Accumulator<T>)
    where
        T: Copy,
    {
        self.update(at, sums, |element, sum| *element = sum);
    }

    /// Calls `update` with each element that [`store`](Self::store) would write, and with its sum.
    #[inline(always)]
    #[track_caller]
    pub fn update<S: Copy>(
        &mut self,
        at: [usize; 2],
        sums: Accumulator<S>,
        mut update: impl FnMut(&mut T, S),
    ) {
        let [left, top] = at;
        let is_a_place = left < W && top < H && left.is_multiple_of(8) && top.is_multiple_of(16);
        assert!(is_a_place, "an accumulator must start within the tile, at a multiple of [8, 16]");
        let ([x, y], sums) = (matrix::first_element(), sums.steps());
        let mut update = |step, sum| {
            // SAFETY: the element is in the tile, it is this lane's, and the tile is borrowed. Both calls
            // have seen that it is in the matrix.
            update(unsafe { &mut *self.0.at([left + x, top + y], step) }, sum);
        };
        // Only a tile at the matrix's edge needs a test for each element.
        if self.0.has([W - 1, H - 1]) {
            for (step, sum) in sums {
                hint::unroll_fully();
                update(step, sum);
            }
            return;
        }
        for (step, sum) in sums {
            hint::unroll_fully();
            if self.0.has([left + x + step[0], top + y + step[1]]) {
                update(step, sum);
            }
        }
    }
}

#[inline(always)]
fn warps() -> usize {
    thread::count_in_block().div_ceil(warp::SIZE)
}

// SAFETY: see the module's header.
unsafe impl<'a, T, const W: usize, const H: usize> Partition for WarpTiles<'a, T, W, H> {
    const AXES: usize = 2;
    const PART: [usize; 3] = [W, H, 1];
    const LANES: Option<usize> = Some(warp::SIZE);
    parts!([usize; 2], WarpTile<'a, T, W, H>, <'s> WarpTiles<'s, T, W, H>);
    dense_part!();

    #[inline(always)]
    fn first() -> [usize; 3] {
        let has_whole_warps = thread::count_in_block().is_multiple_of(warp::SIZE);
        assert!(has_whole_warps, "`WarpTiles` needs blocks of whole warps: a multiple of 32 threads");
        let [x, y, z] = first_block(2);
        [x * warps() + warp::index(), y, z]
    }

    #[inline(always)]
    fn stride() -> [usize; 3] {
        let [x, y, z] = block_stride(2);
        [x * warps(), y, z]
    }

    #[inline(always)]
    fn sizes(&self) -> [usize; 3] {
        [self.0.sizes[0], self.0.sizes[1], 1]
    }
}

planar!(['a, T, const W: usize, const H: usize] WarpTiles<'a, T, W, H>, |tiles, at, pitch| {
    let (origin, region) = Region::of(&tiles.0, at, [W, H], pitch);
    (origin, WarpTile(region))
});
view!(['a, T, const W: usize, const H: usize] WarpTiles<'a, T, W, H> => ([usize; 2], WarpTile<'a, T, W, H>));

matrix_view!(WarpTiles<W, H>, {
    let holds_accumulators = W > 0 && H > 0 && W.is_multiple_of(8) && H.is_multiple_of(16);
    assert!(holds_accumulators, "a warp's tile must be a multiple of 8 wide and of 16 high");
    [W, H, 1]
});
