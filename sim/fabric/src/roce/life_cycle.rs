//! NICs are made, connections open and close, and the books are balanced.

use super::connection::{Connection, Interests, Sizes, Subflow};
use super::engine::event;
use super::entropy::Entropies;
use super::nic::{Needs, Nic, Owner, Side, call};
use super::receiver::Receiver;
use super::sender::{Scoreboard, Sender};
use super::{Delay, Policy, Recovery, Roce, Window, clocks_ps, verdicts};
use crate::packet::{CONTROL, Flags};
use crate::routing::Address;
use crate::{Fabric, PS_PER_NS};
use anyhow::{Result, ensure};
use rnic_cc::isa::Handler;
use rnic_cc::latency::{CNP_TO_RATE_CLOCKS, MARK_TO_CNP_CLOCKS};
use rnic_cc::ports::Feedback;
use rnic_cc_model::blocks::selector::{Choice, MOST_PATHS, News};
use rnic_cc_model::blocks::tracker::PSNS;
use rnic_cc_model::nic::{self, MarkCounts};
use std::net::{IpAddr, Ipv4Addr};

/// A program's numbers go no higher.
const MAX_SIZE_BYTES: u64 = i32::MAX as u64;
const ECT_0: u8 = 0b10;
/// A UDP source port has room for this many, with eight paths each.
const MAX_DESTINATIONS: usize = 2_048;
/// On many paths, a packet is taken for lost when one that was sent this many base RTTs later has arrived.
const REORDERING_RTTS: u64 = 8;
/// The window of a flow inside a server, in base RTTs.
const SERVER_WINDOW_RTTS: u64 = 2;

