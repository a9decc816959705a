//! A program as it is written.

use std::fmt;

/// What is wrong, and on which line.
#[derive(Debug)]
pub struct Fault {
    pub line: usize,
    pub cause: String,
}

pub type Checked<T> = Result<T, Fault>;

pub fn fault<T>(line: usize, cause: impl fmt::Display) -> Checked<T> {
    Err(Fault { line, cause: cause.to_string() })
}

#[derive(Clone, Debug, PartialEq)]
pub enum Expression {
    /// In bytes, nanoseconds and bytes per nanosecond.
    Number(f64),
    Name(String),
    /// Of an array, at the event's hop.
    Element(String),
    /// A function, or an operator by its sign.
    Call(String, Vec<Expression>),
}

#[derive(Clone, Debug)]
pub enum Action {
    Let(String, Expression),
    /// To a name or an element.
    Assign(Expression, Expression),
    CancelTimer,
    /// Each condition with its line and its block, and the block for when none holds.
    If(Vec<(usize, Expression, Block)>, Block),
}

#[derive(Clone, Debug)]
pub struct Statement {
    pub line: usize,
    pub action: Action,
}

pub type Block = Vec<Statement>;

#[derive(Clone, Debug)]
pub struct Definition {
    pub line: usize,
    pub name: String,
    pub value: Expression,
}

#[derive(Clone, Debug, Default)]
pub struct Preset {
    pub line: usize,
    pub profiles: Vec<String>,
    pub parameters: Vec<Definition>,
    /// Keys of the scenario, each with its line and its value.
    pub keys: Vec<(usize, String, String)>,
}

#[derive(Debug, Default)]
pub struct Source {
    pub parameters: Vec<Definition>,
    /// With the length of each array.
    pub states: Vec<(Definition, Option<usize>)>,
    pub presets: Vec<Preset>,
    /// Each with its line and its event.
    pub handlers: Vec<(usize, String, Block)>,
    /// It had `on size`, which is now a part of `on credit`.
    pub is_sized: bool,
}

impl Expression {
    pub fn call(name: &str, arguments: impl Into<Vec<Self>>) -> Self {
        Self::Call(name.into(), arguments.into())
    }

    pub fn name(name: &str) -> Self {
        Self::Name(name.into())
    }

    /// Whether a name or an array that `wanted` picks occurs.
    pub fn mentions(&self, wanted: &impl Fn(&str) -> bool) -> bool {
        match self {
            Self::Number(_) => false,
            Self::Name(name) | Self::Element(name) => wanted(name),
            Self::Call(_, arguments) => arguments.iter().any(|argument| argument.mentions(wanted)),
        }
    }
}

/// Every statement, with those inside others.
pub fn statements(block: &Block) -> Vec<&Action> {
    let mut all = Vec::new();
    for Statement { action, .. } in block {
        all.push(action);
        if let Action::If(arms, otherwise) = action {
            all.extend(arms.iter().map(|arm| &arm.2).chain([otherwise]).flat_map(statements));
        }
    }
    all
}

pub fn reads(block: &Block, name: &str) -> bool {
    let mentions = |expression: &Expression| expression.mentions(&|own| own == name);
    statements(block).into_iter().any(|action| match action {
        Action::Let(_, value) | Action::Assign(_, value) => mentions(value),
        Action::If(arms, _) => arms.iter().any(|arm| mentions(&arm.1)),
        Action::CancelTimer => false,
    })
}

pub fn may_set(block: &Block, name: &str) -> bool {
    statements(block).into_iter().any(|action| {
        matches!(action, Action::Assign(Expression::Name(own) | Expression::Element(own), _) if own == name)
    })
}

pub fn always_sets(block: &Block, name: &str) -> bool {
    block.iter().any(|statement| match &statement.action {
        Action::Assign(Expression::Name(own), _) => own == name,
        Action::If(arms, otherwise) => {
            arms.iter().map(|arm| &arm.2).chain([otherwise]).all(|block| always_sets(block, name))
        }
        _ => false,
    })
}

/// Whether any `let` in the block has this name.
pub fn declares(block: &Block, name: &str) -> bool {
    block.iter().any(|statement| match &statement.action {
        Action::Let(own, _) => own == name,
        Action::If(arms, otherwise) => {
            arms.iter().map(|arm| &arm.2).chain([otherwise]).any(|block| declares(block, name))
        }
        _ => false,
    })
}
