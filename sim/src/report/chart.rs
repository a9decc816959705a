//! Charts over time as inline SVG. Colours come from the page's style sheet, by class.

use crate::units::Unit;
use std::ops::Range;

const WIDTH: f64 = 1_000.0;
const LEFT: f64 = 64.0;
const RIGHT: f64 = WIDTH - 20.0;
const TOP: f64 = 10.0;
/// Room for the labels of the time axis.
const BELOW: f64 = 40.0;

pub struct Chart {
    time_ns: Range<f64>,
    /// The value at the top edge. The bottom edge is 0.
    top: f64,
    bottom_px: f64,
    body: String,
}

impl Chart {
    /// A chart with a time axis alone.
    pub fn new(time_ns: Range<u64>, top: f64, height_px: f64) -> Self {
        let time_ns = time_ns.start as f64..time_ns.end.max(time_ns.start + 1) as f64;
        let mut chart =
            Self { time_ns: time_ns.clone(), top, bottom_px: TOP + height_px, body: String::new() };
        let (unit, size) = Unit::Nanoseconds.scale(time_ns.end);
        for (at_ns, label) in ticks(time_ns, 10.0, size) {
            let x = chart.x(at_ns);
            chart.body += &format!(r#"<path class="grid" d="M{x:.1} {TOP}v{}"/>"#, height_px + 4.0);
            chart.label((x, chart.bottom_px + 18.0), "middle", &label);
        }
        chart.label(((LEFT + RIGHT) / 2.0, chart.bottom_px + 35.0), "middle", &format!("time ({unit})"));
        chart
    }

    /// A chart whose value axis reaches `most`.
    pub fn with_values(time_ns: Range<u64>, name: &str, unit: Unit, most: f64) -> Self {
        let mut chart = Self::new(time_ns, most * 1.04, 200.0);
        let (unit, size) = unit.scale(most);
        for (value, label) in ticks(0.0..chart.top, 6.0, size) {
            let y = chart.y(value);
            chart.body += &format!(r#"<path class="grid" d="M{} {y:.1}H{RIGHT}"/>"#, LEFT - 4.0);
            chart.name_row(value, &label);
        }
        let title = if unit.is_empty() { name.to_owned() } else { format!("{name} ({unit})") };
        let middle = (TOP + chart.bottom_px) / 2.0;
        chart.body += &format!(
            r#"<text transform="translate(14 {middle})rotate(-90)" text-anchor="middle">{title}</text>"#
        );
        chart
    }

    fn x(&self, at_ns: f64) -> f64 {
        LEFT + (RIGHT - LEFT) * (at_ns - self.time_ns.start) / (self.time_ns.end - self.time_ns.start)
    }

    fn y(&self, value: f64) -> f64 {
        self.bottom_px - (self.bottom_px - TOP) * value / self.top
    }

    fn label(&mut self, (x, y): (f64, f64), anchor: &str, text: &str) {
        self.body += &format!(r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}">{text}</text>"#);
    }

    /// Writes to the left of the chart.
    pub fn name_row(&mut self, value: f64, text: &str) {
        self.label((LEFT - 8.0, self.y(value) + 4.0), "end", text);
    }

    /// A line that holds each value until the next.
    pub fn steps(&mut self, class: &str, points: impl IntoIterator<Item = (u64, f64)>) {
        let mut points = points.into_iter().map(|(at_ns, value)| (self.x(at_ns as f64), self.y(value)));
        let Some((x, y)) = points.next() else { return };
        let mut path = format!("M{x:.1} {y:.1}");
        let (mut last_x, mut drawn_y) = (x, y);
        for (x, y) in points {
            if (y - drawn_y).abs() >= 0.2 {
                path += &format!("H{x:.1}V{y:.1}");
                drawn_y = y;
            }
            last_x = x;
        }
        self.body += &format!(r#"<path class="line {class}" d="{path}H{last_x:.1}"/>"#);
    }

    /// A dashed level with its name, if the chart reaches it.
    pub fn level(&mut self, value: f64, name: &str) {
        if value <= self.top {
            let y = self.y(value);
            self.body += &format!(r#"<path class="level" d="M{LEFT} {y:.1}H{RIGHT}"/>"#);
            self.label((RIGHT - 4.0, (y - 4.0).max(TOP + 2.0)), "end", name);
        }
    }

    pub fn block(&mut self, class: &str, time_ns: Range<u64>, values: Range<f64>) {
        let (left, right) = (self.x(time_ns.start as f64), self.x(time_ns.end as f64));
        let (top, bottom) = (self.y(values.end), self.y(values.start));
        self.body +=
            &format!(r#"<path class="{class}" d="M{left:.1} {top:.1}H{right:.1}V{bottom:.1}H{left:.1}"/>"#);
    }

    /// A block of the full height.
    pub fn band(&mut self, class: &str, time_ns: Range<u64>) {
        self.block(class, time_ns, 0.0..self.top);
    }

    /// A point with a tooltip.
    pub fn dot(&mut self, class: &str, at_ns: u64, value: f64, tip: &str) {
        let (x, y) = (self.x(at_ns as f64), self.y(value));
        self.body += &format!(
            r#"<circle class="{class}" cx="{x:.1}" cy="{y:.1}" r="3"><title>{tip}</title></circle>"#
        );
    }

    /// `legend` pairs classes with names.
    pub fn figure(self, title: &str, caption: &str, legend: &[(String, String)]) -> String {
        let keys: String = legend
            .iter()
            .map(|(class, name)| format!(r#"<span><i class="{class}"></i>{name}</span> "#))
            .collect();
        let (height, body) = (self.bottom_px + BELOW, self.body);
        format!(
            "<h2>{title}</h2>\n<p>{caption}</p>\n<div class=\"legend\">{keys}</div>\n\
             <div class=\"wide\"><svg viewBox=\"0 0 {WIDTH} {height}\" role=\"img\" aria-label=\"{title}\">{body}</svg></div>\n"
        )
    }
}

/// At most about `count` round values in the range, each with its label in units of `size`.
fn ticks(range: Range<f64>, count: f64, size: u64) -> Vec<(f64, String)> {
    let least_step = (range.end - range.start) / count;
    let mut steps = (-3..).flat_map(|power| [1.0, 2.0, 5.0].map(|digit| (digit * 10f64.powi(power), power)));
    let (step, power) = steps.find(|&(step, _)| step >= least_step).expect("the steps grow without end");
    let places = (size.ilog10() as i32 - power).max(0) as usize;
    let values =
        ((range.start / step).ceil() as u64..=(range.end / step) as u64).map(|index| index as f64 * step);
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
}
