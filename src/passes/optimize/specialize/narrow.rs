//! Does index arithmetic in 32 bits, in which each sum and comparison is one machine instruction and not two.
//!
//! ```text
//! load a + (y * w + x)  =>  load a + zext(y32 * w32 + x32)    given w * h < 2^32
//! ```
//!
//! The low half of a sum or a product depends only on the low halves of its operands. So an index or a comparison
//! is narrowed if its own range fits, and only a division, a shift to the right or an extremum within it asks the
//! same of its operands.

use inkwell::IntPredicate::{SGE, SGT, SLE, SLT};
use inkwell::values::InstructionOpcode as Op;
use ptx_abi::specialized::Step;
use rustc_data_structures::fx::FxIndexMap;

use super::{Entry, read_argument, read_passed, word};
use crate::llvm::{self, Emitter, GepFlags, Machine, Node, Value, block_of};
use crate::passes::analysis::cfg::Cfg;
use crate::passes::analysis::conditions::Point;
use crate::passes::analysis::facts::Passed;
use crate::passes::analysis::parameters;
use crate::passes::analysis::ranges::Ranges;
use crate::passes::analysis::symbolic::Term;

const UNSIGNED: [i128; 2] = [0, u32::MAX as i128];
const SIGNED: [i128; 2] = [i32::MIN as i128, i32::MAX as i128];
/// Both of those.
const NATURAL: [i128; 2] = [0, i32::MAX as i128];

pub(crate) fn narrow<'ll>(ll: &Emitter<'_, 'll>, machine: &Machine, entries: &mut [Entry<'ll>]) -> usize {
    let mut count = 0;
    for entry in entries {
        machine.run_on(entry.function, "loop-simplify");
        let cfg = Cfg::of(entry.function).expect("the kernel is defined");
        let blocks = cfg.blocks.iter().copied().filter(|&block| !cfg.is_no_return(block));
        let instructions: Vec<Node<'ll>> = blocks.flat_map(llvm::contents).collect();
        let ranges = Ranges::new(&cfg, &mut entry.facts);
        let mut narrower = Narrower { ll, ranges, halves: FxIndexMap::default(), edits: Vec::new() };
        // The facts that an address needs often settle the rest.
        instructions.iter().for_each(|&gep| _ = narrower.address(gep));
        instructions
            .iter()
            .for_each(|&other| _ = narrower.comparison(other).or_else(|| narrower.on_its_own(other)));
        count += narrower.halves.len();
        narrower.apply();
        machine.run_on(entry.function, "adce,early-cse");
        join_indices(ll, entry);
    }
    count
}

struct Narrower<'a, 'll> {
    ll: &'a Emitter<'a, 'll>,
    ranges: Ranges<'a, 'll>,
    /// The low half of each 64-bit value.
    halves: FxIndexMap<Node<'ll>, Value<'ll>>,
    /// A user, an operand and what takes its place. With no user it is all of them.
    edits: Vec<(Option<Node<'ll>>, Node<'ll>, Value<'ll>)>,
}

impl<'ll> Narrower<'_, 'll> {
    fn point(&self, instruction: Node<'ll>) -> Point {
        instruction.block().map(|block| self.ranges.at(block)).unwrap_or_default()
    }

    /// What must not be negative for a value to lie between these.
    fn terms_of_fit(
        &mut self,
        value: Node<'ll>,
        point: Point,
        [least, most]: [i128; 2],
    ) -> Option<Vec<Term>> {
        let range = self.ranges.read(value, point, least < 0)?;
        Some(self.ranges.within(range, least, most)?.premises)
    }

