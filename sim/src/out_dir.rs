//! Writes a command's result files so that a failure leaves the earlier ones as they were.

use anyhow::{Context, Result, ensure};
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use tempfile::TempDir;

/// The directory behind `--out`. Files gather in a hidden directory inside it, and
/// [`commit`](Self::commit) renames them into place. Dropping it instead discards them.
pub struct OutDir {
    path: PathBuf,
    staging: TempDir,
}

impl OutDir {
    /// Call this before long work, so that a directory that cannot be written fails at once.
    pub fn create(path: &Path) -> Result<Self> {
        let staging = fs::create_dir_all(path)
            .and_then(|()| TempDir::with_prefix_in(".partial-", path))
            .with_context(|| format!("cannot write to the directory {}", path.display()))?;
        Ok(Self { path: path.to_owned(), staging })
    }

    /// Where code that opens its own files puts them. They are committed with the rest.
    pub fn staging(&self) -> &Path {
        self.staging.path()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<()> {
        self.write_with(name, |file| Ok(file.write_all(contents.as_ref())?))
    }

    pub fn write_with(&self, name: &str, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        let write = || -> Result<()> {
            let mut file = BufWriter::new(File::create(self.staging().join(name))?);
            fill(&mut file)?;
            Ok(file.flush()?)
        };
        write().with_context(|| format!("cannot write {}", self.path.join(name).display()))
    }

    /// Moves the files into place, and returns their names in order.
    pub fn commit(self) -> Result<Vec<String>> {
        let mut names = fs::read_dir(self.staging())?
            .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
            .collect::<Result<Vec<_>>>()?;
        names.sort();
        for target in names.iter().map(|name| self.path.join(name)) {
            ensure!(!target.is_dir(), "cannot write {}: it is a directory", target.display());
        }
        for name in &names {
            let target = self.path.join(name);
            fs::rename(self.staging().join(name), &target)
                .with_context(|| format!("cannot write {}", target.display()))?;
        }
        Ok(names)
    }
}
