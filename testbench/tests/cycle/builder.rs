//! The CNP port. The bench compares each frame with the software builder's, and refuses an idle
//! beat inside a frame or a beat that changes before it is taken.

use crate::support::*;
use anyhow::Result;
use rand::Rng;
use rnic_cc::ports::Operation;
use rnic_cc::registers::*;
use rnic_cc_frames::capture::{self, shared};
use rnic_cc_model::nic::Connection;
use rnic_cc_testbench::random;

#[test]
fn cnp_equals_the_connectx_4_lx_capture_byte_for_byte() -> Result<()> {
    let Some(path) = shared::path("captures/connectx4lx-cnp.pcap") else { return Ok(()) };
    let captured = Connection {
        peer_qp: 280,
        local_mac: [0x7C, 0xFE, 0x90, 0x64, 0x3B, 0x32],
        peer_mac: [0xE4, 0x1D, 0x2D, 0xAB, 0x2B, 0xC2],
        local_ip: [10, 0, 17, 1].into(),
        peer_ip: [10, 0, 18, 1].into(),
        ..connection(1)
    };
    for width in WIDTHS {
        let mut bench = full_bench(width, &[], &[])?;
        bench.write(CNP_IP_ID, 0x718C)?;
        bench.start(&captured)?;
        bench.receive(marked(&captured));
        bench.settle()?;
        assert_eq!(bench.ports.cnps[0].what.bytes, capture::frames(&path)?[0]);
    }
    Ok(())
}

#[test]
fn cnps_of_both_families_with_any_tags_and_settings_survive_stalls() -> Result<()> {
    for width in WIDTHS {
        let rng = &mut random::seeded(width as u64);
        let mut bench = full_bench(width, &[(CNP_WINDOW_NS, 0)], &[])?;
        let mut connections = Vec::new();
        for qp in 0..QPS {
            let plain = Connection { traffic_class: 2, tags: Vec::new(), ..random::connection(rng, qp) };
            let family = if qp % 2 == 0 { connection(qp) } else { over_ipv6(connection(qp)) };
            let tags = [0x88A8_F123, 0x8100_0FFE][..qp as usize % 3].to_vec();
            let fixed = Connection { local_ip: family.local_ip, peer_ip: family.peer_ip, ..plain.clone() };
            connections.push(Connection { tags, ..if qp < 6 { fixed } else { plain } });
            for register in [CNP_TRAFFIC_CLASS, CNP_HOP_LIMIT, CNP_SOURCE_PORT, CNP_IP_ID] {
                bench.write(register, rng.random_range(0..=register.setting.unwrap().most))?;
            }
            bench.start(&connections[qp as usize])?;
        }
        for stall in [0.0, 0.3, 0.8] {
            bench.stall(stall, 1);
            bench.ports.cnps.clear();
            connections.iter().for_each(|to| bench.receive(marked(to)));
            bench.audit()?;
            assert_eq!(answered(&bench), Vec::from_iter(0..QPS));
            let lengths: Vec<_> = bench.ports.cnps[..6].iter().map(|cnp| cnp.what.bytes.len()).collect();
            assert_eq!(lengths, [74, 98, 82, 94, 78, 102]);
        }
    }
    Ok(())
}

#[test]
fn ipv4_checksum_carries_are_folded_in() -> Result<()> {
    let mut bench = full_bench(64, &[], &[])?;
    bench.write(CNP_HOP_LIMIT, 0xFF)?;
    for qp in 0..QPS {
        // The header's words add up to a sum around 0x5FFFB, from where the first fold carries again.
        let id = 0x5_FFFB - 8 + qp - (0x45C2 + 60 + 0x4000 + 0xFF11 + 3 * 0xFFFF + 0xFFFE);
        let (local_ip, peer_ip) = ([0xFF; 4].into(), [0xFF, 0xFF, 0xFF, 0xFE].into());
        let to = Connection { local_ip, peer_ip, ..connection(qp) };
        bench.write(CNP_IP_ID, id)?;
        bench.start(&to)?;
        bench.receive(marked(&to));
    }
    bench.settle()?;
    assert_eq!(answered(&bench), Vec::from_iter(0..QPS));
    Ok(())
}

#[test]
fn waiting_cnps_leave_back_to_back() -> Result<()> {
    for width in WIDTHS {
        let connections: Vec<_> = (0..QPS).map(connection).collect();
        let mut bench = full_bench(width, &[], &connections)?;
        bench.ports.blocked = true;
        connections.iter().for_each(|to| bench.receive(marked(to)));
        bench.flush()?;
        bench.run(50)?;
        bench.ports.blocked = false;
        bench.audit()?;
        let cnps = &bench.ports.cnps;
        let gaps: Vec<_> = cnps.windows(2).map(|pair| pair[1].clock - pair[0].what.last_clock - 1).collect();
        assert_eq!(gaps, [0; QPS as usize - 1], "at {width} bits");
    }
    Ok(())
}

#[test]
fn starting_or_reading_a_qp_leaves_the_cnps_of_the_others_alone() -> Result<()> {
    let shape = |qp: u32| {
        let family = if qp < 3 { over_ipv6(connection(qp)) } else { connection(qp) };
        Connection { tags: [0x88A8_F123, 0x8100_0FFE][qp as usize % 3..].to_vec(), ..family }
    };
    let connections: Vec<_> = (0..6).map(shape).collect();
    for width in WIDTHS {
        let mut bench = full_bench(width, &[], &[])?;
        for (started, connection) in connections.iter().enumerate() {
            bench.start(connection)?;
            for earlier in &connections[..started] {
                assert!(bench.command(Operation::Read, earlier.qp)?);
            }
        }
        connections.iter().for_each(|to| bench.receive(marked(to)));
        bench.audit()?;
        assert_eq!(answered(&bench), Vec::from_iter(0..6));
    }
    Ok(())
}
