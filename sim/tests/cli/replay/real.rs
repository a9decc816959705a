//! The captures in `../shared`.

use super::*;

fn replay(capture: &Path, width: &str) -> Replay {
    Replay::attempt(TempDir::new().unwrap(), capture, &["--width", width]).success()
}

#[test]
fn every_real_frame_gets_its_verdict_and_every_qp_its_peer_at_both_widths() {
    let Some(captures) = shared::path("captures") else { return };
    let listed = shared::rows(&captures.join("frames.csv")).unwrap();
    let verdict = |row: &BTreeMap<String, String>| match (&*row["is_rocev2"], &*row["opcode"]) {
        ("0", _) => format!("{} ignored", row["frame"]),
        (_, "129") => format!("{} cnp {}", row["frame"], row["dest_qp"]),
        _ => format!("{} data {}", row["frame"], row["dest_qp"]),
    };
    for (file, pairs) in [
        ("connectx4lx-cnp.pcap", &["280 280 assumed"][..]),
        ("huawei-rc.pcap", &["72 69 psn", "69 72 psn"]),
        ("soft-roce.pcap", &["1 1 datagram", "1 1 datagram", "17 17 psn", "17 17 psn"]),
        ("soft-roce-arp.pcap", &["1 1 datagram", "1 1 datagram", "17 23 psn", "23 17 psn"]),
    ] {
        let expected: Vec<_> = listed.iter().filter(|row| row["file"] == file).map(verdict).collect();
        for width in ["64", "512"] {
            let replay = replay(&captures.join(file), width);
            assert_eq!(
                replay.columns("frames.csv", &["frame", "verdict", "dest_qp"]),
                expected,
                "{file}, {width}"
            );
            assert_eq!(replay.columns("qps.csv", &["qp", "peer_qp", "paired_by"]), pairs, "{file}, {width}");
        }
    }
}

#[test]
fn every_edge_case_gets_its_verdict_at_both_widths() {
    let Some(captures) = shared::path("captures") else { return };
    let listed = shared::rows(&captures.join("edge-cases.csv")).unwrap();
    for width in ["64", "512"] {
        let verdicts = replay(&captures.join("edge-cases.pcap"), width).columns("frames.csv", &["verdict"]);
        assert_eq!(verdicts.len(), listed.len());
        for (verdict, row) in verdicts.iter().zip(&listed) {
            assert!(
                row["verdict"].split('|').any(|allowed| allowed == verdict),
                "{verdict} at {width}: {row:?}"
            );
        }
    }
}
