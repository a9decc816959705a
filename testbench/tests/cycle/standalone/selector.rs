use super::BOTH;
use anyhow::Result;
use rand::Rng;
use rnic_cc_cosim::blocks::selector::{Choice, News, Rules, Verdict, selector, spreading, spreading_model};
use rnic_cc_cosim::driver::Level;
use rnic_cc_testbench::blocks::selector::{news, rules, traffic};
use rnic_cc_testbench::random::seeded;

const RULES: Rules = Rules { lmc: 2, most: 2, detour_weight: 3, penalty: 4, limit: 10 };

#[test]
fn a_qp_spreads_under_path_congestion_and_gathers_under_congestion_at_the_receiver() -> Result<()> {
    let open = News::Open { destination: 5, base_lid: 0x140, detours: 0b1100 };
    let heard = |path, verdict| News::Heard { path, verdict };
    for level in BOTH {
        let mut selector = selector(level, 2, 8, RULES)?;
        // Each comment has the costs of paths 0 to 3 after the news.
        for (step, (qp, news, salt, paths, path)) in [
            // 0 0 3 3: the search starts at 2, so 0 comes before 1.
            (0, open, 2, 0b0001, 0),
            // 4 0 3 3: there is room for a second path.
            (0, heard(0, Verdict::Path), 0, 0b0011, 1),
            // 4 4 3 3: there is none for a third, so 3 takes the place of 1.
            (0, heard(1, Verdict::Path), 3, 0b1001, 3),
            // 4 4 3 3: only the cheapest in use stays.
            (0, heard(0, Verdict::Receiver), 0, 0b1000, 3),
            // 4 4 3 7: not straight after congestion at the receiver.
            (0, heard(3, Verdict::Path), 0, 0b1000, 3),
            // 4 4 3 11: over the limit, so it is left although there is room.
            (0, heard(3, Verdict::Path), 0, 0b0100, 2),
            // 4 2 3 11.
            (0, heard(1, Verdict::Clear), 0, 0b0100, 1),
            // 3 1 3 10: another QP starts from the destination's history.
            (1, open, 0, 0b0010, 1),
        ]
        .into_iter()
        .enumerate()
        {
            let (lid, udp_port) = (0x140 + u16::from(path), 0xC028 + u16::from(path));
            let choice = selector.ask(qp, news, salt)?;
            assert_eq!(choice, Choice { paths, path, lid, udp_port }, "{level:?}, step {step}");
        }
    }
    Ok(())
}

#[test]
fn it_equals_the_model_back_to_back_under_any_rules_and_across_resets() -> Result<()> {
    for (qps, destinations, clocks) in [(2, 2, 150_000), (256, 16, 30_000), (4, 2_048, 30_000)] {
        let device = Level::Rtl.selector_device(qps, destinations)?;
        let choices = traffic(device, (qps, destinations), qps as u64, clocks)?;
        assert!(choices.iter().any(|choice| choice.paths.count_ones() >= 4), "{qps} QPs");
    }
    Ok(())
}

#[test]
fn the_one_that_spreads_equals_its_model() -> Result<()> {
    let (rng, mut sets) = (&mut seeded(1), std::collections::BTreeSet::new());
    for _ in 0..30 {
        let rules = Rules { limit: rng.random_range(0..12), ..rules(rng) };
        let (mut model, mut rtl) = (spreading_model(2, 2, rules), spreading(Level::Rtl, 2, 2, rules)?);
        let mut in_use = [0; 2];
        for _ in 0..200 {
            let qp = rng.random_range(0..2);
            let (news, salt) = (news(rng, 2, in_use[qp]), rng.random());
            let choice = model.ask(qp as u32, news, salt)?;
            assert_eq!(rtl.ask(qp as u32, news, salt)?, choice, "{rules:?}, {news:?}, salt {salt}");
            in_use[qp] = choice.paths;
            sets.insert(choice.paths);
        }
    }
    assert!(sets.len() > 100);
    Ok(())
}

#[test]
fn the_driver_refuses_what_the_block_cannot_hold() -> Result<()> {
    let level = Some(Level::Rtl);
    assert!(selector(level, 2, 4_096, RULES).is_err());
    assert!(selector(level, 2, 2, Rules { lmc: 4, ..RULES }).is_err());
    let open = News::Open { destination: 2, base_lid: 0, detours: 0 };
    assert!(selector(level, 2, 2, RULES)?.ask(0, open, 0).is_err());
    Ok(())
}
