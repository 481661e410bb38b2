//! The state of the livelock detector. `exec::scheduler::livelock` has the rules.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

/// What the workers of a launch share.
#[derive(Default)]
pub(crate) struct LivelockDetector(Mutex<WorkerCounts>);

#[derive(Default)]
pub(crate) struct WorkerCounts {
    /// Advances whenever a worker may have changed memory that the others read.
    pub epoch: u64,
    pub workers: usize,
    /// The workers that have stalled in this epoch.
    pub stalled: usize,
}

/// Finds a cycle in the states of one worker's blocks, by Brent's algorithm.
#[derive(Default)]
pub(crate) struct CycleDetector {
    pub has_progressed: bool,
    pub epoch: u64,
    checkpoint: Option<u64>,
    /// The samples since `checkpoint` was last seen. It is replaced after `max_age` of them, which then
    /// doubles.
    age: u64,
    max_age: u64,
    pub stalled_since: Option<Instant>,
}

impl CycleDetector {
    /// Records an effect that the hash of the blocks' state does not cover, such as a write to global memory.
    #[inline(always)]
    pub(crate) fn note_progress(&mut self) {
        self.has_progressed = true;
    }

    pub(crate) fn restart(&mut self, epoch: u64) {
        *self = Self { epoch, ..Self::default() };
    }

    pub(crate) fn repeats(&mut self, state: u64) -> bool {
        let repeats = self.checkpoint == Some(state);
        self.age = if repeats { 0 } else { self.age + 1 };
        if self.age > self.max_age {
            (self.checkpoint, self.age, self.max_age) = (Some(state), 0, 2 * self.max_age + 1);
            // The cycle has ended, so a worker that counted as stalled was only starved.
            self.has_progressed = self.stalled_since.is_some();
        }
        repeats
    }
}

impl WorkerCounts {
    pub(crate) fn advance(&mut self) {
        (self.epoch, self.stalled) = (self.epoch + 1, 0);
    }
}

impl LivelockDetector {
    pub(crate) fn counts(&self) -> MutexGuard<'_, WorkerCounts> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn enter(&self) {
        self.counts().workers += 1;
    }

    pub(crate) fn leave(&self) {
        let mut counts = self.counts();
        counts.workers -= 1;
        counts.advance();
    }
}
