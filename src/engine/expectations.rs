//! Compares a finished run with the scenario's `[expect]` table.

use super::{JobOutcome, Run};
use crate::hadoop::{Map, Path, Text};
use crate::scenario::{Expect, JobExpectation};
use crate::units::SimDuration;

impl Expect {
    /// Describes each expectation that `run` does not meet. Unexpected violations are not included.
    pub(crate) fn unmet(&self, run: &Run) -> Vec<String> {
        let mut unmet = Vec::new();
        let held =
            |name: &&Text| run.violations().iter().all(|violation| violation.invariant != **name);
        unmet.extend(
            self.violations.iter().filter(held).map(|name| format!("{name} was not violated")),
        );

        let records = [
            ("log", &self.log, Run::log as fn(&Run) -> String),
            ("trace", &self.trace, Run::trace_text),
        ];
        for (name, texts, render) in records.into_iter().filter(|(_, texts, _)| !texts.is_empty()) {
            let record = render(run);
            let absent = texts.iter().filter(|text| !record.contains(text.as_str()));
            unmet.extend(absent.map(|text| format!("the {name} does not contain {text:?}")));
        }
        let exists =
            |path: &&Text| Path::parse(path).is_ok_and(|path| run.cluster().hdfs().exists(&path));
        unmet.extend(
            self.files
                .iter()
                .filter(|path| !exists(path))
                .map(|path| format!("{path} does not exist")),
        );
        unmet.extend(self.no_files.iter().filter(exists).map(|path| format!("{path} exists")));
        if let Some(limit) = self.within.filter(|limit| run.elapsed() > limit.0) {
            unmet.push(format!("the run took {}, not within {limit}", SimDuration(run.elapsed())));
        }

        let mut by_name: Map<&Text, Vec<&JobOutcome>> = Map::default();
        if self.jobs.iter().any(|expected| expected.name.is_some()) {
            run.jobs().iter().for_each(|job| by_name.entry(&job.name).or_default().push(job));
        }
        for (index, expected) in self.jobs.iter().enumerate() {
            let named =
                expected.name.iter().filter_map(|name| by_name.get(name)).flatten().copied();
            let mut matching =
                named.chain(run.jobs().get(index).filter(|_| expected.name.is_none())).peekable();
            if matching.peek().is_none() && expected.accepted != Some(false) {
                let name = expected.name.clone().unwrap_or_else(|| (index + 1).to_string().into());
                unmet.push(format!("job {name}: it was never submitted"));
            }
            for job in matching {
                unmet.extend(expected.unmet(job).map(|field| format!("job {}: {field}", job.name)));
            }
        }
        unmet
    }
}

impl JobExpectation {
    fn unmet(&self, job: &JobOutcome) -> impl Iterator<Item = String> {
        fn describe_mismatch<T: PartialEq + ToString>(
            field: &str,
            expected: Option<T>,
            actual: Option<T>,
        ) -> Option<String> {
            let expected = expected.filter(|value| Some(value) != actual.as_ref())?.to_string();
            let actual = actual.map_or("none".into(), |actual| actual.to_string());
            Some(format!("expected {field} {expected}, found {actual}"))
        }
        let error = job.error.as_ref().map(|error| format!("{error:#}"));
        let wrong_error = (self.error.as_ref())
            .filter(|text| error.as_ref().is_none_or(|error| !error.contains(text.as_str())))
            .map(|text| {
                format!(
                    "expected an error with {text:?}, found {}",
                    error.as_deref().unwrap_or("none")
                )
            });
        let counters = self
            .counters
            .iter()
            .map(|(name, value)| describe_mismatch(name, Some(*value), job.counter(name)));
        let fields = [
            describe_mismatch("accepted", self.accepted, Some(job.accepted)),
            describe_mismatch("state", self.state, job.state),
            describe_mismatch("told", self.told, job.told),
            wrong_error,
        ];
        fields.into_iter().chain(counters).flatten()
    }
}
