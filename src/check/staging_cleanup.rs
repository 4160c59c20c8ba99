//! `staging-cleanup`: no job directory outlives its submission or its job.

use super::findings::Report;
use super::trace_index::{Attempt, TraceIndex, includes_cause, is_persistent_failure};
use crate::hadoop::{Path, preserves_job_directory};
use crate::trace::{ReportedOutcome, Verdict};

pub(super) fn check(trace_index: &TraceIndex<'_>, report: &mut Report<'_>) {
    for attempt in &trace_index.attempts {
        // A client that crashed or is still waiting has reported no verdict, so it is not checked.
        let (Some((mkdirs_index, mkdirs)), Some(dir), Some((told_at, told))) =
            (attempt.mkdirs_call, attempt.dir(), attempt.told)
        else {
            continue;
        };
        let job = trace_index.get_job(attempt);
        if job.is_some_and(|job| job.end.is_none()) || attempt.asked_to_kill {
            continue;
        }
        report.mark_applicable();
        let conf = job.and_then(|job| job.accepted.1.conf.as_deref());
        if conf.is_some_and(|conf| preserves_job_directory(conf).unwrap_or(true)) {
            continue;
        }
        if !trace_index.path_exists(dir, mkdirs.local) || is_allowed_leak(attempt, dir, told) {
            continue;
        }
        let end = job.and_then(|job| Some((job.id(), job.end?)));
        let since = end.map_or("its submission failed".into(), |(id, (_, state))| {
            format!("{id} ended as {state}")
        });
        let failed_call_index =
            attempt.deletes().next_back().map(|(index, _)| index).or(attempt.last_failed_call);
        let evidence_indices = [mkdirs_index, end.map_or(told_at, |(_, (index, _))| index)]
            .into_iter()
            .chain(failed_call_index);
        report.add_violation(format!("{} remains after {since}", dir.path()), evidence_indices);
    }
}

/// Whether the directory could not be deleted, and the caller received both its path and the
/// original error.
fn is_allowed_leak(attempt: &Attempt<'_>, dir: &Path, told: &ReportedOutcome) -> bool {
    let delete_would_fail =
        attempt.deletes().next_back().is_some_and(|(_, delete)| is_persistent_failure(delete));
    let errors = || told.error.iter().chain(&told.leftover).chain(attempt.cleanup_error);
    (delete_would_fail || told.verdict == Verdict::Unknown)
        && errors().any(|error| error.mentions(dir.path()))
        && attempt
            .failure
            .is_none_or(|(_, cause)| errors().any(|error| includes_cause(error, cause)))
}
