//! Takes the division out of `(start..end).step_by(step)`, as in a grid-stride loop.
//!
//! ```text
//! for left in (1..=len.div_ceil(step)).rev() { .. }  =>  while i < len { ..; i += step }
//! ```
//!
//! `core` counts the iterations first, as `(end - start).div_ceil(step)`. A GPU has no division, and such a loop
//! often has only one iteration. There is an iteration after that of `i` exactly if `i < end.saturating_sub(step)`,
//! which is `i + step < end` where that sum cannot wrap.

use inkwell::IntPredicate::{NE, UGE, ULT};
use inkwell::values::{FunctionValue, InstructionOpcode as Op};

use crate::llvm::{self, Emitter, Machine, Node, Value};
use crate::passes::analysis::cfg::{Cfg, Loop};
use crate::passes::analysis::conditions::Conditions;
use crate::passes::analysis::indices::is_not_negative;

pub(crate) fn drop_divisions<'ll>(
    ll: &Emitter<'_, 'll>,
    machine: &Machine,
    functions: Vec<FunctionValue<'ll>>,
) -> usize {
    let mut count = 0;
    for function in functions.into_iter().filter(|function| function.count_basic_blocks() > 0) {
        machine.run_on(function, "loop-simplify");
        let divides = |node: Node<'ll>| matches!(node.opcode(), Some(Op::UDiv | Op::LShr));
        if Cfg::of(function).is_some_and(|cfg| cfg.loops().is_empty())
            || !llvm::instructions(function).into_iter().any(divides)
        {
            continue;
        }
        machine.run_on(function, &format!("{},loop-simplify", super::ROTATE));
        let (cfg, before) = (Cfg::of(function).expect("it has a body"), count);
        for body in cfg.loops() {
            if let Some(counted) = CountedLoop::of(&cfg, &body) {
                counted.rewrite(ll, &body);
                count += 1;
            }
        }
        if count > before {
            machine
                .run_on(function, "adce,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,loop-simplify");
        }
    }
    count
}

/// A loop that runs `length.div_ceil(step)` times, unless it is left early.
struct CountedLoop<'ll> {
    length: Node<'ll>,
    step: Node<'ll>,
    /// The test of the trip count for zero, unless LLVM has made that one of the length.
    guard: Option<Node<'ll>>,
    /// The test of the counter of remaining iterations, which exits the loop.
    exit: Node<'ll>,
}

impl<'ll> CountedLoop<'ll> {
    fn of(cfg: &Cfg<'ll>, body: &Loop<'ll>) -> Option<Self> {
        let (exit, targets) = llvm::terminator(body.latch).as_branch()?;
        let left = tested_for_zero(exit, targets[0] == body.header)?;
        let is_decrement = left.opcode() == Some(Op::Add) && left.operand(1).as_constant() == Some(-1);
        let counter = is_decrement.then(|| left.operand(0)).filter(|phi| phi.block() == Some(body.header))?;
        let from =
            |block| counter.incoming().into_iter().find(|&(_, from)| from == block).map(|(value, _)| value);
        let count = from(body.preheader).filter(|_| from(body.latch) == Some(left))?;
        let (length, step) = as_div_ceil(count).or_else(|| as_rounded_up(count))?;
        let conditions = Conditions::new(cfg);
        let tests =
            conditions.list(conditions.at(body.preheader)).into_iter().filter_map(|condition| condition.test);
        let tests: Vec<(Node<'ll>, bool)> = tests.collect();
        let guard = tests
            .iter()
            .find(|&&(test, outcome)| tested_for_zero(test, outcome) == Some(count))
            .map(|it| it.0);
        let has_length = |&(test, outcome): &(Node<'ll>, bool)| {
            tested_for_zero(test, outcome) == Some(length)
                || is_difference(length)
                    && test.as_comparison(outcome) == Some((ULT, length.operand(1), length.operand(0)))
        };
        (guard.is_some() || tests.iter().any(has_length)).then_some(())?;
        (exit.users().len() == 1).then_some(Self { length, step, guard, exit })
    }

    fn rewrite(self, ll: &Emitter<'_, 'll>, body: &Loop<'ll>) {
        let (length, step) = (self.length.value(), self.step.value());
        let zero = length.get_type().const_zero();
        let [end, start] = match is_difference(self.length) {
            true => [0, 1].map(|at| self.length.operand(at).value()),
            false => [length, zero],
        };
        let replace = |test: Node<'ll>, lower, upper| {
            ll.go_before(test);
            let predicate = if tested_for_zero(test, true).is_some() { ULT } else { UGE };
            test.replace_instruction(Some(ll.compare(predicate, lower, upper)));
        };
        self.guard.into_iter().for_each(|guard| replace(guard, start, end));

        let contents = llvm::contents(body.header);
        ll.go_before(contents[0]);
        let index = ll.phi(&[(start, body.preheader)]);
        ll.go_before(contents.into_iter().find(|node| node.opcode() != Some(Op::Phi)).expect("a terminator"));
        // This proves the bounds check of a loop over `start..slice.len()`.
        ll.intrinsic("llvm.assume", &[], &[ll.compare(ULT, index, end)]);
        ll.go_before(llvm::terminator(body.latch));
        ll.add_incoming(index, ll.binary(Op::Add, index, step), body.latch);
        // `core`'s own index.
        let is_twin = |phi: &Node<'ll>| {
            phi.incoming().into_iter().all(|(value, from)| match from == body.preheader {
                true => value == start.into(),
                false => {
                    value.is_sum()
                        && [[*phi, self.step], [self.step, *phi]]
                            .into_iter()
                            .any(|pair| value.operands().eq(pair))
                }
            })
        };
        let twins: Vec<Node<'ll>> =
            llvm::phis(body.header).into_iter().filter(|&phi| phi != index.into()).filter(is_twin).collect();
        twins.into_iter().for_each(|twin| twin.replace_uses_with(index));
        if is_not_negative(end.into()) && is_not_negative(self.step) {
            ll.go_before(self.exit);
            replace(self.exit, ll.binary(Op::Add, index, step), end);
        } else {
            ll.go_before(llvm::terminator(body.preheader));
            replace(self.exit, index, ll.apply("llvm.usub.sat", &[end, step]));
        }
    }
}

