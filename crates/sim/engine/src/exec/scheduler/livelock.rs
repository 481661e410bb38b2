//! Detects a grid that spins for ever, such as on a lock that nobody will release.
//!
//! Each worker hashes the state of its blocks now and then, and looks for a cycle. It is stalled when a state
//! recurs while global memory has not changed. If every worker is stalled, nothing in the launch can end the
//! wait. The host still could, so the launch fails only if the host has waited for it a while, no other
//! launch runs, and the loop reads no host memory and no clock.
//!
//! A loop that counts its iterations never repeats its state, and is left to the step limit.

use std::hash::Hasher;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::cluster::Cluster;
use crate::exec::state::grid::Grid;
use crate::exec::state::worker::Worker;
use crate::fault::{FaultKind, Result};

const GRACE_PERIOD: Duration = Duration::from_secs(2);

impl Grid<'_> {
    pub(super) fn detect_livelock(&self, worker: &mut Worker, resident: &[Cluster]) -> Result<()> {
        let (cycle_detector, mut counts) = (&mut worker.cycle_detector, self.livelock.counts());
        if cycle_detector.has_progressed {
            counts.advance();
        }
        if cycle_detector.epoch != counts.epoch {
            cycle_detector.restart(counts.epoch);
            return Ok(());
        }
        let all_stalled = counts.stalled == counts.workers;
        drop(counts);
        let mut hasher = std::hash::DefaultHasher::new();
        resident.iter().flat_map(|cluster| &cluster.blocks).for_each(|block| block.fingerprint(&mut hasher));
        if !cycle_detector.repeats(hasher.finish()) {
            return Ok(());
        }
        let since = cycle_detector.stalled_since.get_or_insert_with(|| {
            let mut counts = self.livelock.counts();
            counts.stalled += usize::from(counts.epoch == cycle_detector.epoch);
            Instant::now()
        });
        let is_alone = self.launch.module.memory.running_launches.load(Relaxed) == 1;
        if !(all_stalled && is_alone && (self.launch.is_awaited)()) {
            *since = Instant::now();
        }
        if since.elapsed() < GRACE_PERIOD {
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
        details.extend(
            resident
                .iter()
                .take(1)
                .flat_map(|cluster| &cluster.blocks)
                .map(|block| block.describe_threads(self)),
        );
        Err(self.report(FaultKind::Deadlock, details))
    }
}
