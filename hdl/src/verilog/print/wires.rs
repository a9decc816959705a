//! The expressions of one module, and the wires that hold the shared and the long ones.
//!
//! The operands of every operator are as wide as its result, or stand where Verilog does not look
//! at the context. No expression is therefore widened, and each wraps as it does in Rust.

use super::names::Names;
use crate::verilog::netlist::{Netlist, NodeId, Op, Operator, mask};
use std::collections::{BTreeMap, HashMap};

/// An operand longer than this gets a wire.
const LONGEST_OPERAND: usize = 56;

pub struct Wires<'a> {
    netlist: &'a Netlist,
    pub names: Names,
    /// Each wire's declaration follows those of its operands.
    pub declarations: Vec<String>,
    uses: HashMap<NodeId, usize>,
    /// The identifier of each named constant that has been used, by its name, width and value.
    parameters: BTreeMap<(&'a str, usize, u64), String>,
    /// The identifier that carries a node, and the bits of it that have been read.
    carried: BTreeMap<NodeId, (String, u64)>,
}

/// The range in a declaration, with the space after it.
pub fn range(width: usize) -> String {
    if width == 1 { String::new() } else { format!("[{}:0] ", width - 1) }
}

pub fn select(name: &str, offset: usize, width: usize) -> String {
    if width == 1 { format!("{name}[{offset}]") } else { format!("{name}[{}:{offset}]", offset + width - 1) }
}

pub fn literal(width: usize, value: u64) -> String {
    match (width, value) {
        (1, _) => format!("1'b{value}"),
        (_, 0..256) => format!("{width}'d{value}"),
        _ => format!("{width}'h{value:x}"),
    }
}

/// A concatenation of parts that are given the lowest first.
pub fn concatenation(mut parts: Vec<String>) -> String {
    parts.reverse();
    if parts.len() == 1 { parts.concat() } else { format!("{{{}}}", parts.join(", ")) }
}

impl<'a> Wires<'a> {
    /// `roots` are the nodes whose values the module will ask for.
    pub fn new(netlist: &'a Netlist, mut roots: Vec<NodeId>) -> Self {
        let mut uses = HashMap::new();
        while let Some(node) = roots.pop() {
            if *uses.entry(node).and_modify(|count| *count += 1).or_insert(1) == 1 {
                roots.extend(netlist.nodes[node].op.operands());
            }
        }
        Self {
            netlist,
            names: Names::default(),
            declarations: vec![],
            uses,
            parameters: BTreeMap::new(),
            carried: BTreeMap::new(),
        }
    }

    /// Names a node that the module declares itself.
    pub fn carry(&mut self, node: NodeId, wish: &str) -> String {
        let name = self.names.claim(wish);
        self.carried.insert(node, (name.clone(), 0));
        name
    }

    /// The value of a node. Wires that it needs are named after `purpose`.
    pub fn value(&mut self, node: NodeId, purpose: &str) -> String {
        let Netlist { nodes, labels, .. } = self.netlist;
        let is_plain = matches!(nodes[node].op, Op::Constant(_) | Op::Slice(..));
        if self.carried.contains_key(&node)
            || !is_plain && (self.uses[&node] > 1 || labels.contains_key(&node))
        {
            self.read(node, u64::MAX, purpose)
        } else {
            self.spell(node, purpose)
        }
    }

    /// The identifier of a node, of which `bits` are being read.
    fn read(&mut self, node: NodeId, bits: u64, purpose: &str) -> String {
        if !self.carried.contains_key(&node) {
            let purpose = self.netlist.labels.get(&node).map_or(purpose, String::as_str);
            let text = self.spell(node, purpose);
            self.declare(node, &text, purpose);
        }
        let (name, used) = self.carried.get_mut(&node).expect("the node has been declared");
        *used |= bits;
        name.clone()
    }

    fn declare(&mut self, node: NodeId, text: &str, purpose: &str) {
        let wish = self.netlist.labels.get(&node).cloned().unwrap_or_else(|| format!("{purpose}_w"));
        let name = self.carry(node, &wish);
        self.declarations.push(format!("wire {}{name} = {text};", range(self.netlist.nodes[node].width)));
    }

