//! `--cc` with a program, `compile`, `train` and the studies of the algorithms.

use crate::desk::Desk;

const SMALL: &str =
    "--set traffic.senders=3 --set traffic.bytes=150KB --set ecn.kmin=5KB --set ecn.kmax=20KB";
const MINE: &str = "version 1\nparam share = 1/4\non start { rate = share * line_rate }\n";

fn figure(desk: &Desk, key: &str) -> f64 {
    desk.summary("out")[key].as_f64().unwrap()
}

#[test]
fn every_program_gives_the_models_files_on_the_rtl() {
    let desk = Desk::new();
    let trimming = "nscc --set switch.trim=12KB --set link.loss=1% --set ack.timeout=100us";
    for cc in [
        "dcqcn-program",
        "dctcp --set mix.cc=dcqcn",
        "timely --set param.t_low=15us",
        "hpcc",
        "swift",
        trimming,
        "rccc",
        "nscc --set path.policy=reps --set transport.recovery=selective --set ack.every=4 --set switch.trim=12KB",
        "rl",
    ] {
        let [model, rtl] = ["model", "rtl"].map(|nic| {
            desk.run(&format!("run {SMALL} --cc {cc} --nic {nic}"));
            ["flows.csv", "rates.csv", "queue.csv"].map(|name| desk.read(&format!("out/{name}")))
        });
        assert!(model == rtl && figure(&desk, "finished") == 3.0, "{cc}");
    }
}

#[test]
fn a_users_file_runs_takes_parameters_and_is_kept_with_the_results() {
    let desk = Desk::new();
    desk.write("mine.prog", MINE);
    // 250 packets of 4,178 bytes at a quarter of 10 Gb/s, or at half.
    for (flags, expected_us) in [("", 3_342.0), ("--set param.share=50%", 1_671.0)] {
        desk.run(&format!("run --cc mine.prog --set traffic.senders=1 --set traffic.bytes=1024000B {flags}"));
        assert!((figure(&desk, "last_fct_us") / expected_us - 1.0).abs() < 0.01);
    }
    let said = String::from_utf8(desk.run("run --cc mine.prog --set traffic.bytes=1KB").stdout).unwrap();
    assert!(said.contains("cc mine.prog,"), "{said}");
    desk.write("mine.prog", "");
    desk.run("run out/scenario.toml --out again");
    assert_eq!(desk.results("again"), desk.results("out"));
}

#[test]
fn the_tutorials_program_compiles_and_holds_the_queue() {
    let (desk, page) = (Desk::new(), include_str!("../../../docs/algorithms/README.md"));
    desk.write("mine.prog", page.split("```text\n").nth(1).unwrap().split("```").next().unwrap());
    desk.run("compile mine.prog");
    assert!(desk.read("out/program/program.h").contains("{320, 0x000000, 0x00000100}"));
    desk.run("run --cc mine.prog");
    assert!(figure(&desk, "utilization") > 0.9 && figure(&desk, "mean_queue_bytes") < 30e3);
}

#[test]
fn a_program_brings_its_keys_and_takes_them_along_when_it_goes() {
    let desk = Desk::new();
    let kmin = |line: &str| {
        desk.run(&format!("run {line} --set duration=1us"));
        desk.read("out/scenario.toml").lines().find(|line| line.contains("kmin")).unwrap().to_owned()
    };
    assert_eq!(kmin("--cc dctcp --set ecn.kmin=7KB"), "kmin = \"7KB\"");
    assert_eq!(kmin("--cc dctcp"), "# kmin = \"300KB\"");
    desk.write("stored.toml", desk.read("out/scenario.toml"));
    assert_eq!(kmin("stored.toml --cc swift"), "# kmin = \"5KB\"");
}

#[test]
fn trimming_bounds_the_queue_and_needs_no_timeout() {
    let desk = Desk::new();
    desk.run("run --cc nscc --set traffic.senders=16 --set traffic.bytes=1MB --set switch.trim=50KB");
    assert!(figure(&desk, "trims") > 0.0 && figure(&desk, "peak_queue_bytes") < 60e3);
    assert_eq!(["finished", "timeouts", "drops"].map(|key| figure(&desk, key)), [16.0, 0.0, 0.0]);
}

