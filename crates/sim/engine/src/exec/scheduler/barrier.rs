//! The sixteen named barriers of a block, by the rules for [`bar` and `barrier`].
//!
//! A warp arrives once all its threads that have not exited are at the barrier, and then counts as 32
//! threads. An `.aligned` barrier needs them all at the same instruction, and without a thread count it needs
//! that of the whole block. ptxas emits one `BAR` for the whole warp and nothing compares its lanes'
//! operands, so lanes that name different barriers or counts are a finding.
//!
//! Threads that have exited are not waited for. `check::skipped_barrier` finds some of those that should have
//! been.
//!
//! [`bar` and `barrier`]: https://docs.nvidia.com/cuda/parallel-thread-execution/#parallel-synchronization-and-communication-instructions-bar

use crate::exec::state::block::{Arrival, BarrierState, Block};
use crate::exec::state::grid::Grid;
use crate::exec::state::warp::{Group, State};
use crate::fault::{FaultKind, Report, Result};
use crate::ir::{Barrier, BarrierAction, Op};
use crate::lanes::lanes;

impl Arrival {
    /// Why the two arrivals cannot be at the same barrier, if they cannot.
    fn mismatch(&self, other: &Self) -> Option<&'static str> {
        let (ours, theirs) = (self.barrier, other.barrier);
        let in_one_warp = self.thread / 32 == other.thread / 32;
        let is_plain =
            |barrier: Barrier| matches!(barrier.action, BarrierAction::Sync | BarrierAction::Arrive);
        if self.site != other.site
            && (ours.aligned || theirs.aligned)
            && (in_one_warp || !(ours.counted || theirs.counted))
        {
            Some("an aligned barrier needs its threads at one instruction")
        } else if ours.counted && theirs.counted && self.count != other.count {
            Some("they give the barrier different thread counts")
        } else if ours.action != theirs.action && (in_one_warp || !(is_plain(ours) && is_plain(theirs))) {
            Some("they use the barrier for different operations")
        } else {
            None
        }
    }
}

impl Block {
    /// Records a warp's arrival at a barrier, if all its live lanes wait at one.
    pub(super) fn arrive(&mut self, grid: &Grid<'_>, index: usize) -> Result<()> {
        let (warp, module) = (&mut self.warps[index], grid.launch.module);
        if warp.groups.iter().any(|group| group.state != State::AtBarrier) {
            return Ok(());
        }
        let (mut first, mut votes): (Option<Arrival>, _) = (None, 0);
        for position in 0..warp.groups.len() {
            let group = warp.groups[position];
            let (instruction, registers) =
                (warp.instruction(module, &group), warp.registers(module, group.frame));
            let (Op::Barrier(barrier), [_, number, count, predicate]) =
                (instruction.op, instruction.operands)
            else {
                continue;
            };
            votes += registers.test(predicate, group.mask).count_ones();
            let distinct = if number.is_constant() && count.is_constant() { 1 } else { 32 };
            for lane in lanes(group.mask).take(distinct) {
                let [number, count] = [number, count].map(|operand| registers.get(operand, lane) as u32);
                let arrival =
                    Arrival { thread: warp.thread(lane), site: warp.site(&group), barrier, number, count };
                let first = first.get_or_insert(arrival);
                let problem = if first.number == number {
                    first.mismatch(&arrival)
                } else {
                    Some("one warp cannot wait at two barriers")
                };
                if let Some(problem) = problem {
                    return Err(divergence(grid, self.state.id, [*first, arrival], problem));
                }
            }
        }
        let Some(arrival @ Arrival { barrier, number, count, .. }) = first else { return Ok(()) };
        if number >= 16 || (barrier.counted && (count == 0 || !count.is_multiple_of(32))) {
            let details = describe(grid, self.state.id, arrival)
                + "barriers are numbered from 0 to 15, and count threads in multiples of 32";
            return Err(grid.report(FaultKind::IllegalInstruction, details));
        }
        let state = &mut self.state.barriers[number as usize];
        let first = state.first.get_or_insert(arrival);
        if let Some(problem) = first.mismatch(&arrival).filter(|_| first.thread != arrival.thread) {
            return Err(divergence(grid, self.state.id, [*first, arrival], problem));
        }
        state.arrived += 1;
        (state.voters, state.votes) = (state.voters + warp.live.count_ones(), state.votes + votes);
        if let Some(happens_before) =
            self.state.shadow.happens_before.as_mut().filter(|_| first.barrier.counted)
        {
            happens_before.arrive(number as usize, index, warp.live);
        }
        if barrier.action == BarrierAction::Arrive {
            warp.resume(warp.live);
        } else {
            state.waiting |= 1 << index;
            warp.waits_at_barrier = Some(number as usize);
        }
        Ok(())
    }

