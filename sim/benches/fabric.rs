//! The simulator's speed and memory, as whole commands: reading, running and writing every file.
//!
//! `NS3_THIRD` and `HTSIM_UEC` may name the executables of the HPCC simulator and of htsim, which
//! are then timed on the same cases. An argument picks one part: `cases`, `sprayed`, `scale`, `cluster`, `dragonfly` or `programs`.

use anyhow::{Context, Result, ensure};
use rnic_cc_sim::capture::shared;
use serde_json::Value;
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs};
use tempfile::TempDir;
use wait4::Wait4;

/// A command runs again until it has had this much time, and its median counts.
const LEAST_SECONDS: f64 = 3.0;

struct Cost {
    cpu_seconds: f64,
    megabytes: u64,
}

fn measure(directory: &Path, command: &mut Command) -> Result<Cost> {
    command.current_dir(directory).stdout(Stdio::null());
    let mut costs = Vec::new();
    while costs.iter().map(|cost: &Cost| cost.cpu_seconds).sum::<f64>() < LEAST_SECONDS {
        // Replacing a file makes some file systems flush it.
        let _ = fs::remove_dir_all(directory.join("out"));
        let used = command.spawn()?.wait4()?;
        ensure!(used.status.success(), "{command:?} failed");
        let cpu_seconds = (used.rusage.utime + used.rusage.stime).as_secs_f64();
        costs.push(Cost { cpu_seconds, megabytes: used.rusage.maxrss / 1_000_000 });
    }
    costs.sort_by(|a, b| a.cpu_seconds.total_cmp(&b.cpu_seconds));
    Ok(costs.swap_remove(costs.len() / 2))
}

/// Also gives the data packets.
fn ours(directory: &Path, line: &str) -> Result<(Cost, f64)> {
    let cost = measure(directory, Command::new(env!("CARGO_BIN_EXE_rnic-cc")).args(line.split(' ')))?;
    let summary: Value = serde_json::from_slice(&fs::read(directory.join("out/summary.json"))?)?;
    ensure!(summary["finished"] == summary["flows"], "flows did not finish: {line}");
    Ok((cost, summary["data_packets"].as_f64().context("no data_packets")?))
}

fn ns3_seconds(directory: &Path, reference: &Path, flows: &str) -> Result<Option<f64>> {
    let Some(program) = env::var_os("NS3_THIRD") else { return Ok(None) };
    fs::write(directory.join("trace.txt"), "0\n")?;
    let cost = measure(directory, Command::new(program).arg(reference.join("configs/dcqcn/config.txt")))?;
    let finished = fs::read_to_string(directory.join("dcqcn.fct.txt"))?.lines().count();
    ensure!(finished.to_string() == flows, "ns-3 finished {finished} of {flows} flows");
    Ok(Some(cost.cpu_seconds))
}

/// Our command's time, beside the peer's as listed and as measured now.
fn compare(directory: &Path, name: &str, line: &str, listed: f64, peer: Option<f64>) -> Result<()> {
    let (Cost { cpu_seconds, .. }, packets) = ours(directory, line)?;
    let [listed, peer] = [Some(listed), peer].map(|seconds| {
        seconds.map_or("-".into(), |seconds| format!("{seconds:.2} s, {:.1}x", seconds / cpu_seconds))
    });
    println!(
        "{name:<34}{packets:>10}{cpu_seconds:>10.4}{:>12.0}{listed:>18}{peer:>18}",
        packets / cpu_seconds
    );
    Ok(())
}

fn heading(peer: &str) {
    println!(
        "\n{peer:<34}{:>10}{:>10}{:>12}{:>18}{:>18}",
        "packets", "CPU s", "packets/s", "peer, listed", "peer, now"
    );
}

fn cases(directory: &Path) -> Result<()> {
    let Some(reference) = shared::path("ns3") else { return Ok(()) };
    heading("beside ns-3");
    for row in shared::rows(&reference.join("summary.csv"))?.iter().filter(|row| row["algorithm"] == "dcqcn")
    {
        let case = &row["case"];
        for name in ["topology.txt", "flows.txt"] {
            fs::write(directory.join(name), fs::read(reference.join("cases").join(case).join(name))?)?;
        }
        let line = "run --profile hpcc-ns3 --topology topology.txt --flows flows.txt";
        compare(
            directory,
            case,
            line,
            row["cpu_seconds"].parse()?,
            ns3_seconds(directory, &reference, &row["flows"])?,
        )?;
    }
    Ok(())
}

