//! Gathers the fragments of a warp-level matrix instruction and dispatches it. `ldmatrix`, `stmatrix` and
//! `movmatrix` are here too.

use smallvec::{SmallVec, smallvec};

use super::mma::{Fragment, multiply};
use super::participant::Participant;
use super::wmma::multiply_tiles;
use crate::exec::executor::Executor;
use crate::exec::memory::translate::AccessKind;
use crate::fault::{FaultKind, Result};
use crate::ir::{Access, MatrixOp};
use crate::lanes::{Mask, first_lane, lanes};
use crate::syntax::Space;

/// An 8 × 8 matrix of 16-bit elements, two to a lane, transposed.
fn transposed(matrix: &Fragment) -> Fragment {
    let element = |row: usize, column: usize| matrix[4 * row + column / 2] >> (16 * (column % 2)) & 0xffff;
    std::array::from_fn(|lane| element(lane % 4 * 2, lane / 4) | element(lane % 4 * 2 + 1, lane / 4) << 16)
}

impl Executor<'_> {
    /// Executes a matrix instruction. All participants are at that one instruction, though perhaps in
    /// different frames.
    pub(super) fn matrix(
        &mut self,
        op: MatrixOp,
        participants: &[Participant<'_>],
        mask: Mask,
    ) -> Result<()> {
        if mask != Mask::MAX {
            let message = format!(
                "executes a matrix instruction, which needs all 32 lanes, with only lanes {mask:#010x}"
            );
            return Err(self.fault(FaultKind::WarpMask, first_lane(mask), &message));
        }
        let Participant { instruction, list, .. } = participants[0];
        let each_lane = || {
            participants.iter().flat_map(|participant| {
                lanes(participant.group.mask).map(move |lane| (participant.registers, lane))
            })
        };
        let gather = |operand| {
            let mut fragment = [0; 32];
            each_lane().for_each(|(registers, lane)| fragment[lane] = registers.get(operand, lane));
            fragment
        };
        let mut inputs: SmallVec<[Fragment; 10]> =
            list.inputs.iter().map(|&operand| gather(operand)).collect();
        let mut outputs: SmallVec<[Fragment; 4]> = smallvec![[0; 32]; list.outputs.len()];
        let addresses = gather(instruction.operands[2]);
        match op {
            MatrixOp::Multiply(mma) => multiply(self.module.arch, mma, &inputs, &mut outputs),
            MatrixOp::MultiplyTiles(mma) => multiply_tiles(self.module.arch, mma, &inputs, &mut outputs),
            MatrixOp::MoveTile(tile) => self.move_tile(tile, &addresses, &inputs, &mut outputs)?,
            MatrixOp::Transpose => outputs[0] = transposed(&inputs[0]),
            MatrixOp::Load { space, transpose } => {
                self.move_rows(space, &addresses, &mut outputs, AccessKind::Read)?;
                outputs.iter_mut().filter(|_| transpose).for_each(|matrix| *matrix = transposed(matrix));
            }
            MatrixOp::Store { space, transpose } => {
                inputs.iter_mut().filter(|_| transpose).for_each(|matrix| *matrix = transposed(matrix));
                self.move_rows(space, &addresses, &mut inputs, AccessKind::Write)?;
            }
        }
        for (&register, fragment) in list.outputs.iter().zip(&outputs) {
            each_lane().for_each(|(registers, lane)| registers.set(register, lane, fragment[lane]));
        }
        Ok(())
    }

    /// Lane `8 * i + r` gives the address of row `r` of matrix `i`, which four lanes hold.
    fn move_rows(
        &mut self,
        space: Space,
        addresses: &Fragment,
        matrices: &mut [Fragment],
        kind: AccessKind,
    ) -> Result<()> {
        let access = Access::plain(space, 4, 4);
        // The instruction is warp-synchronous, so it races with no earlier or later access of the warp's own
        // lanes.
        self.sync_whole_warp();
        for (lane, row) in matrices.iter_mut().flat_map(|matrix| matrix.chunks_mut(4)).enumerate() {
            let location = self.translate_instrumented(access, lane, addresses[lane], kind)?;
            if location.space != Space::Shared {
                return Err(self.fault(
                    FaultKind::InvalidAddressSpace,
                    lane,
                    "gives a matrix row that is not in shared memory",
                ));
            }
            for (index, pair) in row.iter_mut().enumerate() {
                match kind {
                    AccessKind::Read => *pair = location.read(access, index),
                    _ => location.write(access, index, *pair),
                }
            }
        }
        self.sync_whole_warp();
        self.end_request(access, kind);
        Ok(())
    }
}
