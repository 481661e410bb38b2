//! From the manifest's types to what Python passes.

use ptx_abi::{Field, Kernel, Manifest, TypeKind};

use crate::element::{Types, find};
use crate::{Class, Cut, Element, Number, View};

/// A `#[kernel]` that Python can call.
#[derive(Debug)]
pub struct Signature {
    /// Those that have bytes.
    pub params: Vec<Member>,
    /// The `E` of its `Result`, if Python has a form for it.
    pub error: Option<Kind>,
}

/// A parameter, or a part of one.
#[derive(Clone, Debug)]
pub struct Member {
    pub name: String,
    pub offset: usize,
    pub size: usize,
    pub kind: Kind,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Number(Number),
    Char,
    /// A Rust array or tuple, or the arguments of an `Append`.
    Sequence(Vec<Member>),
    /// A sequence of views, which must agree in their parts.
    Zip(Vec<Member>),
    Struct(Vec<Member>),
    Enum {
        tag: Number,
        variants: Vec<Variant>,
    },
    /// A flag, and then the value.
    Optional(Box<Member>),
    Buffer(Buffer, Access, Element),
}

#[derive(Clone, Debug)]
pub struct Variant {
    pub name: String,
    pub tag: u128,
    pub fields: Vec<Member>,
}

#[derive(Clone, Copy, Debug)]
pub enum Buffer {
    /// An address and a length, of at most so many elements.
    Slice(usize),
    /// The address of one element.
    Reference,
    /// The address of any number.
    Pointer,
    View(View),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    Atomic,
    Raw { writes: bool },
}

impl Access {
    pub fn writes(self) -> bool {
        !matches!(self, Self::Read | Self::Raw { writes: false })
    }
}

impl Signature {
    /// `None` for a kernel that only Rust or the driver can launch. An error says why Python cannot.
    pub fn of(manifest: &Manifest, kernel: &Kernel) -> Option<Result<Self, String>> {
        kernel.typed.as_ref().filter(|typed| typed.instance.is_none())?;
        let types = &manifest.interface.types;
        let params = kernel.params.iter().filter(|param| !param.hidden).map(|param| {
            let member = if needs_rust(types, &param.rust_type) {
                Err(format!("only Rust can pass `{}`", param.rust_type))
            } else {
                member(types, &param.name, &param.rust_type, 0)
            };
            member.map_err(|why| format!("for its parameter `{}`, {why}", param.name))
        });
        let error = kernel.error.as_ref().and_then(|name| kind(types, name).ok());
        Some(params.collect::<Result<_, _>>().map(|params| Self { params, error }))
    }
}

/// Whether a value holds a tensor map or a pipeline, which only the typed launcher can make.
pub fn needs_rust(types: &Types, name: &str) -> bool {
    let holds_one = |ty: &ptx_abi::Type| match ty.kind {
        TypeKind::Pointer { .. } | TypeKind::Slice { .. } => false,
        _ => {
            let elements = ty.elements.iter().map(|element| element.rust_type.as_str());
            ty.kind.parts().into_iter().chain(elements).any(|part| needs_rust(types, part))
        }
    };
    name.starts_with("ptx_device::pipeline::") || find(types, name).is_ok_and(holds_one)
}

fn member(types: &Types, name: &str, ty: &str, offset: u64) -> Result<Member, String> {
    let size = find(types, ty)?.size as usize;
    Ok(Member { name: name.to_owned(), offset: offset as usize, size, kind: kind(types, ty)? })
}

fn members(types: &Types, fields: &[Field]) -> Result<Vec<Member>, String> {
    fields.iter().map(|field| member(types, &field.name, &field.rust_type, field.offset)).collect()
}

/// What a view, or any other type that starts with a pointer, points to.
fn pointee<'a>(types: &'a Types, name: &str) -> Result<&'a str, String> {
    match &find(types, name)?.kind {
        TypeKind::Pointer { to: Some(to), .. } | TypeKind::Slice { of: to, .. } => Ok(to),
        other => pointee(types, other.parts().first().ok_or_else(|| format!("`{name}` holds no buffer"))?),
    }
}

