//! What is refused, and how.

use super::writer::{ETHERNET, Section};
use super::*;
use std::fs;

fn marked() -> Record {
    Record::at(0, Packet::to(&connection((1, 17), (2, 23))).marked().bytes())
}

#[track_caller]
fn assert_refused(replay: &Replay, texts: &[&str]) {
    assert!(!replay.succeeded, "{}", replay.stdout);
    texts.iter().for_each(|text| replay.assert_says(text));
    assert_eq!(fs::read_dir(replay.dir.path().join("out")).map_or(0, Iterator::count), 0);
}

#[test]
fn files_that_are_no_captures_are_named() {
    let cut_header = &Pcap::default().file(&[])[..10];
    for (file, cause) in [
        (&b""[..], "empty"),
        (b"\x1F\x8B\x08\x00", "gzip"),
        (b"frame,verdict\n", "not a pcap or pcapng capture"),
        (cut_header, "file header is cut off"),
    ] {
        assert_refused(&Replay::attempt_bytes(file, &[]), &["traffic.cap", cause]);
    }
    for (path, cause) in [(".", "a directory"), ("absent.pcap", "absent.pcap")] {
        assert_refused(&Replay::attempt(TempDir::new().unwrap(), Path::new(path), &[]), &[cause]);
    }
}

#[test]
fn other_link_types_are_named() {
    let wifi = Pcap { link: 105, ..Pcap::default() }.file(&[marked()]);
    assert_refused(&Replay::attempt_bytes(&wifi, &[]), &["traffic.cap", "link type 105 (IEEE802_11)"]);
}

#[test]
fn damaged_records_are_located() {
    let mut pcap = Pcap::default().file(&[marked(), marked()]);
    let second = 24 + 16 + marked().bytes.len();
    pcap[second + 8..second + 12].fill(0xFF);
    let place = format!("frame 2, at byte {second}");
    assert_refused(&Replay::attempt_bytes(&pcap, &[]), &[&place, "claims 4294967295 bytes"]);

    let section = || Section::new(false).interface(ETHERNET, 0);
    let endless = [&section().bytes[..], &[6, 0, 0, 0, 0, 0, 0, 0x70], &[0; 64]].concat();
    assert_refused(
        &Replay::attempt_bytes(&endless, &[]),
        &["frame 1, at byte 48", "claims 1879048192 bytes"],
    );
    for section in [section().packet(1, 0, &marked().bytes), section().packet(0, u64::MAX, &marked().bytes)] {
        assert_refused(&Replay::attempt_bytes(&section.bytes, &[]), &["frame 1, at byte 48"]);
    }
}

#[test]
fn bad_options_are_explained() {
    for (args, cause) in [
        (&["--qp", "17"][..], "write LOCAL=PEER"),
        (&["--qp", "17=0x1000000"], "not a QPN"),
        (&["--qp", "17@host=1"], "not an IP address"),
        (&["--qp", "17=1", "--qp", "0x11=2"], "two peers"),
        (&["--width", "96"], "64, 128, 256, 512 or 1024"),
        (&["--line-rate", "3200Gbps"], "1Mbps to 1.6Tbps"),
    ] {
        assert_refused(&Replay::attempt_bytes(&Pcap::default().file(&[marked()]), args), &[cause]);
    }
}

#[test]
fn captures_past_the_limits_are_refused() {
    let file = |qps: u32, stride: u32| {
        let record =
            |index| Record::at(0, Packet::to(&connection((1, index * stride), (2, 0))).marked().bytes());
        Pcap::default().file(&(0..qps).map(record).collect::<Vec<_>>())
    };
    assert_refused(&Replay::attempt_bytes(&file(1_025, 1_024), &[]), &["limit of 1024 cores", "--nic model"]);
    assert_refused(&Replay::attempt_bytes(&file(65_537, 1), &[]), &["limit of 65536 QPs"]);
}

#[test]
fn results_never_replace_the_capture() {
    let first = Replay::records(&[marked()], &[]);
    let before = first.cnp_frames();
    let second = Replay::attempt(first.dir, Path::new("./out/cnps.pcap"), &[]);
    second.assert_says("choose another --out");
    assert_eq!((before.len(), second.cnp_frames()), (1, before));
}
