//! Declares Rust's types in C++, each before its first use by value.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::Write;

use ptx_abi::{Field, Type, TypeKind, Variant};

use crate::Error;
use crate::text::{Scope, comment, declare, legal_characters, short_name};

fn scalar(name: &str) -> Option<&'static str> {
    Some(match name {
        "bool" => "bool",
        "char" => "char32_t",
        "u8" => "uint8_t",
        "u16" => "uint16_t",
        "u32" => "uint32_t",
        "u64" => "uint64_t",
        "u128" => "unsigned __int128",
        "usize" => "size_t",
        "i8" => "int8_t",
        "i16" => "int16_t",
        "i32" => "int32_t",
        "i64" => "int64_t",
        "i128" => "__int128",
        "isize" => "ptrdiff_t",
        "f16" => "rust_ptx::Half",
        "f32" => "float",
        "f64" => "double",
        _ => return None,
    })
}

fn has_data(variants: &[Variant]) -> bool {
    variants.iter().any(|variant| !variant.fields.is_empty())
}

pub(crate) struct Types<'a> {
    table: &'a BTreeMap<String, Type>,
    namespace: &'a str,
    /// The names in the namespace.
    pub(crate) scope: Scope,
    /// The names of fields, variants and parameters, any of which shadows a type of that name.
    shadowing_names: HashSet<String>,
    names: HashMap<&'a str, String>,
    defined: HashSet<&'a str>,
    /// The stack of aliases whose targets are being spelled, which breaks cycles.
    open: Vec<&'a str>,
    /// Types that have so far only been pointed to.
    forward_declared: Vec<&'a str>,
    declarations: String,
    definitions: String,
}

impl<'a> Types<'a> {
    pub(crate) fn new(
        table: &'a BTreeMap<String, Type>,
        namespace: &'a str,
        parameters: impl Iterator<Item = &'a str>,
    ) -> Self {
        let members = |ty: &'a Type| -> Vec<&'a str> {
            let names = |fields: &'a [Field]| fields.iter().map(|field| field.name.as_str());
            match &ty.kind {
                TypeKind::Struct { fields } | TypeKind::Union { fields } => names(fields).collect(),
                TypeKind::Enum { variants, .. } if has_data(variants) => variants
                    .iter()
                    .flat_map(|variant| names(&variant.fields).chain([&*variant.name, "Tag"]))
                    .collect(),
                _ => Vec::new(),
            }
        };
        let shadowing_names =
            table.values().flat_map(members).chain(parameters).map(legal_characters).collect();
        let (scope, names, defined, open, forward_declared, declarations, definitions) = Default::default();
        Self {
            table,
            namespace,
            scope,
            shadowing_names,
            names,
            defined,
            open,
            forward_declared,
            declarations,
            definitions,
        }
    }

    /// Gives a type another name than its own.
    pub(crate) fn rename(&mut self, name: &'a str, own: &str) {
        self.names.insert(name, self.scope.add(own));
    }

    /// The C++ type of a value, which is then defined. `place` says where the value is, for an error.
    pub(crate) fn value(&mut self, name: &'a str, place: &str) -> Result<String, Error> {
        self.check(name, place, &mut HashSet::new())?;
        Ok(self.spell(name, true))
    }

    /// The text of all that was needed since the last call.
    pub(crate) fn take_text(&mut self) -> String {
        while let Some(name) = self.forward_declared.pop() {
            if let Err(Error::NoCLayout { ty, .. }) = self.value(name, "") {
                let note = format!("`{name}` stays incomplete, since `{ty}` has no C layout.");
                self.declarations += &comment(&note, "").replacen("///", "//", 1);
            }
        }
        let [declarations, definitions] = [&mut self.declarations, &mut self.definitions].map(std::mem::take);
        format!("{declarations}{}{definitions}", if declarations.is_empty() { "" } else { "\n" })
    }

