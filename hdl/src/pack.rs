//! A record as 64-bit words, for external memory. The first field takes the lowest bits of word 0.
//!
//! A body cannot walk the fields of a record, so these two blocks build their syntax trees themselves.

use crate::*;
use rust_hdl_core::ast::{
    Verilog, VerilogExpression as Expression, VerilogOp, VerilogStatement as Statement,
};

const WORD_BITS: usize = 64;

/// The words that a `T` takes.
pub const fn words_of<T: Synth>() -> usize {
    T::BITS.div_ceil(WORD_BITS)
}

/// The bits of one field that lie in one word.
struct Piece {
    field: usize,
    path: String,
    width: usize,
    word: usize,
    /// How far the field's lowest bit lies above the word's. Negative if the field began in the word before.
    shift: isize,
}

/// The path and the width of each scalar field of the signal at `path`.
fn fields(path: String, kind: TypeKind) -> Vec<(String, usize)> {
    match kind {
        TypeKind::Bits(bits) | TypeKind::Signed(bits) => vec![(path, bits)],
        TypeKind::Enum(variants) => vec![(path, variants.len().next_power_of_two().ilog2() as usize)],
        TypeKind::Composite(members) => members
            .into_iter()
            .flat_map(|member| fields(format!("{path}${}", member.fieldname), member.kind.kind))
            .collect(),
    }
}

fn pieces<T: Synth>() -> Vec<Piece> {
    let (mut pieces, mut offset) = (vec![], 0);
    for (field, (path, width)) in fields("value$val()".into(), T::descriptor().kind).into_iter().enumerate() {
        for word in offset / WORD_BITS..=(offset + width - 1) / WORD_BITS {
            let shift = offset as isize - (word * WORD_BITS) as isize;
            pieces.push(Piece { field, path: path.clone(), width, word, shift });
        }
        offset += width;
    }
    pieces
}

fn shifted(value: u64, up: isize) -> u64 {
    if up >= 0 { value << up } else { value >> -up }
}

fn number(value: usize) -> Box<Expression> {
    Box::new(Expression::Literal(value.into()))
}

/// The OR of some words, each shifted up by its number.
fn joined(parts: impl Iterator<Item = (Expression, isize)>) -> Expression {
    let shift = |(word, up): (Expression, isize)| {
        let operator = if up >= 0 { VerilogOp::Shl } else { VerilogOp::Shr };
        Expression::Binary(Box::new(word), operator, number(up.unsigned_abs()))
    };
    let or = |left, right| Expression::Binary(Box::new(left), VerilogOp::BitOr, Box::new(right));
    parts.map(shift).reduce(or).expect("every word and every field has a piece")
}

/// Lays a record out in words. It is only wires.
#[derive(LogicBlock)]
pub struct Pack<T: Flat> {
    /// The record.
    pub value: Signal<In, T>,
    /// Its [`words_of`] words.
    pub words: Vec<Signal<Out, U<64>>>,
    _pieces: Vec<Piece>,
    _schedule: Schedule,
}

impl<T: Flat> Default for Pack<T> {
    fn default() -> Self {
        let (value, words) = (Signal::default(), several(words_of::<T>()));
        Self { value, words, _pieces: pieces::<T>(), _schedule: Schedule::default() }
    }
}

impl<T: Flat> Logic for Pack<T> {
    fn update(&mut self) {
        let mut fields = vec![];
        self.value.val().flatten(&mut fields);
        self.words.iter_mut().for_each(|word| word.next = U::default());
        for &Piece { field, word, shift, .. } in &self._pieces {
            self.words[word].next = self.words[word].next | shifted(fields[field], shift);
        }
    }

    fn connect(&mut self) {
        self.words.iter_mut().for_each(Signal::connect);
    }

    fn hdl(&self) -> Verilog {
        let word = |word: usize| {
            let parts = self._pieces.iter().filter(|piece| piece.word == word).map(|piece| {
                let field = Box::new(Expression::Signal(piece.path.clone()));
                (Expression::Slice(field, WORD_BITS, number(0)), piece.shift)
            });
            Statement::Assignment(Expression::Signal(format!("words[{word}]")), joined(parts))
        };
        Verilog::Combinatorial((0..self.words.len()).map(word).collect())
    }
}

/// Undoes [`Pack`]. It is only wires.
#[derive(LogicBlock)]
pub struct Unpack<T: Flat> {
    /// Its [`words_of`] words.
    pub words: Vec<Signal<In, U<64>>>,
    /// The record.
    pub value: Signal<Out, T>,
    _pieces: Vec<Piece>,
    _schedule: Schedule,
}

impl<T: Flat> Default for Unpack<T> {
    fn default() -> Self {
        let (value, words) = (Signal::default(), several(words_of::<T>()));
        Self { value, words, _pieces: pieces::<T>(), _schedule: Schedule::default() }
    }
}

impl<T: Flat> Logic for Unpack<T> {
    fn update(&mut self) {
        let field = |pieces: &[Piece]| {
            pieces
                .iter()
                .fold(0, |bits, piece| bits | shifted(self.words[piece.word].val().get(), -piece.shift))
        };
        self.value.next = T::unflatten(&mut self._pieces.chunk_by(|a, b| a.field == b.field).map(field));
    }

    fn connect(&mut self) {
        self.value.connect();
    }

    fn hdl(&self) -> Verilog {
        let field = |pieces: &[Piece]| {
            let words = pieces
                .iter()
                .map(|piece| (Expression::Signal(format!("words[{}]", piece.word)), -piece.shift));
            let value = Expression::Slice(Box::new(joined(words)), pieces[0].width, number(0));
            Statement::Assignment(Expression::Signal(pieces[0].path.clone()), value)
        };
        Verilog::Combinatorial(self._pieces.chunk_by(|a, b| a.field == b.field).map(field).collect())
    }
}
