//! Congestion-control programs: the language, and what the engine is loaded with.

mod assembly;
mod compile;
mod constant;
mod lower;
mod names;
mod parse;
mod syntax;
pub mod units;

use anyhow::{Result, anyhow, ensure};
use assembly::Assembly;
pub use compile::handler_name;
pub use constant::{Environment, Values};
use rnic_cc::Profile;
use rnic_cc::isa::STATE_WORDS;
pub use rnic_cc_model::image::{Code, Entries, Image};
use rnic_cc_model::processor;
use std::sync::Arc;
use syntax::{Checked, Fault, Source, fault};

pub const MOST_BYTES: u64 = 100_000;

/// The simulator's profile that is none of the core's. A program with no values of its own for it takes those for `paper`.
const HTSIM_PROFILE: &str = "uec-htsim";

// `programs` links to the repository's folder, so that the files are inside this crate's package.
macro_rules! built_in {
    ($($name:literal),+) => { &[$(($name, include_str!(concat!("../programs/", $name, ".prog")))),+] };
}

/// Each name with its text.
pub const BUILT_IN: &[(&str, &str)] = built_in!(
    "dcqcn-program",
    "dctcp",
    "timely",
    "hpcc",
    "swift",
    "nscc",
    "rccc",
    "rl",
    "scenario-aware",
    "lmc-multipath",
    "ib-cc",
    "mp-rdma",
    "powertcp"
);

#[derive(Debug)]
pub struct Program {
    /// Of its file, for messages.
    pub name: String,
    pub state_words: usize,
    pub code: Arc<Code>,
    source: Source,
    assembly: Assembly,
    /// Of each word of state.
    words: Vec<String>,
}

/// A parameter as a user set it.
#[derive(Clone, Debug)]
pub struct Override<'a> {
    pub name: &'a str,
    pub text: &'a str,
    pub origin: &'a str,
}

impl Program {
    pub fn compile(name: &str, text: &str) -> Result<Self> {
        let build = || {
            let mut source = parse::source(text)?;
            compile::fold_size_into_credit(&mut source)?;
            check_presets(&source)?;
            let (assembly, entries, words) = compile::compile(&source)?;
            let steps = std::array::from_fn(|hop| processor::decode(&assembly.code, hop as u8));
            let state_words = words.len().next_multiple_of(STATE_WORDS).max(STATE_WORDS);
            let code = Arc::new(Code { instructions: assembly.code.clone(), entries, state_words, steps });
            Ok(Self { name: name.into(), state_words: words.len(), code, source, assembly, words })
        };
        build().map_err(|Fault { line, cause }| anyhow!("{name}:{line}: {cause}"))
    }

    pub fn built_in(name: &str) -> Option<Self> {
        let (name, text) = BUILT_IN.iter().find(|(own, _)| *own == name)?;
        Some(Self::compile(name, text).expect("the built-in programs are valid"))
    }

    pub fn parameters(&self) -> impl Iterator<Item = &str> {
        self.source.parameters.iter().map(|parameter| parameter.name.as_str())
    }

    pub fn has_window(&self) -> bool {
        self.source.handlers.iter().any(|(_, _, body)| syntax::may_set(body, "window"))
    }

    /// Whether its data events are those of the receiver's meter.
    pub fn is_metered(&self) -> bool {
        self.source.handlers.iter().any(|(_, name, _)| name == compile::METER)
    }

    /// Whether it wants its flow's size, which comes as a credit event with the flag set.
    pub fn is_sized(&self) -> bool {
        self.source.is_sized
    }

    /// The scenario's keys that it sets under this profile: each with its value and its place.
    pub fn keys(&self, profile: &str) -> impl Iterator<Item = (&str, &str, String)> {
        let keys = self.presets(profile).flat_map(|preset| &preset.keys);
        keys.map(|(line, key, text)| (key.as_str(), text.as_str(), format!("{}:{line}", self.name)))
    }

    fn presets(&self, profile: &str) -> impl Iterator<Item = &syntax::Preset> {
        let named = |name| {
            self.source.presets.iter().filter(move |preset| preset.profiles.iter().any(|own| own == name))
        };
        named(if profile == HTSIM_PROFILE && named(profile).next().is_none() {
            Profile::Paper.name()
        } else {
            profile
        })
    }

