//! The lanes that wait at a warp-synchronous operation.

use crate::exec::state::warp::Group;
use crate::ir::{Collective, Instruction, OperandList};
use crate::lanes::{Mask, Registers, lanes};

/// A group that waits at one instruction. Several may take part in one operation.
#[derive(Clone, Copy)]
pub(super) struct Participant<'a> {
    pub group: Group,
    pub op: Collective,
    pub instruction: &'a Instruction,
    pub list: &'a OperandList,
    pub registers: Registers,
}

impl Participant<'_> {
    pub(super) fn operand(&self, index: usize, lane: usize) -> u64 {
        self.registers.get(self.instruction.operands[index], lane)
    }

    pub(super) fn members(&self, lane: usize) -> Mask {
        self.operand(1, lane) as Mask
    }

    /// Those of its lanes whose member mask is exactly `members`.
    pub(super) fn with_member_mask(&self, members: Mask) -> Mask {
        if self.instruction.operands[1].is_constant() {
            return if self.members(0) == members { self.group.mask } else { 0 };
        }
        lanes(self.group.mask)
            .filter(|&lane| self.members(lane) == members)
            .fold(0, |mask, lane| mask | 1 << lane)
    }
}
