//! `single-run`: one logical job never has two applications alive or succeeded.

use super::findings::Report;
use super::trace_index::{Job, TraceIndex};
use crate::hadoop::Map;

/// The key under which two applications are the same logical job: user, name and output directory.
pub(super) fn get_logical_job_key<'a>(job: &Job<'a>) -> (&'a str, &'a str, Option<&'a str>) {
    let accepted = job.accepted.1;
    let output = accepted
        .conf
        .as_ref()
        .and_then(|conf| conf.raw("mapreduce.output.fileoutputformat.outputdir"));
    (&accepted.about.user, &accepted.about.name, output)
}

pub(super) fn check(trace_index: &TraceIndex<'_>, report: &mut Report<'_>) {
    if !trace_index.jobs.is_empty() {
        report.mark_applicable();
    }
    if trace_index.jobs.len() < 2 {
        return;
    }
    let mut earlier: Map<_, Vec<&Job<'_>>> = Map::default();
    for job in &trace_index.jobs {
        let (event_index, duplicates) =
            (job.accepted.0, earlier.entry(get_logical_job_key(job)).or_default());
        duplicates
            .retain(|other| other.is_alive_at(event_index) || other.succeeded_before(event_index));
        if let Some(other) = duplicates.iter().find(|other| other.id() != job.id()) {
            let state =
                if other.is_alive_at(event_index) { "was still alive" } else { "had succeeded" };
            let (name, first, second) = (&job.accepted.1.about.name, other.id(), job.id());
            let message =
                format!("the job \"{name}\" was submitted again as {second} when {first} {state}");
            report.add_violation(message, other.evidence_indices().chain(job.evidence_indices()));
        }
        // The oldest and the newest job suffice as evidence for any later duplicate.
        duplicates.truncate(1);
        duplicates.push(job);
    }
}
