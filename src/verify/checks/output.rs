//! What jobs leave in their output directories.

use crate::verify::check::define_checks;
use crate::verify::context::CheckContext;
use crate::verify::intent::WORD_COUNTS;
use crate::verify::job_fixture::{Fixture, ObservedJob};
use crate::verify::result::{CheckResult, ensure, stubbed};

define_checks! {
    optional "output/committed" => check_committed, "FileOutputCommitter.commitJob",
        "A job that succeeded has the right word counts and _SUCCESS, and no _temporary.";
    optional "output/not-committed" => check_not_committed, "FileOutputCommitter.abortJob",
        "A job that failed or was killed has no _SUCCESS.";
}

/// The job that succeeded; the check is stubbed if the runner wrote no output for it.
pub(super) async fn require_output(context: &mut CheckContext) -> CheckResult<ObservedJob> {
    let job = context.require_job(Fixture::Succeeded).await?;
    match context.exists(&job.output).await? {
        true => Ok(job),
        false => stubbed("the runner writes no output, so it does not execute jobs"),
    }
}

/// Fails unless the output is that of a word count that succeeded.
pub(super) async fn assert_output_complete(
    context: &CheckContext,
    job: &ObservedJob,
) -> CheckResult {
    let (id, files) = (job.id, context.get_file_system(&job.output)?);
    let marker = job.output.child("_SUCCESS");
    ensure!(context.exists(&marker).await?, "{id} succeeded, but there is no {marker}");
    let mut text = String::new();
    for file in files.list(&job.output, false).await? {
        if !file.is_dir && !file.path.name().starts_with(['_', '.']) {
            ensure!(file.size < 1 << 16, "{id} wrote {} bytes to {}", file.size, file.path);
            text += &String::from_utf8_lossy(&files.open(&file.path).await?.to_bytes()?);
        }
    }
    let mut lines: Vec<_> = text.lines().collect();
    lines.sort_unstable();
    ensure!(WORD_COUNTS.lines().eq(lines), "{id} succeeded with {text:?}, not {WORD_COUNTS:?}");
    Ok(())
}

async fn check_committed(context: &mut CheckContext) -> CheckResult {
    let job = require_output(context).await?;
    assert_output_complete(context, &job).await?;
    let pending = job.output.child("_temporary");
    ensure!(!context.exists(&pending).await?, "{pending} is left");
    Ok(())
}

async fn check_not_committed(context: &mut CheckContext) -> CheckResult {
    require_output(context).await?;
    for fixture in [Fixture::Failed, Fixture::Killed] {
        context.call_log.truncate(0);
        let job = context.require_job(fixture).await?;
        let (marker, state) = (job.output.child("_SUCCESS"), job.state());
        ensure!(!context.exists(&marker).await?, "the job is {state}, yet {marker} exists");
    }
    Ok(())
}
