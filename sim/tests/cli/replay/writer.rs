//! Capture files, laid out from the IETF drafts for pcap and pcapng and not by the reader's library.

use super::EPOCH_NS;

pub const ETHERNET: u32 = 1;

#[derive(Clone)]
pub struct Record {
    pub timestamp_ns: u64,
    pub bytes: Vec<u8>,
    pub wire_bytes: usize,
}

impl Record {
    pub fn at(time_ns: u64, bytes: Vec<u8>) -> Self {
        Self { timestamp_ns: EPOCH_NS + time_ns, wire_bytes: bytes.len(), bytes }
    }

    pub fn snapped(mut self, bytes: usize) -> Self {
        self.bytes.truncate(bytes);
        self
    }
}

/// Numbers, each with its size in bytes.
fn fields(big_endian: bool, fields: &[(u64, usize)]) -> Vec<u8> {
    let field = |&(value, size): &(u64, usize)| match big_endian {
        true => value.to_be_bytes()[8 - size..].to_vec(),
        false => value.to_le_bytes()[..size].to_vec(),
    };
    fields.iter().flat_map(field).collect()
}

#[derive(Clone, Copy)]
pub struct Pcap {
    pub big_endian: bool,
    pub nanoseconds: bool,
    pub link: u32,
}

impl Default for Pcap {
    fn default() -> Self {
        Self { big_endian: false, nanoseconds: true, link: ETHERNET }
    }
}

impl Pcap {
    pub fn file(self, records: &[Record]) -> Vec<u8> {
        let (magic, tick_ns) = if self.nanoseconds { (0xA1B2_3C4D, 1) } else { (0xA1B2_C3D4, 1_000) };
        let mut file = fields(
            self.big_endian,
            &[(magic, 4), (2, 2), (4, 2), (0, 8), (65_535, 4), (self.link.into(), 4)],
        );
        for Record { timestamp_ns, bytes, wire_bytes } in records {
            let (seconds, ticks) = (timestamp_ns / 1_000_000_000, timestamp_ns % 1_000_000_000 / tick_ns);
            let header = [seconds, ticks, bytes.len() as u64, *wire_bytes as u64];
            file.extend(fields(self.big_endian, &header.map(|value| (value, 4))));
            file.extend(bytes);
        }
        file
    }
}

/// One section of a pcapng file.
pub struct Section {
    big_endian: bool,
    pub bytes: Vec<u8>,
}

impl Section {
    pub fn new(big_endian: bool) -> Self {
        Self { big_endian, bytes: Vec::new() }.block(
            0x0A0D_0D0A,
            &[(0x1A2B_3C4D, 4), (1, 2), (0, 2), (u64::MAX, 8)],
            &[],
        )
    }

    pub fn block(mut self, kind: u64, header: &[(u64, usize)], data: &[u8]) -> Self {
        let mut body = [&fields(self.big_endian, header), data].concat();
        body.resize(body.len().next_multiple_of(4), 0);
        let length = (body.len() as u64 + 12, 4);
        self.bytes.extend(
            [fields(self.big_endian, &[(kind, 4), length]), body, fields(self.big_endian, &[length])]
                .concat(),
        );
        self
    }

    /// With the default resolution, microseconds.
    pub fn interface(self, link: u32, snap_bytes: u64) -> Self {
        self.block(1, &[(link.into(), 2), (0, 2), (snap_bytes, 4)], &[])
    }

    pub fn interface_with_clock(self, link: u32, resolution: u64, offset_s: u64) -> Self {
        let header = [(link.into(), 2), (0, 2), (0, 4)];
        let options = [(9, 2), (1, 2), (resolution, 1), (0, 3), (14, 2), (8, 2), (offset_s, 8), (0, 4)];
        self.block(1, &[&header[..], &options].concat(), &[])
    }

    pub fn packet(self, interface: u64, ticks: u64, bytes: &[u8]) -> Self {
        let header = [interface, ticks >> 32, ticks, bytes.len() as u64, bytes.len() as u64];
        self.block(6, &header.map(|value| (value, 4)), bytes)
    }

    pub fn simple_packet(self, record: &Record) -> Self {
        self.block(3, &[(record.wire_bytes as u64, 4)], &record.bytes)
    }
}