#[test]
fn bad_programs_and_keys_are_refused() {
    let desk = Desk::new();
    desk.write("bad.prog", "version 1\n\non ack { rate = rt }");
    desk.write("seed.prog", "version 1\nprofile paper {\n link.rate = 1Gbps\n}");
    for (line, message) in [
        ("run --cc bad.prog", "bad.prog:3: `rt` is unknown here"),
        ("run --cc seed.prog", "seed.prog:3: a program sets only"),
        ("run --cc swfit", "there is no file \"swfit\""),
        ("run --cc swift --set param.betta=1", "there is no parameter `betta`"),
        ("run --cc swift --set param.beta=1/0", "--set param.beta=1/0: the value is inf"),
        ("run --cc swift --set param.beta=3s", "--set param.beta=3s: the value is 3000000000"),
        ("run --set param.beta=1", "has no parameters"),
        ("run --cc swift --set cache.entries=8 --set cache.memory=false", "would lose the state"),
        ("compile dcqcn", "dcqcn is no program"),
        ("export --engine 3", "1, 2, 4 or 8"),
        ("export --engine --cache 8 --top event --no-memory", "with a cache"),
        ("study signals --set cc=rl", "sets this key itself"),
    ] {
        desk.refuses(line, message);
    }
}

#[test]
fn training_raises_the_reward_and_its_program_runs() {
    let desk = Desk::new();
    desk.run("train --rounds 40 --seed 2");
    let rewards: Vec<f64> =
        desk.rows("out/train/reward.csv").iter().map(|row| row["reward"].parse().unwrap()).collect();
    assert!(rewards[30..].iter().sum::<f64>() > rewards[..10].iter().sum::<f64>() + 0.7, "{rewards:?}");
    for cc in ["out/train/rl.prog", "rl"] {
        desk.run(&format!(
            "run --cc {cc} --set traffic.senders=6 --set link.rate=56Gbps --set traffic.stagger=30us"
        ));
        assert!(figure(&desk, "utilization") > 0.9 && figure(&desk, "jain_index") > 0.9, "{cc}");
    }
}

#[test]
fn training_refuses_a_mix_that_it_cannot_learn_from() {
    let desk = Desk::new();
    for (kind, message) in [
        ("traffic.senders = []", "traffic.senders has no values"),
        ("cc = 'swift'", "the training sets cc itself"),
        ("traffic.bytes = '1KB'", "ended before its trials did"),
    ] {
        desk.write("mix.toml", format!("version = 1\nqueue_cost = 0.1\n[set]\n[[kind]]\n{kind}\n"));
        desk.refuses("train --rounds 1 --mix mix.toml", message);
    }
}

#[test]
fn rl_fills_a_slow_link_when_messages_end_in_short_packets() {
    let line = "run --cc rl --set link.rate=100Gbps --set link.uplink_rate=50Gbps --set topology.kind=leaf-spine \
                --set topology.leaves=4 --set topology.hosts_per_leaf=1 --set topology.spines=1 \
                --set traffic.pattern=all-reduce --set traffic.bytes=4MB";
    // Each rank sends six messages of 1 MB, in 245 packets with 82 bytes of overhead.
    let ideal_us = 6.0 * (1e6 + 245.0 * 82.0) * 8.0 / 50e3;
    assert!(Desk::new().figure(line, "last_fct_us") < 1.15 * ideal_us);
}

/// Falcon's rule: the first timeout of a run halves the window, and the third leaves the least one.
#[test]
fn swift_falls_to_its_least_window_at_the_third_timeout_in_a_row() {
    let desk = Desk::new();
    desk.run(
        "run --cc swift --trace 0 --set traffic.senders=1 --set link.loss=100% --set param.first_packets=8 \
         --set param.least_packets=0.5 --set ack.timeout=100us --set duration=1ms",
    );
    let rows = desk.rows("out/trace.csv");
    let timeouts = rows.iter().filter(|row| row["event"] == "nack");
    assert_eq!(Vec::from_iter(timeouts.map(|row| row["packets"].parse::<f64>().unwrap())), [4.0, 4.0, 0.5]);
}

#[test]
fn the_studies_cover_their_grids_and_separate_queues_share_evenly() {
    let desk = Desk::new();
    for (study, runs) in [("algorithms", 9 * 9), ("signals", 6 * 9), ("coexistence", 3 * 56)] {
        let bytes = if study == "coexistence" { "3MB" } else { "200KB" };
        desk.run(&format!("study {study} --seeds 1 --set traffic.bytes={bytes} --set traffic.flows=20"));
        let rows = desk.rows("out/study/results.csv");
        assert!(rows.len() == runs && rows.iter().all(|row| row["ending"] == "finished"), "{study}");
    }
    let rows = desk.rows("out/study/results.csv");
    let row = rows
        .iter()
        .find(|row| [&row["cc"], &row["mix.cc"], &row["mix.separate"]] == ["dctcp", "swift", "true"]);
    assert!((row.unwrap()["mix_share"].parse::<f64>().unwrap() - 0.5).abs() < 0.05);
}
