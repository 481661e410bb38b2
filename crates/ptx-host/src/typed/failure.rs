//! Reads a kernel's panic, `Err` or warning from its slot.

use std::any::Any;
use std::fmt;
use std::sync::atomic::Ordering;

use ptx_abi::launch::{Origin, WarningRecord};

use super::Entry;
use super::slot::Slot;
use crate::Error;

/// The `E` of any kernel.
pub trait ErrorValue: Any + fmt::Debug + Send + Sync {}

impl<E: Any + fmt::Debug + Send + Sync> ErrorValue for E {}

/// An `Err` from a launch that nobody waited for, or from one in a [`Graph`](crate::Graph).
#[derive(Debug)]
#[non_exhaustive]
pub struct Returned {
    /// The kernel's name.
    pub kernel: String,
    /// The block of the thread that returned it first.
    pub block: [u32; 3],
    /// That thread, within its block.
    pub thread: [u32; 3],
    value: Box<dyn ErrorValue>,
}

impl Returned {
    /// The error, if `E` is its type.
    pub fn value<E: Any>(&self) -> Option<&E> {
        (&*self.value as &dyn Any).downcast_ref()
    }

    pub(super) fn into_value(self) -> Box<dyn Any> {
        self.value
    }
}

impl fmt::Display for Returned {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kernel, block, thread, value } = self;
        write!(formatter, "kernel `{kernel}` returned Err({value:?}) in block {block:?}, thread {thread:?}")
    }
}

/// Identifies a launch: its sequence number in the context, and its kernel's index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Tag(pub(super) u64);

impl Tag {
    pub(super) const LAST: Self = Self(u64::MAX);
    const KERNEL_BITS: u32 = 20;

    #[inline]
    pub(super) fn new(launch: u64, kernel: u64) -> Self {
        Self(launch << Self::KERNEL_BITS | kernel)
    }

    pub(super) fn kernel(self) -> usize {
        self.0 as usize & ((1 << Self::KERNEL_BITS) - 1)
    }
}

pub(super) struct Failure {
    pub(super) tag: Tag,
    pub(super) error: Error,
}

impl Failure {
    /// The earlier of the slot's failures. Within a launch a panic comes first.
    #[cold]
    pub(super) fn first_in(slot: &Slot, kernels: &[&'static Entry]) -> Option<Self> {
        let entry = |origin: &Origin| kernels.get(Tag(origin.tag).kernel());
        let panic = slot.panic().and_then(|record| {
            let error = Error::Panic(Box::new(record.read(entry(&record.origin)?.name)));
            Some(Self { tag: Tag(record.origin.tag), error })
        });
        let error = slot.error().and_then(|record| {
            let (entry, Origin { block, thread, tag, .. }) = (entry(&record.origin)?, record.origin);
            // SAFETY: the tag says that this kernel wrote the bytes, and both sides agree on the layout.
            let value = unsafe { (entry.read_error)(&record.value) };
            let returned = Returned { kernel: entry.name.to_owned(), block, thread, value };
            Some(Self { tag: Tag(tag), error: Error::Returned(Box::new(returned)) })
        });
        panic.into_iter().chain(error).min_by_key(|failure| failure.tag)
    }
}

/// Prints the first such warning of each kernel.
#[cold]
pub(super) fn warn_of_unwritten_parts(record: &WarningRecord, kernels: &[&'static Entry]) {
    if let Some(entry) = kernels.get(Tag(record.origin.tag).kernel())
        && !entry.has_warned.swap(true, Ordering::Relaxed)
    {
        eprintln!(
            "warning: in kernel `{}`, `own` at {} leaves part of a view unwritten\n\
             note: it gives a thread, warp or block only its first part; launch one for each, or use a `for` loop",
            entry.name,
            record.place()
        );
    }
}
