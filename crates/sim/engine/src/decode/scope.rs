//! The names that a body declares, in the scopes that its braces make.

use rustc_hash::FxHashMap;

use super::operands::Role;
use crate::error::{LoadError, Result};
use crate::ir::{Function, Op, Operand};
use crate::syntax::{Declaration, SignatureHash, Space, SymbolId, Type};

#[derive(Clone, Copy)]
pub(super) struct Register {
    pub first: u32,
    pub ty: Type,
    pub vector: u32,
}

impl Register {
    /// How many 64-bit registers it takes.
    pub(super) fn length(self) -> u32 {
        self.vector * self.ty.bits().div_ceil(64)
    }

    pub(super) fn parts(self) -> impl Iterator<Item = Operand> {
        (self.first..self.first + self.length()).map(Operand::register)
    }
}

#[derive(Clone, Copy)]
pub(super) enum Binding {
    Register(Register),
    /// A `.param` variable, kept in registers.
    Parameter {
        first: u32,
        size: u64,
        declaration: Declaration,
        /// For a formal parameter, `Read`, and for the function's result, `Write`. A call's argument has
        /// `None`.
        formal: Option<Role>,
    },
    /// A variable whose address is in `address`: a local one, or a kernel's parameter.
    Placed {
        address: Operand,
        space: Space,
    },
    Symbol(SymbolId),
    Label(u32),
    JumpTable(u32),
    /// A `.callprototype` with its signature, or a `.calltargets` list, which has none.
    Prototype(Option<SignatureHash>),
}

/// A reference to a label, which is backpatched when its scope closes.
#[derive(Clone, Copy)]
pub(super) enum LabelUse {
    Branch(usize),
    Table(usize, usize),
}

/// Registers declared as `prefix<count>`.
struct Range<'a> {
    prefix: &'a str,
    count: u32,
    first: Register,
    depth: usize,
}

#[derive(Default)]
pub(super) struct Scopes<'a> {
    /// Each name, with the depth of its scope.
    names: FxHashMap<&'a str, (Binding, usize)>,
    ranges: Vec<Range<'a>>,
    /// What to put back in `names` when a scope ends.
    shadowed: Vec<(&'a str, Option<(Binding, usize)>)>,
    label_uses: Vec<(&'a str, LabelUse, u32)>,
    /// For each open scope, the lengths of `shadowed` and `label_uses` at its start.
    open: Vec<(usize, usize)>,
}

impl<'a> Scopes<'a> {
    /// Look-ups scan the ranges and unresolved labels pass through each scope, so both have a limit.
    pub(super) fn is_overfull(&self) -> bool {
        self.ranges.len() > 1024 || self.open.len() > 1024
    }

    pub(super) fn open(&mut self) {
        self.open.push((self.shadowed.len(), self.label_uses.len()));
    }

    /// Ends a scope and resolves the uses of its labels. Returns whether it was the outermost one.
    pub(super) fn close(&mut self, function: &mut Function) -> Result<bool> {
        let depth = self.open.len();
        let (shadowed, uses) = self.open.pop().unwrap_or_default();
        let resolved = self.label_uses.extract_if(uses.., |&mut (name, place, _)| {
            let Some(&(Binding::Label(target), found)) = self.names.get(name) else { return false };
            match place {
                _ if found != depth => return false,
                LabelUse::Branch(pc) => function.code[pc].op = Op::Branch(target),
                LabelUse::Table(table, index) => function.jump_tables[table][index] = target,
            }
            true
        });
        resolved.for_each(drop);
        if self.open.is_empty() {
            return match self.label_uses.first() {
                Some(&(name, _, line)) => Err(LoadError::at(line, format!("there is no label `{name}`"))),
                None => Ok(true),
            };
        }
        for (name, outer) in self.shadowed.drain(shadowed..).rev() {
            match outer {
                Some(outer) => self.names.insert(name, outer),
                None => self.names.remove(name),
            };
        }
        while self.ranges.pop_if(|range| range.depth == depth).is_some() {}
        Ok(false)
    }

    /// Returns false if this scope has the name already.
    pub(super) fn declare(&mut self, name: &'a str, binding: Binding) -> bool {
        let outer = self.names.insert(name, (binding, self.open.len()));
        self.shadowed.push((name, outer));
        outer.into_iter().chain(self.in_range(name)).all(|(_, depth)| depth != self.open.len())
    }

    /// Returns false if this scope has a range with the prefix already.
    pub(super) fn declare_range(&mut self, prefix: &'a str, count: u32, first: Register) -> bool {
        let depth = self.open.len();
        let is_new = !self.ranges.iter().any(|range| (range.prefix, range.depth) == (prefix, depth));
        self.ranges.push(Range { prefix, count, first, depth });
        is_new
    }

    pub(super) fn use_label(&mut self, name: &'a str, place: LabelUse, line: u32) {
        self.label_uses.push((name, place, line));
    }

    fn in_range(&self, name: &str) -> Option<(Binding, usize)> {
        self.ranges.iter().rev().find_map(|range| {
            let index = decimal(name.strip_prefix(range.prefix)?).filter(|&index| index < range.count)?;
            let first = range.first.first + index * range.first.length();
            Some((Binding::Register(Register { first, ..range.first }), range.depth))
        })
    }

    pub(super) fn get(&self, name: &str) -> Option<Binding> {
        let in_range = self.in_range(name);
        match in_range {
            Some((binding, depth)) if depth == self.open.len() => Some(binding),
            _ => {
                let found = in_range.into_iter().chain(self.names.get(name).copied());
                found.max_by_key(|&(_, depth)| depth).map(|(binding, _)| binding)
            }
        }
    }
}

fn decimal(digits: &str) -> Option<u32> {
    if digits.len() > 1 && digits.starts_with('0') { None } else { digits.parse().ok() }
}
