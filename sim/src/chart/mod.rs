//! Charts as SVG, and the pages that hold them. Colours come from the style sheet, by class.
//!
//! Titles, labels and cells may be a user's text, and are escaped here.

mod axis;
mod files;
pub mod page;

pub use axis::Axis;
pub use files::{drawing, files, list_files};
use html_escape::encode_text as text;
use std::fmt::Write;
use std::ops::Range;

const STYLE: &str = include_str!("chart.css");
pub const WIDTH: f64 = 1_000.0;
const LEFT: f64 = 72.0;
/// The width of a label's letters, on average.
const LETTER: f64 = 6.5;
const RIGHT: f64 = 20.0;
const TOP: f64 = 10.0;
/// Room for the labels of the horizontal axis.
const BELOW: f64 = 40.0;
/// As many as the style sheet has colours for.
pub const MOST_SERIES: usize = 8;

/// Classes, each with its name.
pub type Legend = Vec<(String, String)>;

/// A figure over several runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spread {
    pub mean: f64,
    pub least: f64,
    pub most: f64,
}

impl Spread {
    /// `None` if there are no values.
    pub fn of(values: &[f64]) -> Option<Self> {
        Some(Self {
            mean: values.iter().sum::<f64>() / values.len() as f64,
            least: values.iter().copied().reduce(f64::min)?,
            most: values.iter().copied().reduce(f64::max)?,
        })
    }

    /// Half of the distance from the least to the most.
    pub fn margin(self) -> f64 {
        (self.most - self.least) / 2.0
    }
}

pub fn series(index: usize) -> String {
    format!("series{index}")
}

pub struct Chart {
    across: Axis,
    up: Axis,
    left_px: f64,
    right_px: f64,
    bottom_px: f64,
    body: String,
}

impl Chart {
    /// As wide as the page.
    pub fn new(across: Axis, up: Axis) -> Self {
        Self::sized(across, up, 1, 200.0)
    }

