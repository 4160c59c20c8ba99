//! Violations grouped by invariant and cause, each group with its simplest schedule.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::hadoop::Text;
use crate::{Fault, Run, Violation};

/// Bounds the findings of an invariant whose messages all differ.
const MAX_CAUSES: usize = 24;
const OTHER_CAUSES: &str = "other causes";

/// All violations of one invariant with one cause.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    /// The invariant's name.
    pub invariant: Text,
    /// What the violations have in common: their message, without ids, paths and numbers.
    pub cause: String,
    /// How many schedules led to it.
    pub count: u64,
    /// Whether `[expect]` lists the invariant.
    pub expected: bool,
    /// The seed that replays it.
    pub seed: u64,
    /// The faults that replay it, after the scenario's own.
    pub faults: Vec<Fault>,
    /// Whether shrinking ran to its end, so that none of the faults can be dropped.
    pub shrunk: bool,
    /// The violation's message in that replay.
    pub message: String,
    /// The events that prove it, in words.
    pub(crate) proof: Vec<String>,
    /// Every invariant that the replay violates.
    pub(super) violated: Vec<Text>,
    /// The file that [`Exploration::save`](super::Exploration::save) wrote.
    pub scenario: Option<PathBuf>,
    /// Orders the schedules of a group the same way on every thread and shard; the least is kept.
    pub(super) rank: Vec<u64>,
    /// The cause of the kept schedule, also when it stands for [`OTHER_CAUSES`].
    #[serde(skip)]
    pub(super) own_cause: String,
}

impl Finding {
    /// Makes `run` the example that replays this finding.
    pub(super) fn set_example(&mut self, run: &Run, faults: &[Fault], violation: &Violation) {
        let events = &run.trace().events;
        let describe_proof_event =
            |index: &usize| format!("{}: {}", events[*index].actor.role(), events[*index].kind);
        (self.seed, self.faults) = (run.seed(), faults.to_vec());
        self.message.clone_from(&violation.message);
        self.proof = violation.events.iter().map(describe_proof_event).collect();
        self.violated = run.violated().into_iter().map(Text::from).collect();
    }

    fn merge(&mut self, mut other: Self) {
        other.count += self.count;
        if self.count == 0 || other.rank < self.rank {
            *self = other;
        } else {
            self.count = other.count;
        }
    }
}

/// Findings by invariant and cause. The content does not depend on the order of insertion.
#[derive(Default)]
pub(super) struct FindingGroups(BTreeMap<Text, Causes>);

#[derive(Default)]
struct Causes {
    named: BTreeMap<String, Finding>,
    others: Finding,
}

impl FindingGroups {
    pub(super) fn get_mut(&mut self, invariant: &str, cause: &str) -> Option<&mut Finding> {
        self.0.get_mut(invariant)?.named.get_mut(cause)
    }

    pub(super) fn add(&mut self, finding: Finding) {
        let Causes { named, others } = self.0.entry(finding.invariant.clone()).or_default();
        if finding.cause == OTHER_CAUSES {
            return others.merge(finding);
        }
        named.entry(finding.cause.clone()).or_default().merge(finding);
        if named.len() > MAX_CAUSES
            && let Some((_, last)) = named.pop_last()
        {
            others.merge(Finding { cause: OTHER_CAUSES.into(), ..last });
        }
    }

    /// By invariant, and then the simplest first.
    pub(super) fn into_findings(self) -> Vec<Finding> {
        let sorted = |Causes { named, others }| {
            let all = named.into_values().chain(Some(others).filter(|it: &Finding| it.count > 0));
            let mut all: Vec<_> = all.collect();
            all.sort_by(|one, other| one.rank.cmp(&other.rank));
            all
        };
        self.0.into_values().flat_map(sorted).collect()
    }
}