/// The value that is not zero exactly if `test` has this outcome.
fn tested_for_zero(test: Node<'_>, outcome: bool) -> Option<Node<'_>> {
    let (predicate, value, zero) = test.as_comparison(outcome)?;
    (predicate == NE && zero.as_constant() == Some(0)).then_some(value)
}

/// Whether it is the distance from its second operand up to its first.
fn is_difference(length: Node<'_>) -> bool {
    length.calls("llvm.usub.sat.") || length.opcode() == Some(Op::Sub) && length.has_no_unsigned_wrap()
}

/// The operands of `a / b`, which for a power of two is a shift.
fn as_quotient(quotient: Node<'_>) -> Option<(Node<'_>, Node<'_>)> {
    let divisor = match quotient.opcode()? {
        Op::UDiv => quotient.operand(1),
        Op::LShr => {
            let by = quotient.operand(1).as_constant().filter(|by| (0..63).contains(by))?;
            Value::from(quotient.value().get_type().into_int_type().const_int(1 << by, false)).into()
        }
        _ => return None,
    };
    Some((quotient.operand(0), divisor))
}

/// `a / b + (a % b != 0)`.
fn as_div_ceil(sum: Node<'_>) -> Option<(Node<'_>, Node<'_>)> {
    let [one, other] = sum.is_sum().then(|| [sum.operand(0), sum.operand(1)])?;
    [(one, other), (other, one)].into_iter().find_map(|(quotient, extra)| {
        let (length, step) = quotient.bits().and_then(|_| as_quotient(quotient))?;
        let rest = (extra.opcode() == Some(Op::ZExt)).then(|| tested_for_zero(extra.operand(0), true))??;
        let is_rest = match rest.opcode()? {
            Op::URem => rest.operand(1) == step,
            Op::And => quotient.opcode() == Some(Op::LShr) && is_one_less(rest.operand(1), step),
            _ => false,
        };
        (is_rest && rest.operand(0) == length).then_some((length, step))
    })
}

/// `(a + (b - 1)) / b`, which LLVM makes of that where the sum cannot wrap.
fn as_rounded_up(quotient: Node<'_>) -> Option<(Node<'_>, Node<'_>)> {
    let (sum, step) = quotient.bits().and_then(|_| as_quotient(quotient)).filter(|(sum, _)| sum.is_sum())?;
    let less_one = |value: Node<'_>| value.is_sum() && value.operand(1).as_constant() == Some(-1);
    let length =
        [[0, 1], [1, 0]].into_iter().find_map(|order| match order.map(|index| sum.operand(index)) {
            [length, rest] if is_one_less(rest, step) || less_one(rest) && rest.operand(0) == step => {
                Some(length)
            }
            [rest, other] if other == step && less_one(rest) => Some(rest.operand(0)),
            _ => None,
        })?;
    let end = if is_difference(length) { length.operand(0) } else { length };
    let is_exact = sum.has_no_unsigned_wrap() && step.as_constant().is_some();
    (is_exact || is_not_negative(end) && is_not_negative(step)).then_some((length, step))
}

fn is_one_less(a: Node<'_>, b: Node<'_>) -> bool {
    a.as_constant().zip(b.as_constant()).is_some_and(|(a, b)| b > 0 && a == b - 1)
}
