//! Symbolic range analysis: bounds each integer of a kernel by [`Term`]s, which the launcher can work out.
//!
//! A [`Range`] holds some integer that is congruent to the value, modulo 2 to its width. Sums and products keep
//! that, whether they wrap or not, so no flag of LLVM's is trusted. Only an instruction that reads its operand
//! as signed or unsigned needs it to fit, and that becomes a premise where it cannot be proved.
//!
//! Nothing here is known of a launch until its premises have been [required](Ranges::require).

mod comparisons;
mod loops;
mod operations;

use inkwell::basic_block::BasicBlock;
use ptx_abi::specialized::Step;
use rustc_data_structures::fx::{FxHashMap, FxIndexSet};

pub(crate) use self::operations::{POSITION, THREADS};
use super::cfg::Cfg;
use super::conditions::{Conditions, Point};
use super::facts::Facts;
use super::symbolic::Term;
use crate::llvm::Node;

/// How many values one question may visit, and how deep.
const BUDGET: u32 = 600;
const DEPTH: u32 = 40;
/// The size of a small launch. What does not fit even there is no index.
const SMALL: i128 = 64;

/// Whether some thread reaches the ends of a range. A fact that asks for more than the kernel needs is no
/// error, but sends launches to the general entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Tightness {
    Exact,
    Doubtful,
    /// It depends on what is in memory.
    Loose,
}

#[derive(Clone, Debug)]
pub(crate) struct Range {
    pub(crate) low: Term,
    pub(crate) high: Term,
    /// The range is right if none of these is negative.
    pub(crate) premises: Vec<Term>,
    pub(crate) tightness: Tightness,
    /// A bit for each position and loop counter that it depends on.
    sources: u64,
}

impl Range {
    fn between(low: Term, high: Term, tightness: Tightness) -> Self {
        Self { low, high, premises: Vec::new(), tightness, sources: 0 }
    }

    fn exactly(term: Term) -> Self {
        Self::between(term.clone(), term, Tightness::Exact)
    }

    fn of_type(bits: u32, is_signed: bool) -> Self {
        let [low, high] = window(bits, is_signed).map(Term::from);
        Self::between(low, high, Tightness::Loose)
    }

    /// The value, if all threads have the same.
    pub(crate) fn uniform(&self) -> Option<&Term> {
        Some(&self.low).filter(|&low| *low == self.high)
    }

    /// A range that follows from both. Operands that vary together need not reach their ends together.
    fn with(&self, other: &Self, low: Term, high: Term) -> Self {
        let overlap = if self.sources & other.sources == 0 { Tightness::Exact } else { Tightness::Doubtful };
        let mut premises = self.premises.clone();
        premises.extend(other.premises.iter().filter(|new| !self.premises.contains(new)).cloned());
        let tightness = self.tightness.max(other.tightness).max(overlap);
        Self { low, high, premises, tightness, sources: self.sources | other.sources }
    }

    fn offset(self, by: i128) -> Self {
        Self { low: self.low.offset(by), high: self.high.offset(by), ..self }
    }

    fn doubted(self) -> Self {
        Self { tightness: self.tightness.max(Tightness::Doubtful), ..self }
    }
}

/// The least and the most of a type.
fn window(bits: u32, is_signed: bool) -> [i128; 2] {
    let least = if is_signed { -1 << (bits - 1) } else { 0 };
    [least, least + (1 << bits) - 1]
}

/// The analysis of one kernel. Instructions may be added while it lasts, but no operand may change its meaning.
pub(crate) struct Ranges<'a, 'll> {
    pub(crate) facts: &'a mut Facts,
    pub(crate) conditions: Conditions<'ll>,
    cfg: &'a Cfg<'ll>,
    known: FxHashMap<(Node<'ll>, Point), Range>,
    guards: FxHashMap<Point, (Vec<Term>, Tightness)>,
    /// The induction hypothesis for each phi that is being worked out.
    open: FxHashMap<Node<'ll>, Range>,
    /// Counts the results that must not be kept: those of a hypothesis, or of a search that was cut short.
    provisional: u32,
    sources: FxIndexSet<Node<'ll>>,
    budget: u32,
    depth: u32,
}

impl<'a, 'll> Ranges<'a, 'll> {
    pub(crate) fn new(cfg: &'a Cfg<'ll>, facts: &'a mut Facts) -> Self {
        Self {
            facts,
            conditions: Conditions::new(cfg),
            cfg,
            known: FxHashMap::default(),
            guards: FxHashMap::default(),
            open: FxHashMap::default(),
            provisional: 0,
            sources: FxIndexSet::default(),
            budget: 0,
            depth: 0,
        }
    }

