//! Views whose parts go to warps, or to groups of neighbouring lanes.
//!
//! Blocks hold whole groups, and groups differ in their parts. Within a part, lanes differ in their elements.

use core::marker::PhantomData;

use super::blocks::matrix_view;
use super::grid_stride::Partition;
#[cfg(any(not(target_os = "cuda"), ptx_with_host))]
use super::{Buffer, bind_extent, bind_length, cover};
use super::{Raw, dense_part, layout, parts, planar, view};
use crate::warp::{self, Group};
use crate::{__bind, DeviceCopy, Param, thread};

/// The items of a [`Partition`] that make its grid-stride loop count groups of `LANES` threads.
macro_rules! by_groups {
    () => {
        const AXES: usize = 1;
        const LANES: Option<usize> = Some(Group::<LANES>::SIZE);

        #[inline(always)]
        fn first() -> [usize; 3] {
            let has_whole_groups = thread::count_in_block().is_multiple_of(LANES);
            assert!(
                has_whole_groups,
                "a view for groups of {LANES} lanes needs blocks of a multiple of that"
            );
            [thread::index() / LANES, 0, 0]
        }

        #[inline(always)]
        fn stride() -> [usize; 3] {
            [thread::count() / LANES, 1, 1]
        }
    };
}

/// A buffer of which each warp gets elements, or each [`Group`] of `LANES` lanes.
///
/// All its lanes get the index, and the first also the element.
///
/// ```
/// use ptx_device::views::{Matrix, WarpElements};
/// use ptx_device::warp;
///
/// fn sum_rows(matrix: Matrix<f32>, sums: WarpElements<f32>) {
///     for (y, element) in sums {
///         let sum = warp::reduce(warp::share(matrix.row(y).len()).map(|x| matrix[[x, y]]).sum(), |a, b| a + b);
///         if let Some(element) = element {
///             *element = sum;
///         }
///     }
/// }
/// ```
#[repr(transparent)]
pub struct WarpElements<'a, T, const LANES: usize = { warp::SIZE }>(Raw<'a, T, 1>);

// SAFETY: see the module's header.
unsafe impl<'a, T, const LANES: usize> Partition for WarpElements<'a, T, LANES> {
    by_groups!();
    parts!(usize, Option<&'a mut T>, <'s> WarpElements<'s, T, LANES>);

    #[inline(always)]
    fn sizes(&self) -> [usize; 3] {
        [self.0.sizes[0], 1, 1]
    }

    #[inline(always)]
    unsafe fn part(&self, [index, ..]: [usize; 3]) -> (usize, Self::Part) {
        // SAFETY: the element is there, and each lane of one group asks for it once.
        (index, (Group::<LANES>::lane() == 0).then(|| unsafe { &mut *self.0.start.add(index) }))
    }
}

view!(['a, T, const LANES: usize] WarpElements<'a, T, LANES> => (usize, Option<&'a mut T>));

// SAFETY: the buffer is borrowed for writing, and no two threads get one element.
unsafe impl<T: DeviceCopy, const LANES: usize> Param for WarpElements<'_, T, LANES> {
    const LAYOUT: u64 = layout::<T>("WarpElements", [Group::<LANES>::SIZE, 0, 0]);
    type Scoped<'a> = WarpElements<'a, T, LANES>;
    __bind!(<'a> |buffer: Buffer<'a, T>, binder| -> Self { cover(Self(bind_length(buffer, binder)?), binder) });
}

/// A matrix of which each warp gets rows, or each [`Group`] of `LANES` lanes. A row comes with its `y`.
///
/// ```
/// use ptx_device::views::WarpRows;
/// use ptx_device::warp;
///
/// fn normalize(matrix: WarpRows<f32>) {
///     for (_, mut row) in matrix {
///         let sum = warp::reduce(row.own().map(|(_, value)| *value).sum(), |a: f32, b| a + b);
///         row.own().for_each(|(_, value)| *value /= sum);
///     }
/// }
/// ```
#[repr(transparent)]
pub struct WarpRows<'a, T, const LANES: usize = { warp::SIZE }>(Raw<'a, T, 2>);

/// One of [`WarpRows`].
pub struct WarpRow<'a, T, const LANES: usize = { warp::SIZE }> {
    start: *mut T,
    width: usize,
    borrow: PhantomData<&'a mut T>,
}

impl<T, const LANES: usize> WarpRow<'_, T, LANES> {
    /// This lane's elements of the row, each with its `x`.
    #[inline(always)]
    pub fn own(&mut self) -> impl Iterator<Item = (usize, &mut T)> {
        let start = self.start;
        // SAFETY: the element is in the row, it is this lane's, and the row is borrowed.
        Group::<LANES>::share(self.width).map(move |x| (x, unsafe { &mut *start.add(x) }))
    }
}

// SAFETY: see the module's header.
unsafe impl<'a, T, const LANES: usize> Partition for WarpRows<'a, T, LANES> {
    by_groups!();
    parts!(usize, WarpRow<'a, T, LANES>, <'s> WarpRows<'s, T, LANES>);
    dense_part!();

    #[inline(always)]
    fn sizes(&self) -> [usize; 3] {
        [self.0.sizes[1], 1, 1]
    }
}

planar!(['a, T, const LANES: usize] WarpRows<'a, T, LANES>, |rows, [y, ..], pitch| {
    (y, WarpRow { start: rows.0.start.add(y * pitch), width: rows.0.sizes[0], borrow: PhantomData })
});
view!(['a, T, const LANES: usize] WarpRows<'a, T, LANES> => (usize, WarpRow<'a, T, LANES>));
matrix_view!(WarpRows<LANES>, [Group::<LANES>::SIZE, 0, 0]);
