//! Task completion events.

use crate::hadoop::{TaskEvent, TaskEventStatus, TaskKind};
use crate::verify::check::define_checks;
use crate::verify::context::CheckContext;
use crate::verify::intent::INPUTS;
use crate::verify::job_fixture::{Fixture, ObservedJob};
use crate::verify::result::{CheckResult, ensure, require_non_empty};

define_checks! {
    optional "events/every-task" => check_every_task, "ClientProtocol.getTaskCompletionEvents",
        "A job that succeeded has a SUCCEEDED event for each of its tasks, and none of other jobs.";
    optional "events/paging" => check_paging, "Job.monitorAndPrintJob",
        "Pages start at the event asked for, hold at most as many as asked for, and join up.";
    optional "events/past-the-end" => check_past_the_end, "Job.monitorAndPrintJob",
        "A page that starts at or after the last event is empty.";
    optional "events/failed-attempts" => check_failed_attempts, "Job.printTaskEvents",
        "A job that failed has an event for an attempt that failed.";
}

const MAX_EVENTS: u32 = 1000;

pub(super) async fn require_events(
    context: &mut CheckContext,
    fixture: Fixture,
) -> CheckResult<(ObservedJob, Vec<TaskEvent>)> {
    let job = context.require_job(fixture).await?;
    let events =
        require_non_empty(job.runner.task_events(job.id, 0, MAX_EVENTS).await?, "task_events")?;
    Ok((job, events))
}

pub(super) fn is_failure(event: &TaskEvent) -> bool {
    matches!(event.status, TaskEventStatus::Failed | TaskEventStatus::TipFailed)
}

async fn check_every_task(context: &mut CheckContext) -> CheckResult {
    let (job, events) = require_events(context, Fixture::Succeeded).await?;
    for TaskEvent { attempt, .. } in &events {
        ensure!(attempt.task.job == job.id, "{} has an event of {attempt}", job.id);
    }
    for (kind, tasks) in [(TaskKind::Map, INPUTS.len()), (TaskKind::Reduce, 1)] {
        for index in 0..tasks as u32 {
            let is_task_success = |event: &TaskEvent| {
                let task = event.attempt.task;
                (task.kind, task.index, event.status) == (kind, index, TaskEventStatus::Succeeded)
            };
            ensure!(events.iter().any(is_task_success), "{kind:?} {index} has no SUCCEEDED event");
        }
    }
    Ok(())
}

async fn check_paging(context: &mut CheckContext) -> CheckResult {
    let (job, all) = require_events(context, Fixture::Succeeded).await?;
    let key = |event: &TaskEvent| (event.attempt, event.status);
    for size in [1, 3] {
        for (expected, from) in all.chunks(size).zip((0..).step_by(size)).take(8) {
            let page = job.runner.task_events(job.id, from, size as u32).await?;
            ensure!(
                page.iter().map(key).eq(expected.iter().map(key)),
                "the page of {size} from event {from} is not that part of the whole list"
            );
        }
    }
    Ok(())
}

async fn check_past_the_end(context: &mut CheckContext) -> CheckResult {
    let (job, all) = require_events(context, Fixture::Succeeded).await?;
    let count = all.len() as u32;
    for from in [count, count + 50] {
        let page = job.runner.task_events(job.id, from, 10).await?;
        ensure!(page.is_empty(), "there are {count} events, yet some start at number {from}");
    }
    Ok(())
}

async fn check_failed_attempts(context: &mut CheckContext) -> CheckResult {
    let (job, events) = require_events(context, Fixture::Failed).await?;
    ensure!(events.iter().any(is_failure), "{} failed, but none of its attempts did", job.id);
    Ok(())
}
