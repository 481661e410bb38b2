//! The parameter lists of kernels, functions and call prototypes.

use std::hash::Hasher;

use super::{Declaration, Dialect, Home, Lexer, Space, Token};
use crate::error::Result;

/// A digest of the sizes of a function's parameters and result, which caller and callee must agree on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Shape(pub u64);

#[derive(Clone)]
pub(crate) struct Formal<'a> {
    pub name: &'a str,
    pub declaration: Declaration,
    pub size: u64,
    pub is_register: bool,
}

impl Formal<'_> {
    pub(crate) fn registers(&self) -> u64 {
        if self.is_register {
            u64::from(self.declaration.vector * self.declaration.ty.bits().div_ceil(64))
        } else {
            self.size.div_ceil(8)
        }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Signature<'a> {
    pub results: Vec<Formal<'a>>,
    pub parameters: Vec<Formal<'a>>,
}

impl<'a> Signature<'a> {
    /// Reads `(results) name (parameters)`, where both lists are optional.
    pub(crate) fn parse(lexer: &mut Lexer<'a>, is_kernel: bool, dialect: Dialect) -> Result<(&'a str, Self)> {
        let home = if is_kernel { Home::KernelParameter } else { Home::Memory(Space::Param) };
        let results = formals(lexer, home, dialect)?;
        let name = lexer.name()?;
        let parameters = formals(lexer, home, dialect)?;
        if results.len() > 1 && results.iter().any(|result| !result.is_register) {
            return Err(lexer.error("several results must all be registers"));
        }
        let sized = parameters.len().saturating_sub(usize::from(!is_kernel));
        if results.iter().chain(&parameters[..sized]).any(|formal| formal.size == 0) {
            return Err(lexer.error("only a device function's last parameter can be without a size"));
        }
        if parameters.last().is_some_and(|last| last.size == 0) {
            dialect.require("unsized-parameter", lexer.line)?;
        }
        Ok((name, Self { results, parameters }))
    }

    pub(crate) fn shape(&self) -> Shape {
        shape_of(self.results.iter().map(Formal::registers), self.parameters.iter().map(Formal::registers))
    }
}

/// The shape of a call, from the number of registers that each result and argument takes.
pub(crate) fn shape_of(results: impl Iterator<Item = u64>, arguments: impl Iterator<Item = u64>) -> Shape {
    let mut hasher = std::hash::DefaultHasher::new();
    results.chain([u64::MAX]).chain(arguments).for_each(|registers| hasher.write_u64(registers));
    Shape(hasher.finish())
}

fn formals<'a>(lexer: &mut Lexer<'a>, home: Home, dialect: Dialect) -> Result<Vec<Formal<'a>>> {
    if !lexer.eat('(') || lexer.eat(')') {
        return Ok(Vec::new());
    }
    let formals = lexer.separated(|lexer| {
        let is_register = lexer.token == Token::Dot("reg");
        if !lexer.eat_dot("param") && !lexer.eat_dot("reg") {
            return Err(lexer.expected("`.param` or `.reg`"));
        }
        let declaration =
            Declaration::parse(lexer, if is_register { Home::Register } else { home }, dialect)?;
        let name = lexer.name()?;
        if is_register && lexer.is('[') {
            return Err(lexer.error("an array cannot be a register"));
        }
        let size = declaration.size(lexer, if is_register { Space::Local } else { Space::Param })?;
        Ok(Formal { name, declaration, size, is_register })
    })?;
    lexer.expect(')')?;
    Ok(formals)
}
