//! Logic, shifts and bit fields.

use super::Decoder;
use crate::error::Result;
use crate::ir::{Op, ScalarFn};
use crate::numeric::{Mode, bits};
use crate::syntax::Type::*;

pub(super) fn and() -> Op {
    lanewise!(|a: u64, b: u64| a & b)
}

pub(super) fn or() -> Op {
    lanewise!(|a: u64, b: u64| a | b)
}

pub(super) fn xor() -> Op {
    lanewise!(|a: u64, b: u64| a ^ b)
}

pub(super) fn not() -> Op {
    lanewise!(|a: u64| !a)
}

const LIMITS: [(&str, bool); 2] = [("clamp", true), ("wrap", false)];

impl Decoder<'_, '_> {
    pub(super) fn logic(&mut self) -> Result<()> {
        let opcode = self.statement.opcode;
        let ty = self.ty(&[B16, B32, B64, Pred][..if opcode == "cnot" { 3 } else { 4 }])?;
        match opcode {
            "and" => {
                let operands @ [d, _, b, _] = self.read_operands(ty, &[ty, ty])?;
                if b.is_constant() && self.out.function.constants[b.index()][0] as i32 == -4 {
                    self.address_facts.rounded_down.push(d);
                }
                self.emit(and(), &operands);
                Ok(())
            }
            "or" => self.operate(or(), ty, &[ty, ty]),
            "xor" => self.operate(xor(), ty, &[ty, ty]),
            "not" => self.operate(not(), ty, &[ty]),
            _ => {
                self.operate(Op::Scalar(|m, a, _, _| (m.ty.truncate(a) == 0).into(), Mode::of(ty)), ty, &[ty])
            }
        }
    }

    pub(super) fn lop3(&mut self) -> Result<()> {
        let combine = self.choice(&[("and", and()), ("or", or())]);
        let ty = self.ty(&[B32])?;
        let (d, predicate) = (self.destination(ty)?, self.second_destination()?);
        self.ensure(
            combine.is_some() == predicate.is_some(),
            "`.and` and `.or` go with a second destination",
        )?;
        let operands = [d, self.source(ty)?, self.source(ty)?, self.source(ty)?];
        let table = self.immediate()? as u8;
        self.emit(Op::Scalar(bits::lookup, Mode::of(ty).with_code(table)), &operands);
        if let Some((combine, predicate)) = combine.zip(predicate) {
            let (is_nonzero, other) = (self.compute(lanewise!(|a: u32| a != 0), &[d]), self.source(Pred)?);
            self.emit(combine, &[predicate, is_nonzero, other]);
        }
        Ok(())
    }

    pub(super) fn shift(&mut self) -> Result<()> {
        let is_left = self.statement.opcode == "shl";
        let ty = self.ty(&[B16, B32, B64, U16, U32, U64, S16, S32, S64][..if is_left { 3 } else { 9 }])?;
        let op = if is_left {
            lanewise!(|a: u64, b: u32| a.unbounded_shl(b))
        } else {
            by_integer!(ty, T => lanewise!(|a: T, b: u32| a.unbounded_shr(b)))
        };
        self.operate(op, ty, &[ty, U32])
    }

    pub(super) fn funnel_shift(&mut self) -> Result<()> {
        #[inline(always)]
        fn join(low: u32, high: u32) -> u64 {
            u64::from(high) << 32 | u64::from(low)
        }
        let op = match (self.required(&[("l", true), ("r", false)])?, self.required(&LIMITS)?) {
            (true, true) => lanewise!(|a: u32, b: u32, c: u32| join(a, b) << c.min(32) >> 32),
            (true, false) => lanewise!(|a: u32, b: u32, c: u32| join(a, b) << (c & 31) >> 32),
            (false, true) => lanewise!(|a: u32, b: u32, c: u32| join(a, b) >> c.min(32)),
            (false, false) => lanewise!(|a: u32, b: u32, c: u32| join(a, b) >> (c & 31)),
        };
        let ty = self.ty(&[B32])?;
        self.operate(op, ty, &[ty, ty, U32])
    }

    pub(super) fn scan_bits(&mut self) -> Result<()> {
        let opcode = self.statement.opcode;
        let ty = self.ty(if opcode == "bfind" { &[U32, U64, S32, S64] } else { &[B32, B64] })?;
        let (op, result) = match opcode {
            "popc" => (by_type!(ty, T => lanewise!(|a: T| a.count_ones()); B32 => u32; u64), U32),
            "clz" => (by_type!(ty, T => lanewise!(|a: T| a.leading_zeros()); B32 => u32; u64), U32),
            "brev" => (by_type!(ty, T => lanewise!(|a: T| a.reverse_bits()); B32 => u32; u64), ty),
            _ => (Op::Scalar(bits::find_top_bit, Mode::of(ty).with_code(self.flag("shiftamt"))), U32),
        };
        self.operate(op, result, &[ty])
    }

    pub(super) fn bit_field(&mut self) -> Result<()> {
        let opcode = self.statement.opcode;
        let ty = self.ty(match opcode {
            "bfe" => &[U32, U64, S32, S64],
            "bfi" => &[B32, B64],
            "szext" => &[U32, S32],
            _ => &[B32],
        })?;
        let mode = Mode::of(ty);
        match opcode {
            "fns" => self.operate(Op::Scalar(bits::find_nth_set, mode), ty, &[ty; 3]),
            "bfe" | "bfi" => {
                let [d, a, b, _] = self.read_operands(ty, &[ty; 2][..if opcode == "bfi" { 2 } else { 1 }])?;
                let position = self.checked_source(|position| position < 256)?;
                let length = self.checked_source(|length| length < 256)?;
                if opcode == "bfe" {
                    self.emit(Op::Scalar(bits::extract, mode), &[d, a, position, length]);
                } else {
                    let field = self.compute(super::movement::join(32), &[position, length]);
                    self.emit(Op::Scalar(bits::insert, mode), &[d, a, b, field]);
                }
                Ok(())
            }
            _ => {
                let f: ScalarFn = if opcode == "bmsk" { bits::field_mask } else { bits::extend };
                let clamps = self.required(&LIMITS)?;
                self.operate(Op::Scalar(f, mode.with_code(clamps)), ty, &[ty, U32])
            }
        }
    }

    pub(super) fn permute(&mut self) -> Result<()> {
        let ty = self.ty(&[B32])?;
        let op = match self.modifier(|word| bits::PERMUTATIONS.iter().position(|mode| mode.0 == word)) {
            Some(index) => Op::Scalar(bits::permute_by_mode, Mode::of(ty).with_code(index as u8)),
            None => lanewise!(|a: u32, b: u32, c: u32| bits::permute(a, b, c)),
        };
        self.operate(op, ty, &[ty; 3])
    }
}
