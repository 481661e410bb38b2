//! Functions and calls. A function calls only those that were defined before it.

use std::fmt::Write;

use super::places::Variable;
use super::types::Type;
use super::{Generator, list};

#[derive(Clone)]
enum Parameter {
    Value(Type),
    Borrow { target: Type, mutable: bool },
}

#[derive(Clone)]
pub struct Function {
    name: String,
    abi: &'static str,
    parameters: Vec<Parameter>,
    returns: Type,
}

impl Generator {
    pub(super) fn define_function(&mut self) {
        let statics = self.scope.len();
        let function = Function {
            name: self.name("call"),
            abi: self.pick(&["Rust", "Rust", "C"]),
            parameters: (0..self.rng.usize(1..=4)).map(|_| self.parameter()).collect(),
            returns: self.any_type(),
        };
        let parameters = list(&function.parameters, |parameter| match parameter {
            Parameter::Value(ty) => {
                let name = self.name("v");
                self.scope.push(Variable { path: name.clone(), ty: ty.clone(), writable: true });
                format!("mut {name}: {ty}")
            }
            Parameter::Borrow { target, mutable } => {
                let name = self.bind_target(target, *mutable);
                format!("{name}: &{}{target}", if *mutable { "mut " } else { "" })
            }
        });
        self.returns = function.returns.clone();
        let body = self.statements(2) + &self.show_from(statics) + &self.expression(&function.returns, 2);
        self.scope.truncate(statics);

        let inline = self.pick(&["#[inline(never)] ", "#[inline(never)] ", "#[inline(always)] ", ""]);
        let Function { name, abi, returns, .. } = &function;
        let signature = format!("extern \"{abi}\" fn {name}({parameters}, t: Probe) -> {returns}");
        writeln!(self.items, "{inline}{signature} {{\n{body}\n}}").unwrap();
        self.functions.push(function);
    }

    pub(super) fn define_entry(&mut self) {
        let statics = self.scope.len();
        self.returns = Type::UNIT;
        // A variable of each type means that every borrow has something to borrow.
        let mut body: String = self.pool.clone().into_iter().map(|ty| self.declaration(ty, 1)).collect();
        for function in self.functions.clone() {
            body += &self.statements(2);
            if let Some(call) = self.call(&function, 1) {
                body += &self.declare_variable(function.returns, &call);
            }
        }
        body += &(self.statements(3) + &self.show_from(statics));
        writeln!(self.items, "pub fn run(t: Probe) {{\n{body}}}").unwrap();
    }

    /// About `count` statements, with those inside others.
    fn statements(&mut self, count: usize) -> String {
        self.statements_left = count;
        let mut text = String::new();
        while self.statements_left > 0 {
            text += &self.statement();
        }
        text
    }

    fn parameter(&mut self) -> Parameter {
        let ty = self.any_type();
        let target = match ty.element() {
            Some(element) if self.rng.bool() => Type::Slice(element.clone().into()),
            _ if self.one_in(3) => ty,
            _ => return Parameter::Value(ty),
        };
        Parameter::Borrow { target, mutable: self.rng.bool() }
    }

    pub(super) fn call_expression(&mut self, ty: &Type, depth: u32) -> Option<String> {
        let writes = |parameter: &Parameter| matches!(parameter, Parameter::Borrow { mutable: true, .. });
        let fits = |function: &&Function| function.returns == *ty && !function.parameters.iter().any(writes);
        let function = self.rng.choice(self.functions.iter().filter(fits).collect::<Vec<_>>())?.clone();
        self.call(&function, depth)
    }

    pub(super) fn call_statement(&mut self) -> Option<String> {
        let function = self.rng.choice(&self.functions)?.clone();
        let call = self.call(&function, 1)?;
        Some(self.declare_variable(function.returns, &call))
    }

    fn call(&mut self, function: &Function, depth: u32) -> Option<String> {
        let saved = self.scope.clone();
        let argument = |parameter: &Parameter| match parameter {
            Parameter::Value(ty) => Some(self.expression(ty, depth)),
            Parameter::Borrow { target, mutable } => self.borrow(target, *mutable),
        };
        let arguments: Option<Vec<String>> = function.parameters.iter().map(argument).collect();
        self.scope = saved;
        let Function { name, abi, parameters, returns } = function;
        let callee = match self.one_in(6) {
            true => {
                format!(
                    "black_box({name} as extern \"{abi}\" fn({}_) -> {returns})",
                    "_, ".repeat(parameters.len())
                )
            }
            false => name.clone(),
        };
        Some(format!("{callee}({}, t)", arguments?.join(", ")))
    }
}
