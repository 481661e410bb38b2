//! Integer arithmetic.

use super::Decoder;
use crate::error::Result;
use crate::ir::{Op, Operand, ScalarFn};
use crate::numeric::{Clamp, Mode, bits};
use crate::syntax::Type::{self, *};

pub(super) const INTEGERS: [Type; 6] = [U16, U32, U64, S16, S32, S64];
const WITH_PAIRS: [Type; 8] = [U16, U32, U64, S16, S32, S64, U16x2, S16x2];
const WORDS: [Type; 4] = [U32, U64, S32, S64];

/// The low bits of a sum do not depend on the high ones, so this serves every width.
pub(super) fn add() -> Op {
    lanewise!(|a: u64, b: u64| a.wrapping_add(b))
}

pub(super) fn subtract() -> Op {
    lanewise!(|a: u64, b: u64| a.wrapping_sub(b))
}

/// `f` on a scalar type, or on each half of a packed one.
pub(super) fn on_elements(ty: Type, f: ScalarFn, mode: Mode) -> Op {
    if ty.is_packed() { Op::Packed(f, mode) } else { Op::Scalar(f, mode) }
}

fn saturating_add() -> Op {
    lanewise!(|a: i32, b: i32| a.saturating_add(b))
}

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Low,
    High,
    Wide,
}

impl Decoder<'_, '_> {
    pub(super) fn add(&mut self) -> Result<()> {
        let opcode = self.statement.opcode;
        let (subtracts, carry_in, carry_out) = (opcode.starts_with('s'), opcode.len() == 4, self.flag("cc"));
        if carry_in || carry_out {
            let ty = self.ty(if carry_out { &WORDS } else { &INTEGERS })?;
            let [d, a, b, _] = self.read_operands(ty, &[ty, ty])?;
            self.add_with_carry(Mode::of(ty).with_code(subtracts), [d, a, b], carry_in, carry_out);
            return Ok(());
        }
        let ty = self.ty(if subtracts { &INTEGERS } else { &WITH_PAIRS })?;
        let op = match (subtracts, ty == S32 && self.flag("sat")) {
            _ if ty.is_packed() => Op::Packed(|_, a, b, _| a.wrapping_add(b), Mode::of(ty)),
            (false, false) => add(),
            (true, false) => subtract(),
            (false, true) => saturating_add(),
            (true, true) => lanewise!(|a: i32, b: i32| a.saturating_sub(b)),
        };
        self.operate(op, ty, &[ty, ty])
    }

    /// An addition, or with a nonzero code in `mode` a subtraction, through the carry flag. As in ptxas's
    /// code, a subtraction adds the complement, so a borrow clears the flag. The PTX ISA says that it sets
    /// it, which differs only where `addc` follows `sub.cc`.
    fn add_with_carry(&mut self, mode: Mode, [d, a, b]: [Operand; 3], carry_in: bool, carry_out: bool) {
        fn exact(mode: Mode, a: u64, b: u64, carry: u64) -> i128 {
            let b = if mode.code != 0 { !b } else { b };
            [mode.ty.truncate(a), mode.ty.truncate(b), carry & 1].map(i128::from).iter().sum()
        }
        let flag = self.carry.unwrap_or_else(|| self.temporary());
        self.carry = Some(flag);
        let incoming = if carry_in { flag } else { self.literal(mode.code.into()) };
        let carries: ScalarFn = |mode, a, b, c| (exact(mode, a, b, c) >> mode.ty.bits() != 0).into();
        let outgoing = carry_out.then(|| self.compute(Op::Scalar(carries, mode), &[a, b, incoming]));
        self.emit(Op::Scalar(|mode, a, b, c| exact(mode, a, b, c) as u64, mode), &[d, a, b, incoming]);
        if let Some(outgoing) = outgoing {
            self.copy(flag, outgoing);
        }
    }

    pub(super) fn multiply(&mut self) -> Result<()> {
        let opcode = self.statement.opcode;
        let (adds, is_24_bit, carry_in) =
            (opcode.starts_with("mad"), opcode.ends_with("24"), opcode == "madc");
        let carry_out = adds && !is_24_bit && self.flag("cc");
        let carries = carry_in || carry_out;
        let parts = [("lo", Part::Low), ("hi", Part::High), ("wide", Part::Wide)];
        let part = self.required(&parts[..if carries || is_24_bit { 2 } else { 3 }])?;
        let ty = self.ty(match part {
            _ if is_24_bit => &[U32, S32],
            _ if carry_out => &WORDS,
            Part::Wide => &[U16, U32, S16, S32],
            _ => &INTEGERS,
        })?;
        let result = match (part, ty) {
            (Part::Wide, U16 | S16) => U32,
            (Part::Wide, _) => U64,
            _ => ty,
        };
        let product = match (part, ty) {
            _ if is_24_bit => Op::Scalar(product_24, Mode::of(ty).with_code(part == Part::High)),
            (Part::Low, U64 | S64) => lanewise!(|a: u64, b: u64| a.wrapping_mul(b)),
            (Part::Low, _) | (Part::Wide, U32) => lanewise!(|a: u32, b: u32| u64::from(a) * u64::from(b)),
            (Part::Wide, S32) => lanewise!(|a: i32, b: i32| i64::from(a) * i64::from(b)),
            (Part::Wide, U16) => lanewise!(|a: u16, b: u16| u32::from(a) * u32::from(b)),
            (Part::Wide, _) => lanewise!(|a: i16, b: i16| i32::from(a) * i32::from(b)),
            (Part::High, _) => by_integer!(ty, T => lanewise!(|a: T, b: T| {
                (i128::from(a).wrapping_mul(i128::from(b)) >> T::BITS) as u64
            })),
        };
        if !adds {
            return self.operate(product, result, &[ty, ty]);
        }
        let [d, a, b, c] = self.read_operands(result, &[ty, ty, result])?;
        let product = self.compute(product, &[a, b]);
        if carries {
            self.add_with_carry(Mode::of(ty), [d, product, c], carry_in, carry_out);
        } else {
            let saturates = part == Part::High && ty == S32 && self.flag("sat");
            self.emit(if saturates { saturating_add() } else { add() }, &[d, product, c]);
        }
        Ok(())
    }

