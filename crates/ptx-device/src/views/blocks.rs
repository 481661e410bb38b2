//! Views whose parts go to whole blocks, so that their threads can work on one together.
//!
//! All threads of a block go through the same parts, so a loop over one may hold barriers. Within a
//! part, elements are striped across the threads, as those of a [shared buffer](mod@crate::shared) are.
//! Blocks differ in their parts, and the threads of a block in their index, so no element has two owners.

use core::marker::PhantomData;

use super::grid_stride::Partition;
#[cfg(any(not(target_os = "cuda"), ptx_with_host))]
use super::{Buffer, bind_extent, bind_length, cover};
use super::{Raw, dense_part, element_at, layout, parts, planar, view};
use crate::striped::Stripe;
use crate::{__bind, DeviceCopy, Param, thread};

/// The block's position, with the grid folded into one or two axes.
#[inline(always)]
pub(super) fn first_block(axes: usize) -> [usize; 3] {
    let (at, size) = (thread::block_registers(), thread::grid_size());
    let y = at.z.wrapping_mul(size.y).wrapping_add(at.y);
    if axes == 1 { [thread::block_index(), 0, 0] } else { [at.x as usize, y as usize, 0] }
}

/// The size of the grid, folded into one or two axes.
#[inline(always)]
pub(super) fn block_stride(axes: usize) -> [usize; 3] {
    let size = thread::grid_size();
    if axes == 1 {
        [thread::block_count(), 1, 1]
    } else {
        [size.x as usize, size.y.wrapping_mul(size.z) as usize, 1]
    }
}

/// The items of a [`Partition`] that make its grid-stride loop count blocks, not threads.
macro_rules! by_blocks {
    ($axes:literal) => {
        const AXES: usize = $axes;
        const LANES: Option<usize> = None;

        #[inline(always)]
        fn first() -> [usize; 3] {
            first_block($axes)
        }

        #[inline(always)]
        fn stride() -> [usize; 3] {
            block_stride($axes)
        }
    };
}

/// A buffer of which each block gets elements, as for the results of a reduction.
///
/// All threads of the block get the index, and its first thread also the element.
///
/// ```
/// use ptx_device::views::BlockElements;
/// use ptx_device::{block, thread};
///
/// /// For blocks of 256 threads.
/// fn sum_rows(rows: &[[f32; 256]], sums: BlockElements<f32>) {
///     for (row, element) in sums {
///         let sum = block::reduce(rows[row][thread::index_in_block()], |a, b| a + b);
///         if let Some(element) = element {
///             *element = sum;
///         }
///     }
/// }
/// ```
#[repr(transparent)]
pub struct BlockElements<'a, T>(Raw<'a, T, 1>);

// SAFETY: see the module's header.
unsafe impl<'a, T> Partition for BlockElements<'a, T> {
    by_blocks!(1);
    parts!(usize, Option<&'a mut T>, <'s> BlockElements<'s, T>);

    #[inline(always)]
    fn sizes(&self) -> [usize; 3] {
        [self.0.sizes[0], 1, 1]
    }

    #[inline(always)]
    unsafe fn part(&self, [index, ..]: [usize; 3]) -> (Self::Index, Self::Part) {
        // SAFETY: the element is there, and each thread of one block asks for it once.
        (index, (thread::index_in_block() == 0).then(|| unsafe { &mut *self.0.start.add(index) }))
    }
}

view!(['a, T] BlockElements<'a, T> => (usize, Option<&'a mut T>));

// SAFETY: the buffer is borrowed for writing, and no two threads get one element.
unsafe impl<T: DeviceCopy> Param for BlockElements<'_, T> {
    const LAYOUT: u64 = layout::<T>("BlockElements", [0; 3]);
    type Scoped<'a> = BlockElements<'a, T>;
    __bind!(<'a> |buffer: Buffer<'a, T>, binder| -> Self { cover(Self(bind_length(buffer, binder)?), binder) });
}

/// A matrix of which each block gets rows. A row comes with its `y`.
///
/// ```
/// use ptx_device::block;
/// use ptx_device::views::BlockRows;
///
/// fn normalize(matrix: BlockRows<f32>) {
///     for (_, mut row) in matrix {
///         let sum = block::reduce(row.own().map(|(_, value)| *value).sum(), |a: f32, b| a + b);
///         row.own().for_each(|(_, value)| *value /= sum);
///     }
/// }
/// ```
#[repr(transparent)]
pub struct BlockRows<'a, T>(Raw<'a, T, 2>);

/// One of [`BlockRows`].
pub struct BlockRow<'a, T> {
    start: *mut T,
    width: usize,
    borrow: PhantomData<&'a mut T>,
}

impl<T> BlockRow<'_, T> {
    /// This thread's elements of the row, each with its `x`.
    #[inline(always)]
    pub fn own(&mut self) -> impl Iterator<Item = (usize, &mut T)> {
        let Self { start, width, .. } = *self;
        // SAFETY: the element is in the row, it is this thread's, and the row is borrowed.
        let element = move |x| (x, unsafe { &mut *start.add(x) });
        crate::block::share(width).map(element)
    }
}

