//! Submits a job at most once, despite lost replies and retries.

use std::time::Duration;

use super::cleanup::delete_unless_preserved;
use super::retry::{Failures, REQUIRED_CALL_ATTEMPTS, call_with_timeout};
use super::runner::{KillOutcome, RUNNER_TIMEOUT, RetryingRunner};
use crate::client::errors::{is_application_not_found, outcome_unknown_error};
use crate::client::submit::{ARCHIVES, FILES};
use crate::hadoop::{Error, JobState, JobStatus, Result, preserves_job_directory};
use crate::ports::Submission;

impl RetryingRunner {
    /// Any error other than `OutcomeUnknownException` means that the job is not running.
    pub(super) async fn submit(&self, submission: &Submission) -> Result<JobStatus> {
        const NAME: &str = "runner.submit_job";
        let timeout = get_submit_timeout(submission);
        let mut failures = Failures::default();
        loop {
            let submitted = call_with_timeout(
                &*self.session.clock,
                timeout,
                NAME,
                self.inner.submit_job(submission),
            );
            let error = match submitted.await {
                Ok(Some(status)) => return Ok(status),
                Ok(None) => Error::io("Could not launch job"),
                Err(error) => error,
            };
            // A ResourceManager that has lost the application accepts it again, so that is retried.
            let is_refused = error.is_definite() && !is_application_not_found(&error);
            match self.request_status_once(submission.id).await {
                Ok(Some(status)) => {
                    return resolve_accepted_job(submission, status, failures.combine_with(error));
                }
                Ok(None) if is_refused && failures.count() == 0 => return Err(error),
                _ if is_refused || failures.count() + 1 >= REQUIRED_CALL_ATTEMPTS => {
                    return self.abort_submission(submission, failures.combine_with(error)).await;
                }
                _ => self.retrier.back_off(NAME, &mut failures, error).await,
            }
        }
    }

    async fn abort_submission(&self, submission: &Submission, error: Error) -> Result<JobStatus> {
        let Submission { id, dir, conf, .. } = submission;
        let unknown = |reason, error| outcome_unknown_error(*id, Some(dir), reason, error);
        match self.kill_and_confirm(*id).await {
            KillOutcome::Ended(status) => resolve_accepted_job(submission, status, error),
            KillOutcome::Absent => Err(error),
            KillOutcome::Terminated(kill_error) => {
                let cleanup_error = delete_unless_preserved(&self.session, dir, conf).await.err();
                let error = unknown("it is not running, but may have run", error);
                Err(cleanup_error
                    .into_iter()
                    .fold(error.suppressing(kill_error), Error::suppressing))
            }
            KillOutcome::Unconfirmed(kill_error) => {
                Err(unknown("it may have been accepted, and could not be killed", error)
                    .suppressing(kill_error))
            }
        }
    }
}

/// The timeout of `submit_job`, in which the runner checks each cache entry and then waits for the
/// ResourceManager.
fn get_submit_timeout(submission: &Submission) -> Duration {
    let lists =
        [FILES.entries, ARCHIVES.entries].into_iter().filter_map(|key| submission.conf.raw(key));
    let entries: usize = lists.map(|list| list.split(',').count()).sum();
    RUNNER_TIMEOUT * 2 + Duration::from_secs(entries as u64)
}

/// The result of a submission that failed with `error`, although the cluster has the job in
/// `status`.
fn resolve_accepted_job(
    submission: &Submission,
    status: JobStatus,
    error: Error,
) -> Result<JobStatus> {
    match status.state {
        JobState::Prep | JobState::Running | JobState::Succeeded => Ok(status),
        _ if error.mentions(&status.failure_info) => Err(error),
        // An error would make the submitter delete the directory that the master has preserved.
        JobState::Failed if preserves_job_directory(&submission.conf).unwrap_or(true) => Ok(status),
        _ => {
            Err(Error::io(format!("Failed to run job : {}", status.failure_info)).caused_by(error))
        }
    }
}
