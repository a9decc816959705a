//! Multi-path at one end. The bench checks each sprayed frame against one whose ICRC is worked out anew.

use super::*;
use rand::Rng;
use rand::seq::SliceRandom;
use rnic_cc::registers::*;
use rnic_cc_testbench::inline::multipath_build;
use rnic_cc_testbench::inline::paths::{NUMBERS, Offer, Verdict};
use rnic_cc_testbench::random;

/// The grant shows the flows and the bytes, and its verdict is "path" for a mark. A credit sets the rate in Gb/s.
pub const PROGRAM: &str = "
on meter {
    grant = 4 * (bytes + 65536 * flows) + min(queue, 1)
}
on credit {
    if credit > 3 { rate = floor(credit / 4) * 1Gbps }
}";
const CLEAR: u32 = 0;
const PATH: u32 = 1;

fn core(qps: usize, width: usize) -> Result<InlineBench> {
    InlineBench::new(multipath_build(qps, width, |inline| inline.program = words(PROGRAM, &[])))
}

fn hear(bench: &mut InlineBench, on: &Connection, path: u8, grant: u32) -> Result<()> {
    bench.from_mac.push(Verdict { path, grant }.frame(Packet::to(on)));
    bench.run(100)
}

/// What the next requests leave with.
fn offers(bench: &mut InlineBench, on: &Connection, psns: std::ops::Range<u32>) -> Result<Vec<Offer>> {
    bench.to_mac.clear();
    psns.for_each(|psn| send(bench, on, psn, 4 * (psn as usize % 37)));
    bench.drain()?;
    Ok(bench.to_mac.drain(..).map(|frame| Offer::of(&frame.bytes).expect("it offers")).collect())
}

fn paths_of(offers: &[Offer]) -> Vec<u8> {
    Vec::from_iter(std::collections::BTreeSet::from_iter(offers.iter().map(|offer| offer.path)))
}

/// A request whose PSN is its place in the order.
fn arrive(bench: &mut InlineBench, on: &Connection, place: u32, bytes: usize) {
    let offer = Offer { number: Some(place), path: place as u8 % 8 };
    bench.from_mac.push(offer.on(rc::request(Packet::to(on), place, bytes, false).bytes()));
}

/// The PSNs that the stack has got for the QP.
fn delivered(bench: &InlineBench, on: &Connection) -> Vec<u32> {
    let headers = bench.to_stack.iter().filter_map(|frame| decode(&frame.bytes, true).header);
    headers.filter(|header| header.qp == on.qp).map(|header| header.psn & 0xFF_FFFF).collect()
}

fn receiver(width: usize) -> Result<(InlineBench, [Connection; 2])> {
    let (mut bench, connections) = (
        InlineBench::new(multipath_build(4, width, |inline| inline.reorder_bytes = 1_024 * width))?,
        [to_peer(1), to_peer(2)],
    );
    connections.iter().zip([7, 70_000]).try_for_each(|(on, psn)| respond(&mut bench, on, psn))?;
    bench.to_stack.clear();
    Ok((bench, connections))
}

#[test]
fn a_qp_keeps_its_port_until_a_verdict_and_then_takes_each_path_in_turn_in_every_layout() -> Result<()> {
    for width in [64, 512, 1024] {
        let mut bench = core(8, width)?;
        for layout in 0..6 {
            let fits = |on: &Connection| (on.local_ip.is_ipv6(), on.tags.len()) == (layout > 2, layout % 3);
            let rng = &mut random::seeded(layout as u64);
            let on = std::iter::repeat_with(|| random::connection(rng, layout as u32)).find(fits).unwrap();
            exchange(&mut bench, &on, 0)?;
            assert_eq!(offers(&mut bench, &on, 1..4)?, [Offer { number: None, path: 0 }; 3]);
            hear(&mut bench, &on, 0, CLEAR)?;
            bench.stalls = [0.0, 0.4][layout % 2];
            let count = if layout == 0 && width == 512 { NUMBERS + 9 } else { 40 };
            let expected = (0..count).map(|place| Offer { number: Some(place % NUMBERS), path: 0 });
            let seen = offers(&mut bench, &on, 4..4 + count)?;
            assert!(seen.iter().map(|&offer| Offer { path: 0, ..offer }).eq(expected), "{seen:?}");
            assert_eq!(seen[0].path, 0, "the first follows those without a number");
            assert!(seen[1..].windows(2).all(|pair| pair[1].path == (pair[0].path + 1) % 8), "{seen:?}");
        }
        let [cuts, verdicts] = bench.counts([CNPS_ACCEPTED, VERDICTS_RECEIVED])?;
        assert_eq!((cuts, verdicts), (0, 6));
    }
    Ok(())
}

