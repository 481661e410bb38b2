//! A generic kernel that lists no instances. All of it lies within its launcher.
//!
//! On the device the launcher takes the address of the entry, so rustc instantiates that wherever a launch is written.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;

use super::Kernel;
use super::signature::Param;
use crate::argument;

impl Kernel {
    pub(super) fn generic(&self) -> TokenStream {
        let Self { function, result, params, .. } = self;
        let (visibility, unsafety, name) = (&function.vis, &function.sig.unsafety, &function.sig.ident);
        let (attributes, body) = (self.attributes(&["doc", "deprecated", "allow"]), self.body());
        let own: Vec<_> = function.sig.generics.params.iter().collect();
        let bounds: Vec<_> =
            function.sig.generics.where_clause.iter().flat_map(|it| &it.predicates).collect();
        let (own_names, bare) = (self.generic_names(), self.bare_generics());
        let own_types = function.sig.generics.type_params().map(|param| &param.ident);

        // Inside, each closure's type has a name. The launcher's has none, so that a turbofish need not skip it.
        let closures: Vec<Ident> = params.iter().filter_map(Param::closure_type).collect();
        let functions = params.iter().filter_map(|param| param.closure.as_ref());
        let generics = quote!(#(#own,)* #(#closures: ::ptx_device::Closure<#functions>,)*);
        let arguments = quote!(#(#own_names,)* #(#closures,)*);
        let inferred = closures.iter().map(|_| quote!(_));
        let argument_type = |param: &Param, closure: Option<TokenStream>| {
            closure.unwrap_or_else(|| argument::spelled(&param.ty, &function.sig.generics, &quote!('__call)))
        };
        let outer_types = params.iter().map(|param| {
            argument_type(
                param,
                param.closure.as_ref().map(|bound| quote!(impl ::ptx_device::Closure<#bound>)),
            )
        });
        let inner_types = params
            .iter()
            .map(|param| argument_type(param, param.closure_type().map(|closure| quote!(#closure))));

        // The backend takes the kernel's name from this one.
        let label = self.options.name_of(&function.sig).replace(|c: char| !c.is_alphanumeric(), "_");
        let (marker, entry) =
            (format_ident!("__kernel_{label}"), format_ident!("__entry", span = name.span()));
        let (signature, docs) = (self.signature(params.iter().map(Param::layout)), self.attributes(&["doc"]));
        let hygienic = self.hygienic_names();
        let (received, opened): (Vec<_>, Vec<_>) = (params.iter().zip(&hygienic))
            .map(|(param, name)| match param.closure_type() {
                Some(closure) => {
                    let captures = quote!(<#closure as ::ptx_device::__private::Captures>);
                    (quote!(#captures::Received), quote!(#captures::open(#name)))
                }
                None => param.received(name),
            })
            .unzip();

        let names: Vec<_> = params.iter().map(|param| &param.name).collect();
        let labels = names.iter().map(|name| name.unraw().to_string());
        let check = self.accepts_any_lifetime(&own_names);
        let call = self.call(&quote! {
            ::ptx_device::__private::Instance {
                type_name: ::core::any::type_name::<#marker<#arguments>>(),
                layouts: <#marker<#arguments> as ::ptx_device::__private::Signature>::LAYOUTS,
                params: &[#(#labels),*],
                read_error: <#result as ::ptx_device::KernelResult>::read_error,
            }
            .entry()
        });
        let kernel_call = quote!(::ptx_device::__private::host::KernelCall<impl ::ptx_device::__private::host::Arguments, #result>);
        let alone = quote_spanned! {name.span()=>
            ::core::compile_error! {
                "without `embed!`, a generic kernel must list what to compile it for, \
                 such as `#[kernel(instances(<f32>, <f64>))]`"
            }
        };
        quote! {
            ::ptx_device::__with_host! {{
                #(#attributes)*
                #[inline]
                #[allow(clippy::too_many_arguments, clippy::extra_unused_lifetimes, clippy::used_underscore_binding)]
                #[allow(clippy::multiple_bound_locations, non_camel_case_types)]
                #visibility #unsafety fn #name<'__call, #(#own),*>(#(#names: #outer_types),*) -> #kernel_call
                where
                    #(#bounds,)*
                {
                    #body

                    struct #marker<#(#bare,)* #(#closures),*>(
                        ::core::marker::PhantomData<(#(*const #own_types,)* #(#closures,)*)>
                    );

                    impl<#generics> ::ptx_device::__private::Signature for #marker<#arguments> where #(#bounds,)* {
                        #signature
                    }

                    #[cfg(target_os = "cuda")]
                    ::ptx_device::__entry! {
                        #(#docs)*
                        fn #entry[#generics](#([#hygienic]: #received),*) -> #result [#(#bounds,)*] =
                            #name::<#(#own_names),*>(#(#opened),*);
                        signature = #marker<#arguments>
                    }

                    #[inline]
                    fn __launcher<'__call, #generics>(#(#hygienic: #inner_types),*) -> #kernel_call
                    where
                        #(#bounds,)*
                    {
                        #check
                        #[cfg(target_os = "cuda")]
                        ::core::hint::black_box(#entry::<#arguments> as *const ());
                        #call
                    }

                    __launcher::<#(#own_names,)* #(#inferred),*>(#(#names),*)
                }
            } else { #alone }}
        }
    }
}
