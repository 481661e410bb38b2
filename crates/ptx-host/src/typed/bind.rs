//! Turns the host's arguments into the values that a kernel receives.

use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::ops::RangeInclusive;
use std::ptr;
use std::sync::Arc;

use cudarc::driver::{CudaStream, DevicePtr, DevicePtrMut, DeviceSlice, SyncOnDrop};
use smallvec::SmallVec;

use super::Entry;
use super::buffers::Owned;
use super::overlap::{Access, Span};
use crate::Error;
use crate::reads::{Order, Use};
use crate::shape::{Cover, Limits, Parts};

/// Checks the arguments of one launch, in order. Dropping it makes other streams wait for the launch.
pub struct Binder<'a> {
    entry: &'static Entry,
    pub(super) stream: &'a CudaStream,
    /// In a graph, the memory that it keeps alive.
    owned: Option<&'a Owned>,
    pub(super) cooperative: Cell<bool>,
    /// The least and the most dynamic shared memory that an argument can use, or zeros.
    pub(super) shared_bytes: Cell<[usize; 2]>,
    /// Present if the launch takes its shape from its views.
    pub(super) cover: Option<(&'a Limits, Cell<Option<Cover>>)>,
    next_param: Cell<usize>,
    /// So many lie in place that a launch allocates nothing.
    buffers: RefCell<SmallVec<[(Span, Use<'a>); 32]>>,
}

/// Where the driver reads an argument, or null if it takes no parameter.
#[inline]
pub fn pointer_to<W>(wire: &W) -> *mut c_void {
    if size_of::<W>() == 0 { ptr::null_mut() } else { ptr::from_ref(wire).cast_mut().cast() }
}

impl<'a> Binder<'a> {
    /// # Safety
    ///
    /// It is dropped while every buffer that it is given is still borrowed.
    #[inline]
    pub(super) unsafe fn new(
        entry: &'static Entry,
        stream: &'a CudaStream,
        owned: Option<&'a Owned>,
    ) -> Self {
        let (cooperative, shared_bytes, next_param, buffers) = Default::default();
        Self { entry, stream, owned, cooperative, shared_bytes, cover: None, next_param, buffers }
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

    /// Names a part of the current parameter, such as `.columns`, in an error for it.
    #[cold]
    pub fn in_part(&self, part: impl std::fmt::Display, mut error: Error) -> Error {
        if let Error::Argument { param, .. } = &mut error {
            param.insert_str(self.name_of(self.next_param.get()).len(), &part.to_string());
        }
        error
    }

    /// Notes a view, for a launch that takes its shape from those.
    #[inline]
    pub fn cover(&self, parts: impl FnOnce() -> Parts) {
        if let Some((limits, cover)) = &self.cover {
            cover.set(Some(Cover::grow(cover.get(), parts(), limits)));
        }
    }

    /// Makes the launch a cooperative one.
    pub fn require_cooperative(&self) {
        self.cooperative.set(true);
    }

    /// Gives the current parameter the launch's dynamic shared memory: as much in this range as the device has. An
    /// sm_90 must give all, since its pipelines have a constant depth.
    pub fn reserve_shared(&self, bytes: RangeInclusive<usize>) -> Result<(), Error> {
        let (least, most) = bytes.into_inner();
        let least = if self.stream.context().compute_capability()?.0 == 9 { most } else { least };
        match self.shared_bytes.replace([least, most]) {
            [0, 0] => Ok(()),
            _ => Err(self.refuse("an earlier argument has the dynamic shared memory already".to_owned())),
        }
    }

    /// The address and the length of a buffer that the kernel reads.
    #[inline]
    pub fn read<T>(&self, buffer: &dyn DevicePtr<T>) -> Result<[u64; 2], Error> {
        self.read_as(Access::Shared, buffer)
    }

    /// [`Self::read`], for a parameter that is no shared reference.
    #[inline]
    pub fn read_as<T>(&self, access: Access, buffer: &dyn DevicePtr<T>) -> Result<[u64; 2], Error> {
        self.check_context(buffer)?;
        self.bind::<T>(buffer.len(), buffer.device_ptr(self.stream), Order::Read, access)
    }

    /// The address and the length of a buffer that the kernel may write.
    #[inline]
    pub fn write<T>(&self, buffer: &mut dyn DevicePtrMut<T>) -> Result<[u64; 2], Error> {
        self.write_as(Access::Unique, buffer)
    }

    /// [`Self::write`], for a parameter that is no view.
    #[inline]
    pub fn write_as<T>(&self, access: Access, buffer: &mut dyn DevicePtrMut<T>) -> Result<[u64; 2], Error> {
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
    fn bind<T>(
        &self,
        length: usize,
        (address, usage): (u64, SyncOnDrop<'_>),
        order: Order,
        access: Access,
    ) -> Result<[u64; 2], Error> {
        // cudarc does not check `length * size_of::<T>()` for overflow, so the allocation may be too small.
        let bytes = length.checked_mul(size_of::<T>().max(1)).filter(|&bytes| bytes <= isize::MAX as usize);
        let is_empty = length == 0 || size_of::<T>() == 0;
        let end = address.saturating_add(bytes.unwrap_or(0) as u64);
        let span = Span {
            start: address,
            end: if is_empty { 0 } else { end },
            access,
            param: self.next_param.get(),
        };
        let mut buffers = self.buffers.borrow_mut();
        let why = if bytes.is_none() {
            format!("no buffer can hold {length} elements")
        } else if !is_empty && !address.is_multiple_of(align_of::<T>() as u64) {
            format!("the buffer is not aligned to {} bytes", align_of::<T>())
        } else if let Some(Err(why)) =
            self.owned.filter(|_| !is_empty).map(|owned| owned.allows(address..end, order))
        {
            why.to_owned()
        } else if let Some((other, _)) = buffers.iter().find(|(other, _)| span.conflicts_with(other)) {
            format!(
                "the buffer overlaps that of `{}`, and the kernel may write one of them",
                self.name_of(other.param)
            )
        } else {
            // An empty buffer may have no allocation, but not even an empty slice may be null.
            let address = if is_empty { align_of::<T>() as u64 } else { address };
            // SAFETY: `new` answers for the buffer's borrow, and only the lifetime changes.
            let guard = unsafe { std::mem::transmute::<SyncOnDrop<'_>, SyncOnDrop<'_>>(usage) };
            buffers.push((span, Use { guard, order }));
            return Ok([address, length as u64]);
        };
        Err(self.refuse(why))
    }
}
