//! Running jobs that depend on each other.

mod controller;
pub(super) mod cycle;
mod job;
mod round;

pub use controller::{ControlState, JobControl};
pub use job::{ControlledJob, ControlledState, JobKey};
