//! Captures as switches and collectors take them. Tunnels are laid out from their RFCs and drafts.

use super::writer::{ETHERNET, Section};
use super::*;
use flate2::{Compression, write::GzEncoder};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::io::Write;

const MODEL: [&str; 2] = ["--nic", "model"];
const VERDICTS: [&str; 5] = ["data", "marked", "data", "data", "cnp"];

fn traffic() -> Vec<Record> {
    let ends = connection((1, 17), (2, 23));
    let data = |psn| Packet { psn, ..Packet::to(&ends) }.payload(400);
    let back = Packet { psn: 2, ..Packet::from_local(&ends) };
    spaced(&[data(0), data(1).marked(), data(2), ack(back.clone()), back.cnp()])
}

fn changed(change: impl Fn(&[u8]) -> Vec<u8>) -> Vec<Record> {
    traffic().iter().map(|record| Record::at(record.timestamp_ns - EPOCH_NS, change(&record.bytes))).collect()
}

fn ipv4(protocol: u8, payload: &[u8]) -> Vec<u8> {
    let [high, low] = (20 + payload.len() as u16).to_be_bytes();
    [
        &[2; 12][..],
        &[8, 0, 0x45, 0, high, low, 0, 0, 0, 0, 64, protocol, 0, 0, 10, 0, 0, 1, 10, 0, 0, 2],
        payload,
    ]
    .concat()
}

fn gre(header: &[u8], payload: &[u8]) -> Vec<u8> {
    ipv4(47, &[header, payload].concat())
}

fn udp(port: u16, header: &[u8], payload: &[u8]) -> Vec<u8> {
    let length = (8 + header.len() + payload.len()) as u16;
    ipv4(17, &[&[0xC0, 0][..], &port.to_be_bytes(), &length.to_be_bytes(), &[0, 0], header, payload].concat())
}

const ERSPAN_II: [u8; 16] = [0x10, 0, 0x88, 0xBE, 0, 0, 0, 1, 0x10, 0, 0, 1, 0, 0, 0, 0];
const VXLAN: [u8; 8] = [8, 0, 0, 0, 0, 0, 9, 0];
type Wrap = fn(&[u8]) -> Vec<u8>;
const TUNNELS: [Wrap; 11] = [
    |frame| gre(&[0, 0, 0x88, 0xBE], frame),
    |frame| gre(&ERSPAN_II, frame),
    |frame| gre(&[0x10, 0, 0x22, 0xEB, 0, 0, 0, 1, 0x20, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0], frame),
    |frame| gre(&[0, 0, 0x22, 0xEB, 0x20, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 1, 9, 9, 9, 9, 9, 9, 9, 9], frame),
    |frame| gre(&[0xA0, 0, 0x65, 0x58, 0, 0, 0, 0, 0, 0, 0, 7], frame),
    |frame| gre(&[0, 0, 0x89, 0x49], frame),
    |frame| gre(&[0, 0, 8, 0], &frame[14..]),
    |frame| udp(4_789, &VXLAN, frame),
    |frame| udp(6_081, &[1, 0, 0x65, 0x58, 0, 0, 9, 0, 1, 1, 1, 0], frame),
    |frame| gre(&ERSPAN_II, &udp(4_789, &VXLAN, frame)),
    |frame| {
        let [high, low] = (16 + frame.len() as u16).to_be_bytes();
        let tagged_ipv6 = [0x81, 0, 0, 5, 0x86, 0xDD, 0x60, 0, 0, 0, high, low, 47, 64];
        [&[2; 12][..], &tagged_ipv6, &[1; 32], &ERSPAN_II, frame].concat()
    },
];

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn frames_in_every_tunnel_replay_as_they_do_bare() {
    let bare = Replay::records(&traffic(), &MODEL);
    assert_eq!(bare.columns("frames.csv", &["verdict"]), VERDICTS);
    for (index, wrap) in TUNNELS.into_iter().enumerate() {
        let replay = Replay::records(&changed(wrap), &MODEL);
        assert!(["frames.csv", "qps.csv"].iter().all(|file| replay.read(file) == bare.read(file)), "{index}");
    }
}

#[test]
fn frames_that_a_switch_cut_keep_their_verdicts() {
    let cut: Wrap = |frame| frame[..frame.len().min(128)].to_vec();
    for records in [changed(cut), changed(|frame| gre(&ERSPAN_II, &cut(frame)))] {
        let replay = Replay::records(&records, &MODEL);
        assert_eq!(replay.columns("frames.csv", &["verdict"]), VERDICTS);
        replay.assert_says("3 frames cut, as by a switch that mirrors only 128 bytes");
    }
}

#[test]
fn wrong_icrcs_bring_a_hint_and_can_be_ignored() {
    let records = changed(|frame| [&frame[..frame.len() - 4], &[0; 4]].concat());
    Replay::records(&records, &MODEL).assert_says(
        "5 frames with a wrong ICRC: if a mirror or a generator changed them, add --ignore-icrc",
    );
    assert_eq!(Replay::records(&records, &["--ignore-icrc"]).columns("frames.csv", &["verdict"]), VERDICTS);
}

#[test]
fn a_frame_that_comes_twice_counts_once_with_the_mark_of_either_copy() {
    let twice = traffic().into_iter().flat_map(|record| {
        let mut before_the_queue = record.clone();
        before_the_queue.bytes[15] &= !1;
        [before_the_queue, Record { timestamp_ns: record.timestamp_ns + 20 * US, ..record }]
    });
    let (twice, columns) = (Vec::from_iter(twice), ["frames", "marked", "cnps_received", "least_rate_kbps"]);
    let replay = Replay::records(&twice, &MODEL);
    assert_eq!(replay.columns("qps.csv", &columns), ["3 1 0 10000000", "2 0 1 5000000"]);
    replay.assert_says("5 frames taken for a mirror's duplicates");
    let kept = Replay::records(&twice, &["--nic", "model", "--duplicates", "keep"]);
    assert_eq!(kept.columns("qps.csv", &columns), ["6 1 0 10000000", "4 0 2 2500000"]);
}