#[test]
fn the_icrc_is_mended_at_every_length_and_what_cannot_be_mended_is_left_alone() -> Result<()> {
    let (mut bench, on) = (core(2, 512)?, to_peer(1));
    exchange(&mut bench, &on, 0)?;
    hear(&mut bench, &on, 0, CLEAR)?;
    bench.to_mac.clear();
    let request =
        |bytes| Packet { src_port: 0xD2B5, ..rc::request(Packet::from_local(&on), 1, bytes, false) };
    let lengths = Vec::from_iter((0..40).chain([256, 1_024, 1_029, 2_041]).map(|words| 4 * words));
    lengths
        .iter()
        .for_each(|&bytes| bench.from_stack.push([request(bytes).bytes(), vec![0; bytes % 7]].concat()));
    let others = [
        request(4 * 2_042),
        request(6),
        Packet { udp_checksum: 1, ..request(8) },
        Packet { congestion_bits: 1, ..request(8) },
        Packet { psn: 1 << 24, ..request(8) },
        Packet { opcode: rc::READ_RESPONSE_ONLY, ..request(8) },
    ];
    others.iter().for_each(|packet| bench.from_stack.push(packet.bytes()));
    bench.drain()?;
    let offered = Vec::from_iter(bench.to_mac.iter().map(|frame| Offer::of(&frame.bytes).is_some()));
    assert_eq!(offered, [vec![true; lengths.len()], vec![false; others.len()]].concat());
    Ok(())
}

#[test]
fn verdicts_reach_the_program_and_the_selector_and_a_loss_brings_the_stacks_port_back_for_a_while()
-> Result<()> {
    let (mut bench, on) = (core(2, 512)?, to_peer(1));
    bench.write(PATH_RETRY_VERDICTS, 2)?;
    exchange(&mut bench, &on, 0)?;
    hear(&mut bench, &on, 0, 4 * 80 + CLEAR)?;
    bench.run(300)?;
    assert!(rate_kbps(&mut bench, 1)?.abs_diff(80_000_000) < 10_000);
    (0..3).try_for_each(|_| hear(&mut bench, &on, 5, PATH))?;
    assert_eq!(paths_of(&offers(&mut bench, &on, 1..20)?), [0, 1, 2, 3, 4, 6, 7]);

    bench.from_mac.push(rc::nak(Packet::to(&on), 3).bytes());
    bench.run(100)?;
    for (verdict, first) in [(1, 3), (2, 23), (3, 43)] {
        let seen = offers(&mut bench, &on, first..first + 20)?;
        assert_eq!(
            (paths_of(&seen), seen[0].number),
            (vec![0], Some(first + 16)),
            "before verdict {verdict}"
        );
        hear(&mut bench, &on, 0, CLEAR)?;
    }
    assert!(paths_of(&offers(&mut bench, &on, 63..83)?).len() >= 7);

    // A second loss so soon doubles the wait.
    bench.from_mac.push(rc::nak(Packet::to(&on), 70).bytes());
    bench.run(100)?;
    (0..4).try_for_each(|_| hear(&mut bench, &on, 0, CLEAR))?;
    assert_eq!(paths_of(&offers(&mut bench, &on, 83..103)?), [0]);
    hear(&mut bench, &on, 0, CLEAR)?;
    assert!(paths_of(&offers(&mut bench, &on, 103..123)?).len() >= 7);

    bench.write(MULTIPATH, 0)?;
    send(&mut bench, &on, 123, 0);
    bench.drain()?;
    assert_eq!(Offer::of(&bench.to_mac[0].bytes), None);
    Ok(())
}

