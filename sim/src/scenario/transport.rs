//! The settings of the NICs and their cores.

use super::keys::KEYS;
use super::paths::LongestPath;
use super::{Settings, topology};
use crate::blocks::selector::Rules;
use crate::units::{MILLION, TRILLION, Unit};
use anyhow::{Context, Result, ensure};
use rnic_cc::Build;
use rnic_cc::registers::{CACHE_EVICTION, CACHE_PIN_DSCP, CACHE_SLACK_NS, CacheSettings};
use rnic_cc::registers::{CNP_INTERVAL_NS, LINE_RATE_KBPS, Parameters};
use rnic_cc_fabric::Plan;
use rnic_cc_fabric::roce::{self, Acks, Cache, Cnps, Paths, Policy, Recovery, Scope, Window};

/// With this many full packets in a period, the meter is right to within 4%.
const METERED_PACKETS: u64 = 24;
/// What `core.clock = auto` stands for, without a cache and with one.
const CLOCKS_KHZ: [u64; 2] = [250_000, 156_250];
/// `ack.timeout = auto` is htsim's: this, and the time to drain six queues of one bandwidth-delay product.
const LEAST_TIMEOUT_NS: u64 = 15_000;

/// All but the programs.
pub fn settings(settings: &Settings, plan: &Plan, longest: LongestPath) -> Result<roce::Settings> {
    let packets_ns = METERED_PACKETS * 8 * u64::from(plan.framing().packet_bytes()) * MILLION
        / plan.nic_rates_kbps().min().unwrap_or(1);
    let period_ns =
        settings.given("meter.period").unwrap_or(packets_ns.next_power_of_two().clamp(1 << 10, 1 << 16));
    for key in ["reorder.window", "meter.period", "path.entropies", "core.lanes"] {
        ensure!(
            settings.given(key).is_none_or(u64::is_power_of_two),
            "{} is no power of two",
            settings.cite(key)
        );
    }
    let (small, cache) = (|key| settings.get(key) as u8, cache(settings)?);
    let policies = [
        Policy::Single,
        Policy::Selected,
        Policy::AckClocked,
        Policy::Oblivious,
        Policy::Reps,
        Policy::Spread,
    ];
    Ok(roce::Settings {
        controlled: settings.text("cc") != "none",
        parameters: parameters(settings, plan)?,
        line_rate_kbps: settings.given("dcqcn.line_rate"),
        recovery: [Recovery::GoBackN, Recovery::Selective][settings.get("transport.recovery") as usize],
        window: match settings.text("transport.window").as_str() {
            "bdp" => Some(Window::Bdp),
            _ => settings.given("transport.window").map(Window::Bytes),
        },
        acks: Acks {
            every: settings.get("ack.every"),
            with_data: settings.text("ack.priority") == "data",
            timeout_ns: settings.given("ack.timeout").unwrap_or(LEAST_TIMEOUT_NS + 6 * longest.rtt_ns),
            delay_ns: settings.get("ack.delay"),
            rtt_step_ns: settings.get("ack.rtt_step"),
        },
        cnps: Cnps {
            on_acks: settings.text("cnp.carrier") == "ack",
            with_data: settings.text("cnp.priority") == "data",
            loss: settings.get("cnp.loss") as f64 / TRILLION as f64,
            delay_ns: settings.get("cnp.delay"),
            scope: [Scope::Qp, Scope::Destination, Scope::Port][settings.get("cnp.scope") as usize],
            unhinted_share: (MILLION - settings.get("cnp.hint_share")) as f64 / MILLION as f64,
        },
        paths: Paths {
            policy: policies[settings.get("path.policy") as usize],
            rules: Rules {
                lmc: small("path.lmc"),
                most: small("path.most"),
                detour_weight: small("path.detour_weight"),
                penalty: small("path.penalty"),
                limit: small("path.limit"),
            },
            detours: settings.get("path.detours") != 0,
            lag_packets: settings.get("path.lag"),
            entropies: settings.get("path.entropies") as u16,
        },
        reorder_window: settings.get("reorder.window"),
        reorder_slots: settings.get("reorder.slots") as usize,
        meter_shift: period_ns.ilog2(),
        marked_queue_bytes: settings.given("meter.marked_queue"),
        clock_khz: match settings.text("core.clock").as_str() {
            "auto" => Some(CLOCKS_KHZ[usize::from(cache.is_some())]),
            _ => settings.given("core.clock"),
        },
        cache,
        engine_lanes: settings.get("core.lanes") as usize,
        programs: Vec::new(),
        flow_programs: Vec::new(),
        seed: settings.get("seed"),
    })
}

