//! Rate hints, at both ends and on the wire. The expected values are worked out here from `docs/program/hints.md`.

use crate::pair::{Pair, QPS};
use crate::support::{build, connection, drained, frame_builds, over_ipv6, paper};
use anyhow::{Context, Result};
use rand::Rng;
use rnic_cc::registers::*;
use rnic_cc::{Build, Profile, Role};
use rnic_cc_frames::frame::{Packet, seal};
use rnic_cc_model::hint::Hint;
use rnic_cc_model::nic::{Connection, Effect, Nic};
use rnic_cc_testbench::devices::{event_driver, full_driver};
use rnic_cc_testbench::inline::{self, InlineBench, rc};
use rnic_cc_testbench::random::{self, pick};

const LINE_KBPS: u32 = 100_000_000;
/// A packet of 4,096 bytes: its UDP length, and its time at that rate.
const UDP_BYTES: u16 = 4_120;
const PACKET_NS: u64 = 335;

fn at_100g(changes: &[(Register, u64)]) -> Parameters {
    let mut parameters = Profile::Tuned.parameters_at(u64::from(LINE_KBPS).into());
    for &(register, value) in [(LINE_RATE_KBPS, LINE_KBPS.into())].iter().chain(changes) {
        parameters.set(register, value).unwrap();
    }
    parameters
}

/// The flows take turns to bring a marked packet in each `gap_ns` of `span`. Gives the hint of each CNP.
fn marks(nic: &mut impl Nic, flows: u32, gap_ns: u64, span: std::ops::Range<u64>) -> Result<Vec<Hint>> {
    for (now_ns, qp) in span.step_by(gap_ns as usize).zip((0..flows).cycle()) {
        nic.advance(now_ns)?;
        nic.marked_packet(qp, UDP_BYTES)?;
    }
    let hint = |effect| if let Effect::Cnp(frame) = effect { Some(Hint::of(&frame)) } else { None };
    Ok(drained(nic).into_iter().filter_map(|output| hint(output.effect)).collect())
}

/// The time, the rate and the target of each change.
fn rates(nic: &mut impl Nic) -> Vec<(u64, u32, u32)> {
    let changes = drained(nic).into_iter().filter_map(|output| match output.effect {
        Effect::Rate(change) => Some((output.at_ns, change.rate_kbps, change.target_kbps)),
        _ => None,
    });
    changes.collect()
}

#[test]
fn a_receiver_hints_at_the_share_of_the_flows_that_fill_its_link_and_only_while_they_do() -> Result<()> {
    let mut nic = event_driver(build(128, 64).with_hints(), at_100g(&[(CNP_INTERVAL_NS, 250)]))?;
    (0..100).try_for_each(|qp| nic.start(&connection(qp)))?;
    for (flows, from_ns) in [(100, 0), (5, 1_000_000)] {
        let hints = marks(&mut nic, flows, PACKET_NS, from_ns..from_ns + 80_000)?;
        assert_eq!(hints[0], Hint::default(), "the link was not known to be full");
        let (last, divisor) = (hints[hints.len() - 1], flows + flows / 64);
        let share = f64::from(last.share_kbps().unwrap()) * f64::from(divisor) / f64::from(LINE_KBPS);
        assert!((0.984..=1.0).contains(&share), "{share} of the share of {flows} flows");
        let waits = 2_048.0 * 2_f64.powi(last.wait_code().into()) / f64::from(divisor * 250).max(2_048.0);
        assert!((0.5..=2.0).contains(&waits), "{waits} of a round of CNPs");
        nic.advance(from_ns + 900_000)?;
        drained(&mut nic);
    }
    // Behind a link of half the rate, the same flows are congested elsewhere.
    let hints = marks(&mut nic, 100, 2 * PACKET_NS, 2_000_000..2_150_000)?;
    assert!(hints.len() > 100 && hints.iter().all(|&hint| hint == Hint::default()));
    Ok(())
}

#[test]
fn an_incast_is_counted_whole_after_many_lone_marks() -> Result<()> {
    let mut nic = event_driver(build(128, 64).with_hints(), at_100g(&[]))?;
    (0..32).try_for_each(|qp| nic.start(&connection(qp)))?;
    // Each lone mark takes a spell's number. Both incasts come where a number of 8 bits would mislead.
    for from_ns in [0, 10_000_000] {
        marks(&mut nic, 1, 20_000, from_ns..from_ns + 255 * 20_000)?;
        let hints = marks(&mut nic, 32, PACKET_NS, from_ns + 6_000_000..from_ns + 6_080_000)?;
        assert_eq!(hints.last().and_then(|hint| hint.share_kbps()), Some((LINE_KBPS / 32) & !0x7FFF));
    }
    Ok(())
}

