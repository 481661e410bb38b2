//! Finds `carrying_add` and `borrowing_sub` in what LLVM has made of them.
//!
//! `core` adds twice and compares after each. At most one of the two sums wraps, so the `or` of the two
//! comparisons is the carry of `a + b + carry`. The same goes for a difference and its borrow.

use inkwell::IntPredicate::ULT;
use inkwell::values::InstructionOpcode as Op;

use crate::llvm::{Node, Value};

/// `a + b + carry_in`, or `a - b - carry_in`, in 32 or 64 bits.
#[derive(Clone)]
pub(crate) struct Limb<'ll> {
    pub(crate) subtracts: bool,
    pub(crate) operands: [Value<'ll>; 2],
    pub(crate) carry_in: Option<Node<'ll>>,
    pub(crate) result: Option<Node<'ll>>,
    pub(crate) carry_out: Option<Node<'ll>>,
    /// Its instructions that use the result.
    pub(crate) inner_user: Option<Node<'ll>>,
}

impl<'ll> Limb<'ll> {
    /// One that takes a carry, and whose own is `either`.
    pub(crate) fn middle(either: Node<'ll>) -> Option<Self> {
        let is_or = either.opcode() == Some(Op::Or);
        let [one, other] = is_or.then(|| [either.operand(0), either.operand(1)])?;
        [(one, other), (other, one)].into_iter().find_map(|(first, second)| {
            let (ULT, lower, upper) = second.as_comparison(true)? else { return None };
            let (subtracts, partial, carry, result) = match bit_of(upper, Op::ZExt) {
                Some(borrow) => {
                    let subtracts_it = |&user: &Node<'ll>| with_carry(user, borrow, true) == Some(lower);
                    (true, lower, borrow, lower.users().into_iter().find(subtracts_it))
                }
                None => {
                    let carry = lower.operands().find_map(|term| bit_of(term, Op::ZExt))?;
                    with_carry(lower, carry, false).filter(|&partial| partial == upper)?;
                    (false, upper, carry, Some(lower))
                }
            };
            let operands = operands_of(partial, subtracts).filter(|_| wraps(first, partial, subtracts))?;
            let (carry_in, carry_out, inner_user) = (Some(carry), Some(either), Some(second));
            Some(Self { subtracts, operands, carry_in, result, carry_out, inner_user })
        })
    }

    /// One that takes no carry, and whose own is `test`.
    pub(crate) fn first(test: Node<'ll>, subtracts: bool) -> Option<Self> {
        let compared: Vec<Node<'ll>> =
            test.operands().filter(|operand| operand.as_constant().is_none()).collect();
        let mut candidates =
            compared.iter().flat_map(|operand| operand.users()).chain(compared.iter().copied());
        let result = candidates.find(|&sum| sum.block() == test.block() && wraps(test, sum, subtracts))?;
        let (operands, test) = (operands_of(result, subtracts)?, Some(test));
        // Before 13.5, `ptxas` may negate both operands of a `sub.cc` from a negative constant, and then borrows
        // for a subtrahend of 0. Such a borrow enters the chain through a register instead.
        // https://github.com/SemiAnalysisAI/FuzzX/tree/2342fbe/ptx/known-miscompiles/m027-subc-shr-mul-borrow-fold
        if subtracts && Node::from(operands[0]).as_constant().is_some_and(i64::is_negative) {
            return None;
        }
        Some(Self {
            subtracts,
            operands,
            carry_in: None,
            result: Some(result),
            carry_out: test,
            inner_user: test,
        })
    }

    /// One that takes `carry`, and makes none.
    pub(crate) fn last(carry: Node<'ll>, subtracts: bool) -> Option<Self> {
        let [widened] = carry.users()[..] else { return None };
        let [result] = widened.users()[..] else { return None };
        let partial = with_carry(result, carry, subtracts)?;
        let operands = (operands_of(partial, subtracts).filter(|_| partial.users().len() == 1))
            .unwrap_or([partial.value(), partial.value().get_type().const_zero()]);
        Some(Self {
            subtracts,
            operands,
            carry_in: Some(carry),
            result: Some(result),
            carry_out: None,
            inner_user: None,
        })
    }

    pub(crate) fn bits(&self) -> u32 {
        self.operands[0].into_int_value().get_type().get_bit_width()
    }
}

fn is_limb(value: Node<'_>) -> bool {
    matches!(value.bits(), Some(32 | 64))
}

/// The single bit that `value` extends in this way.
fn bit_of(value: Node<'_>, extension: Op) -> Option<Node<'_>> {
    let bit = (value.opcode() == Some(extension) && is_limb(value)).then(|| value.operand(0))?;
    (bit.bits() == Some(1)).then_some(bit)
}

/// What `result` adds `carry` to, or subtracts it from.
fn with_carry<'ll>(result: Node<'ll>, carry: Node<'ll>, subtracts: bool) -> Option<Node<'ll>> {
    let (extension, places) = match (result.opcode()?, subtracts) {
        (Op::Add, false) => (Op::ZExt, 0..2),
        (Op::Add, true) => (Op::SExt, 0..2),
        (Op::Sub, true) => (Op::ZExt, 1..2),
        _ => return None,
    };
    let at = places.into_iter().find(|&at| bit_of(result.operand(at), extension) == Some(carry))?;
    Some(result.operand(1 - at))
}

/// LLVM subtracts a constant by adding its negative.
fn operands_of(result: Node<'_>, subtracts: bool) -> Option<[Value<'_>; 2]> {
    let opcode = result.opcode().filter(|opcode| matches!(opcode, Op::Add | Op::Sub) && is_limb(result))?;
    let [a, b] = [result.operand(0), result.operand(1)];
    match (opcode, subtracts) {
        (Op::Add, false) | (Op::Sub, true) => Some([a.value(), b.value()]),
        (Op::Add, true) => {
            b.as_constant().map(|_| [a.value(), b.value().into_int_value().const_neg().into()])
        }
        _ => None,
    }
}

/// Whether `test` is true exactly if `result` has wrapped.
fn wraps<'ll>(test: Node<'ll>, result: Node<'ll>, subtracts: bool) -> bool {
    let (Some((ULT, lower, upper)), Some(operands)) =
        (test.as_comparison(true), operands_of(result, subtracts))
    else {
        return false;
    };
    let [a, b] = operands.map(Node::from);
    if subtracts {
        return [lower, upper] == [a, b];
    }
    let is_room = b.as_constant().is_some_and(|added| lower.as_constant() == Some(!added));
    lower == result && [a, b].contains(&upper) || upper == a && is_room
}
