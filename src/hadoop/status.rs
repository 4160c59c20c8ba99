//! The statuses and reports of jobs and tasks.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{JobId, TaskAttemptId, TaskId, Text, Timestamp};

/// A job's state, as the client sees it.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub enum JobState {
    /// Accepted, with no task started.
    Prep,
    /// Its tasks are running.
    Running,
    /// Its output is committed.
    Succeeded,
    /// It ended in an error.
    Failed,
    /// It was killed.
    Killed,
}

impl JobState {
    /// Whether the job has ended.
    pub fn is_final(self) -> bool {
        matches!(self, Self::Succeeded | Self::Failed | Self::Killed)
    }
}

/// The fields of a job or application that never change. Its reports share one copy.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct JobMetadata {
    /// The name that its submitter gave it.
    pub name: Text,
    /// Who submitted it.
    pub user: Text,
    /// The queue that it runs in.
    pub queue: Text,
    /// The URL of its web page.
    pub tracking_url: Text,
}

/// A job's state and progress.
#[derive(Clone, Debug, PartialEq)]
pub struct JobStatus {
    /// The job.
    pub id: JobId,
    /// Its state.
    pub state: JobState,
    /// From 0 to 1.
    pub map_progress: f32,
    /// From 0 to 1.
    pub reduce_progress: f32,
    /// Whether its tasks run inside the application master.
    pub uber: bool,
    /// The failure's diagnostics, or `NA`.
    pub failure_info: Text,
    /// 0 if it has not started.
    pub start_time: Timestamp,
    /// 0 if it has not ended.
    pub finish_time: Timestamp,
    /// Name, user, queue and tracking URL.
    pub about: Arc<JobMetadata>,
}

impl JobStatus {
    /// A status with no progress, times or failure.
    pub fn new(id: JobId, state: JobState, about: Arc<JobMetadata>) -> Self {
        Self {
            id,
            state,
            map_progress: 0.0,
            reduce_progress: 0.0,
            uber: false,
            failure_info: Text::new_inline("NA"),
            start_time: Timestamp(0),
            finish_time: Timestamp(0),
            about,
        }
    }
}

/// How a task attempt ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "UPPERCASE")]
pub enum TaskEventStatus {
    /// It failed, and the task is tried again.
    Failed,
    /// It was killed, which does not count against the task.
    Killed,
    /// It succeeded.
    Succeeded,
    /// It had succeeded, but its output is lost.
    Obsolete,
    /// It failed, and was the task's last attempt.
    TipFailed,
}

/// The end of a task attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TaskEvent {
    /// The attempt.
    pub attempt: TaskAttemptId,
    /// How it ended.
    pub status: TaskEventStatus,
    /// How long it ran.
    pub run_time_ms: u64,
}

/// A task's state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "UPPERCASE")]
pub enum TaskState {
    /// It waits for a container.
    Pending,
    /// An attempt is running.
    Running,
    /// An attempt succeeded.
    Complete,
    /// It was killed with its job.
    Killed,
    /// It used up its attempts.
    Failed,
}

/// A task's state, progress and attempts.
#[derive(Clone, Debug, PartialEq)]
pub struct TaskReport {
    /// The task.
    pub id: TaskId,
    /// Its state.
    pub state: TaskState,
    /// From 0 to 1.
    pub progress: f32,
    /// 0 if it has not started.
    pub start_time: Timestamp,
    /// 0 if it has not ended.
    pub finish_time: Timestamp,
    /// The attempt that is running.
    pub running: Option<TaskAttemptId>,
    /// The attempt that succeeded.
    pub successful: Option<TaskAttemptId>,
    /// Why earlier attempts ended.
    pub diagnostics: Vec<Text>,
}
