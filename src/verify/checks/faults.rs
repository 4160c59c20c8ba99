//! Filesystem faults.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::SplitMix64;

use super::output::{assert_output_complete, require_output};
use crate::fault::{ActorFilter, Fault};
use crate::hadoop::JobState;
use crate::trace::{Call, Service};
use crate::units::SimDuration;
use crate::verify::Intent;
use crate::verify::check::define_checks;
use crate::verify::context::{CheckContext, StagedJob};
use crate::verify::job_fixture::ObservedJob;
use crate::verify::monitor::MonitoredRunner;
use crate::verify::result::{CheckResult, fail};

define_checks! {
    optional "faults/job-directory-gone" => check_damaged(Damage::JobDirectory), "YARNRunner.submitJob",
        "A job whose directory is gone is refused, or fails.";
    optional "faults/splits-gone" => check_damaged(Damage::Splits), "SplitMetaInfoReader.readSplitMetaInfo",
        "A job whose split files are gone is refused, or fails.";
    optional "faults/input-gone" => check_damaged(Damage::Input), "LineRecordReader.initialize",
        "A job whose input was deleted after it was staged is refused, or fails.";
    optional "faults/output-blocked" => check_damaged(Damage::Output), "FileOutputCommitter.setupJob",
        "A job whose output directory cannot be made is refused, or fails.";
    optional "faults/seeded" => check_seeded, "Job.waitForCompletion",
        "Whichever file call fails, the job ends, and succeeds only with its whole output.";
    optional "faults/next-job-runs" => check_next_job_runs, "JobClient.submitJob",
        "After a job has hit a fault, the same runner runs the next one.";
}

#[derive(Clone, Copy)]
enum Damage {
    JobDirectory,
    Splits,
    Input,
    Output,
}

impl Damage {
    const ALL: [Self; 4] = [Self::JobDirectory, Self::Splits, Self::Input, Self::Output];

    async fn apply(self, context: &CheckContext, staged: &StagedJob) -> CheckResult {
        let dir = &staged.submission.dir;
        match self {
            Self::JobDirectory => context.delete_path(dir).await?,
            Self::Splits => {
                context.delete_path(&dir.child("job.split")).await?;
                context.delete_path(&dir.child("job.splitmetainfo")).await?;
            }
            Self::Input => context.delete_path(&staged.input).await?,
            Self::Output => {
                context.call_log.record(format!("the kit puts a file at {}", staged.output));
                context.write_file(&staged.output, "in the way\n").await?;
            }
        }
        Ok(())
    }
}

/// Submits a job that may hit a fault, and waits for its end. `None` means that it was refused.
async fn submit_and_wait(
    context: &mut CheckContext,
    staged: StagedJob,
) -> CheckResult<Option<ObservedJob>> {
    let Ok(mut job) = context.submit_job(staged).await else { return Ok(None) };
    let (limit, mut has_thrown) = (context.env.limits.job_timeout, false);
    let mut timer = context.start_poll_timer(limit);
    while timer.tick().await && context.call_log.fatal_error().is_none() {
        // The call that hits the fault may throw, but two consecutive calls must not.
        match job.poll_state().await {
            Ok(state) if state.is_final() => return Ok(Some(job)),
            Ok(_) => has_thrown = false,
            Err(error) if has_thrown => return Err(error),
            Err(_) => has_thrown = true,
        }
    }
    fail(format!("{} is still {} after {}", job.id, job.state(), SimDuration(limit)))
}

async fn run_damaged_job(
    context: &mut CheckContext,
    runner: &MonitoredRunner,
    damage: Damage,
) -> CheckResult {
    let staged = context.stage_job(runner, Intent::Succeed).await?;
    damage.apply(context, &staged).await?;
    let Some(job) = submit_and_wait(context, staged).await? else { return Ok(()) };
    match (job.state(), damage) {
        // A runner may not need the staged files, but it needs the input and the output directory.
        (JobState::Succeeded, Damage::JobDirectory | Damage::Splits) => {
            assert_output_complete(context, &job).await
        }
        _ => job.expect_state(JobState::Failed),
    }
}

/// Creates a runner; the check is stubbed if the runner does not execute jobs.
async fn create_executing_runner(context: &mut CheckContext) -> CheckResult<MonitoredRunner> {
    require_output(context).await?;
    context.call_log.truncate(0);
    context.create_runner().await
}

async fn check_damaged(context: &mut CheckContext, damage: Damage) -> CheckResult {
    let runner = create_executing_runner(context).await?;
    run_damaged_job(context, &runner, damage).await
}

/// The calls on the cluster's files that one job makes when nothing goes wrong.
async fn record_file_calls(
    context: &mut CheckContext,
    runner: &MonitoredRunner,
) -> CheckResult<Vec<(ActorFilter, Call)>> {
    let staged = context.stage_job(runner, Intent::Succeed).await?;
    let first = context.env.with_cluster(|cluster| cluster.trace().events.len());
    let mut job = context.submit_job(staged).await?;
    context.wait_until_finished(&mut job).await?;
    Ok(context.env.with_cluster(|cluster| {
        let calls = cluster.trace().events[first..].iter();
        let calls =
            calls.filter_map(|event| Some((ActorFilter::of(event.actor)?, event.call()?.call)));
        calls.filter(|(_, call)| call.service() == Service::FileSystem).collect()
    }))
}

async fn check_seeded(context: &mut CheckContext) -> CheckResult {
    let runner = create_executing_runner(context).await?;
    let calls = record_file_calls(context, &runner).await?;
    let mut rng = SplitMix64::seed_from_u64(context.env.seed);
    let mut indices: Vec<usize> = Vec::new();
    for _ in 0..context.env.limits.fault_rounds {
        context.call_log.truncate(0);
        if indices.is_empty() {
            indices.extend(0..calls.len());
        }
        if indices.is_empty() {
            // Calls on the real disk cannot be intercepted, so the files themselves are damaged.
            let damage = Damage::ALL.choose(&mut rng).expect("there are some");
            run_damaged_job(context, &runner, *damage).await?;
            continue;
        }
        let index = indices.swap_remove(rng.random_range(0..indices.len() as u32) as usize);
        let (by, call) = calls[index];
        let nth = calls[..=index].iter().filter(|it| **it == (by, call)).count() as u32;
        let trigger = Fault::on(call).by(by).nth(nth);
        let fault = if rng.random() { trigger.error() } else { trigger.lose_reply() };

        let staged = context.stage_job(&runner, Intent::Succeed).await?;
        context.call_log.record(format!("the kit sets the fault `{fault}`"));
        let rule = context.env.with_cluster(|cluster| cluster.add_fault(fault));
        let job = submit_and_wait(context, staged).await;
        context.env.with_cluster(|cluster| cluster.remove_fault(rule));
        match job? {
            Some(job) if job.state() == JobState::Succeeded => {
                assert_output_complete(context, &job).await?;
            }
            Some(job) => job.expect_state(JobState::Failed)?,
            None => {}
        }
    }
    Ok(())
}

async fn check_next_job_runs(context: &mut CheckContext) -> CheckResult {
    let runner = create_executing_runner(context).await?;
    let staged = context.stage_job(&runner, Intent::Succeed).await?;
    Damage::Input.apply(context, &staged).await?;
    submit_and_wait(context, staged).await?;
    let mut next = context.start_job(&runner, Intent::Succeed).await?;
    context.wait_until_finished(&mut next).await?;
    next.expect_state(JobState::Succeeded)
}
