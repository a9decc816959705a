//! Frames that are held.

use super::*;
use rnic_cc::registers::*;

const CLOCK_NS: f64 = 4.0;

/// With rates that only CNPs change, each of which halves one.
fn steady(mut bench: InlineBench, connections: &[Connection]) -> Result<InlineBench> {
    bench.write(INCREASE_PERIOD_NS, 100_000_000)?;
    bench.write(ALPHA_PERIOD_NS, 100_000_000)?;
    bench.write(INCREASE_BYTES, 0)?;
    connections.iter().try_for_each(|on| exchange(&mut bench, on, on.qp << 18))?;
    bench.to_mac.clear();
    Ok(bench)
}

fn frames_to<'a>(bench: &'a InlineBench, on: &Connection) -> Vec<&'a Passed> {
    bench
        .to_mac
        .iter()
        .filter(|frame| decode(&frame.bytes, false).header.is_some_and(|header| header.qp == on.peer_qp))
        .collect()
}

/// On the wire, over the later half of the frames.
fn gbps(frames: &[&Passed]) -> f64 {
    let frames = &frames[frames.len() / 2..];
    let bits = frames[1..].iter().map(|frame| 8 * (frame.bytes.len() + 24)).sum::<usize>() as f64;
    bits / (frames[frames.len() - 1].left[0] - frames[0].left[0]) as f64 / CLOCK_NS
}

#[test]
fn a_qp_is_paced_at_its_rate_from_just_below_the_line_rate_down() -> Result<()> {
    for (bytes, first_cut_gbps) in [(1_024, 95), (4_096, 95), (256, 50), (1_024, 20), (0, 5)] {
        let on = to_peer(1);
        let mut bench = steady(bench(4)?, std::slice::from_ref(&on))?;
        bench.write(FIRST_CUT_RATE_KBPS, first_cut_gbps * 1_000_000)?;
        cut(&mut bench, &on, 1)?;
        (1..if bytes > 2_000 { 200 } else { 500 })
            .for_each(|number| send(&mut bench, &on, (1 << 18) + number, bytes));
        bench.drain()?;
        let gbps = gbps(&frames_to(&bench, &on));
        assert!(
            (gbps / f64::from(first_cut_gbps) - 1.0).abs() < 0.02,
            "{gbps} Gb/s with {bytes} bytes, not {first_cut_gbps}"
        );
    }
    Ok(())
}

#[test]
fn a_slow_qp_holds_up_no_other_frame_while_there_is_room_and_then_stops_the_stack() -> Result<()> {
    let [slow, fast] = [1, 2].map(to_peer);
    let mut bench = steady(bench(4)?, &[slow.clone(), fast.clone()])?;
    cut(&mut bench, &slow, 6)?;
    for number in 1..30 {
        send(&mut bench, &slow, (1 << 18) + number, 1_024);
        send(&mut bench, &fast, (2 << 18) + number, 1_024);
        bench.from_stack.push(rc::ack(Packet::from_local(&slow), 0).bytes());
        bench.from_stack.push(vec![0xAA; 100]);
    }
    bench.run(29 * 40 + 50)?;
    let held = frames_to(&bench, &slow).iter().filter(|frame| frame.bytes.len() > 1_000).count();
    assert!(held < 6 && bench.to_mac.len() == 3 * 29 + held, "{held} of {}", bench.to_mac.len());
    assert_eq!(bench.read(IRQ_STATUS)?, 0);

    (30..70).for_each(|number| send(&mut bench, &slow, (1 << 18) + number, 1_024));
    bench.run(1_000)?;
    assert!(!bench.from_stack.is_empty() && bench.read(IRQ_STATUS)? == 8);
    assert!(bench.command(Operation::Reset, slow.qp)?);
    bench.run(1_400)?;
    assert_eq!(bench.to_mac.len(), 3 * 29 + 69);
    Ok(())
}

