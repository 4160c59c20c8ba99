//! `cause-preserved`: a failure while cleaning up does not hide the one that ended the attempt.

use super::findings::Report;
use super::trace_index::{Attempt, Indexed, TraceIndex, includes_cause};
use crate::hadoop::Error;

pub(super) fn check(trace_index: &TraceIndex<'_>, report: &mut Report<'_>) {
    for attempt in trace_index.attempts.iter().filter(|attempt| !attempt.superseded) {
        let Some((told_at, Some(seen))) = attempt.told.map(|(index, told)| (index, &told.error))
        else {
            continue;
        };
        let Some((failed_at, cause)) =
            attempt.failure.or_else(|| find_failure_before_cleanup(attempt))
        else {
            continue;
        };
        report.mark_applicable();
        if !includes_cause(seen, cause) {
            let failed_call =
                attempt.calls.iter().rfind(|(_, record)| record.error() == Some(cause));
            let evidence_indices = [failed_at, told_at].into_iter().chain(attempt.last_failed_call);
            report.add_violation(
                format!("the attempt ended with \"{cause}\", but the caller saw only \"{seen}\""),
                evidence_indices.chain(failed_call.map(|(index, _)| *index)),
            );
        }
    }
}

/// For a client that emits no `AttemptFailed`: the error of the call before its clean-up, if any.
fn find_failure_before_cleanup<'a>(attempt: &Attempt<'a>) -> Option<Indexed<&'a Error>> {
    let (clean_up, _) = attempt.deletes().next().filter(|_| !attempt.submitted)?;
    let (index, record) = attempt.calls.iter().rfind(|(index, _)| *index < clean_up)?;
    Some((*index, record.error()?))
}
