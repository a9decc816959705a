//! The records of the two file formats.

use super::Frame;
use super::link::Link;
use anyhow::{Context, Result, bail, ensure};
use pcap_file::Endianness;
use pcap_file::pcap::{PcapReader, PcapTsResolution};
use pcap_file::pcapng::blocks::{ENHANCED_PACKET_BLOCK, PACKET_BLOCK, SIMPLE_PACKET_BLOCK};
use pcap_file::pcapng::{Block, PcapNgReader};
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::time::Duration;

/// The largest snap length of libpcap.
const MOST_FRAME_BYTES: usize = 262_144;
/// Blocks other than packets may be larger than a frame.
const MOST_BLOCK_BYTES: usize = 8 << 20;
const PCAP_HEADER_BYTES: u64 = 24;
const PCAP_RECORD_HEADER_BYTES: u64 = 16;

pub enum Format {
    Pcap { reader: PcapReader<File>, link: Link, position: u64 },
    PcapNg(PcapNgReader<File>),
}

pub enum Record {
    Frame(Frame),
    /// A block that holds no packet.
    Other,
    End,
}

impl Format {
    pub fn open(mut file: File) -> Result<Self> {
        let mut magic = Vec::new();
        (&file).take(4).read_to_end(&mut magic)?;
        file.rewind()?;
        let header = "the file header is cut off or damaged";
        let packer = match magic[..] {
            [0xA1, 0xB2, 0xC3, 0xD4]
            | [0xD4, 0xC3, 0xB2, 0xA1]
            | [0xA1, 0xB2, 0x3C, 0x4D]
            | [0x4D, 0x3C, 0xB2, 0xA1] => {
                let reader = PcapReader::new(file).context(header)?;
                let link = Link::new(reader.header().datalink)?;
                return Ok(Self::Pcap { reader, link, position: PCAP_HEADER_BYTES });
            }
            [0x0A, 0x0D, 0x0D, 0x0A] => {
                return Ok(Self::PcapNg(
                    PcapNgReader::with_capacity(file, MOST_BLOCK_BYTES).context(header)?,
                ));
            }
            [] => bail!("the file is empty, not a pcap or pcapng capture"),
            [0x1F, 0x8B, ..] => "gzip",
            [0x28, 0xB5, 0x2F, 0xFD] => "zstd",
            [0xFD, b'7', b'z', b'X'] => "xz",
            [0x04, 0x22, 0x4D, 0x18] => "lz4",
            [b'B', b'Z', b'h', _] => "bzip2",
            [b'P', b'K', 3, 4] => "zip",
            _ => bail!("not a pcap or pcapng capture: it starts with \"{}\"", magic.escape_ascii()),
        };
        bail!("a {packer} file, not a pcap or pcapng capture: unpack it first")
    }

    /// The offset of the next record.
    pub fn position(&self) -> u64 {
        match self {
            Self::Pcap { position, .. } => *position,
            Self::PcapNg(reader) => reader.bytes_parsed(),
        }
    }

    pub fn record(&mut self) -> Result<Record> {
        match self {
            Self::Pcap { reader, link, position } => {
                let tick_ns =
                    if reader.header().ts_resolution == PcapTsResolution::MicroSecond { 1_000 } else { 1 };
                // Raw, because real files break the rules that tie the lengths to each other.
                let Some(packet) = reader.next_raw_packet().transpose()? else { return Ok(Record::End) };
                let time = Duration::from_secs(packet.ts_sec.into())
                    + Duration::from_nanos(u64::from(packet.ts_frac) * tick_ns);
                *position += PCAP_RECORD_HEADER_BYTES + u64::from(packet.incl_len);
                frame(*link, Some(time), &packet.data, packet.orig_len)
            }
            Self::PcapNg(reader) => {
                let Some((block, state)) = reader.next_raw_block().transpose()? else {
                    return Ok(Record::End);
                };
                if ![ENHANCED_PACKET_BLOCK, SIMPLE_PACKET_BLOCK, PACKET_BLOCK].contains(&block.type_) {
                    return Ok(Record::Other);
                }
                let (interface, time, data, wire_bytes) = match block.try_into_block(state)? {
                    Block::EnhancedPacket(p) => (p.interface_id, Some(p.timestamp), p.data, p.original_len),
                    Block::Packet(p) => (p.interface_id.into(), Some(p.timestamp), p.data, p.original_len),
                    Block::SimplePacket(p) => (0, None, p.data, p.original_len),
                    _ => return Ok(Record::Other),
                };
                let link = (state.interfaces().get(interface as usize).context("no block describes it"))
                    .and_then(|description| Link::new(description.linktype))
                    .with_context(|| format!("interface {interface}"))?;
                frame(link, time, &data, wire_bytes)
            }
        }
    }

    /// Tells a record that the end of `file` cut off from one whose length is damaged.
    pub fn check_unfinished_record(&self, mut file: &File) -> Result<()> {
        let (offset, endianness, most) = match self {
            Self::Pcap { reader, .. } => (8, reader.header().endianness, MOST_FRAME_BYTES),
            Self::PcapNg(reader) => (4, reader.section().endianness, MOST_BLOCK_BYTES),
        };
        let mut start = Vec::new();
        file.seek(SeekFrom::Start(self.position()))?;
        file.take(offset as u64 + 4).read_to_end(&mut start)?;
        let Some(&length) = start.get(offset..).and_then(<[u8]>::first_chunk) else { return Ok(()) };
        // A new section may have the other byte order.
        if start.starts_with(&[0x0A, 0x0D, 0x0D, 0x0A]) {
            return Ok(());
        }
        let read = if endianness == Endianness::Big { u32::from_be_bytes } else { u32::from_le_bytes };
        check_length(read(length) as usize, most)
    }
}

fn check_length(bytes: usize, most: usize) -> Result<()> {
    ensure!(bytes <= most, "the record claims {bytes} bytes, over the limit of {most}: the file is damaged");
    Ok(())
}

fn frame(link: Link, time: Option<Duration>, data: &[u8], wire_bytes: u32) -> Result<Record> {
    check_length(data.len(), MOST_FRAME_BYTES)?;
    // The classic format, in which CNPs are written, has 32 bits for the seconds.
    ensure!(
        time.is_none_or(|time| time.as_secs() <= u64::from(u32::MAX)),
        "the timestamp is after the year 2106"
    );
    Ok(Record::Frame(Frame {
        time_ns: time.map(|time| time.as_nanos() as u64),
        bytes: link.to_ethernet(data),
        missing_bytes: (wire_bytes as usize).saturating_sub(data.len()),
    }))
}
