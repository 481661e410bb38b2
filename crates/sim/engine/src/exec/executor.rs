//! The context in which one warp executes. The layers above add the instructions to it as methods.

use super::state::block::{BlockState, Peers};
use super::state::grid::Grid;
use super::state::warp::{Group, State, Warp};
use super::state::worker::Worker;
use crate::check::counters::Counters;
use crate::ir::{Function, Site};
use crate::program::Module;
use crate::syntax::Space;

/// A group yields after this many reads that could be part of a spin-wait.
const POLLS_BEFORE_YIELD: u32 = 16;

/// Why a group stopped running.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pause {
    /// It diverged, reconverged, blocked, exited, or used up its budget.
    Reschedule,
    /// It may be spinning, and yields.
    Polled,
    /// The random schedule moves on to another warp.
    Preempted,
}

/// One lane's part in a warp's memory request.
pub(super) struct LaneAccess {
    pub lane: usize,
    pub space: Space,
    pub address: u64,
}

/// One warp, for the length of a time slice.
pub(super) struct Executor<'a> {
    pub grid: &'a Grid<'a>,
    pub module: &'a Module,
    pub worker: &'a mut Worker,
    pub block: &'a mut BlockState,
    pub peers: Peers<'a>,
    pub warp: &'a mut Warp,
    /// The running group. Its `pc` is up to date whenever a fault can be reported.
    pub group: Group,
    /// Set by an instruction after which the group must stop.
    pub pause: Option<Pause>,
    /// Whether an optional check, the counters or a random schedule needs to see each access.
    pub is_instrumented: bool,
    /// The current instruction's accesses, if they are being counted.
    pub request: Vec<LaneAccess>,
}

impl<'a> Executor<'a> {
    pub(super) fn new(
        grid: &'a Grid<'a>,
        worker: &'a mut Worker,
        block: &'a mut BlockState,
        peers: Peers<'a>,
        warp: &'a mut Warp,
    ) -> Self {
        let (module, is_instrumented) =
            (grid.launch.module, grid.launch.options.instruments_memory() || grid.uses_async_proxy);
        let group = Group { mask: 0, frame: 0, pc: 0, state: State::Ready };
        Self {
            grid,
            module,
            worker,
            block,
            peers,
            warp,
            group,
            pause: None,
            is_instrumented,
            request: Vec::new(),
        }
    }

    /// The block of `rank` in the cluster, which a translated address has named, or else this one.
    pub(super) fn block_of(&mut self, rank: Option<usize>) -> &mut BlockState {
        rank.and_then(|rank| self.peers.get(rank)).map_or(self.block, |block| &mut block.state)
    }

    pub(super) fn site(&self) -> Site {
        self.warp.site(&self.group)
    }

    #[inline(always)]
    pub(super) fn function(&self, frame: u32) -> &'a Function {
        &self.module.routines[self.warp.frames[frame as usize].routine as usize].function
    }

    /// Adds to the running instruction's own counters, if lines are counted.
    pub(super) fn count_at_site(&mut self, counted: &Counters) {
        if self.grid.launch.options.count_lines {
            self.worker.site_counters.entry(self.site()).or_default().add(counted);
        }
    }

    /// Counts a read that could be part of a spin-wait.
    pub(super) fn poll(&mut self) {
        self.warp.polls += 1;
        if self.warp.polls >= POLLS_BEFORE_YIELD {
            (self.warp.polls, self.pause) = (0, Some(Pause::Polled));
        }
    }
}
