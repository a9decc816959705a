//! The network of a scenario: a built-in shape, or a topology file.

use super::keys::{MOST_DELAY_NS, MOST_LINK_KBPS};
use super::text::{Line, TextFile};
use super::{Settings, htsim, simai};
use crate::units::{TRILLION, Unit};
use anyhow::{Context, Result, ensure};
use rnic_cc_fabric::topology::{Dragonfly, Link, Network, Rail, Shape};

pub const MOST_HOSTS: usize = 16_384;
pub const MOST_SWITCHES: usize = 4_096;
pub const MOST_LINKS: usize = 131_072;
const LEAST_LINK_KBPS: u64 = 1_000;
const STAR_SENDERS: u64 = 4;
/// Those that only a rail topology has.
pub const RAIL_KEYS: &[&str] = &[
    "topology.servers",
    "topology.rails",
    "topology.servers_per_leaf",
    "topology.planes",
    "link.server_rate",
    "link.server_delay",
];
const HEADING: &str = "nodes switches links";

pub fn build(settings: &Settings, warnings: &mut Vec<String>) -> Result<(Network, Option<Dragonfly>)> {
    let count = |key| settings.get(key) as usize;
    let link = Link {
        rate_kbps: settings.get("link.rate"),
        delay_ns: settings.get("link.delay"),
        loss: settings.get("link.loss") as f64 / TRILLION as f64,
    };
    let uplink = Link { rate_kbps: settings.given("link.uplink_rate").unwrap_or(link.rate_kbps), ..link };
    let network = match settings.text("topology.kind").as_str() {
        "star" => {
            let senders = settings.given("traffic.senders").or(simai::gpus(settings).map(|gpus| gpus - 1));
            let senders = senders.unwrap_or(STAR_SENDERS) as usize;
            let receiver =
                matches!(settings.text("traffic.pattern").as_str(), "incast" | "messages" | "file");
            let bystander =
                settings.text("traffic.pattern") == "incast" && settings.get("traffic.victim") > 0;
            Network::star(senders + usize::from(receiver) + usize::from(bystander), link)
        }
        "leaf-spine" => {
            let keys = ["topology.leaves", "topology.spines", "topology.hosts_per_leaf"];
            let [leaves, spines, each] = keys.map(count);
            ensure!(
                leaves * each <= MOST_HOSTS && leaves * (each + spines) <= MOST_LINKS,
                "{} make more than {MOST_HOSTS} hosts or {MOST_LINKS} links",
                keys.map(|key| settings.cite(key)).join(", ")
            );
            Network::leaf_spine(leaves, spines, each, link, uplink)
        }
        "fat-tree" => {
            ensure!(count("topology.k").is_multiple_of(2), "{} is odd", settings.cite("topology.k"));
            Network::fat_tree(count("topology.k"), link, uplink)
        }
        "rail" => rail(settings, link, uplink)?,
        "dragonfly" => {
            let keys = [
                "topology.groups",
                "topology.leaves",
                "topology.spines",
                "topology.hosts_per_leaf",
                "topology.global_links",
            ];
            let [groups, leaves, spines, hosts_per_leaf, global_links] = keys.map(count);
            let shape = Shape { groups, leaves, spines, hosts_per_leaf, global_links };
            ensure!(
                shape.hosts() <= MOST_HOSTS
                    && shape.switches() <= MOST_SWITCHES
                    && shape.links() <= MOST_LINKS,
                "{} make more than {MOST_HOSTS} hosts, {MOST_SWITCHES} switches or {MOST_LINKS} links",
                keys.map(|key| settings.cite(key)).join(", ")
            );
            let (network, dragonfly) = Network::dragonfly(shape, link, uplink);
            return Ok((network, Some(dragonfly)));
        }
        _ => {
            let file = settings.file("topology.file");
            let file =
                file.with_context(|| format!("{} needs topology.file", settings.cite("topology.kind")))?;
            if htsim::recognises(file) {
                htsim::network(file, link.loss)?
            } else {
                read(file, link.loss, warnings)?
            }
        }
    };
    Ok((network, None))
}

fn rail(settings: &Settings, link: Link, uplink: Link) -> Result<Network> {
    let keys = [
        "topology.servers",
        "topology.rails",
        "topology.servers_per_leaf",
        "topology.spines",
        "topology.planes",
    ];
    let [servers, rails, each, spines, planes] = keys.map(|key| settings.get(key) as usize);
    let shape =
        Rail { servers, rails, servers_per_leaf: if each == 0 { servers } else { each }, spines, planes };
    ensure!(
        shape.hosts() <= MOST_HOSTS && shape.switches() <= MOST_SWITCHES && shape.links() <= MOST_LINKS,
        "{} make more than {MOST_HOSTS} hosts, {MOST_SWITCHES} switches or {MOST_LINKS} links",
        keys.map(|key| settings.cite(key)).join(", ")
    );
    let delay_ns = settings.get("link.server_delay");
    let server_link =
        settings.given("link.server_rate").map(|rate_kbps| Link { rate_kbps, delay_ns, loss: 0.0 });
    Ok(Network::rail(shape, link, uplink, server_link))
}

/// The file and the line that say how many nodes there are, if the topology is a file's.
pub fn heading_place(settings: &Settings) -> Option<String> {
    let file = settings.file("topology.file").filter(|_| settings.text("topology.kind") == "file")?;
    file.rows().next().or(file.lines().next()).map(|line| line.place())
}

