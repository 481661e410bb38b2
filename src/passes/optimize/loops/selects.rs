//! Folds the `select` that LLVM makes of an iterator's `next`, where the loop's own branch decides it.
//!
//! ```text
//! next = p + (p == end ? 0 : 4); if p == end { exit } else { .. next .. }  =>  next = p + 4
//! ```
//!
//! Only one side of the branch uses the result. Once the loop is rotated nothing shows that any more, and the
//! pointer is no induction variable: it has no alignment, and each step costs a comparison.

use inkwell::basic_block::BasicBlock;
use inkwell::values::InstructionOpcode as Op;

use crate::llvm::{self, Emitter, Node, block_of};
use crate::passes::analysis::cfg::Cfg;

pub(crate) fn fold(ll: &Emitter<'_, '_>) -> usize {
    let mut count = 0;
    for cfg in ll.module.get_functions().filter_map(Cfg::of) {
        for &block in &cfg.blocks {
            let Some((condition, sides)) = llvm::terminator(block).as_branch() else { continue };
            let is_decided =
                |node: &Node<'_>| node.opcode() == Some(Op::Select) && node.operand(0) == condition;
            for select in llvm::contents(block).into_iter().filter(is_decided) {
                let is_only_on = |&side: &BasicBlock<'_>| {
                    cfg.has_single_predecessor(side) && is_used_only_below(&cfg, select, side, 2)
                };
                if let Some(side) = sides.iter().position(is_only_on) {
                    select.replace_instruction(Some(select.operand(1 + side).value()));
                    count += 1;
                }
            }
        }
    }
    count
}

/// A sum or an address in the same block does no harm by itself, whatever its operands are.
fn is_used_only_below<'ll>(cfg: &Cfg<'ll>, value: Node<'ll>, side: BasicBlock<'ll>, depth: u32) -> bool {
    let is_below = |block| cfg.blocks.contains(&block) && cfg.dominates(side, block);
    value.users().into_iter().all(|user| match user.opcode() {
        Some(Op::Phi) => user.incoming().into_iter().all(|(taken, from)| taken != value || is_below(from)),
        Some(Op::GetElementPtr | Op::Add) if user.block() == value.block() => {
            depth > 0 && is_used_only_below(cfg, user, side, depth - 1)
        }
        _ => is_below(block_of(user)),
    })
}
