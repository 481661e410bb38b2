//! The calls that tell [`specialize`](crate::passes::optimize::specialize) how a kernel uses its launch.
//!
//! ```text
//! __ptx_coordinate(Index, 0, i); __ptx_covers(0, len, threads)  =>  i; false
//! ```
//!
//! Those are the answers that suit any launch. Where there may be a specialized entry, they come after inlining.

use inkwell::attributes::AttributeLoc;
use ptx_abi::builtins::{COORDINATE, COVERS};

use crate::llvm::{Emitter, Node, kind_id};
use crate::passes::calls_of;

/// Lets LLVM move, merge and drop the calls until they are lowered.
pub(crate) fn make_pure(ll: &Emitter<'_, '_>) -> usize {
    let functions = [COORDINATE, COVERS].into_iter().filter_map(|name| ll.module.get_function(name));
    functions.for_each(|function| ll.declare_pure(function));
    let calls = all_calls(ll);
    for call in calls.iter().filter_map(|call| call.as_call()) {
        call.remove_enum_attribute(AttributeLoc::Function, kind_id("convergent"));
    }
    calls.len()
}

pub(crate) fn lower(ll: &Emitter<'_, '_>) -> usize {
    let calls = all_calls(ll);
    for &call in &calls {
        let answer =
            if call.calls(COVERS) { call.value().get_type().const_zero() } else { call.operand(2).value() };
        call.replace_instruction(Some(answer));
    }
    calls.len()
}

fn all_calls<'ll>(ll: &Emitter<'_, 'll>) -> Vec<Node<'ll>> {
    let has_form = |call: &Node<'ll>| {
        call.operands().count() == 4
            && call.bits() == Some(if call.calls(COVERS) { 1 } else { 64 })
            && call.operand(2).bits() == Some(64)
    };
    [COORDINATE, COVERS].into_iter().flat_map(|name| calls_of(ll.module, name)).filter(has_form).collect()
}
