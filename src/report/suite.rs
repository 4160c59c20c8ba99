//! Results as a list of test cases, which is what CI systems show.

use std::time::Duration;

use strum::VariantArray;

use crate::check::{Invariant, InvariantResult};
use crate::engine::Run;

/// A run, a search or a runner's grades, as test cases for [`junit`](super::junit).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Suite {
    pub(crate) name: String,
    pub(crate) cases: Vec<Case>,
    /// The virtual time that it took, so that reports stay the same from run to run.
    pub(crate) time: Duration,
    /// The log.
    pub(crate) output: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Case {
    pub(crate) name: String,
    pub(crate) status: Status,
    /// The reason for its status, in one line.
    pub(crate) message: String,
    /// The proof, in any number of lines.
    pub(crate) detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Status {
    Passed,
    Failed,
    Skipped,
}

impl Case {
    /// A case with no detail.
    pub(crate) fn new(name: impl ToString, status: Status, message: impl ToString) -> Self {
        Self { name: name.to_string(), status, message: message.to_string(), detail: String::new() }
    }

    /// A case that fails if there are any `problems`.
    pub(super) fn from_problems(name: &str, problems: Vec<String>) -> Self {
        let status = if problems.is_empty() { Status::Passed } else { Status::Failed };
        let message = problems.first().map_or("", String::as_str);
        Self { detail: problems.join("\n"), ..Self::new(name, status, message) }
    }
}

impl Suite {
    pub(crate) fn count(&self, status: Status) -> usize {
        self.cases.iter().filter(|case| case.status == status).count()
    }
}

/// The built-in invariants, then those of `violated` that are users' own.
pub(super) fn list_invariant_names<'a>(violated: Vec<&'a str>) -> impl Iterator<Item = &'a str> {
    let built_in = Invariant::VARIANTS.iter().map(|invariant| invariant.name());
    let is_user_defined =
        |name: &&str| Invariant::VARIANTS.iter().all(|known| known.name() != *name);
    built_in.map(|name| name as &'a str).chain(violated.into_iter().filter(is_user_defined))
}

impl Run {
    /// One case for each invariant, one for the other expectations and one for the faults.
    /// Some case fails exactly when the run has not [passed](Self::passed).
    pub fn suite(&self, name: impl ToString) -> Suite {
        let mut cases: Vec<_> =
            list_invariant_names(self.violated()).map(|name| self.build_case(name)).collect();
        cases.push(Case::from_problems("expectations are met", self.unmet()));
        let unfired = self.unfired().map(|fault| format!("never fired: {fault}"));
        cases.push(Case::from_problems("every fault fires", unfired.collect()));
        Suite { name: name.to_string(), cases, time: self.elapsed(), output: self.log() }
    }

    fn build_case(&self, invariant: &str) -> Case {
        let violations: Vec<_> =
            self.violations().iter().filter(|it| it.invariant == invariant).collect();
        let Some(first) = violations.first() else {
            let built_in = Invariant::VARIANTS.iter().find(|known| known.name() == invariant);
            return match built_in.map(|known| self.get_invariant_result(*known)) {
                Some(InvariantResult::NotApplicable) => {
                    Case::new(invariant, Status::Skipped, "not applicable")
                }
                _ => Case::new(invariant, Status::Passed, "held"),
            };
        };
        let (status, prefix) = match self.is_expected(first) {
            true => (Status::Passed, "violated as expected: "),
            false => (Status::Failed, ""),
        };
        let detail = violations.iter().map(|violation| self.format_violation(violation)).collect();
        Case { detail, ..Case::new(invariant, status, [prefix, &first.message].concat()) }
    }
}
