//! `#[derive(DeviceCopy)]`.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::{Data, DataEnum, DeriveInput, Error, Field, Index, Result, Type, WherePredicate, parse_quote};

const INTEGERS: [&str; 12] =
    ["u8", "u16", "u32", "u64", "u128", "usize", "i8", "i16", "i32", "i64", "i128", "isize"];

pub(crate) fn expand(mut item: DeriveInput) -> Result<TokenStream> {
    let fields: Vec<&Field> = match &item.data {
        Data::Struct(data) => data.fields.iter().collect(),
        Data::Union(data) => data.fields.named.iter().collect(),
        Data::Enum(data) => data.variants.iter().flat_map(|variant| &variant.fields).collect(),
    };
    if let Some(pointer) = fields.iter().find(|field| is_pointer(&field.ty)) {
        let message = "a pointer or a reference cannot be copied between the host and the device, \
                       since it points into one side's memory; pass a buffer as an argument of its own";
        return Err(Error::new_spanned(&pointer.ty, message));
    }
    if let Some(lifetime) = item.generics.lifetimes().next() {
        return Err(Error::new_spanned(lifetime, "a type that is copied to the device cannot borrow"));
    }
    let parts = match &item.data {
        Data::Enum(data) => variant_layouts(&item, data)?,
        Data::Struct(_) | Data::Union(_) => fields.iter().enumerate().map(field_layout).collect(),
    };
    // `for<'__any>` keeps a bound that does not hold from being an error, as `trivial_bounds` would.
    let zeroable: Vec<TokenStream> = (fields.iter().map(|field| &field.ty))
        .map(|ty| quote!(for<'__any> #ty: cudarc::ValidAsZeroBits))
        .collect();
    let is_enum = matches!(item.data, Data::Enum(_));

    if !item.generics.params.is_empty() {
        // The bounds go on the fields' types, since a type parameter may be only in a `PhantomData`.
        let types: Vec<Type> = fields.iter().map(|field| field.ty.clone()).collect();
        let bounds = &mut item.generics.make_where_clause().predicates;
        bounds.push(
            parse_quote!(Self: ::core::marker::Copy + ::core::marker::Send + ::core::marker::Sync + 'static),
        );
        bounds
            .extend(types.iter().map(|ty| -> WherePredicate { parse_quote!(#ty: ::ptx_device::DeviceCopy) }));
    }
    let (name, label) = (&item.ident, item.ident.to_string());
    let (generics, arguments, bounds) = item.generics.split_for_impl();
    let predicates = bounds.into_iter().flat_map(|bounds| &bounds.predicates);
    let zeros = (!is_enum).then(|| {
        quote!(unsafe impl #generics cudarc::ValidAsZeroBits for #name #arguments where #(#predicates,)* #(#zeroable,)* {})
    });
    Ok(quote! {
        #[automatically_derived]
        unsafe impl #generics ::ptx_device::DeviceCopy for #name #arguments #bounds {
            const FINGERPRINT: u64 = ::ptx_device::__private::Fingerprint::of::<Self>(#label) #parts .0;
        }

        ::ptx_device::__value_param!([#generics] #name #arguments #bounds);

        ::ptx_device::__with_host! {{
            const _: () = {
                use ::ptx_device::__private::host::cudarc::driver as cudarc;
                unsafe impl #generics cudarc::DeviceRepr for #name #arguments #bounds {}
                #zeros
            };
        } else {}}
    })
}

/// The trait catches the rest, such as a `Box`, with a more general message.
fn is_pointer(ty: &Type) -> bool {
    match ty {
        Type::Ptr(_) | Type::Reference(_) | Type::BareFn(_) => true,
        Type::Array(array) => is_pointer(&array.elem),
        Type::Group(group) => is_pointer(&group.elem),
        Type::Tuple(tuple) => tuple.elems.iter().any(is_pointer),
        _ => false,
    }
}

fn member(index: usize, field: &Field) -> TokenStream {
    field.ident.as_ref().map_or_else(|| Index::from(index).to_token_stream(), Ident::to_token_stream)
}

fn field_layout((index, field): (usize, &&Field)) -> TokenStream {
    let (member, ty) = (member(index, field), &field.ty);
    let label = member.to_string();
    quote!(.field::<#ty>(#label, ::core::mem::offset_of!(Self, #member)))
}

/// Stable Rust cannot tell the offsets in an enum, but with a `repr` they follow from the fields' layouts.
fn variant_layouts(item: &DeriveInput, data: &DataEnum) -> Result<TokenStream> {
    let reprs = item.attrs.iter().filter(|attribute| attribute.path().is_ident("repr"));
    let words = reprs.filter_map(|repr| repr.meta.require_list().ok()).flat_map(|list| list.tokens.clone());
    let words: Vec<Ident> = words.filter_map(|word| syn::parse2(word.into()).ok()).collect();
    let integer = words.iter().find(|word| INTEGERS.iter().any(|integer| word == integer));
    if integer.is_none() && !words.iter().any(|word| word == "C" || word == "transparent") {
        let message = "an enum needs a `repr` to be copied between the host and the device, \
                       since two compilers may lay it out differently; add `#[repr(u32)]`";
        return Err(Error::new_spanned(&item.ident, message));
    }
    let tag = integer.map_or_else(|| quote!(isize), Ident::to_token_stream);
    let label = quote!(#(#words)*).to_string();

    let mut parts = quote!(.text(#label));
    for variant in &data.variants {
        let label = variant.ident.to_string();
        parts.extend(quote!(.text(#label)));
        if let Some((_, value)) = &variant.discriminant {
            parts.extend(quote!(.number({ let value: #tag = #value; value as u64 })));
        }
        for (index, field) in variant.fields.iter().enumerate() {
            let (label, ty) = (member(index, field).to_string(), &field.ty);
            parts.extend(quote!(.field::<#ty>(#label, 0)));
        }
    }
    Ok(parts)
}
