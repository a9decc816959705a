//! The points of a finished study, and plots of them.

use crate::chart::{self, Axis, Chart};
use crate::sweep::{Metric, Point, Results};
use anyhow::{Context, Result};

const COLUMNS: usize = 3;
const HEIGHT_PX: f64 = 170.0;

pub struct Points<'a>(pub Vec<Point<'a>>);

pub struct Line<'a> {
    pub name: &'a str,
    pub class: String,
    /// Each place across, with the values of its point.
    pub points: Vec<(f64, Vec<String>)>,
}

impl<'a> Points<'a> {
    pub const CAPTION: &'static str =
        "Bars go from the least to the most. A line hides those before it where they agree.";

    pub fn new(results: &'a Results) -> Self {
        Self(results.points())
    }

    pub fn find(&self, values: &[String]) -> Result<&Point<'a>> {
        self.0.iter().find(|point| point.values == values).context("these runs are not those of this study")
    }

    /// In a study of loads and schemes.
    pub fn of(&self, load: &str, scheme: &str) -> Result<&Point<'a>> {
        self.find(&[load.into(), scheme.into()])
    }

    pub fn subtitle(&self) -> String {
        let seeds = self.0.iter().map(|point| point.runs.len());
        let (least, most) = (seeds.clone().min().unwrap_or(0), seeds.max().unwrap_or(0));
        let seeds = if least == most { most.to_string() } else { format!("{least} to {most}") };
        format!("Each figure is the mean over {seeds} seeds, ± half of their range")
    }

    /// A whole SVG file, with a chart for each metric. Its axes suit the points of these lines.
    pub fn panels(
        &self,
        across: &Axis,
        metrics: &[Metric],
        logarithmic: &[Metric],
        lines: &[Line],
    ) -> Result<String> {
        let shown = lines.iter().flat_map(|line| &line.points).map(|(_, values)| self.find(values));
        let (shown, mut charts) = (shown.collect::<Result<Vec<_>>>()?, Vec::new());
        for &metric in metrics {
            let up = axis(&shown, metric, logarithmic.iter().any(|wide| wide.key == metric.key));
            let mut chart = Chart::sized(across.clone(), up, COLUMNS, HEIGHT_PX);
            for line in lines {
                let spreads =
                    line.points.iter().map(|(at, values)| Ok((*at, self.find(values)?.spread(metric))));
                chart.spreads(&line.class, spreads.collect::<Result<Vec<_>>>()?);
            }
            charts.push((metric.title(), chart));
        }
        let legend: Vec<_> = lines.iter().map(|line| (line.class.clone(), line.name.to_owned())).collect();
        Ok(chart::panels(&charts, COLUMNS, &legend))
    }
}

fn axis(points: &[&Point], metric: Metric, logarithmic: bool) -> Axis {
    let spreads = || points.iter().filter_map(|point| point.spread(metric));
    let most = spreads().map(|spread| spread.most).fold(0.0, f64::max);
    let least = spreads().map(|spread| spread.mean).filter(|&mean| mean > 0.0).fold(most, f64::min);
    if logarithmic && least > 0.0 {
        // A figure of 0 lies on the lower edge.
        Axis::logarithmic("", metric.unit(), least / 2.0..most)
    } else {
        Axis::values(metric.name, metric.unit(), most)
    }
}
