//! `ldmatrix`, `stmatrix`, `movmatrix` and `mma`, with the fragment layouts of the manual.
//!
//! Lane `4 * group + quad` holds part of row `group` of A, C and D, and of column `group` of B.

use smallvec::{SmallVec, smallvec};

use super::Result;
use super::collective::Party;
use super::interpreter::Executor;
use super::locate::Intent;
use crate::arch::Arch;
use crate::fault::FaultKind;
use crate::ir::{Access, MatrixOp, Mma};
use crate::lanes::{Mask, first_lane, lanes};
use crate::numeric::tensor::TensorCore;
use crate::numeric::{Mode, float};
use crate::syntax::{Space, Type};

/// One register of every lane.
pub(super) type Fragment = [u64; 32];

/// An 8 × 8 matrix of 16-bit elements, two to a lane, transposed.
fn transposed(matrix: &Fragment) -> Fragment {
    let element = |row: usize, column: usize| matrix[4 * row + column / 2] >> (16 * (column % 2)) & 0xffff;
    std::array::from_fn(|lane| element(lane % 4 * 2, lane / 4) | element(lane % 4 * 2 + 1, lane / 4) << 16)
}

pub(super) fn element_value(ty: Type, bits: u64) -> f64 {
    if ty.is_float() { float::widen(ty, bits) } else { ty.integer(bits) as f64 }
}

/// One element of D, from that of C and the pairs of factors.
pub(super) fn accumulate<'a>(
    arch: Arch,
    mma: Mma,
    c: u64,
    pairs: impl Iterator<Item = (&'a f64, &'a f64)>,
) -> u64 {
    let mode = Mode { rounding: mma.rounding, ..Mode::of(mma.d) };
    match mma.d {
        Type::F64 => {
            pairs.fold(c, |sum, (a, b)| float::fused_multiply_add(mode, a.to_bits(), b.to_bits(), sum))
        }
        Type::S32 => {
            let terms = pairs.map(|(a, b)| if mma.xor { (a - b).abs() } else { a * b });
            let sum = Type::S32.integer(c) + terms.sum::<f64>() as i128;
            if mma.saturate { Type::S32.saturate(sum) } else { sum as u64 }
        }
        _ => {
            let pairs: SmallVec<[_; 32]> = pairs.map(|(&a, &b)| [a, b]).collect();
            mode.round(TensorCore::new(arch, mma).dot_product(float::widen(mma.c, c), &pairs))
        }
    }
}

/// Reads a factor whose lanes each hold runs along k: A, or B with `rows` as its 8 columns.
fn factor(registers: &[Fragment], ty: Type, rows: usize, k: usize) -> Vec<f64> {
    let (bits, mut matrix) = (ty.bits() as usize, vec![0.0; rows * k]);
    let run = (32 / bits).max(1);
    for (index, register) in registers.iter().enumerate() {
        let (first_row, first_column) = (index % (rows / 8) * 8, index / (rows / 8) * 4 * run);
        for (lane, &value) in register.iter().enumerate() {
            let start = (first_row + lane / 4) * k + first_column + lane % 4 * run;
            for (position, element) in matrix[start..start + run].iter_mut().enumerate() {
                *element = element_value(ty, value >> (position * bits));
            }
        }
    }
    matrix
}

fn multiply(arch: Arch, mma: Mma, inputs: &[Fragment], outputs: &mut [Fragment]) {
    let (m, k) = (usize::from(mma.m), usize::from(mma.k));
    let (factors, sums) = inputs.split_at(inputs.len() - outputs.len());
    let (a, b) = factors.split_at(factors.len() * m / (m + 8));
    let (a, b) = (factor(a, mma.a, m, k), factor(b, mma.b, 8, k));
    let per_register = if mma.d == Type::F16 { 2 } else { 1 };
    for lane in 0..32 {
        for index in 0..m / 4 {
            let (row, column) = (lane / 4 + index / 2 * 8, lane % 4 * 2 + index % 2);
            let (register, shift) = (index / per_register, index % per_register * 16);
            let c = sums[register][lane] >> shift;
            let pairs = a[row * k..][..k].iter().zip(&b[column * k..][..k]);
            outputs[register][lane] |= accumulate(arch, mma, c, pairs) << shift;
        }
    }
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
            MatrixOp::MultiplyTiles(mma) => {
                super::wmma::multiply_tiles(self.module.arch, mma, &inputs, &mut outputs)
            }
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

    pub(super) fn sync_whole_warp(&mut self) {
        if let Some(knowledge) = &mut self.block.observers.knowledge {
            knowledge.sync_warp(self.warp.index, Mask::MAX);
        }
    }
}