/// A link whose error rate is 0 takes `loss`, as in the HPCC simulator.
fn read(file: &TextFile, loss: f64, warnings: &mut Vec<String>) -> Result<Network> {
    let mut lines = file.rows();
    let heading = lines.next().ok_or_else(|| file.empty(HEADING))?;
    let [nodes, in_servers, switches, links] = match heading.fields[..] {
        // PowerTCP's third count says how many of the switches are ToRs.
        [nodes, switches, links] | [nodes, switches, _, links] => [nodes, "0", switches, links],
        // SimAI gives the GPUs of a server and their type, and counts the NVSwitches apart.
        [nodes, _, in_servers, switches, links] | [nodes, _, in_servers, switches, links, _] => {
            [nodes, in_servers, switches, links]
        }
        _ => return Err(heading.mismatch(HEADING)),
    };
    let nodes = heading.whole("the count of nodes", nodes, 2..=(MOST_HOSTS + MOST_SWITCHES) as u64)? as usize;
    let max_switches = MOST_SWITCHES.min(nodes - 2) as u64;
    let in_servers = heading.whole("the count of NVSwitches", in_servers, 0..=max_switches)?;
    let switches =
        in_servers + heading.whole("the count of switches", switches, 0..=max_switches - in_servers)?;
    let links = heading.whole("the count of links", links, 1..=MOST_LINKS as u64)? as usize;
    let switches = switches as usize;
    if nodes - switches > MOST_HOSTS {
        return Err(heading.error(format_args!("there are more than {MOST_HOSTS} hosts")));
    }
    let mut is_switch = vec![false; nodes];
    let (mut listed, mut first_listed) = (0, None);
    while listed < switches {
        // Of the lines after the list, none is all digits.
        let is_list = |line: &Line| listed == 0 || line.fields.concat().bytes().all(|b| b.is_ascii_digit());
        let Some(line) = lines.next().filter(is_list) else { break };
        for text in &line.fields {
            if std::mem::replace(&mut is_switch[node(&line, text, nodes)?], true) {
                return Err(line.error(format_args!("switch {text} is listed twice")));
            }
        }
        first_listed.get_or_insert(node(&line, line.fields[0], nodes)?);
        listed += line.fields.len();
    }
    if listed != switches {
        return Err(
            heading.error(format_args!("the count of switches is {switches}, but {listed} are listed"))
        );
    }
    // SimAI lists the NVSwitches first, and numbers them in a row.
    let in_servers = first_listed.map_or(0..0, |first| first..first + in_servers as usize);
    if !in_servers.clone().all(|node| is_switch.get(node) == Some(&true)) {
        return Err(heading.error("the NVSwitches have to be listed first, and numbered in a row"));
    }
    let mut network = Network::new(is_switch);
    if !in_servers.is_empty() {
        network.server_switches = in_servers;
    }
    warnings.extend(heading.counted(links, "links", lines, |line| connect(&mut network, line, loss))?);
    Ok(network)
}

pub fn node(line: &Line, text: &str, nodes: usize) -> Result<usize> {
    let last = nodes - 1;
    let node = text.parse::<i128>().or_else(|_| Unit::Count.parse(text).map(i128::from));
    let node = node.map_err(|_| line.error(format_args!("expected a node, not {text:?}")))?;
    let known = usize::try_from(node).ok().filter(|&node| node < nodes);
    known.ok_or_else(|| {
        line.error(format_args!("node {node} does not exist: the topology has nodes 0 to {last}"))
    })
}

/// In kb/s, if the text is a number of bits a second, with or without `bps`.
pub fn bare_rate(text: &str) -> Option<u64> {
    let bits: f64 = text.trim_end_matches("bps").trim_end_matches("b/s").parse().ok()?;
    (bits >= 0.0).then(|| (bits / 1e3).round() as u64)
}

fn connect(network: &mut Network, line: &Line, loss: f64) -> Result<()> {
    let [a, b, rate, delay, error_rate] = line.columns("node node rate delay error_rate")?;
    let nodes = network.is_switch.len();
    let (a, b) = (node(line, a, nodes)?, node(line, b, nodes)?);
    if a == b {
        return Err(line.error(format_args!("the link has node {a} at both ends")));
    }
    // As in ns-3, a bare rate is in bits a second and a bare delay in seconds.
    let is_bare = |text: &str| text.parse::<f64>().is_ok();
    let rate = &bare_rate(rate)
        .filter(|&kbps| kbps >= LEAST_LINK_KBPS)
        .map_or(rate.to_owned(), |kbps| format!("{kbps}kbps"));
    let delay = &if is_bare(delay) { format!("{delay}s") } else { delay.to_owned() };
    let quantity = |name: &str, unit: Unit, text: &str, least: u64, most: u64| {
        let value = unit.parse(text).map_err(|error| line.error(error))?;
        let range = || format!("{name} takes {} to {}, not {text}", unit.show(least), unit.show(most));
        Some(value).filter(|value| (least..=most).contains(value)).ok_or_else(|| line.error(range()))
    };
    let own_loss = line.decimal("the error rate", error_rate, 1.0)?;
    let link = Link {
        rate_kbps: quantity("a link", Unit::Kbps, rate, LEAST_LINK_KBPS, MOST_LINK_KBPS)?,
        delay_ns: quantity("the delay", Unit::Nanoseconds, delay, 0, MOST_DELAY_NS)?,
        loss: if own_loss > 0.0 { own_loss } else { loss },
    };
    network.connect(a, b, link);
    Ok(())
}
