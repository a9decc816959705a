//! What a sender makes of ACKs, NAKs, grants and silence.

use super::connection::Connection;
use super::engine::event;
use super::nic::Side;
use super::sender::{Fate, Landed};
use super::verdicts::verdict;
use super::{Due, Recovery, Roce, pacing_ps};
use crate::packet::{ExtensionId, Flags, Kind, Packet, unwrap_psn};
use crate::workload::Milestone;
use crate::{Fabric, Lane, PS_PER_NS};
use anyhow::Result;
use rnic_cc::hdl::U;
use rnic_cc::isa::Handler;
use rnic_cc::ports::Feedback;
use rnic_cc_model::blocks::selector::News;

/// The timeout doubles each time that it brings no progress, up to this many times.
pub const MAX_DOUBLINGS: u8 = 6;

impl Connection {
    /// Whether an ACK is due for what has been sent.
    pub fn awaits_ack(&self, every: u64) -> bool {
        let (next, acked) = (self.sender.next, self.sender.acked);
        match &self.sender.scoreboard {
            Some(board) if self.awaits_acks => board.flight_packets > 0,
            _ => next > acked && (next / every > acked / every || self.sizes.ends_message(next)),
        }
    }
}

impl Roce<'_> {
    /// An ACK, or the NAK of a gap.
    pub(super) fn take_ack(&mut self, fabric: &mut Fabric, ack: &Packet) -> Result<()> {
        let flow = ack.flow as usize;
        let Connection { sender, sizes, .. } = self.connection(flow);
        let number = unwrap_psn(ack.psn, sender.next);
        let advances = number > sender.acked;
        if advances {
            (sender.acked, sender.next) = (number, sender.next.max(number));
            (sender.waits_since_ps, sender.timeouts) = (fabric.now_ps(), 0);
            fabric.note_progress();
        }
        while sender.acked >= sender.finished + sizes.message_packets {
            sender.finished += sizes.message_packets;
            fabric.reach(flow, Milestone::Acknowledged);
        }
        if sender.acked == sizes.packets {
            return self.close(fabric, flow);
        }
        if sender.scoreboard.is_some() && (advances || self.reorders) {
            self.score(fabric, ack)?;
        }
        if ack.kind == Kind::Nak {
            let acked = self.connection(flow).sender.acked;
            self.go_back(fabric, flow, acked, Feedback::default())?;
        }
        self.connection(flow).ask_for_turn(fabric);
        Ok(())
    }

    /// Settles the fates of the packets that an ACK tells of, and tells the programs.
    fn score(&mut self, fabric: &mut Fabric, ack: &Packet) -> Result<()> {
        let (flow, now_ps, marked) = (ack.flow as usize, fabric.now_ps(), ack.flags.has(Flags::MARKED));
        let connection = self.connections[flow].as_deref_mut().expect("the flow is open");
        let (acked, board) =
            (connection.sender.acked, connection.sender.scoreboard.as_deref_mut().expect("it keeps score"));
        if let Some(rate) =
            connection.subflows[0].rate.filter(|_| self.settings.acks.every > 1 && connection.permits == 0)
        {
            board.note_no_permit(now_ps, pacing_ps(connection.sizes.bytes(0), rate.rate_kbps));
        }
        let extension = ack.extension.map(|id| &fabric.extensions[id]);
        let sack = extension.filter(|_| self.reorders).map(|extension| extension.sack);
        let number = sack.map_or(acked.wrapping_sub(1), |sack| unwrap_psn(sack.psn, acked));
        let answered =
            board.record(number).filter(|record| record.odd_copy == ack.flags.has(Flags::ODD_COPY));
        if let Some(record) = answered {
            board.rtt_ps =
                (now_ps - record.sent_ps).saturating_sub(extension.map_or(0, |extension| extension.held_ps));
        }
        // What the ACK itself brings, what counts as a loss, and what only shows that earlier ACKs were lost.
        let [mut arrived, mut lost, mut unheard] = [Landed::default(); 3];
        if let Some(sack) = sack {
            let (flight_packets, in_flight) =
                (board.flight_packets, answered.is_some_and(|own| own.fate == Fate::InFlight));
            if !sack.refused {
                let entropies = connection.entropies.as_mut();
                let pruned =
                    entropies.is_some_and(|own| own.hear(sack.entropy, number, marked, &self.settings.paths));
                board.land(number, Fate::Arrived, if pruned { &mut lost } else { &mut arrived });
            } else if in_flight {
                board.lose(number, &mut lost);
            }
            let mut others = sack.others;
            while others != 0 {
                let psn = sack.first_psn.wrapping_add(others.trailing_zeros());
                board.land(unwrap_psn(psn, acked), Fate::Arrived, &mut arrived);
                others &= others - 1;
            }
            if board.flight_packets < flight_packets && self.settings.recovery == Recovery::Selective {
                connection.sender.waits_since_ps = now_ps;
            }
        }
        board.land_before(acked, if self.reorders { &mut unheard } else { &mut arrived });
        if let Some((record, reordering_ps)) = answered.zip(board.reordering_ps)
            && let before_ps = record.sent_ps.saturating_sub(reordering_ps)
            && board
                .record(acked)
                .is_some_and(|oldest| oldest.fate == Fate::InFlight && oldest.sent_ps < before_ps)
        {
            let (entropies, paths) = (&mut connection.entropies, &self.settings.paths);
            board.lose_before(before_ps, &mut lost, |entropy| {
                entropies.iter_mut().for_each(|own| own.suspect(entropy, paths))
            });
        }
        let rtt_ns = (board.rtt_ps / PS_PER_NS).next_multiple_of(self.settings.acks.rtt_step_ns.max(1));
        let switches = u64::from(fabric.plan.route(flow).hops[0] - 1).min(U::<3>::MAX);
        let signals =
            Feedback { time_ns: U::wrapping(rtt_ns), hop: U::wrapping(switches), ..Feedback::default() };
        if let Some(id) = ack.extension.filter(|_| connection.interests.has(Handler::Telemetry)) {
            self.tell_of_stamps(fabric, flow, id)?;
        }
        self.tell_of_landings(fabric, flow, Handler::Ack, &arrived, Feedback { flag: marked, ..signals })?;
        self.tell_of_landings(fabric, flow, Handler::Nack, &lost, Feedback::default())?;
        self.tell_of_landings(fabric, flow, Handler::Ack, &unheard, signals)
    }

    /// A program compares each hop's stamp with the one before, so on many paths it hears of one port for each hop.
    fn tell_of_stamps(&mut self, fabric: &mut Fabric, flow: usize, id: ExtensionId) -> Result<()> {
        for hop in 0..fabric.extensions[id].stamps.len() {
            let (stamp, subflow) = (fabric.extensions[id].stamps[hop], fabric.extensions[id].subflow);
            if let Some(ports) = &mut self.connection(flow).watched_ports {
                ports.extend((ports.len() == hop).then_some(stamp.port));
                if ports[hop] != stamp.port {
                    continue;
                }
            }
            let feedback = Feedback {
                time_ns: U::wrapping(stamp.at_ns.into()),
                extra: U::wrapping(fabric.plan.link(stamp.port).rate_kbps / 1_000),
                hop: U::wrapping(hop as u64),
                ..event(stamp.sent_bytes.into(), stamp.queue_bytes.into())
            };
            self.tell(fabric, flow, subflow, Side::Sender, Handler::Telemetry, feedback)?;
        }
        Ok(())
    }

    /// Each sub-flow hears of its own bytes, with the other fields of `signals`.
    #[inline]
    fn tell_of_landings(
        &mut self,
        fabric: &mut Fabric,
        flow: usize,
        handler: Handler,
        landed: &Landed,
        signals: Feedback,
    ) -> Result<()> {
        if *landed == Landed::default() {
            return Ok(());
        }
        for (&bytes, subflow) in landed.iter().zip(0..).filter(|&(&bytes, _)| bytes > 0) {
            let flight_bytes = &mut self.connection(flow).subflows[usize::from(subflow)].flight_bytes;
            *flight_bytes -= u64::from(bytes);
            let Feedback { bytes, backlog, .. } = event(bytes.into(), *flight_bytes);
            self.tell(fabric, flow, subflow, Side::Sender, handler, Feedback { bytes, backlog, ..signals })?;
        }
        Ok(())
    }

    fn go_back(&mut self, fabric: &mut Fabric, flow: usize, number: u64, signals: Feedback) -> Result<()> {
        let mut lost = Landed::default();
        self.connection(flow).sender.go_back(number, &mut lost);
        self.tell_of_landings(fabric, flow, Handler::Nack, &lost, signals)
    }

    /// Unless the packet is already due to be sent again, or this is about an earlier copy.
    pub(super) fn take_trim_nak(&mut self, fabric: &mut Fabric, nak: &Packet) -> Result<()> {
        let (flow, settings, reorders) = (nak.flow as usize, self.settings, self.reorders);
        let Connection { sender, entropies, .. } = self.connection(flow);
        let (number, board) =
            (unwrap_psn(nak.psn, sender.next), sender.scoreboard.as_deref_mut().expect("it keeps score"));
        let odd_copy = nak.flags.has(Flags::ODD_COPY);
        let Some(record) =
            board.record(number).filter(|own| own.fate == Fate::InFlight && own.odd_copy == odd_copy)
        else {
            return Ok(());
        };
        sender.waits_since_ps = fabric.now_ps();
        let time_ns = U::wrapping((fabric.now_ps() - record.sent_ps) / PS_PER_NS);
        let signals = Feedback { flag: true, time_ns, ..Feedback::default() };
        // A trim in front of the receiver says nothing against the path.
        if let Some(entropies) =
            entropies.as_mut().filter(|own| own.sprays_acks() && nak.flags.has(Flags::TRIMMED_LAST))
        {
            entropies.hear(nak.entropy, number, nak.flags.has(Flags::MARKED), &settings.paths);
        }
        if reorders {
            let mut lost = Landed::default();
            board.lose(number, &mut lost);
            self.tell_of_landings(fabric, flow, Handler::Nack, &lost, signals)?;
        } else {
            self.go_back(fabric, flow, number, signals)?;
        }
        self.connection(flow).ask_for_turn(fabric);
        Ok(())
    }

    pub(super) fn take_grant(
        &mut self,
        fabric: &mut Fabric,
        flow: usize,
        subflow: u8,
        path: u8,
        grant: u32,
    ) -> Result<()> {
        let connection = self.connection(flow);
        let credit = event(grant.into(), connection.sender.backlog_bytes(&connection.sizes));
        self.tell(fabric, flow, subflow, Side::Sender, Handler::Credit, credit)?;
        if !self.settings.paths.policy.selects() {
            return Ok(());
        }
        self.reselect(fabric, flow, News::Heard { path, verdict: verdict(grant) })
    }

    /// A timer is never moved. When it runs out too early, it is started again.
    #[inline]
    pub(super) fn start_timer(&mut self, fabric: &mut Fabric, flow: usize) {
        let (timeout_ps, sender) =
            (self.settings.acks.timeout_ns * PS_PER_NS, &mut self.connection(flow).sender);
        if !std::mem::replace(&mut sender.timer_runs, true) {
            let left_ps =
                (sender.waits_since_ps + (timeout_ps << sender.timeouts)).saturating_sub(fabric.now_ps());
            fabric.set_timer(Lane::ANY, left_ps.min(timeout_ps), Due::Timeout.of(flow, 0));
        }
    }

    pub(super) fn time_out(&mut self, fabric: &mut Fabric, flow: usize) -> Result<()> {
        let (settings, connection, now_ps) = (self.settings, self.connection(flow), fabric.now_ps());
        connection.sender.timer_runs = false;
        if !connection.awaits_ack(settings.acks.every) {
            return Ok(());
        }
        let (sender, timeout_ps) = (&mut connection.sender, settings.acks.timeout_ns * PS_PER_NS);
        if sender.waits_since_ps + (timeout_ps << sender.timeouts) > now_ps {
            self.start_timer(fabric, flow);
            return Ok(());
        }
        sender.timeouts = (sender.timeouts + 1).min(MAX_DOUBLINGS);
        fabric.stats.totals.timeouts += 1;
        let (acked, entropies) = (sender.acked, &mut connection.entropies);
        let mut suspect =
            |entropy| entropies.iter_mut().for_each(|own| own.suspect(entropy, &settings.paths));
        if let Some(board) = sender.scoreboard.as_mut().filter(|_| settings.recovery == Recovery::Selective) {
            let mut lost = Landed::default();
            board.lose_before(now_ps - timeout_ps + 1, &mut lost, suspect);
            sender.waits_since_ps = now_ps;
            self.tell_of_landings(fabric, flow, Handler::Nack, &lost, Feedback::default())?;
            self.start_timer(fabric, flow);
        } else {
            if let Some(oldest) = sender.scoreboard.as_ref().and_then(|board| board.record(acked)) {
                suspect(oldest.entropy);
            }
            self.go_back(fabric, flow, acked, Feedback::default())?;
        }
        self.connection(flow).ask_for_turn(fabric);
        Ok(())
    }
}
