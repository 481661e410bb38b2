//! `cvt`.

use super::Decoder;
use super::operands::Fit;
use crate::error::Result;
use crate::ir::{Op, ScalarFn};
use crate::numeric::{Clamp, Mode, Rounding, convert};
use crate::syntax::Type::{self, *};

const SOURCES: [Type; 15] =
    [U8, U16, U32, U64, S8, S16, S32, S64, F16, BF16, F32, F64, F16x2, E4M3x2, E5M2x2];
const RESULTS: [Type; 17] =
    [U8, U16, U32, U64, S8, S16, S32, S64, F16, BF16, F32, F64, F16x2, BF16x2, TF32, E4M3x2, E5M2x2];

/// Whether both are integers, and no value of `from` would saturate in `to`.
fn holds_all_of(to: Type, from: Type) -> bool {
    let fits = |extreme: i128| {
        let value = from.saturate(extreme);
        from.integer(value) == to.integer(to.saturate(from.integer(value)))
    };
    !to.is_float() && !from.is_float() && fits(i128::MIN) && fits(i128::MAX)
}

/// Truncates or extends: whichever type is narrower decides how.
fn resize(to: Type, from: Type) -> Option<Op> {
    // A wider register gets the extension of `to`, which differs for a negative value made unsigned.
    if from.bits() < to.bits() && from.is_signed() && !to.is_signed() && to != U64 {
        return None;
    }
    Some(extend(if from.bits() < to.bits() { from } else { to }))
}

/// Extends the low bits that `ty` covers to the whole lane.
pub(super) fn extend(ty: Type) -> Op {
    by_type!((ty.bits(), ty.is_signed()), T => lanewise!(|a: T| a);
        (8, true) => i8, (8, _) => u8, (16, true) => i16, (16, _) => u16,
        (32, true) => i32, (32, _) => u32; u64)
}

impl Decoder<'_, '_> {
    pub(super) fn convert(&mut self) -> Result<()> {
        if self.flag("pack") {
            return self.pack_integers();
        }
        let (to, from) = (self.ty(&RESULTS)?, self.ty(&SOURCES)?);
        let ftz = (to == F32 || from == F32) && !to.is_packed() && to != TF32 && self.flag("ftz");
        let mode = Mode { from: from.element(), ftz, ..Mode::of(to) };
        if to.is_packed() || from.is_packed() || to == TF32 {
            return self.convert_to_narrow_format(to, from, mode);
        }
        let op = self.conversion(mode)?;
        self.next_operand()?;
        let d = self.target(to, Fit::Wider)?;
        self.next_operand()?;
        let a = self.value(from, Fit::Wider)?;
        self.emit(op, &[d, a]);
        Ok(())
    }

