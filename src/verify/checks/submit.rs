//! Ids, staging and handing a job over.

use crate::hadoop::{JobId, Mode};
use crate::verify::Intent;
use crate::verify::check::define_checks;
use crate::verify::context::CheckContext;
use crate::verify::job_fixture::Fixture;
use crate::verify::monitor::MonitoredRunner;
use crate::verify::result::{CheckResult, ensure, fail, is_blank, stubbed};

define_checks! {
    required "ids/unique" => check_unique, "ClientProtocol.getNewJobID",
        "Never issues an id twice.";
    required "ids/unique-across-runners" => check_unique_across_runners, "JobSubmitter.submitJobInternal",
        "Two runners issue different ids: every Job makes a runner of its own.";
    required "ids/not-reused" => check_not_reused, "ClientProtocol.getNewJobID",
        "Does not issue the id of a job that has ended.";
    required "ids/well-formed" => check_well_formed, "JobID.forName",
        "An id reads back from its text, `job_<tracker>_<number>`.";
    required "staging/one-filesystem" => check_one_filesystem, "Cluster.getFileSystem",
        "The staging area is on the filesystem of the system directory.";
    required "staging/client-can-stage" => check_client_can_stage, "JobSubmitter.submitJobInternal",
        "Answers all that Hadoop's client asks before it submits, and gives it a writable staging area.";
    optional "staging/stays-private" => check_stays_private, "JobSubmissionFiles.JOB_DIR_PERMISSION",
        "A running job's directory keeps mode 700.";
    required "submit/answers-status" => check_answers_status, "JobSubmitter.submitJobInternal",
        "Answers with the status of that job; on null the client deletes the job directory.";
    required "submit/returns-early" => check_returns_early, "Job.submit",
        "Returns while the job is still to run or running.";
    required "submit/known-at-once" => check_known_at_once, "Job.updateStatus",
        "Knows the job as soon as the submission has returned.";
    optional "submit/describes-job" => check_describes_job, "JobStatus.getJobName, getUsername",
        "A status carries the job's name and user.";
    optional "submit/tracking-url" => check_tracking_url, "Job.getTrackingURL",
        "A status carries a URL to follow the job at.";
}

/// Requests `count` ids after the staging area, which is the client's order.
async fn issue_unique_ids(
    runner: &MonitoredRunner,
    count: usize,
    issued: &mut Vec<JobId>,
) -> CheckResult {
    runner.staging_dir().await?;
    for _ in 0..count {
        let id = runner.new_job_id().await?;
        ensure!(!issued.contains(&id), "{id} is issued twice");
        issued.push(id);
    }
    Ok(())
}

async fn check_unique(context: &mut CheckContext) -> CheckResult {
    issue_unique_ids(&context.create_runner().await?, 20, &mut Vec::new()).await
}

async fn check_unique_across_runners(context: &mut CheckContext) -> CheckResult {
    let (runners, mut issued) =
        ([context.create_runner().await?, context.create_runner().await?], Vec::new());
    for runner in &runners {
        issue_unique_ids(runner, 3, &mut issued).await?;
    }
    Ok(())
}

async fn check_not_reused(context: &mut CheckContext) -> CheckResult {
    let job = context.get_job(Fixture::Succeeded).await?;
    issue_unique_ids(&job.runner, 3, &mut vec![job.id]).await
}

async fn check_well_formed(context: &mut CheckContext) -> CheckResult {
    let id = context.create_runner().await?.new_job_id().await?;
    let text = id.to_text();
    ensure!(text.parse().ok() == Some(id), "`{text}` cannot be read back as an id");
    ensure!(!text.contains(['/', ':']), "`{text}` cannot be the name of a job directory");
    Ok(())
}

async fn check_one_filesystem(context: &mut CheckContext) -> CheckResult {
    let runner = context.create_runner().await?;
    let (system, area) = (runner.system_dir().await?, runner.staging_dir().await?);
    let root = |path| match context.get_file_system(path) {
        Ok(files) => Ok(files.root().clone()),
        Err(error) => fail(format!("a client cannot reach {path}: {error}")),
    };
    let (used, needed) = (root(&system)?, root(&area)?);
    ensure!(used == needed, "the client writes to {used}, but the staging area is on {needed}");
    Ok(())
}

async fn check_client_can_stage(context: &mut CheckContext) -> CheckResult {
    let runner = context.create_runner().await?;
    context.stage_job(&runner, Intent::Succeed).await.map(drop)
}

async fn check_stays_private(context: &mut CheckContext) -> CheckResult {
    let job = context.require_job(Fixture::Running).await?;
    let Some(dir) = context.get_file_status(&job.dir).await? else {
        return stubbed("it keeps no job directory while the job runs");
    };
    ensure!(dir.mode == Mode(0o700), "{} has mode {:?}", job.dir, dir.mode);
    Ok(())
}

async fn check_answers_status(context: &mut CheckContext) -> CheckResult {
    let job = context.get_job(Fixture::Succeeded).await?;
    let reported_id = job.statuses[0].id;
    ensure!(reported_id == job.id, "submit_job of {} returns the status of {reported_id}", job.id);
    Ok(())
}

async fn check_returns_early(context: &mut CheckContext) -> CheckResult {
    let state = context.get_job(Fixture::Running).await?.statuses[0].state;
    ensure!(!state.is_final(), "submit_job returns {state} for a job that waits to be killed");
    Ok(())
}

async fn check_known_at_once(context: &mut CheckContext) -> CheckResult {
    let job = context.get_job(Fixture::Running).await?;
    let reported_id = job.statuses[1].id;
    ensure!(
        reported_id == job.id,
        "the first job_status of {} returns the status of {reported_id}",
        job.id
    );
    Ok(())
}

async fn check_describes_job(context: &mut CheckContext) -> CheckResult {
    let job = context.get_job(Fixture::Running).await?;
    let about = &job.last_status().about;
    let (name, user) = (Intent::Wait.job_name(), &context.env.session.user.name);
    for (message, actual, expected) in [("name", &about.name, &name), ("user", &about.user, user)] {
        ensure!(
            is_blank(actual) || actual == expected,
            "the job's {message} is {expected:?}, not {actual:?}"
        );
    }
    if is_blank(&about.name) || is_blank(&about.user) {
        return stubbed("the status lacks the name or the user");
    }
    Ok(())
}

async fn check_tracking_url(context: &mut CheckContext) -> CheckResult {
    let job = context.get_job(Fixture::Running).await?;
    let url = &job.last_status().about.tracking_url;
    if is_blank(url) {
        return stubbed("the status has no tracking URL");
    }
    // A master's own report leaves out the scheme.
    let is_url = url.contains([':', '/']) && !url.contains(char::is_whitespace);
    ensure!(is_url, "{url:?} is no URL");
    Ok(())
}
