//! The receiver's meter: its throughput, and how many flows are arriving at once.

use anyhow::Result;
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

/// A period is 2^`period_shift` ns.
pub fn model(period_shift: u32) -> Box<dyn Meter> {
    Box::new(Model { period_shift, ..Model::default() })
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
