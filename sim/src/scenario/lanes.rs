//! The virtual lanes of InfiniBand links, and their credits.

use super::Settings;
use super::switches::bytes_on;
use crate::network::Network;
use crate::units::Unit::Bytes;
use anyhow::{Result, ensure};

pub const CREDIT_BYTES: u64 = 64;
const LEAST_AUTO_BYTES: u64 = 128 << 10;

#[derive(Clone, Copy, Debug)]
pub struct Lanes {
    /// For each priority.
    pub count: usize,
    /// Of each lane's buffer in a switch, and of a full packet.
    blocks: u32,
    packet_blocks: u32,
}

pub fn credit_blocks(wire_bytes: u16) -> u16 {
    wire_bytes.div_ceil(CREDIT_BYTES as u16)
}

impl Lanes {
    /// `None` for Ethernet.
    pub fn new(settings: &Settings, network: &Network) -> Result<Option<Self>> {
        if settings.text("link.kind") != "infiniband" {
            return Ok(None);
        }
        ensure!(
            settings.given("switch.trim").is_none(),
            "{} does not work with {}",
            settings.cite("switch.trim"),
            settings.cite("link.kind")
        );
        let packet_blocks =
            credit_blocks((settings.get("packet.payload") + settings.get("packet.overhead")) as u16);
        let packet_bytes = u64::from(packet_blocks) * CREDIT_BYTES;
        let longest_bytes = network.wires.iter().map(|wire| bytes_on(wire.link)).max().unwrap_or(0);
        let auto_bytes = LEAST_AUTO_BYTES.max(4 * (longest_bytes + packet_bytes));
        let bytes = settings.given("link.lane_buffer").unwrap_or(auto_bytes);
        ensure!(
            bytes >= packet_bytes,
            "{} has no room for a packet, which takes {}",
            settings.cite("link.lane_buffer"),
            Bytes.show(packet_bytes)
        );
        let count = if network.dragonfly.is_some() { settings.get("link.lanes") as usize } else { 1 };
        let blocks = (bytes / CREDIT_BYTES).min(u64::from(u32::MAX / 2)) as u32;
        Ok(Some(Self { count, blocks, packet_blocks: packet_blocks.into() }))
    }

    /// For a full packet, while this many credits have not come back.
    pub fn has_room(self, owed_blocks: u32) -> bool {
        owed_blocks + self.packet_blocks <= self.blocks
    }
}
