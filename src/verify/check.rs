//! The definition of a check.

use std::pin::Pin;

use serde::Serialize;

use super::context::CheckContext;
use super::result::CheckResult;

/// One rule that a runner must satisfy.
#[derive(Debug, Serialize)]
pub(crate) struct Check {
    /// Such as `kill/running-job`.
    pub(crate) name: &'static str,
    /// Whether every runner must pass it. Only an optional check can be `stubbed`.
    pub(crate) required: bool,
    pub(crate) rule: &'static str,
    /// The class or method of Hadoop that defines the rule, or relies on it.
    pub(crate) source: &'static str,
    #[serde(skip)]
    pub(super) run: for<'b> fn(&'b mut CheckContext) -> CheckFuture<'b>,
}

type CheckFuture<'b> = Pin<Box<dyn Future<Output = CheckResult> + Send + 'b>>;

/// Lists checks as `required|optional "name" => function, "source in Hadoop", "rule";`. With
/// `function(argument)`, the function gets that argument after the context.
macro_rules! define_checks {
    (@required) => { true };
    (@optional) => { false };
    ($($need:ident $name:literal => $run:ident $(($argument:expr))?, $source:literal, $rule:literal;)*) => {
        pub(super) const CHECKS: &[$crate::verify::check::Check] = &[$($crate::verify::check::Check {
            name: $name,
            required: define_checks!(@$need),
            rule: $rule,
            source: $source,
            run: |context| Box::pin($run(context $(, $argument)?)),
        }),*];
    };
}
pub(super) use define_checks;
