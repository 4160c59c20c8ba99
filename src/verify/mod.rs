//! A conformance kit for runners: implementations of Hadoop's `ClientProtocolProvider`.
//!
//! One line grades a Rust [`Provider`](crate::ports::Provider), on virtual time:
//!
//! ```
//! mrsim::verify::assert_conforms(mrsim::client::YarnProvider, "yarn");
//! ```
//!
//! A [`Kit`] chooses among the checks and gives a [`Report`]. A runner that does not execute
//! jobs asks [`Intent::of`] how each is meant to end.

mod call_log;
mod check;
mod checks;
mod context;
mod environment;
#[cfg(feature = "cli")]
pub(crate) mod external;
mod grades;
mod intent;
mod job_control;
mod job_fixture;
mod kit;
mod monitor;
mod report;
mod result;
mod stager;

pub(crate) use check::Check;
pub use intent::Intent;
pub use kit::{Kit, KitError, assert_conforms};
pub use report::{Grade, Report};
