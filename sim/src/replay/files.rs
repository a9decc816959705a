//! The result files, written as the replay goes.

use super::answers::Answers;
use super::arrival::Snapped;
use super::qp::Qp;
use crate::frame::Header;
use crate::nic::{Connection, RateChange, cause_name};
use anyhow::Result;
use pcap_file::Endianness;
use pcap_file::pcap::{PcapHeader, PcapPacket, PcapTsResolution, PcapWriter};
use rnic_cc::constants::ALPHA_ONE;
use rnic_cc::ports::Verdict;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub const NAMES: [&str; 5] = [FRAMES, CNPS, RATES, QPS, REPORT];
pub const REPORT: &str = "report.html";
const FRAMES: &str = "frames.csv";
const CNPS: &str = "cnps.pcap";
const RATES: &str = "rates.csv";
const QPS: &str = "qps.csv";

pub const VERDICTS: [&str; 5] = ["data", "marked", "cnp", "ignored", "dropped"];
pub const ICRC_UNCHECKED: &str = "icrc_unchecked";
pub const CUT_BEFORE_BTH: &str = "cut_before_bth";
pub const BAD_ICRC: &str = "bad_icrc";
pub const DUPLICATE: &str = "duplicate";
pub const OTHER_LINK: &str = "other_link";

/// The `verdict` and `reason` columns.
pub type Judgement = (&'static str, &'static str);

pub fn judgement(verdict: Verdict, snapped: Snapped, other_link: Option<u16>) -> Judgement {
    let good = if snapped == Snapped::AfterBth { ICRC_UNCHECKED } else { "" };
    let (verdict, reason) = match verdict {
        Verdict::Data => ("data", good),
        Verdict::Marked => ("marked", good),
        Verdict::Cnp => ("cnp", good),
        Verdict::Ignored if other_link.is_some() => ("ignored", OTHER_LINK),
        Verdict::Ignored => ("ignored", "not_rocev2"),
        Verdict::MacError => ("dropped", "mac_error"),
        Verdict::BadHeader => ("dropped", "bad_header"),
        Verdict::Truncated => ("dropped", "truncated"),
        Verdict::BadLength => ("dropped", "bad_length"),
        Verdict::ShortCnp => ("dropped", "short_cnp"),
        Verdict::BadIcrc => ("dropped", BAD_ICRC),
    };
    (verdict, if snapped == Snapped::BeforeBth { CUT_BEFORE_BTH } else { reason })
}

/// Every cell is a number, an address or a fixed word, so none needs quotes.
struct Table(BufWriter<File>);

impl Table {
    fn create(path: PathBuf, columns: &str) -> Result<Self> {
        let mut file = BufWriter::with_capacity(1 << 16, File::create(path)?);
        writeln!(file, "{columns}")?;
        Ok(Self(file))
    }

    fn text(&mut self, text: &str, end: u8) -> Result<&mut Self> {
        self.0.write_all(text.as_bytes())?;
        self.0.write_all(&[end])?;
        Ok(self)
    }

    fn number(&mut self, number: impl itoa::Integer) -> Result<&mut Self> {
        self.text(itoa::Buffer::new().format(number), b',')
    }
}

/// What a QP's rows have in common, as text.
struct Cells {
    peer_ip: IpAddr,
    /// `host,qp`.
    name: String,
    /// `src,dst`.
    addresses: String,
}

pub struct Files {
    frames: Table,
    cnps: PcapWriter<BufWriter<File>>,
    rates: Table,
    qps: csv::Writer<File>,
    cells: Vec<Cells>,
}

impl Files {
    pub fn create(dir: &Path, qps: &[Qp]) -> Result<Self> {
        let header = PcapHeader {
            ts_resolution: PcapTsResolution::NanoSecond,
            endianness: Endianness::Little,
            ..PcapHeader::default()
        };
        let cells = qps.iter().map(|qp| {
            let Connection { qp, local_ip, peer_ip, .. } = qp.connection;
            Cells { peer_ip, name: format!("{local_ip},{qp}"), addresses: format!("{peer_ip},{local_ip}") }
        });
        Ok(Self {
            frames: Table::create(dir.join(FRAMES), "frame,verdict,reason,dest_qp,time_ns,src,dst")?,
            cnps: PcapWriter::with_header(BufWriter::new(File::create(dir.join(CNPS))?), header)?,
            rates: Table::create(dir.join(RATES), "time_ns,host,qp,cause,rate_kbps,target_kbps,alpha")?,
            qps: csv::Writer::from_path(dir.join(QPS))?,
            cells: cells.collect(),
        })
    }

    /// A frame that counts comes with its QP and its header.
    pub fn frame(
        &mut self,
        number: u64,
        time_ns: u64,
        (verdict, reason): Judgement,
        good: Option<(usize, &Header)>,
    ) -> Result<()> {
        let row = self.frames.number(number)?.text(verdict, b',')?.text(reason, b',')?;
        let Some((index, header)) = good else {
            return row.text("", b',')?.number(time_ns)?.text(",", b'\n').map(drop);
        };
        let (row, cells) = (row.number(header.qp)?.number(time_ns)?, &self.cells[index]);
        match header.src_ip == cells.peer_ip {
            true => row.text(&cells.addresses, b'\n').map(drop),
            false => row.text(&format!("{},{}", header.src_ip, header.dst_ip), b'\n').map(drop),
        }
    }

    pub fn cnp(&mut self, timestamp_ns: u64, frame: &[u8]) -> Result<()> {
        self.cnps.write_packet(&PcapPacket::new(
            Duration::from_nanos(timestamp_ns),
            frame.len() as u32,
            frame,
        )?)?;
        Ok(())
    }

    pub fn rate(&mut self, time_ns: u64, qp: usize, change: RateChange) -> Result<()> {
        let RateChange { cause, rate_kbps, target_kbps, alpha } = change;
        let row =
            self.rates.number(time_ns)?.text(&self.cells[qp].name, b',')?.text(cause_name(cause), b',')?;
        Ok(writeln!(
            row.number(rate_kbps)?.number(target_kbps)?.0,
            "{:.6}",
            f64::from(alpha) / ALPHA_ONE as f64
        )?)
    }

    pub fn finish(mut self, qps: &[Qp], nics: &Answers) -> Result<()> {
        let columns = "host,qp,peer_host,peer_qp,paired_by,frames,marked,cnps_received,cnps_sent,least_rate_kbps,\
                       last_rate_kbps,nic_cnps,nic_min_delay_ns,nic_mean_delay_ns,nic_min_gap_ns";
        self.qps.write_record(columns.split(','))?;
        for (qp, nic) in qps.iter().zip(&nics.qps) {
            let (name, peer) = (qp.name(), qp.peer_name());
            self.qps.serialize((
                (name.address, name.number, peer.address, peer.number, qp.peer.evidence.name()),
                (qp.frames, qp.marked, qp.cnps_received, qp.cnps_sent, qp.least_rate_kbps, qp.rate_kbps),
                (nic.cnps, nic.delays.min_ns, nic.delays.mean_ns(), nic.gaps.min_ns),
            ))?;
        }
        self.cnps.flush()?;
        self.qps.flush()?;
        Ok([self.frames, self.rates].iter_mut().try_for_each(|table| table.0.flush())?)
    }
}
