//! Variables, and the paths to their fields and elements.

use super::Generator;
use super::types::Type;

#[derive(Clone)]
pub struct Variable {
    /// Its name, or `(*NAME)` if it is reached through a borrow.
    pub path: String,
    pub ty: Type,
    pub writable: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    Write,
    Borrow,
    BorrowMut,
}

pub struct Place {
    pub path: String,
    pub ty: Type,
    /// The position in the scope of the variable that it is part of.
    pub root: usize,
}

#[derive(Clone, Copy)]
enum Step {
    Field(usize),
    ArrayElement(usize),
    SliceElement,
    Deref,
}

impl Generator {
    /// Any place in scope that allows `access` and has a wanted type.
    pub(super) fn place(&mut self, access: Access, wanted: impl Fn(&Type) -> bool) -> Option<Place> {
        let mut found = Vec::new();
        for (root, variable) in self.scope.iter().enumerate() {
            if variable.writable || matches!(access, Access::Read | Access::Borrow) {
                visit(&variable.ty, access, &[], &mut |ty, steps| {
                    if wanted(ty) {
                        found.push((root, ty.clone(), steps.to_vec()));
                    }
                });
            }
        }
        let (root, ty, steps) = self.rng.choice(found)?;
        let mut path = self.scope[root].path.clone();
        for step in steps {
            path = match step {
                Step::Field(index) => format!("{path}.{index}"),
                Step::ArrayElement(length) if self.rng.bool() => {
                    format!("{path}[{}]", self.rng.usize(..length))
                }
                Step::ArrayElement(length) => format!("{path}[{} % {length}]", self.index()),
                Step::SliceElement => format!("{path}[{} % {path}.len()]", self.index()),
                Step::Deref => format!("(*{path})"),
            };
        }
        Some(Place { path, ty, root })
    }

    /// A `usize` that is known only at run time, or counts a loop.
    pub(super) fn index(&mut self) -> String {
        let integers: Vec<_> = self.scope.iter().filter(|one| matches!(one.ty, Type::Int(_))).collect();
        match self.rng.choice(integers).map(|variable| variable.path.clone()) {
            Some(path) if !self.one_in(4) => format!("({path} as usize)"),
            _ => format!("({} as usize)", self.input_word()),
        }
    }
}

fn visit(ty: &Type, access: Access, steps: &[Step], found: &mut impl FnMut(&Type, &[Step])) {
    found(ty, steps);
    let mut enter = |inner: &Type, step| visit(inner, access, &[steps, &[step]].concat(), found);
    let fields = match ty {
        Type::Tuple(fields) => fields,
        Type::Struct { packed: true, .. } if matches!(access, Access::Borrow | Access::BorrowMut) => return,
        Type::Struct { constructor, .. } => &constructor.fields,
        Type::Array(element, length) => return enter(element, Step::ArrayElement(*length)),
        Type::Slice(element) => return enter(element, Step::SliceElement),
        Type::Ref(target) if matches!(access, Access::Read | Access::Borrow) => {
            return enter(target, Step::Deref);
        }
        _ => return,
    };
    fields.iter().enumerate().for_each(|(index, field)| enter(field, Step::Field(index)));
}
