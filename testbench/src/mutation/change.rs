//! The ways in which one node of a netlist is made wrong.

use rnic_cc::export::netlist::{Netlist, Node, NodeId, Op, Operator};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// `+` and `-`, `&` and `|`, `<<` and `>>` change places; `^` becomes `|`, `*` `+`, and `<` `<=`.
    SwapOperator,
    /// A condition, a comparison or a parity is inverted, or a `!` is lost.
    Invert,
    /// A condition always holds.
    StuckSet,
    /// A condition never holds.
    StuckClear,
    /// The lowest bit of a constant operand flips.
    FlipConstant,
}

impl Change {
    pub const ALL: [Self; 5] =
        [Self::SwapOperator, Self::Invert, Self::StuckSet, Self::StuckClear, Self::FlipConstant];

    pub fn fits(self, netlist: &Netlist, node: NodeId) -> bool {
        self.changed(&netlist.nodes, node).is_some()
    }

    /// # Panics
    /// If the change does not fit the node.
    pub fn apply(self, netlist: &mut Netlist, node: NodeId) {
        let (op, operand) = self.changed(&netlist.nodes, node).expect("the change fits");
        netlist.nodes.extend(operand);
        netlist.nodes[node].op = op;
    }

    /// The node's new operation, and the new last node if the operation needs one.
    fn changed(self, nodes: &[Node], node: NodeId) -> Option<(Op, Option<Node>)> {
        use Operator::*;
        let new = nodes.len();
        let inverse = |op| (Op::Not(new), Some(Node { width: 1, op }));
        let flipped = |operand: NodeId| match nodes[operand] {
            Node { width, op: Op::Constant(value) } => Some(Node { width, op: Op::Constant(value ^ 1) }),
            _ => None,
        };
        let with = |operand, op| flipped(operand).map(|constant| (op, Some(constant)));
        Some(match (self, nodes[node].op.clone()) {
            (Self::SwapOperator, Op::Binary(Less, left, right)) => inverse(Op::Binary(Less, right, left)),
            (Self::SwapOperator, Op::Binary(operator, left, right)) => {
                let other = match operator {
                    Add => Subtract,
                    Subtract | Multiply => Add,
                    And | Xor => Or,
                    Or => And,
                    ShiftLeft => ShiftRight,
                    ShiftRight => ShiftLeft,
                    Equal | Less => return None,
                };
                (Op::Binary(other, left, right), None)
            }
            (Self::Invert, op @ (Op::Binary(Equal | Less, ..) | Op::Parity(_))) => inverse(op),
            (Self::Invert, Op::Mux(condition, set, clear)) => (Op::Mux(condition, clear, set), None),
            (Self::Invert, Op::Not(kept))
            | (Self::StuckSet, Op::Mux(_, kept, _))
            | (Self::StuckClear, Op::Mux(_, _, kept)) => (Op::Slice(kept, 0), None),
            (Self::FlipConstant, Op::Binary(operator, left, right)) => {
                with(right, Op::Binary(operator, left, new))
                    .or(with(left, Op::Binary(operator, new, right)))?
            }
            (Self::FlipConstant, Op::Mux(condition, set, clear)) => {
                with(set, Op::Mux(condition, new, clear)).or(with(clear, Op::Mux(condition, set, new)))?
            }
            _ => return None,
        })
    }
}