#[test]
fn a_grant_goes_back_as_a_verdict_with_its_path_but_only_to_a_peer_that_offers() -> Result<()> {
    for (width, seed) in [(64, 1), (256, 2), (512, 3), (512, 4), (1024, 5)] {
        let mut bench = core(2, width)?;
        let on = Connection { traffic_class: 2, ..random::connection(&mut random::seeded(seed), 9) };
        respond(&mut bench, &on, 5)?;
        bench.write(CNP_WINDOW_NS, 0)?;
        bench.to_mac.clear();
        let mut expected = vec![];
        for (number, is_marked, offers) in
            [(0, false, false), (0, false, true), (1, true, true), (2, false, true)]
        {
            let packet = rc::request(Packet::to(&on), 6 + number, 100, false);
            let frame = if is_marked { packet.marked() } else { packet }.bytes();
            let (path, wire_bytes) = (3 + number as u8, frame.len() as u32 + 24);
            bench.from_mac.push(if offers { Offer { number: Some(number), path }.on(frame) } else { frame });
            // The CNP for the mark and the verdict then leave back to back.
            bench.stalls = 1.0;
            bench.run(400)?;
            bench.stalls = 0.0;
            bench.run(50)?;
            let grant = 4 * (wire_bytes + 65_536) + u32::from(is_marked);
            expected.extend(
                is_marked.then_some(None).into_iter().chain(offers.then_some(Some(Verdict { path, grant }))),
            );
        }
        assert_eq!(
            Vec::from_iter(cnps(&bench).iter().map(|frame| Verdict::of(&frame.bytes))),
            expected,
            "{width} bits"
        );
    }
    Ok(())
}

#[test]
fn a_qp_counts_as_a_flow_while_it_sends_even_in_messages_of_one_packet_and_not_once_it_is_idle() -> Result<()>
{
    const SEND_ONLY: u8 = 4;
    let (mut bench, connections) = (core(4, 512)?, [1, 2, 3].map(to_peer));
    (0..3).try_for_each(|qp| respond(&mut bench, &connections[qp], 70_000 * qp as u32 + 7))?;
    bench.write(METER_PERIOD_SHIFT, 11)?;
    let mut flows_after = |idle_clocks, qp: usize| -> Result<u32> {
        bench.run(idle_clocks)?;
        bench.to_mac.clear();
        let packet = Packet { opcode: SEND_ONLY, ..rc::request(Packet::to(&connections[qp]), 9, 0, false) };
        bench.from_mac.push(Offer { number: None, path: 0 }.on(packet.bytes()));
        bench.wait("send a verdict", |bench| !bench.to_mac.is_empty())?;
        Ok(Verdict::of(&bench.to_mac[0].bytes).unwrap().grant >> 18)
    };
    // Four periods are 2,048 clocks.
    let seen = [(2_200, 0), (0, 1), (0, 2), (2_200, 2)].map(|(clocks, qp)| flows_after(clocks, qp).unwrap());
    assert_eq!(seen, [1, 2, 3, 1]);
    Ok(())
}

#[test]
fn shuffled_requests_reach_the_stack_in_order_across_the_wrap_of_their_numbers() -> Result<()> {
    for (width, count, run, words) in [(64, 300, 40, 40), (512, NUMBERS + 200, 50, 200)] {
        let ((mut bench, connections), rng) = (receiver(width)?, &mut random::seeded(1));
        let mut order = Vec::from_iter((0..count).flat_map(|place| [(0, place), (1, place)]));
        order.chunks_mut(2 * run).for_each(|run| run.shuffle(rng));
        for (qp, place) in order {
            arrive(&mut bench, &connections[qp], place, 4 * rng.random_range(0..words));
        }
        bench.drain()?;
        for on in &connections {
            assert_eq!(delivered(&bench, on), Vec::from_iter(0..count), "{width} bits");
        }
        let [held, missing, lost] = bench.counts([REORDER_HELD, REORDER_MISSING, REORDER_LOST])?;
        assert!(held > count && (missing, lost) == (0, 0), "{held}, {missing}, {lost}");
    }
    Ok(())
}

