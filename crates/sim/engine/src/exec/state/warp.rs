//! The state of one warp: its groups of converged lanes, its call frames, and its threads' stacks.

use std::hash::{Hash, Hasher};

use crate::check::taint::TaintMap;
use crate::ir::{Instruction, Site};
use crate::lanes::{Mask, Registers};
use crate::program::Module;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum State {
    Ready,
    /// Runnable, but only once no group is `Ready`.
    Yielded,
    AtBarrier,
    /// At a warp-synchronous operation whose other members have not all arrived.
    AtCollective,
}

/// Converged lanes: those at the same instruction of the same call frame. It is also called a warp split.
#[derive(Clone, Copy, Hash)]
pub(crate) struct Group {
    pub mask: Mask,
    pub frame: u32,
    pub pc: u32,
    pub state: State,
}

/// The activation record of a call that some lanes made together.
#[derive(Default, Hash)]
pub(crate) struct Frame {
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
pub(crate) struct Stack {
    pub bytes: Vec<u128>,
    pub height: u64,
}

/// A `cp.async` that has read its source and not yet written its destination.
pub(crate) struct PendingCopy {
    pub lane: usize,
    /// How many `cp.async.commit_group`s its thread has executed since.
    pub commits: u32,
    pub to: u64,
    pub size: u8,
    pub bytes: [u8; 16],
    /// The mask of the source's uninitialized bytes.
    pub unwritten: u32,
}

#[derive(Default)]
pub(crate) struct Warp {
    pub index: usize,
    pub width: usize,
    /// The lanes that have not exited.
    pub live: Mask,
    pub has_started: bool,
    pub groups: Vec<Group>,
    pub frames: Vec<Frame>,
    pub free_frames: Vec<u32>,
    pub stacks: Vec<Stack>,
    /// The stacks' height after the kernel's prologue.
    pub kernel_frame_bytes: u64,
    /// The barrier at which the whole warp waits.
    pub waits_at_barrier: Option<usize>,
    /// The lanes that have arrived at the cluster's barrier, before and after all others have.
    pub cluster_arrived: Mask,
    pub cluster_released: Mask,
    /// The last test of an mbarrier, if it failed, with the barrier's state.
    pub awaited_phase: Option<(Site, u64)>,
    /// From `setmaxnreg`.
    pub register_limit: Option<u32>,
    pub copies: Vec<PendingCopy>,
    /// The last store to global or shared memory since the warp was at a barrier, and the lanes that made it.
    pub last_store: Option<(Site, Mask)>,
    pub taints: TaintMap,
    pub steps: u64,
    pub polls: u32,
}

impl Group {
    pub(crate) fn can_run(&self) -> bool {
        matches!(self.state, State::Ready | State::Yielded)
    }
}

impl Warp {
    pub(crate) fn new(index: usize, width: usize) -> Self {
        Self { index, width, stacks: vec![Stack::default(); width], ..Self::default() }
    }

    pub(crate) fn reset(&mut self) {
        self.live = Mask::MAX >> (32 - self.width);
        (self.has_started, self.waits_at_barrier, self.steps, self.polls) = (false, None, 0, 0);
        self.groups.clear();
        self.free_frames.clear();
        self.free_frames.extend((0..self.frames.len() as u32).rev());
        self.stacks.iter_mut().for_each(|stack| stack.height = 0);
        (self.copies, self.last_store, self.taints) = Default::default();
        (self.cluster_arrived, self.cluster_released, self.awaited_phase, self.register_limit) =
            Default::default();
    }

    pub(crate) fn can_run(&self) -> bool {
        !self.has_started || self.groups.iter().any(Group::can_run)
    }

    pub(crate) fn thread(&self, lane: usize) -> usize {
        self.index * 32 + lane
    }

    pub(crate) fn site(&self, group: &Group) -> Site {
        Site { routine: self.frames[group.frame as usize].routine, pc: group.pc }
    }

    pub(crate) fn instruction<'m>(&self, module: &'m Module, group: &Group) -> &'m Instruction {
        &module.routines[self.site(group).routine as usize].function.code[group.pc as usize]
    }

    /// The view must be dropped before the frame is given to another call.
    #[inline(always)]
    pub(crate) fn registers(&mut self, module: &Module, frame: u32) -> Registers {
        let frame = &mut self.frames[frame as usize];
        let function = &module.routines[frame.routine as usize].function;
        assert!(frame.slots.len() > function.register_count as usize * self.width);
        // SAFETY: the frame has a row for each register. Its slots are on the heap, move only when the
        // frame is reused, and are otherwise borrowed only between the turns of warps.
        unsafe { Registers::new(frame.slots.as_mut_ptr(), &function.constants, self.width) }
    }

    /// Adds a group, or reconverges it with a runnable one at the same instruction of the same frame.
    pub(crate) fn add(&mut self, group: Group) {
        let is_alike =
            |other: &&mut Group| other.can_run() && (other.frame, other.pc) == (group.frame, group.pc);
        match self.groups.iter_mut().find(is_alike).filter(|_| group.can_run()) {
            _ if group.mask == 0 => {}
            Some(other) => (other.mask, other.state) = (other.mask | group.mask, group.state),
            None => self.groups.push(group),
        }
    }

    /// Unblocks the waiting lanes among `lanes`, which continue after their instruction.
    pub(crate) fn resume(&mut self, lanes: Mask) {
        while let Some(index) =
            self.groups.iter().position(|group| !group.can_run() && group.mask & lanes != 0)
        {
            let group = self.groups.swap_remove(index);
            self.add(Group { mask: group.mask & !lanes, ..group });
            self.add(Group { mask: group.mask & lanes, pc: group.pc + 1, state: State::Ready, ..group });
        }
    }

    pub(crate) fn fingerprint(&self, hasher: &mut impl Hasher) {
        (&self.groups, &self.frames, &self.stacks).hash(hasher);
    }
}
