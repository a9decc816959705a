//! Each run's throughputs and queue over time, as SVG.

use crate::tally::Tally;
use crate::{CLOCK_KHZ, LINKS};

const POINTS: u64 = 60;
const LEFT: f64 = 50.0;
const WIDTH: f64 = 640.0;
const HEIGHT: f64 = 120.0;
const ROW: f64 = 180.0;
const LINES: [(&str, &str); 3] =
    [("sender 1, of the link", "#1f77b4"), ("sender 2", "#e6550d"), ("queue, of the buffer", "#888")];

fn text(x: f64, y: f64, anchor: &str, colour: &str, words: &str) -> String {
    format!(r#"<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{colour}">{words}</text>"#)
}

fn panel(name: &str, tally: &Tally, top: f64) -> String {
    let clocks = || tally.senders.iter().flat_map(|sender| &sender.arrivals).map(|&(clock, _)| clock);
    let (start, end) = (clocks().min().unwrap_or(0), clocks().max().unwrap_or(0));
    let step = ((end - start) / POINTS).max(1);
    let shares = |point: u64| {
        let span = [start + point * step, start + (point + 1) * step];
        let queued = tally
            .queue
            .iter()
            .filter(|(clock, _)| (span[0]..span[1]).contains(clock))
            .map(|&(_, bytes)| bytes)
            .max();
        let [first, second] = tally.rates(span).map(|rate| rate / LINKS.bytes_per_clock);
        [first, second, queued.unwrap_or(0) as f64 / LINKS.buffer_bytes as f64]
    };
    let mut svg = format!(
        r##"<rect x="{LEFT}" y="{top}" width="{WIDTH}" height="{HEIGHT}" fill="none" stroke="#ccc"/>"##
    );
    for (line, (_, colour)) in LINES.iter().enumerate() {
        let point = |point| {
            format!(
                "{:.1},{:.1} ",
                LEFT + WIDTH * (point as f64 + 0.5) / POINTS as f64,
                top + HEIGHT * (1.0 - shares(point)[line])
            )
        };
        svg += &format!(
            r#"<polyline points="{}" fill="none" stroke="{colour}" stroke-width="1.5"/>"#,
            String::from_iter((0..POINTS).map(point))
        );
    }
    svg + &text(LEFT, top - 8.0, "start", "black", name)
        + &text(LEFT - 6.0, top + 8.0, "end", "black", "100%")
        + &text(LEFT - 6.0, top + HEIGHT, "end", "black", "0")
        + &text(
            LEFT + WIDTH,
            top + HEIGHT + 16.0,
            "end",
            "black",
            &format!("{:.1} ms", (end - start) as f64 / CLOCK_KHZ as f64),
        )
}

pub fn plot(runs: &[(&str, Tally)]) -> String {
    let legend = LINES
        .iter()
        .zip(0..)
        .map(|((words, colour), place)| text(LEFT + 220.0 * f64::from(place), 18.0, "start", colour, words));
    let panels =
        runs.iter().zip(0..).map(|((name, tally), row)| panel(name, tally, 56.0 + ROW * f64::from(row)));
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{}" height="{}" font-family="sans-serif" font-size="13"><rect width="100%" height="100%" fill="white"/>{}</svg>"#,
        LEFT + WIDTH + 20.0,
        ROW * runs.len() as f64 + 20.0,
        String::from_iter(legend.chain(panels))
    ) + "\n"
}
