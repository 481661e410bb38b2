//! Reads a kernel's signature, and refuses the mistakes that its syntax shows.

use proc_macro2::{Ident, Span};
use quote::format_ident;
use syn::visit_mut::VisitMut;
use syn::{Error, FnArg, Lifetime, Pat, Result, ReturnType, Signature, Type, parse_quote};

pub(super) struct Param {
    pub(super) name: Ident,
    /// Its type, with every lifetime elided.
    pub(super) ty: Type,
}

pub(super) fn params(signature: &Signature) -> Result<Vec<Param>> {
    let qualifiers = [
        (
            signature.asyncness.map(|token| token.span),
            "a kernel cannot be `async`; its launch can be awaited",
        ),
        (signature.constness.map(|token| token.span), "a kernel cannot be `const`"),
        (
            signature.abi.as_ref().map(|abi| abi.extern_token.span),
            "`#[kernel]` chooses the ABI; remove `extern`",
        ),
    ];
    if let Some((Some(span), message)) = qualifiers.into_iter().find(|(span, _)| span.is_some()) {
        return Err(Error::new(span, message));
    }
    signature.inputs.iter().enumerate().map(param).collect()
}

pub(super) fn result(signature: &Signature) -> Type {
    match &signature.output {
        ReturnType::Default => parse_quote!(()),
        ReturnType::Type(_, ty) => (**ty).clone(),
    }
}

fn param((index, input): (usize, &FnArg)) -> Result<Param> {
    let FnArg::Typed(input) = input else {
        return Err(Error::new_spanned(input, "a kernel cannot be a method; make it a free function"));
    };
    if let Some(attribute) = input.attrs.iter().find(|attribute| attribute.path().is_ident("cfg")) {
        return Err(Error::new_spanned(
            attribute,
            "a kernel's parameter cannot have `cfg`; put it on the kernel",
        ));
    }
    if let Some(message) = unsupported_type(&input.ty) {
        return Err(Error::new_spanned(&input.ty, message));
    }
    let (mut ty, mut eraser) = ((*input.ty).clone(), LifetimeEraser { static_span: None });
    eraser.visit_type_mut(&mut ty);
    if let Some(span) = eraser.static_span {
        return Err(Error::new(span, "a buffer is lent only for the launch; remove `'static`"));
    }
    let name = match &*input.pat {
        Pat::Ident(pattern) => pattern.ident.clone(),
        _ => format_ident!("argument{}", index + 1),
    };
    Ok(Param { name, ty })
}

fn unsupported_type(ty: &Type) -> Option<&'static str> {
    match ty {
        Type::Reference(reference) if reference.mutability.is_some() => Some(
            "a kernel cannot take `&mut`, since every thread would get the same one; take a view that gives \
             each thread its own part, such as `Elements<T>`, `Chunks<T>`, `Rows<T>` or `Tiles<T, W, H>`, \
             or take `&[AtomicU32]`",
        ),
        Type::ImplTrait(_) => {
            Some("a kernel cannot take `impl Trait`; name the type parameter, and list its `instances(..)`")
        }
        Type::Group(group) => unsupported_type(&group.elem),
        _ => None,
    }
}

struct LifetimeEraser {
    /// Where a `'static` was.
    static_span: Option<Span>,
}

impl VisitMut for LifetimeEraser {
    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        self.static_span = self.static_span.or((lifetime.ident == "static").then(|| lifetime.span()));
        *lifetime = Lifetime::new("'_", lifetime.span());
    }
}
