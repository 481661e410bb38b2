//! Loops, whose ends may be anywhere but whose iterations are few.

use super::values::{Int, Op, Overflow, U8, USIZE, Value};
use super::{Access, Generator};
use crate::kernels::inputs::{LENGTH, MAX_COUNT};

/// How often a statement may run in one thread.
const MAX_REPEATS: usize = 3500;
/// The most iterations of a loop that a count bounds.
const FEW: usize = MAX_COUNT as usize + 2;

impl Generator {
    fn has_room_for(&self, iterations: usize) -> bool {
        self.scope.repeats * iterations <= MAX_REPEATS && self.scope.depth < 4
    }

    pub(super) fn enter_loop(&mut self, counter: &Value, iterations: usize, jumps: &[&'static str]) {
        self.scope.repeats *= iterations;
        self.scope.counters.push(counter.clone());
        self.scope.values.push(counter.clone());
        self.scope.jumps.retain(|&jump| jump == "return");
        self.scope.jumps.extend(jumps);
    }

    fn loop_body(&mut self) {
        if self.one_in(16) {
            let copies = self.pick(&[1, 2, 3]);
            self.line(format!("hint::unroll::<{copies}>();"));
        }
        let others = self.pick(&[0, 0, 1, 1, 2]);
        let first = self.rng.usize(..=others);
        self.statements(first);
        let check =
            self.pick(&[Self::read, Self::read, Self::read, Self::write, Self::assertion, Self::stencil]);
        check(self).or_else(|| self.read());
        self.statements(others - first);
    }

    /// At most `MAX_COUNT`, whatever the arguments.
    fn count(&mut self, ty: Int) -> Value {
        match self.rng.choice(self.scope.counts.clone()).filter(|_| !self.one_in(6)) {
            Some(count) => count.cast(ty),
            None if self.one_in(2) => ty.constant(self.rng.i128(1..=MAX_COUNT.into())),
            None => Value::new(format!("({} & 7)", self.small_variable(ty)), ty, 0, 7),
        }
    }

    fn first_value(&mut self, ty: Int) -> Value {
        let start = match self.rng.u8(..6) {
            0 | 1 => ty.constant(0),
            2 => self.affine(ty),
            _ => self.small_variable(ty),
        };
        self.bind("i", start)
    }

    /// `start + distance`, in a way that may hide their relation.
    fn end(&mut self, start: &Value, distance: &Value) -> Value {
        let end = start.apply(
            Op::Add,
            self.pick(&[Overflow::Plain, Overflow::Wrapping, Overflow::Saturating]),
            distance,
        );
        let end = match self.rng.u8(..8) {
            0 => end.renamed(format!("black_box({end})")),
            1 => Value { low: 0, ..end.renamed(format!("{end}.min({})", self.small_variable(end.ty))) },
            _ => end,
        };
        self.bind("i", end)
    }

    /// `for` over a range: inclusive, reversed, or with steps.
    pub(super) fn range_loop(&mut self) -> Option<()> {
        let has_steps = self.one_in(6);
        self.range_loop_with(has_steps)
    }

    pub(super) fn step_loop(&mut self) -> Option<()> {
        if !self.has_room_for(LENGTH) || self.one_in(2) {
            return self.range_loop_with(true);
        }
        // As in a grid-stride loop.
        let (slice, start) = (self.slice(), self.first_value(USIZE));
        let (small, least) = (self.small_variable(USIZE), USIZE.constant(slice.length as i128 / 8));
        let step = match self.one_in(4) {
            true => "thread::count()".to_owned(),
            false => small
                .apply(Op::Add, self.pick(&[Overflow::Wrapping, Overflow::Saturating]), &least)
                .to_string(),
        };
        let step = if self.one_in(3) { format!("{small}.wrapping_mul(31) | 1") } else { step };
        let (counter, name) = (Value::new(self.name("k"), USIZE, 0, slice.length as i128 - 1), &slice.name);
        self.block(format!("for {counter} in ({start}..{name}.len()).step_by({step})"), |this| {
            this.enter_loop(&counter, LENGTH, &["break", "continue"]);
            this.observe(&slice.element.any(format!("{name}[{counter}]")));
            let others = this.rng.usize(..=1);
            this.statements(others);
        });
        Some(())
    }

    fn range_loop_with(&mut self, has_steps: bool) -> Option<()> {
        self.has_room_for(FEW).then_some(())?;
        let ty = self.index_type();
        let (start, mut distance) = (self.first_value(ty), self.count(ty));
        let mut adapters = Vec::from_iter(self.one_in(5).then(|| ".rev()".to_owned()));
        if has_steps {
            let step = if self.one_in(4) { self.small_constant(USIZE) } else { self.small_variable(USIZE) };
            let step =
                if step.low == 0 { Value { low: 1, ..step.renamed(format!("{step}.max(1)")) } } else { step };
            distance = distance.apply(Op::Mul, self.pick(&[Overflow::Wrapping, Overflow::Saturating]), &step);
            if self.one_in(2) {
                distance = distance.apply(Op::Add, Overflow::Saturating, &ty.constant(1));
            }
            adapters.push(format!(".step_by({step})"));
            self.rng.shuffle(&mut adapters);
            // Only these know their length, and so can be reversed after `step_by`.
            if ty != USIZE && ty != U8 {
                adapters.sort();
            }
        }
        let end = self.end(&start, &distance);
        let is_inclusive = self.one_in(4) && adapters.len() < 2;
        let high = (end.high - i128::from(!is_inclusive)).max(start.low);
        let counter = Value::new(self.name("k"), ty, start.low, high);
        let range = format!("({start}{}{end}){}", if is_inclusive { "..=" } else { ".." }, adapters.concat());
        let stepper = self.one_in(5).then(|| self.stepper());
        self.block(format!("for {counter} in {range}"), |this| {
            this.enter_loop(&counter, FEW, &["break", "continue"]);
            if let Some((value, update)) = stepper {
                let value = this.bind("k", value);
                this.scope.counters.push(value);
                this.line(update);
            }
            this.loop_body();
        });
        Some(())
    }

    /// Declares a second induction variable. Returns it, and the statement that moves it on.
    fn stepper(&mut self) -> (Value, String) {
        let (ty, name) = (self.index_type(), self.name("c"));
        let (start, step) = (self.small_variable(ty), self.small_variable(ty));
        let (way, falls) = (step.high * FEW as i128, self.one_in(4));
        let start = if falls { self.arithmetic(&start, Op::Add, &ty.constant(way)) } else { start };
        self.line(format!("let mut {name} = {start};"));
        let value = Value::new(name, ty, 0, if falls { start.high } else { start.high + way });
        let next = value.apply(if falls { Op::Sub } else { Op::Add }, Overflow::Wrapping, &step);
        (value.clone(), format!("{value} = {next};"))
    }

    /// A counter by hand, which may step over its limit and wrap.
    pub(super) fn while_loop(&mut self) -> Option<()> {
        self.has_room_for(2 * FEW).then_some(())?;
        // With an odd step, a byte takes every value, and so gets to its limit in the end.
        let cycles = self.has_room_for(256) && self.one_in(3);
        let ty = if cycles { Int::named(self.pick(&["u8", "u8", "i8"])) } else { self.index_type() };
        let (start, count) = (self.first_value(ty), self.count(ty));
        let step = match self.rng.u8(..4) {
            _ if cycles => ty.constant(self.pick(&[1, 3, 3, 5, 7])),
            0 => self.small_variable(ty),
            1 => self.small_constant(ty),
            _ => ty.constant(1),
        };
        // This end may be any distance away. A counter that does not cycle has fuel for that.
        let end = match self.one_in(2) {
            true => self.small_variable(ty).apply(Op::Add, Overflow::Wrapping, &ty.constant(12)),
            false => self.end(&start, &count.apply(Op::Mul, Overflow::Wrapping, &step)),
        };
        let (name, falls) = (self.name("c"), self.one_in(4));
        let variable = Value::new(&name, ty, start.low.min(end.low), end.high.max(start.high));
        let (from, to, op) = if falls { (&end, &start, Op::Sub) } else { (&start, &end, Op::Add) };
        let comparisons = if falls { [">", "!=", ">="] } else { ["<", "!=", "<="] };
        let test = format!("{name} {} {to}", self.pick(&comparisons[..if cycles { 2 } else { 3 }]));
        let update = format!("{name} = {};", variable.apply(op, Overflow::Wrapping, &step));

        let fuel = self.name("fuel");
        self.line(format!("let (mut {name}, mut {fuel}) = ({from}, {}u32);", 2 * FEW));
        let burn = if cycles { String::new() } else { format!("{fuel} -= 1; if {fuel} == 0 {{ break; }}") };
        let (tests_last, burns_last, moves_first) = (self.one_in(3), self.one_in(3), self.one_in(4));
        self.block(if tests_last { "loop".to_owned() } else { format!("while {test}") }, |this| {
            this.line(if burns_last { "" } else { &burn });
            this.line(if moves_first { &update } else { "" });
            let counter = this.bind("k", variable);
            this.enter_loop(&counter, if cycles { 256 } else { 2 * FEW }, &["break"]);
            this.loop_body();
            this.line(if moves_first { "" } else { &update });
            this.line(if tests_last { format!("if !({test}) {{ break; }}") } else { String::new() });
            this.line(if burns_last { &burn } else { "" });
        });
        Some(())
    }

    /// A loop over the elements of a slice, whose counter is a pointer.
    pub(super) fn iterator_loop(&mut self) -> Option<()> {
        self.has_room_for(FEW).then_some(())?;
        let written = self.free_slice(Access::Write).filter(|_| self.one_in(4));
        let slice = written.clone().unwrap_or_else(|| self.slice());
        let width = self.pick(&[1, 1, 2, 4]);
        (slice.length >= FEW * width).then_some(())?;
        let (start, count) = (self.start_in(&slice, FEW * width), self.count(USIZE));
        // The start may read the slice, which it cannot while that is borrowed for writing.
        self.line(format!("let start = {start};"));
        let part = format!("{}[start..][..{count} * {width}]", slice.name);
        let (counter, item) = (Value::new(self.name("k"), USIZE, 0, FEW as i128), self.name("e"));
        let items = match (&written, width) {
            (Some(_), _) => format!("{part}.chunks_exact_mut({width})"),
            (None, 1) => self.pick(&[format!("{part}.iter()"), format!("{part}.iter().rev()")]),
            (None, _) => self.pick(&[
                format!("{part}.chunks_exact({width})"),
                format!("{part}.windows({width}).step_by({width})"),
            ]),
        };
        self.block(format!("for ({counter}, {item}) in {items}.enumerate()"), |this| {
            this.scope.loans.extend(slice.borrowed());
            this.enter_loop(&counter, FEW, &["break", "continue"]);
            if written.is_some() {
                this.scope.slices.retain(|other| other.name != slice.name);
                let value = this.expression(slice.element, 1);
                this.line(format!("{item}[{}] ^= {value};", width - 1));
            } else {
                let elements = (0..width)
                    .map(|at| if width == 1 { format!("(*{item})") } else { format!("{item}[{at}]") });
                elements.for_each(|element| this.observe(&slice.element.any(element)));
            }
            this.loop_body();
        });
        Some(())
    }
}
