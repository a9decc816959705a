//! QPs of a go-back-N stack over two paths of unequal delay, each of which carries 40% of the hosts' rate.

use super::*;
use rnic_cc::Inline;
use rnic_cc_testbench::inline::multipath_build;
use rnic_cc_testbench::inline::rc::{Requester, Responder};
use rnic_cc_testbench::inline::star::{Links, Star};

const PAYLOAD_BYTES: usize = 1_024;
const WIRE_BYTES: f64 = 1_106.0;
const PATH_SHARE: f64 = 0.4;

#[derive(Debug)]
struct Outcome {
    /// In the last two thirds of the run, over what one path carries.
    throughput: f64,
    naks: u32,
    paths_used: usize,
}

/// The paths differ by the time of 12 packets at the hosts' rate. `lost` names the arrivals that are dropped at the receiver.
/// There is a QP for each of `ports`, which picks its group of eight source ports.
fn transfer(width: usize, has_core: bool, ports: &[u16], packets: u64, lost: &[usize]) -> Result<Outcome> {
    let (gbps, bytes_per_clock, khz) = if width == 64 { (10, 8.0, 156_250) } else { (100, 50.0, 250_000) };
    let packet_clocks = (WIRE_BYTES / bytes_per_clock) as u64;
    let environment = Environment {
        line_rate_kbps: gbps * 1_000_000,
        min_rate_kbps: 1_000,
        base_rtt_ns: 50 * packet_clocks * 1_000_000 / khz,
        packet_bytes: WIRE_BYTES as u64,
        payload_bytes: PAYLOAD_BYTES as u64,
    };
    let room = Inline::multipath_for_width(width).reorder_room_bytes(width, PAYLOAD_BYTES).to_string();
    let program = boot_words("lmc-multipath", environment, &[("reorder_room", &room)]);
    let build = multipath_build(2, width, |inline| inline.program = program);
    let links = Links {
        bytes_per_clock,
        delay_clocks: packet_clocks,
        buffer_bytes: 300_000,
        marking_bytes: [10_000, 40_000],
        most_marked: 1.0,
    };
    let path = |packets| Links {
        bytes_per_clock: PATH_SHARE * bytes_per_clock,
        delay_clocks: packets * packet_clocks,
        ..links
    };
    let cores = [Some(InlineBench::new(build)?), has_core.then(|| InlineBench::new(build)).transpose()?];
    let mut star = Star::new(cores, links).with_paths(&[path(4), path(16)]);
    star.lose(1, lost);
    let (mut requesters, mut responders) = (vec![], vec![]);
    for (qp, port) in (0..).zip(ports) {
        let psn = 0xFF_FF00 - 100_000 * qp;
        let mut requester =
            Requester::new(rc::connection(0, 16 + qp, 1, 40 + qp), psn, PAYLOAD_BYTES, 4, 128);
        requester.source_port += 8 * port;
        requesters.push(requester);
        responders.push(Responder::new(rc::connection(1, 40 + qp, 0, 16 + qp), psn));
    }
    let clocks = packets * packet_clocks;
    for clock in 0..clocks {
        star.tick(|_| ())?;
        let [sender, receiver] = &mut star.hosts[..] else { unreachable!() };
        for frame in sender.delivered.drain(..) {
            let header = decode(&frame, true).header.unwrap();
            requesters[header.qp as usize - 16].receive(&header, &frame);
        }
        requesters.iter_mut().for_each(|requester| requester.tick(2_000 * packet_clocks));
        if sender.backlog() < 2 {
            requesters.iter_mut().filter_map(Requester::send).for_each(|frame| sender.send(frame));
        }
        while let Some(frame) = receiver.delivered.pop_front() {
            let header = decode(&frame, true).header.unwrap();
            let answer = responders[header.qp as usize - 40].receive(&header, &frame);
            answer.into_iter().for_each(|answer| receiver.send(answer));
        }
        if clock == clocks / 3 {
            responders.iter_mut().for_each(|responder| responder.delivered = 0);
        }
    }
    let delivered: u32 = responders.iter().map(|responder| responder.delivered).sum();
    let outcome = Outcome {
        throughput: f64::from(delivered) * WIRE_BYTES
            / (PATH_SHARE * bytes_per_clock * (2 * clocks / 3) as f64),
        naks: responders.iter().map(|responder| responder.naks).sum(),
        paths_used: star.hosts[1].frames_by_path().filter(|&frames| frames > 0).count(),
    };
    println!("{width} bits, ports {ports:?}: {outcome:?}");
    Ok(outcome)
}

#[test]
fn two_paths_carry_at_least_1_7_times_as_much_as_one_and_the_stack_sees_no_gap() -> Result<()> {
    for (width, ports) in [(512, &[0][..]), (512, &[1, 2]), (64, &[0])] {
        let outcome = transfer(width, true, ports, if width == 64 { 1_500 } else { 4_000 }, &[])?;
        assert!(outcome.throughput >= 1.7 && outcome.naks == 0, "{outcome:?}");
    }
    Ok(())
}

#[test]
fn a_peer_without_the_core_gets_one_path_and_all_of_it() -> Result<()> {
    let outcome = transfer(512, false, &[0], 1_200, &[])?;
    assert!(outcome.throughput > 0.95 && (outcome.naks, outcome.paths_used) == (0, 1), "{outcome:?}");
    Ok(())
}

#[test]
fn a_lost_packet_costs_one_nak_and_both_paths_are_in_use_again_afterwards() -> Result<()> {
    let outcome = transfer(512, true, &[0], 6_000, &[200])?;
    assert!(outcome.throughput >= 1.5 && outcome.naks == 1, "{outcome:?}");
    Ok(())
}

#[test]
#[ignore = "takes three minutes"]
fn the_same_holds_on_average_over_sixteen_source_ports() -> Result<()> {
    let outcomes =
        (0..16).map(|port| transfer(512, true, &[port], 6_000, &[])).collect::<Result<Vec<_>>>()?;
    assert!(outcomes.iter().all(|outcome| outcome.naks == 0));
    assert!(outcomes.iter().map(|outcome| outcome.throughput).sum::<f64>() >= 16.0 * 1.7);
    Ok(())
}
