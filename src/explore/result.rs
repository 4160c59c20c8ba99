//! What a search found and covered.

use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::coverage::{Counts, Coverage};
use super::settings::Settings;
use super::statistics::{Level, Pruned, SearchStatistics};
use super::{Finding, Method, Shard};
use crate::hadoop::Text;
use crate::scenario::Expect;
use crate::{Fault, Scenario};

/// The result of a search, in the shape of `mrsim explore --json`. `Display` gives the text.
#[derive(Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Exploration {
    pub(crate) name: Text,
    /// True if every violation is expected, every expected one was found, each of the scenario's
    /// own faults fired in some run, and the search ran a schedule and injected a fault.
    /// A complete shard answers only for the first of these.
    pub passed: bool,
    /// False if it was stopped before every schedule had run.
    pub complete: bool,
    /// How many schedules were run.
    pub runs: u64,
    /// By invariant, and then the simplest first.
    pub findings: Vec<Finding>,
    /// The violations that `[expect]` lists and no run had.
    pub(crate) missing: Vec<Text>,
    /// The scenario's own faults that fired in no run.
    pub(crate) unfired: Vec<Fault>,
    pub(super) search: Settings,
    /// Empty for a search by seeds.
    pub(super) levels: Vec<Level>,
    pub(super) pruned: Pruned,
    /// The runs that a search by seeds made, and checked, on the way to its schedules.
    pub(super) aiming_runs: u64,
    /// How many faults the schedules held.
    pub(super) injected: u64,
    /// How many of those fired.
    pub(crate) fired: u64,
    /// What callers were told: `success`, `failure`, `unknown` or `submitted`; or else `crashed`
    /// or `still waiting`.
    pub(crate) outcomes: Counts,
    pub(crate) coverage: Coverage,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) shard: Option<ShardInfo>,
    #[serde(skip)]
    pub(super) scenario: Scenario,
    /// The scenario's file, relative to the working directory if it is below that.
    #[serde(skip)]
    pub(super) scenario_file: Option<String>,
}

/// What a shard's result carries for the merge.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ShardInfo {
    #[serde(rename = "part")]
    pub(crate) shard: Shard,
    pub(super) scenario: Scenario,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) scenario_file: Option<String>,
}

impl Exploration {
    pub(super) fn new(
        scenario: &Scenario,
        search: Settings,
        shard: Option<Shard>,
        statistics: SearchStatistics,
    ) -> Self {
        let own = scenario.faults.iter().enumerate();
        let unfired = own.filter(|(index, _)| statistics.own_fired.get(*index) != Some(&true));
        let scenario_file = scenario.get_source_path().and_then(normalize_path);
        let mut exploration = Self {
            name: scenario.name.clone(),
            passed: false,
            complete: statistics.levels.iter().all(|level| level.runs >= level.schedules),
            runs: statistics.levels.iter().map(|level| level.runs).sum(),
            findings: statistics.groups.into_findings(),
            missing: Vec::new(),
            unfired: unfired.map(|(_, fault)| fault.clone()).collect(),
            levels: match search.method {
                Method::Depth(_) => statistics.levels,
                Method::Seeds(_) => Vec::new(),
            },
            pruned: statistics.pruned,
            aiming_runs: statistics.aiming_runs,
            injected: statistics.injected,
            fired: statistics.fired,
            outcomes: statistics.counters.count_outcomes(),
            coverage: statistics.counters.build_coverage(&search.faults),
            search,
            shard: shard.map(|shard| ShardInfo {
                shard,
                scenario: make_paths_absolute(scenario),
                scenario_file: scenario_file.clone(),
            }),
            scenario: scenario.clone(),
            scenario_file,
        };
        exploration.apply_expectations();
        exploration
    }

    /// Compares the findings with `expect.violations`, and sets `passed`.
    pub(super) fn apply_expectations(&mut self) {
        let expected = &self.scenario.expect.violations;
        for finding in &mut self.findings {
            finding.expected = expected.contains(&finding.invariant);
        }
        let is_missing = |name: &&Text| self.findings.iter().all(|it| it.invariant != **name);
        self.missing = expected.iter().filter(is_missing).cloned().collect();
        self.passed = self.findings.iter().all(|finding| finding.expected)
            && self.explain_inconclusive().is_none()
            && (self.shard.is_some() || self.missing.is_empty() && self.unfired.is_empty());
    }

    /// Why the search tested nothing, if that is so.
    pub(crate) fn explain_inconclusive(&self) -> Option<&'static str> {
        let injects_faults =
            !self.search.faults.is_empty() && self.search.method != Method::Depth(0);
        if self.shard.is_some() && self.complete {
            // Other shards may have had all of the work.
            None
        } else if self.runs == 0 {
            Some("no schedule ran")
        } else {
            (injects_faults && self.fired == 0).then_some("no added fault fired")
        }
    }

    /// The names of the violated invariants, each once, in alphabetical order.
    pub fn violated(&self) -> Vec<&str> {
        let mut names: Vec<_> = self.findings.iter().map(|it| it.invariant.as_str()).collect();
        names.dedup();
        names
    }

    /// The scenario that replays `finding` with its own `seed`. It expects nothing, and so fails.
    pub fn scenario_of(&self, finding: &Finding) -> Scenario {
        let mut scenario = make_paths_absolute(&self.scenario);
        scenario.name = format!("{}: {}", finding.invariant, finding.cause).into();
        scenario.seed = finding.seed;
        scenario.faults.extend(finding.faults.iter().cloned());
        scenario.expect = Expect::default();
        scenario
    }
}

/// As `Display`, so that a failed assertion shows the findings.
impl std::fmt::Debug for Exploration {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}

/// `scenario` with an absolute `conf_dir`, so that a saved copy loads from any directory.
pub(super) fn make_paths_absolute(scenario: &Scenario) -> Scenario {
    let mut scenario = scenario.clone();
    scenario.conf_dir = scenario.conf_dir.map(|dir| std::path::absolute(&dir).unwrap_or(dir));
    scenario
}

/// `path` with links resolved, relative to the working directory if it is below that.
pub(super) fn normalize_path(path: &Path) -> Option<String> {
    let (path, working_directory) = (fs::canonicalize(path).ok()?, fs::canonicalize(".").ok()?);
    Some(path.strip_prefix(working_directory).unwrap_or(&path).to_string_lossy().into())
}
