//! A runner decorator that adds timeouts and retries, and confirms kills.

use std::sync::Arc;
use std::time::Duration;

use super::retry::{
    CALL_TIMEOUT, Failures, OPTIONAL_CALL_ATTEMPTS, REQUIRED_CALL_ATTEMPTS, Retrier,
    call_with_timeout, get_backoff_delay,
};
use crate::client::errors::is_application_not_found;
use crate::hadoop::{
    Counters, Error, JobId, JobStatus, Path, Result, TaskAttemptId, TaskEvent, TaskKind,
    TaskReport, Text, class,
};
use crate::ports::{Runner, Session, Submission, async_trait};

/// Long enough for a master, both ResourceManagers, a new master and the history server to time out
/// in turn.
pub(super) const RUNNER_TIMEOUT: Duration = CALL_TIMEOUT.saturating_mul(6);

/// The job's state after a kill request.
pub(super) enum KillOutcome {
    /// The job has ended, because of the kill or before it.
    Ended(JobStatus),
    /// The cluster does not know the job.
    Absent,
    /// The kill was acknowledged, but the job's final status is unavailable.
    Terminated(Error),
    /// The job may still be running.
    Unconfirmed(Error),
}

pub(in crate::client) struct RetryingRunner {
    pub(super) inner: Arc<dyn Runner>,
    /// Its filesystems retry.
    pub(super) session: Session,
    pub(super) retrier: Retrier,
}

impl RetryingRunner {
    pub(in crate::client) fn new(session: &Session, inner: Arc<dyn Runner>) -> Self {
        Self { inner, session: session.clone(), retrier: Retrier::new(session) }
    }

    /// Requests the status once. `None` is a null reply, which does not prove that the job is
    /// absent.
    pub(super) async fn request_status_once(&self, id: JobId) -> Result<Option<JobStatus>> {
        let call = self.inner.job_status(id);
        call_with_timeout(&*self.session.clock, RUNNER_TIMEOUT, "runner.job_status", call).await
    }

    /// Kills job `id`, and retries until its state is known or the attempts are exhausted.
    pub(super) async fn kill_and_confirm(&self, id: JobId) -> KillOutcome {
        let clock = &*self.session.clock;
        let mut failures = Failures::default();
        let (mut is_killed, mut seemed_absent) = (false, false);
        loop {
            let kill = call_with_timeout(
                clock,
                RUNNER_TIMEOUT,
                "runner.kill_job",
                self.inner.kill_job(id),
            )
            .await;
            let status = self.request_status_once(id).await;
            let is_not_found = status.as_ref().is_err_and(is_application_not_found);
            let seems_absent = match (&kill, &status) {
                (_, Ok(Some(_))) => false,
                (Err(error), _) if is_application_not_found(error) => true,
                // A null status may be a fault, so it counts only if the kill reached the runner.
                (kill, Ok(None)) => kill.as_ref().err().is_none_or(|error| !error.is_io()),
                (kill, Err(_)) => is_not_found && kill.is_ok(),
            };
            // Return `Absent` after two consecutive not-found results. If the kill succeeded and
            // the status is only null, wait until the last attempt.
            let is_last_attempt = failures.count() + 1 >= REQUIRED_CALL_ATTEMPTS;
            let is_explicit = is_not_found || kill.is_err();
            if seems_absent && seemed_absent && (is_explicit || is_last_attempt) {
                return KillOutcome::Absent;
            }
            seemed_absent = seems_absent;
            is_killed = (is_killed || kill.is_ok()) && !matches!(status, Ok(Some(_)));
            let is_refused = !seems_absent && kill.as_ref().is_err_and(Error::is_definite);
            let error = match (kill, status) {
                (_, Ok(Some(status))) if status.state.is_final() => {
                    return KillOutcome::Ended(status);
                }
                (Err(error), _) | (_, Err(error)) => error,
                _ => Error::io(format!("{id} was not seen to end after it was killed")),
            };
            if is_last_attempt || is_refused && failures.count() > 0 {
                return match failures.combine_with(error) {
                    _ if is_not_found => KillOutcome::Absent,
                    error if is_killed => KillOutcome::Terminated(error),
                    error => KillOutcome::Unconfirmed(error),
                };
            }
            if seems_absent {
                failures.record(error);
                clock.sleep(get_backoff_delay(1)).await;
            } else {
                self.retrier.back_off("runner.kill_job", &mut failures, error).await;
            }
        }
    }

