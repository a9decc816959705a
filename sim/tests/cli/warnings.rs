//! Settings and programs that would not do what they seem to.

use crate::desk::Desk;

const SMALL: &str = "--set duration=20us";

fn idle_keys(desk: &Desk, line: &str) -> Vec<String> {
    let said = desk.warnings(&format!("{line} {SMALL}"));
    let key = |line: &str| Some(line.split_once(" has no effect")?.0.rsplit(' ').next()?.to_owned());
    said.lines().filter_map(key).collect()
}

#[test]
fn a_key_without_effect_is_named_wherever_it_came_from() {
    let desk = Desk::new();
    desk.write("f.txt", "1\n0 1 3 100 1000 0");
    desk.write("a.toml", "version = 1\ntopology.k = 4\ntraffic.load = '70%'\ncache.eviction = 'lfu'");
    desk.write("b.toml", "version = 1\ndcqcn.first_cut_rate = '1Gbps'");
    for (line, keys) in [
        ("run a.toml", &["topology.k", "traffic.load", "cache.eviction"][..]),
        ("run b.toml --cc dcqcn-program", &["dcqcn.first_cut_rate"]),
        ("run --flows f.txt --set traffic.pattern=incast", &["traffic.file"]),
        ("run --cc none --set ecn.kmin=1KB --set cnp.window=1us", &["ecn.kmin", "cnp.window"]),
        ("run --cc swift --set mlx5.rpg_gd=10", &["dcqcn.cut_gain"]),
        ("run --set seed=3 --seed 4", &["seed=3"]),
        ("run --set mlx5.rpg_gd=10", &[]),
        ("run --flows f.txt", &[]),
        ("run out/scenario.toml --out again", &[]),
    ] {
        assert_eq!(idle_keys(&desk, line), keys, "{line}");
    }
    desk.write("out/c.toml", desk.read("out/scenario.toml").replace("\nk = 4", "\nk = 8"));
    assert_eq!(idle_keys(&desk, "run out/c.toml"), ["topology.k"]);
    desk.warns(
        "run a.toml --set duration=1us",
        "a.toml:2: topology.k has no effect with topology.kind = star",
    );
}

#[test]
fn a_stored_scenario_follows_an_edit_of_its_algorithm() {
    let desk = Desk::new();
    let run = "run fat-tree --set traffic.flows=6";
    desk.run(run);
    let edited = desk.read("out/scenario.toml").replace("cc = \"dcqcn\"", "cc = \"lmc-multipath\"");
    desk.write("edited.toml", &edited);
    desk.run("run edited.toml");
    desk.run(&format!("{run} --cc lmc-multipath --out flag"));
    assert!(
        desk.results("out") == desk.results("flag")
            && desk.read("out/scenario.toml").contains("policy = \"spread\"")
    );
    desk.write("older.toml", edited.replace("# policy", "policy"));
    desk.warns("run older.toml", "keeps lmc-multipath from setting it to spread");
}

fn with_program(text: &str) -> Desk {
    let desk = Desk::new();
    desk.write("p.prog", format!("version 1\n{text}"));
    desk
}

#[test]
fn a_quotient_has_its_sign() {
    for text in [
        "state z = -2\non start { rate = -2Gbps / z }",
        "state z = 2\non start { rate = 2Gbps / z }",
        "state z = 2\non start { rate = 3Gbps + 4Gbps / (z - 4) }",
        "state z = -2Gbps\non start { rate = z / -2 }",
    ] {
        let desk = with_program(text);
        desk.run("run --cc p.prog --set traffic.senders=1 --set traffic.bytes=40KB");
        let rate_kbps: u64 = desk.rows("out/rates.csv")[0]["rate_kbps"].parse().unwrap();
        assert!(rate_kbps.abs_diff(1_000_000) < 100, "{text}: {rate_kbps}");
    }
}

#[test]
fn mistakes_in_a_program_are_named() {
    let run = format!("run --cc p.prog {SMALL}");
    for (text, message) in [
        ("param a = 0/0\non start { rate = max(a, 1Gbps) }", "p.prog:2: `/` of 0 and 0 is not a number"),
        ("on start { rate = min(sqrt(-1), 1Gbps) }", "p.prog:2: `sqrt` of -1 is not a number"),
        ("on timer { timer = 55us }", "p.prog:2: `timer` is a point in time"),
        ("on start { timer = 1us }\non timer { timer = now }", "timer fires every nanosecond"),
    ] {
        with_program(text).refuses(&run, message);
    }
    with_program("on ack { rate = rtt * 0.00000001 }")
        .warns(&run, "p.prog:2: a constant here is 1e-8, which rounds to 0");
    let desk = with_program("state last[2] = 0\non telemetry { last[hop] = queue }");
    desk.warns(
        &format!("{run} --set topology.kind=fat-tree"),
        "state for 2 hops, and skips the later ones of paths that have up to 5",
    );
    assert!(!desk.warnings(&run).contains("hops"));
}

#[test]
fn a_compiled_program_says_what_it_is_built_for_and_takes_a_name() {
    let desk = Desk::new();
    let output = desk.run("compile swift --name swift --set link.rate=25Gbps --set ecn.pmax=5%");
    let header = desk.read("out/program/swift.h");
    assert!(
        header.contains("#define RNIC_CC_PROGRAM_SWIFT {")
            && header.contains("// Built for line_rate = 25Gbps")
    );
    assert!(String::from_utf8(output.stdout).unwrap().contains("line_rate = 25Gbps"));
    assert_eq!(output.stderr, b"warning: ecn.pmax has no effect on the program\n");
}

#[test]
fn usual_numbers_are_read_and_another_encoding_is_named() {
    let desk = Desk::new();
    desk.run("run --set traffic.bytes=1e5 --set link.loss=1e-7 --set packet.payload=9216");
    assert!(desk.read("out/scenario.toml").contains("loss = \"0.00001%\""));
    assert_eq!(desk.summary("out")["data_packets"], 4 * 11);
    desk.write("latin.toml", b"version = 1\n# 5 \xB5s\n");
    desk.refuses(
        "run latin.toml",
        "latin.toml: line 2 is in another encoding: the file must be saved as UTF-8",
    );
}
