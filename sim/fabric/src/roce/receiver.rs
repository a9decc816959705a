//! The receiving end: packets are put in order, the program hears of them, and they are acknowledged.

use super::connection::Connection;
use super::engine::event;
use super::nic::Side;
use super::verdicts::Metered;
use super::{Due, Roce};
use crate::packet::{Flags, Kind, Packet, Sack, unwrap_psn};
use crate::stats::Order;
use crate::workload::Milestone;
use crate::{Fabric, PS_PER_NS};
use anyhow::{Result, ensure};
use rnic_cc::hdl::U;
use rnic_cc::isa::Handler;
use rnic_cc::ports::Feedback;
use rnic_cc_model::blocks::tracker::{PSNS, Placing};

#[derive(Default)]
#[repr(C)]
pub struct Receiver {
    pub expected: u64,
    extras: Option<Box<Extras>>,
    /// One NAK is sent for a gap.
    nak_sent: bool,
    /// The next ACK carries a CNP.
    pub cnp_waits: bool,
    /// The next ACK tells of a mark.
    echoes: bool,
    /// A gap below this needs no NAK, as the sender has heard of it.
    trimmed_below: u64,
    /// The oldest mark that no CNP has followed.
    pub marked_ps: Option<u64>,
}

/// What plain DCQCN on one path has no use for.
#[derive(Default)]
struct Extras {
    /// In the tracker, of packet 0.
    first_psn: u32,
    order: Order,
    /// On the wire, of all that was kept.
    kept_bytes: u64,
    /// The flow is among its NIC's arriving ones.
    counted: bool,
    /// The packets that wait for an ACK: how many, which, and the latest with its time.
    unacked: u64,
    sack: Sack,
    latest: Option<(Packet, u64)>,
    timer_runs: bool,
    /// While the program handles a packet: what it has granted, for that packet's ACK.
    answer: Option<Option<u32>>,
    /// The packet that the program has handled last.
    metered: Metered,
    /// Verdicts are scored as if a deeper queue were congestion.
    congestion_bytes: u64,
}

impl Receiver {
    pub fn new(has_extras: bool, first_psn: u32, congestion_bytes: u64) -> Self {
        Self {
            extras: has_extras.then(|| Box::new(Extras { first_psn, congestion_bytes, ..Extras::default() })),
            ..Self::default()
        }
    }

    #[inline(always)]
    pub fn prefetch(&self) {
        crate::prefetch::prefetch_all(self.extras.as_deref());
    }

    #[inline(always)]
    fn extras(&mut self) -> &mut Extras {
        self.extras.as_deref_mut().expect("the flow has a program or a window")
    }

    pub fn note_metered(&mut self, packet: Metered) {
        self.extras().metered = packet;
    }

    pub fn end_wait_for_cnp(&mut self, fabric: &mut Fabric) {
        let wait_ps = self.marked_ps.take().map(|marked_ps| fabric.now_ps() - marked_ps);
        fabric.stats.totals.longest_cnp_wait_ps = fabric.stats.totals.longest_cnp_wait_ps.max(wait_ps);
    }
}

impl Connection {
    /// The next packet in order is the receiver's. Returns whether it ends a message.
    #[inline(always)]
    fn deliver(&mut self, fabric: &mut Fabric) -> bool {
        let (flow, number) = (self.data.flow as usize, self.receiver.expected);
        (self.receiver.expected, self.receiver.nak_sent) = (number + 1, false);
        fabric.deliver(flow, (self.sizes.bytes(number) - fabric.plan.framing().overhead_bytes).into());
        let ends = self.sizes.ends_message(number + 1);
        if ends {
            fabric.reach(flow, Milestone::Delivered);
        }
        ends
    }

    /// The header of a reply to this packet.
    #[inline(always)]
    fn reply(&self, kind: Kind, psn: u32, to: &Packet) -> Packet {
        let mut reply = Packet { kind, psn, flags: to.flags.echoed(), ..self.ack };
        if self.awaits_acks && self.entropies.as_ref().is_some_and(|entropies| entropies.sprays_acks()) {
            reply.steer(to.entropy);
        }
        reply
    }

