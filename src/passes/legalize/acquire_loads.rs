//! Keeps the load-store vectorizer from moving a load above one that acquires.
//!
//! ```text
//! load atomic flag acquire  =>  load atomic flag acquire; asm sideeffect "", "~{memory}"
//! ```
//!
//! The vectorizer lets a load pass any other load. Of `key`, `flag.load(Acquire)` and `value` in this order, it
//! reads `value` together with `key`, before the flag that publishes it. It moves nothing past assembly that may
//! write memory, and this assembly has no instruction.
//!
//! Upstream: <https://github.com/llvm/llvm-project/pull/208631>.

use inkwell::AtomicOrdering::{Acquire, SequentiallyConsistent};
use inkwell::values::InstructionOpcode as Op;

use crate::llvm::Emitter;
use crate::passes::all_instructions;

pub(crate) fn keep_order(ll: &Emitter<'_, '_>) -> usize {
    let mut loads = all_instructions(ll.module);
    loads.retain(|load| {
        load.opcode() == Some(Op::Load)
            && matches!(load.orderings(), Some((Acquire | SequentiallyConsistent, _)))
    });
    for load in &loads {
        let next = load.as_instruction().and_then(|load| load.get_next_instruction());
        ll.position_before(&next.expect("a load does not end a block"));
        ll.asm("", "~{memory}", &[], None, true);
    }
    loads.len()
}
