//! States and progress. Progress may fall: LocalJobRunner shows 100% after each map.

use crate::hadoop::{JobState, JobStatus};
use crate::verify::check::define_checks;
use crate::verify::context::CheckContext;
use crate::verify::job_fixture::{Fixture, ObservedJob};
use crate::verify::result::{CheckResult, ensure, is_blank, stubbed};

define_checks! {
    required "state/succeeds" => check_outcome(Fixture::Succeeded), "Job.isSuccessful",
        "A job that does its work ends SUCCEEDED.";
    required "state/fails" => check_outcome(Fixture::Failed), "Job.isSuccessful",
        "A job whose map always throws ends FAILED.";
    required "state/runs" => check_outcome(Fixture::Running), "Job.monitorAndPrintJob",
        "A job whose maps are at work is RUNNING, and stays so.";
    required "state/order" => check_order, "JobStatus.State",
        "States move only from PREP to RUNNING to a final one.";
    required "state/final-stays-final" => check_final_stays_final, "Job.waitForCompletion",
        "A final state never changes: the client asks again for its verdict.";
    required "state/names-its-job" => check_names_its_job, "Job.updateStatus",
        "Every status carries the id that was asked for: the client takes its id from there.";
    optional "state/failure-info" => check_failure_info, "JobStatus.getFailureInfo",
        "A failed job says why, and a job that succeeded does not give the same reason.";
    optional "state/times" => check_times, "JobStatus.getStartTime, getFinishTime",
        "A job that has ended has a start time, and a finish time that is not before it.";
    optional "state/from-another-runner" => check_from_another_runner, "Cluster.getJob",
        "Another runner gives the same state for the job.";
    required "progress/in-range" => check_in_range, "JobStatus.getMapProgress, getReduceProgress",
        "Progress lies between 0 and 1.";
    optional "progress/complete-on-success" => check_complete_on_success, "Job.monitorAndPrintJob",
        "A job that has succeeded is at 100% for maps and reduces.";
    optional "progress/incomplete-while-waiting" => check_incomplete_while_waiting, "Job.mapProgress",
        "A job whose maps have not ended is below 100%.";
}

async fn check_outcome(context: &mut CheckContext, fixture: Fixture) -> CheckResult {
    context.require_job(fixture).await.map(drop)
}

/// Applies `rule` to each finished job, and keeps only the calls of one that violates it.
async fn assert_for_finished_jobs(
    context: &mut CheckContext,
    rule: fn(&ObservedJob) -> CheckResult,
) -> CheckResult {
    for fixture in Fixture::ENDED {
        rule(&context.get_job(fixture).await?)?;
        context.call_log.truncate(0);
    }
    Ok(())
}

async fn check_order(context: &mut CheckContext) -> CheckResult {
    assert_for_finished_jobs(context, |job| {
        for pair in job.statuses.windows(2) {
            let (from, to) = (pair[0].state, pair[1].state);
            let is_legal = from == to || !from.is_final() && to != JobState::Prep;
            ensure!(is_legal, "{} goes from {from} to {to}", job.id);
        }
        Ok(())
    })
    .await
}

async fn check_final_stays_final(context: &mut CheckContext) -> CheckResult {
    for fixture in Fixture::ENDED {
        let mut job = context.get_job(fixture).await?;
        let ended = job.state();
        let stays = context.is_state_stable(&mut job).await?;
        ensure!(stays, "{} was {ended}, and is now {}", job.id, job.state());
        context.call_log.truncate(0);
    }
    Ok(())
}

async fn check_names_its_job(context: &mut CheckContext) -> CheckResult {
    assert_for_finished_jobs(context, |job| {
        for status in &job.statuses {
            ensure!(status.id == job.id, "a status of {} names {}", job.id, status.id);
        }
        Ok(())
    })
    .await
}

async fn check_failure_info(context: &mut CheckContext) -> CheckResult {
    let reason = context.require_job(Fixture::Failed).await?.last_status().failure_info.clone();
    if is_blank(&reason) {
        return stubbed(&format!("the failure info of a failed job is {reason:?}"));
    }
    let succeeded = context.require_job(Fixture::Succeeded).await?;
    ensure!(
        succeeded.last_status().failure_info != reason,
        "a job that succeeded also says {reason:?}"
    );
    Ok(())
}

async fn check_times(context: &mut CheckContext) -> CheckResult {
    let job = context.get_job(Fixture::Succeeded).await?;
    let (start, finish) = (job.last_status().start_time.0, job.last_status().finish_time.0);
    if start == 0 || finish == 0 {
        return stubbed(&format!("the start time is {start} and the finish time {finish}"));
    }
    ensure!(start <= finish, "{} finished at {finish}, before its start at {start}", job.id);
    Ok(())
}

async fn check_from_another_runner(context: &mut CheckContext) -> CheckResult {
    for fixture in [Fixture::Running, Fixture::Failed] {
        let job = context.get_job(fixture).await?;
        let Some(status) = context.create_runner().await?.job_status(job.id).await? else {
            return stubbed("only the runner that took a job knows it");
        };
        let (own, other) = (job.state(), status.state);
        ensure!(own == other, "{} is {own}, but {other} to another runner", job.id);
        context.call_log.truncate(0);
    }
    Ok(())
}

fn get_progress(status: &JobStatus) -> [(&'static str, f32); 2] {
    [("map", status.map_progress), ("reduce", status.reduce_progress)]
}

async fn check_in_range(context: &mut CheckContext) -> CheckResult {
    assert_for_finished_jobs(context, |job| {
        for (phase, fraction) in job.statuses.iter().flat_map(get_progress) {
            ensure!(
                (0.0..=1.0).contains(&fraction),
                "{} has a {phase} progress of {fraction}",
                job.id
            );
        }
        Ok(())
    })
    .await
}

/// A tolerance below the 1% steps in which the client prints progress.
const ROUNDING: f32 = 0.004;

/// Every status of the job that succeeded, if any shows progress.
async fn require_progress(context: &mut CheckContext) -> CheckResult<Vec<JobStatus>> {
    let statuses = context.require_job(Fixture::Succeeded).await?.statuses;
    if statuses.iter().flat_map(get_progress).all(|(_, fraction)| fraction == 0.0) {
        return stubbed("progress is always 0");
    }
    Ok(statuses)
}

async fn check_complete_on_success(context: &mut CheckContext) -> CheckResult {
    for (phase, fraction) in
        require_progress(context).await?.last().into_iter().flat_map(get_progress)
    {
        ensure!(
            fraction >= 1.0 - ROUNDING,
            "the job succeeded with a {phase} progress of {fraction}"
        );
    }
    Ok(())
}

async fn check_incomplete_while_waiting(context: &mut CheckContext) -> CheckResult {
    require_progress(context).await?;
    context.call_log.truncate(0);
    for (phase, fraction) in
        get_progress(context.require_job(Fixture::Running).await?.last_status())
    {
        ensure!(fraction < 1.0, "the {phase} progress is {fraction} while the maps wait");
    }
    Ok(())
}
