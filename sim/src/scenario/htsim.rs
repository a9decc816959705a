//! The topologies (`.topo`) and connection matrices (`.cm`) of Ultra Ethernet's htsim.

use super::keys::{MOST_DELAY_NS, MOST_DURATION_NS, MOST_FLOWS, MOST_LINK_KBPS, TERABYTE};
use super::text::{Line, TextFile};
use super::topology::{MOST_HOSTS, MOST_LINKS, MOST_SWITCHES};
use super::traffic::Traffic;
use crate::units::MILLION;
use anyhow::{Result, anyhow};
use rnic_cc_fabric::Flow;
use rnic_cc_fabric::topology::{Link, Network};
use rnic_cc_fabric::workload::{Milestone, Trigger};
use std::collections::BTreeMap;

const HEADINGS: [&str; 6] = ["nodes", "tiers", "podsize", "connections", "triggers", "failures"];
/// Each key of a tier, with its least value, its most, and its default. htsim itself passes over the queues' sizes.
const TIER_KEYS: [(&str, u64, u64, Option<u64>); 9] = [
    ("downlink_speed_gbps", 1, MOST_LINK_KBPS / MILLION, None),
    ("downlink_latency_ns", 0, MOST_DELAY_NS / 2, None),
    ("switch_latency_ns", 0, MOST_DELAY_NS / 2, Some(0)),
    ("radix_down", 1, MOST_HOSTS as u64, None),
    ("radix_up", 1, MOST_HOSTS as u64, None),
    ("bundle", 1, MOST_HOSTS as u64, Some(1)),
    ("oversubscribed", 1, MOST_HOSTS as u64, Some(1)),
    ("queue_down", 0, TERABYTE, Some(0)),
    ("queue_up", 0, TERABYTE, Some(0)),
];

/// Both kinds begin with a word and its number. In the HPCC simulator's files, a line of words is a header row.
pub fn recognises(file: &TextFile) -> bool {
    file.lines().next().is_some_and(|line| {
        HEADINGS.contains(&line.fields[0].to_lowercase().as_str())
            && !line.fields.iter().any(|field| field.eq_ignore_ascii_case("links"))
    })
}

