//! Drives the meter.

use crate::driver::Level;
use crate::driver::blocks::{Clocked, MeterInputs, MeterOutputs};
use anyhow::{Result, ensure};
use rnic_cc::hdl::U;
use rnic_cc::multipath::ports::Received;
pub use rnic_cc_model::blocks::meter::*;

/// The model, or the hardware at a level. QPs are below `qps`. A period is 2^`period_shift` ns, with a shift
/// from 10 to 16.
pub fn meter(level: Option<Level>, qps: usize, period_shift: u32) -> Result<Box<dyn Meter>> {
    let Some(level) = level else { return Ok(model(period_shift)) };
    ensure!((10..=16).contains(&period_shift), "the meter's period shift is {period_shift}, not 10 to 16");
    let inputs = MeterInputs { period_shift: u64::from(period_shift).into(), ..MeterInputs::default() };
    Ok(Box::new(Driver(Clocked::start(level.meter_device(qps)?, inputs, qps)?)))
}

struct Driver(Clocked<MeterInputs, MeterOutputs>);

impl Meter for Driver {
    fn packet(&mut self, now_ns: u64, qp: u32, bytes: u16, ends: bool) -> Result<Reading> {
        let (block, bytes) = (&mut self.0, u64::from(bytes).into());
        block.inputs.now_ns = U::wrapping(now_ns);
        block.inputs.packet = Received { valid: true, qp: block.row(qp)?, bytes, ends };
        let outputs = block.run(|inputs, outputs| {
            inputs.packet.valid = false;
            outputs.reading.valid
        })?;
        let reading = outputs.reading;
        Ok(Reading {
            throughput_mbps: reading.throughput_mbps.get() as u32,
            flows: reading.flows.get() as u32,
        })
    }
}
