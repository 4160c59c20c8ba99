//! Ids that name no job. Where Hadoop's own runners throw, so may any other.

use crate::hadoop::{JobId, JobState, Result, TaskKind};
use crate::verify::check::define_checks;
use crate::verify::context::CheckContext;
use crate::verify::job_fixture::Fixture;
use crate::verify::monitor::MonitoredRunner;
use crate::verify::result::{CheckError, CheckResult, ensure, fail, is_unsupported};

define_checks! {
    required "unknown/status" => check_status, "Cluster.getJob",
        "Answers null for the status of an id that was never issued, and does not throw.";
    required "unknown/status-beside-a-job" => check_status_beside_a_job, "Cluster.getJob",
        "Answers null for an unknown id while it runs another job.";
    optional "unknown/status-before-submit" => check_status_before_submit, "ClientServiceDelegate.getJobStatus",
        "Answers null for an id that was issued, and not yet submitted.";
    optional "unknown/kill" => check_kill, "ClientProtocol.killJob",
        "Killing an unknown id may throw, and harms no job.";
    optional "unknown/counters" => check_counters, "ClientProtocol.getJobCounters",
        "Gives no counters for an unknown id.";
    optional "unknown/tasks" => check_tasks, "ClientProtocol.getTaskCompletionEvents, getTaskReports",
        "Gives no task events or reports for an unknown id.";
}

/// An id like `issued`, which its runner has not reached.
fn make_unknown_id(issued: JobId) -> JobId {
    let text = issued.to_text();
    let tracker = text["job_".len()..].rsplit_once('_').map_or("", |(tracker, _)| tracker);
    JobId::new(tracker, issued.sequence().wrapping_add(90_000) & i32::MAX.cast_unsigned())
}

async fn assert_status_is_null(runner: &MonitoredRunner, id: JobId) -> CheckResult {
    match runner.job_status(id).await {
        Ok(None) => Ok(()),
        Ok(Some(status)) => fail(format!("{id} was never submitted, yet it is {}", status.state)),
        Err(error) => fail(format!("for the unknown {id}, job_status throws {error}")),
    }
}

async fn check_status(context: &mut CheckContext) -> CheckResult {
    let runner = context.create_runner().await?;
    assert_status_is_null(&runner, make_unknown_id(runner.new_job_id().await?)).await
}

async fn check_status_beside_a_job(context: &mut CheckContext) -> CheckResult {
    let job = context.get_job(Fixture::Running).await?;
    assert_status_is_null(&job.runner, make_unknown_id(job.id)).await
}

async fn check_status_before_submit(context: &mut CheckContext) -> CheckResult {
    let runner = context.create_runner().await?;
    runner.staging_dir().await?;
    assert_status_is_null(&runner, runner.new_job_id().await?).await
}

/// Treats an error as an empty result, unless it says that the method is unsupported.
fn default_on_error<T: Default>(response: Result<T>) -> CheckResult<T> {
    response.or_else(|error| {
        if is_unsupported(&error) { Err(CheckError::from(error)) } else { Ok(T::default()) }
    })
}

async fn check_kill(context: &mut CheckContext) -> CheckResult {
    let mut job = context.require_job(Fixture::Running).await?;
    default_on_error(job.runner.kill_job(make_unknown_id(job.id)).await)?;
    context.expect_stable_state(&mut job, JobState::Running).await
}

async fn check_counters(context: &mut CheckContext) -> CheckResult {
    let job = context.get_job(Fixture::Succeeded).await?;
    let id = make_unknown_id(job.id);
    let count =
        default_on_error(job.runner.counters(id).await)?.map_or(0, |counters| counters.len());
    ensure!(count == 0, "{id} was never submitted, yet it has {count} counters");
    Ok(())
}

async fn check_tasks(context: &mut CheckContext) -> CheckResult {
    let job = context.get_job(Fixture::Succeeded).await?;
    let (runner, id) = (&job.runner, make_unknown_id(job.id));
    let events = default_on_error(runner.task_events(id, 0, 10).await)?;
    ensure!(events.is_empty(), "{id} was never submitted, yet it has task events");
    let reports = default_on_error(runner.task_reports(id, TaskKind::Map).await)?;
    ensure!(reports.is_empty(), "{id} was never submitted, yet it has task reports");
    Ok(())
}
