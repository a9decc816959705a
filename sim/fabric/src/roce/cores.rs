//! What becomes of the cores' rates, permits, CNPs and grants.

use super::nic::{Core, Owner, Side, call};
use super::{Due, Roce, Scope};
use crate::packet::{CONTROL, Kind, Packet};
use crate::{Fabric, Lane, PS_PER_NS};
use anyhow::Result;
use rnic_cc::constants::LEAST_UDP_BYTES;
use rnic_cc::isa::Handler;
use rnic_cc::ports::Feedback;
use rnic_cc_model::nic::{Effect, Output, RateChange};

/// The reserved bytes that a CNP has in place of a payload.
const CNP_PAYLOAD_BYTES: u16 = 16;

impl Roce<'_> {
    /// Brings a core up to the present, gives it an input, and acts on what it puts out.
    #[inline(always)]
    pub(super) fn with_core(
        &mut self,
        fabric: &mut Fabric,
        nic: usize,
        input: impl FnOnce(&mut Core) -> Result<()>,
    ) -> Result<()> {
        let core = &mut self.nics[nic].core;
        call!(*core, advance(fabric.now_ps() / PS_PER_NS))?;
        input(core)?;
        self.serve(fabric, nic);
        fabric.set_wake(nic, call!(self.nics[nic].core, next_wake_ns()));
        Ok(())
    }

    #[inline(always)]
    pub(super) fn serve(&mut self, fabric: &mut Fabric, nic: usize) {
        while let Some(output) = call!(self.nics[nic].core, next_output()) {
            self.act_on(fabric, nic, output);
        }
    }

    fn act_on(&mut self, fabric: &mut Fabric, nic: usize, Output { at_ns, qp, effect }: Output) {
        let (nic, now_ps) = (&mut self.nics[nic], fabric.now_ps());
        let Owner { flow, subflow, side } = nic.owner(qp);
        let flow = flow as usize;
        match (effect, self.connections[flow].as_deref_mut(), side) {
            (Effect::Permit, Some(connection), Side::Sender) => match nic.wait_ps(now_ps, qp) {
                0 => connection.permit(fabric, subflow),
                wait_ps => fabric.set_timer(Lane::ANY, wait_ps, Due::Permit.of(flow, subflow)),
            },
            (Effect::Rate(mut change), Some(connection), Side::Sender) => {
                connection.subflows[usize::from(subflow)].rate = Some(change);
                if connection.subflows.len() > 1 {
                    let used = connection
                        .subflows
                        .iter()
                        .enumerate()
                        .filter(|(place, _)| connection.in_use >> place & 1 == 1);
                    let sum_kbps: u64 =
                        used.filter_map(|(_, own)| own.rate).map(|rate| u64::from(rate.rate_kbps)).sum();
                    let rate_kbps = sum_kbps.min(nic.line_rate_kbps) as u32;
                    change = RateChange { rate_kbps, target_kbps: rate_kbps, ..change };
                }
                fabric.stats.set_rate(at_ns, flow, change);
            }
            (Effect::Cnp(frame), connection, _) => {
                fabric.stats.totals.cnps_sent += 1;
                let Some(connection) = connection else { return };
                // A flag in an ACK has no room for a hint.
                connection.cnp_frame = if self.settings.cnps.on_acks { Vec::new() } else { frame };
                match (self.cnp_out, nic.wait_ps(now_ps, qp)) {
                    (delay, 0) if delay.ps == 0 => self.send_cnp(fabric, flow),
                    (delay, 0) => fabric.set_timer(delay.lane, delay.ps, Due::CnpOut.of(flow, 0)),
                    (delay, wait_ps) => {
                        fabric.set_timer(Lane::ANY, delay.ps + wait_ps, Due::CnpOut.of(flow, 0))
                    }
                }
            }
            (Effect::Miss { woken }, ..) => {
                nic.misses.iter_mut().for_each(|misses| misses.begin(at_ns * PS_PER_NS, qp, woken))
            }
            (Effect::Grant(grant), Some(connection), Side::Receiver) => {
                connection.send_grant(fabric, subflow, grant)
            }
            (Effect::Rate(_) | Effect::Permit | Effect::Grant(_), ..) => {}
        }
    }

    /// An unmarked packet changes nothing in the core but a counter, so only marked ones are given to it.
    pub(super) fn take_mark(&mut self, fabric: &mut Fabric, packet: &Packet) -> Result<()> {
        let connection = self.connection(packet.flow as usize);
        connection.marks += 1;
        if !connection.interests.has(Handler::Cnp) {
            return Ok(());
        }
        connection.receiver.marked_ps.get_or_insert(fabric.now_ps());
        let (nic, qp) = (connection.nics[1] as usize, connection.subflows[0].qps[1]);
        let sender = connection.nics[0];
        if self.settings.cnps.scope != Scope::Qp {
            let owner = if self.settings.cnps.scope == Scope::Port { 0 } else { sender };
            let end_ps = self.nics[nic].windows_ps.entry(owner).or_default();
            if fabric.now_ps() < *end_ps {
                fabric.stats.totals.marks.accepted += 1;
                fabric.stats.totals.marks.dropped += 1;
                return Ok(());
            }
            *end_ps = fabric.now_ps() + self.settings.parameters.cnp_window_ns.get() * PS_PER_NS;
        }
        let payload_bytes = packet.wire_bytes.saturating_sub(fabric.plan.framing().overhead_bytes);
        self.with_core(fabric, nic, |core| {
            call!(*core, marked_packet(qp, payload_bytes + LEAST_UDP_BYTES as u16))
        })
    }

    pub(super) fn send_cnp(&mut self, fabric: &mut Fabric, flow: usize) {
        let (cnps, connection) = (self.settings.cnps, self.connection(flow));
        connection.receiver.end_wait_for_cnp(fabric);
        if cnps.loss > 0.0 && fabric.losses.chance(cnps.loss) {
            fabric.stats.totals.drops += 1;
            fabric.stats.totals.cnps_lost += 1;
        } else if cnps.on_acks {
            connection.receiver.cnp_waits = true;
        } else {
            let wire_bytes = CNP_PAYLOAD_BYTES + fabric.plan.framing().overhead_bytes;
            let class = if cnps.with_data { connection.data.class } else { CONTROL };
            fabric.send_control(Packet { kind: Kind::Cnp, wire_bytes, class, ..connection.ack });
        }
    }

    /// A CNP has reached the sender.
    pub(super) fn take_cnp(&mut self, fabric: &mut Fabric, flow: usize) -> Result<()> {
        let (delay, connection) = (self.cnp_in, self.connection(flow));
        connection.cnps += 1;
        if connection.programs.is_some() {
            return self.tell(fabric, flow, 0, Side::Sender, Handler::Cnp, Feedback::default());
        }
        if delay.ps == 0 {
            return self.notify(fabric, flow);
        }
        fabric.set_timer(delay.lane, delay.ps, Due::CnpIn.of(flow, 0));
        Ok(())
    }

    pub(super) fn notify(&mut self, fabric: &mut Fabric, flow: usize) -> Result<()> {
        let connection = self.connection(flow);
        let (nic, qp, frame) =
            (connection.nics[0] as usize, connection.subflows[0].qps[0], connection.cnp_frame.clone());
        self.with_core(fabric, nic, |core| call!(*core, notified(qp, &frame)))?;
        fabric.stats.totals.reaction_ps += self.nics[nic].wait_ps(fabric.now_ps(), qp);
        self.trace(fabric, flow, Handler::Cnp, &Feedback::default())
    }
}
