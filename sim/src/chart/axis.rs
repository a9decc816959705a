//! Scales, and where their labels go.

use crate::units::Unit;
use std::ops::Range;

#[derive(Clone)]
pub struct Axis {
    pub(super) title: String,
    pub(super) range: Range<f64>,
    pub(super) ticks: Vec<(f64, String)>,
    logarithmic: bool,
}

impl Axis {
    pub fn time(time_ns: Range<u64>) -> Self {
        let range = time_ns.start as f64..time_ns.end.max(time_ns.start + 1) as f64;
        let (unit, size) = Unit::Nanoseconds.scale(range.end);
        let ticks = ticks(range.clone(), 10.0, size);
        Self { title: format!("time ({unit})"), range, ticks, logarithmic: false }
    }

    /// From 0 to a little above `most`.
    pub fn values(name: &str, unit: Unit, most: f64) -> Self {
        Self::between(name, unit, 0.0..most)
    }

    /// Holds a range that has 0 in it.
    pub fn between(name: &str, unit: Unit, range: Range<f64>) -> Self {
        let (unit, size) = unit.scale(range.end.max(-range.start));
        let range = if range.is_empty() { 0.0..1.0 } else { range.start * 1.04..range.end * 1.04 };
        let title = if unit.is_empty() { name.to_owned() } else { format!("{name} ({unit})") };
        Self { title, ticks: ticks(range.clone(), 6.0, size), range, logarithmic: false }
    }

    /// Holds the range, which is above 0.
    pub fn logarithmic(name: &str, unit: Unit, range: Range<f64>) -> Self {
        let range = range.start / 1.25..range.end * 1.25;
        let digits: &[f64] = if range.end / range.start > 300.0 { &[1.0] } else { &[1.0, 2.0, 5.0] };
        let values = (0..15).flat_map(|power| digits.iter().map(move |digit| digit * 10f64.powi(power)));
        let label = |value: f64| {
            let (unit, size) = unit.scale(value);
            (value, format!("{} {unit}", value / size as f64))
        };
        let ticks = values.filter(|value| range.contains(value)).map(label).collect();
        Self { title: name.to_owned(), range, ticks, logarithmic: true }
    }

    /// The names stand at 0, 1, 2 and so on.
    pub fn names(title: &str, names: Vec<String>) -> Self {
        let range = -0.5..names.len() as f64 - 0.5;
        let every = names.len().div_ceil(20).max(1);
        let ticks = (0..).map(f64::from).zip(names).step_by(every).collect();
        Self { title: title.to_owned(), range, ticks, logarithmic: false }
    }

    /// How far along the axis a value lies, from 0 to 1.
    pub(super) fn share(&self, value: f64) -> f64 {
        let Range { start, end } = self.range;
        match self.logarithmic {
            true => (value.max(start) / start).ln() / (end / start).ln(),
            false => (value - start) / (end - start),
        }
    }
}

/// At most about `count` round values in the range, each with its label in units of `size`.
fn ticks(range: Range<f64>, count: f64, size: u64) -> Vec<(f64, String)> {
    let least_step = (range.end - range.start) / count;
    let mut steps = (-6..).flat_map(|power| [1.0, 2.0, 5.0].map(|digit| (digit * 10f64.powi(power), power)));
    let (step, power) = steps.find(|&(step, _)| step >= least_step).expect("the steps grow without end");
    let places = (size.ilog10() as i32 - power).max(0) as usize;
    let values =
        ((range.start / step).ceil() as i64..=(range.end / step) as i64).map(|index| index as f64 * step);
    values.map(|value| (value, format!("{:.places$}", value / size as f64))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_are_round_and_lie_in_the_range() {
        let labels = |range, size| ticks(range, 5.0, size).into_iter().map(|tick| tick.1).collect::<Vec<_>>();
        assert_eq!(labels(0.0..41e6, 1_000_000), ["0", "10", "20", "30", "40"]);
        assert_eq!(labels(1_130.0..1_900.0, 1_000), ["1.2", "1.4", "1.6", "1.8"]);
    }

    #[test]
    fn each_decade_is_equally_long() {
        let axis = Axis::logarithmic("size", Unit::Bytes, 100.0..1e6);
        assert!((axis.share(1e4) - 0.5).abs() < 1e-9);
        assert_eq!(axis.ticks.iter().map(|tick| &tick.1).collect::<Vec<_>>()[..2], ["100 B", "1 KB"]);
    }
}
