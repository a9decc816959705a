//! The overload policies, for senders that run the paper's DCQCN and take no hints.

use super::{Adder, CNP_WAIT, JAIN_INDEX, METRICS, PAUSE_TIME, Part, SPREAD, TIME_TO_FAIR};
use crate::chart::{self, Axis, page};
use crate::simulate::NicKind;
use crate::study::{Line, Points};
use crate::sweep::{Metric, Point};
use crate::units::Unit;
use anyhow::{Result, bail, ensure};

const PART: &str = "policies";
const FLOWS: [u64; 8] = [8, 16, 32, 50, 100, 200, 512, 1_024];
/// What the flows of an incast send together.
const INCAST_BYTES: u64 = 400_000_000;
/// CNPs in a window. The last is the 64-bit core's at 156.25 MHz.
const CAPACITIES: [&str; 4] = ["10", "20", "200", "781"];
const UNLIMITED: &str = "unlimited";
const POLICIES: [&str; 5] = ["drop", "defer", "coarsen", "prefer", "focus"];
/// Five times overload, but short enough for the RTL.
const RTL_POINT: [&str; 4] = ["50", "10", "focus", "300KB"];
/// Flows and capacity.
const FIVE_TIMES: [(u64, &str); 3] = [(50, "10"), (100, "20"), (1_024, "200")];
const TOLERANCE: f64 = 0.1;

/// The values of the study's columns.
fn values(flows: u64, capacity: &str, policy: &str) -> [String; 7] {
    [&flows.to_string(), capacity, policy, &format!("{}B", INCAST_BYTES / flows), PART, "", ""]
        .map(String::from)
}

/// With unlimited capacity, the policy changes nothing.
fn unlimited(flows: u64) -> [String; 7] {
    values(flows, UNLIMITED, "defer")
}

/// On the DCQCN paper's links. A bounded queue holds a window's work.
fn add_point(adder: &mut Adder, values: &[String]) -> Result<()> {
    let fixed = [("link.rate", "40Gbps"), ("packet.payload", "1024B"), ("traffic.spread", SPREAD)];
    let is_bounded = values[1] != UNLIMITED && !["defer", "focus"].contains(&values[2].as_str());
    let depth = is_bounded.then(|| ("cnp.queue_depth", values[1].clone()));
    let keys = super::KEYS.into_iter().zip(values.iter().cloned()).chain(depth);
    adder.add([PART, "", ""], None, &Vec::from_iter(keys.chain(fixed.map(|(key, text)| (key, text.into())))))
}

pub fn add_rtl_check(adder: &mut Adder) -> Result<()> {
    let seeds = std::mem::replace(&mut adder.seeds, 1);
    for nic in [NicKind::Rtl, NicKind::Model] {
        adder.nic = nic;
        add_point(adder, &RTL_POINT.map(String::from))?;
    }
    adder.seeds = seeds;
    Ok(())
}

pub fn add(adder: &mut Adder) -> Result<()> {
    for flows in FLOWS {
        add_point(adder, &unlimited(flows))?;
        for capacity in CAPACITIES {
            POLICIES.iter().try_for_each(|policy| add_point(adder, &values(flows, capacity, policy)))?;
        }
    }
    Ok(())
}

pub fn part(points: &Points) -> Result<Part> {
    let mut verdicts = verdicts(points)?;
    verdicts.push(rtl_check(points)?);
    let mut part = Part::of_tables("Without hints, at five times overload", &[table(points)?], &verdicts);
    for capacity in CAPACITIES {
        let picture = panels(points, capacity)?;
        part.html += &page::section(&format!("{capacity} CNPs in a window"), Points::CAPTION);
        part.html += &page::picture(&picture);
        part.files.push((format!("capacity-{capacity}.svg"), picture));
    }
    Ok(part)
}

fn panels(points: &Points, capacity: &str) -> Result<String> {
    let across = Axis::logarithmic("flows", Unit::Count, FLOWS[0] as f64..FLOWS[FLOWS.len() - 1] as f64);
    let line = |name, class, values: &dyn Fn(u64) -> [String; 7]| Line {
        name,
        class,
        points: FLOWS.map(|flows| (flows as f64, values(flows).into())).into(),
    };
    let policies = POLICIES.into_iter().zip([4, 0, 2, 3, 5].map(chart::series));
    let lines = policies.map(|(policy, class)| line(policy, class, &|flows| values(flows, capacity, policy)));
    let lines: Vec<_> = lines.chain([line(UNLIMITED, "ink".into(), &unlimited)]).collect();
    points.panels(&across, &METRICS, &[TIME_TO_FAIR, CNP_WAIT, PAUSE_TIME], &lines)
}

