//! Writes expressions in prefix notation, and sets aside those that Rust can work out when the design is built.

use crate::statement::{Body, Target};
use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{BinOp, Error, Expr, Lit, Member, Result, UnOp};

pub fn refuse<T>(place: impl ToTokens, cause: &str) -> Result<T> {
    Err(Error::new_spanned(place, cause))
}

/// An expression without its brackets, and without the invisible ones of a macro's argument.
pub fn bare(expression: &Expr) -> &Expr {
    match expression {
        Expr::Paren(inner) => bare(&inner.expr),
        Expr::Group(inner) => bare(&inner.expr),
        _ => expression,
    }
}

fn is_self(expression: &Expr) -> bool {
    matches!(bare(expression), Expr::Path(path) if path.path.is_ident("self"))
}

impl Body {
    pub fn expression(&mut self, expression: &Expr) -> Result<String> {
        use BinOp::*;
        Ok(match expression {
            Expr::Group(inner) => self.expression(&inner.expr)?,
            Expr::Paren(inner) => format!("paren {}", self.expression(&inner.expr)?),
            Expr::Lit(_) => format!("literal {}", self.index(expression)?),
            Expr::Unary(syn::ExprUnary { op: UnOp::Not(_), expr, .. }) => {
                format!("not {}", self.expression(expr)?)
            }
            Expr::Binary(binary) => match binary.op {
                Eq(_) | Ne(_) | Div(_) | Rem(_) if self.is_fixed(expression) => {
                    format!("name {}", self.constant(expression))
                }
                Div(_) | Rem(_) => format!("name ({})", self.index(expression)?),
                sign => {
                    let (left, right) = (self.expression(&binary.left)?, self.expression(&binary.right)?);
                    format!("{} {left} {right}", sign.to_token_stream())
                }
            },
            _ if self.is_fixed(expression) => format!("name {}", self.constant(expression)),
            Expr::Path(_) | Expr::Field(_) | Expr::Index(_) => {
                let path = self.path(expression)?;
                if !path.contains('@') && !path.contains("$val()") {
                    return refuse(expression, "read a signal with `val()`");
                }
                format!("name {path}")
            }
            Expr::MethodCall(call) => self.method(expression, call)?,
            Expr::Call(call) => self.conversion(call)?,
            Expr::Cast(cast) if ["u64", "usize"].contains(&&*cast.ty.to_token_stream().to_string()) => {
                format!("cast {} {}", self.size(quote!(64)), self.expression(&cast.expr)?)
            }
            Expr::If(_) | Expr::Match(_) => {
                let key = self.key("");
                self.statement(expression, Some(&Target::Let(&key, None)))?;
                format!("name {key}")
            }
            _ => return refuse(expression, "this expression has no form in hardware"),
        })
    }

