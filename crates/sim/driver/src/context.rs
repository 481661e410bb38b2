//! Contexts, and each thread's stack of them.

use std::cell::RefCell;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Mutex, Weak};

use ptx_sim_engine::Limits;

use crate::driver::{Handle, driver, lock, new_id};
use crate::queue::{Marker, Queue};
use crate::status::{Error, Result, ensure};
use crate::stream::Stream;

pub(crate) struct Context {
    pub id: u64,
    pub device: i32,
    pub is_active: AtomicBool,
    pub settings: Mutex<Settings>,
    /// The queue of the legacy default stream.
    pub default_queue: Arc<Queue>,
    /// A stream lives on while it has work, even if its handle is destroyed.
    pub streams: Mutex<Vec<Weak<Stream>>>,
}

/// The code of the first fault, or 0. Every context returns it until the process ends, also after a reset.
static STICKY_ERROR: AtomicU32 = AtomicU32::new(0);

/// Fails once a kernel has had a fault.
pub(crate) fn check_sticky_error() -> Result {
    let sticky = STICKY_ERROR.load(SeqCst);
    ensure(sticky == 0, Error(sticky))
}

pub(crate) fn set_sticky_error(error: Error) {
    _ = STICKY_ERROR.compare_exchange(0, error.0, SeqCst, SeqCst);
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Settings {
    pub limits: Limits,
    /// Whether a kernel that uses `malloc` has been launched, after which the heap's limit cannot change.
    pub is_heap_used: bool,
    pub is_printf_used: bool,
    pub flags: u32,
    pub cache_config: u32,
}

/// A device's primary context. Its handle stays the same when it is reset.
pub(crate) struct PrimaryContext {
    pub context: Arc<Context>,
    pub retained: Mutex<u32>,
}

thread_local! {
    static STACK: RefCell<Vec<Arc<Context>>> = const { RefCell::new(Vec::new()) };
}

/// Runs `f` on this thread's context stack. It fails in a destructor that runs after the stack is gone.
pub(crate) fn with_stack<T>(f: impl FnOnce(&mut Vec<Arc<Context>>) -> T) -> Result<T> {
    driver()?;
    STACK.try_with(|stack| f(&mut stack.borrow_mut())).map_err(|_| Error::DEINITIALIZED)
}

/// The current context, for the few calls that work after a fault.
pub(crate) fn current_ignoring_sticky_error() -> Result<Arc<Context>> {
    let context = with_stack(|stack| stack.last().cloned())?.ok_or(Error::INVALID_CONTEXT)?;
    ensure(context.is_active.load(SeqCst), Error::CONTEXT_IS_DESTROYED).map(|()| context)
}

pub(crate) fn current() -> Result<Arc<Context>> {
    check_sticky_error().and_then(|()| current_ignoring_sticky_error())
}

impl PrimaryContext {
    pub(crate) fn new(device: i32) -> Self {
        Self { context: Arc::new(Context::new(device, false)), retained: Mutex::new(0) }
    }
}

impl Handle<Context> {
    pub(crate) fn context(self) -> Result<Arc<Context>> {
        driver()?;
        self.get().map_err(|_| Error::INVALID_CONTEXT)
    }

    /// Null means the current context.
    pub(crate) fn or_current(self) -> Result<Arc<Context>> {
        if self.0 == 0 { current_ignoring_sticky_error() } else { self.context() }
    }
}

impl Context {
    pub(crate) fn new(device: i32, is_active: bool) -> Self {
        let (settings, default_queue, streams) = Default::default();
        Self { id: new_id(), device, is_active: is_active.into(), settings, default_queue, streams }
    }

    pub(crate) fn handle(&self) -> Handle<Self> {
        Handle::from_id(self.id)
    }

    pub(crate) fn live_streams(&self) -> Vec<Arc<Stream>> {
        let mut streams = lock(&self.streams);
        streams.retain(|stream| stream.strong_count() > 0);
        streams.iter().filter_map(Weak::upgrade).collect()
    }

    pub(crate) fn wait_until_idle(&self) {
        let queues = self.live_streams().into_iter().map(|stream| stream.queue.end());
        let ends: Vec<_> = queues.chain([self.default_queue.end()]).collect();
        ends.iter().for_each(Marker::block_host);
    }

    pub(crate) fn synchronize(&self) -> Result {
        self.live_streams()
            .iter()
            .try_for_each(|stream| stream.refuse_if_capturing(Error::STREAM_CAPTURE_UNSUPPORTED))?;
        self.wait_until_idle();
        check_sticky_error()
    }

    /// Frees all that the context owns.
    pub(crate) fn reset(&self) -> Result {
        self.wait_until_idle();
        self.is_active.store(false, SeqCst);
        driver()?.remove_all_of(self.id);
        driver()?.memory.free_all_of(self.id);
        self.reset_limits()
    }
}
