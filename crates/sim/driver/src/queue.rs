//! A FIFO of jobs, which run in order on a thread that exists while the queue is not empty.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, PoisonError};

use crate::driver::lock;

type Job = Box<dyn FnOnce() + Send>;

#[derive(Default)]
pub(crate) struct Queue {
    state: Mutex<State>,
    progress: Condvar,
}

#[derive(Default)]
struct State {
    jobs: VecDeque<Job>,
    submitted: u64,
    completed: u64,
}

/// A position in a queue, which is reached when all earlier jobs have completed.
#[derive(Clone)]
pub(crate) struct Marker(Arc<Queue>, u64);

static WAITING_HOST_THREADS: AtomicUsize = AtomicUsize::new(0);

pub(crate) fn host_is_waiting() -> bool {
    WAITING_HOST_THREADS.load(Relaxed) > 0
}

impl Queue {
    /// `job` must not panic.
    pub(crate) fn push(self: &Arc<Self>, job: Job) {
        let mut state = lock(&self.state);
        let was_idle = state.submitted == state.completed;
        state.submitted += 1;
        state.jobs.push_back(job);
        drop(state);
        let queue = self.clone();
        if was_idle
            && std::thread::Builder::new().name("ptx-sim stream".into()).spawn(move || queue.drain()).is_err()
        {
            self.drain();
        }
    }

    fn drain(&self) {
        let mut state = lock(&self.state);
        while let Some(job) = state.jobs.pop_front() {
            drop(state);
            job();
            state = lock(&self.state);
            state.completed += 1;
            self.progress.notify_all();
        }
    }

    /// The position after all jobs pushed so far.
    pub(crate) fn end(self: &Arc<Self>) -> Marker {
        Marker(self.clone(), lock(&self.state).submitted)
    }
}

impl Marker {
    pub(crate) fn is_reached(&self) -> bool {
        lock(&self.0.state).completed >= self.1
    }

    /// Blocks the thread of another queue until this position is reached.
    pub(crate) fn wait(&self) {
        let reached = self.0.progress.wait_while(lock(&self.0.state), |state| state.completed < self.1);
        drop(reached.unwrap_or_else(PoisonError::into_inner));
    }

    /// Blocks one of the program's own threads, which the engine's livelock detector needs to know.
    pub(crate) fn block_host(&self) {
        WAITING_HOST_THREADS.fetch_add(1, Relaxed);
        self.wait();
        WAITING_HOST_THREADS.fetch_sub(1, Relaxed);
    }
}
