//! The fabric, coloured by load: as links between tiers while it is small, and as a grid of ports when it is not.

use super::Report;
use crate::chart::{self, Legend, WIDTH};
use std::collections::VecDeque;
use std::fmt::Write;

const MAX_DRAWN_LINKS: usize = 300;
/// Of a tier's grid. A cell that stands for several ports shows the busiest.
const MAX_COLUMNS: usize = 128;
const MAX_ROWS: usize = 32;
/// As many as the style sheet has colours for.
const SHADES: usize = 5;
const LEFT_PX: f64 = 72.0;
const SPAN_PX: f64 = WIDTH - LEFT_PX - 20.0;
const TIER_PX: f64 = 90.0;
/// The width of a node's number.
const LABEL_PX: f64 = 22.0;

fn shade(utilization: f64) -> usize {
    ((utilization * SHADES as f64) as usize).min(SHADES - 1)
}

impl Report<'_> {
    /// The nodes by their distance from the nearest host, and by their tier's name; the farthest first. The switches
    /// inside servers come below the hosts.
    fn tiers(&self) -> Vec<Vec<usize>> {
        let network = self.scenario.plan.network();
        let mut levels: Vec<_> =
            network.is_switch.iter().map(|&is_switch| (!is_switch).then_some(1)).collect();
        network.server_switches.clone().for_each(|node| levels[node] = Some(0));
        let mut frontier: VecDeque<_> = network.hosts().collect();
        while let Some(node) = frontier.pop_front() {
            for wire in network.wires_of(node) {
                if levels[wire.to].is_none() {
                    levels[wire.to] = levels[node].map(|level| level + 1);
                    frontier.push_back(wire.to);
                }
            }
        }
        let mut nodes: Vec<_> = (0..levels.len()).filter(|&node| !network.ports[node].is_empty()).collect();
        let key = |&node: &usize| (std::cmp::Reverse(levels[node]), network.tier(node).0);
        nodes.sort_by_key(key);
        nodes.chunk_by(|a, b| key(a) == key(b)).map(<[usize]>::to_vec).collect()
    }

    pub(super) fn fabric_map(&self) -> String {
        let percent = |shade: usize| 100 * shade / SHADES;
        let legend: Legend = (0..SHADES)
            .map(|shade| (format!("heat{shade}"), format!("{} to {}%", percent(shade), percent(shade + 1))))
            .collect();
        let ((body, height_px), caption) = match self.scenario.plan.network().wires.len() / 2 {
            ..=MAX_DRAWN_LINKS => {
                (self.draw_links(), "Each link, by the use of its busier direction over the whole run.")
            }
            _ => (
                self.draw_grids(),
                "A column for each node, and a cell for each of its ports, by their use over the whole run.",
            ),
        };
        chart::drawing(
            "Fabric by load",
            &format!("{caption} Point at one for its name."),
            &legend,
            &body,
            height_px,
        )
    }

    fn tip(&self, port: u32) -> String {
        let name = self.scenario.plan.network().port_name(port);
        format!("<title>{name} {:.0}%</title>", 100.0 * self.port_utilization(port))
    }

    fn busiest(&self, ports: impl IntoIterator<Item = u32>) -> Option<u32> {
        ports.into_iter().max_by_key(|&port| self.outcome.ports[port as usize].busy_ps)
    }

    fn draw_links(&self) -> (String, f64) {
        let (network, tiers) = (self.scenario.plan.network(), self.tiers());
        let (mut places, mut links, mut nodes) =
            (vec![(0.0, 0.0); self.names.len()], String::new(), String::new());
        for (row, tier) in tiers.iter().enumerate() {
            let (y, step_px) = (24.0 + TIER_PX * row as f64, SPAN_PX / tier.len() as f64);
            let _ = write!(nodes, r#"<text x="4" y="{}">{}</text>"#, y + 4.0, network.tier(tier[0]).0);
            for (column, &node) in tier.iter().enumerate() {
                let (x, name) = (LEFT_PX + step_px * (column as f64 + 0.5), &self.names[node]);
                places[node] = (x, y);
                let _ = write!(
                    nodes,
                    r#"<circle class="ink" cx="{x:.1}" cy="{y}" r="3"><title>{name}</title></circle>"#
                );
                if column % (LABEL_PX / step_px).ceil() as usize == 0 {
                    let (y, number) = (y + if row == 0 { -8.0 } else { 16.0 }, network.tier(node).1);
                    let _ = write!(nodes, r#"<text x="{x:.1}" y="{y}" text-anchor="middle">{number}</text>"#);
                }
            }
        }
        let both = (0..network.wires.len() as u32).step_by(2);
        let mut ports: Vec<_> = both.filter_map(|port| self.busiest([port, port + 1])).collect();
        ports.sort_by_key(|&port| self.outcome.ports[port as usize].busy_ps);
        for port in ports {
            let wire = network.wires[port as usize];
            let ((x0, y0), (x1, y1)) = (places[wire.from], places[wire.to]);
            // A link within a tier is an arc.
            let (x, y) = ((x0 + x1) / 2.0, (y0 + y1) / 2.0 + if y0 == y1 { TIER_PX / 2.0 } else { 0.0 });
            let (shade, tip) = (shade(self.port_utilization(port)), self.tip(port));
            let _ = write!(
                links,
                r#"<path class="line bold heat{shade}" d="M{x0:.1} {y0}Q{x:.1} {y} {x1:.1} {y1}">{tip}</path>"#
            );
        }
        (links + &nodes, TIER_PX * tiers.len() as f64 - 36.0)
    }

    fn draw_grids(&self) -> (String, f64) {
        let (network, mut body, mut top_px) = (self.scenario.plan.network(), String::new(), 6.0);
        for tier in self.tiers() {
            let radix = tier.iter().map(|&node| network.ports[node].len()).max().unwrap_or(1);
            let (columns, each) = (tier.chunks(tier.len().div_ceil(MAX_COLUMNS)), radix.div_ceil(MAX_ROWS));
            let (width_px, rows) = (SPAN_PX / columns.len() as f64, radix.div_ceil(each));
            let height_px = (160.0 / rows as f64).min(14.0);
            let bottom_px = top_px + height_px * rows as f64;
            let _ = write!(body, r#"<text x="4" y="{}">{}</text>"#, top_px + 11.0, network.tier(tier[0]).0);
            for (column, nodes) in columns.enumerate() {
                let x = LEFT_PX + width_px * column as f64;
                for row in 0..rows {
                    let ports =
                        nodes.iter().flat_map(|&node| network.ports[node].iter().skip(row * each).take(each));
                    let Some(port) = self.busiest(ports.copied()) else { continue };
                    // A node's first ports lead down, so they are drawn at the bottom.
                    let (y, shade) =
                        (bottom_px - height_px * (row + 1) as f64, shade(self.port_utilization(port)));
                    let (width, height, tip) = (width_px - 0.6, height_px - 0.6, self.tip(port));
                    let _ = write!(
                        body,
                        r#"<path class="heat{shade}" d="M{x:.1} {y:.1}h{width:.1}v{height:.1}H{x:.1}">{tip}</path>"#
                    );
                }
                if column % (2.0 * LABEL_PX / width_px).ceil() as usize == 0 {
                    let _ = write!(
                        body,
                        r#"<text x="{x:.1}" y="{:.1}">{}</text>"#,
                        bottom_px + 13.0,
                        network.tier(nodes[0]).1
                    );
                }
            }
            top_px = bottom_px + 28.0;
        }
        (body, top_px)
    }
}
