//! The macros of `ptx-device`, which documents them.

mod argument;
mod buffers;
mod closure;
mod device_copy;
mod device_test;
mod embed;
mod free_variables;
mod kernel;
mod param;
mod plain;

use proc_macro::TokenStream;

#[proc_macro_attribute]
pub fn kernel(options: TokenStream, function: TokenStream) -> TokenStream {
    kernel::expand(options.into(), function.into()).unwrap_or_else(syn::Error::into_compile_error).into()
}

#[proc_macro_attribute]
pub fn test(options: TokenStream, function: TokenStream) -> TokenStream {
    device_test::expand(options.into(), function.into()).unwrap_or_else(syn::Error::into_compile_error).into()
}

#[proc_macro]
pub fn closure(input: TokenStream) -> TokenStream {
    syn::parse(input).and_then(closure::expand).unwrap_or_else(syn::Error::into_compile_error).into()
}

#[proc_macro]
pub fn as_kernel(input: TokenStream) -> TokenStream {
    closure::as_kernel(input.into()).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// The input is the path of `ptx_device`.
#[proc_macro]
pub fn embed(library: TokenStream) -> TokenStream {
    embed::expand(&library.into()).into()
}

#[proc_macro_derive(DeviceCopy)]
pub fn device_copy(item: TokenStream) -> TokenStream {
    syn::parse(item).and_then(device_copy::expand).unwrap_or_else(syn::Error::into_compile_error).into()
}

#[proc_macro_derive(Plain)]
pub fn plain(item: TokenStream) -> TokenStream {
    syn::parse(item).and_then(plain::expand).unwrap_or_else(syn::Error::into_compile_error).into()
}

#[proc_macro_derive(Param)]
pub fn param(item: TokenStream) -> TokenStream {
    syn::parse(item).and_then(param::expand).unwrap_or_else(syn::Error::into_compile_error).into()
}

#[proc_macro_derive(Buffers, attributes(buffers))]
pub fn buffers(item: TokenStream) -> TokenStream {
    syn::parse(item).and_then(buffers::expand).unwrap_or_else(syn::Error::into_compile_error).into()
}
