//! From the type of a parameter, or of a field of one, to what the host passes for it.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::visit_mut::VisitMut;
use syn::{Error, Generics, Lifetime, Result, Type};

/// An item of a type's implementation of `Param`.
pub(crate) fn item(ty: &Type, item: TokenStream) -> TokenStream {
    let (start, _) = ends(ty);
    let ty = ty.to_token_stream().into_iter().map(|mut token| {
        token.set_span(ours(&token));
        token
    });
    let own: TokenStream = ty.collect();
    let path = spanning(&own, quote!(::ptx_device::Param>::#item));
    quote_spanned!(start=> <#own as #path)
}

/// Gives tokens the span of a type. rustc reports a trait that is missing once for each span that needs it.
pub(crate) fn spanning(ty: &impl ToTokens, tokens: TokenStream) -> TokenStream {
    let ((start, end), mut tokens) = (ends(ty), Vec::from_iter(tokens));
    let last = tokens.len() - 1;
    for (index, token) in tokens.iter_mut().enumerate() {
        token.set_span(if index == last { end } else { start });
    }
    tokens.into_iter().collect()
}

/// The spans of the first and last tokens, since stable Rust joins none.
fn ends(tokens: &impl ToTokens) -> (Span, Span) {
    let spans: Vec<Span> = tokens.to_token_stream().into_iter().map(|token| ours(&token)).collect();
    (spans[0], spans[spans.len() - 1])
}

/// A token's place, as a span of this expansion. `$crate` has its meaning from its own.
fn ours(token: &TokenTree) -> Span {
    if token.to_string().starts_with('$') {
        token.span()
    } else {
        token.span().resolved_at(Span::mixed_site())
    }
}

/// What the host passes, borrowing for `lifetime`.
pub(crate) fn of(ty: &Type, generics: &Generics, lifetime: &TokenStream) -> TokenStream {
    match ty {
        Type::Group(group) => of(&group.elem, generics, lifetime),
        Type::Array(syn::TypeArray { elem, len, .. }) if !generics.params.is_empty() => {
            let element = spelled(elem, generics, lifetime);
            quote!([#element; #len])
        }
        Type::Tuple(tuple) if !generics.params.is_empty() => {
            let fields = tuple.elems.iter().map(|field| spelled(field, generics, lifetime));
            quote!((#(#fields,)*))
        }
        _ => item(ty, quote!(Argument<#lifetime>)),
    }
}

/// [`of`], but spelled out where a type parameter decides which `Param` applies, so that it can be inferred.
pub(crate) fn spelled(ty: &Type, generics: &Generics, lifetime: &TokenStream) -> TokenStream {
    let is_generic = |ty: &Type| matches!(ty, Type::Path(path) if generics.type_params().any(|param| path.path.is_ident(&param.ident)));
    let (pointee, is_mutable) = match ty {
        Type::Reference(reference) => (&*reference.elem, false),
        Type::Ptr(pointer) => (&*pointer.elem, pointer.mutability.is_some()),
        _ if is_generic(ty) => return quote!(#ty),
        _ => (ty, false),
    };
    let element = if let Type::Slice(slice) = pointee { &slice.elem } else { pointee };
    let cudarc = quote!(::ptx_device::__private::host::cudarc::driver);
    match (is_generic(element), is_mutable) {
        (true, false) => quote!(&#lifetime dyn #cudarc::DevicePtr<#element>),
        (true, true) => quote!(&#lifetime mut dyn #cudarc::DevicePtrMut<#element>),
        (false, _) => of(ty, generics, lifetime),
    }
}

/// The type with one lifetime in place of all, unless its syntax shows that no kernel can take it.
pub(crate) fn with_lifetime(ty: &Type, lifetime: &str) -> Result<Type> {
    if let Some(message) = unsupported_type(ty) {
        return Err(Error::new_spanned(ty, message));
    }
    let (mut ty, mut renamer) = (ty.clone(), LifetimeRenamer { name: lifetime, static_span: None });
    renamer.visit_type_mut(&mut ty);
    let refuse = |span| Err(Error::new(span, "a buffer is lent only for the launch; remove `'static`"));
    renamer.static_span.map_or(Ok(ty), refuse)
}

fn unsupported_type(ty: &Type) -> Option<&'static str> {
    match ty {
        Type::Reference(reference) if reference.mutability.is_some() => Some(
            "a kernel cannot take `&mut`, since every thread would get the same one; take a view that gives \
             each thread its own part, such as `Elements<T>`, `Chunks<T>`, `Rows<T>` or `Tiles<T, W, H>`, \
             or take `&[PlainCell<T>]` or `&[AtomicU32]`",
        ),
        Type::ImplTrait(_) => {
            Some("a kernel cannot take `impl Trait` unless it is a closure; name the type parameter")
        }
        Type::Group(group) => unsupported_type(&group.elem),
        _ => None,
    }
}

struct LifetimeRenamer<'a> {
    name: &'a str,
    /// Where a `'static` was.
    static_span: Option<Span>,
}

impl VisitMut for LifetimeRenamer<'_> {
    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        self.static_span = self.static_span.or((lifetime.ident == "static").then(|| lifetime.span()));
        *lifetime = Lifetime::new(self.name, lifetime.span());
    }
}
