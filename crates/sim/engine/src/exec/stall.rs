//! Notices a grid that spins for ever, such as on a lock that nobody will release.
//!
//! A worker is stalled when its blocks come back to the very same state while global memory has not changed.
//! If every worker is, nothing in the launch can end the wait. The host still could, so the launch fails
//! only after the host has waited for it a while, no other launch runs, and the loop reads no host memory
//! and no clock. A loop that counts its tries never repeats its state, and is left to the step limit.

use std::hash::Hasher;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::Result;
use super::block::Block;
use super::grid::{Grid, Worker};
use crate::fault::FaultKind;

const GRACE: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct Stalls(Mutex<Census>);

#[derive(Default)]
struct Census {
    /// Goes up whenever a worker may have changed what the others see.
    epoch: u64,
    workers: usize,
    /// The workers that have stalled in this epoch.
    stalled: usize,
}

/// One worker's search for a repeated state, by Brent's method.
#[derive(Default)]
pub(super) struct Watch {
    has_progressed: bool,
    epoch: u64,
    remembered: Option<u64>,
    /// The samples since that state was last seen, and how many may pass before another is remembered.
    age: u64,
    patience: u64,
    stalled_since: Option<Instant>,
}

impl Watch {
    /// Something happened that the blocks' own state does not show.
    #[inline(always)]
    pub(super) fn note_progress(&mut self) {
        self.has_progressed = true;
    }

    fn repeats(&mut self, state: u64) -> bool {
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
    fn advance(&mut self) {
        (self.epoch, self.stalled) = (self.epoch + 1, 0);
    }
}

impl Stalls {
    fn census(&self) -> MutexGuard<'_, Census> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn enter(&self) {
        self.census().workers += 1;
    }

    pub(super) fn leave(&self) {
        let mut census = self.census();
        census.workers -= 1;
        census.advance();
    }
}

impl Grid<'_> {
    pub(super) fn look_for_stall(&self, worker: &mut Worker, resident: &[Block]) -> Result<()> {
        let (watch, mut census) = (&mut worker.watch, self.stalls.census());
        if watch.has_progressed {
            census.advance();
        }
        if watch.epoch != census.epoch {
            *watch = Watch { epoch: census.epoch, ..Watch::default() };
            return Ok(());
        }
        let all_stalled = census.stalled == census.workers;
        drop(census);
        let mut hasher = std::hash::DefaultHasher::new();
        resident.iter().for_each(|block| block.fingerprint(&mut hasher));
        if !watch.repeats(hasher.finish()) {
            return Ok(());
        }
        let since = watch.stalled_since.get_or_insert_with(|| {
            let mut census = self.stalls.census();
            census.stalled += usize::from(census.epoch == watch.epoch);
            Instant::now()
        });
        let is_alone = self.launch.module.memory.running_launches.load(Relaxed) == 1;
        if !(all_stalled && is_alone && (self.launch.is_awaited)()) {
            *since = Instant::now();
        }
        if since.elapsed() < GRACE {
            std::thread::sleep(Duration::from_millis(1));
            return Ok(());
        }
        let mut details = String::from(
            "every running thread repeats the same steps, and nothing can change what it reads\n",
        );
        if let waiting @ 1.. = self.unstarted_blocks() {
            details +=
                &format!("{waiting} more blocks cannot start until one of those that fill the device ends\n");
        }
        details.extend(resident.first().map(|block| block.describe_threads(self)));
        Err(self.report(FaultKind::Deadlock, details))
    }
}