    /// Answers `data`, whose extension goes back with the ACK.
    #[inline(always)]
    fn send_ack(&mut self, fabric: &mut Fabric, data: &Packet, needed: bool) {
        let carries_cnp = std::mem::take(&mut self.receiver.cnp_waits);
        let kind = if needed | carries_cnp { Kind::Ack } else { Kind::IdleAck };
        let mut ack = self.reply(kind, self.receiver.expected as u32, data);
        ack.flags = ack
            .flags
            .with(Flags::CNP, carries_cnp)
            .with(Flags::MARKED, std::mem::take(&mut self.receiver.echoes));
        if let Some(id) = data.extension {
            ack.extension = Some(id);
            ack.wire_bytes += fabric.extensions[id].stamps.len() as u16 * fabric.switching().stamp_bytes;
        }
        fabric.send_control(ack);
    }

    /// Also answers all that waited for an ACK.
    fn send_sack(
        &mut self,
        fabric: &mut Fabric,
        mut data: Packet,
        refused: bool,
        grant: Option<u32>,
        held_ps: u64,
    ) {
        let (extras, id) =
            (self.receiver.extras(), *data.extension.get_or_insert_with(|| fabric.extensions.add()));
        (extras.unacked, extras.latest) = (0, None);
        let extension = &mut fabric.extensions[id];
        extension.sack =
            Sack { psn: data.psn, refused, entropy: data.entropy, ..std::mem::take(&mut extras.sack) };
        (extension.grant, extension.path, extension.held_ps) = (grant, extras.metered.path, held_ps);
        self.send_ack(fabric, &data, true);
    }

    pub fn send_grant(&mut self, fabric: &mut Fabric, subflow: u8, grant: u32) {
        let extras = self.receiver.extras();
        if self.metered {
            extras.metered.score(grant, &mut fabric.stats.totals);
        }
        if let Some(answer) = &mut extras.answer {
            *answer = Some(grant);
            return;
        }
        let id = fabric.extensions.add();
        let extension = &mut fabric.extensions[id];
        (extension.grant, extension.subflow, extension.path) = (Some(grant), subflow, extras.metered.path);
        fabric.send_control(Packet { kind: Kind::Credit, extension: Some(id), ..self.ack });
    }
}