/// The three-tier fat tree or the leaf-spine of a `.topo` file.
pub fn network(file: &TextFile, loss: f64) -> Result<Network> {
    // By tier, or `None` for the heading; and by key.
    let (mut values, mut tier) = (BTreeMap::new(), None);
    for line in file.lines() {
        let [key, text] = line.columns("KEY VALUE")?;
        let key = key.to_lowercase();
        let range = match (key.as_str(), TIER_KEYS.iter().find(|own| own.0 == key)) {
            ("tier", _) => {
                tier = Some(line.whole("a tier", text, 0..=2)?);
                continue;
            }
            ("nodes" | "podsize", _) if tier.is_none() => 1..=MOST_HOSTS as u64,
            ("tiers", _) if tier.is_none() => 2..=3,
            (_, Some(&(_, least, most, _))) if tier.is_some() => least..=most,
            _ if tier.is_none() => {
                return Err(line.error(format_args!("expected Nodes, Tiers, Podsize or Tier, not {key:?}")));
            }
            _ => {
                return Err(line.error(format_args!(
                    "a tier has {}, not {key:?}",
                    TIER_KEYS.map(|own| own.0).join(", ")
                )));
            }
        };
        if values
            .insert((tier, key.clone()), (line.whole(&key, text, range)? as usize, line.number))
            .is_some()
        {
            return Err(line.error(format_args!("{key} is given twice")));
        }
    }
    let get = |tier: Option<u64>, key: &str| {
        let default =
            TIER_KEYS.iter().find(|own| own.0 == key).and_then(|own| own.3).map(|value| value as usize);
        let owner = tier.map_or("the heading".into(), |tier| format!("tier {tier}"));
        let value = values.get(&(tier, key.to_owned())).map(|own| own.0).or(default);
        value.ok_or_else(|| anyhow!("{}: {owner} has no {key}", file.name))
    };
    // How often a key's value goes into `count`.
    let times = |count: usize, things: &str, tier: Option<u64>, key: &str| {
        let (value, line) = (get(tier, key)?, values.get(&(tier, key.to_owned())).map_or(1, |own| own.1));
        let cause =
            || anyhow!("{}:{line}: {key} is {value}, which does not divide the {count} {things}", file.name);
        count.is_multiple_of(value).then(|| count / value).ok_or_else(cause)
    };
    let (hosts, has_cores) = (get(None, "nodes")?, get(None, "tiers")? == 3);
    let pods = if has_cores { times(hosts, "nodes", None, "podsize")? } else { 1 };
    let leaves = times(hosts / pods, "hosts of a pod", Some(0), "radix_down")?;
    let spines = times(get(Some(0), "radix_up")?, "uplinks of a switch of tier 0", Some(1), "bundle")?;
    let cores = if has_cores {
        times(get(Some(1), "radix_up")?, "uplinks of a switch of tier 1", Some(2), "bundle")?
    } else {
        0
    };
    let bundles = [get(Some(1), "bundle")?, get(Some(2), "bundle")?];
    for (tier, links) in
        [(1, leaves * bundles[0]), (2, pods * bundles[1])].into_iter().take(1 + usize::from(has_cores))
    {
        let radix = get(Some(tier), "radix_down")?;
        if radix != links {
            let line = values[&(Some(tier), "radix_down".to_owned())].1;
            return Err(anyhow!(
                "{}:{line}: radix_down is {radix}, but the tier below brings each switch {links} links",
                file.name
            ));
        }
    }
    let links = hosts + pods * spines * (leaves * bundles[0] + cores * bundles[1]);
    if pods * (leaves + spines) + spines * cores > MOST_SWITCHES || links > MOST_LINKS {
        return Err(anyhow!(
            "{}: there are more than {MOST_SWITCHES} switches or {MOST_LINKS} links",
            file.name
        ));
    }
    // A switch's latency is shared between the links into it and out of it.
    let link = |tier: u64| -> Result<Link> {
        let below_ns = tier.checked_sub(1).map_or(Ok(0), |below| get(Some(below), "switch_latency_ns"))?;
        let delay_ns =
            get(Some(tier), "downlink_latency_ns")? + (get(Some(tier), "switch_latency_ns")? + below_ns) / 2;
        Ok(Link {
            rate_kbps: get(Some(tier), "downlink_speed_gbps")? as u64 * MILLION,
            delay_ns: delay_ns as u64,
            loss,
        })
    };
    let mut network = Network::racks(pods * leaves, hosts / pods / leaves, (pods + cores) * spines, link(0)?);
    let (first_spine, first_core) = (hosts + pods * leaves, hosts + pods * (leaves + spines));
    network.name_tier(first_core, "core");
    let uplinks = [link(1)?, link(1 + u64::from(has_cores))?];
    for spine in 0..pods * spines {
        let below = (0..leaves).map(|leaf| (hosts + spine / spines * leaves + leaf, 0));
        for (node, level) in
            below.chain((0..cores).map(|core| (first_core + core * spines + spine % spines, 1)))
        {
            (0..bundles[level]).for_each(|_| network.connect(node, first_spine + spine, uplinks[level]));
        }
    }
    Ok(network)
}

/// A trigger of a `.cm` file, and the first line that names it.
struct Named<'a> {
    line: Line<'a>,
    trigger: Option<Trigger>,
    targets: Vec<u32>,
    sources: Vec<(u32, Milestone)>,
}

type Triggers<'a> = BTreeMap<u64, Named<'a>>;

fn named<'a, 'b>(triggers: &'b mut Triggers<'a>, line: &Line<'a>, text: &str) -> Result<&'b mut Named<'a>> {
    let unknown = || Named { line: line.clone(), trigger: None, targets: Vec::new(), sources: Vec::new() };
    Ok(triggers.entry(line.whole("a trigger's id", text, 1..=u32::MAX.into())?).or_insert_with(unknown))
}

/// The flows and the triggers of a `.cm` file.
pub fn read_matrix(file: &TextFile, traffic: &mut Traffic) -> Result<()> {
    let hosts: Vec<_> = traffic.plan.network().hosts().collect();
    let (mut counts, mut triggers) = (Vec::new(), Triggers::new());
    for line in file.lines() {
        match line.fields[0].to_lowercase().as_str() {
            "trigger" => read_trigger(&line, &mut triggers)?,
            "failure" => return Err(line.error("a link that fails is an [[event]] of the scenario")),
            word @ ("nodes" | "connections" | "triggers" | "failures") => {
                let count =
                    line.whole(word, line.columns::<2>("KEY COUNT")?[1], 0..=MOST_FLOWS as u64)? as usize;
                counts.push((word.to_owned(), count, line));
            }
            _ => {
                if let Some((_, count, line)) =
                    counts.iter().find(|own| own.0 == "nodes" && own.1 > hosts.len())
                {
                    return Err(line.error(format_args!(
                        "there are {count} nodes, but the topology has {} hosts",
                        hosts.len()
                    )));
                }
                read_connection(&line, &hosts, traffic, &mut triggers)?
            }
        }
    }
    let (flows, declared) =
        (traffic.plan.flows(), triggers.values().filter(|named| named.trigger.is_some()).count());
    for (word, count, line) in counts {
        let found = [("connections", flows.len()), ("triggers", declared), ("failures", 0)]
            .into_iter()
            .find(|own| own.0 == word);
        if let Some((_, found)) = found.filter(|own| own.1 != count) {
            return Err(line.error(format_args!("the count is {count}, but {found} {word} follow")));
        }
    }
    if flows.iter().all(|flow| flow.start_ns.is_none()) {
        return Err(anyhow!("{}: no connection has a `start`", file.name));
    }
    for (id, Named { line, trigger, targets, sources }) in triggers {
        let trigger = trigger.ok_or_else(|| line.error(format_args!("no line declares trigger {id}")))?;
        traffic.triggers.add(Trigger { targets, ..trigger }, sources)?;
    }
    Ok(())
}

