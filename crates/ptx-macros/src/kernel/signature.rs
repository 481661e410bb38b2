//! Reads a kernel's signature, and refuses the mistakes that its syntax shows.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use syn::{
    Error, FnArg, Generics, Pat, PathArguments, Result, ReturnType, Signature, Type, TypeParamBound,
    WherePredicate, parse_quote,
};

use crate::argument;

pub(super) struct Param {
    pub(super) name: Ident,
    /// Its type, with every lifetime elided.
    pub(super) ty: Type,
    /// If it is a closure, what `Closure<..>` says of its `Function`.
    pub(super) closure: Option<TokenStream>,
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
    signature
        .inputs
        .iter()
        .enumerate()
        .map(|(index, input)| param(index, input, &signature.generics))
        .collect()
}

pub(super) fn result(signature: &Signature) -> Type {
    match &signature.output {
        ReturnType::Default => parse_quote!(()),
        ReturnType::Type(_, ty) => (**ty).clone(),
    }
}

fn param(index: usize, input: &FnArg, generics: &Generics) -> Result<Param> {
    let FnArg::Typed(input) = input else {
        return Err(Error::new_spanned(input, "a kernel cannot be a method; make it a free function"));
    };
    if let Some(attribute) = input.attrs.iter().find(|attribute| attribute.path().is_ident("cfg")) {
        return Err(Error::new_spanned(
            attribute,
            "a kernel's parameter cannot have `cfg`; put it on the kernel",
        ));
    }
    let name = match &*input.pat {
        Pat::Ident(pattern) => pattern.ident.clone(),
        _ => format_ident!("argument{}", index + 1),
    };
    if let closure @ Some(_) = closure_bound(&input.ty, generics) {
        return Ok(Param { name, ty: (*input.ty).clone(), closure });
    }
    Ok(Param { name, ty: argument::with_lifetime(&input.ty, "'_")?, closure: None })
}

/// A closure is `impl Fn(..)`, or a type parameter with such a bound.
fn closure_bound(ty: &Type, generics: &Generics) -> Option<TokenStream> {
    let is_fn = |bound: &TypeParamBound| {
        let TypeParamBound::Trait(bound) = bound else { return false };
        bound
            .path
            .segments
            .last()
            .is_some_and(|last| matches!(last.arguments, PathArguments::Parenthesized(_)))
    };
    match ty {
        Type::Group(group) => closure_bound(&group.elem, generics),
        Type::ImplTrait(syn::TypeImplTrait { bounds, .. }) => {
            bounds.iter().any(is_fn).then(|| quote!(Function: #bounds))
        }
        Type::Path(path) => {
            let param = generics.type_params().find(|param| path.path.is_ident(&param.ident))?;
            let predicates = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
            let later = predicates.filter_map(|predicate| match predicate {
                WherePredicate::Type(syn::PredicateType {
                    bounded_ty: Type::Path(bounded), bounds, ..
                }) => bounded.path.is_ident(&param.ident).then_some(bounds),
                _ => None,
            });
            param.bounds.iter().chain(later.flatten()).any(is_fn).then(|| quote!(Function = #ty))
        }
        _ => None,
    }
}
