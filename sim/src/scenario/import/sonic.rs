//! A switch's marking and buffers, from SONiC's `config_db.json`.

use super::Imported;
use crate::scenario::text::TextFile;
use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

/// The queue and the priority group that carry RoCE by convention.
const ROCE_PRIORITY: u64 = 3;
/// A threshold that no queue reaches.
const NEVER: &str = "1TB";

pub fn recognises(file: &TextFile) -> bool {
    file.text.trim_start_matches('\u{feff}').trim_start().starts_with('{')
}

struct Database<'a> {
    file: &'a TextFile,
    root: Value,
}

impl Database<'_> {
    fn rows(&self, table: &str) -> impl Iterator<Item = (&str, &Value)> {
        self.root[table].as_object().into_iter().flatten().map(|(name, row)| (name.as_str(), row))
    }

    fn place(&self, table: &str, row: &str) -> String {
        format!("{}: {table}|{row}", self.file.name)
    }

    /// SONiC writes numbers as strings.
    fn number(&self, table: &str, row: &str, field: &str) -> Result<Option<i64>> {
        let value = &self.root[table][row][field];
        let number = value.as_i64().or_else(|| value.as_str()?.trim().parse().ok());
        ensure!(
            number.is_some() || value.is_null(),
            "{}: {field} is {value}, not a whole number",
            self.place(table, row)
        );
        Ok(number)
    }

    /// The ports whose RoCE queue or group names a row of another table in `field`, by that row.
    fn users(&self, table: &str, field: &str) -> BTreeMap<&str, Vec<&str>> {
        let mut users = BTreeMap::<_, Vec<_>>::new();
        for (key, row) in self.rows(table) {
            let (ports, range) = key.rsplit_once('|').unwrap_or_default();
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            let is_roce = first.parse().is_ok_and(|first: u64| first <= ROCE_PRIORITY)
                && last.parse().is_ok_and(|last: u64| last >= ROCE_PRIORITY);
            if let Some(name) = reference(&row[field]).filter(|_| is_roce) {
                users.entry(name).or_default().extend(ports.split(','));
            }
        }
        users
    }

    /// Kmin, Kmax and Pmax. RoCE packets are green unless a policer colours them.
    fn thresholds(&self, name: &str) -> Result<[String; 3]> {
        let (table, place) = ("WRED_PROFILE", self.place("WRED_PROFILE", name));
        ensure!(self.root[table][name].is_object(), "{place} does not exist");
        if !marks(&self.root[table][name]) {
            return Ok([NEVER, NEVER, "100%"].map(String::from));
        }
        let bytes =
            |field| self.number(table, name, field)?.with_context(|| format!("{place} has no {field}"));
        let percent = self.number(table, name, "green_drop_probability")?.unwrap_or(100);
        Ok([
            bytes("green_min_threshold")?.to_string(),
            bytes("green_max_threshold")?.to_string(),
            format!("{percent}%"),
        ])
    }

    fn marking(&self, chosen: Option<&str>, imported: &mut Imported) -> Result<()> {
        let users = self.users("QUEUE", "wred_profile");
        let all: Vec<_> = self.rows("WRED_PROFILE").map(|row| row.0).collect();
        let marking: Vec<_> = self.rows("WRED_PROFILE").filter(|row| marks(row.1)).map(|row| row.0).collect();
        let choose = format!("`--set {}#NAME` takes one", self.file.name);
        let name = match (chosen.or(most_used(&users)), &marking[..], &all[..]) {
            (Some(name), ..) | (None, &[name], _) | (None, [], &[name, ..]) => name,
            (None, [], []) => return Ok(()),
            _ => bail!(
                "{}: queue {ROCE_PRIORITY} has no WRED profile, and there are {}; {choose}",
                self.file.name,
                marking.join(", ")
            ),
        };
        let place = self.place("WRED_PROFILE", name);
        for (key, text) in ["ecn.kmin", "ecn.kmax", "ecn.pmax"].into_iter().zip(self.thresholds(name)?) {
            imported.set(key, text, &place);
        }
        if !marks(&self.root["WRED_PROFILE"][name]) {
            imported.warnings.push(format!("{place} marks no green packet, so nothing is marked"));
        }
        // Ports of other speeds may have profiles of their own.
        let mut by_speed = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
        for (&profile, ports) in users.iter().filter(|_| chosen.is_none()) {
            for &port in ports {
                let speed_mbps = self.number("PORT", port, "speed")?;
                by_speed.entry(speed_mbps).or_default().entry(profile).or_default().push(port);
            }
        }
        let (mut by_rate, mut unused) = (Vec::new(), users.keys().copied().collect::<BTreeSet<_>>());
        for (speed_mbps, users) in by_speed {
            if let Some((speed_mbps, own)) = speed_mbps.zip(most_used(&users)).filter(|own| own.1 != name) {
                by_rate.push(format!("{speed_mbps}Mbps:{}", self.thresholds(own)?.join(":")));
                unused.remove(own);
            }
        }
        imported.set("ecn.at_rate", "any", &place);
        imported.set(
            "ecn.by_rate",
            if by_rate.is_empty() { "none".into() } else { by_rate.join(" ") },
            &place,
        );
        let unused = unused.into_iter().filter(|&own| own != name && chosen.is_none()).map(String::from);
        imported.list(
            self.file,
            &format!("ports of one speed differ, so these WRED profiles are ignored ({choose})"),
            &Vec::from_iter(unused),
        );
        Ok(())
    }

    fn buffers(&self, imported: &mut Imported) -> Result<()> {
        let (table, users) = ("BUFFER_PROFILE", self.users("BUFFER_PG", "profile"));
        let lossless = self.rows(table).find(|(_, row)| !row["xoff"].is_null()).map(|row| row.0);
        let profile = most_used(&users).or(lossless);
        let ingress =
            || self.rows("BUFFER_POOL").filter(|(_, row)| row["type"] == "ingress").map(|row| row.0);
        let pool = profile.and_then(|name| reference(&self.root[table][name]["pool"]));
        if let Some(pool) = pool.or(ingress().find(|name| name.contains("lossless"))).or(ingress().next())
            && let Some(bytes) = self.number("BUFFER_POOL", pool, "size")?
        {
            imported.set("switch.buffer", bytes, &self.place("BUFFER_POOL", pool));
        }
        let Some(name) = profile else { return Ok(()) };
        let place = self.place(table, name);
        if let Some(power) = self.number(table, name, "dynamic_th")? {
            let held = power.clamp(-10, 0);
            imported.set("switch.alpha", format!("1/{}", 1 << -held), &place);
            imported.warnings.extend(
                (held != power).then(|| format!("{place}: dynamic_th is {power}, and is taken as {held}")),
            );
        }
        let fields = ["size", "xoff", "xon", "xon_offset", "static_th"].map(String::from);
        let ignored: Vec<_> =
            fields.into_iter().filter(|field| !self.root[table][name][field].is_null()).collect();
        imported.list(
            self.file,
            &format!("headroom follows the simulated links, so these fields of {name} are ignored"),
            &ignored,
        );
        Ok(())
    }

    fn pfc(&self, imported: &mut Imported) {
        let mut users = BTreeMap::<_, Vec<_>>::new();
        for (port, row) in self.rows("PORT_QOS_MAP") {
            row["pfc_enable"]
                .as_str()
                .into_iter()
                .for_each(|priorities| users.entry(priorities.trim()).or_default().push(port));
        }
        let Some(priorities) = most_used(&users) else { return };
        let place = self.place("PORT_QOS_MAP", users[priorities][0]);
        imported.set("switch.pfc", !priorities.is_empty(), &place);
        if !priorities.is_empty() {
            imported.set("switch.pfc_priorities", priorities, &place);
        }
        imported.warnings.extend(
            (users.len() > 1)
                .then(|| format!("{place}: ports differ in pfc_enable, and this is taken for all")),
        );
    }
}

