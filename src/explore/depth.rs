//! The exhaustive search: every schedule up to a maximum length, the shorter ones first.
//!
//! Each level walks the tree from the top again. That repeats a small share of the runs, and in
//! return nothing is stored and the size of a level is known before it starts.

use super::fault_matrix::{affects_call_site, supports_from};
use super::settings::SearchContext;
use super::statistics::{Pruned, SearchStatistics};
use super::worker_pool::{Worker, WorkerPool};
use super::{Error, Stage, Subject, sites};
use crate::{Fault, FaultKind, Run};

pub(super) fn search<S: Subject>(
    pool: &WorkerPool<'_, S>,
    mut first_worker: Worker<'_, S>,
    context: SearchContext<'_>,
    max_depth: u32,
) -> Result<SearchStatistics, Error> {
    let mut total = SearchStatistics::default();
    total.get_level_mut(0).schedules = context.shard.count_owned(1);
    let Some(root) = first_worker.run(context.settings.seed, &[])? else { return Ok(total) };
    let mut pruned = Pruned::default();
    let first_faults =
        if max_depth > 0 { list_next_faults(&root, &[], context, &mut pruned) } else { Vec::new() };
    if context.shard.count_owned(1) > 0 {
        total.record_run(&root, &[], 0);
        total.record_violations(&root, &[], &[], &mut Vec::new());
        total.pruned = pruned;
    }
    let owned = context.shard.count_owned(first_faults.len() as u64);
    if max_depth > 0 {
        total.get_level_mut(1).schedules = owned;
    }
    for level in 1..=max_depth {
        let size = total.get_level_mut(level).schedules;
        if size == 0 || pool.observer.should_stop_search() {
            break;
        }
        pool.observer.on_stage_start(Stage::Depth(level), size);
        total.merge(pool.run_batches(owned, 1, |worker, batch| {
            let first = context.shard.to_global_index(batch.start);
            let faults = vec![first_faults[first as usize].clone()];
            Traversal { worker, context, level, max_depth, faults, order: vec![first] }.visit()
        })?);
    }
    Ok(total)
}

/// A depth-first traversal down to the schedules of one level.
struct Traversal<'w, 'a, S> {
    worker: &'w mut Worker<'a, S>,
    context: SearchContext<'w>,
    level: u32,
    max_depth: u32,
    faults: Vec<Fault>,
    /// The index of each fault among its siblings.
    order: Vec<u64>,
}

impl<S: Subject> Traversal<'_, '_, S> {
    /// False if the search has been stopped.
    fn visit(&mut self) -> Result<bool, Error> {
        let Some(run) = self.worker.run(self.context.settings.seed, &self.faults)? else {
            return Ok(false);
        };
        if self.faults.len() == self.level as usize {
            let statistics = &mut self.worker.statistics;
            statistics.record_run(&run, &self.faults, self.level);
            statistics.record_violations(&run, &self.faults, &self.order, &mut Vec::new());
            if self.level < self.max_depth {
                let next =
                    list_next_faults(&run, &self.faults, self.context, &mut statistics.pruned);
                statistics.get_level_mut(self.level + 1).schedules += next.len() as u64;
            }
            self.worker.observer.on_progress(1);
            return Ok(true);
        }
        let next = list_next_faults(&run, &self.faults, self.context, &mut Pruned::default());
        drop(run);
        for (index, fault) in (0..).zip(next) {
            self.faults.push(fault);
            self.order.push(index);
            if !self.visit()? {
                return Ok(false);
            }
            self.faults.pop();
            self.order.pop();
        }
        Ok(true)
    }
}

/// Every fault that can follow `faults`, which led to `run`.
fn list_next_faults(
    run: &Run,
    faults: &[Fault],
    context: SearchContext<'_>,
    pruned: &mut Pruned,
) -> Vec<Fault> {
    let (all, mut next) = (sites::list_sites(run.trace()), Vec::new());
    for (site, is_repeat) in sites::list_free_sites(sites::get_sites_after(&all, faults.last())) {
        for kind in context.matrix.get_kinds_on(site.by, site.call).iter() {
            let lasts = !context.settings.one_shot && supports_from(kind);
            let has_two_timings = matches!(kind, FaultKind::Delay | FaultKind::CrashClient);
            let count = (1 + u64::from(lasts)) * (1 + u64::from(has_two_timings));
            if !affects_call_site(kind, site) {
                pruned.unrelated_calls += count;
            } else if is_repeat && !context.settings.every_poll {
                pruned.repeated_polls += count;
            } else {
                for trigger in
                    [site.trigger_once()].into_iter().chain(lasts.then(|| site.trigger_onward()))
                {
                    let fault = trigger.does(kind);
                    let late = has_two_timings.then(|| fault.clone().after_effect());
                    next.extend([fault].into_iter().chain(late));
                }
            }
        }
    }
    next
}