    pub(crate) fn at(&self, block: BasicBlock<'ll>) -> Point {
        self.conditions.at(block)
    }

    /// The range of an integer of at most 64 bits.
    fn of(&mut self, value: Node<'ll>, point: Point) -> Range {
        let bits = value.bits().expect("an integer");
        if let Some(range) = self.known.get(&(value, point)) {
            return range.clone();
        }
        if self.depth == 0 {
            self.budget = BUDGET;
        }
        if self.budget == 0 || self.depth == DEPTH {
            self.provisional += 1;
            return Range::of_type(bits, false);
        }
        (self.budget, self.depth) = (self.budget - 1, self.depth + 1);
        let provisional = self.provisional;
        let range = self.open.get(&value).cloned().inspect(|_| self.provisional += 1);
        let range = range.or_else(|| self.of_operation(value, point));
        let range = range.filter(|range| range.low.is_small() && range.high.is_small());
        let range = self.refine(value, range.unwrap_or(Range::of_type(bits, false)), point);
        self.depth -= 1;
        if self.provisional == provisional || self.depth == 0 {
            self.known.insert((value, point), range.clone());
        }
        range
    }

    /// The range of the value itself, as a signed or an unsigned integer. `None` if it is not one of 2 to 64 bits.
    pub(crate) fn read(&mut self, value: Node<'ll>, point: Point, is_signed: bool) -> Option<Range> {
        let bits = value.bits().filter(|bits| (2..=64).contains(bits))?;
        let (range, [least, most]) = (self.of(value, point), window(bits, is_signed));
        if let Some(constant) = range.uniform().and_then(Term::as_constant) {
            let wrapped = Term::from((constant - least).rem_euclid(1 << bits) + least);
            return Some(Range { low: wrapped.clone(), high: wrapped, ..range });
        }
        if let Some(Step::Signed(place, bytes @ ..=4)) =
            range.uniform().and_then(|it| self.facts.atoms.as_input(it))
            && (u32::from(bytes) * 8, is_signed) == (bits, false)
        {
            let term = self.facts.atoms.input(Step::Unsigned(place, bytes));
            return Some(Range { low: term.clone(), high: term, ..range });
        }
        Some(self.within(range, least, most).unwrap_or(Range::of_type(bits, is_signed)))
    }

    /// Adds the premises that the range lies between these, if they are likely to hold.
    pub(crate) fn within(&self, range: Range, least: i128, most: i128) -> Option<Range> {
        let mut range = self.at_least(range, least)?;
        if !self.facts.know(&[], &(&most.into() - &range.high)) {
            let room = &most.min(i64::MAX.into()).into() - &range.high;
            let is_likely = range.tightness != Tightness::Loose && self.facts.atoms.sample(&room, SMALL) >= 0;
            range.premises.push(is_likely.then_some(room)?);
        }
        Some(range)
    }

    fn at_least(&self, mut range: Range, least: i128) -> Option<Range> {
        let room = range.low.offset(-least);
        if !self.facts.know(&[], &room) {
            let is_likely = match range.tightness {
                Tightness::Exact => room.monomials().any(|(_, by)| by > 0),
                Tightness::Doubtful => self.facts.atoms.sample(&room, SMALL) >= 0,
                Tightness::Loose => false,
            };
            range.premises.push(is_likely.then_some(room)?);
        }
        Some(range)
    }

    /// Has the launcher test that none of these is negative, if the launch can get to this point.
    pub(crate) fn require(&mut self, point: Point, terms: &[Term]) -> Option<()> {
        let (guards, _) = self.guards(point);
        self.facts.require(&guards, terms)
    }

    /// Whether the facts so far show that none of these is negative here.
    pub(crate) fn know(&mut self, point: Point, terms: &[Term]) -> bool {
        let (guards, _) = self.guards(point);
        terms.iter().all(|term| self.facts.know(&guards, term))
    }

    /// A range that varies by itself.
    fn source(&mut self, node: Node<'ll>, range: Range) -> Range {
        Range { sources: range.sources | 1 << self.sources.insert_full(node).0.min(63), ..range }
    }

    fn union(&mut self, a: &Range, b: &Range) -> Range {
        let (low, high) = (self.facts.min(&a.low, &b.low), self.facts.max(&a.high, &b.high));
        Range { tightness: a.tightness.max(b.tightness), ..a.with(b, low, high) }
    }
}
