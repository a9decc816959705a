//! One flow's events, with its rate, its window and its program's state after each.

use super::Report;
use crate::chart::{Axis, Chart, page};
use crate::program::{Program, handler_name};
use crate::scenario::{Scenario, Settings};
use crate::units::Unit::{self, Bytes, Count, Kbps};
use anyhow::{Result, ensure};
use rnic_cc::isa::{FRACTION_BITS, Handler, WORD_BITS};
use rnic_cc_fabric::roce::Traced;
use std::io::Write;
use std::sync::Arc;

/// Later events are left out.
const MAX_EVENTS: usize = 200_000;
/// A chart draws the least and the greatest value of each of this many runs of events.
const PARTS: usize = 500;

pub struct Trace {
    pub flow: usize,
    program: Option<Arc<Program>>,
    events: Vec<Traced>,
    pub is_cut_short: bool,
}

/// A name, a unit, and the value after an event.
type Signal<'a> = (String, Unit, Box<dyn Fn(&Traced) -> Option<f64> + 'a>);

fn event_name(own: &Traced) -> String {
    if own.handler == Handler::Credit && own.event.flag { "size".into() } else { handler_name(own.handler) }
}

impl Trace {
    pub fn new(settings: &Settings, scenario: &Scenario, flow: usize) -> Result<Self> {
        let flows = scenario.plan.flows().len();
        ensure!(flow < flows, "--trace {flow}: the flows are 0 to {}", flows - 1);
        let key = if scenario.programs.mixed && flow % 2 == 1 { "mix.cc" } else { "cc" };
        let program = scenario.transport.programs_of(flow).and(settings.program(key)).cloned();
        Ok(Self { flow, program, events: Vec::new(), is_cut_short: false })
    }

    pub fn push(&mut self, event: Traced) {
        self.is_cut_short = self.events.len() == MAX_EVENTS;
        self.events.extend((!self.is_cut_short).then_some(event));
    }

    fn signals(&self) -> Vec<Signal<'_>> {
        let mut signals: Vec<Signal> =
            vec![("rate_kbps".into(), Kbps, Box::new(|own| Some(own.rate_kbps.into())))];
        let Some(program) = &self.program else { return signals };
        signals.push((
            "window_bytes".into(),
            Bytes,
            Box::new(|own| Some(f64::from(own.state?.window_bytes? as i32))),
        ));
        if program.has_window() {
            signals.push((
                "in_flight_bytes".into(),
                Bytes,
                Box::new(|own| Some(own.state?.in_flight_bytes.into())),
            ));
        }
        for (name, word) in program.states() {
            let value = move |own: &Traced| {
                let raw =
                    (own.state?.words[word] << (u64::BITS - WORD_BITS)) as i64 >> (u64::BITS - WORD_BITS);
                Some(raw as f64 / (1u64 << FRACTION_BITS) as f64)
            };
            signals.push((name, Count, Box::new(value)));
        }
        signals
    }

    pub(super) fn write_csv(&self, file: &mut dyn Write) -> Result<()> {
        let signals = self.signals();
        // A column for each field that one of the flow's events has, under the name that a program reads it by.
        let mut names = Vec::new();
        for &handler in
            Handler::ALL.iter().filter(|&&handler| self.events.iter().any(|own| own.handler == handler))
        {
            let fields = Program::fields(handler).map(|(name, _)| name);
            names.extend(fields.filter(|name| !names.contains(name)).collect::<Vec<_>>());
        }
        let columns =
            names.iter().map(|name| format!("event.{name}")).chain(signals.iter().map(|own| own.0.clone()));
        writeln!(file, "time_ns,event,{}", columns.collect::<Vec<_>>().join(","))?;
        for own in &self.events {
            write!(file, "{},{}", own.at_ns, event_name(own))?;
            for name in &names {
                let field = Program::fields(own.handler).find(|field| field.0 == *name);
                write!(file, ",{}", field.map_or(String::new(), |(_, read)| read(&own.event).to_string()))?;
            }
            for (_, _, value) in &signals {
                write!(
                    file,
                    ",{}",
                    value(own).map_or(String::new(), |value| ((value * 1e7).round() / 1e7).to_string())
                )?;
            }
            writeln!(file)?;
        }
        Ok(())
    }

    pub(super) fn write_vcd(&self, file: &mut dyn Write) -> Result<()> {
        let (signals, mut writer) = (self.signals(), vcd::Writer::new(file));
        writer.timescale(1, vcd::TimescaleUnit::NS)?;
        writer.add_module(&format!("flow{}", self.flow))?;
        let (event, mut ids) = (writer.add_var(vcd::VarType::String, 1, "event", None)?, Vec::new());
        for (name, ..) in &signals {
            ids.push((
                writer.add_var(vcd::VarType::Real, 64, &name.replace('[', "_").replace(']', ""), None)?,
                None,
            ));
        }
        writer.upscope()?;
        writer.enddefinitions()?;
        for instant in self.events.chunk_by(|a, b| a.at_ns == b.at_ns) {
            let last = &instant[instant.len() - 1];
            writer.timestamp(last.at_ns)?;
            let handlers: Vec<_> = instant.iter().map(event_name).collect();
            writer.change_string(event, &handlers.join("+"))?;
            for ((_, _, value), (id, written)) in signals.iter().zip(&mut ids) {
                if let Some(value) = value(last).filter(|&value| written.replace(value) != Some(value)) {
                    writer.change_real(*id, value)?;
                }
            }
        }
        Ok(())
    }
}

impl Report<'_> {
    /// A chart for each signal that changes.
    pub(super) fn trace_plots(&self) -> String {
        let Some(trace) = self.trace.filter(|trace| !trace.events.is_empty()) else { return String::new() };
        let time = Axis::time(trace.events[0].at_ns..trace.events[trace.events.len() - 1].at_ns);
        let charts = trace.signals().into_iter().filter_map(|(name, unit, value)| {
            let points: Vec<_> =
                trace.events.iter().filter_map(|own| Some((own.at_ns, value(own)?))).collect();
            let extremes = |points: &[(u64, f64)]| {
                let by_value = |a: &(u64, f64), b: &(u64, f64)| a.1.total_cmp(&b.1);
                Some([points.iter().copied().min_by(by_value)?, points.iter().copied().max_by(by_value)?])
            };
            let [(_, min), (_, max)] = extremes(&points).filter(|[min, max]| min.1 < max.1)?;
            let mut drawn: Vec<_> =
                points.chunks(points.len().div_ceil(PARTS)).filter_map(extremes).flatten().collect();
            drawn.sort_by_key(|point| point.0);
            let label = name.trim_end_matches("_kbps").trim_end_matches("_bytes");
            let up = Axis::between(if unit == Count { "" } else { label }, unit, min.min(0.0)..max.max(0.0));
            let mut chart = Chart::sized(time.clone(), up, 1, 90.0);
            chart.steps("ink", drawn);
            Some(chart.figure(
                &format!("Flow {}: {}", trace.flow, if unit == Count { &name } else { label }),
                "",
                &[],
            ))
        });
        let caption = "Its sender's outputs and state after each event, in bytes and nanoseconds. trace.csv has the events too.";
        page::section(&format!("Trace of flow {}", trace.flow), caption) + &charts.collect::<String>()
    }
}