fn mean(point: &Point, metric: Metric) -> Option<f64> {
    point.spread(metric).map(|spread| spread.mean)
}

fn table(points: &Points) -> Result<Vec<Vec<String>>> {
    let heading = ["flows", "capacity", "policy"].into_iter().chain(METRICS.map(|metric| metric.name));
    let mut rows = vec![heading.map(String::from).collect()];
    for (flows, capacity) in FIVE_TIMES {
        for values in
            [unlimited(flows)].into_iter().chain(POLICIES.map(|policy| values(flows, capacity, policy)))
        {
            let policy = if values[1] == UNLIMITED { "" } else { &values[2] };
            let names = [&values[0], &values[1], policy].map(String::from);
            rows.push(names.into_iter().chain(points.find(&values)?.cells(&METRICS)).collect());
        }
    }
    Ok(rows)
}

/// Whether a figure is no more than the tolerance worse than with unlimited capacity.
fn holds(metric: Metric, figure: Option<f64>, unlimited: Option<f64>) -> bool {
    match (figure, unlimited) {
        (_, None) => true,
        (None, Some(_)) => false,
        (Some(figure), Some(best)) if metric.key == JAIN_INDEX.key => figure >= best * (1.0 - TOLERANCE),
        (Some(figure), Some(best)) => figure <= best * (1.0 + TOLERANCE),
    }
}

fn verdicts(points: &Points) -> Result<Vec<String>> {
    let (mut verdicts, mut pauses) = (Vec::new(), Vec::new());
    for policy in POLICIES {
        let pair = |&(flows, capacity): &(u64, &str)| {
            Ok((points.find(&values(flows, capacity, policy))?, points.find(&unlimited(flows))?))
        };
        let pairs = FIVE_TIMES.iter().map(pair).collect::<Result<Vec<_>>>()?;
        let held = METRICS.into_iter().filter(|&metric| {
            pairs.iter().all(|(point, best)| holds(metric, mean(point, metric), mean(best, metric)))
        });
        let held = held.map(|metric| metric.name).collect::<Vec<_>>().join(", ");
        let held = if held.is_empty() { "nothing" } else { &held };
        verdicts.push(format!("{policy} stays within 10% of unlimited capacity on: {held}."));
        pauses.push((pairs.iter().filter_map(|(point, _)| mean(point, PAUSE_TIME)).sum::<f64>(), policy));
    }
    let least = pauses.iter().map(|&(pause, _)| pause).fold(f64::MAX, f64::min);
    let winners: Vec<_> =
        pauses.iter().filter(|&&(pause, _)| pause == least).map(|&(_, policy)| policy).collect();
    verdicts.push(format!("Least pause time over the three: {}.", winners.join(", ")));
    Ok(verdicts)
}

fn rtl_check(points: &Points) -> Result<String> {
    let runs = points
        .0
        .iter()
        .filter(|point| point.values[..RTL_POINT.len()] == RTL_POINT)
        .map(|point| point.runs[0]);
    let [rtl, model] = runs.collect::<Vec<_>>()[..] else { bail!("the run on the RTL is missing") };
    for (key, figure) in rtl.iter().filter(|(key, _)| *key != "nic") {
        ensure!(model.get(key) == Some(figure), "the RTL and the model disagree on {key}");
    }
    let [flows, capacity, policy, bytes] = RTL_POINT;
    Ok(format!(
        "The RTL gives the model's figures for {flows} flows of {bytes}, capacity {capacity} and {policy}."
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_figure_holds_unless_it_is_a_tenth_worse_or_alone_in_being_missing() {
        assert!(holds(PAUSE_TIME, Some(109.0), Some(100.0)) && !holds(PAUSE_TIME, Some(111.0), Some(100.0)));
        assert!(holds(JAIN_INDEX, Some(0.91), Some(1.0)) && !holds(JAIN_INDEX, Some(0.89), Some(1.0)));
        assert!(holds(PAUSE_TIME, None, None) && !holds(PAUSE_TIME, None, Some(1.0)));
    }
}
