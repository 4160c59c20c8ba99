//! Killing jobs.

use crate::hadoop::JobState;
use crate::verify::Intent;
use crate::verify::check::define_checks;
use crate::verify::context::CheckContext;
use crate::verify::job_fixture::Fixture;
use crate::verify::result::{CheckResult, ensure};

define_checks! {
    required "kill/running-job" => check_running_job, "ClientProtocol.killJob",
        "A running job that is killed ends KILLED.";
    required "kill/ended-job" => check_ended_job, "ClientProtocol.killJob",
        "Killing a job that has succeeded or failed may throw, and does not change its verdict.";
    optional "kill/twice" => check_twice, "JobControl, which kills after any failed poll",
        "Killing a killed job again does not throw, and it stays KILLED.";
    optional "kill/at-once" => check_at_once, "YARNRunner.killJob",
        "A job that is killed right after its submission ends KILLED, at the latest when asked again.";
}

async fn check_running_job(context: &mut CheckContext) -> CheckResult {
    let job = context.require_job(Fixture::Killed).await?;
    let ran = job.statuses.iter().any(|status| status.state == JobState::Running);
    ensure!(ran, "{} was never RUNNING", job.id);
    Ok(())
}

async fn check_ended_job(context: &mut CheckContext) -> CheckResult {
    for fixture in [Fixture::Succeeded, Fixture::Failed] {
        let mut job = context.get_job(fixture).await?;
        let ended = job.state();
        // A history server refuses the call.
        let _ = job.runner.kill_job(job.id).await;
        context.expect_stable_state(&mut job, ended).await?;
        context.call_log.truncate(0);
    }
    Ok(())
}

async fn check_twice(context: &mut CheckContext) -> CheckResult {
    let mut job = context.require_job(Fixture::Killed).await?;
    job.runner.kill_job(job.id).await?;
    job.poll_state().await?;
    job.expect_state(JobState::Killed)
}

async fn check_at_once(context: &mut CheckContext) -> CheckResult {
    context.require_fixtures(&[Fixture::Killed]).await?;
    let runner = context.create_runner().await?;
    let mut job = context.start_job(&runner, Intent::Wait).await?;
    runner.kill_job(job.id).await?;
    // LocalJobRunner kills with an interrupt, which is lost if it comes while the job is set up.
    context.wait_until_running(&mut job).await?;
    context.kill_and_wait(&mut job).await?;
    job.expect_state(JobState::Killed)
}
