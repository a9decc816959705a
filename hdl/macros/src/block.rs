//! `#[derive(LogicBlock)]`: RustHDL's `Block`, the block's structure, and its part in the scheduler.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Attribute, Data, DeriveInput, Error, Ident, Lit, Meta, Result};

pub fn derive(input: &DeriveInput) -> Result<TokenStream> {
    let Data::Struct(syn::DataStruct { fields: syn::Fields::Named(fields), .. }) = &input.data else {
        return Err(Error::new_spanned(&input.ident, "a block is a struct with named fields"));
    };
    let named = fields.named.iter().filter_map(|field| Some((field.ident.as_ref()?, field)));
    let (data, parts): (Vec<_>, Vec<_>) = named.partition(|(name, _)| name.to_string().starts_with('_'));
    let data: Vec<_> = data.into_iter().map(|(name, _)| name).collect();
    let names: Vec<_> = parts.iter().map(|(name, _)| *name).collect();
    let (titles, docs) =
        (names.iter().map(ToString::to_string), parts.iter().map(|(_, field)| doc(&field.attrs)));

    let is_clock =
        |kind: &syn::Type| kind.to_token_stream().to_string().replace(' ', "") == "Signal<In,Clock>";
    let clock = parts.iter().find(|(_, field)| is_clock(&field.ty)).map(|(name, _)| *name);
    let level = clock.map_or(quote!(None), |clock| quote!(Some(self.#clock.val())));
    let set_clock = clock.map(
        |clock| quote!(fn set_clock(&mut self, level: hdl_support::Clock) { self.#clock.next = level; }),
    );

    let (block, block_doc) = (&input.ident, doc(&input.attrs));
    let title = block.to_string();
    let (generics, arguments, bounds) = input.generics.split_for_impl();
    let part = data.iter().any(|name| *name == "_schedule").then(|| part(input, &names));
    Ok(quote! {
        impl #generics hdl_support::Block for #block #arguments #bounds {
            fn connect_all(&mut self) {
                hdl_support::Structure::visit_fields(self, &mut hdl_support::connect_all);
            }

            fn update_all(&mut self) {
                let level = #level;
                hdl_support::update_all(self, level);
            }

            fn has_changed(&self) -> bool {
                hdl_support::has_changed(self)
            }

            fn accept(&self, name: &str, probe: &mut dyn hdl_support::Probe) {
                hdl_support::accept(self, name, probe);
            }
        }

        impl #generics hdl_support::Structure for #block #arguments #bounds {
            fn view(&self) -> hdl_support::View<'_> {
                static ABOUT: hdl_support::About = hdl_support::About {
                    name: #title,
                    file: file!(),
                    doc: #block_doc,
                    fields: &[#((#titles, #docs)),*],
                };
                hdl_support::View::block(&ABOUT, &[#(&self.#names),*])
            }

            fn visit_fields(&mut self, visit: &mut dyn FnMut(&mut dyn hdl_support::Structure)) {
                hdl_support::visit_each(&mut [#(&mut self.#names),*], visit);
            }

            #[inline]
            fn blank() -> Self {
                Self { #(#names: hdl_support::blank(),)* #(#data: Default::default(),)* }
            }

            #set_clock

            #[inline(always)]
            fn hold_fields(&mut self) {
                #(hdl_support::Structure::hold(&mut self.#names);)*
            }
        }

        #part
    })
}

/// The scheduler's view of a block that has a `_schedule`.
fn part(input: &DeriveInput, names: &[&Ident]) -> TokenStream {
    let (block, title) = (&input.ident, input.ident.to_string());
    let (generics, arguments, bounds) = input.generics.split_for_impl();
    let each = |method: TokenStream| quote!(#(hdl_support::Part::#method(&mut self.#names))|*);
    let [settle, give_output, take_input, edge] =
        [quote!(settle), quote!(give_output), quote!(take_input), quote!(edge)].map(each);
    quote! {
        impl #generics #block #arguments #bounds {
            #[inline(never)]
            fn evaluate(&mut self) -> bool {
                self._schedule.wake();
                let mut updates = 0;
                loop {
                    hdl_support::Logic::update(self);
                    if !(#settle) {
                        return #give_output;
                    }
                    hdl_support::Schedule::count_update(&mut updates, #title);
                }
            }
        }

        impl #generics hdl_support::Part for #block #arguments #bounds {
            fn settle(&mut self) -> bool {
                (#take_input || self._schedule.is_new()) && self.evaluate()
            }

            fn edge(&mut self) -> hdl_support::EdgeEffect {
                if self._schedule.is_idle() {
                    return hdl_support::EdgeEffect::default();
                }
                let inside = #edge;
                self._schedule.count_edge(inside);
                let output_changed = inside.output_changed && self.evaluate();
                hdl_support::EdgeEffect { output_changed, active: !self._schedule.is_idle() }
            }
        }
    }
}

/// The text of the doc comment among `attributes`.
fn doc(attributes: &[Attribute]) -> String {
    let lines = attributes.iter().filter(|attribute| attribute.path.is_ident("doc"));
    let lines = lines.filter_map(|attribute| match attribute.parse_meta() {
        Ok(Meta::NameValue(syn::MetaNameValue { lit: Lit::Str(line), .. })) => Some(line.value()),
        _ => None,
    });
    lines.map(|line| line.strip_prefix(' ').unwrap_or(&line).to_string()).collect::<Vec<_>>().join("\n")
}
