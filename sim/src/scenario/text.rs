//! Files of numbers in columns, as the HPCC simulator's users keep them.

use crate::units::Unit;
use anyhow::{Context, Error, Result, anyhow, ensure};
use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::ops::RangeInclusive;
use std::path::Path;

/// Room for the most flows, in long lines.
const MOST_BYTES: u64 = 200_000_000;

#[derive(Debug)]
pub struct TextFile {
    pub name: String,
    pub text: String,
}

/// A line that holds more than a comment.
#[derive(Clone)]
pub struct Line<'a> {
    file: &'a str,
    pub number: usize,
    /// Without its comment.
    data: &'a str,
    pub fields: Vec<&'a str>,
}

impl TextFile {
    pub fn read(path: &Path) -> Result<Self> {
        Self::read_at_most(path, MOST_BYTES)
    }

    pub fn read_at_most(path: &Path, most_bytes: u64) -> Result<Self> {
        let name = path.display().to_string();
        let read = || -> Result<String> {
            let file = File::open(path)?;
            ensure!(file.metadata()?.len() <= most_bytes, "it is over {most_bytes} bytes");
            let mut bytes = Vec::new();
            file.take(most_bytes + 1).read_to_end(&mut bytes)?;
            ensure!(bytes.len() as u64 <= most_bytes, "it is over {most_bytes} bytes");
            String::from_utf8(bytes).map_err(|error| {
                let before = &error.as_bytes()[..error.utf8_error().valid_up_to()];
                let line = 1 + before.iter().filter(|&&byte| byte == b'\n').count();
                anyhow!("line {line} is in another encoding: the file must be saved as UTF-8")
            })
        };
        Ok(Self { text: read().with_context(|| format!("cannot read {name}"))?, name })
    }

    pub fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        let lines = self.text.trim_start_matches('\u{feff}').lines().flat_map(|line| line.split('\r'));
        let lines = lines.zip(1..).map(|(line, number)| {
            let data = line.split('#').next().and_then(|data| data.split("//").next()).unwrap_or_default();
            Line { file: &self.name, number, data, fields: fields(data) }
        });
        lines.filter(|line| !line.fields.is_empty())
    }

    /// The lines of a table of numbers. Titles, header rows and explanations are mostly words, and are left out.
    pub fn rows(&self) -> impl Iterator<Item = Line<'_>> {
        self.lines().filter(Line::is_row)
    }

    /// The first line above the `first` row whose cells `recognise` makes something of. It is given each in lower
    /// case, with `_` between its words: `Start (µs)` is `start_us`.
    pub fn header<T>(&self, first: &Line, recognise: impl Fn(&[&str]) -> Option<T>) -> Option<(T, Line<'_>)> {
        let name = |cell: &&str| {
            let cell = cell.to_lowercase().replace(['µ', 'μ'], "u");
            let words = cell.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
            words.collect::<Vec<_>>().join("_")
        };
        self.lines().take_while(|line| line.number < first.number).find_map(|line| {
            let names: Vec<_> = line.cells().iter().map(name).collect();
            Some((recognise(&names.iter().map(String::as_str).collect::<Vec<_>>())?, line))
        })
    }

    pub fn empty(&self, columns: &str) -> Error {
        anyhow!("{}:1: the file is empty, or has no line of numbers; expected `{columns}`", self.name)
    }
}

fn split_outside_quotes(data: &str, separator: char) -> impl Iterator<Item = &str> {
    let mut is_quoted = false;
    data.split(move |c| {
        is_quoted ^= c == '"';
        c == separator && !is_quoted
    })
}

fn words(data: &str) -> impl Iterator<Item = &str> {
    let words = data.split(|c: char| c.is_whitespace() || c == ';');
    words.map(|word| word.trim_matches(['"', '\'', ','])).filter(|word| !word.is_empty())
}

/// Where two numbers have no comma between them, commas do not separate: `3 2,5` has two fields.
fn fields(data: &str) -> Vec<&str> {
    let is_digit = |c: char| c.is_ascii_digit();
    let has_gap = |cell| {
        let mut pairs = words(cell).zip(words(cell).skip(1));
        pairs.any(|(left, right)| left.ends_with(is_digit) && right.starts_with(is_digit))
    };
    let cells = || split_outside_quotes(data, ',');
    if !data.contains(',') || cells().any(has_gap) {
        words(data).collect()
    } else {
        cells().flat_map(words).collect()
    }
}

