//! x

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

#[derive(Default)]
pub(crate) struct Stalls(Mutex<Census>);

#[derive(Default)]
pub(crate) struct Census {
    /// Goes up whenever a worker may have changed what the others see.
    pub epoch: u64,
    pub workers: usize,
    /// The workers that have stalled in this epoch.
    pub stalled: usize,
}

/// One worker's search for a repeated state, by Brent's method.
#[derive(Default)]
pub(crate) struct Watch {
    pub has_progressed: bool,
    pub epoch: u64,
    remembered: Option<u64>,
    /// The samples since that state was last seen, and how many may pass before another is remembered.
    age: u64,
    patience: u64,
    pub stalled_since: Option<Instant>,
}

impl Watch {
    /// Something happened that the blocks' own state does not show.
    #[inline(always)]
    pub(crate) fn note_progress(&mut self) {
        self.has_progressed = true;
    }

    pub(crate) fn restart(&mut self, epoch: u64) {
        *self = Self { epoch, ..Self::default() };
    }

    pub(crate) fn repeats(&mut self, state: u64) -> bool {
        let repeats = self.remembered == Some(state);
        self.age = if repeats { 0 } else { self.age + 1 };
        if self.age > self.patience {
            (self.remembered, self.age, self.patience) = (Some(state), 0, 2 * self.patience + 1);
            // A thread that was only waiting for its turn has moved on after all.
            self.has_progressed = self.stalled_since.is_some();
        }
        repeats
    }
}

impl Census {
    pub(crate) fn advance(&mut self) {
        (self.epoch, self.stalled) = (self.epoch + 1, 0);
    }
}

impl Stalls {
    pub(crate) fn census(&self) -> MutexGuard<'_, Census> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn enter(&self) {
        self.census().workers += 1;
    }

    pub(crate) fn leave(&self) {
        let mut census = self.census();
        census.workers -= 1;
        census.advance();
    }
}
