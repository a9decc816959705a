//! Which marks and CNPs reach a QP.

use crate::support::*;
use anyhow::Result;
use rnic_cc::ports::{Cause, Operation};
use rnic_cc::registers::*;
use rnic_cc_model::nic::Connection;
use rnic_cc_testbench::bench::FullBench;
use std::net::IpAddr;

/// Sends a mark and a CNP, and gives how many CNPs and cuts they bring.
fn effects(bench: &mut FullBench, to: &Connection) -> Result<(usize, u64)> {
    let seen = |bench: &FullBench| (bench.ports.cnps.len(), bench.world.checker.passes[Cause::Cut as usize]);
    let before = seen(bench);
    bench.receive(marked(to));
    bench.receive(cnp(to));
    bench.settle()?;
    Ok((seen(bench).0 - before.0, seen(bench).1 - before.1))
}

#[test]
fn marks_and_cnps_for_an_unknown_qp_are_counted_and_ignored() -> Result<()> {
    let known = connection(5);
    let mut bench = full_bench(64, &[], std::slice::from_ref(&known))?;
    for bit in 0..24 {
        assert_eq!(
            effects(&mut bench, &Connection { qp: 5 ^ 1 << bit, ..known.clone() })?,
            (0, 0),
            "bit {bit}"
        );
    }
    assert_eq!(effects(&mut bench, &known)?, (1, 1));
    assert!(bench.command(Operation::Reset, 5)?);
    assert_eq!(effects(&mut bench, &known)?, (0, 0));
    assert_eq!(counts(&mut bench, [MARKS_UNKNOWN_QP, CNPS_UNKNOWN_QP]), [25, 25]);
    bench.audit()
}

/// The connection as seen from addresses that differ from its peer's in one bit of one byte.
fn strangers(connection: &Connection) -> Vec<Connection> {
    let addresses: Vec<IpAddr> = match connection.peer_ip {
        IpAddr::V4(ip) => (0..4).map(|byte| (ip.to_bits() ^ 1 << (9 * byte)).to_be_bytes().into()).collect(),
        IpAddr::V6(ip) => {
            (0..16).map(|byte| (ip.to_bits() ^ 1 << (8 * byte + byte % 8)).to_be_bytes().into()).collect()
        }
    };
    addresses.into_iter().map(|peer_ip| Connection { peer_ip, ..connection.clone() }).collect()
}

#[test]
fn marks_and_cnps_from_another_address_count_only_with_the_check_off() -> Result<()> {
    for (width, tags) in [(64, 0), (64, 1), (512, 2)] {
        let tagged = |connection| Connection { tags: vec![0x8100_0007; tags], ..connection };
        let connections = [tagged(connection(1)), tagged(over_ipv6(connection(2)))];
        let mut bench = full_bench(width, &[(CNP_WINDOW_NS, 0)], &connections)?;
        for stranger in connections.iter().flat_map(strangers) {
            assert_eq!(effects(&mut bench, &stranger)?, (0, 0), "{}", stranger.peer_ip);
        }
        bench.write(CHECK_PEER, 0)?;
        for connection in &connections {
            assert_eq!(effects(&mut bench, &strangers(connection)[0])?, (1, 1));
        }
        assert_eq!(counts(&mut bench, [MARKS_WRONG_PEER, CNPS_WRONG_PEER]), [20, 20]);
        bench.audit()?;
    }
    Ok(())
}

#[test]
fn address_of_the_other_family_is_not_the_peer() -> Result<()> {
    let short = Connection { peer_ip: [10, 0, 0, 1].into(), ..connection(1) };
    let long = Connection { peer_ip: [0x0A00, 1, 0, 0, 0, 0, 0, 0].into(), ..over_ipv6(connection(2)) };
    let mut bench = full_bench(64, &[], &[short.clone(), long.clone()])?;
    assert_eq!(effects(&mut bench, &Connection { qp: 1, ..long })?, (0, 0));
    assert_eq!(effects(&mut bench, &Connection { qp: 2, ..short })?, (0, 0));
    assert_eq!(counts(&mut bench, [MARKS_WRONG_PEER, CNPS_WRONG_PEER]), [2, 2]);
    Ok(())
}

#[test]
fn traffic_class_alone_makes_a_qp_take_part() -> Result<()> {
    let connections =
        [0, 1, 2, 3].map(|ecn| Connection { traffic_class: 0xB8 | ecn, ..connection(ecn.into()) });
    let mut bench = full_bench(64, &[], &connections)?;
    for (connection, expected) in connections.iter().zip([(0, 0), (1, 1), (1, 1), (0, 0)]) {
        assert_eq!(effects(&mut bench, connection)?, expected, "class {:#x}", connection.traffic_class);
    }
    assert_eq!(counts(&mut bench, [MARKS_IGNORED, CNPS_IGNORED]), [2, 2]);
    bench.permits.clear();
    bench.sent(0, 1_000);
    bench.sent(9, 1_000);
    bench.run(300)?;
    assert_eq!(
        (bench.permits.len(), bench.read(SENT_IGNORED)?),
        (1, 1),
        "a QP is paced even if it takes no part"
    );
    Ok(())
}

#[test]
fn priority_mask_picks_qps_by_their_first_tag_or_else_their_dscp() -> Result<()> {
    let mut bench = full_bench(64, &[], &[])?;
    bench.write(PRIORITY_MASK, 1 << 3 | 1 << 7)?;
    let cases: [(u8, &[u32], bool); 6] = [
        (26, &[], true),
        (32, &[], false),
        (63, &[], true),
        (26, &[0x8100_8001], false),
        (0, &[0x8100_6001], true),
        (26, &[0x88A8_0001, 0x8100_6001], false),
    ];
    for (qp, (dscp, tags, ecn_enabled)) in (0..).zip(cases) {
        let to = Connection { traffic_class: dscp << 2 | 2, tags: tags.to_vec(), ..connection(qp) };
        bench.start(&to)?;
        assert_eq!(effects(&mut bench, &to)?, if ecn_enabled { (1, 1) } else { (0, 0) }, "QP {qp}");
    }
    assert_eq!(counts(&mut bench, [MARKS_IGNORED, CNPS_IGNORED]), [3, 3]);
    Ok(())
}

#[test]
fn refused_start_leaves_the_owners_addresses_alone() -> Result<()> {
    let owner = connection(5);
    let mut bench = full_bench(64, &[], std::slice::from_ref(&owner))?;
    assert!(!bench.try_start(&over_ipv6(connection(5 + QPS)))?);
    assert!(!bench.command(Operation::Reset, 5 + QPS)?);
    assert_eq!(effects(&mut bench, &owner)?, (1, 1));
    assert_eq!(answered(&bench), [5]);
    Ok(())
}

#[test]
fn every_row_of_the_smallest_and_largest_table_is_its_own() -> Result<()> {
    for qps in [2, 16_384] {
        let mut bench = FullBench::new(build(qps, 64), paper(&[]))?;
        let rows = (0..qps.ilog2()).map(|bit| 1 << bit).chain([0]);
        let connections: Vec<_> = rows.map(|row| connection(0xFF_FFFF - row)).collect();
        connections.iter().try_for_each(|connection| bench.start(connection))?;
        for connection in &connections {
            assert_eq!(effects(&mut bench, connection)?, (1, 1));
            assert_eq!(answered(&bench).last(), Some(&connection.qp));
        }
    }
    Ok(())
}