fn cache(settings: &Settings) -> Result<Option<Cache>> {
    let Some(entries) = settings.given("cache.entries").map(|entries| entries as usize) else {
        return Ok(None);
    };
    let (latency_ns, has_memory) = (settings.get("cache.latency"), settings.get("cache.memory") != 0);
    let mut cache = Cache { settings: CacheSettings::at_reset(), latency_ns, entries, has_memory };
    let keys = ["cache.eviction", "cache.pin_dscp", "cache.slack"];
    for (register, key) in [CACHE_EVICTION, CACHE_PIN_DSCP, CACHE_SLACK_NS].into_iter().zip(keys) {
        cache.settings.set(register, settings.get(key))?;
    }
    Build::cached(2 * entries, 64, entries).with_context(|| settings.cite("cache.entries"))?;
    Ok(Some(cache))
}

/// That a core can be set to.
pub fn most_line_rate_kbps() -> u64 {
    LINE_RATE_KBPS.setting.expect("the register is writable").most.into()
}

/// With the line rate of the slowest NIC.
fn parameters(settings: &Settings, plan: &Plan) -> Result<Parameters> {
    let line_kbps = settings.given("dcqcn.line_rate").or(plan.nic_rates_kbps().min()).unwrap_or(0);
    let line_rate = match (settings.given("dcqcn.line_rate"), topology::heading_place(settings)) {
        (Some(_), _) => settings.cite("dcqcn.line_rate"),
        (None, Some(_)) => format!("the slowest host's link, of {}", Unit::Kbps.show(line_kbps)),
        (None, None) => settings.cite("link.rate"),
    };
    for key in ["dcqcn.min_rate", "dcqcn.first_cut_rate"] {
        ensure!(settings.get(key) <= line_kbps, "{} is above {line_rate}", settings.cite(key));
    }
    ensure!(
        settings.given("dcqcn.max_rate").is_none_or(|max_kbps| settings.get("dcqcn.min_rate") <= max_kbps),
        "{} is above {}",
        settings.cite("dcqcn.min_rate"),
        settings.cite("dcqcn.max_rate")
    );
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
            LINE_RATE_KBPS => line_kbps.min(most_line_rate_kbps()),
            // A capacity takes the place of the profile's own interval.
            CNP_INTERVAL_NS if settings.origin(key.name).is_none() => {
                turn_ns.unwrap_or(settings.get(key.name))
            }
            CNP_INTERVAL_NS => settings.get(key.name).max(turn_ns.unwrap_or(0)),
            _ => key.register_value(settings.get(key.name), line_kbps.min(most_line_rate_kbps())),
        };
        parameters.set(register, value)?;
    }
    Ok(parameters)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scenario::{Entry, Scenario};

    fn parameters_of(text: &str, flags: &[(&str, &str)]) -> Parameters {
        let mut settings = Settings::parse(&format!("version = 1\n{text}"), "test".as_ref()).unwrap();
        let entries: Vec<_> = flags.iter().map(|&(key, text)| Entry::new(key, text, "flag")).collect();
        settings.layer(&entries, "".as_ref()).unwrap();
        Scenario::new(&settings).unwrap().parameters(0)
    }

    #[test]
    fn a_profile_replaces_earlier_layers_but_not_its_own() {
        let file = "cnp.window = '9us'\ncnp.overload = 'drop'\nprofile = 'nvidia'";
        let own = parameters_of(file, &[]);
        assert_eq!((own.cnp_window_ns.get(), own.increase_period_ns.get()), (9_000, 300_000));
        let later = parameters_of(file, &[("dcqcn.stage_threshold", "7"), ("profile", "paper")]);
        assert_eq!((later.cnp_window_ns.get(), later.stage_threshold.get()), (50_000, 7));
        assert_eq!(later.cnp_overload.get(), 4);
        assert_eq!(own.cnp_overload.get(), 0);
    }

    #[test]
    fn capacity_divides_the_window_unless_the_interval_is_longer() {
        assert_eq!(parameters_of("cnp.capacity = 20", &[]).cnp_interval_ns.get(), 2_500);
        assert_eq!(parameters_of("profile = 'nvidia'", &[]).cnp_interval_ns.get(), 4_000);
        assert_eq!(parameters_of("profile = 'nvidia'\ncnp.capacity = 10", &[]).cnp_interval_ns.get(), 400);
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
