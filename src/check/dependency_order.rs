//! `dependency-order`: a job starts only after all that it depends on succeeded.

use super::findings::Report;
use super::trace_index::TraceIndex;
use crate::hadoop::JobState;

pub(super) fn check(trace_index: &TraceIndex<'_>, report: &mut Report<'_>) {
    let dependencies = trace_index.evidence.dependencies;
    // For each client, the trace index at which one of its jobs first succeeded.
    let mut succeeded = vec![usize::MAX; dependencies.len()];
    for job in &trace_index.jobs {
        let first = job.client.and_then(|client| succeeded.get_mut(client as usize));
        if let (Some(first), Some((index, JobState::Succeeded))) = (first, job.end) {
            *first = index.min(*first);
        }
    }
    for job in &trace_index.jobs {
        for &dependency in
            job.client.and_then(|client| dependencies.get(client as usize)).into_iter().flatten()
        {
            report.mark_applicable();
            if succeeded.get(dependency as usize).is_none_or(|index| *index > job.accepted.0) {
                let (id, position) = (job.id(), dependency + 1);
                let message = format!(
                    "{id} started before job {position} of the scenario, which it depends on, had succeeded"
                );
                report.add_violation(message, job.evidence_indices());
            }
        }
    }
}
