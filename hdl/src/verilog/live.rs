//! Walks a netlist from its outputs back.

use super::netlist::{NetId, Netlist, NodeId, Op};

impl Netlist {
    /// For each net, whether it is a pin or an output depends on it.
    pub fn live_nets(&self) -> Vec<bool> {
        let mut seen = vec![false; self.nodes.len()];
        let mut waiting: Vec<_> =
            self.pins.iter().flat_map(|pin| &pin.nets).map(|&net| self.nets[net].node).collect();
        while let Some(node) = waiting.pop() {
            if !std::mem::replace(&mut seen[node], true) {
                waiting.extend(match &self.nodes[node].op {
                    Op::Net(net) => self.drivers(*net),
                    op => op.operands(),
                });
            }
        }
        self.nets.iter().map(|net| seen[net.node]).collect()
    }

    /// Every node after those that it follows within a clock, or else a net on a combinational loop.
    pub fn settling_order(&self) -> Result<Vec<NodeId>, NetId> {
        let mut marks = vec![Mark::New; self.nodes.len()];
        let mut order = vec![];
        for node in 0..self.nodes.len() {
            self.settle(node, None, &mut marks, &mut order)?;
        }
        Ok(order)
    }

    fn settle(
        &self,
        node: NodeId,
        last_net: Option<NetId>,
        marks: &mut [Mark],
        order: &mut Vec<NodeId>,
    ) -> Result<(), NetId> {
        match marks[node] {
            Mark::Done => return Ok(()),
            Mark::Open => return Err(last_net.expect("every loop passes through a net")),
            Mark::New => marks[node] = Mark::Open,
        }
        let (last_net, inputs) = match &self.nodes[node].op {
            Op::Net(net) => (Some(*net), Vec::from_iter(self.immediate_driver(*net))),
            op => (last_net, op.operands()),
        };
        for input in inputs {
            self.settle(input, last_net, marks, order)?;
        }
        marks[node] = Mark::Done;
        order.push(node);
        Ok(())
    }
}

#[derive(Clone, Copy)]
enum Mark {
    New,
    Open,
    Done,
}
