//! The CSV files. Every cell is a number or a fixed word; a missing value is empty.

use super::{alpha, nanoseconds, phase};
use crate::fabric::{History, Outcome};
use crate::scenario::FlowPlan;
use anyhow::Result;
use std::io::Write;

pub fn flows(file: &mut dyn Write, outcome: &Outcome) -> Result<()> {
    writeln!(file, "flow,src,dst,bytes,start_ns,fct_ns,slowdown,delivered_bytes,settled_kbps,marks,cnps")?;
    for (index, flow) in outcome.flows.iter().enumerate() {
        let FlowPlan { src, dst, bytes, start_ns } = flow.plan;
        let fct_ns = flow.completion_ps.map_or(String::new(), |ps| nanoseconds(ps).to_string());
        let slowdown = flow.slowdown().map_or(String::new(), |slowdown| format!("{slowdown:.4}"));
        let settled = outcome.settled.as_ref();
        let settled_kbps =
            settled.map_or(String::new(), |settled| format!("{:.0}", settled.goodput_kbps[index]));
        write!(file, "{index},{src},{dst},{bytes},{start_ns},{fct_ns},{slowdown},")?;
        writeln!(file, "{},{settled_kbps},{},{}", flow.delivered_bytes, flow.marks, flow.cnps)?;
    }
    Ok(())
}

pub fn rates(file: &mut dyn Write, history: &History) -> Result<()> {
    writeln!(file, "time_ns,flow,rate_kbps,target_kbps,alpha,phase")?;
    for sample in &history.samples {
        for (flow, change) in sample.rates.iter().enumerate() {
            let Some(change) = change else { continue };
            write!(file, "{},{flow},{},{},", sample.at_ns, change.rate_kbps, change.target_kbps)?;
            writeln!(file, "{:.6},{}", alpha(change.alpha), phase(change.cause))?;
        }
    }
    Ok(())
}

pub fn queue(file: &mut dyn Write, history: &History) -> Result<()> {
    writeln!(file, "time_ns,queue_bytes,peak_queue_bytes")?;
    for sample in &history.samples {
        writeln!(file, "{},{},{}", sample.at_ns, sample.queue_bytes, sample.peak_queue_bytes)?;
    }
    Ok(())
}