    /// Releases the warps of each barrier that is complete.
    pub(super) fn release_barriers(&mut self, grid: &Grid<'_>) -> Result<()> {
        for number in 0..self.state.barriers.len() {
            let Some(first) = self.state.barriers[number].first else { continue };
            let live_warps = self.warps.iter().filter(|warp| warp.live != 0).count() as u32;
            // A thread count of the whole block acts like none: it waits only for the warps that have not
            // exited.
            let is_whole_block = !first.barrier.counted || first.count as usize / 32 == self.warps.len();
            let state = self.state.barriers[number];
            if !((first.barrier.counted && state.arrived >= first.count / 32)
                || (is_whole_block && state.waiting.count_ones() == live_warps))
            {
                continue;
            }
            if let Some(exited) = self.state.exited.take()
                && first.barrier.aligned
                && !first.barrier.counted
                && exited.has_skipped(first.site, grid.launch.module)
            {
                let (thread, store) =
                    (grid.name_thread(self.state.id, exited.thread), grid.describe_site(exited.store));
                let details = describe(grid, self.state.id, first)
                    + &format!("{thread} went round it, and ran what follows it\n{store}");
                return Err(grid.report(FaultKind::BarrierDivergence, details));
            }
            self.state.barriers[number] = BarrierState::default();
            self.state.in_flight.epoch += 1;
            if is_whole_block {
                self.state.heap.sync_block();
            }
            match &mut self.state.shadow.happens_before {
                Some(happens_before) if first.barrier.counted => happens_before.depart(number, state.waiting),
                Some(happens_before) => happens_before.sync_block(),
                None => {}
            }
            let result = match first.barrier.action {
                BarrierAction::Sync | BarrierAction::Arrive => None,
                BarrierAction::Count => Some(state.votes.into()),
                BarrierAction::All => Some((state.votes == state.voters).into()),
                BarrierAction::Any => Some((state.votes > 0).into()),
            };
            for index in lanes(state.waiting) {
                let (warp, module) = (&mut self.warps[index], grid.launch.module);
                for position in 0..warp.groups.len() {
                    let group @ Group { mask, frame, .. } = warp.groups[position];
                    let d = warp.instruction(module, &group).operands[0];
                    if let Some(result) = result.filter(|_| !d.is_constant()) {
                        warp.registers(module, frame).fill(d, mask, |_| result);
                    }
                }
                (warp.waits_at_barrier, warp.last_store) = (None, None);
                warp.resume(warp.live);
            }
        }
        Ok(())
    }
}

fn describe(grid: &Grid<'_>, block: u64, arrival: Arrival) -> String {
    let count =
        if arrival.barrier.counted { format!(", for {} threads", arrival.count) } else { String::new() };
    format!(
        "{} is at barrier {}{count}\n{}",
        grid.name_thread(block, arrival.thread),
        arrival.number,
        grid.describe_site(arrival.site)
    )
}

fn divergence(grid: &Grid<'_>, block: u64, arrivals: [Arrival; 2], problem: &str) -> Box<Report> {
    grid.report(
        FaultKind::BarrierDivergence,
        arrivals.map(|arrival| describe(grid, block, arrival)).concat() + problem,
    )
}
