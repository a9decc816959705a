//! The programs of a scenario, and which flows run them.

use super::{FlowPlan, Scenario, Settings};
use crate::program::{Environment, Image, Override, Program};
use anyhow::{Result, bail, ensure};
use std::collections::BTreeMap;
use std::sync::Arc;

#[derive(Clone, Debug, Default)]
pub struct Programs {
    /// From number 1 on.
    programs: Vec<Arc<Program>>,
    /// By line rate, and then as `programs`.
    images: BTreeMap<u64, Vec<Image>>,
    /// Every other flow runs `mix.cc`.
    pub mixed: bool,
    pub base_rtt_ns: u64,
    pub rtt_step_ns: u64,
    pub telemetry_step_bytes: u64,
}

impl Programs {
    /// Gives each flow its program, and those of `mix.cc` their priority. The images come later.
    pub fn assign(settings: &Settings, flows: &mut [FlowPlan]) -> Result<Self> {
        let (mixed, mut programs) = (settings.text("mix.cc") != "off", Vec::new());
        ensure!(
            !mixed || settings.text("cc") != "none",
            "{} cannot be mixed with {}",
            settings.cite("mix.cc"),
            settings.cite("cc")
        );
        let numbers = ["cc", "mix.cc"].map(|key| {
            programs.extend(settings.program(key).cloned());
            settings.program(key).map_or(0, |_| programs.len() as u8)
        });
        for (index, flow) in flows.iter_mut().enumerate() {
            let other = mixed && index % 2 == 1;
            flow.program = numbers[usize::from(other)];
            flow.priority = (flow.priority + u8::from(other && settings.get("mix.separate") != 0)) % 8;
        }
        ensure!(
            programs.is_empty() || settings.given("cache.entries").is_none(),
            "{} leaves no engine for the program {}",
            settings.cite("cache.entries"),
            programs[0].name
        );
        if let Some(program) = programs.iter().find(|program| program.has_window()) {
            ensure!(
                settings.get("ack.every") == 1,
                "{} can leave the window of {} full, with no ACK to come",
                settings.cite("ack.every"),
                program.name
            );
        }
        let known: Vec<_> = programs.iter().flat_map(|program| program.parameters()).collect();
        if let Some(Override { name, origin, .. }) =
            settings.overrides().iter().find(|own| !known.contains(&own.name))
        {
            match known[..] {
                [] => bail!("{origin}: {} has no parameters", settings.cite("cc")),
                _ => bail!("{origin}: there is no parameter `{name}`; there are {}", known.join(", ")),
            }
        }
        let telemetry_step_bytes = settings.get("telemetry.step");
        ensure!(
            telemetry_step_bytes.is_power_of_two(),
            "{} is no power of two",
            settings.cite("telemetry.step")
        );
        Ok(Self {
            programs,
            mixed,
            telemetry_step_bytes,
            rtt_step_ns: settings.get("ack.rtt_step"),
            ..Self::default()
        })
    }

    pub fn is_empty(&self) -> bool {
        self.programs.is_empty()
    }

    pub fn any_metered(&self) -> bool {
        self.programs.iter().any(|program| program.is_metered())
    }

    /// `None` for 0, the DCQCN pipeline.
    pub fn get(&self, number: u8) -> Option<&Program> {
        self.programs.get(usize::from(number).checked_sub(1)?).map(Arc::as_ref)
    }
}

impl Scenario {
    pub(super) fn prepare_programs(&mut self, settings: &Settings) -> Result<()> {
        if self.programs.is_empty() {
            return Ok(());
        }
        let longest_ns = || self.flows.iter().map(|flow| self.round_trip_ns(flow)).max().unwrap_or(1);
        self.programs.base_rtt_ns = settings.given("program.base_rtt").unwrap_or_else(longest_ns);
        let (profile, overrides) = (settings.text("profile"), settings.overrides());
        for (host, _) in self.flows_by_host() {
            let environment = self.environment(host);
            if !self.programs.images.contains_key(&environment.line_rate_kbps) {
                let images = self
                    .programs
                    .programs
                    .iter()
                    .map(|program| program.image(environment, &profile, &overrides));
                self.programs.images.insert(environment.line_rate_kbps, images.collect::<Result<_>>()?);
            }
        }
        Ok(())
    }

    /// Of a full packet and its ACK, in an empty network.
    fn round_trip_ns(&self, flow: &FlowPlan) -> u64 {
        let crossing_ns = |path: &[u32], wire_bytes: u16| -> f64 {
            let links = path.iter().map(|&port| self.network.wires[port as usize].link);
            links.map(|link| link.delay_ns as f64 + f64::from(wire_bytes) * 8e6 / link.rate_kbps as f64).sum()
        };
        let (out, back) = self.path(flow);
        let packet_bytes = self.payload_bytes + self.overhead_bytes;
        (crossing_ns(out, packet_bytes) + crossing_ns(back, self.acks.wire_bytes)).ceil() as u64
    }

    pub fn environment(&self, host: usize) -> Environment {
        let parameters = self.parameters(host);
        Environment {
            line_rate_kbps: parameters.line_rate_kbps.get(),
            min_rate_kbps: parameters.min_rate_kbps.get(),
            base_rtt_ns: self.programs.base_rtt_ns,
            packet_bytes: (self.payload_bytes + self.overhead_bytes).into(),
            payload_bytes: self.payload_bytes.into(),
        }
    }

    /// What the engine of a host with flows is loaded with, from program 1 on.
    pub fn images(&self, host: usize) -> &[Image] {
        self.programs.images.get(&self.parameters(host).line_rate_kbps.get()).map_or(&[], Vec::as_slice)
    }
}
