//! `bounded-wait`: the run ends before its deadline.

use super::findings::Report;
use super::trace_index::TraceIndex;
use crate::hadoop::Map;
use crate::trace::EventKind;

pub(super) fn check(trace_index: &TraceIndex<'_>, report: &mut Report<'_>) {
    report.mark_applicable();
    if trace_index.overdue.is_empty() {
        return;
    }
    let last_calls: Map<_, _> =
        trace_index.evidence.trace.calls().map(|(index, event, _)| (event.actor, index)).collect();
    for &index in &trace_index.overdue {
        let overdue = trace_index.event(index);
        let EventKind::Overdue(reason) = &overdue.kind else { continue };
        let last_call = last_calls.get(&overdue.actor).copied();
        report.add_violation(reason.to_string(), last_call.into_iter().chain([index]));
    }
}
