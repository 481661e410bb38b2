//! Schedules the diverged lanes of a warp, with [independent thread scheduling].
//!
//! The group in the deepest call frame, and there with the lowest rank, runs until it catches up with another
//! and the two reconverge; `decode::reconvergence` assigns the ranks. A group that spins on memory or has run
//! for long yields until the others have run. So every thread makes forward progress, as on sm_70 and later,
//! and a spin lock within a warp is released.
//!
//! [independent thread scheduling]: https://docs.nvidia.com/cuda/parallel-thread-execution/#independent-thread-scheduling

use std::cmp::Reverse;

use crate::exec::executor::{Executor, Pause};
use crate::exec::state::warp::{Group, State, Warp};
use crate::fault::{FaultKind, Result};
use crate::lanes::first_lane;

/// A warp yields to the others after about this many instructions.
const TIME_SLICE: u64 = 1 << 14;

impl Executor<'_> {
    /// Removes the group to run next, and returns it with the rank at which it reconverges with another.
    fn next_group(&mut self) -> Option<(Group, u32)> {
        let (warp, module) = (&mut *self.warp, self.module);
        if let [Group { state: State::Ready, .. }] = warp.groups[..] {
            return warp.groups.pop().map(|group| (group, u32::MAX));
        }
        let rank = |warp: &Warp, group: &Group| warp.instruction(module, group).rank;
        let mut ready = warp.groups.iter().enumerate().filter(|(_, group)| group.state == State::Ready);
        let (index, _) = match &mut self.worker.random {
            Some(random) => ready.nth(random.below(ready.clone().count().max(1)))?,
            None => ready.min_by_key(|(_, group)| {
                (Reverse(warp.frames[group.frame as usize].depth), rank(warp, group))
            })?,
        };
        let group = warp.groups.swap_remove(index);
        let others =
            warp.groups.iter().filter(|other| other.state == State::Ready && other.frame == group.frame);
        let ahead = others.map(|other| rank(warp, other)).filter(|&other| other > rank(warp, &group));
        Some((group, ahead.min().unwrap_or(u32::MAX)))
    }

    /// Runs the warp until its time slice ends or all its lanes block. Returns whether a group yielded in a
    /// spin-wait.
    pub(super) fn run_time_slice(&mut self) -> Result<bool> {
        if !self.warp.has_started {
            self.start_kernel()?;
        }
        if !self.warp.groups.iter().any(|group| group.state == State::Ready) {
            self.warp
                .groups
                .iter_mut()
                .filter(|group| group.can_run())
                .for_each(|group| group.state = State::Ready);
        }
        let (end, mut has_polled) = (self.warp.steps + TIME_SLICE, false);
        let options = self.grid.launch.options;
        let limit = options.step_limit.unwrap_or(u64::MAX);
        while let Some((group, reconvergence_rank)) = self.next_group() {
            let budget = end.min(limit).saturating_sub(self.warp.steps);
            let pause = match (options.uninitialized, options.count_lines || self.grid.uses_async_proxy) {
                (false, false) => self.run_group::<false, false>(group, reconvergence_rank, budget)?,
                (false, true) => self.run_group::<false, true>(group, reconvergence_rank, budget)?,
                (true, false) => self.run_group::<true, false>(group, reconvergence_rank, budget)?,
                (true, true) => self.run_group::<true, true>(group, reconvergence_rank, budget)?,
            };
            if self.warp.steps > limit {
                let message = format!("is still running after its warp has issued {limit} instructions");
                return Err(self.fault(FaultKind::StepLimit, first_lane(group.mask), &message));
            }
            has_polled |= pause == Pause::Polled;
            if pause == Pause::Preempted || self.warp.steps >= end {
                break;
            }
        }
        if !has_polled && self.warp.steps >= end {
            self.prevent_starvation();
        }
        Ok(has_polled)
    }

    /// After many time slices the first group yields, in case it waits for another in a loop that does not
    /// poll.
    fn prevent_starvation(&mut self) {
        const SLICES_BEFORE_YIELD: u64 = 16;
        if (self.warp.steps / TIME_SLICE).is_multiple_of(SLICES_BEFORE_YIELD)
            && self.warp.groups.len() > 1
            && let Some((group, _)) = self.next_group()
        {
            self.warp.add(Group { state: State::Yielded, ..group });
        }
    }
}