#[test]
fn qps_that_wait_each_get_their_own_rate() -> Result<()> {
    let connections = [1, 2, 3].map(to_peer);
    let mut bench =
        steady(InlineBench::new(build(128, 512, |inline| inline.buffer_bytes = 1 << 20))?, &connections)?;
    bench.run(1_000)?;
    for on in &connections {
        cut(&mut bench, on, 1 + on.qp as usize)?;
    }
    for number in 1..240 {
        connections.iter().for_each(|on| send(&mut bench, on, (on.qp << 18) + number, 1_024));
    }
    bench.run(20_000)?;
    for (on, expected) in connections.iter().zip([25.0, 12.5, 6.25]) {
        let gbps = gbps(&frames_to(&bench, on));
        assert!((gbps / expected - 1.0).abs() < 0.04, "{gbps} Gb/s, not {expected}");
    }
    Ok(())
}

#[test]
fn an_ack_does_not_pass_its_qps_read_response() -> Result<()> {
    let on = to_peer(1);
    let mut bench = steady(bench(2)?, std::slice::from_ref(&on))?;
    cut(&mut bench, &on, 5)?;
    for psn in 0..8 {
        let response = rc::request(Packet::from_local(&on), psn, 1_024, false);
        bench.from_stack.push(Packet { opcode: rc::READ_RESPONSE_ONLY, ..response }.bytes());
    }
    bench.from_stack.push(rc::ack(Packet::from_local(&on), 8).bytes());
    bench.drain()?;
    assert!(
        bench.to_mac[8].bytes.len() < 100
            && bench.to_mac[8].left[0] - bench.to_mac[8].entered.unwrap() > 2_000
    );

    // Once the response has left, ACKs pass the QP's requests again.
    let response = rc::request(Packet::from_local(&on), 9, 1_024, false);
    (1..9).for_each(|psn| send(&mut bench, &on, 1 << 18 | psn, 1_024));
    bench.from_stack.push(Packet { opcode: rc::READ_RESPONSE_ONLY, ..response }.bytes());
    (9..30).for_each(|psn| send(&mut bench, &on, 1 << 18 | psn, 1_024));
    bench.wait("send the response", |bench| bench.to_mac.len() == 19)?;
    bench.from_stack.push(rc::ack(Packet::from_local(&on), 10).bytes());
    bench.run(40)?;
    assert!(bench.to_mac.len() < 25 && bench.to_mac.back().unwrap().bytes.len() < 100);
    Ok(())
}

#[test]
fn a_stack_with_a_scheduler_gets_its_rate_from_may_send_and_no_frame_is_held() -> Result<()> {
    let connections = [1, 2].map(to_peer);
    let mut bench = steady(InlineBench::new(build(4, 512, |inline| inline.buffer_bytes = 0))?, &connections)?;
    let (on, row) = (&connections[1], bench.rows[&2]);
    cut(&mut bench, on, 2)?;
    let mut psn = 2 << 18;
    for _ in 0..20_000 {
        if bench.from_stack.is_empty() && bench.outputs.may_send.0[0].get_bit(row) {
            psn += 1;
            send(&mut bench, on, psn, 1_024);
        }
        bench.tick()?;
    }
    assert!((gbps(&frames_to(&bench, on)) / 25.0 - 1.0).abs() < 0.03);
    assert!(bench.to_mac.iter().all(|frame| frame.left[0] - frame.entered.unwrap() <= 16));
    Ok(())
}

/// A cut is first recovered from 55 µs later, at any clock.
#[test]
fn the_core_keeps_time_by_its_clock() -> Result<()> {
    for clock_khz in [33_333, 322_266] {
        let (mut bench, on) =
            (InlineBench::new(build(2, 64, |inline| inline.clock_khz = clock_khz))?, to_peer(1));
        exchange(&mut bench, &on, 0)?;
        bench.from_mac.push(Packet::to(&on).cnp().bytes());
        bench.wait("cut", |bench| bench.outputs.rate.valid)?;
        let start = bench.clock;
        bench.tick()?;
        bench.wait("recover", |bench| bench.outputs.rate.valid)?;
        let late_clocks = (bench.clock - start) as f64 - 55.0 * clock_khz as f64 / 1e3;
        assert!((0.0..60.0).contains(&late_clocks), "{late_clocks} at {clock_khz} kHz");
    }
    Ok(())
}