#[test]
fn a_sender_goes_straight_to_its_share_never_above_its_rate_and_recovers_at_the_hinted_pace() -> Result<()> {
    let parameters = at_100g(&[(STAGE_THRESHOLD, 3), (INCREASE_PERIOD_NS, 20_000)]);
    let mut nic = event_driver(build(2, 64).with_hints(), parameters)?;
    nic.start(&connection(0))?;
    drained(&mut nic);
    // 2^16 kb/s, and a wait of 2^23 ns.
    let (share, hint) = (65_536, Hint(0xC000 | 10 << 7 | 64).tail());
    nic.notified(0, &hint)?;
    assert_eq!(rates(&mut nic), [(0, share, share)]);
    nic.notified(0, &Hint(20 << 7 | 64).tail())?;
    nic.notified(0, &hint)?;
    assert_eq!(rates(&mut nic), [(0, share / 2, share), (0, share / 4, share)]);

    // Two steps of fast recovery, in the time of 8 KB at the share each, and then a sixteenth more for each wait.
    nic.advance(13_000_000)?;
    let (own_ns, wait_ns) = ((1 << 20) - 1, (1 << 23) - 1);
    let steps = Vec::from_iter(rates(&mut nic).into_iter().map(|(at_ns, _, target)| (at_ns, target)));
    let raised = [share + share / 16, share * 289 / 256];
    assert_eq!(
        steps,
        [(own_ns, share), (2 * own_ns, share), (3 * own_ns, raised[0]), (3 * own_ns + wait_ns, raised[1])]
    );

    // With no more CNPs it is back at the line rate after a few waits, and is plain DCQCN again.
    nic.advance(120_000_000)?;
    assert_eq!(rates(&mut nic).last().map(|change| change.1), Some(LINE_KBPS));
    nic.notified(0, &[])?;
    nic.advance(120_020_000)?;
    assert_eq!(rates(&mut nic).len(), 2);
    Ok(())
}

#[test]
fn a_hint_above_the_target_does_not_slow_the_recovery_of_a_plain_qp() -> Result<()> {
    let mut nic = event_driver(build(2, 64).with_hints(), at_100g(&[(INCREASE_PERIOD_NS, 20_000)]))?;
    nic.start(&connection(0))?;
    (0..8).try_for_each(|_| nic.notified(0, &[]))?;
    // 2^26 kb/s, and a wait of 2^23 ns.
    nic.notified(0, &Hint(0xC000 | 20 << 7 | 64).tail())?;
    drained(&mut nic);
    nic.advance(210_000)?;
    assert!(rates(&mut nic).into_iter().map(|change| change.0).eq((1..=10).map(|step| step * 20_000)));
    Ok(())
}

#[test]
fn other_reserved_bytes_or_a_core_with_hints_off_make_a_plain_cnp() -> Result<()> {
    let (on, rng) = (connection(1), &mut random::seeded(1));
    let with_bytes = |bytes: [u8; 16]| Packet { payload: bytes.into(), ..Packet::to(&on).cnp() }.bytes();
    let ending = |end: u32| with_bytes(u128::from(end).to_be_bytes());
    let cut = |build: Build, enabled: u64, frame: &[u8]| -> Result<u32> {
        let mut nic = full_driver(build, at_100g(&[(CNP_HINT, enabled)]))?;
        nic.start(&on)?;
        nic.notified(1, frame)?;
        Ok(rates(&mut nic)[1].1)
    };
    let (plain, hinted) = (build(2, 64), build(2, 64).with_hints());
    assert_eq!(cut(hinted, 1, &ending(0x5248_0540))?, 65_536);
    for (build, enabled, frame) in [
        (hinted, 0, ending(0x5248_0540)),
        (plain, 0, ending(0x5248_0540)),
        (hinted, 1, ending(0x5249_0540)),
        (hinted, 1, ending(0x5248_0500)),
        (hinted, 1, ending(0x5248_0CC0)),
        (hinted, 1, with_bytes(rng.random())),
    ] {
        assert_eq!(cut(build, enabled, &frame)?, LINE_KBPS / 2, "{frame:02x?}");
    }
    assert!(cut(plain, 1, &ending(0)).is_err());
    Ok(())
}

