//! [`mma`](https://docs.nvidia.com/cuda/parallel-thread-execution/#warp-level-matrix-instructions-mma), with
//! the fragment layouts of the PTX ISA.
//!
//! Lane `4 * groupID + threadID_in_group` holds part of row `groupID` of A, C and D, and of column `groupID`
//! of B. `numeric::tensor` models the rounding.

use smallvec::SmallVec;

use crate::arch::Arch;
use crate::numeric::tensor::{Mma, TensorCore};
use crate::numeric::{Mode, float};
use crate::syntax::Type;

/// One register of every lane.
pub(super) type Fragment = [u64; 32];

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

/// Unpacks the fragments of A, or of B transposed, into a row-major `rows` × `k` matrix.
pub(super) fn factor(registers: &[Fragment], ty: Type, rows: usize, k: usize) -> Vec<f64> {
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

pub(super) fn multiply(arch: Arch, mma: Mma, inputs: &[Fragment], outputs: &mut [Fragment]) {
    let (m, k) = (usize::from(mma.m), usize::from(mma.k));
    let (factors, sums) = inputs.split_at(inputs.len() - outputs.len());
    let (a, b) = factors.split_at(factors.len() * m / (m + 8));
    multiply_factors(arch, mma, [&factor(a, mma.a, m, k), &factor(b, mma.b, 8, k)], sums, outputs);
}

/// Multiplies one warp's rows of A by B transposed. The fragments hold one group of 8 columns after another.
pub(super) fn multiply_factors(
    arch: Arch,
    mma: Mma,
    [a, b]: [&[f64]; 2],
    sums: &[Fragment],
    outputs: &mut [Fragment],
) {
    let (k, per_register) = (usize::from(mma.k), if mma.d == Type::F16 { 2 } else { 1 });
    for lane in 0..32 {
        for index in 0..outputs.len() * per_register {
            let (row, column) = (lane / 4 + index / 2 % 2 * 8, index / 4 * 8 + lane % 4 * 2 + index % 2);
            let (register, shift) = (index / per_register, index % per_register * 16);
            let c = sums[register][lane] >> shift;
            let pairs = a[row * k..][..k].iter().zip(&b[column * k..][..k]);
            outputs[register][lane] |= accumulate(arch, mma, c, pairs) << shift;
        }
    }
}
