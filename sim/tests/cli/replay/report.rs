//! What a replay says of the NICs in the capture.

use super::*;

/// Eight QPs are marked at once, and their NIC answers the first after 3 µs and the others `gap_us` apart.
fn incast(gap_us: u64) -> Replay {
    let ends = Vec::from_iter((0..8).map(|index| connection((1, 10 + index), (2 + index as u8, 23))));
    let round = |start_us: u64, psn| {
        let marks = ends.iter().map(move |ends| (start_us, Packet { psn, ..Packet::to(ends) }.marked()));
        marks.chain(
            ends.iter()
                .zip(0..)
                .map(move |(ends, turn)| (start_us + 3 + turn * gap_us, Packet::from_local(ends).cnp())),
        )
    };
    let records =
        round(0, 0).chain(round(500, 1)).map(|(at_us, packet)| Record::at(at_us * US, packet.bytes()));
    Replay::records(&Vec::from_iter(records), &["--nic", "model"])
}

#[test]
fn the_real_nics_delays_gaps_and_capacity_are_measured() {
    let (quick, slow) = (incast(1), incast(20));
    let rows = slow
        .columns("qps.csv", &["qp", "nic_cnps", "nic_min_delay_ns", "nic_mean_delay_ns", "nic_min_gap_ns"]);
    assert_eq!([&rows[0], &rows[7]], ["10 2 3000 3000 500000", "17 2 143000 143000 500000"]);
    let has_row = |replay: &Replay, cells: &str| {
        String::from_utf8(replay.read("report.html")).unwrap().contains(&cells.replace('|', "</td><td>"))
    };
    assert!(has_row(&quick, "192.0.2.1|its NIC|16|16|1.00 us|16|16|0|no<"));
    // In each round, all but the first two wait while two other QPs are served.
    assert!(has_row(&slow, "192.0.2.1|its NIC|16|16|20.0 us|16|16|12|yes<"));
    assert!(has_row(&slow, "192.0.2.1|the core|16|16|0 ns|16|16|0|no<"));
}

#[test]
fn a_nic_that_never_answers_is_pointed_out_and_the_files_name_stays_text() {
    let dir = TempDir::new().unwrap();
    let file = Pcap::default().file(&spaced(&[Packet::to(&connection((1, 17), (2, 23))).marked()]));
    std::fs::write(dir.path().join("<b>.pcap"), file).unwrap();
    let replay = Replay::attempt(dir, Path::new("<b>.pcap"), &["--nic", "model"]).success();
    let page = String::from_utf8(replay.read("report.html")).unwrap();
    assert!(page.contains("has no CNP from a host with marks") && page.contains("Replay of &lt;b&gt;.pcap"));
}
