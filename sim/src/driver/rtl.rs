//! The two tops in RustHDL's simulator, with the clock driven directly.

use super::pins::{Device, EventInputs, EventOutputs, FullInputs, FullOutputs};
use rnic_cc::hdl::{Block, Clock, In, Signal, Synth};
use rnic_cc::{Build, EventCore, FullCore};

/// A change crosses one level of the hierarchy in each pass, so only a loop needs this many.
const MOST_PASSES: usize = 100;

/// Sets an input so that the next pass sees it, and says whether it changed.
pub fn drive<T: Synth>(pin: &mut Signal<In, T>, value: T) -> bool {
    pin.next = value;
    pin.update_all();
    pin.changed
}

pub fn settle(block: &mut impl Block) {
    assert!(rust_hdl::prelude::simulate(block, MOST_PASSES), "the design has a combinational loop");
}

/// A rising edge. The clock is high for one pass only, so that both edges travel down the
/// hierarchy together and the design settles once.
pub fn pulse<B: Block>(block: &mut B, clock: impl Fn(&mut B) -> &mut Signal<In, Clock>) {
    drive(clock(block), true.into());
    clock(block).next = false.into();
    settle(block);
}

macro_rules! device {
    ($name:ident($top:ident) {
        $inputs:ident { $($input:ident),+; $($input_lanes:ident),* }
        $outputs:ident { $($output:ident),+; $($output_lanes:ident),* }
    }) => {
        pub struct $name {
            top: $top,
            outputs: $outputs,
        }

        impl $name {
            pub fn new(build: Build) -> Self {
                let mut top = $top::new(build);
                settle(&mut top);
                Self { top, outputs: $outputs::default() }
            }
        }

        impl Device for $name {
            type Inputs = $inputs;
            type Outputs = $outputs;

            fn tick(&mut self, inputs: &$inputs) -> &$outputs {
                let top = &mut self.top;
                let mut changed = false;
                $(changed |= drive(&mut top.$input, inputs.$input);)+
                $(for (pin, value) in top.$input_lanes.iter_mut().zip(inputs.$input_lanes.0) {
                    changed |= drive(pin, value);
                })*
                if changed {
                    settle(top);
                }
                pulse(top, |top| &mut top.clk);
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
    EventInputs { rst, now_ns, sent, cfg, notify_limit, mark, cnp, command, notify_done; }
    EventOutputs {
        init_done, sent_ready, permit, rate, trace, activity, mark_ready, cnp_ready, command_ready,
        response, report, notify, tally, marks_waiting;
    }
}}

device! { FullRtl(FullCore) {
    FullInputs {
        rst, now_ns, sent, s_axis_rx, m_axis_cnp_tready, s_axil_in;
        s_axis_rx_tdata, s_axis_rx_tkeep
    }
    FullOutputs {
        init_done, sent_ready, permit, rate, trace, activity, m_axis_cnp, s_axil_out, parsed;
        m_axis_cnp_tdata, m_axis_cnp_tkeep
    }
}}
