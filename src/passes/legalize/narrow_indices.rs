//! Keeps the load-store vectorizer from measuring the distance between two narrow indices.
//!
//! ```text
//! getelementptr T, p, zext i  =>  getelementptr [1 x T], p, zext i, 0
//! ```
//!
//! Where an address ends in an extended index, the vectorizer works out distances in the index's own width. For a
//! `u8`, `table[i]` and `table[i + 64]` of four bytes each are then 0 bytes apart, and one load serves for both.
//! With a constant last index it asks scalar evolution alone, which is right. The address is the same.
//!
//! Upstream: <https://github.com/llvm/llvm-project/pull/223500>.

use inkwell::values::InstructionOpcode as Op;

use crate::llvm::{Emitter, GepFlags, Node};
use crate::passes::all_instructions;

pub(crate) fn hide(ll: &Emitter<'_, '_>) -> usize {
    let mut addresses = all_instructions(ll.module);
    addresses.retain(|&gep| gep.opcode() == Some(Op::GetElementPtr) && ends_in_extension(gep));
    for &gep in &addresses {
        let (base, index) = (gep.operand(0).value(), gep.operand(1).value());
        let element = ll.array(gep.gep_element().expect("a getelementptr"), 1);
        ll.go_before(gep);
        let hidden = ll.gep(element, base, &[index, ll.int(64).const_zero()], GepFlags::Wrapping);
        Node::from(hidden).copy_gep_flags(gep);
        gep.replace_instruction(Some(hidden));
    }
    addresses.len()
}

/// LLVM has split every address into steps of one index. It drops a product with 1 before it vectorizes.
fn ends_in_extension(gep: Node<'_>) -> bool {
    let [base, mut index] = gep.operands().collect::<Vec<_>>()[..] else { return false };
    if index.opcode() == Some(Op::Mul) && index.operand(1).as_constant() == Some(1) {
        index = index.operand(0);
    }
    base.value().is_pointer_value()
        && index.bits().is_some()
        && matches!(index.opcode(), Some(Op::ZExt | Op::SExt))
}
