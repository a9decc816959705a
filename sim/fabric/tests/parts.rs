//! Each part of a run is replaced, through the public interface alone.

use anyhow::Result;
use rnic_cc_fabric::flow_control::{Admission, FlowControl};
use rnic_cc_fabric::packet::Packet;
use rnic_cc_fabric::roce::{self, Roce};
use rnic_cc_fabric::routing::Ecmp;
use rnic_cc_fabric::topology::{Link, Network};
use rnic_cc_fabric::workload::{Milestone, Trigger, Triggers, Workload};
use rnic_cc_fabric::{Ending, Fabric, Flow, Framing, Outcome, Parts, Plan, Simulation, Transport};

const US: u64 = 1_000_000;

/// Five hosts on a switch. A packet takes 1 µs to send and 2 µs to cross a link, and an ACK takes 0.05 µs to send.
fn star(flows: &[Flow]) -> Plan {
    let network = Network::star(5, Link { rate_kbps: 8_000_000, delay_ns: 2_000, loss: 0.0 });
    let mut routing = Ecmp::new(&network);
    let mut plan = Plan::new(network, Framing { payload_bytes: 1_000, overhead_bytes: 0, ack_bytes: 50 });
    for &flow in flows {
        plan.add(&mut routing, flow).unwrap();
    }
    plan
}

fn parts(plan: &Plan) -> Parts<'_> {
    Parts::new(plan, Ecmp::new(plan.network())).unwrap()
}

fn run(plan: &Plan, parts: Parts) -> Outcome {
    let settings = roce::Settings::default();
    Simulation::new(plan, parts, Roce::new(&settings)).unwrap().run(|_| ()).unwrap()
}

fn waiting(src: usize, dst: usize) -> Flow {
    Flow { start_ns: None, ..Flow::new(src, dst, 1_000) }
}

fn starts_ns(outcome: &Outcome) -> Vec<Option<u64>> {
    outcome.flows.iter().map(|flow| flow.start_ps.map(|start_ps| start_ps / 1_000)).collect()
}

/// Each message is one packet, and nothing is acknowledged.
struct Datagrams;

impl Transport for Datagrams {
    fn open(&mut self, _fabric: &mut Fabric, _flow: usize) -> Result<()> {
        Ok(())
    }

    fn post(&mut self, fabric: &mut Fabric, flow: usize) {
        fabric.request_turn(&fabric.packet(flow, false));
    }

    fn take_turn(&mut self, fabric: &mut Fabric, flow: usize) -> Result<()> {
        let mut packet = fabric.packet(flow, false);
        packet.wire_bytes = 1_000;
        fabric.send_data(packet);
        Ok(())
    }

    fn receive(&mut self, fabric: &mut Fabric, packet: Packet) -> Result<()> {
        fabric.deliver(packet.flow as usize, packet.wire_bytes.into());
        fabric.reach(packet.flow as usize, Milestone::Delivered);
        fabric.reach(packet.flow as usize, Milestone::Acknowledged);
        Ok(())
    }
}

#[test]
fn another_transport_sends_through_the_same_switches() {
    let plan =
        star(&[0, 1].map(|src| Flow { messages: 10, ready_messages: 10, ..Flow::new(src, 4, 10_000) }));
    let outcome = Simulation::new(&plan, parts(&plan), Datagrams).unwrap().run(|_| ()).unwrap();
    // The first packet reaches the switch, all twenty leave it, and the last crosses a link.
    assert_eq!((outcome.ending, outcome.end_ps), (Ending::Finished, (3 + 20 + 2) * US));
}

/// Each queue holds this many bytes.
struct TailDrop(u64);

impl FlowControl for TailDrop {
    fn drops_above_bytes(&self, _class: u8) -> Option<u64> {
        Some(self.0)
    }

    fn admit(&mut self, packet: &Packet, _egress: u32, queued_bytes: u64) -> Result<Admission> {
        Ok(if queued_bytes + u64::from(packet.wire_bytes) > self.0 {
            Admission::Dropped
        } else {
            Admission::Kept
        })
    }
}

#[test]
fn another_flow_control_drops_and_the_transport_recovers() {
    let plan = star(&[0, 1, 2].map(|src| Flow::new(src, 4, 50_000)));
    let outcome = run(&plan, Parts { flow_control: Box::new(TailDrop(7_000)), ..parts(&plan) });
    assert!(outcome.totals.drops > 0 && outcome.totals.resent_packets >= outcome.totals.drops);
    assert_eq!((outcome.history.peak_queue_bytes(), outcome.ending), (7_000, Ending::Finished));
}

/// Each flow starts when the one before has arrived.
struct Relay(u32);

impl Workload for Relay {
    fn reached(&mut self, flow: u32, milestone: Milestone, released: &mut Vec<u32>) {
        released.extend((milestone == Milestone::Delivered && flow + 1 < self.0).then_some(flow + 1));
    }
}

#[test]
fn another_workload_starts_flows() {
    let plan = star(&[Flow::new(0, 1, 1_000), waiting(2, 3), waiting(4, 0)]);
    let outcome = run(&plan, Parts { workload: Box::new(Relay(3)), ..parts(&plan) });
    assert_eq!(starts_ns(&outcome), [0, 6_000, 12_000].map(Some));
}

#[test]
fn a_barrier_waits_for_all_and_a_flow_that_nothing_releases_ends_the_run() {
    let plan =
        star(&[Flow::new(0, 1, 1_000), Flow::new(2, 3, 5_000), waiting(0, 1), waiting(2, 3), waiting(4, 0)]);
    let mut triggers = Triggers::default();
    let barrier = Trigger { signals: 2, ..Trigger::new(vec![2, 3]) };
    triggers.add(barrier, [0, 1].map(|flow| (flow, Milestone::Acknowledged))).unwrap();
    let outcome = run(&plan, Parts { workload: Box::new(triggers), ..parts(&plan) });
    // Five packets take 10 µs to arrive, and their ACK 4.1 µs.
    assert_eq!(starts_ns(&outcome), [Some(0), Some(0), Some(14_100), Some(14_100), None]);
    assert_eq!(outcome.ending, Ending::Unreleased { flow: 4 });
}

#[test]
fn a_flow_that_cannot_be_is_refused() {
    let mut plan = star(&[]);
    let mut routing = Ecmp::new(plan.network());
    for flow in [
        Flow::new(0, 0, 1),
        Flow::new(0, 5, 1),
        Flow::new(0, 9, 1),
        Flow::new(0, 1, 0),
        Flow { messages: 2, ..Flow::new(0, 1, 3) },
    ] {
        assert!(plan.add(&mut routing, flow).is_err(), "{flow:?}");
    }
    assert!(Simulation::new(&plan, parts(&plan), Datagrams).is_err());
}