#[test]
fn a_reused_qpn_answers_its_new_peer() {
    let life = |start_us: u64, ends: Connection, first_psn: u32| {
        (0..2).flat_map(move |index| {
            let (psn, at_ns) = (first_psn + index, (start_us + 100 * u64::from(index)) * US);
            let (request, response) =
                (Packet { psn, ..Packet::to(&ends) }, Packet { psn, ..Packet::from_local(&ends) });
            [Record::at(at_ns, request.marked().bytes()), Record::at(at_ns + US, ack(response).bytes())]
        })
    };
    let lives = [(0, (2, 23), 500), (5_000, (2, 23), 502), (9_000, (2, 99), 0), (20_000, (3, 23), 0)];
    let records = Vec::from_iter(
        lives.into_iter().flat_map(|(at_us, peer, psn)| life(at_us, connection((1, 17), peer), psn)),
    );
    let replay = Replay::records(&records, &MODEL);
    let peers = Vec::from_iter(replay.cnps().iter().map(|(_, cnp)| (cnp.dst_mac[5], cnp.qp)));
    assert_eq!(peers, [[(2, 23); 2], [(2, 23); 2], [(2, 99); 2], [(3, 23); 2]].concat());
    replay.assert_says("a QPN is used again for a new connection 2 times");
}

#[test]
fn gzip_other_links_and_picoseconds_are_read() {
    let pcap = Pcap::default().file(&traffic());
    let two_members = [gzip(&pcap[..10]), gzip(&pcap[10..])].concat();
    assert_eq!(Replay::bytes(&two_members, &MODEL).columns("frames.csv", &["verdict"]), VERDICTS);
    let section =
        Section::new(true).interface(0, 0).interface_with_clock(ETHERNET, 12, EPOCH_NS / 1_000_000_000);
    let frame = &traffic()[1].bytes;
    let section = section.packet(0, 5, &[2, 0, 0, 0]).packet(1, 1_000, frame).packet(1, 7_001_999, frame);
    let replay = Replay::bytes(&section.bytes, &MODEL);
    assert_eq!(
        replay.columns("frames.csv", &["time_ns", "verdict", "reason"]),
        ["0 ignored other_link", "0 marked", "7000 marked"]
    );
    assert_eq!(replay.cnps()[0].0, 1);
}

#[test]
fn a_capture_without_roce_says_what_it_holds() {
    let frames =
        [ipv4(6, &[0; 20]), ipv4(6, &[0; 20]), udp(53, &[], &[0; 9]), [&[2; 12][..], &[0x89, 0x15]].concat()];
    let replay = Replay::records(&frames.map(|frame| Record::at(0, frame)), &MODEL);
    replay.assert_says(
        "no frame is RoCEv2 (UDP to port 4791): they are 2 TCP, 1 RoCEv1 (which has no ECN), 1 UDP port 53",
    );
}

#[test]
fn the_captures_that_were_reported_give_their_results() {
    let Some(faults) = shared::path("faults") else { return };
    let replay = |file: &str| Replay::attempt(TempDir::new().unwrap(), &faults.join(file), &MODEL).success();
    for file in ["unwrapped.pcap", "erspan2.pcap", "cut-by-switch.pcap"] {
        assert_eq!(
            replay(file).columns("frames.csv", &["verdict"]),
            ["data", "data", "marked", "data", "data", "cnp"]
        );
    }
    let cnps = replay("qp-reuse.pcap").cnp_frames();
    assert_eq!(
        Vec::from_iter(cnps.iter().map(|cnp| frame::decode(cnp, true).header.unwrap().qp)),
        [[23; 5], [99; 5]].concat()
    );
    assert_eq!(
        replay("mirrored-twice.pcap").read("rates.csv"),
        replay("mirrored-once.pcap").read("rates.csv")
    );
    assert!(replay("loopback-beside.pcapng").columns("frames.csv", &["verdict"]).contains(&"marked".into()));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_damaged_capture_is_read_or_refused_by_name(
        wrap in prop::sample::select(&TUNNELS[..]),
        (is_pcapng, is_gzipped) in any::<(bool, bool)>(),
        damage in prop::collection::vec((any::<prop::sample::Index>(), prop_oneof![Just(0), Just(255), any::<u8>()]), 1..6),
        end in prop::option::weighted(0.2, any::<prop::sample::Index>()),
    ) {
        let records = &changed(wrap)[3..];
        let section = Section::new(false).interface_with_clock(ETHERNET, 9, 0);
        let section = records.iter().fold(section, |section, record| section.packet(0, record.timestamp_ns, &record.bytes));
        let mut file = if is_pcapng { section.bytes } else { Pcap::default().file(records) };
        damage.into_iter().for_each(|(index, byte)| *index.get_mut(&mut file) = byte);
        let mut file = if is_gzipped { gzip(&file) } else { file };
        file.truncate(end.map_or(usize::MAX, |end| end.index(file.len())));
        let dir = TempDir::new().unwrap();
        std::fs::write(dir.path().join("damaged"), file).unwrap();
        match capture::frames(&dir.path().join("damaged")) {
            Ok(frames) => frames.iter().for_each(|bytes| drop(frame::decode(bytes, true))),
            Err(error) => prop_assert!(error.to_string().contains("damaged"), "{error:#}"),
        }
    }
}
