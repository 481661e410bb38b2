//! What the programs compute on: a row of words for each thread, rich in edge cases.

use std::ops::Range;

use fastrand::Rng;

pub const THREADS: usize = 32;
pub const WORDS: usize = 28;

// Which words of a row hold the bits of which type.
pub const INTEGERS: Range<usize> = 0..16;
pub const HALVES: Range<usize> = 16..20;
pub const SINGLES: Range<usize> = 20..24;
pub const DOUBLES: Range<usize> = 24..WORDS;

pub fn rows(seed: u64) -> Vec<u64> {
    let rng = &mut Rng::with_seed(!seed);
    let word = |index| match index % WORDS {
        column if INTEGERS.contains(&column) => integer(rng, 64) as u64,
        column if HALVES.contains(&column) => float(rng, 5, 10),
        column if SINGLES.contains(&column) => float(rng, 8, 23),
        _ => float(rng, 11, 52),
    };
    (0..THREADS * WORDS).map(word).collect()
}

/// Only the low `bits` of the result count.
pub fn integer(rng: &mut Rng, bits: u32) -> u128 {
    let near = |rng: &mut Rng, value: u128| value.wrapping_add_signed(rng.i128(-1..=1));
    let (any_bit, sign_bit) = (rng.u32(..bits), (8 << rng.u32(..=(bits / 8).ilog2())) - 1);
    match rng.u8(..10) {
        0 => near(rng, 0),
        1 => rng.u128(..20),
        2 => rng.i128(-130..130) as u128,
        3 => near(rng, 1 << any_bit),
        4 => near(rng, u128::MAX << sign_bit),
        5 => rng.u128(..) >> (127 - any_bit),
        _ => rng.u128(..),
    }
}

fn float(rng: &mut Rng, exponent_bits: u32, fraction_bits: u32) -> u64 {
    let top = (1 << exponent_bits) - 1;
    let one: u64 = top / 2;
    let exponent = match rng.u8(..12) {
        0 => 0,
        1 => top,
        2 => rng.u64(..=top),
        3 => rng.choice([1, top - 1]).unwrap(),
        // Where casts to integers begin to saturate.
        4 | 5 => top.min(one + (8 << rng.u32(..5)) - rng.u64(..3)),
        _ => one - 3 + rng.u64(..12),
    };
    let all = (1 << fraction_bits) - 1;
    let fraction = match rng.u8(..8) {
        0 | 1 => 0,
        2 => all,
        // Few digits make ties.
        3 | 4 => rng.u64(..) << rng.u32(..fraction_bits) & all,
        _ => rng.u64(..=all),
    };
    (u64::from(rng.bool()) << exponent_bits | exponent) << fraction_bits | fraction
}
