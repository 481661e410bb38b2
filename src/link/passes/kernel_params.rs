//! Tells LLVM what a kernel's parameters point to, also where the pointer is inside an aggregate.

use inkwell::attributes::AttributeLoc;
use inkwell::values::{FunctionValue, InstructionOpcode as Op};
use rustc_data_structures::fx::FxHashMap;

use super::alignment;
use crate::abi::kernel::FROZEN_ATTRIBUTE;
use crate::llvm::{self, Emitter, Machine, Node, Space, Type, Value, address_space, kind_id};

/// The pointers that the host put into a parameter, each with its offset if that is a constant.
fn pointers_in<'ll>(kernel: FunctionValue<'ll>, index: u32) -> Vec<(Node<'ll>, Option<i64>)> {
    let param = kernel.get_nth_param(index).expect("the kernel has this parameter");
    if kernel.get_enum_attribute(AttributeLoc::Param(index), kind_id("byval")).is_none() {
        return Vec::from_iter(param.is_pointer_value().then_some((param.into(), Some(0))));
    }
    let (mut pointers, mut pending) = (Vec::new(), vec![(Node::from(param), Some(0i64))]);
    while let Some((address, offset)) = pending.pop() {
        for user in address.users() {
            match user.opcode() {
                Some(Op::GetElementPtr) => {
                    pending.push((user, offset.zip(byte_offset(user)).map(|(a, b)| a.wrapping_add(b))))
                }
                Some(Op::Load) if user.value().is_pointer_value() => pointers.push((user, offset)),
                // Copying an aggregate may have turned the pointer into an integer and back.
                Some(Op::Load) => {
                    let casts = user.users().into_iter().filter(|cast| cast.opcode() == Some(Op::IntToPtr));
                    pointers.extend(casts.map(|cast| (cast, offset)));
                }
                _ => {}
            }
        }
    }
    pointers
}

/// A constant offset is one index, into bytes or into arrays of bytes.
pub(super) fn byte_offset(gep: Node<'_>) -> Option<i64> {
    let (element, size) = match gep.gep_element()? {
        Type::ArrayType(array) => (array.get_element_type(), i64::from(array.len())),
        other => (other, 1),
    };
    let is_byte = element.is_int_type() && element.into_int_type().get_bit_width() == 8;
    (is_byte && gep.operands().count() == 2)
        .then(|| gep.operand(1).as_constant()?.checked_mul(size))
        .flatten()
}

/// Reads one of the attributes of `abi/kernel.rs`.
pub(super) fn facts_by_offset(kernel: FunctionValue<'_>, index: u32, name: &str) -> FxHashMap<i64, u64> {
    let Some(attribute) = kernel.get_string_attribute(AttributeLoc::Param(index), name) else {
        return FxHashMap::default();
    };
    let parse = |entry: &str| {
        let (offset, number) = entry.split_once(':')?;
        Some((offset.parse().ok()?, number.parse().ok()?))
    };
    attribute.get_string_value().to_string_lossy().split(',').filter_map(parse).collect()
}

/// The shared references in a kernel's parameters whose targets cannot change, with their alignments.
fn frozen_pointers(kernel: FunctionValue<'_>) -> Vec<(Node<'_>, u64)> {
    let mut frozen = Vec::new();
    for index in 0..kernel.count_params() {
        let alignments = facts_by_offset(kernel, index, FROZEN_ATTRIBUTE);
        let with_alignment =
            |(pointer, offset): (_, Option<i64>)| Some((pointer, *alignments.get(&offset?)?));
        frozen.extend(pointers_in(kernel, index).into_iter().filter_map(with_alignment));
    }
    frozen
}

/// Marks loads of data that no thread can change during the launch, which become `ld.global.nc`.
///
/// A shared reference in a parameter is a promise for the whole launch. One made inside the kernel
/// is not: its target may be written before or after the borrow.
///
/// Each also gets the alignment that follows from the reference's, so that loads of fields can become one.
pub(super) fn mark_frozen_loads(ll: &Emitter<'_, '_>, machine: &Machine) {
    for kernel in llvm::kernels(ll.module) {
        let frozen: FxHashMap<Node<'_>, u64> = frozen_pointers(kernel).into_iter().collect();
        for load in llvm::instructions(kernel).into_iter().filter(|node| node.opcode() == Some(Op::Load)) {
            let align = alignment::within(machine, load.operand(0), |base| frozen.get(&base).copied());
            if let Some(align) = align.filter(|_| load.is_plain_access()) {
                ll.annotate(load.value(), "invariant.load", &[]);
                alignment::raise(load, align);
            }
        }
    }
}

/// Adds each `freeze` of these pointers or of offsets from them, which `infer-address-spaces` does not follow.
fn with_frozen_copies(mut pointers: Vec<Node<'_>>) -> Vec<Node<'_>> {
    let mut pending = pointers.clone();
    while let Some(pointer) = pending.pop() {
        for user in pointer.users() {
            if matches!(user.opcode(), Some(Op::Freeze | Op::GetElementPtr)) {
                pointers.extend(Some(user).filter(|user| user.opcode() == Some(Op::Freeze)));
                pending.push(user);
            }
        }
    }
    pointers
}

/// A cast to the global space and back lets `infer-address-spaces` follow a pointer. It must come after the
/// optimizer, which would cancel the two.
pub(super) fn through_global<'ll>(ll: &Emitter<'_, 'll>, pointer: Value<'ll>) -> Value<'ll> {
    let global = ll.cast(Op::AddrSpaceCast, pointer, ll.pointer(Space::Global));
    ll.cast(Op::AddrSpaceCast, global, ll.pointer(Space::Generic))
}

/// The host can only point to global memory.
pub(super) fn mark_global_pointers(ll: &Emitter<'_, '_>) {
    for kernel in llvm::kernels(ll.module) {
        let given = (0..kernel.count_params()).flat_map(|index| pointers_in(kernel, index));
        for pointer in with_frozen_copies(given.map(|(pointer, _)| pointer).collect()) {
            if address_space(pointer.value()) != Some(Space::Generic) {
                continue;
            }
            let next = match pointer.as_instruction() {
                Some(definition) => definition.get_next_instruction(),
                None => kernel.get_first_basic_block().and_then(|entry| entry.get_first_instruction()),
            };
            ll.go_before(next.expect("a block ends in a terminator").into());
            let marked = through_global(ll, pointer.value());
            pointer.replace_uses_with(marked);
            Node::from(marked).operand(0).set_operand(0, pointer);
        }
    }
}
