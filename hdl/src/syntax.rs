//! Builds RustHDL's syntax tree from the text that `#[hdl_gen]` writes.
//!
//! The text is in prefix notation, with a space after each word. The tree has no declarations, so a
//! constant or a `let` is an assignment to [`CONSTANT`] or [`LET`] and its key. A key is a name, `@` and a
//! number.

use crate::Flat;
use rust_hdl_core::ast::{
    Verilog, VerilogBlockOrConditional, VerilogCase, VerilogConditional, VerilogExpression as Expression,
    VerilogLoop, VerilogMatch, VerilogOp, VerilogOpUnary, VerilogStatement as Statement,
};
use rust_hdl_core::prelude::{TypeDescriptor, TypeKind};

pub(crate) const CONSTANT: &str = "const ";
pub(crate) const LET: &str = "let ";

/// A value that a body can use as a constant: an integer, what a signal can carry, or a list of those.
pub trait Fixed {
    /// Adds a declaration for each scalar in it.
    #[doc(hidden)]
    fn declare(&self, key: &str, body: &mut Vec<Statement>);
}

fn declaration(key: &str, value: Expression) -> Statement {
    Statement::Assignment(Expression::Signal(format!("{CONSTANT}{key}")), value)
}

macro_rules! integers {
    ($($integer:ty),+) => {$(
        impl Fixed for $integer {
            fn declare(&self, key: &str, body: &mut Vec<Statement>) {
                body.push(declaration(key, Expression::Literal((*self as u64).into())));
            }
        }
    )+};
}

integers!(u8, u16, u32, u64, usize, i32);

impl<T: Flat> Fixed for T {
    fn declare(&self, key: &str, body: &mut Vec<Statement>) {
        let mut values = vec![];
        self.flatten(&mut values);
        declare_fields(key, &T::descriptor(), &mut values.into_iter(), body);
    }
}

fn declare_fields(
    key: &str,
    kind: &TypeDescriptor,
    values: &mut dyn Iterator<Item = u64>,
    body: &mut Vec<Statement>,
) {
    if let TypeKind::Composite(fields) = &kind.kind {
        for field in fields {
            declare_fields(&format!("{key}${}", field.fieldname), &field.kind, values, body);
        }
    } else {
        let value = Expression::Literal(values.next().unwrap_or(0).into());
        body.push(declaration(key, Expression::Cast(value.into(), crate::record::width(kind))));
    }
}

macro_rules! lists {
    ($([$($generics:tt)*] $list:ty),+) => {$(
        impl<T: Fixed, $($generics)*> Fixed for $list {
            fn declare(&self, key: &str, body: &mut Vec<Statement>) {
                for (index, element) in self.iter().enumerate() {
                    element.declare(&format!("{key}${index}"), body);
                }
            }
        }
    )+};
}

lists!([const N: usize] [T; N], [] &[T], [] Vec<T>);

/// The tree of `text`, whose widths and loop bounds are indices into `sizes`.
pub fn syntax_tree(text: &str, keys: &[&str], constants: &[&dyn Fixed], sizes: &[usize]) -> Verilog {
    let mut body = vec![];
    for (key, constant) in keys.iter().zip(constants) {
        constant.declare(key, &mut body);
    }
    body.extend(Reader { words: text.split_whitespace(), sizes }.block());
    Verilog::Combinatorial(body)
}

struct Reader<'a> {
    words: std::str::SplitWhitespace<'a>,
    sizes: &'a [usize],
}

impl<'a> Reader<'a> {
    fn word(&mut self) -> &'a str {
        self.words.next().expect("`#[hdl_gen]` writes whole statements")
    }

    fn size(&mut self) -> usize {
        self.sizes[self.word().parse::<usize>().expect("`#[hdl_gen]` writes the index of a size")]
    }

    fn block(&mut self) -> Vec<Statement> {
        self.word();
        self.rest_of_block()
    }

    fn rest_of_block(&mut self) -> Vec<Statement> {
        std::iter::from_fn(|| self.statement()).collect()
    }

    /// `None` at the end of a block.
    fn statement(&mut self) -> Option<Statement> {
        Some(match self.word() {
            "{" => Statement::Macro(self.rest_of_block()),
            "=" => Statement::Assignment(Expression::Signal(self.word().into()), *self.expression()),
            "let" => {
                Statement::Assignment(Expression::Signal(format!("{LET}{}", self.word())), *self.expression())
            }
            "if" => Statement::If(VerilogConditional {
                test: *self.expression(),
                then: self.block(),
                otherwise: VerilogBlockOrConditional::Block(self.block()),
            }),
            "match" => Statement::Match(VerilogMatch {
                test: *self.expression(),
                cases: std::iter::from_fn(|| self.case()).collect(),
            }),
            "for" => Statement::Loop(VerilogLoop {
                index: self.word().into(),
                from: self.size().into(),
                to: self.size().into(),
                block: self.block(),
            }),
            _ => return None,
        })
    }

    fn case(&mut self) -> Option<VerilogCase> {
        let pattern = self.word();
        (pattern != "end").then(|| VerilogCase { condition: pattern.into(), block: self.block() })
    }

    fn expression(&mut self) -> Box<Expression> {
        Box::new(match self.word() {
            "name" => Expression::Signal(self.word().into()),
            "literal" => Expression::Literal(match self.word() {
                bit @ ("true" | "false") => (bit == "true").into(),
                number => number.parse::<u64>().expect("`#[hdl_gen]` writes a number").into(),
            }),
            "paren" => Expression::Paren(self.expression()),
            "not" => Expression::Unary(VerilogOpUnary::Not, self.expression()),
            "all" => Expression::Unary(VerilogOpUnary::All, self.expression()),
            "any" => Expression::Unary(VerilogOpUnary::Any, self.expression()),
            "xor" => Expression::Unary(VerilogOpUnary::Xor, self.expression()),
            "get_bit" => Expression::Index(self.expression(), self.expression()),
            "replace_bit" => {
                Expression::IndexReplace(self.expression(), self.expression(), self.expression())
            }
            "get_bits" => {
                let width = self.size();
                Expression::Slice(self.expression(), width, self.expression())
            }
            "cast" => {
                let width = self.size();
                Expression::Cast(self.expression(), width)
            }
            sign => Expression::Binary(self.expression(), operator(sign), self.expression()),
        })
    }
}

fn operator(sign: &str) -> VerilogOp {
    match sign {
        "+" => VerilogOp::Add,
        "-" => VerilogOp::Sub,
        "*" => VerilogOp::Mul,
        "&&" => VerilogOp::LogicalAnd,
        "||" => VerilogOp::LogicalOr,
        "^" => VerilogOp::BitXor,
        "&" => VerilogOp::BitAnd,
        "|" => VerilogOp::BitOr,
        "<<" => VerilogOp::Shl,
        ">>" => VerilogOp::Shr,
        "==" => VerilogOp::Eq,
        "!=" => VerilogOp::Ne,
        "<" => VerilogOp::Lt,
        "<=" => VerilogOp::Le,
        ">" => VerilogOp::Gt,
        ">=" => VerilogOp::Ge,
        _ => unreachable!("`#[hdl_gen]` does not write `{sign}`"),
    }
}
