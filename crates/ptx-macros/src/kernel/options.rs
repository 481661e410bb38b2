//! The arguments of `#[kernel(..)]`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::meta::ParseNestedMeta;
use syn::parse::{Parse, Parser};
use syn::spanned::Spanned;
use syn::{AngleBracketedGenericArguments, Error, Expr, LitStr, Result, Signature, Token};

#[derive(Default)]
pub(super) struct Options {
    block: Option<Expr>,
    cluster: Option<Expr>,
    dimensions: Option<Expr>,
    max_registers: Option<Expr>,
    min_blocks: Option<Expr>,
    name: Option<LitStr>,
    pub(super) instances: Vec<AngleBracketedGenericArguments>,
}

impl Options {
    pub(super) fn parse(tokens: TokenStream) -> Result<Self> {
        let mut options = Self::default();
        syn::meta::parser(|option| options.add(option)).parse2(tokens)?;
        if let (Some(blocks), None) = (&options.min_blocks, &options.block) {
            return Err(Error::new_spanned(
                blocks,
                "`min_blocks` needs the size of a block; add `block = 256`",
            ));
        }
        Ok(options)
    }

    fn add(&mut self, option: ParseNestedMeta<'_>) -> Result<()> {
        fn set<T: Parse>(place: &mut Option<T>, option: &ParseNestedMeta<'_>) -> Result<()> {
            match place.replace(option.value()?.parse()?) {
                Some(_) => Err(option.error("this option is given twice")),
                None => Ok(()),
            }
        }
        match option.path.get_ident().map(ToString::to_string).as_deref() {
            Some("block") => set(&mut self.block, &option),
            Some("cluster") => set(&mut self.cluster, &option),
            Some("dimensions") => set(&mut self.dimensions, &option),
            Some("max_registers") => set(&mut self.max_registers, &option),
            Some("min_blocks") => set(&mut self.min_blocks, &option),
            Some("name") => set(&mut self.name, &option),
            Some("instances") => {
                let list;
                syn::parenthesized!(list in option.input);
                self.instances
                    .extend(list.parse_terminated(AngleBracketedGenericArguments::parse, Token![,])?);
                Ok(())
            }
            _ => Err(option.error(
                "unknown option; `#[kernel]` takes `block`, `cluster`, `dimensions`, `max_registers`, `min_blocks`, \
                 `instances` and `name`",
            )),
        }
    }

    pub(super) fn name_of(&self, signature: &Signature) -> String {
        self.name.as_ref().map_or_else(|| signature.ident.unraw().to_string(), LitStr::value)
    }

    /// The value of `Signature::SHAPE`. It fails to evaluate if an option is out of range.
    pub(super) fn shape(&self) -> TokenStream {
        let checked = |option: &Option<Expr>, check: TokenStream, default: u32| match option {
            Some(value) => quote_spanned!(value.span()=> ::ptx_device::__private::Block::#check(#value)),
            None => quote!(#default),
        };
        let dimensions = checked(&self.dimensions, quote!(dimensions), 3);
        let sizes = |option: &Option<Expr>, check: &str| {
            option.as_ref().map_or(quote!([0u32; 3]), |sizes| {
                let check = syn::Ident::new(check, sizes.span());
                quote_spanned!(sizes.span()=> ::ptx_device::__private::Block::#check(::ptx_device::__private::Sizes(#sizes).get(), #dimensions as usize))
            })
        };
        let (block, cluster) = (sizes(&self.block, "size"), sizes(&self.cluster, "cluster"));
        let registers = checked(&self.max_registers, quote!(registers), 0);
        let blocks = checked(&self.min_blocks, quote!(blocks), 0);
        quote!({
            let (__block, __cluster) = (#block, #cluster);
            [__block[0], __block[1], __block[2], #dimensions, #registers, #blocks, __cluster[0], __cluster[1], __cluster[2]]
        })
    }
}
