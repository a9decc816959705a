//! The steps that bring a fetched line in: install, swap and catch up. They overlap, and keep the order of
//! the misses. The two queues here let a victim's last events go ahead of its swap.

mod algorithm_queue;
mod catch_up;
mod dispatch;
mod installer;
mod owners;
mod swapper;
mod word_exchange;

pub use algorithm_queue::AlgorithmQueue;
pub use catch_up::TimerCatchUp;
pub use dispatch::Dispatch;
pub use installer::Installer;
pub use owners::Owners;
pub use swapper::Swapper;
