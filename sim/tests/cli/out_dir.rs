//! What becomes of the files in `--out`.

use crate::desk::Desk;
use std::fs::{self, File};
use std::process::Command;

const RUN: &str = "run --set traffic.bytes=9KB";
const SWEEP: &str = "sweep --set traffic.bytes=9KB --set traffic.senders=2,3 --seeds 1";

fn listing(desk: &Desk, dir: &str) -> Vec<String> {
    let entries = fs::read_dir(desk.0.path().join(dir)).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn no_input_is_replaced() {
    let desk = Desk::new();
    let (scenario, flows) = ("version = 1 # mine\n", "1\n0 1 3 100 1000 0\n");
    desk.write("scenario.toml", scenario);
    desk.write("flows.csv", flows);
    desk.write("results.csv", flows);
    for line in
        ["run scenario.toml --out .", "run --flows flows.csv --out .", "sweep --flows results.csv --out ."]
    {
        desk.refuses(line, "the results would replace this input");
    }
    assert_eq!([desk.read("scenario.toml"), desk.read("flows.csv")], [scenario, flows]);
    assert_eq!(listing(&desk, "."), ["flows.csv", "results.csv", "scenario.toml"]);
    // A run may be repeated in place, as that changes no input.
    desk.run("run --flows flows.csv");
    desk.run("run out/scenario.toml");
    desk.refuses("run out/scenario.toml --seed 2", "choose another --out");
}

#[test]
fn a_directory_holds_one_commands_results_and_all_that_the_user_put_there() {
    let desk = Desk::new();
    desk.run(&format!("{SWEEP} --out out"));
    desk.write("out/notes.txt", "mine");
    desk.run(RUN);
    assert!(
        !["plan.json", "runs", "results.csv"].iter().any(|name| desk
            .0
            .path()
            .join("out")
            .join(name)
            .exists())
    );
    desk.write("out/queue.csv", "edited");
    desk.write("out/program.h", "mine too");
    fs::create_dir(desk.0.path().join("out/.partial-a1B2c3")).unwrap();
    desk.warns("compile swift --out out", "moved program.h to out/kept-1");
    assert_eq!(
        listing(&desk, "out"),
        [".rnic-cc", "kept-1", "notes.txt", "program.h", "program.txt", "queue.csv"]
    );
    assert_eq!(desk.read("out/kept-1/program.h"), "mine too");
}

#[test]
fn a_directory_in_use_is_refused() {
    let desk = Desk::new();
    desk.run(&format!("{SWEEP} --out out"));
    let lock = File::open(desk.0.path().join("out/.rnic-cc")).unwrap();
    lock.lock_shared().unwrap();
    desk.run(&format!("{SWEEP} --shard 1/2 --out out"));
    for line in [RUN, &format!("{SWEEP} --seed 5 --out out")] {
        desk.refuses(line, "another rnic-cc is writing there");
    }
}

#[test]
fn a_merge_takes_only_the_sweep_that_it_names() {
    let desk = Desk::new();
    desk.run(&format!("{SWEEP} --shard 1/1"));
    for line in ["sweep fat-tree", "sweep --set traffic.senders=2,4", "study reorder --out out/sweep"] {
        desk.refuses(&format!("{line} --merge"), "holds another sweep");
    }
    for line in ["sweep", "sweep incast", SWEEP] {
        desk.run(&format!("{line} --merge"));
    }
}

#[test]
fn a_failed_run_costs_only_its_row() {
    let desk = Desk::new();
    desk.write(
        "spin.prog",
        "version 1\nstate at = 0\non start { timer = now + 1us }\non timer { timer = at }",
    );
    let sweep = "sweep --set traffic.bytes=90KB --cc spin.prog,dcqcn,none --seeds 1";
    let failure = "1 of 3 runs failed:\n  with seed=1 cc=spin.prog: ";
    for line in [sweep, &format!("{sweep} --shard 1/1"), "sweep --merge"] {
        desk.refuses(line, failure);
        let rows = desk.rows("out/sweep/results.csv");
        assert_eq!(Vec::from_iter(rows.iter().map(|row| &row["cc"])), ["dcqcn", "none"]);
    }
    assert!(desk.read("out/sweep/report.html").contains("timer fires every nanosecond"));
}

#[test]
fn another_build_does_the_runs_again() {
    let desk = Desk::new();
    desk.run(SWEEP);
    desk.warns(SWEEP, "2 of 2 runs are done already");
    let other = desk.0.path().join("other");
    let script = r#"cp "$0" other && echo >> other"#;
    let mut copy = Command::new("sh");
    assert!(
        copy.current_dir(&desk.0)
            .args(["-c", script, env!("CARGO_BIN_EXE_rnic-cc")])
            .status()
            .unwrap()
            .success()
    );
    let shard = Command::new(other)
        .current_dir(&desk.0)
        .args(SWEEP.split(' '))
        .args(["--shard", "1/2"])
        .output()
        .unwrap();
    assert!(shard.status.success() && shard.stderr.is_empty(), "{shard:?}");
    desk.refuses("sweep --merge", "different builds");
}
