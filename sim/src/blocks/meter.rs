//! The receiver's meter: its throughput, and how many flows are arriving at once.

use crate::driver::Level;
use crate::driver::blocks::{Clocked, MeterInputs, MeterOutputs};
use anyhow::{Result, ensure};
use rnic_cc::hdl::U;
use rnic_cc::multipath::ports::Received;
use std::collections::HashSet;

const MOST: u64 = (1 << 24) - 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reading {
    pub throughput_mbps: u32,
    /// QPs that are in the middle of a message, with that of the packet.
    pub flows: u32,
}

pub trait Meter {
    /// `ends` says that the packet completes its message.
    fn packet(&mut self, now_ns: u64, qp: u32, bytes: u16, ends: bool) -> Result<Reading>;
}

/// The model, or the hardware at a level. QPs are below `qps`. A period is 2^`period_shift` ns, with a shift
/// from 10 to 16.
pub fn meter(level: Option<Level>, qps: usize, period_shift: u32) -> Result<Box<dyn Meter>> {
    let Some(level) = level else { return Ok(Box::new(Model { period_shift, ..Model::default() })) };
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

#[derive(Default)]
struct Model {
    period_shift: u32,
    period: u32,
    bytes: u64,
    earlier_bytes: u64,
    open: HashSet<u32>,
}

impl Meter for Model {
    fn packet(&mut self, now_ns: u64, qp: u32, bytes: u16, ends: bool) -> Result<Reading> {
        let period = now_ns as u32 >> self.period_shift;
        let passed = period.wrapping_sub(self.period) & u32::MAX >> self.period_shift;
        if passed > 0 {
            self.earlier_bytes = if passed == 1 { self.bytes } else { 0 };
            (self.period, self.bytes) = (period, 0);
        }
        self.bytes = (self.bytes + u64::from(bytes)).min(MOST);
        self.open.insert(qp);
        let flows = self.open.len() as u32;
        if ends {
            self.open.remove(&qp);
        }
        let throughput_mbps = (self.bytes.max(self.earlier_bytes) * 8_000) >> self.period_shift;
        Ok(Reading { throughput_mbps: throughput_mbps.min(MOST) as u32, flows })
    }
}