    /// A value in a form that binds tighter than any operator.
    fn operand(&mut self, node: NodeId, purpose: &str) -> String {
        let text = self.value(node, purpose);
        let is_primary =
            matches!(self.netlist.nodes[node].op, Op::Constant(_) | Op::Slice(..) | Op::Concat(_));
        if self.carried.contains_key(&node) {
            text
        } else if text.len() > LONGEST_OPERAND && !matches!(self.netlist.nodes[node].op, Op::Slice(..)) {
            self.declare(node, &text, purpose);
            self.read(node, u64::MAX, purpose)
        } else if is_primary {
            text
        } else {
            format!("({text})")
        }
    }

    fn spell(&mut self, node: NodeId, purpose: &str) -> String {
        let nodes = &self.netlist.nodes;
        let width = nodes[node].width;
        match nodes[node].op {
            Op::Constant(value) => match self.netlist.constants.get(&node) {
                Some(name) => self.parameter(name, width, value),
                None => literal(width, value),
            },
            Op::Net(_) => unreachable!("a module names its nets before it reads them"),
            Op::Slice(word, offset) => {
                select(&self.read(word, mask(width) << offset, purpose), offset, width)
            }
            Op::Concat(ref parts) => {
                concatenation(parts.iter().map(|&part| self.operand(part, purpose)).collect())
            }
            Op::Not(word) => match nodes[word].op {
                Op::Binary(Operator::Equal, left, right) if self.uses[&word] == 1 => {
                    self.infix(left, "!=", right, purpose)
                }
                Op::Binary(Operator::Less, left, right) if self.uses[&word] == 1 => {
                    self.infix(left, ">=", right, purpose)
                }
                _ => format!("~{}", self.operand(word, purpose)),
            },
            Op::Parity(word) => format!("^{}", self.operand(word, purpose)),
            Op::Binary(operator, left, right) => self.infix(left, sign(operator), right, purpose),
            Op::Mux(condition, set, clear) => {
                let [condition, set, clear] = [condition, set, clear].map(|node| self.operand(node, purpose));
                format!("{condition} ? {set} : {clear}")
            }
        }
    }

    /// A constant that is used at a second width has that width in its second name.
    fn parameter(&mut self, name: &'a str, width: usize, value: u64) -> String {
        let is_second = self.parameters.keys().any(|&(known, ..)| known == name);
        let wish = || if is_second { format!("{name}_W{width}") } else { name.into() };
        self.parameters.entry((name, width, value)).or_insert_with(|| self.names.claim(&wish())).clone()
    }

    /// The declarations of the named constants.
    pub fn parameters(&self) -> Vec<String> {
        let declaration = |(&(_, width, value), name): (&(&str, usize, u64), &String)| {
            format!("localparam [{}:0] {name} = {};", width - 1, literal(width, value))
        };
        self.parameters.iter().map(declaration).collect()
    }

    fn infix(&mut self, left: NodeId, sign: &str, right: NodeId, purpose: &str) -> String {
        format!("{} {sign} {}", self.operand(left, purpose), self.operand(right, purpose))
    }

    /// The runs of bits that nothing has read.
    pub fn unread(&self) -> Vec<String> {
        let mut runs = vec![];
        for (&node, (name, used)) in &self.carried {
            let width = self.netlist.nodes[node].width;
            let bits: Vec<_> = (0..width).filter(|bit| used >> bit & 1 == 0).collect();
            runs.extend(
                bits.chunk_by(|low, high| low + 1 == *high).map(|run| {
                    if run.len() == width { name.clone() } else { select(name, run[0], run.len()) }
                }),
            );
        }
        runs
    }
}

fn sign(operator: Operator) -> &'static str {
    match operator {
        Operator::Add => "+",
        Operator::Subtract => "-",
        Operator::Multiply => "*",
        Operator::And => "&",
        Operator::Or => "|",
        Operator::Xor => "^",
        Operator::ShiftLeft => "<<",
        Operator::ShiftRight => ">>",
        Operator::Equal => "==",
        Operator::Less => "<",
    }
}
