//! The tops. They choose a build's options, and only wire blocks together.

mod event;
mod full;

pub use event::EventCore;
pub use full::FullCore;
