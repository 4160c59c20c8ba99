//! A job that was submitted.

use std::sync::Arc;
use std::time::Duration;

use super::context::{ClientContext, Connection};
use super::errors::require_status;
use super::hardened::{self, JobSupervisor};
use super::submit::get_job_directory;
use crate::hadoop::{
    Configuration, Counters, Error, JobId, JobState, JobStatus, Result, TaskAttemptId, TaskEvent,
    TaskKind, TaskReport, Text,
};
use crate::log;
use crate::ports::{Runner, Session};

/// A submitted job: Hadoop's `Job` in state RUNNING.
///
/// In Hadoop's mode each method makes one call and returns its error. The hardened client retries,
/// keeps the first final status, and then deletes the job directory.
pub struct Job {
    context: Arc<ClientContext>,
    runner: Arc<dyn Runner>,
    pub(super) conf: Arc<Configuration>,
    pub(super) status: JobStatus,
    /// Present under `StatusPolicy::Supervised`.
    pub(super) supervisor: Option<Box<JobSupervisor>>,
}

impl Job {
    pub(super) fn new(
        context: Arc<ClientContext>,
        Connection { runner, supervision }: Connection,
        conf: Configuration,
        status: JobStatus,
    ) -> Self {
        let conf = Arc::new(conf);
        let supervisor = supervision.map(|(runner, stall_timeout)| {
            let dir = get_job_directory(&conf, status.id);
            Box::new(JobSupervisor::new(runner, dir, conf.clone(), stall_timeout))
        });
        Self { context, runner, conf, status, supervisor }
    }

    /// The id that the runner issued.
    pub fn id(&self) -> JobId {
        self.status.id
    }

    /// The session of the client that submitted or found the job.
    pub fn session(&self) -> &Session {
        &self.context.session
    }

    /// The configuration as it was submitted, or as it was given to [`find_job`](super::Client::find_job).
    pub fn conf(&self) -> &Configuration {
        &self.conf
    }

    /// The tracking URL in the last status.
    pub fn tracking_url(&self) -> &str {
        &self.status.about.tracking_url
    }

    /// The last status that was fetched. This makes no call.
    pub fn last_status(&self) -> &JobStatus {
        &self.status
    }

    /// Why the hardened client could not remove the job directory after the job ended.
    pub fn leftover(&self) -> Option<&Error> {
        self.supervisor.as_ref()?.cleanup_error()
    }

    /// Fetches its status.
    pub async fn status(&mut self) -> Result<&JobStatus> {
        match &mut self.supervisor {
            None => self.status = require_status(self.runner.job_status(self.status.id).await?)?,
            Some(supervisor) => Box::pin(supervisor.refresh(&mut self.status)).await?,
        }
        Ok(&self.status)
    }

    /// Fetches the status, and returns whether the job has ended.
    pub async fn is_complete(&mut self) -> Result<bool> {
        Ok(self.status().await?.state.is_final())
    }

    /// Fetches the status, and returns whether the job has succeeded.
    pub async fn is_successful(&mut self) -> Result<bool> {
        Ok(self.status().await?.state == JobState::Succeeded)
    }

    /// Its counters, if the runner has any.
    pub async fn counters(&self) -> Result<Option<Arc<Counters>>> {
        self.runner.counters(self.id()).await
    }

    /// Up to `max` task events, starting at number `from`.
    pub async fn task_events(&self, from: u32, max: u32) -> Result<Vec<TaskEvent>> {
        self.runner.task_events(self.id(), from, max).await
    }

    /// A report for each task of one kind.
    pub async fn task_reports(&self, kind: TaskKind) -> Result<Vec<TaskReport>> {
        self.runner.task_reports(self.id(), kind).await
    }

    /// The diagnostics of a task attempt.
    pub async fn task_diagnostics(&self, attempt: TaskAttemptId) -> Result<Vec<Text>> {
        self.runner.task_diagnostics(attempt).await
    }

    /// Kills the job. The hardened client returns once the job has ended, or fails with
    /// `OutcomeUnknownException`.
    pub async fn kill(&mut self) -> Result<()> {
        match &mut self.supervisor {
            None => self.runner.kill_job(self.status.id).await,
            Some(supervisor) => Box::pin(supervisor.kill(&mut self.status)).await,
        }
    }

    /// Kills a task attempt. This does not count as a failure of its task.
    pub async fn kill_task(&self, attempt: TaskAttemptId) -> Result<bool> {
        self.runner.kill_task(attempt, false).await
    }

    /// Fails a task attempt. This counts as a failure of its task.
    pub async fn fail_task(&self, attempt: TaskAttemptId) -> Result<bool> {
        self.runner.kill_task(attempt, true).await
    }

    /// Handles the failure of a call that the verdict does not depend on. The hardened client logs
    /// `error` and continues, since the job may still be running. Hadoop's client propagates it.
    pub(crate) fn handle_optional_call_failure(&self, error: Error) -> Result<()> {
        if self.supervisor.is_none() {
            return Err(error);
        }
        let id = self.id();
        log!(
            self.session(),
            Warn,
            hardened::LOGGER,
            "Continuing with {id} after a failed call: {error}"
        );
        Ok(())
    }

    /// Sleeps for `interval`. The hardened client first kills the job if it has stalled.
    pub(crate) async fn sleep_until_next_poll(&mut self, mut interval: Duration) -> Result<()> {
        if let Some(supervisor) = &mut self.supervisor {
            Box::pin(supervisor.kill_if_stalled(&mut self.status)).await?;
            interval = supervisor.get_poll_delay(interval);
        }
        if !self.status.state.is_final() {
            self.session().clock.sleep(interval).await;
        }
        Ok(())
    }
}

impl std::fmt::Debug for Job {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Job").field("status", &self.status).finish_non_exhaustive()
    }
}
