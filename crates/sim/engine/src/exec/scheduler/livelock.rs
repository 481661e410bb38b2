//! Notices a grid that spins for ever, such as on a lock that nobody will release.
//!
//! A worker is stalled when its blocks come back to the very same state while global memory has not changed.
//! If every worker is, nothing in the launch can end the wait. The host still could, so the launch fails
//! only after the host has waited for it a while, no other launch runs, and the loop reads no host memory
//! and no clock. A loop that counts its tries never repeats its state, and is left to the step limit.

use std::hash::Hasher;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use crate::exec::state::block::Block;
use crate::exec::state::grid::Grid;
use crate::exec::state::worker::Worker;
use crate::fault::{FaultKind, Result};

const GRACE: Duration = Duration::from_secs(2);

impl Grid<'_> {
    pub(super) fn look_for_stall(&self, worker: &mut Worker, resident: &[Block]) -> Result<()> {
        let (watch, mut census) = (&mut worker.watch, self.stalls.census());
        if watch.has_progressed {
            census.advance();
        }
        if watch.epoch != census.epoch {
            watch.restart(census.epoch);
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
