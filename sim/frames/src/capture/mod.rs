//! Reads pcap and pcapng files, gzipped or not, as a stream of Ethernet frames, in constant memory.

mod format;
mod link;
pub mod shared;
mod source;
mod tunnel;

use anyhow::{Context, Result, ensure};
use format::{Format, Record};
use source::Source;
use std::fs::File;
use std::path::{Path, PathBuf};
pub use tunnel::Contents;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Frame {
    /// Since 1970. A pcapng simple packet block has no time.
    pub time_ns: Option<u64>,
    /// With an Ethernet header, whatever the link. Of a frame in a tunnel, the innermost.
    pub bytes: Vec<u8>,
    /// How many more bytes were on the wire, past the snap length.
    pub missing_bytes: usize,
    /// The type of its link, if that cannot be read. It then has no time and no bytes.
    pub other_link: Option<u16>,
}

pub struct Capture {
    path: PathBuf,
    format: Format,
    size: u64,
    frames: u64,
    cut_off: bool,
}

impl Capture {
    pub fn open(path: &Path) -> Result<Self> {
        let open = || {
            let metadata = path.metadata()?;
            ensure!(!metadata.is_dir(), "a directory, not a pcap or pcapng capture");
            ensure!(metadata.is_file(), "a pipe or device: save the capture to a file first");
            let format = Format::open(Source::open(File::open(path)?)?)?;
            Ok(Self { path: path.into(), format, size: metadata.len(), frames: 0, cut_off: false })
        };
        open().with_context(|| path.display().to_string())
    }

    /// The next frame, or `None` after the last whole one.
    pub fn next_frame(&mut self) -> Result<Option<Frame>> {
        while !self.cut_off {
            let position = self.position();
            let record = self.format.record().with_context(|| {
                format!("{}: frame {}, at byte {position}", self.path.display(), self.frames + 1)
            })?;
            match record {
                Record::Frame(frame) => {
                    self.frames += 1;
                    return Ok(Some(frame));
                }
                Record::Other => {}
                Record::CutOff => self.cut_off = true,
                Record::End => break,
            }
        }
        Ok(None)
    }

    /// Whether reading stopped because the file ends inside a record.
    pub fn cut_off(&self) -> bool {
        self.cut_off
    }

    /// How many bytes of the file have been read, as unpacked.
    pub fn position(&self) -> u64 {
        self.format.position()
    }

    pub fn size(&self) -> u64 {
        self.size
    }
}

/// The bytes of every frame of a small capture.
pub fn frames(path: &Path) -> Result<Vec<Vec<u8>>> {
    let mut capture = Capture::open(path)?;
    std::iter::from_fn(|| capture.next_frame().transpose()).map(|frame| Ok(frame?.bytes)).collect()
}
