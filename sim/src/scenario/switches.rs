//! How switches mark, and how each divides its buffer.

use super::Settings;
use crate::network::{Link, Network};
use crate::units::{MILLION, Unit::Bytes};
use anyhow::{Context, Result, ensure};

/// With PFC, each port and priority has this much to itself.
pub const RESERVE_BYTES: u64 = 4_096;
pub const PAUSE_FRAME_BYTES: u16 = 64;
/// What `switch.buffer = "auto"` leaves to be shared.
const AUTO_SHARED_BYTES: u64 = 32 << 20;

#[derive(Clone, Copy, Debug)]
pub struct Ecn {
    pub kmin_bytes: u64,
    pub kmax_bytes: u64,
    pub pmax: f64,
}

#[derive(Clone, Debug)]
pub struct Switches {
    pub pfc: bool,
    /// Whether a port marks while it is itself held back.
    pub victims_mark: bool,
    /// The part of the buffer that all ports share, by node.
    pub shared_bytes: Vec<u64>,
    ecn: Ecn,
    ecn_rate_kbps: Option<u64>,
    /// In 1,024ths.
    alpha: u64,
    host_rate_kbps: u64,
    headroom_bytes: Option<u64>,
    longest_packet_bytes: u64,
}

impl Switches {
    pub fn new(settings: &Settings, network: &Network, priorities: usize) -> Result<Self> {
        settings.ensure_order("ecn.kmin", "ecn.kmax")?;
        let full_packet_bytes = settings.get("packet.payload") + settings.get("packet.overhead");
        let mut switches = Self {
            pfc: settings.get("switch.pfc") != 0 && settings.text("link.kind") == "ethernet",
            victims_mark: settings.get("ecn.victims") != 0,
            shared_bytes: vec![0; network.is_switch.len()],
            ecn: Ecn {
                kmin_bytes: settings.get("ecn.kmin"),
                kmax_bytes: settings.get("ecn.kmax"),
                pmax: settings.get("ecn.pmax") as f64 / MILLION as f64,
            },
            ecn_rate_kbps: settings.given("ecn.at_rate"),
            alpha: settings.get("switch.alpha"),
            host_rate_kbps: network.least_line_rate_kbps().unwrap_or(1),
            headroom_bytes: settings.given("switch.headroom"),
            longest_packet_bytes: full_packet_bytes.max(settings.get("ack.bytes")),
        };
        for node in (0..network.is_switch.len()).filter(|&node| network.is_switch[node]) {
            let mut private_bytes = 0;
            for wire in network.wires_of(node).filter(|_| switches.pfc) {
                let least_bytes = switches.least_headroom_bytes(wire.link);
                ensure!(
                    switches.headroom_bytes(wire.link) >= least_bytes,
                    "{} would lose packets: the link between {node} and {} needs {}",
                    settings.cite("switch.headroom"),
                    wire.to,
                    Bytes.show(least_bytes)
                );
                private_bytes += (switches.headroom_bytes(wire.link) + RESERVE_BYTES) * priorities as u64;
            }
            let buffer_bytes = settings.given("switch.buffer").unwrap_or(private_bytes + AUTO_SHARED_BYTES);
            switches.shared_bytes[node] = buffer_bytes.checked_sub(private_bytes).with_context(|| {
                format!(
                    "{} is too small: the {} ports of switch {node} need {} for their PFC headroom and reserve",
                    settings.cite("switch.buffer"),
                    network.ports[node].len(),
                    Bytes.show(private_bytes)
                )
            })?;
        }
        Ok(switches)
    }

    pub fn ecn(&self, link: Link) -> Ecn {
        let scale = self.ecn_rate_kbps.map_or(1.0, |rate_kbps| link.rate_kbps as f64 / rate_kbps as f64);
        let scaled = |bytes: u64| (bytes as f64 * scale) as u64;
        Ecn { kmin_bytes: scaled(self.ecn.kmin_bytes), kmax_bytes: scaled(self.ecn.kmax_bytes), ..self.ecn }
    }

    /// The share of the free buffer that a port may take, in 1,024ths: more on links faster than the hosts'.
    pub fn alpha(&self, link: Link) -> u64 {
        (self.alpha * link.rate_kbps / self.host_rate_kbps).clamp(self.alpha, 1_024)
    }

    pub fn headroom_bytes(&self, link: Link) -> u64 {
        self.headroom_bytes.unwrap_or(self.least_headroom_bytes(link).max(3 * bytes_on(link)))
    }

    /// What can arrive once a pause is due: a round trip's worth, the packet that caused it, one that
    /// holds up the pause, one begun at each end, and the frames that pause or resume every priority.
    fn least_headroom_bytes(&self, link: Link) -> u64 {
        2 * bytes_on(link) + 4 * self.longest_packet_bytes + 16 * u64::from(PAUSE_FRAME_BYTES)
    }
}

pub fn bytes_on(link: Link) -> u64 {
    (link.rate_kbps * link.delay_ns).div_ceil(8 * MILLION)
}