#[test]
fn a_lost_request_holds_its_own_qp_for_the_timeout_and_no_other() -> Result<()> {
    let (mut bench, [first, second]) = receiver(512)?;
    bench.write(REORDER_TIMEOUT_NS, 4_000)?;
    [0, 3, 2, 6].into_iter().for_each(|place| arrive(&mut bench, &first, place, 64));
    arrive(&mut bench, &second, 0, 64);
    bench.run(990)?;
    assert_eq!((delivered(&bench, &first), delivered(&bench, &second)), (vec![0], vec![0]));
    bench.run(200)?;
    assert_eq!(delivered(&bench, &first), [0, 2, 3, 6]);
    // One that comes after all passes at once, and the QP goes on from where it was.
    [1, 8, 7].into_iter().for_each(|place| arrive(&mut bench, &first, place, 64));
    bench.run(100)?;
    assert_eq!((&delivered(&bench, &first)[4..], bench.read(REORDER_MISSING)?), (&[1, 7, 8][..], 3));
    Ok(())
}

#[test]
fn the_wait_ends_early_before_the_ring_or_the_slots_run_out_and_no_frame_is_lost() -> Result<()> {
    for (width, bytes, count) in [(64, 4_096, 40), (64, 0, 700), (512, 4_096, 250)] {
        let (mut bench, connections) = receiver(width)?;
        bench.write(REORDER_TIMEOUT_NS, 8_000_000)?;
        (1..count).for_each(|place| connections.iter().for_each(|on| arrive(&mut bench, on, place, bytes)));
        bench.drain()?;
        for on in &connections {
            assert_eq!(delivered(&bench, on), Vec::from_iter(1..count), "{width} bits, {bytes} bytes");
        }
        assert_eq!(bench.counts([REORDER_MISSING, REORDER_LOST])?, [2, 0]);
    }
    Ok(())
}

#[test]
fn the_receiver_follows_a_sender_that_is_far_ahead_or_that_starts_anew() -> Result<()> {
    let (mut bench, [on, _]) = receiver(512)?;
    arrive(&mut bench, &on, 1_000, 0);
    bench.run(1_200)?;
    [1_002, 1_001].into_iter().for_each(|place| arrive(&mut bench, &on, place, 0));
    let unnumbered = Offer { number: None, path: 0 }.on(rc::request(Packet::to(&on), 5, 0, false).bytes());
    bench.run(100)?;
    bench.from_mac.push(unnumbered);
    bench.run(100)?;
    [1, 0].into_iter().for_each(|place| arrive(&mut bench, &on, place, 0));
    bench.run(100)?;
    assert_eq!(delivered(&bench, &on), [1_000, 1_001, 1_002, 5, 0, 1]);
    Ok(())
}

#[test]
fn frames_of_one_length_pass_at_a_beat_a_clock_each_way() -> Result<()> {
    for (width, bytes, added) in [(512, 60, [22, 36]), (64, 60, [31, 43]), (512, 1_500, [22, 59])] {
        let mut bench = InlineBench::new(multipath_build(2, width, |_| ()))?;
        for number in 0..200 {
            bench.from_stack.push(vec![number; bytes]);
            bench.from_mac.push(vec![number; bytes]);
        }
        bench.drain()?;
        for (frames, added) in [&bench.to_mac, &bench.to_stack].into_iter().zip(added) {
            let clocks =
                frames[199].left[1] + 1 - frames[0].entered.unwrap() - 200 * bytes.div_ceil(width / 8) as u64;
            assert!(clocks <= added, "{clocks} clocks at {width} bits");
        }
    }
    Ok(())
}
