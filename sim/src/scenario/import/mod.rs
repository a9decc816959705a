//! Settings that were written for something else: another simulator, a NIC or a switch.

mod hpcc;
pub mod mlx5;
mod sonic;
#[cfg(test)]
mod tests;

use super::Entry;
use super::text::TextFile;
use anyhow::{Context, Result, bail};
use std::path::{Path, PathBuf};

/// The key whose value is such a file, or `FILE#PART` for one part of it.
pub const KEY: &str = "import";
/// A large switch's `config_db.json` has a few megabytes.
pub const MAX_BYTES: u64 = 20_000_000;

#[derive(Default)]
pub struct Imported {
    pub path: PathBuf,
    pub entries: Vec<Entry>,
    pub warnings: Vec<String>,
    pub gaps: Vec<Gap>,
    /// It describes a whole mlx5 NIC, so what it leaves out is as in the `nvidia` profile.
    pub is_nic: bool,
}

/// Something that a file should have given, and that a flag may still give.
#[derive(Clone, Debug)]
pub struct Gap {
    /// Setting this closes it.
    pub key: &'static str,
    pub message: String,
    /// An error, and not a warning.
    pub is_fatal: bool,
}

impl Imported {
    fn set(&mut self, key: &str, text: impl ToString, origin: &str) {
        self.entries.push(Entry { is_imported: true, ..Entry::new(key, text.to_string(), origin) });
    }

    /// One warning for all of these, if there are any.
    fn list(&mut self, file: &TextFile, remark: &str, names: &[String]) {
        self.warnings
            .extend((!names.is_empty()).then(|| format!("{}: {remark}: {}", file.name, names.join(", "))));
    }
}

/// Whether it is of a kind that [`parse`] reads.
pub fn recognises(file: &TextFile) -> bool {
    sonic::recognises(file) || hpcc::recognises(file) || mlx5::recognises(file)
}

/// The file and the part that the value of [`KEY`] names.
pub fn locate<'a>(text: &'a str, directory: &Path) -> (PathBuf, Option<&'a str>) {
    match text.rsplit_once('#') {
        Some((name, part)) if !directory.join(text).exists() => (directory.join(name), Some(part)),
        _ => (directory.join(text), None),
    }
}

pub fn read(entry: &Entry, directory: &Path) -> Result<Imported> {
    let (path, part) = locate(entry.text.trim(), directory);
    parse(&TextFile::read_at_most(&path, MAX_BYTES).with_context(|| entry.origin.clone())?, &path, part)
}

pub fn parse(file: &TextFile, path: &Path, part: Option<&str>) -> Result<Imported> {
    let imported = match part {
        _ if sonic::recognises(file) => sonic::read(file, part),
        None if hpcc::recognises(file) => hpcc::read(file, path),
        _ if mlx5::recognises(file) => mlx5::read(file, part),
        _ => bail!(
            "{}: found no mlx5 parameter with a value, and this is neither SONiC's config_db.json nor an HPCC config.txt",
            file.name
        ),
    };
    Ok(Imported { path: path.to_owned(), ..imported? })
}
