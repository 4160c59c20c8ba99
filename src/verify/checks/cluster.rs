//! Queues, the job list, metrics and priority.

use crate::hadoop::{JobState, Text};
use crate::ports::RunnerMetrics;
use crate::verify::Intent;
use crate::verify::check::define_checks;
use crate::verify::context::CheckContext;
use crate::verify::job_fixture::Fixture;
use crate::verify::monitor::MonitoredRunner;
use crate::verify::result::{CheckResult, ensure, fail, is_blank, require_non_empty, stubbed};

define_checks! {
    optional "queues/list" => check_queue_list, "ClientProtocol.getQueues",
        "The list of queues holds the one that a job runs in.";
    optional "queues/look-up" => check_queue_look_up, "ClientProtocol.getQueue",
        "A queue on the list can be looked up by its name.";
    optional "queues/unknown" => check_unknown_queue, "ClientProtocol.getQueue",
        "A queue that does not exist is null or an error.";
    optional "jobs/list" => check_job_list, "ClientProtocol.getAllJobs",
        "The list of jobs holds a running job once, as RUNNING.";
    optional "jobs/priority" => check_priority, "Job.setPriority",
        "A running job takes a new priority, and runs on.";
    optional "metrics/trackers" => check_trackers, "ClientProtocol.getClusterMetrics",
        "A runner with a running job has a tracker, and no count is negative.";
    optional "metrics/follow-jobs" => check_follow_jobs, "ClientProtocol.getClusterMetrics",
        "The count of submissions rises with a submission.";
}

/// `default` for `root.default`.
fn get_leaf_name(queue: &str) -> &str {
    queue.rsplit('.').next().unwrap_or(queue)
}

async fn require_queues(runner: &MonitoredRunner) -> CheckResult<Vec<Text>> {
    require_non_empty(runner.queues().await?, "queues")
}

async fn check_queue_list(context: &mut CheckContext) -> CheckResult {
    let job = context.get_job(Fixture::Running).await?;
    let configured = context.env.conf.get_or("mapreduce.job.queuename", "default")?;
    let job_queue =
        Some(&job.last_status().about.queue).filter(|it| !is_blank(it)).unwrap_or(&configured);
    let queues = require_queues(&job.runner).await?;
    let is_listed = queues.iter().any(|queue| get_leaf_name(queue) == get_leaf_name(job_queue));
    ensure!(is_listed, "{} runs in {job_queue:?}, which is not listed", job.id);
    Ok(())
}

async fn check_queue_look_up(context: &mut CheckContext) -> CheckResult {
    let runner = context.create_runner().await?;
    for name in require_queues(&runner).await?.iter().take(8) {
        let Some(found) = runner.queue(name).await? else {
            return fail(format!("the queue {name:?} is listed, but is not found"));
        };
        ensure!(
            get_leaf_name(&found) == get_leaf_name(name),
            "looking up {name:?} gives {found:?}"
        );
    }
    Ok(())
}

async fn check_unknown_queue(context: &mut CheckContext) -> CheckResult {
    let runner = context.create_runner().await?;
    require_queues(&runner).await?;
    match runner.queue("no-such-queue").await {
        Ok(Some(found)) => fail(format!("a queue that does not exist is found as {found:?}")),
        _ => Ok(()),
    }
}

async fn check_job_list(context: &mut CheckContext) -> CheckResult {
    let job = context.require_job(Fixture::Running).await?;
    let jobs = require_non_empty(job.runner.all_jobs().await?, "all_jobs")?;
    let states: Vec<_> =
        jobs.iter().filter(|status| status.id == job.id).map(|status| status.state).collect();
    match states[..] {
        [JobState::Running] => Ok(()),
        [state] => fail(format!("{} is RUNNING, but is listed as {state}", job.id)),
        _ => fail(format!("{} is listed {} times", job.id, states.len())),
    }
}

async fn check_priority(context: &mut CheckContext) -> CheckResult {
    const HIGH: i32 = 4;
    let mut job = context.require_job(Fixture::Running).await?;
    job.runner.set_priority(job.id, HIGH).await?;
    context.expect_stable_state(&mut job, JobState::Running).await
}

async fn require_metrics(runner: &MonitoredRunner) -> CheckResult<RunnerMetrics> {
    match runner.metrics().await? {
        None => stubbed("metrics returns null"),
        Some(metrics) if metrics == RunnerMetrics::default() => stubbed("every count is 0"),
        Some(metrics) => Ok(metrics),
    }
}

async fn check_trackers(context: &mut CheckContext) -> CheckResult {
    let RunnerMetrics { trackers, running_maps, running_reduces, submissions } =
        require_metrics(&context.require_job(Fixture::Running).await?.runner).await?;
    ensure!(trackers > 0, "a job runs on {trackers} trackers");
    ensure!(running_maps.min(running_reduces).min(submissions) >= 0, "a count is negative");
    Ok(())
}

async fn check_follow_jobs(context: &mut CheckContext) -> CheckResult {
    context.require_fixtures(&[Fixture::Succeeded]).await?;
    let runner = context.create_runner().await?;
    let before = require_metrics(&runner).await?.submissions;
    let mut job = context.start_job(&runner, Intent::Succeed).await?;
    context.wait_until_finished(&mut job).await?;
    let after = require_metrics(&runner).await?.submissions;
    if after == before {
        return stubbed(&format!("the count of submissions is always {before}"));
    }
    ensure!(after > before, "the count of submissions falls from {before} to {after}");
    Ok(())
}
