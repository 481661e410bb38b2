//! `closure!` and `as_kernel!`.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::parse::{Parse, ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Error, Expr, ExprClosure, Lifetime, Pat, Result, ReturnType, Token, token};

use crate::free_variables;
use crate::kernel::hash_tokens;

pub(crate) struct Input {
    /// Variables that would be missed, such as closures that it calls.
    listed: Vec<Ident>,
    closure: ExprClosure,
}

impl Parse for Input {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let mut listed = Vec::new();
        if input.peek(token::Bracket) {
            let list;
            syn::bracketed!(list in input);
            listed.extend(list.parse_terminated(Ident::parse, Token![,])?);
        }
        let closure = input.parse()?;
        input.parse::<Option<Token![,]>>()?;
        Ok(Self { listed, closure })
    }
}

pub(crate) fn expand(Input { listed, mut closure }: Input) -> Result<TokenStream> {
    let free = free_variables::of(&closure, &listed);
    if let Some(receiver) = free.iter().find(|name| *name == "self") {
        let message =
            "a closure for the device cannot capture `self`; copy what it needs into variables first";
        return Err(Error::new_spanned(receiver, message));
    }
    let start = closure.or1_token.span;
    let place = (start.unwrap().line() << 16 | start.unwrap().column()) as u64;
    let hash = hash_tokens(place, closure.to_token_stream());
    // Within a macro, these are of its outermost call.
    let source = quote!({ ::ptx_device::__private::Fingerprint(#hash).number(::core::line!() as u64).number(::core::column!() as u64).0 });
    closure.capture = Some(Token![move](start));

    let private = quote!(::ptx_device::__private);
    let hold = |name: &Ident| quote_spanned!(name.span()=> ::ptx_device::__private::Capture::hold(&#name));
    let (pattern, captures) = listed.iter().chain(&free).map(|name| (name, hold(name))).rfold(
        (quote!(()), quote!(#private::Capture::hold(&()))),
        |(pattern, captures), (name, held)| {
            (quote!((#name, #pattern)), quote!(#private::Pair(#held, #captures)))
        },
    );
    let [blank, made] = ["blank", "made"].map(|name| Ident::new(name, Span::mixed_site()));
    let label = Lifetime::new("'closure", Span::mixed_site());
    Ok(quote! {
        (#label: {
            let #blank = #private::Blank::<#source, _, _, _>::new(#captures);
            if false {
                break #label #blank.result();
            }
            let #made = #blank.fill(|#pattern| #closure);
            let _: fn(_) -> _ = #made.maker();
            #made
        })
    })
}

/// A kernel that only calls the closure.
pub(crate) fn as_kernel(input: TokenStream) -> Result<TokenStream> {
    let parse = |input: ParseStream<'_>| {
        Ok((input.parse::<Input>()?, Punctuated::<Expr, Token![,]>::parse_terminated(input)?))
    };
    let (input, arguments) = parse.parse2(input)?;
    let type_of = |param: &Pat| match param {
        Pat::Type(typed) => Ok(typed.ty.clone()),
        _ => Err(Error::new_spanned(param, "a kernel's parameter needs a type, such as `Elements<f32>`")),
    };
    let types = input.closure.inputs.iter().map(type_of).collect::<Result<Vec<_>>>()?;
    let names: Vec<Ident> = (1..=types.len()).map(|number| format_ident!("argument{number}")).collect();
    let result: ReturnType = input.closure.output.clone();
    let (closure, arguments) = (expand(input)?, arguments.iter());
    let kernel = Ident::new("as_kernel", Span::mixed_site());
    // The block ends before the arguments start, so that their temporaries live as long as any call's.
    Ok(quote! {
        ({
            #[::ptx_device::kernel]
            fn #kernel(#(#names: #types,)* closure: impl ::core::ops::Fn(#(#types),*) #result) #result {
                closure(#(#names),*)
            }
            #kernel
        })(#(#arguments,)* #closure)
    })
}
