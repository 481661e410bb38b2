//! The lazy part of a chain.

use core::marker::PhantomData;
use core::ops::Range;

use ptx_device::{Closure, DeviceCopy, closure};
use ptx_host::cudarc::driver::DevicePtr;

use crate::job::Length;
use crate::source::{self, Source};

/// Items of type `T` that the device computes when a job needs them, and perhaps more than once.
#[must_use = "a chain does nothing until a method ends it"]
pub struct Items<T, S> {
    /// No buffer of the source is shorter.
    pub(crate) length: Length,
    pub(crate) source: S,
    item: PhantomData<fn() -> T>,
}

impl<T, S: Copy> Clone for Items<T, S> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, S: Copy> Copy for Items<T, S> {}

fn items<T, S: Source<T>>(length: Length, source: S) -> Items<T, S> {
    Items { length, source, item: PhantomData }
}

/// The numbers of a range, which take no memory.
pub fn range(range: Range<usize>) -> Items<usize, impl Source<usize>> {
    items(Length::of(range.len()), source::indices(range.start))
}

/// Starts a chain at a `CudaSlice` or a view of one.
pub trait ParallelBuffer<T: DeviceCopy>: DevicePtr<T> + Sized {
    /// Its elements, by value.
    fn par_iter(&self) -> Items<T, impl Source<T>> {
        elements(self)
    }
}

impl<T: DeviceCopy, B: DevicePtr<T>> ParallelBuffer<T> for B {}

pub(crate) fn elements<T: DeviceCopy>(buffer: &dyn DevicePtr<T>) -> Items<T, impl Source<T>> {
    items(Length::of(buffer.len()), source::elements(buffer))
}

/// A chain, or a reference to a buffer.
pub trait IntoItems<T> {
    /// The chain.
    fn into_items(self) -> Items<T, impl Source<T>>;
}

impl<T, S: Source<T>> IntoItems<T> for Items<T, S> {
    fn into_items(self) -> Items<T, impl Source<T>> {
        self
    }
}

impl<T: DeviceCopy, B: DevicePtr<T>> IntoItems<T> for &B {
    fn into_items(self) -> Items<T, impl Source<T>> {
        elements(self)
    }
}

impl<T, S: Source<T>> Items<T, S> {
    /// Replaces each item by what `f` makes of it.
    pub fn map<U>(self, f: impl Closure<Function: Fn(T) -> U>) -> Items<U, impl Source<U>> {
        items(self.length, self.source.join(f, source::mapped))
    }

    /// Pairs each item with the one of `other` at its index. The job is an error unless there are as many.
    pub fn zip<U>(self, other: impl IntoItems<U>) -> Items<(T, U), impl Source<(T, U)>> {
        let other = other.into_items();
        items(self.length.and("other", other.length), self.source.join(other.source, source::zipped))
    }

    /// Puts its index before each item.
    pub fn enumerate(self) -> Items<(usize, T), impl Source<(usize, T)>> {
        items(self.length, source::indices(0).join(self.source, source::zipped))
    }

    /// Replaces each item by how many elements of `sorted` are less, by a binary search.
    #[doc(alias = "binary_search", alias = "searchsorted")]
    pub fn lower_bound(self, sorted: &dyn DevicePtr<T>) -> Items<usize, impl Source<usize>>
    where
        T: DeviceCopy + PartialOrd,
    {
        self.map(closure!(|item: T| sorted.partition_point(|element| *element < item)))
    }

    /// Replaces each item by how many elements of `sorted` are less or equal.
    pub fn upper_bound(self, sorted: &dyn DevicePtr<T>) -> Items<usize, impl Source<usize>>
    where
        T: DeviceCopy + PartialOrd,
    {
        self.map(closure!(|item: T| sorted.partition_point(|element| *element <= item)))
    }
}
