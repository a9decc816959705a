//! RoCEv2 frames in software, and the capture files that hold them.

pub mod capture;
pub mod frame;
