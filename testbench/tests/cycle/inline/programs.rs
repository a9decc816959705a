//! What programs hear of standard RC traffic.

use super::*;
use rnic_cc::registers::*;

/// A frame of 1,000 bytes of payload, on the wire.
const FRAME_BYTES: u32 = 1_000 + 58 + 24;
const WITNESS: &str = "state acked = 0\nstate lost = 0\nstate last_rtt = 0\nstate left = 0
    on ack { acked += bytes; last_rtt = rtt; left = in_flight }\non nack { lost += bytes }";

fn running(program: &str, on: &Connection, first_psn: u32) -> Result<InlineBench> {
    let mut bench = InlineBench::new(build(2, 512, |inline| inline.program = words(program, &[])))?;
    exchange(&mut bench, on, first_psn - 1)?;
    bench.run(500)?;
    bench.to_mac.clear();
    Ok(bench)
}

/// The bytes that were acknowledged and lost, the last RTT, and the bytes that it left in flight.
fn heard(bench: &mut InlineBench) -> Result<Vec<u32>> {
    bench.run(400)?;
    assert!(bench.command(Operation::Read, 1)?);
    (0..4).map(|word| bench.write(QP_STATE_NUMBER, word).and_then(|()| bench.read(QP_STATE_WHOLE))).collect()
}

#[test]
fn bytes_and_rtts_come_from_the_psns_across_a_wrap_coalesced_acks_naks_and_resends() -> Result<()> {
    let (on, first) = (to_peer(1), 0xFF_FFFC);
    let mut bench = running(WITNESS, &on, first)?;
    (0..10).for_each(|number| send(&mut bench, &on, first + number, 1_000));
    bench.run(2_000)?;
    let rtt_ns = 4 * (bench.clock - bench.to_mac[5].left[0]) as u32;
    acknowledge(&mut bench, &on, first + 5);
    acknowledge(&mut bench, &on, first + 2);
    let [acked, lost, measured_ns, left] = heard(&mut bench)?[..] else { unreachable!() };
    assert_eq!([acked, lost, left], [6 * FRAME_BYTES, 0, 4 * FRAME_BYTES]);
    assert!(measured_ns.abs_diff(rtt_ns) < 150, "{measured_ns} ns, not {rtt_ns}");

    bench.from_mac.push(rc::nak(Packet::to(&on), first + 6).bytes());
    assert_eq!(heard(&mut bench)?[..2], [6 * FRAME_BYTES, 4 * FRAME_BYTES]);
    (6..10).for_each(|number| send(&mut bench, &on, first + number, 1_000));
    bench.run(300)?;
    // The stack times out, and sends the last two a third time.
    (8..10).for_each(|number| send(&mut bench, &on, first + number, 1_000));
    bench.run(300)?;
    acknowledge(&mut bench, &on, first + 9);
    assert_eq!(heard(&mut bench)?, [8 * FRAME_BYTES, 8 * FRAME_BYTES, measured_ns, 0]);
    assert_eq!(bench.read(QP_IN_FLIGHT_BYTES)?, 0);
    Ok(())
}

#[test]
fn a_window_stops_a_qp_only_while_an_ack_is_due_and_a_lost_one_times_out() -> Result<()> {
    let on = to_peer(1);
    let mut bench = running("on start { window = 3000 }", &on, 1)?;
    bench.write(ACK_TIMEOUT_NS, 20_000)?;
    for psn in 1..=48 {
        bench.from_stack.push(rc::request(Packet::from_local(&on), psn, 1_000, psn % 12 == 0).bytes());
    }
    // The frames that leave while the core works out that the window is full belong to the next message.
    let passed = |bench: &mut InlineBench, clocks| bench.run(clocks).map(|()| bench.to_mac.len());
    assert!((12..=16).contains(&passed(&mut bench, 2_000)?));
    acknowledge(&mut bench, &on, 12);
    assert!((24..=28).contains(&passed(&mut bench, 2_000)?));
    assert!((24..=28).contains(&passed(&mut bench, 2_500)?));
    assert!((36..=40).contains(&passed(&mut bench, 2_000)?));
    assert_eq!(bench.counts([ACK_TIMEOUTS, IRQ_STATUS])?, [1, 16]);
    Ok(())
}

