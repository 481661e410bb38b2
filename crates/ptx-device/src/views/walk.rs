//! The positions that a thread visits in a view, for the checks of `own` and `zip`.

use super::grid_stride::{Partition, counts};

/// Along each axis it goes from `first` to below `counts`, in steps of `stride`.
pub(super) struct Walk {
    axes: usize,
    first: [usize; 3],
    stride: [usize; 3],
    counts: [usize; 3],
}

/// Tells a view's iterator from any other.
pub(super) trait MayWalk {
    fn walk(&self) -> Option<Walk>;
}

impl<I> MayWalk for I {
    #[inline(always)]
    default fn walk(&self) -> Option<Walk> {
        None
    }
}

impl Walk {
    #[inline(always)]
    pub(super) fn of<V: Partition>(view: &V) -> Self {
        Self { axes: V::AXES, first: V::first(), stride: V::stride(), counts: counts(view) }
    }

    #[inline(always)]
    fn has_part(&self) -> bool {
        (0..self.axes).all(|axis| self.first[axis] < self.counts[axis])
    }

    /// Whether it takes a step along this axis or a later one.
    #[inline(always)]
    pub(super) fn has_second_part(&self, from: usize) -> bool {
        let steps = |axis: usize| self.first[axis].wrapping_add(self.stride[axis]) < self.counts[axis];
        self.has_part() && (from..self.axes).any(steps)
    }

    /// Whether two walks that start alike come apart before either ends.
    #[inline(always)]
    pub(super) fn drifts_from(&self, other: &Self) -> bool {
        let starts_alike =
            |axis: usize| (self.first[axis], self.stride[axis]) == (other.first[axis], other.stride[axis]);
        if self.axes != other.axes || !(0..self.axes).all(starts_alike) {
            return false;
        }
        for axis in 0..self.axes - 1 {
            if self.counts[axis] != other.counts[axis] {
                let (short, long) =
                    if self.counts[axis] < other.counts[axis] { (self, other) } else { (other, self) };
                // A division would take more registers than the kernel may need otherwise.
                let mut at = self.first[axis];
                while at < short.counts[axis] {
                    crate::hint::unroll::<1>();
                    at = at.wrapping_add(self.stride[axis]);
                }
                if at < long.counts[axis] {
                    return long.has_part() && short.has_second_part(axis + 1);
                }
            }
        }
        false
    }
}
