//! One block in flight, whose warps take turns.

use std::hash::{Hash, Hasher};

use super::Result;
use super::barrier::BarrierState;
use super::bypass::Leaver;
use super::grid::{Grid, Worker};
use super::interpreter::Executor;
use super::observe::BlockObservers;
use super::warp::Warp;
use crate::check::heap::HeapLedger;

/// What shared memory holds before a block writes it. Zeros would hide a missing initialization.
const SHARED_FILL: u128 = u128::from_ne_bytes([0xa5; 16]);
/// A block gives way to the worker's other blocks after about this many instructions.
const TURN: u64 = 1 << 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Progress {
    Finished,
    Working,
    /// Some warp kept reading memory that others write, and may be waiting for another block.
    Polling,
}

pub(super) struct Block {
    pub warps: Vec<Warp>,
    pub state: BlockState,
}

/// What the warps of a block share.
#[derive(Default)]
pub(super) struct BlockState {
    pub id: u64,
    pub shared: Vec<u128>,
    pub barriers: [BarrierState; 16],
    pub leaver: Option<Leaver>,
    pub heap: HeapLedger,
    pub clock: u64,
    pub observers: BlockObservers,
}

/// The coordinates of the `index`th element of a grid or block.
pub(super) fn coordinates(index: u64, [x, y, _]: [u32; 3]) -> [u64; 3] {
    let (x, y) = (u64::from(x), u64::from(y));
    if index < x { [index, 0, 0] } else { [index % x, index / x % y, index / x / y] }
}

impl Block {
    pub(super) fn new(grid: &Grid<'_>, id: u64) -> Self {
        let threads = grid.threads_per_block;
        let warps = (0..threads.div_ceil(32)).map(|index| Warp::new(index, (threads - index * 32).min(32)));
        let mut block = Self { warps: warps.collect(), state: BlockState::default() };
        block.restart(grid, id);
        block
    }

    /// Makes this the start of block `id`, keeping its buffers.
    pub(super) fn restart(&mut self, grid: &Grid<'_>, id: u64) {
        let state = &mut self.state;
        (state.id, state.clock) = (id, 0);
        state.shared.clear();
        state.shared.resize(grid.shared_bytes / 16, SHARED_FILL);
        (state.barriers, state.leaver) = Default::default();
        state.observers = BlockObservers::new(grid, id);
        self.warps.iter_mut().for_each(Warp::reset);
    }

    pub(super) fn id(&self) -> u64 {
        self.state.id
    }

    pub(super) fn run(&mut self, grid: &Grid<'_>, worker: &mut Worker) -> Result<Progress> {
        let start = worker.counters.warp_instructions;
        loop {
            let (count, mut has_polled) = (self.warps.len(), false);
            let first = worker.random.as_mut().map_or(0, |random| random.below(count));
            for index in (first..count).chain(0..first) {
                let is_skipped = worker.random.as_mut().is_some_and(|random| random.below(2) == 0);
                if !is_skipped && self.warps[index].can_run() {
                    has_polled |=
                        Executor::new(grid, worker, &mut self.state, &mut self.warps[index]).run_slice()?;
                    self.arrive(grid, index)?;
                    self.release_barriers(grid)?;
                }
            }
            if self.warps.iter().all(|warp| warp.live == 0) {
                let ledger = std::mem::take(&mut self.state.heap);
                if !ledger.is_empty() {
                    grid.outcome().heap.add(self.state.id, ledger);
                }
                return Ok(Progress::Finished);
            }
            if !self.warps.iter().any(Warp::can_run) {
                return self.deadlock(grid);
            }
            if has_polled {
                return Ok(Progress::Polling);
            }
            if worker.random.is_some() || worker.counters.warp_instructions - start >= TURN {
                return Ok(Progress::Working);
            }
        }
    }

    /// Feeds `hasher` all that decides what the block does next.
    pub(super) fn fingerprint(&self, hasher: &mut impl Hasher) {
        self.state.shared.hash(hasher);
        self.state.barriers.iter().for_each(|barrier| barrier.arrived.hash(hasher));
        self.warps.iter().for_each(|warp| warp.fingerprint(hasher));
    }
}
