//! The host's side of a kernel: a function that takes its arguments, and an entry for each instance.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};
use syn::GenericParam;
use syn::ext::IdentExt;

use super::Kernel;
use super::instance::{Instance, non_lifetimes};
use super::signature::Param;
use crate::argument;

impl Kernel {
    pub(super) fn with_host(&self) -> TokenStream {
        let (function, marker) = (&self.function, self.marker());
        let (visibility, params) = (&function.vis, self.generic_names());
        let declarations = self.bare_generics();
        let types = function.sig.generics.type_params().map(|param| &param.ident);
        let entries = self.instances.iter().map(|instance| self.entry(instance));
        let launcher = self.launcher(quote!(#marker<#(#params),*>));
        let (body, on_device) = (self.body(), self.entries());
        quote! {
            #launcher

            #[doc(hidden)]
            #[allow(non_camel_case_types, dead_code)]
            #visibility struct #marker<#(#declarations),*>(::core::marker::PhantomData<(#(fn() -> *const #types,)*)>);

            const _: () = {
                #body
                #(#entries)*
                #on_device
            };
        }
    }

    /// The generic parameters without lifetimes, and with no bound at all.
    pub(super) fn bare_generics(&self) -> impl Iterator<Item = TokenStream> {
        non_lifetimes(&self.function.sig).map(|param| match param {
            GenericParam::Const(syn::ConstParam { ident, ty, .. }) => quote!(const #ident: #ty),
            GenericParam::Type(syn::TypeParam { ident, .. }) => quote!(#ident: ?::core::marker::Sized),
            GenericParam::Lifetime(_) => quote!(),
        })
    }

    /// The type that implements `Listed` for each instance.
    fn marker(&self) -> Ident {
        format_ident!("__{}_instance", self.function.sig.ident.unraw())
    }

    pub(super) fn generic_names(&self) -> Vec<&Ident> {
        let name = |param| match param {
            &GenericParam::Const(syn::ConstParam { ref ident, .. })
            | &GenericParam::Type(syn::TypeParam { ref ident, .. }) => Some(ident),
            GenericParam::Lifetime(_) => None,
        };
        self.function.sig.generics.params.iter().filter_map(name).collect()
    }

    fn entry(&self, instance: &Instance) -> TokenStream {
        let (Instance { symbol, arguments, .. }, result) = (instance, &self.result);
        let (marker, check, source) = (self.marker(), self.check(instance), self.source());
        let params = self.params.iter().map(|param| {
            let (name, layout) = (param.name.unraw().to_string(), param.layout());
            quote!((#name, #layout))
        });
        instance.scope(quote! {
            #[cfg(not(target_os = "cuda"))]
            #check
            impl ::ptx_device::__private::Listed for #marker<#(#arguments),*> {
                #[inline]
                fn entry() -> &'static ::ptx_device::__private::Entry {
                    const __PARAMS: &[(&str, u64)] = &[#(#params),*];
                    // SAFETY: the module is compiled from this same function.
                    static __ENTRY: ::ptx_device::__private::Entry = unsafe {
                        ::ptx_device::__private::Entry::new(
                            ::ptx_device::__private::embedded({
                                // Without `embed!` the name is found out here, and gives an error that says so.
                                use ::ptx_device::__private::PTX_MODULE;
                                {
                                    use crate::*;
                                    &PTX_MODULE
                                }
                            }),
                            #symbol,
                            __PARAMS,
                            <#result as ::ptx_device::KernelResult>::LAYOUT,
                            <#result as ::ptx_device::KernelResult>::read_error,
                        )
                        .of_source(#source)
                    };
                    &__ENTRY
                }
            }
        })
    }

    fn launcher(&self, instance: TokenStream) -> TokenStream {
        let Self { function, result, .. } = self;
        let (visibility, unsafety, name) = (&function.vis, &function.sig.unsafety, &function.sig.ident);
        let attributes = self.attributes(&["doc", "deprecated", "allow"]);
        let generics = function.sig.generics.params.iter();
        let bounds = function.sig.generics.where_clause.iter().flat_map(|bounds| &bounds.predicates);
        let names = self.params.iter().map(Param::pattern);
        let params =
            self.params.iter().map(|param| argument::of(&param.ty, &function.sig.generics, &quote!('__call)));
        let (captured, source) = (self.generic_names(), self.source());
        let call = self.call(&quote!(<#instance as ::ptx_device::__private::Listed>::entry()));
        let missing = format!(
            "the kernel `{name}` is not compiled for the GPU: a `cfg` hides it there, \
             or it is among tests whose code or dev-dependencies do not compile there"
        );
        quote! {
            #(#attributes)*
            #[inline]
            #[allow(unused_mut, clippy::too_many_arguments, clippy::extra_unused_lifetimes, clippy::used_underscore_binding)]
            #visibility #unsafety fn #name<'__call, #(#generics),*>(
                #(#names: #params),*
            ) -> ::ptx_device::__private::host::KernelCall<
                impl ::ptx_device::__private::host::Arguments + use<'__call, #(#captured),*>,
                #result,
            >
            where
                #instance: ::ptx_device::__private::Listed,
                #(#bounds,)*
            {
                const {
                    use ::ptx_device::__private::__PTX_SOURCES;
                    let sources = {
                        use crate::*;
                        __PTX_SOURCES
                    };
                    ::core::assert!(::ptx_device::__private::may_have(sources, #source), #missing)
                }
                #call
            }
        }
    }

    /// The end of a launcher, which binds its parameters for this `&'static Entry`.
    pub(super) fn call(&self, entry: &TokenStream) -> TokenStream {
        let [binder, submit, arguments] =
            ["__binder", "__submit", "__arguments"].map(|name| Ident::new(name, Span::mixed_site()));
        let (names, result) = (self.hygienic_names(), &self.result);
        let binds = self.params.iter().zip(&names).map(|(param, name)| {
            let bound = match param.closure {
                Some(_) => quote!(::ptx_device::__private::Captures::bind(#name, #binder)),
                None => param.item(quote!(bind(#name, #binder))),
            };
            quote!(let #name = #bound?;)
        });
        quote! {
            let #arguments = move |#binder: &::ptx_device::__private::Binder<'_>, #submit: ::ptx_device::__private::Submit<'_>| {
                #(
                    #binds
                    #binder.advance();
                )*
                #submit(&mut [#(::ptx_device::__private::pointer_to(&#names),)* ::core::ptr::null_mut()])
            };
            // SAFETY: each parameter's type has bound its own argument.
            unsafe { ::ptx_device::__private::call(#entry, <#result as ::ptx_device::KernelResult>::from_error, #arguments) }
        }
    }
}
