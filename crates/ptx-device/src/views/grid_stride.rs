//! Which parts of a view belong to the calling thread.

use core::iter::{FusedIterator, Zip};

#[cfg(target_os = "cuda")]
use super::walk::{MayWalk, Walk};
use crate::builtins::on_device;
use crate::thread;

/// A buffer that is cut into parts along one to three axes.
///
/// # Safety
///
/// Different positions that start within `sizes` must give parts that do not overlap, and `sizes` must be
/// the same for all threads and at most `isize::MAX`.
#[cfg_attr(target_os = "cuda", rustc_specialization_trait)]
pub unsafe trait Partition: Sized {
    const AXES: usize;
    /// How much of `sizes` a part takes along each axis. The last part may be cut.
    const PART: [usize; 3] = [1; 3];
    /// How many threads share a part, or `None` for a whole block.
    const LANES: Option<usize> = Some(1);
    type Index;
    type Part;
    /// The same type, borrowing for `'s`.
    type Reborrowed<'s>: Partition
    where
        Self: 's;

    /// Without this, testing an `Option` of a part would test its pointer too.
    fn assume_not_null(&self);

    /// The position of the caller's first part. A view for blocks or warps counts those, not threads.
    #[inline(always)]
    fn first() -> [usize; 3] {
        first(Self::AXES)
    }

    /// The distance between the caller's parts along each axis.
    #[inline(always)]
    fn stride() -> [usize; 3] {
        stride(Self::AXES)
    }

    /// How much there is to cut along each axis. It is 1 for those past `AXES`.
    fn sizes(&self) -> [usize; 3];

    /// # Safety
    ///
    /// The part with the position `at` starts within `sizes`, and no thread asks for it again.
    unsafe fn part(&self, at: [usize; 3]) -> (Self::Index, Self::Part);
}

/// A view of a matrix, which can also cut one whose rows have gaps between them.
///
/// # Safety
///
/// As for [`Partition`], with any pitch that is at least the width.
#[cfg_attr(target_os = "cuda", rustc_specialization_trait)]
pub unsafe trait Planar: Partition {
    type Element;
    /// [`Partition::Reborrowed`], which is planar too.
    type Shorter<'s>: Planar
    where
        Self: 's;

    /// The view of the matrix of this `[width, height]` at an address on the device.
    fn at_address(start: u64, extent: [usize; 2]) -> Self;

    fn width_and_height(&self) -> [usize; 2];

    /// # Safety
    ///
    /// As for [`Partition::part`], and the rows start `pitch` elements apart.
    unsafe fn pitched_part(&self, at: [usize; 3], pitch: usize) -> (Self::Index, Self::Part);
}

/// The calling thread's parts of a view, with their indices: a grid-stride loop.
pub struct Parts<V> {
    view: V,
    next: [usize; 3],
    /// Set by the first part if that is sure to be the last, so that the loop folds away.
    is_done: bool,
}

/// The thread's position, with the launch folded into this many axes.
#[inline(always)]
fn first(axes: usize) -> [usize; 3] {
    let ([x, y, z], [_, height, _]) = (thread::position(), thread::extent());
    match axes {
        1 => [thread::index(), 0, 0],
        2 => [x, thread::depth().0.wrapping_mul(height).wrapping_add(y), 0],
        _ => [x, y, z],
    }
}

/// The extent of the launch, folded into this many axes.
#[inline(always)]
fn stride(axes: usize) -> [usize; 3] {
    let [width, height, depth] = thread::extent();
    match axes {
        1 => [thread::count(), 1, 1],
        2 => [width, height.wrapping_mul(thread::depth().1), 1],
        _ => [width, height, depth],
    }
}

/// How many parts there are along each axis.
#[inline(always)]
pub(super) fn counts<V: Partition>(view: &V) -> [usize; 3] {
    let sizes = view.sizes();
    [sizes[0].div_ceil(V::PART[0]), sizes[1].div_ceil(V::PART[1]), sizes[2].div_ceil(V::PART[2])]
}

