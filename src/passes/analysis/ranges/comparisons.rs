//! Comparisons: what those that lead to a point say of a value, and when one is sure to hold.

use inkwell::IntPredicate::{self, *};
use inkwell::values::InstructionOpcode as Op;
use rustc_data_structures::fx::FxIndexSet;

use super::loops::elements_between;
use super::operations::launch_size;
use super::{Range, Ranges, Tightness, window};
use crate::llvm::Node;
use crate::passes::analysis::conditions::{Point, conjuncts};
use crate::passes::analysis::symbolic::Term;

/// The size of a launch in which a polynomial's leading monomial outweighs the rest.
const LARGE: i128 = 1 << 12;

/// The value within `outer` from which a constant sum, and then an extension, make it. Either may be absent.
struct Peeled<'ll> {
    sum: Option<(Node<'ll>, i128)>,
    extended: Option<(Node<'ll>, bool)>,
}

impl<'ll> Peeled<'ll> {
    fn of(outer: Node<'ll>) -> Self {
        let constant = outer.is_sum().then(|| outer.operand(1).as_constant()).flatten();
        let sum = constant.map(|constant| (outer.operand(0), constant.into()));
        let inner = sum.map_or(outer, |(inner, _)| inner);
        let extension = inner.opcode().filter(|op| matches!(op, Op::ZExt | Op::SExt));
        Self { sum, extended: extension.map(|op| (inner.operand(0), op == Op::SExt)) }
    }
}

impl<'ll> Ranges<'_, 'll> {
    /// Narrows a range by the comparisons of the value that hold at this point.
    pub(super) fn refine(&mut self, value: Node<'ll>, mut range: Range, point: Point) -> Range {
        if range.uniform().is_some() {
            return range;
        }
        for condition in self.conditions.list(point) {
            let comparison = condition.test.and_then(|(test, outcome)| test.as_comparison(outcome));
            let Some((predicate, a, b)) = comparison else { continue };
            for (side, other, is_left) in [(a, b, true), (b, a, false)] {
                let Peeled { sum, extended } = Peeled::of(side);
                let (added, extension) = match (sum, extended) {
                    _ if side == value => (0, None),
                    (Some((inner, added)), _) if inner == value => (added, None),
                    (_, Some((inner, is_signed))) if inner == value => {
                        (sum.map_or(0, |sum| sum.1), Some(is_signed))
                    }
                    _ => continue,
                };
                let is_signed = matches!(predicate, SLT | SLE);
                if let Some(other) = self.read(other, condition.before, is_signed) {
                    let bits = [value, side].map(|node| node.bits().expect("an integer"));
                    let comparison = Comparison { predicate, is_left, other, added, extension, bits };
                    range = self.apply(&range, comparison).unwrap_or(range);
                }
            }
        }
        range
    }

    fn apply(&mut self, range: &Range, comparison: Comparison) -> Option<Range> {
        let Comparison { predicate, is_left, other, added, extension, bits: [bits, compared_bits] } =
            comparison;
        if other.tightness == Tightness::Loose && range.tightness != Tightness::Loose {
            return None;
        }
        if predicate == NE {
            extension.is_none_or(|is_signed| self.fits(range, bits, is_signed)).then_some(())?;
            let excluded = other.uniform()?.offset(-added);
            let [low, high] = [(&range.low, 1), (&range.high, -1)]
                .map(|(end, by)| end.offset(by * i128::from(*end == excluded)));
            return Some(range.with(&other, low, high));
        }
        let ([least, most], gap) =
            (window(compared_bits, matches!(predicate, SLT | SLE)), matches!(predicate, ULT | SLT));
        let (low, high) = match predicate {
            EQ => (other.low.clone(), other.high.clone()),
            ULT if is_left => (least.into(), self.facts.atoms.if_positive(&other.high).offset(-1)),
            _ if is_left => (least.into(), other.high.offset(-i128::from(gap))),
            _ => (other.low.offset(gap.into()), most.into()),
        };
        let is_upper = is_left || predicate == EQ;
        let tightness = if is_upper { other.tightness.max(Tightness::Doubtful) } else { Tightness::Loose };
        let mut allowed = Range { low, high, tightness, ..other.clone() }.offset(-added);
        if let Some(is_signed) = extension {
            let whole = Range::of_type(bits, is_signed);
            allowed = Range { tightness, ..self.intersection(&whole, &allowed, compared_bits)? };
        }
        match self.intersection(range, &allowed, bits) {
            Some(both) if range.tightness == Tightness::Loose => Some(Range { tightness, ..both }),
            Some(both) => Some(Range { tightness: range.tightness.max(other.tightness), ..both }),
            None if range.tightness == Tightness::Loose => Some(allowed),
            None => [false, true]
                .into_iter()
                .all(|is_signed| !self.fits(range, bits, is_signed))
                .then_some(allowed),
        }
    }

    fn fits(&self, range: &Range, bits: u32, is_signed: bool) -> bool {
        let [least, most] = window(bits, is_signed);
        self.facts.know(&[], &range.low.offset(-least)) && self.facts.know(&[], &(&most.into() - &range.high))
    }

    /// Two congruent integers that are less than the modulus apart are equal.
    fn intersection(&mut self, a: &Range, b: &Range, bits: u32) -> Option<Range> {
        let is_near =
            |a: &Range, b: &Range| self.facts.know(&[], &(&b.low - &a.high).offset((1 << bits) - 1));
        (is_near(a, b) && is_near(b, a)).then_some(())?;
        let (low, high) = (self.facts.max(&a.low, &b.low), self.facts.min(&a.high, &b.high));
        Some(a.with(b, low, high))
    }

    /// A range that is not negative exactly if the test has this outcome.
    fn slack(&mut self, test: Node<'ll>, outcome: bool, point: Point) -> Option<Range> {
        for parts_outcome in [outcome, !outcome] {
            if let Some(parts) = conjuncts(test, parts_outcome) {
                let [a, b] = parts.map(|part| self.slack(part, outcome, point));
                let (a, b) = (a?, b?);
                let (x, y) = (a.uniform()?, b.uniform()?);
                let term = if parts_outcome == outcome { self.facts.min(x, y) } else { self.facts.max(x, y) };
                return Some(a.with(&b, term.clone(), term));
            }
        }
        let (predicate, a, b) = if test.opcode() == Some(Op::Trunc) && test.has_no_unsigned_wrap() {
            let zero = Range::exactly(Term::default());
            let flag = self.read(test.operand(0), point, false)?;
            if outcome { (ULT, zero, flag) } else { (ULE, flag, zero) }
        } else {
            let (predicate, left, right) = test.as_comparison(outcome)?;
            match elements_between(left, right).filter(|_| matches!(predicate, EQ | NE)) {
                Some((count, _)) => {
                    (predicate, Range::exactly(Term::default()), self.read(count, point, false)?)
                }
                None => {
                    let [a, b] =
                        [left, right].map(|side| self.read(side, point, matches!(predicate, SLT | SLE)));
                    let (a, b) = (a?, b?);
                    match self.distance([left, right], [&a, &b], point) {
                        Some(distance) => (predicate, Range::exactly(Term::default()), distance),
                        None => (predicate, a, b),
                    }
                }
            }
        };
        let (rising, falling) = (&b.low - &a.high, &a.low - &b.high);
        let is_uniform = a.uniform().is_some() && b.uniform().is_some();
        let low = match predicate {
            ULT | SLT => rising.offset(-1),
            ULE | SLE => rising,
            EQ => self.facts.min(&rising, &falling),
            _ => self.facts.max(&rising, &falling).offset(-1),
        };
        let high = if is_uniform { low.clone() } else { Term::from(1 << 64) };
        Some(a.with(&b, low, high))
    }

    /// The second value less the first, if they vary together as the ends of `i * k..(i + 1) * k` do.
    fn distance(&mut self, values: [Node<'ll>; 2], [a, b]: [&Range; 2], point: Point) -> Option<Range> {
        let bits = values[0].bits().filter(|_| a.sources & b.sources != 0)?;
        let mut expansion = Expansion { leaves: FxIndexSet::default(), premises: Vec::new() };
        let [first, second] = values.map(|value| self.expand(value, point, 5, &mut expansion));
        let term = Some(&second? - &first?).filter(|term| term.is_small() && !term.has_variables())?;
        // Both are below half the modulus, and so is the term. It is congruent to their distance, so it is that.
        let [least, most] = window(bits, true);
        let [a, b] = [a, b].map(|side| self.within(side.clone(), 0, most));
        let range =
            self.within(Range { premises: expansion.premises, ..Range::exactly(term) }, least, most)?;
        Some(Range { premises: [range.premises.clone(), a?.premises, b?.premises].concat(), ..range })
    }

    /// A polynomial that is congruent to the value, with a variable for each part that is no sum or product.
    fn expand(
        &mut self,
        value: Node<'ll>,
        point: Point,
        depth: u32,
        expansion: &mut Expansion<'ll>,
    ) -> Option<Term> {
        let range = self.of(value, point);
        if let Some(term) = range.uniform().cloned() {
            expansion.premises.extend(range.premises);
            return Some(term);
        }
        let mut operand = |index| self.expand(value.operand(index), point, depth - 1, expansion);
        let shift = value.operands().nth(1).and_then(Node::as_constant).filter(|by| (0..32).contains(by));
        match value.opcode().filter(|_| depth > 0) {
            Some(_) if value.is_sum() => Some(&operand(0)? + &operand(1)?),
            Some(Op::Sub) => Some(&operand(0)? - &operand(1)?),
            Some(Op::Mul) => operand(0)?.times(&operand(1)?).filter(Term::is_small),
            Some(Op::Shl) if shift.is_some() => operand(0)?.times(&(1 << shift?).into()),
            _ => Some(Term::variable(expansion.leaves.insert_full(value).0)),
        }
    }

    /// The range of a truth value, as 0 or 1.
    pub(super) fn truth(&mut self, test: Node<'ll>, point: Point) -> Range {
        let (zero, one) = (Term::default(), Term::from(1));
        let Some(slack) = self.slack(test, true, point).filter(|slack| slack.uniform().is_some()) else {
            return Range::between(zero, one, Tightness::Doubtful);
        };
        let not_negative = self.facts.max(&slack.low.offset(1), &zero);
        let bit = self.facts.min(&not_negative, &one);
        Range { low: bit.clone(), high: bit, ..slack }
    }

    /// Terms that are not negative in any launch that gets to this point, and whether all threads get there that
    /// the ranges of positions and counters allow.
    pub(super) fn guards(&mut self, point: Point) -> (Vec<Term>, Tightness) {
        if let Some(known) = self.guards.get(&point) {
            return known.clone();
        }
        let Some(last) = self.conditions.list(point).pop() else { return (Vec::new(), Tightness::Exact) };
        let (mut guards, mut tightness) = self.guards(last.before);
        let slack = last.test.and_then(|(test, outcome)| self.slack(test, outcome, last.before));
        match slack.filter(|slack| slack.uniform().is_some() && self.know(last.before, &slack.premises)) {
            Some(slack) => guards.extend((!self.facts.know(&guards, &slack.low)).then_some(slack.low)),
            None if last.test.is_some_and(|(test, _)| self.bounds_a_source(test, last.before)) => {}
            None => tightness = Tightness::Doubtful,
        }
        self.guards.insert(point, (guards.clone(), tightness));
        (guards, tightness)
    }

    /// Whether it compares a position or a counter, give or take a constant, with a value of the launch.
    fn bounds_a_source(&mut self, test: Node<'ll>, point: Point) -> bool {
        let is_source = |side: Node<'ll>| {
            let Peeled { sum, extended } = Peeled::of(side);
            let inner = extended.map(|it| it.0).or(sum.map(|it| it.0)).unwrap_or(side);
            let is_phi = |node: Node<'ll>| node.opcode() == Some(Op::Phi);
            is_phi(inner)
                || inner.is_sum() && inner.operands().any(is_phi)
                || inner.callee().is_some_and(|callee| launch_size(inner, &callee.name()).is_some())
        };
        test.as_comparison(true).is_some_and(|(_, a, b)| {
            [(a, b), (b, a)].into_iter().any(|(side, other)| {
                is_source(side)
                    && self.read(other, point, false).is_some_and(|other| other.uniform().is_some())
            })
        })
    }

    /// Has the launcher test that a check has this outcome in all threads, if launches are likely to pass.
    pub(crate) fn require_outcome(&mut self, test: Node<'ll>, outcome: bool, point: Point) -> Option<()> {
        let slack = self.slack(test, outcome, point)?;
        let is_likely = match slack.tightness.max(self.guards(point).1) {
            _ if self.know(point, std::slice::from_ref(&slack.low)) => true,
            Tightness::Exact => true,
            Tightness::Doubtful => self.asks_for_natural_size(test, outcome, point),
            Tightness::Loose => false,
        };
        is_likely.then_some(())?;
        self.require(point, &[slack.premises, vec![slack.low]].concat())
    }

    /// Where the largest index may never be reached, a buffer is still likely to have `width * height` elements,
    /// but not one more. A divisor is likely not to be zero.
    fn asks_for_natural_size(&mut self, test: Node<'ll>, outcome: bool, point: Point) -> bool {
        let Some((predicate, a, b)) = test.as_comparison(outcome) else { return false };
        let Some((index, length)) = self.read(a, point, false).zip(self.read(b, point, false)) else {
            return false;
        };
        if predicate == NE {
            return a.bits() >= Some(32) && index.uniform().is_some() && b.as_constant() == Some(0);
        }
        let needed =
            self.facts.atoms.sample(&index.high, LARGE).saturating_add((predicate == ULT).into()).max(1);
        let unit = LARGE.pow(needed.saturating_add(needed / 2).ilog(LARGE));
        let leading = needed.saturating_add(unit / 2) / unit * unit;
        let degree = index.high.monomials().map(|(atoms, _)| atoms.len()).max();
        let leaders =
            index.high.monomials().filter(|&(atoms, by)| Some(atoms.len()) == degree && by > 0).count();
        leaders <= 1
            && matches!(predicate, ULT | ULE)
            && length.uniform().is_some_and(|it| it.as_constant().is_none())
            && needed <= leading
    }
}

/// `extension(value) + added` stands on one side of a comparison, and `other` on the other.
struct Comparison {
    predicate: IntPredicate,
    is_left: bool,
    other: Range,
    added: i128,
    /// Whether it is signed.
    extension: Option<bool>,
    /// Of the value, and of the sides.
    bits: [u32; 2],
}

struct Expansion<'ll> {
    leaves: FxIndexSet<Node<'ll>>,
    premises: Vec<Term>,
}
