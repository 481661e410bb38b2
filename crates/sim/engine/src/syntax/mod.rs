//! Parses the declarations of a PTX module. It skips function bodies, which `decode` parses in parallel.

mod expression;
mod features;
mod lexer;
mod signature;
mod types;
mod unit;
mod variable;

pub use self::unit::ClusterRequirements;
pub(crate) use expression::Literal;
pub(crate) use features::{Dialect, Version};
pub(crate) use lexer::{Lexer, Token};
pub(crate) use signature::{Formal, Signature, SignatureHash, hash_signature};
pub(crate) use types::{Class, Space, Type};
pub(crate) use unit::{Definition, Linkage, Routine, Symbol, SymbolId, Unit};
pub(crate) use variable::{Declaration, Storage, Variable};
