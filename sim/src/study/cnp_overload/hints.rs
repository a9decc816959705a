//! Incasts of senders that follow rate hints, held to the aims for them.

use super::{Adder, JAIN_INDEX, PAUSE_TIME, PEAK_QUEUE, Part, SPREAD, TIME_TO_FAIR, find};
use crate::chart::{self, Axis, page};
use crate::study::{Line, Points};
use crate::sweep::{Metric, Point};
use crate::units::Unit;
use anyhow::Result;

const PART: &str = "hints";
const FLOWS: [u64; 4] = [8, 64, 512, 4_096];
const RATES_GBPS: [u64; 3] = [40, 100, 400];
/// CNPs in 50 µs. The last is the 64-bit core's at 156.25 MHz.
const CAPACITIES: [u64; 3] = [10, 200, 781];
const STARTS: [(&str, &str); 2] = [("together", "0"), ("spread", SPREAD)];
const SCHEMES: [(&str, &str); 2] = [("hints", "true"), ("plain", "false")];
/// The `tuned` profile's.
const WINDOW_NS: u64 = 16_000;
/// A packet's bytes on the wire, over its payload.
const OVERHEAD: f64 = 4_178.0 / 4_096.0;
const LAST_END: Metric = Metric { key: "last_end_us", name: "last completion" };

#[derive(Clone, Copy)]
struct Case {
    flows: u64,
    rate_gbps: u64,
    capacity: u64,
    starts: (&'static str, &'static str),
}

fn cases() -> impl Iterator<Item = Case> {
    let links = RATES_GBPS.into_iter().flat_map(|rate| CAPACITIES.map(|capacity| (rate, capacity)));
    let incasts = FLOWS.into_iter().rev().flat_map(move |flows| links.clone().map(move |link| (flows, link)));
    incasts.flat_map(|(flows, (rate_gbps, capacity))| {
        STARTS.map(|starts| Case { flows, rate_gbps, capacity, starts })
    })
}

impl Case {
    fn name(self) -> String {
        format!(
            "{} flows, {} Gb/s, capacity {}, {}",
            self.flows, self.rate_gbps, self.capacity, self.starts.0
        )
    }

    fn round_ns(self) -> u64 {
        WINDOW_NS.max(self.flows * 50_000 / self.capacity)
    }

    /// More than a paused port holds, and enough for 10 ms and for 16 rounds of CNPs.
    fn flow_bytes(self) -> u64 {
        let least = if self.flows > 1_000 { 2_000_000 } else { 5_000_000 };
        (10_000_000.max(16 * self.round_ns()) * self.rate_gbps / 8 / self.flows).max(least)
    }

    fn sending_ns(self, bytes: f64) -> f64 {
        8.0 * bytes / self.rate_gbps as f64
    }

    /// Of its worst seed: the time to a fair rate over its aim, the last completion over the ideal, Jain's index, and the
    /// pause time over that without hints.
    fn ratios(self, points: &Points) -> Result<[Option<f64>; 4]> {
        let [hinted, plain] = SCHEMES.map(|(scheme, _)| find(points, PART, &self.name(), scheme));
        let (hinted, plain) = (hinted?, plain?);
        let most = |point: &Point, metric| point.spread(metric).map(|spread| spread.most);
        let least = |point: &Point, metric| point.spread(metric).map(|spread| spread.least);
        let aim_ns = least(hinted, PEAK_QUEUE)
            .map(|bytes| 2.0 * self.sending_ns(bytes) + 2.0 * self.round_ns() as f64);
        let ideal_ns = self.sending_ns((self.flows * self.flow_bytes()) as f64 * OVERHEAD);
        Ok([
            most(hinted, TIME_TO_FAIR).zip(aim_ns).map(|(ns, aim_ns)| ns / aim_ns),
            most(hinted, LAST_END).filter(|_| hinted.unfinished_flows() == 0).map(|ns| ns / ideal_ns),
            least(hinted, JAIN_INDEX),
            most(hinted, PAUSE_TIME)
                .zip(least(plain, PAUSE_TIME).filter(|&ns| ns > 0.0))
                .map(|(ns, plain_ns)| ns / plain_ns),
        ])
    }

    /// Whether it meets each aim. That for pauses holds from 512 flows on.
    fn meets(self, [fair, last, jain, pauses]: [Option<f64>; 4]) -> [bool; 4] {
        [
            fair.is_some_and(|ratio| ratio <= 1.0),
            last.is_some_and(|ratio| ratio <= 1.1),
            jain.is_some_and(|index| index >= 0.95),
            self.flows < 512 || pauses.is_some_and(|ratio| ratio <= 0.1),
        ]
    }
}

