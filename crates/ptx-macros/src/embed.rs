//! `embed!`: compiles the crate for the device while the host's compiler expands it.

use proc_macro2::TokenStream;
use ptx_build::embedding::{self, Embedding, Outcome};
use quote::{format_ident, quote};

pub(crate) fn expand(library: &TokenStream) -> TokenStream {
    let Embedding { outcome, files, variables, renamed, is_program } = embedding::of_this_crate();
    let (mut module, mut sources, mut rustc, mut more) =
        (quote!(new(b"", "")), quote!(None), String::new(), quote!());
    match outcome {
        Outcome::NotNeeded => {}
        Outcome::Module(compiled) => {
            let embedding::Compiled { image, manifest, note, .. } = &compiled;
            module =
                quote!(new(::core::include_bytes!(#image), ::core::include_str!(#manifest)).with_note(#note));
            if let Some(known) = &compiled.sources {
                sources = quote!(Some(&[#(#known),*]));
            }
            if compiled.has_instances {
                more = quote!(#library::__register!(PTX_MODULE, #is_program););
            }
            rustc = compiled.rustc;
        }
        // A constant fails only after type checking, so this compiler gets to show the mistake itself.
        Outcome::Failed(message) => {
            more = quote!(
                const _: () = ::core::panic!("{}", #message);
            )
        }
    }
    let alias =
        renamed.map(|name| format_ident!("{name}")).map(|name| quote!(extern crate #name as ptx_device;));
    quote! {
        /// This crate's kernels, compiled for the device.
        pub static PTX_MODULE: #library::__private::host::Embedded = #library::__private::host::Embedded::#module;
        #[doc(hidden)]
        pub const __PTX_SOURCES: ::core::option::Option<&[u64]> = ::core::option::Option::#sources;
        #[doc(hidden)]
        pub const __PTX_RUSTC: &str = #rustc;
        #more
        #alias
        // So that cargo builds the crate again when one of these changes.
        const _: () = {
            #(let _ = ::core::include_bytes!(#files);)*
            #(let _ = ::core::option_env!(#variables);)*
        };
    }
}
