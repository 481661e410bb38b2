//! The methods of a buffer that can be written.

use core::cmp::Ordering;

use ptx_device::{Closure, DeviceCopy, closure};
use ptx_host::cudarc::driver::{DevicePtr, DevicePtrMut};

use super::merge_sort::MergeSort;
use super::radix_sort::{NoValue, RadixSort};
use super::{ItemsMut, map};
use crate::job::Length;
use crate::queue::Plan;
use crate::{Element, InPlace, Key};

/// Changes a `CudaSlice` or a view of one.
///
/// All sorts are stable, and need scratch memory of about the buffers' size. A key that always panics on some item
/// leaves them as they were. After any other panic, or a closure that contradicts itself, they hold arbitrary values.
pub trait ParallelBufferMut<T: DeviceCopy>: DevicePtr<T> + DevicePtrMut<T> + Sized {
    /// Its elements, to be changed.
    fn par_iter_mut(&mut self) -> ItemsMut<'_, T> {
        ItemsMut(self)
    }

    /// Sets every element.
    fn par_fill(&mut self, value: T) -> InPlace<'_> {
        InPlace::new("par_fill", Length::of(self.len()), move |on, _| {
            on.with(Plan::default(), |mut steps| map::fill(&mut steps, self, value))
        })
    }

    /// A radix sort.
    fn par_sort(&mut self) -> InPlace<'_>
    where
        T: Element + Key,
    {
        self.par_sort_by_key(itself())
    }

    /// A radix sort, which calls `key` several times for each element.
    fn par_sort_by_key<'a, K: Key>(&'a mut self, key: impl Closure<Function: Fn(T) -> K> + 'a) -> InPlace<'a>
    where
        T: Element,
    {
        InPlace::new("par_sort", Length::of(self.len()), move |on, length| {
            let mut plan = Plan::default();
            let sort = RadixSort::<T, NoValue>::plan::<K>(&mut plan, length);
            on.with(plan, |mut steps| sort.queue(&mut steps, self, None, key))
        })
    }

    /// A radix sort that moves `values` along with the keys. The job is an error unless there are as many.
    fn par_sort_pairs<'a, V: Element>(&'a mut self, values: &'a mut impl ParallelBufferMut<V>) -> InPlace<'a>
    where
        T: Element + Key,
    {
        let length = Length::of(self.len()).and("values", Length::of(values.len()));
        InPlace::new("par_sort_pairs", length, move |on, length| {
            let mut plan = Plan::default();
            let sort = RadixSort::<T, V>::plan::<T>(&mut plan, length);
            on.with(plan, |mut steps| sort.queue(&mut steps, self, Some(values), itself()))
        })
    }

    /// A merge sort.
    fn par_sort_by<'a>(
        &'a mut self,
        compare: impl Closure<Function: Fn(&T, &T) -> Ordering> + 'a,
    ) -> InPlace<'a>
    where
        T: Element,
    {
        InPlace::new("par_sort_by", Length::of(self.len()), move |on, length| {
            let mut plan = Plan::default();
            let sort = MergeSort::plan(&mut plan, length);
            on.with(plan, |mut steps| sort.queue(&mut steps, self, compare))
        })
    }
}

impl<T: DeviceCopy, B: DevicePtr<T> + DevicePtrMut<T>> ParallelBufferMut<T> for B {}

/// A buffer that one launch reads and another writes.
pub(crate) trait Both<T>: DevicePtr<T> + DevicePtrMut<T> {}

impl<T, B: DevicePtr<T> + DevicePtrMut<T>> Both<T> for B {}

pub(crate) fn itself<T>() -> impl Closure<Function: Fn(T) -> T> {
    closure!(|value: T| value)
}
