//! Waits for queued work, on a thread or in a task, and reports how it ended.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::task::{Context, Poll};

use cudarc::driver::result::stream::StreamKind;
use cudarc::driver::{CudaEvent, CudaStream, DriverError, result, sys};
use ptx_abi::launch::Hidden;

use super::call::MakeResult;
use super::failure::{Failure, Tag};
use super::queue::Queue;
use super::runtime::{Lease, Runtime};
use super::wake::Signal;
use crate::driver::RelaxedCapture;
use crate::{Error, limits, reads};

/// A kernel that has been queued. [Wait](Self::wait) for it, or `.await` it.
///
/// It may also be dropped, and the kernel goes on. If it then fails, the next wait on the same stream
/// returns that failure. When several launches have failed, the first is reported.
#[derive(Debug)]
pub struct Launch<R = ()> {
    runtime: &'static Runtime,
    queue: Queue,
    pub(super) own: Option<Lease>,
    /// On a per-thread stream, which other threads cannot name: the runtime's clock at the launch, and its end.
    end: Option<(u64, &'static CudaEvent)>,
    make_result: MakeResult<R>,
}

/// What a kernel, or all those of a graph, need of each launch.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Needs {
    /// Whether its module may have constants to set. If not, a launch saves a lock and an event.
    pub(super) reads_constants: bool,
    /// The bytes of the stack that recursion must leave free, or zero if there is none.
    pub(super) stack_reserve: usize,
}

impl Needs {
    pub(super) fn and(self, other: Self) -> Self {
        Self {
            reads_constants: self.reads_constants || other.reads_constants,
            stack_reserve: self.stack_reserve.max(other.stack_reserve),
        }
    }
}

/// Waits for all that is queued on `stream`, and returns the first failure of a dropped [`Launch`].
pub fn synchronize(stream: &Arc<CudaStream>) -> Result<(), Error> {
    Launch::new(Runtime::of(stream.context()), Queue::new(stream)?, drop).wait()
}

impl<R> Launch<R> {
    #[inline]
    pub(super) fn new(runtime: &'static Runtime, queue: Queue, make_result: MakeResult<R>) -> Self {
        Self { runtime, queue, own: None, end: None, make_result }
    }

    /// Takes a slot for the kernel with this number, and returns its hidden argument.
    #[inline]
    pub(super) fn begin(&mut self, kernel: u64) -> Result<Hidden, Error> {
        let (held, hidden) =
            self.runtime.begin(&self.queue, kernel).map_err(|error| self.runtime.explain(error))?;
        self.own = Some(held);
        Ok(hidden)
    }

    /// Surrounds the driver's launch with what its slot and the module's constants need.
    #[inline]
    pub(super) fn submit(
        &mut self,
        replays: u32,
        Needs { reads_constants, stack_reserve }: Needs,
        enqueue: impl FnOnce() -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (runtime, stream, slot) =
            (self.runtime, &self.queue.stream, self.own.expect("it has begun").slot);
        let explain = |error| runtime.explain(error);
        let start = self.queue.is_per_thread().then(|| runtime.now());
        let budget = (stack_reserve != 0).then(|| limits::stack_budget(&runtime.context, stack_reserve));
        let budget = budget.transpose().map_err(explain)?;
        slot.prepare(stream, replays, budget.as_ref().map(|&(bytes, _)| bytes)).map_err(explain)?;
        let _constants =
            reads_constants.then(|| runtime.constants.read_on(stream)).transpose().map_err(explain)?;
        enqueue()?;
        if reads_constants || start.is_some() {
            slot.record_end(stream).map_err(explain)?;
        }
        self.end = start.zip(slot.end());
        Ok(())
    }

    /// Blocks until the stream has run all that is queued on it, and returns what the kernel did:
    /// `()`, or its `Result` with the first `Err` of any thread.
    ///
    /// On another thread's per-thread stream, it waits only for the work up to this launch.
    pub fn wait(mut self) -> Result<R, Error> {
        let (start, relaxed) = (self.start(), RelaxedCapture::enter());
        let ended = match self.end {
            _ if self.queue.is_usable_from_this_thread() => self.queue.stream.synchronize(),
            Some((_, end)) => end.synchronize(),
            None => Ok(()),
        };
        drop(relaxed);
        self.finish(start, ended)
    }

    /// The time on the runtime's clock up to which a wait that starts now covers the stream.
    fn start(&self) -> u64 {
        if self.queue.is_usable_from_this_thread() {
            self.runtime.now()
        } else {
            self.end.map_or(0, |(start, _)| start)
        }
    }

    /// Has `signal` raised when a wait that starts now would end.
    fn notify(&self, signal: &Arc<Signal>) -> Result<(), DriverError> {
        self.runtime.context.bind_to_thread()?;
        if self.queue.is_usable_from_this_thread() {
            // SAFETY: the stream is alive.
            return unsafe { signal.raise_after(self.queue.stream.cu_stream()) };
        }
        let side = result::stream::create(StreamKind::NonBlocking)?;
        let flags = sys::CUevent_wait_flags::CU_EVENT_WAIT_DEFAULT;
        // SAFETY: nothing else knows the stream, and the driver keeps it until its work is done.
        unsafe {
            let waits =
                self.end.map_or(Ok(()), |(_, end)| result::stream::wait_event(side, end.cu_event(), flags));
            let queued = waits.and_then(|()| signal.raise_after(side));
            self.runtime.context.record_err(result::stream::destroy(side));
            queued
        }
    }

    fn finish(&mut self, start: u64, ended: Result<(), DriverError>) -> Result<R, Error> {
        let runtime = self.runtime;
        ended.and_then(|()| runtime.context.bind_to_thread()).map_err(|error| runtime.explain(error))?;
        reads::forget_stream(&self.queue.stream);
        let own = self.own.take();
        match runtime.collect(&self.queue, own, start) {
            None => Ok((self.make_result)(None)),
            Some(Failure { tag, error: Error::Returned(returned) })
                if own.is_some_and(|own| own.tag == tag) =>
            {
                Ok((self.make_result)(Some(returned.into_value())))
            }
            Some(failure) => Err(failure.error),
        }
    }
}

impl<R> Drop for Launch<R> {
    #[inline]
    fn drop(&mut self) {
        match self.own {
            Some(Lease { slot, is_lent: true, .. }) => slot.state.is_returned.store(true, Ordering::Release),
            Some(Lease { slot, tag, .. }) => self.runtime.release(slot, &self.queue, tag == Tag::LAST),
            None => {}
        }
    }
}

/// A [`Launch`] that is awaited. It works with any executor.
#[derive(Debug)]
#[must_use = "a future does nothing unless it is awaited"]
pub struct Waiting<R> {
    launch: Launch<R>,
    start: u64,
    signal: Arc<Signal>,
}

impl<R> IntoFuture for Launch<R> {
    type Output = Result<R, Error>;
    type IntoFuture = Waiting<R>;

    fn into_future(self) -> Waiting<R> {
        let (start, signal) = (self.start(), Arc::<Signal>::default());
        if let failed @ Err(_) = self.notify(&signal) {
            signal.raise(failed);
        }
        Waiting { launch: self, start, signal }
    }
}

impl<R> Future for Waiting<R> {
    type Output = Result<R, Error>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.get_mut();
        this.signal.poll(context.waker()).map(|ended| this.launch.finish(this.start, ended))
    }
}
