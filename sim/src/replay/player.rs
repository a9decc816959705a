//! The second pass over a capture, which feeds its frames to the cores.

use super::arrival::Arrival;
use super::clock::Clock;
use super::cores::Cores;
use super::duplicates::Recent;
use super::files::{DUPLICATE, Files, judgement};
use super::pairing::Evidence;
use super::qp::Qp;
use super::summary::Summary;
use super::survey::{QpName, Survey, is_cnp};
use super::timeline::Event;
use crate::capture::Frame;
use crate::console;
use crate::frame::Header;
use crate::nic::Effect;
use anyhow::{Context, Result};
use foldhash::HashMap;
use rnic_cc::ports::Verdict;

pub struct Player<'a> {
    survey: &'a Survey,
    cores: Cores,
    files: Files,
    clock: Clock,
    recent: Recent,
    /// By QP: those that send to it, oldest first.
    senders: Vec<Vec<usize>>,
    summary: Summary,
}

impl<'a> Player<'a> {
    pub fn new(survey: &'a Survey, summary: Summary, cores: Cores, files: Files) -> Self {
        let qps = &summary.qps;
        // An assumed peer must not claim the frames of a connection that is known.
        let assumed = |qp: &Qp| qp.peer.evidence == Evidence::Assumed;
        let mut by_route = HashMap::<_, Vec<_>>::default();
        for (index, qp) in qps.iter().enumerate() {
            let peer = survey.find(qp.peer_name(), survey.qps[index].first_frame);
            if !assumed(qp) || peer.is_some_and(|peer| assumed(&qps[peer])) {
                by_route.entry((qp.connection.local_ip, qp.peer_name())).or_default().push(index);
            }
        }
        let senders = qps
            .iter()
            .map(|qp| by_route.get(&(qp.connection.peer_ip, qp.name())).cloned().unwrap_or_default());
        let (senders, clock, recent) = (senders.collect(), Clock::default(), Recent::default());
        Self { survey, cores, files, clock, recent, senders, summary }
    }

    pub fn play(&mut self, frame: Frame) -> Result<()> {
        let now_ns = self.clock.arrive(&frame)?;
        while self.step(now_ns)?.is_some() {}
        (self.summary.frames, self.summary.span_ns) = (self.summary.frames + 1, now_ns);

        let other_link = frame.other_link;
        let arrival = Arrival::new(frame, &self.survey.mirror);
        let mut judgement = judgement(arrival.verdict, arrival.snapped, other_link);
        let mut receiver = None;
        if let Some(header) = &arrival.header {
            let index = self.receiver(header, now_ns)?;
            let is_marked = arrival.verdict == Verdict::Marked;
            let sighting =
                self.summary.qps[index].is_doubled.then(|| self.recent.see(header, is_marked, now_ns));
            let second = sighting.filter(|sighting| sighting.copy.is_multiple_of(2));
            // A switch marks a frame between its two copies, so the second may bring news.
            let acts = second.is_none_or(|second| is_marked && !second.was_marked);
            if second.is_some() {
                judgement = (if acts { judgement.0 } else { "ignored" }, DUPLICATE);
            }
            if acts {
                self.cores.receive(&arrival, Some((index, &self.summary.qps[index])), now_ns)?;
                self.take(index, arrival.verdict, header, second.is_none())?;
                receiver = Some((index, header));
            }
        } else {
            self.cores.receive(&arrival, None, now_ns)?;
        }
        self.summary.count(judgement);
        self.files.frame(self.summary.frames, now_ns, judgement, receiver)?;
        self.collect()
    }

    /// Runs on for `tail_ns` after the last frame, and closes the files.
    pub fn finish(mut self, tail_ns: u64) -> Result<Summary> {
        let last_ns = self.summary.span_ns;
        let mut is_heard = vec![false; self.senders.len()];
        self.senders.iter().flatten().for_each(|&sender| is_heard[sender] = true);
        let Summary { nics, qps, .. } = &mut self.summary;
        nics.finish(last_ns, |index| is_heard[index] || qps[index].peer.evidence != Evidence::Assumed);
        let progress = console::progress("after the last frame", tail_ns);
        let mut end_ns = last_ns;
        while let Some(now_ns) = self.step(last_ns.saturating_add(tail_ns))? {
            progress.set_position(now_ns - last_ns);
            end_ns = now_ns;
        }
        self.summary.core.finish(end_ns, |_| true);
        self.files.finish(&self.summary.qps, &self.summary.nics)?;
        Ok(Summary {
            backwards: self.clock.backwards,
            untimed: self.clock.untimed,
            cores: self.cores.placement.members.len(),
            clocks: self.cores.clocks(),
            ..self.summary
        })
    }

