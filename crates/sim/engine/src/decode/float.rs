//! Floating-point arithmetic.
//!
//! An approximate form gives the correctly rounded value, which is within any bound that the PTX ISA states.

use super::Decoder;
use super::integer::on_elements;
use crate::error::Result;
use crate::ir::{Op, Operand, ScalarFn};
use crate::numeric::{Clamp, Mode, Rounding, convert, float};
use crate::syntax::Type::{self, *};

pub(super) const FLOATS: [Type; 6] = [F32, F64, F16, F16x2, BF16, BF16x2];

impl Decoder<'_, '_> {
    /// The mode of an operation on `ty`, with `.ftz` if the type has it.
    pub(super) fn flushing_mode(&mut self, ty: Type) -> Mode {
        Mode { ftz: matches!(ty, F32 | F32x2 | F16 | F16x2) && self.flag("ftz"), ..Mode::of(ty) }
    }

    pub(super) fn float_arithmetic(&mut self) -> Result<()> {
        let opcode = self.statement.opcode;
        let types = [F32, F64, F16, F16x2, BF16, BF16x2, F32x2];
        let ty = self.ty(if matches!(opcode, "div" | "mad") { &types[..2] } else { &types })?;
        // In mixed precision, the sources but the last have 16 bits.
        let is_mixed =
            ty == F32 && matches!(opcode, "add" | "sub" | "fma") && self.statement.modifiers.types() == 2;
        let narrow = if is_mixed { self.ty(&[F16, BF16])? } else { ty };
        let mut mode = if is_mixed { Mode::of(ty) } else { self.flushing_mode(ty) };
        if opcode == "div" && ty == F32 {
            let forms: [(_, ScalarFn); 2] =
                [("approx", float::divide_approximately), ("full", float::divide)];
            if let Some(f) = self.choice(&forms) {
                return self.operate(Op::Scalar(f, mode), ty, &[ty, ty]);
            }
        }
        let (is_fused, is_half) = (matches!(opcode, "fma" | "mad"), mode.ty.bits() == 16);
        let rounding = if is_half && !(is_fused && mode.ty == BF16) {
            self.flag("rn").then_some(Rounding::NearestEven)
        } else {
            self.rounding()
        };
        self.ensure(rounding.is_some() || !(is_fused || opcode == "div"), "it needs a rounding mode")?;
        mode.rounding = rounding.unwrap_or(Rounding::NearestEven);
        if opcode != "div" && matches!(ty, F32 | F16 | F16x2) && self.flag("sat") {
            mode.clamp = Clamp::Saturate;
        } else if is_fused && is_half && self.flag("relu") {
            mode.clamp = Clamp::Relu;
        }
        let (native, general): (_, ScalarFn) = match opcode {
            "add" => (by_float!(ty, T => lanewise!(|a: T, b: T| a + b)), float::add),
            "sub" => (by_float!(ty, T => lanewise!(|a: T, b: T| a - b)), float::subtract),
            "mul" => (by_float!(ty, T => lanewise!(|a: T, b: T| a * b)), float::multiply),
            "div" => (by_float!(ty, T => lanewise!(|a: T, b: T| a / b)), float::divide),
            _ => {
                (by_float!(ty, T => lanewise!(|a: T, b: T, c: T| a.mul_add(b, c))), float::fused_multiply_add)
            }
        };
        let op =
            if mode.is_plain() && matches!(ty, F32 | F64) { native } else { on_elements(ty, general, mode) };
        let sources = &[narrow, narrow, ty][usize::from(!is_fused)..];
        let mut operands = self.read_operands(ty, sources)?;
        if is_mixed {
            let widen = Op::Scalar(convert::float_to_float, Mode { from: narrow, ..Mode::of(F32) });
            for operand in &mut operands[1..sources.len()] {
                *operand = self.compute(widen, &[*operand]);
            }
        }
        self.emit(op, &operands);
        Ok(())
    }

    pub(super) fn float_sign(&mut self) -> Result<()> {
        let ty = self.ty(&FLOATS)?;
        let mode = self.flushing_mode(ty);
        let op = match (self.statement.opcode, ty, mode.ftz) {
            ("neg", F32, false) => lanewise!(|a: f32| -a),
            ("abs", F32, false) => lanewise!(|a: f32| a.abs()),
            ("neg", ..) => on_elements(ty, float::negate, mode),
            _ => on_elements(ty, float::absolute, mode),
        };
        self.operate(op, ty, &[ty])
    }

