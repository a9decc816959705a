//! The signals of every block of a design, in its hierarchy.

use super::dump::{DECLARATION_BYTES, Dump, Kind, Value};
use anyhow::{Context, Result};
use rnic_cc::hdl::{Sampler, Scalar, Structure};
use std::io;
use std::path::{Path, PathBuf};

/// A design's variables in a dump.
pub(super) struct Hierarchy {
    sampler: Sampler,
    /// The variable of each scalar that has one.
    variables: Vec<Option<usize>>,
    /// Empty while they are unknown.
    values: Vec<u64>,
}

impl Hierarchy {
    pub fn new(design: &dyn Structure) -> Self {
        Self { sampler: Sampler::new(design), variables: vec![], values: vec![] }
    }

    /// More than the next call of `write` can add to the file.
    pub fn max_bytes(&self) -> u64 {
        let change =
            |scalar: &Scalar| scalar.variants.iter().map(String::len).fold(scalar.width, usize::max) + 8;
        let declaration = |scalar: &Scalar| DECLARATION_BYTES + scalar.name.len();
        let scalars = self.sampler.scalars().iter();
        let declarations: usize =
            scalars.clone().filter(|_| self.variables.is_empty()).map(declaration).sum();
        (declarations + scalars.map(change).sum::<usize>()) as u64
    }

    /// Declares the variables under `top`, unless that has been done.
    pub fn declare(&mut self, dump: &mut Dump, top: &str, with_top_ports: bool) {
        for scalar in &self.sampler.scalars()[self.variables.len()..] {
            let scope: Vec<_> = [top].into_iter().chain(scalar.scope.iter().map(String::as_str)).collect();
            let kind = if scalar.variants.is_empty() { Kind::Bits(scalar.width) } else { Kind::Text };
            let is_wanted = with_top_ports || !scalar.is_port || !scalar.scope.is_empty();
            self.variables.push(is_wanted.then(|| dump.declare(&scope, &scalar.name, kind)));
        }
    }

    pub fn write(&mut self, dump: &mut Dump, time_ps: u64, design: &dyn Structure) -> Result<()> {
        let values =
            self.sampler.sample(design).context("this is not the design that the waveform began with")?;
        for (index, (scalar, &value)) in self.sampler.scalars().iter().zip(&values).enumerate() {
            if let Some(variable) = self.variables[index].filter(|_| self.values.get(index) != Some(&value)) {
                let (words, name) = ([value], scalar.variants.get(value as usize));
                let value = name.map_or(Value::Words(&words, scalar.width), |name| Value::Text(name.into()));
                dump.change(time_ps, variable, value)?;
            }
        }
        self.values = values;
        Ok(())
    }

    /// Shows that the signals are unknown from here on.
    pub fn blank(&mut self, dump: &mut Dump, time_ps: u64) -> io::Result<()> {
        self.values.clear();
        self.variables
            .iter()
            .flatten()
            .try_for_each(|&variable| dump.change(time_ps, variable, Value::Unknown))
    }
}

/// A VCD file of any design, clock by clock, with every block's ports, locals and registers.
///
/// ```
/// use rnic_cc::hdl::Part;
/// use rnic_cc::{Build, EventCore};
/// use rnic_cc_cosim::wave::BlockWaves;
///
/// let directory = tempfile::tempdir()?;
/// let mut core = EventCore::new(Build::new(2, 64)?);
/// let mut waves = BlockWaves::create(directory.path().join("reset.vcd"), &core, 6_400)?;
/// for clock in 0..20 {
///     core.rst.next = clock == 0;
///     core.tick();
///     waves.clock(clock, &core)?;
/// }
/// waves.finish()?;
/// # anyhow::Ok(())
/// ```
pub struct BlockWaves {
    path: PathBuf,
    period_ps: u64,
    dump: Dump,
    clock: usize,
    hierarchy: Hierarchy,
    /// The number of the last clock that was written.
    last: Option<u64>,
}

impl BlockWaves {
    /// The design is the scope `top`, and its clock has a period of at least 2 ps.
    pub fn create(path: impl Into<PathBuf>, design: &dyn Structure, period_ps: u64) -> Result<Self> {
        anyhow::ensure!(period_ps >= 2, "a clock period of {period_ps} ps is too short for a waveform");
        let path = path.into();
        let directory = path.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."));
        let mut dump =
            Dump::new(directory).with_context(|| format!("cannot write in {}", directory.display()))?;
        let (clock, mut hierarchy) = (dump.declare(&["top"], "clk", Kind::Bits(1)), Hierarchy::new(design));
        hierarchy.declare(&mut dump, "top", true);
        Ok(Self { path, period_ps, dump, clock, hierarchy, last: None })
    }

    /// Writes the design as it is after the rising edge of this number. The numbers have to rise, and may skip.
    pub fn clock(&mut self, number: u64, design: &dyn Structure) -> Result<()> {
        anyhow::ensure!(self.last < Some(number), "clock {number} does not come after the last one");
        let end_ps = number.checked_add(1).and_then(|count| count.checked_mul(self.period_ps));
        let time_ps = end_ps.context("the clock's time does not fit in a waveform")? - self.period_ps;
        self.last = Some(number);
        self.dump.change(time_ps, self.clock, Value::Words(&[1], 1))?;
        self.hierarchy.write(&mut self.dump, time_ps, design)?;
        Ok(self.dump.change(time_ps + self.period_ps / 2, self.clock, Value::Words(&[0], 1))?)
    }

    /// Writes the file, and gives its path.
    pub fn finish(mut self) -> Result<PathBuf> {
        self.dump.save(&self.path).with_context(|| format!("cannot write {}", self.path.display()))?;
        Ok(self.path)
    }
}
