//! Keeps the payload of a NaN through `-x`, `abs` and `copysign`, which in Rust change the sign bit alone.
//!
//! ```text
//! store (fneg x)  =>  store (xor.b32 x, 0x80000000)
//! ```
//!
//! PTX's `neg` and `abs` may turn a NaN into any other. They stay only where they feed arithmetic, which gets
//! them for free.
//!
//! Upstream: <https://github.com/llvm/llvm-project/pull/219089>.

use inkwell::values::InstructionOpcode as Op;

use crate::llvm::{Emitter, Node, Value};
use crate::passes::{all_instructions, register_constraint};

#[derive(Clone, Copy)]
enum SignChange {
    Flip,
    Clear,
    Copy,
}

fn sign_change(instruction: Node<'_>) -> Option<SignChange> {
    match instruction.opcode()? {
        Op::FNeg => Some(SignChange::Flip),
        _ if instruction.calls("llvm.fabs.") => Some(SignChange::Clear),
        _ if instruction.calls("llvm.copysign.") => Some(SignChange::Copy),
        _ => None,
    }
}

/// `from_bits(x.to_bits() ^ mask)` and the like, which instruction selection may turn into `neg` or `abs`.
fn masks_float_bits(instruction: Node<'_>) -> bool {
    let is_cast = |node: Node<'_>| node.opcode() == Some(Op::BitCast);
    let is_mask = |node: Node<'_>| {
        matches!(node.opcode(), Some(Op::And | Op::Or | Op::Xor)) && node.value().is_int_value()
    };
    is_cast(instruction)
        && instruction.value().is_float_value()
        && is_mask(instruction.operand(0))
        && instruction.operand(0).operands().any(is_cast)
}

/// Whether an instruction treats all NaNs alike.
fn is_arithmetic(instruction: Node<'_>) -> bool {
    use Op::*;
    let intrinsics =
        ["fma", "fmuladd", "sqrt", "minimumnum", "maximumnum", "fptosi", "fptoui", "floor", "ceil", "trunc"];
    matches!(instruction.opcode(), Some(FAdd | FSub | FMul | FDiv | FCmp | FPToSI | FPToUI | FPExt | FPTrunc))
        || intrinsics.iter().any(|name| instruction.calls(&format!("llvm.{name}.")))
}

pub(crate) fn keep(ll: &Emitter<'_, '_>) -> usize {
    let mut count = 0;
    for instruction in all_instructions(ll.module) {
        let change = sign_change(instruction);
        if change.is_none() && !masks_float_bits(instruction)
            || instruction.users().into_iter().all(is_arithmetic)
        {
            continue;
        }
        count += 1;
        ll.go_before(instruction);
        let Some(change) = change else {
            let bits = instruction.operand(0).value();
            let hidden = opaque(ll, "mov", "", bits);
            instruction.replace_instruction(Some(ll.cast(
                Op::BitCast,
                hidden,
                instruction.value().get_type(),
            )));
            continue;
        };
        let value = instruction.operand(0).value();
        let sign = instruction.operand(usize::from(matches!(change, SignChange::Copy))).value();
        let result = match value {
            Value::VectorValue(_) => {
                let lanes = ll.lanes(value).into_iter().zip(ll.lanes(sign));
                ll.vector(
                    &lanes.map(|(value, sign)| change_sign(ll, change, value, sign)).collect::<Vec<_>>(),
                )
            }
            _ => change_sign(ll, change, value, sign),
        };
        instruction.replace_instruction(Some(result));
    }
    count
}

/// A bit operation in assembly, since instruction selection would recognize a plain one and undo it.
fn opaque<'ll>(
    ll: &Emitter<'_, 'll>,
    operation: &str,
    further_operands: &str,
    bits: Value<'ll>,
) -> Value<'ll> {
    let width = bits.get_type().into_int_type().get_bit_width();
    let register = register_constraint(width.into());
    let text = format!("{operation}.b{width} $0, $1{further_operands};");
    Node::from(ll.asm(&text, &format!("={register},{register}"), &[bits], Some(bits.get_type()), false))
        .value()
}

fn change_sign<'ll>(
    ll: &Emitter<'_, 'll>,
    change: SignChange,
    value: Value<'ll>,
    sign: Value<'ll>,
) -> Value<'ll> {
    let width = value.get_type().into_float_type().get_bit_width();
    let (int, sign_bit) = (ll.int(width.into()), 1u64 << (width - 1));
    let (operation, mask) = match change {
        SignChange::Flip => ("xor", sign_bit),
        SignChange::Clear | SignChange::Copy => ("and", sign_bit - 1),
    };
    let mut bits = opaque(ll, operation, &format!(", {mask:#x}"), ll.cast(Op::BitCast, value, int));
    if let SignChange::Copy = change {
        let sign = ll.binary(Op::And, ll.cast(Op::BitCast, sign, int), ll.constant(int, sign_bit.into()));
        bits = ll.binary(Op::Or, bits, sign);
    }
    ll.cast(Op::BitCast, bits, value.get_type())
}
