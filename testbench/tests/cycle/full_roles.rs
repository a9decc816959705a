//! A full core with only one end of DCQCN.

use crate::support::*;
use anyhow::Result;
use rand::Rng;
use rnic_cc::ports::{Cause, Operation, QpState};
use rnic_cc::registers::*;
use rnic_cc::{Build, Role};
use rnic_cc_frames::frame::Packet;
use rnic_cc_model::nic::Connection;
use rnic_cc_testbench::bench::FullBench;
use rnic_cc_testbench::random;

/// IPv4 and IPv6, with no, one and two tags.
fn layouts() -> Vec<Connection> {
    let shape = |qp: u32| {
        let family = if qp < 3 { connection(qp) } else { over_ipv6(connection(qp)) };
        Connection { tags: [0x88A8_0005, 0x8100_6007][..qp as usize % 3].to_vec(), ..family }
    };
    (0..6).map(shape).collect()
}

fn with_role(role: Role, width: usize) -> Result<FullBench> {
    bench_of(build(QPS, width).with_role(role)?, &[], &layouts())
}

fn cuts(bench: &FullBench) -> u64 {
    bench.world.checker.passes[Cause::Cut as usize]
}

#[test]
fn a_receiver_answers_marks_and_ignores_cnps() -> Result<()> {
    for width in WIDTHS {
        let mut bench = with_role(Role::Receiver, width)?;
        for to in &layouts() {
            bench.receive(marked(to));
            bench.receive(cnp(to));
        }
        bench.audit()?;
        assert_eq!(answered(&bench), Vec::from_iter(0..6));
        assert_eq!((counts(&mut bench, [BUILD_ROLE, CNPS_IGNORED]), cuts(&bench)), ([2, 6], 0));
        assert!(bench.command(Operation::Fail, 1)?);
        assert_eq!(bench.read(QP_STATUS)?, QpState::Error as u32);
    }
    Ok(())
}

#[test]
fn a_sender_cuts_on_cnps_of_every_layout_and_answers_no_mark() -> Result<()> {
    for width in Build::WIDTHS {
        let mut bench = with_role(Role::Sender, width)?;
        for stall in [0.0, 0.3] {
            bench.stall(stall, 1);
            for to in &layouts() {
                bench.receive(marked(to));
                bench.receive(cnp(to));
                bench.receive(Packet::to(to).payload(300).bytes());
                // With an FCS, and with padding that is longer than a wide sender keeps.
                bench.receive([cnp(to), vec![0xA5; 4]].concat());
                bench.receive([cnp(to), vec![0x81; 200]].concat());
                bench.audit()?;
            }
        }
        assert_eq!((counts(&mut bench, [BUILD_ROLE, CNPS_ACCEPTED]), cuts(&bench)), ([1, 36], 36), "{width}");
        assert!(answered(&bench).is_empty());
    }
    Ok(())
}

#[test]
fn a_wide_sender_takes_no_damaged_or_foreign_cnp() -> Result<()> {
    for width in [256, 512, 1024] {
        let mut bench = with_role(Role::Sender, width)?;
        let rng = &mut random::seeded(width as u64);
        for to in &layouts() {
            // Every buffer holds the good frame, so one that is cut short must not be completed from there.
            (0..16).try_for_each(|_| {
                bench.receive(cnp(to));
                bench.settle()
            })?;
            let good = cnp(to);
            for bytes in 0..good.len() {
                bench.receive(good[..bytes].to_vec());
                bench.settle()?;
            }
            let mut flipped = good.clone();
            flipped[good.len() - rng.random_range(1..=20)] ^= 0x10;
            bench.receive(flipped);
            bench.receive_spoilt(good);
            let stranger = if to.peer_ip.is_ipv6() { over_ipv6(connection(9)) } else { connection(9) };
            bench.receive(cnp(&Connection { peer_ip: stranger.peer_ip, ..to.clone() }));
        }
        bench.audit()?;
        let counters = [CNPS_ACCEPTED, RX_BAD_ICRC, CNPS_WRONG_PEER];
        assert_eq!((counts(&mut bench, counters), cuts(&bench)), ([96, 6, 6], 96), "{width}");
    }
    Ok(())
}

#[test]
fn a_wide_sender_keeps_a_burst_of_15_cnps_and_counts_those_that_it_loses() -> Result<()> {
    let mut bench = with_role(Role::Sender, 512)?;
    (0..15).for_each(|_| bench.receive(cnp(&connection(0))));
    bench.audit()?;
    assert_eq!(counts(&mut bench, [CNPS_ACCEPTED, RX_OVERRUN]), [15, 0]);
    (0..200).for_each(|_| bench.receive(cnp(&connection(0))));
    bench.audit()?;
    // They arrive in 400 clocks, and each takes 10.
    let [accepted, lost] = counts(&mut bench, [CNPS_ACCEPTED, RX_OVERRUN]);
    assert!(accepted + lost == 215 && (15 + 40..=15 + 40 + 15).contains(&accepted), "{accepted} and {lost}");
    Ok(())
}
