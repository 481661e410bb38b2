//! Chooses types, and writes the structs, enums and statics that a program declares.

use std::fmt::Write;
use std::rc::Rc;

use super::places::Variable;
use super::types::{Constructor, Enum, Int, Type};
use super::{Generator, list};
use crate::language::inputs;

/// Those that have a `Digest`.
const NON_ZERO: [Int; 5] = [
    Int::new(false, "8"),
    Int::new(true, "16"),
    Int::new(false, "32"),
    Int::new(true, "64"),
    Int::new(false, "128"),
];

impl Generator {
    pub(super) fn define_types(&mut self) {
        self.pool = vec![Type::Int(self.new_int()), self.new_scalar(), self.new_scalar(), self.new_scalar()];
        let array = self.new_array();
        self.pool.push(array);
        for _ in 0..self.rng.usize(2..=4) {
            let compound = self.new_compound();
            self.pool.push(compound);
        }
    }

    pub(super) fn define_static(&mut self) {
        let (name, ty) = (self.name("TABLE"), self.any_type());
        let value = self.constant(&ty);
        writeln!(self.items, "static {name}: {ty} = {value};").unwrap();
        self.scope.push(Variable { path: name, ty, writable: false });
    }

    pub(super) fn any_type(&mut self) -> Type {
        self.rng.choice(&self.pool).unwrap().clone()
    }

    /// Mostly one of the pool.
    pub(super) fn any_int(&mut self) -> Int {
        (0..3)
            .find_map(|_| if let Type::Int(int) = self.any_type() { Some(int) } else { None })
            .unwrap_or_else(|| self.new_int())
    }

    pub(super) fn any_float(&mut self) -> Type {
        (0..6)
            .find_map(|_| Some(self.any_type()).filter(|ty| matches!(ty, Type::Float(_))))
            .unwrap_or_else(|| self.new_float())
    }

    pub(super) fn any_scalar(&mut self) -> Type {
        Some(self.any_type()).filter(Type::is_scalar).unwrap_or_else(|| self.new_scalar())
    }

    fn new_int(&mut self) -> Int {
        Int::new(self.rng.bool(), self.pick(&Int::WIDTHS))
    }

    fn new_float(&mut self) -> Type {
        Type::Float(self.pick(&[16, 32, 32, 64, 64]))
    }

    fn new_scalar(&mut self) -> Type {
        match self.rng.u8(..16) {
            0 => Type::Bool,
            1 => Type::Char,
            2..7 => self.new_float(),
            _ => Type::Int(self.new_int()),
        }
    }

    /// A part of a larger type, often one with a niche.
    fn field(&mut self) -> Type {
        match self.rng.u8(..16) {
            0 => Type::Bool,
            1 => self.pick(&[Type::Char, Type::UNIT, Type::ordering()]),
            2 => Type::NonZero(self.pick(&NON_ZERO)),
            3 => Type::Ref(self.field().into()),
            4 => self.new_scalar(),
            // The newest, so that types nest.
            5..8 if self.pool.last().unwrap().weight() <= 5 => self.pool.last().unwrap().clone(),
            _ => Some(self.any_type()).filter(|ty| ty.weight() <= 5).unwrap_or_else(|| self.any_scalar()),
        }
    }

    fn fields(&mut self, least: usize, most: usize) -> Vec<Type> {
        (0..self.rng.usize(least..=most)).map(|_| self.field()).collect()
    }

    fn new_array(&mut self) -> Type {
        let element = self.field();
        let longest = if self.one_in(8) { 40 } else { 8 };
        let length = self.rng.usize(1..=(longest / element.weight()).max(2));
        Type::Array(element.into(), length)
    }

    fn new_compound(&mut self) -> Type {
        match self.rng.u8(..16) {
            0 | 1 => Type::Tuple(self.fields(1, 4)),
            2 => self.new_array(),
            3 => Type::Ref(Type::Slice(self.field().into()).into()),
            4..7 => Type::option(self.field()),
            7 => Type::result(self.field(), self.field()),
            8..12 => self.new_struct(),
            _ => self.new_enum(),
        }
    }

    fn new_struct(&mut self) -> Type {
        let (name, packed) = (self.name("S"), self.one_in(5));
        let (repr, fields) = if packed {
            // A packed type may not hold one with `repr(align)`.
            let fields = (0..self.rng.usize(2..=4)).map(|_| self.any_scalar()).collect();
            (self.pick(&["packed", "C, packed", "C, packed(2)", "C, packed(4)"]), fields)
        } else {
            (self.pick(&["Rust", "Rust", "Rust", "C", "C", "align(8)", "C, align(32)"]), self.fields(1, 4))
        };
        let digest = list(0..fields.len(), |index| format!("self.{index}"));
        self.declare(&name, repr, &format!("struct {name}({});", list(&fields, Type::to_string)), &digest);
        Type::Struct { constructor: Rc::new(Constructor { path: name, fields }), packed }
    }

    fn new_enum(&mut self) -> Type {
        let (name, castable) = (self.name("E"), self.one_in(4));
        let tag = self.one_in(if castable { 2 } else { 4 }).then(|| self.new_int());
        // Without a `repr`, a discriminant is an `isize`. These are consecutive or far apart, and distinct.
        let numbering = tag.or(castable.then_some(Int::new(true, "size")));
        let (first, stride) = (inputs::integer(&mut self.rng, 128), self.pick(&[1, 1, 3, 0x1234_5677]));

        let (mut variants, mut declared, mut arms) = (Vec::new(), String::new(), String::new());
        for index in 0..self.rng.u32(1..=4) + u32::from(castable) {
            let fields = if castable { Vec::new() } else { self.fields(0, 2) };
            let mut variant = Constructor { path: format!("V{index}"), fields };
            declared += &variant.with(&list(&variant.fields, Type::to_string));
            if let Some(int) = numbering {
                write!(declared, " = {}", int.digits(first.wrapping_add(stride * u128::from(index))))
                    .unwrap();
            }
            declared += ", ";
            variant.path = format!("{name}::V{index}");
            let bound = list(0..variant.fields.len(), |field| format!("f{field}"));
            write!(arms, "{} => ({index}u8, {bound}).digest(), ", variant.with(&bound)).unwrap();
            variants.push(variant);
        }
        if numbering.is_none() && self.one_in(6) {
            declared += "Never(u16, Infallible) ";
        }
        let repr = tag.map_or("Rust".to_owned(), |int| int.to_string());
        self.declare(
            &name,
            &repr,
            &format!("enum {name} {{ {declared}}}"),
            &format!("match self {{ {arms}}}"),
        );
        Type::Enum(Rc::new(Enum { name, variants, castable }))
    }

    fn declare(&mut self, name: &str, repr: &str, item: &str, digest: &str) {
        writeln!(self.items, "#[derive(Clone, Copy)] #[repr({repr})] {item}").unwrap();
        writeln!(self.items, "impl Digest for {name} {{ fn digest(self) -> u64 {{ ({digest}).digest() }} }}")
            .unwrap();
    }
}
