//! Removing job directories.

use crate::units::SimDuration;
use crate::verify::Intent;
use crate::verify::check::define_checks;
use crate::verify::context::CheckContext;
use crate::verify::job_fixture::{Fixture, ObservedJob};
use crate::verify::result::{CheckResult, ensure, fail};

define_checks! {
    required "cleanup/after-success" => check_removed(Fixture::Succeeded), "MRAppMaster.cleanupStagingDir",
        "Deletes the directory of a job that succeeded: the client never does.";
    required "cleanup/after-failure" => check_removed(Fixture::Failed), "MRAppMaster.cleanupStagingDir",
        "Deletes the directory of a job that failed.";
    required "cleanup/after-kill" => check_removed(Fixture::Killed), "MRAppMaster.cleanupStagingDir",
        "Deletes the directory of a job that was killed while it ran.";
    required "cleanup/spares-the-rest" => check_spares_the_rest, "MRAppMaster.cleanupStagingDir",
        "Leaves the job's input, and another job's directory in the same staging area.";
    optional "cleanup/not-before-the-end" => check_not_before_the_end, "JobStatus.getJobFile",
        "Keeps job.xml while the job runs: Cluster.getJob reads it.";
}

/// Waits for the job directory to be deleted. It also polls the job, because a runner may act only
/// when it is called.
async fn is_removed(context: &CheckContext, job: &mut ObservedJob) -> CheckResult<bool> {
    let mut timer = context.start_poll_timer(get_grace_period(context));
    while timer.tick().await {
        if context.get_file_system(&job.dir)?.status(&job.dir).await?.is_none() {
            return Ok(true);
        }
        job.poll_state().await?;
    }
    Ok(!context.exists(&job.dir).await?)
}

fn get_grace_period(context: &CheckContext) -> std::time::Duration {
    context.env.limits.call_timeout / 4
}

async fn check_removed(context: &mut CheckContext, fixture: Fixture) -> CheckResult {
    let mut job = context.get_job(fixture).await?;
    if is_removed(context, &mut job).await? {
        return Ok(());
    }
    let (state, grace_period) = (job.state(), SimDuration(get_grace_period(context)));
    fail(format!("{} is still there {grace_period} after its job was {state}", job.dir))
}

async fn check_spares_the_rest(context: &mut CheckContext) -> CheckResult {
    context.require_fixtures(&[Fixture::Succeeded]).await?;
    let runner = context.create_runner().await?;
    let other = context.stage_job(&runner, Intent::Succeed).await?.submission.dir.child("job.xml");
    let mut job = context.start_job(&runner, Intent::Succeed).await?;
    context.wait_until_finished(&mut job).await?;
    context.is_state_stable(&mut job).await?;
    for path in [&other, &job.input] {
        ensure!(context.exists(path).await?, "{path} was deleted at the end of {}", job.id);
    }
    Ok(())
}

async fn check_not_before_the_end(context: &mut CheckContext) -> CheckResult {
    let job = context.require_job(Fixture::Running).await?;
    let file = job.dir.child("job.xml");
    ensure!(context.exists(&file).await?, "{file} is gone while its job runs");
    Ok(())
}
