//! Raises the alignment of accesses, so that neighbours vectorize.
//!
//! ```text
//! p = phi(tile, p + 16); load p, align 4        =>  load p, align 16
//! if p % 16 == 0 { load p + 16 * i, align 4 }   =>  load p + 16 * i, align 16
//! ```
//!
//! The address is that of a variable, or of a pointer that a branch has tested, plus multiples of that alignment.

use inkwell::IntPredicate;
use inkwell::basic_block::BasicBlock;
use inkwell::values::InstructionOpcode as Op;
use rustc_data_structures::fx::FxHashMap;

use crate::llvm::{self, Emitter, Machine, Node, block_of};
use crate::passes::analysis::alignment::{raise, within};
use crate::passes::analysis::cfg::Cfg;

/// Pointers, each with its alignment.
type Tested<'ll> = Vec<(Node<'ll>, u64)>;

pub(crate) fn raise_all(ll: &Emitter<'_, '_>, machine: &Machine) -> usize {
    let mut raised = 0;
    for cfg in ll.module.get_functions().filter_map(Cfg::of) {
        let (mut known, loops) = (FxHashMap::<BasicBlock<'_>, Tested<'_>>::default(), cfg.blocks_in_loops());
        for &block in &cfg.blocks {
            let above = cfg.immediate_dominator(block);
            let mut tested = above.and_then(|above| known.get(&above)).cloned().unwrap_or_default();
            let branch = above.filter(|_| cfg.has_single_predecessor(block)).map(llvm::terminator);
            if let Some((condition, [then, otherwise])) = branch.and_then(Node::as_branch)
                && then != otherwise
            {
                // A phi could hold what a pointer in a loop was in an earlier turn.
                let is_fixed = |&(pointer, _): &(Node<'_>, u64)| {
                    pointer.as_instruction().is_none() || !loops.contains(&block_of(pointer))
                };
                tested.extend(shown_by(condition, block == then).into_iter().filter(is_fixed));
            }
            let of_base = |base: Node<'_>| match base.as_variable().filter(|it| !it.is_declaration()) {
                Some(variable) => Some(variable.get_alignment().max(1).into()),
                None => tested.iter().filter(|&&(pointer, _)| pointer == base).map(|&(_, align)| align).max(),
            };
            for access in llvm::contents(block) {
                let pointer = match access.opcode() {
                    Some(Op::Load) => access.operand(0),
                    Some(Op::Store) => access.operand(1),
                    _ => continue,
                };
                raised +=
                    usize::from(within(machine, pointer, of_base).is_some_and(|align| raise(access, align)));
            }
            known.insert(block, tested);
        }
    }
    raised
}

/// What is known of addresses where a condition has this outcome.
fn shown_by(condition: Node<'_>, outcome: bool) -> Tested<'_> {
    /// A chain of conditions may share its parts, and so double at each level.
    const MOST_STEPS: usize = 64;
    // Each is a value, and how many of its low bits are zero. `None` stands for the condition's outcome.
    let (mut pending, mut tested) = (vec![(condition, None::<u32>)], Vec::new());
    let is_constant = |node: Node<'_>, value: bool| node.as_constant().is_some_and(|it| (it != 0) == value);
    for _ in 0..MOST_STEPS {
        let Some((node, zeros)) = pending.pop() else { break };
        let both = || node.operands().take(2).map(move |operand| (operand, zeros));
        match (node.opcode(), zeros) {
            (Some(Op::And), None) if outcome => pending.extend(both()),
            (Some(Op::Or), None) if !outcome => pending.extend(both()),
            (Some(Op::Select), None) if is_constant(node.operand(1 + usize::from(outcome)), !outcome) => {
                pending.extend([0, 2 - usize::from(outcome)].map(|index| (node.operand(index), None)));
            }
            (_, None) => {
                if let Some((IntPredicate::EQ, masked, zero)) = node.as_comparison(outcome)
                    && is_constant(zero, false)
                    && masked.opcode() == Some(Op::And)
                    && let Some(mask) = masked.operand(1).as_constant()
                {
                    pending.push((masked.operand(0), Some(mask.trailing_ones().min(4))));
                }
            }
            (Some(Op::Or), Some(_)) => pending.extend(both()),
            (Some(Op::PtrToInt | Op::Trunc | Op::AddrSpaceCast), Some(zeros))
                if node.bits().is_none_or(|bits| bits >= zeros) =>
            {
                pending.push((node.operand(0), Some(zeros)));
            }
            (_, Some(zeros)) => tested.push((node, 1 << zeros)),
        }
    }
    tested
}
