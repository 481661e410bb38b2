//! Random types with a C layout.

use std::fmt::Write;

use fastrand::Rng;

/// In Rust and in C++.
const SCALARS: [(&str, &str); 16] = [
    ("u8", "uint8_t"),
    ("u16", "uint16_t"),
    ("u32", "uint32_t"),
    ("u64", "uint64_t"),
    ("u128", "unsigned __int128"),
    ("usize", "size_t"),
    ("i8", "int8_t"),
    ("i16", "int16_t"),
    ("i32", "int32_t"),
    ("i64", "int64_t"),
    ("i128", "__int128"),
    ("f32", "float"),
    ("f64", "double"),
    ("bool", "bool"),
    ("char", "char32_t"),
    ("*mut u8", "uint8_t *"),
];

pub enum Kind {
    Scalar,
    Slice,
    Array(Box<Type>, usize),
    Transparent(Box<Type>),
    /// `None` is a field of size zero, which may still align what follows it.
    Struct(Vec<Option<Type>>),
    Union(Vec<Type>),
    Enum(Vec<Vec<Type>>),
}

pub struct Type {
    pub rust: String,
    /// As the generated header spells it.
    pub cxx: String,
    pub kind: Kind,
    /// Whether it has a `repr(align)` inside, which Rust forbids in a packed type.
    is_overaligned: bool,
}

#[derive(Default)]
pub struct Definitions {
    pub text: String,
    count: usize,
}

impl Definitions {
    pub fn random(&mut self, rng: &mut Rng, depth: u32) -> Type {
        let plain = |rust: String, cxx: String, kind| Type { rust, cxx, kind, is_overaligned: false };
        let inner = depth.saturating_sub(1);
        match rng.u32(if depth == 0 { 0..6 } else { 0..8 + 5 * depth }) {
            0 if rng.bool() => {
                plain("*const [u16]".into(), "rust_ptx::Slice<const uint16_t>".into(), Kind::Slice)
            }
            0..=5 => {
                let (rust, cxx) = rng.choice(SCALARS).unwrap();
                plain(rust.into(), cxx.into(), Kind::Scalar)
            }
            6 | 7 => {
                let (element, length) = (self.random(rng, inner), rng.usize(1..=3));
                Type {
                    rust: format!("[{}; {length}]", element.rust),
                    cxx: format!("rust_ptx::Array<{}, {length}>", element.cxx),
                    is_overaligned: element.is_overaligned,
                    kind: Kind::Array(Box::new(element), length),
                }
            }
            8 => {
                let field = self.random(rng, inner);
                let (body, is_overaligned) = (format!("({});", field.rust), field.is_overaligned);
                self.define(
                    "transparent",
                    "struct",
                    &body,
                    is_overaligned,
                    Kind::Transparent(Box::new(field)),
                )
            }
            9 | 13 => self.union(rng, inner),
            10 | 14 => self.enumeration(rng, inner),
            _ => self.structure(rng, inner),
        }
    }

    fn fields(&mut self, rng: &mut Rng, depth: u32) -> Vec<Type> {
        (0..rng.usize(1..=3)).map(|_| self.random(rng, depth)).collect()
    }

    fn structure(&mut self, rng: &mut Rng, depth: u32) -> Type {
        let mut fields: Vec<Option<Type>> = self.fields(rng, depth).into_iter().map(Some).collect();
        if rng.u8(..5) == 0 {
            fields.insert(rng.usize(..=fields.len()), None);
        }
        let mut is_overaligned = fields.iter().flatten().any(|field| field.is_overaligned);
        let repr = match rng.u8(..6) {
            0 => {
                is_overaligned = true;
                format!("C, align({})", 1 << rng.u32(1..=6))
            }
            // Within another type it stays on a word boundary, or nvcc miscompiles its own calls.
            1 if !is_overaligned => {
                let choices = if depth == 0 { [4; 4] } else { [1, 1, 2, 4] };
                format!("C, packed({})", rng.choice(choices).unwrap())
            }
            _ => "C".to_owned(),
        };
        let list: Vec<&str> =
            fields.iter().map(|field| field.as_ref().map_or("[u64; 0]", |ty| &ty.rust)).collect();
        let body = format!("({});", list.join(", "));
        self.define(&repr, "struct", &body, is_overaligned, Kind::Struct(fields))
    }

    fn union(&mut self, rng: &mut Rng, depth: u32) -> Type {
        let fields = self.fields(rng, depth);
        let list: String =
            fields.iter().enumerate().map(|(index, ty)| format!("f{index}: {},", ty.rust)).collect();
        let is_overaligned = fields.iter().any(|field| field.is_overaligned);
        self.define("C", "union", &format!("{{ {list} }}"), is_overaligned, Kind::Union(fields))
    }

    fn enumeration(&mut self, rng: &mut Rng, depth: u32) -> Type {
        let variants: Vec<Vec<Type>> = (0..rng.usize(1..=3))
            .map(|_| if rng.bool() { self.fields(rng, depth) } else { Vec::new() })
            .collect();
        let variant = |(index, fields): (usize, &Vec<Type>)| {
            format!("V{index}({}),", fields.iter().map(|ty| format!("{},", ty.rust)).collect::<String>())
        };
        let body = format!("{{ {} }}", variants.iter().enumerate().map(variant).collect::<String>());
        let has_data = variants.iter().any(|fields| !fields.is_empty());
        let repr = rng.choice(["C", "u8", "i16", "u64", if has_data { "C, u8" } else { "i8" }]).unwrap();
        let is_overaligned = variants.iter().flatten().any(|field| field.is_overaligned);
        self.define(repr, "enum", &body, is_overaligned, Kind::Enum(variants))
    }

    fn define(&mut self, repr: &str, keyword: &str, body: &str, is_overaligned: bool, kind: Kind) -> Type {
        self.count += 1;
        let name = format!("T{}", self.count);
        writeln!(self.text, "#[derive(Clone, Copy)] #[repr({repr})] pub {keyword} {name}{body}").unwrap();
        Type { rust: name.clone(), cxx: name, kind, is_overaligned }
    }
}
