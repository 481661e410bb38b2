//! From the type of a parameter, or of a field of one, to what the host passes for it.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{Error, Generics, Lifetime, Result, Type};

/// A type's implementation of `Param`, which an error shows as the type itself.
pub(crate) fn implementation(ty: &Type) -> TokenStream {
    quote_spanned!(ty.span()=> <#ty as ::ptx_device::Param>)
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
        _ => {
            let implementation = implementation(ty);
            quote!(#implementation::Argument<#lifetime>)
        }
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
