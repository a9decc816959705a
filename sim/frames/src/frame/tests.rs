use super::*;
use crate::capture::{self, shared};
use rnic_cc::ports::Verdict;

fn connection(local_ip: &str, peer_ip: &str, tags: &[u32]) -> Connection {
    Connection {
        qp: 0x12_3456,
        peer_qp: 280,
        traffic_class: 0x6A,
        pkey: 0xFFFF,
        local_mac: [0x7C, 0xFE, 0x90, 0x64, 0x3B, 0x32],
        peer_mac: [0xE4, 0x1D, 0x2D, 0xAB, 0x2B, 0xC2],
        local_ip: local_ip.parse().unwrap(),
        peer_ip: peer_ip.parse().unwrap(),
        tags: tags.to_vec(),
    }
}

#[test]
fn real_frames_decode_to_their_listed_fields() {
    let Some(captures) = shared::path("captures") else { return };
    let rows = shared::rows(&captures.join("frames.csv")).unwrap();
    assert!(rows.len() > 100);
    for row in rows {
        let frames = capture::frames(&captures.join(&row["file"])).unwrap();
        let decoded = decode(&frames[row["frame"].parse::<usize>().unwrap() - 1], false);
        if row["is_rocev2"] == "0" {
            assert_eq!(decoded.verdict, Verdict::Ignored, "{row:?}");
            continue;
        }
        let header = decoded.header.unwrap();
        for (column, value) in [
            ("dscp", (header.traffic_class >> 2).to_string()),
            ("ecn", (header.traffic_class & 3).to_string()),
            ("src_ip", header.src_ip.to_string()),
            ("dst_ip", header.dst_ip.to_string()),
            ("udp_sport", header.src_port.to_string()),
            ("opcode", header.opcode.to_string()),
            ("dest_qp", header.qp.to_string()),
            ("psn", header.psn.to_string()),
        ] {
            assert_eq!(value, row[column], "{column} of {row:?}");
        }
    }
}

#[test]
fn edge_cases_get_their_listed_verdicts() {
    let Some(captures) = shared::path("captures") else { return };
    let rows = shared::rows(&captures.join("edge-cases.csv")).unwrap();
    let frames = capture::frames(&captures.join("edge-cases.pcap")).unwrap();
    assert_eq!(rows.len(), frames.len());
    for (row, frame) in rows.iter().zip(&frames) {
        let expected = match (row["verdict"].as_str(), row["case"].split_once(": ").unwrap().1) {
            ("data", _) => Verdict::Data,
            ("marked", _) => Verdict::Marked,
            ("cnp", _) => Verdict::Cnp,
            ("ignored" | "ignored|dropped", _) => Verdict::Ignored,
            (_, "short cnp") => Verdict::ShortCnp,
            (_, "shorter than its ip length") => Verdict::Truncated,
            (_, "udp length too long") => Verdict::BadLength,
            _ => Verdict::BadIcrc,
        };
        assert_eq!(decode(frame, false).verdict, expected, "{row:?}");
    }
}

#[test]
fn built_cnp_equals_the_connectx_4_lx_one() {
    let Some(path) = shared::path("captures/connectx4lx-cnp.pcap") else { return };
    let mut setup = Setup::at_reset();
    setup.cnp_ip_id = 0x718C.into();
    assert_eq!(
        [cnp_from(&connection("10.0.17.1", "10.0.18.1", &[]), &setup)],
        *capture::frames(&path).unwrap()
    );
}

#[test]
fn built_frames_decode_to_their_connection_and_no_prefix_passes() {
    let tags = [0x88A8_0005, 0x8100_6064];
    for (local, peer, cnp_bytes) in [("192.0.2.1", "192.0.2.2", 74), ("2001:db8::1", "2001:db8::2", 94)] {
        for count in 0..=2 {
            let to = connection(local, peer, &tags[..count]);
            assert_eq!(Packet::to(&to).cnp().bytes().len(), cnp_bytes + 4 * count);
            let frame = Packet::to(&to).payload(33).marked().bytes();
            let header = decode(&frame, true).header.unwrap();
            assert_eq!((header.dst_ip, header.qp, header.traffic_class), (to.local_ip, to.qp, 0x6B));
            assert_eq!((header.src_mac, header.tags), (to.peer_mac, to.tags));
            assert!((0..frame.len()).all(|bytes| decode(&frame[..bytes], false).header.is_none()));
        }
    }
}

#[test]
fn clear_df_is_a_fault_only_when_df_is_required() {
    let frame =
        Packet { dont_fragment: false, ..Packet::to(&connection("192.0.2.1", "192.0.2.2", &[])) }.bytes();
    assert_eq!(decode(&frame, false).verdict, Verdict::Data);
    assert_eq!(decode(&frame, true).verdict, Verdict::BadHeader);
}
