//! Names the operations of a netlist in a way that holds across tops, sizes and options.

use rnic_cc::Build;
use rnic_cc::export::Top;
use rnic_cc::export::netlist::{NetId, Netlist, NodeId, Op, ScopeId, Source};
use std::collections::{BTreeMap, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};

/// The instance of the event core in the full core.
const EVENT_CORE: &str = "events";

#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq, PartialOrd, Ord)]
pub struct Site {
    /// A hash of the expression down to the names of its nets, without widths, offsets or numbers.
    pub shape: u64,
    /// Which of the `count` operations of this shape, in the order of the source.
    pub index: usize,
    pub count: usize,
}

impl Site {
    /// One number that stands for the site in another process.
    pub fn digest(self) -> u64 {
        hash(self)
    }
}

pub struct Design {
    pub netlist: Netlist,
    pub sites: BTreeMap<Site, NodeId>,
    top: Top,
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl Design {
    pub fn new(top: Top, build: Build) -> Self {
        let mut design = Self { netlist: top.netlist(build), sites: BTreeMap::new(), top };
        let (mut shapes, mut alike) = (Vec::new(), HashMap::<u64, Vec<NodeId>>::new());
        for (id, node) in design.netlist.nodes.iter().enumerate() {
            let mut operands: Vec<u64> =
                node.op.operands().into_iter().map(|operand| shapes[operand]).collect();
            shapes.push(match node.op {
                Op::Constant(_) => 0,
                Op::Net(net) => hash(design.net_name(net)),
                Op::Slice(..) | Op::Concat(_) => {
                    operands.retain(|&shape| shape != 0);
                    operands.dedup();
                    if let [only] = operands[..] { only } else { hash(operands) }
                }
                ref op => {
                    let operator = if let Op::Binary(operator, ..) = op { Some(operator) } else { None };
                    let shape = hash((std::mem::discriminant(op), operator, operands));
                    alike.entry(shape).or_default().push(id);
                    shape
                }
            });
        }
        for (shape, nodes) in alike {
            let site = |index| Site { shape, index, count: nodes.len() };
            design.sites.extend(nodes.iter().enumerate().map(|(index, &node)| (site(index), node)));
        }
        design
    }

    /// The path of an instance, as it is in the full core.
    pub fn path(&self, scope: ScopeId) -> String {
        let core = (self.top == Top::Event).then_some(EVENT_CORE);
        let parts = self.netlist.scopes[scope].path.iter().map(String::as_str);
        Vec::from_iter(core.into_iter().chain(parts)).join(".")
    }

    pub fn net_name(&self, net: NetId) -> String {
        let net = &self.netlist.nets[net];
        format!("{}.{}", self.path(net.scope), net.name).trim_start_matches('.').into()
    }

    /// For each node that an output depends on: the instance that holds it, and a net that it drives.
    pub fn uses(&self) -> Vec<Option<(ScopeId, NetId)>> {
        let netlist = &self.netlist;
        let mut uses = vec![None; netlist.nodes.len()];
        for (net, _) in netlist.live_nets().into_iter().enumerate().filter(|(_, is_live)| *is_live) {
            let scope = netlist.nets[net].scope;
            let parent =
                netlist.scopes[scope].parent.filter(|_| matches!(netlist.nets[net].source, Source::Input(_)));
            let mut waiting = netlist.drivers(net);
            while let Some(node) = waiting.pop() {
                if uses[node].is_none() {
                    uses[node] = Some((parent.unwrap_or(scope), net));
                    waiting.extend(netlist.nodes[node].op.operands());
                }
            }
        }
        uses
    }

    /// The node as an expression, `depth` operations deep.
    pub fn expression(&self, node: NodeId, depth: usize) -> String {
        let inner = |node| self.expression(node, depth - 1);
        let width = self.netlist.nodes[node].width;
        match self.netlist.nodes[node].op {
            Op::Constant(value) => value.to_string(),
            Op::Net(net) => self.netlist.nets[net].name.clone(),
            Op::Slice(word, offset) => format!("{}[{offset}+:{width}]", self.expression(word, depth)),
            Op::Not(word) => format!("!{}", self.expression(word, depth)),
            _ if depth == 0 => self.netlist.labels.get(&node).map_or("…", String::as_str).into(),
            Op::Concat(ref parts) => {
                format!("{{{}}}", Vec::from_iter(parts.iter().rev().map(|&part| inner(part))).join(", "))
            }
            Op::Parity(word) => format!("^{}", inner(word)),
            Op::Binary(operator, left, right) => format!("{operator:?}({}, {})", inner(left), inner(right)),
            Op::Mux(condition, set, clear) => {
                format!("({} ? {} : {})", inner(condition), inner(set), inner(clear))
            }
        }
    }
}
