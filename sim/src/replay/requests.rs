//! Matches the responses of reliable connections to their requests, by PSN.

use crate::frame::Header;
use foldhash::HashMap;
use std::net::IpAddr;

/// Between one and two times this many of the latest requests are remembered.
const GENERATION: usize = 32_768;
/// The top three bits of the opcodes of RC and XRC (InfiniBand volume 1, 9.2.1).
const RELIABLE: [u8; 2] = [0b000, 0b101];
const READ_RESPONSE_FIRST: u8 = 0x0D;
const READ_RESPONSE_MIDDLE: u8 = 0x0E;
const READ_RESPONSE_LAST: u8 = 0x0F;
const ATOMIC_ACKNOWLEDGE: u8 = 0x12;

/// The requester, the responder and the PSN.
type Key = (IpAddr, IpAddr, u32);

struct Unanswered {
    /// The QP that the latest of the requests went to.
    qp: usize,
    count: u32,
    /// They went to several QPs, so a response could be to any of them.
    ambiguous: bool,
}

#[derive(Default)]
pub struct Requests {
    recent: HashMap<Key, Unanswered>,
    older: HashMap<Key, Unanswered>,
}

pub fn is_response(header: &Header) -> bool {
    (READ_RESPONSE_FIRST..=ATOMIC_ACKNOWLEDGE).contains(&(header.opcode & 0x1F))
}

impl Requests {
    /// Notes a frame to `qp`. If it answers the request to just one QP, returns that QP.
    pub fn observe(&mut self, qp: usize, header: &Header) -> Option<usize> {
        if !RELIABLE.contains(&(header.opcode >> 5)) {
            return None;
        }
        match header.opcode & 0x1F {
            // Their PSNs are not those of any request.
            READ_RESPONSE_MIDDLE | READ_RESPONSE_LAST => None,
            READ_RESPONSE_FIRST..=ATOMIC_ACKNOWLEDGE => {
                self.answer((header.dst_ip, header.src_ip, header.psn))
            }
            _ => {
                self.request((header.src_ip, header.dst_ip, header.psn), qp);
                None
            }
        }
    }

    fn take(&mut self, key: Key) -> Option<Unanswered> {
        self.recent.remove(&key).or_else(|| self.older.remove(&key))
    }

    fn keep(&mut self, key: Key, unanswered: Unanswered) {
        if self.recent.len() == GENERATION {
            std::mem::swap(&mut self.older, &mut self.recent);
            self.recent.clear();
        }
        self.recent.insert(key, unanswered);
    }

    fn request(&mut self, key: Key, qp: usize) {
        let unanswered = match self.take(key) {
            None => Unanswered { qp, count: 1, ambiguous: false },
            Some(repeated) if repeated.qp == qp => repeated,
            Some(others) => Unanswered { qp, count: others.count.saturating_add(1), ambiguous: true },
        };
        self.keep(key, unanswered);
    }

    fn answer(&mut self, key: Key) -> Option<usize> {
        let Unanswered { qp, count, ambiguous } = self.take(key)?;
        if count > 1 {
            self.keep(key, Unanswered { qp, count: count - 1, ambiguous });
        }
        (!ambiguous).then_some(qp)
    }
}

/// The QP that most responses point to, in constant space (Boyer and Moore's majority vote).
#[derive(Clone, Copy, Default)]
pub struct Vote {
    pub qp: usize,
    pub lead: u64,
}

impl Vote {
    pub fn cast(&mut self, qp: usize) {
        if self.lead == 0 {
            self.qp = qp;
        }
        self.lead = if self.qp == qp { self.lead + 1 } else { self.lead - 1 };
    }
}
