//! Streams and events. Work really runs asynchronously, so a missing synchronization can show.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use crate::capture::CapturePoint;
use crate::context::{Context, check_sticky_error, current, set_sticky_error};
use crate::driver::{Handle, driver, lock, new_id};
use crate::ffi::{guard, is_per_thread_call};
use crate::queue::{Marker, Queue};
use crate::status::{Error, Result};

pub(crate) const NON_BLOCKING: u32 = 1;
/// `CU_STREAM_LEGACY`.
const LEGACY: u64 = 1;
/// `CU_STREAM_PER_THREAD`.
const PER_THREAD: u64 = 2;

/// One operation of a stream. A graph can run it many times.
pub(crate) type Work = Arc<dyn Fn() -> Result + Send + Sync>;

pub(crate) struct Stream {
    pub id: u64,
    pub context: Arc<Context>,
    pub flags: u32,
    pub priority: i32,
    pub queue: Arc<Queue>,
    /// `Some` while it is capturing.
    pub capture: Mutex<Option<CapturePoint>>,
    /// Whether it is the context's legacy default stream.
    pub is_legacy: bool,
}

pub(crate) struct Event {
    pub context: Arc<Context>,
    pub is_timed: bool,
    pub record: Mutex<Record>,
}

#[derive(Clone)]
pub(crate) enum Record {
    Never,
    At(Marker, Arc<OnceLock<Instant>>),
    Captured(CapturePoint),
}

impl Handle<Stream> {
    pub(crate) fn stream(self) -> Result<Arc<Stream>> {
        let stream = match self.0 {
            0 if is_per_thread_call() => Stream::per_thread(&current()?)?,
            0 | LEGACY => Stream::legacy(current()?),
            PER_THREAD => Stream::per_thread(&current()?)?,
            _ => self.get()?,
        };
        check_sticky_error().map(|()| stream)
    }
}

impl Stream {
    /// A stream that is not in its context's list, so that nothing synchronizes with it implicitly.
    pub(crate) fn detached(context: &Arc<Context>, flags: u32, priority: i32) -> Arc<Self> {
        let (id, queue, capture) = (new_id(), Arc::default(), Mutex::default());
        Arc::new(Self { id, context: context.clone(), flags, priority, queue, capture, is_legacy: false })
    }

    pub(crate) fn create(context: &Arc<Context>, flags: u32, priority: i32) -> Result<Handle<Self>> {
        let stream = Self::detached(context, flags, priority);
        lock(&context.streams).push(Arc::downgrade(&stream));
        Ok(driver()?.register(stream.id, stream, context.id))
    }

    pub(crate) fn legacy(context: Arc<Context>) -> Arc<Self> {
        let (id, queue) = (context.id, context.default_queue.clone());
        Arc::new(Self {
            id,
            context,
            flags: 0,
            priority: 0,
            queue,
            capture: Mutex::default(),
            is_legacy: true,
        })
    }

    fn per_thread(context: &Arc<Context>) -> Result<Arc<Self>> {
        thread_local!(static STREAMS: Mutex<Vec<Handle<Stream>>> = const { Mutex::new(Vec::new()) });
        let find_or_create = |streams: &Mutex<Vec<Handle<Self>>>| {
            let mut streams = lock(streams);
            match streams
                .iter()
                .filter_map(|handle| handle.get().ok())
                .find(|stream| stream.context.id == context.id)
            {
                Some(stream) => Ok(stream),
                None => streams.push_mut(Self::create(context, 0, 0)?).get(),
            }
        };
        STREAMS.try_with(find_or_create).map_err(|_| Error::DEINITIALIZED)?
    }

    /// The implicit synchronization of new work: the legacy default stream and the blocking streams wait for
    /// each other.
    fn implicit_dependencies(&self) -> Result<Vec<Marker>> {
        if self.flags & NON_BLOCKING != 0 {
            return Ok(Vec::new());
        }
        if !self.is_legacy {
            return Ok(vec![self.context.default_queue.end()]);
        }
        let blocking =
            self.context.live_streams().into_iter().filter(|stream| stream.flags & NON_BLOCKING == 0);
        blocking
            .map(|stream| {
                stream.refuse_if_capturing(Error::STREAM_CAPTURE_IMPLICIT).map(|()| stream.queue.end())
            })
            .collect()
    }

    /// Queues a job that runs even after a fault.
    pub(crate) fn enqueue(self: &Arc<Self>, job: impl FnOnce() + Send + 'static) -> Result {
        let (dependencies, alive) = (self.implicit_dependencies()?, self.clone());
        self.queue.push(Box::new(move || {
            dependencies.iter().for_each(Marker::wait);
            job();
            drop(alive);
        }));
        Ok(())
    }

    /// Queues work, or captures it. If it fails, its error becomes sticky and later work is dropped.
    pub(crate) fn submit(self: &Arc<Self>, work: Work) -> Result {
        if let Some(position) = &mut *lock(&self.capture) {
            return position.add(work);
        }
        self.enqueue(move || {
            if let code @ 1.. = guard(|| check_sticky_error().and_then(|()| work())) {
                set_sticky_error(Error(code));
            }
        })
    }

    /// The positions that must be reached for the stream to be idle.
    pub(crate) fn ends(&self) -> Result<Vec<Marker>> {
        self.refuse_if_capturing(Error::STREAM_CAPTURE_UNSUPPORTED)?;
        let mut ends = if self.is_legacy { self.implicit_dependencies()? } else { Vec::new() };
        ends.push(self.queue.end());
        Ok(ends)
    }

    pub(crate) fn synchronize(&self) -> Result {
        self.ends()?.iter().for_each(Marker::block_host);
        check_sticky_error()
    }

    /// Waits until work that was submitted now would start, so that the caller can do it on its own thread.
    pub(crate) fn wait_for_prior_work(&self) -> Result {
        self.implicit_dependencies()?.iter().for_each(Marker::block_host);
        self.synchronize()
    }

    pub(crate) fn record(self: &Arc<Self>, event: &Event) -> Result {
        let position = lock(&self.capture).clone();
        *lock(&event.record) = match position {
            Some(position) => Record::Captured(position),
            None => {
                let time = Arc::new(OnceLock::new());
                let stamp = time.clone();
                self.enqueue(move || _ = stamp.set(Instant::now()))?;
                Record::At(self.queue.end(), time)
            }
        };
        Ok(())
    }

    pub(crate) fn wait_for(self: &Arc<Self>, event: &Event) -> Result {
        let record = lock(&event.record).clone();
        match record {
            Record::Never => Ok(()),
            Record::Captured(position) => self.join_capture(position),
            Record::At(marker, _) => {
                self.refuse_if_capturing(Error::STREAM_CAPTURE_ISOLATION)?;
                self.enqueue(move || marker.wait())
            }
        }
    }
}
