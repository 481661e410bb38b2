//! Statements, blocks and control flow.

use std::fmt::Write;

use super::Generator;
use super::places::{Access, Variable};
use super::types::Type;

const EXPRESSION_DEPTH: u32 = 2;
const NESTED_LOOPS: usize = 2;

impl Generator {
    /// A few statements. At its end it shows the variables from `first` on, and takes them out of scope.
    pub(super) fn block_from(&mut self, first: usize) -> String {
        let mut text: String = (0..self.rng.usize(1..=2)).map(|_| self.statement()).collect();
        text += &self.show_from(first);
        self.scope.truncate(first);
        text
    }

    fn block(&mut self) -> String {
        self.block_from(self.scope.len())
    }

    pub(super) fn show_from(&mut self, first: usize) -> String {
        let show = |variable: Variable| match variable.ty {
            Type::Slice(_) => format!("&{}", variable.path),
            _ => variable.path,
        };
        let values: Vec<String> = self.scope[first..].iter().cloned().map(show).collect();
        values.iter().map(|value| self.see(value)).collect()
    }

    pub(super) fn statement(&mut self) -> String {
        // When none are left, only those that hold no block close what is still open.
        let kinds = if self.statements_left == 0 { 10 } else { 24 };
        self.statements_left = self.statements_left.saturating_sub(1);
        let may_loop = self.loops.len() < NESTED_LOOPS;
        let statement = match self.rng.u8(..kinds) {
            0..3 => self.assignment(),
            3..5 => self.update(),
            5 => self.call_statement(),
            6 => self.rearrangement(),
            7 | 8 if !self.loops.is_empty() || self.one_in(6) => Some(self.jump()),
            10 | 11 => Some(self.branch()),
            12 => Some(self.switch()),
            13 | 14 => self.match_statement(),
            15..18 if may_loop => Some(self.counted_loop()),
            18 if may_loop => self.element_loop(),
            19 | 20 => self.borrowing_block(),
            21 => self.match_in_place(),
            _ => None,
        };
        statement.unwrap_or_else(|| {
            let ty = self.any_type();
            self.declaration(ty, EXPRESSION_DEPTH)
        })
    }

    pub(super) fn declaration(&mut self, ty: Type, depth: u32) -> String {
        let value = self.expression(&ty, depth);
        self.declare_variable(ty, &value)
    }

    pub(super) fn declare_variable(&mut self, ty: Type, value: &str) -> String {
        let name = self.name("v");
        let text = format!("let mut {name}: {ty} = {value};\n");
        self.scope.push(Variable { path: name, ty, writable: true });
        text
    }

    fn assignment(&mut self) -> Option<String> {
        let place = self.place(Access::Write, |ty| !matches!(ty, Type::Slice(_)))?;
        Some(format!("{} = {};\n", place.path, self.expression(&place.ty, EXPRESSION_DEPTH)))
    }

    fn update(&mut self) -> Option<String> {
        let place =
            self.place(Access::Write, |ty| matches!(ty, Type::Int(_) | Type::Float(_) | Type::Bool))?;
        let operator = match place.ty {
            Type::Int(_) => self.pick(&["+", "+", "-", "^", "*"]),
            Type::Float(_) => self.pick(&["+", "-", "*", "/"]),
            _ => "^",
        };
        Some(format!("{} {operator}= {};\n", place.path, self.expression(&place.ty, EXPRESSION_DEPTH)))
    }

    fn jump(&mut self) -> String {
        let jump = match self.rng.choice(self.loops.clone()) {
            Some(label) if !self.one_in(6) => format!("{} {label}", self.pick(&["break", "continue"])),
            _ => format!("return {}", self.expression(&self.returns.clone(), 1)),
        };
        // The input keeps most threads going, even if the condition always holds.
        format!("if {} && {} % 3 == 0 {{ {jump}; }}\n", self.condition(), self.input_word())
    }

    fn branch(&mut self) -> String {
        let text = format!("if {} {{\n{}}}", self.condition(), self.block());
        if self.rng.bool() { format!("{text} else {{\n{}}}\n", self.block()) } else { text + "\n" }
    }

    fn switch(&mut self) -> String {
        let int = Type::Int(self.any_int());
        let mut text = format!("match {} % 12 {{\n", self.expression(&int, 1));
        let mut next = 0;
        for _ in 0..self.rng.usize(1..=4) {
            let last = next + self.pick(&[0, 0, 2]);
            write!(text, "{next}..={last} => {{\n{}}}\n", self.short_block()).unwrap();
            next = last + self.rng.u8(1..=2);
        }
        format!("{text}_ => {{\n{}}}\n}}\n", self.short_block())
    }

    fn short_block(&mut self) -> String {
        let ty = self.any_scalar();
        match self.place(Access::Write, |found| *found == ty) {
            Some(place) => format!("{} = {};\n", place.path, self.expression(&ty, 1)),
            None => {
                let value = self.expression(&ty, 1);
                self.see(&value)
            }
        }
    }

    fn match_statement(&mut self) -> Option<String> {
        let (path, _, definition) = self.enum_place(Access::Read)?;
        let (variant, first) = (self.rng.choice(&definition.variants)?, self.scope.len());
        let (pattern, body) = (self.bind_fields(variant), self.block_from(first));
        Some(format!("if let {pattern} = {path} {{\n{body}}} else {{\n{}}}\n", self.short_block()))
    }

    fn counted_loop(&mut self) -> String {
        let int = self.any_int();
        let limit = match self.one_in(3) {
            true => format!("{}{int}", self.rng.u8(2..=5)),
            false => format!("({} & 7)", self.expression(&Type::Int(int), 0)),
        };
        let (first, counter) = (self.scope.len(), self.bind(&Type::Int(int)));
        let (label, body) = self.loop_body(first);
        match self.rng.u8(..6) {
            0 | 1 => format!("{label}: for {counter} in 0..{limit} {{\n{body}}}\n"),
            2 => format!("{label}: for {counter} in (1..={limit}).rev() {{\n{body}}}\n"),
            3 => format!("{label}: for {counter} in (0..{limit} * 2).step_by(3) {{\n{body}}}\n"),
            _ => format!(
                "let mut {counter} = {limit};\n{label}: while {counter} > 0 {{\n{counter} -= 1;\n{body}}}\n"
            ),
        }
    }

    /// A label, and a block that may jump to it.
    pub(super) fn loop_body(&mut self, first: usize) -> (String, String) {
        let label = self.name("'l");
        self.loops.push(label);
        let body = self.block_from(first);
        (self.loops.pop().unwrap(), body)
    }
}
