//! Turns the host's arguments into the values that a kernel receives.

use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::ops::Range;
use std::ptr;
use std::sync::Arc;

use cudarc::driver::{CudaStream, DevicePtr, DevicePtrMut, DeviceSlice, LaunchConfig, SyncOnDrop};

use super::Entry;
use super::overlap::{Access, Span, Spans};
use crate::Error;
use crate::reads::{Order, Use};

/// Checks the arguments of one launch, in order.
pub struct Binder<'a> {
    pub(super) entry: &'static Entry,
    pub(super) stream: &'a CudaStream,
    /// `None` for a launch without threads.
    pub(super) config: Option<LaunchConfig>,
    pub(super) cooperative: Cell<bool>,
    /// In a graph, the memory that it keeps alive.
    pub(super) owned: Option<&'a [Range<u64>]>,
    pub(super) next_param: Cell<usize>,
    pub(super) spans: RefCell<Spans>,
}

/// An argument as the kernel receives it. Dropping it makes other streams wait for the launch.
pub struct Bound<'a, W> {
    wire: W,
    _use: Use<'a>,
}

impl<'a, W> Bound<'a, W> {
    /// An argument that uses no buffer.
    #[inline]
    pub fn value(wire: W) -> Self {
        Self { wire, _use: Use { guard: None, order: Order::Unordered } }
    }

    /// The same use of a buffer, passed as another value.
    #[inline]
    pub fn map<V>(self, change: impl FnOnce(W) -> V) -> Bound<'a, V> {
        Bound { wire: change(self.wire), _use: self._use }
    }

    /// Where the driver reads the value, or null if it takes no parameter.
    #[inline]
    pub fn pointer(&self) -> *mut c_void {
        if size_of::<W>() == 0 { ptr::null_mut() } else { (&raw const self.wire).cast_mut().cast() }
    }
}

impl Binder<'_> {
    /// Moves on to the next parameter.
    #[inline]
    pub fn advance(&self) {
        self.next_param.set(self.next_param.get() + 1);
    }

    /// The error for the current parameter.
    #[cold]
    pub fn refuse(&self, why: String) -> Error {
        let param = self.name_of(self.next_param.get()).to_owned();
        Error::Argument { kernel: self.entry.name.to_owned(), param, why }
    }

    fn name_of(&self, param: usize) -> &'static str {
        self.entry.params.get(param).map_or("_", |&(name, _)| name)
    }

    /// The launch's shape, unless it has no threads.
    pub fn config(&self) -> Option<LaunchConfig> {
        self.config
    }

    /// Makes the launch a cooperative one.
    pub fn require_cooperative(&self) {
        self.cooperative.set(true);
    }

    /// The address and the length of a buffer that the kernel reads.
    #[inline]
    pub fn read<'s, T>(&'s self, buffer: &'s dyn DevicePtr<T>) -> Result<Bound<'s, [u64; 2]>, Error> {
        self.read_as(Access::Shared, buffer)
    }

    /// [`Self::read`], for a parameter that is no shared reference.
    #[inline]
    pub fn read_as<'s, T>(
        &'s self,
        access: Access,
        buffer: &'s dyn DevicePtr<T>,
    ) -> Result<Bound<'s, [u64; 2]>, Error> {
        self.check_context(buffer)?;
        self.bind::<T>(buffer.len(), buffer.device_ptr(self.stream), Order::Read, access)
    }

    /// The address and the length of a buffer that the kernel may write.
    #[inline]
    pub fn write<'s, T>(&'s self, buffer: &'s mut dyn DevicePtrMut<T>) -> Result<Bound<'s, [u64; 2]>, Error> {
        self.write_as(Access::Unique, buffer)
    }

    /// [`Self::write`], for a parameter that is no view.
    #[inline]
    pub fn write_as<'s, T>(
        &'s self,
        access: Access,
        buffer: &'s mut dyn DevicePtrMut<T>,
    ) -> Result<Bound<'s, [u64; 2]>, Error> {
        self.check_context(buffer)?;
        self.bind::<T>(buffer.len(), buffer.device_ptr_mut(self.stream), Order::Write, access)
    }

    #[inline]
    fn check_context<T>(&self, buffer: &(impl DeviceSlice<T> + ?Sized)) -> Result<(), Error> {
        // Two `CudaContext` values of one context do not order each other's work.
        if Arc::ptr_eq(buffer.stream().context(), self.stream.context()) {
            return Ok(());
        }
        Err(self
            .refuse("the buffer belongs to another device or `CudaContext`; copy it to this one".to_owned()))
    }

    #[inline(always)]
    fn bind<'s, T>(
        &self,
        length: usize,
        (address, usage): (u64, SyncOnDrop<'s>),
        order: Order,
        access: Access,
    ) -> Result<Bound<'s, [u64; 2]>, Error> {
        // cudarc does not check `length * size_of::<T>()` for overflow, so the allocation may be too small.
        let bytes = length.checked_mul(size_of::<T>().max(1)).filter(|&bytes| bytes <= isize::MAX as usize);
        let is_empty = length == 0 || size_of::<T>() == 0;
        let end = address.saturating_add(bytes.unwrap_or(0) as u64);
        let is_owned = |range: &Range<u64>| range.start <= address && end <= range.end;
        let span = Span { start: address, end, access, param: self.next_param.get() };
        let why = if bytes.is_none() {
            format!("no buffer can hold {length} elements")
        } else if !is_empty && !address.is_multiple_of(align_of::<T>() as u64) {
            format!("the buffer is not aligned to {} bytes", align_of::<T>())
        } else if !is_empty && self.owned.is_some_and(|owned| !owned.iter().any(is_owned)) {
            "the graph does not own the buffer; hand it to `Graph::capture`".to_owned()
        } else if !is_empty && let Err(other) = self.spans.borrow_mut().add(span) {
            format!(
                "the buffer overlaps that of `{}`, and the kernel may write one of them",
                self.name_of(other)
            )
        } else {
            // An empty buffer may have no allocation, but not even an empty slice may be null.
            let address = if is_empty { align_of::<T>() as u64 } else { address };
            return Ok(Bound { wire: [address, length as u64], _use: Use { guard: Some(usage), order } });
        };
        Err(self.refuse(why))
    }
}
