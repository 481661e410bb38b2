//! Wakes a task when a stream has got to some point.
//!
//! A `cuStreamAddCallback` callback may not call CUDA, or wait for anything that does. A waker is the executor's
//! code, which may do both, and even poll the task at once. So the callback only hands it to a thread of ours.

use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::task::{Poll, Waker};
use std::thread;

use cudarc::driver::{DriverError, sys};

type Ended = Result<(), DriverError>;
type Message = (Arc<Signal>, Ended);

#[derive(Debug, Default)]
pub(super) struct Signal(Mutex<Progress>);

#[derive(Debug, Default)]
struct Progress {
    ended: Option<Ended>,
    waker: Option<Waker>,
}

/// `None` if the thread could not be started.
static WAKING: LazyLock<Option<Sender<Message>>> = LazyLock::new(|| {
    let (sender, receiver) = mpsc::channel();
    // A waker that panics must not keep the others from running.
    let raise = |(signal, ended): Message| _ = catch_unwind(AssertUnwindSafe(move || signal.raise(ended)));
    let started = thread::Builder::new()
        .name("ptx-host waker".to_owned())
        .spawn(move || receiver.iter().for_each(raise));
    started.ok().map(|_| sender)
});

unsafe extern "C" fn on_stream_done(_: sys::CUstream, status: sys::CUresult, signal: *mut c_void) {
    // SAFETY: `raise_after` gave the driver this reference, and the driver calls back once.
    let signal = unsafe { Arc::from_raw(signal.cast_const().cast::<Signal>()) };
    _ = WAKING.as_ref().expect("no callback is added without it").send((signal, status.result()));
}

impl Signal {
    pub(super) fn raise(&self, ended: Ended) {
        let mut state = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        state.ended = Some(ended);
        let waker = state.waker.take();
        drop(state);
        waker.into_iter().for_each(Waker::wake);
    }

    /// Raises the signal once `stream` has run what is queued on it now.
    ///
    /// # Safety
    ///
    /// The stream is alive, and its context is current.
    pub(super) unsafe fn raise_after(self: &Arc<Self>, stream: sys::CUstream) -> Ended {
        WAKING.as_ref().ok_or(DriverError(sys::CUresult::CUDA_ERROR_OPERATING_SYSTEM))?;
        let shared = Arc::into_raw(Arc::clone(self));
        // Unlike `cuLaunchHostFunc`'s function, a callback also runs after a fault.
        // SAFETY: the callback takes the reference over.
        let status =
            unsafe { sys::cuStreamAddCallback(stream, Some(on_stream_done), shared.cast_mut().cast(), 0) };
        // SAFETY: a callback that was refused never runs.
        status.result().inspect_err(|_| drop(unsafe { Arc::from_raw(shared) }))
    }

    pub(super) fn poll(&self, waker: &Waker) -> Poll<Ended> {
        let mut state = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        state.waker = state.ended.is_none().then(|| waker.clone());
        state.ended.map_or(Poll::Pending, Poll::Ready)
    }
}
