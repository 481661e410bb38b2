//! `#[derive(Param)]`.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{Data, DataStruct, DeriveInput, Error, Fields, GenericParam, Generics, Result, Type, parse_quote};

use crate::argument;

pub(crate) fn expand(mut item: DeriveInput) -> Result<TokenStream> {
    let Data::Struct(DataStruct { fields: Fields::Named(fields), .. }) = &item.data else {
        let message =
            "only a struct with named fields can derive `Param`; a type without buffers needs `DeviceCopy`";
        return Err(Error::new_spanned(&item.ident, message));
    };
    item.generics
        .type_params_mut()
        .for_each(|param| param.bounds.push(parse_quote!(::ptx_device::DeviceCopy)));
    let (visibility, name, fields) = (&item.vis, &item.ident, &fields.named);
    let names: Vec<&Ident> = fields.iter().flat_map(|field| &field.ident).collect();
    let labels: Vec<String> = names.iter().map(|name| format!(".{}", name.unraw())).collect();
    let items: [fn(&Option<Ident>) -> TokenStream; 6] = [
        |_| quote!(LAYOUT),
        |_| quote!(Received),
        |_| quote!(lent_for(_launch)),
        |name| quote!(open(_received.#name)),
        |_| quote!(Wire),
        |name| quote!(bind(_arguments.#name, _binder)),
    ];
    let [layout, received, lent_for, open, wire, bind] = items
        .map(|item| Vec::from_iter(fields.iter().map(|field| argument::item(&field.ty, item(&field.ident)))));
    let lent: Vec<Type> =
        fields.iter().map(|field| argument::with_lifetime(&field.ty, "'__call")).collect::<Result<_>>()?;

    let (generics, arguments, bounds) = item.generics.split_for_impl();
    let scoped = item.generics.params.iter().map(|param| match param {
        GenericParam::Lifetime(_) => quote!('__call),
        GenericParam::Type(syn::TypeParam { ident, .. })
        | GenericParam::Const(syn::ConstParam { ident, .. }) => quote!(#ident),
    });
    let others = item.generics.params.iter().filter(|param| !matches!(param, GenericParam::Lifetime(_)));
    let lifetime = item.generics.lifetimes().next().map(|_| quote!('__call,));
    let args_generics: Generics = parse_quote!(<#lifetime #(#others),*>);
    let (args, (_, args_arguments, _)) =
        (format_ident!("{}Args", name.unraw()), args_generics.split_for_impl());
    let args_doc = format!("What the host passes for a [`{name}`].");
    let args_fields = fields.iter().zip(&lent).map(|(field, ty)| {
        let (visibility, name, docs) =
            (&field.vis, &field.ident, field.attrs.iter().filter(|it| it.path().is_ident("doc")));
        let ty = argument::spelled(
            ty,
            &item.generics,
            &if lifetime.is_some() { quote!('__call) } else { quote!('static) },
        );
        quote!(#(#docs)* #visibility #name: #ty)
    });

    // The entry's parameter, and with other types what the host makes of the arguments.
    let record = format_ident!("{}Fields", name.unraw());
    let types: Vec<Ident> = (0..names.len()).map(|index| format_ident!("F{index}")).collect();
    Ok(quote! {
        ::ptx_device::__with_host! {{
            #[doc = #args_doc]
            #visibility struct #args #args_generics #bounds { #(#args_fields,)* }
        } else {}}

        const _: () = {
            #[repr(C)]
            pub struct #record<#(#types),*> { #(#names: #types,)* }

            #[automatically_derived]
            #[diagnostic::do_not_recommend]
            unsafe impl #generics ::ptx_device::Param for #name #arguments #bounds {
                const LAYOUT: u64 = ::ptx_device::__private::Fingerprint::of::<Self::Received>("struct")
                    #(.text(#labels).number(#layout))*.0;
                const IS_RECEIVED_AS_IS: bool = false;
                type Scoped<'__call> = #name<#(#scoped),*>;
                type Received = #record<#(#received),*>;

                // It compiles only if no field can outlive the launch.
                fn lent_for(_launch: &()) -> Self::Scoped<'_> {
                    #name { #(#names: #lent_for,)* }
                }

                #[inline(always)]
                fn open(_received: Self::Received) -> Self {
                    Self { #(#names: #open,)* }
                }

                ::ptx_device::__bind!(@host <'__call> |_arguments: #args #args_arguments, _binder| -> #record<#(#wire),*> {
                    ::core::result::Result::Ok(#record {
                        #(#names: #bind.map_err(|error| _binder.in_part(#labels, error))?,)*
                    })
                });
            }
        };
    })
}
