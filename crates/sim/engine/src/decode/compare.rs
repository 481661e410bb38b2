//! Comparisons and selection.

use std::cmp::Ordering;

use super::integer::on_elements;
use super::{Decoder, bits};
use crate::error::Result;
use crate::ir::{Op, Operand, ScalarFn};
use crate::numeric::{Mode, Rounding, float};
use crate::syntax::Class;
use crate::syntax::Type::{self, *};

// A comparison is the set of outcomes for which it holds.
const LESS: u8 = 1;
const EQUAL: u8 = 2;
const GREATER: u8 = 4;
const UNORDERED: u8 = 8;

const SELECTABLE: [Type; 11] = [B16, B32, B64, U16, U32, U64, S16, S32, S64, F32, F64];
const COMPARABLE: [Type; 15] =
    [B16, B32, B64, U16, U32, U64, S16, S32, S64, F32, F64, F16, F16x2, BF16, BF16x2];

fn outcomes(word: &str, class: Class) -> Option<u8> {
    Some(match (word, class) {
        ("eq", _) => EQUAL,
        ("ne", _) => LESS | GREATER,
        (_, Class::Bits) => return None,
        ("lt", _) | ("lo", Class::Unsigned) => LESS,
        ("le", _) | ("ls", Class::Unsigned) => LESS | EQUAL,
        ("gt", _) | ("hi", Class::Unsigned) => GREATER,
        ("ge", _) | ("hs", Class::Unsigned) => GREATER | EQUAL,
        ("num", Class::Float) => LESS | EQUAL | GREATER,
        ("nan", Class::Float) => UNORDERED,
        ("equ" | "neu" | "ltu" | "leu" | "gtu" | "geu", Class::Float) => {
            outcomes(&word[..2], class)? | UNORDERED
        }
        _ => return None,
    })
}

fn compare_floats(mode: Mode, a: u64, b: u64, _: u64) -> u64 {
    let outcome = match mode.value(a).partial_cmp(&mode.value(b)) {
        Some(Ordering::Less) => LESS,
        Some(Ordering::Equal) => EQUAL,
        Some(Ordering::Greater) => GREATER,
        None => UNORDERED,
    };
    (mode.code & outcome != 0).into()
}

/// The operation for a canonical comparison: the caller has turned `>` and `>=` round by swapping the
/// operands.
fn comparison(ty: Type, mode: Mode) -> Op {
    const AT_MOST: u8 = LESS | EQUAL;
    const NOT_AT_LEAST: u8 = LESS | UNORDERED;
    const NOT_GREATER: u8 = LESS | EQUAL | UNORDERED;
    const NOT_EQUAL: u8 = LESS | GREATER | UNORDERED;
    if !ty.is_float() {
        return match mode.code {
            EQUAL => by_integer!(ty, T => lanewise!(|a: T, b: T| a == b)),
            LESS => by_integer!(ty, T => lanewise!(|a: T, b: T| a < b)),
            AT_MOST => by_integer!(ty, T => lanewise!(|a: T, b: T| a <= b)),
            _ => by_integer!(ty, T => lanewise!(|a: T, b: T| a != b)),
        };
    }
    match mode.code {
        _ if mode.ftz || mode.ty.bits() == 16 => on_elements(ty, compare_floats, mode),
        EQUAL => by_float!(ty, T => lanewise!(|a: T, b: T| a == b)),
        NOT_EQUAL => by_float!(ty, T => lanewise!(|a: T, b: T| a != b)),
        LESS => by_float!(ty, T => lanewise!(|a: T, b: T| a < b)),
        AT_MOST => by_float!(ty, T => lanewise!(|a: T, b: T| a <= b)),
        NOT_AT_LEAST => by_float!(ty, T => lanewise!(|a: T, b: T| u64::from(a >= b) ^ 1)),
        NOT_GREATER => by_float!(ty, T => lanewise!(|a: T, b: T| u64::from(a > b) ^ 1)),
        _ => Op::Scalar(compare_floats, mode),
    }
}

/// Operands: result, value if true, value if false, predicate.
fn select() -> Op {
    lanewise!(|a: u64, b: u64, c: bool| if c { a } else { b })
}

