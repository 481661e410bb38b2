//! Hands the clusters of a grid to worker threads, in order.
//!
//! A worker runs one cluster at a time. When its blocks seem to spin on others, it admits more, up to the
//! number that can be resident on the device. So memory is in proportion to the resident blocks, and a
//! grid-wide barrier works exactly where it would on a GPU of this size.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::PoisonError;
use std::sync::atomic::Ordering::Relaxed;

use super::block::Progress;
use super::cluster::Cluster;
use crate::check::counters::Counters;
use crate::check::line_counters::{self, SiteCounters};
use crate::exec::launch::{Launch, Outcome};
use crate::exec::state::grid::Grid;
use crate::exec::state::worker::{Random, Worker};
use crate::fault::{FaultKind, Report, Result};
use crate::parallel;

/// What a worker leaves when it ends.
struct Finished {
    counters: Counters,
    site_counters: SiteCounters,
    /// The block that failed, if one did.
    failure: Option<(u64, Box<Report>)>,
}

impl Launch<'_> {
    pub fn run(&self) -> Outcome {
        let memory = &self.module.memory;
        memory.running_launches.fetch_add(1, Relaxed);
        let grid = Grid::new(self);
        let wanted =
            if self.options.is_serial() { 1 } else { self.options.threads.unwrap_or_else(parallel::cores) };
        let results = parallel::on_threads(
            wanted.min(grid.clusters.min(grid.free_slots.load(Relaxed)) as usize),
            || grid.work(),
        );
        memory.running_launches.fetch_sub(1, Relaxed);
        grid.workspace.iter().for_each(|workspace| memory.release(workspace));
        let mut outcome = std::mem::take(&mut *grid.outcome());
        outcome.output = grid.output.into_inner().unwrap_or_else(PoisonError::into_inner).into_bytes();
        results.iter().for_each(|worker| outcome.counters.add(&worker.counters));
        outcome.lines =
            line_counters::by_line(self.module, results.iter().map(|worker| &worker.site_counters));
        let failures = results.into_iter().filter_map(|worker| worker.failure);
        outcome.report = failures.min_by_key(|(block, _)| *block).map(|(_, report)| *report);
        outcome
    }
}

impl Grid<'_> {
    /// Claims the next cluster, if there is one and the device has a free slot.
    fn claim(&self) -> Option<u64> {
        self.free_slots.try_update(Relaxed, Relaxed, |free_slots| free_slots.checked_sub(1)).ok()?;
        self.claim_in_same_slot()
    }

    /// Claims the next cluster, for the slot of one that has finished.
    fn claim_in_same_slot(&self) -> Option<u64> {
        Some(self.next_cluster.fetch_add(1, Relaxed)).filter(|&cluster| cluster < self.clusters)
    }

    /// The main loop of a worker.
    fn work(&self) -> Finished {
        let mut worker = Worker { random: self.launch.options.seed.map(Random), ..Worker::default() };
        let mut current = 0;
        self.livelock.enter();
        let result = catch_unwind(AssertUnwindSafe(|| self.run_blocks(&mut worker, &mut current)));
        self.livelock.leave();
        let result = result.unwrap_or_else(|_| {
            Err(self
                .report(FaultKind::SimulatorBug, "the simulator panicked; the kernel may be right".into()))
        });
        self.failed.fetch_or(result.is_err(), Relaxed);
        let failure = result.err().map(|report| (current, report));
        Finished { counters: worker.counters, site_counters: worker.site_counters, failure }
    }

    fn run_blocks(&self, worker: &mut Worker, current: &mut u64) -> Result<()> {
        /// More blocks are admitted after this many time slices in which none has finished, or sooner if all
        /// spin.
        const ADMISSION_DELAY: u32 = 256;
        let mut resident: Vec<Cluster> = Vec::new();
        let (mut to_admit, mut waited) = (if worker.random.is_some() { 4 } else { 1 }, 0);
        while !self.failed.load(Relaxed) {
            let ids = std::iter::from_fn(|| self.claim()).take(std::mem::take(&mut to_admit));
            for id in ids {
                resident.push(Cluster::new(self, id));
                worker.cycle_detector.note_progress();
            }
            if resident.is_empty() {
                break;
            }
            let (mut index, mut all_poll) = (0, true);
            while let Some(cluster) = resident.get_mut(index) {
                *current = cluster.blocks[0].id();
                let is_skipped = worker.random.as_mut().is_some_and(|random| random.below(2) == 0);
                let progress = if is_skipped { Progress::Working } else { cluster.run(self, worker)? };
                all_poll &= is_skipped || progress == Progress::Polling;
                index += 1;
                if progress == Progress::Finished {
                    waited = 0;
                    worker.cycle_detector.note_progress();
                    match self.claim_in_same_slot() {
                        Some(id) => cluster.restart(self, id),
                        None => {
                            index -= 1;
                            resident.remove(index);
                        }
                    }
                }
            }
            waited += if all_poll { ADMISSION_DELAY / 8 } else { 1 };
            if waited >= ADMISSION_DELAY {
                (to_admit, waited) = (resident.len(), 0);
                let has_room = self.unstarted_blocks() > 0 && self.free_slots.load(Relaxed) > 0;
                if !has_room {
                    self.detect_livelock(worker, &resident)?;
                }
            }
        }
        Ok(())
    }
}
