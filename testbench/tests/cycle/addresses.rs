//! QPs that share a few local addresses. The bench compares each CNP with the software builder's.

use crate::support::*;
use anyhow::Result;
use rnic_cc::ports::{Operation, QpState};
use rnic_cc::registers::*;
use rnic_cc_model::nic::Connection;
use rnic_cc_testbench::bench::FullBench;

fn sharing(addresses: usize, connections: &[Connection]) -> Result<FullBench> {
    bench_of(build(QPS, 64).with_addresses(addresses)?, &[(CNP_WINDOW_NS, 0)], connections)
}

fn from_host(qp: u32, host: u8) -> Connection {
    Connection { local_ip: [192, 0, 2, host].into(), ..connection(qp) }
}

fn assert_answers(bench: &mut FullBench, connections: &[Connection]) -> Result<()> {
    bench.ports.cnps.clear();
    connections.iter().for_each(|to| bench.receive(marked(to)));
    bench.audit()?;
    assert_eq!(answered(bench), Vec::from_iter(connections.iter().map(|to| to.qp)));
    Ok(())
}

#[test]
fn a_start_that_needs_one_address_too_many_is_refused_until_one_is_free() -> Result<()> {
    let started = Vec::from_iter((0..9).map(|qp| from_host(qp, qp as u8 % 3)));
    let mut bench = sharing(3, &started)?;
    assert_eq!(bench.read(BUILD_ADDRESSES)?, 3);
    let newcomer = from_host(9, 77);
    for leaver in [1, 4, 7] {
        assert!(!bench.try_start(&newcomer)?);
        assert_eq!(bench.read(QP_STATUS)?, 4 | QpState::Free as u32);
        assert!(bench.command(Operation::Fail, leaver)?);
        assert!(!bench.try_start(&newcomer)?, "a QP in error keeps its address");
        assert!(bench.command(Operation::Reset, leaver)?);
        assert!(!bench.command(Operation::Reset, leaver)?);
    }
    bench.start(&newcomer)?;
    let staying = started.into_iter().filter(|to| to.qp % 3 != 1);
    assert_answers(&mut bench, &Vec::from_iter(staying.chain([newcomer])))
}

#[test]
fn every_byte_of_the_local_address_counts_and_nothing_else_does() -> Result<()> {
    let first = Connection { tags: vec![0x88A8_0001, 0x8100_0002], ..over_ipv6(connection(0)) };
    let std::net::IpAddr::V6(ip) = first.local_ip else { unreachable!() };
    let mut bench = sharing(1, std::slice::from_ref(&first))?;
    let second = Connection { tags: first.tags.clone(), pkey: 7, ..over_ipv6(connection(1)) };
    for byte in 0..6 + 8 + 16 {
        let mut other = second.clone();
        match byte {
            0..6 => other.local_mac[byte] ^= 2,
            6..14 => other.tags[(byte - 6) / 4] ^= 2 << (8 * (byte % 4)),
            _ => other.local_ip = (ip.to_bits() ^ 2 << (8 * (byte - 14))).to_be_bytes().into(),
        }
        assert!(!bench.try_start(&other)?, "byte {byte}");
    }
    bench.write(CNP_SOURCE_PORT, 50_000)?;
    bench.start(&second)?;
    assert_answers(&mut bench, &[first, second])
}

#[test]
fn an_ipv4_address_is_found_whatever_the_ipv6_registers_hold() -> Result<()> {
    let mut bench = sharing(2, &[connection(0), over_ipv6(connection(1)), connection(2)])?;
    assert_answers(&mut bench, &[connection(0), over_ipv6(connection(1)), connection(2)])
}

#[test]
fn an_address_is_kept_until_the_cnps_of_its_last_qp_have_left() -> Result<()> {
    let mut bench = sharing(1, &[from_host(0, 1)])?;
    bench.ports.blocked = true;
    bench.receive(marked(&from_host(0, 1)));
    bench.run(50)?;
    assert!(bench.command(Operation::Reset, 0)?);
    assert!(!bench.try_start(&from_host(1, 2))?);
    bench.start(&from_host(1, 1))?;
    assert!(bench.command(Operation::Reset, 1)?);
    bench.ports.blocked = false;
    bench.audit()?;
    assert_eq!(answered(&bench), [0]);
    bench.start(&from_host(1, 2))?;
    assert_answers(&mut bench, &[from_host(1, 2)])
}

#[test]
fn a_core_reset_frees_every_address() -> Result<()> {
    for addresses in [2, 256] {
        let mut bench = sharing(addresses, &[from_host(0, 1), from_host(1, 2)])?;
        bench.reset_core()?;
        let connections = [from_host(0, 3), from_host(1, 4)];
        connections.iter().try_for_each(|to| bench.start(to))?;
        assert_answers(&mut bench, &connections)?;
    }
    Ok(())
}

#[test]
fn a_start_that_the_event_core_refuses_takes_no_address_and_no_peer() -> Result<()> {
    let mut bench = sharing(1, &[])?;
    bench.write(MIN_RATE_KBPS, LINE_KBPS as u32 + 1)?;
    assert!(!bench.try_start(&from_host(0, 1))?);
    bench.write(MIN_RATE_KBPS, 1_000)?;
    bench.start(&from_host(1, 2))?;
    bench.receive(marked(&from_host(0, 1)));
    assert_answers(&mut bench, &[from_host(1, 2)])?;
    assert_eq!(bench.read(MARKS_UNKNOWN_QP)?, 1);
    Ok(())
}
