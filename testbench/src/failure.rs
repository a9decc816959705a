//! Leaves a waveform of the last clocks of a test that fails.
//!
//! Tests are seeded, so a test that has failed is run again, and only that run is recorded. Designs that
//! other threads clock are not seen.

use anyhow::Result;
use rnic_cc::hdl::{Structure, observe_ticks};
use rnic_cc_cosim::wave::BlockWaves;
use std::cell::{Cell, RefCell};
use std::panic::{catch_unwind, resume_unwind};
use std::path::Path;
use std::rc::Rc;

/// How many clocks before the failure are kept.
pub const CLOCKS: u64 = 2_000;

/// What a test returns.
pub trait Outcome {
    fn is_failure(&self) -> bool;
}

impl Outcome for () {
    fn is_failure(&self) -> bool {
        false
    }
}

impl<T, E> Outcome for Result<T, E> {
    fn is_failure(&self) -> bool {
        self.is_err()
    }
}

/// Runs a test. If it fails, each design that it clocked near its end gets a file: `stem.0.vcd` and so on.
pub fn watch<T: Outcome>(stem: &str, test: fn() -> T) -> T {
    let clocks = Rc::new(Cell::new(0));
    let counter = Rc::clone(&clocks);
    observe_ticks(Some(Box::new(move |_| counter.set(counter.get() + 1))));
    let outcome = catch_unwind(test);
    if clocks.get() > 0 && outcome.as_ref().ok().is_none_or(T::is_failure) {
        record(stem, clocks.get(), &|| drop(catch_unwind(test)));
    }
    observe_ticks(None);
    outcome.unwrap_or_else(|panic| resume_unwind(panic))
}

struct Recorder {
    stem: String,
    /// The clocks so far, of all designs.
    clock: u64,
    end: u64,
    /// Each design is known by its address.
    files: Vec<(*const (), Result<BlockWaves>)>,
}

impl Recorder {
    fn clock(&mut self, design: &dyn Structure) {
        let (clock, address) = (self.clock, std::ptr::from_ref(design).cast());
        self.clock += 1;
        if !(self.end.saturating_sub(CLOCKS)..self.end).contains(&clock) {
            return;
        }
        // A design that does not fit its file has taken the place of one that is gone.
        if let Some((_, file)) = self.files.iter_mut().rfind(|(known, _)| *known == address)
            && file.as_mut().map_or(true, |waves| waves.clock(clock, design).is_ok())
        {
            return;
        }
        let create = || {
            let path = format!("{}.{}.vcd", self.stem, self.files.len());
            Path::new(&path).parent().map(std::fs::create_dir_all).transpose()?;
            let mut waves = BlockWaves::create(path, design, crate::bench::CLOCK_PS)?;
            waves.clock(clock, design).map(|()| waves)
        };
        self.files.push((address, create()));
    }
}

fn record(stem: &str, end: u64, run: &dyn Fn()) {
    eprintln!("running the test again, to record its last {} of {end} clocks", CLOCKS.min(end));
    let recorder = Rc::new(RefCell::new(Recorder { stem: stem.into(), clock: 0, end, files: vec![] }));
    let observer = Rc::clone(&recorder);
    observe_ticks(Some(Box::new(move |design| observer.borrow_mut().clock(design))));
    run();
    for (_, file) in recorder.borrow_mut().files.drain(..) {
        match file.and_then(BlockWaves::finish) {
            Ok(path) => eprintln!("waveform: {}", path.display()),
            Err(error) => eprintln!("no waveform: {error:#}"),
        }
    }
}
