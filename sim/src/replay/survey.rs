//! The first pass over a capture, which finds its QPs.

use super::arrival::{Arrival, Mirror, is_datagram};
use super::census::Census;
use super::clock::Clock;
use super::duplicates::{Copies, Recent};
use super::requests::{Requests, Vote, is_response};
use crate::capture::Capture;
use crate::console;
use crate::frame::Header;
use anyhow::{Context, Result, ensure};
use foldhash::HashMap;
use rnic_cc::constants::{ECN_CE, OPCODE_CNP};
use std::fmt;
use std::net::IpAddr;
use std::path::Path;

const MOST_QPS: usize = 65_536;
/// A QP is not torn down and connected anew in less time.
const MIN_RECONNECT_NS: u64 = 1_000_000;

/// QPNs are unique only within a host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct QpName {
    pub address: IpAddr,
    pub number: u32,
}

/// A QP that good frames were sent to. A QPN that is used again for another connection is another QP.
#[derive(Clone)]
pub struct SeenQp {
    /// Of its first frame, other than a CNP if it has one. The source is the QP's peer.
    pub header: Header,
    /// The peer's QPN, if that frame carries it.
    pub source_qp: Option<u32>,
    /// A mark or a CNP came for it.
    pub congested: bool,
    /// Where the requests went that the responses to this QP answer.
    pub requests_to: Vote,
    /// The number of its first frame.
    pub first_frame: u64,
    /// The QP that had its name before it.
    pub predecessor: Option<usize>,
    pub cnps: u64,
    pub copies: Copies,
    /// The number and the time of the latest frame from its peer.
    last: (u64, u64),
    /// Of the latest request and the latest response.
    psns: [Option<u32>; 2],
    /// The latest frame that came after a silence with a PSN out of sequence, and its number.
    restart: Option<(u64, Header)>,
    /// The QP that a response has last tied it to.
    partner: Option<usize>,
}

#[derive(Default)]
pub struct Survey {
    /// In the order of their first frames. Other modules know a QP by its index here.
    pub qps: Vec<SeenQp>,
    /// Those of each name, oldest first.
    indices: HashMap<QpName, Vec<usize>>,
    pub mirror: Mirror,
    pub census: Census,
    pub span_ns: u64,
    pub frames: u64,
    /// The offset of the record in which the file ends.
    pub cut_off_at: Option<u64>,
}

impl QpName {
    pub fn receiving(header: &Header) -> Self {
        Self { address: header.dst_ip, number: header.qp }
    }
}

/// As `--qp` takes it.
impl fmt::Display for QpName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}", self.number, self.address)
    }
}

impl SeenQp {
    pub fn name(&self) -> QpName {
        QpName::receiving(&self.header)
    }
}

pub fn is_cnp(header: &Header) -> bool {
    u64::from(header.opcode) == OPCODE_CNP
}

impl Survey {
    pub fn of(path: &Path, ignores_icrc: bool) -> Result<Self> {
        let survey = Self::through(path, Mirror { cut_bytes: Vec::new(), ignores_icrc })?;
        match survey.census.cut_bytes() {
            cut_bytes if cut_bytes.is_empty() => Ok(survey),
            cut_bytes => Self::through(path, Mirror { cut_bytes, ignores_icrc }),
        }
    }

    fn through(path: &Path, mirror: Mirror) -> Result<Self> {
        let mut capture = Capture::open(path)?;
        let progress = console::progress("finding QPs", capture.size());
        let mut survey = Self { mirror, ..Self::default() };
        let (mut requests, mut recent, mut clock) =
            (Requests::default(), Recent::default(), Clock::default());
        while let Some(frame) = capture.next_frame()? {
            survey.frames += 1;
            let place = format_args!("{}: frame {}", path.display(), { survey.frames });
            survey.span_ns = clock.arrive(&frame).with_context(|| place.to_string())?;
            let arrival = survey.census.take(frame, |frame| Arrival::new(frame, &survey.mirror));
            survey.observe(arrival, &mut requests, &mut recent);
            ensure!(
                survey.qps.len() <= MOST_QPS,
                "{place} passes the limit of {MOST_QPS} QPs: replay fewer hosts at a time"
            );
            if survey.frames.is_multiple_of(super::FRAMES_PER_TICK) {
                progress.set_position(capture.position());
            }
        }
        survey.cut_off_at = capture.cut_off().then(|| capture.position());
        Ok(survey)
    }

