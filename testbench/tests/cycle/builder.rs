//! The CNP port. The bench compares each frame with the software builder's, and refuses an idle
//! beat inside a frame or a beat that changes before it is taken.

use crate::support::*;
use anyhow::Result;
use rand::Rng;
use rnic_cc::Build;
use rnic_cc::ports::{Cause, Operation};
use rnic_cc::registers::*;
use rnic_cc_frames::capture::{self, shared};
use rnic_cc_model::ModelNic;
use rnic_cc_model::nic::{Connection, Effect, Nic};
use rnic_cc_testbench::random;

fn cached_builds() -> impl Iterator<Item = Build> {
    Build::WIDTHS.into_iter().map(|width| Build::cached(64, width, QPS as usize).unwrap())
}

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
    for build in frame_builds() {
        let mut bench = bench_of(build, &[], &[])?;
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
    for build in frame_builds().chain(cached_builds()) {
        let rng = &mut random::seeded(build.width() as u64);
        let mut bench = bench_of(build, &[(CNP_WINDOW_NS, 0)], &[])?;
        let mut connections = Vec::new();
        for qp in 0..QPS {
            let plain = Connection { traffic_class: 2, tags: Vec::new(), ..random::connection(rng, qp) };
            let family = if qp % 2 == 0 { connection(qp) } else { over_ipv6(connection(qp)) };
            let tags = [0x88A8_F123, 0x8100_0FFE][..qp as usize % 3].to_vec();
            let fixed = Connection { local_ip: family.local_ip, peer_ip: family.peer_ip, ..plain.clone() };
            connections.push(Connection { tags, ..if qp < 6 { fixed } else { plain } });
            for register in [
                CNP_TRAFFIC_CLASS,
                CNP_HOP_LIMIT,
                CNP_SOURCE_PORT,
                CNP_IP_ID,
                CNP_PRIORITY,
                CNP_PRIORITY_MODE,
            ] {
                bench.write(register, rng.random_range(0..=register.setting.unwrap().most))?;
            }
            bench.start(&connections[qp as usize])?;
        }
        for stall in [0.0, 0.3, 0.8] {
            bench.stall(stall, 1);
            bench.ports.cnps.clear();
            connections.iter().for_each(|to| bench.receive(marked(to)));
            bench.audit()?;
            assert_eq!(answered(&bench), Vec::from_iter(0..QPS), "{build:?}");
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
        let id = 0x5_FFFB - 8 + qp - (0x45C2 + 60 + 0x4000 + 0xFF11 + 2 * 0xFFFF + 2 * 0xFFFE);
        let (local_ip, peer_ip) = ([0xFF, 0xFE, 0xFF, 0xFF].into(), [0xFF, 0xFF, 0xFF, 0xFE].into());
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
    // At 1,024 bits a CNP is one beat, and the CNP engine issues one every other clock.
    for build in frame_builds().filter(|build| build.width() <= 512) {
        let connections: Vec<_> = (0..QPS).map(connection).collect();
        let mut bench = bench_of(build, &[], &connections)?;
        bench.ports.blocked = true;
        connections.iter().for_each(|to| bench.receive(marked(to)));
        bench.flush()?;
        bench.run(50)?;
        bench.ports.blocked = false;
        bench.audit()?;
        let cnps = &bench.ports.cnps;
        let gaps: Vec<_> = cnps.windows(2).map(|pair| pair[1].clock - pair[0].what.last_clock - 1).collect();
        assert_eq!(gaps, [0; QPS as usize - 1], "{build:?}");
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
    for build in frame_builds() {
        let mut bench = bench_of(build, &[], &[])?;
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

#[test]
fn cnp_has_the_qps_vlan_priority_or_its_own() -> Result<()> {
    let tagged = |qp, tags: &[u32]| Connection { tags: tags.to_vec(), ..connection(qp) };
    for width in WIDTHS {
        let mut bench = full_bench(width, &[], &[tagged(0, &[0x8100_7064])])?;
        bench.write(CNP_PRIORITY_MODE, 1)?;
        bench.start(&tagged(1, &[0x8100_7064]))?;
        bench.write(CNP_PRIORITY, 1)?;
        bench.start(&tagged(2, &[0x88A8_E005, 0x8100_5FFF]))?;
        bench.start(&connection(3))?;
        (0..4).for_each(|qp| bench.receive(marked(&connection(qp))));
        bench.audit()?;
        let after_macs = bench.ports.cnps.iter().map(|cnp| &cnp.what.bytes[12..20]);
        let expected =
            [0x8100_7064_0800_45C2, 0x8100_D064_0800_45C2, 0x88A8_2005_8100_3FFF, 0x0800_45C2_003C_0000];
        assert_eq!(Vec::from_iter(after_macs), expected.map(u64::to_be_bytes));
    }
    Ok(())
}

#[test]
fn an_inner_tag_without_an_outer_one_is_the_only_tag() -> Result<()> {
    let to = Connection { tags: vec![0x8100_0007], ..connection(1) };
    for width in WIDTHS {
        // The first start leaves the other registers set, and tells the bench which frame to expect.
        let mut bench = full_bench(width, &[], std::slice::from_ref(&to))?;
        assert!(bench.command(Operation::Reset, 1)?);
        bench.write(QP_OUTER_TAG, 0x0123_4567)?;
        bench.write(QP_INNER_TAG, 0x8100_0007)?;
        assert!(bench.command(Operation::Start, 1)?);
        bench.receive(marked(&to));
        bench.audit()?;
        assert_eq!(answered(&bench), [1]);
    }
    Ok(())
}

#[test]
fn no_cnp_is_sent_from_a_multicast_or_broadcast_address() -> Result<()> {
    let from_ip = |qp, ip: &str| {
        let local_ip: std::net::IpAddr = ip.parse().unwrap();
        Connection { local_ip, ..if local_ip.is_ipv6() { over_ipv6(connection(qp)) } else { connection(qp) } }
    };
    let connections = [
        from_ip(0, "224.0.0.0"),
        from_ip(1, "223.255.255.255"),
        from_ip(2, "239.255.255.255"),
        from_ip(3, "255.255.255.255"),
        from_ip(4, "ff0e::ffff:e001:101"),
        from_ip(5, "fe80::ffff:ffff"),
        from_ip(6, "e000::1"),
        Connection { local_mac: [0x01, 0x00, 0x5E, 1, 1, 1], ..connection(7) },
        Connection { local_mac: [0xFF; 6], ..connection(8) },
        Connection { local_mac: [0xFE, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF], ..connection(9) },
    ];
    let unicast = [1, 5, 6, 9];
    for build in frame_builds().chain(cached_builds()) {
        let mut bench = bench_of(build, &[], &connections)?;
        connections.iter().for_each(|to| bench.receive(marked(to)));
        bench.receive(cnp(&connections[0]));
        bench.audit()?;
        assert_eq!(answered(&bench), unicast, "{build:?}");
        assert_eq!((bench.read(ANSWERS_DISCARDED)?, bench.changes(0, Cause::Cut).len()), (6, 1));
    }

    let mut model = ModelNic::new(build(QPS, 64), paper(&[]));
    for to in &connections {
        model.start(to)?;
        model.marked(to.qp)?;
    }
    let cnps = drained(&mut model).into_iter().filter(|output| matches!(output.effect, Effect::Cnp(_)));
    assert_eq!(Vec::from_iter(cnps.map(|output| output.qp)), unicast);
    Ok(())
}

#[test]
fn only_the_stalled_cnps_of_a_replaced_qp_are_discarded() -> Result<()> {
    for build in frame_builds() {
        for replaced in 0..4 {
            let connections: Vec<_> = (0..8).map(connection).collect();
            let mut bench = bench_of(build, &[], &connections)?;
            bench.ports.blocked = true;
            connections.iter().for_each(|to| bench.receive(marked(to)));
            bench.flush()?;
            bench.run(50)?;
            assert!(bench.command(Operation::Reset, replaced)?);
            bench.start(&over_ipv6(connection(replaced + QPS)))?;
            bench.ports.blocked = false;
            bench.audit()?;
            // A CNP that has been read from its store still leaves, as it was. One of a single beat is in the port.
            let already_read = if build.width() == 1024 { 2 } else { 1 };
            let expected = (0..8).filter(|&qp| qp != replaced || qp < already_read);
            assert_eq!(answered(&bench), Vec::from_iter(expected), "{build:?}");
        }
    }
    Ok(())
}
