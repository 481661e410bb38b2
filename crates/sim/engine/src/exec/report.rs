//! Builds the reports of faults: the thread's name, and its backtrace with source lines.

use std::fmt::Write;
use std::sync::PoisonError;

use super::executor::Executor;
use super::state::block::Block;
use super::state::grid::{Grid, coordinates};
use super::state::warp::{Group, State, Warp};
use crate::check::race::Event;
use crate::fault::{FaultKind, Report, Result};
use crate::ir::{Op, Site, SourcePosition};
use crate::lanes::first_lane;
use crate::numeric::mbarrier;

const FRAMES_SHOWN: u32 = 12;
const GROUPS_SHOWN: usize = 8;

impl Grid<'_> {
    pub(super) fn name_thread(&self, block: u64, thread: usize) -> String {
        let ([bx, by, bz], [x, y, z]) =
            (coordinates(block, self.launch.grid), coordinates(thread as u64, self.launch.block));
        format!("block ({bx}, {by}, {bz}), thread ({x}, {y}, {z})")
    }

    /// One frame of a backtrace, with a further line for each call that the code was inlined into.
    pub(super) fn describe_site(&self, site: Site) -> String {
        let routine = &self.launch.module.routines[site.routine as usize];
        let (function, origin) = (&routine.function, routine.function.origins[site.pc as usize]);
        let source = |position: &SourcePosition| {
            let file = function.file_name(position).unwrap_or("?");
            format!("{file}:{}:{}", position.line, position.column)
        };
        let mut positions = function.source_positions(site.pc);
        let place = positions.next().map(|position| format!(" at {}", source(position))).unwrap_or_default();
        let first = format!(
            "    in `{:#}`{place} (PTX line {})\n",
            rustc_demangle::demangle(&routine.name),
            origin.ptx_line
        );
        positions
            .take(FRAMES_SHOWN as usize)
            .fold(first, |text, position| text + &format!("      inlined at {}\n", source(position)))
    }

    /// An earlier access. `what` continues a sentence that starts with its thread's name.
    pub(super) fn describe_event(&self, event: Event, what: &str) -> String {
        format!(
            "{} {what}\n{}",
            self.name_thread(event.block, event.thread.into()),
            self.describe_site(event.site)
        )
    }

    fn backtrace(&self, warp: &Warp, group: &Group) -> String {
        let (mut frame, mut text) =
            (&warp.frames[group.frame as usize], self.describe_site(warp.site(group)));
        let depth = frame.depth;
        while frame.depth > 0 {
            let pc = frame.call_pc;
            frame = &warp.frames[frame.caller as usize];
            if depth - frame.depth < FRAMES_SHOWN || frame.depth == 0 {
                text += &self.describe_site(Site { routine: frame.routine, pc });
            } else if frame.depth == 1 {
                _ = writeln!(text, "    ... {} more calls", depth - FRAMES_SHOWN);
            }
        }
        text
    }
}

impl Executor<'_> {
    /// Reports a fault in a lane of the running group. `message` continues a sentence that starts with the
    /// thread's name.
    #[cold]
    pub(super) fn fault(&self, kind: FaultKind, lane: usize, message: &str) -> Box<Report> {
        let thread = self.grid.name_thread(self.block.id, self.warp.thread(lane));
        self.grid.report(kind, format!("{thread} {message}\n{}", self.grid.backtrace(self.warp, &self.group)))
    }

    /// Reports a finding of an optional check, between the running instruction and the one at `other`. It
    /// ends the launch, except under `keep_going`: then the module reports each kind once for each pair of
    /// instructions.
    #[cold]
    pub(super) fn finding(
        &self,
        kind: FaultKind,
        other: Site,
        report: impl FnOnce() -> Box<Report>,
    ) -> Result<()> {
        if !self.grid.launch.options.keep_going {
            return Err(report());
        }
        let key = (kind, self.site().min(other), self.site().max(other));
        if self.module.reported.lock().unwrap_or_else(PoisonError::into_inner).insert(key) {
            let report = *report();
            self.grid.outcome().findings.push(report);
        }
        Ok(())
    }
}

impl Block {
    /// The backtraces of the block's threads, with identical ones merged.
    pub(super) fn describe_threads(&self, grid: &Grid<'_>) -> String {
        let mut places: Vec<(&Warp, &Group, u32)> = Vec::new();
        for (warp, group) in
            self.warps.iter().flat_map(|warp| warp.groups.iter().map(move |group| (warp, group)))
        {
            let is_alike = |place: &&mut (&Warp, &Group, u32)| {
                place.0.site(place.1) == warp.site(group) && place.0.waits_at_barrier == warp.waits_at_barrier
            };
            match places.iter_mut().find(is_alike) {
                Some(place) => place.2 += group.mask.count_ones(),
                None => places.push((warp, group, group.mask.count_ones())),
            }
        }
        let describe = |&(warp, group, threads): &(&Warp, &Group, u32)| {
            let what = match (group.state, warp.waits_at_barrier) {
                (State::AtBarrier, Some(number)) => format!("waits at barrier {number}"),
                (State::AtBarrier, None) => "waits at a barrier for the rest of its warp".into(),
                (State::AtCollective, _) => {
                    format!("waits for the lanes in its member mask {:#010x}", members(grid, warp, group))
                }
                _ if matches!(warp.instruction(grid.launch.module, group).op, Op::WaitInCluster) => {
                    "waits at the cluster's barrier".into()
                }
                _ if let Some((_, state)) =
                    warp.awaited_phase.filter(|(site, _)| site.pc.abs_diff(group.pc) < 8) =>
                {
                    format!(
                        "waits for the end of an mbarrier's phase of parity {}, which lacks {} arrivals and {} bytes",
                        mbarrier::phase(state),
                        mbarrier::pending(state),
                        mbarrier::bytes(state)
                    )
                }
                _ => "is running".into(),
            };
            let others =
                if threads > 1 { format!(", like {} other threads", threads - 1) } else { String::new() };
            let thread = grid.name_thread(self.id(), warp.thread(first_lane(group.mask)));
            format!("{thread} {what}{others}\n{}", grid.backtrace(warp, group))
        };
        places.iter().take(GROUPS_SHOWN).map(describe).collect()
    }
}

/// The member mask of the first lane of a group that waits at a warp operation.
fn members(grid: &Grid<'_>, warp: &Warp, group: &Group) -> u32 {
    let (frame, instruction) =
        (&warp.frames[group.frame as usize], warp.instruction(grid.launch.module, group));
    debug_assert!(matches!(instruction.op, Op::Collective(_)));
    let operand = instruction.operands[1];
    if operand.is_constant() {
        grid.launch.module.routines[frame.routine as usize].function.constants[operand.index()][0] as u32
    } else {
        frame.slots[operand.index() * warp.width + first_lane(group.mask)] as u32
    }
}
