//! Files with a flow on each line, as the HPCC simulator and its descendants read them.

use super::keys::{MOST_DURATION_NS, MOST_FLOWS, TERABYTE};
use super::text::{Line, TextFile};
use super::traffic::{Traffic, flow};
use super::{Settings, topology};
use anyhow::{Context, Result, ensure};
use rnic_cc_fabric::Flow;
use std::collections::HashMap;

/// Source ports count from here for each pair of hosts.
const FIRST_SOURCE_PORT: u16 = 10_000;
/// What the HPCC simulator's traffic generator writes.
const DEFAULT_PORT: u16 = 100;
const HPCC: &str = "src dst priority dport bytes start_seconds";
const CONWEAVE: &str = "src dst priority bytes start_seconds";
const KEY: &str = "traffic.columns";

#[derive(Clone, Copy, PartialEq)]
enum Column {
    Src,
    Dst,
    Priority,
    Port,
    Bytes,
    Packets,
    /// With the nanoseconds of its unit.
    Start(f64),
    Skipped,
}

impl Column {
    fn named(name: &str) -> Option<Self> {
        Some(match name.to_lowercase().replace("start_time", "start").as_str() {
            "src" | "source" | "sender" => Self::Src,
            "dst" | "dest" | "destination" | "receiver" => Self::Dst,
            "priority" | "prio" | "pg" => Self::Priority,
            "dport" | "dst_port" | "port" => Self::Port,
            "bytes" | "size" | "size_bytes" | "flow_size" => Self::Bytes,
            "packets" => Self::Packets,
            "start_seconds" | "start_s" | "start" | "time" => Self::Start(1e9),
            "start_ms" => Self::Start(1e6),
            "start_us" => Self::Start(1e3),
            "start_ns" => Self::Start(1.0),
            "skip" => Self::Skipped,
            _ => return None,
        })
    }
}

struct Layout {
    names: String,
    columns: Vec<Column>,
    has_header: bool,
}

impl Layout {
    /// `None` unless the names give the two hosts and a size, and nothing twice. Unknown ones are skipped.
    fn new(names: &[&str]) -> Option<Self> {
        let columns: Vec<_> =
            names.iter().map(|name| Column::named(name).unwrap_or(Column::Skipped)).collect();
        let count = |wanted: fn(&Column) -> bool| columns.iter().filter(|column| wanted(column)).count();
        let needed = [
            count(|own| *own == Column::Src),
            count(|own| *own == Column::Dst),
            count(|own| matches!(own, Column::Bytes | Column::Packets)),
        ];
        let optional = [
            count(|own| *own == Column::Priority),
            count(|own| *own == Column::Port),
            count(|own| matches!(own, Column::Start(_))),
        ];
        (needed == [1; 3] && optional.iter().all(|&count| count <= 1)).then(|| Self {
            names: names.join(" "),
            columns,
            has_header: false,
        })
    }

    /// From the key, or else a header row, or else the number of fields in the `first` flow.
    fn choose(
        file: &TextFile,
        settings: &Settings,
        first: &Line,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        if let names @ [_, ..] = &settings.list(KEY).collect::<Vec<_>>()[..] {
            let layout = Self::new(names).filter(|_| names.iter().all(|name| Column::named(name).is_some()));
            return layout.with_context(|| {
                let optional = "priority, dport, start_seconds, start_ms, start_us, start_ns and skip";
                format!("{}: name src, dst, and bytes or packets, and any of {optional}", settings.cite(KEY))
            });
        }
        if let Some((layout, header)) = file.header(first, Self::new) {
            let cells = header.cells().into_iter().zip(&layout.columns);
            let unknown = cells.filter(|&(name, &column)| column == Column::Skipped && !name.is_empty());
            let unknown: Vec<_> = unknown.map(|(name, _)| name).collect();
            let warning = || {
                format!(
                    "{}: these columns are ignored: {}; --set {KEY} names them anew",
                    header.place(),
                    unknown.join(", ")
                )
            };
            warnings.extend((!unknown.is_empty()).then(warning));
            return Ok(Self { has_header: true, ..layout });
        }
        let is_whole = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
        let names = match first.fields[..] {
            // ns3-rdma, which the HPCC simulator grew from, has a number of packets and two times here.
            [_, _, _, _, start, _]
                if start.contains('.') && start.parse().is_ok_and(|start: f64| start < 64.0) =>
            {
                return Err(first.error(format_args!(
                    "this could be `{HPCC}`, or ns3-rdma's packets, start and stop; for the second, \
                     add --set {KEY}=\"src dst priority packets start_seconds skip\""
                )));
            }
            [_, _, _, port, bytes]
                if port.parse() == Ok(DEFAULT_PORT) && is_whole(bytes) && bytes.len() > 2 =>
            {
                return Err(first.error(format_args!(
                    "this could be ConWeave's `{CONWEAVE}`, or HPCC's columns without the start; say which, \
                     as in --set {KEY}=\"src dst priority dport bytes\""
                )));
            }
            [_, _, _, _, _] => CONWEAVE,
            _ => HPCC,
        };
        Ok(Self::new(&names.split(' ').collect::<Vec<_>>()).expect("both have the hosts and a size"))
    }

