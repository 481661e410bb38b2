//! The parameter lists of kernels, functions and call prototypes.

use std::hash::Hasher;

use super::{Declaration, Dialect, Lexer, Space, Storage, Token};
use crate::error::Result;

/// A digest of the sizes of a function's parameters and result, which caller and callee must agree on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SignatureHash(pub u64);

/// A formal parameter or a result.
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
        let storage = if is_kernel { Storage::KernelParameter } else { Storage::Memory(Space::Param) };
        let results = formals(lexer, storage, dialect)?;
        let name = lexer.name()?;
        let parameters = formals(lexer, storage, dialect)?;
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

    pub(crate) fn hash(&self) -> SignatureHash {
        hash_signature(
            self.results.iter().map(Formal::registers),
            self.parameters.iter().map(Formal::registers),
        )
    }
}

/// Hashes a signature, given the number of registers that each result and argument takes.
pub(crate) fn hash_signature(
    results: impl Iterator<Item = u64>,
    arguments: impl Iterator<Item = u64>,
) -> SignatureHash {
    let mut hasher = std::hash::DefaultHasher::new();
    results.chain([u64::MAX]).chain(arguments).for_each(|registers| hasher.write_u64(registers));
    SignatureHash(hasher.finish())
}

fn formals<'a>(lexer: &mut Lexer<'a>, storage: Storage, dialect: Dialect) -> Result<Vec<Formal<'a>>> {
    if !lexer.eat('(') || lexer.eat(')') {
        return Ok(Vec::new());
    }
    let formals = lexer.separated(|lexer| {
        let is_register = lexer.token == Token::Dot("reg");
        if !lexer.eat_dot("param") && !lexer.eat_dot("reg") {
            return Err(lexer.expected("`.param` or `.reg`"));
        }
        let declaration =
            Declaration::parse(lexer, if is_register { Storage::Register } else { storage }, dialect)?;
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
