//! `cvt`. An integer result is extended to the whole lane, since its register may be wider than its type.

use super::float::{self, largest, narrow, sign_bit, widen};
use super::{Clamp, Mode, Rounding};
use crate::syntax::Type;

fn to_integral(value: f64, rounding: Rounding) -> f64 {
    match rounding {
        Rounding::NearestEven => value.round_ties_even(),
        Rounding::NearestAway => value.round(),
        Rounding::Zero => value.trunc(),
        Rounding::Down => value.floor(),
        Rounding::Up => value.ceil(),
    }
}

/// In a conversion, `.ftz` applies only to the side that is `.f32`.
fn source(mode: Mode, a: u64) -> f64 {
    Mode { ftz: mode.ftz && mode.from == Type::F32, ..mode }.value(a)
}

fn result(mode: Mode, bits: u64) -> u64 {
    Mode { ftz: mode.ftz && mode.ty == Type::F32, ..mode }.output(bits)
}

pub(crate) fn integer_to_integer(mode: Mode, a: u64, _: u64, _: u64) -> u64 {
    let value = mode.from.integer(a);
    if mode.clamp == Clamp::Saturate { mode.ty.saturate(value) } else { mode.ty.integer(value as u64) as u64 }
}

pub(crate) fn integer_to_float(mode: Mode, a: u64, _: u64, _: u64) -> u64 {
    result(mode, float::from_integer(mode.ty, mode.from.integer(a), mode.rounding))
}

pub(crate) fn float_to_integer(mode: Mode, a: u64, _: u64, _: u64) -> u64 {
    let value = source(mode, a);
    if value.is_nan() && (mode.from == Type::F64 || mode.ty.bits() == 64) {
        return mode.ty.integer(sign_bit(mode.ty)) as u64;
    }
    mode.ty.saturate(to_integral(value, mode.rounding) as i128)
}

pub(crate) fn float_to_integral(mode: Mode, a: u64, _: u64, _: u64) -> u64 {
    result(mode, narrow(mode.ty, to_integral(source(mode, a), mode.rounding), Rounding::NearestEven))
}

pub(crate) fn float_to_float(mode: Mode, a: u64, _: u64, _: u64) -> u64 {
    let mut value = source(mode, a);
    if matches!(mode.clamp, Clamp::Finite | Clamp::FiniteRelu) {
        let limit = widen(mode.ty, largest(mode.ty));
        value = value.clamp(-limit, limit);
    }
    Mode { ftz: mode.ftz && mode.ty == Type::F32, ..mode }.round(value)
}

/// Converts two values, and packs the first above the second.
pub(crate) fn float_pair(mode: Mode, a: u64, b: u64, _: u64) -> u64 {
    float_to_float(mode, a, 0, 0) << mode.ty.bits() | float_to_float(mode, b, 0, 0)
}

pub(crate) fn packed_to_packed(mode: Mode, a: u64, _: u64, _: u64) -> u64 {
    float_pair(mode, a >> mode.from.bits(), a, 0)
}

/// A `.tf32` is an `.f32` whose low 13 bits are zero.
pub(crate) fn to_tf32(mode: Mode, a: u64, _: u64, _: u64) -> u64 {
    const DROPPED: u64 = 0x1fff;
    const INFINITY: u64 = 0x7f80_0000;
    let (sign, magnitude) = (a & 1 << 31, a & 0x7fff_ffff);
    if magnitude > INFINITY {
        return 0x7fff_ffff & !DROPPED;
    }
    let nudge = match mode.rounding {
        Rounding::NearestAway => 0x1000,
        Rounding::NearestEven => 0xfff + (magnitude >> 13 & 1),
        _ => 0,
    };
    let limit = if matches!(mode.clamp, Clamp::Finite | Clamp::FiniteRelu) { INFINITY - 1 } else { INFINITY };
    let is_cut_off = sign != 0 && matches!(mode.clamp, Clamp::Relu | Clamp::FiniteRelu);
    if is_cut_off { 0 } else { sign | (magnitude + nudge).min(limit) & !DROPPED }
}

/// `cvt.pack.sat`: shifts two saturated values into `c` from below.
pub(crate) fn pack_integers(mode: Mode, a: u64, b: u64, c: u64) -> u64 {
    let [a, b] = [a, b].map(|lane| mode.ty.truncate(mode.ty.saturate(Type::S32.integer(lane))));
    (c << mode.ty.bits() | a) << mode.ty.bits() | b
}
