//! The results of checking a run.

use serde::Serialize;

use super::Invariant;
use crate::hadoop::Text;

/// A violation of an invariant, with the events that demonstrate it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Violation {
    /// The invariant's name.
    pub invariant: Text,
    /// What happened.
    pub message: String,
    /// The events that prove it, by their index in the trace, in order.
    pub events: Vec<usize>,
}

/// The result of checking one invariant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum InvariantResult {
    /// It had something to check, and held.
    Held,
    /// It was broken.
    Violated,
    /// The run had no event that it applies to, or such events cannot be observed.
    NotApplicable,
}

/// The result of checking a run.
#[derive(Clone, Debug, Default)]
pub struct Findings {
    /// In the order of the invariants.
    pub violations: Vec<Violation>,
    /// One bit for each built-in invariant that had something to check.
    applied: u32,
}

impl Findings {
    /// The result of a built-in invariant.
    pub fn get_invariant_result(&self, invariant: Invariant) -> InvariantResult {
        if self.violations.iter().any(|found| found.invariant == invariant.name()) {
            InvariantResult::Violated
        } else if self.applied & (1 << invariant as u32) != 0 {
            InvariantResult::Held
        } else {
            InvariantResult::NotApplicable
        }
    }
}

/// Collects the results of one invariant.
pub(super) struct Report<'a> {
    pub(super) invariant: Invariant,
    pub(super) findings: &'a mut Findings,
}

impl Report<'_> {
    /// Records that the invariant applied to this run.
    pub(super) fn mark_applicable(&mut self) {
        self.findings.applied |= 1 << self.invariant as u32;
    }

    pub(super) fn add_violation(
        &mut self,
        message: String,
        events: impl IntoIterator<Item = usize>,
    ) {
        let mut events: Vec<_> = events.into_iter().collect();
        events.sort_unstable();
        events.dedup();
        let invariant = Text::new_static(self.invariant.name());
        self.findings.violations.push(Violation { invariant, message, events });
    }
}
