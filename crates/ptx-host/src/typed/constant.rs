//! Writes to a module's constant memory, for `ptx_device::Constant`.
//!
//! A kernel holds references to the value, so none may run during a write. The write is queued on a
//! stream of its own, after the events of all earlier launches, and later launches wait for its event.
//! So it neither synchronizes the context, which would invalidate a stream capture, nor blocks a thread that launches.

use std::ffi::CString;
use std::ptr;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard};

use cudarc::driver::result::stream::StreamKind;
use cudarc::driver::sys::{self, CUevent_wait_flags, CUresult};
use cudarc::driver::{CudaContext, CudaEvent, CudaStream, DriverError, result};

use super::Embedded;
use super::runtime::Runtime;
use crate::Error;
use crate::driver::RelaxedCapture;

/// The size of constant memory.
const CONSTANT_BANK_BYTES: usize = 64 << 10;

/// The constants of a context.
#[derive(Debug, Default)]
pub(super) struct Constants {
    /// The event that ends the pending write. Launches and writes hold the lock only while they enqueue.
    writing: RwLock<Option<CudaEvent>>,
    writer: Mutex<Option<Writer>>,
}

#[derive(Debug)]
struct Writer {
    stream: sys::CUstream,
    /// [`CONSTANT_BANK_BYTES`] of pinned memory, since a copy from pageable memory may synchronize its stream.
    staging: *mut u8,
}

// SAFETY: the driver API may be called from any thread, and the memory belongs to none.
unsafe impl Send for Writer {}

impl Constants {
    /// Makes `stream` wait for a write that is under way. No other starts while the guard lives.
    #[inline]
    pub(super) fn read_on(
        &self,
        stream: &CudaStream,
    ) -> Result<RwLockReadGuard<'_, Option<CudaEvent>>, DriverError> {
        let writing = self.writing.read().unwrap_or_else(PoisonError::into_inner);
        writing.iter().try_for_each(|end| stream.wait(end)).map(|()| writing)
    }
}

impl Writer {
    fn new() -> Result<Self, DriverError> {
        // SAFETY: the memory is only read after it has been written.
        let staging = unsafe { result::malloc_host(CONSTANT_BANK_BYTES, 0) }?.cast();
        Ok(Self { stream: result::stream::create(StreamKind::NonBlocking)?, staging })
    }

    /// # Safety
    ///
    /// The device has 8 bytes at `address`.
    unsafe fn read_word(&self, address: u64) -> Result<u64, DriverError> {
        // SAFETY: the stream is ours, and the copy has ended when the word is read.
        unsafe {
            sys::cuMemcpyDtoHAsync_v2(self.staging.cast(), address, size_of::<u64>(), self.stream)
                .result()?;
            result::stream::synchronize(self.stream).map(|()| self.staging.cast::<u64>().read())
        }
    }

    /// Returns false, and writes nothing, if `is_kept` says so while no launch can start.
    ///
    /// # Safety
    ///
    /// A `T` of at most [`CONSTANT_BANK_BYTES`] lies at `address`.
    unsafe fn write<T>(
        &self,
        runtime: &Runtime,
        address: u64,
        value: &T,
        is_kept: impl Fn() -> bool,
    ) -> Result<bool, DriverError> {
        let (end, size) = (runtime.context.new_event(None)?, size_of::<T>());
        let writing = || runtime.constants.writing.write().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: the handles are alive, `staging` is large enough, and no earlier copy still reads it.
        unsafe {
            ptr::copy_nonoverlapping(ptr::from_ref(value).cast(), self.staging, size);
            let mut guard = writing();
            if is_kept() {
                return Ok(false);
            }
            for launch in runtime.recorded_ends() {
                result::stream::wait_event(
                    self.stream,
                    launch.cu_event(),
                    CUevent_wait_flags::CU_EVENT_WAIT_DEFAULT,
                )?;
            }
            sys::cuMemcpyHtoDAsync_v2(address, self.staging.cast(), size, self.stream).result()?;
            result::event::record(end.cu_event(), self.stream)?;
            *guard = Some(end);
            drop(guard);
            result::stream::synchronize(self.stream)?;
        }
        *writing() = None;
        Ok(true)
    }
}

/// Writes `value` at `offset` into a variable that starts with the fingerprint `layout`.
///
/// # Safety
///
/// In a variable of this name with this fingerprint, a `T` lies at that offset.
pub unsafe fn set_constant<T>(
    module: &Embedded,
    context: &Arc<CudaContext>,
    symbol: &str,
    layout: u64,
    offset: usize,
    value: &T,
) -> Result<(), Error> {
    let refuse =
        |why| Error::Constant { name: symbol.rsplit('$').next().unwrap_or_default().to_owned(), why };
    let missing = || refuse("the module does not have it; is it declared for the device too?");
    let (prepared, runtime) = (module.prepared(context)?, Runtime::of(context));
    let module = &prepared.module;
    let explain = |error: DriverError| runtime.explain(error);
    let name = CString::new(symbol).map_err(|_| missing())?;
    if module.manifest().interface.statics.is_empty() {
        return Err(missing());
    }
    context.bind_to_thread().map_err(explain)?;

    let (_relaxed, mut address, mut size) = (RelaxedCapture::enter(), 0, 0);
    // SAFETY: the module is loaded, and the name is a C string.
    match unsafe { sys::cuModuleGetGlobal_v2(&mut address, &mut size, module.handle(), name.as_ptr()) } {
        CUresult::CUDA_ERROR_NOT_FOUND => return Err(missing()),
        status => status.result().map_err(explain)?,
    }
    let mut writer = runtime.constants.writer.lock().unwrap_or_else(PoisonError::into_inner);
    let writer = match &mut *writer {
        Some(writer) => writer,
        vacant => vacant.insert(Writer::new().map_err(explain)?),
    };
    let fits = (size_of_val(&layout).max(offset + size_of::<T>())..=CONSTANT_BANK_BYTES).contains(&size);
    // SAFETY: the variable is large enough.
    if !fits || unsafe { writer.read_word(address) }.map_err(explain)? != layout {
        return Err(refuse(
            "it is laid out otherwise on the device; give its types #[repr(C)] and the same fields",
        ));
    }
    let listed = module.manifest().interface.statics.iter().find(|item| item.name == symbol);
    let is_kept = || {
        let mut used = prepared.kernels.iter().filter(|own| own.is_used.load(Ordering::SeqCst));
        used.any(|own| listed.is_some_and(|item| item.kept_by.contains(&own.kernel.signature.name)))
    };
    // SAFETY: the caller answers for the place, which was seen to be within the variable.
    if unsafe { writer.write(runtime, address + offset as u64, value, is_kept) }.map_err(explain)? {
        return Ok(());
    }
    Err(refuse(
        "a kernel that has run could have kept a reference to it in a static; set it first, or pass it as an argument",
    ))
}
