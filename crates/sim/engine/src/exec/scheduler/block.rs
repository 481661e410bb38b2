//! Runs the warps of a block round robin.

use crate::exec::executor::Executor;
use crate::exec::state::block::{Block, Peers};
use crate::exec::state::grid::Grid;
use crate::exec::state::warp::{State, Warp};
use crate::exec::state::worker::Worker;
use crate::fault::{FaultKind, Result};

/// A block yields to the worker's other blocks after about this many instructions.
const TIME_SLICE: u64 = 1 << 16;

/// That of a cluster is the greatest of its blocks'.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Progress {
    Finished,
    /// Some warp seems to spin, perhaps on another block.
    Polling,
    Working,
}

impl Block {
    /// Runs the block for one time slice.
    pub(super) fn run(
        &mut self,
        grid: &Grid<'_>,
        worker: &mut Worker,
        peers: &mut Peers<'_>,
    ) -> Result<Progress> {
        let start = worker.counters.warp_instructions;
        loop {
            let (count, mut has_polled) = (self.warps.len(), false);
            let first = worker.random.as_mut().map_or(0, |random| random.below(count));
            for index in (first..count).chain(0..first) {
                let is_skipped = worker.random.as_mut().is_some_and(|random| random.below(2) == 0);
                if !is_skipped && self.warps[index].can_run() {
                    has_polled |= Executor::new(
                        grid,
                        worker,
                        &mut self.state,
                        peers.reborrow(),
                        &mut self.warps[index],
                    )
                    .run_time_slice()?;
                    self.arrive(grid, index)?;
                    self.release_barriers(grid)?;
                }
            }
            if self.has_exited() {
                if let Some(copy) = self.state.in_flight.unfinished_copy() {
                    let what = "started a copy, and a block whose shared memory it uses has ended without a wait for it";
                    return Err(grid.report(FaultKind::Unawaited, grid.describe_event(copy, what)));
                }
                let usage = std::mem::take(&mut self.state.heap);
                if !usage.is_empty() {
                    grid.outcome().heap.add(self.state.id, usage);
                }
                return Ok(Progress::Finished);
            }
            if !self.warps.iter().any(Warp::can_run) {
                return self.deadlock(grid);
            }
            if has_polled {
                return Ok(Progress::Polling);
            }
            if worker.random.is_some() || worker.counters.warp_instructions - start >= TIME_SLICE {
                return Ok(Progress::Working);
            }
        }
    }

    /// Reports a block in which every thread waits.
    fn deadlock(&self, grid: &Grid<'_>) -> Result<Progress> {
        let is_masked =
            self.warps.iter().flat_map(|warp| &warp.groups).any(|group| group.state == State::AtCollective);
        let kind = if is_masked { FaultKind::WarpMask } else { FaultKind::Deadlock };
        Err(grid.report(
            kind,
            format!(
                "every thread of the block waits for others that never come\n{}",
                self.describe_threads(grid)
            ),
        ))
    }
}
