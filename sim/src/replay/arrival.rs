//! A captured frame, made into the frame that the NIC received.

use crate::capture::Frame;
use crate::frame::{self, BTH_BYTES, Decoded, Header, Layout, NotRoce};
use rnic_cc::ports::Verdict;

/// The top three bits of the opcodes of unreliable datagrams.
const TRANSPORT_UD: u8 = 0b011;
/// The DETH follows the BTH and ends with the sender's QPN.
const DETH_BYTES: usize = 8;

/// What the capture took from a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Snapped {
    /// Nothing that bears on the verdict.
    Harmless,
    /// Or its ICRC is to be ignored. The rest has been filled with zeros and given an ICRC that fits them.
    AfterBth,
    /// Too much to tell what the frame was.
    BeforeBth,
}

/// What a switch's mirror has done to every frame, which the capture itself does not record.
#[derive(Clone, Default)]
pub struct Mirror {
    /// The lengths to which it cuts frames.
    pub cut_bytes: Vec<usize>,
    pub ignores_icrc: bool,
}

pub struct Arrival {
    pub bytes: Vec<u8>,
    pub snapped: Snapped,
    /// The software decoder's.
    pub verdict: Verdict,
    /// Of a good frame.
    pub header: Option<Header>,
    /// The sender's QPN, which only datagrams carry.
    pub source_qp: Option<u32>,
}

impl Arrival {
    pub fn new(Frame { mut bytes, missing_bytes, .. }: Frame, mirror: &Mirror) -> Self {
        let missing_bytes = if mirror.cut_bytes.contains(&(bytes.len() + missing_bytes)) {
            usize::MAX
        } else {
            missing_bytes
        };
        let layout = Layout::of(&bytes);
        let source_qp = layout.ok().and_then(|layout| source_qp(bytes.get(layout.bth()..)?));
        let snapped = match layout {
            Err(NotRoce::TooShort) if missing_bytes > 0 => Snapped::BeforeBth,
            // A datagram that did not fit its frame on the wire is left short.
            Ok(layout) if (1..=missing_bytes).contains(&layout.end.saturating_sub(bytes.len())) => {
                if bytes.len() < layout.bth() + BTH_BYTES {
                    Snapped::BeforeBth
                } else {
                    bytes.resize(layout.end, 0);
                    frame::seal(&mut bytes);
                    Snapped::AfterBth
                }
            }
            Ok(_) if mirror.ignores_icrc => {
                frame::seal(&mut bytes);
                Snapped::AfterBth
            }
            _ => Snapped::Harmless,
        };
        // A stream cannot carry a frame of no bytes.
        if bytes.is_empty() {
            bytes.push(0);
        }
        let Decoded { verdict, header } = frame::decode(&bytes, false);
        Self { verdict, header, bytes, snapped, source_qp }
    }
}

pub fn is_datagram(opcode: u8) -> bool {
    opcode >> 5 == TRANSPORT_UD
}

fn source_qp(transport: &[u8]) -> Option<u32> {
    let headers = transport.get(..BTH_BYTES + DETH_BYTES).filter(|headers| is_datagram(headers[0]))?;
    Some(u32::from_be_bytes(*headers.last_chunk()?) & 0xFF_FFFF)
}
