//! Bit-field and byte operations.

use super::{Clamp, Mode};
use crate::syntax::Type;

/// A mask of the low `count` bits.
fn low_bits(count: u64) -> u64 {
    if count >= 64 { u64::MAX } else { (1 << count) - 1 }
}

/// A position or a length for `bfe` and `bfi`. The PTX ISA takes its low 8 bits, but the code that ptxas
/// makes for 64-bit types takes all 32.
fn field_bound(mode: Mode, lane: u64) -> u64 {
    lane & if mode.ty.bits() == 64 { 0xffff_ffff } else { 0xff }
}

/// `bfe`.
pub(crate) fn extract(mode: Mode, a: u64, position: u64, length: u64) -> u64 {
    let (position, length) = (field_bound(mode, position), field_bound(mode, length));
    if length == 0 {
        return 0;
    }
    // Widening first supplies the zeros or sign bits that lie past the operand's end.
    let shifted = mode.ty.integer(a) >> position.min(127);
    let unused = 128 - length.min(64);
    let field = shifted << unused;
    if mode.ty.is_signed() { (field >> unused) as u64 } else { (field as u128 >> unused) as u64 }
}

/// `bfi`, with the position in the low half of `field` and the length in the high one.
pub(crate) fn insert(mode: Mode, a: u64, b: u64, field: u64) -> u64 {
    let (position, length) = (field_bound(mode, field) as u32, field_bound(mode, field >> 32));
    let mask = low_bits(length).unbounded_shl(position);
    b & !mask | a.unbounded_shl(position) & mask
}

/// `bfind`; a nonzero code asks for `.shiftamt`.
pub(crate) fn find_top_bit(mode: Mode, a: u64, _: u64, _: u64) -> u64 {
    let value = mode.ty.integer(a);
    let top = if value < 0 { !value } else { value }.checked_ilog2();
    top.map_or(u32::MAX, |top| if mode.code != 0 { mode.ty.bits() - 1 - top } else { top }).into()
}

/// `fns`.
pub(crate) fn find_nth_set(_: Mode, mask: u64, base: u64, offset: u64) -> u64 {
    let (base, offset) = (base as u32, offset as i32);
    let is_set = |bit: &u32| *bit < 32 && mask >> bit & 1 != 0;
    let skipped = offset.unsigned_abs().saturating_sub(1) as usize;
    let found = match offset {
        _ if base >= 32 => None,
        0 => Some(base).filter(is_set),
        1.. => (base..32).filter(is_set).nth(skipped),
        _ => (0..=base).rev().filter(is_set).nth(skipped),
    };
    found.unwrap_or(u32::MAX).into()
}

/// A bit count under `.clamp` (a nonzero code) or `.wrap`.
fn limited(mode: Mode, count: u64) -> u64 {
    if mode.code != 0 { (count as u32).min(32).into() } else { count & 31 }
}

/// `bmsk`.
pub(crate) fn field_mask(mode: Mode, position: u64, width: u64, _: u64) -> u64 {
    low_bits(limited(mode, width)) << limited(mode, position)
}

/// `szext`.
pub(crate) fn extend(mode: Mode, a: u64, width: u64, _: u64) -> u64 {
    extract(mode, a, 0, limited(mode, width))
}

/// `lop3`, with the truth table as the code.
pub(crate) fn lookup(mode: Mode, a: u64, b: u64, c: u64) -> u64 {
    let pick = |value: u64, wanted: u8| if wanted != 0 { value } else { !value };
    let rows = (0..8).filter(|row| mode.code >> row & 1 != 0);
    rows.fold(0, |result, row| result | pick(a, row & 4) & pick(b, row & 2) & pick(c, row & 1))
}

/// `prmt` in its general form: each nibble of `selector` picks a byte, or that byte's sign.
#[inline(always)]
pub(crate) fn permute(a: u32, b: u32, selector: u32) -> u32 {
    let bytes = u64::from(b) << 32 | u64::from(a);
    u32::from_le_bytes(std::array::from_fn(|index| {
        let nibble = selector >> (4 * index);
        let byte = (bytes >> (8 * (nibble & 7))) as u8;
        if nibble & 8 != 0 { (byte as i8 >> 7) as u8 } else { byte }
    }))
}

/// The named modes of `prmt`, with the general selector for each value of the low two bits of `c`.
pub(crate) const PERMUTATIONS: [(&str, [u32; 4]); 6] = [
    ("f4e", [0x3210, 0x4321, 0x5432, 0x6543]),
    ("b4e", [0x5670, 0x6701, 0x7012, 0x0123]),
    ("rc8", [0x0000, 0x1111, 0x2222, 0x3333]),
    ("ecl", [0x3210, 0x3211, 0x3222, 0x3333]),
    ("ecr", [0x0000, 0x1110, 0x2210, 0x3210]),
    ("rc16", [0x1010, 0x3232, 0x1010, 0x3232]),
];

pub(crate) fn permute_by_mode(mode: Mode, a: u64, b: u64, c: u64) -> u64 {
    permute(a as u32, b as u32, PERMUTATIONS[usize::from(mode.code)].1[c as usize & 3]).into()
}

/// `dp4a` and `dp2a`: `from` is the type of `a`'s elements, `ty` that of `b`'s, and the code is the
/// first byte of `b` to use.
pub(crate) fn dot_product(mode: Mode, a: u64, b: u64, c: u64) -> u64 {
    let element = |ty: Type, lane: u64, index: u32| ty.integer(lane >> (index * ty.bits()));
    let terms = (0..32 / mode.from.bits())
        .map(|index| element(mode.from, a, index) * element(mode.ty, b, index + u32::from(mode.code)));
    c.wrapping_add(terms.sum::<i128>() as u64)
}

/// The absolute difference of each pair of elements, with its bit position. A nonzero code makes `b` signed.
fn distances(mode: Mode, a: u64, b: u64) -> impl Iterator<Item = (i128, u32)> {
    let bits = mode.from.bits();
    (0..32).step_by(bits as usize).map(move |shift| {
        let b = i128::from(mode.from.truncate(b >> shift));
        let b = if mode.code != 0 { b - (b >> (bits - 1) << bits) } else { b };
        ((mode.from.integer(a >> shift) - b).abs(), shift)
    })
}

/// `vabsdiff2` and `vabsdiff4`.
pub(crate) fn differences(mode: Mode, a: u64, b: u64, _: u64) -> u64 {
    let narrow =
        |distance| if mode.clamp == Clamp::Saturate { mode.ty.saturate(distance) } else { distance as u64 };
    distances(mode, a, b).map(|(distance, shift)| mode.ty.truncate(narrow(distance)) << shift).sum()
}

pub(crate) fn sum_of_differences(mode: Mode, a: u64, b: u64, c: u64) -> u64 {
    distances(mode, a, b).fold(c, |sum, (distance, _)| sum.wrapping_add(distance as u64))
}