/// The digits of a number such as `1,200,000`.
fn ungrouped(text: &str) -> Option<String> {
    let (first, rest) = text.split_once(',')?;
    let is_grouped = (1..=3).contains(&first.len()) && !first.starts_with('0');
    (is_grouped && rest.split(',').all(|group| group.len() == 3)).then(|| text.replace(',', ""))
}

impl<'a> Line<'a> {
    /// A line with a slip in its first field still is one, so that the slip is reported. So is one whose numbers
    /// stand among columns of words.
    pub fn is_row(&self) -> bool {
        let is_numeric =
            |field: &str| field.trim_start_matches(['-', '+', '.']).starts_with(|c: char| c.is_ascii_digit());
        let numeric = self.fields.iter().filter(|field| is_numeric(field)).count();
        let is_number = |field: &&str| field.parse::<f64>().is_ok_and(f64::is_finite);
        2 * numeric > self.fields.len()
            || is_number(&self.fields[0])
            || self.fields.windows(3).any(|run| run.iter().all(is_number))
            || self.separator().is_some() && self.cells().into_iter().filter(is_number).count() >= 2
    }

    fn separator(&self) -> Option<char> {
        [';', ','].into_iter().find(|&separator| split_outside_quotes(self.data, separator).nth(1).is_some())
    }

    /// The fields as a spreadsheet has them, for a table with a header row: a cell may be empty or hold spaces.
    pub fn cells(&self) -> Vec<&'a str> {
        match self.separator() {
            Some(separator) => split_outside_quotes(self.data, separator)
                .map(|cell| cell.trim().trim_matches('"').trim())
                .collect(),
            None => self.fields.clone(),
        }
    }

    pub fn place(&self) -> String {
        format!("{}:{}", self.file, self.number)
    }

    pub fn error(&self, cause: impl Display) -> Error {
        anyhow!("{}: {cause}", self.place())
    }

    /// The fields, if there is one for each column.
    pub fn columns<const N: usize>(&self, names: &str) -> Result<[&'a str; N]> {
        self.fields[..].try_into().map_err(|_| self.mismatch(names))
    }

    pub fn mismatch(&self, names: &str) -> Error {
        let found: String = self.fields.join(" ").chars().take(60).collect();
        self.error(format_args!("expected `{names}`, not the {} fields {found:?}", self.fields.len()))
    }

    pub fn whole(&self, name: &str, text: &str, range: RangeInclusive<u64>) -> Result<u64> {
        text.parse()
            .or_else(|_| Unit::Count.parse(ungrouped(text).as_deref().unwrap_or(text)))
            .ok()
            .filter(|value| range.contains(value))
            .ok_or_else(|| {
                let (least, most) = range.into_inner();
                self.error(format_args!("{name} takes a whole number from {least} to {most}, not {text:?}"))
            })
    }

    pub fn decimal(&self, name: &str, text: &str, most: f64) -> Result<f64> {
        let value = match ungrouped(text) {
            Some(digits) if digits.len() + 1 == text.len() => {
                let fraction = text.replace(',', ".");
                return Err(
                    self.error(format_args!("{name} is {text:?}: write either {digits} or {fraction}"))
                );
            }
            Some(digits) => digits.parse(),
            None => text.parse().or_else(|_| text.replacen(',', ".", 1).parse()),
        };
        let value = value.ok().filter(|value| (0.0..=most).contains(value));
        value.ok_or_else(|| self.error(format_args!("{name} takes a number from 0 to {most}, not {text:?}")))
    }

    /// Hands the `count` lines that this line announces to `row`. The simulators that these files come from read
    /// no further, so more lines only bring the warning that is returned.
    pub fn counted(
        &self,
        count: usize,
        things: &str,
        mut lines: impl Iterator<Item = Line<'a>>,
        mut row: impl FnMut(&Line<'a>) -> Result<()>,
    ) -> Result<Option<String>> {
        for found in 0..count {
            let short = || self.error(format_args!("the count is {count}, but {found} {things} follow"));
            row(&lines.next().ok_or_else(short)?)?;
        }
        Ok(lines.next().map(|extra| {
            let (place, found, number) = (self.place(), count + 1 + lines.count(), extra.number);
            format!("{place}: the count is {count}, but {found} {things} follow; those from line {number} on are ignored")
        }))
    }
}
