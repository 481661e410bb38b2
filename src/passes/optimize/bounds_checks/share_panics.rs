//! Gives a function with many checks one call of each panic function, in a debug build.
//!
//! ```text
//! a: panic(i, n, &A); b: panic(j, n, &B)  =>  a: goto c; b: goto c; c: panic(phi(i, j), phi(n, n), phi(&A, &B))
//! ```
//!
//! The time of `ptxas` grows with the square of a function's calls. The arguments are the same on each path, and a
//! panic's location is one of them.

use inkwell::values::InstructionOpcode as Op;
use rustc_data_structures::fx::FxIndexMap;

use super::failure_callee;
use crate::llvm::{self, Emitter, Metadata, Node};

/// Fewer calls cost little, and each keeps its line for a debugger.
const MIN_CALLS: usize = 32;

pub(crate) fn share(ll: &Emitter<'_, '_>) -> usize {
    let mut count = 0;
    for function in ll.module.get_functions() {
        let mut calls_by_callee: FxIndexMap<Node<'_>, Vec<Node<'_>>> = FxIndexMap::default();
        for block in function.get_basic_blocks() {
            if let [.., call, end] = llvm::contents(block)[..]
                && end.opcode() == Some(Op::Unreachable)
                && let Some(callee) = failure_callee(call)
                && callee.count_basic_blocks() > 0
            {
                calls_by_callee.entry(callee.into()).or_default().push(call);
            }
        }
        for calls in calls_by_callee.into_values().filter(|calls| calls.len() >= MIN_CALLS) {
            count += calls.len();
            merge(ll, &calls);
        }
    }
    count
}

fn merge<'ll>(ll: &Emitter<'_, 'll>, calls: &[Node<'ll>]) {
    ll.go_before(calls[0]);
    let shared = ll.new_block("panic");
    ll.position_at_end(shared);
    if let Some(subprogram) = Metadata::subprogram_of(ll.function()) {
        ll.set_location(subprogram.location(ll.context, 0, 0, None));
    }
    let copy = calls[0].as_instruction().expect("a call").explicit_clone();
    // The last operand is the callee.
    for index in 0..copy.get_num_operands() - 1 {
        let edge = |&call: &Node<'ll>| (call.operand(index as usize).value(), llvm::block_of(call));
        Node::from(copy).set_operand(index, ll.phi(&calls.iter().map(edge).collect::<Vec<_>>()).into());
    }
    ll.insert_instruction(&copy, None);
    ll.unreachable();
    for &call in calls {
        let end = llvm::terminator(llvm::block_of(call));
        ll.go_before(call);
        ll.jump(shared);
        [end, call].into_iter().for_each(|old| old.replace_instruction(None));
    }
}
