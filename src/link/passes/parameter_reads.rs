//! Loads from a kernel's parameters, which may be made earlier than the program does.

use inkwell::attributes::AttributeLoc;
use inkwell::types::AnyTypeEnum;
use inkwell::values::InstructionOpcode as Op;

use super::kernel_params::byte_offset;
use crate::llvm::{Emitter, GepFlags, Node, Value, is_kernel, kind_id};

/// Whether a load is from a fixed place in a kernel's parameter that nothing writes, so that it cannot
/// fault and gives the same value anywhere.
pub(super) fn is_fixed(load: Node<'_>) -> bool {
    let find = || {
        let kernel = load.block()?.get_parent().filter(|&function| is_kernel(function))?;
        let (base, offset) = match load.operand(0) {
            gep if gep.opcode() == Some(Op::GetElementPtr) => (gep.operand(0), byte_offset(gep)?),
            base => (base, 0),
        };
        let param =
            AttributeLoc::Param(kernel.get_param_iter().position(|param| base == param.into())? as u32);
        kernel.get_enum_attribute(param, kind_id("readonly"))?;
        let byval = kernel.get_enum_attribute(param, kind_id("byval"))?;
        let AnyTypeEnum::ArrayType(bytes) = byval.get_type_value() else { return None };
        let Value::IntValue(result) = load.value() else { return None };
        let room = i64::from(bytes.len()) - i64::from(result.get_type().get_bit_width().div_ceil(8));
        Some((0..=room).contains(&offset) && load.is_plain_access())
    };
    load.opcode() == Some(Op::Load) && find() == Some(true)
}

/// Repeats a load of which [`is_fixed`] is true, at the emitter's position.
pub(super) fn repeat<'ll>(ll: &Emitter<'_, 'll>, load: Node<'ll>) -> Value<'ll> {
    let address = match load.operand(0) {
        gep if gep.opcode() == Some(Op::GetElementPtr) => {
            let offset = ll.constant(ll.int(64), byte_offset(gep).expect("a fixed place") as u128);
            ll.gep(ll.int(8), gep.operand(0).value(), &[offset], GepFlags::InBounds)
        }
        param => param.value(),
    };
    let copy = load.as_instruction().expect("a load").explicit_clone();
    ll.insert_instruction(&copy, None);
    Node::from(copy).set_operand(0, address.into());
    Node::from(copy).value()
}
