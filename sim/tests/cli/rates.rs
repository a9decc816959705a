//! Whole runs whose outcome depends on the pacer and on the range of rates.

use crate::desk::Desk;

#[test]
fn an_incast_under_nvidia_is_not_held_up_by_old_debts() {
    let desk = Desk::new();
    // With a CNP for each QP every 4 µs the rates fall to the least, which is the hard case for the pacer.
    for cnps in ["", "--set cnp.window=4us --set cnp.interval=0"] {
        let incast = "run incast --profile nvidia --set link.rate=100Gbps --set traffic.senders=16 --set traffic.bytes=2MB";
        desk.run(&format!("{incast} {cnps}"));
        let last_us = desk.summary("out")["last_fct_us"].as_f64().unwrap();
        assert!(last_us < 6_000.0, "{cnps}: {last_us} us");
    }
}

#[test]
fn a_lone_flow_fills_a_link_of_1600_gbps_on_the_model_and_the_rtl() {
    let desk = Desk::new();
    for flags in ["--nic model", "--nic rtl", "--nic rtl --cc dcqcn-program"] {
        desk.run(&format!(
            "run incast --set link.rate=1.6Tbps --set traffic.senders=1 --set traffic.bytes=4096KB {flags}"
        ));
        // 1,000 packets of 4,178 bytes take 20.9 µs, and four crossings of a link take 4.
        let last_us = desk.summary("out")["last_fct_us"].as_f64().unwrap();
        assert!((20.9..25.2).contains(&last_us), "{flags}: {last_us} us");
        let rate_kbps: f64 = desk.rows("out/rates.csv")[0]["rate_kbps"].parse().unwrap();
        assert!((rate_kbps / 1.6e9 - 1.0).abs() < 1e-4, "{flags}: {rate_kbps}");
    }
}
