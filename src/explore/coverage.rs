//! Which calls, faults and states a search reached, and which it never did.

use std::collections::BTreeMap;
use std::fmt::Display;

use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::sites::CALL_COUNT;
use crate::hadoop::{ApplicationState, JobState};
use crate::trace::{ClientEvent, EventKind};
use crate::{Call, FaultKind, Run, Verdict};

const VERDICTS: [Verdict; 4] =
    [Verdict::Submitted, Verdict::Success, Verdict::Failure, Verdict::Unknown];
const NO_VERDICT_OUTCOMES: [&str; 2] = ["crashed", "still waiting"];

/// How often each of a set of names occurred.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Counts {
    pub(crate) reached: BTreeMap<String, u64>,
    pub(crate) never: Vec<String>,
}

impl Counts {
    fn new(counts: impl Iterator<Item = (impl Display, u64)>) -> Self {
        let mut all = Self::default();
        for (name, count) in counts {
            match count {
                0 => all.never.push(name.to_string()),
                _ => drop(all.reached.insert(name.to_string(), count)),
            }
        }
        all.never.sort();
        all
    }

    pub(super) fn add(&mut self, other: &Self) {
        for (name, count) in &other.reached {
            *self.reached.entry(name.clone()).or_default() += count;
        }
        self.never.extend(other.never.iter().cloned());
        self.never.retain(|name| !self.reached.contains_key(name));
        self.never.sort();
        self.never.dedup();
    }
}

/// What the runs of a search reached.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Coverage {
    pub(super) calls: Counts,
    /// Of the calls that were made, those on which a fault fired.
    pub(super) struck_calls: Counts,
    /// Faults that fired, by kind. Only kinds in use are listed as never reached.
    pub(super) faults: Counts,
    pub(super) job_states: Counts,
    pub(super) application_states: Counts,
}

impl Coverage {
    pub(crate) fn list_sections(&self) -> [(&'static str, &Counts); 5] {
        [
            ("calls made", &self.calls),
            ("calls struck", &self.struck_calls),
            ("fault kinds", &self.faults),
            ("job states", &self.job_states),
            ("application states", &self.application_states),
        ]
    }

    pub(super) fn add(&mut self, other: &Self) {
        self.calls.add(&other.calls);
        self.struck_calls.add(&other.struck_calls);
        self.faults.add(&other.faults);
        self.job_states.add(&other.job_states);
        self.application_states.add(&other.application_states);
    }
}

// The offset of each section in `CoverageCounters`.
const MADE: usize = 0;
const FAULTED: usize = MADE + CALL_COUNT;
const KINDS: usize = FAULTED + CALL_COUNT;
const JOBS: usize = KINDS + FaultKind::VARIANTS.len();
const APPLICATIONS: usize = JOBS + JobState::VARIANTS.len();
const TOLD: usize = APPLICATIONS + ApplicationState::VARIANTS.len();
const NO_VERDICT: usize = TOLD + VERDICTS.len();

/// Plain counters, so that reading a run costs one addition for each event.
pub(super) struct CoverageCounters([u64; NO_VERDICT + NO_VERDICT_OUTCOMES.len()]);

impl Default for CoverageCounters {
    fn default() -> Self {
        Self([0; NO_VERDICT + NO_VERDICT_OUTCOMES.len()])
    }
}

impl CoverageCounters {
    pub(super) fn record_run(&mut self, run: &Run) {
        for event in &run.trace().events {
            let counter = match &event.kind {
                EventKind::Call(record) => {
                    if let Some(kind) = record.fault {
                        self.0[FAULTED + record.call as usize] += 1;
                        self.0[KINDS + kind as usize] += 1;
                    }
                    MADE + record.call as usize
                }
                EventKind::ClusterFaultInjected(kind, _) => KINDS + *kind as usize,
                EventKind::Accepted(_) => JOBS + JobState::Prep as usize,
                EventKind::Job(_, state) => JOBS + *state as usize,
                EventKind::Application(_, state) => APPLICATIONS + *state as usize,
                EventKind::Client(ClientEvent::Reported(told)) => TOLD + told.verdict as usize,
                EventKind::Crashed => NO_VERDICT,
                EventKind::Overdue(_) => NO_VERDICT + 1,
                _ => continue,
            };
            self.0[counter] += 1;
        }
    }

    pub(super) fn add(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(own, other)| *own += other);
    }

    fn get_counts<T: Copy>(&self, start: usize, names: &[T]) -> impl Iterator<Item = (T, u64)> {
        names.iter().copied().zip(self.0[start..].iter().copied())
    }

    /// What callers were told, or why they were not.
    pub(super) fn count_outcomes(&self) -> Counts {
        let mut outcomes = Counts::new(self.get_counts(TOLD, &VERDICTS));
        outcomes.add(&Counts::new(self.get_counts(NO_VERDICT, &NO_VERDICT_OUTCOMES)));
        outcomes
    }

    pub(super) fn build_coverage(&self, kinds: &[FaultKind]) -> Coverage {
        let was_made = |(call, _): &(Call, u64)| self.0[MADE + *call as usize] > 0;
        let is_enabled_or_fired =
            |(kind, count): &(FaultKind, u64)| *count > 0 || kinds.contains(kind);
        Coverage {
            calls: Counts::new(self.get_counts(MADE, Call::VARIANTS)),
            struck_calls: Counts::new(self.get_counts(FAULTED, Call::VARIANTS).filter(was_made)),
            faults: Counts::new(
                self.get_counts(KINDS, FaultKind::VARIANTS).filter(is_enabled_or_fired),
            ),
            job_states: Counts::new(self.get_counts(JOBS, JobState::VARIANTS)),
            application_states: Counts::new(
                self.get_counts(APPLICATIONS, ApplicationState::VARIANTS),
            ),
        }
    }
}
