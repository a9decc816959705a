//! Makes nodes: equal ones once only, and with constants folded away.

use super::netlist::{Node, NodeId, Op, Operator, mask};
use std::collections::{BTreeMap, HashMap};

#[derive(Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    /// The names of those constants that have one.
    pub constants: BTreeMap<NodeId, String>,
    known: HashMap<(Node, Option<String>), NodeId>,
}

impl Graph {
    pub fn node(&mut self, width: usize, op: Op) -> NodeId {
        self.intern(Node { width, op }, None)
    }

    fn intern(&mut self, node: Node, name: Option<String>) -> NodeId {
        *self.known.entry((node, name)).or_insert_with_key(|(node, name)| {
            self.constants.extend(name.clone().map(|name| (self.nodes.len(), name)));
            self.nodes.push(node.clone());
            self.nodes.len() - 1
        })
    }

    /// A constant that keeps its name for as long as it keeps its value.
    pub fn named_constant(&mut self, width: usize, value: u64, name: Option<String>) -> NodeId {
        let name = name.filter(|_| value <= mask(width));
        self.intern(Node { width, op: Op::Constant(value & mask(width)) }, name)
    }

    pub fn width(&self, word: NodeId) -> usize {
        self.nodes[word].width
    }

    /// The value of a constant.
    pub fn value(&self, word: NodeId) -> Option<u64> {
        match self.nodes[word].op {
            Op::Constant(value) => Some(value),
            _ => None,
        }
    }

    pub fn constant(&mut self, width: usize, value: u64) -> NodeId {
        self.node(width, Op::Constant(value & mask(width)))
    }

    /// Cuts a word, or extends it with zeros.
    pub fn resize(&mut self, word: NodeId, width: usize) -> NodeId {
        self.slice(word, 0, width)
    }

    /// Bits beyond the word are zero.
    pub fn slice(&mut self, word: NodeId, offset: usize, width: usize) -> NodeId {
        if let (Some(value), 0) = (self.value(word), offset) {
            return self.named_constant(width, value, self.constants.get(&word).cloned());
        }
        let inside = self.width(word).saturating_sub(offset);
        if inside == 0 {
            return self.constant(width, 0);
        }
        if inside < width {
            let parts = [self.slice(word, offset, inside), self.constant(width - inside, 0)];
            return self.concat(&parts);
        }
        match self.nodes[word].op.clone() {
            _ if width == self.width(word) => word,
            Op::Constant(value) => self.constant(width, value >> offset),
            Op::Slice(whole, start) => self.slice(whole, start + offset, width),
            Op::Concat(parts) => {
                let (mut start, mut pieces) = (0, vec![]);
                for part in parts {
                    let end = start + self.width(part);
                    let (from, to) = (start.max(offset), end.min(offset + width));
                    if from < to {
                        pieces.push(self.slice(part, from - start, to - from));
                    }
                    start = end;
                }
                self.concat(&pieces)
            }
            _ => self.node(width, Op::Slice(word, offset)),
        }
    }

    fn concat(&mut self, parts: &[NodeId]) -> NodeId {
        let mut joined: Vec<NodeId> = vec![];
        for part in parts.iter().flat_map(|&part| self.parts(part)).collect::<Vec<_>>() {
            match joined.last().and_then(|&low| self.join(low, part)) {
                Some(both) => *joined.last_mut().expect("a part was joined") = both,
                None => joined.push(part),
            }
        }
        match joined[..] {
            [only] => only,
            _ => self.node(joined.iter().map(|&part| self.width(part)).sum(), Op::Concat(joined)),
        }
    }

    fn parts(&self, word: NodeId) -> Vec<NodeId> {
        match &self.nodes[word].op {
            Op::Concat(parts) => parts.clone(),
            _ => vec![word],
        }
    }

    /// Two neighbours in a concatenation as one node, if they are constants or adjacent slices.
    fn join(&mut self, low: NodeId, high: NodeId) -> Option<NodeId> {
        let (split, width) = (self.width(low), self.width(low) + self.width(high));
        match (&self.nodes[low].op, &self.nodes[high].op) {
            (&Op::Constant(low), &Op::Constant(high)) => Some(self.constant(width, low | high << split)),
            (&Op::Slice(word, start), &Op::Slice(other, next)) if word == other && next == start + split => {
                Some(self.slice(word, start, width))
            }
            _ => None,
        }
    }

    /// The bits of a word that are not plainly zero.
    fn possible_ones(&self, word: NodeId) -> u64 {
        match &self.nodes[word].op {
            Op::Constant(value) => *value,
            Op::Concat(parts) => {
                parts.iter().rev().fold(0, |ones, &part| ones << self.width(part) | self.possible_ones(part))
            }
            _ => mask(self.width(word)),
        }
    }

    pub fn not(&mut self, word: NodeId) -> NodeId {
        match self.nodes[word].op {
            Op::Constant(value) => self.constant(self.width(word), !value),
            Op::Not(inner) => inner,
            _ => self.node(self.width(word), Op::Not(word)),
        }
    }

