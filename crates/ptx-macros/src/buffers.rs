//! `#[derive(Buffers)]`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Error, Field, Result};

fn is_skipped(field: &Field) -> Result<bool> {
    let Some(attribute) = field.attrs.iter().find(|attribute| attribute.path().is_ident("buffers")) else {
        return Ok(false);
    };
    attribute.parse_nested_meta(|option| match option.path.is_ident("skip") {
        true => Ok(()),
        false => Err(option.error("the only option is `#[buffers(skip)]`")),
    })?;
    Ok(true)
}

pub(crate) fn expand(mut item: DeriveInput) -> Result<TokenStream> {
    let Data::Struct(data) = &item.data else {
        return Err(Error::new_spanned(&item.ident, "only a struct can derive `Buffers`"));
    };
    let (private, mut members) = (quote!(::ptx_device::__private), Vec::new());
    for (field @ Field { ty, .. }, member) in data.fields.iter().zip(data.fields.members()) {
        if !is_skipped(field)? {
            let bound = quote_spanned!(ty.span()=> #ty: ::ptx_device::__private::host::Buffers);
            item.generics.make_where_clause().predicates.push(syn::parse2(bound)?);
            members.push(member);
        }
    }
    let (name, (generics, arguments, bounds)) = (&item.ident, item.generics.split_for_impl());
    Ok(quote! {
        #[automatically_derived]
        impl #generics #private::host::Buffers for #name #arguments #bounds {
            fn visit<'__a>(&'__a self, _visitor: &mut #private::Visitor<'__a>) {
                #(#private::host::Buffers::visit(&self.#members, _visitor);)*
            }

            fn visit_mut<'__a>(&'__a mut self, _visitor: &mut #private::Visitor<'__a>) {
                #(#private::host::Buffers::visit_mut(&mut self.#members, _visitor);)*
            }
        }
    })
}
