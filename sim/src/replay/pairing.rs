//! Finds each QP's peer. A connection's frames name only the QP that they go to, and a CNP has
//! to name the one that they came from.

use super::arrival::is_datagram;
use super::given::Given;
use super::survey::{QpName, SeenQp, Survey};
use std::cmp::Reverse;
use std::collections::HashMap;
use std::hash::Hash;

/// How a peer's QPN is known, the strongest evidence first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Evidence {
    Given,
    Datagram,
    Psn,
    SourcePort,
    /// One unpaired QP is left at each of the two hosts.
    OnlyPair,
    /// There is none, and the QP's own number stands in.
    Assumed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Peer {
    pub qp: u32,
    pub evidence: Evidence,
}

impl Evidence {
    pub fn name(self) -> &'static str {
        match self {
            Self::Given => "given",
            Self::Datagram => "datagram",
            Self::Psn => "psn",
            Self::SourcePort => "source_port",
            Self::OnlyPair => "only_pair",
            Self::Assumed => "assumed",
        }
    }
}

/// The peer of each of the survey's QPs.
pub fn pair(survey: &Survey, given: &[Given]) -> Vec<Peer> {
    let mut pairing = Pairing { qps: &survey.qps, peers: vec![None; survey.qps.len()] };
    pairing.by_name(survey, Evidence::Given, |qp| Given::peer_of(given, qp.name()));
    pairing.by_name(survey, Evidence::Datagram, |qp| qp.source_qp);
    pairing.by_psn();
    // Some NICs send from the port that is their own QPN; others use one port in both directions.
    pairing.by_key(Evidence::SourcePort, |qp| {
        let (port, number) = (u32::from(qp.header.src_port), qp.header.qp);
        ((port, number), (number, port))
    });
    pairing.by_key(Evidence::SourcePort, |qp| (qp.header.src_port, qp.header.src_port));
    pairing.by_key(Evidence::OnlyPair, |_| ((), ()));
    let assumed = |qp: &SeenQp| Peer { qp: qp.header.qp, evidence: Evidence::Assumed };
    pairing.peers.iter().zip(&survey.qps).map(|(peer, qp)| peer.unwrap_or(assumed(qp))).collect()
}

struct Pairing<'a> {
    qps: &'a [SeenQp],
    peers: Vec<Option<Peer>>,
}

impl Pairing<'_> {
    fn unpaired(&self) -> Vec<usize> {
        (0..self.qps.len()).filter(|&index| self.peers[index].is_none()).collect()
    }

    fn join(&mut self, one: usize, other: usize, evidence: Evidence) {
        if self.peers[one].is_none() && self.peers[other].is_none() {
            self.peers[one] = Some(Peer { qp: self.qps[other].header.qp, evidence });
            self.peers[other] = Some(Peer { qp: self.qps[one].header.qp, evidence });
        }
    }

    /// Takes the peers that `named` knows, and then pairs those peers back.
    fn by_name(&mut self, survey: &Survey, evidence: Evidence, named: impl Fn(&SeenQp) -> Option<u32>) {
        let named: Vec<_> =
            self.unpaired().into_iter().filter_map(|index| Some((index, named(&self.qps[index])?))).collect();
        for &(index, qp) in &named {
            self.peers[index] = Some(Peer { qp, evidence });
        }
        for (index, number) in named {
            let header = &self.qps[index].header;
            if let Some(peer) =
                survey.find(QpName { address: header.src_ip, number }, self.qps[index].first_frame)
                && self.qps[peer].header.src_ip == header.dst_ip
            {
                self.peers[peer].get_or_insert(Peer { qp: header.qp, evidence });
            }
        }
    }

    fn by_psn(&mut self) {
        let mut voters = self.unpaired();
        voters.retain(|&index| self.qps[index].requests_to.lead > 0);
        voters.sort_by_key(|&index| Reverse(self.qps[index].requests_to.lead));
        for index in voters {
            self.join(index, self.qps[index].requests_to.qp, Evidence::Psn);
        }
    }

    /// `keys` gives a QP's own key and the one that its peer should have. Two QPs are paired if
    /// each is the only one with its key in its direction between their hosts.
    fn by_key<K: Eq + Hash>(&mut self, evidence: Evidence, keys: impl Fn(&SeenQp) -> (K, K)) {
        let mut candidates = self.unpaired();
        candidates.retain(|&index| !is_datagram(self.qps[index].header.opcode));
        let keys = |qp: &SeenQp| {
            let ((own, wanted), header) = (keys(qp), &qp.header);
            ((header.dst_ip, header.src_ip, own), (header.src_ip, header.dst_ip, wanted))
        };
        let mut holders = HashMap::<_, Vec<usize>>::new();
        for &index in &candidates {
            holders.entry(keys(&self.qps[index]).0).or_default().push(index);
        }
        let holders = |key| holders.get(&key).map_or(&[][..], Vec::as_slice);
        for index in candidates {
            let (own, wanted) = keys(&self.qps[index]);
            match (holders(own), holders(wanted)) {
                ([_], &[peer]) if peer != index => self.join(index, peer, evidence),
                // Both ends of a loopback connection lie in the same direction.
                (&[one, other], &[first, _]) if first == one => self.join(one, other, evidence),
                _ => {}
            }
        }
    }
}
