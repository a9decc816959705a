//! The programs of a scenario, and which flows run them.

use super::paths::LongestPath;
use super::{Scenario, Settings};
use crate::program::{Environment, Override, Program};
use anyhow::{Result, bail, ensure};
use rnic_cc::isa::{PROGRAMS, STATE_WORDS};
use rnic_cc_fabric::Plan;
use rnic_cc_fabric::roce;
use std::collections::BTreeMap;
use std::sync::Arc;

#[derive(Clone, Debug)]
pub struct Programs {
    /// That of `cc` first.
    pub sources: Vec<Arc<Program>>,
    /// Every other flow runs `mix.cc`.
    pub mixed: bool,
    /// The first flow's.
    base_rtt_ns: u64,
}

impl Programs {
    /// Gives the transport an image for each program, line rate and base RTT, and each flow its two.
    pub fn assign(
        settings: &Settings,
        plan: &Plan,
        longest: LongestPath,
        transport: &mut roce::Settings,
    ) -> Result<Self> {
        let mixed = settings.text("mix.cc") != "off";
        let keys = &["cc", "mix.cc"][..1 + usize::from(mixed)];
        let sources: Vec<_> = keys.iter().filter_map(|key| settings.program(key).cloned()).collect();
        check(settings, &sources, keys, transport)?;
        if sources.is_empty() {
            return Ok(Self { sources, mixed, base_rtt_ns: 0 });
        }
        let base_rtts_ns = base_rtts_ns(settings, plan, longest, PROGRAMS / sources.len());
        let (profile, overrides, mut places) =
            (settings.text("profile"), settings.overrides(), BTreeMap::new());
        let programs: Vec<_> = keys.iter().map(|key| settings.program(key)).collect();
        for (flow, &base_rtt_ns) in base_rtts_ns.iter().enumerate() {
            // Nothing is marked inside a server, so the pipeline leaves such a flow at its line rate.
            let is_free = plan.is_in_server(flow) && !transport.paths.policy.selects();
            let Some(program) = programs[flow % keys.len()].filter(|_| !is_free) else {
                transport.flow_programs.push(None);
                continue;
            };
            let mut ends = [0; 2];
            for (end, path) in ends.iter_mut().zip(plan.path(flow)) {
                let link_kbps = plan.link(path[0]).rate_kbps;
                let place = *places
                    .entry((flow % keys.len(), link_kbps, base_rtt_ns))
                    .or_insert(transport.programs.len());
                if place == transport.programs.len() {
                    let image = program.image(
                        environment(plan, transport, link_kbps, base_rtt_ns),
                        &profile,
                        &overrides,
                    )?;
                    transport.programs.push(roce::Program {
                        image,
                        metered: program.is_metered(),
                        windowed: program.has_window(),
                        sized: program.is_sized(),
                    });
                }
                *end = place.try_into()?;
            }
            transport.flow_programs.push(Some(ends));
        }
        Ok(Self { sources, mixed, base_rtt_ns: base_rtts_ns[0] })
    }

    pub fn is_empty(&self) -> bool {
        self.sources.is_empty()
    }
}

/// What every packet and ACK grows by, for the field in which switches tell a meter of their queues.
pub fn meter_bytes(settings: &Settings) -> u16 {
    let is_metered =
        ["cc", "mix.cc"].iter().filter_map(|key| settings.program(key)).any(|own| own.is_metered());
    if is_metered && settings.given("meter.marked_queue").is_none() {
        settings.get("meter.bytes") as u16
    } else {
        0
    }
}

fn check(
    settings: &Settings,
    programs: &[Arc<Program>],
    keys: &[&str],
    transport: &roce::Settings,
) -> Result<()> {
    ensure!(
        keys.len() == 1 || transport.controlled,
        "{} cannot be mixed with {}",
        settings.cite("mix.cc"),
        settings.cite("cc")
    );
    if let Some(cache) = transport.cache {
        for Program { name, code, .. } in programs.iter().map(Arc::as_ref) {
            ensure!(
                cache.has_memory,
                "{} would lose the state of the program {name}",
                settings.cite("cache.memory")
            );
            ensure!(
                code.state_words == STATE_WORDS,
                "{} leaves {STATE_WORDS} words of state, and {name} needs more",
                settings.cite("cache.entries")
            );
        }
    }
    let unmetered =
        keys.iter().find(|key| !settings.program(key).is_some_and(|program| program.is_metered()));
    if let Some(key) = unmetered.filter(|_| transport.paths.policy.selects()) {
        bail!(
            "{} needs verdicts, and {} is no program with `on meter`",
            settings.cite("path.policy"),
            settings.cite(key)
        );
    }
    let known: Vec<_> = programs.iter().flat_map(|program| program.parameters()).collect();
    match settings.overrides().iter().find(|own| !known.contains(&own.name)) {
        None => Ok(()),
        Some(Override { origin, .. }) if known.is_empty() => {
            bail!("{origin}: {} has no parameters", settings.cite("cc"))
        }
        Some(Override { name, origin, .. }) => {
            bail!("{origin}: there is no parameter `{name}`; there are {}", known.join(", "))
        }
    }
}

/// By flow. A base RTT is among a program's constants, so an engine holds only `most` different ones; if flows have
/// more, each is rounded up to one of those.
fn base_rtts_ns(settings: &Settings, plan: &Plan, longest: LongestPath, most: usize) -> Vec<u64> {
    let own_ns = (0..plan.flows().len()).map(|flow| plan.base_rtt_ns(flow));
    let shared_ns = match settings.text("program.base_rtt").as_str() {
        "auto" => own_ns.max().unwrap_or(1),
        "diameter" => longest.rtt_ns,
        "path" => {
            let mut all_ns: Vec<_> = own_ns.clone().collect();
            all_ns.sort_unstable();
            all_ns.dedup();
            let each = all_ns.len().div_ceil(most);
            let rounded = |rtt_ns| all_ns.partition_point(|&own| own < rtt_ns) / each * each + each - 1;
            return own_ns.map(|rtt_ns| all_ns[rounded(rtt_ns).min(all_ns.len() - 1)]).collect();
        }
        _ => settings.get("program.base_rtt"),
    };
    vec![shared_ns; plan.flows().len()]
}

fn environment(plan: &Plan, transport: &roce::Settings, link_kbps: u64, base_rtt_ns: u64) -> Environment {
    let parameters = transport.parameters_on(link_kbps);
    Environment {
        line_rate_kbps: parameters.line_rate_kbps.get(),
        min_rate_kbps: parameters.min_rate_kbps.get(),
        base_rtt_ns,
        packet_bytes: plan.framing().packet_bytes().into(),
        payload_bytes: plan.framing().payload_bytes.into(),
    }
}

impl Scenario {
    /// Of the first flow's sender.
    pub fn environment(&self) -> Environment {
        environment(
            &self.plan,
            &self.transport,
            self.parameters(0).line_rate_kbps.get(),
            self.programs.base_rtt_ns,
        )
    }
}
