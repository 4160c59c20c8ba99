//! Two jobs through one runner.

use crate::hadoop::JobState;
use crate::verify::Intent;
use crate::verify::check::define_checks;
use crate::verify::context::CheckContext;
use crate::verify::job_fixture::{Fixture, ObservedJob};
use crate::verify::result::{CheckResult, ensure};

define_checks! {
    required "two-jobs/in-turn" => check_in_turn, "JobClient.submitJob",
        "A second job gets its own verdict, and the first keeps its own.";
    required "two-jobs/at-once" => check_at_once, "ClientCache.getClient",
        "One job runs on while another succeeds, and each has its own status.";
    required "two-jobs/kill-one" => check_kill_one, "ClientProtocol.killJob",
        "Killing one job ends that job, and no other.";
}

/// Polls the job, and fails unless the status has its id and the state `expected`.
async fn assert_current_state(job: &mut ObservedJob, expected: JobState) -> CheckResult {
    job.poll_state().await?;
    let reported_id = job.last_status().id;
    ensure!(reported_id == job.id, "job_status of {} returns the status of {reported_id}", job.id);
    job.expect_state(expected)
}

async fn check_in_turn(context: &mut CheckContext) -> CheckResult {
    context.require_fixtures(&[Fixture::Succeeded, Fixture::Failed]).await?;
    let runner = context.create_runner().await?;
    let mut first = context.start_job(&runner, Intent::Succeed).await?;
    context.wait_until_finished(&mut first).await?;
    let mut second = context.start_job(&runner, Intent::Fail).await?;
    context.wait_until_finished(&mut second).await?;
    assert_current_state(&mut second, JobState::Failed).await?;
    assert_current_state(&mut first, JobState::Succeeded).await
}

/// A job that is running, and a later one through the same runner.
async fn start_two_jobs(
    context: &mut CheckContext,
    intent: Intent,
) -> CheckResult<(ObservedJob, ObservedJob)> {
    let runner = context.create_runner().await?;
    let mut first = context.start_job(&runner, Intent::Wait).await?;
    context.wait_until_running(&mut first).await?;
    Ok((first, context.start_job(&runner, intent).await?))
}

async fn check_at_once(context: &mut CheckContext) -> CheckResult {
    context.require_fixtures(&[Fixture::Succeeded, Fixture::Running]).await?;
    let (mut first, mut second) = start_two_jobs(context, Intent::Succeed).await?;
    assert_current_state(&mut first, JobState::Running).await?;
    context.wait_until_finished(&mut second).await?;
    assert_current_state(&mut second, JobState::Succeeded).await?;
    assert_current_state(&mut first, JobState::Running).await
}

async fn check_kill_one(context: &mut CheckContext) -> CheckResult {
    context.require_fixtures(&[Fixture::Killed]).await?;
    let (mut first, mut second) = start_two_jobs(context, Intent::Wait).await?;
    context.wait_until_running(&mut second).await?;
    context.kill_and_wait(&mut first).await?;
    assert_current_state(&mut first, JobState::Killed).await?;
    context.is_state_stable(&mut second).await?;
    assert_current_state(&mut second, JobState::Running).await
}
