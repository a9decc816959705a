//! What a program with `on meter` is told, what that costs, and how its verdicts are scored.

use crate::desk::Desk;

const INCAST: &str = "run --cc p.prog --set core.clock=off --set traffic.bytes=1024000B";

fn with_meter(body: &str) -> Desk {
    let desk = Desk::new();
    desk.write("p.prog", format!("version 1\non meter {{ {body} }}\n"));
    desk
}

#[test]
fn the_queue_field_takes_time_on_the_wire_unless_switches_only_mark() {
    let desk = with_meter("grant = 4");
    let time_us = |flags: &str| {
        let line = format!("{INCAST} --set traffic.senders=1 --set meter.bytes=64B {flags}");
        desk.figure(&line, "last_fct_us")
    };
    // 250 packets cross the first link at 10 Gb/s, the last one a second link, and its ACK two.
    let expected_us = (250.0 + 1.0 + 2.0) * 64.0 * 8.0 / 10e3;
    let found_us = time_us("") - time_us("--set meter.marked_queue=1MB");
    assert!((found_us - expected_us).abs() < 0.05, "{found_us}");
}

#[test]
fn behind_switches_that_only_mark_the_queue_is_the_stated_one_or_nothing() {
    let desk = with_meter("if queue == 777 { grant = 2 } else if queue > 0 { grant = 1 }");
    let verdicts = |kmin: &str| {
        let marking = format!("--set ecn.kmin={kmin} --set ecn.kmax={kmin}");
        desk.figure(&format!("{INCAST} --set meter.marked_queue=777B {marking}"), "verdicts")
    };
    assert_eq!(verdicts("1GB"), 0.0);
    assert!(verdicts("100KB") > 900.0);
    assert_eq!(desk.summary("out")["verdicts"], desk.port("switch0:host4", "marks") as u64);
    assert_eq!(desk.summary("out")["verdicts_right"], 1.0);
}

#[test]
fn missed_congestion_and_false_alarms_count_as_wrong() {
    // Four senders never slow down, so nearly all of their 1,000 packets leave a deep queue behind.
    let desk = with_meter("if queue > 1MB { grant = 2 } else { grant = 4 }");
    let right = desk.figure(INCAST, "verdicts_right");
    let [said, missed] =
        ["verdicts", "missed_congestion"].map(|key| desk.summary("out")[key].as_f64().unwrap());
    assert!(said > 100.0 && missed > 100.0 && said + missed > 970.0, "{said}, {missed}");
    assert!((right - said / (said + missed)).abs() < 1e-5);

    let desk = with_meter("grant = 2");
    assert_eq!(desk.figure(&format!("{INCAST} --set traffic.senders=1"), "verdicts_right"), 0.0);
    assert_eq!(desk.summary("out")["false_alarms"], 250);
}
