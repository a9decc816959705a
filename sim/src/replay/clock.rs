//! Turns a capture's timestamps into a time that starts at 0 and never goes back.

use crate::capture::Frame;
use anyhow::{Context, Result};

/// A step back of up to this much is frames out of order; a larger one is a clock that was set.
const REORDER_NS: i64 = 1_000_000_000;

#[derive(Default)]
pub struct Clock {
    now_ns: i64,
    /// The timestamp less the time, once a frame has had a timestamp.
    offset_ns: Option<i64>,
    pub backwards: u64,
    pub untimed: u64,
}

impl Clock {
    /// The time at which the next frame arrives.
    pub fn arrive(&mut self, frame: &Frame) -> Result<u64> {
        let Some(timestamp_ns) = frame.time_ns else {
            self.untimed += u64::from(frame.other_link.is_none());
            return Ok(self.now_ns as u64);
        };
        let timestamp_ns = timestamp_ns as i64;
        let offset_ns = self.offset_ns.get_or_insert(timestamp_ns);
        let time_ns =
            timestamp_ns.checked_sub(*offset_ns).context("the timestamps jump by over 290 years in all")?;
        self.backwards += u64::from(time_ns < self.now_ns);
        if time_ns < self.now_ns - REORDER_NS {
            *offset_ns = timestamp_ns - self.now_ns;
        }
        self.now_ns = self.now_ns.max(time_ns);
        Ok(self.now_ns as u64)
    }

    /// What to add to a time to get a timestamp like that of the latest frame.
    pub fn offset_ns(&self) -> i64 {
        self.offset_ns.unwrap_or(0)
    }
}
