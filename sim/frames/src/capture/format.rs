//! The records of the two file formats.

use super::link::Link;
use super::source::Source;
use super::{Frame, tunnel};
use anyhow::{Context, Result, anyhow, bail, ensure};
use pcap_parser::traits::PcapReaderIterator;
use pcap_parser::{Block, InterfaceDescriptionBlock, LegacyPcapReader, Linktype, OptionCode};
use pcap_parser::{PcapBlockOwned, PcapError, PcapNGReader};
use std::io::{Cursor, Read};

/// The largest snap length of libpcap.
const MAX_FRAME_BYTES: usize = 262_144;
/// Blocks other than packets may be larger than a frame.
const MAX_BLOCK_BYTES: usize = 8 << 20;
/// Holds a frame, and stays in the processor's cache. It grows for a larger block.
const BUFFER_BYTES: usize = 2 * MAX_FRAME_BYTES;
const SECTION_MAGIC: [u8; 4] = [0x0A, 0x0D, 0x0D, 0x0A];
const OBSOLETE_PACKET_BLOCK: u32 = 2;
const SECOND_NS: u128 = 1_000_000_000;

pub struct Format {
    reader: Box<dyn PcapReaderIterator>,
    section: Section,
    is_pcapng: bool,
}

/// A pcap file is one section with one interface.
#[derive(Default)]
struct Section {
    big_endian: bool,
    interfaces: Vec<Interface>,
}

struct Interface {
    link: Linktype,
    ticks_per_second: u128,
    offset_s: i64,
    snap_bytes: u32,
}

pub enum Record {
    Frame(Frame),
    /// A block that holds no packet.
    Other,
    /// The file ends inside a record.
    CutOff,
    End,
}

impl Format {
    pub fn open(mut source: Source) -> Result<Self> {
        let mut start = Vec::new();
        (&mut source).take(MAX_FRAME_BYTES as u64).read_to_end(&mut start)?;
        let magic = start[..start.len().min(4)].to_vec();
        let (bytes, is_pcapng) = (Cursor::new(start).chain(source), magic == SECTION_MAGIC);
        let damaged = |_| anyhow!("the file header is cut off or damaged");
        let unpack = |packer| anyhow!("a {packer} file, not a pcap or pcapng capture: unpack it first");
        let reader: Box<dyn PcapReaderIterator> = match magic[..] {
            [0xA1, 0xB2, 0xC3, 0xD4]
            | [0xD4, 0xC3, 0xB2, 0xA1]
            | [0xA1, 0xB2, 0x3C, 0x4D]
            | [0x4D, 0x3C, 0xB2, 0xA1] => {
                Box::new(LegacyPcapReader::new(BUFFER_BYTES, bytes).map_err(damaged)?)
            }
            _ if is_pcapng => Box::new(PcapNGReader::new(BUFFER_BYTES, bytes).map_err(damaged)?),
            [] => bail!("the file, or what its gzip stream holds, is empty: not a pcap or pcapng capture"),
            [0x28, 0xB5, 0x2F, 0xFD] => return Err(unpack("zstd")),
            [0xFD, b'7', b'z', b'X'] => return Err(unpack("xz")),
            [0x04, 0x22, 0x4D, 0x18] => return Err(unpack("lz4")),
            [b'B', b'Z', b'h', _] => return Err(unpack("bzip2")),
            [b'P', b'K', 3, 4] => return Err(unpack("zip")),
            _ => bail!("not a pcap or pcapng capture: it starts with \"{}\"", magic.escape_ascii()),
        };
        let mut format = Self { reader, section: Section::default(), is_pcapng };
        format.record()?;
        Ok(format)
    }

    /// The offset of the next record, in the unpacked file.
    pub fn position(&self) -> u64 {
        self.reader.consumed() as u64
    }

    pub fn record(&mut self) -> Result<Record> {
        loop {
            match self.reader.next() {
                Ok((length, block)) => {
                    let record = self.section.take(block);
                    self.reader.consume_noshift(length);
                    return record;
                }
                Err(PcapError::Eof) => return Ok(Record::End),
                Err(PcapError::UnexpectedEof) => return self.claimed_bytes().map(|_| Record::CutOff),
                Err(PcapError::Incomplete(_) | PcapError::BufferTooSmall) => {
                    let claimed_bytes = self.claimed_bytes()?;
                    self.reader.grow(2 * claimed_bytes);
                    let held_bytes = self.reader.data().len();
                    let unreadable = |_| anyhow!("the file cannot be read, or its gzip stream is damaged");
                    self.reader.refill().map_err(unreadable)?;
                    let moved = self.reader.data().len() > held_bytes || self.reader.reader_exhausted();
                    ensure!(moved, "the record is damaged");
                }
                Err(_) => bail!("the record is damaged"),
            }
        }
    }

    /// The length of the next record, or 0 if that is not yet known. Fails if no record can be that long.
    fn claimed_bytes(&self) -> Result<usize> {
        let (offset, max) = if self.is_pcapng { (4, MAX_BLOCK_BYTES) } else { (8, MAX_FRAME_BYTES) };
        let data = self.reader.data();
        // A new section may have the other byte order.
        if self.is_pcapng && data.starts_with(&SECTION_MAGIC) {
            return Ok(0);
        }
        let bytes = data.get(offset..offset + 4).map_or(0, |field| self.section.number(field) as usize);
        check_length(bytes, max).map(|()| bytes)
    }
}

