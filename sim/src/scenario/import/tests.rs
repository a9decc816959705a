//! The forms in which settings are pasted, and damaged ones.

use crate::scenario::{Entry, Scenario, Settings};
use anyhow::Result;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::fs;

const MLXCONFIG: &str = "Device #1:\n----------\n\nDevice type:    ConnectX5\n\nConfigurations:   Next Boot
         LINK_TYPE_P1                        ETH(2)
         ROCE_CC_ALGORITHM_P1                ECN(0)
         CLAMP_TGT_RATE_AFTER_TIME_INC_P1    False(0)
         RPG_TIME_RESET_P1                   100
         RPG_AI_RATE_P1                      40
         RPG_TIME_RESET_P2                   200\n";
const SONIC: &str = r#"{
  "PORT": {"Ethernet0": {"speed": "100000"}, "Ethernet4": {"speed": "100000"}, "Ethernet8": {"speed": "25000"}},
  "QUEUE": {
    "Ethernet0,Ethernet4|3-4": {"wred_profile": "[WRED_PROFILE|FAST]"},
    "Ethernet8|3": {"wred_profile": "SLOW"},
    "Ethernet0|0": {"wred_profile": "LOSSY"}
  },
  "WRED_PROFILE": {
    "LOSSY": {"ecn": "ecn_none"},
    "SLOW": {"ecn": "ecn_green", "green_min_threshold": 50000, "green_max_threshold": 200000},
    "FAST": {"ecn": "ecn_all", "green_min_threshold": "1048576", "green_max_threshold": "2097152", "green_drop_probability": "5"}
  },
  "BUFFER_POOL": {"egress": {"size": "1", "type": "egress"}, "lossless": {"size": "12766208", "type": "ingress"}},
  "BUFFER_PROFILE": {"pg": {"pool": "lossless", "xoff": "38912", "dynamic_th": "-2"}},
  "BUFFER_PG": {"Ethernet0|3-4": {"profile": "pg"}},
  "PORT_QOS_MAP": {"Ethernet0": {"pfc_enable": "3,4"}}
}"#;
const CONFIG: &str = "CC_MODE 1\nRP_TIMER 55.5\nRATE_AI 50Mb/s\nMIN_RATE 100000000bps\nFAST_RECOVERY_TIMES 5\nEWMA_GAIN 0.0625
    RATE_DECREASE_INTERVAL 50\nBUFFER_SIZE 16\nHAS_WIN 1\nVAR_WIN 1\nL2_BACK_TO_ZERO 0\nSIMULATOR_STOP_TIME 0.01\nU_TARGET 0.9
    KMAX_MAP 1 10000000000 160\nKMIN_MAP 1 10000000000 40\nPMAX_MAP 1 10000000000 0.2\n";

/// `suffix` follows the file's name.
fn with(key: &str, contents: impl AsRef<[u8]>, suffix: &str) -> Result<Settings> {
    let (directory, mut settings) = (tempfile::tempdir()?, Settings::default());
    fs::write(directory.path().join("file"), contents)?;
    settings.layer(&[Entry::new(key, format!("file{suffix}"), "--set")], directory.path())?;
    Ok(settings)
}

#[track_caller]
fn assert_has(settings: &Settings, pairs: &[(&str, &str)]) {
    pairs.iter().for_each(|&(key, text)| assert_eq!(settings.text(key), text, "{key}"));
}

#[test]
fn every_form_of_an_mlx5_dump_gives_the_same_keys() {
    for dump in [
        MLXCONFIG,
        "> * RPG_TIME_RESET_P1  300  100  50\r\n> RPG_AI_RATE_P1 5 40 5\r\n> CLAMP_TGT_RATE_AFTER_TIME_INC_P1 True(1) False(0) True(1)",
        "$ grep -r . /sys/class/net/eth0/ecn\n/sys/class/net/eth0/ecn/roce_rp/rpg_time_reset:100\n./rpg_ai_rate:40\n\
         clamp_tgt_rate_after_time_inc:0\n/sys/class/net/eth0/ecn/roce_rp/enable/3:1",
        "/sys/kernel/debug/mlx5/0000:3b:00.0/cc_params/rp_time_reset:100\nrp_ai_rate = 0x28\nrp_clamp_tgt_rate_ati: 0",
        "==> rp_time_reset <==\n100\n\n# cat /sys/kernel/debug/mlx5/0000:3b:00.0/cc_params/rp_ai_rate\n40\nrp_clamp_tgt_rate_ati\n0",
    ] {
        let expected = [
            ("profile", "nvidia"),
            ("dcqcn.increase_period", "100us"),
            ("dcqcn.additive_step", "40Mbps"),
            ("dcqcn.clamp_after_timer", "false"),
        ];
        assert_has(&with("import", dump, "").unwrap(), &expected);
    }
}

