//! What to simulate: the keys that users set, and the checked values that the fabric takes.

mod file;
mod keys;
mod settings;

use crate::units::MILLION;
use anyhow::{Result, ensure};
use keys::KEYS;
use rnic_cc::registers::{CNP_INTERVAL_NS, LINE_RATE_KBPS, Parameters};
pub use settings::Settings;

#[derive(Clone, Debug)]
pub struct Scenario {
    pub seed: u64,
    pub duration_ns: u64,
    /// Whether the flows take part in congestion control.
    pub controlled: bool,
    pub hosts: usize,
    pub link: Link,
    pub payload_bytes: u16,
    /// What a packet takes on the wire besides its payload.
    pub overhead_bytes: u16,
    pub ecn: Ecn,
    /// By start time.
    pub flows: Vec<FlowPlan>,
    pub parameters: Parameters,
}

#[derive(Clone, Copy, Debug)]
pub struct Link {
    pub rate_kbps: u64,
    pub delay_ns: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct Ecn {
    pub kmin_bytes: u64,
    pub kmax_bytes: u64,
    pub pmax: f64,
}

#[derive(Clone, Copy, Debug)]
pub struct FlowPlan {
    pub src: usize,
    pub dst: usize,
    pub bytes: u64,
    pub start_ns: u64,
}

impl Scenario {
    /// Fails if keys contradict each other.
    pub fn new(settings: &Settings) -> Result<Self> {
        settings.ensure_order("ecn.kmin", "ecn.kmax")?;
        let senders = settings.get("traffic.senders") as usize;
        let flow = |src| FlowPlan {
            src,
            dst: senders,
            bytes: settings.get("traffic.bytes"),
            start_ns: src as u64 * settings.get("traffic.stagger"),
        };
        Ok(Self {
            seed: settings.get("seed"),
            duration_ns: settings.get("duration"),
            controlled: settings.text("cc") != "none",
            hosts: senders + 1,
            link: Link { rate_kbps: settings.get("link.rate"), delay_ns: settings.get("link.delay") },
            payload_bytes: settings.get("packet.payload") as u16,
            overhead_bytes: settings.get("packet.overhead") as u16,
            ecn: Ecn {
                kmin_bytes: settings.get("ecn.kmin"),
                kmax_bytes: settings.get("ecn.kmax"),
                pmax: settings.get("ecn.pmax") as f64 / MILLION as f64,
            },
            flows: (0..senders).map(flow).collect(),
            parameters: parameters(settings)?,
        })
    }
}

fn parameters(settings: &Settings) -> Result<Parameters> {
    let line_rate = if settings.get("dcqcn.line_rate") == 0 { "link.rate" } else { "dcqcn.line_rate" };
    settings.ensure_order("dcqcn.min_rate", line_rate)?;
    settings.ensure_order("dcqcn.first_cut_rate", line_rate)?;
    let turn_ns = settings.get("cnp.window").checked_div(settings.get("cnp.capacity"));
    ensure!(
        turn_ns != Some(0),
        "{} leaves less than 1ns a CNP in {}",
        settings.cite("cnp.capacity"),
        settings.cite("cnp.window")
    );
    let mut parameters = Parameters::at_reset();
    for key in KEYS {
        let Some(register) = key.register else { continue };
        let value = match register {
            LINE_RATE_KBPS => settings.get(line_rate),
            CNP_INTERVAL_NS => settings.get(key.name).max(turn_ns.unwrap_or(0)),
            _ => settings.get(key.name),
        };
        parameters.set(register, value)?;
    }
    Ok(parameters)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parameters_of(text: &str, flags: &[(&str, &str)]) -> Parameters {
        let mut settings = Settings::parse(&format!("version = 1\n{text}"), "test").unwrap();
        let entry = |&(key, text): &(&str, &str)| (key.to_owned(), text.to_owned(), "flag".to_owned());
        settings.layer(flags.iter().map(entry).collect()).unwrap();
        Scenario::new(&settings).unwrap().parameters
    }

    #[test]
    fn a_profile_replaces_earlier_layers_but_not_its_own() {
        let file = "cnp.window = '9us'\ncnp.overload = 'drop'\nprofile = 'nvidia'";
        let own = parameters_of(file, &[]);
        assert_eq!((own.cnp_window_ns.get(), own.increase_period_ns.get()), (9_000, 300_000));
        let later = parameters_of(file, &[("dcqcn.stage_threshold", "7"), ("profile", "paper")]);
        assert_eq!((later.cnp_window_ns.get(), later.stage_threshold.get()), (50_000, 7));
        assert_eq!(later.cnp_overload.get(), 0);
    }

    #[test]
    fn capacity_divides_the_window_unless_the_interval_is_longer() {
        assert_eq!(parameters_of("cnp.capacity = 20", &[]).cnp_interval_ns.get(), 2_500);
        assert_eq!(
            parameters_of("cnp = { capacity = 20, interval = '3us' }", &[]).cnp_interval_ns.get(),
            3_000
        );
    }

    #[test]
    fn the_line_rate_follows_the_link_unless_it_is_set() {
        assert_eq!(parameters_of("link.rate = '25Gbps'", &[]).line_rate_kbps.get(), 25_000_000);
        assert_eq!(parameters_of("dcqcn.line_rate = '1Gbps'", &[]).line_rate_kbps.get(), 1_000_000);
    }
}
