//! The reward over the training, and the policy on incasts that it has not met.

use super::Training;
use crate::chart::{self, Axis, Chart, page};
use crate::console;
use crate::report::Summary;
use crate::scenario::{Entry, Scenario, Settings};
use crate::simulate::{NicKind, simulate};
use crate::sweep::Publication;
use crate::units::Unit;
use anyhow::Result;
use rayon::prelude::*;

const SENDERS: [u64; 4] = [3, 12, 48, 100];
const LINK_GBPS: [u64; 3] = [10, 50, 200];
/// What the flows of an incast send together.
const INCAST_BYTES: u64 = 600_000_000;
/// Of the plot.
const POINTS: usize = 40;

pub fn publication(training: &Training) -> Result<Publication> {
    let cases: Vec<_> =
        LINK_GBPS.into_iter().flat_map(|gbps| SENDERS.map(|senders| (senders, gbps))).collect();
    let rows = cases.par_iter().map(|&(senders, gbps)| row(training, senders, gbps));
    let heading =
        ["senders", "link", "utilization", "Jain's index", "mean queue", "DCQCN: utilization", "mean queue"];
    let table = [vec![heading.map(String::from).into()], rows.collect::<Result<_>>()?].concat();
    let picture = plot(&training.rewards);
    let tenth = training.rewards.len().div_ceil(10);
    let [first, last] =
        [&training.rewards[..tenth], &training.rewards[training.rewards.len() - tenth..]].map(mean);
    let subtitle = format!(
        "The mean reward went from {first:.2} in the first tenth of the rounds to {last:.2} in the last"
    );
    let body = [
        page::picture(&picture),
        page::section("Incasts that it was not trained on", "Each figure is from one run."),
        page::table(&table),
        page::listing("The program", &training.policy.program()),
    ];
    let rewards = training.rewards.iter().zip(1..).map(|(reward, round)| format!("{round},{reward:.4}\n"));
    let files = [
        ("rl.prog", training.policy.program()),
        ("reward.csv", format!("round,reward\n{}", rewards.collect::<String>())),
        ("reward.svg", picture),
        ("report.html", page::document("Training", &subtitle, &[], &body.concat())),
    ];
    Ok(Publication {
        text: format!("{subtitle}. On incasts that it was not trained on:\n\n{}", console::table(&table)),
        files: files.map(|(name, contents)| (name.into(), contents)).into(),
    })
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn incast(cc: &str, senders: u64, rate: &str, more: &[(&str, &str)]) -> Result<Settings> {
    let senders = senders.to_string();
    let keys = [("cc", cc), ("traffic.senders", &senders), ("link.rate", rate)];
    let entries: Vec<_> =
        keys.iter().chain(more).map(|&(key, text)| Entry::new(key, text, "the training")).collect();
    Settings::of(&entries)
}

fn row(training: &Training, senders: u64, gbps: u64) -> Result<Vec<String>> {
    let (rate, bytes, weights) =
        (format!("{gbps}Gbps"), format!("{}B", INCAST_BYTES / senders), training.policy.keys());
    let run = |cc: &str, weights: &[(String, String)]| -> Result<Summary> {
        let weights = weights.iter().map(|(key, text)| (key.as_str(), text.as_str()));
        let keys: Vec<_> =
            weights.chain([("traffic.bytes", bytes.as_str()), ("traffic.stagger", "20us")]).collect();
        let scenario = Scenario::new(&incast(cc, senders, &rate, &keys)?)?;
        Ok(Summary::new(&scenario, &simulate(&scenario, NicKind::Model, None, |_| ())?, "model"))
    };
    let (learnt, dcqcn) = (run("rl", &weights)?, run("dcqcn", &[])?);
    let share = |share: Option<f64>| share.map_or("-".into(), |share| format!("{share:.3}"));
    let queue = |summary: &Summary| Unit::Bytes.round(summary.mean_queue_bytes.unwrap_or(0.0));
    let ours = [share(learnt.utilization), share(learnt.jain_index), queue(&learnt)];
    Ok([senders.to_string(), rate]
        .into_iter()
        .chain(ours)
        .chain([share(dcqcn.utilization), queue(&dcqcn)])
        .collect())
}

fn plot(rewards: &[f64]) -> String {
    let each = rewards.len().div_ceil(POINTS);
    let (across, up) =
        (Axis::values("round", Unit::Count, rewards.len() as f64), Axis::values("reward", Unit::Count, 1.0));
    let mut chart = Chart::new(across, up);
    let points = rewards.chunks(each).zip((0..).step_by(each)).map(|(rewards, first)| {
        let shown = rewards.iter().map(|reward| reward.max(0.0));
        let (least, most) = (shown.clone().fold(1.0, f64::min), shown.fold(0.0, f64::max));
        ((first + rewards.len()) as f64, Some(chart::Spread { mean: mean(rewards).max(0.0), least, most }))
    });
    chart.spreads(&chart::series(0), points);
    let legend =
        [(chart::series(0), format!("mean, least and most of {each} rounds; below 0 is shown as 0"))];
    chart::panels(&[("Reward".into(), chart)], 1, &legend)
}
