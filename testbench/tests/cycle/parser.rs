//! The receive tap. The bench compares each verdict with the software decoder's as well.

use crate::support::*;
use anyhow::Result;
use rand::Rng;
use rnic_cc::Build;
use rnic_cc::ports::{Cause, Verdict};
use rnic_cc::registers::*;
use rnic_cc_frames::capture::{self, shared};
use rnic_cc_frames::frame::{self, Packet};
use rnic_cc_model::nic::Connection;
use rnic_cc_testbench::{devices, random};
use std::path::Path;

/// A frame, the verdicts that its listing allows, and its destination QP if that is listed.
type Listed = (Vec<u8>, String, Option<u64>);

fn listed_frames(captures: &Path) -> Result<Vec<Listed>> {
    let mut listed = Vec::new();
    for row in shared::rows(&captures.join("frames.csv"))? {
        let frame =
            capture::frames(&captures.join(&row["file"]))?.swap_remove(row["frame"].parse::<usize>()? - 1);
        let verdict =
            match [&row["is_rocev2"], &row["icrc_ok"], &row["opcode"], &row["ecn"]].map(String::as_str) {
                ["0", ..] => "ignored",
                [_, "0", ..] => "dropped",
                [_, _, "129", _] => "cnp",
                [.., "3"] => "marked",
                _ => "data",
            };
        listed.push((frame, verdict.into(), row["dest_qp"].parse().ok()));
    }
    let rows = shared::rows(&captures.join("edge-cases.csv"))?;
    let frames = capture::frames(&captures.join("edge-cases.pcap"))?;
    assert_eq!((listed.len(), rows.len()), (152, frames.len()));
    listed.extend(frames.into_iter().zip(rows).map(|(frame, row)| (frame, row["verdict"].clone(), None)));
    Ok(listed)
}

#[test]
fn every_captured_frame_gets_its_listed_verdict_at_every_width() -> Result<()> {
    let Some(captures) = shared::path("captures") else { return Ok(()) };
    let listed = listed_frames(&captures)?;
    for width in Build::WIDTHS {
        let mut nic = devices::full_driver(build(QPS, width), paper(&[]))?;
        for (index, (frame, allowed, qp)) in listed.iter().enumerate() {
            let parsed = nic.receive(frame)?;
            let name = format!("{:?}", parsed.verdict).to_lowercase();
            let name = if parsed.verdict > Verdict::Ignored { "dropped" } else { &name };
            let right =
                allowed.split('|').any(|verdict| verdict == name) && qp.is_none_or(|qp| parsed.qp == qp);
            assert!(right, "frame {index} at {width} bits: {parsed:?}, not {allowed} for {qp:?}");
        }
    }
    Ok(())
}

#[test]
fn captured_frames_keep_their_verdicts_back_to_back_and_with_gaps() -> Result<()> {
    let Some(captures) = shared::path("captures") else { return Ok(()) };
    let listed = listed_frames(&captures)?;
    for width in Build::WIDTHS {
        let mut bench = full_bench(width, &[], &[])?;
        for stall in [0.0, 0.25] {
            bench.stall(stall, 1);
            listed.iter().for_each(|(frame, ..)| bench.receive(frame.clone()));
            bench.audit()?;
        }
        assert_eq!(bench.ports.arrivals.len(), 2 * listed.len());
    }
    Ok(())
}

#[test]
fn damaged_frames_get_the_software_decoders_verdict() -> Result<()> {
    for width in Build::WIDTHS {
        let rng = &mut random::seeded(width as u64);
        let mut bench = full_bench(width, &[], &[])?;
        for (require_df, stall) in [(0, 0.0), (1, 0.2)] {
            bench.write(REQUIRE_DF, require_df)?;
            bench.stall(stall, 2);
            for _ in 0..3_000 {
                let qp = rng.random_range(0..1 << 24);
                let connection = random::connection(rng, qp);
                let packet = random::packet(rng, &connection);
                let frame = random::damaged(rng, packet);
                if rng.random_ratio(1, 16) { bench.receive_spoilt(frame) } else { bench.receive(frame) }
            }
            bench.audit()?;
        }
        for verdict in Verdict::ALL {
            assert!(bench.ports.arrivals.iter().any(|arrival| arrival.what == *verdict), "no {verdict:?}");
        }
    }
    Ok(())
}

/// IPv4 and IPv6, with no, one and two tags.
fn header_shapes() -> impl Iterator<Item = Connection> {
    let tagged = |count| Connection { tags: [0x88A8_0005, 0x8100_6007][..count].to_vec(), ..connection(1) };
    (0..=2).flat_map(move |count| [tagged(count), over_ipv6(tagged(count))])
}

