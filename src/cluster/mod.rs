//! The simulated servers: HDFS, YARN, application masters and the history server.
//!
//! Nothing here does I/O, reads a clock or is async. Each server owns its state, and [`Cluster`]
//! routes calls, timers and events between them.

mod addresses;
mod calls;
mod cluster_faults;
mod context;
mod fault_state;
mod file_client;
pub(crate) mod hdfs;
mod mapreduce;
mod operation;
pub(crate) mod operations;
mod queries;
mod queue_tree;
mod security;
mod setup;
mod spec;
mod state;
mod timers;
mod yarn;

pub(crate) use addresses::{CLIENT_ADDRESS, format_tracking_url};
pub(crate) use calls::OpenCall;
pub use hdfs::namespace::Namespace;
pub(crate) use hdfs::namespace::{Entry, Rules};
pub use mapreduce::{Behavior, Ending, TaskFailure};
pub(crate) use mapreduce::{
    JobCommand, JobEndpoint, LOCAL_RANDOM, MAX_REDUCES, PhaseSummary, TaskAttemptReport,
};
pub(crate) use operation::Operation;
pub(crate) use queries::{JobSummary, Stage};
pub(crate) use security::Identity;
pub(crate) use setup::{STEP_BUDGET, Setup, acl_allows};
pub use spec::{ClusterSpec, Latency, QueueSpec, QuotaSpec, UserSpec};
pub use state::Cluster;
pub(crate) use state::InitialState;
pub use yarn::{ApplicationDetails, Consumption, Usage};
pub(crate) use yarn::{
    ApplicationFilter, AttemptReport, AttemptState, ClusterMetrics, ContainerReport, HaState, Load,
    NodeReport, PendingRequest, QueuePermissions, QueueReport,
};