    fn flow(&self, line: &Line, is_switch: &[bool], payload_bytes: u64) -> Result<Flow> {
        let fields = if self.has_header { line.cells() } else { line.fields.clone() };
        ensure!(
            fields.len() == self.columns.len(),
            "{}; --set {KEY} names other columns",
            line.mismatch(&self.names)
        );
        let host = |text| match topology::node(line, text, is_switch.len())? {
            node if is_switch[node] => Err(line.error(format_args!("node {node} is a switch"))),
            node => Ok(node),
        };
        let mut flow = Flow { udp_ports: [FIRST_SOURCE_PORT, DEFAULT_PORT], ..flow(0, 0, 0, 0) };
        for (&column, &text) in self.columns.iter().zip(&fields) {
            match column {
                Column::Src => flow.src = host(text)?,
                Column::Dst => flow.dst = host(text)?,
                Column::Priority => flow.priority = line.whole("the priority", text, 0..=7)? as u8,
                Column::Port => flow.udp_ports[1] = line.whole("the port", text, 0..=u16::MAX.into())? as u16,
                Column::Bytes => flow.bytes = line.whole("the size in bytes", text, 1..=TERABYTE)?,
                Column::Packets => {
                    flow.bytes = payload_bytes
                        * line.whole("the size in packets", text, 1..=TERABYTE / payload_bytes)?
                }
                Column::Start(unit_ns) => {
                    let name = if unit_ns == 1e9 { "the start in seconds" } else { "the start" };
                    let start = line.decimal(name, text, MOST_DURATION_NS as f64 / unit_ns)?;
                    flow.start_ns = Some((start * unit_ns).round() as u64);
                }
                Column::Skipped => {}
            }
        }
        ensure!(
            flow.src != flow.dst,
            line.error(format_args!("the flow has host {} at both ends", flow.src))
        );
        Ok(flow)
    }
}

pub fn read(file: &TextFile, settings: &Settings, traffic: &mut Traffic) -> Result<()> {
    let mut lines = file.rows().peekable();
    let top = lines.peek().cloned().ok_or_else(|| file.empty("count"))?;
    let count = match lines.next_if(|line| line.fields.len() == 1) {
        Some(heading) => {
            heading.whole("the count of flows", heading.fields[0], 1..=MOST_FLOWS as u64)? as usize
        }
        None => file.rows().count(),
    };
    ensure!(count <= MOST_FLOWS, top.error(format_args!("there are more than {MOST_FLOWS} flows")));
    let layout = Layout::choose(file, settings, lines.peek().unwrap_or(&top), &mut traffic.warnings)?;
    let (is_switch, mut flows_of_pair) = (traffic.plan.network().is_switch.clone(), HashMap::new());
    let warning = top.counted(count, "flows", lines, |line| {
        let mut flow = layout.flow(line, &is_switch, settings.get("packet.payload"))?;
        let earlier: &mut u16 = flows_of_pair.entry((flow.src, flow.dst)).or_default();
        flow.udp_ports[0] = flow.udp_ports[0].wrapping_add(*earlier);
        *earlier = earlier.wrapping_add(1);
        traffic.add(flow).map_err(|error| line.error(error))
    })?;
    traffic.warnings.extend(warning);
    Ok(())
}
