//! The core's behaviour in software, event by event and bit for bit.

pub mod blocks;
mod cache;
pub mod coalescer;
pub mod dcqcn;
pub mod hint;
pub mod image;
mod model_nic;
pub mod nic;
pub mod notifier;
pub mod number;
pub mod pacer;
pub mod processor;
pub mod timers;

pub use model_nic::ModelNic;

/// Whether `deadline` has passed, on a clock that wraps.
pub fn reached(now_ns: u32, deadline_ns: u32) -> bool {
    now_ns.wrapping_sub(deadline_ns) as i32 >= 0
}

/// A deadline of the wrapping clock as an absolute time, no earlier than `now_ns`.
pub fn unwrap_deadline(now_ns: u64, deadline_ns: u32) -> u64 {
    now_ns + (deadline_ns.wrapping_sub(now_ns as u32) as i32).max(0) as u64
}

#[inline]
fn earlier(a_ns: Option<u64>, b_ns: Option<u64>) -> Option<u64> {
    Some(a_ns.unwrap_or(u64::MAX).min(b_ns.unwrap_or(u64::MAX))).filter(|&at_ns| at_ns != u64::MAX)
}
