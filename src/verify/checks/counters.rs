//! Counters.

use std::sync::Arc;

use crate::hadoop::{Counters, TaskCounter};
use crate::verify::check::define_checks;
use crate::verify::context::CheckContext;
use crate::verify::intent::INPUT_LINES;
use crate::verify::job_fixture::{Fixture, ObservedJob};
use crate::verify::result::{CheckResult, ensure, stubbed};

define_checks! {
    optional "counters/input-records" => check_input_records, "TaskCounter.MAP_INPUT_RECORDS",
        "A job that succeeded has counted each line of its input once.";
    optional "counters/stay-final" => check_stay_final, "ClientProtocol.getJobCounters",
        "The counters of a job that has ended no longer change.";
    optional "counters/in-any-state" => check_in_any_state, "Job.monitorAndPrintJob",
        "Asking a running, failed or killed job for counters does not throw: the client always asks.";
}

async fn require_counters(context: &mut CheckContext) -> CheckResult<(ObservedJob, Arc<Counters>)> {
    let job = context.require_job(Fixture::Succeeded).await?;
    match job.runner.counters(job.id).await? {
        Some(counters) if !counters.is_empty() => Ok((job, counters)),
        _ => stubbed("a job that succeeded has no counters"),
    }
}

async fn check_input_records(context: &mut CheckContext) -> CheckResult {
    let Some(count) = require_counters(context).await?.1.task(TaskCounter::MapInputRecords) else {
        return stubbed("there is no MAP_INPUT_RECORDS counter");
    };
    ensure!(count == INPUT_LINES, "MAP_INPUT_RECORDS is {count}, for {INPUT_LINES} lines");
    Ok(())
}

async fn check_stay_final(context: &mut CheckContext) -> CheckResult {
    let (mut job, before) = require_counters(context).await?;
    context.is_state_stable(&mut job).await?;
    let after = job.runner.counters(job.id).await?.unwrap_or_default();
    for group in before.groups() {
        for counter in group.counters {
            let (name, old_value, new_value) =
                (&counter.name, counter.value, after.get(&group.name, &counter.name));
            let new_value = new_value.map_or("gone".into(), |value| value.to_string());
            ensure!(
                new_value == old_value.to_string(),
                "{name} was {old_value}, and is now {new_value}"
            );
        }
    }
    Ok(())
}

async fn check_in_any_state(context: &mut CheckContext) -> CheckResult {
    for fixture in [Fixture::Running, Fixture::Failed, Fixture::Killed] {
        let job = context.get_job(fixture).await?;
        job.runner.counters(job.id).await?;
        context.call_log.truncate(0);
    }
    require_counters(context).await.map(drop)
}
