//! `#[kernel]`: on the device the function and an entry for each instance, and on the host a launcher.

mod instance;
mod launcher;
mod options;
mod signature;

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Attribute, Error, ItemFn, Result, Type};

use self::instance::Instance;
use self::options::Options;
use self::signature::Param;

struct Kernel {
    function: ItemFn,
    options: Options,
    params: Vec<Param>,
    result: Type,
    instances: Vec<Instance>,
}

pub(crate) fn expand(options: TokenStream, function: TokenStream) -> Result<TokenStream> {
    let function: ItemFn = syn::parse2(function)
        .map_err(|error| Error::new(error.span(), format!("`#[kernel]` goes on a function: {error}")))?;
    let options = Options::parse(options)?;
    let (params, result) = (signature::params(&function.sig)?, signature::result(&function.sig));
    let instances = Instance::all(&function.sig, &options)?;
    let kernel = Kernel { function, options, params, result, instances };
    let (device, host) = (kernel.device(), kernel.host());
    Ok(quote!(#device #host))
}

impl Kernel {
    fn attributes(&self, names: &[&str]) -> Vec<&Attribute> {
        let is_named = |attribute: &&Attribute| names.iter().any(|name| attribute.path().is_ident(name));
        self.function.attrs.iter().filter(is_named).collect()
    }

    /// A constant that tells this kernel from another of its name, such as one in `main.rs`.
    fn source(&self) -> TokenStream {
        let ItemFn { sig, block, .. } = &self.function;
        let hash = hash_tokens(0, quote!(#sig #block));
        quote!(::ptx_device::__private::Fingerprint(#hash).text(::core::module_path!()).0)
    }

    fn device(&self) -> TokenStream {
        let (Self { function, result, .. }, docs) = (self, self.attributes(&["doc"]));
        let (name, entry) = (&function.sig.ident, format_ident!("__entry", span = function.sig.ident.span()));
        // A parameter may have the kernel's name, and must not hide it.
        let hygienic = |mut name: Ident| {
            name.set_span(name.span().resolved_at(Span::mixed_site()));
            name
        };
        let names: Vec<_> = self.params.iter().map(|param| hygienic(param.name.clone())).collect();
        let source = self.source();
        let types: Vec<_> = self.params.iter().map(|param| &param.ty).collect();
        let (block, options) = self.options.constants();
        let entries = self.instances.iter().map(|instance| {
            let (Instance { symbol, arguments, .. }, check) = (instance, self.check(instance));
            instance.scope(quote! {
                #check
                ::ptx_device::__entry! {
                    #(#docs)*
                    fn #entry(#(#names: #types),*) -> #result = #name::<#(#arguments),*>;
                    symbol = #symbol, block = #block, options = [#(#options),*], source = #source
                }
            })
        });
        let inline = self.attributes(&["inline"]).is_empty().then(|| quote!(#[inline(always)]));
        quote! {
            #[cfg(target_os = "cuda")]
            #inline
            #function

            #[cfg(target_os = "cuda")]
            const _: () = { #(#entries)* };
        }
    }

    /// An item that compiles only if the body accepts arguments of any lifetime, so that it cannot keep a buffer.
    fn check(&self, instance: &Instance) -> TokenStream {
        let (name, arguments) = (&self.function.sig.ident, &instance.arguments);
        let launch = format_ident!("launch", span = Span::mixed_site());
        let scoped = self.params.iter().map(|param| {
            let implementation = param.implementation();
            quote_spanned!(param.ty.span()=> #implementation::lent_for(#launch))
        });
        let (block, options) = self.options.constants();
        quote! {
            #[allow(deprecated)]
            const _: () = {
                let _ = |#launch: &()| _ = unsafe { #name::<#(#arguments),*>(#(#scoped),*) };
                let _ = (#block, #(#options),*);
            };
        }
    }
}

/// A hash that two versions of rustc agree on. It skips spaces and string literals, which each may print differently.
fn hash_tokens(hash: u64, tokens: TokenStream) -> u64 {
    tokens.into_iter().fold(hash, |hash, token| match token {
        TokenTree::Group(group) => hash_tokens(hash, group.stream()),
        token => {
            let text = Some(token.to_string()).filter(|text| !text.contains('"')).unwrap_or_default();
            text.bytes().fold(hash, |hash, byte| hash.wrapping_mul(257).wrapping_add(byte.into()))
        }
    })
}

impl Param {
    /// Its type's implementation of `Param`, which an error shows as the type itself.
    fn implementation(&self) -> TokenStream {
        let ty = &self.ty;
        quote_spanned!(ty.span().resolved_at(Span::call_site())=> <#ty as ::ptx_device::Param>)
    }
}
