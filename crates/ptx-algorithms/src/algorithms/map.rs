//! One thread for each item.

use ptx_device::prelude::*;
use ptx_device::{Closure, closure};
use ptx_host::Error;
use ptx_host::cudarc::driver::DevicePtrMut;

use crate::items::elements;
use crate::job::{Length, Output};
use crate::queue::{Plan, Steps};
use crate::source::{Answer, Ask, Read};
use crate::{Element, InPlace, IntoItems, Items, Sequence, Source, range};

/// # Safety
///
/// `source` has an item for each element.
#[kernel]
unsafe fn update<T: DeviceCopy, U>(
    elements: Elements<T>,
    source: impl Fn(Ask) -> Answer<U>,
    f: impl Fn((&mut T, U)),
) {
    for (index, element) in elements {
        // SAFETY: the caller answers for it.
        f((element, unsafe { source.item(index) }));
    }
}

fn assign<T>() -> impl Closure<Function: Fn((&mut T, T))> {
    closure!(|(element, item): (&mut T, T)| *element = item)
}

/// Copies a buffer to one of its length.
pub(crate) fn copy<T: Element>(
    steps: &mut Steps,
    from: &dyn ptx_host::cudarc::driver::DevicePtr<T>,
    to: Output<T>,
) -> Result<(), Error> {
    assert_eq!(from.len(), to.len());
    // SAFETY: the lengths are equal.
    steps.launch(unsafe { update(to, elements(from).source, assign()) }, ..)
}

pub(crate) fn fill<T: DeviceCopy>(steps: &mut Steps, output: Output<T>, value: T) -> Result<(), Error> {
    steps.launch(ptx_device::for_each(output, closure!(|_, element: &mut T| *element = value)), ..)
}

impl<T: Element, S: Source<T>> Items<T, S> {
    /// The items, in a buffer.
    pub fn collect<'a>(self) -> Sequence<'a, T>
    where
        S: 'a,
    {
        Sequence::new("collect", self.length, None, move |on, _, output| {
            on.with(Plan::default(), |mut steps| {
                // SAFETY: the job has compared the lengths.
                steps.launch(unsafe { update(output, self.source, assign()) }, ..)
            })
        })
    }
}

/// The elements of a buffer, to be changed.
#[must_use = "a chain does nothing until a method ends it"]
pub struct ItemsMut<'a, T>(pub(crate) &'a mut dyn DevicePtrMut<T>);

impl<'a, T: DeviceCopy> ItemsMut<'a, T> {
    /// Calls `f` with each element.
    pub fn for_each(self, f: impl Closure<Function: Fn(&mut T)> + 'a) -> InPlace<'a> {
        self.with_index().for_each(closure!([f] |(element, _): (&mut T, usize)| f(element)))
    }

    /// Pairs each element with its index, which comes second.
    fn with_index(self) -> ZipMut<'a, T, usize, impl Source<usize> + use<T>> {
        ZipMut { items: range(0..self.0.len()), elements: self.0 }
    }

    /// Pairs each element with the item of `other` at its index. The job is an error unless there are as many.
    pub fn zip<U>(self, other: impl IntoItems<U>) -> ZipMut<'a, T, U, impl Source<U>> {
        ZipMut { elements: self.0, items: other.into_items() }
    }
}

/// The elements of a buffer, to be changed, each with an item.
#[must_use = "a chain does nothing until a method ends it"]
pub struct ZipMut<'a, T, U, S> {
    elements: &'a mut dyn DevicePtrMut<T>,
    items: Items<U, S>,
}

impl<'a, T: DeviceCopy, U: 'a, S: Source<U> + 'a> ZipMut<'a, T, U, S> {
    /// Calls `f` with each pair.
    pub fn for_each(self, f: impl Closure<Function: Fn((&mut T, U))> + 'a) -> InPlace<'a> {
        let Self { elements, items } = self;
        InPlace::new("for_each", Length::of(elements.len()).and("other", items.length), move |on, _| {
            on.with(Plan::default(), |mut steps| {
                // SAFETY: the job has compared the lengths.
                steps.launch(unsafe { update(elements, items.source, f) }, ..)
            })
        })
    }
}
