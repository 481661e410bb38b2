//! Finds the blocks of a kernel that the threads of a CUDA block may not all pass together.
//!
//! A value is divergent if two threads may compute it differently. After a branch on one, so is every block until
//! its paths meet again, and all that is computed there. A failed check counts for nothing: it ends the
//! threads that wait for its own.

use inkwell::basic_block::BasicBlock;
use inkwell::values::{FunctionValue, InstructionOpcode as Op};
use rustc_data_structures::fx::FxHashSet;

use super::cfg::{Cfg, Join, returns};
use super::parameters;
use super::ranges::THREADS;
use crate::abi::kernel::FROZEN_ATTRIBUTE;
use crate::llvm::{self, Node, block_of};

/// No-return blocks are among them.
pub(crate) fn divergent_blocks<'ll>(cfg: &Cfg<'ll>) -> FxHashSet<BasicBlock<'ll>> {
    spread(cfg, sources_of_divergence(cfg.blocks[0].get_parent().expect("a block is in a function"))).0
}

/// The blocks that a thread may pass or not, or pass again, by what these reads give. No-return blocks are among them.
pub(crate) fn blocks_controlled_by<'ll>(cfg: &Cfg<'ll>, reads: &[Node<'ll>]) -> FxHashSet<BasicBlock<'ll>> {
    let (blocks, values) = spread(cfg, reads.to_vec());
    let may_write =
        |node: &Node<'_>| !reads.contains(node) && !node.is_pure() && node.opcode() != Some(Op::Load);
    if !values.iter().any(|node| may_write(node) && *node != llvm::terminator(block_of(*node))) {
        return blocks;
    }
    // What has gone into memory may come back by any load but one of an input, and by any call.
    let kernel = cfg.blocks[0].get_parent().expect("a block is in a function");
    let later = sources_of_divergence(kernel).into_iter().filter(|node| node.special_register().is_none());
    spread(cfg, later.chain(reads.iter().copied()).collect()).0
}

/// The blocks and the values that depend on these, by data or by control.
fn spread<'ll>(
    cfg: &Cfg<'ll>,
    mut pending: Vec<Node<'ll>>,
) -> (FxHashSet<BasicBlock<'ll>>, FxHashSet<Node<'ll>>) {
    let joins = cfg.joins_before(&cfg.blocks.iter().copied().filter(|&block| returns(block)).collect());
    let mut blocks: FxHashSet<_> =
        cfg.blocks.iter().copied().filter(|&block| !joins.leads_on(block)).collect();
    let mut values = FxHashSet::default();
    while let Some(node) = pending.pop() {
        let block = block_of(node);
        if !cfg.blocks.contains(&block) || !values.insert(node) {
            continue;
        }
        pending.extend(node.users());
        let join = match (node == llvm::terminator(block)).then(|| joins.after(block)) {
            None | Some(Join::Needless) => continue,
            Some(Join::Never) => None,
            Some(Join::At(join)) => Some(join),
        };
        let between = cfg.reachable(&llvm::successors(block), join);
        pending.extend(between.into_iter().filter(|&at| blocks.insert(at)).flat_map(llvm::contents));
        pending.extend(join.into_iter().flat_map(llvm::phis));
    }
    (blocks, values)
}

/// The instructions from which threads may get different results for the same operands.
pub(super) fn sources_of_divergence(kernel: FunctionValue<'_>) -> Vec<Node<'_>> {
    let frozen = parameters::pointers_with(kernel, FROZEN_ATTRIBUTE);
    let reads_input = |load: Node<'_>| {
        let mut bases =
            std::iter::successors(Some(load.operand(0)), |gep| gep.gep_element().map(|_| gep.operand(0)));
        load.is_plain_access() && bases.any(|base| frozen.contains_key(&base))
    };
    let is_source = |&node: &Node<'_>| {
        is_source_of_divergence(node) && !(node.opcode() == Some(Op::Load) && reads_input(node))
    };
    llvm::instructions(kernel).into_iter().filter(is_source).collect()
}

fn is_source_of_divergence(node: Node<'_>) -> bool {
    match node.opcode() {
        Some(Op::Load) => !parameters::is_from_parameter(node),
        Some(Op::Call) if node.calls("llvm.nvvm.") => {
            let reads = |register| node.calls(&format!("llvm.nvvm.read.ptx.sreg.{register}."));
            !["ctaid", "nctaid", "ntid"].into_iter().any(reads)
        }
        Some(Op::Call) if node.calls(THREADS) => false,
        Some(Op::Call) => !node.calls("llvm.") || node.calls("llvm.masked."),
        Some(Op::Alloca | Op::AtomicRMW | Op::AtomicCmpXchg | Op::VAArg | Op::CallBr) => true,
        _ => false,
    }
}
