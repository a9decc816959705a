use super::BOTH;
use anyhow::Result;
use rand::Rng;
use rand::seq::SliceRandom;
use rnic_cc::multipath::TrackerSizes;
use rnic_cc_cosim::blocks::tracker::Placing::{Duplicate, Overflow, Passed, Stored};
use rnic_cc_cosim::blocks::tracker::{PSNS, Release, tracker};
use rnic_cc_cosim::driver::Level;
use rnic_cc_testbench::blocks::tracker::{Bench, Counts, numbered, traffic};
use rnic_cc_testbench::random::{pick, seeded};

#[test]
fn early_packets_wait_in_slots_across_the_wrap() -> Result<()> {
    for level in BOTH {
        let mut tracker = tracker(level, 2, 16, 3)?;
        tracker.open(1, PSNS - 2)?;
        for (qp, psn, placing, releases) in [
            (1, 0, Stored { slot: 0 }, &[][..]),
            (1, 0, Duplicate, &[]),
            (1, PSNS - 3, Duplicate, &[]),
            (1, 14, Overflow, &[]),
            (1, 13, Stored { slot: 1 }, &[]),
            (1, PSNS - 1, Stored { slot: 2 }, &[]),
            (0, 1, Overflow, &[]),
            (1, PSNS - 2, Passed, &[(PSNS - 1, 2), (0, 0)]),
            (0, 1, Stored { slot: 2 }, &[]),
            (0, PSNS / 2 - 1, Overflow, &[]),
            (0, PSNS / 2, Duplicate, &[]),
            (0, 0, Passed, &[(1, 2)]),
        ] {
            let mut released = vec![];
            assert_eq!(tracker.arrive(qp, psn, &mut released)?, placing, "{level:?}: {qp}, {psn}");
            assert_eq!(released, Vec::from_iter(releases.iter().map(|&(psn, slot)| Release { psn, slot })));
        }
        // Opening again gives up PSN 13, whose slot is then the last of three.
        tracker.open(1, 10)?;
        for (psn, slot) in [(13, 0), (14, 2), (15, 1)] {
            assert_eq!(tracker.arrive(1, psn, &mut vec![])?, Stored { slot }, "{level:?}");
        }
    }
    Ok(())
}

#[test]
fn each_call_that_is_run_to_its_end_equals_the_model() -> Result<()> {
    for (qps, window, slots) in [(2, 16, 1), (2, 16, 64), (8, 64, 21), (256, 512, 1_024), (2, 4_096, 65_536)]
    {
        let rng = &mut seeded(slots as u64);
        let [mut model, mut rtl] = BOTH.map(|level| tracker(level, qps, window as usize, slots).unwrap());
        let (mut heads, mut longest) = (vec![0; qps], 0);
        for call in 0..6_000 {
            let qp = pick(rng, &[0, qps / 2, qps - 1]);
            if rng.random_ratio(1, 300) {
                heads[qp] = PSNS - rng.random_range(1..50);
                model.open(qp as u32, heads[qp])?;
                rtl.open(qp as u32, heads[qp])?;
            }
            let (near, any) = (rng.random_range(0..12), rng.random_range(0..window));
            let edge = pick(rng, &[window, PSNS / 2, PSNS]) + near - 6;
            let psn = (heads[qp] + pick(rng, &[near, near, near, any, edge])) % PSNS;
            let [mut expected, mut seen] = [vec![], vec![]];
            let placing = model.arrive(qp as u32, psn, &mut expected)?;
            assert_eq!((rtl.arrive(qp as u32, psn, &mut seen)?, &seen), (placing, &expected), "call {call}");
            heads[qp] = (heads[qp] + u32::from(placing == Passed) + seen.len() as u32) % PSNS;
            longest = longest.max(seen.len());
        }
        assert!(longest >= slots.min(4), "the longest run of releases is {longest}");
    }
    Ok(())
}

#[test]
fn it_keeps_its_contract_under_any_traffic_and_across_resets() -> Result<()> {
    for (qps, window, slots) in [(2, 16, 2), (2, 16, 16), (8, 32, 25), (512, 128, 100)] {
        let sizes = TrackerSizes { qps, window, slots };
        let counts = traffic(Level::Rtl.tracker_device(sizes)?, sizes, slots as u64, 100_000)?;
        let Counts {
            passed,
            stored,
            duplicates,
            past_window,
            without_slot,
            refused,
            released,
            dropped,
            wraps,
        } = counts;
        let all = [passed, stored, duplicates, past_window, without_slot, refused, released, dropped, wraps];
        assert!(all.iter().all(|&count| count >= 10), "{counts:?}");
    }
    Ok(())
}

/// The scoreboard requires each release to be in order.
#[test]
fn with_no_idle_clock_every_packet_of_one_qp_or_of_many_is_released() -> Result<()> {
    /// The window has to hold one such run as it leaves and the next as it comes, and 10 more.
    const SHUFFLED: usize = 27;
    const EACH: u64 = 3_000;
    const FIRST: u64 = (1 << 24) - EACH / 2;
    for flows in [1, 2, 8] {
        let sizes = TrackerSizes { qps: 8, window: 64, slots: flows * SHUFFLED + 16 };
        let (rng, mut bench) = (&mut seeded(1), Bench::new(Level::Rtl.tracker_device(sizes)?, sizes)?);
        let mut unsent = vec![Vec::from_iter((FIRST..FIRST + EACH).rev()); flows];
        for (qp, psns) in unsent.iter_mut().enumerate() {
            psns.chunks_mut(SHUFFLED).for_each(|chunk| chunk.shuffle(rng));
            bench.open(numbered(qp, FIRST))?;
        }
        let mut turns = Vec::from_iter((0..flows).cycle().take(flows * EACH as usize));
        turns.shuffle(rng);
        for qp in turns {
            bench.send(numbered(qp, unsent[qp].pop().expect("a QP has a turn for each packet")))?;
        }
        bench.drain()?;
        assert_eq!(bench.counts().released, flows as u64 * EACH, "{:?}", bench.counts());
    }
    Ok(())
}

#[test]
fn a_packet_that_is_stored_just_before_a_poll_is_not_left_behind() -> Result<()> {
    let sizes = TrackerSizes { qps: 2, window: 16, slots: 2 };
    for gap in 0..24 {
        let mut bench = Bench::new(Level::Rtl.tracker_device(sizes)?, sizes)?;
        bench.open(numbered(1, 0))?;
        // With 9 stored, the passing of 0 asks for a poll.
        let psns = [Some(9), Some(0)].into_iter().chain(vec![None; gap]).chain([Some(2), Some(1), None]);
        for psn in psns {
            bench.send(psn.map(|psn| numbered(1, psn)).unwrap_or_default())?;
        }
        // Another QP takes the clocks in which the rest of that visit's polls would enter.
        (0..16).try_for_each(|psn| bench.send(numbered(0, psn)))?;
        bench.drain()?;
        assert_eq!(bench.counts().released, 3, "a gap of {gap} clocks");
    }
    Ok(())
}
