//! Learning QPs, pairing them and keeping them apart.

use super::*;
use rnic_cc::registers::Setup;

const PAIR_COLUMNS: [&str; 3] = ["qp", "peer_qp", "paired_by"];

fn cnp_of(connection: &Connection) -> Vec<u8> {
    frame::cnp_from(connection, &Setup::at_reset())
}

#[test]
fn cnp_goes_to_the_peer_that_later_reverse_traffic_shows() {
    let tagged = Connection {
        tags: vec![0x88A8_0005, 0x8100_6064],
        pkey: 0x8001,
        ..over_ipv6(connection((1, 17), (2, 23)))
    };
    let not_ect = Packet { traffic_class: 0, ..Packet::to(&tagged) };
    let reverse = Packet { src_port: 5, ..Packet::from_local(&tagged) };
    let replay =
        Replay::records(&spaced(&[not_ect, Packet::to(&tagged).marked(), reverse]), &["--width", "512"]);
    assert_eq!(replay.cnp_frames(), [cnp_of(&tagged)]);
    assert_eq!(replay.columns("qps.csv", &PAIR_COLUMNS), ["17 23 only_pair", "23 17 only_pair"]);
    assert_eq!(replay.stderr, "");
}

#[test]
fn connections_between_two_hosts_are_paired_by_psn_port_or_datagram_header() {
    let ends = [(10, 23), (11, 22), (12, 21), (13, 20), (14, 25), (15, 24), (16, 27), (17, 26)];
    let ends = ends.map(|(qp, peer_qp)| connection((1, qp), (2, peer_qp)));
    let to = |index: usize, psn, src_port| Packet { psn, src_port, ..Packet::to(&ends[index]) };
    let from = |index: usize, psn, src_port| Packet { psn, src_port, ..Packet::from_local(&ends[index]) };
    let datagram = Packet { opcode: 0x64, qp: 1, payload: vec![0x80, 1, 0, 0, 0, 0, 0, 9], ..to(0, 0, 7) };
    let packets = [
        // Both start at PSN 0, and only later tell themselves apart.
        [to(0, 0, 7), to(1, 0, 7), ack(from(0, 0, 7)), ack(from(1, 0, 7))],
        [to(1, 1, 7), ack(from(1, 1, 7)), to(0, 1, 7), ack(from(0, 1, 7))],
        [to(2, 0, 50_000), to(3, 0, 50_001), from(3, 0, 50_001), from(2, 0, 50_000)],
        [to(4, 0, 25), to(5, 0, 24), from(5, 0, 15), from(4, 0, 14)],
        [to(6, 0, 7), to(7, 0, 7), from(7, 0, 7), datagram],
    ];
    let replay = Replay::records(&spaced(packets.as_flattened()), &[]);
    let mut pairs = replay.columns("qps.csv", &PAIR_COLUMNS);
    pairs.sort();
    assert_eq!(
        pairs[..9],
        [
            "1 9 datagram",
            "10 23 psn",
            "11 22 psn",
            "12 21 source_port",
            "13 20 source_port",
            "14 25 source_port",
            "15 24 source_port",
            "16 16 assumed",
            "17 17 assumed",
        ]
    );
    replay.assert_says("QP 16@192.0.2.1, 17@192.0.2.1, 26@192.0.2.2: it is assumed");
}

#[test]
fn loopback_connection_is_paired() {
    let ends = connection((1, 17), (1, 18));
    let replay = Replay::records(&spaced(&[Packet::to(&ends), Packet::from_local(&ends)]), &[]);
    assert_eq!(replay.columns("qps.csv", &["qp", "peer_qp"]), ["17 18", "18 17"]);
}

#[test]
fn given_peers_replace_assumed_ones() {
    let ends = [((1, 17), (2, 40)), ((3, 17), (2, 41)), ((1, 18), (2, 18)), ((1, 19), (2, 40))];
    let ends = ends.map(|(local, peer)| connection(local, peer));
    let args = ["--qp", "0x11@192.0.2.3=41", "--qp", "17=40", "--qp", "19=40", "--qp", "99=1"];
    let replay = Replay::records(&spaced(&ends.each_ref().map(|ends| Packet::to(ends).marked())), &args);
    assert_eq!(replay.cnp_frames(), ends.each_ref().map(cnp_of));
    assert_eq!(replay.columns("qps.csv", &["cnps_sent"]), ["1"; 4]);
    replay.assert_says("for QP 18@192.0.2.1: it is assumed");
    replay.assert_says("--qp 99=1 is unused");
}

