//! Integer types, and expressions with the range that they have for calm arguments.

use std::fmt;

#[derive(Clone, Copy, PartialEq)]
pub struct Int {
    name: &'static str,
    pub bits: u32,
}

const fn int(name: &'static str, bits: u32) -> Int {
    Int { name, bits }
}

pub const U8: Int = int("u8", 8);
pub const U32: Int = int("u32", 32);
pub const U64: Int = int("u64", 64);
pub const USIZE: Int = int("usize", 64);
pub const INTS: [Int; 9] =
    [U8, int("i8", 8), int("u16", 16), int("i16", 16), U32, int("i32", 32), U64, int("i64", 64), USIZE];

impl Int {
    pub fn named(name: &str) -> Self {
        INTS.into_iter().find(|int| int.name == name).unwrap()
    }

    pub fn bytes(self) -> usize {
        self.bits as usize / 8
    }

    pub fn is_signed(self) -> bool {
        self.name.starts_with('i')
    }

    pub fn min(self) -> i128 {
        if self.is_signed() { -1 << (self.bits - 1) } else { 0 }
    }

    pub fn max(self) -> i128 {
        self.min() + (1 << self.bits) - 1
    }

    /// The number, wrapped into the type.
    pub fn constant(self, number: i128) -> Value {
        let number = (number - self.min()).rem_euclid(1 << self.bits) + self.min();
        let text = if number < 0 { format!("({number}{self})") } else { format!("{number}{self}") };
        Value::new(text, self, number, number)
    }

    /// An expression of which nothing is known.
    pub fn any(self, text: impl Into<String>) -> Value {
        Value::new(text, self, self.min(), self.max())
    }
}

impl fmt::Display for Int {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name)
    }
}

#[derive(Clone)]
pub struct Value {
    /// It can be the receiver of a method.
    pub text: String,
    pub ty: Int,
    pub low: i128,
    pub high: i128,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Op {
    Add,
    Sub,
    Mul,
}

/// What happens on overflow.
#[derive(Clone, Copy, PartialEq)]
pub enum Overflow {
    /// It wraps or panics, as the build says. Where calm arguments would overflow, it wraps.
    Plain,
    Wrapping,
    Saturating,
}

impl Value {
    /// A range that the type cannot hold becomes all of the type.
    pub fn new(text: impl Into<String>, ty: Int, low: i128, high: i128) -> Self {
        let (low, high) =
            if ty.min() <= low && high <= ty.max() { (low, high) } else { (ty.min(), ty.max()) };
        Self { text: text.into(), ty, low, high }
    }

    pub fn renamed(&self, text: impl Into<String>) -> Self {
        Self { text: text.into(), ..*self }
    }

    pub fn cast(&self, ty: Int) -> Self {
        if ty == self.ty {
            self.clone()
        } else {
            Self::new(format!("({self} as {ty})"), ty, self.low, self.high)
        }
    }

    pub fn is_below(&self, length: usize) -> bool {
        self.low >= 0 && self.high < length as i128
    }

    /// In this value's type.
    pub fn apply(&self, op: Op, overflow: Overflow, other: &Self) -> Self {
        let other = other.cast(self.ty);
        let (sign, name, function): (_, _, fn(i128, i128) -> i128) = match op {
            Op::Add => ('+', "add", i128::saturating_add),
            Op::Sub => ('-', "sub", i128::saturating_sub),
            Op::Mul => ('*', "mul", i128::saturating_mul),
        };
        let mut corners =
            [self.low, self.high].map(|a| [other.low, other.high].map(|b| function(a, b))).concat();
        corners.sort();
        let (low, high) = (corners[0], corners[3]);
        let text = match overflow {
            Overflow::Plain if self.ty.min() <= low && high <= self.ty.max() => {
                format!("({self} {sign} {other})")
            }
            Overflow::Plain | Overflow::Wrapping => format!("{self}.wrapping_{name}({other})"),
            Overflow::Saturating => format!("{self}.saturating_{name}({other})"),
        };
        Self::new(text, self.ty, low, high)
    }
}

impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}
