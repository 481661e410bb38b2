//! Tests a run of bounds checks all at once, so that the loads between them can be in flight together.
//!
//! ```text
//! check(i < n); a = x[i]; check(j < n); b = x[j]  =>  if !(i < n && j < n) { both checks again }; a = x[i]; b = x[j]
//! ```
//!
//! The conditions of later checks are computed early, from arithmetic that cannot fault, without the flags
//! that could make poison. If all pass, the code between the checks runs without them. If not, they are
//! repeated in their first order, so the same one fails as before. That path skips the code between the
//! checks, which therefore may only compute and read.

use inkwell::basic_block::BasicBlock;
use inkwell::values::InstructionOpcode as Op;
use rustc_data_structures::fx::{FxHashMap, FxHashSet, FxIndexSet};

use super::combined_tests;
use crate::llvm::{self, Emitter, Machine, Node, Value};
use crate::passes::analysis::cfg::{Cfg, Check};
use crate::passes::analysis::parameters;

/// The indices of a whole run are alive at once, and each takes registers.
const MAX_CHECKS: usize = 12;
/// LLVM solves a system of all earlier checks for each one, which takes seconds for more than these.
const MAX_PROVED: usize = 256;

pub(crate) fn merge(ll: &Emitter<'_, '_>, machine: &Machine) -> usize {
    let mut count = 0;
    for function in ll.module.get_functions() {
        let Some(cfg) = Cfg::of(function) else { continue };
        let mut taken = FxHashSet::default();
        let chains: Vec<Chain<'_>> = (cfg.blocks.iter())
            .filter_map(|&block| {
                let chain = Chain::from(&cfg, cfg.check(block).filter(|_| !taken.contains(&block))?);
                taken.extend(chain.checks.iter().map(|check| check.block));
                (chain.checks.len() > 1).then_some(chain)
            })
            .collect();
        let merged = chains.len();
        // Last first: rewriting a chain replaces values that only the chains after it can have seen.
        chains.into_iter().rev().for_each(|chain| chain.rewrite(ll));
        if merged > 0 {
            let tidy = "early-cse,instcombine<no-verify-fixpoint>";
            let prove = if taken.len() <= MAX_PROVED { "constraint-elimination," } else { "" };
            let join = "simplifycfg<bonus-inst-threshold=4>";
            machine.run_on(function, &format!("{tidy},{prove}{join},{tidy},{join}"));
        }
        count += merged;
    }
    count
}

struct Chain<'ll> {
    checks: Vec<Check<'ll>>,
    /// The instructions after the first check that a condition or a failure needs, operands first.
    early: FxIndexSet<Node<'ll>>,
}

impl<'ll> Chain<'ll> {
    fn from(cfg: &Cfg<'ll>, first: Check<'ll>) -> Self {
        let mut chain = Self { checks: vec![first], early: FxIndexSet::default() };
        while chain.checks.len() < MAX_CHECKS && chain.grow(cfg).is_some() {}
        chain
    }

