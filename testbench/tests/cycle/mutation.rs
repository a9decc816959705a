//! The tests of this binary, run on mutants of the design.

use anyhow::{Context, Result};
use rnic_cc_testbench::mutation::{Fate, Suite, mutants};
use std::env;

const SEED: u64 = 1;
const MUTANTS: usize = 100;

/// Left out are the tests that run no top, those that are too slow, and those that hold a top against the unchanged design.
fn judges_behaviour(test: &str) -> bool {
    let others = [
        "blocks::",
        "engine::merging::behind_a_bottleneck",
        "equations::",
        "export::",
        "inline::two_paths::",
        "mutation::",
        "standalone::",
        "drivers::recording_replays",
    ];
    !others.iter().any(|prefix| test.starts_with(prefix))
}

#[test]
fn a_test_catches_a_mutant_of_its_block_and_misses_one_of_another() -> Result<()> {
    let test = "pipeline::cut_and_three_phases_of_recovery_give_the_papers_rates";
    let mut suite = Suite::new(&env::current_exe()?, |name| name == test)?;
    let (mutants, _) = mutants(SEED)?;
    for (block, fate) in [("dcqcn.rates", Fate::Caught(test.into())), ("cnp_engine.windows", Fate::Survived)]
    {
        let mut chosen = mutants.iter().filter(|mutant| mutant.block.ends_with(block)).take(24);
        assert!(chosen.any(|mutant| suite.judge(mutant).unwrap() == fate), "{block}");
    }
    Ok(())
}

#[test]
fn the_tests_of_the_cache_and_of_the_engine_catch_mutants_of_their_blocks() -> Result<()> {
    let (mutants, _) = mutants(SEED)?;
    for (test, block) in [
        (
            "cache::equivalence::lru_gives_up_the_oldest_lfu_the_least_used_and_neither_a_pinned_qp",
            "cache_store.tags",
        ),
        ("engine::hardware::a_parameter_changes_under_a_running_qp_and_its_state_stays", "serialiser"),
    ] {
        let mut suite = Suite::new(&env::current_exe()?, |name| name == test)?;
        let chosen = mutants.iter().filter(|mutant| mutant.block.ends_with(block)).take(12);
        let caught =
            chosen.map(|mutant| suite.judge(mutant)).find(|fate| !matches!(fate, Ok(Fate::Survived)));
        assert_eq!(caught.transpose()?, Some(Fate::Caught(test.into())));
    }
    Ok(())
}

/// `RNIC_CC_MUTANTS` lists the numbers of the mutants to judge, in place of the first 100.
#[test]
#[ignore = "takes many minutes"]
fn campaign() -> Result<()> {
    let numbers: Vec<usize> = match env::var_os("RNIC_CC_MUTANTS") {
        None => (0..MUTANTS).collect(),
        Some(list) => (list.to_string_lossy().split(',').map(str::parse).collect::<Result<_, _>>())
            .context("RNIC_CC_MUTANTS is not a list of numbers with commas")?,
    };
    let (mutants, left_out) = mutants(SEED)?;
    println!("{} operations can be mutated, and {left_out} cannot", mutants.len());
    let mut suite = Suite::new(&env::current_exe()?, judges_behaviour)?;
    suite.tests().for_each(|(test, seconds)| println!("{seconds:5.1} s to pass {test}"));
    let mut caught = 0;
    for &number in &numbers {
        let mutant = mutants.get(number).with_context(|| format!("there is no mutant {number}"))?;
        let fate = suite.judge(mutant)?;
        println!("{number:3} {fate:?}: {} ({})", mutant.description, mutant.key());
        caught += usize::from(fate != Fate::Survived);
    }
    println!("caught {caught} of {}", numbers.len());
    assert!(100 * caught >= 95 * numbers.len(), "fewer than 95% were caught");
    Ok(())
}