#[test]
fn qps_that_share_a_number_or_a_row_keep_their_own_state() {
    let ends =
        [((1, 17), (2, 17)), ((2, 17), (1, 17)), ((3, 17), (1, 17 + 1_024)), ((1, 17 + 1_024), (3, 17))];
    let ends = ends.map(|(local, peer)| connection(local, peer));
    let marks = ends.iter().map(|ends| Packet::to(ends).marked());
    let cnps = ends.iter().enumerate().flat_map(|(count, ends)| vec![Packet::to(ends).cnp(); count]);
    let records: Vec<_> = marks.chain(cnps).map(|packet| Record::at(0, packet.bytes())).collect();
    let replay = Replay::records(&records, &["--line-rate", "8Mbps", "--tail", "200us"]);
    assert_eq!(replay.cnp_frames(), ends.each_ref().map(cnp_of));
    // Alpha is 1, so each CNP halves the rate.
    assert_eq!(replay.columns("qps.csv", &["least_rate_kbps"]), ["8000", "4000", "2000", "1000"]);
    let times: Vec<u64> =
        replay.columns("rates.csv", &["time_ns"]).iter().map(|time| time.parse().unwrap()).collect();
    assert!(times.is_sorted() && times.last() == Some(&(165 * US)), "{times:?}");
}

#[test]
fn bad_frames_teach_no_qp_and_strangers_move_no_rate() {
    let (ends, stranger) = (connection((1, 17), (2, 23)), connection((1, 17), (9, 23)));
    let corrupt = |packet: Packet| {
        let mut frame = packet.bytes();
        *frame.last_mut().unwrap() ^= 1;
        frame
    };
    let frames = [
        corrupt(Packet::to(&stranger)),
        corrupt(Packet { qp: 99, ..Packet::from_local(&ends) }),
        Packet::to(&ends).bytes(),
        corrupt(Packet::to(&ends).cnp()),
        Packet::to(&stranger).cnp().bytes(),
        Packet::to(&stranger).marked().bytes(),
    ];
    let replay = Replay::records(&frames.map(|frame| Record::at(0, frame)), &[]);
    assert_eq!(
        replay.columns("qps.csv", &["qp", "peer_host", "paired_by", "cnps_sent", "least_rate_kbps"]),
        ["17 192.0.2.2 assumed 0 10000000"]
    );
    replay.assert_says("ignored 2 frames");
    replay.assert_says("frame 5, from 192.0.2.9");
}

#[test]
fn nvidia_sends_its_cnps_at_priority_6_and_the_paper_at_the_qps() {
    let tagged = Connection { tags: vec![0x8100_6064], ..connection((1, 17), (2, 23)) };
    for (profile, tag) in [("paper", 0x8100_6064), ("nvidia", 0x8100_C064)] {
        let cnps = Replay::records(&spaced(&[Packet::to(&tagged).marked()]), &["--profile", profile]).cnps();
        assert_eq!((&cnps[0].1.tags[..], cnps[0].1.traffic_class >> 2), (&[tag][..], 48), "{profile}");
    }
}

#[test]
fn marks_to_a_group_address_get_a_warning_and_no_cnp() {
    let group = Connection { local_ip: [239, 1, 1, 1].into(), ..connection((1, 0xFF_FFFF), (2, 23)) };
    let replay = Replay::records(&spaced(&[Packet::to(&group).marked()]), &[]);
    assert_eq!(replay.columns("qps.csv", &["marked", "cnps_sent"]), ["1 0"]);
    assert!(replay.cnps().is_empty());
    replay.assert_says("QP 16777215@239.1.1.1: no CNP is sent from a multicast or broadcast");
}

#[test]
fn marks_for_a_datagram_qp_get_a_warning_that_only_one_sender_is_served() {
    let datagram = |sender: u8| {
        let payload = vec![0x80, 1, 0, 0, 0, 0, 0, sender];
        Packet { opcode: 0x64, payload, ..Packet::to(&connection((1, 17), (sender, 0))) }.marked()
    };
    let replay = Replay::records(&spaced(&[datagram(5), datagram(6)]), &[]);
    assert_eq!(Vec::from_iter(replay.cnps().iter().map(|(_, cnp)| cnp.qp)), [5]);
    replay.assert_says("(UD) QP 17@192.0.2.1: the core serves only connected QPs");
}
