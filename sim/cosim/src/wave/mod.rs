//! Waveforms of the cores' ports and blocks, and the GTKWave view that goes with them.
//!
//! The time axis is the cores' own time. The clocks that run while it stands still follow each
//! other 2 ps apart, so the whole run shows rates against time and a close look shows cycles.
//! A run too long for the size cap loses the ports first, and keeps the decoded values.

mod blocks;
mod dump;
mod view;

pub use blocks::BlockWaves;

use crate::driver::pins::{CoreOutputs, Pin, Pins};
use anyhow::{Context, Result};
use blocks::Hierarchy;
use dump::{Dump, Kind, Value};
use rnic_cc::Build;
use rnic_cc::constants::ALPHA_ONE;
use rnic_cc::hdl::Structure;
use rnic_cc::ports::{Cause, Trace};
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// QPs of one core that get decoded values.
const MOST_QPS: usize = 64;
const DECODED: [(&str, Kind); 5] = [
    ("rate_gbps", Kind::Real),
    ("target_gbps", Kind::Real),
    ("alpha", Kind::Real),
    ("phase", Kind::Text),
    ("state", Kind::Text),
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct WaveSummary {
    /// The size of `waves.vcd`.
    pub bytes: u64,
    /// When the size cap ended the ports, if it did.
    pub ports_end_ns: Option<u64>,
    /// When it ended the decoded values too.
    pub end_ns: Option<u64>,
}

impl WaveSummary {
    /// What the size cap left out, if anything.
    pub fn shortfall(&self) -> Option<String> {
        let us = |ns: u64| ns / 1_000;
        let ports_us = us(self.ports_end_ns?);
        let rates = self.end_ns.map_or("the end".into(), |end_ns| format!("{} us", us(end_ns)));
        Some(format!(
            "to stay within its size, waves.vcd has the ports up to {ports_us} us and the rates up to {rates}"
        ))
    }
}

struct Core {
    name: String,
    build: Build,
    clock: usize,
    /// Inputs, then outputs. The variable of each is `clock` + 1 + its index.
    pins: Vec<Pin>,
    inputs: usize,
    /// Empty while the pins are unknown.
    words: Vec<u64>,
    blocks: Option<Hierarchy>,
    /// The first of each QP's `DECODED` variables, and their values.
    qps: BTreeMap<u32, (usize, [Value<'static>; DECODED.len()])>,
    /// Those of them whose rate has been cut.
    cut_qps: BTreeSet<u32>,
}

struct Recorder {
    dir: PathBuf,
    max_bytes: u64,
    /// When the blocks are recorded, if they are.
    span_ns: Option<Range<u64>>,
    dump: Dump,
    cores: Vec<Core>,
    time_ps: u64,
    summary: WaveSummary,
}

/// A handle to one waveform, which any number of drivers may write to.
#[derive(Clone)]
pub struct Waves(Rc<RefCell<Recorder>>);

/// One core's connection to a waveform.
pub(crate) struct Probe {
    waves: Waves,
    core: usize,
}

impl Waves {
    pub fn create(dir: impl AsRef<Path>, max_bytes: u64) -> Result<Self> {
        let dir = dir.as_ref().to_path_buf();
        let dump = Dump::new(&dir).with_context(|| format!("cannot write in {}", dir.display()))?;
        let summary = WaveSummary::default();
        let recorder =
            Recorder { dir, max_bytes, span_ns: None, dump, cores: Vec::new(), time_ps: 0, summary };
        Ok(Self(Rc::new(RefCell::new(recorder))))
    }

    /// Also records every block's ports, locals and registers, in the design's hierarchy. These and the
    /// core's ports then cover only `span_ns`. The cores must run as Rust, and not in Verilator.
    pub fn with_blocks(self, span_ns: Range<u64>) -> Self {
        self.0.borrow_mut().span_ns = Some(span_ns);
        self
    }

    pub(crate) fn probe<I: Pins, O: Pins>(&self, name: &str, build: Build) -> Probe {
        let recorder = &mut *self.0.borrow_mut();
        let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let mut pins = I::list(build);
        let inputs = pins.len();
        pins.extend(O::list(build));
        let clock = recorder.dump.declare(&[&name], "clk", Kind::Bits(1));
        for pin in &pins {
            let kind = if pin.variants.is_empty() { Kind::Bits(pin.bits * pin.words) } else { Kind::Text };
            recorder.dump.declare(&[&name], &pin.name, kind);
        }
        recorder.cores.push(Core {
            name,
            build,
            clock,
            pins,
            inputs,
            words: Vec::new(),
            blocks: None,
            qps: BTreeMap::new(),
            cut_qps: BTreeSet::new(),
        });
        Probe { waves: self.clone(), core: recorder.cores.len() - 1 }
    }

    /// Writes `waves.vcd` and `waves.gtkw`.
    pub fn finish(&self) -> Result<WaveSummary> {
        let recorder = &mut *self.0.borrow_mut();
        let cannot_write = |path: &Path| format!("cannot write {}", path.display());
        let path = recorder.dir.join("waves.vcd");
        recorder.summary.bytes = recorder.dump.save(&path).with_context(|| cannot_write(&path))?;
        let path = recorder.dir.join("waves.gtkw");
        std::fs::write(&path, view::save_file(&recorder.cores, recorder.time_ps))
            .with_context(|| cannot_write(&path))?;
        Ok(recorder.summary)
    }
}

impl Probe {
    pub fn clock(
        &self,
        now_ns: u64,
        inputs: &impl Pins,
        outputs: &impl CoreOutputs,
        design: Option<&dyn Structure>,
    ) -> Result<()> {
        let recorder = &mut *self.waves.0.borrow_mut();
        recorder
            .clock(self.core, now_ns, inputs, outputs, design)
            .with_context(|| format!("cannot write the waveform in {}", recorder.dir.display()))
    }
}

impl Recorder {
    fn clock(
        &mut self,
        core: usize,
        now_ns: u64,
        inputs: &impl Pins,
        outputs: &impl CoreOutputs,
        design: Option<&dyn Structure>,
    ) -> Result<()> {
        /// More than one clock can add.
        const MARGIN_BYTES: u64 = 8_192;
        let is_in_span = self.span_ns.as_ref().is_none_or(|span| span.contains(&now_ns));
        let is_detailed = is_in_span && self.summary.ports_end_ns.is_none();
        let blocks = &mut self.cores[core].blocks;
        if is_detailed && self.span_ns.is_some() && blocks.is_none() {
            *blocks = Some(Hierarchy::new(design.context("only the RTL shows its blocks")?));
        }
        let block_bytes = blocks.as_ref().filter(|_| is_detailed).map_or(0, Hierarchy::max_bytes);
        let bytes = self.dump.bytes() + MARGIN_BYTES;
        // Viewers hold times in 63 bits.
        let full = bytes > self.max_bytes || now_ns > (1 << 62) / 1_000;
        if self.summary.ports_end_ns.is_none()
            && (full || is_in_span && bytes + block_bytes > self.max_bytes / 4 * 3)
        {
            self.summary.ports_end_ns = Some(now_ns);
            (0..self.cores.len()).try_for_each(|core| self.blank(core))?;
        }
        if full || self.summary.end_ns.is_some() {
            self.summary.end_ns.get_or_insert(now_ns);
            return Ok(());
        }
        self.time_ps = (self.time_ps + 2).max(now_ns * 1_000 + 1);
        if is_in_span && self.summary.ports_end_ns.is_none() {
            self.write_ports(core, inputs, outputs)?;
            let Core { name, blocks, .. } = &mut self.cores[core];
            if let Some((blocks, design)) = blocks.as_mut().zip(design) {
                blocks.declare(&mut self.dump, name, false);
                blocks.write(&mut self.dump, self.time_ps, design)?;
            }
        } else {
            self.blank(core)?;
        }
        self.write_decoded(core, outputs.status().trace)
    }

    /// Inputs change on the falling edge and outputs on the rising one.
    fn write_ports(&mut self, core: usize, inputs: &impl Pins, outputs: &impl Pins) -> Result<()> {
        let core = &mut self.cores[core];
        let mut words = Vec::with_capacity(core.words.len());
        inputs.flatten(core.build, &mut words);
        outputs.flatten(core.build, &mut words);
        let mut end = 0;
        for (index, pin) in core.pins.iter().enumerate() {
            let high = index >= core.inputs;
            let time_ps = self.time_ps - u64::from(!high);
            if index == 0 || index == core.inputs {
                self.dump.change(time_ps, core.clock, Value::Words(&[high.into()], 1))?;
            }
            let range = end..end + pin.words;
            end = range.end;
            let now = &words[range.clone()];
            if core.words.get(range) != Some(now) {
                let name = pin.variants.get(now[0] as usize);
                let value = name.map_or(Value::Words(now, pin.bits), |name| Value::Text(name.into()));
                self.dump.change(time_ps, core.clock + 1 + index, value)?;
            }
        }
        core.words = words;
        Ok(())
    }

    /// Shows that a core's ports and blocks are unknown from here on.
    fn blank(&mut self, core: usize) -> Result<()> {
        let core = &mut self.cores[core];
        if !std::mem::take(&mut core.words).is_empty() {
            self.time_ps += 2;
            for variable in core.clock..=core.clock + core.pins.len() {
                self.dump.change(self.time_ps, variable, Value::Unknown)?;
            }
            core.blocks.iter_mut().try_for_each(|blocks| blocks.blank(&mut self.dump, self.time_ps))?;
        }
        Ok(())
    }

    fn write_decoded(&mut self, core: usize, trace: &Trace) -> Result<()> {
        let core = &mut self.cores[core];
        let qp = trace.qp.get() as u32;
        if trace.valid && trace.cause == Cause::Start && core.qps.len() < MOST_QPS {
            core.qps.entry(qp).or_insert_with(|| {
                let ids = DECODED
                    .map(|(name, kind)| self.dump.declare(&[&core.name, &format!("qp{qp}")], name, kind));
                (ids[0], DECODED.map(|_| Value::Unknown))
            });
        }
        let Some((first, held)) = core.qps.get_mut(&qp).filter(|_| trace.valid) else { return Ok(()) };
        core.cut_qps.extend((trace.cause == Cause::Cut).then_some(qp));
        let values = [
            Some(Value::Real(trace.wide_rate_kbps.get() as f64 / 1e6)),
            Some(Value::Real(trace.wide_target_kbps.get() as f64 / 1e6)),
            // Six places tell any two values apart.
            Some(Value::Real((trace.alpha.get() as f64 / ALPHA_ONE as f64 * 1e6).round() / 1e6)),
            (trace.cause != Cause::None).then(|| Value::Text(format!("{:?}", trace.cause).into())),
            Some(Value::Text(format!("{:?}", trace.state).into())),
        ];
        for (index, value) in values.into_iter().enumerate() {
            if let Some(value) = value.filter(|value| *value != held[index]) {
                self.dump.change(self.time_ps, *first + index, value.clone())?;
                held[index] = value;
            }
        }
        Ok(())
    }
}
