//! The receiving end of a spread flow: its tracker, its meter, and the ACK of each packet.

use super::tags::{Tag, Way};
use crate::blocks::selector::Verdict;
use crate::blocks::tracker::{PSNS, Placing};
use crate::fabric::feedback::event;
use crate::fabric::packet::{Kind, Packet};
use crate::fabric::{Fabric, PS_PER_NS};
use crate::nic::Nic;
use anyhow::{Result, ensure};
use rnic_cc::hdl::U;
use rnic_cc::isa::Handler;
use rnic_cc::ports::Feedback;

/// How often receivers said that they met congestion: by where it truly was, and then by where they said.
/// 0 is a shared path, and 1 the receiver's own link.
pub type Verdicts = [[u64; 2]; 2];

/// A program with `on meter` has it in the low two bits of its grant.
pub fn verdict(grant: u32) -> Verdict {
    [Verdict::Clear, Verdict::Path, Verdict::Receiver, Verdict::Clear][grant as usize % 4]
}

impl<N: Nic> Fabric<'_, N> {
    pub(super) fn take_data(&mut self, packet: Packet, mut tag: Tag) -> Result<()> {
        let (index, acks) = (packet.flow as usize, self.scenario.acks);
        let interests = self.flows[index].interests;
        if interests.has(Handler::Data) && !interests.meters() {
            self.tell_of_data(packet)?;
        }
        tag.marked = packet.kind == Kind::Marked;
        if tag.marked {
            self.take_mark(index)?;
        }
        tag.refused = self.put_in_order(index, tag.number)? == Placing::Overflow;
        if interests.meters() {
            tag.grant = self.meter(index, &tag)?;
        }
        let flow = &mut self.flows[index];
        let kind = if std::mem::take(&mut flow.receiver.cnp_waits) { Kind::AckAndCnp } else { Kind::Ack };
        let ack =
            flow.reply(packet.flow, kind, flow.receiver.expected as u32, acks.wire_bytes, acks.with_data);
        let port = self.scenario.paths[ack.step as usize];
        let step = self.tags.add(Tag { way: Way::Planned(ack.step), port, detours: false, ..tag });
        self.send_reply(port as usize, Packet { step, ..ack });
        Ok(())
    }

    fn put_in_order(&mut self, index: usize, number: u64) -> Result<Placing> {
        let flow = &mut self.flows[index];
        let (spread, expected) =
            (flow.spread.as_deref_mut().expect("the flow is spread"), flow.receiver.expected);
        let (first_psn, totals) = (u64::from(spread.first_psn), &mut self.totals.reordering);
        let psn = |number: u64| ((first_psn + number) % u64::from(PSNS)) as u32;
        let (row, blocks) = self.hosts[flow.dst.core as usize].blocks(flow.dst.qp);
        let mut released = Vec::new();
        let placing = blocks.tracker.arrive(row, psn(number), &mut released)?;
        match placing {
            Placing::Duplicate => return Ok(placing),
            Placing::Overflow => {
                totals.refused += 1;
                return Ok(placing);
            }
            Placing::Stored { .. } => blocks.held += 1,
            Placing::Passed => blocks.held -= released.len() as u64,
        }
        totals.depth = totals.depth.max(blocks.held);
        spread.order.arrive(number, expected, totals);
        let passed = (placing == Placing::Passed).then(|| psn(number));
        for (got, number) in
            passed.into_iter().chain(released.iter().map(|release| release.psn)).zip(expected..)
        {
            ensure!(got == psn(number), "flow {index} was given PSN {got} in place of {}", psn(number));
            if self.deliver(index, self.flows[index].wire_bytes(number, self.scenario)) {
                self.message_arrived(index);
            }
        }
        Ok(placing)
    }

    /// Gives what the receiver's program has to say to the sender.
    fn meter(&mut self, index: usize, tag: &Tag) -> Result<Option<u32>> {
        let flow = &self.flows[index];
        let ends = flow.ends_message(flow.receiver.expected);
        let (row, blocks) = self.hosts[flow.dst.core as usize].blocks(flow.dst.qp);
        let meter = blocks.meter.as_mut().expect("the program brings a meter");
        let reading = meter.packet(self.now_ps / PS_PER_NS, row, tag.wire_bytes, ends)?;
        let spread = self.spread(index);
        let dst = spread.subflows[usize::from(tag.subflow)].ends[1];
        spread.answer = Some(None);
        let feedback = Feedback {
            time_ns: U::wrapping(reading.throughput_mbps.into()),
            extra: U::wrapping(reading.flows.into()),
            flag: tag.marked,
            ..event(Handler::Data, dst.qp, tag.wire_bytes.into(), tag.queue_bytes)
        };
        self.tell(index, dst, &feedback)?;
        let grant = self.spread(index).answer.take().flatten();
        if let Some(said @ (Verdict::Path | Verdict::Receiver)) = grant.map(verdict) {
            self.totals.verdicts[usize::from(tag.root.1)][usize::from(said == Verdict::Receiver)] += 1;
        }
        Ok(grant)
    }
}
