//! What to simulate: the keys that users set, and the typed settings that the fabric takes.

mod access;
mod arrivals;
mod events;
mod expand;
mod file;
mod flow_file;
mod htsim;
mod idle;
mod import;
mod jobs;
mod key;
mod keys;
pub mod nodes;
mod paths;
mod presets;
mod programs;
pub mod register_keys;
mod reset_values;
mod settings;
mod simai;
mod sizes;
mod switches;
mod tables;
#[cfg(test)]
mod tests;
mod text;
mod toml_keys;
mod topology;
mod traffic;
mod transport;

use anyhow::{Context, Result, bail, ensure};
use events::Events;
pub use import::{KEY as IMPORT_KEY, locate as locate_import};
pub use jobs::collective_name;
use paths::Forwarding;
pub use presets::PARAMETER;
use programs::Programs;
pub use reset_values::with_reset_values;
use rnic_cc::registers::Parameters;
use rnic_cc_fabric::collective::Iteration;
use rnic_cc_fabric::workload::Triggers;
use rnic_cc_fabric::{Parts, Plan, Switching, roce};
pub use settings::{Entry, Settings};
pub use switches::Buffers;
pub use text::TextFile;
pub use toml_keys::{Keys, read_toml};
use traffic::Traffic;

#[derive(Clone, Debug)]
pub struct Scenario {
    pub plan: Plan,
    pub transport: roce::Settings,
    pub switching: Switching,
    pub buffers: Buffers,
    pub programs: Programs,
    /// The iterations of each job.
    pub jobs: Vec<Vec<Iteration>>,
    /// The last flow is the victim of an incast.
    pub has_victim: bool,
    pub events: Events,
    pub sampled_ports: Vec<u32>,
    /// The summary has the completion times of the fluid model.
    pub reports_fluid: bool,
    /// What is allowed, but may be a mistake.
    pub warnings: Vec<String>,
    forwarding: Forwarding,
    triggers: Triggers,
    duration_ns: u64,
}

impl Scenario {
    /// Fails if a file is bad, or keys contradict each other.
    pub fn new(settings: &Settings) -> Result<Self> {
        if let Some(gap) = settings.gaps.iter().find(|gap| gap.is_fatal) {
            bail!("{}", gap.message);
        }
        let mut warnings = settings.warnings.clone();
        warnings.extend(settings.gaps.iter().map(|gap| gap.message.clone()));
        let (network, dragonfly) = topology::build(settings, &mut warnings)?;
        let unlinked = network.hosts().find(|&host| network.ports[host].is_empty());
        let unlinked = unlinked.zip(topology::heading_place(settings));
        let unlinked =
            unlinked.map(|(host, place)| format!("{place}: host {host} has no link, and so no route"));
        let forwarding = Forwarding::new(settings, &network, dragonfly)?;
        let Traffic { plan, triggers, jobs, warnings: of_flows, .. } =
            Traffic::new(settings, network, &forwarding)?;
        let until_stop_ns = settings.given("stop_time").unwrap_or(u64::MAX).saturating_sub(plan.origin_ns());
        ensure!(until_stop_ns > 0, "{} is not after the first flow's start", settings.cite("stop_time"));
        let longest = forwarding.longest_path(&plan);
        let mut transport = transport::settings(settings, &plan, longest)?;
        let programs = Programs::assign(settings, &plan, longest, &mut transport)?;
        let switching = switches::switching(settings, &plan, longest)?;
        let sampled = settings.list("report.ports").map(|item| nodes::ports(plan.network(), item));
        let sampled = sampled.collect::<Result<Vec<_>>>().with_context(|| settings.cite("report.ports"))?;
        let mut scenario = Self {
            jobs,
            has_victim: settings.text("traffic.pattern") == "incast" && settings.get("traffic.victim") > 0,
            events: Events::new(settings, plan.network())?,
            sampled_ports: sampled.concat(),
            reports_fluid: settings.get("report.fluid") != 0,
            buffers: Buffers::new(settings, &plan, forwarding.lanes(settings))?,
            warnings: warnings
                .into_iter()
                .chain(of_flows)
                .chain(unlinked)
                .chain(idle::warnings(settings))
                .collect(),
            duration_ns: settings.get("duration").min(until_stop_ns),
            plan,
            transport,
            switching,
            programs,
            forwarding,
            triggers,
        };
        scenario.warnings.extend(idle::misfits(settings, &scenario));
        for program in &scenario.programs.sources {
            let (environment, profile) = (scenario.environment(), settings.text("profile"));
            scenario.warnings.extend(program.warnings(environment, &profile, &settings.overrides())?);
        }
        Ok(scenario)
    }

    /// For one run.
    pub fn parts(&self) -> Parts<'_> {
        let (network, seed) = (self.plan.network(), self.transport.seed);
        Parts {
            routing: self.forwarding.tables(network),
            adaptive: self.forwarding.adaptive(network, seed),
            flow_control: match self.buffers.clone() {
                Buffers::Shared(buffer) => Box::new(buffer),
                Buffers::Credits(credits) => Box::new(credits),
            },
            switching: self.switching.clone(),
            workload: Box::new(self.triggers.clone()),
            duration_ns: self.duration_ns,
            seed,
            failures: self.events.failures.clone(),
            sampled_ports: self.sampled_ports.clone(),
            tap: None,
        }
    }

    /// Whether a flow's packets take many paths, and not only the planned one.
    pub fn is_spread(&self) -> bool {
        self.transport.paths.policy != roce::Policy::Single || self.forwarding.is_adaptive()
    }

    /// The registers of the core that sends a flow.
    pub fn parameters(&self, flow: usize) -> Parameters {
        self.transport.parameters_on(self.plan.link(self.plan.path(flow)[0][0]).rate_kbps)
    }
}
