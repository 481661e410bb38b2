//! The element of a buffer, as the numbers that it is made of.

use std::collections::BTreeMap;
use std::fmt;

use ptx_abi::{Type, TypeKind};

pub(crate) type Types = BTreeMap<String, Type>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Signed,
    Unsigned,
    Float,
    Bfloat,
    Complex,
    Bool,
}

/// A `dtype` that is not structured. It displays as its usual name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Number {
    pub class: Class,
    pub bytes: usize,
}

impl fmt::Display for Number {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let class = match self.class {
            Class::Signed => "int",
            Class::Unsigned => "uint",
            Class::Float => "float",
            Class::Bfloat => "bfloat",
            Class::Complex => "complex",
            Class::Bool => return formatter.write_str("bool"),
        };
        write!(formatter, "{class}{}", 8 * self.bytes)
    }
}

impl Number {
    pub(crate) fn of(name: &str, ty: &Type) -> Option<Self> {
        let class = match name {
            "bool" => Class::Bool,
            "ptx_device::half::f16" | "half::f16" | "half::binary16::f16" => Class::Float,
            "ptx_device::half::bf16" | "half::bf16" | "half::bfloat::bf16" => Class::Bfloat,
            "num_complex::Complex<f32>" | "num_complex::Complex<f64>" => Class::Complex,
            _ if ty.kind != TypeKind::Scalar => return None,
            _ if name.starts_with('i') => Class::Signed,
            _ if name.starts_with('u') => Class::Unsigned,
            _ if name.starts_with('f') => Class::Float,
            _ => return None,
        };
        Some(Self { class, bytes: ty.size as usize })
    }
}

#[derive(Clone, Debug)]
pub struct Element {
    /// As in Rust.
    pub name: String,
    pub size: usize,
    pub align: usize,
    /// Each with its offset, in the order of those.
    pub numbers: Vec<(usize, Number)>,
}

impl Element {
    const MOST_NUMBERS: usize = 1 << 16;

    pub(crate) fn of(types: &Types, name: &str) -> Result<Self, String> {
        let (ty, mut numbers) = (find(types, name)?, Vec::new());
        flatten(types, name, 0, &mut numbers)?;
        numbers.sort_by_key(|&(offset, _)| offset);
        if numbers.is_empty() {
            return Err(format!("an array cannot hold `{name}`, which has no bytes"));
        }
        Ok(Self { name: name.to_owned(), size: ty.size as usize, align: ty.align as usize, numbers })
    }

    /// The one kind of number that fills it, if there is one. The last axes of an array then count those.
    pub fn uniform(&self) -> Option<Number> {
        let (_, first) = self.numbers[0];
        let is_full = first.bytes * self.numbers.len() == self.size;
        (is_full && self.numbers.iter().all(|&(_, number)| number == first)).then_some(first)
    }
}

/// What an array of these has.
impl fmt::Display for Element {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.uniform(), self.numbers.len()) {
            (Some(number), 1) => number.fmt(formatter),
            (Some(number), count) => {
                write!(formatter, "{number}, with {count} in the last axes for each `{}`", self.name)
            }
            (None, _) => {
                let fields = Vec::from_iter(
                    self.numbers.iter().map(|(offset, number)| format!("{number} at {offset}")),
                );
                write!(formatter, "a structured dtype of {} bytes, with {}", self.size, fields.join(", "))
            }
        }
    }
}

pub(crate) fn find<'a>(types: &'a Types, name: &str) -> Result<&'a Type, String> {
    types.get(name).ok_or_else(|| format!("the manifest does not describe `{name}`"))
}

fn flatten(
    types: &Types,
    name: &str,
    offset: usize,
    numbers: &mut Vec<(usize, Number)>,
) -> Result<(), String> {
    let ty = find(types, name)?;
    if numbers.len() >= Element::MOST_NUMBERS {
        return Err(format!("an element has more than {} numbers", Element::MOST_NUMBERS));
    }
    match (Number::of(name, ty), &ty.kind) {
        (Some(number), _) => numbers.push((offset, number)),
        (_, TypeKind::Alias { of }) => flatten(types, of, offset, numbers)?,
        (_, TypeKind::Array { of, length }) if ty.size != 0 => {
            let size = (ty.size / length) as usize;
            (0..*length as usize).try_for_each(|index| flatten(types, of, offset + index * size, numbers))?;
        }
        (_, TypeKind::Struct { fields }) => {
            fields.iter().try_for_each(|field| {
                flatten(types, &field.rust_type, offset + field.offset as usize, numbers)
            })?;
        }
        _ => {
            return Err(format!(
                "an array holds only numbers, and arrays and `#[repr(C)]` structs of them, not `{name}`"
            ));
        }
    }
    Ok(())
}
