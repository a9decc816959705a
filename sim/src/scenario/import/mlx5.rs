//! NVIDIA's parameters: one at a time as `mlx5.NAME`, or as `mlxconfig q`, sysfs and debugfs show them.

use super::Imported;
use crate::scenario::Entry;
use crate::scenario::text::TextFile;
use anyhow::{Context, Result, ensure};
use rnic_cc::mlx5::{self, PARAMETERS, Parameter};
use rnic_cc::registers::Register;
use std::collections::BTreeSet;

pub const PREFIX: &str = "mlx5.";
const MASK: &str = "roce_cc_prio_mask";

/// By any of its names. `mlxconfig` adds the port, and debugfs shortens them (Linux, `mlx5/cong.c`).
fn find(name: &str) -> Option<&'static Parameter> {
    let name = name.to_lowercase();
    let name = name.strip_suffix("_p1").or(name.strip_suffix("_p2")).unwrap_or(&name);
    match name.strip_prefix("rp_").or(name.strip_prefix("np_")) {
        Some("clamp_tgt_rate_ati") => mlx5::find("clamp_tgt_rate_after_time_inc"),
        Some("cnp_prio") => mlx5::find("cnp_802p_prio"),
        Some(short) => mlx5::find(short).or_else(|| mlx5::find(&format!("rpg_{short}"))),
        None => mlx5::find(name),
    }
}

/// As in `300`, `0xff`, `True(1)` or `false`.
fn number(text: &str) -> Option<u64> {
    let text = text.trim().to_lowercase();
    match text.strip_suffix(')').and_then(|text| text.rsplit_once('(')).map_or(&text[..], |parts| parts.1) {
        "false" => Some(0),
        "true" => Some(1),
        digits => digits.strip_prefix("0x").map_or(digits.parse(), |hex| u64::from_str_radix(hex, 16)).ok(),
    }
}

fn value(parameter: &Parameter, text: &str) -> Result<u32> {
    let Parameter { name, least, most, .. } = *parameter;
    let value = number(text)
        .and_then(|value| u32::try_from(value).ok())
        .filter(|value| (least..=most).contains(value));
    value.with_context(|| {
        format!("mlx5.{name} takes a whole number from {least} to {most}, not {:?}", text.trim())
    })
}

/// The registers that a key with the [`PREFIX`] sets, each with its value.
pub fn writes(entry: &Entry) -> Result<Vec<(Register, u32)>> {
    let name = &entry.key[PREFIX.len()..];
    let parameter = find(name).with_context(|| {
        let nearest =
            PARAMETERS.iter().min_by_key(|own| strsim::damerau_levenshtein(own.name, &name.to_lowercase()));
        format!(
            "unknown key {:?}; the nearest is mlx5.{}",
            entry.key,
            nearest.expect("there are parameters").name
        )
    })?;
    let value = value(parameter, &entry.text)?;
    Ok(parameter.writes.iter().map(|&(register, scale)| (register, scale.apply(value))).collect())
}

/// A name in a dump, with what follows it.
struct Reading<'a> {
    line: usize,
    /// With its directories, if it has any.
    path: &'a str,
    /// The latest line that names a device.
    device: &'a str,
    text: &'a str,
}

impl Reading<'_> {
    fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    /// The priority, if this is a file in one of sysfs's `enable` directories.
    fn priority(&self) -> Option<u8> {
        let (directory, priority) = self.path.rsplit_once('/')?;
        priority.parse().ok().filter(|&priority| priority < 8 && directory.ends_with("enable"))
    }

    fn is_known(&self) -> bool {
        find(self.name()).is_some() || self.priority().is_some()
    }

    fn is_about_congestion(&self) -> bool {
        let (path, name) = (self.path.to_lowercase(), self.name().to_lowercase());
        ["roce_rp/", "roce_np/", "cc_params/"].iter().any(|part| path.contains(part))
            || ["rp_", "np_", "rpg_", "roce_cc_", "cnp_"].iter().any(|start| name.starts_with(start))
    }
}