    /// The QP that has this name at a frame, or else the first that will.
    pub fn find(&self, name: QpName, frame: u64) -> Option<usize> {
        self.current(self.indices.get(&name)?, frame)
    }

    /// The same among some QPs, oldest first.
    pub fn current(&self, qps: &[usize], frame: u64) -> Option<usize> {
        qps.iter().rfind(|&&index| self.qps[index].first_frame <= frame).or(qps.first()).copied()
    }

    fn add(&mut self, header: Header, source_qp: Option<u32>, first_frame: u64) -> usize {
        let (index, of_name) = (self.qps.len(), self.indices.entry(QpName::receiving(&header)).or_default());
        self.qps.push(SeenQp {
            header,
            source_qp,
            congested: false,
            requests_to: Vote::default(),
            first_frame,
            predecessor: of_name.last().copied(),
            cnps: 0,
            copies: Copies::default(),
            last: (self.frames, self.span_ns),
            psns: [None; 2],
            restart: None,
            partner: None,
        });
        of_name.push(index);
        index
    }

    fn observe(&mut self, arrival: Arrival, requests: &mut Requests, recent: &mut Recent) {
        let Arrival { header: Some(header), source_qp, .. } = arrival else { return };
        let (frame, now_ns) = (self.frames, self.span_ns);
        let is_connected = !is_cnp(&header) && !is_datagram(header.opcode);
        let may_restart = |qp: &SeenQp| is_connected && now_ns - qp.last.1 >= MIN_RECONNECT_NS;
        let has_new_peer = |qp: &SeenQp| may_restart(qp) && header.src_ip != qp.header.src_ip;
        let index = match self.find(QpName::receiving(&header), frame) {
            Some(index) if !has_new_peer(&self.qps[index]) => index,
            _ => self.add(header.clone(), source_qp, frame),
        };
        let (qp, is_marked) = (&mut self.qps[index], u64::from(header.traffic_class & 3) == ECN_CE);
        qp.congested |= is_cnp(&header) || is_marked;
        qp.cnps += u64::from(is_cnp(&header));
        let sighting = recent.see(&header, is_marked, now_ns);
        qp.copies.count(&header, sighting);
        // A CNP may travel in another class, and from another port, than the QP's own traffic.
        if is_cnp(&qp.header) && !is_cnp(&header) {
            (qp.header, qp.source_qp) = (header.clone(), source_qp);
        }
        if header.src_ip != qp.header.src_ip {
            return;
        }
        if is_connected {
            let before = qp.psns[usize::from(is_response(&header))].replace(header.psn);
            if may_restart(qp) && before.is_none_or(|before| header.psn.wrapping_sub(before) & 0xFF_FFFF > 1)
            {
                qp.restart = Some((frame, header.clone()));
            }
        }
        qp.last = (frame, now_ns);
        if let Some(responder) = requests.observe(index, &header) {
            let (requester, responder) = (self.renewed(index, responder), self.renewed(responder, index));
            self.qps[requester].requests_to.cast(responder);
            (self.qps[requester].partner, self.qps[responder].partner) = (Some(responder), Some(requester));
        }
    }

    /// The QP at `index` now talks with `partner`. If it had another that has been silent since its PSNs restarted,
    /// its name belongs to a new QP from that restart on. Gives the one that has the name now.
    fn renewed(&mut self, index: usize, partner: usize) -> usize {
        let (qp, partner) = (&self.qps[index], self.qps[partner].name());
        let Some(former) =
            qp.partner.map(|former| &self.qps[former]).filter(|former| former.name() != partner)
        else {
            return index;
        };
        let is_current = self.find(qp.name(), self.frames) == Some(index);
        let Some((frame, header)) =
            qp.restart.clone().filter(|restart| is_current && former.last.0 < restart.0)
        else {
            return index;
        };
        let (congested, copies) = (qp.congested, qp.copies);
        let new = self.add(header, None, frame);
        // The frames since the restart have been counted with the earlier QP.
        (self.qps[new].congested, self.qps[new].copies) = (congested, copies);
        new
    }
}
