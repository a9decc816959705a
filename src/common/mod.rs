//! Small blocks that several parts of the core use.

mod bypassed_ram;
pub(crate) mod crc;
mod delay;
mod fifo;
mod forwarded_ram;
mod level;
mod lookup;
mod pulse_stretcher;
mod ram_delay;
mod skid;
mod small_fifo;
mod sweep;
mod xor_matrix;

pub use bypassed_ram::BypassedRam;
pub use delay::Delay;
pub use fifo::Fifo;
pub use forwarded_ram::ForwardedRam;
pub use level::Level;
pub use lookup::Lookup;
pub use pulse_stretcher::PulseStretcher;
pub use ram_delay::RamDelay;
pub use skid::Skid;
pub use small_fifo::SmallFifo;
pub use sweep::Sweep;
pub use xor_matrix::XorMatrix;
