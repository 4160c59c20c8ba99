//! Task reports, diagnostics, and ending attempts.

use super::events::{is_failure, require_events};
use crate::hadoop::{JobState, TaskAttemptId, TaskEventStatus, TaskId, TaskKind, TaskState};
use crate::verify::check::define_checks;
use crate::verify::context::CheckContext;
use crate::verify::intent::INPUTS;
use crate::verify::job_fixture::{Fixture, ObservedJob};
use crate::verify::result::{CheckResult, ensure, fail, is_blank, require_non_empty, stubbed};

define_checks! {
    optional "tasks/reports" => check_reports, "ClientProtocol.getTaskReports",
        "A job that succeeded has one complete report for each task of the kind asked for.";
    optional "tasks/reports-while-running" => check_reports_while_running, "ClientProtocol.getTaskReports",
        "A running job reports a map that runs, and none that is complete before it is.";
    optional "tasks/diagnostics" => check_diagnostics, "Job.printTaskEvents",
        "An attempt that failed says why.";
    optional "tasks/kill" => check_attempt_ends(false), "ClientProtocol.killTask",
        "A killed attempt ends, is not held against its task, and the job runs on.";
    optional "tasks/fail" => check_attempt_ends(true), "ClientProtocol.killTask",
        "An attempt that is told to fail ends as failed, and the job runs on.";
}

async fn check_reports(context: &mut CheckContext) -> CheckResult {
    let ObservedJob { runner, id, .. } = context.require_job(Fixture::Succeeded).await?;
    for (kind, count) in [(TaskKind::Map, INPUTS.len() as u32), (TaskKind::Reduce, 1)] {
        let mut reports = require_non_empty(runner.task_reports(id, kind).await?, "task_reports")?;
        reports.sort_by_key(|report| report.id);
        let expected = (0..count).map(|index| TaskId { job: id, kind, index });
        ensure!(
            reports.iter().map(|report| report.id).eq(expected),
            "these are not the reports of the job's {count} {kind:?} tasks"
        );
        for report in reports {
            let (task, state) = (report.id, report.state);
            ensure!(state == TaskState::Complete, "the job succeeded, but {task} is {state}");
        }
    }
    Ok(())
}

async fn check_reports_while_running(context: &mut CheckContext) -> CheckResult {
    let job = context.require_job(Fixture::Running).await?;
    let mut timer = context.start_poll_timer(context.env.limits.call_timeout);
    while timer.tick().await {
        let reports = job.runner.task_reports(job.id, TaskKind::Map).await?;
        let reports = require_non_empty(reports, "task_reports")?;
        if let Some(report) = reports.iter().find(|it| it.state == TaskState::Complete) {
            return fail(format!("{} waits to be killed, yet it is complete", report.id));
        } else if reports.iter().any(|report| report.state == TaskState::Running) {
            return Ok(());
        }
    }
    fail(format!("{} is RUNNING, but none of its maps is", job.id))
}

async fn check_diagnostics(context: &mut CheckContext) -> CheckResult {
    let (job, events) = require_events(context, Fixture::Failed).await?;
    let Some(event) = events.iter().find(|event| is_failure(event)) else {
        return stubbed("no event names a failed attempt to ask about");
    };
    let lines =
        require_non_empty(job.runner.task_diagnostics(event.attempt).await?, "task_diagnostics")?;
    ensure!(!lines.iter().all(|line| is_blank(line)), "{} has only blank lines", event.attempt);
    Ok(())
}

/// A running attempt, or the first attempt of the first map if the runner reports none.
async fn choose_attempt(context: &CheckContext, job: &ObservedJob) -> TaskAttemptId {
    let mut timer = context.start_poll_timer(context.env.limits.observation_period);
    while timer.tick().await {
        match job.find_running_attempt().await {
            Ok(Some(attempt)) => return attempt,
            Ok(None) => {}
            Err(_) => break,
        }
    }
    TaskAttemptId { task: TaskId { job: job.id, kind: TaskKind::Map, index: 0 }, number: 0 }
}

async fn check_attempt_ends(context: &mut CheckContext, as_failure: bool) -> CheckResult {
    let mut job = context.require_job(Fixture::Running).await?;
    let (runner, id, attempt) = (job.runner.clone(), job.id, choose_attempt(context, &job).await);
    let was_reported = job.find_running_attempt().await.is_ok_and(|running| running.is_some());
    if !runner.kill_task(attempt, as_failure).await? {
        return stubbed("kill_task returns false for an attempt that runs");
    }
    let mut timer = context.start_poll_timer(context.env.limits.call_timeout);
    while was_reported && job.find_running_attempt().await? == Some(attempt) {
        ensure!(timer.tick().await, "{attempt} is still running");
    }
    context.expect_stable_state(&mut job, JobState::Running).await?;
    // Hadoop has no event for an attempt that was killed before it got a container.
    let events = runner.task_events(id, 0, 1000).await.unwrap_or_default();
    match events.iter().find(|event| event.attempt == attempt) {
        Some(event)
            if is_failure(event) != as_failure || event.status == TaskEventStatus::Succeeded =>
        {
            fail(format!("{attempt} ended as {}", event.status))
        }
        None if !was_reported => stubbed("kill_task returns true, but nothing shows an effect"),
        _ => Ok(()),
    }
}
