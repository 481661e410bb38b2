//! Proves that the threads of a block pass a kernel's barriers in the same order.
//!
//! A value is divergent if two threads may compute it differently. A branch on one is harmless if all paths from
//! it meet again before any barrier; a path that reaches no barrier counts for nothing, since barriers do not
//! wait for threads that exit. Everything computed between the branch and that join is divergent too, which
//! covers loops that threads leave in different iterations.

use inkwell::values::FunctionValue;
use rustc_data_structures::fx::FxHashSet;

use super::cfg::{Cfg, Join};
use super::uniformity::sources_of_divergence;
use crate::llvm::{self, Node, block_of};

/// `barriers` are the kernel's own instructions, each with its number as the first operand. What one of them
/// returns is the same in all threads.
pub(crate) fn holds<'ll>(kernel: FunctionValue<'ll>, barriers: &[Node<'ll>]) -> bool {
    let cfg = Cfg::of(kernel).expect("the kernel is defined");
    let joins = cfg.joins_before(&barriers.iter().copied().map(block_of).collect());
    let mut pending = sources_of_divergence(kernel);
    let uniform: FxHashSet<Node<'ll>> = barriers.iter().copied().collect();
    let mut divergent: FxHashSet<Node<'ll>> = FxHashSet::default();
    while let Some(node) = pending.pop() {
        let block = block_of(node);
        if !cfg.blocks.contains(&block) || uniform.contains(&node) || !divergent.insert(node) {
            continue;
        }
        pending.extend(node.users());
        if node != llvm::terminator(block) {
            continue;
        }
        match joins.after(block) {
            Join::Needless => {}
            Join::Never => return false,
            Join::At(join) => {
                let between = cfg.reachable(&llvm::successors(block), Some(join));
                pending.extend(between.into_iter().filter(|&at| joins.leads_on(at)).flat_map(llvm::contents));
                pending.extend(llvm::phis(join));
            }
        }
    }
    barriers.iter().all(|barrier| !divergent.contains(&barrier.operand(0)))
}
