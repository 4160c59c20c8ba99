//! Polls a submitted job until it has a final status, and then deletes its job directory.

use std::sync::Arc;
use std::time::Duration;

use humantime::format_duration;

use super::cleanup::delete_unless_preserved;
use super::retry::{Failures, LOGGER, REQUIRED_CALL_ATTEMPTS, get_backoff_delay};
use super::runner::{KillOutcome, RetryingRunner};
use crate::client::errors::{
    is_application_not_found, outcome_unknown_error, require_status, status_unavailable_error,
};
use crate::hadoop::{
    Configuration, Error, JobState, JobStatus, Key, Path, Result, TimeUnit, Timestamp,
};
use crate::log;
use crate::trace::ClientEvent;

const STALL_TIMEOUT: Key = Key::new("mrsim.client.stall-timeout");
const DEFAULT_STALL_TIMEOUT_MS: i64 = 6 * 60 * 60 * 1000;

/// How long polls may keep failing before the outcome is reported as unknown.
const STATUS_UNAVAILABLE_TIMEOUT: Duration = Duration::from_secs(15 * 60);

/// Limits consecutive failed polls even if the clock does not advance.
const MAX_FAILED_POLLS: u32 = 1000;

/// The maximum interval between polls of a job whose status does not change.
const MAX_POLL_INTERVAL: Duration = Duration::from_secs(60);

pub(in crate::client) struct JobSupervisor {
    runner: Arc<RetryingRunner>,
    /// The job directory, if it is known.
    dir: Option<Path>,
    conf: Arc<Configuration>,
    cleanup_error: Option<Error>,
    is_cleaned_up: bool,
    stall_timeout: Duration,
    last_poll: Timestamp,
    unchanged_for: Duration,
    unavailable_for: Duration,
    failures: Failures,
}

impl JobSupervisor {
    /// Call this before submitting, so that an invalid value leaves no job running.
    pub(in crate::client) fn read_stall_timeout(conf: &Configuration) -> Result<Duration> {
        let unit = TimeUnit::Milliseconds;
        match conf.get_duration(STALL_TIMEOUT, DEFAULT_STALL_TIMEOUT_MS, unit)? {
            ..=0 => Err(Error::illegal_argument(format!("{STALL_TIMEOUT} must be positive"))),
            millis => Ok(Duration::from_millis(millis.cast_unsigned())),
        }
    }

    pub(in crate::client) fn new(
        runner: Arc<RetryingRunner>,
        dir: Option<Path>,
        conf: Arc<Configuration>,
        stall_timeout: Duration,
    ) -> Self {
        Self {
            last_poll: runner.session.clock.now(),
            runner,
            dir,
            conf,
            cleanup_error: None,
            is_cleaned_up: false,
            stall_timeout,
            unchanged_for: Duration::ZERO,
            unavailable_for: Duration::ZERO,
            failures: Failures::default(),
        }
    }

    pub(in crate::client) fn cleanup_error(&self) -> Option<&Error> {
        self.cleanup_error.as_ref()
    }

    /// Polls once, unless `status` is already final. Returns false if the poll failed.
    pub(in crate::client) async fn poll(&mut self, status: &mut JobStatus) -> Result<bool> {
        if !status.state.is_final() {
            let reply = self.runner.request_status_once(status.id).await;
            let now = self.runner.session.clock.now();
            let elapsed = now - std::mem::replace(&mut self.last_poll, now);
            let latest = match reply.and_then(require_status) {
                Ok(latest) => latest,
                Err(error) => return self.handle_poll_failure(status, error, elapsed).await,
            };
            // One interval counts for at most a quarter of the timeout, so that a clock jump alone
            // cannot exceed it.
            self.unchanged_for = match get_progress(&latest) == get_progress(status) {
                true => self.unchanged_for + elapsed.min(self.stall_timeout / 4),
                false => Duration::ZERO,
            };
            (self.failures, self.unavailable_for, *status) =
                (Failures::default(), Duration::ZERO, latest);
        }
        if status.state.is_final() {
            self.clean_up().await;
        }
        Ok(true)
    }

    /// Polls with back-off until a poll succeeds.
    pub(in crate::client) async fn refresh(&mut self, status: &mut JobStatus) -> Result<()> {
        while !self.poll(status).await? {
            self.runner.session.clock.sleep(get_backoff_delay(self.failures.count())).await;
        }
        Ok(())
    }

    /// The delay before the next poll: `interval`, or more if the status has long been unchanged.
    pub(in crate::client) fn get_poll_delay(&self, interval: Duration) -> Duration {
        interval.max((self.unchanged_for / 60).min(MAX_POLL_INTERVAL))
    }