    /// The QP that a good frame goes to. Its first frame starts it, and ends the QP that had its name.
    fn receiver(&mut self, header: &Header, now_ns: u64) -> Result<usize> {
        let index = self.survey.find(QpName::receiving(header), self.summary.frames);
        let (index, qps) = (index.context("the file changed while it was read")?, &mut self.summary.qps);
        if !std::mem::replace(&mut qps[index].started, true) {
            if let Some(former) = self.survey.qps[index].predecessor.filter(|&former| qps[former].started) {
                self.cores.reset(former, &qps[former], now_ns)?;
            }
            self.cores.start(index, &qps[index], now_ns)?;
        }
        Ok(index)
    }

    /// Counts a good frame, and if it `is_new` reports it as its sender's bytes.
    fn take(&mut self, index: usize, verdict: Verdict, header: &Header, is_new: bool) -> Result<()> {
        let Summary {
            qps,
            nics,
            core,
            timeline,
            frames,
            span_ns: now_ns,
            first_stranger,
            from_strangers,
            line_rate_kbps,
            ..
        } = &mut self.summary;
        let (qp, now_ns) = (&mut qps[index], *now_ns);
        qp.frames += u64::from(is_new);
        qp.marked += u64::from(verdict == Verdict::Marked);
        qp.cnps_received += u64::from(verdict == Verdict::Cnp);
        if header.src_ip != qp.connection.peer_ip {
            if verdict != Verdict::Data {
                first_stranger.get_or_insert((*frames, header.src_ip, index));
                *from_strangers += 1;
            }
            return Ok(());
        }
        let sender = self.survey.current(&self.senders[index], *frames);
        if verdict == Verdict::Marked {
            timeline.count(Event::Mark, now_ns);
            [nics, core].into_iter().for_each(|side| side.mark(index, now_ns));
        } else if verdict == Verdict::Cnp {
            timeline.count(Event::NicCnp, now_ns);
            match sender {
                Some(sender) => nics.cnp(sender, now_ns),
                None => nics.stray_cnp(header.src_ip, now_ns),
            }
        }
        // Bytes count only while the rate recovers.
        let is_charged =
            |&sender: &usize| is_new && !is_cnp(header) && qps[sender].rate_kbps < *line_rate_kbps;
        let bytes = header.bytes.try_into().unwrap_or(u16::MAX);
        sender
            .filter(is_charged)
            .map_or(Ok(()), |sender| self.cores.sent(sender, &qps[sender], now_ns, bytes))
    }

    fn step(&mut self, limit_ns: u64) -> Result<Option<u64>> {
        let stepped = self.cores.step(limit_ns)?;
        self.collect()?;
        Ok(stepped)
    }

    fn collect(&mut self) -> Result<()> {
        let mut outputs = std::mem::take(&mut self.cores.outputs);
        for (index, output) in outputs.drain(..) {
            let (qp, at_ns) = (&mut self.summary.qps[index], output.at_ns);
            match output.effect {
                Effect::Rate(change) => {
                    qp.rate_kbps = change.rate_kbps;
                    qp.least_rate_kbps = qp.least_rate_kbps.min(change.rate_kbps);
                    self.summary.timeline.set_rate(index, at_ns, change.rate_kbps);
                    self.files.rate(at_ns, index, change)?;
                }
                Effect::Cnp(frame) => {
                    qp.cnps_sent += 1;
                    self.summary.core.cnp(index, at_ns);
                    self.summary.timeline.count(Event::CoreCnp, at_ns);
                    self.files.cnp(
                        at_ns.saturating_add_signed(self.clock.offset_ns()),
                        &self.cores.cnp(qp, frame),
                    )?;
                }
                _ => {}
            }
        }
        self.cores.outputs = outputs;
        Ok(())
    }
}