#[test]
fn a_dump_says_where_its_ports_differ_and_what_it_cannot_use() {
    let warnings = with("import", MLXCONFIG, "").unwrap().warnings;
    assert!(warnings[0].contains("#P2") && warnings[0].ends_with(": rpg_time_reset"), "{warnings:?}");
    assert!(warnings[1].ends_with("ignored: ROCE_CC_ALGORITHM_P1"), "{warnings:?}");
    assert_has(&with("import", MLXCONFIG, "#P2").unwrap(), &[("dcqcn.increase_period", "200us")]);
    let error = with("import", MLXCONFIG.replace("40", "fast"), "").unwrap_err();
    assert!(format!("{error:#}").contains("file:11: mlx5.rpg_ai_rate takes a whole number"), "{error:#}");
}

#[test]
fn sonic_gives_the_marking_and_the_buffers_of_the_roce_queue() {
    let settings = with("import", SONIC, "").unwrap();
    assert_eq!(
        ["ecn.kmin", "ecn.kmax", "switch.buffer"].map(|key| settings.get(key)),
        [1_048_576, 2_097_152, 12_766_208]
    );
    assert_has(
        &settings,
        &[
            ("ecn.pmax", "5%"),
            ("ecn.by_rate", "25000Mbps:50000:200000:100%"),
            ("switch.alpha", "1/4"),
            ("switch.pfc_priorities", "3 4"),
        ],
    );
    assert_has(&with("import", SONIC, "#SLOW").unwrap(), &[("ecn.kmin", "50KB"), ("ecn.by_rate", "none")]);
    let unbound = with("import", SONIC.replace("QUEUE", "OTHER"), "").unwrap_err().to_string();
    assert!(unbound.contains("there are SLOW, FAST") && unbound.contains("#NAME"), "{unbound}");
}

#[test]
fn an_hpcc_configuration_gives_its_keys_in_our_units() {
    let settings = with("import", CONFIG, "").unwrap();
    assert_has(
        &settings,
        &[
            ("dcqcn.increase_period", "55.5us"),
            ("dcqcn.additive_step", "50Mbps"),
            ("dcqcn.min_rate", "100Mbps"),
            ("dcqcn.stage_threshold", "6"),
            ("dcqcn.alpha_gain", "1/16"),
            ("dcqcn.cut_holdoff", "25us"),
            ("switch.buffer", "16.777216MB"),
            ("transport.window", "bdp"),
            ("stop_time", "10ms"),
            ("ecn.by_rate", "10Gbps:40KB:160KB:0.2"),
        ],
    );
    assert!(settings.warnings[0].ends_with("ignored: VAR_WIN, U_TARGET"), "{:?}", settings.warnings);
    let failing = Scenario::new(&with("import", format!("{CONFIG}LINK_DOWN 30 0 5"), "").unwrap()).unwrap();
    assert!(
        matches!(failing.events.failures.events[..], [(30_000, _)])
            && failing.events.descriptions[0].starts_with("0:5 went down")
    );
    let pint = Scenario::new(&with("import", CONFIG.replace("CC_MODE 1", "CC_MODE 10"), "").unwrap());
    assert!(pint.unwrap_err().to_string().contains("file:1: CC_MODE 10 has no counterpart"));
}

const SAMPLES: [(&str, &str); 9] = [
    (
        "traffic.file",
        "HYBRID model_parallel_NPU_group: 2 ep: 2 pp: 1 all_gpus: 4\n1\na -1 5 ALLTOALL_EP 9000 1 NONE 0 1 ALLREDUCE 800 1",
    ),
    ("import", MLXCONFIG),
    ("import", SONIC),
    ("import", CONFIG),
    ("topology.file", "4 2 1 1 3 H100\n2 3\n0 2 100Gbps 0.001ms 0\n1 3 25000000000.0 1us 0\n2 3 1Gbps 0 0"),
    ("traffic.file", "2\n0 1 3 100 9000 2.5\n2 1 3 100 1 2"),
    ("traffic.file", "src,dst,packets,start_us\n0,1,9,2.5\n2,1,1,2"),
    ("traffic.cdf", "0 0\n100 0.5\n9000 1"),
    ("traffic.cdf", "bytes;percent\n5;0\n100;50%\n9000;100%"),
];
const SLIPS: &[&str] = &[
    "",
    "0",
    "-1",
    "1e99",
    "nan",
    "18446744073709551615",
    "4294967296",
    "1",
    "0.5",
    "\n",
    "\"",
    "é",
    ":",
    "|",
    "/",
    "()",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 1_500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_damaged_file_is_read_or_refused_by_name(
        (key, sample) in prop::sample::select(&SAMPLES[..]),
        slips in prop::collection::vec((any::<prop::sample::Index>(), prop::sample::select(SLIPS)), 1..4),
    ) {
        let is_separator = |c: char| !c.is_alphanumeric() && !"_.".contains(c);
        let mut words: Vec<_> = sample.split_inclusive(is_separator).filter(|word| *word != " ").map(String::from).collect();
        for (index, slip) in slips {
            let word = index.get_mut(&mut words);
            word.replace_range(..word.trim_end_matches(is_separator).len(), slip);
        }
        let outcome = with(key, words.concat(), "").and_then(|mut settings| {
            settings.layer(&[Entry::new("traffic.flows", "5", "test")], "".as_ref())?;
            Scenario::new(&settings)
        });
        if let Err(error) = outcome {
            prop_assert!(format!("{error:#}").contains("/file"), "{error:#}");
        }
    }
}