    fn call_with_few_retries<T, F: Future<Output = Result<T>>>(
        &self,
        name: &'static str,
        call: impl Fn(bool) -> F,
    ) -> impl Future<Output = Result<T>> {
        self.retrier.retry(name, OPTIONAL_CALL_ATTEMPTS, RUNNER_TIMEOUT, call)
    }
}

#[async_trait]
impl Runner for RetryingRunner {
    async fn system_dir(&self) -> Result<Path> {
        let call = |_| self.inner.system_dir();
        self.retrier.retry("runner.system_dir", REQUIRED_CALL_ATTEMPTS, CALL_TIMEOUT, call).await
    }

    async fn staging_dir(&self) -> Result<Path> {
        let call = |_| self.inner.staging_dir();
        self.retrier.retry("runner.staging_dir", REQUIRED_CALL_ATTEMPTS, CALL_TIMEOUT, call).await
    }

    async fn new_job_id(&self) -> Result<JobId> {
        let call = |_| self.inner.new_job_id();
        self.retrier.retry("runner.new_job_id", REQUIRED_CALL_ATTEMPTS, RUNNER_TIMEOUT, call).await
    }

    async fn queue_admins(&self, queue: &str) -> Result<Text> {
        let call = |_| self.inner.queue_admins(queue);
        self.retrier.retry("runner.queue_admins", REQUIRED_CALL_ATTEMPTS, CALL_TIMEOUT, call).await
    }

    async fn submit_job(&self, submission: &Submission) -> Result<Option<JobStatus>> {
        self.submit(submission).await.map(Some)
    }

    /// Used to look a job up. `JobSupervisor` polls a job that is being monitored.
    async fn job_status(&self, id: JobId) -> Result<Option<JobStatus>> {
        let request_status = || async {
            match self
                .call_with_few_retries("runner.job_status", |_| self.inner.job_status(id))
                .await
            {
                Err(error) if error.is(class::APPLICATION_NOT_FOUND) => Ok(None),
                reply => reply,
            }
        };
        // A single not-found result may be a fault, so confirm it with a second request.
        match request_status().await? {
            None => request_status().await,
            status => Ok(status),
        }
    }

    async fn kill_job(&self, id: JobId) -> Result<()> {
        match self.kill_and_confirm(id).await {
            KillOutcome::Unconfirmed(error) => Err(error),
            _ => Ok(()),
        }
    }

    async fn task_events(&self, id: JobId, from: u32, max: u32) -> Result<Vec<TaskEvent>> {
        self.call_with_few_retries("runner.task_events", |_| self.inner.task_events(id, from, max))
            .await
    }

    async fn task_diagnostics(&self, attempt: TaskAttemptId) -> Result<Vec<Text>> {
        self.call_with_few_retries("runner.task_diagnostics", |_| {
            self.inner.task_diagnostics(attempt)
        })
        .await
    }

    async fn task_reports(&self, id: JobId, kind: TaskKind) -> Result<Vec<TaskReport>> {
        self.call_with_few_retries("runner.task_reports", |_| self.inner.task_reports(id, kind))
            .await
    }

    async fn counters(&self, id: JobId) -> Result<Option<Arc<Counters>>> {
        self.call_with_few_retries("runner.counters", |_| self.inner.counters(id)).await
    }

    async fn kill_task(&self, attempt: TaskAttemptId, fail: bool) -> Result<bool> {
        self.call_with_few_retries("runner.kill_task", |_| self.inner.kill_task(attempt, fail))
            .await
    }
}
