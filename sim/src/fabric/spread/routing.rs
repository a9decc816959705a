//! A switch picks the port of a tagged packet.

use super::tags::Way;
use crate::fabric::Fabric;
use crate::fabric::packet::Packet;
use crate::network::Routes;
use crate::nic::Nic;
use crate::random::{Purpose, Random};
use crate::scenario::{CREDIT_BYTES, Routing, Scenario};
use anyhow::Result;

const ROUTED: &str = "a flow's hosts have a route";

pub struct Router<'a> {
    routes: Routes<'a>,
    /// For each set of ports to choose from, under its first: the choices so far.
    turns: Vec<usize>,
    pub(super) random: Random,
}

impl<'a> Router<'a> {
    pub fn new(scenario: &'a Scenario) -> Self {
        let mut random = Random::new(scenario.seed, Purpose::Paths);
        let ports =
            if scenario.spreading.routing == Routing::RoundRobin { scenario.network.wires.len() } else { 0 };
        let turns = (0..ports).map(|_| random.below(1 << 16)).collect();
        Self { routes: Routes::new(&scenario.network), turns, random }
    }
}

impl<N: Nic> Fabric<'_, N> {
    pub(in crate::fabric) fn arrive_tagged(&mut self, mut packet: Packet) -> Result<()> {
        let (scenario, came) = (self.scenario, self.tags.of(&packet).port as usize);
        if !self.ports[came].to_switch {
            self.ledger.leave(packet.wire_bytes);
            let tag = self.tags.remove(&packet);
            return match self.flows[packet.flow as usize].open {
                true if packet.is_data() => self.take_data(packet, tag),
                true => self.take_ack(packet, tag),
                false => Ok(()),
            };
        }
        let wires = &scenario.network.wires;
        let port = self.choose_port(&packet, wires[came].to);
        let tag = self.tags.of(&packet);
        (tag.port, tag.inlet) = (port, (came as u32, packet.class));
        // A detour changes lanes where it turns back, so that no ring of buffers can wait for itself.
        if let (true, Some(dragonfly), Some(lanes)) =
            (tag.detours, &scenario.network.dragonfly, scenario.lanes)
            && lanes.count > 1
            && dragonfly.shape.rank(&wires[port as usize]) <= dragonfly.shape.rank(&wires[came])
        {
            packet.class += scenario.priorities.len() as u8;
        }
        self.forward(port as usize, packet)
    }

    fn choose_port(&mut self, packet: &Packet, node: usize) -> u32 {
        let (tag, plan) = (self.tags.of(packet), &self.flows[packet.flow as usize].plan);
        let Router { routes, turns, random } = &mut self.router;
        let routing = self.scenario.spreading.routing;
        if routing == Routing::Deterministic || tag.detours || !packet.is_data() {
            return match &mut tag.way {
                Way::Planned(step) => {
                    *step += 1;
                    self.scenario.paths[*step as usize]
                }
                Way::Addressed(address) => routes.next(node, plan.src, plan.dst, *address).expect(ROUTED),
            };
        }
        let choices = routes.choices(node, plan.dst);
        let first = match (routing, choices) {
            (_, &[only]) => return only,
            (Routing::RoundRobin, _) => {
                let turn = &mut turns[*choices.first().expect(ROUTED) as usize];
                *turn += 1;
                return choices[*turn % choices.len()];
            }
            _ => random.below(choices.len()),
        };
        // What is queued here, and what credits say is on the link or in the next switch.
        let load = |&port: &u32| {
            let port = &self.ports[port as usize];
            port.queued_bytes + u64::from(port.queues[usize::from(packet.class)].owed_blocks) * CREDIT_BYTES
        };
        choices[first..].iter().chain(&choices[..first]).copied().min_by_key(load).expect(ROUTED)
    }
}
