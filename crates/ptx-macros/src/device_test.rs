//! `#[test]`: on the device a kernel, and on the host a test that launches it.

use std::env;

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::parse::Parser;
use syn::{Attribute, Error, Expr, ItemFn, Result, ReturnType};

pub(crate) fn expand(options: TokenStream, function: TokenStream) -> Result<TokenStream> {
    let mut function: ItemFn = syn::parse2(function)
        .map_err(|error| Error::new(error.span(), format!("a device test is a function: {error}")))?;
    let (block, grid) = shape(options)?;
    let is_for_harness = |attribute: &mut Attribute| {
        ["should_panic", "ignore"].iter().any(|name| attribute.path().is_ident(name))
    };
    let for_harness: Vec<Attribute> = function.attrs.extract_if(.., is_for_harness).collect();
    let should_panic = for_harness.iter().any(|attribute| attribute.path().is_ident("should_panic"));

    let signature = &function.sig;
    if !signature.inputs.is_empty() || !signature.generics.params.is_empty() || signature.asyncness.is_some()
    {
        return Err(Error::new_spanned(
            signature,
            "a device test cannot have parameters, or be generic or `async`",
        ));
    }
    if should_panic && !matches!(signature.output, ReturnType::Default) {
        return Err(Error::new_spanned(&signature.output, "a test with `#[should_panic]` must return `()`"));
    }
    let name = &signature.ident;
    let text = name.unraw().to_string();
    let symbol = quote!(::core::concat!(::core::module_path!(), "::", #text));
    let entry = env::var_os(ptx_build::embedding::WITHOUT_DEVICE_TESTS).is_none().then(|| {
        quote! {
            #[cfg(all(test, target_os = "cuda"))]
            const _: () = {
                // Outside the entry's `unsafe` block, an `unsafe fn` is refused.
                fn __body() {
                    ::ptx_device::__private::TestResult::check(#name())
                }
                struct __Signature;
                impl ::ptx_device::__private::Signature for __Signature {
                    const SHAPE: [u32; 9] = [#block, 1, 1, 1, 0, 0, 0, 0, 0];
                    const LAYOUTS: &'static [u64] = &[0, 0];
                }
                ::ptx_device::__entry! {
                    fn __entry[]() -> () [] = __body();
                    signature = __Signature, symbol = #symbol
                }
            };
        }
    });
    Ok(quote! {
        #[cfg(all(test, target_os = "cuda"))]
        #function

        #entry

        #[cfg(not(target_os = "cuda"))]
        #[::core::prelude::v1::test]
        #(#for_harness)*
        fn #name() {
            const _: () = ::core::assert!(
                ::core::matches!(#block, 1u32..=1024) && #grid > 0u32,
                "a device test needs at least one block, of 1 to 1024 threads"
            );
            // The host never calls the body, but type-checks it.
            #function
            let _ = || ::ptx_device::__private::TestResult::check(#name());

            ::ptx_device::__private::DeviceTest {
                name: #symbol,
                blocks: #grid,
                should_panic: #should_panic,
                module: &crate::PTX_MODULE,
                rustc: crate::__PTX_RUSTC,
            }
            .run()
        }
    })
}

/// The threads in a block, and the number of blocks.
fn shape(options: TokenStream) -> Result<(Expr, Expr)> {
    let (mut block, mut grid) = (syn::parse_quote!(1u32), syn::parse_quote!(1u32));
    let parser = syn::meta::parser(|option| {
        let place = match option.path.get_ident() {
            Some(name) if name == "block" => &mut block,
            Some(name) if name == "grid" => &mut grid,
            _ => return Err(option.error("unknown option; a device test takes `block` and `grid`")),
        };
        *place = option.value()?.parse()?;
        Ok(())
    });
    parser.parse2(options)?;
    Ok((block, grid))
}
