//! Multi-path's marks on frames, as `docs/nic/multipath.md` gives them.

use rnic_cc_frames::frame::{BTH_BYTES, Layout, Packet, seal};

const OFFER: u8 = 0x20;
const NUMBERED: u8 = 0x10;
const CNP: u8 = 0x81;
const SIGNATURE: [u8; 2] = *b"VP";
/// Where a verdict has its signature, among a CNP's reserved bytes.
const VERDICT_AT: usize = 10;
pub const NUMBERS: u32 = 1 << 11;

/// What a request that offers multi-path says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Offer {
    pub number: Option<u32>,
    pub path: u8,
}

impl Offer {
    pub fn of(frame: &[u8]) -> Option<Self> {
        let layout = Layout::of(frame).ok()?;
        let bth = frame.get(layout.bth()..)?.get(..BTH_BYTES).filter(|bth| bth[4] & OFFER != 0)?;
        let number = u32::from(bth[4] & 0xF) << 7 | u32::from(bth[8] & 0x7F);
        Some(Self { number: (bth[4] & NUMBERED != 0).then_some(number), path: frame[layout.udp + 1] & 7 })
    }

    /// A request with no reserved bit set, as it is with this offer. Its ICRC is worked out anew.
    pub fn on(self, mut frame: Vec<u8>) -> Vec<u8> {
        let layout = Layout::of(&frame).expect("it is a request");
        frame[layout.bth() + 4] |= OFFER;
        if let Some(number) = self.number.map(|number| number % NUMBERS) {
            frame[layout.bth() + 4] |= NUMBERED | (number >> 7) as u8;
            frame[layout.bth() + 8] |= number as u8 & 0x7F;
            frame[layout.udp + 1] = frame[layout.udp + 1] & !7 | self.path;
        }
        seal(&mut frame);
        frame
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Verdict {
    pub path: u8,
    pub grant: u32,
}

impl Verdict {
    pub fn of(frame: &[u8]) -> Option<Self> {
        let bth = Layout::of(frame).ok()?.bth();
        let [first, second, grant @ ..] = *frame.get(bth + BTH_BYTES + VERDICT_AT..)?.first_chunk::<6>()?;
        (frame[bth] == CNP && [first, second & !7] == SIGNATURE)
            .then(|| Self { path: second & 7, grant: u32::from_be_bytes(grant) })
    }

    /// `from` is [`Packet::from_local`] or [`Packet::to`] of a connection.
    pub fn frame(self, from: Packet) -> Vec<u8> {
        let mut cnp = from.cnp();
        cnp.payload.truncate(VERDICT_AT);
        cnp.payload.extend([SIGNATURE[0], SIGNATURE[1] | self.path]);
        cnp.payload.extend(self.grant.to_be_bytes());
        cnp.bytes()
    }
}
