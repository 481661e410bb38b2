//! Induction variables: computes in a loop's preheader what its values will be in each iteration.
//!
//! A value that is `start + iteration * step` in wrapping arithmetic is an affine [`Recurrence`]. Sums,
//! differences, truncations and products with a loop-invariant value keep that form exactly. All code is built
//! on frozen values and with no flag that could make poison. Where the loop's own instruction gives poison the
//! recurrence may differ from it, but a branch on that value is undefined anyway.

use inkwell::IntPredicate::{self, *};
use inkwell::basic_block::BasicBlock;
use inkwell::values::InstructionOpcode as Op;

use super::cfg::{Cfg, Loop};
use super::conditions::conjuncts;
use crate::llvm::{self, Emitter, GepFlags, Machine, Node, Type, Value};

/// How many instructions deep a value is followed.
const DEPTH: u32 = 8;

#[derive(Clone, Copy)]
struct Recurrence<'ll> {
    start: Value<'ll>,
    step: Value<'ll>,
    /// The recurrence is right only if this is true.
    premise: Value<'ll>,
}

/// An iteration, counted from 0, that the loop does not outlast.
pub(crate) struct Bound<'ll> {
    pub(crate) iteration: Value<'ll>,
    /// The bound is right only if this is true.
    pub(crate) premise: Value<'ll>,
    /// The block whose branch leaves the loop in that iteration.
    pub(crate) exit: BasicBlock<'ll>,
}

#[derive(Clone, Copy)]
pub(crate) struct Induction<'a, 'll> {
    ll: &'a Emitter<'a, 'll>,
    machine: &'a Machine,
    body: &'a Loop<'ll>,
    /// The last iteration that matters, once it is known. It is below 2^32.
    last: Option<Value<'ll>>,
}

impl<'a, 'll> Induction<'a, 'll> {
    /// Moves the emitter to the end of the preheader.
    pub(crate) fn new(ll: &'a Emitter<'a, 'll>, machine: &'a Machine, body: &'a Loop<'ll>) -> Self {
        ll.go_before(llvm::terminator(body.preheader));
        Self { ll, machine, body, last: None }
    }