/// Older releases write a row's name as `[TABLE|NAME]`.
fn reference(value: &Value) -> Option<&str> {
    value.as_str()?.trim_end_matches(']').rsplit('|').next().filter(|name| !["", "NULL"].contains(name))
}

fn marks(profile: &Value) -> bool {
    profile["ecn"].as_str().is_some_and(|ecn| ecn == "ecn_all" || ecn.contains("green"))
}

fn most_used<'a>(users: &BTreeMap<&'a str, Vec<&str>>) -> Option<&'a str> {
    users.iter().rev().max_by_key(|(_, ports)| ports.len()).map(|(&name, _)| name)
}

/// `chosen` is a WRED profile, in place of that of the RoCE queue.
pub fn read(file: &TextFile, chosen: Option<&str>) -> Result<Imported> {
    let root = serde_json::from_str(file.text.trim_start_matches('\u{feff}'));
    let root = root.map_err(|error| anyhow!("{}:{}: not valid JSON: {error}", file.name, error.line()))?;
    let (database, mut imported) = (Database { file, root }, Imported::default());
    database.marking(chosen, &mut imported)?;
    database.buffers(&mut imported)?;
    database.pfc(&mut imported);
    ensure!(
        !imported.entries.is_empty(),
        "{}: there is no WRED_PROFILE, BUFFER_POOL or PORT_QOS_MAP in it",
        file.name
    );
    Ok(imported)
}