fn read_connection<'a>(
    line: &Line<'a>,
    hosts: &[usize],
    traffic: &mut Traffic,
    triggers: &mut Triggers<'a>,
) -> Result<()> {
    let Some((src, dst)) = line.fields[0].split_once("->") else {
        return Err(line.error(format_args!("expected `SRC->DST` or `trigger`, not {:?}", line.fields[0])));
    };
    let host = |text| line.whole("a host", text, 0..=hosts.len() as u64 - 1).map(|host| hosts[host as usize]);
    let (mut flow, mut waits) = (Flow { start_ns: None, ..Flow::new(host(src)?, host(dst)?, 0) }, false);
    let number = traffic.plan.flows().len() as u32;
    for pair in line.fields[1..].chunks(2) {
        let &[key, text] = pair else { return Err(line.error(format_args!("{} has no value", pair[0]))) };
        match key {
            "size" => flow.bytes = line.whole("the size in bytes", text, 1..=TERABYTE)?,
            "start" => {
                flow.start_ns = Some(
                    (line.decimal("the start in microseconds", text, MOST_DURATION_NS as f64 / 1e3)? * 1e3)
                        .round() as u64,
                )
            }
            "trigger" => {
                named(triggers, line, text)?.targets.push(number);
                waits = true;
            }
            "send_done_trigger" => {
                named(triggers, line, text)?.sources.push((number, Milestone::Acknowledged))
            }
            "recv_done_trigger" => named(triggers, line, text)?.sources.push((number, Milestone::Delivered)),
            // htsim's Ultra Ethernet transport has no use for a priority either.
            "id" | "prio" => drop(line.whole(key, text, 0..=u32::MAX.into())?),
            _ => {
                let keys = "id, start, trigger, size, prio, send_done_trigger and recv_done_trigger";
                return Err(line.error(format_args!("a connection has {keys}, not {key:?}")));
            }
        }
    }
    if flow.bytes == 0 || waits == flow.start_ns.is_some() || number as usize == MOST_FLOWS {
        return Err(line.error(format_args!(
            "a connection needs a size, and a start or else a trigger; there are {MOST_FLOWS} at most"
        )));
    }
    traffic.add_on_any_path(flow).map_err(|error| line.error(error))
}

fn read_trigger<'a>(line: &Line<'a>, triggers: &mut Triggers<'a>) -> Result<()> {
    let (mut fields, mut id, mut count, mut kind) = (line.fields[1..].iter().copied(), None, None, None);
    while let Some(field) = fields.next() {
        match field {
            "id" => id = fields.next(),
            "count" => {
                count =
                    Some(line.whole("the count", fields.next().unwrap_or_default(), 1..=u32::MAX.into())?
                        as u32)
            }
            "oneshot" | "multishot" | "barrier" if kind.is_none() => kind = Some(field),
            _ => {
                return Err(
                    line.error(format_args!("a trigger has an id, a count and one kind, not {field:?}"))
                );
            }
        }
    }
    let signals = if kind == Some("barrier") { count } else { Some(1) };
    let (Some(id), Some(kind), Some(signals)) = (id, kind, signals) else {
        return Err(line.error("expected `trigger id N` with `oneshot`, `multishot` or `barrier count N`"));
    };
    let trigger = Trigger { signals, one_at_a_time: kind == "multishot", ..Trigger::new(Vec::new()) };
    match named(triggers, line, id)?.trigger.replace(trigger) {
        Some(_) => Err(line.error(format_args!("trigger {id} is declared twice"))),
        None => Ok(()),
    }
}
