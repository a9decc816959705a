//! File formats, links, snap lengths and timestamps.

use super::writer::{ETHERNET, Section};
use super::*;

const FRAME_COLUMNS: [&str; 5] = ["frame", "time_ns", "verdict", "dest_qp", "reason"];
const TRAFFIC: [&str; 4] =
    ["1 0 data 17", "2 100000 marked 18", "3 200000 cnp 17", "4 300000 ignored  not_rocev2"];

fn traffic() -> Vec<Record> {
    let (v4, v6) = (connection((1, 17), (2, 23)), over_ipv6(connection((1, 18), (2, 24))));
    let dns = Packet { dst_port: 53, ..Packet::to(&v4) };
    spaced(&[Packet::to(&v4).payload(5), Packet::to(&v6).marked(), Packet::to(&v4).cnp(), dns])
}

fn cooked_v1(frame: &[u8]) -> Vec<u8> {
    [&[0, 0, 0, 1, 0, 6], &frame[6..12], &[0, 0], &frame[12..]].concat()
}

fn cooked_v2(frame: &[u8]) -> Vec<u8> {
    [&frame[12..14], &[0, 0, 0, 0, 0, 3, 0, 1, 0, 6], &frame[6..12], &[0, 0], &frame[14..]].concat()
}

fn raw(frame: &[u8]) -> Vec<u8> {
    frame[14..].to_vec()
}

fn with_fcs(frame: &[u8]) -> Vec<u8> {
    [frame, &[0xDE, 0xAD, 0xBE, 0xEF]].concat()
}

#[test]
fn pcap_reads_the_same_in_every_byte_order_resolution_and_link() {
    let links = [
        (ETHERNET | 0x2400_0000, with_fcs as fn(&[u8]) -> Vec<u8>, false, false, 2),
        (113, cooked_v1, true, false, 2),
        (276, cooked_v2, false, true, 2),
        (101, raw, true, true, 0),
    ];
    for (link, convert, big_endian, nanoseconds, peer_mac) in links {
        let convert = |record: Record| Record::at(record.timestamp_ns - EPOCH_NS, convert(&record.bytes));
        let records: Vec<_> = traffic().into_iter().map(convert).collect();
        let replay = Replay::bytes(&Pcap { big_endian, nanoseconds, link }.file(&records), &[]);
        assert_eq!(replay.columns("frames.csv", &FRAME_COLUMNS), TRAFFIC, "link {link}");
        let cnps: Vec<_> = replay.cnps().iter().map(|(time_ns, cnp)| (*time_ns, cnp.dst_mac[5])).collect();
        assert_eq!(cnps, [(100 * US, peer_mac)], "link {link}");
    }
}

#[test]
fn pcapng_sections_and_interfaces_each_have_their_own_order_link_and_clock() {
    let [data, marked, cnp, _] = &traffic()[..] else { unreachable!() };
    let epoch_s = EPOCH_NS / 1_000_000_000;
    let first = (Section::new(false).interface(228, 0).interface_with_clock(229, 9, epoch_s))
        .packet(0, EPOCH_NS / US, &raw(&data.bytes))
        .block(0x1234, &[], b"a block of an unknown type")
        .packet(1, 1_234, &raw(&marked.bytes));
    let second = (Section::new(true).interface_with_clock(276, 0x80 | 10, epoch_s + 2).interface(105, 0))
        .packet(0, 512, &cooked_v2(&cnp.bytes));
    let third = Section::new(false).interface(ETHERNET, 55).simple_packet(&data.clone().snapped(55));
    let replay = Replay::bytes(&[first.bytes, second.bytes, third.bytes].concat(), &[]);
    assert_eq!(
        replay.columns("frames.csv", &FRAME_COLUMNS),
        ["1 0 data 17", "2 1234 marked 18", "3 2500000000 cnp 17", "4 2500000000 data 17 icrc_unchecked"]
    );
    replay.assert_says("1 frame without a timestamp");
}

#[test]
fn frame_snapped_after_its_bth_keeps_its_verdict_and_acts() {
    let to = connection((1, 17), (2, 23));
    let marked = Packet::to(&to).payload(200).marked().bytes();
    let records = [
        Record::at(0, marked.clone()).snapped(54),
        Record::at(0, marked.clone()).snapped(marked.len() - 1),
        Record::at(0, Packet::to(&to).cnp().bytes()).snapped(60),
        Record::at(0, with_fcs(&marked)).snapped(marked.len()),
        Record::at(0, marked[..marked.len() - 1].to_vec()).snapped(96),
        Record::at(0, Packet::to(&to).cnp().payload(12).bytes()).snapped(54),
        Record::at(0, Packet { dst_port: 53, ..Packet::to(&to) }.bytes()).snapped(40),
        Record::at(0, marked.clone()).snapped(53),
        Record::at(0, marked.clone()).snapped(30),
        Record::at(0, marked).snapped(0),
    ];
    let replay = Replay::records(&records, &[]);
    assert_eq!(
        replay.columns("frames.csv", &["verdict", "reason"]),
        [
            "marked icrc_unchecked",
            "marked icrc_unchecked",
            "cnp icrc_unchecked",
            "marked",
            "dropped truncated",
            "dropped short_cnp",
            "ignored not_rocev2",
            "dropped cut_before_bth",
            "ignored cut_before_bth",
            "ignored cut_before_bth",
        ]
    );
    assert_eq!(replay.columns("qps.csv", &["cnps_sent", "least_rate_kbps"]), ["2 5000000"]);
    replay.assert_says("3 frames cut by the snap length after the BTH: the ICRC is unchecked");
    replay.assert_says("3 frames cut by the snap length before");
}

#[test]
fn time_holds_for_reordered_frames_and_runs_on_after_a_clock_is_set_back() {
    let hour_us = 3_600_000_000;
    let marked = Packet::to(&connection((1, 17), (2, 23))).marked().bytes();
    let times_us = [hour_us, hour_us + 100, hour_us + 90, hour_us + 200, 0, 300];
    let replay = Replay::records(&times_us.map(|time_us| Record::at(time_us * US, marked.clone())), &[]);
    assert_eq!(
        replay.columns("frames.csv", &["time_ns"]),
        ["0", "100000", "100000", "200000", "200000", "500000"]
    );
    assert_eq!(replay.cnps().last().unwrap().0, 300 * US);
    replay.assert_says("2 frames with a timestamp that goes backwards");
}

#[test]
fn file_cut_in_mid_record_gives_the_frames_before_the_cut() {
    let section = Section::new(false).interface(ETHERNET, 0);
    let pcapng = traffic()
        .iter()
        .fold(section, |section, record| section.packet(0, record.timestamp_ns / US, &record.bytes));
    let pcap = Pcap::default().file(&traffic());
    let in_header = pcap.len() - traffic()[3].bytes.len() - 11;
    for file in [&pcap[..pcap.len() - 1], &pcap[..in_header], &pcapng.bytes[..pcapng.bytes.len() - 9]] {
        let replay = Replay::bytes(file, &["--tail", "0"]);
        assert_eq!(replay.columns("frames.csv", &FRAME_COLUMNS), TRAFFIC[..3]);
        replay.assert_says("warning: traffic.cap: the file is truncated");
    }
}

#[test]
fn capture_without_frames_gives_empty_results() {
    let replay = Replay::records(&[], &[]);
    let frames = std::fs::read_to_string(replay.dir.path().join("out/frames.csv")).unwrap();
    assert_eq!(frames, "frame,verdict,reason,dest_qp,time_ns,src,dst\n");
    assert!(replay.cnps().is_empty() && replay.stdout.contains("no QPs"));
}
