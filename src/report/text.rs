//! A run's verdict as text.

use strum::VariantArray;

use crate::check::{Invariant, InvariantResult, Violation};
use crate::engine::{JobOutcome, Run};
use crate::trace::EventKind;
use crate::units::SimDuration;

impl Run {
    /// What became of each job, every violation with its proof, and whether the run passed.
    pub fn summary(&self) -> String {
        self.summary_with_failure(None)
    }

    /// The [summary](Self::summary). A `failure` outside the run, if given, makes it end in FAIL.
    pub(crate) fn summary_with_failure(&self, failure: Option<&str>) -> String {
        let mut text: String = self.jobs().iter().map(format_job).collect();
        text.extend(self.violations().iter().map(|violation| self.format_violation(violation)));
        text.extend(self.unmet().iter().map(|what| format!("unmet expectation: {what}\n")));
        text.extend(self.unfired().map(|fault| format!("never fired: {fault}\n")));
        text.extend(failure.map(|failure| format!("{failure}\n")));
        text + &format!(
            "{}: {} invariants held, {} violated, {} not applicable (seed {}, {} of virtual time)\n",
            if self.passed() && failure.is_none() { "PASS" } else { "FAIL" },
            self.count_invariants(InvariantResult::Held),
            self.violated().len(),
            self.count_invariants(InvariantResult::NotApplicable),
            self.seed(),
            SimDuration(self.elapsed()),
        )
    }

    pub(super) fn count_invariants(&self, result: InvariantResult) -> usize {
        Invariant::VARIANTS.iter().filter(|it| self.get_invariant_result(**it) == result).count()
    }

    pub(super) fn is_expected(&self, violation: &Violation) -> bool {
        self.expect().violations.contains(&violation.invariant)
    }

    /// A violation with its proof.
    pub(super) fn format_violation(&self, violation: &Violation) -> String {
        let expected = if self.is_expected(violation) { " (expected)" } else { "" };
        let events = violation.events.iter().map(|index| &self.trace().events[*index]);
        let proof = events.filter(|event| !matches!(event.kind, EventKind::Overdue(_)));
        let proof: String = proof.map(|event| format!("  {}", self.format_event(event))).collect();
        format!("violated {}{expected}: {}\n{proof}", violation.invariant, violation.message)
    }
}

fn format_job(job: &JobOutcome) -> String {
    let id = job.id.map_or(String::new(), |id| format!(" ({id})"));
    let state = job.state.map_or("not accepted".into(), |state| state.to_string());
    let verdict = job.told.map_or("nothing".into(), |verdict| verdict.to_string());
    format!("job {}{id}: {state}; caller told {verdict}\n", job.name)
}
