//! Expressions of a given type. Each can stand as an operand or a receiver with no further parentheses.

use std::rc::Rc;

use super::places::{Access, Variable};
use super::types::{Constructor, Enum, Type};
use super::{Generator, list};
use crate::language::inputs;

impl Generator {
    pub(super) fn expression(&mut self, ty: &Type, depth: u32) -> String {
        if depth == 0 || self.one_in(6) {
            return self.leaf(ty);
        }
        let depth = depth - 1;
        let special = match self.rng.u8(..if ty.is_scalar() { 36 } else { 16 }) {
            0 | 1 => Some(self.choice(ty, depth)),
            2 | 3 => self.call_expression(ty, depth),
            4 => self.match_expression(ty, depth),
            5 => self.fold(ty, depth),
            6 => self.lookup(ty, depth),
            7 if self.one_in(2) => Some(self.closure_call(ty, depth)),
            7 => Some(format!("black_box({})", self.expression(ty, depth))),
            8 => self.discriminant(ty),
            _ => None,
        };
        special.unwrap_or_else(|| match ty {
            _ if ty.is_scalar() => self.operation(ty, depth),
            _ => self.compound(ty, depth),
        })
    }

    pub(super) fn condition(&mut self) -> String {
        let depth = u32::from(self.one_in(3));
        self.operation(&Type::Bool, depth)
    }

    pub(super) fn input_word(&mut self) -> String {
        format!("t.input[{}]", self.rng.usize(inputs::INTEGERS))
    }

    fn leaf(&mut self, ty: &Type) -> String {
        if !self.one_in(5)
            && let Some(place) = self.place(Access::Read, |found| found == ty)
        {
            return place.path;
        }
        let word = self.input_word();
        match ty {
            Type::Int(int) if int.bits() == 128 && !self.one_in(3) => {
                format!("(({word} as {ty}) << 64 | {} as {ty})", self.input_word())
            }
            Type::Int(int) if int.signed && int.bits() == 128 => format!("({word} as i64 as i128)"),
            Type::Int(_) => format!("({word} as {ty})"),
            Type::Float(bits) => {
                let columns = match bits {
                    16 => inputs::HALVES,
                    32 => inputs::SINGLES,
                    _ => inputs::DOUBLES,
                };
                format!("{ty}::from_bits(t.input[{}] as u{bits})", self.rng.usize(columns))
            }
            Type::Bool => format!("({word} & {} != 0)", 1 << self.rng.u32(..8)),
            Type::Char => format!("({word} as u8 as char)"),
            _ => self.compound(ty, 0),
        }
    }

    fn compound(&mut self, ty: &Type, depth: u32) -> String {
        // Values with many parts get simple ones.
        let depth = if ty.weight() > 3 { 0 } else { depth };
        let built = |this: &mut Self| this.construct(ty, |this, part| this.expression(part, depth));
        let (first, second) = match ty {
            Type::NonZero(int) => {
                return format!(
                    "{ty}::new({}).unwrap_or({ty}::MAX)",
                    self.expression(&Type::Int(*int), depth)
                );
            }
            Type::Array(element, length @ 9..) => {
                let (index, value) = (self.bind(&Type::USIZE), self.expression(element, 1));
                self.scope.pop();
                return format!("core::array::from_fn::<_, {length}, _>(|{index}| {value})");
            }
            Type::Ref(_) => (self.constant(ty), self.constant(ty)),
            Type::Enum(_) => (built(self), built(self)),
            _ => return built(self),
        };
        format!("(if {} {{ {first} }} else {{ {second} }})", self.leaf(&Type::Bool))
    }

    fn choice(&mut self, ty: &Type, depth: u32) -> String {
        let (condition, a, b) = (self.condition(), self.expression(ty, depth), self.expression(ty, depth));
        self.choose(&condition, &a, &b)
    }

    pub(super) fn choose(&mut self, condition: &str, a: &str, b: &str) -> String {
        match self.rng.u8(..6) {
            0 => format!("pick({condition}, {a}, {b})"),
            1 => format!("pick_c({condition}, {a}, {b})"),
            _ => format!("(if {condition} {{ {a} }} else {{ {b} }})"),
        }
    }

    /// Brings a new variable into scope, which the caller takes out again.
    pub(super) fn bind(&mut self, ty: &Type) -> String {
        let name = self.name("v");
        self.scope.push(Variable { path: name.clone(), ty: ty.clone(), writable: false });
        name
    }

    pub(super) fn bind_fields(&mut self, variant: &Constructor) -> String {
        variant.with(&list(&variant.fields, |field| self.bind(field)))
    }

    pub(super) fn enum_place(&mut self, access: Access) -> Option<(String, usize, Rc<Enum>)> {
        let place = self.place(access, |ty| matches!(ty, Type::Enum(_)))?;
        let Type::Enum(definition) = place.ty else { return None };
        Some((place.path, place.root, definition))
    }

    fn match_expression(&mut self, ty: &Type, depth: u32) -> Option<String> {
        let (path, _, definition) = self.enum_place(Access::Read)?;
        let outer = self.scope.len();
        let arms = list(&definition.variants, |variant| {
            let arm = format!("{} => {}", self.bind_fields(variant), self.expression(ty, depth.min(1)));
            self.scope.truncate(outer);
            arm
        });
        Some(format!("(match {{ {path} }} {{ {arms} }})"))
    }

    fn discriminant(&mut self, ty: &Type) -> Option<String> {
        let (path, _, definition) = self.enum_place(Access::Read)?;
        match ty {
            Type::Int(_) if definition.castable => Some(format!("({path} as {ty})")),
            Type::Bool => {
                let variant = self.rng.choice(&definition.variants)?;
                Some(format!("matches!({path}, {})", variant.with("..")))
            }
            _ => None,
        }
    }

    fn fold(&mut self, ty: &Type, depth: u32) -> Option<String> {
        let sequence = self.place(Access::Borrow, |found| found.element().is_some())?;
        let (start, order) = (self.leaf(ty), self.pick(&["", "", ".rev()"]));
        let (total, element) = (self.bind(ty), self.bind(sequence.ty.element()?));
        // With nothing else in scope, the step is likely to use these two.
        let outer: Vec<_> = self.scope.drain(..self.scope.len() - 2).collect();
        let step = self.expression(ty, depth.max(1));
        self.scope = outer;
        Some(format!("{}.iter(){order}.fold({start}, |{total}: {ty}, &{element}| {step})", sequence.path))
    }

    fn lookup(&mut self, ty: &Type, depth: u32) -> Option<String> {
        let sequence = self.place(Access::Borrow, |found| found.element() == Some(ty))?.path;
        Some(format!(
            "(*{sequence}.get({} % 8).unwrap_or(&{{ {} }}))",
            self.index(),
            self.expression(ty, depth)
        ))
    }

    fn closure_call(&mut self, ty: &Type, depth: u32) -> String {
        let takes = self.any_type();
        let (argument, parameter) = (self.leaf(&takes), self.bind(&takes));
        let body = self.expression(ty, depth);
        self.scope.pop();
        format!("apply::<{takes}, {ty}>(&|{parameter}| {body}, {argument})")
    }
}
