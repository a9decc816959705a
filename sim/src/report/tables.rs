//! The CSV files. Every cell is a number, or made of fixed words and the names of nodes; a missing value is empty.

use super::{Report, alpha, nanoseconds};
use crate::nic::{RateChange, cause_name};
use anyhow::Result;
use rnic_cc_fabric::Flow;
use rnic_cc_fabric::stats::{History, Sample};
use std::io::Write;

pub fn flows(file: &mut dyn Write, report: &Report) -> Result<()> {
    let (plan, outcome, names) = (&report.scenario.plan, report.outcome, &report.names);
    writeln!(
        file,
        "flow,src,dst,bytes,start_ns,fct_ns,slowdown,delivered_bytes,settled_kbps,marks,cnps,path,cut_off_by"
    )?;
    let origin_ns = plan.origin_ns();
    for (index, flow) in outcome.flows.iter().enumerate() {
        let Flow { src, dst, bytes, start_ns, .. } = plan.flows()[index];
        let start_ns = start_ns.or(flow.start_ps.map(|start_ps| origin_ns + nanoseconds(start_ps)));
        let start_ns = start_ns.map_or(String::new(), |start_ns| start_ns.to_string());
        let fct_ns = flow.completion_ps.map_or(String::new(), |ps| nanoseconds(ps).to_string());
        let slowdown = flow.slowdown().map_or(String::new(), |slowdown| format!("{slowdown:.4}"));
        let settled = outcome.settled.as_ref();
        let settled_kbps =
            settled.map_or(String::new(), |settled| format!("{:.0}", settled.goodput_kbps[index]));
        write!(file, "{index},{src},{dst},{bytes},{start_ns},{fct_ns},{slowdown},")?;
        write!(file, "{},{settled_kbps},{},{},{}", flow.delivered_bytes, flow.marks, flow.cnps, names[src])?;
        let mut node = Some(src);
        for wire in report.known_path(index).map(|port| port.map(|port| &plan.network().wires[port as usize]))
        {
            match wire {
                None => write!(file, " *")?,
                Some(wire) if node.is_none() => write!(file, " {} {}", names[wire.from], names[wire.to])?,
                Some(wire) => write!(file, " {}", names[wire.to])?,
            }
            node = wire.map(|wire| wire.to);
        }
        let cause = flow.cut_off_by.map_or("", |event| &report.scenario.events.descriptions[event as usize]);
        writeln!(file, ",{cause}")?;
    }
    Ok(())
}

pub fn rates(file: &mut dyn Write, history: &History) -> Result<()> {
    writeln!(file, "time_ns,flow,rate_kbps,target_kbps,alpha,phase")?;
    // Most samples repeat the one before, so each flow's cells are kept.
    let mut kept: Vec<(Option<RateChange>, String)> = vec![Default::default(); history.sampled_flows.len()];
    for sample in &history.samples {
        let time = sample.at_ns.to_string();
        for ((flow, &rate), (last, cells)) in history.sampled_flows.iter().zip(&sample.rates).zip(&mut kept) {
            let Some(RateChange { cause, rate_kbps, target_kbps, alpha: raw }) = rate else { continue };
            if std::mem::replace(last, rate) != rate {
                *cells =
                    format!(",{flow},{rate_kbps},{target_kbps},{:.6},{}\n", alpha(raw), cause_name(cause));
            }
            file.write_all(time.as_bytes())?;
            file.write_all(cells.as_bytes())?;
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

pub fn pauses(file: &mut dyn Write, history: &History) -> Result<()> {
    writeln!(file, "time_ns,paused_ports,pfc_pauses,paused_ns,drops")?;
    for Sample { at_ns, totals, .. } in &history.samples {
        writeln!(
            file,
            "{at_ns},{},{},{},{}",
            totals.paused_ports, totals.pfc_pauses, totals.paused_ns, totals.drops
        )?;
    }
    Ok(())
}

pub fn throughput(file: &mut dyn Write, history: &History) -> Result<()> {
    writeln!(file, "time_ns,active_flows,delivered_bytes,rate_jain_index")?;
    for Sample { at_ns, totals, .. } in &history.samples {
        write!(file, "{at_ns},{},{},", totals.active_flows, totals.delivered_bytes)?;
        totals.jain_index.map_or(Ok(()), |index| write!(file, "{index:.4}"))?;
        writeln!(file)?;
    }
    Ok(())
}
