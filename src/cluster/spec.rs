//! A scenario's `[cluster]` and `[[users]]` tables.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::hadoop::Text;
use crate::serde_support::is_default;
use crate::units::{DurationRange, Offset, SimDuration, Size};

/// The machines and servers. A setting that Hadoop has a key for goes in `[conf]`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table that describes the cluster")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct ClusterSpec {
    /// How many worker nodes there are, named `h1`, `h2`, ... The default is 4, or with more
    /// than 100 jobs one for each.
    #[serde(skip_serializing_if = "is_default")]
    pub nodes: Option<u32>,
    /// The memory of each node; by default `yarn.nodemanager.resource.memory-mb`, or 8 GiB.
    #[serde(skip_serializing_if = "is_default")]
    pub node_memory: Option<Size>,
    /// Whether the ResourceManager has a standby. By default only if something needs one.
    #[serde(skip_serializing_if = "is_default")]
    pub ha: Option<bool>,
    /// Whether HDFS issues delegation tokens. By default only if something needs them.
    #[serde(skip_serializing_if = "is_default")]
    pub tokens: Option<bool>,
    /// How long after a job ends the history server knows it.
    #[serde(skip_serializing_if = "is_default")]
    pub history_delay: SimDuration,
    /// The clock offset of each machine, by node name or `namenode`.
    #[serde(skip_serializing_if = "is_default")]
    pub clocks: BTreeMap<Text, Offset>,
    /// The latencies of calls and of the servers' steps.
    #[serde(skip_serializing_if = "is_default")]
    pub latency: Latency,
    /// The scheduler's queues. Without any, there is one named `default`.
    #[serde(skip_serializing_if = "is_default")]
    pub queues: Vec<QueueSpec>,
    /// Quotas on HDFS directories.
    #[serde(skip_serializing_if = "is_default")]
    pub quotas: Vec<QuotaSpec>,
}

/// The latencies of calls and of the servers' steps. The seed selects a value from each range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table of latencies")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Latency {
    /// A client's call to a server.
    pub call: DurationRange,
    /// From submission until the application is accepted or rejected.
    pub admission: DurationRange,
    /// From getting a container until the master registers.
    pub master_start: DurationRange,
    /// From getting a container until the task runs.
    pub task_start: DurationRange,
    /// Committing or aborting the job.
    pub commit: DurationRange,
    /// From the end of the job until the ResourceManager's reports show it.
    pub rm_lag: DurationRange,
}

impl Default for Latency {
    fn default() -> Self {
        Self {
            call: DurationRange::millis(1, 5),
            admission: DurationRange::millis(5, 50),
            master_start: DurationRange::millis(2000, 4000),
            task_start: DurationRange::millis(500, 1500),
            commit: DurationRange::millis(50, 300),
            rm_lag: DurationRange::millis(0, 0),
        }
    }
}

/// A leaf queue of the capacity scheduler.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table that describes a queue")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct QueueSpec {
    /// Its name, with or without `root.`.
    pub name: Text,
    /// Its share of the cluster, in percent. Queues without one share what is left.
    #[serde(default, skip_serializing_if = "is_default")]
    pub capacity: Option<f64>,
    /// The maximum share of the cluster that it may use, in percent. The default is 100.
    #[serde(default, skip_serializing_if = "is_default")]
    pub max_capacity: Option<f64>,
    /// The maximum number of applications, including pending ones.
    #[serde(default, skip_serializing_if = "is_default")]
    pub max_applications: Option<u32>,
    /// The part of it that application masters may use, from 0 to 1. The default is 0.1.
    #[serde(default, skip_serializing_if = "is_default")]
    pub am_share: Option<f64>,
    /// Who may submit, as Hadoop writes ACLs: `"alice,bob etl"`. The default is `"*"`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub submit_acl: Option<Text>,
    /// Who may submit and kill others' applications. The default is nobody.
    #[serde(default, skip_serializing_if = "is_default")]
    pub admin_acl: Option<Text>,
    /// Whether it refuses new applications.
    #[serde(default, skip_serializing_if = "is_default")]
    pub stopped: bool,
}

impl QueueSpec {
    /// A queue with all defaults.
    pub fn new(name: impl Into<Text>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }
}

/// The quotas of one directory, which is created if it is missing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table that describes a quota")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct QuotaSpec {
    /// The directory.
    pub path: Text,
    /// The maximum number of files and directories, itself included.
    #[serde(default, skip_serializing_if = "is_default")]
    pub names: Option<u64>,
    /// The maximum number of bytes, replicas included.
    #[serde(default, skip_serializing_if = "is_default")]
    pub space: Option<Size>,
}

/// A user of the cluster. A user who is not listed has no groups.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table that describes a user")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct UserSpec {
    /// The short name.
    pub name: Text,
    /// Its groups. Members of `supergroup`, like the user `hdfs`, pass every HDFS check.
    #[serde(default, skip_serializing_if = "is_default")]
    pub groups: Vec<Text>,
    /// Whether its programs reach HDFS with one delegation token, fetched when they start.
    #[serde(default, skip_serializing_if = "is_default")]
    pub token: bool,
}
