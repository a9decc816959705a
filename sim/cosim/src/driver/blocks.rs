//! The blocks that stand beside the core, as devices.

use super::Level;
use super::pins::{AnyDevice, Device, Pin, Pins, Port, pins};
use super::verilator::{Loaded, Model};
use anyhow::{Result, bail, ensure};
use rnic_cc::Build;
use rnic_cc::hdl::{Part, U};
use rnic_cc::multipath::ports::{
    Choice, Numbered, Placement, Reading, Received, Release, Request, Rules, Slot,
};
use rnic_cc::multipath::{Meter, Selector, Standalone, Tracker, TrackerSizes};

/// Each size is a compilation, and spare rows change no result, so Verilator gets at least this many.
const LEAST_COMPILED_QPS: usize = 256;
/// Several times the longest sweep, or the release of the longest window.
const MOST_CLOCKS: usize = 1 << 16;

pub trait BlockInputs: Pins {
    fn rst(&mut self) -> &mut bool;
}

pub trait BlockOutputs: Pins {
    fn init_done(&self) -> bool;
}

struct Rtl<B, O> {
    block: B,
    outputs: O,
}

macro_rules! block {
    ($block:ident: $inputs:ident { $($input:ident: $input_type:ty),+ }
        $outputs:ident { $($output:ident: $output_type:ty),+ }) => {
        pins! {
            pub struct $inputs { rst: bool, $($input: $input_type,)+ }
            pub struct $outputs { init_done: bool, $($output: $output_type,)+ }
        }

        impl BlockInputs for $inputs {
            fn rst(&mut self) -> &mut bool {
                &mut self.rst
            }
        }

        impl BlockOutputs for $outputs {
            fn init_done(&self) -> bool {
                self.init_done
            }
        }

        impl Device for Rtl<$block, $outputs> {
            type Inputs = $inputs;
            type Outputs = $outputs;

            fn tick(&mut self, inputs: &$inputs) -> &$outputs {
                let block = &mut self.block;
                block.rst.next = inputs.rst;
                $(block.$input.next = inputs.$input;)+
                block.tick();
                self.outputs = $outputs { init_done: block.init_done.val(), $($output: block.$output.val()),+ };
                &self.outputs
            }
        }
    };
}

block! { Meter:
    MeterInputs { now_ns: U<32>, period_shift: U<5>, packet: Received }
    MeterOutputs { reading: Reading }
}

block! { Selector:
    SelectorInputs { cfg: Rules, request: Request }
    SelectorOutputs { request_ready: bool, choice: Choice }
}

block! { Tracker:
    TrackerInputs { open: Numbered, packet: Numbered, free: Slot }
    TrackerOutputs { open_ready: bool, placement: Placement, release: Release, idle: bool }
}

/// In Verilator, a device may have more rows than were asked for.
impl Level {
    pub fn meter_device(self, qps: usize) -> Result<AnyDevice<MeterInputs, MeterOutputs>> {
        static MODELS: Loaded<Standalone, MeterInputs, MeterOutputs> = Loaded::new();
        Standalone::Meter { qps }.checked()?;
        match self {
            Self::Rtl => Ok(Box::new(Rtl { block: Meter::new(qps), outputs: MeterOutputs::default() })),
            Self::Verilator => {
                MODELS.device(Standalone::Meter { qps: qps.max(LEAST_COMPILED_QPS) }, Model::of_block)
            }
        }
    }

    pub fn selector_device(
        self,
        qps: usize,
        destinations: usize,
    ) -> Result<AnyDevice<SelectorInputs, SelectorOutputs>> {
        self.selector_device_with(qps, destinations, false)
    }

    /// With `spreads`, the selector that the inline core has.
    pub fn selector_device_with(
        self,
        qps: usize,
        destinations: usize,
        spreads: bool,
    ) -> Result<AnyDevice<SelectorInputs, SelectorOutputs>> {
        static MODELS: Loaded<Standalone, SelectorInputs, SelectorOutputs> = Loaded::new();
        let sized = |qps, destinations| match spreads {
            true => Standalone::SpreadingSelector { qps, destinations },
            false => Standalone::Selector { qps, destinations },
        };
        sized(qps, destinations).checked()?;
        match self {
            Self::Rtl => {
                let block = if spreads { Selector::spreading } else { Selector::new }(qps, destinations);
                Ok(Box::new(Rtl { block, outputs: SelectorOutputs::default() }))
            }
            Self::Verilator => MODELS
                .device(sized(qps.max(LEAST_COMPILED_QPS), Standalone::MOST_DESTINATIONS), Model::of_block),
        }
    }

    pub fn tracker_device(self, sizes: TrackerSizes) -> Result<AnyDevice<TrackerInputs, TrackerOutputs>> {
        static MODELS: Loaded<Standalone, TrackerInputs, TrackerOutputs> = Loaded::new();
        Standalone::Tracker(sizes).checked()?;
        let qps = sizes.qps.max(LEAST_COMPILED_QPS);
        match self {
            Self::Rtl => Ok(Box::new(Rtl { block: Tracker::new(sizes), outputs: TrackerOutputs::default() })),
            Self::Verilator => {
                MODELS.device(Standalone::Tracker(TrackerSizes { qps, ..sizes }), Model::of_block)
            }
        }
    }
}

/// A block that is out of its reset, with the inputs of its next clock.
pub struct Clocked<I, O> {
    pub inputs: I,
    device: AnyDevice<I, O>,
    qps: usize,
}

impl<I: BlockInputs, O: BlockOutputs> Clocked<I, O> {
    pub fn start(device: AnyDevice<I, O>, mut inputs: I, qps: usize) -> Result<Self> {
        *inputs.rst() = true;
        let mut block = Self { inputs, device, qps };
        block.run(|inputs, outputs| {
            *inputs.rst() = false;
            outputs.init_done()
        })?;
        Ok(block)
    }

    pub fn row(&self, qp: u32) -> Result<U<24>> {
        ensure!((qp as usize) < self.qps, "QP {qp} is not among the block's {}", self.qps);
        Ok(u64::from(qp).into())
    }

    /// Clocks until `is_over`, which sees the outputs of each clock and sets the inputs of the next.
    pub fn run(&mut self, mut is_over: impl FnMut(&mut I, &O) -> bool) -> Result<O> {
        for _ in 0..MOST_CLOCKS {
            let outputs = self.device.tick(&self.inputs);
            if is_over(&mut self.inputs, outputs) {
                return Ok(*outputs);
            }
        }
        bail!("the block is still busy after {MOST_CLOCKS} clocks")
    }
}
