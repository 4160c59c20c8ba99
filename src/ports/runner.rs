//! The interface through which a client submits and monitors jobs.

use std::sync::Arc;

use async_trait::async_trait;

use crate::hadoop::{
    Configuration, Counters, Credentials, Error, JobId, JobStatus, Path, Result, TaskAttemptId,
    TaskEvent, TaskKind, TaskReport, Text, Timestamp, Token, class,
};

/// A staged job, ready to run.
#[derive(Clone, Debug)]
pub struct Submission {
    /// From `new_job_id`.
    pub id: JobId,
    /// The job directory, below the runner's `staging_dir`.
    pub dir: Path,
    /// The configuration that `job.xml` holds.
    pub conf: Arc<Configuration>,
    /// The job's tokens and secrets.
    pub credentials: Credentials,
}

/// Hadoop's `ClientProtocol`. `None` stands for Java's null.
#[cfg_attr(feature = "mocks", mockall::automock)]
#[async_trait]
pub trait Runner: Send + Sync {
    /// A path on the filesystem that jobs are staged on.
    async fn system_dir(&self) -> Result<Path>;

    /// The user's staging area, which holds one directory for each job.
    async fn staging_dir(&self) -> Result<Path>;

    /// An id that no other job has.
    async fn new_job_id(&self) -> Result<JobId>;

    /// The ACL of a queue's administrators.
    async fn queue_admins(&self, queue: &str) -> Result<Text>;

    /// Starts a staged job.
    async fn submit_job(&self, submission: &Submission) -> Result<Option<JobStatus>>;

    /// A job's status; `None` for an unknown job.
    async fn job_status(&self, id: JobId) -> Result<Option<JobStatus>>;

    /// Kills a job.
    async fn kill_job(&self, id: JobId) -> Result<()>;

    /// Up to `max` task events, starting at number `from`.
    async fn task_events(&self, id: JobId, from: u32, max: u32) -> Result<Vec<TaskEvent>> {
        let _ = (id, from, max);
        Ok(Vec::new())
    }

    /// The diagnostics of a task attempt.
    async fn task_diagnostics(&self, attempt: TaskAttemptId) -> Result<Vec<Text>> {
        let _ = attempt;
        Ok(Vec::new())
    }

    /// A report for each task of one kind.
    async fn task_reports(&self, id: JobId, kind: TaskKind) -> Result<Vec<TaskReport>> {
        let _ = (id, kind);
        Ok(Vec::new())
    }

    /// A job's counters.
    async fn counters(&self, id: JobId) -> Result<Option<Arc<Counters>>> {
        let _ = id;
        Ok(None)
    }

    /// Kills a task attempt. With `fail`, this counts as a failure of its task.
    async fn kill_task(&self, attempt: TaskAttemptId, fail: bool) -> Result<bool> {
        let _ = (attempt, fail);
        Err(unsupported("kill tasks"))
    }

    /// Changes a job's priority. Hadoop's client sends 1 for `VERY_LOW` up to 5 for `VERY_HIGH`.
    async fn set_priority(&self, id: JobId, priority: i32) -> Result<()> {
        let _ = (id, priority);
        Err(unsupported("change a job's priority"))
    }

    /// The status of every job that it knows.
    async fn all_jobs(&self) -> Result<Option<Vec<JobStatus>>> {
        Ok(None)
    }

    /// The names of its queues.
    async fn queues(&self) -> Result<Option<Vec<Text>>> {
        Ok(None)
    }

    /// The full name of the queue `name`, if it exists.
    async fn queue(&self, name: &str) -> Result<Option<Text>> {
        let _ = name;
        Ok(None)
    }

    /// The cluster's size and load.
    async fn metrics(&self) -> Result<Option<RunnerMetrics>> {
        Ok(None)
    }

    /// A new delegation token that `renewer` may renew.
    async fn delegation_token(&self, renewer: &str) -> Result<Option<Token>> {
        let _ = renewer;
        Ok(None)
    }

    /// Renews a token, and returns its new expiry time.
    async fn renew_token(&self, token: &Token) -> Result<Timestamp> {
        let _ = token;
        Err(unsupported("renew tokens"))
    }

    /// Cancels a token.
    async fn cancel_token(&self, token: &Token) -> Result<()> {
        let _ = token;
        Err(unsupported("cancel tokens"))
    }
}

/// Hadoop's `ClusterMetrics`, as a runner gives them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(default)]
pub struct RunnerMetrics {
    /// Machines that run tasks.
    pub trackers: i32,
    /// Maps that run now.
    pub running_maps: i32,
    /// Reduces that run now.
    pub running_reduces: i32,
    /// Jobs that were ever submitted.
    pub submissions: i32,
}

fn unsupported(what: &str) -> Error {
    Error::new(class::UNSUPPORTED, format!("This runner cannot {what}"))
}
