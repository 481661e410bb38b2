//! Takes bounds checks out of loops.
//!
//! An innermost loop gets a copy without the checks that a test before the loop can prove for all its
//! rounds (see `induction.rs`). If that test fails, the original loop runs, so a panic comes in the same
//! round, after the same writes and with the same message as before.
//!
//! A loop that may wait for other threads is left alone, since they could be in the other copy.

use inkwell::attributes::AttributeLoc;
use inkwell::basic_block::BasicBlock;
use inkwell::values::InstructionOpcode as Op;

use super::flow::{Check, Flow, Loop};
use super::induction::Induction;
use crate::llvm::{self, Emitter, Machine, Node, Unroll, kind_id};

/// In a longer loop the checks count for little beside the size of a copy.
const MAX_INSTRUCTIONS: usize = 1000;

pub(super) fn hoist(ll: &Emitter<'_, '_>, machine: &Machine) {
    // Copying needs a block before each loop, and phis for all values that leave it.
    machine.run(ll.module, "function(loop-simplify,lcssa)");
    let mut changed = false;
    for flow in ll.module.get_functions().filter_map(Flow::of) {
        for body in flow.innermost_loops().into_iter().filter(may_be_copied) {
            changed |= hoist_from(ll, machine, &flow, &body).is_some();
        }
    }
    if changed {
        machine.run(ll.module, "function(simplifycfg,loop-simplify)");
    }
}

fn may_be_copied(body: &Loop<'_>) -> bool {
    let never_waits = |callee: Node<'_>| {
        let convergent = |function: inkwell::values::FunctionValue<'_>| {
            function.get_enum_attribute(AttributeLoc::Function, kind_id("convergent"))
        };
        callee.as_function().is_some_and(|function| convergent(function).is_none())
    };
    let instructions = body.instructions();
    instructions.len() <= MAX_INSTRUCTIONS
        && instructions.into_iter().filter_map(Node::callee).all(never_waits)
}

fn hoist_from<'ll>(
    ll: &Emitter<'_, 'll>,
    machine: &Machine,
    flow: &Flow<'ll>,
    body: &Loop<'ll>,
) -> Option<()> {
    // A check that some rounds skip would often fail in those, and send every thread to the slow loop.
    let is_always_reached = |&block: &BasicBlock<'ll>| flow.dominates(block, body.latch);
    let mut checks: Vec<Check<'ll>> =
        body.blocks.iter().copied().filter(is_always_reached).filter_map(|block| flow.check(block)).collect();
    if checks.is_empty() {
        return None;
    }
    let induction = Induction::new(ll, machine, body);
    let bound = induction.bound(flow)?;
    let mut all_pass = bound.premise;
    checks.retain(|check| {
        let is_after_exit = flow.dominates(bound.exit, check.block);
        let last = ll.binary(Op::Sub, bound.round, ll.constant(ll.int(64), is_after_exit.into()));
        let passes = induction.always(check.condition, check.passes_if, last);
        passes.inspect(|&passes| all_pass = ll.binary(Op::And, all_pass, passes)).is_some()
    });
    if checks.is_empty() {
        return None;
    }

    let copies = ll.copy_blocks(&Vec::from_iter(body.blocks.iter().copied()));
    for check in checks {
        let outcome = ll.constant(ll.int(1), check.passes_if.into());
        copies[&llvm::terminator(check.block)].set_operand(0, outcome.into());
    }
    let fast_header = llvm::block_of(copies[&llvm::terminator(body.header)]);
    let jump = llvm::terminator(body.entry);
    ll.go_before(jump);
    ll.branch(all_pass, fast_header, body.header);
    jump.replace_instruction(None);
    ll.set_loop_property(&[body.latch], Unroll::Never);
    Some(())
}
