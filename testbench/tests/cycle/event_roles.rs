//! An event core with one end of DCQCN does what that end of a whole one does.

use crate::pair::{Pair, QPS};
use crate::support::{build, paper};
use anyhow::Result;
use rnic_cc::ports::Cause;
use rnic_cc::registers::{CACHE_SLACK_NS, CNP_INTERVAL_NS, CacheSettings};
use rnic_cc::{Build, Role};
use rnic_cc_cosim::driver::EventDriver;
use rnic_cc_model::nic::{Effect, Nic};
use rnic_cc_testbench::devices::event_driver;

/// The role with each store, beside the model of a core with both ends.
fn pairs(role: Role) -> Result<[Pair<EventDriver>; 2]> {
    let parameters = paper(&[(CNP_INTERVAL_NS, 1)]);
    let table = event_driver(build(QPS, 64).with_role(role)?, parameters)?;
    let cached = event_driver(Build::cached(32, 64, 8)?.with_role(role)?, parameters)?;
    Ok([
        Pair::with_table(table, parameters, false, 1),
        Pair::with_cache(cached, build(32, 64), parameters, false, 2),
    ])
}

#[test]
fn a_receiver_answers_marks_and_runs_commands_as_a_whole_core_does() -> Result<()> {
    for mut pair in pairs(Role::Receiver)? {
        pair.compared = |effect| matches!(effect, Effect::Cnp(_));
        let counts = pair.stream(600, 8, 20_000)?;
        assert!(counts.answered > 50 && counts.merged > 10, "{counts:?}");
    }
    Ok(())
}

#[test]
fn a_sender_paces_as_a_whole_core_does() -> Result<()> {
    for mut pair in pairs(Role::Sender)? {
        pair.compared = |effect| !matches!(effect, Effect::Miss { .. });
        // With no slack an evicted QP comes back for each step of its timer, so the times agree.
        let mut settings = CacheSettings::at_reset();
        settings.set(CACHE_SLACK_NS, 0)?;
        pair.rtl.configure_cache(settings)?;
        pair.stream(600, 0, 5_000)?;
        assert!(pair.causes.contains(&Cause::Cut));
    }
    Ok(())
}
