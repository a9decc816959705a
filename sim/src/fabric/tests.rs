//! Small networks whose results can be worked out by hand.

use super::*;
use crate::model::ModelNic;
use crate::scenario::Settings;
use rnic_cc::ports::Cause;

/// A packet is 1,000 bytes on the wire, and takes 1 µs to send and 2 µs to cross a link.
const ROUND_NUMBERS: &str = "version = 1
    link = { rate = '8Gbps', delay = '2us' }
    packet = { payload = 916, overhead = 84 }
";
const US: u64 = 1_000_000;

fn simulate(keys: &str) -> Outcome {
    let settings = Settings::parse(&format!("{ROUND_NUMBERS}{keys}"), "test").unwrap();
    let scenario = Scenario::new(&settings).unwrap();
    let fabric = Fabric::new(&scenario, |_, build| Ok(ModelNic::new(build, scenario.parameters))).unwrap();
    fabric.run(|_| ()).unwrap()
}

#[test]
fn a_lone_flow_takes_its_store_and_forward_time() {
    // A hundred packets and a half, the first once more at the switch, and two links.
    let outcome = simulate("traffic = { senders = 1, bytes = 92_016 }");
    assert_eq!(outcome.flows[0].completion_ps, Some(100 * US + US / 2 + US + 4 * US));
    assert_eq!(outcome.flows[0].slowdown(), Some(1.0));
    assert_eq!(outcome.totals.cnps_sent, 0);
}

#[test]
fn without_control_the_switch_queues_all_that_the_link_cannot_take() {
    let outcome = simulate("cc = 'none'\ntraffic = { senders = 3, bytes = 916_000 }");
    assert_eq!(outcome.history.peak_queue_bytes(), 2_000_000);
    assert_eq!(outcome.end_ps, 3_000 * US + US + 4 * US);
    assert_eq!(outcome.marks.accepted, 0);
    assert_eq!(outcome.settled.unwrap().utilization, 1.0);
}

#[test]
fn a_cnp_takes_two_hops_to_halve_the_rate() {
    // The second packet to leave the switch is the first with a queue behind it: it leaves at
    // 4 µs and arrives at 7 µs. Its CNP is 100 bytes, so each hop back takes 2.1 µs.
    let outcome = simulate("ecn = { kmin = 0, kmax = 0 }\ntraffic = { senders = 3, bytes = '100KB' }");
    let close_up = outcome.history.close_up.unwrap();
    let (at_ns, change) = close_up.changes[0];
    assert_eq!((close_up.flow, at_ns, change.cause), (1, 11_200, Cause::Cut));
    assert!(change.rate_kbps.abs_diff(4_000_000) < 100, "{change:?}");
}

#[test]
fn paced_flows_are_measured_over_the_last_quarter_of_their_common_time() {
    // Each flow lasts 8 ms, so both are active from 4 ms to 8 ms.
    let outcome =
        simulate("dcqcn.line_rate = '2Gbps'\ntraffic = { senders = 2, bytes = 1_832_000, stagger = '4ms' }");
    let settled = outcome.settled.unwrap();
    assert!(settled.from_ps.abs_diff(7_000 * US) < 40 * US, "{settled:?}");
    assert!(settled.to_ps.abs_diff(8_000 * US) < 40 * US, "{settled:?}");
    assert!((settled.utilization - 0.5).abs() < 0.005, "{settled:?}");
    assert!(settled.goodput_kbps.iter().all(|kbps| (kbps / 1_832_000.0 - 1.0).abs() < 0.01), "{settled:?}");
}

#[test]
fn flows_that_never_meet_have_no_settled_time() {
    let outcome = simulate("traffic = { senders = 2, bytes = 916, stagger = '100s' }\nduration = '1000s'");
    assert!(outcome.settled.is_none());
    assert_eq!(outcome.flows[1].completion_ps, Some(6 * US));
}

#[test]
fn a_receiver_sends_no_more_cnps_than_its_capacity() {
    let keys = "duration = '500us'\necn = { kmin = 0, kmax = 0 }\ntraffic.senders = 32\n";
    assert!(simulate(keys).totals.cnps_sent > 200);
    assert_eq!(simulate(&format!("{keys}cnp.capacity = 2")).totals.cnps_sent, 20);
}