    fn method(&mut self, whole: &Expr, call: &syn::ExprMethodCall) -> Result<String> {
        let operator = match (call.method.to_string().as_str(), &call.turbofish) {
            ("val" | "len" | "is_present", _) => return Ok(format!("name {}", self.path(whole)?)),
            ("index", _) if self.in_let => format!("cast {}", self.size(quote!(64))),
            ("into" | "index", _) => return self.expression(&call.receiver),
            ("get_bits", Some(syn::MethodTurbofish { args, .. })) => {
                format!("get_bits {}", self.size(quote!(#args)))
            }
            ("get_bits", None) => return refuse(call, "give the width: `get_bits::<8>(offset)`"),
            (name @ ("get_bit" | "replace_bit" | "all" | "any" | "xor"), _) => name.into(),
            _ => return refuse(&call.method, "this method has no form in hardware"),
        };
        let operands =
            [&*call.receiver].into_iter().chain(&call.args).map(|operand| self.expression(operand));
        Ok(format!("{operator} {}", operands.collect::<Result<Vec<_>>>()?.join(" ")))
    }

    /// `Type::from(value)`.
    fn conversion(&mut self, call: &syn::ExprCall) -> Result<String> {
        if let (Expr::Path(function), Some(value)) = (&*call.func, call.args.first())
            && let [kind @ .., last] = &Vec::from_iter(&function.path.segments)[..]
            && last.ident == "from"
        {
            return Ok(format!("cast {} {}", self.width_of(quote!(#(#kind)::*)), self.expression(value)?));
        }
        refuse(call, "a function can be called only with constants; make it a block")
    }

    /// The name of a signal, a variable, a constant or a part of one, such as `lane[2*i@1]$q$val()$rate`.
    pub fn path(&mut self, expression: &Expr) -> Result<String> {
        Ok(match bare(expression) {
            Expr::MethodCall(call) if ["val", "len", "is_present"].iter().any(|name| call.method == name) => {
                format!("{}${}()", self.path(&call.receiver)?, call.method)
            }
            fixed if self.is_fixed(fixed) => self.constant(fixed),
            Expr::Field(field) if is_self(&field.base) => field.member.to_token_stream().to_string(),
            Expr::Field(field) => format!("{}${}", self.path(&field.base)?, field.member.to_token_stream()),
            Expr::Index(element) => format!("{}[{}]", self.path(&element.expr)?, self.index(&element.index)?),
            Expr::Path(name) => self.variable(&name.path).unwrap_or("self").into(),
            _ => return refuse(expression, "this is not a signal, a variable or a constant"),
        })
    }

    /// An integer that is known once loops are unrolled, in infix notation.
    pub fn index(&mut self, expression: &Expr) -> Result<String> {
        use BinOp::*;
        Ok(match bare(expression) {
            Expr::Lit(syn::ExprLit { lit: Lit::Int(number), .. }) => {
                number.base10_parse::<u64>()?.to_string()
            }
            Expr::Lit(syn::ExprLit { lit: Lit::Bool(bit), .. }) => bit.value.to_string(),
            Expr::Lit(other) => return refuse(other, "a literal is an integer, `true` or `false`"),
            Expr::Binary(syn::ExprBinary {
                left,
                op: sign @ (Add(_) | Sub(_) | Mul(_) | Div(_) | Rem(_) | BitXor(_)),
                right,
                ..
            }) => format!("({}{}{})", self.index(left)?, sign.to_token_stream(), self.index(right)?),
            fixed if self.is_fixed(fixed) => self.constant(fixed),
            Expr::MethodCall(call) if call.method == "index" => self.path(&call.receiver)?,
            _ => self.path(expression)?,
        })
    }

    /// The key of a value that Rust works out. A constant, a variant or a parameter gives it its name.
    pub fn constant(&mut self, value: impl ToTokens) -> String {
        let value = value.to_token_stream();
        let text = value.to_string();
        if let Some((key, _)) = self.constants.iter().find(|(_, known)| known.to_string() == text) {
            return key.clone();
        }
        let key = self.key(&constant_name(&text.replace([' ', '\n'], "")));
        self.constants.push((key.clone(), value));
        key
    }

    pub fn size(&mut self, size: TokenStream) -> usize {
        let text = size.to_string();
        self.sizes.iter().position(|known| known.to_string() == text).unwrap_or_else(|| {
            self.sizes.push(size);
            self.sizes.len() - 1
        })
    }

    pub fn width_of(&mut self, kind: impl ToTokens) -> usize {
        self.size(quote!(<#kind as hdl_support::Synth>::BITS))
    }

    fn variable(&self, path: &syn::Path) -> Option<&str> {
        self.variables.iter().rev().find(|(name, _)| path.is_ident(name)).map(|(_, key)| key.as_str())
    }

    pub fn mentions_variable(&self, tokens: TokenStream) -> bool {
        let mut dots = 0;
        tokens.into_iter().any(|token| {
            let is_member = dots == 1;
            dots =
                if matches!(&token, TokenTree::Punct(sign) if sign.as_char() == '.') { dots + 1 } else { 0 };
            match token {
                TokenTree::Group(group) => self.mentions_variable(group.stream()),
                TokenTree::Ident(name) => !is_member && self.variable(&name.into()).is_some(),
                _ => false,
            }
        })
    }

    /// Whether an expression depends on no signal and no variable, and has a type of its own.
    fn is_fixed(&self, expression: &Expr) -> bool {
        match bare(expression) {
            Expr::Lit(_) => true,
            Expr::Path(name) => !is_self(expression) && self.variable(&name.path).is_none(),
            Expr::Field(field) if is_self(&field.base) => {
                matches!(&field.member, Member::Named(name) if name.to_string().starts_with('_'))
            }
            Expr::Field(field) => self.is_fixed(&field.base),
            Expr::Index(element) => self.is_fixed(&element.expr) && self.is_fixed(&element.index),
            Expr::Unary(unary) => self.is_fixed(&unary.expr),
            Expr::Cast(cast) => self.is_fixed(&cast.expr),
            Expr::Binary(binary) => self.is_fixed(&binary.left) && self.is_fixed(&binary.right),
            Expr::Call(call) => call.args.iter().all(|argument| self.is_fixed(argument)),
            Expr::MethodCall(call) => match call.method.to_string().as_str() {
                "len" | "is_empty" | "is_present" => !self.mentions_variable(call.receiver.to_token_stream()),
                "into" | "val" => false,
                _ => {
                    self.is_fixed(&call.receiver) && call.args.iter().all(|argument| self.is_fixed(argument))
                }
            },
            _ => false,
        }
    }
}

/// `limits::WINDOW` gives `WINDOW`, `State::Idle` gives `State_Idle`, and a calculation no name.
fn constant_name(text: &str) -> String {
    let text = text.trim_end_matches("asu64").trim_end_matches("asusize");
    let text = text.split_once("::from(").and_then(|(_, inner)| inner.strip_suffix(')')).unwrap_or(text);
    let text = text.strip_prefix("self._").unwrap_or_else(|| {
        let mut rest = text.strip_prefix("Self::").unwrap_or(text);
        while let Some((_, inner)) = rest.split_once("::").filter(|_| rest.starts_with(char::is_lowercase)) {
            rest = inner;
        }
        rest
    });
    let name = text.replace("::", "_").replace('.', "_");
    if name.starts_with(char::is_alphabetic)
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
    {
        name
    } else {
        String::new()
    }
}