impl Decoder<'_, '_> {
    pub(super) fn compare(&mut self) -> Result<()> {
        let is_set = self.statement.opcode == "set";
        let result =
            if is_set { self.ty(&[U16, S16, U32, S32, F32, F16, F16x2, BF16, BF16x2])? } else { Pred };
        let ty = self.ty(&COMPARABLE)?;
        let types_fit = match result {
            Pred | U32 | S32 => true,
            U16 | S16 => matches!(ty, F16 | BF16),
            F32 => !matches!(ty.element(), F16 | BF16),
            F16 => !ty.is_packed() && ty != BF16,
            BF16 => !ty.is_packed(),
            _ => ty == result,
        };
        self.ensure(types_fit, "the two types do not go together")?;
        let holds = self.modifier(|word| outcomes(word, ty.class()));
        let mut holds = holds.ok_or_else(|| self.unsupported("it needs a comparison that fits the type"))?;
        let combine = self.choice(&[("and", bits::and()), ("or", bits::or()), ("xor", bits::xor())]);
        let d = self.destination(result)?;
        let second = if is_set || matches!(ty, F16 | BF16) { None } else { self.second_destination()? };
        let mut sources = [self.source(ty)?, self.source(ty)?];
        if holds & (LESS | GREATER) == GREATER {
            holds ^= LESS | GREATER;
            sources.reverse();
        }
        let mode = if result == BF16 { Mode::of(ty) } else { self.flushing_mode(ty) };
        let op = comparison(ty, mode.with_code(holds));
        if !is_set && combine.is_none() && second.is_none() {
            self.emit(op, &[d, sources[0], sources[1]]);
            return Ok(());
        }
        let first = self.compute(op, &sources);
        // A packed comparison has a result for each half; otherwise the second is the first's complement.
        let other = if ty.is_packed() { lanewise!(|a: u64| a >> 16) } else { bits::not() };
        let mut truths = [first, self.compute(other, &[first])];
        if let Some(combine) = combine {
            let c = self.source(Pred)?;
            truths = truths.map(|truth| self.compute(combine, &[truth, c]));
        }
        if is_set {
            self.write_truths(d, result, truths, ty.is_packed());
            return Ok(());
        }
        self.copy_guard();
        self.copy(d, truths[0]);
        second.into_iter().for_each(|second| self.copy(second, truths[1]));
        Ok(())
    }

    /// `set` writes 1.0 or all ones for true.
    fn write_truths(&mut self, d: Operand, result: Type, truths: [Operand; 2], is_packed: bool) {
        let one =
            if result.is_float() { float::narrow(result.element(), 1.0, Rounding::NearestEven) } else { !0 };
        let one = self.literal(one);
        if is_packed {
            let [low, high] = truths.map(|truth| self.compute(select(), &[one, Operand::ZERO, truth]));
            self.emit(super::movement::join(16), &[d, low, high]);
        } else {
            self.emit(select(), &[d, one, Operand::ZERO, truths[0]]);
        }
    }

    pub(super) fn select(&mut self) -> Result<()> {
        let ty = self.ty(&SELECTABLE)?;
        if self.statement.opcode == "selp" {
            return self.operate(select(), ty, &[ty, ty, Pred]);
        }
        let test = self.ty(&[S32, F32])?;
        let f: ScalarFn = match test {
            S32 => |_, a, b, c| if c as i32 >= 0 { a } else { b },
            _ => |mode, a, b, c| if mode.value(c) >= 0.0 { a } else { b },
        };
        let mode = self.flushing_mode(test);
        self.operate(Op::Scalar(f, mode), ty, &[ty, ty, test])
    }

    pub(super) fn classify(&mut self) -> Result<()> {
        let tests: [(_, ScalarFn); 6] = [
            ("finite", |m, a, _, _| m.value(a).is_finite().into()),
            ("infinite", |m, a, _, _| m.value(a).is_infinite().into()),
            ("number", |m, a, _, _| (!m.value(a).is_nan()).into()),
            ("notanumber", |m, a, _, _| m.value(a).is_nan().into()),
            // The PTX ISA counts both zeros as normal.
            ("normal", |m, a, _, _| (m.value(a).is_finite() && !float::is_subnormal(m.ty, a)).into()),
            ("subnormal", |m, a, _, _| float::is_subnormal(m.ty, a).into()),
        ];
        let (f, ty) = (self.required(&tests)?, self.ty(&[F32, F64])?);
        self.operate(Op::Scalar(f, Mode::of(ty)), Pred, &[ty])
    }
}
