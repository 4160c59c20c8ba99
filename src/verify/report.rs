//! Grades, as text, JSON and test cases.

use std::fmt;
use std::time::Duration;

use serde::Serialize;

use super::call_log::to_single_line;
use super::check::Check;
use super::result::{CheckError, CheckResult};
use crate::hadoop::Text;

/// How a runner did in one check.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Grade {
    /// The runner satisfies the rule.
    Pass,
    /// The feature is optional, and plainly absent.
    Stubbed,
    /// The runner violates the rule.
    Fail,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct GradedCheck {
    #[serde(flatten)]
    pub(crate) check: &'static Check,
    pub(crate) grade: Grade,
    /// Why it is not a pass; empty if it is.
    pub(crate) detail: String,
    /// The calls that prove a `fail`.
    pub(crate) calls: Vec<String>,
    pub(crate) known_failing: bool,
    #[serde(skip)]
    pub(crate) time: Duration,
}

impl GradedCheck {
    pub(super) fn new(
        check: &'static Check,
        result: CheckResult,
        calls: Vec<String>,
        time: Duration,
    ) -> Self {
        let (grade, reason, calls) = match result {
            Ok(()) => (Grade::Pass, String::new(), Vec::new()),
            Err(CheckError::Stubbed(reason)) if !check.required => {
                (Grade::Stubbed, reason, Vec::new())
            }
            Err(CheckError::Stubbed(reason) | CheckError::Fail(reason)) => {
                (Grade::Fail, reason, calls)
            }
        };
        Self { check, grade, detail: to_single_line(&reason), calls, known_failing: false, time }
    }

    /// Whether it fails if, and only if, it is known to.
    pub(crate) fn is_as_expected(&self) -> bool {
        (self.grade == Grade::Fail) == self.known_failing
    }

    pub(crate) fn message(&self) -> String {
        match (self.grade, self.known_failing) {
            (_, false) => self.detail.clone(),
            (Grade::Fail, true) => format!("known to fail: {}", self.detail),
            (_, true) => "no longer fails: take it off the known-failing list".into(),
        }
    }

    /// The rule, and the calls that show its violation.
    pub(crate) fn format_evidence(&self) -> Vec<String> {
        let Check { rule, source, required, .. } = self.check;
        let need = if *required { "required" } else { "optional" };
        let calls = self.calls.iter().map(|call| format!("  {call}"));
        [format!("Rule ({need}; {source}): {rule}")].into_iter().chain(calls).collect()
    }
}

/// One line, followed by the evidence for an unexpected failure.
impl fmt::Display for GradedCheck {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = format!("{:7}  {:34} {}", self.grade, self.check.name, self.message());
        writeln!(f, "{}", line.trim_end())?;
        if self.grade == Grade::Fail && !self.known_failing {
            self.format_evidence().iter().try_for_each(|line| writeln!(f, "         {line}"))?;
        }
        Ok(())
    }
}

/// The grades of one provider. `Display` gives the text report, and `Serialize` the JSON.
#[derive(Clone, Debug, Serialize)]
#[must_use = "a report fails no test until it is looked at"]
pub struct Report {
    pub(crate) provider: Text,
    pub(crate) framework: Text,
    pub(crate) seed: u64,
    /// In the order in which they ran.
    pub(crate) checks: Vec<GradedCheck>,
}

impl Report {
    /// The grade of the check of this name, if it ran.
    pub fn grade(&self, name: &str) -> Option<Grade> {
        self.checks.iter().find(|graded| graded.check.name == name).map(|graded| graded.grade)
    }

    /// Whether exactly the checks fail that are known to.
    pub fn passed(&self) -> bool {
        self.checks.iter().all(GradedCheck::is_as_expected)
    }

    /// Panics unless it has [`passed`](Self::passed), with the checks that are the reason.
    #[track_caller]
    pub fn assert_passed(&self) {
        let unexpected = self.checks.iter().filter(|graded| !graded.is_as_expected());
        let text: String = unexpected.map(GradedCheck::to_string).collect();
        assert!(self.passed(), "\n{text}{}", self.summary());
    }

    /// The last line of the text report.
    pub(crate) fn summary(&self) -> String {
        let count =
            |is: &dyn Fn(&GradedCheck) -> bool| self.checks.iter().filter(|it| is(it)).count();
        let [pass, stubbed, fail] =
            [Grade::Pass, Grade::Stubbed, Grade::Fail].map(|grade| count(&|it| it.grade == grade));
        let mut text = format!("{}: {pass} pass, {stubbed} stubbed, {fail} fail", self.title());
        let known = count(&|it| it.known_failing && it.is_as_expected());
        let unexpected_passes = count(&|it| it.known_failing && !it.is_as_expected());
        for (count, message) in
            [(known, "known to fail"), (unexpected_passes, "wrongly listed as failing")]
        {
            if count > 0 {
                text += &format!("; {count} {message}");
            }
        }
        text
    }

    pub(crate) fn title(&self) -> String {
        to_single_line(&format!(
            "{} (framework {}, seed {})",
            self.provider, self.framework, self.seed
        ))
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.checks.iter().try_for_each(|graded| graded.fmt(f))?;
        writeln!(f, "\n{}", self.summary())
    }
}
