use serde_json::Value;
use std::fs;
use std::process::{Command, Output};
use tempfile::TempDir;

pub const RESULTS: [&str; 8] = [
    "flows.csv",
    "pauses.csv",
    "queue.csv",
    "rates.csv",
    "report.html",
    "scenario.toml",
    "summary.json",
    "throughput.csv",
];

/// A working directory to run the command in.
pub struct Desk(pub TempDir);

impl Desk {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_rnic-cc"));
        command.current_dir(&self.0).args(line.split_whitespace());
        command
    }

    pub fn run(&self, line: &str) -> Output {
        let output = self.command(line).output().unwrap();
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        output
    }

    pub fn refuses(&self, line: &str, message: &str) {
        let output = self.command(line).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(1), "{line}: {said}");
        assert!(said.contains(message), "{line}: {said}");
    }

    /// What a command that succeeds writes to standard error.
    pub fn warnings(&self, line: &str) -> String {
        String::from_utf8(self.run(line).stderr).unwrap()
    }

    #[track_caller]
    pub fn warns(&self, line: &str, message: &str) {
        let said = self.warnings(line);
        assert!(said.contains(message), "{line}: {said}");
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    pub fn results(&self, dir: &str) -> [String; 8] {
        RESULTS.map(|name| self.read(&format!("{dir}/{name}")))
    }

    pub fn summary(&self, dir: &str) -> Value {
        serde_json::from_str(&self.read(&format!("{dir}/summary.json"))).unwrap()
    }

    /// Runs a command, and gives one figure of its summary.
    pub fn figure(&self, line: &str, key: &str) -> f64 {
        self.run(line);
        self.summary("out")[key].as_f64().unwrap_or_else(|| panic!("{line}: {key} is null"))
    }

    /// One cell of `out/ports.csv`. `port` is `NODE:NODE`.
    pub fn port(&self, port: &str, column: &str) -> f64 {
        let rows = self.rows("out/ports.csv");
        rows.iter().find(|row| format!("{}:{}", row["node"], row["peer"]) == port).unwrap()[column]
            .parse()
            .unwrap()
    }

    /// The rows of a CSV file, each by column name.
    pub fn rows(&self, name: &str) -> Vec<std::collections::BTreeMap<String, String>> {
        rnic_cc_sim::capture::shared::rows(&self.0.path().join(name)).unwrap()
    }
}