    /// Overrides of parameters that it does not have are passed over.
    pub fn image(&self, environment: Environment, profile: &str, overrides: &[Override]) -> Result<Image> {
        let values = self.values(environment, profile, overrides)?;
        let words = self.assembly.constants.iter().map(|(constant, line)| constant.word(&values, *line));
        let constants = words.collect::<Checked<_>>().map_err(|fault| self.located(fault))?;
        Ok(Image { code: Arc::clone(&self.code), constants })
    }

    /// What is allowed in the [`image`](Self::image) of the same arguments, but is likely a mistake.
    pub fn warnings(
        &self,
        environment: Environment,
        profile: &str,
        overrides: &[Override],
    ) -> Result<Vec<String>> {
        let values = self.values(environment, profile, overrides)?;
        let vanishing = self.assembly.constants.iter().filter_map(|(constant, line)| {
            let value = constant.vanishing(&values)?;
            Some(format!(
                "{}:{line}: a constant here is {value:e}, which rounds to 0 in the engine; divide by its inverse instead",
                self.name
            ))
        });
        Ok(vanishing.collect())
    }

    /// Whether the handler of that event reads that name.
    pub fn reads(&self, event: &str, name: &str) -> bool {
        self.source.handlers.iter().any(|(_, handler, body)| handler == event && syntax::reads(body, name))
    }

    /// The hops that `on telemetry` runs for, if an array limits them.
    pub fn hops(&self) -> Option<usize> {
        let (.., body) = self.source.handlers.iter().find(|(_, name, _)| name == "telemetry")?;
        let used = |name: &str| syntax::reads(body, name) || syntax::may_set(body, name);
        self.source.states.iter().filter(|(state, _)| used(&state.name)).filter_map(|state| state.1).min()
    }

    fn located(&self, Fault { line, cause }: Fault) -> anyhow::Error {
        anyhow!("{}:{line}: {cause}", self.name)
    }

    /// Of the given constants and the parameters, in bytes, nanoseconds and bytes per nanosecond.
    pub fn values(&self, environment: Environment, profile: &str, overrides: &[Override]) -> Result<Values> {
        let located = |fault| self.located(fault);
        let mut values: Values = environment.values();
        for parameter in &self.source.parameters {
            let presets = self.presets(profile).flat_map(|preset| &preset.parameters);
            let definition = presets.filter(|own| own.name == parameter.name).last().unwrap_or(parameter);
            let value = match overrides.iter().find(|own| own.name == parameter.name) {
                Some(Override { text, origin, .. }) => {
                    let value = parse::value(text).and_then(|value| constant::evaluate(&value, &values, 1));
                    let value = value.map_err(|fault| anyhow!("{origin}: {}", fault.cause))?;
                    let holds = value.abs() < f64::from(1u32 << 31);
                    ensure!(holds, "{origin}: the value is {value}, and the engine holds less than 2^31");
                    value
                }
                None => constant::evaluate(&definition.value, &values, definition.line).map_err(located)?,
            };
            values.insert(parameter.name.clone(), value);
        }
        Ok(values)
    }

    /// The line of each instruction.
    pub fn lines(&self) -> &[usize] {
        &self.assembly.lines
    }
}

fn check_presets(source: &Source) -> Checked<()> {
    let profiles: Vec<_> = Profile::ALL.iter().map(|profile| profile.name()).chain([HTSIM_PROFILE]).collect();
    for preset in &source.presets {
        if let Some(name) = preset.profiles.iter().find(|name| !profiles.contains(&name.as_str())) {
            return fault(
                preset.line,
                format_args!("there is no profile `{name}`; there are {}", profiles.join(", ")),
            );
        }
        for syntax::Definition { line, name, .. } in &preset.parameters {
            if source.parameters.iter().all(|parameter| parameter.name != *name) {
                return fault(*line, format_args!("`{name}` is not declared with `param`"));
            }
        }
    }
    Ok(())
}
