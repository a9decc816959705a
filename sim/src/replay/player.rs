//! The second pass over a capture, which feeds its frames to the cores.

use super::arrival::Arrival;
use super::clock::Clock;
use super::cores::Cores;
use super::files::{Files, judgement};
use super::pairing::Evidence;
use super::qp::Qp;
use super::summary::Summary;
use super::survey::{QpName, Survey, is_cnp};
use crate::capture::Frame;
use crate::console;
use crate::frame::Header;
use crate::nic::{Effect, Nic};
use anyhow::{Context, Result, ensure};
use rnic_cc::ports::Verdict;
use rnic_cc::registers::{CNPS_WRONG_PEER, MARKS_WRONG_PEER};
use std::collections::HashMap;
use std::net::IpAddr;

pub struct Player<'a> {
    survey: &'a Survey,
    cores: Cores,
    files: Files,
    clock: Clock,
    line_rate_kbps: u32,
    /// The QP that sends the frames from an address to a QP.
    senders: HashMap<(IpAddr, QpName), usize>,
    summary: Summary,
}

impl<'a> Player<'a> {
    pub fn new(survey: &'a Survey, qps: Vec<Qp>, cores: Cores, files: Files, line_rate_kbps: u32) -> Self {
        // An assumed peer must not claim the frames of a connection that is known.
        let assumed = |qp: &Qp| qp.peer.evidence == Evidence::Assumed;
        let plausible =
            |qp: &Qp| !assumed(qp) || survey.find(qp.peer_name()).is_some_and(|peer| assumed(&qps[peer]));
        let senders = (qps.iter().enumerate().filter(|(_, qp)| plausible(qp)))
            .map(|(index, qp)| ((qp.connection.local_ip, qp.peer_name()), index))
            .collect();
        let summary = Summary { qps, cut_off_at: survey.cut_off_at, ..Summary::default() };
        Self { survey, cores, files, clock: Clock::default(), line_rate_kbps, senders, summary }
    }

    pub fn play(&mut self, frame: Frame) -> Result<()> {
        let now_ns = self.clock.arrive(frame.time_ns)?;
        while self.step(now_ns)?.is_some() {}

        let arrival = Arrival::from(frame);
        let receiver = arrival.header.as_ref().map(|header| self.receiver(header, now_ns)).transpose()?;
        let parsed = self.cores.at(receiver, now_ns)?.receive(&arrival.bytes)?;
        // Otherwise the frame may have acted on another host's QP.
        ensure!(
            matches!(parsed.verdict, Verdict::Data | Verdict::Marked | Verdict::Cnp) == receiver.is_some(),
            "the RTL's verdict, {:?}, contradicts the software decoder: this is a bug in rnic-cc",
            parsed.verdict
        );
        if let Some((index, header)) = receiver.zip(arrival.header.as_ref()) {
            let qp = &mut self.summary.qps[index];
            qp.frames += 1;
            qp.marked += u64::from(parsed.verdict == Verdict::Marked);
            qp.cnps_received += u64::from(parsed.verdict == Verdict::Cnp);
            if parsed.verdict != Verdict::Data && header.src_ip != qp.connection.peer_ip {
                self.summary.first_stranger.get_or_insert((self.summary.frames + 1, header.src_ip, index));
            }
            self.charge_sender(header, now_ns)?;
        }

        self.summary.frames += 1;
        self.summary.span_ns = now_ns;
        *self.summary.judgements.entry(judgement(parsed.verdict, arrival.snapped)).or_default() += 1;
        self.files.frame(self.summary.frames, now_ns, &arrival, parsed)?;
        self.collect()
    }

    /// Runs on for `tail_ns` after the last frame, and closes the files.
    pub fn finish(mut self, tail_ns: u64) -> Result<Summary> {
        let last_ns = self.summary.span_ns;
        let progress = console::progress("after the last frame", tail_ns);
        while let Some(now_ns) = self.step(last_ns.saturating_add(tail_ns))? {
            progress.set_position(now_ns - last_ns);
        }
        self.files.finish(&self.summary.qps)?;
        Ok(Summary {
            backwards: self.clock.backwards,
            untimed: self.clock.untimed,
            from_strangers: self.cores.count(MARKS_WRONG_PEER)? + self.cores.count(CNPS_WRONG_PEER)?,
            cores: self.cores.placement.cores(),
            clocks: self.cores.clocks(),
            ..self.summary
        })
    }

    /// The QP that a good frame goes to, started if it is in a core and this is its first frame.
    fn receiver(&mut self, header: &Header, now_ns: u64) -> Result<usize> {
        let index =
            self.survey.find(QpName::receiving(header)).context("the file changed while it was read")?;
        let qp = &mut self.summary.qps[index];
        if !qp.started && self.cores.placement.core_of(index).is_some() {
            self.cores.at(Some(index), now_ns)?.start(&qp.connection)?;
            qp.started = true;
        }
        Ok(index)
    }

    /// Reports a frame as its sender's bytes. They count only while the rate recovers.
    fn charge_sender(&mut self, header: &Header, now_ns: u64) -> Result<()> {
        let Some(&index) = self.senders.get(&(header.src_ip, QpName::receiving(header))) else {
            return Ok(());
        };
        let qp = &self.summary.qps[index];
        if qp.rate_kbps < self.line_rate_kbps && !is_cnp(header) {
            let bytes = header.bytes.try_into().unwrap_or(u16::MAX);
            self.cores.at(Some(index), now_ns)?.sent(qp.connection.qp, bytes)?;
        }
        Ok(())
    }

    fn step(&mut self, limit_ns: u64) -> Result<Option<u64>> {
        let stepped = self.cores.step(limit_ns)?;
        self.collect()?;
        Ok(stepped)
    }

    fn collect(&mut self) -> Result<()> {
        for (index, output) in self.cores.drain() {
            let qp = &mut self.summary.qps[index];
            match output.effect {
                Effect::Rate(change) => {
                    qp.rate_kbps = change.rate_kbps;
                    qp.least_rate_kbps = qp.least_rate_kbps.min(change.rate_kbps);
                    self.files.rate(output.at_ns, qp, change)?;
                }
                Effect::Cnp(frame) => {
                    qp.cnps_sent += 1;
                    self.files.cnp(output.at_ns.saturating_add_signed(self.clock.offset_ns()), &frame)?;
                }
                // The capture's own timing stands, whatever the pacer would allow.
                Effect::Permit | Effect::Grant(_) | Effect::Miss { .. } => {}
            }
        }
        Ok(())
    }
}
