//! A matrix to read, whose bounds are checked once for a whole tile.

use core::marker::PhantomData;
use core::ops::Index;

#[cfg(any(not(target_os = "cuda"), ptx_with_host))]
use ptx_host::cudarc::driver::DevicePtr;

#[cfg(any(not(target_os = "cuda"), ptx_with_host))]
use super::check_extent;
use super::{element_at, layout};
use crate::misuse::check_position;
use crate::{__bind, DeviceCopy, Param, striped};

/// A row-major matrix that every thread may read. The host passes `(&buffer, [width, height])`.
///
/// ```
/// use ptx_device::views::Matrix;
///
/// let matrix = Matrix::new(&[1, 2, 3, 4, 5, 6], [3, 2]);
/// assert_eq!((matrix.extent(), matrix[[0, 1]], matrix.get([3, 0])), ([3, 2], 4, None));
/// ```
#[derive(Debug)]
#[repr(C)]
pub struct Matrix<'a, T> {
    elements: &'a [T],
    extent: [usize; 2],
}

impl<'a, T> Matrix<'a, T> {
    /// The matrix of `[width, height]` with these elements.
    ///
    /// # Panics
    ///
    /// If their number is not the product.
    #[inline(always)]
    #[track_caller]
    pub fn new(elements: &'a [T], extent: [usize; 2]) -> Self {
        assert!(
            extent[0].checked_mul(extent[1]) == Some(elements.len()),
            "the slice is not of the matrix's size"
        );
        Self { elements, extent }
    }

    /// Its `[width, height]`.
    #[inline(always)]
    pub fn extent(self) -> [usize; 2] {
        self.extent
    }

    /// The element at `[x, y]`, unless that is outside.
    #[inline(always)]
    pub fn get(self, [x, y]: [usize; 2]) -> Option<&'a T> {
        // SAFETY: it is inside.
        (x < self.extent[0] && y < self.extent[1]).then(|| unsafe { self.get_unchecked([x, y]) })
    }

    /// The row `y`.
    ///
    /// # Panics
    ///
    /// If that is outside.
    #[inline(always)]
    #[track_caller]
    pub fn row(self, y: usize) -> &'a [T] {
        // SAFETY: the rows have no gaps.
        unsafe { self.pitched_row(y, self.extent[0]) }
    }

    /// # Safety
    ///
    /// The rows start `pitch` elements apart.
    #[inline(always)]
    #[track_caller]
    pub(super) unsafe fn pitched_row(self, y: usize, pitch: usize) -> &'a [T] {
        let [width, height] = self.extent;
        assert!(
            y < height,
            "the row is outside the matrix: it is {y}, and the height is {height}",
            y = { y },
            height = { height }
        );
        // SAFETY: the row is inside.
        unsafe { core::slice::from_raw_parts(self.elements.as_ptr().add(y * pitch), width) }
    }

    /// # Safety
    ///
    /// The element is inside.
    #[inline(always)]
    unsafe fn get_unchecked(self, [x, y]: [usize; 2]) -> &'a T {
        // SAFETY: the caller answers for it, and the slice has the product of the extent.
        unsafe { &*self.elements.as_ptr().add(y * self.extent[0]).add(x) }
    }

    /// Where the element at `[x, y]` is, or would be if its row went on.
    #[inline(always)]
    pub(crate) fn pointer(self, [x, y]: [usize; 2]) -> *const T {
        element_at(self.elements.as_ptr().cast_mut(), self.extent[0], [x, y])
    }

    /// The rectangle `W` wide and `H` high that starts at `[x, y]`, unless part of it is outside.
    ///
    /// Its size is a constant, so indices into it seldom need a check. That saves more than the checks:
    /// a panic that single lanes can reach makes each later barrier and shuffle of a kernel longer.
    ///
    /// ```
    /// use ptx_device::views::Matrix;
    ///
    /// let matrix = Matrix::new(&[1, 2, 3, 4, 5, 6], [3, 2]);
    /// assert_eq!(matrix.window::<2, 2>([1, 0]).unwrap()[[1, 1]], 6);
    /// assert!(matrix.window::<2, 2>([2, 0]).is_none());
    /// ```
    #[inline(always)]
    pub fn window<const W: usize, const H: usize>(self, origin: [usize; 2]) -> Option<Window<'a, T, W, H>> {
        let window = || Window { start: self.pointer(origin), pitch: self.extent[0], borrow: PhantomData };
        self.has(origin, [W, H]).then(window)
    }

    /// Whether all of a rectangle is inside.
    #[inline(always)]
    pub(crate) fn has(self, origin: [usize; 2], size: [usize; 2]) -> bool {
        let fits = |axis: usize| match size[axis].checked_sub(1) {
            Some(last) => origin[axis].checked_add(last).is_some_and(|last| last < self.extent[axis]),
            None => origin[axis] <= self.extent[axis],
        };
        fits(0) & fits(1)
    }
}

impl<T> Clone for Matrix<'_, T> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Matrix<'_, T> {}

impl<T> Index<[usize; 2]> for Matrix<'_, T> {
    type Output = T;

    #[inline(always)]
    #[track_caller]
    fn index(&self, at: [usize; 2]) -> &T {
        check_position!("matrix", at, self.extent);
        // SAFETY: it is inside. The `Option` of `get` would cost a test for null.
        unsafe { self.get_unchecked(at) }
    }
}

/// What [`Matrix::window`] returns. It is indexed by `[x, y]`, from its own first element.
#[derive(Debug)]
pub struct Window<'a, T, const W: usize, const H: usize> {
    /// With a reference, testing an `Option` of a window would test this for null too.
    start: *const T,
    pitch: usize,
    borrow: PhantomData<&'a [T]>,
}

// SAFETY: it stands for a `&[T]`.
unsafe impl<T: Sync, const W: usize, const H: usize> Send for Window<'_, T, W, H> {}
// SAFETY: it stands for a `&[T]`.
unsafe impl<T: Sync, const W: usize, const H: usize> Sync for Window<'_, T, W, H> {}

impl<T, const W: usize, const H: usize> Index<[usize; 2]> for Window<'_, T, W, H> {
    type Output = T;

    #[inline(always)]
    #[track_caller]
    fn index(&self, [x, y]: [usize; 2]) -> &T {
        check_position!("window", [x, y], [W, H]);
        // A thread that fills a tile in a loop then keeps one offset in registers, not one for each row.
        let rows = striped::constant_rows::<W>(y);
        // SAFETY: it is in the window, which is in the matrix.
        unsafe { &*self.start.add((y - rows) * self.pitch + x).add(rows * self.pitch) }
    }
}

// SAFETY: the buffer is borrowed, so no argument of the launch writes it, and its length was checked.
unsafe impl<T: DeviceCopy> Param for Matrix<'_, T> {
    const LAYOUT: u64 = layout::<T>("Matrix", [0; 3]);
    type Scoped<'a> = Matrix<'a, T>;
    __bind!(<'a> |(buffer, extent): (&'a dyn DevicePtr<T>, [usize; 2]), binder| -> [u64; 4] {
        check_extent(buffer.len(), extent, binder)?;
        binder.read(buffer).map(|[start, length]| [start, length, extent[0] as u64, extent[1] as u64])
    });
}