    /// One of `columns` side by side.
    pub fn sized(across: Axis, up: Axis, columns: usize, height_px: f64) -> Self {
        let (right_px, bottom_px) = (WIDTH / columns as f64 - RIGHT, TOP + height_px);
        let longest = up.ticks.iter().map(|(_, label)| label.len()).max().unwrap_or(0);
        let left_px = LEFT.max(12.0 + LETTER * longest as f64);
        let mut chart = Self {
            across: across.clone(),
            up: up.clone(),
            left_px,
            right_px,
            bottom_px,
            body: String::new(),
        };
        for (value, label) in &across.ticks {
            let x = chart.x(*value);
            chart.body += &format!(r#"<path class="grid" d="M{x:.1} {TOP}v{}"/>"#, height_px + 4.0);
            chart.label((x, bottom_px + 18.0), "middle", label);
        }
        chart.label(((left_px + right_px) / 2.0, bottom_px + 35.0), "middle", &across.title);
        for (value, label) in &up.ticks {
            let y = chart.y(*value);
            chart.body += &format!(r#"<path class="grid" d="M{} {y:.1}H{right_px:.1}"/>"#, left_px - 4.0);
            chart.label((left_px - 8.0, y + 4.0), "end", label);
        }
        let (middle, title) = ((TOP + bottom_px) / 2.0, text(&up.title));
        chart.body += &format!(
            r#"<text transform="translate(12 {middle})rotate(-90)" text-anchor="middle">{title}</text>"#
        );
        chart
    }

    fn x(&self, value: f64) -> f64 {
        self.left_px + (self.right_px - self.left_px) * self.across.share(value)
    }

    fn y(&self, value: f64) -> f64 {
        self.bottom_px - (self.bottom_px - TOP) * self.up.share(value)
    }

    fn label(&mut self, (x, y): (f64, f64), anchor: &str, label: &str) {
        self.body += &format!(r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}">{}</text>"#, text(label));
    }

    /// A line over time that holds each value until the next.
    pub fn steps(&mut self, class: &str, points: impl IntoIterator<Item = (u64, f64)>) {
        let mut points = points.into_iter().map(|(at_ns, value)| (self.x(at_ns as f64), self.y(value)));
        let Some((x, y)) = points.next() else { return };
        let mut path = format!("M{x:.1} {y:.1}");
        let (mut last_x, mut drawn_y) = (x, y);
        for (x, y) in points {
            if (y - drawn_y).abs() >= 0.2 {
                // Whole numbers are far quicker to write.
                let (x, tenths) = ((x * 10.0) as u32, (y * 10.0) as u32);
                let _ = write!(path, "H{}.{}V{}.{}", x / 10, x % 10, tenths / 10, tenths % 10);
                drawn_y = y;
            }
            last_x = x;
        }
        self.body += &format!(r#"<path class="line {class}" d="{path}H{last_x:.1}"/>"#);
    }

    /// A line through the means, with a bar from the least to the most. It breaks where there is no value.
    pub fn spreads(&mut self, class: &str, points: impl IntoIterator<Item = (f64, Option<Spread>)>) {
        let (mut line, mut bars, mut pen) = (String::new(), String::new(), 'M');
        for (at, spread) in points {
            let Some(Spread { mean, least, most }) = spread else {
                pen = 'M';
                continue;
            };
            let (x, y) = (self.x(at), self.y(mean));
            line += &format!("{}{x:.1} {y:.1}", std::mem::replace(&mut pen, 'L'));
            bars += &format!("M{x:.1} {:.1}V{:.1}", self.y(least), self.y(most));
            self.body += &format!(r#"<circle class="{class}" cx="{x:.1}" cy="{y:.1}" r="2.5"/>"#);
        }
        self.body += &format!(
            r#"<path class="line bold {class}" d="{line}"/><path class="line {class}" d="{bars}"/>"#
        );
    }

    /// A dashed level with its name, if the chart reaches it.
    pub fn level(&mut self, value: f64, name: &str) {
        if value <= self.up.range.end {
            let (y, right_px) = (self.y(value), self.right_px);
            self.body += &format!(r#"<path class="level" d="M{} {y:.1}H{right_px}"/>"#, self.left_px);
            self.label((right_px - 4.0, (y - 4.0).max(TOP + 2.0)), "end", name);
        }
    }

    pub fn block(&mut self, class: &str, across: Range<f64>, up: Range<f64>) {
        let (left, right) = (self.x(across.start), self.x(across.end));
        let (top, bottom) = (self.y(up.end), self.y(up.start));
        let _ = write!(
            self.body,
            r#"<path class="{class}" d="M{left:.1} {top:.1}H{right:.1}V{bottom:.1}H{left:.1}"/>"#
        );
    }

    /// A block of the full height.
    pub fn band(&mut self, class: &str, time_ns: Range<u64>) {
        self.block(class, time_ns.start as f64..time_ns.end as f64, self.up.range.clone());
    }

    /// A point with a tooltip.
    pub fn dot(&mut self, class: &str, at_ns: u64, value: f64, tip: &str) {
        let (x, y, tip) = (self.x(at_ns as f64), self.y(value), text(tip));
        self.body += &format!(
            r#"<circle class="{class}" cx="{x:.1}" cy="{y:.1}" r="3"><title>{tip}</title></circle>"#
        );
    }

    /// A section of a page.
    pub fn figure(self, title: &str, caption: &str, legend: &[(String, String)]) -> String {
        drawing(title, caption, legend, &self.body, self.bottom_px + BELOW)
    }
}

/// Titled charts in rows of `columns`, under one legend. The result is also a whole SVG file.
pub fn panels(charts: &[(String, Chart)], columns: usize, legend: &[(String, String)]) -> String {
    const HEADING: f64 = 24.0;
    let mut body = String::new();
    let mut x = LEFT;
    for (class, name) in legend {
        body += &format!(
            r#"<path class="{class}" d="M{x} 7h14v10h-14"/><text x="{}" y="16">{}</text>"#,
            x + 19.0,
            text(name)
        );
        x += 44.0 + LETTER * name.len() as f64;
    }
    let mut height = HEADING;
    for row in charts.chunks(columns) {
        for (column, (title, chart)) in row.iter().enumerate() {
            body += &format!(
                r#"<g transform="translate({:.1} {})"><text class="title" x="{LEFT}" y="2">{}</text>{}</g>"#,
                column as f64 * WIDTH / columns as f64,
                height + HEADING,
                text(title),
                chart.body
            );
        }
        height += HEADING + row[0].1.bottom_px + BELOW;
    }
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {WIDTH} {height}\" role=\"img\"><style>{STYLE}</style>\
         <path fill=\"#fff\" d=\"M0 0H{WIDTH}V{height}H0\"/>{body}</svg>\n"
    )
}
