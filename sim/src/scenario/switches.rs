//! How switches mark and trim, and how each divides its buffer.

use super::Settings;
use super::keys::TERABYTE;
use super::paths::LongestPath;
use crate::units::MILLION;
use crate::units::Unit::{Bytes, Kbps, Parts};
use anyhow::{Context, Result, anyhow, bail, ensure};
use rnic_cc_fabric::flow_control::{BufferError, BufferSettings, Credits, SharedBuffer};
use rnic_cc_fabric::{Ecn, Marking, Plan, Switching};

pub fn switching(settings: &Settings, plan: &Plan, longest: LongestPath) -> Result<Switching> {
    let packet_bytes = u64::from(plan.framing().packet_bytes());
    let threshold = |key, fifths: u64| match settings.text(key).as_str() {
        "auto" => (longest.bdp_packets * fifths).div_ceil(5) * packet_bytes,
        _ => settings.get(key),
    };
    let pmax = settings.get("ecn.pmax") as f64 / MILLION as f64;
    let ecn = Ecn { kmin_bytes: threshold("ecn.kmin", 1), kmax_bytes: threshold("ecn.kmax", 4), pmax };
    ensure!(
        ecn.kmin_bytes <= ecn.kmax_bytes,
        "{} is above {}",
        settings.cite("ecn.kmin"),
        settings.cite("ecn.kmax")
    );
    let marking = Marking {
        ecn,
        at_rate_kbps: settings.given("ecn.at_rate"),
        by_rate: settings
            .list("ecn.by_rate")
            .map(thresholds)
            .collect::<Result<_>>()
            .with_context(|| settings.cite("ecn.by_rate"))?,
        victims: settings.get("ecn.victims") != 0,
        last_hop: settings.get("ecn.last_hop") != 0,
        spared_packets: settings.get("ecn.marking_rate") as u16,
        least_packet_bytes: settings.get("ecn.least_packet") as u16,
    };
    let telemetry_step_bytes = settings.get("telemetry.step");
    ensure!(telemetry_step_bytes.is_power_of_two(), "{} is no power of two", settings.cite("telemetry.step"));
    Ok(Switching {
        marking: (settings.text("cc") != "none").then_some(marking),
        trim_bytes: match settings.text("switch.trim").as_str() {
            // One packet of the product is the one that is being sent.
            "bdp" => Some((longest.bdp_packets - 1).max(1) * packet_bytes),
            _ => settings.given("switch.trim"),
        },
        telemetry_step_bytes,
        stamp_bytes: settings.get("telemetry.bytes") as u16,
        whole_ns: settings.get("link.whole_ns") != 0,
        logs_pfc: settings.get("output.hpcc") != 0,
    })
}

/// One item of `ecn.by_rate`.
fn thresholds(item: &str) -> Result<(u64, Ecn)> {
    let [rate, kmin, kmax, pmax] = item.split(':').collect::<Vec<_>>()[..] else {
        bail!("expected RATE:KMIN:KMAX:PMAX, such as 100Gbps:400KB:1.6MB:20%, not {item:?}")
    };
    let (kmin_bytes, kmax_bytes, parts) =
        (Bytes.parse(kmin)?, Bytes.parse(kmax)?, Parts(MILLION).parse(pmax)?);
    ensure!(
        kmin_bytes <= kmax_bytes && kmax_bytes <= TERABYTE,
        "in {item}, Kmin is above Kmax or Kmax above 1TB"
    );
    ensure!(parts <= MILLION, "in {item}, Pmax is above 100%");
    Ok((Kbps.parse(rate)?, Ecn { kmin_bytes, kmax_bytes, pmax: parts as f64 / MILLION as f64 }))
}

/// Empty ones.
#[derive(Clone, Debug)]
pub enum Buffers {
    Shared(SharedBuffer),
    Credits(Credits),
}

impl Buffers {
    /// `lanes` are those of InfiniBand links.
    pub fn new(settings: &Settings, plan: &Plan, lanes: Option<usize>) -> Result<Self> {
        let growth_bytes = Switching::MAX_STAMPS as u16 * settings.get("telemetry.bytes") as u16;
        if let Some(lanes) = lanes {
            let [trim, kind, buffer] =
                ["switch.trim", "link.kind", "link.lane_buffer"].map(|key| settings.cite(key));
            ensure!(settings.given("switch.trim").is_none(), "{trim} does not work with {kind}");
            let longest_bytes = plan.framing().packet_bytes() + growth_bytes;
            let credits = Credits::new(plan, lanes, settings.given("link.lane_buffer"), longest_bytes);
            let room = Bytes.show(Credits::room_bytes(longest_bytes));
            return credits
                .map(Self::Credits)
                .with_context(|| format!("{buffer} has no room for a packet, which takes {room}"));
        }
        let mut chosen = 0;
        for item in settings.list("switch.pfc_priorities") {
            let priority = item.parse::<u8>().ok().filter(|&priority| priority < 8);
            let cause =
                || format!("{}: a priority is 0 to 7, not {item:?}", settings.cite("switch.pfc_priorities"));
            chosen |= 1 << priority.with_context(cause)?;
        }
        let buffer = BufferSettings {
            pfc_priorities: settings
                .given("switch.pfc")
                .map_or(0, |_| if chosen == 0 { u8::MAX } else { chosen }),
            buffer_bytes: settings.given("switch.buffer"),
            alpha: settings.get("switch.alpha"),
            headroom_bytes: settings.given("switch.headroom"),
            growth_bytes,
        };
        SharedBuffer::new(plan, buffer).map(Self::Shared).map_err(|error| match error {
            BufferError::Headroom { ends: [a, b], needed_bytes } => anyhow!(
                "{} would lose packets: the link between {a} and {b} needs {}",
                settings.cite("switch.headroom"),
                Bytes.show(needed_bytes)
            ),
            BufferError::Size { node, needed_bytes } => anyhow!(
                "{} is too small: the {} ports of switch {node} need {} for their PFC headroom and reserve",
                settings.cite("switch.buffer"),
                plan.network().ports[node].len(),
                Bytes.show(needed_bytes)
            ),
        })
    }
}