fn kind(types: &Types, name: &str) -> Result<Kind, String> {
    let (ty, path) = (find(types, name)?, name.split('<').next().unwrap_or(name));
    let buffer = |buffer: Buffer, access: Access| {
        Ok(Kind::Buffer(buffer, access, Element::of(types, pointee(types, name)?)?))
    };
    if let Some(view) = View::of(name) {
        return buffer(
            Buffer::View(view),
            if view.cut == Cut::Matrix { Access::Read } else { Access::Write },
        );
    }
    if let Some(number) = Number::of(name, ty) {
        return Ok(Kind::Number(number));
    }
    let access = |to: &str, writes: bool| match (name.starts_with('*'), writes) {
        (true, _) => Access::Raw { writes },
        (false, false) => Access::Read,
        (false, true) if to.split('<').next().is_some_and(|path| path.contains("Atomic")) => Access::Atomic,
        (false, true) => Access::Write,
    };
    Ok(match &ty.kind {
        TypeKind::Scalar => Kind::Char,
        TypeKind::Slice { of, mutable } => buffer(Buffer::Slice(usize::MAX), access(of, *mutable))?,
        TypeKind::Pointer { to: Some(to), mutable } => buffer(
            if name.starts_with('*') { Buffer::Pointer } else { Buffer::Reference },
            access(to, *mutable),
        )?,
        TypeKind::Alias { of } => match kind(types, of)? {
            Kind::Sequence(views) if path == "ptx_device::views::Zip" => Kind::Zip(views),
            inner => inner,
        },
        TypeKind::Array { of, length } => {
            let first = member(types, "", of, 0)?;
            let each = |index: usize| Member { offset: index * first.size, ..first.clone() };
            Kind::Sequence((0..*length as usize).map(each).collect())
        }
        TypeKind::Opaque if !ty.elements.is_empty() => Kind::Sequence(members(types, &ty.elements)?),
        TypeKind::Struct { fields } if path.starts_with("ptx_device::") => {
            return library_struct(types, path, fields);
        }
        TypeKind::Struct { fields } => Kind::Struct(members(types, fields)?),
        TypeKind::Enum { tag, variants } => {
            let variant = |variant: &ptx_abi::Variant| {
                let tag =
                    variant.value.parse::<i128>().map(i128::cast_unsigned).or_else(|_| variant.value.parse());
                let tag = tag.map_err(|error| format!("the tag of `{}`: {error}", variant.name))?;
                Ok::<_, String>(Variant {
                    name: variant.name.clone(),
                    tag,
                    fields: members(types, &variant.fields)?,
                })
            };
            let tag = Number { class: Class::Unsigned, bytes: find(types, tag)?.size as usize };
            Kind::Enum { tag, variants: variants.iter().map(variant).collect::<Result<_, _>>()? }
        }
        _ => return Err(format!("Python has no form of `{name}`; a struct needs `#[repr(C)]`")),
    })
}

fn library_struct(types: &Types, path: &str, fields: &[Field]) -> Result<Kind, String> {
    match (path.rsplit("::").next(), fields) {
        (Some("Optional"), [_, payload]) => {
            let value = find(types, &payload.rust_type)?.kind.parts()[0];
            Ok(Kind::Optional(Box::new(member(types, "", value, payload.offset)?)))
        }
        (Some("Vector"), [array]) => kind(types, &array.rust_type),
        (Some("Append"), _) => {
            let mut parts = members(types, fields)?;
            if let Kind::Buffer(Buffer::Slice(most), ..) = &mut parts[0].kind {
                *most = u32::MAX as usize;
            }
            Ok(Kind::Sequence(parts))
        }
        _ => members(types, fields).map(Kind::Struct),
    }
}
