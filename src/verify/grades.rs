//! A runner's grades as test cases.

use super::report::{Grade, GradedCheck, Report};
use crate::report::{Case, Status, Suite};

impl Report {
    /// For [`junit`](crate::report::junit). A check that is stubbed or known to fail counts as skipped.
    pub fn suite(&self) -> Suite {
        let case = |graded: &GradedCheck| {
            let (status, message) = match graded.grade {
                _ if !graded.is_as_expected() => (Status::Failed, graded.message()),
                Grade::Pass => (Status::Passed, String::new()),
                Grade::Stubbed => (Status::Skipped, format!("stubbed: {}", graded.detail)),
                Grade::Fail => (Status::Skipped, graded.message()),
            };
            Case {
                detail: graded.format_evidence().join("\n"),
                ..Case::new(graded.check.name, status, message)
            }
        };
        Suite {
            name: self.title(),
            cases: self.checks.iter().map(case).collect(),
            time: self.checks.iter().map(|graded| graded.time).sum(),
            output: String::new(),
        }
    }
}
