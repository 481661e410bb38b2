//! The state of one resident block.

use std::hash::{Hash, Hasher};

use super::grid::Grid;
use super::warp::Warp;
use crate::check::heap::BlockHeapUsage;
use crate::check::in_flight::InFlight;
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

/// The other blocks of a cluster, of lower and of higher rank.
pub(crate) struct Peers<'a> {
    pub lower: &'a mut [Block],
    pub higher: &'a mut [Block],
}

impl Peers<'_> {
    /// The rank of the block between them.
    pub(crate) fn rank(&self) -> usize {
        self.lower.len()
    }

    pub(crate) fn get(&mut self, rank: usize) -> Option<&mut Block> {
        match rank.checked_sub(self.rank() + 1) {
            Some(index) => self.higher.get_mut(index),
            None => self.lower.get_mut(rank),
        }
    }

    pub(crate) fn has_exited(&self, rank: usize) -> bool {
        let higher = || self.higher.get(rank.checked_sub(self.rank() + 1)?);
        self.lower.get(rank).or_else(higher).is_some_and(Block::has_exited)
    }

    pub(crate) fn reborrow(&mut self) -> Peers<'_> {
        Peers { lower: self.lower, higher: self.higher }
    }
}

/// What the warps of a block share.
#[derive(Default)]
pub(crate) struct BlockState {
    pub id: u64,
    pub cluster: u64,
    pub shared: Vec<u128>,
    pub barriers: [BarrierState; 16],
    pub exited: Option<ExitedThread>,
    pub heap: BlockHeapUsage,
    pub clock: u64,
    pub shadow: BlockShadow,
    pub in_flight: InFlight,
    /// What `setmaxnreg` has given up, in registers for each thread of one warp.
    pub spare_registers: u32,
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
    pub(crate) fn new(grid: &Grid<'_>, cluster: u64, rank: usize) -> Self {
        let threads = grid.threads_per_block;
        let warps = (0..threads.div_ceil(32)).map(|index| Warp::new(index, (threads - index * 32).min(32)));
        let mut block = Self { warps: warps.collect(), state: BlockState::default() };
        block.restart(grid, cluster, rank);
        block
    }

    /// Resets it to the start of another block, reusing its buffers.
    pub(crate) fn restart(&mut self, grid: &Grid<'_>, cluster: u64, rank: usize) {
        let (state, id) = (&mut self.state, grid.block_id(cluster, rank));
        (state.id, state.cluster, state.clock, state.spare_registers) = (id, cluster, 0, 0);
        state.in_flight = InFlight::new(if grid.uses_async_proxy { self.warps.len() } else { 0 });
        state.shared.clear();
        state.shared.resize(grid.shared_bytes / 16, SHARED_FILL);
        (state.barriers, state.exited) = Default::default();
        state.shadow = BlockShadow::new(grid, id);
        self.warps.iter_mut().for_each(Warp::reset);
    }

    pub(crate) fn id(&self) -> u64 {
        self.state.id
    }

    pub(crate) fn has_exited(&self) -> bool {
        self.warps.iter().all(|warp| warp.live == 0)
    }

    /// Hashes all the state that decides what the block does next, for the livelock detector.
    pub(crate) fn fingerprint(&self, hasher: &mut impl Hasher) {
        self.state.shared.hash(hasher);
        self.state.barriers.iter().for_each(|barrier| barrier.arrived.hash(hasher));
        self.warps.iter().for_each(|warp| warp.fingerprint(hasher));
    }
}