    pub(super) fn integer_operation(&mut self) -> Result<()> {
        let opcode = self.statement.opcode;
        let ty = self.ty(if matches!(opcode, "neg" | "abs") { &[S16, S32, S64] } else { &INTEGERS })?;
        // The PTX ISA leaves division by zero unspecified. All ones is easy to notice.
        let (op, sources) = match opcode {
            "div" => {
                (by_integer!(ty, T => lanewise!(|a: T, b: T| if b == 0 { !0 } else { a.wrapping_div(b) })), 2)
            }
            "rem" => {
                (by_integer!(ty, T => lanewise!(|a: T, b: T| if b == 0 { !0 } else { a.wrapping_rem(b) })), 2)
            }
            "neg" => (lanewise!(|a: u64| a.wrapping_neg()), 1),
            "abs" => (by_type!(ty, T => lanewise!(|a: T| a.wrapping_abs()); S16 => i16, S32 => i32; i64), 1),
            _ => {
                let sad: ScalarFn =
                    |m, a, b, c| c.wrapping_add(m.ty.integer(a).abs_diff(m.ty.integer(b)) as u64);
                (Op::Scalar(sad, Mode::of(ty)), 3)
            }
        };
        self.operate(op, ty, &[ty; 3][..sources])
    }

    pub(super) fn integer_extremum(&mut self) -> Result<()> {
        fn extremum(mode: Mode, a: u64, b: u64, _: u64) -> u64 {
            let (a, b) = (mode.ty.integer(a), mode.ty.integer(b));
            let chosen = if mode.code != 0 { a.max(b) } else { a.min(b) };
            if mode.clamp == Clamp::Relu { chosen.max(0) as u64 } else { chosen as u64 }
        }
        let (is_max, ty) = (self.statement.opcode == "max", self.ty(&WITH_PAIRS)?);
        let mode = Mode::of(ty).with_code(is_max);
        let op = if matches!(ty, S32 | S16x2) && self.flag("relu") {
            on_elements(ty, extremum, Mode { clamp: Clamp::Relu, ..mode })
        } else if ty.is_packed() {
            Op::Packed(extremum, mode)
        } else if is_max {
            by_integer!(ty, T => lanewise!(|a: T, b: T| a.max(b)))
        } else {
            by_integer!(ty, T => lanewise!(|a: T, b: T| a.min(b)))
        };
        self.operate(op, ty, &[ty, ty])
    }

    /// `vabsdiff2` and `vabsdiff4`, the only video instructions that CUDA's headers still use.
    pub(super) fn absolute_differences(&mut self) -> Result<()> {
        let (unsigned, signed) = if self.statement.opcode == "vabsdiff2" { (U16, S16) } else { (U8, S8) };
        let mut element = || self.ty(&[U32, S32]).map(|ty| if ty == U32 { unsigned } else { signed });
        let (ty, from, other) = (element()?, element()?, element()?);
        let mut mode = Mode { from, ..Mode::of(ty) }.with_code(other.is_signed());
        let f: ScalarFn = if self.flag("add") {
            bits::sum_of_differences
        } else {
            mode.clamp = if self.flag("sat") { Clamp::Saturate } else { Clamp::None };
            bits::differences
        };
        self.operate(Op::Scalar(f, mode), U32, &[U32; 3])
    }

    pub(super) fn dot_product(&mut self) -> Result<()> {
        let is_two_way = self.statement.opcode == "dp2a";
        let first_byte: u8 = if is_two_way { self.required(&[("lo", 0), ("hi", 2)])? } else { 0 };
        let from = match (self.ty(&[U32, S32])?, is_two_way) {
            (U32, false) => U8,
            (_, false) => S8,
            (U32, true) => U16,
            (_, true) => S16,
        };
        let bytes = if self.ty(&[U32, S32])? == U32 { U8 } else { S8 };
        let mode = Mode { from, ..Mode::of(bytes) }.with_code(first_byte);
        self.operate(Op::Scalar(bits::dot_product, mode), U32, &[U32; 3])
    }
}

/// The 48-bit product of two 24-bit values; a nonzero code asks for its high 32 bits.
fn product_24(mode: Mode, a: u64, b: u64, _: u64) -> u64 {
    let [a, b] = [a, b].map(|lane| mode.ty.integer(lane << 8) >> 8);
    ((a * b) >> (16 * mode.code)) as u64
}