pub fn add(adder: &mut Adder) -> Result<()> {
    let seeds = adder.seeds;
    for case in cases() {
        // The largest runs are the longest, and the least swayed by chance.
        adder.seeds = if case.flows > 1_000 { seeds.div_ceil(3) } else { seeds };
        for (scheme, hint) in SCHEMES {
            let keys = [
                ("profile", "tuned".into()),
                ("cnp.hint", hint.into()),
                ("link.rate", format!("{}Gbps", case.rate_gbps)),
                ("cnp.interval", format!("{}ns", 50_000 / case.capacity)),
                ("traffic.senders", case.flows.to_string()),
                ("traffic.bytes", format!("{}B", case.flow_bytes())),
                ("traffic.spread", case.starts.1.into()),
            ];
            adder.add([PART, &case.name(), scheme], None, &keys)?;
        }
    }
    Ok(())
}

pub fn part(points: &Points) -> Result<Part> {
    let heading = [
        "time to fair, over its aim",
        "last completion, over the ideal",
        "Jain's index",
        "pause time, over plain",
    ];
    let row = |name: String, ratios: [Option<f64>; 4]| {
        let cells = ratios.map(|ratio| ratio.map_or("-".into(), |ratio| format!("{ratio:.3}")));
        [name].into_iter().chain(cells).collect::<Vec<_>>()
    };
    let headed = |first: &str| vec![[first].into_iter().chain(heading).map(String::from).collect::<Vec<_>>()];
    let results = cases().map(|case| Ok((case, case.ratios(points)?))).collect::<Result<Vec<_>>>()?;
    let (mut worst, mut misses) = (headed("worst of"), headed("cases that miss an aim"));
    for flows in FLOWS {
        let own = || results.iter().filter(|(case, _)| case.flows == flows).map(|(_, ratios)| ratios);
        let column = |column: usize| {
            let values = own().map(|ratios| ratios[column]).collect::<Option<Vec<_>>>()?;
            values.into_iter().reduce(if column == 2 { f64::min } else { f64::max })
        };
        worst.push(row(format!("{flows} flows"), std::array::from_fn(column)));
    }
    let missing = results.iter().filter(|(case, ratios)| case.meets(*ratios) != [true; 4]);
    misses.extend(missing.map(|(case, ratios)| row(case.name(), *ratios)));
    let verdict = format!(
        "{} of {} cases meet every aim on every seed.",
        results.len() + 1 - misses.len(),
        results.len()
    );

    let across = Axis::logarithmic("flows", Unit::Count, FLOWS[0] as f64..FLOWS[FLOWS.len() - 1] as f64);
    let line = |name, class, capacity, scheme| {
        let point = |flows| {
            let case = Case { flows, rate_gbps: 100, capacity, starts: STARTS[1] };
            Ok((flows as f64, find(points, PART, &case.name(), scheme)?.values.to_vec()))
        };
        Ok(Line {
            name,
            class: chart::series(class),
            points: FLOWS.into_iter().map(point).collect::<Result<_>>()?,
        })
    };
    let lines = [
        line("no hints, capacity 10", 4, 10, "plain"),
        line("no hints, capacity 781", 3, 781, "plain"),
        line("hints, capacity 10", 2, 10, "hints"),
        line("hints, capacity 781", 0, 781, "hints"),
    ];
    let lines = lines.into_iter().collect::<Result<Vec<_>>>()?;
    let metrics = [TIME_TO_FAIR, PAUSE_TIME, Metric { key: "mean_queue_bytes", name: "mean queue" }];
    let picture = points.panels(&across, &metrics, &metrics, &lines)?;
    let mut part = Part::of_tables("With rate hints", &[worst, misses], &[verdict]);
    part.html +=
        &(page::section("With and without hints, at 100 Gb/s and with spread starts", Points::CAPTION)
            + &page::picture(&picture));
    part.files.push(("hints.svg".into(), picture));
    Ok(part)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_case_misses_an_aim_by_a_hair_or_for_want_of_the_figure() {
        let case = |flows| Case { flows, rate_gbps: 40, capacity: 10, starts: STARTS[0] };
        assert_eq!(case(512).meets([1.0, 1.1, 0.95, 0.1].map(Some)), [true; 4]);
        assert_eq!(case(512).meets([1.01, 1.11, 0.94, 0.11].map(Some)), [false; 4]);
        assert_eq!(case(64).meets([None; 4]), [false, false, false, true]);
    }
}
