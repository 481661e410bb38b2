//! Values that are known when the program is compiled.

use super::types::{Int, Type, tuple};
use super::{Generator, list};
use crate::language::inputs;

const FLOATS: [&str; 14] = [
    "0.0", "-0.0", "1.0", "-1.0", "2.0", "0.5", "0.1", "3.0", "-2.5", "255.0", "1e-7", "65504.0", "4e9",
    "1e-40",
];
const NAMED_FLOATS: [&str; 6] = ["NAN", "INFINITY", "NEG_INFINITY", "MAX", "MIN_POSITIVE", "EPSILON"];
const CHARS: [&str; 6] = ["'\\0'", "'a'", "'Z'", "'\\u{e9}'", "'\\u{d7ff}'", "char::MAX"];

impl Generator {
    pub(super) fn constant(&mut self, ty: &Type) -> String {
        match ty {
            Type::Int(int) => format!("({}{int})", self.digits(*int)),
            Type::Float(_) if self.one_in(8) => format!("{ty}::{}", self.pick(&NAMED_FLOATS)),
            Type::Float(_) => format!("({}{ty})", self.pick(&FLOATS)),
            Type::Bool => self.rng.bool().to_string(),
            Type::Char => self.pick(&CHARS).to_owned(),
            Type::NonZero(int) => format!("(const {{ {ty}::new({}).unwrap() }})", self.divisor(*int)),
            Type::Slice(element) => {
                format!("[{}]", list(0..self.rng.usize(1..=5), |_| self.constant(element)))
            }
            Type::Ref(target) => format!("(const {{ &{} as {ty} }})", self.constant(target)),
            _ => self.construct(ty, Self::constant),
        }
    }

    /// A tuple, array, struct or enum, made of what `part` gives.
    pub(super) fn construct(
        &mut self,
        ty: &Type,
        mut part: impl FnMut(&mut Self, &Type) -> String,
    ) -> String {
        let constructor = match ty {
            Type::Tuple(fields) => return tuple(fields, |field| part(self, field)),
            Type::Array(element, length) if *length > 8 || self.one_in(6) => {
                return format!("[{}; {length}]", part(self, element));
            }
            Type::Array(element, length) => {
                return format!("[{}]", list(0..*length, |_| part(self, element)));
            }
            Type::Struct { constructor, .. } => constructor,
            Type::Enum(definition) => self.rng.choice(&definition.variants).unwrap(),
            _ => panic!("{ty} has no parts"),
        };
        constructor.with(&list(&constructor.fields, |field| part(self, field)))
    }

    /// A constant by which any number can be divided.
    pub(super) fn divisor(&mut self, int: Int) -> String {
        loop {
            let digits = self.digits(int);
            if digits != "0" && digits != "-1" {
                return format!("({digits}{int})");
            }
        }
    }

    fn digits(&mut self, int: Int) -> String {
        int.digits(inputs::integer(&mut self.rng, int.bits()))
    }
}