    /// A bound from one of the loop's ordinary exits.
    pub(crate) fn bound(self, cfg: &Cfg<'ll>) -> Option<Bound<'ll>> {
        let is_always_reached = |&block: &BasicBlock<'ll>| cfg.dominates(block, self.body.latch);
        let blocks = self.body.blocks.iter().rev().copied().filter(is_always_reached);
        blocks.filter(|&block| cfg.check(block).is_none()).find_map(|block| self.bound_from(block))
    }

    /// The iteration is only a guess. The premise is that the branch leaves the loop in it.
    fn bound_from(self, exit: BasicBlock<'ll>) -> Option<Bound<'ll>> {
        let ll = self.ll;
        let (condition, targets) = llvm::terminator(exit).as_branch()?;
        let stays = targets.map(|target| self.body.blocks.contains(&target));
        let (predicate, lhs, rhs) = condition.as_comparison(stays[0]).filter(|_| stays[0] != stays[1])?;
        let (lhs, rhs) = (self.recurrence(lhs, DEPTH)?, self.recurrence(rhs, DEPTH)?);
        let ty = lhs.start.get_type();
        let closing = Node::from(ll.binary(Op::Sub, lhs.step, rhs.step)).as_constant()?;
        let gap = match (predicate, closing.signum()) {
            (NE | ULT | SLT, 1) => ll.binary(Op::Sub, rhs.start, lhs.start),
            (ULE | SLE, 1) => {
                ll.binary(Op::Add, ll.binary(Op::Sub, rhs.start, lhs.start), ll.constant(ty, 1))
            }
            (NE, -1) => ll.binary(Op::Sub, lhs.start, rhs.start),
            _ => return None,
        };
        let speed = u128::from(closing.unsigned_abs());
        let iteration = ll.binary(Op::Add, gap, ll.constant(ty, speed - 1));
        let iteration = ll.binary(Op::UDiv, iteration, ll.constant(ty, speed));
        let [lhs, rhs] = [lhs, rhs].map(|recurrence| {
            ll.binary(Op::Add, recurrence.start, ll.binary(Op::Mul, recurrence.step, iteration))
        });
        let premise = ll.binary(Op::Xor, ll.compare(predicate, lhs, rhs), self.truth());
        Some(Bound { iteration: self.widen(iteration, false), premise, exit })
    }

    /// A pointer's value in the first iteration, and the bytes that each iteration adds.
    pub(crate) fn pointer(self, mut pointer: Node<'ll>) -> Option<(Value<'ll>, Value<'ll>)> {
        let mut offset = self.invariant(self.ll.int(64).const_zero());
        while self.body.defines(pointer) {
            let gep = Some(pointer).filter(|gep| gep.opcode() == Some(Op::GetElementPtr))?;
            // With no last iteration, no recurrence has a premise.
            offset = self.combine(Op::Add, offset, self.offset(gep, DEPTH)?);
            pointer = gep.operand(0);
        }
        Some((self.ll.gep(self.ll.int(8), pointer.value(), &[offset.start], GepFlags::Wrapping), offset.step))
    }

    /// A condition under which `condition` has the value `outcome` in all iterations up to `last`.
    pub(crate) fn always(self, condition: Node<'ll>, outcome: bool, last: Value<'ll>) -> Option<Value<'ll>> {
        let short = self.ll.resize_int(last, self.ll.int(32), false);
        let is_short = self.ll.compare(EQ, self.widen(short, false), last);
        let holds = Self { last: Some(self.widen(short, false)), ..self }.holds(condition, outcome, DEPTH)?;
        Some(self.both(is_short, holds))
    }

    fn holds(self, condition: Node<'ll>, outcome: bool, depth: u32) -> Option<Value<'ll>> {
        let (ll, depth) = (self.ll, depth.checked_sub(1)?);
        if !self.body.defines(condition) {
            return Some(ll.compare(
                EQ,
                ll.freeze(condition.value()),
                ll.constant(ll.int(1), outcome.into()),
            ));
        }
        let Some(parts) = conjuncts(condition, outcome) else {
            let (predicate, lhs, rhs) = condition.as_comparison(outcome)?;
            return self.compares(predicate, self.recurrence(lhs, depth)?, self.recurrence(rhs, depth)?);
        };
        let [first, second] = parts.map(|part| self.holds(part, outcome, depth));
        Some(self.both(first?, second?))
    }

    fn compares(
        self,
        predicate: IntPredicate,
        lhs: Recurrence<'ll>,
        rhs: Recurrence<'ll>,
    ) -> Option<Value<'ll>> {
        let ll = self.ll;
        let holds = match predicate {
            ULT | ULE => self.stays_below(predicate, lhs, rhs)?,
            // Recurrences that close in by one each iteration first meet after as many iterations as they are apart.
            NE => {
                let closing = ll.binary(Op::Sub, lhs.step, rhs.step);
                Node::from(closing).as_constant().filter(|closing| matches!(closing, 1 | -1))?;
                let gap = ll.binary(Op::Mul, ll.binary(Op::Sub, rhs.start, lhs.start), closing);
                ll.compare(ULT, self.last?, self.widen(gap, false))
            }
            _ => return None,
        };
        Some(self.both(holds, self.both(lhs.premise, rhs.premise)))
    }

    /// Two affine recurrences that are in order at both ends are so in between, if neither wraps.
    ///
    /// A step fits 32 signed bits and an iteration 32 unsigned ones, so a recurrence moves by less than 2^63. If it
    /// starts below 2^63 and its end modulo 2^64 is below 2^63 too, it has not wrapped. That is tested for
    /// the upper recurrence, and follows for the lower one.
    fn stays_below(
        self,
        predicate: IntPredicate,
        lower: Recurrence<'ll>,
        upper: Recurrence<'ll>,
    ) -> Option<Value<'ll>> {
        let (ll, last) = (self.ll, self.last?);
        let mut conditions = Vec::new();
        let [lower_ends, upper_ends] = [lower, upper].map(|recurrence| {
            let (start, step) = (self.widen(recurrence.start, false), self.widen(recurrence.step, true));
            let short_step = self.widen(ll.resize_int(step, ll.int(32), true), true);
            conditions.push(ll.compare(EQ, short_step, step));
            [start, ll.binary(Op::Add, start, ll.binary(Op::Mul, short_step, last))]
        });
        let limit = ll.constant(ll.int(64), 1 << bits(upper.start.get_type()).min(63));
        for (lower, upper) in lower_ends.into_iter().zip(upper_ends) {
            conditions.extend([ll.compare(ULT, upper, limit), ll.compare(predicate, lower, upper)]);
        }
        conditions.into_iter().reduce(|a, b| self.both(a, b))
    }