impl Roce<'_> {
    fn check_settings(&self, flows: usize) -> Result<()> {
        let settings = self.settings;
        let (window, rules) = (settings.reorder_window, settings.paths.rules);
        ensure!(
            window.is_power_of_two() && (16..=4_096).contains(&window),
            "the reorder window cannot be {window}"
        );
        ensure!((1..=65_536).contains(&settings.reorder_slots), "there are 1 to 65,536 reorder slots");
        ensure!((10..=16).contains(&settings.meter_shift), "the meter's shift is 10 to 16");
        ensure!(
            settings.paths.entropies.is_power_of_two() && settings.paths.entropies <= 16_384,
            "entropies are a power of two, up to 16,384"
        );
        ensure!(
            settings.acks.every > 0 && settings.acks.timeout_ns > 0,
            "ACKs need a count and a timeout above 0"
        );
        ensure!(
            settings.clock_khz != Some(0) && settings.engine_lanes > 0,
            "a core needs a clock and a lane"
        );
        rules.on_pins()?;
        for flow in 0..flows {
            let places = settings.programs_of(flow);
            ensure!(
                places.iter().flatten().all(|&place| place < settings.programs.len()),
                "flow {flow} has no such program"
            );
            let metered = places.is_some_and(|places| settings.programs[places[0]].metered);
            ensure!(
                metered || !settings.paths.policy.selects(),
                "flow {flow} has no metered program to select its paths"
            );
        }
        Ok(())
    }

    pub(super) fn make_nics(&mut self, fabric: &mut Fabric) -> Result<()> {
        let (settings, plan) = (self.settings, fabric.plan);
        self.check_settings(plan.flows().len())?;
        self.lossy = fabric.is_lossy();
        self.reorders = settings.recovery == Recovery::Selective
            || settings.paths.policy != Policy::Single
            || fabric.is_adaptive()
            || settings.programs.iter().any(|program| program.metered);
        self.destinations = plan.network().is_switch.len().next_power_of_two().min(MAX_DESTINATIONS);
        let latency_ps = |clocks| settings.clock_khz.map_or(0, |khz| clocks_ps(clocks, khz));
        self.cnp_out =
            Delay::new(fabric, latency_ps(MARK_TO_CNP_CLOCKS) + settings.cnps.delay_ns * PS_PER_NS);
        self.cnp_in = Delay::new(fabric, latency_ps(CNP_TO_RATE_CLOCKS));
        if settings.acks.every > 1 {
            self.ack_delay = Delay::new(fabric, settings.acks.delay_ns.max(1) * PS_PER_NS);
        }
        if settings.programs.iter().any(|program| program.image.code.has(Handler::Telemetry)) {
            fabric.start_telemetry();
        }
        for code in settings.programs.iter().map(|program| &program.image.code) {
            let longest = |&handler: &Handler| code.service_clocks(handler).map_or(0, |[_, longest]| longest);
            self.service_clocks.push(Handler::ALL.iter().map(longest).collect());
        }
        let mut flows = vec![0; plan.nic_ports().len()];
        let (mut hosts, last_host) = (flows.clone(), plan.network().hosts().last().unwrap_or(0));
        for (number, flow) in plan.flows().iter().enumerate() {
            for (nic, host) in plan.route(number).nics.into_iter().zip([flow.src, flow.dst]) {
                flows[nic as usize] += 1;
                hosts[nic as usize] = host;
            }
        }
        self.nics.reserve_exact(flows.len());
        for (number, (flows, &port)) in flows.into_iter().zip(plan.nic_ports()).enumerate() {
            let link_kbps = plan.link(port).rate_kbps;
            let from_last = last_host - hosts[number];
            let needs = Needs {
                flows,
                link_kbps,
                from_last,
                reorders: self.reorders,
                destinations: self.destinations,
            };
            let hardware = self.hardware.as_mut().map(|hardware| &mut **hardware as _);
            self.nics.push(Nic::new(settings, number, needs, hardware)?);
        }
        self.connections.resize_with(plan.flows().len(), || None);
        Ok(())
    }

    pub(super) fn connect(&mut self, fabric: &mut Fabric, flow: usize) -> Result<()> {
        let (settings, plan) = (self.settings, fabric.plan);
        let programs = settings.programs_of(flow);
        let program = programs.map(|places| &settings.programs[places[0]]);
        let interests = Interests::new(|handler| {
            program.map_or(handler == Handler::Cnp, |own| own.image.code.has(handler))
        });
        // The links inside a server never drop. Where flow control does not see to that, a window does.
        let in_server = plan.is_in_server(flow);
        let window = if in_server { self.lossy.then_some(Window::Bdp) } else { settings.window };
        let awaits_acks =
            self.reorders || window.is_some() || program.is_some_and(|program| program.windowed);
        let reads_acks =
            awaits_acks || self.lossy || interests.has(Handler::Ack) || interests.has(Handler::Telemetry);
        let (mut data, mut ack) = (fabric.packet(flow, false), fabric.packet(flow, true));
        data.flags = Flags::NONE.with(Flags::TELEMETRY, interests.has(Handler::Telemetry));
        (ack.wire_bytes, ack.class) =
            (plan.framing().ack_bytes, if settings.acks.with_data { ack.class } else { CONTROL });
        let first_psn = if self.reorders { self.random.below(PSNS as usize) as u32 } else { 0 };
        let entropies = Entropies::new(&settings.paths, &mut self.random).filter(|_| !in_server);
        let sprayed = entropies.is_some() || fabric.is_adaptive();
        let keeps_score =
            awaits_acks || fabric.switching().trim_bytes.is_some() || (reads_acks && program.is_some());
        let scoreboard = keeps_score.then(|| {
            let rtt_ns = plan.base_rtt_ns(flow);
            let window_bytes = window.map_or(u64::MAX, |window| match window {
                _ if in_server => SERVER_WINDOW_RTTS * plan.link(data.port).bytes_in(rtt_ns),
                Window::Bytes(bytes) => bytes.max(1),
                Window::Bdp => plan.link(data.port).bytes_in(rtt_ns),
            });
            let one_path = !sprayed && settings.paths.policy == Policy::Single;
            let reordering_ps = if one_path { 0 } else { REORDERING_RTTS * rtt_ns * PS_PER_NS };
            let infers_losses = self.lossy && settings.recovery == Recovery::Selective;
            Box::new(Scoreboard::new(
                window_bytes,
                rtt_ns * PS_PER_NS,
                infers_losses.then_some(reordering_ps),
            ))
        });
        let metered = program.is_some_and(|program| program.metered);
        let congestion_bytes = if metered { verdicts::congestion_bytes(plan, flow) } else { 0 };
        self.connections[flow] = Some(Box::new(Connection {
            data,
            sizes: Sizes::new(plan, flow),
            interests,
            permits: 0,
            in_use: 1,
            turn: 0,
            metered,
            reads_acks,
            awaits_acks,
            ack,
            receiver: Receiver::new(awaits_acks || program.is_some(), first_psn, congestion_bytes),
            sender: Sender::new(if self.reorders { settings.reorder_window } else { u64::MAX }, scoreboard),
            nics: plan.route(flow).nics,
            entropies,
            subflows: Default::default(),
            programs,
            watched_ports: sprayed.then(Vec::new),
            cnp_frame: Vec::new(),
            marks: 0,
            cnps: 0,
        }));
        let qps = self.add_subflow(fabric, flow)?;
        if self.reorders {
            let (row, blocks) = self.nics[plan.route(flow).nics[1] as usize].blocks(qps[1]);
            blocks.tracker.open(row, first_psn)?;
        }
        if settings.paths.policy.selects() {
            let is_detour = |&entropy: &u16| fabric.routing.is_detour(Address { entropy, ..data.address() });
            let news = News::Open {
                destination: (fabric.routing.destination_group(data.dst.into()) % self.destinations) as u16,
                base_lid: data.dst.wrapping_add(1) << settings.paths.rules.lmc,
                detours: (0..1 << settings.paths.rules.lmc).filter(is_detour).map(|path| 1 << path).sum(),
            };
            let choice = self.ask_selector(flow, news)?;
            let connection = self.connection(flow);
            match &mut connection.entropies {
                Some(entropies) => entropies.follow(choice),
                None => connection.subflows[0].path = Some((choice.path, choice.udp_port)),
            }
        }
        self.start_qps(fabric, flow, qps)
    }

    /// Gives its QPs, which have yet to be started.
    fn add_subflow(&mut self, fabric: &mut Fabric, flow: usize) -> Result<[u32; 2]> {
        let connection = self.connections[flow].as_deref_mut().expect("the flow is open");
        let (subflow, mut qps) = (connection.subflows.len() as u8, [0; 2]);
        for (side, host) in [(Side::Sender, connection.data.src), (Side::Receiver, connection.data.dst)] {
            let nic = &mut self.nics[connection.nics[side as usize] as usize];
            qps[side as usize] = nic.take_qp(Owner { flow: flow as u32, subflow, side }, host.into())?;
        }
        let pending_events = connection.programs.and(self.settings.clock_khz).map(|_| Box::default());
        connection.subflows.push(Subflow { qps, pending_events, ..Subflow::default() });
        fabric.stats.totals.subflows += 1;
        Ok(qps)
    }

    fn start_qps(&mut self, fabric: &mut Fabric, flow: usize, qps: [u32; 2]) -> Result<()> {
        let (settings, own) = (self.settings, fabric.plan.flows()[flow]);
        // NICs take the priority from the top bits of the DSCP: 26 is the usual class of RoCE data.
        let traffic_class = (own.priority * 8 + 2) << 2 | if settings.controlled { ECT_0 } else { 0 };
        let addresses = [own.src, own.dst].map(|host| Ipv4Addr::from_bits(0x0A00_0001 + host as u32));
        let macs = addresses.map(|address| address.octets()).map(|[a, b, c, d]| [0x02, 0x00, a, b, c, d]);
        for (near, far) in [(0, 1), (1, 0)] {
            let nic = fabric.plan.route(flow).nics[near] as usize;
            if !settings.programs.is_empty() {
                self.nics[nic]
                    .choose_program(settings, settings.programs_of(flow).map(|places| places[near]))?;
            }
            let connection = nic::Connection {
                qp: qps[near],
                peer_qp: qps[far],
                traffic_class,
                pkey: 0xFFFF,
                local_mac: macs[near],
                peer_mac: macs[far],
                local_ip: IpAddr::V4(addresses[near]),
                peer_ip: IpAddr::V4(addresses[far]),
                tags: Vec::new(),
            };
            self.with_core(fabric, nic, |core| call!(*core, start(&connection)))?;
        }
        let subflow = self.connection(flow).subflows.len() as u8 - 1;
        if subflow == 0 {
            self.trace(fabric, flow, Handler::Start, &Feedback::default())?;
        }
        if settings.programs_of(flow).is_some_and(|places| settings.programs[places[0]].sized) {
            let size = Feedback { flag: true, ..event(own.bytes.min(MAX_SIZE_BYTES), own.bytes) };
            self.tell(fabric, flow, subflow, Side::Sender, Handler::Credit, size)?;
        }
        Ok(())
    }

    fn ask_selector(&mut self, flow: usize, news: News) -> Result<Choice> {
        let (salt, connection) = (self.random.below(MOST_PATHS) as u8, self.connection(flow));
        let (nic, qp) = (connection.nics[0] as usize, connection.subflows[0].qps[0]);
        let (row, blocks) = self.nics[nic].blocks(qp);
        blocks.selector.as_mut().expect("the policy brings a selector").ask(row, news, salt)
    }

    /// Tells the selector of a verdict on a path, and follows its choice.
    pub(super) fn reselect(&mut self, fabric: &mut Fabric, flow: usize, news: News) -> Result<()> {
        let choice = self.ask_selector(flow, news)?;
        if self.settings.paths.policy == Policy::Spread {
            self.connection(flow).entropies.iter_mut().for_each(|own| own.follow(choice));
            return Ok(());
        }
        let is_new =
            self.connection(flow).subflows.iter().all(|own| own.path.is_none_or(|own| own.0 != choice.path));
        let qps = is_new.then(|| self.add_subflow(fabric, flow)).transpose()?;
        let connection = self.connection(flow);
        let paths = connection
            .subflows
            .iter_mut()
            .map(|own| own.path.get_or_insert((choice.path, choice.udp_port)).0);
        connection.in_use = paths.zip(0..8).map(|(path, place)| (choice.paths >> path & 1) << place).sum();
        connection.ask_for_turn(fabric);
        qps.map_or(Ok(()), |qps| self.start_qps(fabric, flow, qps))
    }

    /// The sender has the last ACK.
    pub(super) fn close(&mut self, fabric: &mut Fabric, flow: usize) -> Result<()> {
        self.count_at_receiver(flow, false);
        let mut connection = self.connections[flow].take().expect("the flow is open");
        for (&nic, qp) in
            connection.subflows.iter().flat_map(|subflow| connection.nics.iter().zip(subflow.qps))
        {
            self.with_core(fabric, nic as usize, |core| call!(*core, reset(qp)))?;
            self.nics[nic as usize].give_back(qp);
        }
        record(fabric, &mut connection);
        Ok(())
    }

    /// Adds up the cores' counters, and holds them against what the network saw.
    pub(super) fn audit(&mut self, fabric: &mut Fabric) -> Result<()> {
        self.connections.iter_mut().flatten().for_each(|connection| record(fabric, connection));
        let (settings, totals) = (self.settings, &mut fabric.stats.totals);
        for nic in &mut self.nics {
            let (marks, cache) = (call!(nic.core, mark_counts())?, call!(nic.core, cache_counts()));
            totals.marks.accepted += marks.accepted;
            totals.marks.answered += marks.answered;
            totals.marks.merged += marks.merged;
            totals.marks.waiting += marks.waiting;
            totals.marks.dropped += marks.dropped;
            totals.cache.hits += cache.hits;
            totals.cache.misses += cache.misses;
        }
        let notifies = |flow| {
            settings
                .programs_of(flow)
                .is_none_or(|own| settings.programs[own[0]].image.code.has(Handler::Cnp))
        };
        let notifying =
            fabric.stats.flows.iter().enumerate().filter(|&(flow, _)| settings.controlled && notifies(flow));
        check_marks(totals.marks, notifying.map(|(_, flow)| flow.marks).sum(), totals.cnps_sent)
    }
}

fn record(fabric: &mut Fabric, connection: &mut Connection) {
    connection.receiver.end_wait_for_cnp(fabric);
    let (result, sender) = (&mut fabric.stats.flows[connection.data.flow as usize], &connection.sender);
    (result.sent_packets, result.marks, result.cnps) =
        (sender.fresh + sender.resent, connection.marks, connection.cnps);
}

fn check_marks(counts: MarkCounts, delivered: u64, cnps_sent: u64) -> Result<()> {
    let settled = counts.answered + counts.merged + counts.waiting + counts.dropped;
    ensure!(
        (counts.accepted, settled, counts.answered) == (delivered, delivered, cnps_sent),
        "marks were not conserved: {delivered} arrived and {cnps_sent} CNPs left, but the cores count {counts:?}"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lost_mark_or_cnp_is_found_out() {
        let counts = MarkCounts { accepted: 10, answered: 4, merged: 3, waiting: 2, dropped: 1 };
        assert!(check_marks(counts, 10, 4).is_ok());
        assert!(check_marks(counts, 11, 4).is_err());
        assert!(check_marks(counts, 10, 3).is_err());
        assert!(check_marks(MarkCounts { merged: 2, ..counts }, 10, 4).is_err());
    }
}
