//! Orders a buffer's next write after all of its uses, without ordering the reads among themselves.
//!
//! cudarc has one event for all reads of a buffer, which a write or a free waits for. Each read records
//! it anew, and would so hide a slower read on another stream. While one may be under way, the event is
//! recorded on a side stream instead, which waits for both:
//!
//! ```text
//! earlier stream   read ------------+
//! this stream      read --+         |      goes on at once
//! side stream             +---------+--- the buffer's event
//! ```
//!
//! A side stream serves one buffer at a time, or a write of one would wait for the reads of another.
//!
//! The halves of a split buffer share their event for writes too. Another thread may have recorded it since
//! this launch waited for it, so a write waits for it once more before it records it.

use std::ptr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use cudarc::driver::result::stream::StreamKind;
use cudarc::driver::sys::{self, CUevent_flags, CUevent_wait_flags, CUresult};
use cudarc::driver::{CudaContext, CudaEvent, CudaStream, DriverError, SyncOnDrop, result};

use crate::driver::{RelaxedCapture, is_per_thread};

/// A launch's use of a buffer. Dropping it, after the launch, makes later uses wait where they must.
pub(crate) struct Use<'a> {
    pub(crate) guard: SyncOnDrop<'a>,
    pub(crate) order: Order,
}

/// It fills a word, since copying the padding after a byte would stall each launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(usize)]
pub(crate) enum Order {
    Read,
    Write,
    /// cudarc records the event, if there is one.
    Unordered,
}

impl Drop for Use<'_> {
    #[inline]
    fn drop(&mut self) {
        if let SyncOnDrop::Record(target @ Some(_)) = &mut self.guard
            && self.order != Order::Unordered
            && let Some((event, stream)) =
                target.take_if(|(_, stream)| stream.context().is_managing_stream_synchronization())
        {
            let mut reads = lock();
            stream.context().record_err(match self.order {
                Order::Read => reads.record(event, stream),
                _ => stream.wait(event).and_then(|()| event.record(stream)),
            });
        }
    }
}

/// The process's state for ordering reads. Its arrays have fixed sizes, so that a launch allocates nothing.
struct Reads {
    /// A direct-mapped cache from a buffer's read event to the only stream that reads the buffer. An entry is
    /// stale if cudarc has recorded the event since, which costs time but is still safe.
    sole_readers: [(usize, usize); 256],
    side_streams: [Option<SideStream>; 32],
}

struct SideStream {
    context: Weak<CudaContext>,
    stream: sys::CUstream,
    /// Recorded after a launch on the launch's own stream, for the side stream to wait for.
    marker: sys::CUevent,
    /// The buffer's event that was last recorded here.
    buffer_event: sys::CUevent,
}

// SAFETY: the driver API may be called from any thread.
unsafe impl Send for SideStream {}

fn lock() -> MutexGuard<'static, Reads> {
    static READS: Mutex<Reads> =
        Mutex::new(Reads { sole_readers: [(0, 0); _], side_streams: [const { None }; _] });
    READS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn identity(stream: &CudaStream) -> usize {
    thread_local!(static THREAD: u8 = const { 0 });
    if is_per_thread(stream) {
        THREAD.with(|byte| ptr::from_ref(byte).addr())
    } else {
        stream.cu_stream().addr()
    }
}

/// Drops the cache's entries for a stream that has been synchronized: a pending read is then another stream's.
pub(crate) fn forget_stream(stream: &CudaStream) {
    if stream.context().is_managing_stream_synchronization() {
        let stream = identity(stream);
        lock().sole_readers.iter_mut().filter(|hint| hint.1 == stream).for_each(|hint| *hint = (0, 0));
    }
}

impl Reads {
    /// Records `event` again, so that it completes after its earlier work and after all that is queued on `stream`.
    fn record(&mut self, event: &CudaEvent, stream: &CudaStream) -> Result<(), DriverError> {
        let hint = (event.cu_event().addr(), identity(stream));
        let index = ((hint.0 as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as usize;
        if self.sole_readers[index] != hint {
            stream.context().bind_to_thread()?;
            let _relaxed = RelaxedCapture::enter();
            if !event.is_complete()
                && let Some(side) = self.side_for(event, stream.context())
            {
                self.sole_readers[index] = (0, 0);
                return self.side_streams[side].as_mut().expect("it was just found").join(event, stream);
            }
            self.sole_readers[index] = hint;
        }
        // This holds the stream back only if the hint is wrong, or if no side stream was free.
        stream.wait(event).and_then(|()| event.record(stream))
    }

    /// The index of the side stream that has this event, or else of an idle one, or else of a new one.
    fn side_for(&mut self, event: &CudaEvent, context: &Arc<CudaContext>) -> Option<usize> {
        let find = |is_wanted: &dyn Fn(&SideStream) -> bool| {
            let is_here = |side: &&SideStream| side.context.as_ptr() == Arc::as_ptr(context);
            self.side_streams.iter().position(|side| side.as_ref().filter(is_here).is_some_and(is_wanted))
        };
        // SAFETY: the stream lives as long as its context, which is this one.
        let is_idle =
            |side: &SideStream| unsafe { sys::cuStreamQuery(side.stream) } == CUresult::CUDA_SUCCESS;
        find(&|side| side.buffer_event == event.cu_event()).or_else(|| find(&is_idle)).or_else(|| {
            let is_vacant =
                |side: &Option<SideStream>| side.as_ref().is_none_or(|side| side.context.strong_count() == 0);
            let index = self.side_streams.iter().position(is_vacant)?;
            self.side_streams[index] = Some(SideStream {
                context: Arc::downgrade(context),
                stream: result::stream::create(StreamKind::NonBlocking).ok()?,
                marker: result::event::create(CUevent_flags::CU_EVENT_DISABLE_TIMING).ok()?,
                buffer_event: ptr::null_mut(),
            });
            Some(index)
        })
    }
}

impl SideStream {
    fn join(&mut self, event: &CudaEvent, stream: &CudaStream) -> Result<(), DriverError> {
        self.buffer_event = event.cu_event();
        // SAFETY: all these handles are alive, and of the current context.
        unsafe {
            result::event::record(self.marker, stream.cu_stream())?;
            for earlier in [self.marker, self.buffer_event] {
                result::stream::wait_event(self.stream, earlier, CUevent_wait_flags::CU_EVENT_WAIT_DEFAULT)?;
            }
            result::event::record(self.buffer_event, self.stream)
        }
    }
}
