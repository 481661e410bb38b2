//! A kernel with its generic parameters filled in.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{AngleBracketedGenericArguments, Error, GenericParam, Result, Signature};

use super::options::Options;

pub(super) struct Instance {
    /// Its name in the module.
    pub(super) symbol: String,
    /// The generic arguments, by names that `definitions` declares.
    pub(super) arguments: Vec<TokenStream>,
    /// Declares the generic arguments, in a scope that has no name of a generic parameter yet.
    outer: TokenStream,
    /// Gives each generic parameter's name the meaning of its argument.
    inner: TokenStream,
}

impl Instance {
    pub(super) fn all(signature: &Signature, options: &Options) -> Result<Vec<Self>> {
        let name = options.name_of(signature);
        let params: Vec<&GenericParam> = non_lifetimes(signature).collect();
        match (&params[..], &options.instances[..]) {
            ([], []) => {
                Ok(vec![Self { symbol: name, arguments: Vec::new(), outer: quote!(), inner: quote!() }])
            }
            ([], [list, ..]) => {
                Err(Error::new_spanned(list, "the kernel is not generic; remove `instances`"))
            }
            (_, lists) => lists.iter().map(|list| Self::new(&name, &params, list)).collect(),
        }
    }

    fn new(name: &str, params: &[&GenericParam], list: &AngleBracketedGenericArguments) -> Result<Self> {
        if list.args.len() != params.len() {
            let message =
                format!("this needs {} generic arguments, one for each of the kernel's", params.len());
            return Err(Error::new_spanned(list, message));
        }
        let text = list.args.to_token_stream().to_string().replace('-', "minus ");
        let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        let symbol = words.fold(name.to_owned(), |symbol, word| symbol + "_" + word);

        let mut instance = Self { symbol, arguments: Vec::new(), outer: quote!(), inner: quote!() };
        for (index, (param, argument)) in params.iter().zip(&list.args).enumerate() {
            let alias = format_ident!("__ARGUMENT{index}");
            let (outer, inner) = match param {
                GenericParam::Const(syn::ConstParam { ident, ty, .. }) => {
                    (quote!(const #alias: #ty = #argument;), quote!(const #ident: #ty = #alias;))
                }
                GenericParam::Type(syn::TypeParam { ident, .. }) => {
                    (quote!(type #alias = #argument;), quote!(type #ident = #alias;))
                }
                GenericParam::Lifetime(_) => continue,
            };
            instance.outer.extend(quote!(#[allow(non_camel_case_types, unused_braces)] #outer));
            instance.inner.extend(quote!(#[allow(dead_code)] #inner));
            instance.arguments.push(alias.to_token_stream());
        }
        Ok(instance)
    }

    /// Puts `items` where the kernel's generic parameters name this instance's arguments.
    pub(super) fn scope(&self, items: TokenStream) -> TokenStream {
        let Self { outer, inner, .. } = self;
        quote! {
            const _: () = {
                #outer
                const _: () = { #inner #items };
            };
        }
    }
}

pub(super) fn non_lifetimes(signature: &Signature) -> impl Iterator<Item = &GenericParam> {
    signature.generics.params.iter().filter(|param| !matches!(param, GenericParam::Lifetime(_)))
}