fn readings(file: &TextFile) -> Vec<Reading<'_>> {
    let (mut readings, mut device, mut waiting) = (Vec::new(), "", None);
    for (line, text) in
        (1..).zip(file.text.trim_start_matches('\u{feff}').lines().flat_map(|line| line.split('\r')))
    {
        // The marks of a quoted mail, of a changed value and of `tail`'s headings.
        let words = text.split(|c: char| c.is_whitespace() || "=|,;\"".contains(c));
        let words = words.map(|word| word.trim_matches(['>', '<', '*'])).filter(|word| !word.is_empty());
        // A PCI address in a path has colons too.
        let words = words.flat_map(|word| match word.rsplit_once(':') {
            Some((path, text)) if !text.contains('/') => [path, text],
            _ => [word, ""],
        });
        let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
        match words[..] {
            [] => {}
            ["Device", ..] if !["type", "Type"].contains(words.get(1).unwrap_or(&"")) => device = text,
            [text] if number(text).is_some() => {
                readings.extend(waiting.take().map(|path| Reading { line, path, device, text }))
            }
            // After `cat`, or under a heading of `tail`, the value has the next line.
            [path] | [.., "cat", path] => waiting = Some(path),
            [path, ref rest @ ..] => {
                // `mlxconfig -e` shows the default, the current value and that of the next boot.
                let has_three = rest.len() == 3 && rest.iter().all(|text| number(text).is_some());
                readings.push(Reading { line, path, device, text: rest[usize::from(has_three)] });
                waiting = None;
            }
        }
    }
    readings
}

pub fn recognises(file: &TextFile) -> bool {
    readings(file).iter().any(Reading::is_known)
}

/// Of several ports or devices, the first counts, or the first that has `part` in its name.
pub fn read(file: &TextFile, part: Option<&str>) -> Result<Imported> {
    let mut readings = readings(file);
    let is_in_part = |text: &str| text.to_lowercase().contains(&part.unwrap_or_default().to_lowercase());
    readings.retain(|reading| is_in_part(reading.path) || is_in_part(reading.device));
    ensure!(
        readings.iter().any(Reading::is_known),
        "{}: no port or device is named {:?}",
        file.name,
        part.unwrap_or_default()
    );
    let mut imported = Imported { is_nic: true, ..Imported::default() };
    let (mut taken, mut differing, mut unknown) =
        (Vec::<(&str, u32)>::new(), BTreeSet::new(), BTreeSet::new());
    let (mut disabled, mut seen_enables) = (None, BTreeSet::new());
    for reading in &readings {
        let origin = format!("{}:{}", file.name, reading.line);
        if let Some(priority) = reading.priority() {
            let is_on = number(reading.text)
                .with_context(|| format!("{origin}: expected 0 or 1, not {:?}", reading.text))?
                != 0;
            if seen_enables.insert((priority, reading.path.contains("roce_np"))) {
                disabled.get_or_insert((0u8, origin)).0 |= u8::from(!is_on) << priority;
            }
        } else if let Some(parameter) = find(reading.name()) {
            match taken.iter().find(|own| own.0 == parameter.name) {
                Some(&(name, first)) => {
                    differing.extend((number(reading.text) != Some(first.into())).then(|| name.to_owned()))
                }
                None => {
                    let value = value(parameter, reading.text).context(origin.clone())?;
                    taken.push((parameter.name, value));
                    let entry = Entry::new(format!("{PREFIX}{}", parameter.name), value.to_string(), origin);
                    imported.entries.push(Entry {
                        is_imported: true,
                        is_stated: value != parameter.default,
                        ..entry
                    });
                }
            }
        } else if reading.is_about_congestion() {
            unknown.insert(reading.name().to_owned());
        }
    }
    if let Some((disabled, origin)) = disabled {
        let entry = Entry::new(format!("{PREFIX}{MASK}"), (!disabled).to_string(), origin);
        imported.entries.push(Entry { is_imported: true, is_stated: disabled != 0, ..entry });
    }
    let remark = format!(
        "ports or devices differ, and the first is taken (`--set {}#P2` or `#eth1` takes another)",
        file.name
    );
    imported.list(file, &remark, &Vec::from_iter(differing));
    imported.list(file, "these have no counterpart, and are ignored", &Vec::from_iter(unknown));
    Ok(imported)
}
