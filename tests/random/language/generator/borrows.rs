//! Statements that borrow variables.
//!
//! While a variable is lent, it is read-only or, if the borrow is mutable, has nothing to offer.
//! Whoever lends one saves the scope first, and puts it back when the borrow ends.

use super::places::{Access, Variable};
use super::types::Type;
use super::{Generator, list};

impl Generator {
    fn lend(&mut self, root: usize, mutable: bool) {
        self.scope[root].writable = false;
        if mutable {
            self.scope[root] = Variable { path: "()".to_owned(), ty: Type::UNIT, writable: false };
        }
    }

    /// An expression of type `&TARGET` or `&mut TARGET`. A slice may be any part of an array or a slice.
    pub(super) fn borrow(&mut self, target: &Type, mutable: bool) -> Option<String> {
        let access = if mutable { Access::BorrowMut } else { Access::Borrow };
        let place = self.place(access, |found| match target {
            Type::Slice(element) => found.element() == Some(element),
            _ => found == target,
        })?;
        self.lend(place.root, mutable);
        let (reference, part) = if mutable { ("&mut ", "part_mut") } else { ("&", "part") };
        Some(match target {
            Type::Slice(_) if self.one_in(3) => format!("{reference}{}[..]", place.path),
            Type::Slice(_) => {
                format!("{part}({reference}{}, {}, {})", place.path, self.index(), self.index())
            }
            _ => format!("{reference}{}", place.path),
        })
    }

    /// Brings into scope what a new reference points to, and gives the reference's name.
    pub(super) fn bind_target(&mut self, target: &Type, mutable: bool) -> String {
        let name = self.name("r");
        self.scope.push(Variable { path: format!("(*{name})"), ty: target.clone(), writable: mutable });
        name
    }

    /// Where the reference is chosen at run time, it may point to the stack or to a static.
    pub(super) fn borrowing_block(&mut self) -> Option<String> {
        let (saved, mutable) = (self.scope.clone(), !self.one_in(3));
        let found = self.place(if mutable { Access::BorrowMut } else { Access::Borrow }, |_| true)?.ty;
        let target = match found.element() {
            Some(element) if !self.one_in(4) => Type::Slice(element.clone().into()),
            _ => found,
        };
        let (condition, mut reference) = (self.condition(), self.borrow(&target, mutable)?);
        if let Some(other) = self.borrow(&target, mutable) {
            reference = self.choose(&condition, &reference, &other);
        }
        let (name, body) = (self.bind_target(&target, mutable), self.block_from(saved.len()));
        self.scope = saved;
        Some(format!("{{\nlet {name} = {reference};\n{body}}}\n"))
    }

    pub(super) fn element_loop(&mut self) -> Option<String> {
        let saved = self.scope.clone();
        let sequence = self.place(Access::BorrowMut, |ty| ty.element().is_some())?;
        self.lend(sequence.root, true);
        let (index, element) = (self.bind(&Type::USIZE), self.bind_target(sequence.ty.element()?, true));
        let change = self.expression(sequence.ty.element()?, 1);
        let (label, body) = self.loop_body(saved.len());
        self.scope = saved;
        let elements = format!("{}.iter_mut(){}.enumerate()", sequence.path, self.pick(&["", "", ".rev()"]));
        Some(format!(
            "{label}: for ({index}, {element}) in {elements} {{\n*{element} = {change};\n{body}}}\n"
        ))
    }

    /// Changes the fields of an enum where they are, which must leave a niche intact.
    pub(super) fn match_in_place(&mut self) -> Option<String> {
        let saved = self.scope.clone();
        let (path, root, definition) = self.enum_place(Access::BorrowMut)?;
        let with_fields: Vec<_> = definition.variants.iter().filter(|one| !one.fields.is_empty()).collect();
        let variant = self.rng.choice(with_fields)?;
        self.lend(root, true);
        let pattern = variant.with(&list(&variant.fields, |field| self.bind_target(field, true)));
        let last = self.scope.last()?.clone();
        let (change, body) = (self.expression(&last.ty, 1), self.block_from(saved.len()));
        self.scope = saved;
        Some(format!("if let {pattern} = &mut {path} {{\n{} = {change};\n{body}}}\n", last.path))
    }

    /// Moves memory about, overlapping or not.
    pub(super) fn rearrangement(&mut self) -> Option<String> {
        let saved = self.scope.clone();
        let place = self.place(Access::BorrowMut, |ty| !ty.is_scalar())?;
        self.lend(place.root, true);
        let action = match place.ty.element() {
            Some(element) => Some(match self.rng.u8(..5) {
                0 => "r.reverse()".to_owned(),
                1 => format!("let n = r.len(); r.swap({} % n, {} % n)", self.index(), self.index()),
                2 => format!(
                    "part_mut(r, {}, {}).fill({})",
                    self.index(),
                    self.index(),
                    self.expression(element, 1)
                ),
                3 => format!("let n = r.len(); r.copy_within({} % n.., 0)", self.index()),
                _ => format!(
                    "let (n, by) = (r.len(), {} % r.len()); r.copy_within(..n - by, by)",
                    self.index()
                ),
            }),
            None => self.borrow(&place.ty, true).map(|other| format!("core::mem::swap(r, {other})")),
        };
        self.scope = saved;
        let whole = if place.ty.element().is_some() { "[..]" } else { "" };
        Some(format!("{{ let r = &mut {}{whole}; {}; }}\n", place.path, action?))
    }
}
