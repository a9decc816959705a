//! Receivers that are slow, or send a storm of pauses.
//!
//! A slow NIC has a buffer that drains at its rate. Only the buffer's level is kept: a packet that fits is handed to
//! the transport at once.

use super::Fabric;
use super::failures::Change;
use crate::events::{Event, Lane};
use crate::packet::{Kind, Packet};

/// The NIC pauses its link above the first level, and resumes it at the second.
const XOFF_BYTES: f64 = 65_536.0;
const XON_BYTES: f64 = 49_152.0;
/// In a priority without PFC, it drops what finds more than this.
const FULL_BYTES: f64 = 131_072.0;

/// One NIC that is not well.
#[derive(Default)]
pub struct Receiver {
    pub rate_kbps: Option<u64>,
    /// The event that began it.
    pub storm: Option<u32>,
    level_bytes: f64,
    as_of_ps: u64,
    /// It has passed the first level, and not yet come down to the second.
    full: bool,
    pausing: bool,
}

impl Receiver {
    fn advance(&mut self, now_ps: u64) {
        let elapsed_ps = (now_ps - std::mem::replace(&mut self.as_of_ps, now_ps)) as f64;
        self.level_bytes =
            self.rate_kbps.map_or(0.0, |kbps| (self.level_bytes - elapsed_ps * kbps as f64 / 8e9).max(0.0));
    }
}

impl Fabric<'_> {
    pub(super) fn change_receiver(&mut self, host: usize, change: impl Fn(&mut Receiver)) {
        let network = self.plan.network();
        for port in
            network.ports[host].iter().map(|port| port ^ 1).filter(|&port| !network.is_in_server(port))
        {
            let receiver = self.health.receivers.entry(port).or_default();
            receiver.advance(self.now_ps);
            change(receiver);
            self.drain(port);
        }
    }

    /// Whether the NIC at the end of its last link takes a packet.
    #[inline(never)]
    pub(super) fn has_room(&mut self, packet: &Packet) -> bool {
        let receiver = self.health.receivers.get_mut(&packet.port);
        let Some(receiver) = receiver.filter(|own| own.rate_kbps.is_some() && packet.kind == Kind::Data)
        else {
            return true;
        };
        receiver.advance(self.now_ps);
        if receiver.level_bytes > FULL_BYTES && self.lossy_classes >> packet.class & 1 == 1 {
            return false;
        }
        receiver.level_bytes += f64::from(packet.wire_bytes);
        if receiver.level_bytes > XOFF_BYTES && !std::mem::replace(&mut receiver.full, true) {
            self.drain(packet.port);
        }
        true
    }

    /// Pauses or resumes the port as its receiver needs, and looks again when that will have room.
    pub(super) fn drain(&mut self, port: u32) {
        let receiver = self.health.receivers.get_mut(&port).expect("it has had an event");
        receiver.advance(self.now_ps);
        receiver.full &= receiver.level_bytes > XON_BYTES;
        if let Some(rate_kbps) = receiver.rate_kbps.filter(|_| receiver.full) {
            let wait_ps = ((receiver.level_bytes - XON_BYTES) * 8e9 / rate_kbps as f64) as u64 + 1;
            self.events.push(Lane::ANY, self.now_ps + wait_ps, Event::Change(Change::Drain(port)));
        }
        let pauses = receiver.full || receiver.storm.is_some();
        if std::mem::replace(&mut receiver.pausing, pauses) == pauses {
            return;
        }
        for class in 1..self.queues.classes as u8 {
            match (self.lossy_classes >> class & 1 == 1, pauses) {
                (true, _) => {}
                (false, true) => self.pause(port, class, None),
                (false, false) => self.send_pfc(Kind::Resume, port, class),
            }
        }
    }
}
