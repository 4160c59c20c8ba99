//! How a job behaves once it runs. It replaces users' map and reduce code, which does not run.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::hadoop::{JobState, TaskId, TaskKind, Text};
use crate::serde_support::is_default;
use crate::units::{DurationRange, Size};

/// A job's durations, failures, counters and output. By default it succeeds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table that says how a job behaves")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Behavior {
    /// How the job ends if no fault or client request intervenes.
    #[serde(skip_serializing_if = "is_default")]
    pub ends: Ending,
    /// How long a map takes; 2 to 5 seconds by default.
    #[serde(skip_serializing_if = "is_default")]
    pub map_time: Option<DurationRange>,
    /// How long a reduce takes; 2 to 4 seconds by default.
    #[serde(skip_serializing_if = "is_default")]
    pub reduce_time: Option<DurationRange>,
    /// How long an application that is not a MapReduce job runs; 5 to 10 seconds by default.
    #[serde(skip_serializing_if = "is_default")]
    pub run_time: Option<DurationRange>,
    /// How many application masters exit with status 1 before one starts.
    #[serde(skip_serializing_if = "is_default")]
    pub master_failures: u32,
    /// The length of a record in a file without content; 100 bytes by default.
    #[serde(skip_serializing_if = "is_default")]
    pub record_size: Option<Size>,
    /// The total size of the output; by default the size of the input.
    #[serde(skip_serializing_if = "is_default")]
    pub output_size: Option<Size>,
    /// The content of the first output file; the others are then empty.
    #[serde(skip_serializing_if = "is_default")]
    pub output_text: Option<Text>,
    /// A group in which every task adds a counter named after itself.
    #[serde(skip_serializing_if = "is_default")]
    pub counter_per_task: Option<Text>,
    /// The job's own counters when it has succeeded, by group and name.
    #[serde(skip_serializing_if = "is_default")]
    pub counters: BTreeMap<Text, BTreeMap<Text, i64>>,
    /// Tasks that fail.
    #[serde(skip_serializing_if = "is_default")]
    pub failures: Vec<TaskFailure>,
}

/// How a job ends if no fault or client request intervenes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub enum Ending {
    /// All tasks succeed.
    #[default]
    #[serde(alias = "SUCCEEDED")]
    Succeeded,
    /// The first task fails on every attempt.
    #[serde(alias = "FAILED")]
    Failed,
    /// An operator kills the job when its first task would end.
    #[serde(alias = "KILLED")]
    Killed,
}

/// Task attempts that fail after half of their run time.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table that describes failing tasks")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct TaskFailure {
    /// `map` or `reduce`.
    pub task: TaskKind,
    /// The index of the task, from 0; by default every task of that kind.
    #[serde(default, skip_serializing_if = "is_default")]
    pub index: Option<u32>,
    /// How many of its attempts fail; all by default.
    #[serde(default, skip_serializing_if = "is_default")]
    pub attempts: Option<u32>,
    /// The attempt's diagnostics.
    #[serde(default, skip_serializing_if = "is_default")]
    pub message: Option<Text>,
}

impl Ending {
    pub(super) fn to_job_state(self) -> JobState {
        match self {
            Self::Succeeded => JobState::Succeeded,
            Self::Failed => JobState::Failed,
            Self::Killed => JobState::Killed,
        }
    }
}

impl Behavior {
    pub(super) const TASK_ERROR: Text =
        Text::new_static("Error: java.lang.RuntimeException: simulated task failure");

    pub(super) fn get_task_time(&self, kind: TaskKind) -> DurationRange {
        match kind {
            TaskKind::Map => self.map_time.unwrap_or(DurationRange::millis(2000, 5000)),
            TaskKind::Reduce => self.reduce_time.unwrap_or(DurationRange::millis(2000, 4000)),
        }
    }

    pub(super) fn get_run_time(&self) -> DurationRange {
        self.run_time.unwrap_or(DurationRange::millis(5000, 10_000))
    }

    pub(super) fn count_records(&self, byte_count: u64) -> u64 {
        byte_count.div_ceil(self.record_size.map_or(100, |size| size.0.max(1)))
    }

    /// The diagnostics if the next attempt of `task` fails, after `failure_count` failed attempts.
    pub(super) fn find_failure(
        &self,
        task: TaskId,
        is_first_task: bool,
        failure_count: u32,
    ) -> Option<Text> {
        let failure = self.failures.iter().find(|failure| {
            failure.task == task.kind
                && failure.index.is_none_or(|index| index == task.index)
                && failure.attempts.is_none_or(|attempts| failure_count < attempts)
        });
        match failure {
            Some(failure) => Some(failure.message.clone().unwrap_or(Self::TASK_ERROR)),
            None => (is_first_task && self.ends == Ending::Failed).then_some(Self::TASK_ERROR),
        }
    }
}
