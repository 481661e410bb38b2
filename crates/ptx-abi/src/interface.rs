//! The part of a manifest that code in another language needs: layouts, statics and device functions.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Param;

/// What a module shows beside its kernels. A type is named everywhere as Rust prints it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Interface {
    /// The types of all parameters and statics, and those that they hold. One that is only pointed to may be absent.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub types: BTreeMap<String, Type>,
    /// The `no_mangle` statics.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub statics: Vec<Static>,
    /// The final crate's `no_mangle` functions that are `extern "C"`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub functions: Vec<Function>,
    /// Present if the module has a `#[kernel]`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub launch: Option<LaunchTypes>,
    /// Whether the module must go through a device link before it is loaded.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub relocatable: bool,
}

/// The names in [`Interface::types`] of the structures of [`launch`](crate::launch), as the module has them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LaunchTypes {
    pub hidden: String,
    pub control: String,
    pub record: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Static {
    pub name: String,
    #[serde(rename = "type")]
    pub rust_type: String,
    /// False if the device's code takes the value for a constant.
    pub mutable: bool,
    /// For one in constant memory, the kernels that may keep a reference to it. It must not change once one has run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub kept_by: Vec<String>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub doc: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Function {
    pub name: String,
    pub params: Vec<Param>,
    /// The type of the result, unless it is empty.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub result: Option<String>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub doc: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Type {
    pub size: u64,
    pub align: u64,
    #[serde(flatten)]
    pub kind: TypeKind,
    /// Those of a tuple, whose kind is opaque, as this compiler has placed them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub elements: Vec<Field>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub doc: String,
}

/// The shape of a type. Fields of size zero are left out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum TypeKind {
    /// An integer, a float, `bool` or `char`, which its name tells.
    Scalar,
    /// `mutable` if the device may write through it. A function's address has no `to`.
    Pointer {
        to: Option<String>,
        mutable: bool,
    },
    /// A pointer, then a length as a `u64`.
    Slice {
        of: String,
        mutable: bool,
    },
    Array {
        of: String,
        length: u64,
    },
    Struct {
        fields: Vec<Field>,
    },
    Union {
        fields: Vec<Field>,
    },
    /// It starts with an integer of the type `tag`.
    Enum {
        tag: String,
        variants: Vec<Variant>,
    },
    /// Laid out and passed as another type: a transparent wrapper, an atomic, or an `Option` of what is never zero.
    Alias {
        of: String,
    },
    /// Rust does not promise its layout.
    Opaque,
    /// Several types of the program have this name.
    Ambiguous,
    /// A kind from a later release.
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Field {
    pub name: String,
    #[serde(rename = "type")]
    pub rust_type: String,
    /// From the start of the whole value, in an enum too.
    pub offset: u64,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub doc: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Variant {
    pub name: String,
    /// The tag in decimal, as text, since not every reader of JSON keeps 64 bits.
    pub value: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fields: Vec<Field>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub doc: String,
}

impl LaunchTypes {
    pub fn new([hidden, control, record]: [String; 3]) -> Self {
        Self { hidden, control, record }
    }
}

impl Static {
    pub fn new(name: String, rust_type: String, mutable: bool, doc: String) -> Self {
        Self { name, rust_type, mutable, kept_by: Vec::new(), doc }
    }
}

impl Function {
    pub fn new(name: String, params: Vec<Param>, result: Option<String>, doc: String) -> Self {
        Self { name, params, result, doc }
    }
}

impl Type {
    pub fn new(size: u64, align: u64, kind: TypeKind, doc: String) -> Self {
        Self { size, align, kind, elements: Vec::new(), doc }
    }
}

impl TypeKind {
    /// The types that it holds or points to.
    pub fn parts(&self) -> Vec<&str> {
        fn of_fields(fields: &[Field]) -> impl Iterator<Item = &str> {
            fields.iter().map(|field| field.rust_type.as_str())
        }
        match self {
            Self::Pointer { to, .. } => to.as_deref().into_iter().collect(),
            Self::Slice { of, .. } | Self::Array { of, .. } | Self::Alias { of } => vec![of],
            Self::Struct { fields } | Self::Union { fields } => of_fields(fields).collect(),
            Self::Enum { tag, variants } => {
                variants.iter().flat_map(|variant| of_fields(&variant.fields)).chain([tag.as_str()]).collect()
            }
            Self::Scalar | Self::Opaque | Self::Ambiguous | Self::Unknown => Vec::new(),
        }
    }
}

impl Field {
    pub fn new(name: String, rust_type: String, offset: u64, doc: String) -> Self {
        Self { name, rust_type, offset, doc }
    }
}

impl Variant {
    pub fn new(name: String, value: String, fields: Vec<Field>, doc: String) -> Self {
        Self { name, value, fields, doc }
    }
}