    fn is_known_to_fit(&mut self, values: &[Node<'ll>], point: Point, window: [i128; 2]) -> bool {
        values.iter().all(|&value| {
            self.terms_of_fit(value, point, window).is_some_and(|terms| self.ranges.know(point, &terms))
        })
    }

    /// Makes it a fact that these fit. What varies among the threads and is no index may well be too large, so
    /// that must fit by the facts which its range needs anyway.
    fn require_fit(&mut self, values: &[Node<'ll>], point: Point, [least, most]: [i128; 2]) -> Option<()> {
        let mut terms = Vec::new();
        for &value in values {
            let range = self.ranges.read(value, point, least < 0)?;
            let (own, is_uniform) = (range.premises.len(), range.uniform().is_some());
            let premises = self.ranges.within(range, least, most)?.premises;
            (is_uniform || self.ranges.know(point, &premises[own..])).then(|| terms.extend(premises))?;
        }
        self.ranges.require(point, &terms)
    }

    fn address(&mut self, gep: Node<'ll>) -> Option<()> {
        let (mut user, mut index) =
            (gep, gep.operands().nth(1).filter(|_| gep.opcode() == Some(Op::GetElementPtr))?);
        let mut point = self.point(gep);
        // The product with an element's size is part of the widening.
        if matches!(index.opcode(), Some(Op::Shl | Op::Mul)) && index.operand(1).as_constant().is_some() {
            (user, index, point) = (index, index.operand(0), self.point(index));
        }
        if matches!(index.opcode(), Some(Op::ZExt | Op::SExt)) {
            return self.mark_exact(index.operand(0));
        }
        (index.bits() == Some(64) && !matches!(index.opcode(), None | Some(Op::Load))).then_some(())?;
        let is_known = self.is_known_to_fit(&[index], point, UNSIGNED);
        let terms = if is_known { Vec::new() } else { self.terms_of_fit(index, point, NATURAL)? };
        self.ranges.require(point, &terms)?;
        let half = self.low_half(index);
        self.ll.go_before(user);
        self.edits.push((Some(user), index, self.ll.cast(Op::ZExt, half, self.ll.int(64))));
        Some(())
    }

    /// Flags the sums and products of an index that is narrow already, so that its constants can go into the access.
    fn mark_exact(&mut self, value: Node<'ll>) -> Option<()> {
        let op = value.opcode().filter(|op| matches!(op, Op::Add | Op::Mul) && value.bits() == Some(32))?;
        let point = self.point(value);
        value
            .operands()
            .filter(|operand| operand.users().len() == 1)
            .for_each(|operand| _ = self.mark_exact(operand));
        let [a, b] = [0, 1].map(|index| {
            let range = self.ranges.read(value.operand(index), point, true)?;
            self.ranges.within(range, NATURAL[0], NATURAL[1])
        });
        let (a, b) = (a?, b?);
        let most = if op == Op::Add { &a.high + &b.high } else { a.high.times(&b.high)? };
        let terms = [a.premises, b.premises, vec![(-&most).offset(NATURAL[1])]].concat();
        self.ranges.know(point, &terms).then(|| value.set_no_wrap(true, true))
    }

    fn comparison(&mut self, test: Node<'ll>) -> Option<()> {
        let predicate = test.as_instruction()?.get_icmp_predicate()?;
        let sides = Some([test.operand(0), test.operand(1)]).filter(|sides| sides[0].bits() == Some(64))?;
        let window = if matches!(predicate, SLT | SLE | SGT | SGE) { SIGNED } else { UNSIGNED };
        self.require_fit(&sides, self.point(test), window)?;
        let [a, b] = sides.map(|side| self.low_half(side));
        self.ll.go_before(test);
        self.edits.push((None, test, self.ll.compare(predicate, a, b)));
        Some(())
    }

    /// What is far cheaper in 32 bits whatever its result is for: a size, a division, a conversion to a float.
    fn on_its_own(&mut self, value: Node<'ll>) -> Option<()> {
        let point = self.point(value);
        for size in value.operands().filter(|&operand| {
            operand.bits() == Some(64) && matches!(parameters::as_input(operand), Some(Step::Size(_)))
        }) {
            // A size that no index or comparison has asked about may be a seed.
            if self.ranges.facts.atoms.inputs().any(|(step, _)| Some(step) == parameters::as_input(size)) {
                self.low_half(size);
            }
        }
        match value.opcode()? {
            Op::UDiv | Op::URem if value.bits() == Some(64) => {
                self.require_fit(&[value.operand(0), value.operand(1)], point, UNSIGNED)?;
                self.low_half(value);
            }
            Op::UIToFP if value.operand(0).bits() == Some(64) => {
                self.require_fit(&[value.operand(0)], point, UNSIGNED)?;
                let half = self.low_half(value.operand(0));
                self.ll.go_before(value);
                self.edits.push((None, value, self.ll.cast(Op::UIToFP, half, value.value().get_type())));
            }
            _ => {}
        }
        Some(())
    }

    fn low_half(&mut self, value: Node<'ll>) -> Value<'ll> {
        if let Some(constant) = value.as_constant() {
            return word(self.ll, constant.cast_unsigned());
        }
        if value.as_instruction().is_none() && value.as_parameter().is_none() {
            return self.ll.constant_cast(Op::Trunc, value.value(), self.ll.int(32));
        }
        if let Some(&half) = self.halves.get(&value) {
            return half;
        }
        let (ll, point) = (self.ll, self.point(value));
        let Some(half) = self.recompute(value, point) else {
            ll.go_after(value);
            return *self.halves.entry(value).or_insert(ll.cast(Op::Trunc, value.value(), ll.int(32)));
        };
        // Its other users, such as a panic, would keep the wide value alive.
        if value.opcode() != Some(Op::ZExt) && self.is_known_to_fit(&[value], point, UNSIGNED) {
            ll.go_after(if value.as_parameter().is_some() { half.into() } else { value });
            self.edits.push((None, value, ll.cast(Op::ZExt, half, ll.int(64))));
        }
        *self.halves.entry(value).or_insert(half)
    }

    /// The low half from those of the operands.
    fn recompute(&mut self, value: Node<'ll>, point: Point) -> Option<Value<'ll>> {
        let ll = self.ll;
        if let Some(step @ Step::Size(place)) = parameters::as_input(value) {
            let size = Passed::Value(self.ranges.facts.atoms.input(step));
            let Some((kernel, _)) = value.as_parameter() else {
                ll.go_before(value);
                return Some(natural(ll, read_argument(ll, place, ll.int(32))));
            };
            ll.go_before(llvm::instructions(kernel)[0]);
            return read_passed(ll, self.ranges.facts, size).map(|half| natural(ll, half));
        }
        let op = value.opcode()?;
        let operands: Vec<Node<'ll>> =
            value.operands().filter(|operand| operand.bits() == Some(64)).collect();
        let shifts_little = || value.operand(1).as_constant().is_some_and(|by| (0..32).contains(&by));
        let intrinsic =
            ["llvm.umin", "llvm.umax", "llvm.usub.sat"].into_iter().find(|name| value.calls(name));
        match op {
            Op::ZExt | Op::SExt if value.operand(0).bits() <= Some(32) => {
                ll.go_before(value);
                return Some(ll.resize_int(value.operand(0).value(), ll.int(32), op == Op::SExt));
            }
            Op::Phi => return Some(self.phi(value)),
            Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor | Op::Select | Op::Freeze => {}
            Op::Shl if shifts_little() => {}
            Op::LShr if shifts_little() => self.require_fit(&operands, point, UNSIGNED)?,
            Op::UDiv | Op::URem => self.require_fit(&operands, point, UNSIGNED)?,
            _ => intrinsic.and_then(|_| self.require_fit(&operands, point, UNSIGNED))?,
        }
        let halves: Vec<Value<'ll>> = operands.iter().map(|&operand| self.low_half(operand)).collect();
        // An operand may be a phi that has led back here.
        if let Some(&half) = self.halves.get(&value) {
            return Some(half);
        }
        ll.go_before(value);
        Some(match (op, intrinsic) {
            (_, Some(name)) => ll.apply(name, &halves),
            (Op::Select, _) => ll.select(value.operand(0).value(), halves[0], halves[1]),
            (Op::Freeze, _) => ll.freeze(halves[0]),
            _ => {
                let half = ll.binary(if value.is_sum() { Op::Add } else { op }, halves[0], halves[1]);
                let all = [value, operands[0], operands[1]];
                let [unsigned, signed] =
                    [UNSIGNED, SIGNED].map(|window| self.is_known_to_fit(&all, point, window));
                Node::from(half).set_no_wrap(unsigned, signed);
                half
            }
        })
    }

    fn phi(&mut self, phi: Node<'ll>) -> Value<'ll> {
        let ll = self.ll;
        ll.go_before(llvm::contents(block_of(phi))[0]);
        let half = ll.empty_phi(ll.int(32));
        self.halves.insert(phi, half);
        for (value, from) in phi.incoming() {
            ll.add_incoming(half, self.low_half(value), from);
        }
        half
    }

    fn apply(self) {
        let (of_one, of_all): (Vec<_>, Vec<_>) = self.edits.into_iter().partition(|edit| edit.0.is_some());
        for (user, old, new) in of_one.into_iter().chain(of_all) {
            match user {
                Some(user) => user.replace_operand(old, new.into()),
                None => old.replace_uses_with(new),
            }
        }
    }
}

/// LLVM has split `a + (y * w + x)` into two steps. As one, the product and the sum are a single instruction.
fn join_indices<'ll>(ll: &Emitter<'_, 'll>, entry: &mut Entry<'ll>) {
    let cfg = Cfg::of(entry.function).expect("the kernel is defined");
    let mut ranges = Ranges::new(&cfg, &mut entry.facts);
    for outer in cfg.blocks.iter().copied().flat_map(llvm::contents).collect::<Vec<_>>() {
        let mut short_index = |gep: Node<'ll>| {
            let [_, index] = gep.operands().collect::<Vec<_>>()[..] else { return None };
            let index = Some(index).filter(|index| index.opcode() == Some(Op::ZExt))?.operand(0);
            let (point, is_word) = (ranges.at(block_of(outer)), index.bits() == Some(32));
            let range = ranges
                .read(index, point, false)
                .and_then(|range| ranges.within(range, NATURAL[0], NATURAL[1]))?;
            (is_word && gep.opcode() == Some(Op::GetElementPtr) && ranges.know(point, &range.premises))
                .then_some(index)
        };
        let Some(second) = (outer.opcode() == Some(Op::GetElementPtr)).then(|| short_index(outer)).flatten()
        else {
            continue;
        };
        let inner = outer.operand(0);
        if inner.block() == outer.block()
            && inner.gep_element() == outer.gep_element()
            && inner.users().len() == 1
            && let Some(first) = short_index(inner)
            // Otherwise the first step can leave a loop.
            && first.block() == outer.block()
        {
            ll.go_before(outer);
            let sum = ll.binary(Op::Add, first.value(), second.value());
            Node::from(sum).set_no_wrap(true, false);
            let (element, index) =
                (outer.gep_element().expect("an address"), ll.cast(Op::ZExt, sum, ll.int(64)));
            outer.replace_instruction(Some(ll.gep(
                element,
                inner.operand(0).value(),
                &[index],
                GepFlags::Wrapping,
            )));
        }
    }
}

/// Tells LLVM that a loaded word is below 2^31.
fn natural<'ll>(ll: &Emitter<'_, 'll>, load: Value<'ll>) -> Value<'ll> {
    ll.annotate(load, "range", &[word(ll, 0), word(ll, 1 << 31)]);
    load
}