fn check_length(bytes: usize, max: usize) -> Result<()> {
    ensure!(bytes <= max, "the record claims {bytes} bytes, over the limit of {max}: the file is damaged");
    Ok(())
}

impl Section {
    fn number(&self, field: &[u8]) -> u64 {
        let append = |number: u64, &byte: &u8| number << 8 | u64::from(byte);
        if self.big_endian { field.iter().fold(0, append) } else { field.iter().rev().fold(0, append) }
    }

    fn take(&mut self, block: PcapBlockOwned) -> Result<Record> {
        match block {
            PcapBlockOwned::LegacyHeader(header) => {
                Link::new(header.network)?;
                let ticks_per_second = if header.is_nanosecond_precision() { SECOND_NS } else { 1_000_000 };
                self.big_endian = header.is_bigendian();
                self.interfaces =
                    vec![Interface { link: header.network, ticks_per_second, offset_s: 0, snap_bytes: 0 }];
            }
            PcapBlockOwned::Legacy(packet) => {
                let ticks = u64::from(packet.ts_sec) * self.interfaces[0].ticks_per_second as u64
                    + u64::from(packet.ts_usec);
                return self.frame(0, Some(ticks), packet.data, packet.caplen, packet.origlen);
            }
            PcapBlockOwned::NG(Block::SectionHeader(header)) => {
                *self = Self { big_endian: header.big_endian(), interfaces: Vec::new() }
            }
            PcapBlockOwned::NG(Block::InterfaceDescription(description)) => self.describe(&description)?,
            PcapBlockOwned::NG(Block::EnhancedPacket(packet)) => {
                let ticks = u64::from(packet.ts_high) << 32 | u64::from(packet.ts_low);
                return self.frame(packet.if_id, Some(ticks), packet.data, packet.caplen, packet.origlen);
            }
            PcapBlockOwned::NG(Block::SimplePacket(packet)) => {
                let snap_bytes = self.interfaces.first().map(|own| own.snap_bytes).filter(|&bytes| bytes > 0);
                let captured_bytes = packet.origlen.min(snap_bytes.unwrap_or(u32::MAX));
                return self.frame(0, None, packet.data, captured_bytes, packet.origlen);
            }
            PcapBlockOwned::NG(Block::Unknown(block)) if block.block_type == OBSOLETE_PACKET_BLOCK => {
                let (header, data) = block.data.split_at_checked(20).context("the record is damaged")?;
                let word = |offset: usize| self.number(&header[offset..offset + 4]);
                let (interface, ticks) = (self.number(&header[..2]) as u32, word(4) << 32 | word(8));
                return self.frame(interface, Some(ticks), data, word(12) as u32, word(16) as u32);
            }
            PcapBlockOwned::NG(_) => {}
        }
        Ok(Record::Other)
    }

    fn describe(&mut self, description: &InterfaceDescriptionBlock) -> Result<()> {
        let resolution = description.if_tsresol;
        let base: u128 = if resolution & 0x80 == 0 { 10 } else { 2 };
        let ticks_per_second = base.checked_pow((resolution & 0x7F).into());
        // The library reads this option as little-endian in every section.
        let offset = description.options.iter().find(|option| option.code == OptionCode::IfTsoffset);
        self.interfaces.push(Interface {
            link: description.linktype,
            ticks_per_second: ticks_per_second.context("the interface's timestamp resolution is damaged")?,
            offset_s: offset.map_or(0, |option| self.number(option.value()) as i64),
            snap_bytes: description.snaplen,
        });
        Ok(())
    }

    /// `data` may be padded past its `captured_bytes`.
    fn frame(
        &self,
        number: u32,
        ticks: Option<u64>,
        data: &[u8],
        captured_bytes: u32,
        wire_bytes: u32,
    ) -> Result<Record> {
        let interface = self.interfaces.get(number as usize);
        let interface = interface.with_context(|| format!("interface {number}: no block describes it"))?;
        let Ok(link) = Link::new(interface.link) else {
            return Ok(Record::Frame(Frame {
                other_link: Some(interface.link.0 as u16),
                ..Frame::default()
            }));
        };
        let data = &data[..data.len().min(captured_bytes as usize)];
        check_length(data.len(), MAX_FRAME_BYTES)?;
        let time_ns = ticks.map(|ticks| {
            (u128::from(ticks) * SECOND_NS / interface.ticks_per_second) as i128
                + i128::from(interface.offset_s) * SECOND_NS as i128
        });
        // The classic format, in which CNPs are written, has 32 bits for the seconds.
        ensure!(
            time_ns.is_none_or(|time_ns| (0..(SECOND_NS << 32) as i128).contains(&time_ns)),
            "the timestamp is before 1970 or after the year 2106"
        );
        let mut frame = Frame {
            time_ns: time_ns.map(|time_ns| time_ns as u64),
            bytes: link.to_ethernet(data),
            missing_bytes: (wire_bytes as usize).saturating_sub(data.len()),
            ..Frame::default()
        };
        tunnel::unwrap(&mut frame);
        Ok(Record::Frame(frame))
    }
}
