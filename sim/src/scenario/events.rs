//! The `[[event]]`s of a scenario.

use super::keys::{MOST_DURATION_NS, MOST_LINK_KBPS};
use super::tables::Table;
use super::{Entry, Settings, nodes};
use crate::units::Unit::{self, Kbps, Nanoseconds};
use anyhow::{Context, Result, bail, ensure};
use rnic_cc_fabric::failure::{Action, Failures};
use rnic_cc_fabric::topology::Network;
use std::ops::RangeInclusive;

const ACTIONS: [&str; 6] = ["down", "up", "slow", "slow_receiver", "storm", "recover"];
const MIN_RATE_KBPS: u64 = 1_000;

#[derive(Clone, Debug)]
pub struct Events {
    pub failures: Failures,
    /// Of each of its events, in words.
    pub descriptions: Vec<String>,
}

impl Events {
    pub fn new(settings: &Settings, network: &Network) -> Result<Self> {
        let has_pfc = settings.get("switch.pfc") != 0 && settings.text("link.kind") == "ethernet";
        let mut events = Vec::new();
        for table in settings.tables("event") {
            events.extend(read(table, network)?);
            ensure!(
                table.get("storm").is_none() || has_pfc,
                "{}: a storm needs Ethernet links with PFC, but there are {} and {}",
                table.origin,
                settings.cite("link.kind"),
                settings.cite("switch.pfc")
            );
        }
        events.sort_by_key(|&(at_ns, ..)| at_ns);
        let describe =
            |(at_ns, _, words): &(u64, Action, String)| format!("{words} at {}", Nanoseconds.show(*at_ns));
        Ok(Self {
            descriptions: events.iter().map(describe).collect(),
            failures: Failures {
                events: events.into_iter().map(|(at_ns, action, _)| (at_ns, action)).collect(),
                convergence_ns: settings.get("switch.convergence"),
                watchdog_ns: settings.given("switch.watchdog").filter(|_| has_pfc),
            },
        })
    }
}

fn quantity(table: &Table, key: &str, unit: Unit, range: RangeInclusive<u64>) -> Result<Option<u64>> {
    let Some(Entry { text, origin, .. }) = table.get(key) else { return Ok(None) };
    let value = unit.parse(text).with_context(|| format!("{origin}: {key}"))?;
    let [min, max] = [range.start(), range.end()].map(|&end| unit.show(end));
    ensure!(range.contains(&value), "{origin}: {key} takes {min} to {max}, not {text}");
    Ok(Some(value))
}

/// The event with its time and its words, and the one that ends it if it has a `for`.
fn read(table: &Table, network: &Network) -> Result<Vec<(u64, Action, String)>> {
    table.check(&[&["at", "for", "rate"][..], &ACTIONS].concat())?;
    let place = &table.origin;
    let [Entry { key, text, origin, .. }] =
        ACTIONS.iter().filter_map(|key| table.get(key)).collect::<Vec<_>>()[..]
    else {
        bail!("{place}: an event has exactly one of {}", ACTIONS.join(", "))
    };
    let at_ns = quantity(table, "at", Nanoseconds, 0..=MOST_DURATION_NS)?;
    let at_ns = at_ns.with_context(|| format!("{place}: an event needs a time, such as at = \"1ms\""))?;
    let rate_kbps = quantity(table, "rate", Kbps, MIN_RATE_KBPS..=MOST_LINK_KBPS)?;
    let rate_kbps = match (key.starts_with("slow"), rate_kbps) {
        (true, None) => bail!("{place}: {key} needs a rate, such as rate = \"100Gbps\""),
        (false, Some(_)) => bail!("{place}: {key} takes no rate"),
        (_, rate_kbps) => rate_kbps.unwrap_or(0),
    };
    let (name, rate) = (text.trim(), Kbps.show(rate_kbps));
    let links = || nodes::links(network, name).with_context(|| origin.clone());
    let host = || nodes::host(network, name).with_context(|| origin.clone());
    let up = || anyhow::Ok((Action::Up(links()?), format!("{name} came back")));
    let recover = || anyhow::Ok((Action::Recover(host()?), format!("{name} recovered")));
    let ((action, words), end) = match key.as_str() {
        "down" => ((Action::Down(links()?), format!("{name} went down")), Some(up()?)),
        "slow" => {
            let max_kbps = links()?.iter().map(|&port| network.wires[port as usize].link.rate_kbps).max();
            ensure!(Some(rate_kbps) < max_kbps, "{place}: {rate} is no slower than {name} runs anyway");
            ((Action::Slow(links()?, rate_kbps), format!("{name} slowed to {rate}")), Some(up()?))
        }
        "slow_receiver" => (
            (Action::SlowReceiver(host()?, rate_kbps), format!("{name} began to receive at {rate}")),
            Some(recover()?),
        ),
        "storm" => ((Action::Storm(host()?), format!("{name} began a PFC storm")), Some(recover()?)),
        "up" => (up()?, None),
        _ => (recover()?, None),
    };
    let mut events = vec![(at_ns, action, words)];
    if let Some(for_ns) = quantity(table, "for", Nanoseconds, 1..=MOST_DURATION_NS)? {
        let (action, words) = end.with_context(|| format!("{place}: {key} takes no `for`"))?;
        events.push((at_ns + for_ns, action, words));
    }
    Ok(events)
}
