//! The counts and findings of one thread. Merging gives the same result in any order.

use serde::{Deserialize, Serialize};

use super::Finding;
use super::cause::derive_cause;
use super::coverage::CoverageCounters;
use super::finding::FindingGroups;
use crate::hadoop::Text;
use crate::{Fault, Run};

/// The schedules that have exactly `faults` faults.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Level {
    pub(super) faults: u32,
    /// A lower bound if the previous level was stopped early.
    pub(super) schedules: u64,
    pub(super) runs: u64,
}

impl Level {
    pub(super) fn get_or_insert(levels: &mut Vec<Self>, faults: u32) -> &mut Self {
        let known = levels.len() as u32;
        levels.extend((known..=faults).map(|faults| Self { faults, ..Self::default() }));
        &mut levels[faults as usize]
    }

    pub(super) fn add_all(levels: &mut Vec<Self>, others: &[Self]) {
        for (faults, other) in (0..).zip(others) {
            let level = Self::get_or_insert(levels, faults);
            level.schedules += other.schedules;
            level.runs += other.runs;
        }
    }
}

/// Schedules that were not run, nor any that start with them, by reason.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Pruned {
    /// The last fault is on a poll or retry in the middle of a series of identical ones.
    pub(super) repeated_polls: u64,
    /// The last fault is on the cluster, at a call that it cannot affect.
    pub(super) unrelated_calls: u64,
}

impl Pruned {
    pub(super) fn add(&mut self, other: Self) {
        self.repeated_polls += other.repeated_polls;
        self.unrelated_calls += other.unrelated_calls;
    }
}

#[derive(Default)]
pub(super) struct SearchStatistics {
    /// By the number of faults; a search by seeds has only the first.
    pub(super) levels: Vec<Level>,
    pub(super) aiming_runs: u64,
    pub(super) injected: u64,
    pub(super) fired: u64,
    /// For each of the scenario's own faults, whether it ever fired.
    pub(super) own_fired: Vec<bool>,
    pub(super) pruned: Pruned,
    pub(super) counters: CoverageCounters,
    pub(super) groups: FindingGroups,
}

impl SearchStatistics {
    pub(super) fn get_level_mut(&mut self, faults: u32) -> &mut Level {
        Level::get_or_insert(&mut self.levels, faults)
    }

    /// Counts `run` as the result of one schedule.
    pub(super) fn record_run(&mut self, run: &Run, faults: &[Fault], level: u32) {
        self.get_level_mut(level).runs += 1;
        self.counters.record_run(run);
        let fired = || run.cluster().faults().list_rules().map(|(.., fired)| fired);
        let own = fired().count().saturating_sub(faults.len());
        self.record_own_fired(fired().take(own));
        self.injected += faults.len() as u64;
        self.fired += fired().skip(own).filter(|fired| *fired).count() as u64;
    }

    fn record_own_fired(&mut self, fired: impl Iterator<Item = bool>) {
        for (index, fired) in fired.enumerate() {
            match self.own_fired.get_mut(index) {
                Some(ever) => *ever |= fired,
                None => self.own_fired.push(fired),
            }
        }
    }

    /// Groups the violations of `run`. `order` is its position in the search, and `counted` holds the
    /// groups that its schedule has been counted for.
    pub(super) fn record_violations(
        &mut self,
        run: &Run,
        faults: &[Fault],
        order: &[u64],
        counted: &mut Vec<(Text, String)>,
    ) {
        for (index, violation) in (0..).zip(run.violations()) {
            let key = (violation.invariant.clone(), derive_cause(run.trace(), violation));
            if counted.contains(&key) {
                continue;
            }
            counted.push(key.clone());
            let (invariant, cause) = key;
            let lasting = faults.iter().filter(|fault| fault.from.is_some()).count();
            let rank = [&[faults.len() as u64, lasting as u64], order, &[index]].concat();
            match self.groups.get_mut(&invariant, &cause) {
                Some(known) if known.rank < rank => known.count += 1,
                _ => {
                    let own_cause = cause.clone();
                    let mut finding = Finding {
                        invariant,
                        cause,
                        own_cause,
                        rank,
                        count: 1,
                        ..Finding::default()
                    };
                    finding.set_example(run, faults, violation);
                    self.groups.add(finding);
                }
            }
        }
    }

    pub(super) fn merge(&mut self, other: Self) {
        Level::add_all(&mut self.levels, &other.levels);
        self.aiming_runs += other.aiming_runs;
        self.injected += other.injected;
        self.fired += other.fired;
        self.record_own_fired(other.own_fired.into_iter());
        self.pruned.add(other.pruned);
        self.counters.add(&other.counters);
        other.groups.into_findings().into_iter().for_each(|finding| self.groups.add(finding));
    }
}
