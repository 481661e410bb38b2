//! Tells `infer-address-spaces` that the pointers in a kernel's parameters are global, also inside aggregates.
//!
//! ```text
//! p = load param+0; load p  =>  p = load param+0; load (p as global as generic)
//! ```
//!
//! The host can only point to global memory.

use inkwell::values::InstructionOpcode as Op;

use crate::llvm::{self, Emitter, Node, Space, address_space};
use crate::passes::analysis::parameters::pointers_in;
use crate::passes::through_global;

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

pub(crate) fn mark(ll: &Emitter<'_, '_>) -> usize {
    let mut count = 0;
    for kernel in llvm::kernels(ll.module) {
        let given = (0..kernel.count_params()).flat_map(|index| pointers_in(kernel, index));
        for pointer in with_frozen_copies(given.map(|(pointer, _)| pointer).collect()) {
            if address_space(pointer.value()) != Some(Space::Generic) {
                continue;
            }
            ll.go_after(pointer);
            let marked = through_global(ll, pointer.value());
            pointer.replace_uses_with(marked);
            Node::from(marked).operand(0).set_operand(0, pointer);
            count += 1;
        }
    }
    count
}
