//! The memory through which one launch at a time reports its failure.

use std::mem::offset_of;
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use cudarc::driver::{CudaEvent, CudaStream, DriverError, result, sys};
use ptx_abi::launch::{Control, ErrorRecord, Origin, PanicRecord, Record, WarningRecord};

/// A control block on the device, and the record in mapped memory that it points to. Neither is ever freed.
#[derive(Clone, Copy, Debug)]
pub(super) struct Slot {
    pub(super) control: sys::CUdeviceptr,
    record: *mut Record,
    /// What the control block starts as, in pinned memory, so that copying it is asynchronous.
    initial: *const Control,
    pub(super) state: &'static SlotState,
}

#[derive(Debug, Default)]
pub(super) struct SlotState {
    /// Set when a handle that has borrowed the slot is dropped. A lock here would slow every launch.
    pub(super) is_returned: AtomicBool,
    /// False until the control block has been written, and again after a failure.
    is_ready: AtomicBool,
    /// What the control block's fields of these names will hold when the queued work has run.
    replays: AtomicU32,
    stack_budget: AtomicU32,
    /// An event after the slot's last launch that another stream or thread may have to wait for.
    end: OnceLock<CudaEvent>,
}

impl PartialEq for Slot {
    fn eq(&self, other: &Self) -> bool {
        self.control == other.control
    }
}

// SAFETY: mapped memory belongs to no thread, and the runtime's lock guards what the host does with it.
unsafe impl Send for Slot {}
// SAFETY: as for `Send`.
unsafe impl Sync for Slot {}

impl Slot {
    const BATCH: usize = 128;

    /// Makes some slots in the current context. It queues no work, and waits for none.
    #[cold]
    pub(super) fn batch() -> Result<Vec<Self>, DriverError> {
        #[repr(C)]
        struct Mapped {
            record: Record,
            initial: Control,
        }
        let (bytes, mut on_device) = (Self::BATCH * size_of::<Mapped>(), 0);
        // SAFETY: each call is given memory that an earlier one returned, with its size.
        unsafe {
            let on_host = result::malloc_host(bytes, sys::CU_MEMHOSTALLOC_DEVICEMAP)?;
            ptr::write_bytes(on_host.cast::<u8>(), 0, bytes);
            sys::cuMemHostGetDevicePointer_v2(&mut on_device, on_host, 0).result()?;
            let controls = result::malloc_sync(Self::BATCH * size_of::<Control>())?;
            let slot = |index| {
                let mapped = on_host.cast::<Mapped>().add(index);
                (*mapped).initial.record = on_device + (index * size_of::<Mapped>()) as u64;
                Self {
                    control: controls + (index * size_of::<Control>()) as u64,
                    record: &raw mut (*mapped).record,
                    initial: &raw const (*mapped).initial,
                    state: Box::leak(Box::default()),
                }
            };
            Ok((0..Self::BATCH).map(slot).collect())
        }
    }

    /// The flag that the device sets last.
    fn done(&self, origin: impl Fn(*mut Record) -> *mut Origin) -> &AtomicU32 {
        // SAFETY: the record is never freed, and both sides use this word only atomically.
        unsafe { AtomicU32::from_ptr(&raw mut (*origin(self.record)).done) }
    }

    fn flags(&self) -> [&AtomicU32; 2] {
        // SAFETY: these only compute addresses within the record.
        unsafe {
            [
                self.done(|record| &raw mut (*record).panic.origin),
                self.done(|record| &raw mut (*record).error.origin),
            ]
        }
    }

    pub(super) fn panic(&self) -> Option<PanicRecord> {
        // SAFETY: the device writes nothing there once it has set the flag, and any bytes are valid.
        (self.flags()[0].load(Ordering::Acquire) != 0)
            .then(|| unsafe { ptr::read(&raw const (*self.record).panic) })
    }

    pub(super) fn error(&self) -> Option<ErrorRecord> {
        // SAFETY: as for `panic`.
        (self.flags()[1].load(Ordering::Acquire) != 0)
            .then(|| unsafe { ptr::read(&raw const (*self.record).error) })
    }

    #[inline]
    pub(super) fn take_warning(&self) -> Option<WarningRecord> {
        // SAFETY: this only computes an address within the record.
        let done = self.done(|record| unsafe { &raw mut (*record).warning.origin });
        // SAFETY: the device writes nothing there while the flag is set, and any bytes are valid.
        let read = || unsafe { ptr::read(&raw const (*self.record).warning) };
        (done.load(Ordering::Acquire) != 0).then(read).inspect(|_| done.store(0, Ordering::Release))
    }

    #[inline]
    pub(super) fn has_failed(&self) -> bool {
        self.flags().iter().any(|flag| flag.load(Ordering::Acquire) != 0)
    }

    /// Resets the slot after a failure. Its launches must have ended.
    pub(super) fn clear(&self) {
        self.state.is_ready.store(false, Ordering::Relaxed);
        self.flags().iter().for_each(|flag| flag.store(0, Ordering::Release));
    }

    /// Queues what the control block needs before a launch on `stream`, which is mostly nothing.
    /// The caller must hold the slot.
    #[inline]
    pub(super) fn prepare(
        &self,
        stream: &CudaStream,
        replays: u32,
        stack_budget: Option<u32>,
    ) -> Result<(), DriverError> {
        let (state, stream) = (self.state, stream.cu_stream());
        if !state.is_ready.load(Ordering::Relaxed) {
            // SAFETY: both sides are a `Control` that is never freed.
            unsafe {
                sys::cuMemcpyHtoDAsync_v2(self.control, self.initial.cast(), size_of::<Control>(), stream)
            }
            .result()?;
            state.replays.store(0, Ordering::Relaxed);
            state.stack_budget.store(0, Ordering::Relaxed);
            state.is_ready.store(true, Ordering::Relaxed);
        }
        let set = |known: &AtomicU32, offset: usize, value: u32| {
            if known.load(Ordering::Relaxed) != value {
                // SAFETY: the word is within the control block.
                unsafe { sys::cuMemsetD32Async(self.control + offset as u64, value, 1, stream) }.result()?;
                known.store(value, Ordering::Relaxed);
            }
            Ok(())
        };
        set(&state.replays, offset_of!(Control, replays), replays)?;
        stack_budget
            .map_or(Ok(()), |bytes| set(&state.stack_budget, offset_of!(Control, stack_budget), bytes))
    }

    /// Marks the end of the launch that has just been queued. The caller must hold the slot.
    pub(super) fn record_end(&self, stream: &CudaStream) -> Result<(), DriverError> {
        match self.end() {
            Some(end) => end.record(stream),
            None => stream.record_event(None).map(|end| _ = self.state.end.set(end)),
        }
    }

    pub(super) fn end(&self) -> Option<&'static CudaEvent> {
        self.state.end.get()
    }
}
