//! The range of a phi. That of a loop's counter is proved by induction.

use inkwell::IntPredicate::{self, *};
use inkwell::basic_block::BasicBlock;
use inkwell::values::InstructionOpcode as Op;

use super::{Range, Ranges, Tightness, window};
use crate::llvm::{self, Node, block_of};
use crate::passes::analysis::conditions::Point;
use crate::passes::analysis::parameters::{byte_offset, element_size};
use crate::passes::analysis::symbolic::Term;

/// A value, and what holds on the edge by which a phi takes it.
type Edge<'ll> = (Node<'ll>, Point);

impl<'ll> Ranges<'_, 'll> {
    /// A condition below the phi may be of a later iteration, so only those on its edges count.
    pub(super) fn of_phi(&mut self, phi: Node<'ll>) -> Option<Range> {
        let (block, cfg) = (block_of(phi), self.cfg);
        let (mut forward, mut back) = (Vec::new(), Vec::new());
        for (value, from) in phi.incoming().into_iter().filter(|(_, from)| cfg.blocks.contains(from)) {
            let edges = if cfg.dominates(block, from) { &mut back } else { &mut forward };
            edges.push((value, self.conditions.on_edge(cfg, from, block)));
        }
        // Within an irreducible loop, a forward edge may lead back here too.
        self.open.insert(phi, Range::of_type(phi.bits()?, false));
        let range = match (&forward[..], &back[..]) {
            (&[start], &[next]) => self.of_counter(phi, start, next).map(|range| self.source(phi, range)),
            (_, []) if forward.len() <= 8 => {
                let ranges: Vec<Range> =
                    forward.iter().map(|&(value, point)| self.of(value, point)).collect();
                ranges.into_iter().reduce(|a, b| self.union(&a, &b).doubted())
            }
            _ => None,
        };
        self.open.remove(&phi);
        range
    }

    fn of_counter(&mut self, phi: Node<'ll>, start: Edge<'ll>, next: Edge<'ll>) -> Option<Range> {
        let step = [[0, 1], [1, 0]].into_iter().find_map(|[own, other]| {
            (next.0.is_sum() && next.0.operand(own) == phi).then(|| next.0.operand(other))
        })?;
        let step = self.of(step, next.1);
        if let Some(range) =
            self.up_to_equality(phi, start, next, &step).or_else(|| self.in_step(phi, start, next, &step))
        {
            return Some(range);
        }
        let last_test = self.comparisons(next.1).pop();
        let is_signed = last_test.is_some_and(|(predicate, ..)| matches!(predicate, SLT | SLE));
        let first = self.read(start.0, start.1, is_signed)?;
        let after = |ranges: &mut Self, hypothesis: Range| {
            ranges.open.insert(phi, hypothesis);
            ranges.read(next.0, next.1, is_signed)
        };
        let later = after(self, Range::of_type(phi.bits()?, is_signed))?;
        let rough = self.union(&first, &later);

        // The start is one end if no step leads past it.
        let rising = Range { low: first.low.clone(), ..rough.clone() };
        let falling = Range { high: first.high.clone(), ..rough.clone() };
        let is_falling = step.high.as_constant().is_some_and(|step| step < 0);
        let hypothesis = if is_falling { falling } else { rising };
        let is_open_ended = rough.tightness == Tightness::Loose && !is_falling;
        let tightness = if is_open_ended { Tightness::Loose } else { first.tightness };
        let later = after(self, Range { tightness, ..hypothesis.clone() })?;
        let room = if is_falling { &first.high - &later.high } else { &later.low - &first.low };
        if !self.facts.know(&[], &room) {
            return Some(rough.doubted());
        }
        let mut range = hypothesis.with(&later, hypothesis.low.clone(), hypothesis.high.clone());
        range.tightness = if is_falling { tightness } else { tightness.max(later.tightness) };
        // The loop's own guard keeps out only the starts that are past its end.
        let anywhere = self.at(self.cfg.blocks[0]);
        let starts = self.read(start.0, anywhere, is_signed).map(|all| (&all.high - &all.low).offset(1));
        if starts.is_some() && step.uniform() == starts.as_ref() {
            return Some(range);
        }
        Some(self.by_stride(range, &first, step, window(phi.bits()?, is_signed)[1]))
    }

    /// A step of more than one may pass over the upper end, unless threads start at all offsets below it.
    fn by_stride(&mut self, range: Range, first: &Range, step: Range, most: i128) -> Range {
        let starts = (&first.high - &first.low).offset(1);
        if matches!(step.high.as_constant(), Some(1 | -1)) || step.uniform() == Some(&starts) {
            return range;
        }
        let mut last = || {
            let (start, step) = (first.uniform()?, self.at_least(step.clone(), 1)?);
            let (stride, past) =
                (step.uniform()?, range.with(&step, range.low.clone(), &range.high + &step.high));
            let strides = self.facts.atoms.quotient(&(&range.high - start), stride);
            Some(Range { high: start + &strides.times(stride)?, ..self.within(past, i64::MIN.into(), most)? })
        };
        last().unwrap_or_else(|| range.doubted())
    }

    fn comparisons(&self, point: Point) -> Vec<(IntPredicate, Node<'ll>, Node<'ll>)> {
        let tests = self.conditions.list(point).into_iter().filter_map(|condition| condition.test);
        tests.filter_map(|(test, outcome)| test.as_comparison(outcome)).collect()
    }

    /// The value from outside the loop that `value` must differ from for it to go on. With `is_rising`, it may
    /// have to be below it.
    fn limit_of(
        &self,
        value: Node<'ll>,
        is_rising: bool,
        header: BasicBlock<'ll>,
        latch: Point,
    ) -> Option<Node<'ll>> {
        self.comparisons(latch).into_iter().find_map(|(predicate, a, b)| {
            let limit = [(a, b), (b, a)].into_iter().find(|&(own, _)| own == value)?.1;
            let is_invariant =
                limit.block().is_none_or(|block| block != header && self.cfg.dominates(block, header));
            let differs = predicate == NE || is_rising && matches!(predicate, ULT | SLT) && a == value;
            (differs && is_invariant).then_some(limit)
        })
    }

    /// A counter that moves by one until it equals a limit, which LLVM makes of most loops.
    fn up_to_equality(
        &mut self,
        phi: Node<'ll>,
        start: Edge<'ll>,
        next: Edge<'ll>,
        step: &Range,
    ) -> Option<Range> {
        let step = step.uniform()?.as_constant().filter(|by| by.abs() == 1 && step.premises.is_empty())?;
        // The limit of an inclusive range is tested before the step.
        let limit = |value| self.limit_of(value, step == 1, block_of(phi), next.1);
        let (limit, gap) = limit(next.0).map(|limit| (limit, 1)).or_else(|| Some((limit(phi)?, 0)))?;
        let (below, above) = if step == 1 { (start.0, limit) } else { (limit, start.0) };
        let unextended =
            |value: Node<'ll>| if value.opcode() == Some(Op::ZExt) { value.operand(0) } else { value };
        let order = self.comparisons(start.1).into_iter().find_map(|(predicate, a, b)| {
            let is_signed = matches!(predicate, SLT | SLE);
            let are_ends =
                (a, b) == (below, above) || !is_signed && (a, b) == (unextended(below), unextended(above));
            (are_ends && (matches!(predicate, ULT | SLT) || gap == 0 && matches!(predicate, ULE | SLE)))
                .then_some(is_signed)
        });
        let [below, above] = [below, above].map(|end| self.read(end, start.1, order == Some(true)));
        let (below, above) = (below?, above?);
        let mut range = below.with(&above, below.low.clone(), above.high.offset(-gap));
        if order.is_none() {
            let distance = below.with(&above, &above.low - &below.high, &above.high - &below.low);
            range.premises = self.at_least(distance, gap)?.premises;
        }
        Some(range.offset(if step == 1 { 0 } else { gap }))
    }

    /// A counter of a loop that another phi ends, as with `enumerate`.
    fn in_step(&mut self, phi: Node<'ll>, start: Edge<'ll>, next: Edge<'ll>, step: &Range) -> Option<Range> {
        let header = block_of(phi);
        let iterations = llvm::phis(header).into_iter().filter(|&other| other != phi).find_map(|other| {
            let is_back = |&(_, from): &(Node<'ll>, BasicBlock<'ll>)| {
                self.cfg.blocks.contains(&from) && self.cfg.dominates(header, from)
            };
            let (back, forward): (Vec<_>, Vec<_>) = other.incoming().into_iter().partition(is_back);
            let (&[(after, _)], &[(first, _)]) = (&back[..], &forward[..]) else { return None };
            let limit = self
                .limit_of(after, false, header, next.1)
                .filter(|_| after.operands().next() == Some(other))?;
            if after.is_sum() {
                return (after.operand(1).as_constant() == Some(-1) && limit.as_constant() == Some(0))
                    .then_some(first);
            }
            let (count, size) = elements_between(first, limit)?;
            (byte_offset(after) == Some(size)).then_some(count)
        })?;
        step.uniform()?;
        let iterations = self.read(iterations, start.1, false)?;
        let done = Range { low: Term::default(), ..self.at_least(iterations, 1)?.offset(-1) };
        let (moved, first) = (self.product(done, step.clone())?, self.of(start.0, start.1));
        Some(first.with(&moved, &first.low + &moved.low, &first.high + &moved.high))
    }
}

/// The number and the size of the elements from the start of a slice to its end.
pub(super) fn elements_between<'ll>(start: Node<'ll>, end: Node<'ll>) -> Option<(Node<'ll>, i64)> {
    let [base, index] = end.operands().collect::<Vec<_>>()[..] else { return None };
    let size = element_size(end).filter(|&size| size > 0 && base == start && end.is_in_bounds())?;
    match index
        .operands()
        .nth(1)
        .and_then(Node::as_constant)
        .filter(|_| size == 1 && index.has_no_unsigned_wrap())
    {
        Some(by @ 0..32) if index.opcode() == Some(Op::Shl) => Some((index.operand(0), 1 << by)),
        Some(by @ 1..) if index.opcode() == Some(Op::Mul) => Some((index.operand(0), by)),
        _ => Some((index, size)),
    }
}
