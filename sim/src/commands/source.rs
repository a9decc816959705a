//! The flags that change a scenario.

use crate::scenario::{Entry, IMPORT_KEY, locate_import};
use anyhow::{Context, Result};

pub const DEFAULT_SCENARIO: &str = "incast";

#[derive(clap::Args)]
pub struct Source {
    /// Congestion control: dcqcn, none for PFC alone, a built-in program (dctcp, timely, hpcc, swift, nscc, rccc,
    /// rl, dcqcn-program, scenario-aware, lmc-multipath, ib-cc, mp-rdma, powertcp) or a program's file [default: the scenario's]
    #[arg(long, value_name = "NAME|FILE")]
    cc: Option<String>,
    /// Parameters in place of the scenario's: paper, nvidia, tuned, hpcc-ns3 or uec-htsim
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// A topology file of HPCC, ConWeave, PowerTCP or SimAI, or a .topo file of htsim
    #[arg(long, value_name = "FILE")]
    topology: Option<String>,
    /// A flow file of HPCC, ConWeave or PowerTCP, a CSV table, a SimAI workload, or a .cm file of htsim
    #[arg(long, value_name = "FILE")]
    flows: Option<String>,
    /// Change a key of the scenario, or take those of a file: an mlx5 dump or SONiC's config_db.json; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Seed of marking, loss, traffic and paths [default: the scenario's]
    #[arg(long, value_name = "N")]
    seed: Option<String>,
}

/// Those of the `--set` flags.
pub fn entries(pairs: &[String]) -> Result<Vec<Entry>> {
    let entry = |pair: &String| {
        let file = || locate_import(pair, "".as_ref()).0.exists().then_some((IMPORT_KEY, pair.as_str()));
        let parts = pair.split_once('=').or_else(file);
        let (key, text) =
            parts.with_context(|| format!("--set {pair}: expected KEY=VALUE, or a file of settings"))?;
        Ok(Entry::new(key.trim(), text, format!("--set {pair}")))
    };
    pairs.iter().map(entry).collect()
}

impl Source {
    pub fn entries(&self) -> Result<Vec<Entry>> {
        let mut entries = entries(&self.set)?;
        let flags = [
            ("--cc", "cc", &self.cc),
            ("--profile", "profile", &self.profile),
            ("--topology", "topology.file", &self.topology),
            ("--flows", "traffic.file", &self.flows),
            ("--seed", "seed", &self.seed),
        ];
        entries.extend(
            flags.into_iter().filter_map(|(flag, key, text)| Some(Entry::new(key, text.as_ref()?, flag))),
        );
        Ok(entries)
    }
}
