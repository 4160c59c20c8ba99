//! Starts, polls and kills the jobs of a check.

use std::time::Duration;

use super::context::{CheckContext, StagedJob};
use super::intent::Intent;
use super::job_fixture::{Fixture, ObservedJob};
use super::monitor::MonitoredRunner;
use super::result::{CheckError, CheckResult, fail};
use crate::hadoop::JobState;
use crate::units::SimDuration;

impl CheckContext {
    /// The job of `fixture` in whatever state it reached. Each fixture has its own runner.
    pub(super) async fn get_job(&mut self, fixture: Fixture) -> CheckResult<ObservedJob> {
        let entry = &mut self.fixtures.0[fixture as usize];
        let is_logged = std::mem::replace(&mut entry.is_logged, true);
        if let Some((job, lines)) = &entry.result {
            self.call_log.repeat(if is_logged { &[] } else { lines });
            return job.clone();
        }
        let first = self.call_log.len();
        let mut job = self.run_fixture(fixture).await.map_err(CheckError::into_failure);
        let (entry, fatal_error) =
            (&mut self.fixtures.0[fixture as usize], self.call_log.fatal_error());
        if let Some(error) = &fatal_error {
            job = fail(error.message().into());
            entry.fatal_error_count += 1;
        }
        // A first fatal error may be transient, so only the second is cached.
        if fatal_error.is_none() || entry.fatal_error_count > 1 {
            entry.result = Some((job.clone(), self.call_log.lines_from(first)));
        }
        job
    }

    /// The job of `fixture`; fails unless it reached the expected state.
    pub(super) async fn require_job(&mut self, fixture: Fixture) -> CheckResult<ObservedJob> {
        let job = self.get_job(fixture).await?;
        job.expect_state(fixture.expected_state()).map(|()| job)
    }

    /// Fails without running more jobs if one of `fixtures` did not reach its expected state.
    pub(super) async fn require_fixtures(&mut self, fixtures: &[Fixture]) -> CheckResult {
        let first = self.call_log.len();
        for fixture in fixtures {
            self.require_job(*fixture).await?;
        }
        self.call_log.truncate(first);
        self.fixtures.reset_logged_flags();
        Ok(())
    }

    async fn run_fixture(&mut self, fixture: Fixture) -> CheckResult<ObservedJob> {
        let runner = self.create_runner().await?;
        let intent = match fixture {
            Fixture::Succeeded => Intent::Succeed,
            Fixture::Failed => Intent::Fail,
            Fixture::Killed | Fixture::Running => Intent::Wait,
        };
        let mut job = self.start_job(&runner, intent).await?;
        if intent == Intent::Wait {
            self.wait_until_running(&mut job).await?;
        }
        match fixture {
            Fixture::Running => {}
            Fixture::Killed => self.kill_and_wait(&mut job).await?,
            _ => self.wait_until_finished(&mut job).await?,
        }
        Ok(job)
    }

    /// Stages and submits a job.
    pub(super) async fn start_job(
        &mut self,
        runner: &MonitoredRunner,
        intent: Intent,
    ) -> CheckResult<ObservedJob> {
        let staged = self.stage_job(runner, intent).await?;
        self.submit_job(staged).await
    }

    pub(super) async fn submit_job(&mut self, staged: StagedJob) -> CheckResult<ObservedJob> {
        let StagedJob { runner, submission, input, output } = staged;
        let status = match runner.submit_job(&submission).await {
            Ok(Some(status)) => status,
            Ok(None) => return fail("submit_job returns null".into()),
            Err(error) => return fail(format!("submit_job throws {error}")),
        };
        let (id, dir) = (submission.id, submission.dir);
        if Intent::of(&submission.conf) == Some(Intent::Wait) {
            self.waiting_jobs.push((runner.clone(), id));
        }
        Ok(ObservedJob { runner, id, dir, input, output, statuses: vec![status] })
    }

    /// Waits for the job's end.
    pub(super) async fn wait_until_finished(&self, job: &mut ObservedJob) -> CheckResult {
        self.wait_for_state(job, self.env.limits.job_timeout, JobState::is_final).await
    }

    async fn wait_for_state(
        &self,
        job: &mut ObservedJob,
        limit: Duration,
        reached: fn(JobState) -> bool,
    ) -> CheckResult {
        let mut timer = self.start_poll_timer(limit);
        while timer.tick().await {
            if reached(job.poll_state().await?) {
                return Ok(());
            }
        }
        fail(format!("{} is still {} after {}", job.id, job.state(), SimDuration(limit)))
    }

    /// Polls for the observation period, and returns whether the state stayed the same.
    pub(super) async fn is_state_stable(&self, job: &mut ObservedJob) -> CheckResult<bool> {
        let (state, mut timer) =
            (job.state(), self.start_poll_timer(self.env.limits.observation_period));
        while timer.tick().await {
            if job.poll_state().await? != state {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Fails unless a fixture's `job` keeps the state `expected` for the observation period.
    pub(super) async fn expect_stable_state(
        &mut self,
        job: &mut ObservedJob,
        expected: JobState,
    ) -> CheckResult {
        if !self.is_state_stable(job).await? {
            self.fixtures.invalidate();
        }
        job.expect_state(expected)
    }

    /// Waits until the job has left PREP, and then for its tasks to start.
    pub(super) async fn wait_until_running(&self, job: &mut ObservedJob) -> CheckResult {
        self.wait_for_state(job, self.env.limits.job_timeout, |state| state != JobState::Prep)
            .await?;
        self.is_state_stable(job).await.map(drop)
    }

    /// Kills the job, and waits for its end.
    pub(super) async fn kill_and_wait(&mut self, job: &mut ObservedJob) -> CheckResult {
        self.waiting_jobs.retain(|(_, id)| *id != job.id);
        let killed = job.runner.kill_job(job.id).await;
        killed.or_else(|error| fail(format!("kill_job throws {error}")))?;
        self.wait_for_state(job, self.env.limits.call_timeout, JobState::is_final).await
    }
}
