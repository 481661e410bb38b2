//! Reads the declarations of a PTX module. Function bodies are only skimmed here, and left to `decode`.

mod expression;
mod features;
mod lexer;
mod signature;
mod types;
mod unit;
mod variable;

pub(crate) use expression::Literal;
pub(crate) use features::{Dialect, Version};
pub(crate) use lexer::{Lexer, Token};
pub(crate) use signature::{Formal, Shape, Signature, shape_of};
pub(crate) use types::{Class, Space, Type};
pub(crate) use unit::{Definition, Linkage, Routine, Symbol, SymbolId, Unit};
pub(crate) use variable::{Declaration, Home, Variable};
