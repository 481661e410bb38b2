//! A stream that launches are queued on.

use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, ThreadId};

use cudarc::driver::sys::{self, CUresult};
use cudarc::driver::{CudaStream, DriverError};

use crate::driver::{self, is_per_thread};

/// A stream, with the thread that it belongs to if it is CUDA's per-thread one.
#[derive(Clone, Debug)]
pub(super) struct Queue {
    pub(super) stream: Arc<CudaStream>,
    thread: Option<ThreadId>,
}

impl Queue {
    #[inline]
    pub(super) fn new(stream: &Arc<CudaStream>) -> Result<Self, DriverError> {
        let thread = is_per_thread(stream).then(|| thread::current().id());
        if thread.is_some() {
            order_buffers_across_streams(stream)?;
        }
        Ok(Self { stream: Arc::clone(stream), thread })
    }

    #[inline]
    pub(super) fn is(&self, other: &Self) -> bool {
        self.stream.cu_stream() == other.stream.cu_stream() && self.thread == other.thread
    }

    #[inline]
    pub(super) fn is_per_thread(&self) -> bool {
        self.thread.is_some()
    }

    /// False if the stream's handle names another stream on this thread.
    pub(super) fn is_usable_from_this_thread(&self) -> bool {
        self.thread.is_none_or(|thread| thread == thread::current().id())
    }

    /// Whether these owners are the last. The default and per-thread streams can always be named again.
    pub(super) fn has_only_owners(&self, count: usize) -> bool {
        !self.stream.cu_stream().is_null()
            && !self.is_per_thread()
            && Arc::strong_count(&self.stream) == count
    }

    /// False for a stream that is being captured, since `cuStreamQuery` would invalidate the capture.
    pub(super) fn is_idle(&self) -> bool {
        self.is_usable_from_this_thread()
            && driver::is_capturing(&self.stream) == Ok(false)
            // SAFETY: the stream is alive.
            && unsafe { sys::cuStreamQuery(self.stream.cu_stream()) } == CUresult::CUDA_SUCCESS
    }

    /// The legacy default stream cannot be captured, which saves its launches a driver call.
    #[inline]
    pub(super) fn is_capturing(stream: &CudaStream) -> Result<bool, DriverError> {
        Ok(!stream.cu_stream().is_null() && driver::is_capturing(stream)?)
    }
}

/// cudarc orders the uses of a buffer only while a stream of its own making is alive, and does not count
/// the per-thread ones. So this keeps one alive. Creating the first makes cudarc synchronize the context.
fn order_buffers_across_streams(stream: &CudaStream) -> Result<(), DriverError> {
    static KEPT: Mutex<Vec<Arc<CudaStream>>> = Mutex::new(Vec::new());
    let kept = || KEPT.lock().unwrap_or_else(PoisonError::into_inner);
    if !kept().iter().any(|kept| Arc::ptr_eq(kept.context(), stream.context())) {
        // Two threads may both get here, which only keeps two.
        let new = stream.context().new_stream()?;
        kept().push(new);
    }
    Ok(())
}
