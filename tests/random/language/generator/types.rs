//! The types of a program's values. All but `Slice` are `Copy`.

use std::fmt;
use std::rc::Rc;

use super::list;

#[derive(Clone, Copy, PartialEq)]
pub struct Int {
    pub signed: bool,
    /// What follows `i` or `u` in the name.
    pub width: &'static str,
}

impl Int {
    pub const WIDTHS: [&str; 6] = ["8", "16", "32", "64", "128", "size"];

    pub const fn new(signed: bool, width: &'static str) -> Self {
        Self { signed, width }
    }

    pub fn bits(self) -> u32 {
        self.width.parse().unwrap_or(64)
    }

    /// The low bits of `value`, in decimal and with no suffix.
    pub fn digits(self, value: u128) -> String {
        let unused = 128 - self.bits();
        let top = value << unused;
        if self.signed { (top as i128 >> unused).to_string() } else { (top >> unused).to_string() }
    }
}

impl fmt::Display for Int {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.signed { 'i' } else { 'u' }, self.width)
    }
}

/// A tuple struct, or a variant of an enum.
#[derive(PartialEq)]
pub struct Constructor {
    pub path: String,
    pub fields: Vec<Type>,
}

impl Constructor {
    /// An expression or a pattern, given the text of the fields.
    pub fn with(&self, fields: &str) -> String {
        if self.fields.is_empty() { self.path.clone() } else { format!("{}({fields})", self.path) }
    }
}

#[derive(PartialEq)]
pub struct Enum {
    pub name: String,
    pub variants: Vec<Constructor>,
    /// Whether `as` gives its discriminant.
    pub castable: bool,
}

#[derive(Clone, PartialEq)]
pub enum Type {
    Int(Int),
    Float(u32),
    Bool,
    Char,
    NonZero(Int),
    Tuple(Vec<Type>),
    Array(Rc<Type>, usize),
    /// Never empty, so any number can be made an index.
    Slice(Rc<Type>),
    /// `&'static`. Shorter borrows are variables and parameters, never fields.
    Ref(Rc<Type>),
    Struct {
        constructor: Rc<Constructor>,
        packed: bool,
    },
    Enum(Rc<Enum>),
}

impl Type {
    pub const UNIT: Self = Self::Tuple(Vec::new());
    pub const USIZE: Self = Self::Int(Int::new(false, "size"));

    pub fn option(inner: Self) -> Self {
        Self::library_enum(format!("Option::<{inner}>"), [("None", vec![]), ("Some", vec![inner])])
    }

    pub fn result(ok: Self, error: Self) -> Self {
        Self::library_enum(format!("Result::<{ok}, {error}>"), [("Ok", vec![ok]), ("Err", vec![error])])
    }

    pub fn ordering() -> Self {
        Self::library_enum("Ordering".to_owned(), ["Less", "Equal", "Greater"].map(|name| (name, vec![])))
    }

    fn library_enum<const N: usize>(name: String, variants: [(&str, Vec<Self>); N]) -> Self {
        let variants = variants.map(|(last, fields)| Constructor { path: format!("{name}::{last}"), fields });
        let castable = variants.iter().all(|variant| variant.fields.is_empty());
        Self::Enum(Rc::new(Enum { name, variants: variants.into(), castable }))
    }

    pub fn is_scalar(&self) -> bool {
        matches!(self, Self::Int(_) | Self::Float(_) | Self::Bool | Self::Char)
    }

    pub fn element(&self) -> Option<&Self> {
        match self {
            Self::Array(element, _) | Self::Slice(element) => Some(element),
            _ => None,
        }
    }

    /// Roughly how many scalars it takes to write a value.
    pub fn weight(&self) -> usize {
        let sum = |fields: &[Self]| fields.iter().map(Self::weight).sum::<usize>().max(1);
        match self {
            Self::Int(_) | Self::Float(_) | Self::Bool | Self::Char | Self::NonZero(_) => 1,
            Self::Tuple(fields) => sum(fields),
            Self::Array(element, length) => element.weight() * length,
            Self::Slice(element) => element.weight() * 3,
            Self::Ref(target) => target.weight(),
            Self::Struct { constructor, .. } => sum(&constructor.fields),
            Self::Enum(definition) => definition.variants.iter().map(|one| sum(&one.fields)).max().unwrap(),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(int) => write!(f, "{int}"),
            Self::Float(bits) => write!(f, "f{bits}"),
            Self::Bool => write!(f, "bool"),
            Self::Char => write!(f, "char"),
            Self::NonZero(int) => write!(f, "NonZero::<{int}>"),
            Self::Tuple(fields) => write!(f, "{}", tuple(fields, Self::to_string)),
            Self::Array(element, length) => write!(f, "[{element}; {length}]"),
            Self::Slice(element) => write!(f, "[{element}]"),
            Self::Ref(target) => write!(f, "&'static {target}"),
            Self::Struct { constructor, .. } => write!(f, "{}", constructor.path),
            Self::Enum(definition) => write!(f, "{}", definition.name),
        }
    }
}

pub fn tuple(fields: &[Type], text: impl FnMut(&Type) -> String) -> String {
    format!("({}{})", list(fields, text), if fields.len() == 1 { "," } else { "" })
}