    /// Kills the job if its status has not changed within the stall timeout. Returns an error if
    /// the job then ends as killed or its outcome is unknown.
    pub(in crate::client) async fn kill_if_stalled(
        &mut self,
        status: &mut JobStatus,
    ) -> Result<()> {
        if status.state.is_final() || self.unchanged_for < self.stall_timeout {
            return Ok(());
        }
        let reason = Some(&*status.failure_info).filter(|reason| !["", "NA"].contains(reason));
        let stall_error = Error::io(format!(
            "{} made no progress in state {} for {} ({STALL_TIMEOUT}): {}",
            status.id,
            status.state,
            format_duration(self.stall_timeout),
            reason.unwrap_or("the cluster gives no reason"),
        ));
        let message = stall_error.message().to_owned();
        log!(self.runner.session, Error, LOGGER, "Killing the job: {message}");
        match self.kill(status).await {
            Err(unknown_error) => Err(unknown_error.suppressing(stall_error)),
            Ok(()) if status.state == JobState::Killed => Err(stall_error),
            Ok(()) => Ok(()),
        }
    }

    /// Kills the job and sets `status` to its final status. An error means that the outcome is
    /// unknown.
    pub(in crate::client) async fn kill(&mut self, status: &mut JobStatus) -> Result<()> {
        if status.state.is_final() {
            self.clean_up().await;
            return Ok(());
        }
        let id = status.id;
        let (reason, cause) = match self.runner.kill_and_confirm(id).await {
            KillOutcome::Ended(last) => {
                *status = last;
                self.clean_up().await;
                return Ok(());
            }
            KillOutcome::Unconfirmed(error) => {
                return Err(outcome_unknown_error(
                    id,
                    self.dir.as_ref(),
                    "it could not be killed",
                    error,
                ));
            }
            KillOutcome::Terminated(error) => {
                ("it is no longer running, but its final status is unavailable", error)
            }
            KillOutcome::Absent => ("the cluster has forgotten it", status_unavailable_error()),
        };
        self.clean_up().await;
        let unknown_error = outcome_unknown_error(id, self.dir.as_ref(), reason, cause);
        Err(self.cleanup_error.iter().cloned().fold(unknown_error, Error::suppressing))
    }

    /// Counts a failed poll, and gives up once polls have failed for `STATUS_UNAVAILABLE_TIMEOUT`.
    async fn handle_poll_failure(
        &mut self,
        status: &mut JobStatus,
        error: Error,
        elapsed: Duration,
    ) -> Result<bool> {
        let (id, polls) = (status.id, self.failures.count() + 1);
        if polls > 1 {
            self.unavailable_for += elapsed.min(STATUS_UNAVAILABLE_TIMEOUT / 4);
        }
        if (polls < REQUIRED_CALL_ATTEMPTS || self.unavailable_for < STATUS_UNAVAILABLE_TIMEOUT)
            && polls < MAX_FAILED_POLLS
        {
            self.failures.record(error.clone());
            if polls <= REQUIRED_CALL_ATTEMPTS {
                log!(
                    self.runner.session,
                    Warn,
                    LOGGER,
                    "No status for {id}; asking again: {error}"
                );
            }
            return Ok(false);
        }
        let is_application_not_found = is_application_not_found(&error);
        let cause = std::mem::take(&mut self.failures).combine_with(error);
        self.unavailable_for = Duration::ZERO;
        if !is_application_not_found {
            return Err(outcome_unknown_error(
                id,
                self.dir.as_ref(),
                "the cluster cannot be asked",
                cause,
            ));
        }
        // The kill confirms that no application still uses the job directory.
        self.kill(status)
            .await
            .map(|()| true)
            .map_err(|unknown_error| unknown_error.suppressing(cause))
    }

    async fn clean_up(&mut self) {
        let Some(dir) = self.dir.as_ref().filter(|_| !self.is_cleaned_up) else { return };
        self.cleanup_error =
            delete_unless_preserved(&self.runner.session, dir, &self.conf).await.err();
        self.is_cleaned_up = true;
        // A caller of `DraftJob::wait_for_completion` has no `Job` to read the error from.
        if let Some(error) = self.cleanup_error.clone() {
            let session = &self.runner.session;
            session.events.emit(ClientEvent::LeftBehind(error.clone()));
            log!(session, Warn, LOGGER, "{error:#}");
        }
    }
}

/// The fields of `status` of which one must change for the job to count as progressing.
fn get_progress(status: &JobStatus) -> (JobState, u32, u32) {
    (status.state, status.map_progress.to_bits(), status.reduce_progress.to_bits())
}