#[test]
fn frames_may_end_on_any_byte_of_a_beat() -> Result<()> {
    for width in Build::WIDTHS {
        let mut bench = full_bench(width, &[], &[])?;
        bench.stall(0.01, 3);
        let mut good = 0;
        for connection in header_shapes() {
            for payload in 0..=width / 8 {
                let frame = Packet::to(&connection).marked().payload(payload).bytes();
                bench.receive([&frame[..], &[0xA5; 4]].concat());
                bench.receive(frame);
                good += 2;
            }
            let frame = cnp(&connection);
            (0..frame.len()).for_each(|bytes| bench.receive(frame[..bytes].to_vec()));
        }
        bench.audit()?;
        assert_eq!(counts(&mut bench, [RX_MARKED, RX_CNP]), [good, 0]);
    }
    Ok(())
}

#[test]
fn longest_datagram_is_checked_and_a_longer_frame_does_no_harm() -> Result<()> {
    let mut bench = full_bench(512, &[], &[])?;
    bench.receive(Packet::to(&connection(1)).payload(65_535 - 44).bytes());
    bench.receive(Packet::to(&over_ipv6(connection(1))).payload(65_535 - 24).bytes());
    // Whatever follows a datagram is padding, even if it looks like a frame.
    bench.receive([marked(&connection(1)), vec![0; (1 << 17) - 58], cnp(&connection(1))].concat());
    bench.audit()?;
    assert_eq!(counts(&mut bench, [RX_DATA, RX_MARKED, RX_CNP]), [2, 1, 0]);
    Ok(())
}

#[test]
fn malformed_cnps_are_counted_by_cause_and_change_no_rate() -> Result<()> {
    let to = connection(1);
    let edited = |offset: usize, flip: u8| {
        let mut frame = cnp(&to);
        frame[offset] ^= flip;
        frame::seal(&mut frame);
        frame
    };
    let mut wrong_icrc = cnp(&to);
    wrong_icrc[73] ^= 0x80;
    let faults = [
        (RX_IGNORED, edited(37, 1)),
        (RX_BAD_HEADER, edited(14, 0x20)),
        (RX_TRUNCATED, cnp(&to)[..73].to_vec()),
        (RX_BAD_LENGTH, edited(39, 4)),
        (RX_SHORT_CNP, Packet::to(&to).cnp().payload(15).bytes()),
        (RX_BAD_ICRC, wrong_icrc),
    ];
    for width in Build::WIDTHS {
        let mut bench = full_bench(width, &[], std::slice::from_ref(&to))?;
        for (counter, frame) in &faults {
            bench.receive(frame.clone());
            bench.settle()?;
            assert_eq!(bench.read(*counter)?, 1, "{}", counter.name);
        }
        bench.receive_spoilt(cnp(&to));
        bench.receive_spoilt(marked(&to));
        bench.audit()?;
        assert_eq!((bench.read(RX_MAC_ERROR)?, bench.changes(1, Cause::Cut).len()), (2, 0));
        bench.receive(Packet::to(&to).marked().cnp().bytes());
        bench.audit()?;
        assert_eq!(bench.changes(1, Cause::Cut).len(), 1);
        assert!(answered(&bench).is_empty(), "a CNP is never answered with a CNP");
    }
    Ok(())
}

#[test]
fn short_marked_frames_and_cnps_back_to_back_all_count() -> Result<()> {
    for width in [64, 128, 256, 512] {
        let connections: Vec<_> = (0..QPS).map(connection).collect();
        let mut bench = full_bench(width, &[], &connections)?;
        let two_beats = |to: &Connection| Packet::to(to).marked().payload(7).bytes();
        for frame in [two_beats, cnp] {
            connections.iter().cycle().take(320).for_each(|to| bench.receive(frame(to)));
        }
        bench.audit()?;
        assert_eq!(counts(&mut bench, [MARKS_ACCEPTED, CNPS_ACCEPTED]), [320, 320]);
    }
    Ok(())
}

#[test]
fn marks_lost_to_a_marked_frame_on_every_clock_are_counted() -> Result<()> {
    let connections: Vec<_> = (0..QPS).map(connection).collect();
    let mut bench = full_bench(512, &[(CNP_WINDOW_NS, 1_000)], &connections)?;
    connections.iter().cycle().take(1_000).for_each(|to| bench.receive(marked(to)));
    bench.audit()?;
    // Each CNP takes two slots from the marks: its turn, and the end of its window.
    let [lost, answered] = counts(&mut bench, [MARKS_OVERRUN, MARKS_ANSWERED]);
    assert!((1..=2 * answered).contains(&lost), "{lost} marks were lost for {answered} CNPs");
    Ok(())
}