// SAFETY: see the module's header.
unsafe impl<'a, T> Partition for BlockRows<'a, T> {
    by_blocks!(1);
    parts!(usize, BlockRow<'a, T>, <'s> BlockRows<'s, T>);
    dense_part!();

    #[inline(always)]
    fn sizes(&self) -> [usize; 3] {
        [self.0.sizes[1], 1, 1]
    }
}

planar!(['a, T] BlockRows<'a, T>, |rows, [y, ..], pitch| {
    (y, BlockRow { start: rows.0.start.add(y * pitch), width: rows.0.sizes[0], borrow: PhantomData })
});
view!(['a, T] BlockRows<'a, T> => (usize, BlockRow<'a, T>));

/// A matrix of which each block gets tiles `W` wide and `H` high. Those at its edges are cut to fit.
///
/// A tile comes with the `[x, y]` of its first element. A grid of one block for each tile is the fastest.
///
/// ```
/// use ptx_device::shared;
/// use ptx_device::shared::Tile;
/// use ptx_device::views::{BlockTiles, Matrix};
///
/// fn transpose(input: Matrix<f32>, output: BlockTiles<f32, 32, 32>) {
///     shared!(let mut staged: Tile<f32, 32, 32, 1>);
///     for ([top, left], mut tile) in output {
///         staged.own().fill(|[x, y]| input.get([left + x, top + y]).copied().unwrap_or(0.0));
///         let all = staged.sync();
///         tile.fill(|[x, y]| all[x][y]);
///         staged = all.sync();
///     }
/// }
/// ```
#[repr(transparent)]
pub struct BlockTiles<'a, T, const W: usize, const H: usize>(Raw<'a, T, 2>);

/// A rectangle of a matrix, which several threads share out.
pub(super) struct Region<'a, T> {
    matrix: *mut T,
    extent: [usize; 2],
    pitch: usize,
    origin: [usize; 2],
    borrow: PhantomData<&'a mut T>,
}

impl<'a, T> Region<'a, T> {
    /// # Safety
    ///
    /// The tile with this number starts within the matrix.
    #[inline(always)]
    pub(super) unsafe fn of(
        matrix: &Raw<'a, T, 2>,
        [x, y, _]: [usize; 3],
        tile: [usize; 2],
        pitch: usize,
    ) -> ([usize; 2], Self) {
        let origin = [x * tile[0], y * tile[1]];
        (origin, Self { matrix: matrix.start, extent: matrix.sizes, pitch, origin, borrow: PhantomData })
    }

    /// Whether an offset within the tile is within the matrix too.
    ///
    /// No sum wraps: an origin is at most `isize::MAX`, and is either 0 or at least the tile's size.
    #[inline(always)]
    pub(super) fn has(&self, [x, y]: [usize; 2]) -> bool {
        self.origin[0] + x < self.extent[0] && self.origin[1] + y < self.extent[1]
    }

    /// Where the element at `first + step` is, if the region [has](Self::has) that offset.
    ///
    /// A thread's elements differ only in `step`, so they share the product with the matrix's width.
    #[inline(always)]
    pub(super) fn at(&self, first: [usize; 2], step: [usize; 2]) -> *mut T {
        let first = [self.origin[0] + first[0], self.origin[1] + first[1]];
        element_at(element_at(self.matrix, self.pitch, first), self.pitch, step)
    }
}

/// One of [`BlockTiles`].
pub struct BlockTile<'a, T, const W: usize, const H: usize>(Region<'a, T>);

impl<T, const W: usize, const H: usize> BlockTile<'_, T, W, H> {
    /// Calls `visit` with each of this thread's elements, and its `[x, y]` within the tile.
    #[inline(always)]
    pub fn for_each(&mut self, mut visit: impl FnMut([usize; 2], &mut T)) {
        let mut stripe = Stripe::FIRST;
        while stripe.starts_below(W * H) {
            let (at, (first, rows)) = (stripe.coordinates::<W>(), stripe.split_coordinates::<W>());
            if stripe.position() < W * H && self.0.has(at) {
                // SAFETY: the element is in the tile, it is this thread's, and the tile is borrowed.
                visit(at, unsafe { &mut *self.0.at(first, [0, rows]) });
            }
            stripe = stripe.next();
        }
    }

    /// Sets each of this thread's elements to what `value` returns for its `[x, y]` within the tile.
    #[inline(always)]
    pub fn fill(&mut self, mut value: impl FnMut([usize; 2]) -> T) {
        self.for_each(|at, element| *element = value(at));
    }
}

// SAFETY: see the module's header.
unsafe impl<'a, T, const W: usize, const H: usize> Partition for BlockTiles<'a, T, W, H> {
    by_blocks!(2);
    const PART: [usize; 3] = [W, H, 1];
    parts!([usize; 2], BlockTile<'a, T, W, H>, <'s> BlockTiles<'s, T, W, H>);
    dense_part!();

    #[inline(always)]
    fn sizes(&self) -> [usize; 3] {
        [self.0.sizes[0], self.0.sizes[1], 1]
    }
}

planar!(['a, T, const W: usize, const H: usize] BlockTiles<'a, T, W, H>, |tiles, at, pitch| {
    let (origin, region) = Region::of(&tiles.0, at, [W, H], pitch);
    (origin, BlockTile(region))
});
view!(['a, T, const W: usize, const H: usize] BlockTiles<'a, T, W, H> => ([usize; 2], BlockTile<'a, T, W, H>));

/// Gives a view of a matrix its `extent`, and lets a kernel take it.
macro_rules! matrix_view {
    ($view:ident $(<$($size:ident),*>)?, $layout:expr) => {
        impl<T, $($(const $size: usize),*)?> $view<'_, T, $($($size),*)?> {
            /// The `[width, height]` of the whole matrix, in elements.
            #[inline(always)]
            pub fn extent(&self) -> [usize; 2] {
                self.0.sizes
            }
        }

        // SAFETY: the buffer is borrowed for writing, and no two threads get one element.
        unsafe impl<T: DeviceCopy, $($(const $size: usize),*)?> Param for $view<'_, T, $($($size),*)?> {
            const LAYOUT: u64 = layout::<T>(stringify!($view), $layout);
            type Scoped<'a> = $view<'a, T, $($($size),*)?>;
            __bind!(<'a> |(buffer, extent): (Buffer<'a, T>, [usize; 2]), binder| -> Self { cover(Self(bind_extent(buffer, extent, binder)?), binder) });
        }
    };
}
pub(super) use matrix_view;

matrix_view!(BlockRows, [0; 3]);
matrix_view!(BlockTiles<W, H>, {
    assert!(matches!(W.checked_mul(H), Some(1..=0x7fff_ffff)), "a tile must have from 1 to 2^31 - 1 elements");
    [W, H, 1]
});
