//! The tops as RustHDL blocks, with the clock driven directly.

use super::pins::{Device, EventInputs, EventOutputs, FullInputs, FullOutputs, InlineInputs, InlineOutputs};
use rnic_cc::hdl::{Clock, In, Part, Signal, Structure};
use rnic_cc::{EventCore, FullCore, InlineCore};

pub trait Top: Structure + Part {
    fn clk(&mut self) -> &mut Signal<In, Clock>;
}

/// One clock that updates only the blocks in which something changes.
pub fn clock_changes(top: &mut impl Top) {
    top.tick();
}

/// One clock in RustHDL's own simulator: much slower, and the reference for [`clock_changes`].
pub fn clock_everything(top: &mut impl Top) {
    /// A change crosses one level of the hierarchy in each pass, so only a loop needs this many.
    const MOST_PASSES: usize = 100;
    for level in [false, true] {
        top.clk().next = level.into();
        assert!(rnic_cc::hdl::simulate(top, MOST_PASSES), "the design has a combinational loop");
    }
}

macro_rules! device {
    ($name:ident($top:ident) {
        $inputs:ident { $($input:ident),+; $($input_lanes:ident),*; $($optional:ident),* }
        $outputs:ident { $($output:ident),+; $($output_lanes:ident),*; $($optional_output:ident),* }
    }) => {
        impl Top for $top {
            fn clk(&mut self) -> &mut Signal<In, Clock> {
                &mut self.clk
            }
        }

        pub struct $name {
            top: $top,
            clock: fn(&mut $top),
            outputs: $outputs,
        }

        impl $name {
            pub fn new(top: $top, clock: fn(&mut $top)) -> Self {
                Self { top, clock, outputs: $outputs::default() }
            }
        }

        impl Device for $name {
            type Inputs = $inputs;
            type Outputs = $outputs;

            fn design(&self) -> Option<&dyn Structure> {
                Some(&self.top)
            }

            fn tick(&mut self, inputs: &$inputs) -> &$outputs {
                let top = &mut self.top;
                $(top.$input.next = inputs.$input;)+
                $(for (pin, value) in top.$input_lanes.iter_mut().zip(inputs.$input_lanes.0) {
                    pin.next = value;
                })*
                $(top.$optional.iter_mut().for_each(|pin| pin.next = inputs.$optional.0);)*
                (self.clock)(top);
                $(top.$optional_output.iter().for_each(|pin| self.outputs.$optional_output.0 = pin.val());)*
                $(self.outputs.$output = top.$output.val();)+
                $(for (pin, value) in top.$output_lanes.iter().zip(&mut self.outputs.$output_lanes.0) {
                    *value = pin.val();
                })*
                &self.outputs
            }
        }
    };
}

device! { EventRtl(EventCore) {
    EventInputs {
        rst, now_ns, sent, cfg, notify_limit, mark, cnp, command, notify_done; ;
        cfg_in, m_axi_in, feedback, load, command_program, mark_bytes, cnp_hint
    }
    EventOutputs {
        init_done, sent_ready, permit, rate, trace, activity, mark_ready, cnp_ready, command_ready,
        response, report, notify, tally, marks_waiting; ;
        m_axi_out, cache, feedback_ready, grant, feedback_ignored, program_report, program_state, notify_hint
    }
}}

device! { FullRtl(FullCore) {
    FullInputs {
        rst, now_ns, sent, s_axis_rx, m_axis_cnp_tready, s_axil_in;
        s_axis_rx_tdata, s_axis_rx_tkeep;
        m_axi_in, feedback
    }
    FullOutputs {
        init_done, sent_ready, permit, rate, trace, activity, m_axis_cnp, s_axil_out, parsed;
        m_axis_cnp_tdata, m_axis_cnp_tkeep;
        m_axi_out, cache, feedback_ready, grant
    }
}}

device! { InlineRtl(InlineCore) {
    InlineInputs {
        rst, s_axis_tx, m_axis_tx_tready, s_axis_rx, s_axil_in, s_axil_wstrb, qp_request;
        s_axis_tx_tdata, s_axis_tx_tkeep, s_axis_rx_tdata, s_axis_rx_tkeep;
    }
    InlineOutputs {
        init_done, s_axis_tx_tready, m_axis_tx, m_axis_rx, s_axil_out, irq, qp_response, binding, rate;
        m_axis_tx_tdata, m_axis_tx_tkeep, m_axis_rx_tdata, m_axis_rx_tkeep, may_send;
    }
}}
