//! Some columns of a matrix.

use core::ops::Index;
#[cfg(any(not(target_os = "cuda"), ptx_with_host))]
use core::ops::Range;

#[cfg(any(not(target_os = "cuda"), ptx_with_host))]
use ptx_host::{__private::Binder, Error, cudarc::driver::DevicePtr};

use super::grid_stride::{Partition, Planar};
#[cfg(any(not(target_os = "cuda"), ptx_with_host))]
use super::{Buffer, cover};
use super::{Matrix, view};
use crate::layout::Fingerprint;
use crate::misuse::check_position;
use crate::{__bind, DeviceCopy, Param};

/// A [`Matrix`], or any view of a matrix, over a range of the buffer's columns, which it counts from 0.
///
/// The host passes `(buffer, [width, height], columns)`, with the size of the whole buffer. For rows with padding, that
/// width is their pitch. The last row may end after `columns`.
///
/// ```
/// use ptx_device::views::{Elements, Matrix, Pitched};
///
/// /// With the arguments `(&a, [8, 100], 0..3)` and `(&mut b, [10, 100], 7..10)`.
/// fn copy_columns(from: Pitched<Matrix<f32>>, to: Pitched<Elements<f32, 2>>) {
///     for (at, element) in to {
///         *element = from[at];
///     }
/// }
/// ```
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Pitched<V> {
    view: V,
    pitch: usize,
}

/// The byte offset of the first element, and the extent of the columns.
#[cfg(any(not(target_os = "cuda"), ptx_with_host))]
pub(crate) fn locate<T>(
    length: usize,
    [pitch, height]: [usize; 2],
    columns: Range<usize>,
    binder: &Binder<'_>,
) -> Result<(u64, [usize; 2]), Error> {
    if columns.start > columns.end || columns.end > pitch {
        return Err(binder.refuse(std::format!("the columns {columns:?} are not within a row of {pitch}")));
    }
    let whole = pitch.checked_mul(height).filter(|_| pitch.max(height) <= isize::MAX as usize);
    if !whole.is_some_and(|whole| (whole.saturating_sub(pitch - columns.end)..=whole).contains(&length)) {
        let why = std::format!(
            "the buffer has {length} elements, which is not the product of {:?}",
            [pitch, height]
        );
        return Err(binder.refuse(why));
    }
    Ok((columns.start.min(length).wrapping_mul(size_of::<T>()) as u64, [columns.len(), height]))
}

impl<V: Planar> Pitched<V> {
    /// The number of columns, and the height.
    #[inline(always)]
    pub fn extent(&self) -> [usize; 2] {
        self.view.width_and_height()
    }
}

// SAFETY: the pitch is at least the width.
unsafe impl<V: Planar> Partition for Pitched<V> {
    const AXES: usize = V::AXES;
    const PART: [usize; 3] = V::PART;
    const LANES: Option<usize> = V::LANES;
    type Index = V::Index;
    type Part = V::Part;
    type Reborrowed<'s>
        = Pitched<V::Shorter<'s>>
    where
        Self: 's;

    #[inline(always)]
    fn assume_not_null(&self) {
        self.view.assume_not_null();
    }

    #[inline(always)]
    fn first() -> [usize; 3] {
        V::first()
    }

    #[inline(always)]
    fn stride() -> [usize; 3] {
        V::stride()
    }

    #[inline(always)]
    fn sizes(&self) -> [usize; 3] {
        self.view.sizes()
    }

    #[inline(always)]
    unsafe fn part(&self, at: [usize; 3]) -> (V::Index, V::Part) {
        // SAFETY: the caller answers for the part, and the launcher for the pitch.
        unsafe { self.view.pitched_part(at, self.pitch) }
    }
}

view!([V: Planar] Pitched<V> => (V::Index, V::Part));

// SAFETY: the whole buffer is borrowed for writing, and has those columns in each row.
unsafe impl<V: Planar<Element: 'static> + Param> Param for Pitched<V> {
    const LAYOUT: u64 = Fingerprint::of::<Self>("pitched").number(V::LAYOUT).0;
    type Scoped<'a> = Pitched<V::Scoped<'a>>;
    __bind!(<'a> |(buffer, whole, columns): (Buffer<'a, V::Element>, [usize; 2], Range<usize>), binder| -> Self {
        let (offset, extent) = locate::<V::Element>(buffer.len(), whole, columns, binder)?;
        cover(Self { view: V::at_address(binder.write(buffer)?[0] + offset, extent), pitch: whole[0] }, binder)
    });
}

impl<'a, T> Pitched<Matrix<'a, T>> {
    /// The number of columns, and the height.
    #[inline(always)]
    pub fn extent(self) -> [usize; 2] {
        self.view.extent()
    }

    /// The columns of the row `y`.
    ///
    /// # Panics
    ///
    /// If that is outside.
    #[inline(always)]
    #[track_caller]
    pub fn row(self, y: usize) -> &'a [T] {
        // SAFETY: the launcher answers for the pitch.
        unsafe { self.view.pitched_row(y, self.pitch) }
    }

    /// The element at `[x, y]`, unless that is outside.
    #[inline(always)]
    pub fn get(self, [x, y]: [usize; 2]) -> Option<&'a T> {
        if y < self.extent()[1] { self.row(y).get(x) } else { None }
    }
}

impl<T> Index<[usize; 2]> for Pitched<Matrix<'_, T>> {
    type Output = T;

    #[inline(always)]
    #[track_caller]
    fn index(&self, [x, y]: [usize; 2]) -> &T {
        check_position!("matrix", [x, y], self.view.extent());
        &self.row(y)[x]
    }
}

// SAFETY: the buffer is borrowed, so no argument of the launch writes it, and it has those columns in each row.
unsafe impl<T: DeviceCopy> Param for Pitched<Matrix<'_, T>> {
    const LAYOUT: u64 = Fingerprint::of::<Self>("pitched").number(Matrix::<T>::LAYOUT).0;
    type Scoped<'a> = Pitched<Matrix<'a, T>>;
    __bind!(<'a> |(buffer, whole, columns): (&'a dyn DevicePtr<T>, [usize; 2], Range<usize>), binder| -> [u64; 5] {
        let skipped = columns.start as u64;
        let (offset, [width, height]) = locate::<T>(buffer.len(), whole, columns, binder)?;
        let [start, length] = binder.read(buffer)?;
        Ok([start + offset, length.saturating_sub(skipped), width as u64, height as u64, whole[0] as u64])
    });
}
