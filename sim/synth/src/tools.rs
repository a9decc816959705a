//! Finds and runs the EDA tools.

use anyhow::{Context, Result, bail, ensure};
use std::env;
use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::Path;
use std::process::Command;

/// How much of a failed tool's output goes into the error.
const QUOTED_LINES: usize = 20;

/// The search path of the tools.
pub struct Tools(OsString);

impl Tools {
    /// Prefers `$RNIC_CC_EDA`, or else `./.eda`, to `PATH`.
    pub fn locate() -> Result<Self> {
        Self::with_default(Path::new(".eda"))
    }

    /// Prefers `$RNIC_CC_EDA`, or else `prefix`, to `PATH`.
    pub fn with_default(prefix: &Path) -> Result<Self> {
        let prefix = env::var_os("RNIC_CC_EDA").filter(|path| !path.is_empty()).unwrap_or(prefix.into());
        let bin = std::path::absolute(prefix)?.join("bin");
        let path = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths([bin.clone()].into_iter().chain(env::split_paths(&path)));
        Ok(Self(path.with_context(|| format!("cannot look for tools in {}", bin.display()))?))
    }

    /// Runs a tool in `directory`, and gives what it wrote to standard output and then to standard error.
    pub fn run(&self, directory: &Path, tool: &str, arguments: &[&str]) -> Result<String> {
        let output = Command::new(tool).args(arguments).env("PATH", &self.0).current_dir(directory).output();
        let output = match output {
            Err(error) if error.kind() == ErrorKind::NotFound => bail!(
                "{tool} is not installed: it is not in $RNIC_CC_EDA/bin, ./.eda/bin or on PATH.\n\
                 Run tools/install-eda from the rnic-cc repository, which puts it in ./.eda."
            ),
            output => output.with_context(|| format!("cannot run {tool}"))?,
        };
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        let lines: Vec<_> = text.lines().filter(|line| !line.starts_with("Warning: ")).collect();
        let ending = &lines[lines.len().saturating_sub(QUOTED_LINES)..];
        ensure!(output.status.success(), "{tool} failed ({}):\n{}", output.status, ending.join("\n"));
        Ok(text)
    }
}