#[test]
fn after_a_nak_the_window_does_not_wait_for_the_acks_of_frames_that_were_held_behind_the_loss() -> Result<()>
{
    let on = to_peer(1);
    let mut bench = running("on start { window = 3000 }", &on, 1)?;
    (1..=30).for_each(|psn| send(&mut bench, &on, psn, 1_000));
    bench.run(2_000)?;
    assert!(bench.to_mac.len() < 12);
    bench.from_mac.push(rc::nak(Packet::to(&on), 1).bytes());
    bench.run(2_000)?;
    assert_eq!(bench.to_mac.len(), 30);
    (1..=30).for_each(|psn| send(&mut bench, &on, psn, 1_000));
    bench.run(2_000)?;
    assert!((31..42).contains(&bench.to_mac.len()), "the window holds again: {}", bench.to_mac.len());
    Ok(())
}

#[test]
fn a_window_gives_way_when_it_has_filled_the_buffer_since_the_acks_may_be_stuck_behind_it() -> Result<()> {
    let on = to_peer(1);
    let mut bench = running("on start { window = 3000 }", &on, 1)?;
    (1..=56).for_each(|psn| send(&mut bench, &on, psn, 1_000));
    bench.from_stack.push(rc::ack(Packet::from_local(&on), 0).bytes());
    bench.wait("let the ACK out", |bench| bench.to_mac.iter().any(|frame| frame.bytes.len() < 100))?;
    assert!(bench.clock > 8_000, "the buffer never filled");
    assert_eq!(bench.read(ACK_TIMEOUTS)?, 0);
    Ok(())
}

#[test]
fn a_programs_rate_holds_for_read_responses_too() -> Result<()> {
    let on = to_peer(1);
    let mut bench = running("on start { rate = line_rate / 10 }", &on, 1)?;
    for psn in 0..40 {
        let response = rc::request(Packet::from_local(&on), psn, 1_000, false);
        bench.from_stack.push(Packet { opcode: rc::READ_RESPONSE_ONLY, ..response }.bytes());
    }
    // 10 Gb/s is 5 bytes a clock, and the first burst has up to five frames.
    bench.run(4_000)?;
    assert!((18..=24).contains(&bench.to_mac.len()), "{} frames", bench.to_mac.len());
    Ok(())
}

/// The bench fails on a frame with a gap.
#[test]
fn a_long_frame_has_no_gap_however_many_reports_wait_for_the_tracker() -> Result<()> {
    let (on, mut psns) = (to_peer(1), 1..);
    let mut bench = running("on start { rate = line_rate }", &on, 1)?;
    for short_frames in 8..24 {
        psns.by_ref().take(short_frames).for_each(|psn| send(&mut bench, &on, psn, 0));
        let psn = psns.next().unwrap();
        send(&mut bench, &on, psn, 4_096);
        bench.drain()?;
        acknowledge(&mut bench, &on, psn);
        bench.run(300)?;
    }
    assert_eq!(bench.to_mac.len() as u32 + 1, psns.start);
    Ok(())
}

#[test]
fn two_qps_in_step_both_hear_of_their_acks_with_hundreds_of_packets_in_flight() -> Result<()> {
    let [first, second] = [1, 2].map(to_peer);
    let mut bench = running("state acks = 0\non ack { acks += 1 }", &first, 1)?;
    exchange(&mut bench, &second, 4_096)?;
    for offset in [0, 64] {
        let base = 1 + 4 * offset;
        for psn in base..base + 200 {
            send(&mut bench, &first, psn, 0);
            send(&mut bench, &second, psn + 4_096 + offset, 0);
        }
        bench.drain()?;
        bench.run(300)?;
        for psn in (base..base + 200).step_by(5) {
            acknowledge(&mut bench, &first, psn);
            bench.run(100)?;
        }
    }
    assert!(heard(&mut bench)?[0] >= 72);
    Ok(())
}

#[test]
fn a_closed_qps_row_is_not_given_away_while_its_frames_wait() -> Result<()> {
    let [old, other, new] = [1, 2, 3].map(to_peer);
    let mut bench = running("on start { rate = line_rate / 100 }", &old, 1)?;
    assert!(bench.request(&other, false)?);
    (1..30).for_each(|psn| send(&mut bench, &old, psn, 1_000));
    bench.run(1_000)?;
    bench.stalls = 1.0;
    assert!(bench.request(&old, true)? && !bench.request(&new, false)?);
    send(&mut bench, &old, 30, 1_000);
    bench.stalls = 0.0;
    bench.drain()
}
