//! The first pass over a capture, which finds its QPs.

use super::arrival::Arrival;
use super::requests::{Requests, Vote};
use crate::capture::Capture;
use crate::console;
use crate::frame::Header;
use anyhow::{Result, ensure};
use rnic_cc::constants::{ECN_CE, OPCODE_CNP};
use std::collections::HashMap;
use std::fmt;
use std::net::IpAddr;
use std::path::Path;

const MOST_QPS: usize = 65_536;

/// QPNs are unique only within a host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct QpName {
    pub address: IpAddr,
    pub number: u32,
}

/// A QP that good frames were sent to.
pub struct SeenQp {
    /// Of its first frame, other than a CNP if it has one. The source is the QP's peer.
    pub header: Header,
    /// The peer's QPN, if that frame carries it.
    pub source_qp: Option<u32>,
    /// A mark or a CNP came for it.
    pub congested: bool,
    /// Where the requests went that the responses to this QP answer.
    pub requests_to: Vote,
}

#[derive(Default)]
pub struct Survey {
    /// In the order of their first frames. Other modules know a QP by its index here.
    pub qps: Vec<SeenQp>,
    indices: HashMap<QpName, usize>,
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
    pub fn of(path: &Path) -> Result<Self> {
        let mut capture = Capture::open(path)?;
        let progress = console::progress("finding QPs", capture.size());
        let mut survey = Self::default();
        let mut requests = Requests::default();
        while let Some(frame) = capture.next_frame()? {
            survey.frames += 1;
            survey.observe(frame.into(), &mut requests);
            ensure!(
                survey.qps.len() <= MOST_QPS,
                "{}: frame {} passes the limit of {MOST_QPS} QPs: replay fewer hosts at a time",
                path.display(),
                survey.frames
            );
            progress.set_position(capture.position());
        }
        survey.cut_off_at = capture.cut_off().then(|| capture.position());
        Ok(survey)
    }

    pub fn find(&self, name: QpName) -> Option<usize> {
        self.indices.get(&name).copied()
    }

    fn observe(&mut self, arrival: Arrival, requests: &mut Requests) {
        let Arrival { header: Some(header), source_qp, .. } = arrival else { return };
        let index = *self.indices.entry(QpName::receiving(&header)).or_insert(self.qps.len());
        if index == self.qps.len() {
            let header = header.clone();
            self.qps.push(SeenQp { header, source_qp, congested: false, requests_to: Vote::default() });
        }
        let qp = &mut self.qps[index];
        qp.congested |= is_cnp(&header) || u64::from(header.traffic_class & 3) == ECN_CE;
        // A CNP may travel in another class, and from another port, than the QP's own traffic.
        if is_cnp(&qp.header) && !is_cnp(&header) {
            (qp.header, qp.source_qp) = (header.clone(), source_qp);
        }
        if header.src_ip == qp.header.src_ip
            && let Some(responder) = requests.observe(index, &header)
        {
            qp.requests_to.cast(responder);
        }
    }
}
