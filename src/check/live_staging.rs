//! `live-staging`: a job directory is left alone while its application is alive.

use std::collections::BTreeMap;

use super::findings::Report;
use super::trace_index::TraceIndex;
use crate::hadoop::Path;
use crate::trace::Effect;

pub(super) fn check(trace_index: &TraceIndex<'_>, report: &mut Report<'_>) {
    // Directories of jobs accepted so far and not yet reported, by disk and path.
    let mut dirs = BTreeMap::new();
    let mut jobs = trace_index.jobs.iter().peekable();
    if trace_index.jobs.iter().any(|job| job.accepted.1.dir.is_some()) {
        report.mark_applicable();
    }
    for &(index, record) in &trace_index.changes {
        while let Some(job) = jobs.next_if(|job| job.accepted.0 < index) {
            dirs.extend(
                job.accepted
                    .1
                    .dir
                    .iter()
                    .map(|dir| ((dir.scheme() == Some("file"), dir.path()), job)),
            );
        }
        let (Some(path), false) = (record.path.as_ref().map(Path::path), dirs.is_empty()) else {
            continue;
        };
        let (target, removes_children) = match &record.effect {
            Effect::Moved(to) => (Some(to.path()), true),
            effect => (None, *effect == Effect::Deleted),
        };

        let mut touched = Vec::new();
        for changed in [path].into_iter().chain(target) {
            // Job directories do not nest, so only the nearest key at or before a path can hold it.
            let before = dirs.range(..=(record.local, changed)).next_back().map(|(key, _)| *key);
            touched.extend(
                before.filter(|(local, dir)| *local == record.local && is_within(changed, dir)),
            );
        }
        if removes_children {
            let after = dirs.range((record.local, path)..).map(|(key, _)| *key);
            let same_start =
                after.take_while(|(local, dir)| *local == record.local && dir.starts_with(path));
            touched.extend(same_start.filter(|(_, dir)| is_within(dir, path)));
        }
        for key in touched {
            if let Some(job) = dirs.remove(&key).filter(|job| job.is_alive_at(index)) {
                let verb = if removes_children { "removed" } else { "changed" };
                let message =
                    format!("{path} was {verb} while {} was alive and needed it", job.id());
                report.add_violation(message, job.evidence_indices().chain([index]));
            }
        }
    }
}

fn is_within(path: &str, dir: &str) -> bool {
    path.strip_prefix(dir)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('/') || dir == "/")
}
