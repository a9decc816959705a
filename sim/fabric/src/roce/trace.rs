//! A record of what one sender's program is told, and of what it makes of that.

use super::Roce;
use super::nic::Core;
use crate::{Fabric, PS_PER_NS};
use anyhow::{Result, bail};
use rnic_cc::isa::Handler;
use rnic_cc::ports::Feedback;
use rnic_cc_model::nic::ProgramState;

/// One event of a flow's first QP at its sender.
#[derive(Clone, Copy, Debug)]
pub struct Traced {
    /// When the core was given it.
    pub at_ns: u64,
    /// What it was. A timer shows only if it changed something.
    pub handler: Handler,
    /// Its fields.
    pub event: Feedback,
    /// After it.
    pub rate_kbps: u32,
    /// After it, if the flow has a program.
    pub state: Option<ProgramState>,
}

pub struct Trace<'a> {
    flow: usize,
    record: Box<dyn FnMut(Traced) + 'a>,
    last: Option<(u32, Option<ProgramState>)>,
}

impl<'a> Roce<'a> {
    /// Hands each event of a flow's sender to `record`. The cores have to be models.
    #[must_use]
    pub fn tracing(self, flow: usize, record: impl FnMut(Traced) + 'a) -> Self {
        Self { trace: Some(Box::new(Trace { flow, record: Box::new(record), last: None })), ..self }
    }

    /// The flow's sender has had this event.
    #[inline(always)]
    pub(super) fn trace(
        &mut self,
        fabric: &Fabric,
        flow: usize,
        handler: Handler,
        event: &Feedback,
    ) -> Result<()> {
        if self.trace.as_ref().is_some_and(|trace| trace.flow == flow) {
            self.record(fabric, handler, event)
        } else {
            Ok(())
        }
    }

    /// A core has been woken.
    #[inline(always)]
    pub(super) fn trace_timer(&mut self, fabric: &Fabric) -> Result<()> {
        if self.trace.is_some() { self.record(fabric, Handler::Timer, &Feedback::default()) } else { Ok(()) }
    }

    #[cold]
    fn record(&mut self, fabric: &Fabric, handler: Handler, event: &Feedback) -> Result<()> {
        let Some(trace) = &mut self.trace else { return Ok(()) };
        let Some(Some(connection)) = self.connections.get(trace.flow) else { return Ok(()) };
        let Core::Model(core) = &mut self.nics[connection.nics[0] as usize].core else {
            bail!("only the model of a core can be traced")
        };
        let own = &connection.subflows[0];
        let rate_kbps = own.rate.map_or(0, |rate| rate.rate_kbps);
        let state = connection.programs.map(|_| core.program_state(own.qps[0])).transpose()?.flatten();
        if trace.last.replace((rate_kbps, state)) != Some((rate_kbps, state)) || handler != Handler::Timer {
            (trace.record)(Traced {
                at_ns: fabric.now_ps() / PS_PER_NS,
                handler,
                event: *event,
                rate_kbps,
                state,
            });
        }
        Ok(())
    }
}
