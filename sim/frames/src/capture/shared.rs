//! The outside data that tests read, in `../shared` beside the repository.

use anyhow::Result;
use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

/// The path of `relative` in `../shared`, or `None` after saying that the test is skipped.
///
/// # Panics
/// If the file is missing and `CI` is `true`.
pub fn path(relative: &str) -> Option<PathBuf> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared").join(relative);
    if path.exists() {
        return Some(path);
    }
    assert!(std::env::var("CI").as_deref() != Ok("true"), "CI needs ../shared/{relative}");
    // The test harness would swallow `eprintln!` in a test that passes.
    let _ = writeln!(std::io::stderr(), "skipped: ../shared/{relative} is missing");
    None
}

/// The rows of a CSV file, each by column name.
pub fn rows(path: &Path) -> Result<Vec<BTreeMap<String, String>>> {
    Ok(csv::Reader::from_path(path)?.deserialize().collect::<Result<_, _>>()?)
}
