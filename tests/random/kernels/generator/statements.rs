//! Chooses statements, and writes those of plain control flow.

use fastrand::Rng;

use super::values::{INTS, U64, Value};
use super::{Access, Generator, Scope, Slice};
use crate::list;

/// Writes a statement, unless the scope lacks what it needs.
type Kind = fn(&mut Generator) -> Option<()>;

/// Each with its usual weight. Their number has no factor in common with that of the builds.
const KINDS: [(u32, Kind); 31] = [
    (8, Generator::range_loop),
    (2, Generator::byte_products),
    (10, Generator::stencil),
    (1, Generator::carries),
    (4, Generator::step_loop),
    (1, Generator::long_product),
    (3, Generator::copy),
    (2, Generator::local_array),
    (3, Generator::declare_reference),
    (6, Generator::while_loop),
    (3, Generator::group),
    (3, Generator::choose_slice),
    (3, Generator::iterator_loop),
    (2, |generator| generator.recursion().and(generator.call())),
    (2, Generator::convert),
    (2, Generator::static_table),
    (2, Generator::subslice),
    (5, Generator::branch),
    (2, Generator::guarded_shift),
    (3, Generator::assertion),
    (4, Generator::compute),
    (3, Generator::read),
    (3, Generator::write),
    (2, Generator::update_bin),
    (3, Generator::note),
    (3, Generator::jump),
    (6, Generator::assign_reference),
    (10, Generator::refill),
    (8, Generator::collective),
    (1, Generator::scramble_array),
    (1, Generator::aligned_rows),
];

pub(super) fn weights(rng: &mut Rng) -> Vec<u32> {
    KINDS.iter().map(|(weight, _)| weight * rng.choice([1, 4, 4, 16]).unwrap()).collect()
}

impl Generator {
    pub(super) fn statement_of_kind(&mut self, number: u64) {
        KINDS[(number % KINDS.len() as u64) as usize].1(self);
    }

    pub(super) fn statement(&mut self) {
        self.statements_left -= 1;
        loop {
            let mut left = self.rng.u32(..self.weights.iter().sum::<u32>());
            let is_chosen = |weight: &u32| left.checked_sub(*weight).map(|rest| left = rest).is_none();
            if KINDS[self.weights.iter().position(is_chosen).unwrap()].1(self).is_some() {
                return;
            }
        }
    }

    /// Up to this many.
    pub(super) fn statements(&mut self, count: usize) {
        for _ in 0..count {
            if self.statements_left > 0 {
                self.statement();
            }
        }
    }

    fn compute(&mut self) -> Option<()> {
        if let Some(variable) = self.pick_late(&self.scope.mutable.clone()).filter(|_| !self.one_in(3)) {
            let value = self.expression(variable.ty, 2);
            self.line(format!("{variable} = {variable}.wrapping_add({value});"));
            return Some(());
        }
        let ty = self.pick(&INTS);
        let (variable, value) = (ty.any(self.name("m")), self.expression(ty, 2));
        self.line(format!("let mut {variable} = {value};"));
        self.scope.values.push(variable.clone());
        self.scope.mutable.push(variable);
        Some(())
    }

    fn observe_any(&mut self, make: impl FnOnce(&mut Self, super::Int) -> Value) -> Option<()> {
        let ty = self.pick(&INTS);
        let value = make(self, ty);
        let value = self.bind("v", value);
        self.observe(&value);
        Some(())
    }

    fn convert(&mut self) -> Option<()> {
        self.observe_any(Self::float)
    }

    fn guarded_shift(&mut self) -> Option<()> {
        self.observe_any(|this, ty| this.shift(ty, 1))
    }

    pub(super) fn note(&mut self) -> Option<()> {
        self.scope.is_in_kernel.then(|| self.line("note!(log, h);"))
    }