    /// Finds what keeps C++ from making a value. A raw pointer may point to anything, as a handle.
    fn check(&self, name: &'a str, place: &str, seen: &mut HashSet<&'a str>) -> Result<(), Error> {
        if !seen.insert(name) {
            return Ok(());
        }
        let mut fields = |fields: &'a [Field]| {
            fields.iter().try_for_each(|field| {
                // A view's pointer is not an opaque handle: C++ must know its elements.
                if let Some(element) =
                    field.rust_type.strip_prefix("*mut ").filter(|_| name.starts_with("ptx_device::"))
                {
                    return self.check(element, &format!("the element of a view, in {place}"), seen);
                }
                self.check(
                    &field.rust_type,
                    &format!("the field `{}` of `{name}`, in {place}", field.name),
                    seen,
                )
            })
        };
        let help = match self.table.get(name).map(|ty| &ty.kind) {
            Some(TypeKind::Pointer { to: Some(to), .. }) if name.starts_with('&') => {
                return self.check(to, &format!("the target of {place}"), seen);
            }
            Some(TypeKind::Pointer { .. }) => return Ok(()),
            Some(TypeKind::Scalar) if scalar(name).is_some() => return Ok(()),
            Some(TypeKind::Struct { fields: own } | TypeKind::Union { fields: own }) => return fields(own),
            Some(TypeKind::Enum { tag, variants }) if !tag.ends_with("128") => {
                return variants.iter().try_for_each(|variant| fields(&variant.fields));
            }
            Some(TypeKind::Slice { of, .. } | TypeKind::Array { of, .. } | TypeKind::Alias { of }) => {
                return self.check(of, &format!("part of `{name}`, in {place}"), seen);
            }
            Some(TypeKind::Ambiguous) => "several types of the program have this name; rename one",
            Some(TypeKind::Enum { .. }) => "give it `#[repr(C)]`, or a tag of at most 64 bits",
            _ if name.starts_with(['(', '&', '*'])
                || name.starts_with("core::")
                || name.starts_with("alloc::") =>
            {
                "use a struct or an enum of your own in its place, with `#[repr(C)]`"
            }
            _ => "add `#[repr(C)]` to its definition",
        };
        Err(Error::NoCLayout { ty: name.to_owned(), place: place.to_owned(), help })
    }

    /// A type's C++ spelling. With `needs_definition` it is defined too, and must have passed `check`.
    fn spell(&mut self, name: &'a str, needs_definition: bool) -> String {
        let Some(ty) = self.table.get(name).filter(|ty| ty.size > 0 && !self.open.contains(&name)) else {
            return "void".to_owned();
        };
        let mut target = |name: &'a str, mutable: bool| match self.spell(name, false) {
            ty if mutable => ty,
            ty if ty.ends_with('*') => ty + "const",
            ty => format!("const {ty}"),
        };
        match &ty.kind {
            _ if name == "core::ffi::c_void" && !needs_definition => "void".to_owned(),
            TypeKind::Scalar => scalar(name).unwrap_or("void").to_owned(),
            TypeKind::Pointer { to, mutable } => {
                declare(&target(to.as_deref().unwrap_or("()"), *mutable), "*")
            }
            TypeKind::Slice { of, mutable } => format!("rust_ptx::Slice<{}>", target(of, *mutable)),
            TypeKind::Array { of, length } => {
                format!("rust_ptx::Array<{}, {length}>", self.spell(of, needs_definition))
            }
            TypeKind::Alias { of } => {
                self.open.push(name);
                let inner = self.spell(of, needs_definition);
                self.open.pop();
                if name.starts_with("core::") || name.starts_with(['*', '(']) {
                    return inner;
                }
                let own = self.name(name, None);
                if self.defined.insert(name) {
                    // The rest of a view's text is about its use in Rust.
                    let doc = ty
                        .doc
                        .split_once("\n\n")
                        .filter(|_| name.starts_with("ptx_device::"))
                        .map_or(&*ty.doc, |(summary, _)| summary);
                    _ = writeln!(self.definitions, "{}using {own} = {inner};\n", comment(doc, ""));
                }
                self.qualified(own)
            }
            TypeKind::Enum { tag, variants } if !has_data(variants) && !tag.ends_with("128") => {
                let own = self.name(name, None);
                if self.defined.insert(name) {
                    let text = enumeration(&own, tag, variants, "");
                    _ = writeln!(
                        self.definitions,
                        "{}{text}{}",
                        comment(&ty.doc, ""),
                        assert_layout(&own, ty)
                    );
                }
                self.qualified(own)
            }
            kind => {
                let keyword = if matches!(kind, TypeKind::Union { .. } | TypeKind::Enum { .. }) {
                    "union"
                } else {
                    "struct"
                };
                let is_new = !self.names.contains_key(name);
                let own = self.name(name, (!needs_definition).then_some(keyword));
                if needs_definition && self.defined.insert(name) {
                    self.define(&own, keyword, ty);
                } else if is_new {
                    self.forward_declared.push(name);
                }
                self.qualified(own)
            }
        }
    }

    /// A type's C++ name. With a keyword, it also gets a forward declaration.
    fn name(&mut self, name: &'a str, keyword: Option<&str>) -> String {
        let own = self.names.entry(name).or_insert_with(|| self.scope.add(&short_name(name))).clone();
        let declaration = keyword.map(|keyword| format!("{keyword} {own};\n"));
        self.declarations.extend(declaration.filter(|line| !self.declarations.contains(line)));
        own
    }

    fn qualified(&self, own: String) -> String {
        if self.shadowing_names.contains(&own) { format!("::{}::{own}", self.namespace) } else { own }
    }

    fn define(&mut self, own: &str, keyword: &str, ty: &'a Type) {
        // What an alias leads to is a type of its own, and may point back to the alias.
        let open = std::mem::take(&mut self.open);
        let (mut body, mut scope) = (Body { align: ty.align, ..Body::default() }, Scope::default());
        match &ty.kind {
            TypeKind::Struct { fields } | TypeKind::Union { fields } => {
                self.members(&mut body, fields, &mut scope, "", 0)
            }
            TypeKind::Enum { tag, variants } => {
                body.text = enumeration(&scope.add("Tag"), tag, variants, "    ");
                _ = writeln!(body.text, "    Tag {};", scope.add("tag"));
                for variant in variants.iter().filter(|variant| !variant.fields.is_empty()) {
                    let (member, mut inner) = (scope.add(&variant.name), Scope::default());
                    inner.add("Tag");
                    _ = writeln!(body.text, "    struct {{\n        Tag {};", inner.add("tag"));
                    let tag_size = self.table.get(tag).map_or(0, |tag| tag.size);
                    self.members(&mut body, &variant.fields, &mut inner, &format!("{member}."), tag_size);
                    _ = writeln!(body.text, "    }} {member};");
                }
            }
            _ => unreachable!("`check` lets no other kind through"),
        }
        self.open = open;

        let Body { text, offsets, natural_align, .. } = body;
        let align = if ty.align > natural_align { format!("alignas({}) ", ty.align) } else { String::new() };
        let mut text = format!("{}{keyword} {align}{own} {{\n{text}}};\n", comment(&ty.doc, ""));
        if ty.align < natural_align {
            text = format!("#pragma pack(push, {})\n{text}#pragma pack(pop)\n", ty.align);
        }
        self.definitions += &(text + &assert_layout(own, ty));
        for (member, offset) in offsets {
            _ = writeln!(self.definitions, "RUST_PTX_OFFSET({own}, {member}, {offset});");
        }
        self.definitions.push('\n');
    }

    /// Adds fields that follow `end` bytes of others. `path` leads to them from the whole value.
    fn members(&mut self, body: &mut Body, fields: &'a [Field], scope: &mut Scope, path: &str, mut end: u64) {
        let indent = if path.is_empty() { "    " } else { "        " };
        for field in fields {
            let (name, ty) = (scope.add(&field.name), &self.table[&field.rust_type]);
            // A gap comes from the alignment of an empty field, or of an enum's other variants.
            let natural = ty.align.min(body.align);
            let mut aligns = (natural.ilog2()..u64::BITS).map(|power| 1 << power);
            let align = aligns
                .find(|&align| end.next_multiple_of(align) >= field.offset)
                .filter(|&align| align > natural);
            let align = align.map_or_else(String::new, |align| format!("alignas({align}) "));
            let declaration = self.variable(&field.rust_type, &name);
            _ = writeln!(body.text, "{}{indent}{align}{declaration};", comment(&field.doc, indent));
            body.offsets.push((format!("{path}{name}"), field.offset));
            body.natural_align = body.natural_align.max(ty.align);
            end = field.offset + ty.size;
        }
    }

    /// Declares a field or a static, where an array needs no wrapper. Its type must have passed `check`.
    pub(crate) fn variable(&mut self, ty: &'a str, name: &str) -> String {
        match &self.table[ty].kind {
            TypeKind::Array { of, length } => self.variable(of, &format!("{name}[{length}]")),
            _ => declare(&self.spell(ty, true), name),
        }
    }
}

/// What stands between the braces of a struct or a union.
#[derive(Default)]
struct Body {
    text: String,
    offsets: Vec<(String, u64)>,
    align: u64,
    /// The largest of its fields'.
    natural_align: u64,
}

fn assert_layout(own: &str, ty: &Type) -> String {
    format!("RUST_PTX_LAYOUT({own}, {}, {});\n", ty.size, ty.align)
}

fn enumeration(own: &str, tag: &str, variants: &[Variant], indent: &str) -> String {
    let (mut text, mut scope) =
        (format!("{indent}enum class {own} : {} {{\n", scalar(tag).unwrap_or("int")), Scope::default());
    for variant in variants {
        let value = match variant.value.parse::<i128>().unwrap_or_default() {
            value if value == i64::MIN.into() => "INT64_MIN".to_owned(),
            value if value > i64::MAX.into() => format!("{value}u"),
            value => value.to_string(),
        };
        let indent = format!("{indent}    ");
        _ = writeln!(
            text,
            "{}{indent}{} = {value},",
            comment(&variant.doc, &indent),
            scope.add(&variant.name)
        );
    }
    text + indent + "};\n"
}
