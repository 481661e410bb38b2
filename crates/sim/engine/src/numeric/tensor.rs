//! The dot products of tensor cores, for factors below double precision.
//!
//! The PTX ISA leaves their rounding open. Measurements on GPUs show this (Khattak and Mikaitis, "Accurate
//! Models of NVIDIA Tensor Cores", arXiv:2512.07004; microsoft/MMA-Sim): a block of exact products and the
//! addend are aligned to the largest exponent, where a product's is the sum of its factors'. Each is truncated
//! to a fixed number of fraction bits. Their sum is truncated to `.f32` or rounded to nearest in `.f16`, and is
//! the next block's addend.

use super::{Mode, Rounding, float};
use crate::arch::Arch;
use crate::syntax::Type;

/// The shape and types of D = A × B + C, where A is m × k and B is k × n.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Mma {
    pub m: u8,
    pub n: u8,
    pub k: u16,
    pub a: Type,
    pub b: Type,
    pub c: Type,
    pub d: Type,
    pub saturate: bool,
    /// `.xor.popc` on single bits, instead of `.and.popc`.
    pub xor: bool,
    /// It applies only to `.f64`.
    pub rounding: Rounding,
}

impl Mma {
    pub(crate) fn new([m, n]: [u8; 2], k: u16, [d, a, b, c]: [Type; 4]) -> Self {
        Self { m, n, k, a, b, c, d, saturate: false, xor: false, rounding: Rounding::NearestEven }
    }
}

/// How one architecture sums one kind of product.
#[derive(Clone, Copy)]
pub(crate) struct TensorCore {
    factors: [Type; 2],
    sum: Type,
    products_per_block: usize,
    fraction_bits: i32,
    /// There are no tensor cores for `mma` on 8-bit floats, so ptxas converts the factors to `.f16`.
    is_emulated: bool,
}

fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// The exponent that `value` is stored with in `ty`, which for a subnormal is that of the least normal number.
fn exponent(ty: Type, value: f64) -> i32 {
    let least = match ty {
        Type::E4M3 => -6,
        Type::E5M2 | Type::F16 => -14,
        _ => -126,
    };
    ((value.to_bits() >> 52 & 0x7ff) as i32 - 1023).max(least)
}

impl TensorCore {
    pub(crate) fn new(arch: Arch, mma: Mma) -> Self {
        let is_emulated = mma.a.bits() == 8 && (90..120).contains(&arch.number()) && mma.m != 64;
        let factors = if is_emulated { [Type::F16; 2] } else { [mma.a, mma.b] };
        let (block_bits, fraction_bits) = match (arch.number(), mma.a) {
            (..90, Type::E4M3 | Type::E5M2) => (128, 13),
            (..90, _) => (128, 24),
            (_, Type::E4M3 | Type::E5M2) if mma.m == 64 => (256, 13),
            // ptxas splits `wmma` on `.tf32`, the only such shape, into instructions of four products.
            (_, Type::TF32) if mma.n == 16 => (128, 25),
            _ => (256, 25),
        };
        let products_per_block = block_bits / factors[0].bits() as usize;
        let sum = if mma.c == mma.d { mma.d } else { Type::F32 };
        Self { factors, sum, products_per_block, fraction_bits, is_emulated }
    }

    pub(crate) fn dot_product(self, addend: f64, pairs: &[[f64; 2]]) -> f64 {
        if !self.is_emulated {
            return pairs
                .chunks(self.products_per_block)
                .fold(addend, |sum, block| self.add_block(sum, block));
        }
        // One instruction takes the low two bytes of each register, the next the high two, and `add` does the rest.
        let half = |start: usize| -> smallvec::SmallVec<[_; 16]> {
            pairs.chunks(4).flat_map(|four| [four[start], four[start + 1]]).collect()
        };
        let products = self.add_block(self.add_block(0.0, &half(0)), &half(2));
        float::widen(self.sum, Mode::of(self.sum).round(products + addend))
    }

    fn add_block(self, addend: f64, pairs: &[[f64; 2]]) -> f64 {
        let [a_type, b_type] = self.factors;
        let products = pairs.iter().map(|&[a, b]| (a * b, exponent(a_type, a) + exponent(b_type, b)));
        let terms = products.chain([(addend, exponent(self.sum, addend))]).filter(|&(term, _)| term != 0.0);
        let plain: f64 = terms.clone().map(|(term, _)| term).sum();
        if !plain.is_finite() {
            return plain;
        }
        let Some(largest) = terms.clone().map(|(_, exponent)| exponent).max() else { return 0.0 };
        let scale = power_of_two(self.fraction_bits - largest);
        let sum = terms.map(|(term, _)| (term * scale) as i64).sum::<i64>() as f64 / scale;
        if self.sum == Type::F16 {
            return float::widen(Type::F16, float::narrow(Type::F16, sum, Rounding::NearestEven));
        }
        let scale = power_of_two(self.fraction_bits.min(23) - exponent(Type::F32, sum));
        f64::from(((sum * scale).trunc() / scale) as f32)
    }
}