    /// A pointer's recurrence is that of its address.
    fn recurrence(self, value: Node<'ll>, depth: u32) -> Option<Recurrence<'ll>> {
        let (ll, depth) = (self.ll, depth.checked_sub(1)?);
        let ty = match value.as_value()?.get_type() {
            Type::IntType(int) if (8..=64).contains(&int.get_bit_width()) => int.into(),
            Type::PointerType(_) => ll.int(64),
            _ => return None,
        };
        if !self.body.defines(value) {
            return Some(self.invariant(ll.cast(Op::PtrToInt, ll.freeze(value.value()), ty)));
        }
        let operand = |index| self.recurrence(value.operand(index), depth);
        Some(match value.opcode()? {
            Op::Phi if value.block() == Some(self.body.header) => {
                let from = |block| value.incoming().into_iter().find(|&(_, from)| from == block);
                let (first, next) = (from(self.body.preheader)?.0, from(self.body.latch)?.0);
                Recurrence { step: self.increase(value, next, ty, depth)?, ..self.recurrence(first, depth)? }
            }
            _ if value.is_sum() => self.combine(Op::Add, operand(0)?, operand(1)?),
            Op::Sub => self.combine(Op::Sub, operand(0)?, operand(1)?),
            Op::Mul => self.product(operand(0)?, operand(1)?)?,
            Op::Shl => {
                let by = value.operand(1).as_constant().filter(|by| (0..64).contains(by))?;
                self.product(operand(0)?, self.invariant(ll.constant(ty, 1 << by)))?
            }
            Op::GetElementPtr => self.combine(Op::Add, operand(0)?, self.offset(value, depth)?),
            Op::Trunc => {
                let Recurrence { start, step, premise } = operand(0)?;
                Recurrence {
                    start: ll.cast(Op::Trunc, start, ty),
                    step: ll.cast(Op::Trunc, step, ty),
                    premise,
                }
            }
            // The wider value goes straight on for as long as the narrow one does not wrap.
            extension @ (Op::ZExt | Op::SExt) => {
                let narrow = operand(0)?;
                let narrow_type = narrow.start.get_type();
                let top = (1 << (bits(narrow_type) - u32::from(extension == Op::SExt))) - 1;
                Recurrence {
                    start: ll.cast(Op::ZExt, narrow.start, ty),
                    step: ll.cast(Op::SExt, narrow.step, ty),
                    premise: self.compares(ULE, narrow, self.invariant(ll.constant(narrow_type, top)))?,
                }
            }
            _ => return None,
        })
    }

    /// `next - phi`, if that is the same in each iteration.
    fn increase(self, phi: Node<'ll>, next: Node<'ll>, ty: Type<'ll>, depth: u32) -> Option<Value<'ll>> {
        if next == phi {
            return Some(ty.const_zero());
        }
        let depth = depth.checked_sub(1)?;
        let is_gep = next.opcode()? == Op::GetElementPtr;
        let (rest, added) = match next.operands().collect::<Vec<_>>()[..] {
            [rest, added] if (is_gep || next.is_sum()) && !self.body.defines(added) => (rest, added),
            [added, rest] if next.is_sum() && !self.body.defines(added) => (rest, added),
            _ => return None,
        };
        let added = if is_gep { self.offset(next, depth)? } else { self.recurrence(added, depth)? };
        Some(self.ll.binary(Op::Add, self.increase(phi, rest, ty, depth)?, added.start))
    }

    /// The bytes that a `getelementptr` with one index adds.
    fn offset(self, gep: Node<'ll>, depth: u32) -> Option<Recurrence<'ll>> {
        let (index, stride) = self.machine.offset_of(gep)?;
        self.product(
            self.recurrence(index, depth)?,
            self.invariant(self.ll.constant(self.ll.int(64), stride as u128)),
        )
    }

    fn combine(self, op: Op, a: Recurrence<'ll>, b: Recurrence<'ll>) -> Recurrence<'ll> {
        let (start, step) = (self.ll.binary(op, a.start, b.start), self.ll.binary(op, a.step, b.step));
        Recurrence { start, step, premise: self.both(a.premise, b.premise) }
    }

    fn product(self, a: Recurrence<'ll>, b: Recurrence<'ll>) -> Option<Recurrence<'ll>> {
        let is_invariant = |recurrence: Recurrence<'ll>| Node::from(recurrence.step).as_constant() == Some(0);
        let (recurrence, factor) = [(a, b), (b, a)].into_iter().find(|&(_, factor)| is_invariant(factor))?;
        Some(self.combine(Op::Mul, recurrence, Recurrence { step: factor.start, ..factor }))
    }

    fn invariant(self, value: Value<'ll>) -> Recurrence<'ll> {
        Recurrence { start: value, step: value.get_type().const_zero(), premise: self.truth() }
    }

    fn widen(self, value: Value<'ll>, signed: bool) -> Value<'ll> {
        self.ll.resize_int(value, self.ll.int(64), signed)
    }

    fn both(self, a: Value<'ll>, b: Value<'ll>) -> Value<'ll> {
        self.ll.binary(Op::And, a, b)
    }

    fn truth(self) -> Value<'ll> {
        self.ll.constant(self.ll.int(1), 1)
    }
}

fn bits(ty: Type<'_>) -> u32 {
    ty.into_int_type().get_bit_width()
}
