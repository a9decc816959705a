//! Writes the statements of an `update` in the prefix notation that `rnic_cc_hdl`'s `syntax` module reads.

use crate::connect::Connection;
use crate::expression::{bare, refuse};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Block, Expr, FnArg, ItemFn, Pat, Result, Stmt, Type};

/// The translation of one `update`.
#[derive(Default)]
pub struct Body {
    text: String,
    /// What Rust works out when the design is built, each with its key in the text.
    pub constants: Vec<(String, TokenStream)>,
    /// Widths and loop bounds.
    pub sizes: Vec<TokenStream>,
    /// The loop variables and `let`s in scope, each with its key. The innermost is last.
    pub variables: Vec<(String, String)>,
    keys: usize,
    /// Inside a `let`, `index` makes a 64-bit number: its uses cannot tell that it was called.
    pub in_let: bool,
}

/// Where the value of an expression goes.
pub enum Target<'a> {
    /// A path, and the Rust that names its signal.
    Signal(String, &'a Expr),
    /// A key, and the type if it is written.
    Let(&'a str, Option<&'a Type>),
}

pub fn hdl_function(update: &ItemFn) -> Result<TokenStream> {
    let Some(FnArg::Receiver(syn::Receiver { self_token, .. })) = update.sig.inputs.first() else {
        return refuse(&update.sig, "`#[hdl_gen]` goes on `fn update(&mut self)`");
    };
    let mut body = Body::default();
    body.block(&update.block, None)?;
    let Body { text, constants, sizes, .. } = body;
    let (keys, values): (Vec<_>, Vec<_>) = constants.into_iter().unzip();
    Ok(quote! {
        #[allow(unused_parens, unused_braces, clippy::all)]
        fn hdl(&#self_token) -> hdl_support::Verilog {
            hdl_support::syntax_tree(#text, &[#(#keys),*], &[#(&(#values)),*], &[#(#sizes),*])
        }
    })
}

impl Body {
    /// A key that no other constant or variable has.
    pub fn key(&mut self, name: &str) -> String {
        self.keys += 1;
        format!("{name}@{}", self.keys)
    }

    fn emit(&mut self, words: &str) {
        self.text += words;
        self.text.push(' ');
    }

    /// With a target, the block is an expression and its value goes there.
    fn block(&mut self, block: &Block, target: Option<&Target>) -> Result<()> {
        let outer = self.variables.len();
        self.emit("{");
        for (index, statement) in block.stmts.iter().enumerate() {
            match statement {
                Stmt::Expr(value) if index + 1 == block.stmts.len() => self.statement(value, target)?,
                Stmt::Expr(statement) | Stmt::Semi(statement, _) => self.statement(statement, None)?,
                Stmt::Local(local) => self.local(local)?,
                Stmt::Item(item) => return refuse(item, "declare items outside `update`"),
            }
        }
        self.emit("}");
        self.variables.truncate(outer);
        Ok(())
    }

    /// The body of a match arm, or what follows `else`.
    fn arm(&mut self, body: &Expr, target: Option<&Target>) -> Result<()> {
        self.emit("{");
        self.statement(body, target)?;
        self.emit("}");
        Ok(())
    }

    fn local(&mut self, local: &syn::Local) -> Result<()> {
        let (pattern, kind) = match &local.pat {
            Pat::Type(typed) => (&*typed.pat, Some(&*typed.ty)),
            pattern => (pattern, None),
        };
        let (Pat::Ident(syn::PatIdent { ident, mutability: None, by_ref: None, .. }), Some((_, value))) =
            (pattern, &local.init)
        else {
            return refuse(local, "write `let name = value;`. What changes is a `Signal<Local, _>`");
        };
        let key = self.key(&ident.to_string());
        let outer = std::mem::replace(&mut self.in_let, true);
        self.statement(value, Some(&Target::Let(&key, kind)))?;
        self.in_let = outer;
        self.variables.push((ident.to_string(), key));
        Ok(())
    }

    pub fn statement(&mut self, statement: &Expr, target: Option<&Target>) -> Result<()> {
        match (bare(statement), target) {
            (Expr::Block(inner), _) => self.block(&inner.block, target)?,
            (Expr::If(choice), _) => {
                let test = self.expression(&choice.cond)?;
                self.emit(&format!("if {test}"));
                self.block(&choice.then_branch, target)?;
                match &choice.else_branch {
                    Some((_, otherwise)) => self.arm(otherwise, target)?,
                    None => self.emit("{ }"),
                }
            }
            (Expr::Match(choice), _) => {
                let selector = self.expression(&choice.expr)?;
                self.emit(&format!("match {selector}"));
                for arm in &choice.arms {
                    if let Some((_, guard)) = &arm.guard {
                        return refuse(guard, "a match arm cannot have a guard; use `if`");
                    }
                    let pattern = self.pattern(&arm.pat)?;
                    self.emit(&pattern);
                    self.arm(&arm.body, target)?;
                }
                self.emit("end");
            }
            (_, Some(target)) => self.assign(target, statement)?,
            (Expr::Assign(assignment), _) => {
                let path = self.path(&assignment.left)?;
                self.statement(&assignment.right, Some(&Target::Signal(path, &assignment.left)))?;
            }
            (Expr::ForLoop(repeat), _) => self.repeat(repeat)?,
            (Expr::Macro(call), _) => self.call(&call.mac)?,
            _ => return refuse(statement, "this statement has no form in hardware"),
        }
        Ok(())
    }

    fn assign(&mut self, target: &Target, value: &Expr) -> Result<()> {
        let words = match (target, bare(value)) {
            (Target::Signal(path, signal), Expr::Struct(record)) => return self.record(path, signal, record),
            (Target::Signal(path, _), Expr::Call(call)) if is_default(call) => {
                format!("= {path} name default()")
            }
            (Target::Signal(path, _), _) => format!("= {path} {}", self.expression(value)?),
            (Target::Let(key, kind), Expr::MethodCall(call)) if call.method == "into" => {
                let Some(kind) = kind else {
                    return refuse(
                        value,
                        "the width of this is unknown: use a `let` with a type, or `Type::from`",
                    );
                };
                format!("let {key} cast {} {}", self.width_of(kind), self.expression(value)?)
            }
            (Target::Let(key, _), _) => format!("let {key} {}", self.expression(value)?),
        };
        self.emit(&words);
        Ok(())
    }

    /// Assigns a struct expression field by field.
    fn record(&mut self, path: &str, target: &Expr, record: &syn::ExprStruct) -> Result<()> {
        let text = |tokens: &dyn ToTokens| tokens.to_token_stream().to_string().replace([' ', '\n'], "");
        let target_text = text(target);
        let signal = target_text.rsplit_once(".next").map_or("", |(signal, _)| signal);
        if text(&record.fields).contains(&format!("{signal}.val()")) {
            return refuse(record, "these fields read the signal that they go to; read it in a `let` first");
        }
        if let Some(rest) = &record.rest {
            self.statement(rest, Some(&Target::Signal(path.into(), target)))?;
        }
        for field in &record.fields {
            let path = format!("{path}${}", field.member.to_token_stream());
            self.statement(&field.expr, Some(&Target::Signal(path, target)))?;
        }
        Ok(())
    }

    fn repeat(&mut self, repeat: &syn::ExprForLoop) -> Result<()> {
        let (Pat::Ident(counter), Expr::Range(syn::ExprRange { from: Some(from), to: Some(to), limits, .. })) =
            (&repeat.pat, bare(&repeat.expr))
        else {
            return refuse(&repeat.expr, "a loop is `for name in first..end`");
        };
        if self.mentions_variable(repeat.expr.to_token_stream()) {
            return refuse(&repeat.expr, "a loop's bounds cannot use a variable; put an `if` inside it");
        }
        let last = usize::from(matches!(limits, syn::RangeLimits::Closed(_)));
        let (from, to) = (self.size(quote!((#from) as usize)), self.size(quote!((#to) as usize + #last)));
        let key = self.key(&counter.ident.to_string());
        self.emit(&format!("for {key} {from} {to}"));
        self.variables.push((counter.ident.to_string(), key));
        self.block(&repeat.body, None)?;
        self.variables.pop();
        Ok(())
    }

    fn call(&mut self, call: &syn::Macro) -> Result<()> {
        match call.path.get_ident().map(ToString::to_string).as_deref() {
            Some("connect") => {
                let assignments = call.parse_body::<Connection>()?.assignments();
                assignments.iter().try_for_each(|assignment| self.statement(assignment, None))
            }
            Some("assert" | "debug_assert" | "println" | "eprintln") => Ok(()),
            _ => refuse(call, "this macro has no form in hardware"),
        }
    }

    /// The alternatives of a pattern, with `|` between them.
    fn pattern(&mut self, pattern: &Pat) -> Result<String> {
        match pattern {
            Pat::Wild(_) => Ok("default".into()),
            Pat::Lit(literal) => self.index(&literal.expr),
            Pat::Path(path) => Ok(self.constant(path)),
            Pat::Ident(name) if name.ident.to_string().starts_with(char::is_uppercase) => {
                Ok(self.constant(&name.ident))
            }
            Pat::Or(any) => {
                Ok(any.cases.iter().map(|case| self.pattern(case)).collect::<Result<Vec<_>>>()?.join("|"))
            }
            _ => refuse(pattern, "a pattern is a literal, a constant, a variant, several of those, or `_`"),
        }
    }
}

fn is_default(call: &syn::ExprCall) -> bool {
    matches!(&*call.func, Expr::Path(path) if path.path.segments.last().is_some_and(|last| last.ident == "default"))
}
