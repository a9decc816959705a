//! The jobs of `traffic.pattern = collective`: what each does, and on which hosts.

use super::keys::MOST_FLOWS;
use super::traffic::Traffic;
use super::{Entry, Settings, nodes};
use anyhow::{Context, Result, ensure};
use rnic_cc_fabric::collective::{Collective, Job};
use rnic_cc_fabric::random::{Purpose, Random};
use rnic_cc_fabric::topology::Network;
use std::collections::BTreeSet;
use std::path::Path;

const TABLE: &str = "collective.";
/// A `[[job]]` has these without the table's name, and `bytes` for `traffic.bytes`.
pub const KEYS: &[&str] = &[
    "collective.kind",
    "collective.ranks",
    "collective.placement",
    "collective.hosts",
    "collective.channels",
    "collective.qps",
    "collective.chunk",
    "collective.depth",
    "collective.iterations",
    "collective.compute",
    "collective.start",
];
const KINDS: [(&str, Collective); 5] = [
    ("all-reduce", Collective::RingAllReduce),
    ("tree-all-reduce", Collective::TreeAllReduce),
    ("all-gather", Collective::AllGather),
    ("reduce-scatter", Collective::ReduceScatter),
    ("all-to-all", Collective::AllToAll),
];

pub fn collective_name(collective: Collective) -> &'static str {
    KINDS.iter().find(|own| own.1 == collective).expect("every collective has a name").0
}

/// The scenario's settings under each `[[job]]`, or as they are if it has none.
fn settings_of_jobs(settings: &Settings) -> Result<Vec<Settings>> {
    let names: Vec<_> = KEYS.iter().map(|key| &key[TABLE.len()..]).chain(["bytes"]).collect();
    let mut jobs = Vec::new();
    for table in settings.tables("job") {
        table.check(&names)?;
        let entries = table.entries.iter().map(|entry| Entry {
            key: if entry.key == "bytes" { "traffic.bytes".into() } else { format!("{TABLE}{}", entry.key) },
            ..entry.clone()
        });
        let mut own = settings.clone();
        own.layer(&entries.collect::<Vec<_>>(), Path::new(""))?;
        jobs.push(own);
    }
    Ok(if jobs.is_empty() { vec![settings.clone()] } else { jobs })
}

fn listed_hosts(settings: &Settings, network: &Network) -> Result<Vec<usize>> {
    let (mut hosts, mut seen) = (Vec::new(), BTreeSet::new());
    for item in settings.list("collective.hosts") {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        let range = nodes::host(network, first)?..=nodes::host(network, last)?;
        ensure!(!range.is_empty(), "the range {item} runs backwards");
        for host in range.filter(|&node| !network.is_switch[node]) {
            ensure!(seen.insert(host), "{} is listed twice", network.name(host));
            hosts.push(host);
        }
    }
    Ok(hosts)
}

/// Runs of hosts that share a server.
pub fn by_server(network: &Network, hosts: &[usize]) -> Vec<Vec<usize>> {
    let together =
        |&a: &usize, &b: &usize| network.server_of(a).is_some_and(|own| network.server_of(b) == Some(own));
    hosts.chunk_by(together).map(<[usize]>::to_vec).collect()
}

/// Adds their flows. Listed hosts may be shared. The other jobs take, in turn, from the hosts that are left.
pub fn add(settings: &Settings, traffic: &mut Traffic) -> Result<()> {
    let (network, jobs) = (traffic.plan.network().clone(), settings_of_jobs(settings)?);
    let lists =
        jobs.iter().map(|job| listed_hosts(job, &network).with_context(|| job.cite("collective.hosts")));
    let lists = lists.collect::<Result<Vec<_>>>()?;
    let mut taken: BTreeSet<_> = lists.iter().flatten().copied().collect();
    // Jobs that give neither hosts nor ranks divide the rest evenly.
    let unlisted = || jobs.iter().zip(&lists).filter(|(_, list)| list.is_empty());
    let ranks = || unlisted().map(|(job, _)| job.get("collective.ranks") as usize);
    let left = network.hosts().count().saturating_sub(taken.len() + ranks().sum::<usize>());
    let share = left / ranks().filter(|&ranks| ranks == 0).count().max(1);
    let mut random = Random::new(settings.get("seed"), Purpose::Placement);
    for (number, (own, list)) in jobs.iter().zip(&lists).enumerate() {
        let free = || network.hosts().filter(|host| !taken.contains(host)).collect();
        let (mut hosts, all) = if list.is_empty() { (free(), share) } else { (list.clone(), list.len()) };
        match own.text("collective.placement").as_str() {
            "random" => random.shuffle(&mut hosts),
            "random-servers" => {
                let mut servers = by_server(&network, &hosts);
                random.shuffle(&mut servers);
                hosts = servers.concat();
            }
            _ => {}
        }
        let ranks = own.given("collective.ranks").map_or(all, |ranks| ranks as usize);
        ensure!(
            (2..=hosts.len()).contains(&ranks),
            "job {number} needs {} hosts, with {}, but has {}",
            ranks.max(2),
            own.cite("collective.ranks"),
            if ranks < 2 { ranks } else { hosts.len() }
        );
        taken.extend(&hosts[..ranks]);
        let (servers, count) = (by_server(&network, &hosts[..ranks]), |key| own.get(key) as usize);
        let widest = servers.iter().map(Vec::len).max().unwrap_or(1);
        let job = Job {
            collective: KINDS[count("collective.kind")].1,
            channels: own.given("collective.channels").map_or(widest, |channels| channels as usize),
            servers,
            bytes: own.get("traffic.bytes"),
            qps: count("collective.qps"),
            chunk_bytes: own.get("collective.chunk"),
            depth: count("collective.depth"),
            iterations: count("collective.iterations"),
            compute_ns: own.get("collective.compute"),
            start_ns: own.get("collective.start"),
        };
        ensure!(
            job.max_flows() + traffic.plan.flows().len() as u128 <= MOST_FLOWS as u128,
            "job {number} brings the flows to more than {MOST_FLOWS}, with {ranks} ranks, {} and {}",
            own.cite("collective.qps"),
            own.cite("collective.iterations")
        );
        let sizes = || {
            format!("job {number}, with {} and {}", own.cite("traffic.bytes"), own.cite("collective.chunk"))
        };
        let (mut schedule, first) = (job.schedule().with_context(sizes)?, traffic.plan.flows().len());
        // A QP keeps its path from one iteration to the next.
        schedule.flows.iter_mut().for_each(|(flow, qp)| traffic.draw_port(flow, *qp));
        for (flow, _) in (0..job.iterations).flat_map(|_| &schedule.flows) {
            traffic.add(*flow).with_context(|| format!("job {number}"))?;
        }
        traffic.jobs.push(job.link(&schedule, first, &mut traffic.triggers).with_context(sizes)?);
    }
    Ok(())
}