/// Whether the link knows that no thread has a second part along this axis.
#[inline(always)]
fn covers<V: Partition, const AXIS: usize>(counts: [usize; 3], stride: [usize; 3]) -> bool {
    AXIS >= V::AXES
        || on_device!([counts, stride] crate::builtins::__ptx_covers(AXIS as u32, counts[AXIS], stride[AXIS]), else false)
}

/// The first item of [`Parts`]. It needs no division, since the part's start is worked out anyway.
#[inline(always)]
#[cfg_attr(debug_assertions, track_caller)]
pub(super) fn first_part<V: Partition>(view: V) -> Option<(V::Index, V::Part)> {
    view.assume_not_null();
    let (at, sizes) = (V::first(), view.sizes());
    #[cfg(all(target_os = "cuda", debug_assertions))]
    if thread::index() == 0 && Walk::of(&view).has_second_part(0) {
        // SAFETY: one thread has this index.
        unsafe { crate::record::report_unwritten_parts(core::panic::Location::caller()) }
    }
    let starts_within = |axis: usize| axis >= V::AXES || at[axis].saturating_mul(V::PART[axis]) < sizes[axis];
    // SAFETY: it starts within the sizes, no other thread has this position, and the view is consumed.
    (starts_within(0) && starts_within(1) && starts_within(2)).then(|| unsafe { view.part(at) })
}

impl<V: Partition> Parts<V> {
    #[inline(always)]
    pub(super) fn new(view: V) -> Self {
        view.assume_not_null();
        Self { view, next: V::first(), is_done: false }
    }

    /// [`Iterator::zip`], which between two views pairs the parts with the same index.
    ///
    /// # Panics
    ///
    /// If it would pair others: the views have several axes, their rows differ in length, and the launch is so
    /// small that this thread gets more of a row of one than of the other.
    #[inline(always)]
    #[track_caller]
    pub fn zip<U: IntoIterator>(self, other: U) -> Zip<Self, U::IntoIter> {
        let other = other.into_iter();
        #[cfg(target_os = "cuda")]
        if V::AXES > 1
            && let (Some(ours), Some(theirs)) = (self.walk(), other.walk())
        {
            assert!(
                !ours.drifts_from(&theirs),
                "zipped views differ in extent, and would pair different positions"
            );
        }
        Iterator::zip(self, other)
    }
}

#[cfg(target_os = "cuda")]
impl<V: Partition> MayWalk for Parts<V> {
    #[inline(always)]
    fn walk(&self) -> Option<Walk> {
        Some(Walk::of(&self.view))
    }
}

impl<V: Partition> Iterator for Parts<V> {
    type Item = (V::Index, V::Part);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let (at, counts) = (self.next, counts(&self.view));
        let (first, stride) = (V::first(), V::stride());
        let is_last =
            covers::<V, 0>(counts, stride) & covers::<V, 1>(counts, stride) & covers::<V, 2>(counts, stride);
        if core::mem::replace(&mut self.is_done, is_last) {
            return None;
        }
        if at[0] >= counts[0] || (V::AXES > 1 && at[1] >= counts[1]) || (V::AXES > 2 && at[2] >= counts[2]) {
            return None;
        }
        // Neither term is above `isize::MAX`, so no sum wraps.
        self.next[0] = at[0].wrapping_add(stride[0]);
        if V::AXES > 1 && self.next[0] >= counts[0] {
            (self.next[0], self.next[1]) = (first[0], at[1].wrapping_add(stride[1]));
            if V::AXES > 2 && self.next[1] >= counts[1] {
                (self.next[1], self.next[2]) = (first[1], at[2].wrapping_add(stride[2]));
            }
        }
        // SAFETY: it is within the counts, this thread has moved past it, and no other gets there.
        Some(unsafe { self.view.part(at) })
    }
}

impl<V: Partition> FusedIterator for Parts<V> {}
