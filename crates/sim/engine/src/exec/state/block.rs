//! The state of one resident block.

use std::hash::{Hash, Hasher};

use super::grid::Grid;
use super::warp::Warp;
use crate::check::heap::BlockHeapUsage;
use crate::check::race::{AccessHistory, HappensBefore};
use crate::check::skipped_barrier::ExitedThread;
use crate::ir::{Barrier, Site};
use crate::lanes::Mask;

/// What shared memory holds before a block writes it. Zeros would hide a missing initialization.
const SHARED_FILL: u128 = u128::from_ne_bytes([0xa5; 16]);

pub(crate) struct Block {
    pub warps: Vec<Warp>,
    pub state: BlockState,
}

/// What the warps of a block share.
#[derive(Default)]
pub(crate) struct BlockState {
    pub id: u64,
    pub shared: Vec<u128>,
    pub barriers: [BarrierState; 16],
    pub exited: Option<ExitedThread>,
    pub heap: BlockHeapUsage,
    pub clock: u64,
    pub shadow: BlockShadow,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct BarrierState {
    /// How many warps have arrived.
    pub arrived: u32,
    /// The mask of the warps that wait, which leaves out those that only executed `bar.arrive`.
    pub waiting: Mask,
    /// The first arrival, which all later ones must match.
    pub first: Option<Arrival>,
    /// For `bar.red`: the threads that have arrived, and those of them whose predicate is true.
    pub voters: u32,
    pub votes: u32,
}

/// One thread's arrival at a barrier, with its operands.
#[derive(Clone, Copy)]
pub(crate) struct Arrival {
    pub thread: usize,
    pub site: Site,
    pub barrier: Barrier,
    pub number: u32,
    pub count: u32,
}

/// The state of the `race` and `uninit` checks for one block and its shared memory.
#[derive(Default)]
pub(crate) struct BlockShadow {
    pub happens_before: Option<HappensBefore>,
    pub history: AccessHistory,
    /// Which bytes of shared memory have been written.
    pub written: Vec<bool>,
}

impl BlockShadow {
    fn new(grid: &Grid<'_>, block: u64) -> Self {
        let options = grid.launch.options;
        Self {
            happens_before: options.race.then(|| HappensBefore::new(block, grid.threads_per_block)),
            history: AccessHistory::default(),
            written: vec![false; if options.uninitialized { grid.shared_bytes } else { 0 }],
        }
    }
}

impl Block {
    pub(crate) fn new(grid: &Grid<'_>, id: u64) -> Self {
        let threads = grid.threads_per_block;
        let warps = (0..threads.div_ceil(32)).map(|index| Warp::new(index, (threads - index * 32).min(32)));
        let mut block = Self { warps: warps.collect(), state: BlockState::default() };
        block.restart(grid, id);
        block
    }

    /// Resets it to the start of block `id`, reusing its buffers.
    pub(crate) fn restart(&mut self, grid: &Grid<'_>, id: u64) {
        let state = &mut self.state;
        (state.id, state.clock) = (id, 0);
        state.shared.clear();
        state.shared.resize(grid.shared_bytes / 16, SHARED_FILL);
        (state.barriers, state.exited) = Default::default();
        state.shadow = BlockShadow::new(grid, id);
        self.warps.iter_mut().for_each(Warp::reset);
    }

    pub(crate) fn id(&self) -> u64 {
        self.state.id
    }

    /// Hashes all the state that decides what the block does next, for the livelock detector.
    pub(crate) fn fingerprint(&self, hasher: &mut impl Hasher) {
        self.state.shared.hash(hasher);
        self.state.barriers.iter().for_each(|barrier| barrier.arrived.hash(hasher));
        self.warps.iter().for_each(|warp| warp.fingerprint(hasher));
    }
}
