//! Makes recursion that outgrows its stack a panic.
//!
//! ```text
//! fn f() { f() }  =>  fn f() { __ptx_runtime_check_stack("src/lib.rs", 7); f() }
//! ```
//!
//! Each function in a cycle of the call graph gets a check, early enough to be passed the hidden state. Optimization
//! makes no new cycle, so the checks that it leaves outside of any are dropped again.

use inkwell::attributes::AttributeLoc;
use inkwell::module::Linkage;
use inkwell::values::InstructionOpcode as Op;
use ptx_abi::builtins::{RUNTIME_CHECK_STACK, STACK_POINTER};

use super::{dissolve, lower_calls};
use crate::llvm::{self, Emitter, Node, enum_attribute, is_kernel, source_frames};
use crate::passes::analysis::call_graph::CallGraph;
use crate::passes::analysis::may_wait::is_runtime;
use crate::passes::calls_of;

pub(crate) fn insert(ll: &Emitter<'_, '_>) -> usize {
    let Some(check) = ll.module.get_function(RUNTIME_CHECK_STACK) else { return 0 };
    // An entry calls it only so that it is linked.
    calls_of(ll.module, RUNTIME_CHECK_STACK).into_iter().for_each(|call| call.replace_instruction(None));
    check.set_linkage(Linkage::Internal);
    check.add_attribute(AttributeLoc::Function, enum_attribute(ll.context, "noinline", 0));
    ll.module.get_function(STACK_POINTER).into_iter().for_each(|pointer| ll.declare_pure(pointer));

    let graph = CallGraph::new(ll.module);
    let in_kernels = graph.reached_from(is_kernel);
    // The panic handler seems to call itself, but a second panic goes no further.
    let recursive: Vec<_> = graph
        .without_calls_of(is_runtime)
        .recursive()
        .into_iter()
        .filter(|function| in_kernels.contains(function))
        .collect();
    for &function in &recursive {
        let instructions = llvm::instructions(function);
        let frame = |&node: &Node<'_>| source_frames(ll.context, node).pop().filter(|frame| frame.line != 0);
        let (first, place) = (instructions[0], instructions.iter().find_map(frame));
        let name = || format!("{:#}", rustc_demangle::demangle(&Node::from(function).name()));
        let (file, line) = place.map_or_else(|| (name(), 0), |frame| (frame.file, frame.line));
        let location = instructions.iter().find(|node| frame(node).is_some());
        // A call in a function with line tables needs a location, which the builder takes from its position.
        ll.go_before(*location.unwrap_or(&first));
        let (length, line) =
            (ll.constant(ll.int(64), file.len() as u128), ll.constant(ll.int(32), line.into()));
        let call = Node::from(ll.call_function(check, &[ll.global_text(file.as_bytes()), length, line]));
        let after_slots = instructions.iter().find(|node| node.opcode() != Some(Op::Alloca));
        ll.move_before(call, *after_slots.expect("a block ends in a terminator"));
    }
    recursive.len()
}

/// Drops the checks in functions that no longer recurse. The `last` time, it lets the others be inlined.
pub(crate) fn prune(ll: &Emitter<'_, '_>, last: bool) -> usize {
    let mut checks = calls_of(ll.module, RUNTIME_CHECK_STACK);
    if checks.is_empty() {
        return 0;
    }
    let (count, recursive) = (checks.len(), CallGraph::new(ll.module).recursive());
    checks.retain(|call| !recursive.contains(&call.parent_function()));
    checks.iter().for_each(|call| call.replace_instruction(None));
    if !last {
        return checks.len();
    }
    dissolve(ll, ll.module.get_function(RUNTIME_CHECK_STACK).expect("it is called"));
    count
}

/// `stacksave` needs no variable on the stack, whose place in the frame would be unknown.
pub(crate) fn lower_pointers(ll: &Emitter<'_, '_>) -> usize {
    lower_calls(ll.module, STACK_POINTER, |call| {
        ll.go_before(call);
        let pointer = ll.asm("stacksave.u32 $0;", "=r", &[], Some(ll.int(32)), false);
        call.replace_instruction(Some(Node::from(pointer).value()));
        Some(())
    })
}