#[test]
fn a_hint_is_read_behind_any_headers_at_every_width() -> Result<()> {
    let sender = build(2, 128).with_role(Role::Sender)?;
    for build in Build::WIDTHS.map(|width| build(2, width)).into_iter().chain([sender]) {
        let mut nic = full_driver(build.with_hints(), at_100g(&[]))?;
        for (plain, tags) in (0..3).flat_map(|tags| [(connection(1), tags), (over_ipv6(connection(1)), tags)])
        {
            let on = Connection { tags: vec![0x8100_0005; tags], ..plain };
            nic.start(&on)?;
            nic.notified(1, &Hint(10 << 7 | 64).tail())?;
            assert_eq!(rates(&mut nic).last().map(|change| change.1), Some(65_536), "{build:?}, {on:?}");
            nic.reset(1)?;
        }
    }
    Ok(())
}

#[test]
fn the_event_core_equals_the_model_with_random_hints_and_parameters_with_and_without_a_cache() -> Result<()> {
    for seed in 0..16 {
        let rng = &mut random::seeded(seed);
        let mut parameters = random::parameters(rng);
        parameters.set(CNP_HINT, 1)?;
        let model = build(QPS * 4, 64).with_hints();
        let rtl = if seed % 4 == 0 { Build::cached(model.qps(), 64, 8)?.with_hints() } else { model };
        let mut rtl = event_driver(rtl, parameters)?;
        rtl.configure_cache(crate::cache::settings(&[(CACHE_SLACK_NS, 0)]))?;
        let mut pair = Pair::with_cache(rtl, model, parameters, false, seed);
        pair.compared = |effect| !matches!(effect, Effect::Miss { .. });
        pair.spaced = true;
        pair.stream(300, 6, pick(rng, &[2_000, 15_000]))
            .with_context(|| format!("seed {seed}, {parameters:?}"))?;
    }
    Ok(())
}

#[test]
fn every_width_and_store_writes_and_reads_the_hints_that_the_model_and_the_software_builder_do() -> Result<()>
{
    let parameters =
        paper(&[(CNP_HINT, 1), (LINE_RATE_KBPS, 1_000_000), (CNP_WINDOW_NS, 1_000), (CNP_INTERVAL_NS, 1)]);
    for (build, seed) in frame_builds().map(Build::with_hints).zip(0..) {
        let mut pair = Pair::with_cache(full_driver(build, parameters)?, build, parameters, true, seed);
        pair.stream(150, 10, 2_000).with_context(|| format!("{build:?}"))?;
        assert!(pair.hinted_cnps > 15, "{} CNPs had hints", pair.hinted_cnps);
    }
    Ok(())
}

#[test]
fn a_cached_core_puts_hints_in_the_cnps_that_it_fetches() -> Result<()> {
    let mut nic = full_driver(Build::cached(64, 256, 8)?.with_hints(), at_100g(&[]))?;
    (0..12).try_for_each(|qp| nic.start(&connection(qp)))?;
    // The driver takes only frames with a correct ICRC.
    let hints = marks(&mut nic, 12, PACKET_NS, 0..25_000)?;
    assert_eq!(hints.last().and_then(|hint| hint.share_kbps()), Some((LINE_KBPS / 12) & !0xFFFF));
    Ok(())
}

#[test]
fn two_inline_cores_pass_a_hint_from_marked_frames_to_a_rate() -> Result<()> {
    let core = inline::build(4, 512, |_| ())
        .with_reset_value(CNP_HINT, 1)?
        .with_reset_value(CNP_WINDOW_NS, 10_000)?;
    let (mut receiver, mut sender) = (InlineBench::new(core)?, InlineBench::new(core)?);
    let with_ect = |on| Connection { traffic_class: 0x6A, ..on };
    let flows = [1, 2, 3].map(|host| with_ect(rc::connection(0, host.into(), host, 7)));
    let back = with_ect(rc::connection(1, 7, 0, 1));
    assert!(sender.request(&back, false)?);
    for on in &flows {
        assert!(receiver.request(on, false)?);
    }
    for psn in 0..70 {
        receiver
            .from_mac
            .push(rc::request(Packet::to(&flows[psn % 3]), psn as u32, 4_096, false).marked().bytes());
    }
    receiver.drain()?;
    let cnp = receiver
        .to_mac
        .iter()
        .rev()
        .map(|frame| &frame.bytes)
        .find(|cnp| cnp[..6] == back.local_mac)
        .unwrap();
    let mut resealed = cnp.clone();
    seal(&mut resealed);
    assert_eq!(*cnp, resealed);
    sender.from_mac.push(cnp.clone());
    sender.run(60)?;
    assert!(sender.command(rnic_cc::ports::Operation::Read, 7)?);
    assert_eq!(sender.read(QP_RATE_KBPS)?, (LINE_KBPS / 3) & !0x3_FFFF);
    Ok(())
}
