//! Seeded random parameters, connections and frames.

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rnic_cc::registers::*;
use rnic_cc_frames::frame::{self, Layout, Packet};
use rnic_cc_model::nic::Connection;
use std::net::IpAddr;

pub fn seeded(seed: u64) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(seed)
}

pub fn pick<T: Copy>(rng: &mut impl Rng, choices: &[T]) -> T {
    *choices.choose(rng).expect("there is a choice")
}

/// A number whose logarithm is uniform.
pub fn spread(rng: &mut impl Rng, least: u64, most: u64) -> u64 {
    let number = rng.random_range((least as f64).ln()..=(most as f64 + 1.0).ln()).exp();
    (number as u64).clamp(least, most)
}

/// As [`spread`], or half of the time zero.
fn zero_or(rng: &mut impl Rng, least: u64, most: u64) -> u64 {
    if rng.random() { 0 } else { spread(rng, least, most) }
}

/// Parameters whose times are short enough for a few hundred microseconds to show every phase.
pub fn parameters(rng: &mut impl Rng) -> Parameters {
    let any_rate = spread(rng, 1_000, 1_600_000_000);
    let line_rate = pick(rng, &[10_000_000, 100_000_000, 1_600_000_000, any_rate]);
    let min_rate = spread(rng, 1_000, line_rate);
    let mut parameters = Parameters::at_reset();
    for (register, value) in [
        (LINE_RATE_KBPS, line_rate),
        (MIN_RATE_KBPS, min_rate),
        (MAX_RATE_KBPS, zero_or(rng, min_rate.max(line_rate / 4), line_rate)),
        (FIRST_CUT_RATE_KBPS, zero_or(rng, 100, line_rate)),
        (ADDITIVE_STEP_KBPS, spread(rng, line_rate / 1_000, line_rate)),
        (HYPER_STEP_KBPS, spread(rng, line_rate / 100, line_rate)),
        (INCREASE_PERIOD_NS, spread(rng, 2_000, 60_000)),
        (INCREASE_BYTES, zero_or(rng, 3_000, 100_000)),
        (STAGE_THRESHOLD, rng.random_range(0..=5)),
        (ALPHA_GAIN, spread(rng, 64, 65_536)),
        (ALPHA_PERIOD_NS, spread(rng, 257, 60_000)),
        (INITIAL_ALPHA, rng.random_range(0..=1_024)),
        (ALPHA_SAMPLED, rng.random_range(0..=1)),
        (CUT_GAIN, rng.random_range(0..=1_100).min(1_024)),
        (CUT_FLOOR, rng.random_range(0..=1_100).min(1_024)),
        (CUT_HOLDOFF_NS, zero_or(rng, 100, 20_000)),
        (CUT_DELAY_NS, zero_or(rng, 100, 20_000)),
        (CLAMP_TARGET, rng.random_range(0..=1)),
        (CLAMP_AFTER_TIMER, rng.random_range(0..=1)),
        (CLAMP_AFTER_BYTES, rng.random_range(0..=1)),
        (CUT_AT_PERIOD_END, rng.random_range(0..=1)),
        (PACER_CREDIT_NS, zero_or(rng, 100, 50_000)),
        (PACER_BURST_BYTES, zero_or(rng, 50, 100_000)),
        (CNP_WINDOW_NS, spread(rng, 500, 50_000)),
        (CNP_INTERVAL_NS, spread(rng, 100, 10_000)),
        (CNP_OVERLOAD, rng.random_range(0..=4)),
        (CNP_QUEUE_DEPTH, spread(rng, 1, 12)),
        (PREFER_MARKS, spread(rng, 1, 15)),
        (PREFER_DSCP, rng.random_range(32..=64)),
        (FOCUS_WINDOWS, spread(rng, 1, 15)),
    ] {
        parameters.set(register, value).expect("the value is in the register's range");
    }
    parameters
}

pub fn cache_settings(rng: &mut impl Rng) -> CacheSettings {
    let mut settings = CacheSettings::at_reset();
    for (register, value) in [
        (CACHE_EVICTION, rng.random_range(0..=2)),
        (CACHE_PIN_DSCP, rng.random_range(16..=64)),
        (CACHE_SLACK_NS, pick(rng, &[0, 20_000, 200_000])),
        (CACHE_BASE_LOW, pick(rng, &[0, 0xF000_0000])),
        (CACHE_BASE_HIGH, pick(rng, &[0, 0x8000_0001])),
    ] {
        settings.set(register, value).expect("the value is in the register's range");
    }
    settings
}

