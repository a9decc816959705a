//! Keys whose values change together, and not in every combination.

use crate::scenario::Entry;
use anyhow::{Context, Result, ensure};
use std::collections::HashSet;

/// The steps of one axis of a grid, each with an entry for every key of that axis.
pub type Steps = Vec<Vec<Entry>>;

fn values(list: &Entry) -> impl Iterator<Item = &str> {
    list.text.split(',').map(str::trim)
}

/// Each of `lists` is an axis, but for those that one of `pairs` names: they are one, in the place of the first.
pub fn group(lists: &[&Entry], pairs: &[String]) -> Result<Vec<Steps>> {
    let mut pair_of = vec![None; lists.len()];
    for (number, pair) in pairs.iter().enumerate() {
        ensure!(pair.contains(','), "--pair {pair}: name two or more keys, with commas between them");
        for key in pair.split(',').map(str::trim) {
            let place = lists.iter().position(|list| list.key == key);
            let place = place.with_context(|| format!("--pair {pair}: {key} has no list of values"))?;
            ensure!(pair_of[place].replace(number).is_none(), "--pair {pair}: {key} is paired twice");
        }
    }
    let mut axes = Vec::new();
    for (place, first) in lists.iter().enumerate() {
        let together =
            |&other: &usize| other == place || pair_of[place].is_some() && pair_of[other] == pair_of[place];
        if (0..place).any(|other| together(&other)) {
            continue;
        }
        let mut steps: Steps = vec![Vec::new(); values(first).count()];
        for list in (place..lists.len()).filter(together).map(|other| lists[other]) {
            let count = values(list).count();
            ensure!(
                count == steps.len(),
                "{}: {} has {count} values, but {} has {}",
                list.origin,
                list.key,
                first.key,
                steps.len()
            );
            steps
                .iter_mut()
                .zip(values(list))
                .for_each(|(step, value)| step.push(Entry::new(&list.key, value, &list.origin)));
        }
        let mut seen = HashSet::new();
        let is_new =
            |step: &Vec<Entry>| seen.insert(step.iter().map(|entry| entry.text.clone()).collect::<Vec<_>>());
        ensure!(steps.iter().all(is_new), "{}: a value is listed twice", first.origin);
        axes.push(steps);
    }
    Ok(axes)
}
