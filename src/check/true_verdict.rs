//! `true-verdict`: after a successful submit, the caller is told what the cluster knows.

use super::findings::Report;
use super::single_run;
use super::trace_index::{Attempt, Job, TraceIndex};
use crate::hadoop::{JobState, Map, Set};
use crate::trace::{ReportedOutcome, Verdict};

pub(super) fn check(trace_index: &TraceIndex<'_>, report: &mut Report<'_>) {
    // One verdict may cover several attempts. They are visited in reverse, so that only each job's
    // last attempt counts.
    let mut checked_jobs = Set::default();
    let mut has_failure: Map<usize, bool> = Map::default();
    for attempt in trace_index.attempts.iter().filter(|attempt| attempt.superseded).rev() {
        let (Some((told_at, _)), Some(job)) = (attempt.told, trace_index.get_job(attempt)) else {
            continue;
        };
        *has_failure.entry(told_at).or_default() |= !job.succeeded_before(usize::MAX);
    }
    for attempt in trace_index.attempts.iter().rev() {
        let Some((told_at, told)) = attempt.told else { continue };
        let job = trace_index.get_job(attempt);
        if told.verdict == Verdict::Success
            && job.is_none()
            && attempt.start.is_some()
            && !attempt.superseded
        {
            let has_earlier_success = trace_index
                .jobs
                .iter()
                .any(|job| job.client == Some(attempt.client) && job.succeeded_before(told_at));
            if !has_earlier_success {
                report.add_violation(
                    "the caller was told success, but no runner took its job".into(),
                    [told_at],
                );
            }
        }
        let Some(job) = job.filter(|_| attempt.submitted && told.verdict != Verdict::Submitted)
        else {
            continue;
        };
        let is_last_attempt = trace_index.attempts.len() == 1
            || checked_jobs.insert((told_at, single_run::get_logical_job_key(job)));
        let verdict_applies = match told.verdict {
            Verdict::Success => is_last_attempt,
            _ => !attempt.superseded && has_failure.get(&told_at) != Some(&true),
        };
        if !verdict_applies {
            continue;
        }
        report.mark_applicable();
        if let Some(problem) = find_violation(attempt, job, told_at, told) {
            let end = job.end.map(|(index, _)| index);
            report.add_violation(
                problem,
                job.evidence_indices().chain(attempt.last_failed_call).chain(end).chain([told_at]),
            );
        }
    }
}

fn find_violation(
    attempt: &Attempt<'_>,
    job: &Job<'_>,
    told_at: usize,
    told: &ReportedOutcome,
) -> Option<String> {
    let (id, end) = (job.id(), job.end.map(|(_, state)| state));
    match told.verdict {
        Verdict::Success if job.is_alive_at(told_at) => {
            Some(format!("the caller was told success before {id} had ended"))
        }
        Verdict::Success => {
            let state = end.filter(|state| *state != JobState::Succeeded)?;
            Some(format!("the caller was told success, but {id} ended as {state}"))
        }
        Verdict::Failure if end == Some(JobState::Succeeded) => {
            Some(format!("the caller was told failure, but {id} succeeded"))
        }
        Verdict::Unknown
            if !told.error.as_ref().is_some_and(|error| error.mentions(&id.to_text())) =>
        {
            Some(format!("the caller was told that the outcome is unknown, without the id {id}"))
        }
        Verdict::Unknown
            if attempt.persistent_status_failure.is_none()
                && job.forgotten.is_none_or(|event_index| event_index > told_at) =>
        {
            Some(format!(
                "the caller was told that the outcome is unknown, but the cluster could tell of {id}"
            ))
        }
        _ => None,
    }
}
