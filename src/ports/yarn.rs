//! The servers behind the YARN runner.

use std::sync::Arc;

use async_trait::async_trait;

use crate::hadoop::{
    ApplicationId, ApplicationReport, Counters, JobId, JobStatus, Result, SubmissionContext,
    TaskAttemptId, TaskEvent, TaskKind, TaskReport, Text,
};

/// One ResourceManager, as one user sees it. Each call is a single attempt; the client retries.
#[cfg_attr(feature = "mocks", mockall::automock)]
#[async_trait]
pub trait ResourceManager: Send + Sync {
    /// An id for a new application.
    async fn new_application(&self) -> Result<ApplicationId>;

    /// Submits an application. Submitting the same id again has no effect.
    async fn submit(&self, context: &Arc<SubmissionContext>) -> Result<()>;

    /// An application's report, or `ApplicationNotFoundException`.
    async fn report(&self, id: ApplicationId) -> Result<ApplicationReport>;

    /// Asks for an application to be killed. True once it has ended; ask again until then.
    async fn kill(&self, id: ApplicationId) -> Result<bool>;
}

/// An application master or the history server, which implement the same protocol.
#[cfg_attr(feature = "mocks", mockall::automock)]
#[async_trait]
pub trait JobService: Send + Sync {
    /// A job's status; `None` for an unknown job.
    async fn job_report(&self, id: JobId) -> Result<Option<JobStatus>>;

    /// Up to `max` task events, starting at number `from`.
    async fn task_events(&self, id: JobId, from: u32, max: u32) -> Result<Vec<TaskEvent>>;

    /// The diagnostics of a task attempt.
    async fn task_diagnostics(&self, attempt: TaskAttemptId) -> Result<Vec<Text>>;

    /// A report for each task of one kind.
    async fn task_reports(&self, id: JobId, kind: TaskKind) -> Result<Vec<TaskReport>>;

    /// A job's counters. `None` if no master recorded them.
    async fn counters(&self, id: JobId) -> Result<Option<Arc<Counters>>>;

    /// Kills a job.
    async fn kill_job(&self, id: JobId) -> Result<()>;

    /// Kills a task attempt. With `fail`, this counts as a failure of its task.
    async fn kill_task(&self, attempt: TaskAttemptId, fail: bool) -> Result<()>;
}
