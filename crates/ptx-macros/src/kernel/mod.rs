//! `#[kernel]`: a launcher, and on the device an entry for each instance.

mod generic;
mod instance;
mod launcher;
mod options;
mod signature;

use proc_macro2::{Delimiter, Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::{Attribute, Error, ItemFn, Lit, Result, Type};

use self::instance::{Instance, non_lifetimes};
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
    let closure = params.iter().find(|param| param.closure.is_some());
    if let (Some(closure), [_, ..]) = (closure, &options.instances[..]) {
        return Err(Error::new_spanned(&closure.ty, "a closure's type cannot be listed; remove `instances`"));
    }
    if options.instances.is_empty() && (closure.is_some() || non_lifetimes(&function.sig).next().is_some()) {
        return Ok(Kernel { function, options, params, result, instances: Vec::new() }.generic());
    }
    let instances = Instance::all(&function.sig, &options)?;
    let kernel = Kernel { function, options, params, result, instances };
    let (with_host, entries, function) = (kernel.with_host(), kernel.entries(), &kernel.function);
    let inline = kernel.inline();
    Ok(quote! {
        ::ptx_device::__with_host! {{ #with_host } else {
            #inline
            #function
            #entries
        }}
    })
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

    fn inline(&self) -> Option<TokenStream> {
        self.attributes(&["inline"])
            .is_empty()
            .then(|| quote!(#[cfg_attr(target_os = "cuda", inline(always))]))
    }

    /// The function, for a scope of its own beside a launcher that has its name. The host only type-checks it.
    fn body(&self) -> TokenStream {
        let (mut body, inline) = (self.function.clone(), self.inline());
        body.vis = syn::Visibility::Inherited;
        body.attrs
            .retain(|attribute| !["doc", "deprecated"].iter().any(|name| attribute.path().is_ident(name)));
        quote!(#inline #body)
    }

    /// The parameters' names. One may be the kernel's too, and must not hide it.
    fn hygienic_names(&self) -> Vec<TokenStream> {
        self.params
            .iter()
            .map(|param| crate::argument::spanning(&param.ty, param.name.to_token_stream()))
            .collect()
    }

    /// The constants of `Signature`, given the fingerprint of each parameter.
    fn signature(&self, layouts: impl Iterator<Item = TokenStream>) -> TokenStream {
        let (shape, source, result) = (self.options.shape(), self.source(), &self.result);
        quote! {
            const SHAPE: [u32; 9] = #shape;
            const LAYOUTS: &'static [u64] = &[#(#layouts,)* #source, <#result as ::ptx_device::KernelResult>::LAYOUT];
        }
    }

    /// The entry of each listed instance.
    fn entries(&self) -> TokenStream {
        let (Self { function, result, .. }, docs) = (self, self.attributes(&["doc"]));
        let (name, entry) = (&function.sig.ident, format_ident!("__entry", span = function.sig.ident.span()));
        let (names, signature) =
            (self.hygienic_names(), self.signature(self.params.iter().map(Param::layout)));
        let (types, opened): (Vec<_>, Vec<_>) =
            self.params.iter().zip(&names).map(|(param, name)| param.received(name)).unzip();
        let patterns: Vec<_> = self.params.iter().map(Param::pattern).collect();
        let entries = self.instances.iter().map(|instance| {
            let (Instance { symbol, arguments, .. }, check) = (instance, self.check(instance));
            instance.scope(quote! {
                #check
                struct __Signature;
                impl ::ptx_device::__private::Signature for __Signature { #signature }
                ::ptx_device::__entry! {
                    #(#docs)*
                    fn #entry[](#([#patterns]: #types),*) -> #result [] = #name::<#(#arguments),*>(#(#opened),*);
                    signature = __Signature, symbol = #symbol
                }
            })
        });
        quote! {
            #[cfg(target_os = "cuda")]
            const _: () = { #(#entries)* };
        }
    }

    /// An item that compiles only if the options are in range, and [`Self::accepts_any_lifetime`].
    fn check(&self, instance: &Instance) -> TokenStream {
        let (call, shape) = (self.accepts_any_lifetime(&instance.arguments), self.options.shape());
        quote! {
            #[allow(deprecated)]
            const _: () = {
                #call
                let _ = #shape;
            };
        }
    }

    /// A statement that compiles only if the body takes arguments of any lifetime, so that it cannot keep a buffer.
    fn accepts_any_lifetime(&self, arguments: &[impl ToTokens]) -> TokenStream {
        let (name, launch) = (&self.function.sig.ident, format_ident!("launch", span = Span::mixed_site()));
        let scoped = self.params.iter().map(|param| match param.closure_type() {
            Some(closure) => quote!(::ptx_device::__private::any_function::<#closure>()),
            None => param.item(quote!(lent_for(#launch))),
        });
        quote!(let _ = |#launch: &()| _ = unsafe { #name::<#(#arguments),*>(#(#scoped),*) };)
    }
}

/// A hash that two versions of rustc agree on. They may escape a string differently, and group tokens invisibly.
pub(crate) fn hash_tokens(hash: u64, tokens: TokenStream) -> u64 {
    let add = |hash: u64, text: &str| {
        text.bytes()
            .chain([0])
            .fold(hash, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
    };
    tokens.into_iter().fold(hash, |hash, token| match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::None => hash_tokens(hash, group.stream()),
        TokenTree::Group(group) => add(hash_tokens(add(hash, "("), group.stream()), ")"),
        TokenTree::Literal(literal) => match Lit::new(literal) {
            Lit::Str(text) => add(hash, &text.value()),
            other => add(hash, &other.to_token_stream().to_string()),
        },
        token => add(hash, &token.to_string()),
    })
}

impl Param {
    /// For a closure, the generic parameter that stands for what `closure!` has made.
    fn closure_type(&self) -> Option<Ident> {
        self.closure.as_ref().map(|_| format_ident!("__Closure_{}", self.name.unraw()))
    }

    fn layout(&self) -> TokenStream {
        match self.closure_type() {
            Some(closure) => quote!(<#closure as ::ptx_device::__private::Captures>::LAYOUT),
            None => self.item(quote!(LAYOUT)),
        }
    }

    /// The type of the entry's parameter, and what makes the kernel's own of that.
    fn received(&self, name: &TokenStream) -> (TokenStream, TokenStream) {
        (self.item(quote!(Received)), self.item(quote!(open(#name))))
    }

    /// Binds the hygienic name. `mut` gives it a second token, and so the whole type's span.
    fn pattern(&self) -> TokenStream {
        let name = &self.name;
        crate::argument::spanning(&self.ty, quote!(mut #name))
    }

    fn item(&self, item: TokenStream) -> TokenStream {
        crate::argument::item(&self.ty, item)
    }
}
