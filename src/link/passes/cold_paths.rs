//! Keeps what only a failure needs off the path that does not fail.

use inkwell::basic_block::BasicBlock;
use inkwell::values::InstructionOpcode as Op;

use super::flow::Flow;
use super::parameter_reads;
use crate::llvm::{self, Emitter, Node};

/// Moving one edge builds each phi anew.
const MAX_EDGES: usize = 64;

pub(super) fn set_aside(ll: &Emitter<'_, '_>) {
    for flow in ll.module.get_functions().filter_map(Flow::of) {
        read_parameters_late(ll, &flow);
        lay_out(&flow);
        give_failures_own_edges(ll, &flow);
    }
}

/// LLVM reads a parameter once for all its uses, even if each is in another panic.
fn read_parameters_late<'ll>(ll: &Emitter<'_, 'll>, flow: &Flow<'ll>) {
    let is_cold = |user: &Node<'ll>| {
        user.opcode() != Some(Op::Phi) && user.block().is_some_and(|block| flow.is_doomed(block))
    };
    for load in flow.blocks.iter().copied().flat_map(llvm::contents).collect::<Vec<_>>() {
        if !parameter_reads::is_fixed(load) || !load.users().iter().all(is_cold) {
            continue;
        }
        for user in load.users() {
            ll.go_before(user);
            user.replace_operand(load, parameter_reads::repeat(ll, load).into());
        }
        load.replace_instruction(None);
    }
}

/// NVPTX cannot turn a branch round once it has chosen it. It falls through to the block that is next
/// then, so that must be the one after a check, and never its failure.
fn lay_out(flow: &Flow<'_>) {
    let function = flow.blocks[0].get_parent().expect("a block is in a function");
    let ends = |block| llvm::terminator(block).opcode() == Some(Op::Return);
    let mut order: Vec<BasicBlock<'_>> = function.get_basic_blocks();
    order[1..].sort_by_key(|&block| (flow.is_doomed(block), ends(block)));
    let follow = |block: BasicBlock<'_>, before| block.move_after(before).expect("both are in the function");
    order.windows(2).for_each(|pair| follow(pair[1], pair[0]));
    for check in flow.blocks.iter().filter_map(|&block| flow.check(block)) {
        if flow.has_one_way_in(check.next) {
            follow(check.next, check.block);
        }
    }
}

/// What a check hands to a shared failure would otherwise be copied before its branch.
fn give_failures_own_edges<'ll>(ll: &Emitter<'_, 'll>, flow: &Flow<'ll>) {
    for check in flow.blocks.iter().filter_map(|&block| flow.check(block)) {
        let first = check.failure.get_first_instruction().map(Node::from);
        if !first.is_some_and(|phi| (1..=MAX_EDGES).contains(&phi.incoming().len())) {
            continue;
        }
        let branch = llvm::terminator(check.block);
        ll.go_before(branch);
        let edge = ll.new_block("failed");
        branch.replace_operand(check.failure.into(), edge.into());
        ll.position_at_end(edge);
        // LLVM would remove an empty block.
        ll.asm("", "", &[], None, true);
        ll.jump(check.failure);
        ll.move_edge(check.failure, check.block, edge);
    }
}
