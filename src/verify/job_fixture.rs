//! Jobs that run once and are shared by many checks.

use super::call_log::Line;
use super::monitor::MonitoredRunner;
use super::result::{CheckError, CheckResult, ensure, fail};
use crate::hadoop::{JobId, JobState, JobStatus, Path, TaskAttemptId, TaskKind};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fixture {
    Succeeded,
    Failed,
    /// The job is killed once it is running.
    Killed,
    /// The job keeps running.
    Running,
}

impl Fixture {
    pub(super) const ENDED: [Self; 3] = [Self::Succeeded, Self::Failed, Self::Killed];

    pub(super) fn expected_state(self) -> JobState {
        match self {
            Self::Succeeded => JobState::Succeeded,
            Self::Failed => JobState::Failed,
            Self::Killed => JobState::Killed,
            Self::Running => JobState::Running,
        }
    }
}

/// A submitted job, and the statuses that its runner has returned.
#[derive(Clone)]
pub(super) struct ObservedJob {
    pub(super) runner: MonitoredRunner,
    pub(super) id: JobId,
    pub(super) dir: Path,
    pub(super) input: Path,
    pub(super) output: Path,
    /// Every status, starting with the result of `submit_job`.
    pub(super) statuses: Vec<JobStatus>,
}

impl ObservedJob {
    pub(super) fn last_status(&self) -> &JobStatus {
        self.statuses.last().expect("submit_job returned the first status")
    }

    /// The state in the last status.
    pub(super) fn state(&self) -> JobState {
        self.last_status().state
    }

    /// Gets and records the job's status, and returns its state.
    pub(super) async fn poll_state(&mut self) -> CheckResult<JobState> {
        let status = self.runner.job_status(self.id).await.map_err(CheckError::from);
        let Some(status) = status.map_err(CheckError::into_failure)? else {
            return fail(format!("job_status returns null for {}, which was submitted", self.id));
        };
        self.statuses.push(status);
        Ok(self.state())
    }

    /// Fails unless the last status has the state `expected`.
    pub(super) fn expect_state(&self, expected: JobState) -> CheckResult {
        let (id, state) = (self.id, self.state());
        ensure!(state == expected, "{id} is {state}, and should be {expected}");
        Ok(())
    }

    /// An attempt of a map that runs now.
    pub(super) async fn find_running_attempt(&self) -> CheckResult<Option<TaskAttemptId>> {
        let reports = self.runner.task_reports(self.id, TaskKind::Map).await?;
        Ok(reports.iter().find_map(|report| report.running))
    }
}

#[derive(Default)]
pub(super) struct FixtureCache(pub(super) [CacheEntry; 4]);

#[derive(Default)]
pub(super) struct CacheEntry {
    pub(super) result: Option<(CheckResult<ObservedJob>, Vec<Line>)>,
    pub(super) fatal_error_count: u32,
    /// Whether the job's calls are already in the log of the current check.
    pub(super) is_logged: bool,
}

impl FixtureCache {
    pub(super) fn reset_logged_flags(&mut self) {
        self.0.iter_mut().for_each(|entry| entry.is_logged = false);
    }

    /// Drops the cached jobs, after a fatal error or a check that changed their state.
    pub(super) fn invalidate(&mut self) {
        for entry in &mut self.0 {
            entry.result.take_if(|(job, _)| job.is_ok());
        }
    }
}