    pub(super) fn float_extremum(&mut self) -> Result<()> {
        let ty = self.ty(&FLOATS)?;
        let mut mode = self.flushing_mode(ty);
        if self.statement.opcode == "max" {
            mode.code |= float::MAXIMUM;
        }
        if ty != F64 && self.flag("NaN") {
            mode.code |= float::PROPAGATE_NAN;
        }
        if ty != F64 && self.flag("xorsign") {
            self.required_flag("abs")?;
            mode.code |= float::XOR_SIGN;
        }
        let op = on_elements(ty, float::extremum, mode);
        let mut operands = self.read_operands(ty, &[ty, ty])?;
        let [d, a, b, _] = operands;
        if ty == F32 && mode.code & float::XOR_SIGN == 0 && self.lexer.is(',') {
            self.require("three-sources")?;
            let mut sources = [a, b, self.source(ty)?];
            if self.flag("abs") {
                sources = sources.map(|source| self.compute(lanewise!(|a: f32| a.abs()), &[source]));
            }
            operands = [d, self.compute(op, &sources[..2]), sources[2], Operand::ZERO];
        }
        self.emit(op, &operands);
        Ok(())
    }

    pub(super) fn float_root(&mut self) -> Result<()> {
        let (opcode, ty) = (self.statement.opcode, self.ty(&[F32, F64])?);
        let mut mode = Mode { ftz: (ty == F32 || opcode != "sqrt") && self.flag("ftz"), ..Mode::of(ty) };
        let is_approximate_f64 = ty == F64 && mode.ftz && self.flag("approx");
        if opcode == "rsqrt" && !is_approximate_f64 {
            self.required_flag("approx")?;
        } else if !(is_approximate_f64 || (ty == F32 && self.flag("approx"))) {
            mode.rounding = self.rounding().ok_or_else(|| self.unsupported("it needs a rounding mode"))?;
            // ptxas calls the same routine for a rounded `rcp.f64` with and without `.ftz`.
            mode.ftz &= ty == F32;
        }
        let op = match opcode {
            "rcp" if is_approximate_f64 => {
                Op::Scalar(|mode, a, _, _| float::approximate_f64(mode, a, f64::recip), mode)
            }
            _ if is_approximate_f64 => {
                Op::Scalar(|mode, a, _, _| float::approximate_f64(mode, a, |x| x.sqrt().recip()), mode)
            }
            "rcp" if mode.is_plain() => by_float!(ty, T => lanewise!(|a: T| a.recip())),
            "rcp" => Op::Scalar(float::reciprocal, mode),
            "sqrt" if mode.is_plain() => by_float!(ty, T => lanewise!(|a: T| a.sqrt())),
            "sqrt" => Op::Scalar(float::square_root, mode),
            _ => Op::Scalar(|mode, a, _, _| mode.round(mode.value(a).sqrt().recip()), mode),
        };
        self.operate(op, ty, &[ty])
    }

    pub(super) fn transcendental(&mut self) -> Result<()> {
        let opcode = self.statement.opcode;
        self.required_flag("approx")?;
        let ty = self.ty(if matches!(opcode, "ex2" | "tanh") {
            &[F32, F16, F16x2, BF16, BF16x2]
        } else {
            &[F32]
        })?;
        let mut mode = Mode { ftz: opcode != "tanh" && ty == F32 && self.flag("ftz"), ..Mode::of(ty) };
        if mode.ty == BF16 && opcode == "ex2" {
            self.required_flag("ftz")?;
            mode.ftz = true;
        }
        let f: ScalarFn = match opcode {
            "sin" => |mode, a, _, _| mode.round(mode.value(a).sin()),
            "cos" => |mode, a, _, _| mode.round(mode.value(a).cos()),
            "lg2" => |mode, a, _, _| mode.round(mode.value(a).log2()),
            "ex2" => |mode, a, _, _| mode.round(mode.value(a).exp2()),
            _ => |mode, a, _, _| mode.round(mode.value(a).tanh()),
        };
        self.operate(on_elements(ty, f, mode), ty, &[ty])
    }

    /// Unlike C's `copysign`, it takes the sign from the first source.
    pub(super) fn copysign(&mut self) -> Result<()> {
        let ty = self.ty(&[F32, F64])?;
        let op =
            by_type!(ty, T => lanewise!(|a: T, b: T| a & !(T::MAX >> 1) | b & T::MAX >> 1); F32 => u32; u64);
        self.operate(op, ty, &[ty, ty])
    }
}
