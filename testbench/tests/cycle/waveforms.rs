//! Waveforms of the blocks inside a design, read back by another parser.

use crate::support::{build, connection, paper};
use anyhow::{Context, Result, bail};
use rnic_cc::hdl::*;
use rnic_cc_cosim::wave::{BlockWaves, Waves};
use rnic_cc_model::nic::Nic;
use rnic_cc_testbench::bench::CLOCK_PS;
use rnic_cc_testbench::{devices, failure};
use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use vcd::{Command, IdCode, ScopeItem};

/// Each variable's changes by its path: the time in picoseconds, and a number, a name or `x`.
type Changes = BTreeMap<String, Vec<(u64, String)>>;

fn read(path: impl AsRef<Path>) -> Result<Changes> {
    fn name(items: &[ScopeItem], scope: &str, names: &mut HashMap<IdCode, String>) {
        for item in items {
            match item {
                ScopeItem::Scope(inner) => {
                    name(&inner.items, &format!("{scope}{}.", inner.identifier), names)
                }
                ScopeItem::Var(variable) => {
                    drop(names.insert(variable.code, scope.to_owned() + &variable.reference))
                }
                _ => {}
            }
        }
    }
    let text = std::fs::read(path)?;
    let (mut parser, mut names) = (vcd::Parser::new(&text[..]), HashMap::new());
    name(&parser.parse_header()?.items, "", &mut names);
    let (mut changes, mut now_ps) = (Changes::new(), 0);
    for command in parser {
        let number = |bits: String| u64::from_str_radix(&bits, 2).map_or(bits, |number| number.to_string());
        let (code, value) = match command? {
            Command::Timestamp(ps) => {
                now_ps = ps;
                continue;
            }
            Command::ChangeScalar(code, bit) => (code, bit.to_string()),
            Command::ChangeVector(code, bits) => (code, number(bits.to_string())),
            Command::ChangeString(code, text) => (code, text),
            Command::ChangeReal(code, real) => (code, real.to_string()),
            _ => continue,
        };
        changes.entry(names[&code].clone()).or_default().push((now_ps, value));
    }
    Ok(changes)
}

codes! {
    enum Parity {
        Even,
        Odd,
    }
}

logic_block! {
    struct Counter() {
        clock: Signal<In, Clock>,
        count: DFF<U<16>>,
        parity: Signal<Local, Parity>,
    }
}

impl Logic for Counter {
    #[hdl_gen]
    fn update(&mut self) {
        self.count.d.next = self.count.q.val() + 1;
        self.parity.next = if self.count.q.val().get_bit(0) { Parity::Odd } else { Parity::Even };
    }
}

logic_block! {
    struct Counters() {
        clk: Signal<In, Clock>,
        kept: Vec<Counter> = vec![Counter::new(), Counter::new()],
        left_out: Optional<Counter> = Optional::when(false, Counter::new),
    }
}

impl Logic for Counters {
    #[hdl_gen]
    fn update(&mut self) {}
}

#[test]
fn registers_and_locals_show_in_the_hierarchy_for_the_chosen_clocks() -> Result<()> {
    let (directory, mut design) = (tempfile::tempdir()?, Counters::new());
    let mut waves = BlockWaves::create(directory.path().join("counters.vcd"), &design, 1_000)?;
    for clock in 0..10 {
        design.tick();
        if (4..6).contains(&clock) {
            waves.clock(clock, &design)?;
        }
    }
    assert!(waves.clock(5, &design).is_err() && waves.clock(20, &Counter::new()).is_err());
    let changes = read(waves.finish()?)?;
    assert_eq!(changes["top.kept_1.count"], [(4_000, "5".into()), (5_000, "6".into())]);
    assert_eq!(changes["top.kept_0.parity"], [(4_000, "Odd".into()), (5_000, "Even".into())]);
    assert!(changes.keys().all(|name| !name.contains("left_out")));
    Ok(())
}

#[test]
fn a_core_shows_its_blocks_in_the_span_and_its_rates_throughout() -> Result<()> {
    let directory = tempfile::tempdir()?;
    let waves = Waves::create(&directory, u64::MAX)?.with_blocks(9_000..11_000);
    let mut nic = devices::full_driver(build(2, 64), paper(&[]))?;
    nic.record(&waves, "nic");
    nic.start(&connection(7))?;
    nic.advance(10_000)?;
    nic.notified(7, &[])?;
    nic.advance(70_000)?;
    waves.finish()?;

    let changes = read(directory.path().join("waves.vcd"))?;
    let rates: Vec<_> = changes["nic.qp7.rate_gbps"].iter().map(|(_, gbps)| gbps.as_str()).collect();
    assert_eq!(rates, ["10", "5", "7.5"]);
    let inside: Vec<_> = changes.iter().filter(|(name, _)| name.matches('.').count() > 2).collect();
    for (name, changes) in &inside {
        let (last, known) = changes.split_last().context("a variable changes")?;
        assert!(known.iter().all(|(ps, _)| (9_000_000..11_000_000).contains(ps)), "{name}");
        assert!(["x", "?"].contains(&last.1.as_str()), "{name} ends as {last:?}");
    }
    let shows = |value: &str| inside.iter().any(|(_, changes)| changes.iter().any(|(_, seen)| seen == value));
    assert!(shows("Cut") && shows("5000000"), "the cut does not show in {} signals", inside.len());
    Ok(())
}

#[test]
fn a_test_that_fails_leaves_its_last_clocks() -> Result<()> {
    const CLOCKS: u64 = 5_000;
    fn run() {
        let mut design = Counters::new();
        (0..CLOCKS).for_each(|_| design.tick());
    }
    fn errs() -> Result<()> {
        run();
        bail!("as planned")
    }
    fn panics() {
        run();
        panic!("as planned");
    }
    let directory = tempfile::tempdir()?;
    let stem = |name| format!("{}/{name}", directory.path().display());
    failure::watch(&stem("passes"), run);
    assert_eq!(std::fs::read_dir(&directory)?.count(), 0);
    assert!(failure::watch(&stem("errs"), errs).is_err());
    assert!(std::panic::catch_unwind(|| failure::watch(&stem("panics"), panics)).is_err());
    for name in ["errs", "panics"] {
        let counts = &read(stem(name) + ".0.vcd")?["top.kept_0.count"];
        assert_eq!(counts.len() as u64, failure::CLOCKS);
        assert_eq!(counts.last(), Some(&((CLOCKS - 1) * CLOCK_PS, CLOCKS.to_string())));
    }
    Ok(())
}
