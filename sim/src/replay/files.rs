//! The result files, written as the replay goes.

use super::arrival::{Arrival, Snapped};
use super::qp::Qp;
use crate::nic::{RateChange, cause_name};
use anyhow::Result;
use pcap_file::Endianness;
use pcap_file::pcap::{PcapHeader, PcapPacket, PcapTsResolution, PcapWriter};
use rnic_cc::constants::ALPHA_ONE;
use rnic_cc::ports::{Parsed, Verdict};
use std::fs::File;
use std::io::BufWriter;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub const NAMES: [&str; 4] = [FRAMES, CNPS, RATES, QPS];
const FRAMES: &str = "frames.csv";
const CNPS: &str = "cnps.pcap";
const RATES: &str = "rates.csv";
const QPS: &str = "qps.csv";

pub const VERDICTS: [&str; 5] = ["data", "marked", "cnp", "ignored", "dropped"];
pub const ICRC_UNCHECKED: &str = "icrc_unchecked";
pub const CUT_BEFORE_BTH: &str = "cut_before_bth";

/// The `verdict` and `reason` columns.
pub fn judgement(verdict: Verdict, snapped: Snapped) -> (&'static str, &'static str) {
    let good = if snapped == Snapped::AfterBth { ICRC_UNCHECKED } else { "" };
    let (verdict, reason) = match verdict {
        Verdict::Data => ("data", good),
        Verdict::Marked => ("marked", good),
        Verdict::Cnp => ("cnp", good),
        Verdict::Ignored => ("ignored", "not_rocev2"),
        Verdict::MacError => ("dropped", "mac_error"),
        Verdict::BadHeader => ("dropped", "bad_header"),
        Verdict::Truncated => ("dropped", "truncated"),
        Verdict::BadLength => ("dropped", "bad_length"),
        Verdict::ShortCnp => ("dropped", "short_cnp"),
        Verdict::BadIcrc => ("dropped", "bad_icrc"),
    };
    (verdict, if snapped == Snapped::BeforeBth { CUT_BEFORE_BTH } else { reason })
}

fn table(path: PathBuf, columns: &str) -> Result<csv::Writer<File>> {
    let mut table = csv::Writer::from_path(path)?;
    table.write_record(columns.split(','))?;
    Ok(table)
}

pub struct Files {
    frames: csv::Writer<File>,
    cnps: PcapWriter<BufWriter<File>>,
    rates: csv::Writer<File>,
    qps: csv::Writer<File>,
}

impl Files {
    pub fn create(dir: &Path) -> Result<Self> {
        let header = PcapHeader {
            ts_resolution: PcapTsResolution::NanoSecond,
            endianness: Endianness::Little,
            ..PcapHeader::default()
        };
        let qp_columns = "host,qp,peer_host,peer_qp,paired_by,frames,marked,cnps_received,cnps_sent,\
                          least_rate_kbps,last_rate_kbps";
        Ok(Self {
            frames: table(dir.join(FRAMES), "frame,verdict,reason,dest_qp,time_ns,src,dst")?,
            cnps: PcapWriter::with_header(BufWriter::new(File::create(dir.join(CNPS))?), header)?,
            rates: table(dir.join(RATES), "time_ns,host,qp,cause,rate_kbps,target_kbps,alpha")?,
            qps: table(dir.join(QPS), qp_columns)?,
        })
    }

    pub fn frame(&mut self, number: u64, time_ns: u64, arrival: &Arrival, parsed: Parsed) -> Result<()> {
        let (verdict, reason) = judgement(parsed.verdict, arrival.snapped);
        let good = arrival.header.as_ref();
        let qp = good.map(|_| parsed.qp.get());
        let (src, dst) = good.map(|header| (header.src_ip, header.dst_ip)).unzip();
        Ok(self.frames.serialize((number, verdict, reason, qp, time_ns, src, dst))?)
    }

    pub fn cnp(&mut self, timestamp_ns: u64, frame: &[u8]) -> Result<()> {
        self.cnps.write_packet(&PcapPacket::new(
            Duration::from_nanos(timestamp_ns),
            frame.len() as u32,
            frame,
        )?)?;
        Ok(())
    }

    pub fn rate(&mut self, time_ns: u64, qp: &Qp, change: RateChange) -> Result<()> {
        let RateChange { cause, rate_kbps, target_kbps, alpha } = change;
        let (name, alpha) = (qp.name(), format!("{:.6}", f64::from(alpha) / ALPHA_ONE as f64));
        let row = (time_ns, name.address, name.number, cause_name(cause), rate_kbps, target_kbps, alpha);
        Ok(self.rates.serialize(row)?)
    }

    pub fn finish(mut self, qps: &[Qp]) -> Result<()> {
        for qp in qps {
            let (name, peer) = (qp.name(), qp.peer_name());
            self.qps.serialize((
                (name.address, name.number, peer.address, peer.number, qp.peer.evidence.name()),
                (qp.frames, qp.marked, qp.cnps_received, qp.cnps_sent, qp.least_rate_kbps, qp.rate_kbps),
            ))?;
        }
        self.cnps.flush()?;
        Ok([self.frames, self.rates, self.qps].iter_mut().try_for_each(csv::Writer::flush)?)
    }
}
