//! Finding circular dependencies, in linear time and without recursion.

use super::{ControlledJob, JobKey};

/// Finds a cycle among the jobs reachable from `roots`. Each job of the result depends on the next,
/// and the last on the first.
pub(crate) fn find<I: Iterator<Item = usize>>(
    count: usize,
    roots: impl Iterator<Item = usize>,
    after: impl Fn(usize) -> I,
) -> Option<Vec<usize>> {
    #[derive(Clone, Copy, PartialEq)]
    enum Mark {
        Unvisited,
        OnPath,
        Acyclic,
    }
    let mut marks = vec![Mark::Unvisited; count];
    let mut path = Vec::new();
    for root in roots {
        if marks[root] == Mark::Unvisited {
            marks[root] = Mark::OnPath;
            path.push((root, after(root)));
        }
        while let Some((job, rest)) = path.last_mut() {
            let Some(next) = rest.next() else {
                marks[*job] = Mark::Acyclic;
                path.pop();
                continue;
            };
            match marks[next] {
                Mark::Acyclic => {}
                Mark::OnPath => {
                    let on_path = path.iter().map(|(job, _)| *job);
                    return Some(on_path.skip_while(|job| *job != next).collect());
                }
                Mark::Unvisited => {
                    marks[next] = Mark::OnPath;
                    path.push((next, after(next)));
                }
            }
        }
    }
    None
}

/// The job that Hadoop's log names, which need not be on the cycle. Hadoop repeatedly removes the
/// jobs that have no dependents, and names the first unvisited job that has dependencies.
pub(super) fn find_reported_job(jobs: &[ControlledJob], added: &[JobKey]) -> Option<JobKey> {
    let mut waiters = vec![0_usize; jobs.len()];
    for dependency in added.iter().flat_map(|job| &jobs[job.0].after) {
        waiters[dependency.0] += 1;
    }
    let mut is_reached = Vec::from_iter(waiters.iter().map(|count| *count == 0));
    let mut removable = Vec::from_iter(added.iter().filter(|job| is_reached[job.0]));
    while let Some(job) = removable.pop() {
        for dependency in &jobs[job.0].after {
            is_reached[dependency.0] = true;
            let Some(remaining) = waiters[dependency.0].checked_sub(1) else { continue };
            waiters[dependency.0] = remaining;
            removable.extend((remaining == 0).then_some(dependency));
        }
    }
    added.iter().copied().find(|job| !is_reached[job.0] && !jobs[job.0].after.is_empty())
}
