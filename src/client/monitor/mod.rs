//! Waiting for a job and reporting its progress.

mod observer;
mod wait;

pub(super) use observer::LOGGER;
pub use observer::{Observer, ProgressLog};
pub(super) use wait::read_progress_interval;
