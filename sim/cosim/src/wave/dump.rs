//! A VCD file whose variables may be declared while it is being written.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::path::Path;
use vcd::{IdCode, ReferenceIndex, TimescaleUnit, VarType, Writer};

/// More than a declaration takes beside its names, with a scope of its own and a last change to unknown.
pub const DECLARATION_BYTES: usize = 112;
const SPILL_BYTES: usize = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Bits(usize),
    Real,
    Text,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value<'a> {
    /// Words of so many bits each, the lowest first.
    Words(&'a [u64], usize),
    Real(f64),
    Text(Cow<'a, str>),
    Unknown,
}

pub struct Dump {
    /// The name and number of each variable, by the path of its scope.
    scopes: BTreeMap<Vec<String>, Vec<(String, usize)>>,
    kinds: Vec<Kind>,
    /// The changes wait in `body` until the header is known.
    body: File,
    recent: Writer<Vec<u8>>,
    bytes: u64,
    time_ps: Option<u64>,
}

fn code(variable: usize) -> IdCode {
    IdCode::from(variable as u64)
}

impl Dump {
    pub fn new(dir: &Path) -> io::Result<Self> {
        Ok(Self {
            scopes: BTreeMap::new(),
            kinds: Vec::new(),
            body: tempfile::tempfile_in(dir)?,
            recent: Writer::new(Vec::new()),
            bytes: 0,
            time_ps: None,
        })
    }

    /// Gives the variable's number. They count up from 0.
    pub fn declare(&mut self, scope: &[&str], name: &str, kind: Kind) -> usize {
        let variable = self.kinds.len();
        self.kinds.push(kind);
        self.scopes
            .entry(scope.iter().map(|&part| part.into()).collect())
            .or_default()
            .push((name.into(), variable));
        self.bytes += (DECLARATION_BYTES + name.len()) as u64;
        variable
    }

    /// At least the size that the file would have now.
    pub fn bytes(&mut self) -> u64 {
        self.bytes + self.recent.writer().len() as u64
    }

    pub fn change(&mut self, time_ps: u64, variable: usize, value: Value) -> io::Result<()> {
        if self.time_ps.replace(time_ps) != Some(time_ps) {
            self.recent.timestamp(time_ps)?;
        }
        let (writer, id) = (&mut self.recent, code(variable));
        match (value, self.kinds[variable]) {
            (Value::Words(words, _), Kind::Bits(1)) => writer.change_scalar(id, words[0] != 0)?,
            (Value::Words(words, bits), _) => {
                let bit = |index: usize| words[index / bits] >> (index % bits) & 1 == 1;
                let highest = (0..words.len() * bits).rfind(|&index| bit(index)).unwrap_or(0);
                writer.change_vector(id, (0..=highest).rev().map(|index| bit(index).into()))?;
            }
            (Value::Real(number), _) => writer.change_real(id, number)?,
            (Value::Text(text), _) => writer.change_string(id, &text)?,
            (Value::Unknown, Kind::Bits(1)) => writer.change_scalar(id, vcd::Value::X)?,
            (Value::Unknown, Kind::Bits(_)) => writer.change_vector(id, [vcd::Value::X])?,
            (Value::Unknown, Kind::Real) => writer.change_real(id, f64::NAN)?,
            (Value::Unknown, Kind::Text) => writer.change_string(id, "?")?,
        }
        if self.recent.writer().len() >= SPILL_BYTES {
            self.spill()?;
        }
        Ok(())
    }

    fn spill(&mut self) -> io::Result<()> {
        let recent = std::mem::take(self.recent.writer());
        self.bytes += recent.len() as u64;
        self.body.write_all(&recent)
    }

    /// Writes the whole file and gives its size.
    pub fn save(&mut self, path: &Path) -> io::Result<u64> {
        self.spill()?;
        let mut writer = Writer::new(BufWriter::new(File::create(path)?));
        writer.timescale(1, TimescaleUnit::PS)?;
        let mut open: &[String] = &[];
        for (scope, variables) in &self.scopes {
            let shared = open.iter().zip(scope).take_while(|(one, other)| one == other).count();
            (shared..open.len()).try_for_each(|_| writer.upscope())?;
            scope[shared..].iter().try_for_each(|name| writer.add_module(name))?;
            open = scope;
            for (name, variable) in variables {
                let (var_type, bits) = match self.kinds[*variable] {
                    Kind::Bits(bits) => (VarType::Wire, bits as u32),
                    Kind::Real => (VarType::Real, 1),
                    Kind::Text => (VarType::String, 1),
                };
                let range = (bits > 1).then(|| ReferenceIndex::Range(bits as i32 - 1, 0));
                writer.var_def(var_type, bits, code(*variable), name, range)?;
            }
        }
        open.iter().try_for_each(|_| writer.upscope())?;
        writer.enddefinitions()?;
        self.body.rewind()?;
        io::copy(&mut self.body, writer.writer())?;
        writer.writer().stream_position()
    }
}
