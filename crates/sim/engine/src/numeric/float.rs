//! Floating-point arithmetic in every format and rounding mode.
//!
//! Every format widens exactly to `f64`. What the host cannot round correctly goes to `rustc_apfloat`.

use rustc_apfloat::ieee::{BFloat, Double, Float8E4M3FN, Float8E5M2, Half, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

use super::{Clamp, Mode, Rounding};
use crate::syntax::Type;

/// Evaluates `$body` with `$F` naming the soft-float type of `$ty`.
macro_rules! with_format {
    ($ty:expr, $F:ident => $body:expr) => {
        with_format!($ty, $F => $body; F16 Half, BF16 BFloat, F32 Single, E4M3 Float8E4M3FN, E5M2 Float8E5M2)
    };
    ($ty:expr, $F:ident => $body:expr; $($variant:ident $format:ty),*) => {
        match $ty {
            $(Type::$variant => {
                type $F = $format;
                $body
            })*
            _ => {
                type $F = Double;
                $body
            }
        }
    };
}

impl From<Rounding> for Round {
    fn from(rounding: Rounding) -> Self {
        match rounding {
            Rounding::NearestEven => Self::NearestTiesToEven,
            Rounding::NearestAway => Self::NearestTiesToAway,
            Rounding::Zero => Self::TowardZero,
            Rounding::Down => Self::TowardNegative,
            Rounding::Up => Self::TowardPositive,
        }
    }
}

pub(crate) fn sign_bit(ty: Type) -> u64 {
    1 << (ty.bits() - 1)
}

pub(crate) fn canonical_nan(ty: Type) -> u64 {
    sign_bit(ty) - 1
}

fn exponent_field(ty: Type) -> u64 {
    match ty {
        Type::E4M3 => 0x78,
        Type::E5M2 => 0x7c,
        Type::F16 => 0x7c00,
        Type::BF16 => 0x7f80,
        Type::F64 => 0x7ff << 52,
        _ => 0x7f80_0000,
    }
}

pub(crate) fn is_subnormal(ty: Type, bits: u64) -> bool {
    bits & exponent_field(ty) == 0 && bits & (sign_bit(ty) - 1) != 0
}

pub(crate) fn flush(ty: Type, bits: u64) -> u64 {
    if is_subnormal(ty, bits) { bits & sign_bit(ty) } else { bits }
}

pub(crate) fn widen(ty: Type, bits: u64) -> f64 {
    match ty {
        Type::F64 => f64::from_bits(bits),
        Type::F32 => f32::from_bits(bits as u32).into(),
        Type::TF32 => f32::from_bits(bits as u32 & !0x1fff).into(),
        Type::F16 => half::f16::from_bits(bits as u16).into(),
        Type::BF16 => half::bf16::from_bits(bits as u16).into(),
        Type::E5M2 => half::f16::from_bits((bits as u16) << 8).into(),
        _ => {
            let wide: Double = Float8E4M3FN::from_bits((bits as u8).into()).convert(&mut false).value;
            f64::from_bits(wide.to_bits() as u64)
        }
    }
}

pub(crate) fn narrow(ty: Type, value: f64, rounding: Rounding) -> u64 {
    let is_single = f64::from(value as f32) == value;
    match (ty, rounding) {
        (Type::F64, _) => value.to_bits(),
        (Type::F32, Rounding::NearestEven) => (value as f32).to_bits().into(),
        // `half` may round an `f64` twice, so it gets only what an `f32` holds exactly.
        (Type::F16, Rounding::NearestEven) if is_single => half::f16::from_f32(value as f32).to_bits().into(),
        _ => with_format!(ty, F => {
            let wide = Double::from_bits(value.to_bits().into());
            FloatConvert::<F>::convert_r(wide, rounding.into(), &mut false).value.to_bits() as u64
        }),
    }
}

pub(crate) fn from_integer(ty: Type, value: i128, rounding: Rounding) -> u64 {
    with_format!(ty, F => F::from_i128_r(value, rounding.into()).value.to_bits() as u64)
}

pub(crate) fn largest(ty: Type) -> u64 {
    with_format!(ty, F => F::largest().to_bits() as u64)
}

impl Mode {
    /// A source's bits, with a subnormal flushed to zero under `.ftz`.
    pub(crate) fn input(self, lane: u64) -> u64 {
        let bits = self.from.truncate(lane);
        if self.ftz { flush(self.from, bits) } else { bits }
    }

    pub(crate) fn value(self, lane: u64) -> f64 {
        widen(self.from, self.input(lane))
    }

    /// Flushes and clamps a rounded result. Only double precision keeps a NaN's payload.
    pub(crate) fn output(self, bits: u64) -> u64 {
        let bits = if self.ftz { flush(self.ty, bits) } else { bits };
        let value = widen(self.ty, bits);
        match self.clamp {
            Clamp::Saturate if value.is_nan() || value.is_sign_negative() => 0,
            Clamp::Saturate if value > 1.0 => narrow(self.ty, 1.0, Rounding::NearestEven),
            _ if value.is_nan() && self.ty == Type::F64 => bits | 1 << 51,
            _ if value.is_nan() => canonical_nan(self.ty),
            Clamp::Relu | Clamp::FiniteRelu if value.is_sign_negative() => 0,
            _ => bits,
        }
    }

    /// [`Self::output`] of `rounded(1.0)`, where `rounded(factor)` is the exact result times `factor`,
    /// rounded.
    ///
    /// `.ftz` detects tininess after rounding with an unbounded exponent, as ptxas's code for `rcp`, `div`
    /// and `cvt` does. Rounding among the subnormals could carry a tiny result up to the least normal number,
    /// so twice the result is tested.
    fn scaled_output(self, rounded: impl Fn(f64) -> u64) -> u64 {
        let (bits, least_normal) = (rounded(1.0), 1 << exponent_field(self.ty).trailing_zeros());
        let magnitude = |bits: u64| bits & !sign_bit(self.ty);
        let is_tiny =
            self.ftz && magnitude(bits) == least_normal && magnitude(rounded(2.0)) < 2 * least_normal;
        self.output(if is_tiny { bits & sign_bit(self.ty) } else { bits })
    }

    /// A source's bits, times a power of two.
    fn scaled_input(self, lane: u64, factor: f64) -> u64 {
        if factor == 1.0 {
            self.input(lane)
        } else {
            narrow(self.from, self.value(lane) * factor, self.rounding)
        }
    }

    pub(crate) fn round(self, value: f64) -> u64 {
        self.scaled_output(|factor| {
            narrow(self.ty, if factor == 1.0 { value } else { value * factor }, self.rounding)
        })
    }

    /// Whether `+`, `-`, `*` and `/` can be computed in `f64` and rounded again. Double rounding to nearest
    /// is harmless for formats of less than half its precision.
    fn rounds_through_double(self) -> bool {
        self.rounding == Rounding::NearestEven
    }
}

macro_rules! arithmetic {
    ($($name:ident $operator:tt $soft:ident $scales_both:literal,)*) => {$(
        pub(crate) fn $name(mode: Mode, a: u64, b: u64, _: u64) -> u64 {
            if mode.rounds_through_double() {
                return mode.round(mode.value(a) $operator mode.value(b));
            }
            mode.scaled_output(|factor| with_format!(mode.ty, F => {
                let inputs = [(a, factor), (b, if $scales_both { factor } else { 1.0 })];
                let [a, b] = inputs.map(|(lane, factor)| F::from_bits(mode.scaled_input(lane, factor).into()));
                a.$soft(b, mode.rounding.into()).value.to_bits() as u64
            }))
        }
    )*};
}

arithmetic! {
    add + add_r true,
    subtract - sub_r true,
    multiply * mul_r false,
    divide / div_r false,
}

pub(crate) fn fused_multiply_add(mode: Mode, a: u64, b: u64, c: u64) -> u64 {
    mode.scaled_output(|factor| {
        let inputs = [mode.scaled_input(a, factor), mode.input(b), mode.scaled_input(c, factor)];
        if mode.ty == Type::F32 && mode.rounding == Rounding::NearestEven {
            let [a, b, c] = inputs.map(|bits| f32::from_bits(bits as u32));
            return a.mul_add(b, c).to_bits().into();
        }
        with_format!(mode.ty, F => {
            let [a, b, c] = inputs.map(|bits| F::from_bits(bits.into()));
            a.mul_add_r(b, c, mode.rounding.into()).value.to_bits() as u64
        })
    })
}

pub(crate) fn reciprocal(mode: Mode, a: u64, _: u64, _: u64) -> u64 {
    divide(mode, narrow(mode.ty, 1.0, Rounding::NearestEven), a, 0)
}

/// `div.approx` multiplies by the reciprocal, which is zero for a divisor above 2^126.
pub(crate) fn divide_approximately(mode: Mode, a: u64, b: u64, _: u64) -> u64 {
    let (a, b) = (mode.value(a), mode.value(b));
    mode.round(if b.abs() > 2f64.powi(126) { a * 0f64.copysign(b) } else { a / b })
}

pub(crate) fn square_root(mode: Mode, a: u64, _: u64, _: u64) -> u64 {
    let value = mode.value(a);
    let mut root = value.sqrt();
    if mode.ty == Type::F64 && mode.rounding != Rounding::NearestEven && value > 0.0 && value.is_finite() {
        // The sign of root² - value tells which way the host rounded. Scaling keeps it from underflowing.
        let scale = if value < 1.0 { 2f64.powi(200) } else { 1.0 };
        let excess = (root * scale).mul_add(root * scale, -(value * scale * scale));
        root = match mode.rounding {
            Rounding::Up if excess < 0.0 => root.next_up(),
            Rounding::Zero | Rounding::Down if excess > 0.0 => root.next_down(),
            _ => root,
        };
    }
    mode.round(root)
}

/// The `.approx.ftz.f64` forms read and write only the upper 32 bits.
pub(crate) fn approximate_f64(mode: Mode, a: u64, f: fn(f64) -> f64) -> u64 {
    const UPPER: u64 = !0 << 32;
    let result = f(mode.value(a & UPPER));
    if mode.value(a).is_nan() || result.is_nan() {
        return canonical_nan(Type::F64) & UPPER;
    }
    mode.output((result.to_bits() + (1 << 31)) & UPPER)
}

/// The PTX ISA leaves the NaN that `neg` returns unspecified, so code must not count on its payload or sign.
pub(crate) fn negate(mode: Mode, a: u64, _: u64, _: u64) -> u64 {
    let flip = if mode.value(a).is_nan() { 0 } else { sign_bit(mode.ty) };
    mode.output(mode.input(a) ^ flip)
}

pub(crate) fn absolute(mode: Mode, a: u64, _: u64, _: u64) -> u64 {
    if mode.ty == Type::F64 && mode.value(a).is_nan() {
        return a;
    }
    mode.output(mode.input(a) & !sign_bit(mode.ty))
}

/// Bits of [`Mode::code`] for [`extremum`].
pub(crate) const MAXIMUM: u8 = 1;
pub(crate) const PROPAGATE_NAN: u8 = 2;
pub(crate) const XOR_SIGN: u8 = 4;

/// `min` and `max`, for which -0 is less than +0.
pub(crate) fn extremum(mode: Mode, a: u64, b: u64, _: u64) -> u64 {
    let sign = if mode.code & XOR_SIGN != 0 { sign_bit(mode.ty) } else { 0 };
    let result_sign = (a ^ b) & sign;
    let (a, b) = (mode.input(a) & !sign, mode.input(b) & !sign);
    let (x, y) = (mode.value(a), mode.value(b));
    let chosen = match (x.is_nan(), y.is_nan()) {
        (true, true) => return mode.output(a),
        (true, _) | (_, true) if mode.code & PROPAGATE_NAN != 0 => return canonical_nan(mode.ty),
        (true, false) => b,
        (false, true) => a,
        _ if x.total_cmp(&y).is_gt() == (mode.code & MAXIMUM != 0) => a,
        _ => b,
    };
    chosen | result_sign
}
