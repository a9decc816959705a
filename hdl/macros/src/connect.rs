//! `connect!`, as the assignments that it stands for.

use proc_macro2::{TokenStream, TokenTree};
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{Expr, Ident, Member, Result, Token, parse_quote};

pub struct Connection {
    source: Expr,
    targets: Vec<Expr>,
    names: Punctuated<Ident, Token![,]>,
}

/// One end. Parsed as an expression in place, it would take the colon for a type ascription.
fn end(input: ParseStream) -> Result<Expr> {
    let mut tokens = TokenStream::new();
    while !(input.peek(Token![=>]) || input.peek(Token![,]) || input.peek(Token![:])) {
        tokens.extend([input.parse::<TokenTree>()?]);
    }
    syn::parse2(tokens)
}

impl Parse for Connection {
    fn parse(input: ParseStream) -> Result<Self> {
        let source = end(input)?;
        input.parse::<Token![=>]>()?;
        let targets = Punctuated::<Expr, Token![,]>::parse_separated_nonempty_with(input, end)?;
        input.parse::<Token![:]>()?;
        Ok(Self {
            source,
            targets: targets.into_iter().collect(),
            names: input.parse_terminated(Ident::parse)?,
        })
    }
}

impl Connection {
    pub fn assignments(&self) -> Vec<Expr> {
        let source = &self.source;
        let mut assignments = vec![];
        for target in &self.targets {
            for name in &self.names {
                let value: Expr = if is_block(source) {
                    parse_quote!(#source.#name.val())
                } else {
                    parse_quote!(#source.#name)
                };
                assignments.push(match is_block(target) {
                    true => parse_quote!(#target.#name.next = #value),
                    false => parse_quote!(#target.#name = #value),
                });
            }
        }
        assignments
    }
}

/// Whether an end is `self` or a child, rather than a record.
fn is_block(end: &Expr) -> bool {
    match end {
        Expr::Path(path) => path.path.is_ident("self"),
        Expr::Index(element) => is_block(&element.expr),
        Expr::Group(group) => is_block(&group.expr),
        Expr::Field(field) => {
            let is_next = matches!(&field.member, Member::Named(name) if name == "next");
            is_block(&field.base) && (!is_next || matches!(*field.base, Expr::Path(_)))
        }
        _ => false,
    }
}