fn sprayed(directory: &Path) -> Result<()> {
    let Some(reference) = shared::path("uec") else { return Ok(()) };
    heading("permutations, beside htsim");
    let rows = shared::rows(&reference.join("summary.csv"))?;
    for row in rows.iter().filter(|row| row["matrix"].starts_with("perm") && row["balancing"] != "single") {
        let (cc, policy) = (&row["algorithm"], &row["balancing"]);
        fs::write(directory.join("t.topo"), fs::read(reference.join(&row["topology"]))?)?;
        fs::write(directory.join("f.cm"), fs::read(reference.join(&row["matrix"]))?)?;
        let side = if cc == "nscc" { "sender" } else { "receiver" };
        let flags = format!(
            "-tm f.cm -topo t.topo -end 100000 -seed 1 -{side}_cc_only -paths 128 -load_balancing_algo {policy}"
        );
        let peer = env::var_os("HTSIM_UEC")
            .map(|program| measure(directory, Command::new(program).args(flags.split(' '))));
        let line = format!(
            "run --profile uec-htsim --topology t.topo --flows f.cm --cc {cc} --set path.policy={policy}"
        );
        let name = format!("{:.16} {cc} {policy}", row["topology"].trim_end_matches(".topo"));
        compare(
            directory,
            &name,
            &line,
            row["cpu_seconds"].parse()?,
            peer.transpose()?.map(|cost| cost.cpu_seconds),
        )?;
    }
    Ok(())
}

fn scale(directory: &Path) -> Result<()> {
    println!(
        "\n{:<26}{:>10}{:>10}{:>12}{:>10}",
        "flows on 1,024 hosts", "packets", "CPU s", "packets/s", "MB"
    );
    for flows in [10_000, 100_000] {
        let line = format!("run fat-tree --set topology.k=16 --set traffic.flows={flows}");
        let (Cost { cpu_seconds, megabytes }, packets) = ours(directory, &line)?;
        println!("{flows:<26}{packets:>10}{cpu_seconds:>10.2}{:>12.0}{megabytes:>10}", packets / cpu_seconds);
    }
    Ok(())
}

fn cluster(directory: &Path) -> Result<()> {
    println!(
        "\n{:<26}{:>10}{:>10}{:>12}{:>10}",
        "256 MB on 1,024 GPUs", "packets", "CPU s", "packets/s", "MB"
    );
    let shape = ["servers=128", "servers_per_leaf=32", "spines=32"]
        .map(|key| format!(" --set topology.{key}"))
        .concat();
    for kind in ["all-reduce", "all-to-all"] {
        let line = format!("run cluster{shape} --set traffic.bytes=256MB --set collective.kind={kind}");
        let (Cost { cpu_seconds, megabytes }, packets) = ours(directory, &line)?;
        println!("{kind:<26}{packets:>10}{cpu_seconds:>10.2}{:>12.0}{megabytes:>10}", packets / cpu_seconds);
    }
    Ok(())
}

fn dragonfly(directory: &Path) -> Result<()> {
    println!(
        "\n{:<26}{:>10}{:>10}{:>12}{:>10}",
        "Dragonfly+ of 1,100 hosts", "packets", "CPU s", "packets/s", "MB"
    );
    let shape = ["groups=11", "leaves=10", "spines=10", "hosts_per_leaf=10", "global_links=10"];
    let shape = shape.map(|key| format!(" --set topology.{key}")).concat();
    for scheme in ["cc=dcqcn", "routing=greedy", "cc=lmc-multipath"] {
        let line = format!("run dragonfly{shape} --set traffic.flows=5000 --set {scheme}");
        let (Cost { cpu_seconds, megabytes }, packets) = ours(directory, &line)?;
        println!(
            "{scheme:<26}{packets:>10}{cpu_seconds:>10.2}{:>12.0}{megabytes:>10}",
            packets / cpu_seconds
        );
    }
    Ok(())
}

fn programs(directory: &Path) -> Result<()> {
    let loads = ["incast --set traffic.senders=16 --set traffic.bytes=100MB", "fat-tree"];
    println!("\n{:<26}{:>18}{:>18}", "ns a packet, against dcqcn", "incast", "fat tree");
    let mut fixed_ns = None;
    for cc in ["dcqcn", "dcqcn-program", "dctcp", "timely", "hpcc", "swift", "nscc", "rccc", "rl"] {
        let runs = loads.map(|load| ours(directory, &format!("run {load} --cc {cc}")));
        let each_ns = runs.into_iter().map(|run| run.map(|(cost, packets)| 1e9 * cost.cpu_seconds / packets));
        let each_ns = each_ns.collect::<Result<Vec<_>>>()?;
        let cells = each_ns.iter().zip(fixed_ns.get_or_insert(each_ns.clone()));
        let cells = cells.map(|(ns, fixed_ns)| format!("{:>18}", format!("{ns:.0}, {:.2}x", ns / *fixed_ns)));
        println!("{cc:<26}{}", cells.collect::<String>());
    }
    Ok(())
}

fn main() -> Result<()> {
    let directory = TempDir::new()?;
    let part = env::args().skip(1).find(|argument| !argument.starts_with('-'));
    let parts = [
        ("cases", cases as fn(&Path) -> Result<()>),
        ("sprayed", sprayed),
        ("scale", scale),
        ("cluster", cluster),
        ("dragonfly", dragonfly),
        ("programs", programs),
    ];
    let mut wanted = parts.into_iter().filter(|(name, _)| part.as_deref().is_none_or(|part| part == *name));
    wanted.try_for_each(|(_, run)| run(directory.path()))
}
