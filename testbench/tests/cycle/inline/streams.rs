//! Frames that are not held.

use super::*;
use rnic_cc::registers::{CNP_WINDOW_NS, RX_CNP, TX_DATA};
use rnic_cc_testbench::inline::multipath_build;
use rnic_cc_testbench::inline::stimulus::exercise;
use rnic_cc_testbench::random;

#[test]
fn frames_of_any_length_pass_back_to_back_at_a_beat_a_clock_and_within_16_clocks() -> Result<()> {
    for (width, most_clocks) in [(512, 16), (64, 25)] {
        let mut bench = InlineBench::new(build(8, width, |_| ()))?;
        let connections =
            [0, 1, 2, 3].map(|seed| random::connection(&mut random::seeded(seed), 7 + seed as u32));
        connections.iter().try_for_each(|on| exchange(&mut bench, on, 0))?;
        bench.to_mac.clear();
        bench.to_stack.clear();
        let mut beats = 0;
        for number in 0..600 {
            let on = &connections[number / 8 % 4];
            let (psn, bytes) = (1 + number as u32, if number < 200 { 0 } else { number * 7 % 330 });
            let mut frames = [Packet::from_local(on), Packet::to(on)]
                .map(|from| rc::request(from, psn, bytes, false).bytes());
            if number % 50 < 20 {
                frames = [(); 2].map(|()| vec![number as u8; 1 + number * 3 % 140]);
            }
            beats += frames[0].len().div_ceil(width / 8) as u64;
            let [out, back] = frames;
            bench.from_stack.push(out);
            bench.from_mac.push(back);
        }
        bench.drain()?;
        assert_eq!(bench.read(TX_DATA)?, 360);
        for frames in [&bench.to_mac, &bench.to_stack] {
            let added = frames.iter().map(|frame| frame.left[0] - frame.entered.unwrap()).max().unwrap();
            println!("{width} bits: at most {added} clocks");
            assert!(added <= most_clocks, "{added} clocks at {width} bits");
            assert!(frames[599].left[1] - frames[0].entered.unwrap() < beats + most_clocks);
        }
    }
    Ok(())
}

/// The scoreboard works each checksum out anew. These identifications take it through every carry.
#[test]
fn ect_is_set_in_data_alone_and_every_checksum_is_mended() -> Result<()> {
    let (mut bench, on) = (bench(2)?, to_peer(1));
    let packet = |ip_id| Packet { ip_id, ..rc::request(Packet::from_local(&on), 0, 0, false) };
    let checksum = |ip_id| u16::from_be_bytes([packet(ip_id).bytes()[24], packet(ip_id).bytes()[25]]);
    (-4..=4).for_each(|step| bench.from_stack.push(packet(checksum(0).wrapping_add_signed(step)).bytes()));
    for traffic_class in [1, 3] {
        bench.from_stack.push(Packet { traffic_class, ..packet(0) }.bytes());
    }
    bench.from_stack.push(rc::ack(Packet::from_local(&on), 0).bytes());
    bench.from_stack.push(Packet { dst_port: 53, ..packet(0) }.bytes());
    bench.drain()?;
    assert_eq!(
        Vec::from_iter(bench.to_mac.iter().map(|frame| frame.bytes[15] & 3)),
        [2, 2, 2, 2, 2, 2, 2, 2, 2, 1, 3, 0, 0]
    );
    Ok(())
}

#[test]
fn a_cnp_leaves_between_frames_ahead_of_those_that_wait_and_one_that_arrives_is_removed() -> Result<()> {
    for width in [64, 512] {
        let (mut bench, on) = (InlineBench::new(build(2, width, |_| ()))?, to_peer(1));
        bench.write(CNP_WINDOW_NS, 0)?;
        respond(&mut bench, &on, 5)?;
        bench.to_mac.clear();
        bench.to_stack.clear();
        (0..12).for_each(|_| bench.from_stack.push(vec![0xAA; 1_000]));
        bench.run(40)?;
        bench.stalls = 1.0;
        bench.from_mac.push(rc::request(Packet::to(&on), 6, 0, false).marked().bytes());
        bench.from_mac.push(Packet::to(&to_peer(9)).cnp().bytes());
        bench.run(100)?;
        let before = bench.to_mac.len();
        bench.stalls = 0.0;
        bench.drain()?;
        assert_eq!(bench.to_mac.iter().position(|frame| frame.entered.is_none()), Some(before + 1));
        assert_eq!((bench.to_stack.len(), bench.read(RX_CNP)?), (1, 1));
    }
    Ok(())
}

#[test]
fn random_traffic_loses_changes_and_reorders_nothing() -> Result<()> {
    let swift = words("swift", &[]);
    let multipath = words(paths::PROGRAM, &[]);
    for (seed, (build, clocks)) in (0..).zip([
        (build(4, 512, |inline| inline.buffer_bytes = 16 << 10), 45_000),
        (build(8, 64, |inline| inline.buffer_bytes = 16 << 10), 45_000),
        (build(128, 256, |_| ()), 15_000),
        (build(8, 1024, |_| ()), 15_000),
        (build(4, 128, |inline| inline.buffer_bytes = 0), 15_000),
        (build(8, 512, |inline| inline.program = swift), 45_000),
        (multipath_build(8, 256, |inline| inline.program = multipath).with_hints(), 45_000),
    ]) {
        let held = exercise(&mut InlineBench::new(build)?, build, seed, clocks)?;
        assert_eq!(held > 0, build.inline().unwrap().buffer_bytes > 0, "{build:?}");
    }
    Ok(())
}