/// A connection of either family with up to two tags, from a unicast address. One in eight takes no part.
pub fn connection(rng: &mut impl Rng, qp: u32) -> Connection {
    let ipv6 = rng.random();
    let mut address = || {
        let mut bytes = rng.random::<[u8; 16]>();
        bytes[0] %= 224;
        if ipv6 { IpAddr::from(bytes) } else { IpAddr::from([bytes[0], bytes[1], bytes[2], bytes[3]]) }
    };
    let (local_ip, peer_ip) = (address(), address());
    let mut local_mac = rng.random::<[u8; 6]>();
    local_mac[0] &= !1;
    let tags = rng.random_range(0..=2);
    Connection {
        qp,
        peer_qp: rng.random_range(0..1 << 24),
        traffic_class: traffic_class(rng),
        pkey: rng.random(),
        local_mac,
        peer_mac: rng.random(),
        local_ip,
        peer_ip,
        tags: (0..tags).map(|_| tag(rng)).collect(),
    }
}

pub fn traffic_class(rng: &mut impl Rng) -> u8 {
    let ecn = if rng.random_ratio(1, 8) { [0, 3] } else { [1, 2] };
    rng.random::<u8>() & !3 | pick(rng, &ecn)
}

fn tag(rng: &mut impl Rng) -> u32 {
    pick(rng, &[0x8100_0000, 0x88A8_0000]) | u32::from(rng.random::<u16>())
}

/// The size of a report of sent bytes.
pub fn bytes(rng: &mut impl Rng) -> u16 {
    if rng.random_ratio(1, 16) { pick(rng, &[0, 1, 9_000, u16::MAX]) } else { rng.random_range(60..=4_200) }
}

/// A good data packet, marked packet or CNP, with any value in the fields that decide nothing.
pub fn packet(rng: &mut impl Rng, to: &Connection) -> Packet {
    let packet = Packet {
        hop_limit: rng.random(),
        ip_id: rng.random(),
        dont_fragment: rng.random_ratio(7, 8),
        flow_label: rng.random_range(0..1 << 20),
        src_port: rng.random(),
        udp_checksum: rng.random(),
        opcode: rng.random(),
        bth_flags: rng.random(),
        congestion_bits: rng.random(),
        psn: rng.random(),
        payload: (0..spread(rng, 1, 150) - 1).map(|_| rng.random()).collect(),
        ..Packet::to(to)
    };
    match rng.random_range(0..8) {
        0 => packet,
        1..=4 => packet.marked(),
        5 => packet.marked().cnp(),
        _ => packet.cnp(),
    }
}

/// A packet after an accident, which may have done it no harm.
pub fn damaged(rng: &mut impl Rng, mut packet: Packet) -> Vec<u8> {
    match rng.random_range(0..16) {
        0 => packet.tags = (0..3).map(|_| tag(rng)).collect(),
        1 => packet = packet.cnp().payload(rng.random_range(0..20)),
        _ => {}
    }
    let mut bytes = packet.bytes();
    let Ok(layout) = Layout::of(&bytes) else { return bytes };
    let ip_length = layout.ip + if layout.ipv6 { 4 } else { 2 };
    let add = |bytes: &mut [u8], offset: usize, change: i16| {
        let length = u16::from_be_bytes([bytes[offset], bytes[offset + 1]]).wrapping_add_signed(change);
        bytes[offset..offset + 2].copy_from_slice(&length.to_be_bytes());
    };
    for _ in 0..rng.random_range(1..=2) {
        let (change, bit) = (rng.random_range(-48..=12), 1 << rng.random_range(0..8));
        match rng.random_range(0..9) {
            0 => bytes[rng.random_range(0..layout.end)] ^= bit,
            1 | 2 => bytes[rng.random_range(12..layout.bth() + 12)] ^= bit,
            3 => bytes[layout.ip + pick(rng, &[0, 6, 7, 9])] ^= bit,
            4 => add(&mut bytes, pick(rng, &[ip_length, layout.udp + 4]), change),
            5 => [ip_length, layout.udp + 4].into_iter().for_each(|offset| add(&mut bytes, offset, change)),
            6 => bytes.extend((0..spread(rng, 1, 140)).map(|_| rng.random::<u8>())),
            _ => {}
        }
    }
    if rng.random() {
        frame::seal(&mut bytes);
    }
    match rng.random_range(0..12) {
        0 => bytes.truncate(rng.random_range(1..bytes.len())),
        1 => bytes.truncate(bytes.len() - rng.random_range(1..=9)),
        _ => {}
    }
    bytes
}
