//! What a replay tells its user.

use super::answers::Answers;
use super::duplicates::MIN_EVIDENCE;
use super::files::{BAD_ICRC, CUT_BEFORE_BTH, DUPLICATE, ICRC_UNCHECKED, Judgement, OTHER_LINK, VERDICTS};
use super::given::Given;
use super::pairing::Evidence;
use super::qp::Qp;
use super::survey::Survey;
use super::timeline::Timeline;
use std::cmp::Reverse;
use std::fmt;
use std::net::IpAddr;
use std::time::Duration;

const LISTED_QPS: usize = 12;
const NAMED_IN_A_WARNING: usize = 4;

pub struct Summary {
    pub(super) qps: Vec<Qp>,
    pub(super) frames: u64,
    /// Frames by verdict and reason.
    pub(super) judgements: Vec<(Judgement, u64)>,
    pub(super) span_ns: u64,
    pub(super) line_rate_kbps: u32,
    /// What the capture's own NICs did about marks, and what the core does.
    pub(super) nics: Answers,
    pub(super) core: Answers,
    pub(super) timeline: Timeline,
    pub(super) backwards: u64,
    pub(super) untimed: u64,
    /// Marks and CNPs that the cores ignored for their source address.
    pub(super) from_strangers: u64,
    /// The first of them: its frame, its source and its QP.
    pub(super) first_stranger: Option<(u64, IpAddr, usize)>,
    pub(super) cores: usize,
    /// `None` for the model.
    pub(super) clocks: Option<u64>,
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl Summary {
    pub(super) fn new(survey: &Survey, qps: Vec<Qp>, line_rate_kbps: u32) -> Self {
        Self {
            nics: Answers::new(&qps),
            core: Answers::new(&qps),
            timeline: Timeline::new(survey),
            qps,
            line_rate_kbps,
            frames: 0,
            judgements: Vec::new(),
            span_ns: 0,
            backwards: 0,
            untimed: 0,
            from_strangers: 0,
            first_stranger: None,
            cores: 0,
            clocks: None,
        }
    }

    pub(super) fn count(&mut self, judgement: Judgement) {
        match self.judgements.iter_mut().find(|own| own.0 == judgement) {
            Some((_, frames)) => *frames += 1,
            None => {
                self.judgements.push((judgement, 1));
                self.judgements.sort_unstable();
            }
        }
    }

    /// All that makes the results less certain than they look.
    pub(super) fn warnings(&self, survey: &Survey, given: &[Given]) -> Vec<String> {
        let mut warnings = Vec::new();
        if let Some(offset) = survey.cut_off_at {
            let frames = counted(self.frames, "frame");
            warnings.push(format!(
                "the file is truncated, cut off in the record at byte {offset}; replayed the {frames} before it"
            ));
        }
        let with_reason = |wanted| {
            self.judgements.iter().filter(|((_, reason), _)| *reason == wanted).map(|(_, count)| count).sum()
        };
        let others = survey.census.other_traffic();
        if self.judgements.iter().all(|((verdict, _), _)| *verdict == "ignored") && !others.is_empty() {
            warnings.push(format!(
                "no frame is RoCEv2 (UDP to port 4791): they are {others}. RoCE bypasses the host's network stack, so \
                 capture on the RDMA device, such as mlx5_0, or from a switch's mirror"
            ));
        }
        let lengths: Vec<_> = survey.mirror.cut_bytes.iter().map(usize::to_string).collect();
        let unchecked = match lengths.join(" or ") {
            _ if survey.mirror.ignores_icrc => String::new(),
            lengths if lengths.is_empty() => {
                "cut by the snap length after the BTH: the ICRC is unchecked".into()
            }
            lengths => {
                format!("cut, as by a switch that mirrors only {lengths} bytes: the ICRC is unchecked")
            }
        };
        let kept = survey
            .qps
            .iter()
            .zip(&self.qps)
            .filter(|own| !own.1.is_doubled)
            .map(|own| own.0.copies.suspects());
        let suspects = Some(kept.sum()).filter(|&frames| frames >= MIN_EVIDENCE).unwrap_or(0);
        let reused = survey.qps.iter().filter(|qp| qp.predecessor.is_some()).count() as u64;
        warnings.extend((reused > 0).then(|| {
            format!(
                "a QPN is used again for a new connection {}: each has its own row in qps.csv",
                counted(reused, "time")
            )
        }));
        for (count, text) in [
            (if unchecked.is_empty() { 0 } else { with_reason(ICRC_UNCHECKED) }, unchecked.as_str()),
            (
                with_reason(BAD_ICRC),
                "with a wrong ICRC: if a mirror or a generator changed them, add --ignore-icrc",
            ),
            (
                with_reason(DUPLICATE),
                "taken for a mirror's duplicates, and counted once: --duplicates keep counts both",
            ),
            (
                suspects,
                "like one shortly before, as retransmissions or a mirror's duplicates are: --duplicates drop counts them once",
            ),
            (with_reason(OTHER_LINK), "on a link that is not Ethernet, Linux cooked or raw IP: ignored"),
            (
                with_reason(CUT_BEFORE_BTH),
                "cut by the snap length before the end of the BTH, and not judged as on the wire: \
                 capture at least 96 bytes",
            ),
            (self.backwards, "with a timestamp that goes backwards: each arrives with the frame before it"),
            (self.untimed, "without a timestamp: each arrives with the frame before it"),
        ] {
            warnings.extend((count > 0).then(|| format!("{} {text}", counted(count, "frame"))));
        }
        if let Some((frame, source, qp)) = self.first_stranger {
            let qp = &self.qps[qp];
            warnings.push(format!(
                "the core ignored {} with a mark or CNP from an address that is not the QP's peer; \
                 the first is frame {frame}, from {source} to QP {}, whose peer is {}",
                counted(self.from_strangers, "frame"),
                qp.name(),
                qp.connection.peer_ip
            ));
        }
        warnings.extend(self.of_qps(
            |qp| qp.datagram && qp.marked > 0,
            "marks came for the datagram (UD) QP",
            "the core serves only connected QPs, so it answers the first sender alone",
        ));
        warnings.extend(self.of_qps(
            |qp| qp.connection.has_group_address() && qp.marked > 0,
            "marks came for QP",
            "no CNP is sent from a multicast or broadcast MAC or IP address",
        ));
        warnings.extend(self.assumed_peers());
        let unused = given.iter().filter(|given| !self.qps.iter().any(|qp| given.applies_to(qp.name())));
        warnings.extend(unused.map(|given| format!("--qp {given} is unused: no good frame goes to that QP")));
        warnings
    }

    /// A warning that names the first few QPs that are `wanted`, if there is one.
    fn of_qps(&self, wanted: impl Fn(&Qp) -> bool, opening: &str, remark: &str) -> Option<String> {
        let qps: Vec<_> = self.by_interest().filter(|qp| wanted(qp)).collect();
        let mut names: Vec<_> = qps.iter().take(NAMED_IN_A_WARNING).map(|qp| qp.name().to_string()).collect();
        names.extend((qps.len() > names.len()).then(|| format!("{} more", qps.len() - names.len())));
        (!qps.is_empty()).then(|| format!("{opening} {}: {remark}", names.join(", ")))
    }

    fn assumed_peers(&self) -> Option<String> {
        let assumed = |qp: &Qp| qp.peer.evidence == Evidence::Assumed;
        let first = self.by_interest().find(|qp| assumed(qp))?.name();
        let remark = format!("it is assumed to equal the QP's own; give it with --qp {first}=PEER");
        self.of_qps(assumed, "no reverse traffic shows the peer's QPN for QP", &remark)
    }

    /// The QPs, those with the most marks and CNPs first.
    pub(super) fn ranked(&self) -> Vec<usize> {
        let mut indices: Vec<_> = (0..self.qps.len()).collect();
        indices.sort_by_key(|&index| Reverse(self.qps[index].marked + self.qps[index].cnps_received));
        indices
    }

    fn by_interest(&self) -> impl Iterator<Item = &Qp> {
        self.ranked().into_iter().map(|index| &self.qps[index])
    }

    fn write_verdicts(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for wanted in VERDICTS {
            let rows = || self.judgements.iter().filter(|((verdict, _), _)| *verdict == wanted);
            let reasons: Vec<_> = rows()
                .filter(|((_, reason), _)| !reason.is_empty())
                .map(|((_, reason), count)| format!("{count} {reason}"))
                .collect();
            let line = format!(
                "{wanted:<8}{:>9}  {}",
                rows().map(|(_, count)| count).sum::<u64>(),
                reasons.join(", ")
            );
            writeln!(f, "{}", line.trim_end())?;
        }
        Ok(())
    }

    fn write_qps(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let gbps = |kbps| format!("{:.3}", f64::from(kbps) / 1e6);
        let titles =
            ["QP", "peer", "paired by", "frames", "marked", "CNPs in", "CNPs out", "least Gb/s", "last Gb/s"];
        let mut rows = vec![titles.map(String::from)];
        rows.extend(self.by_interest().take(LISTED_QPS).map(|qp| {
            [
                qp.name().to_string(),
                qp.peer_name().to_string(),
                qp.peer.evidence.name().into(),
                qp.frames.to_string(),
                qp.marked.to_string(),
                qp.cnps_received.to_string(),
                qp.cnps_sent.to_string(),
                gbps(qp.least_rate_kbps),
                gbps(qp.rate_kbps),
            ]
        }));
        for row in &rows {
            let cells = row.iter().enumerate().map(|(column, cell)| {
                let width = rows.iter().map(|row| row[column].len()).max().unwrap_or(0);
                if column < 3 { format!("{cell:<width$}") } else { format!("{cell:>width$}") }
            });
            writeln!(f, "{}", cells.collect::<Vec<_>>().join("  "))?;
        }
        if self.qps.len() > LISTED_QPS {
            writeln!(f, "and {} more in qps.csv", self.qps.len() - LISTED_QPS)?;
        }
        Ok(())
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (frames, span) = (counted(self.frames, "frame"), Duration::from_nanos(self.span_ns));
        writeln!(
            f,
            "{frames} over {span:.3?}: {} {}\n",
            self.clocks.map_or("the model of".into(), |clocks| format!("{clocks} clocks on")),
            counted(self.cores as u64, "core")
        )?;
        self.write_verdicts(f)?;
        writeln!(f)?;
        if self.qps.is_empty() {
            writeln!(f, "no QPs: the capture has no good RoCEv2 frame")
        } else {
            self.write_qps(f)
        }
    }
}