    fn conversion(&mut self, mut mode: Mode) -> Result<Op> {
        use Rounding::{Down, NearestEven, Up, Zero};
        let (to, from) = (mode.ty, mode.from);
        let has_bfloat = to == BF16 || from == BF16;
        self.ensure(
            !has_bfloat || to.bits().min(from.bits()) > 8,
            "there is no conversion between these types",
        )?;
        if !has_bfloat && !holds_all_of(to, from) && self.flag("sat") {
            mode.clamp = Clamp::Saturate;
        } else if from == F32 && matches!(to, F16 | BF16) && !mode.ftz {
            mode.clamp = self.narrowing_clamp();
        }
        // ptxas drops `.ftz` from a conversion to `.f16`.
        mode.ftz &= to != F16;
        if !to.is_float() && !from.is_float() {
            let plain = resize(to, from).filter(|_| mode.is_plain());
            return Ok(plain.unwrap_or(Op::Scalar(convert::integer_to_integer, mode)));
        }
        if from.is_float() && (!to.is_float() || to == from) {
            let integral = self.choice(&[("rni", NearestEven), ("rzi", Zero), ("rmi", Down), ("rpi", Up)]);
            self.ensure(integral.is_some() || to == from, "it needs an integer rounding mode")?;
            mode.rounding = integral.unwrap_or(NearestEven);
            return Ok(match (to, from, integral) {
                (S32, F32, Some(Zero)) => lanewise!(|a: f32| a as i32),
                (U32, F32, Some(Zero)) => lanewise!(|a: f32| a as u32),
                // ptxas makes these moves, which keep a NaN's payload.
                (F32 | F64, _, None) if mode.is_plain() => lanewise!(|a: u64| a),
                (.., None) => Op::Scalar(convert::float_to_float, mode),
                _ if to == from => Op::Scalar(convert::float_to_integral, mode),
                _ => Op::Scalar(convert::float_to_integer, mode),
            });
        }
        if !from.is_float() || to.bits() <= from.bits() || has_bfloat {
            let (rounding, may_omit) = (self.rounding(), from.is_float() && to.bits() >= from.bits());
            self.ensure(rounding.is_some() || may_omit, "it needs a rounding mode")?;
            mode.rounding = rounding.unwrap_or(NearestEven);
        }
        let has_new_clamp = !matches!(mode.clamp, Clamp::None | Clamp::Saturate);
        self.ensure(
            !has_new_clamp || matches!(mode.rounding, NearestEven | Zero),
            "it needs `.rn` or `.rz`",
        )?;
        Ok(match (to, from, mode.is_plain()) {
            (F32 | F64, U32 | U64 | S32 | S64, true) => by_float!(to, F => {
                by_type!(from, T => lanewise!(|a: T| a as F); U32 => u32, S32 => i32, S64 => i64; u64)
            }),
            (F32, F64, true) => lanewise!(|a: f64| a as f32),
            // ptxas makes this a shift, which keeps a NaN's payload.
            (F32, BF16, _) if !mode.ftz => lanewise!(|a: u32| a << 16),
            (F64, F32, true) => lanewise!(|a: f32| f64::from(a)),
            _ if from.is_float() => Op::Scalar(convert::float_to_float, mode),
            _ => Op::Scalar(convert::integer_to_float, mode),
        })
    }

    fn narrowing_clamp(&mut self) -> Clamp {
        match (self.flag("satfinite"), self.flag("relu")) {
            (false, false) => Clamp::None,
            (false, true) => Clamp::Relu,
            (true, false) => Clamp::Finite,
            (true, true) => Clamp::FiniteRelu,
        }
    }

    /// The forms for tensor cores: pairs, 8-bit floats and `.tf32`.
    fn convert_to_narrow_format(&mut self, to: Type, from: Type, mut mode: Mode) -> Result<()> {
        let (f, sources): (ScalarFn, _) = match (to, from) {
            (TF32, F32) => (convert::to_tf32, 1),
            (F16x2 | BF16x2 | E4M3x2 | E5M2x2, F32) => (convert::float_pair, 2),
            (E4M3x2 | E5M2x2, F16x2) | (F16x2, E4M3x2 | E5M2x2) => (convert::packed_to_packed, 1),
            _ => return Err(self.unsupported("there is no conversion between these types")),
        };
        let roundings =
            [("rn", Rounding::NearestEven), ("rz", Rounding::Zero), ("rna", Rounding::NearestAway)];
        let allowed = match (to, from) {
            (TF32, _) => 3,
            (F16x2 | BF16x2, F32) => 2,
            _ => 1,
        };
        mode.rounding = self.required(&roundings[..allowed])?;
        mode.clamp = self.narrowing_clamp();
        let is_finite = matches!(mode.clamp, Clamp::Finite | Clamp::FiniteRelu);
        self.ensure(is_finite || mode.ty.bits() > 8, "it needs `.satfinite`")?;
        self.ensure(!is_finite || mode.from.bits() > 8, "`.satfinite` does not fit")?;
        if mode.rounding == Rounding::NearestAway {
            self.ensure(matches!(mode.clamp, Clamp::None | Clamp::Finite), "`.relu` does not fit")?;
        }
        self.operate(Op::Scalar(f, mode), to, &[from; 2][..sources])
    }

    fn pack_integers(&mut self) -> Result<()> {
        self.required_flag("sat")?;
        let ty = self.ty(&[U16, S16, U8, S8, U4, S4, U2, S2])?;
        self.ty(&[S32])?;
        let op = Op::Scalar(convert::pack_integers, Mode::of(ty));
        if ty.bits() == 16 {
            return self.operate(op, U32, &[S32, S32]);
        }
        self.ty(&[B32])?;
        self.operate(op, U32, &[S32, S32, B32])
    }
}
