//! Moves checks out of the kernel and into its launcher.
//!
//! ```text
//! if i < n { for j in 0..k { check(i + j < x.len); .. } }  =>  no check, given k == 0 || n + k - 1 <= x.len
//! ```
//!
//! The fact bounds the index in all threads and iterations. A check on what is in memory stays.

use inkwell::values::InstructionOpcode as Op;

use super::Entry;
use crate::llvm::{self, Emitter, Machine, Node};
use crate::passes::analysis::cfg::Cfg;
use crate::passes::analysis::conditions::{Point, conjuncts};
use crate::passes::analysis::ranges::Ranges;

pub(crate) fn hoist<'ll>(ll: &Emitter<'_, 'll>, machine: &Machine, entries: &mut [Entry<'ll>]) -> usize {
    let mut count = 0;
    for entry in entries {
        machine.run_on(entry.function, "loop-simplify");
        let cfg = Cfg::of(entry.function).expect("the kernel is defined");
        let mut ranges = Ranges::new(&cfg, &mut entry.facts);
        let mut settled = Vec::new();
        for check in cfg.blocks.iter().filter_map(|&block| cfg.check(block)) {
            if llvm::contents(check.failure)[0].opcode() != Some(Op::Unreachable) {
                let (branch, point) = (llvm::terminator(check.block), ranges.at(check.block));
                let mut uses = Vec::new();
                settle(&mut ranges, (branch, check.condition), check.passes_if, point, &mut uses);
                settled.extend(uses.into_iter().map(|used| (used, check.passes_if)));
            }
        }
        count += settled.len();
        for ((user, test), outcome) in settled {
            user.replace_operand(test, ll.constant(ll.int(1), outcome.into()).into());
        }
        machine.run_on(entry.function, "simplifycfg,instcombine<no-verify-fixpoint>,adce,simplifycfg");
    }
    count
}

/// A user and its operand.
type Use<'ll> = (Node<'ll>, Node<'ll>);

/// Adds to `settled` the parts of a test that are sure to have this outcome.
fn settle<'ll>(
    ranges: &mut Ranges<'_, 'll>,
    used: Use<'ll>,
    outcome: bool,
    point: Point,
    settled: &mut Vec<Use<'ll>>,
) {
    let (_, test) = used;
    match conjuncts(test, outcome).filter(|_| test.users().len() == 1) {
        Some(parts) => {
            parts.into_iter().for_each(|part| settle(ranges, (test, part), outcome, point, settled))
        }
        None => settled.extend(ranges.require_outcome(test, outcome, point).map(|()| used)),
    }
}