    pub(super) fn assertion(&mut self) -> Option<()> {
        let (condition, [value, bound]) = self.requirement();
        let statement = match self.rng.u8(..6) {
            0 => format!("assert!({condition}, \"no room\");"),
            1 => format!(
                "assert!(({condition}) {} ({}), \"no room\");",
                self.pick(&["&&", "&", "|"]),
                self.requirement().0
            ),
            2 => {
                format!("if {} {{ assert!({condition}, \"{{}} is too much\", {value}); }}", self.condition())
            }
            _ => format!("assert!({condition}, \"{{}} against {{}}\", {value}, {bound});"),
        };
        self.line(statement);
        Some(())
    }

    fn jump(&mut self) -> Option<()> {
        let jump = self.pick_late(&self.scope.jumps.clone())?;
        // Most threads should go on.
        (jump != "return" || self.one_in(3)).then_some(())?;
        let rarely = if jump == "return" { " && t % 4 == 1" } else { "" };
        let condition = self.condition();
        self.line(format!("if {condition}{rarely} {{ {jump}; }}"));
        Some(())
    }

    fn branch(&mut self) -> Option<()> {
        (self.scope.depth < 3).then_some(())?;
        let arm = |this: &mut Self| {
            this.pick(&[Self::read, Self::read, Self::stencil, Self::write])(this);
            let others = this.rng.usize(..=1);
            this.statements(others);
        };
        if self.one_in(4) {
            let value = self.expression(U64, 0);
            self.block(format!("match {value} % 4"), |this| {
                ["0 =>", "2 =>", "_ =>"].into_iter().for_each(|head| this.block(head, arm))
            });
        } else {
            let condition = self.condition();
            self.block(format!("if {condition}"), arm);
            if self.one_in(3) {
                self.block("else", arm);
            }
        }
        Some(())
    }

    /// Declares a function and calls it. Unless it is inlined, it knows nothing of its slices.
    fn call(&mut self) -> Option<()> {
        (self.scope.depth < 2).then_some(())?;
        let (name, read) = (self.name("f"), self.slice());
        let written =
            self.free_slice(Access::Write).filter(|slice| slice.name != read.name && self.one_in(2));
        let mut slices = vec![Slice { access: Access::Read, loans: Vec::new(), ..read }];
        slices.extend(written);
        // Their names stay, but a counter is no longer one.
        let counts = Vec::from_iter(self.rng.choice(self.scope.counts.clone()));
        let mut values = self.rng.choose_multiple(self.scope.values.clone(), 4);
        values.retain(|value| counts.iter().all(|count| count.to_string() != value.to_string()));
        values.extend(counts.clone());
        values.sort_by_key(Value::to_string);
        values.dedup_by_key(|value| value.to_string());

        let borrow = |slice: &Slice| if slice.access == Access::Write { "&mut " } else { "&" };
        let scalars = list(&values, |value| format!("{value}: {}", value.ty));
        let parameters =
            list(&slices, |slice| format!("{}: {}[{}]", slice.name, borrow(slice), slice.element));
        let arguments = list(&slices, |slice| format!("{}{}[..]", borrow(slice), slice.name));
        let call = format!("(h, {}, {arguments})", list(&values, Value::to_string));
        let types = list(0..1 + values.len() + slices.len(), |_| "_".to_owned());
        let attribute = self.pick(&["#[inline(never)]", "#[inline(never)]", "#[inline]"]);

        let inner =
            Scope { values, counts, slices, repeats: self.scope.repeats, depth: 2, ..Scope::default() };
        let outer = std::mem::replace(&mut self.scope, inner);
        self.line(format!("{attribute}\nfn {name}(mut h: u64, {scalars}, {parameters}) -> u64 {{"));
        self.pick(&[Self::stencil, Self::range_loop, Self::step_loop])(self);
        self.statements(1);
        self.observe_since(&Scope::default());
        self.line("h\n}");
        self.scope = outer;
        let callee = if self.one_in(3) { format!("black_box({name} as fn({types}) -> u64)") } else { name };
        self.line(format!("h = {callee}{call};"));
        Some(())
    }
}
