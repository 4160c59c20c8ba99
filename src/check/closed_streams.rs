//! `closed-streams`: close is attempted on every stream whose create returned.

use super::findings::Report;
use super::trace_index::TraceIndex;
use crate::hadoop::Path;
use crate::trace::{Call, Outcome};

pub(super) fn check(trace_index: &TraceIndex<'_>, report: &mut Report<'_>) {
    let mut open = Vec::new();
    // A client that crashed or still waits has had no chance to close.
    for attempt in trace_index.attempts.iter().filter(|attempt| attempt.told.is_some()) {
        for &(index, record) in &attempt.calls {
            let stream =
                || (attempt.client, record.local, record.path.as_ref().map_or("", Path::path));
            match record.call {
                Call::FsCreate if record.outcome == Outcome::Ok => {
                    report.mark_applicable();
                    open.push((stream(), index, attempt.last_failed_call));
                }
                Call::FsClose => drop(
                    open.iter()
                        .rposition(|(other, ..)| *other == stream())
                        .map(|event_index| open.remove(event_index)),
                ),
                _ => {}
            }
        }
    }
    // Over the wire, a close that fails inside the client never arrives.
    open.retain(|(_, created, failed_call_index)| {
        !trace_index.evidence.has_external_client || *failed_call_index < Some(*created)
    });
    for ((.., path), created, failed_call_index) in open {
        report.add_violation(
            format!("{path} was created and never closed"),
            failed_call_index.into_iter().chain([created]),
        );
    }
}
