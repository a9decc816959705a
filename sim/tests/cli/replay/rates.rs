//! CNP windows and rates over time. The expected values follow from the DCQCN equations.

use super::*;

const RATE_COLUMNS: [&str; 3] = ["time_ns", "cause", "rate_kbps"];

fn ends() -> Connection {
    connection((1, 17), (2, 23))
}

#[test]
fn marks_are_answered_once_a_window_of_the_profile() {
    let records = [0, 1, 2, 30].map(|time_us| Record::at(time_us * US, Packet::to(&ends()).marked().bytes()));
    for (profile, expected_us) in [("paper", &[0, 50][..]), ("nvidia", &[0, 4, 30])] {
        let cnps = Replay::records(&records, &["--profile", profile]).cnps();
        assert_eq!(cnps.iter().map(|(time_ns, _)| time_ns / US).collect::<Vec<_>>(), expected_us);
    }
}

#[test]
fn nvidia_spaces_the_cnps_of_all_qps_and_serves_them_in_turn() {
    let ends = [17, 18, 19].map(|qp| connection((1, qp), (2, qp)));
    let marks = [0, 1, 2, 0, 1, 2].map(|index| Record::at(0, Packet::to(&ends[index]).marked().bytes()));
    let cnps = Replay::records(&marks, &["--profile", "nvidia"]).cnps();
    let sent = cnps.iter().map(|(time_ns, cnp)| (*time_ns, cnp.qp));
    assert_eq!(Vec::from_iter(sent), [(0, 17), (4_000, 18), (8_000, 19), (12_000, 17)]);
}

#[test]
fn cnp_halves_the_rate_which_recovers_for_as_long_as_the_tail() {
    let records = spaced(&[Packet::to(&ends()).cnp()]);
    let short = Replay::records(&records, &["--line-rate", "8Mbps", "--tail", "110us"]);
    assert_eq!(
        short.columns("rates.csv", &RATE_COLUMNS),
        ["0 start 8000", "0 cut 4000", "55000 fast_recovery 6000", "110000 fast_recovery 7000"]
    );
    assert!(short.cnps().is_empty());
    assert_eq!(Replay::records(&records, &[]).columns("qps.csv", &["last_rate_kbps"]), ["10000000"]);
}

#[test]
fn outgoing_frames_fill_the_byte_counter() {
    // The profile's counter holds 2,097,088 bytes: more than 32 frames of 65,058, and less than 33.
    let outgoing = Packet::from_local(&ends()).payload(65_000).bytes();
    let mut records = spaced(&[Packet::to(&ends()).cnp()]);
    records.extend((1..=33).map(|time_us| Record::at(time_us * US, outgoing.clone()).snapped(64)));
    let args = ["--profile", "nvidia", "--width", "512", "--tail", "0"];
    let rates = Replay::records(&records, &args).columns("rates.csv", &["time_ns", "cause"]);
    assert_eq!(rates, ["0 start", "0 cut", "33000 additive"]);
}

#[test]
fn years_of_silence_cost_no_more_clocks_than_a_minute() {
    let (cnp, marked) = (Packet::to(&ends()).cnp().bytes(), Packet::to(&ends()).marked().bytes());
    let [minute, years] = [60, 30 * 365 * 86_400].map(|gap_s: u64| {
        let gap_ns = gap_s * 1_000_000_000;
        let replay = Replay::records(&[Record::at(0, cnp.clone()), Record::at(gap_ns, marked.clone())], &[]);
        assert_eq!(replay.cnps()[0].0, gap_ns);
        replay.clocks()
    });
    assert!(years <= minute + minute / 10, "{years} clocks against {minute}");
}

#[test]
fn waveform_is_written_on_request_and_changes_no_result() {
    let records = spaced(&[Packet::to(&ends()).marked(), Packet::to(&ends()).cnp()]);
    let [plain, traced] = [&[][..], &["--vcd"]].map(|args| Replay::records(&records, args));
    let read = |replay: &Replay, name| std::fs::read(replay.dir.path().join("out").join(name)).ok();
    for name in ["frames.csv", "cnps.pcap", "rates.csv", "qps.csv"] {
        assert_eq!(read(&plain, name).unwrap(), read(&traced, name).unwrap(), "{name}");
    }
    for name in ["waves.vcd", "waves.gtkw"] {
        assert!(read(&plain, name).is_none());
        assert!(String::from_utf8(read(&traced, name).unwrap()).unwrap().contains("core0"));
    }
}
