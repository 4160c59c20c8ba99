//! `no-orphan`: no application is alive when its caller is told failure.

use super::findings::Report;
use super::trace_index::TraceIndex;
use crate::trace::Verdict;

pub(super) fn check(trace_index: &TraceIndex<'_>, report: &mut Report<'_>) {
    for attempt in &trace_index.attempts {
        let Some((told_at, told)) = attempt.told else { continue };
        report.mark_applicable();
        let alive = trace_index.get_job(attempt).filter(|job| job.is_alive_at(told_at));
        if let Some(job) = alive.filter(|_| told.verdict == Verdict::Failure) {
            let message = format!("{} was alive when its caller was told failure", job.id());
            report.add_violation(
                message,
                job.evidence_indices().chain(attempt.last_failed_call).chain([told_at]),
            );
        }
    }
}
