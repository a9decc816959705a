//! The settings of real NICs and switches, in each command that takes them.

use crate::desk::Desk;

const DUMP: &str =
    "Device #1:\n  RPG_TIME_RESET_P1   100\n  CLAMP_TGT_RATE_P1   True(1)\n  CNP_DSCP_P1   40\n";
const KEYS: &str = "--profile nvidia --set dcqcn.increase_period=100us --set dcqcn.clamp_target=true";

#[test]
fn an_mlx5_name_or_dump_runs_as_its_keys_do() {
    let (desk, run) = (Desk::new(), "run --set traffic.bytes=400KB");
    desk.write("dump.txt", DUMP);
    desk.run(&format!("{run} {KEYS} --out keys"));
    desk.run(&format!("{run} --profile nvidia --set mlx5.rpg_time_reset=100 --set mlx5.clamp_tgt_rate=1"));
    assert!(desk.results("out") == desk.results("keys"));
    desk.warns(&format!("{run} --set dump.txt"), "dump.txt:4: mlx5.cnp_dscp has no effect in a simulation");
    assert!(desk.results("out") == desk.results("keys"));
    desk.run("sweep --set traffic.bytes=400KB --set dump.txt --set mlx5.rpg_time_reset=100,10 --seeds 1");
    let times =
        Vec::from_iter(desk.rows("out/sweep/results.csv").into_iter().map(|row| row["mean_fct_us"].clone()));
    assert_eq!(times[0], desk.summary("keys")["mean_fct_us"].to_string());
    assert_ne!(times[1], times[0]);
    desk.refuses("run --set mlx5.rpg_time_rest=1", "the nearest is mlx5.rpg_time_reset");
    desk.refuses("run --set mlx5.rpg_gd=9", "mlx5.rpg_gd takes a whole number from 10 to");
}

#[test]
fn a_dump_gives_an_export_its_reset_values() {
    let (desk, export) = (Desk::new(), "export --qps 2");
    desk.write("dump.txt", DUMP);
    desk.run(&format!("{export} --set dump.txt"));
    desk.run(&format!("{export} {KEYS} --set mlx5.cnp_dscp=40 --out keys"));
    assert!(desk.read("out/export/rnic_cc.v") == desk.read("keys/rnic_cc.v"));
    desk.write("config_db.json", r#"{"PORT_QOS_MAP": {"Ethernet0": {"pfc_enable": "3"}}}"#);
    desk.refuses(&format!("{export} --set config_db.json"), "this describes a network");
}
