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