    pub fn parity(&mut self, word: NodeId) -> NodeId {
        match self.value(word) {
            Some(value) => self.constant(1, value.count_ones().into()),
            None => self.node(1, Op::Parity(word)),
        }
    }

    /// Whether a word holds `value`, which must fit in it.
    pub fn holds(&mut self, word: NodeId, value: u64) -> NodeId {
        let value = self.constant(self.width(word), value);
        self.binary(Operator::Equal, word, value)
    }

    pub fn mux(&mut self, condition: NodeId, set: NodeId, clear: NodeId) -> NodeId {
        match (self.value(condition), self.width(set), self.value(set), self.value(clear)) {
            (Some(0), ..) => clear,
            (Some(_), ..) => set,
            (_, _, one, other) if set == clear || one.is_some() && one == other => set,
            (_, 1, Some(1), Some(0)) => condition,
            (_, 1, Some(0), Some(1)) => self.not(condition),
            (_, width, ..) => self.node(width, Op::Mux(condition, set, clear)),
        }
    }

    pub fn binary(&mut self, operator: Operator, left: NodeId, right: NodeId) -> NodeId {
        use Operator::*;
        let width = if matches!(operator, Equal | Less) { 1 } else { self.width(left) };
        let (left_ones, right_ones) = (self.possible_ones(left), self.possible_ones(right));
        let full = mask(self.width(left));
        match (operator, self.value(left), self.value(right)) {
            (_, Some(left), Some(right)) => self.constant(width, operator.apply(left, right)),
            (Add | Multiply | And | Or | Xor | Equal, Some(_), _) => self.binary(operator, right, left),
            (Add | Subtract | Or | Xor | ShiftLeft | ShiftRight, _, Some(0)) => left,
            (Multiply | Less, _, Some(0)) | (ShiftLeft | ShiftRight, Some(0), _) => self.constant(width, 0),
            (Multiply, _, Some(factor)) if factor.is_power_of_two() => {
                self.shift_left(left, factor.ilog2() as usize)
            }
            (ShiftLeft, _, Some(places)) => self.shift_left(left, places.min(64) as usize),
            (ShiftRight, _, Some(places)) => self.slice(left, places.min(64) as usize, width),
            (ShiftLeft | ShiftRight, ..) => {
                let places = self.resize(right, right_ones.ilog2() as usize + 1);
                self.node(width, Op::Binary(operator, left, places))
            }
            (And, ..) if left_ones & right_ones == 0 => self.constant(width, 0),
            (And, _, Some(kept)) if left_ones & !kept == 0 => left,
            (Or, _, Some(ones)) if ones == full => right,
            (Xor, _, Some(ones)) if ones == full => self.not(left),
            (Add | Or | Xor, ..) if left_ones & right_ones == 0 => self.interleave(left, right),
            (And | Or, ..) if left == right => left,
            (Subtract | Xor | Less, ..) if left == right => self.constant(width, 0),
            (Equal, ..) if left == right => self.constant(1, 1),
            (Equal, _, Some(value)) if value & !left_ones != 0 => self.constant(1, 0),
            (Equal, _, Some(1)) if full == 1 => left,
            (Equal, _, Some(0)) if full == 1 => self.not(left),
            (Less, _, Some(limit)) if left_ones < limit => self.constant(1, 1),
            (Less, Some(limit), _) if right_ones <= limit => self.constant(1, 0),
            _ => self.node(width, Op::Binary(operator, left, right)),
        }
    }

    fn shift_left(&mut self, word: NodeId, places: usize) -> NodeId {
        let width = self.width(word);
        if places == 0 {
            return word;
        }
        if places >= width {
            return self.constant(width, 0);
        }
        let parts = [self.constant(places, 0), self.slice(word, 0, width - places)];
        self.concat(&parts)
    }

    /// The union of two words that have no bit in common: Rust's way to write a concatenation.
    fn interleave(&mut self, left: NodeId, right: NodeId) -> NodeId {
        let ones = self.possible_ones(left);
        let owners: Vec<_> =
            (0..self.width(left)).map(|bit| if ones >> bit & 1 == 1 { left } else { right }).collect();
        let (mut offset, mut parts) = (0, vec![]);
        for run in owners.chunk_by(PartialEq::eq) {
            parts.push(self.slice(run[0], offset, run.len()));
            offset += run.len();
        }
        self.concat(&parts)
    }

    /// A word with the bit at a constant index replaced.
    pub fn replace_bit(&mut self, word: NodeId, index: usize, bit: NodeId) -> NodeId {
        let width = self.width(word);
        if index >= width {
            return word;
        }
        let below = (index > 0).then(|| self.slice(word, 0, index));
        let above = (index + 1 < width).then(|| self.slice(word, index + 1, width - index - 1));
        self.concat(&[below, Some(bit), above].into_iter().flatten().collect::<Vec<_>>())
    }
}
