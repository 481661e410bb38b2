//! The threads of a warp, and the order in which they run.
//!
//! Lanes at the same instruction of the same call frame form a group, and run as one. Of a warp's groups the
//! one that is furthest behind runs first, until it catches up with another and they merge. A group that
//! polls memory or has had a long turn stands back until the others have run, so every thread makes
//! progress, as on sm_70 and later, and a spin lock within a warp ends.

use std::cmp::Reverse;
use std::hash::{Hash, Hasher};

use super::copy::PendingCopies;
use super::interpreter::{Executor, Pause};
use super::uninit::Marks;
use super::{Result, Site};
use crate::fault::FaultKind;
use crate::ir::Instruction;
use crate::lanes::{Mask, Registers, first_lane};
use crate::program::Module;

/// A warp gives way to the others after about this many instructions.
const SLICE: u64 = 1 << 14;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum State {
    Ready,
    /// Ready, but only once no other group is.
    StandingBack,
    AtBarrier,
    /// At a warp operation whose other members have not all come.
    AtCollective,
}

#[derive(Clone, Copy, Hash)]
pub(super) struct Group {
    pub mask: Mask,
    pub frame: u32,
    pub pc: u32,
    pub state: State,
}

/// One call, made together by some lanes.
#[derive(Default, Hash)]
pub(super) struct Frame {
    pub routine: u32,
    /// A row for each register, and one more for the stack's height on entry.
    pub slots: Vec<u64>,
    pub caller: u32,
    pub call_pc: u32,
    pub depth: u32,
    /// The lanes that have not returned.
    pub lanes: Mask,
}

/// A thread's local memory. It grows upwards, so that a write past the newest frame is out of bounds.
#[derive(Clone, Default, Hash)]
pub(super) struct Stack {
    pub bytes: Vec<u128>,
    pub height: u64,
}

#[derive(Default)]
pub(super) struct Warp {
    pub index: usize,
    pub width: usize,
    /// The lanes that have not exited.
    pub live: Mask,
    pub has_started: bool,
    pub groups: Vec<Group>,
    pub frames: Vec<Frame>,
    pub free_frames: Vec<u32>,
    pub stacks: Vec<Stack>,
    /// The height of the stacks with the kernel's own variables on them.
    pub kernel_frame_bytes: u64,
    /// The barrier at which the whole warp waits.
    pub parked_at: Option<usize>,
    pub copies: PendingCopies,
    /// The last store to global or shared memory since the warp was at a barrier, and the lanes that made it.
    pub last_store: Option<(Site, Mask)>,
    pub marks: Marks,
    pub steps: u64,
    pub polls: u32,
}

impl Group {
    fn can_run(&self) -> bool {
        matches!(self.state, State::Ready | State::StandingBack)
    }
}

impl Warp {
    pub(super) fn new(index: usize, width: usize) -> Self {
        Self { index, width, stacks: vec![Stack::default(); width], ..Self::default() }
    }

    pub(super) fn reset(&mut self) {
        self.live = Mask::MAX >> (32 - self.width);
        (self.has_started, self.parked_at, self.steps, self.polls) = (false, None, 0, 0);
        self.groups.clear();
        self.free_frames.clear();
        self.free_frames.extend((0..self.frames.len() as u32).rev());
        self.stacks.iter_mut().for_each(|stack| stack.height = 0);
        (self.copies, self.last_store, self.marks) = Default::default();
    }

    pub(super) fn can_run(&self) -> bool {
        !self.has_started || self.groups.iter().any(Group::can_run)
    }

    pub(super) fn thread(&self, lane: usize) -> usize {
        self.index * 32 + lane
    }

    pub(super) fn site(&self, group: &Group) -> Site {
        Site { routine: self.frames[group.frame as usize].routine, pc: group.pc }
    }

    pub(super) fn instruction<'m>(&self, module: &'m Module, group: &Group) -> &'m Instruction {
        &module.routines[self.site(group).routine as usize].function.code[group.pc as usize]
    }

    /// The view must be dropped before the frame is given to another call.
    #[inline(always)]
    pub(super) fn registers(&mut self, module: &Module, frame: u32) -> Registers {
        let frame = &mut self.frames[frame as usize];
        let function = &module.routines[frame.routine as usize].function;
        assert!(frame.slots.len() > function.register_count as usize * self.width);
        // SAFETY: the frame has a row for each register. Its slots are on the heap, move only when the
        // frame is reused, and are otherwise borrowed only between the turns of warps.
        unsafe { Registers::new(frame.slots.as_mut_ptr(), &function.constants, self.width) }
    }

    /// Adds a group, or merges it with one that can run from the same place.
    pub(super) fn add(&mut self, group: Group) {
        let is_alike =
            |other: &&mut Group| other.can_run() && (other.frame, other.pc) == (group.frame, group.pc);
        match self.groups.iter_mut().find(is_alike).filter(|_| group.can_run()) {
            _ if group.mask == 0 => {}
            Some(other) => (other.mask, other.state) = (other.mask | group.mask, group.state),
            None => self.groups.push(group),
        }
    }

    /// Lets the waiting lanes among `lanes` go on after their instruction.
    pub(super) fn resume(&mut self, lanes: Mask) {
        while let Some(index) =
            self.groups.iter().position(|group| !group.can_run() && group.mask & lanes != 0)
        {
            let group = self.groups.swap_remove(index);
            self.add(Group { mask: group.mask & !lanes, ..group });
            self.add(Group { mask: group.mask & lanes, pc: group.pc + 1, state: State::Ready, ..group });
        }
    }

    pub(super) fn fingerprint(&self, hasher: &mut impl Hasher) {
        (&self.groups, &self.frames, &self.stacks).hash(hasher);
    }
}

impl Executor<'_> {
    /// Takes the group to run next, with the rank at which it reaches another.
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

    /// Runs the warp until it has had its turn or cannot go on. Returns whether it stopped to poll.
    pub(super) fn run_slice(&mut self) -> Result<bool> {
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
        let (end, mut has_polled) = (self.warp.steps + SLICE, false);
        let limit = self.grid.launch.options.step_limit.unwrap_or(u64::MAX);
        while let Some((group, meeting_rank)) = self.next_group() {
            let budget = end.min(limit).saturating_sub(self.warp.steps);
            let pause = if self.grid.launch.options.uninitialized {
                self.run_group::<true>(group, meeting_rank, budget)?
            } else {
                self.run_group::<false>(group, meeting_rank, budget)?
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
            self.end_long_turn();
        }
        Ok(has_polled)
    }

    /// After a very long run the group that is behind stands back, in case it waits for one of the others.
    fn end_long_turn(&mut self) {
        const LONG_TURN_SLICES: u64 = 16;
        if (self.warp.steps / SLICE).is_multiple_of(LONG_TURN_SLICES)
            && self.warp.groups.len() > 1
            && let Some((group, _)) = self.next_group()
        {
            self.warp.add(Group { state: State::StandingBack, ..group });
        }
    }
}
