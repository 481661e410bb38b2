//! `ldmatrix`, `stmatrix`, `movmatrix` and `mma`, with the fragment layouts of the manual.
//!
//! Lane `4 * group + quad` holds part of row `group` of A, C and D, and of column `group` of B.

use smallvec::{SmallVec, smallvec};

use super::mma::{Fragment, multiply};
use super::participant::Party;
use super::wmma::multiply_tiles;
use crate::exec::executor::Executor;
use crate::exec::memory::translate::Intent;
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
    /// All parties are at one instruction, though perhaps in different frames.
    pub(super) fn matrix(&mut self, op: MatrixOp, parties: &[Party<'_>], mask: Mask) -> Result<()> {
        if mask != Mask::MAX {
            let message = format!(
                "executes a matrix instruction, which needs all 32 lanes, with only lanes {mask:#010x}"
            );
            return Err(self.fault(FaultKind::WarpMask, first_lane(mask), &message));
        }
        let Party { instruction, list, .. } = parties[0];
        let each_lane = || {
            parties.iter().flat_map(|party| lanes(party.group.mask).map(move |lane| (party.registers, lane)))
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
                self.move_rows(space, &addresses, &mut outputs, Intent::Read)?;
                outputs.iter_mut().filter(|_| transpose).for_each(|matrix| *matrix = transposed(matrix));
            }
            MatrixOp::Store { space, transpose } => {
                inputs.iter_mut().filter(|_| transpose).for_each(|matrix| *matrix = transposed(matrix));
                self.move_rows(space, &addresses, &mut inputs, Intent::Write)?;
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
        intent: Intent,
    ) -> Result<()> {
        let access = Access::plain(space, 4, 4);
        // The warp acts as one here, so it does not matter which of its lanes touched a row before or after.
        self.sync_whole_warp();
        for (lane, row) in matrices.iter_mut().flat_map(|matrix| matrix.chunks_mut(4)).enumerate() {
            let place = self.reach(access, lane, addresses[lane], intent)?;
            if place.space != Space::Shared {
                return Err(self.fault(
                    FaultKind::InvalidAddressSpace,
                    lane,
                    "gives a matrix row that is not in shared memory",
                ));
            }
            for (index, pair) in row.iter_mut().enumerate() {
                match intent {
                    Intent::Read => *pair = place.read(access, index),
                    _ => place.write(access, index, *pair),
                }
            }
        }
        self.sync_whole_warp();
        self.end_request(access, intent);
        Ok(())
    }
}
