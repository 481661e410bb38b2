//! Works out the alignment of a pointer from what it is based on, also through the phis at which LLVM gives up.
//!
//! Rust states for a field only the alignment that its own type has, and loads of fields can become one only
//! with more.

use inkwell::values::InstructionOpcode as Op;
use rustc_data_structures::fx::FxHashSet;

use crate::llvm::{Machine, Node};

/// Returns whether the access had less.
pub(crate) fn raise(access: Node<'_>, align: u32) -> bool {
    let access = access.as_instruction().expect("a load or a store");
    let known = access.get_alignment().expect("a load or a store");
    access.set_alignment(known.max(align)).expect("a power of two");
    known < align
}

/// The alignment of a pointer, up to that of the widest load, if `of_base` knows that of all it is based on.
pub(crate) fn within<'ll>(
    machine: &Machine,
    pointer: Node<'ll>,
    of_base: impl Fn(Node<'ll>) -> Option<u64>,
) -> Option<u32> {
    // The address is a sum of multiples of these numbers.
    let mut factors = 16;
    let (mut seen, mut pending) = (FxHashSet::default(), vec![pointer]);
    while let Some(pointer) = pending.pop() {
        match (of_base(pointer), pointer.opcode()) {
            _ if !seen.insert(pointer) => {}
            (Some(align), _) => factors |= align,
            _ if pointer.gep_element().is_some() => {
                let offset = machine.offset_of(pointer);
                factors |= offset.map_or(1, |(index, stride)| factor_of(index).wrapping_mul(stride as u64));
                pending.push(pointer.operand(0));
            }
            (_, Some(Op::Phi | Op::Freeze | Op::AddrSpaceCast)) => pending.extend(pointer.operands()),
            (_, Some(Op::Select)) => pending.extend(pointer.operands().skip(1)),
            _ => return None,
        }
    }
    Some(1 << factors.trailing_zeros())
}

/// A number whose lowest bit divides the index. A counter's is that of its start and its steps together.
fn factor_of(index: Node<'_>) -> u64 {
    let mut factors = 0;
    let (mut seen, mut pending) = (FxHashSet::default(), vec![index]);
    while let Some(index) = pending.pop() {
        let second = index.operands().nth(1).and_then(Node::as_constant);
        match (index.opcode(), second) {
            _ if !seen.insert(index) => {}
            _ if seen.len() > 32 => return 1,
            (Some(Op::Phi | Op::Add | Op::Sub | Op::Or | Op::ZExt | Op::SExt), _) => {
                pending.extend(index.operands())
            }
            (Some(Op::Shl), Some(by)) => factors |= 1 << by.clamp(0, 4),
            (Some(Op::Mul | Op::And), Some(constant)) => factors |= constant.cast_unsigned(),
            _ => factors |= index.as_constant().unwrap_or(1).cast_unsigned(),
        }
    }
    factors
}
