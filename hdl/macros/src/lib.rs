//! The procedural macros of `rnic-cc-hdl`, whose front page describes the language that they accept.
//!
//! They stand in for RustHDL's macros of the same names. Those generate code that builds a syntax tree
//! node by node, which takes longer to compile than the hardware itself. These generate data.

#![warn(missing_docs)]

mod block;
mod connect;
mod expression;
mod statement;

use proc_macro::TokenStream;
use quote::quote;
use syn::parse_macro_input;

/// Makes a struct of signals, registers and blocks a block. `logic_block!` applies it for you.
///
/// A field whose name starts with an underscore is plain Rust data, and must have a default.
#[proc_macro_derive(LogicBlock)]
pub fn logic_block(input: TokenStream) -> TokenStream {
    block::derive(&parse_macro_input!(input)).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Marks a block's `update` as hardware: it is simulated as written, and can be exported.
#[proc_macro_attribute]
pub fn hdl_gen(_: TokenStream, item: TokenStream) -> TokenStream {
    let mut update = parse_macro_input!(item as syn::ItemFn);
    let hdl = statement::hdl_function(&update).unwrap_or_else(syn::Error::into_compile_error);
    if let Some(syn::FnArg::Receiver(syn::Receiver { self_token, .. })) = update.sig.inputs.first() {
        update.block.stmts.insert(0, syn::parse_quote!(hdl_support::Structure::hold_fields(#self_token);));
    }
    // Hardware has no iterators, so its loops index.
    quote!(#[allow(unreachable_patterns, clippy::needless_range_loop)] #update #hdl).into()
}

/// Drives ports from those of the same names: `connect!(self => self.first, self.second: rst, now)`.
///
/// Each end is the block, a child, or a record: `signal.val()` or a `let` on the left, `signal.next` on
/// the right.
#[proc_macro]
pub fn connect(input: TokenStream) -> TokenStream {
    let assignments = parse_macro_input!(input as connect::Connection).assignments();
    quote!({ #(#assignments;)* }).into()
}
