//! The tops. They choose a build's options, and only wire blocks together.

mod cnp_engine;
mod event;
mod full;
mod inline;
mod multipath;
mod receive;
mod register_file;
mod transmit;

pub use cnp_engine::CnpEngineCore;
pub use event::EventCore;
pub use full::FullCore;
pub use inline::InlineCore;
