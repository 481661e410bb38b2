//! The range of an instruction's result, from those of its operands.

use inkwell::values::InstructionOpcode as Op;
use ptx_abi::specialized::Step;

use super::{Range, Ranges, Tightness};
use crate::llvm::Node;
use crate::passes::analysis::conditions::Point;
use crate::passes::analysis::parameters;
use crate::passes::analysis::symbolic::Term;

/// In a specialized entry, these functions of an axis stand for `thread::position` and `thread::extent` as
/// `u32`s, so that LLVM does not take those apart. No symbol of Rust's or of PTX has a space.
pub(crate) const POSITION: &str = "position along";
pub(crate) const THREADS: &str = "threads along";

impl<'ll> Ranges<'_, 'll> {
    pub(super) fn of_operation(&mut self, value: Node<'ll>, point: Point) -> Option<Range> {
        if let Some(constant) = value.as_constant() {
            return Some(Range::exactly(i128::from(constant).into()));
        }
        if let Some(step) = parameters::as_input(value) {
            return Some(Range::exactly(self.facts.atoms.input(step)));
        }
        if let Some(term) =
            parameters::offset_in_trailer(value).and_then(|offset| self.facts.passed_at(offset))
        {
            return Some(Range::exactly(term.clone()));
        }
        let bits = value.bits()?;
        let constant = value.operands().nth(1).and_then(Node::as_constant).map(i128::from);
        let power =
            constant.filter(|by| (0..bits.into()).contains(by)).map(|by| Range::exactly((1 << by).into()));
        let mut operand = |index| self.of(value.operand(index), point);
        match value.opcode()? {
            _ if value.is_sum() => {
                let (a, b) = (operand(0), operand(1));
                Some(a.with(&b, &a.low + &b.low, &a.high + &b.high))
            }
            Op::Sub => Some(difference(&operand(0), &operand(1))),
            Op::Xor if constant == Some(-1) => Some(difference(&operand(1), &operand(0))),
            Op::Mul => {
                let (a, b) = (operand(0), operand(1));
                self.product(a, b)
            }
            Op::Shl => {
                let a = operand(0);
                self.product(a, power?)
            }
            Op::Freeze => Some(operand(0)),
            Op::Trunc if value.operand(0).bits()? <= 64 => Some(operand(0)),
            Op::ZExt if value.operand(0).bits() == Some(1) => Some(self.truth(value.operand(0), point)),
            op @ (Op::ZExt | Op::SExt) => self.read(value.operand(0), point, op == Op::SExt),
            op @ (Op::LShr | Op::AShr) => {
                let a = self.natural(value.operand(0), point, op == Op::AShr)?;
                self.quotient(a, power?)
            }
            op @ (Op::UDiv | Op::SDiv | Op::URem | Op::SRem) => {
                let is_signed = matches!(op, Op::SDiv | Op::SRem);
                let [a, b] = [0, 1].map(|index| self.natural(value.operand(index), point, is_signed));
                if matches!(op, Op::UDiv | Op::SDiv) {
                    self.quotient(a?, b?)
                } else {
                    self.remainder(a?, b?, is_signed)
                }
            }
            Op::And => {
                let a = self.read(value.operand(0), point, false)?;
                self.masked(a, constant?)
            }
            Op::Select => self.of_select(value, point),
            Op::Phi => self.of_phi(value),
            Op::Call => self.of_call(value, point),
            _ => None,
        }
    }

    fn natural(&mut self, value: Node<'ll>, point: Point, is_signed: bool) -> Option<Range> {
        self.read(value, point, is_signed).and_then(|range| self.at_least(range, 0))
    }

    pub(super) fn product(&mut self, a: Range, b: Range) -> Option<Range> {
        for (varying, fixed) in [(&a, &b), (&b, &a)] {
            if let Some(factor) = fixed.uniform()
                && (factor.as_constant().is_some() || varying.uniform().is_some())
            {
                let (low, high) = (varying.low.times(factor)?, varying.high.times(factor)?);
                let is_reversed = factor.as_constant().is_some_and(|factor| factor < 0);
                return Some(if is_reversed { a.with(&b, high, low) } else { a.with(&b, low, high) });
            }
        }
        let (a, b) = (self.at_least(a, 0)?, self.at_least(b, 0)?);
        Some(a.with(&b, a.low.times(&b.low)?, a.high.times(&b.high)?))
    }

    /// Neither is negative. A divisor of zero is undefined.
    fn quotient(&mut self, a: Range, b: Range) -> Option<Range> {
        let atoms = &mut self.facts.atoms;
        Some(a.with(&b, atoms.quotient(&a.low, &b.high), atoms.quotient(&a.high, &b.low)))
    }

    fn remainder(&mut self, a: Range, b: Range, is_signed: bool) -> Option<Range> {
        if let Some((dividend, divisor)) = a.uniform().zip(b.uniform()) {
            let rest = dividend - &self.facts.atoms.quotient(dividend, divisor).times(divisor)?;
            return Some(a.with(&b, rest.clone(), rest));
        }
        // Only the sign of the dividend matters.
        let premises = if is_signed { [a.premises, b.premises].concat() } else { b.premises };
        let (low, high, sources) = (Term::default(), b.high.offset(-1), a.sources | b.sources);
        let is_data = a.tightness == Tightness::Loose && high.as_constant().is_some();
        let tightness = if is_data { Tightness::Loose } else { b.tightness.max(Tightness::Doubtful) };
        Some(Range { low, high, premises, tightness, sources })
    }

    fn masked(&mut self, a: Range, mask: i128) -> Option<Range> {
        if mask < 0 && (-mask).count_ones() == 1 {
            let unit = Range::exactly((-mask).into());
            return self.quotient(a, unit.clone()).and_then(|units| self.product(units, unit));
        }
        if mask < 0 {
            return Some(Range { low: Term::default(), ..a.doubted() });
        }
        let count = Range::exactly((mask + 1).into());
        if (mask + 1).count_ones() == 1 && self.facts.know(&[], &(&mask.into() - &a.high)) {
            return Some(a);
        }
        // A mask with gaps gives no more than itself, but not the remainder.
        let a = if (mask + 1).count_ones() == 1 { a } else { Range::of_type(64, false) };
        self.remainder(a, count, false)
    }

    fn of_select(&mut self, select: Node<'ll>, point: Point) -> Option<Range> {
        let condition = select.operand(0);
        let [then, otherwise] = [(1, true), (2, false)].map(|(index, outcome)| {
            let point = self.conditions.given(point, condition, outcome);
            self.of(select.operand(index), point)
        });
        let truth = self.truth(condition, point);
        if let (Some(bit), Some(a), Some(b)) = (truth.uniform(), then.uniform(), otherwise.uniform()) {
            let chosen = b + &bit.times(&(a - b))?;
            return Some(truth.with(
                &then.with(&otherwise, chosen.clone(), chosen.clone()),
                chosen.clone(),
                chosen,
            ));
        }
        Some(self.union(&then, &otherwise).doubted())
    }

    fn of_call(&mut self, call: Node<'ll>, point: Point) -> Option<Range> {
        let name = call.callee()?.name();
        if let Some((count, is_index)) = launch_size(call, &name) {
            let count = match (count, self.facts.block) {
                (Step::Block(axis), Some(block)) => i128::from(block[usize::from(axis)]).into(),
                _ => self.facts.atoms.input(count),
            };
            if !is_index {
                return Some(Range::exactly(count));
            }
            let high = count.offset(-1);
            return Some(self.source(call, Range::between(Term::default(), high, Tightness::Exact)));
        }
        let operation = ["umin", "umax", "smin", "smax", "usub.sat"]
            .into_iter()
            .find(|operation| call.calls(&format!("llvm.{operation}.")))?;
        let [a, b] = [0, 1].map(|index| self.read(call.operand(index), point, operation.starts_with('s')));
        let (a, b) = match (a?, b?) {
            (a, b) if operation == "usub.sat" => (difference(&a, &b), Range::exactly(Term::default())),
            operands => operands,
        };
        if !operation.ends_with("min") {
            let (low, high) = (self.facts.max(&a.low, &b.low), self.facts.max(&a.high, &b.high));
            return Some(a.with(&b, low, high));
        }
        let (low, high) = (self.facts.min(&a.low, &b.low), self.facts.min(&a.high, &b.high));
        let range = a.with(&b, low, high);
        // Data that is clamped by a size is likely to get there.
        let is_clamped = (a.uniform().or(b.uniform())).is_some_and(|limit| limit.as_constant().is_none());
        Some(if is_clamped {
            Range { tightness: range.tightness.min(Tightness::Doubtful), ..range }
        } else {
            range
        })
    }
}

fn difference(a: &Range, b: &Range) -> Range {
    a.with(b, &a.low - &b.high, &a.high - &b.low)
}

/// The size of the launch that a call returns, or with `true`, that its result is below.
pub(super) fn launch_size(call: Node<'_>, name: &str) -> Option<(Step, bool)> {
    if name == POSITION || name == THREADS {
        return Some((Step::Threads(call.operand(0).as_constant()?.try_into().ok()?), name == POSITION));
    }
    let (register, axis) = call.special_register()?;
    match register.trim_start_matches('n') {
        "tid" => Some((Step::Block(axis), register == "tid")),
        "ctaid" => Some((Step::Grid(axis), register == "ctaid")),
        _ => None,
    }
}
