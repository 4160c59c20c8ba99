//! MapReduce: the application master, the job that it runs, and the history server.
//!
//! The local runner uses the same master, without a ResourceManager or containers.

mod app_master;
mod behavior;
mod counters;
mod history_server;
mod job;
mod job_plan;
mod job_reader;
mod master_context;
mod master_registry;
mod output_committer;
mod task_execution;
mod task_scheduling;

pub(super) use app_master::AppMaster;
pub(crate) use app_master::JobCommand;
pub use behavior::{Behavior, Ending, TaskFailure};
pub(crate) use history_server::HistoryServer;
pub(crate) use job_plan::MAX_REDUCES;
pub(crate) use job_reader::{JobEndpoint, JobReader, PhaseSummary, TaskAttemptReport};
pub(super) use master_context::{JobSubmission, MasterContext};
pub(crate) use master_registry::LOCAL_RANDOM;
pub(super) use master_registry::MasterRegistry;
