//! Hadoop's client, over the ports.
//!
//! A [`Client`] defines a [`DraftJob`]; submitting that gives a [`Job`] to follow. [`JobControl`]
//! runs jobs that depend on each other.

mod api;
mod arguments;
mod context;
mod control;
mod credentials;
mod draft;
mod errors;
mod facade;
mod handle;
mod hardened;
mod job;
mod monitor;
mod options;
mod policy;
mod provider;
mod submit;
mod tool;
pub(crate) mod yarn;

pub(crate) use control::cycle::find as find_cycle;
pub use control::{ControlState, ControlledJob, ControlledState, JobControl, JobKey};
pub use draft::{DraftJob, SubmitError};
pub use facade::Client;
pub use handle::JobHandle;
pub use job::Job;
pub use monitor::{Observer, ProgressLog};
pub use options::GenericOptions;
pub use provider::{LocalProvider, YarnProvider};
pub(crate) use submit::TaskBudget;
#[cfg(feature = "serve")]
pub(crate) use submit::input_paths;
pub use tool::{Tool, ToolRunner};
