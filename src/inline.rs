//! The options of the inline core.

use crate::registers::{LINE_RATE_KBPS, PACER_CREDIT_NS, QP_PROGRAM, REORDER_TIMEOUT_NS};
use crate::wire::paths::room_bytes;
use crate::{Build, BuildError, Role};

/// The rates of Ethernet, in Gb/s.
const ETHERNET_GBPS: [u64; 9] = [1, 10, 25, 40, 50, 100, 200, 400, 800];
/// How late a frame can be after its QP may send, beside a clock for each row.
const LATENESS_CLOCKS: u64 = 512;
const PAGE_BEATS: usize = 4;
const REORDER_BYTES_TO_512_BITS: usize = 512 << 10;
/// Queues take longer to drain on a slower link, so below this rate the reorder timeout grows in proportion.
const REORDER_TIMEOUT_KBPS: u64 = 100_000_000;
/// What the pipeline needs to take one-beat frames back to back.
const MIN_PAGES: usize = 64;

/// What an inline core is built with, beside its [`Build`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Inline {
    /// The frequency of `clk`, from which the core keeps time.
    pub clock_khz: u64,
    /// The buffer in which frames wait. With 0 none does, and the stack has to follow `may_send`.
    pub buffer_bytes: usize,
    /// The addresses and words of a program for the engine, which QPs then run from reset on. It may be empty.
    pub program: &'static [(usize, u64)],
    /// The buffer in which received frames are put in order. With 0 the core has no multi-path.
    pub reorder_bytes: usize,
}

impl Inline {
    /// The most QPs.
    pub const MAX_QPS: usize = 1_024;
    /// The slowest clock and the fastest.
    pub const CLOCKS_KHZ: [u64; 2] = [1_000, 1_000_000];
    /// The smallest buffer, which holds any Ethernet frame, and the largest.
    pub const BUFFER_BYTES: [usize; 2] = [16 << 10, 1 << 20];
    /// The smallest reorder buffer, and the largest.
    pub const REORDER_BYTES: [usize; 2] = [32 << 10, 1 << 20];

    /// A buffer of 64 KiB, at 156.25 MHz on a 64-bit bus and at 250 MHz on any other.
    pub fn for_width(width: usize) -> Self {
        Self {
            clock_khz: if width == 64 { 156_250 } else { 250_000 },
            buffer_bytes: 64 << 10,
            program: &[],
            reorder_bytes: 0,
        }
    }

    /// The same with multi-path, and a reorder buffer of 512 KiB, or 1 MiB above 512 bits. It needs the engine, and a program that gives verdicts.
    pub fn multipath_for_width(width: usize) -> Self {
        Self { reorder_bytes: REORDER_BYTES_TO_512_BITS * width.div_ceil(512), ..Self::for_width(width) }
    }

    /// The bytes that may arrive on a bus of this width, in frames of this size, while a request waits in the reorder buffer.
    pub fn reorder_room_bytes(self, width: usize, frame_bytes: usize) -> usize {
        room_bytes(width / 64, self.reorder_bytes / (width / 8), frame_bytes)
    }

    pub(crate) fn reorder_beats(self, build: Build) -> usize {
        self.reorder_bytes / (build.width() / 8)
    }

    pub(crate) fn pages(self, build: Build) -> usize {
        (self.buffer_bytes / (PAGE_BEATS * build.width() / 8)).max(MIN_PAGES)
    }

    pub(crate) fn check(self, build: Build) -> Result<(), BuildError> {
        let [min_khz, max_khz] = Self::CLOCKS_KHZ;
        let fits = |bytes: usize, [min, max]: [usize; 2]| {
            bytes == 0 || (bytes.is_power_of_two() && (min..=max).contains(&bytes))
        };
        let cause = if build.cache().is_some() || build.role() != Role::Both {
            "it has no cache, and plays both roles"
        } else if build.qps() > Self::MAX_QPS {
            "it has at most 1024 QPs"
        } else if !(min_khz..=max_khz).contains(&self.clock_khz) {
            "its clock must be from 1MHz to 1GHz"
        } else if !fits(self.buffer_bytes, Self::BUFFER_BYTES) {
            "its buffer must be 0, or a power of two from 16KiB to 1MiB"
        } else if !fits(self.reorder_bytes, Self::REORDER_BYTES) {
            "its reorder buffer must be a power of two from 32KiB to 1MiB"
        } else if self.reorder_bytes > 0 && build.engine_lanes() == 0 {
            "multi-path needs the engine"
        } else if !self.program.is_empty() && build.engine_lanes() == 0 {
            "a program needs the engine"
        } else {
            return Ok(());
        };
        Err(BuildError::Inline(cause))
    }

    /// The reset values that differ from the register table's, by offset. The line rate is the fastest of Ethernet that the
    /// bus carries.
    pub(crate) fn reset_word(self, build: &Build, offset: u16) -> Option<u32> {
        let bus_kbps = self.clock_khz * build.width() as u64;
        let line_kbps = ETHERNET_GBPS
            .iter()
            .map(|gbps| gbps * 1_000_000)
            .rfind(|&kbps| kbps <= bus_kbps)
            .unwrap_or(bus_kbps);
        let timeout_ns = u64::from(REORDER_TIMEOUT_NS.setting?.reset) * REORDER_TIMEOUT_KBPS
            / line_kbps.clamp(1_000_000, REORDER_TIMEOUT_KBPS);
        let credit_ns = (LATENESS_CLOCKS + build.rows() as u64) * 1_000_000 / self.clock_khz;
        let values = [
            (LINE_RATE_KBPS, line_kbps),
            (REORDER_TIMEOUT_NS, timeout_ns),
            (PACER_CREDIT_NS, credit_ns.min(1_000_000)),
            (QP_PROGRAM, (!self.program.is_empty()).into()),
        ];
        values.iter().find(|(register, _)| register.offset == offset).map(|&(_, value)| value as u32)
    }
}
