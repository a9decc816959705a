//! The hidden file in which a directory lists the results that it holds. It is the directory's lock too.

use anyhow::{Result, bail};
use same_file::Handle;
use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek, Write};
use std::path::{Path, PathBuf};

const NAME: &str = ".rnic-cc";

/// Each file's name, with its [`fingerprint`].
pub type Listing = BTreeMap<String, String>;

/// The lock lasts as long as this does, and ends with the process.
pub struct Ledger {
    path: PathBuf,
    file: File,
    is_shared: bool,
}

/// A file's size and checksum.
pub fn fingerprint(path: &Path) -> io::Result<String> {
    if !path.metadata()?.is_file() {
        return Err(ErrorKind::InvalidInput.into());
    }
    let mut file = BufReader::with_capacity(1 << 16, File::open(path)?);
    let (mut checksum, mut bytes) = (crc32fast::Hasher::new(), 0);
    while let chunk @ [_, ..] = file.fill_buf()? {
        let length = chunk.len();
        checksum.update(chunk);
        bytes += length;
        file.consume(length);
    }
    Ok(format!("{bytes}:{:08x}", checksum.finalize()))
}

impl Ledger {
    /// Any number of shared locks go together.
    pub fn lock(directory: &Path, is_shared: bool) -> Result<Self> {
        let path = directory.join(NAME);
        let file = File::options().read(true).write(true).create(true).truncate(false).open(&path)?;
        let is_taken = match if is_shared { file.try_lock_shared() } else { file.try_lock() } {
            Err(TryLockError::WouldBlock) => true,
            // Some cluster file systems are mounted without locks.
            Err(TryLockError::Error(error)) if error.kind() != ErrorKind::Unsupported => {
                return Err(error.into());
            }
            // The command before may have removed the file after we opened it.
            _ => Handle::from_path(&path).ok() != Some(Handle::from_file(file.try_clone()?)?),
        };
        if is_taken {
            bail!("another rnic-cc is writing there: wait for it, or choose another --out");
        }
        Ok(Self { path, file, is_shared })
    }

    pub fn is_shared(&self) -> bool {
        self.is_shared
    }

    pub fn read(&self) -> Result<Listing> {
        let (mut file, mut bytes) = (&self.file, Vec::new());
        file.rewind()?;
        file.read_to_end(&mut bytes)?;
        let text = String::from_utf8_lossy(&bytes);
        let pairs = text.lines().filter_map(|line| line.split_once(' '));
        Ok(pairs.map(|(fingerprint, name)| (name.into(), fingerprint.into())).collect())
    }

    pub fn write(&self, listing: &Listing) -> Result<()> {
        let lines: String =
            listing.iter().map(|(name, fingerprint)| format!("{fingerprint} {name}\n")).collect();
        self.file.set_len(0)?;
        (&self.file).rewind()?;
        Ok((&self.file).write_all(lines.as_bytes())?)
    }
}

impl Drop for Ledger {
    fn drop(&mut self) {
        if !self.is_shared && self.file.metadata().is_ok_and(|file| file.len() == 0) {
            // An empty one that stays does no harm.
            let _ = fs::remove_file(&self.path);
        }
    }
}
