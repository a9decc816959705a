//! The `#[test]` of the cycle tests.

use proc_macro::TokenStream;
use quote::quote;

/// Rust's own `#[test]`, but a failure leaves a waveform: see `rnic_cc_testbench::failure`.
#[proc_macro_attribute]
pub fn test(_: TokenStream, item: TokenStream) -> TokenStream {
    let syn::ItemFn { attrs, vis, sig, block } = syn::parse_macro_input!(item);
    let name = &sig.ident;
    let test = quote! {
        #[::core::prelude::v1::test]
        #(#attrs)*
        #vis #sig {
            #sig #block
            let path = concat!(env!("CARGO_TARGET_TMPDIR"), "/waves/", module_path!(), "::", stringify!(#name));
            ::rnic_cc_testbench::failure::watch(&path.replace("::", "."), #name)
        }
    };
    test.into()
}
