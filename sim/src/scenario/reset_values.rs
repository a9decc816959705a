//! The keys of a scenario as the reset values of an exported core.

use super::import::{self, mlx5};
use super::key::Key;
use super::keys::KEYS;
use super::settings::Entry;
use super::transport::most_line_rate_kbps;
use crate::console;
use crate::units::Unit;
use anyhow::{Context, Result, bail, ensure};
use rnic_cc::registers::{self as reg, Register};
use rnic_cc::{Build, Profile};
use std::path::Path;

/// Keys that stand for a register, though a scenario does not hand them to the core as they are.
const OTHER_KEYS: [(&str, Register); 7] = [
    ("link.rate", reg::LINE_RATE_KBPS),
    ("cache.eviction", reg::CACHE_EVICTION),
    ("cache.pin_dscp", reg::CACHE_PIN_DSCP),
    ("cache.slack", reg::CACHE_SLACK_NS),
    ("path.lmc", reg::PATH_LMC),
    ("path.penalty", reg::PATH_PENALTY),
    ("path.limit", reg::PATH_LIMIT),
];

fn register_of(key: &Key) -> Option<Register> {
    key.register.or(OTHER_KEYS.iter().find(|(name, _)| *name == key.name).map(|&(_, register)| register))
}

/// `build` with the profile's values after a reset, and those of `entries` in their place. A register that neither
/// names keeps the hardware's reset value, even where a scenario has another default.
pub fn with_reset_values(mut build: Build, profile: Profile, entries: &[Entry]) -> Result<Build> {
    // A profile's steps may follow the line rate, so that comes first. As in a scenario, the core's own counts before the link's.
    let is_line_rate = |entry: &&Entry| ["link.rate", "dcqcn.line_rate"].contains(&entry.key.as_str());
    let (links, own): (Vec<_>, Vec<_>) =
        entries.iter().filter(is_line_rate).partition(|entry| entry.key == "link.rate");
    for entry in links.into_iter().chain(own) {
        build = with_entry(build, entry).with_context(|| entry.origin.clone())?;
    }
    build = build.with_profile(profile)?;
    let (files, own): (Vec<_>, Vec<_>) = entries.iter().cloned().partition(|entry| entry.key == import::KEY);
    let mut entries = Vec::new();
    for file in files {
        let imported = import::read(&file, Path::new(""))?;
        ensure!(
            imported.is_nic,
            "{}: this describes a network, which only `run` and `sweep` have",
            file.origin
        );
        imported.warnings.iter().for_each(console::warn);
        for (register, value) in Profile::Nvidia.values().filter(|own| own.0 != reg::LINE_RATE_KBPS) {
            build = build.with_reset_value(register, value.into())?;
        }
        entries.extend(imported.entries);
    }
    entries.extend(own);
    super::idle::overridden(&entries).for_each(console::warn);
    for entry in entries.iter().filter(|entry| !is_line_rate(entry)) {
        build = with_entry(build, entry).with_context(|| entry.origin.clone())?;
    }

    let reset = build.reset_parameters();
    let line_rate = ("the line rate", reset.line_rate_kbps.get());
    let min_rate = ("dcqcn.min_rate", reset.min_rate_kbps.get());
    let first_cut_rate = ("dcqcn.first_cut_rate", reset.first_cut_rate_kbps.get());
    let max_rate =
        reset.max_rate_kbps.any().then_some((min_rate, ("dcqcn.max_rate", reset.max_rate_kbps.get())));
    for ((low, low_kbps), (high, high_kbps)) in
        [(min_rate, line_rate), (first_cut_rate, line_rate)].into_iter().chain(max_rate)
    {
        let [low_text, high_text] = [low_kbps, high_kbps].map(|kbps| Unit::Kbps.show(kbps));
        ensure!(low_kbps <= high_kbps, "{low} is {low_text}, which is above {high}, {high_text}");
    }
    Ok(build)
}

fn with_entry(mut build: Build, entry: &Entry) -> Result<Build> {
    let has = |register: Register| reg::of(build).any(|own| own.offset == register.offset);
    if entry.key.starts_with(mlx5::PREFIX) {
        let (present, absent): (Vec<_>, Vec<_>) =
            mlx5::writes(entry)?.into_iter().partition(|own| has(own.0));
        if let Some((register, _)) = absent.first().filter(|_| entry.is_stated) {
            console::warn(format_args!(
                "{}: {} has no effect: this core has no {}",
                entry.origin, entry.key, register.name
            ));
        }
        for (register, value) in present {
            build = build.with_reset_value(register, value.into())?;
        }
        return Ok(build);
    }
    let key = Key::find(&entry.key)?;
    let Some(register) = register_of(key) else {
        let names: Vec<_> =
            KEYS.iter().filter(|key| register_of(key).is_some()).map(|key| key.name).collect();
        bail!("{} is no register of the core; these are: {}", key.name, names.join(", "));
    };
    ensure!(has(register), "this core has no {}", register.name);
    match key.parse(&entry.text)? {
        // The word `link`.
        0 if register == reg::LINE_RATE_KBPS => Ok(build),
        value if register == reg::LINE_RATE_KBPS && value > most_line_rate_kbps() => {
            bail!("{} takes 1Mbps to {} in a core", key.name, Unit::Kbps.show(most_line_rate_kbps()))
        }
        value => Ok(build.with_reset_value(
            register,
            key.register_value(value, build.reset_parameters().line_rate_kbps.get()),
        )?),
    }
}