impl Roce<'_> {
    #[inline(always)]
    pub(super) fn take_data(&mut self, fabric: &mut Fabric, packet: Packet) -> Result<()> {
        let (flow, marked, every) =
            (packet.flow as usize, packet.flags.has(Flags::MARKED), self.settings.acks.every);
        if marked {
            self.connection(flow).receiver.echoes = true;
            self.take_mark(fabric, &packet)?;
        }
        let (reorders, mut connection) = (self.reorders, self.connection(flow));
        let number = unwrap_psn(packet.psn, connection.receiver.expected);
        let (placing, ends) = if reorders {
            let placed = self.put_in_order(fabric, flow, number)?;
            connection = self.connection(flow);
            placed
        } else if number == connection.receiver.expected {
            (Placing::Passed, connection.deliver(fabric))
        } else {
            (
                if number < connection.receiver.expected { Placing::Duplicate } else { Placing::Overflow },
                false,
            )
        };
        let mut grant = None;
        if connection.interests.has(Handler::Data) {
            grant = self.tell_of_data(fabric, &packet, number, placing)?;
            connection = self.connection(flow);
        }
        if placing == Placing::Overflow && !reorders {
            let receiver = &mut connection.receiver;
            if receiver.expected >= receiver.trimmed_below && !std::mem::replace(&mut receiver.nak_sent, true)
            {
                fabric.send_control(Packet {
                    kind: Kind::Nak,
                    psn: receiver.expected as u32,
                    ..connection.ack
                });
            }
        } else if connection.awaits_acks {
            let is_plain = matches!(placing, Placing::Passed | Placing::Stored { .. }) && !(ends || marked);
            if !is_plain || every == 1 || grant.is_some() || !self.hold_ack(fabric, &packet) {
                self.connection(flow).send_sack(fabric, packet, placing == Placing::Overflow, grant, 0);
                return Ok(());
            }
        } else if every == 1
            || (number + 1).is_multiple_of(every)
            || connection.sizes.ends_message(number + 1)
        {
            connection.send_ack(fabric, &packet, connection.reads_acks | ends);
            return Ok(());
        }
        fabric.extensions.remove(packet.extension);
        Ok(())
    }

    /// Leaves a packet for a later ACK, if it can wait.
    fn hold_ack(&mut self, fabric: &mut Fabric, packet: &Packet) -> bool {
        let (flow, every, delay) = (packet.flow as usize, self.settings.acks.every, self.ack_delay);
        let extras = self.connection(flow).receiver.extras();
        if extras.unacked == 0 {
            extras.sack.first_psn = packet.psn.wrapping_sub(u64::BITS / 4);
        }
        let bit = 1u64.checked_shl(packet.psn.wrapping_sub(extras.sack.first_psn));
        let Some(bit) = bit.filter(|_| extras.unacked + 1 < every && !packet.flags.has(Flags::ACK_REQUEST))
        else {
            return false;
        };
        extras.unacked += 1;
        extras.sack.others |= bit;
        extras.latest = Some((Packet { extension: None, ..*packet }, fabric.now_ps()));
        if !std::mem::replace(&mut extras.timer_runs, true) {
            fabric.set_timer(delay.lane, delay.ps, Due::Ack.of(flow, 0));
        }
        true
    }

    pub(super) fn end_ack_delay(&mut self, fabric: &mut Fabric, flow: usize) {
        let (delay, connection) = (self.ack_delay, self.connection(flow));
        let extras = connection.receiver.extras();
        let held = extras.latest.map(|(packet, at_ps)| (packet, fabric.now_ps() - at_ps));
        extras.timer_runs = held.is_some_and(|(_, held_ps)| held_ps < delay.ps);
        if extras.timer_runs {
            fabric.set_timer(delay.lane, delay.ps, Due::Ack.of(flow, 0));
        } else if let Some((packet, held_ps)) = held {
            connection.send_sack(fabric, packet, false, None, held_ps);
        }
    }

    /// Also says whether a message has become whole.
    fn put_in_order(&mut self, fabric: &mut Fabric, flow: usize, number: u64) -> Result<(Placing, bool)> {
        let connection = self.connections[flow].as_deref_mut().expect("the flow is open");
        let (expected, extras) = (connection.receiver.expected, connection.receiver.extras());
        let (first_psn, totals) = (extras.first_psn, &mut fabric.stats.totals.reordering);
        let psn = |number: u64| first_psn.wrapping_add(number as u32) % PSNS;
        let (row, blocks) = self.nics[connection.nics[1] as usize].blocks(connection.subflows[0].qps[1]);
        let placing = blocks.tracker.arrive(row, psn(number), &mut self.released)?;
        match placing {
            Placing::Duplicate | Placing::Overflow => {
                totals.refused += u64::from(placing == Placing::Overflow);
                return Ok((placing, false));
            }
            Placing::Stored { .. } => blocks.held += 1,
            Placing::Passed => blocks.held -= self.released.len() as u64,
        }
        totals.depth = totals.depth.max(blocks.held);
        extras.order.arrive(number, expected, totals);
        let (passed, mut ends) = ((placing == Placing::Passed).then(|| psn(number)), false);
        for got in passed.into_iter().chain(self.released.drain(..).map(|release| release.psn)) {
            let wanted = psn(connection.receiver.expected);
            ensure!(got == wanted, "flow {flow} was given PSN {got} in place of {wanted}");
            ends |= connection.deliver(fabric);
        }
        Ok((placing, ends))
    }

    /// A data packet, or what is left of a trimmed one. Gives the grant for its ACK, if one comes at once.
    fn tell_of_data(
        &mut self,
        fabric: &mut Fabric,
        packet: &Packet,
        number: u64,
        placing: Placing,
    ) -> Result<Option<u32>> {
        let (flow, marked) = (packet.flow as usize, packet.flags.has(Flags::MARKED));
        let connection = self.connections[flow].as_deref_mut().expect("the flow is open");
        let bytes = connection.sizes.bytes(number);
        if let Some(id) = packet.extension.filter(|_| connection.metered) {
            let (extension, ends) =
                (&fabric.extensions[id], connection.sizes.ends_message(connection.receiver.expected));
            let (row, blocks) = self.nics[connection.nics[1] as usize].blocks(connection.subflows[0].qps[1]);
            let meter = blocks.meter.as_mut().expect("the program brings a meter");
            let reading = meter.packet(fabric.now_ps() / PS_PER_NS, row, packet.wire_bytes, ends)?;
            let stand_in = self.settings.marked_queue_bytes.map(|bytes| bytes * u64::from(marked));
            let feedback = Feedback {
                qp: Metered::new(packet, extension, connection.receiver.extras().congestion_bytes).tag(),
                time_ns: U::wrapping(reading.throughput_mbps.into()),
                extra: U::wrapping(reading.flows.into()),
                flag: marked,
                ..event(bytes.into(), stand_in.unwrap_or(extension.deepest_queue_bytes))
            };
            let subflow = extension.subflow;
            connection.receiver.extras().answer = Some(None);
            self.tell(fabric, flow, subflow, Side::Receiver, Handler::Data, feedback)?;
            return Ok(self.connection(flow).receiver.extras().answer.take().flatten());
        }
        let extras = connection.receiver.extras();
        extras.kept_bytes +=
            u64::from(bytes) * u64::from(matches!(placing, Placing::Passed | Placing::Stored { .. }));
        // Its header says how much the sender has ready.
        let backlog = connection.sizes.bytes_before(connection.sender.ready) - extras.kept_bytes;
        let flows = self.count_at_receiver(flow, backlog > 0);
        let trimmed = u64::from(packet.kind == Kind::Trimmed);
        let feedback = Feedback {
            extra: U::wrapping(flows),
            flag: marked,
            hop: U::wrapping(trimmed),
            ..event(bytes.into(), backlog)
        };
        self.tell(fabric, flow, 0, Side::Receiver, Handler::Data, feedback).map(|()| None)
    }

    /// Gives the NIC's flows that have more to bring.
    pub(super) fn count_at_receiver(&mut self, flow: usize, counts: bool) -> u64 {
        let connection = self.connections[flow].as_deref_mut().expect("the flow is open");
        let flows = &mut self.nics[connection.nics[1] as usize].arriving_flows;
        if let Some(extras) = &mut connection.receiver.extras {
            *flows = *flows + u64::from(counts) - u64::from(std::mem::replace(&mut extras.counted, counts));
        }
        *flows
    }

    /// A trim is the strongest sign of congestion, so an algorithm that goes by CNPs gets one as for a mark.
    pub(super) fn take_trimmed(&mut self, fabric: &mut Fabric, header: &Packet) -> Result<()> {
        let (flow, controlled) = (header.flow as usize, self.settings.controlled);
        let Connection { receiver, interests, metered, .. } = self.connection(flow);
        let (number, interests, metered) = (unwrap_psn(header.psn, receiver.expected), *interests, *metered);
        receiver.trimmed_below = receiver.trimmed_below.max(number + 1);
        if controlled && interests.has(Handler::Cnp) {
            self.take_mark(fabric, header)?;
        }
        if interests.has(Handler::Data) && !metered {
            self.tell_of_data(fabric, header, number, Placing::Overflow)?;
        }
        let connection = self.connection(flow);
        let mut nak = connection.reply(Kind::TrimNak, header.psn, header);
        nak.flags = nak.flags.with(Flags::CNP, std::mem::take(&mut connection.receiver.cnp_waits));
        fabric.send_control(nak);
        Ok(())
    }
}
