//! The sending end of a spread flow: its sub-flows, their paths, and what their ACKs bring.

use super::clock::AckClock;
use super::flights::Flights;
use super::order::Order;
use super::tags::{Tag, Way};
use crate::blocks::selector::{Choice, MOST_PATHS, News};
use crate::blocks::tracker::PSNS;
use crate::fabric::Fabric;
use crate::fabric::feedback::event;
use crate::fabric::flow::{End, Sender};
use crate::fabric::packet::{Kind, Packet};
use crate::network::Address;
use crate::nic::{Effect, Nic, RateChange};
use crate::scenario::{FIRST_UDP_PORT, FlowPlan, Policy, ROCE_PORT, Scenario, UDP_PORTS};
use anyhow::Result;
use rnic_cc::isa::Handler;
use std::collections::BTreeSet;

/// It has a QP of its own at each end, and so its own rate and window.
#[derive(Clone, Debug)]
pub(super) struct Subflow {
    pub ends: [End; 2],
    path: u8,
    /// `None` for the flow's planned path.
    address: Option<Address>,
    has_permit: bool,
    flight_bytes: u64,
    rate: Option<RateChange>,
}

#[derive(Clone, Debug, Default)]
pub struct Spread {
    pub(super) subflows: Vec<Subflow>,
    /// A bit for each path in use.
    paths: u8,
    /// The sub-flow that sent last.
    turn: usize,
    window_packets: u64,
    /// Packets for which the receiver had no room.
    again: BTreeSet<u64>,
    flights: Flights,
    clock: AckClock,
    pub(super) first_psn: u32,
    pub(super) order: Order,
    /// While the receiver's program handles a packet: what it has granted.
    pub answer: Option<Option<u32>>,
}

impl Spread {
    /// The next in turn that is in use and has a permit.
    fn ready_subflow(&self) -> Option<usize> {
        let count = self.subflows.len();
        let mut order = (self.turn + 1..=self.turn + count).map(|place| place % count);
        order.find(|&place| self.subflows[place].has_permit && self.uses(&self.subflows[place]))
    }

    fn uses(&self, subflow: &Subflow) -> bool {
        self.paths >> subflow.path & 1 == 1
    }

    pub fn can_send(&self, sender: &Sender) -> bool {
        let fresh = sender.next < sender.ready.min(sender.acked + self.window_packets);
        (fresh || !self.again.is_empty()) && self.ready_subflow().is_some()
    }

    /// Those of the sub-flows after the first.
    pub fn further_ends(&self) -> impl Iterator<Item = End> {
        self.subflows.iter().skip(1).flat_map(|subflow| subflow.ends)
    }
}

fn is_detour(scenario: &Scenario, plan: &FlowPlan, address: Address) -> bool {
    match (address, &scenario.network.dragonfly) {
        (Address::Lid(lid), Some(dragonfly)) => dragonfly.shape.is_detour(plan.src, plan.dst, lid),
        _ => false,
    }
}

