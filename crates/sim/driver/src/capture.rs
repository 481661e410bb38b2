//! Stream capture.
//!
//! A captured graph is a list of work in the order of capture, which is a topological order, and it runs
//! serially. So a missing dependency between two branches of a graph goes unnoticed. Dependencies are tracked
//! only to find the errors that the driver reports, such as a stream that was not joined back.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::thread::{self, ThreadId};

use crate::context::Context;
use crate::driver::{lock, new_id};
use crate::status::{Error, Result, ensure};
use crate::stream::{Stream, Work};

/// `CU_STREAM_CAPTURE_MODE_GLOBAL`.
const GLOBAL: u32 = 0;
/// `CU_STREAM_CAPTURE_MODE_RELAXED`.
pub(crate) const RELAXED: u32 = 2;

thread_local! {
    pub(crate) static THREAD_CAPTURE_MODE: Cell<u32> = const { Cell::new(GLOBAL) };
}

pub(crate) struct Graph(pub Vec<Work>);

pub(crate) struct Capture {
    pub id: u64,
    origin: u64,
    mode: u32,
    thread: ThreadId,
    /// `None` once the capture has been invalidated or has ended.
    work: Mutex<Option<Vec<Work>>>,
}

/// The state of a capturing stream, or of an event recorded on one.
#[derive(Clone)]
pub(crate) struct CapturePoint {
    pub capture: Arc<Capture>,
    /// The indices of the captured work that it depends on, directly or not.
    after: BTreeSet<usize>,
}

impl Capture {
    pub(crate) fn is_valid(&self) -> bool {
        lock(&self.work).is_some()
    }

    fn invalidate(&self, error: Error) -> Result {
        lock(&self.work).take();
        Err(error)
    }
}

impl CapturePoint {
    pub(crate) fn add(&mut self, work: Work) -> Result {
        let mut all = lock(&self.capture.work);
        let all = all.as_mut().ok_or(Error::STREAM_CAPTURE_INVALIDATED)?;
        self.after.insert(all.len());
        all.push(work);
        Ok(())
    }
}

impl Stream {
    pub(crate) fn capture(&self) -> Option<Arc<Capture>> {
        lock(&self.capture).as_ref().map(|position| position.capture.clone())
    }

    /// For a call that cannot be captured: fails it and invalidates the capture, if the stream is capturing.
    pub(crate) fn refuse_if_capturing(&self, error: Error) -> Result {
        self.capture().map_or(Ok(()), |capture| capture.invalidate(error))
    }

    pub(crate) fn begin_capture(&self, mode: u32) -> Result {
        ensure(mode <= RELAXED, Error::INVALID_VALUE)?;
        ensure(!self.is_legacy, Error::STREAM_CAPTURE_UNSUPPORTED)?;
        let mut position = lock(&self.capture);
        ensure(position.is_none(), Error::ILLEGAL_STATE)?;
        let (thread, work) = (thread::current().id(), Mutex::new(Some(Vec::new())));
        let capture = Arc::new(Capture { id: new_id(), origin: self.id, mode, thread, work });
        *position = Some(CapturePoint { capture, after: BTreeSet::new() });
        Ok(())
    }

    /// Waits for a captured event, which forks the capture into this stream or joins two of its branches.
    pub(crate) fn join_capture(&self, theirs: CapturePoint) -> Result {
        ensure(theirs.capture.is_valid(), Error::INVALID_VALUE)?;
        match &mut *lock(&self.capture) {
            _ if self.is_legacy => return theirs.capture.invalidate(Error::STREAM_CAPTURE_IMPLICIT),
            Some(ours) if ours.capture.id == theirs.capture.id => ours.after.extend(theirs.after),
            Some(ours) => return ours.capture.invalidate(Error::STREAM_CAPTURE_MERGE),
            outside => *outside = Some(theirs),
        }
        Ok(())
    }

    pub(crate) fn end_capture(&self) -> Result<Graph> {
        let CapturePoint { capture, after } = lock(&self.capture).clone().ok_or(Error::ILLEGAL_STATE)?;
        if capture.origin != self.id {
            capture.invalidate(Error::STREAM_CAPTURE_UNMATCHED)?;
        }
        ensure(
            capture.mode == RELAXED || capture.thread == thread::current().id(),
            Error::STREAM_CAPTURE_WRONG_THREAD,
        )?;
        for stream in self.context.live_streams() {
            lock(&stream.capture).take_if(|position| position.capture.id == capture.id);
        }
        let work = lock(&capture.work).take().ok_or(Error::STREAM_CAPTURE_INVALIDATED)?;
        ensure(after.len() == work.len(), Error::STREAM_CAPTURE_UNJOINED).map(|()| Graph(work))
    }
}

impl Context {
    /// For a "potentially unsafe" call such as `cuMemAlloc`, which a graph would not replay. It fails and
    /// invalidates a capture whose mode forbids it.
    pub(crate) fn refuse_during_capture(&self) -> Result {
        let ours = THREAD_CAPTURE_MODE.get();
        let forbids = |capture: &Arc<Capture>| match capture.mode {
            _ if ours == RELAXED => false,
            GLOBAL if ours == GLOBAL => true,
            mode => mode != RELAXED && capture.thread == thread::current().id(),
        };
        let forbidding = self.live_streams().iter().filter_map(|stream| stream.capture()).find(forbids);
        forbidding.map_or(Ok(()), |capture| capture.invalidate(Error::STREAM_CAPTURE_UNSUPPORTED))
    }
}