    fn grow(&mut self, cfg: &Cfg<'ll>) -> Option<()> {
        let check =
            cfg.check(self.checks.last()?.next).filter(|check| cfg.has_single_predecessor(check.block))?;
        let mut contents = llvm::contents(check.block);
        contents.pop();
        if !contents.iter().all(|&instruction| may_be_skipped(instruction)) {
            return None;
        }
        let failure_needs = |instruction: &Node<'ll>| {
            instruction.users().into_iter().filter_map(Node::block).any(|block| cfg.is_no_return(block))
        };
        let mut early = self.early.clone();
        for needed in contents.into_iter().filter(failure_needs).chain([check.condition]) {
            self.need(needed, check.block, &mut early)?;
        }
        self.early = early;
        self.checks.push(check);
        Some(())
    }

    fn need(
        &self,
        value: Node<'ll>,
        newest: BasicBlock<'ll>,
        early: &mut FxIndexSet<Node<'ll>>,
    ) -> Option<()> {
        let is_late = |block| block == newest || self.checks[1..].iter().any(|check| check.block == block);
        if !value.block().is_some_and(is_late) || early.contains(&value) {
            return Some(());
        }
        if parameters::is_fixed(value) {
            early.insert(value);
            return Some(());
        }
        if !is_harmless(value) || early.len() > 16 * MAX_CHECKS {
            return None;
        }
        value.operands().try_for_each(|operand| self.need(operand, newest, early))?;
        early.insert(value);
        Some(())
    }

    fn rewrite(self, ll: &Emitter<'_, 'll>) {
        let head = self.checks[0].block;
        let conditions = self.compute_early(ll);
        let tests: Vec<_> =
            conditions.into_iter().zip(self.checks.iter().map(|check| check.passes_if)).collect();
        let branch = |(condition, passes_if): (Value<'ll>, bool), passed, failed| {
            let [then, otherwise] = if passes_if { [passed, failed] } else { [failed, passed] };
            ll.branch(condition, then, otherwise);
        };

        let repeats: Vec<BasicBlock<'ll>> = tests.iter().map(|_| ll.new_block("repeat")).collect();
        for (index, check) in self.checks.iter().enumerate() {
            ll.move_edge(check.failure, check.block, repeats[index]);
            let old = llvm::terminator(check.block);
            ll.go_before(old);
            if check.block != head {
                ll.jump(check.next);
            }
            ll.position_at_end(repeats[index]);
            match repeats.get(index + 1) {
                Some(&next) => branch(tests[index], next, check.failure),
                None => ll.jump(check.failure),
            }
            old.replace_instruction(None);
        }

        ll.position_at_end(head);
        for test in combined_tests::arrange(ll, tests) {
            let passed = ll.new_block("passed");
            branch(test, passed, repeats[0]);
            ll.position_at_end(passed);
        }
        ll.jump(self.checks[0].next);
    }

    /// Replaces the early instructions by ones before the first check, and returns each check's condition.
    fn compute_early(&self, ll: &Emitter<'_, 'll>) -> Vec<Value<'ll>> {
        let first = self.checks[0];
        ll.go_before(llvm::terminator(first.block));
        let mut safe: FxHashMap<Node<'ll>, Value<'ll>> = FxHashMap::default();
        // Poison in any of these would make the first check undefined.
        let mut pending = vec![first.condition];
        while let Some(value) = pending.pop() {
            if safe.insert(value, value.value()).is_none() && is_harmless(value) && safe.len() < 64 {
                pending.extend(value.operands());
            }
        }
        for &instruction in &self.early {
            if instruction.opcode() == Some(Op::Load) {
                safe.insert(instruction, ll.freeze(parameters::repeat(ll, instruction)));
                continue;
            }
            let operands: Vec<Value<'ll>> = (instruction.operands())
                .map(|operand| *safe.entry(operand).or_insert_with(|| ll.freeze(operand.value())))
                .collect();
            let predicate = instruction.as_instruction().and_then(|compare| compare.get_icmp_predicate());
            let copy = match (instruction.opcode().expect("an instruction"), predicate, &operands[..]) {
                (_, Some(predicate), &[lhs, rhs]) => ll.compare(predicate, lhs, rhs),
                (_, _, &[lhs, rhs]) if instruction.is_sum() => ll.binary(Op::Add, lhs, rhs),
                (opcode, _, &[lhs, rhs]) => ll.binary(opcode, lhs, rhs),
                (opcode, _, _) => ll.cast(opcode, operands[0], instruction.value().get_type()),
            };
            safe.insert(instruction, copy);
        }
        let condition = |check: &Check<'ll>| {
            safe.get(&check.condition).copied().unwrap_or_else(|| ll.freeze(check.condition.value()))
        };
        let conditions = self.checks.iter().map(condition).collect();
        self.early.iter().for_each(|instruction| instruction.replace_instruction(Some(safe[instruction])));
        conditions
    }
}

/// Integer arithmetic that passes poison on, and without its flags neither makes any nor faults.
fn is_harmless(value: Node<'_>) -> bool {
    use Op::*;
    let Some(Value::IntValue(result)) = value.as_value() else { return false };
    match value.opcode() {
        Some(Add | Sub | Mul | And | Or | Xor | ZExt | SExt | Trunc | ICmp) => true,
        Some(Shl | LShr | AShr) => value
            .operand(1)
            .as_constant()
            .is_some_and(|by| (0..result.get_type().get_bit_width().into()).contains(&by)),
        _ => false,
    }
}

/// Whether a thread that is about to fail can leave the instruction out, and nobody would know.
fn may_be_skipped(instruction: Node<'_>) -> bool {
    use Op::*;
    match instruction.opcode() {
        Some(Load) => instruction.is_plain_access(),
        Some(Call) => {
            let hints = ["llvm.assume", "llvm.experimental.noalias.", "llvm.fma", "llvm.fabs.", "llvm.fsh"];
            hints.iter().any(|name| instruction.calls(name))
        }
        None | Some(Phi | Store | Alloca | Fence | AtomicRMW | AtomicCmpXchg | VAArg) => false,
        Some(_) => true,
    }
}