impl<N: Nic> Fabric<'_, N> {
    pub(super) fn spread(&mut self, index: usize) -> &mut Spread {
        self.flows[index].spread.as_deref_mut().expect("the flow is open and spread")
    }

    /// Before the flow's own QPs start.
    pub(in crate::fabric) fn open_spread(&mut self, index: usize) -> Result<()> {
        let (scenario, flow) = (self.scenario, &mut self.flows[index]);
        let (spreading, plan, ends) = (&scenario.spreading, flow.plan, [flow.src, flow.dst]);
        let first_psn = self.router.random.below(PSNS as usize) as u32;
        let window_packets = spreading.window_packets;
        flow.spread = Some(Box::new(Spread { first_psn, window_packets, paths: 1, ..Spread::default() }));
        let (row, blocks) = self.hosts[ends[1].core as usize].blocks(ends[1].qp);
        blocks.tracker.open(row, first_psn)?;
        let choice = (spreading.policy == Policy::Selected).then(|| {
            // The hosts of a Dragonfly+ leaf are reached over the same links, so they share their history.
            let dragonfly = scenario.network.dragonfly.as_ref().filter(|_| spreading.lids);
            let destination = dragonfly.map_or(plan.dst, |dragonfly| dragonfly.shape.leaf_of(plan.dst));
            let detours = (0..1 << spreading.rules.lmc).filter(|&path| {
                spreading.lids && is_detour(scenario, &plan, Address::Lid(spreading.lid(path)))
            });
            let news = News::Open {
                destination: (destination % super::destinations(scenario)) as u16,
                base_lid: ((plan.dst + 1) << spreading.rules.lmc) as u16,
                detours: detours.map(|path| 1 << path).sum(),
            };
            self.ask_selector(index, news)
        });
        self.add_subflow(index, ends, choice.transpose()?);
        Ok(())
    }

    fn ask_selector(&mut self, index: usize, news: News) -> Result<Choice> {
        let (src, salt) = (self.flows[index].src, self.router.random.below(MOST_PATHS) as u8);
        let (row, blocks) = self.hosts[src.core as usize].blocks(src.qp);
        let choice = blocks.selector.as_mut().expect("the policy brings a selector").ask(row, news, salt)?;
        self.spread(index).paths = choice.paths;
        Ok(choice)
    }

    fn add_subflow(&mut self, index: usize, ends: [End; 2], choice: Option<Choice>) {
        let spreading = &self.scenario.spreading;
        let address = choice.map(|Choice { lid, udp_port, .. }| match spreading.lids {
            true => Address::Lid(spreading.lid(lid)),
            false => Address::Udp([udp_port, ROCE_PORT]),
        });
        let path = choice.map_or(0, |choice| choice.path);
        self.totals.subflows += 1;
        let subflow = Subflow { ends, path, address, has_permit: false, flight_bytes: 0, rate: None };
        self.spread(index).subflows.push(subflow);
    }

    /// A permit or a rate, for the sending QP of a sub-flow.
    pub(in crate::fabric) fn steer_subflow(&mut self, index: usize, qp: u32, at_ns: u64, effect: Effect) {
        let line_kbps = self.scenario.parameters(self.flows[index].plan.src).line_rate_kbps.get();
        let spread = self.spread(index);
        let subflow = spread.subflows.iter_mut().find(|subflow| subflow.ends[0].qp == qp);
        let subflow = subflow.expect("each of the flow's QPs has a sub-flow");
        let Effect::Rate(change) = effect else {
            subflow.has_permit = true;
            return self.ask_for_turn(index);
        };
        subflow.rate = Some(change);
        let rates =
            spread.subflows.iter().filter(|subflow| spread.uses(subflow)).filter_map(|subflow| subflow.rate);
        let rate_kbps = rates.map(|rate| u64::from(rate.rate_kbps)).sum::<u64>().min(line_kbps) as u32;
        let target_kbps = if spread.subflows.len() > 1 { rate_kbps } else { change.target_kbps };
        self.set_rate(index, at_ns, RateChange { rate_kbps, target_kbps, ..change });
    }

    pub(in crate::fabric) fn send_spread(&mut self, port: usize, index: usize) -> Result<()> {
        let (scenario, flow) = (self.scenario, &mut self.flows[index]);
        let spread = flow.spread.as_deref_mut().expect("the flow is spread");
        let number = spread.again.pop_first().unwrap_or_else(|| flow.sender.take_next());
        spread.turn = spread.ready_subflow().expect("the flow can send");
        let (place, random) = (spread.turn, &mut self.router.random);
        spread.flights.add(number, place as u8);
        let address = match &scenario.spreading {
            spreading if spreading.policy != Policy::AckClocked => spread.subflows[place].address,
            spreading => spread.clock.next(number, random).or_else(|| {
                let udp_port = FIRST_UDP_PORT + random.below(UDP_PORTS) as u16;
                Some(match spreading.lids && spreading.detours {
                    true => Address::Lid(spreading.lid(udp_port)),
                    false => spreading.address(&scenario.network, [udp_port, ROCE_PORT]),
                })
            }),
        };
        let (wire_bytes, class) = (flow.wire_bytes(number, scenario), flow.class);
        let detours = address.is_some_and(|address| is_detour(scenario, &flow.plan, address));
        flow.sent_packets += 1;
        self.totals.detour_packets += u64::from(detours);
        let step = self.tags.add(Tag {
            number,
            wire_bytes,
            subflow: place as u8,
            sent_ps: self.now_ps,
            way: address.map_or(Way::Planned(flow.plan.first_step), Way::Addressed),
            address,
            detours,
            port: port as u32,
            inlet: (0, 0),
            queue_bytes: 0,
            root: (0, false),
            marked: false,
            refused: false,
            grant: None,
        });
        let subflow = &mut self.spread(index).subflows[place];
        subflow.has_permit = false;
        subflow.flight_bytes += u64::from(wire_bytes);
        let src = subflow.ends[0];
        let packet =
            Packet { sequence: number as u32, flow: index as u32, step, wire_bytes, kind: Kind::Data, class };
        self.launch(port, packet, src)?;
        self.ask_for_turn(index);
        Ok(())
    }

    pub(super) fn take_ack(&mut self, ack: Packet, tag: Tag) -> Result<()> {
        let index = ack.flow as usize;
        if ack.kind == Kind::AckAndCnp {
            self.notify(index)?;
        }
        self.acknowledged(index, ack)?;
        if !self.flows[index].open {
            return Ok(());
        }
        let acked = self.flows[index].sender.acked;
        self.land(index, &tag)?;
        while let Some((number, subflow)) = self.spread(index).flights.take_below(acked) {
            let bytes = self.flows[index].wire_bytes(number, self.scenario);
            self.tell_of_landing(index, subflow, bytes, Some((tag.sent_ps, false)))?;
        }
        let again = &mut self.spread(index).again;
        while again.first().is_some_and(|&number| number < acked) {
            again.pop_first();
        }
        if let Some(grant) = tag.grant {
            self.hear_verdict(index, tag.subflow.into(), grant)?;
        }
        self.ask_for_turn(index);
        Ok(())
    }

    /// The ACK's own packet has left the network, unless the flow has gone back and given it up already.
    fn land(&mut self, index: usize, tag: &Tag) -> Result<()> {
        let (spreading, spread) = (self.scenario.spreading, self.spread(index));
        let Some(subflow) = spread.flights.take(tag.number) else { return Ok(()) };
        spread.again.extend(tag.refused.then_some(tag.number));
        let clocked = tag.address.filter(|_| spreading.policy == Policy::AckClocked && !tag.refused);
        let pruned = clocked
            .is_some_and(|address| spread.clock.hear(address, tag.number, tag.marked, spreading.lag_packets));
        let signals = (!tag.refused && !pruned).then_some((tag.sent_ps, tag.marked));
        self.tell_of_landing(index, subflow, tag.wire_bytes, signals)
    }

    /// As an ACK with this time of sending and this mark, or else as a NACK.
    fn tell_of_landing(
        &mut self,
        index: usize,
        subflow: u8,
        bytes: u16,
        signals: Option<(u64, bool)>,
    ) -> Result<()> {
        let subflow = &mut self.spread(index).subflows[usize::from(subflow)];
        subflow.flight_bytes -= u64::from(bytes);
        let (src, flight_bytes) = (subflow.ends[0], subflow.flight_bytes);
        let event = |handler| event(handler, src.qp, bytes.into(), flight_bytes);
        let feedback = match signals {
            Some((sent_ps, marked)) => self.ack_event(index, sent_ps, marked, event(Handler::Ack)),
            None => event(Handler::Nack),
        };
        self.tell(index, src, &feedback)
    }

    fn hear_verdict(&mut self, index: usize, place: usize, grant: u32) -> Result<()> {
        let Subflow { ends: [src, _], path, .. } = self.spread(index).subflows[place];
        self.tell_of_credit(index, src, grant)?;
        if self.scenario.spreading.policy != Policy::Selected {
            return Ok(());
        }
        let choice =
            self.ask_selector(index, News::Heard { path, verdict: super::receiver::verdict(grant) })?;
        if self.spread(index).subflows.iter().all(|subflow| subflow.path != choice.path) {
            let ends = self.take_qps(index)?;
            self.add_subflow(index, ends, Some(choice));
            self.start_qps(index, ends)?;
        }
        Ok(())
    }

    /// The flow has gone back, and gives up all that it had under way.
    pub(in crate::fabric) fn give_up_flights(&mut self, index: usize) -> Result<()> {
        let spread = self.spread(index);
        spread.flights.clear();
        spread.again.clear();
        let flights =
            spread.subflows.iter_mut().map(|own| (own.ends[0], std::mem::take(&mut own.flight_bytes)));
        for (src, bytes) in flights.filter(|&(_, bytes)| bytes > 0).collect::<Vec<_>>() {
            self.tell(index, src, &event(Handler::Nack, src.qp, bytes, 0))?;
        }
        Ok(())
    }
}
