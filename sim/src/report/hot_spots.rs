//! Where the congestion was: the hottest links, the flows that met on them, and the ports that began pauses.

use super::Report;
use crate::chart::page;
use crate::units::Unit::{Bytes, Nanoseconds};
use std::cmp::Reverse;
use std::collections::BTreeMap;

const LISTED_PORTS: usize = 10;
const NAMED_FLOWS: usize = 4;

impl Report<'_> {
    /// The ports of a flow's last path. `None` stands for a part that differs from packet to packet.
    pub(super) fn known_path(&self, flow: usize) -> impl Iterator<Item = Option<u32>> {
        let path = self.outcome.new_paths.get(&flow).map_or(self.scenario.plan.path(flow)[0], Vec::as_slice);
        let (near, far) =
            path.split_at(if self.scenario.is_spread() && path.len() > 2 { 1 } else { path.len() });
        near.iter().copied().map(Some).chain(far.last().into_iter().flat_map(|&last| [None, Some(last)]))
    }

    /// By utilization and peak queue together, each as a share of the greatest. Links inside servers come last.
    pub(super) fn hottest_ports(&self) -> Vec<u32> {
        let (network, counts) = (self.scenario.plan.network(), &self.outcome.ports);
        let used = (0..counts.len() as u32).filter(|&port| counts[port as usize].busy_ps > 0);
        let (inside, outside): (Vec<_>, Vec<_>) = used.partition(|&port| network.is_in_server(port));
        let mut ports = if outside.is_empty() { inside } else { outside };
        let figures = |port: u32| [counts[port as usize].busy_ps, counts[port as usize].peak_queue_bytes];
        let max = [0, 1].map(|which| ports.iter().map(|&port| figures(port)[which]).fold(1, u64::max));
        let heat =
            |port| figures(port).iter().zip(max).map(|(&own, max)| own as f64 / max as f64).sum::<f64>();
        ports.sort_by(|&a, &b| heat(b).total_cmp(&heat(a)));
        ports.truncate(LISTED_PORTS);
        ports
    }

    /// Of these flows, those that were active when the most were.
    fn colliding(&self, flows: &[usize]) -> Vec<usize> {
        let span = |&flow: &usize| {
            let own = &self.outcome.flows[flow];
            own.start_ps.map_or(0..0, |start_ps| start_ps..own.arrived_ps.unwrap_or(u64::MAX))
        };
        let spans = flows.iter().map(span).filter(|span| !span.is_empty());
        let mut edges: Vec<_> = spans.flat_map(|span| [(span.start, 1), (span.end, -1)]).collect();
        edges.sort_unstable();
        let counts = edges.into_iter().scan(0, |active, (at_ps, step)| {
            *active += step;
            Some((*active, Reverse(at_ps)))
        });
        let Reverse(peak_ps) = counts.max().unwrap_or_default().1;
        let mut flows: Vec<_> = flows.iter().copied().filter(|flow| span(flow).contains(&peak_ps)).collect();
        flows.sort_by_key(|&flow| Reverse(self.scenario.plan.flows()[flow].bytes));
        flows
    }

    pub(super) fn hottest_links(&self) -> String {
        let (plan, ports) = (&self.scenario.plan, self.hottest_ports());
        let mut crossing: BTreeMap<_, Vec<_>> = ports.iter().map(|&port| (port, Vec::new())).collect();
        for flow in 0..plan.flows().len() {
            for port in self.known_path(flow).flatten() {
                crossing.entry(port).and_modify(|flows| flows.push(flow));
            }
        }
        let rows = ports.iter().map(|&port| {
            let (counts, flows) = (self.outcome.ports[port as usize], self.colliding(&crossing[&port]));
            let named = flows.iter().take(NAMED_FLOWS).map(|&flow| {
                format!(
                    "{flow} ({} to {})",
                    self.names[plan.flows()[flow].src],
                    self.names[plan.flows()[flow].dst]
                )
            });
            let more = (flows.len() > NAMED_FLOWS).then(|| format!("and {} more", flows.len() - NAMED_FLOWS));
            let none = if self.scenario.is_spread() { "packets of many paths" } else { "only replies" };
            vec![
                plan.network().port_name(port),
                format!("{:.3}", self.port_utilization(port)),
                Bytes.round(counts.peak_queue_bytes as f64),
                counts.marks.to_string(),
                (counts.drops + counts.trims).to_string(),
                Nanoseconds.round(counts.paused_ps as f64 / 1e3),
                if flows.is_empty() { none.into() } else { named.chain(more).collect::<Vec<_>>().join(", ") },
            ]
        });
        let heading = [
            "port",
            "utilization",
            "peak queue",
            "marks",
            "drops and trims",
            "paused",
            "flows that met there",
        ];
        let rows: Vec<_> = [heading.map(String::from).into()].into_iter().chain(rows).collect();
        let caption = "By utilization and peak queue together. The flows are those that were active when the most \
                       were. ports.csv has every port.";
        if ports.is_empty() {
            String::new()
        } else {
            page::section("Hottest links", caption) + &page::table(&rows)
        }
    }

    /// For each root, the one with the most pauses first: what began them, and a row of figures.
    pub(super) fn pause_roots(&self) -> Vec<(String, Vec<String>)> {
        let (network, mut trees) = (self.scenario.plan.network(), Vec::from_iter(&self.outcome.pause_trees));
        trees.sort_by_key(|(_, tree)| Reverse(tree.pauses));
        let roots = trees.into_iter().take(LISTED_PORTS).map(|(&root, tree)| {
            let name = match tree.by_host {
                true => format!("the receiver {}", self.names[network.wires[root as usize].to]),
                false => format!("the queue of {}", network.port_name(root)),
            };
            let chain: Vec<_> = tree.longest.iter().map(|&port| network.port_name(port)).collect();
            (name, vec![tree.pauses.to_string(), tree.victims.len().to_string(), chain.join(" → ")])
        });
        roots.collect()
    }

    pub(super) fn pause_sources(&self) -> String {
        let heading = ["began at", "pauses", "ports paused", "longest chain"].map(String::from).into();
        let rows = self.pause_roots().into_iter().map(|(name, cells)| [vec![name], cells].concat());
        let rows: Vec<_> = [heading].into_iter().chain(rows).collect();
        let caption = "Each port of a chain was paused because its packets waited for the next.";
        if rows.len() == 1 {
            String::new()
        } else {
            page::section("Where pauses began", caption) + &page::table(&rows)
        }
    }
}
