//! Arithmetic and conversions that take more than one plain instruction.

use inkwell::values::{BasicValue, FastMathFlags, InstructionOpcode as Op, InstructionValue};
use rustc_codegen_ssa::common::{IntPredicate, RealPredicate};
use rustc_codegen_ssa::traits::*;

use super::Builder;
use crate::llvm::{Node, Type, Value};

/// What is known of an integer operation.
#[derive(Clone, Copy)]
pub(super) enum Promise {
    FitsSigned,
    FitsUnsigned,
    Exact,
    Disjoint,
}

/// `fadd_algebraic` and its kin: any rewrite that holds for real numbers, but NaN and infinity stay defined.
pub(super) const ALGEBRAIC: FastMathFlags = FastMathFlags::AllowReassoc
    .union(FastMathFlags::AllowContract)
    .union(FastMathFlags::AllowReciprocal)
    .union(FastMathFlags::NoSignedZeros);

impl<'ll> Builder<'_, '_, 'll, '_> {
    pub(super) fn promising(
        &mut self,
        opcode: Op,
        promises: &[Promise],
        lhs: Value<'ll>,
        rhs: Value<'ll>,
    ) -> Value<'ll> {
        let value = self.ll.binary(opcode, lhs, rhs);
        // Constant operands fold, and leave no instruction to mark.
        if let Some(instruction) = value.as_instruction_value() {
            for promise in promises {
                let set = match promise {
                    Promise::FitsSigned => InstructionValue::set_no_signed_wrap_flag,
                    Promise::FitsUnsigned => InstructionValue::set_no_unsigned_wrap_flag,
                    Promise::Exact => InstructionValue::set_exact_flag,
                    Promise::Disjoint => InstructionValue::set_disjoint_flag,
                };
                set(instruction, true).expect("the opcode takes this flag");
            }
        }
        value
    }

    pub(crate) fn relaxed(&mut self, value: Value<'ll>, flags: FastMathFlags) -> Value<'ll> {
        if let Some(instruction) = value.as_instruction_value() {
            instruction.set_fast_math_flags(flags).expect("it is a float operation");
        }
        value
    }

    pub(super) fn relaxed_binary(
        &mut self,
        opcode: Op,
        flags: FastMathFlags,
        lhs: Value<'ll>,
        rhs: Value<'ll>,
    ) -> Value<'ll> {
        let value = self.ll.binary(opcode, lhs, rhs);
        self.relaxed(value, flags)
    }

    pub(super) fn with_overflow(
        &mut self,
        op: OverflowOp,
        signed: bool,
        lhs: Value<'ll>,
        rhs: Value<'ll>,
    ) -> (Value<'ll>, Value<'ll>) {
        let intrinsic = match (op, signed) {
            // The optimizer reasons better about comparisons than about the intrinsics.
            (OverflowOp::Add, false) => {
                let sum = self.add(lhs, rhs);
                return (sum, self.icmp(IntPredicate::IntULT, sum, lhs));
            }
            (OverflowOp::Sub, false) => {
                return (self.sub(lhs, rhs), self.icmp(IntPredicate::IntULT, lhs, rhs));
            }
            (OverflowOp::Mul, false) => "llvm.umul.with.overflow",
            (OverflowOp::Add, true) => "llvm.sadd.with.overflow",
            (OverflowOp::Sub, true) => "llvm.ssub.with.overflow",
            (OverflowOp::Mul, true) => "llvm.smul.with.overflow",
        };
        let pair = self.ll.apply(intrinsic, &[lhs, rhs]);
        (self.ll.field(pair, 0), self.ll.field(pair, 1))
    }

    /// Calls the `f32` or the `f64` version of a library function. `f16` goes through `f32`, and
    /// `f128` is left for the link to report.
    pub(crate) fn float_library_call(
        &mut self,
        single: &str,
        double: &str,
        arguments: &[Value<'ll>],
    ) -> Value<'ll> {
        let ty = arguments[0].get_type();
        match self.float_width(ty) {
            16 => {
                let widen = |&value: &Value<'ll>| match value.is_float_value() {
                    true => self.ll.cast(Op::FPExt, value, self.type_f32()),
                    false => value,
                };
                let wide: Vec<Value<'ll>> = arguments.iter().map(widen).collect();
                let result = self.call_pure(single, &wide, self.type_f32());
                self.fptrunc(result, ty)
            }
            32 => self.call_pure(single, arguments, ty),
            64 => self.call_pure(double, arguments, ty),
            _ => self.call_pure(&format!("{double}f128"), arguments, ty),
        }
    }

    /// NVPTX lowers `frem` to `x - trunc(x / y) * y`, which is far off for large quotients:
    /// <https://github.com/llvm/llvm-project/pull/224141>.
    pub(super) fn float_remainder(&mut self, lhs: Value<'ll>, rhs: Value<'ll>) -> Value<'ll> {
        self.float_library_call("fmodf", "fmod", &[lhs, rhs])
    }

    pub(crate) fn float_to_int(
        &mut self,
        value: Value<'ll>,
        ty: Type<'ll>,
        signed: bool,
        saturate: bool,
    ) -> Value<'ll> {
        if !saturate {
            return self.ll.cast(if signed { Op::FPToSI } else { Op::FPToUI }, value, ty);
        }
        // From `half` to more than 64 bits, LLVM's expansion forgets to saturate. Every `f16` is an `f32`.
        let value = match value.get_type() == self.type_f16() && ty == self.type_i128() {
            true => self.ll.cast(Op::FPExt, value, self.type_f32()),
            false => value,
        };
        let intrinsic = if signed { "llvm.fptosi.sat" } else { "llvm.fptoui.sat" };
        Node::from(self.ll.intrinsic(intrinsic, &[ty, value.get_type()], &[value])).value()
    }
}

pub(super) fn int_predicate(predicate: IntPredicate) -> inkwell::IntPredicate {
    use inkwell::IntPredicate::*;
    match predicate {
        IntPredicate::IntEQ => EQ,
        IntPredicate::IntNE => NE,
        IntPredicate::IntUGT => UGT,
        IntPredicate::IntUGE => UGE,
        IntPredicate::IntULT => ULT,
        IntPredicate::IntULE => ULE,
        IntPredicate::IntSGT => SGT,
        IntPredicate::IntSGE => SGE,
        IntPredicate::IntSLT => SLT,
        IntPredicate::IntSLE => SLE,
    }
}

pub(super) fn float_predicate(predicate: RealPredicate) -> inkwell::FloatPredicate {
    use inkwell::FloatPredicate::*;
    match predicate {
        RealPredicate::RealPredicateFalse => PredicateFalse,
        RealPredicate::RealPredicateTrue => PredicateTrue,
        RealPredicate::RealOEQ => OEQ,
        RealPredicate::RealOGT => OGT,
        RealPredicate::RealOGE => OGE,
        RealPredicate::RealOLT => OLT,
        RealPredicate::RealOLE => OLE,
        RealPredicate::RealONE => ONE,
        RealPredicate::RealORD => ORD,
        RealPredicate::RealUNO => UNO,
        RealPredicate::RealUEQ => UEQ,
        RealPredicate::RealUGT => UGT,
        RealPredicate::RealUGE => UGE,
        RealPredicate::RealULT => ULT,
        RealPredicate::RealULE => ULE,
        RealPredicate::RealUNE => UNE,
    }
}
