//! The components that only the hardened client uses. `policy.rs` selects them.

mod cleanup;
mod file_system;
mod retry;
mod runner;
mod submit;
mod supervisor;
pub(super) mod wait;
pub(super) mod yarn;

pub(super) use cleanup::delete_job_directory;
pub(super) use file_system::{with_file_system_timeouts, with_retrying_file_systems};
pub(super) use retry::{CALL_TIMEOUT, Failures, LOGGER, call_with_timeout};
pub(super) use runner::RetryingRunner;
pub(super) use supervisor::JobSupervisor;
