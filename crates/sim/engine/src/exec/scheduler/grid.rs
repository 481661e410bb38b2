//! x

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::PoisonError;
use std::sync::atomic::Ordering::Relaxed;

use super::block::Progress;
use crate::check::counters::Counters;
use crate::exec::launch::{Launch, Outcome};
use crate::exec::state::block::Block;
use crate::exec::state::grid::Grid;
use crate::exec::state::worker::{Random, Worker};
use crate::fault::{FaultKind, Report, Result};
use crate::parallel;

impl Launch<'_> {
    pub fn run(&self) -> Outcome {
        let memory = &self.module.memory;
        memory.running_launches.fetch_add(1, Relaxed);
        let grid = Grid::new(self);
        let wanted =
            if self.options.is_serial() { 1 } else { self.options.threads.unwrap_or_else(parallel::cores) };
        let results =
            parallel::on_threads(wanted.min(grid.blocks.min(grid.vacancies.load(Relaxed)) as usize), || {
                grid.work()
            });
        memory.running_launches.fetch_sub(1, Relaxed);
        grid.workspace.iter().for_each(|workspace| memory.release(workspace));
        let mut outcome = std::mem::take(&mut *grid.outcome());
        outcome.output = grid.output.into_inner().unwrap_or_else(PoisonError::into_inner).into_bytes();
        results.iter().for_each(|(counters, _)| outcome.counters.add(counters));
        let failures = results.into_iter().filter_map(|(_, failure)| failure);
        outcome.report = failures.min_by_key(|(block, _)| *block).map(|(_, report)| *report);
        outcome
    }
}

impl Grid<'_> {
    /// Takes the next block, if there is one and the device has room.
    fn claim(&self) -> Option<u64> {
        self.vacancies.try_update(Relaxed, Relaxed, |vacancies| vacancies.checked_sub(1)).ok()?;
        self.claim_in_place()
    }

    /// Takes the next block in the place of one that has ended.
    fn claim_in_place(&self) -> Option<u64> {
        Some(self.next_block.fetch_add(1, Relaxed)).filter(|&block| block < self.blocks)
    }

    /// One worker's whole share. Gives its counts, and the block that failed, if one did.
    fn work(&self) -> (Counters, Option<(u64, Box<Report>)>) {
        let mut worker = Worker { random: self.launch.options.seed.map(Random), ..Worker::default() };
        let mut current = 0;
        self.stalls.enter();
        let result = catch_unwind(AssertUnwindSafe(|| self.run_blocks(&mut worker, &mut current)));
        self.stalls.leave();
        let result = result.unwrap_or_else(|_| {
            Err(self
                .report(FaultKind::SimulatorBug, "the simulator panicked; the kernel may be right".into()))
        });
        self.failed.fetch_or(result.is_err(), Relaxed);
        (worker.counters, result.err().map(|report| (current, report)))
    }

    fn run_blocks(&self, worker: &mut Worker, current: &mut u64) -> Result<()> {
        /// How long the resident blocks may go on with none ending before more are started.
        const PATIENCE: u32 = 256;
        let mut resident: Vec<Block> = Vec::new();
        let (mut to_admit, mut waited) = (if worker.random.is_some() { 4 } else { 1 }, 0);
        while !self.failed.load(Relaxed) {
            let ids = std::iter::from_fn(|| self.claim()).take(std::mem::take(&mut to_admit));
            for id in ids {
                resident.push(Block::new(self, id));
                worker.watch.note_progress();
            }
            if resident.is_empty() {
                break;
            }
            let (mut index, mut all_poll) = (0, true);
            while let Some(block) = resident.get_mut(index) {
                *current = block.id();
                let is_skipped = worker.random.as_mut().is_some_and(|random| random.below(2) == 0);
                let progress = if is_skipped { Progress::Working } else { block.run(self, worker)? };
                all_poll &= is_skipped || progress == Progress::Polling;
                index += 1;
                if progress == Progress::Finished {
                    waited = 0;
                    worker.watch.note_progress();
                    match self.claim_in_place() {
                        Some(id) => block.restart(self, id),
                        None => {
                            index -= 1;
                            resident.remove(index);
                        }
                    }
                }
            }
            waited += if all_poll { PATIENCE / 8 } else { 1 };
            if waited >= PATIENCE {
                (to_admit, waited) = (resident.len(), 0);
                let has_room = self.unstarted_blocks() > 0 && self.vacancies.load(Relaxed) > 0;
                if !has_room {
                    self.look_for_stall(worker, &resident)?;
                }
            }
        }
        Ok(())
    }
}
