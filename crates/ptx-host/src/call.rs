//! Collects the arguments of one launch.

use std::mem::MaybeUninit;
use std::slice;

use cudarc::driver::{CudaStream, DevicePtr, DevicePtrMut, LaunchConfig, SyncOnDrop};

use crate::driver::is_capturing;
use crate::reads::{Order, Use};
use crate::{Error, Kernel};

/// One launch of a kernel, with the arguments given so far.
///
/// An argument that does not fit its parameter is reported by [`launch`](Self::launch).
#[must_use = "nothing runs until `launch` is called"]
pub struct Call<'a> {
    kernel: &'a Kernel,
    stream: &'a CudaStream,
    /// Not `u8`, since the padding inside an argument is uninitialized.
    buffer: Vec<MaybeUninit<u8>>,
    given: usize,
    /// The index and size of the first argument whose size is wrong.
    size_mismatch: Option<(usize, usize)>,
    /// Dropped after the launch, these make other streams wait for it before they use a buffer.
    uses: Vec<Use<'a>>,
}

impl<'a> Call<'a> {
    pub(crate) fn new(kernel: &'a Kernel, stream: &'a CudaStream) -> Self {
        let buffer = vec![MaybeUninit::new(0); kernel.buffer_size()];
        Self { kernel, stream, buffer, given: 0, size_mismatch: None, uses: Vec::new() }
    }

    /// Passes a value, for a parameter of the same type. A zero-sized one is skipped.
    pub fn value<T: Copy>(self, value: T) -> Self {
        // SAFETY: these are the bytes of `value`, which outlives the slice; any byte is a `MaybeUninit<u8>`.
        self.push(unsafe { slice::from_raw_parts((&raw const value).cast(), size_of::<T>()) })
    }

    /// Passes a value as its bytes, for a type that is known only at run time.
    pub fn bytes(self, bytes: &[u8]) -> Self {
        // SAFETY: `MaybeUninit<u8>` has the layout of `u8`, and the slice is only read.
        self.push(unsafe { slice::from_raw_parts(bytes.as_ptr().cast(), bytes.len()) })
    }

    /// Passes a buffer's address, for a parameter `*const T` or `&T`.
    pub fn pointer<T>(mut self, buffer: &'a impl DevicePtr<T>) -> Self {
        let address = self.track_use::<T>(buffer.device_ptr(self.stream), Order::Read);
        self.value(address)
    }

    /// Passes the address of a buffer that the kernel writes, for a parameter `*mut T`.
    pub fn pointer_mut<T>(mut self, buffer: &'a mut impl DevicePtrMut<T>) -> Self {
        let address = self.track_use::<T>(buffer.device_ptr_mut(self.stream), Order::Write);
        self.value(address)
    }

    /// Passes a buffer's address and length, for a parameter `&[T]`.
    pub fn slice<T>(mut self, buffer: &'a impl DevicePtr<T>) -> Self {
        let address = self.track_use::<T>(buffer.device_ptr(self.stream), Order::Read);
        self.value([address, buffer.len() as u64])
    }

    /// Passes the address and length of a buffer that the kernel writes, for a parameter such as
    /// `*mut [T]` or `&[AtomicU32]`.
    pub fn slice_mut<T>(mut self, buffer: &'a mut impl DevicePtrMut<T>) -> Self {
        let length = buffer.len() as u64;
        let address = self.track_use::<T>(buffer.device_ptr_mut(self.stream), Order::Write);
        self.value([address, length])
    }

    /// Checks the number and the sizes of the arguments, and queues the kernel on the stream.
    ///
    /// It does not wait for the kernel: a fault on the device may show only in a later call.
    ///
    /// # Safety
    ///
    /// Each argument must be a valid value of its parameter's type, and the kernel must be sound to
    /// run with them in this shape.
    pub unsafe fn launch(mut self, config: LaunchConfig) -> Result<(), Error> {
        self.check()?;
        // SAFETY: `check` found every slot filled, and the caller answers for the rest.
        unsafe { self.kernel.launch(self.stream, config, &mut self.buffer) }
    }

    fn track_use<T>(&mut self, (address, usage): (u64, SyncOnDrop<'a>), order: Order) -> u64 {
        // A stream capture may not depend on work outside it, so there the events are left to cudarc.
        let is_ordered = || {
            self.stream.context().is_managing_stream_synchronization()
                && is_capturing(self.stream) == Ok(false)
        };
        self.uses.push(Use { guard: usage, order: if is_ordered() { order } else { Order::Unordered } });
        // An empty buffer may have no allocation, but not even an empty slice may be null.
        if address == 0 { align_of::<T>() as u64 } else { address }
    }

    fn push(mut self, bytes: &[MaybeUninit<u8>]) -> Self {
        if bytes.is_empty() {
            return self;
        }
        match self.kernel.slots.get(self.given) {
            Some(slot) if slot.len() == bytes.len() => self.buffer[slot.clone()].copy_from_slice(bytes),
            Some(_) => self.size_mismatch = self.size_mismatch.or(Some((self.given, bytes.len()))),
            None => {}
        }
        self.given += 1;
        self
    }

    fn check(&self) -> Result<(), Error> {
        let ptx_abi::Kernel { name, params, .. } = &self.kernel.signature;
        if let Some((index, given)) = self.size_mismatch {
            Err(Error::ArgumentSize { kernel: name.clone(), index, param: params[index].clone(), given })
        } else if let Some(param) = params.get(self.given) {
            Err(Error::MissingArgument { kernel: name.clone(), index: self.given, param: param.clone() })
        } else if self.given > params.len() {
            let signature: Vec<_> =
                params.iter().map(|param| format!("{}: {}", param.name, param.rust_type)).collect();
            let signature = signature.join(", ");
            Err(Error::ExtraArguments {
                kernel: name.clone(),
                signature,
                expected: params.len(),
                given: self.given,
            })
        } else {
            Ok(())
        }
    }
}
