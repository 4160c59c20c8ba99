//! A run that has ended: its trace, its jobs and its verdict.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::state::State;
use super::{Plan, Staging};
use crate::check::{self, Evidence, Invariant, InvariantResult, Violation};
use crate::cluster::Cluster;
use crate::fault::Fault;
use crate::hadoop::{Configuration, Counters, Error, JobId, JobState, Map, Text};
use crate::scenario::{Expect, ScenarioError};
use crate::trace::{Accepted, Call, ClientEvent, EventKind, Outcome, Trace, Verdict};

/// A run that has ended and has been checked.
pub struct Run {
    plan: Plan,
    seed: u64,
    elapsed: Duration,
    cluster: Cluster,
    staged: Map<JobId, Staging>,
    findings: check::Findings,
    jobs: OnceLock<Vec<JobOutcome>>,
}

/// The outcome of one of the scenario's jobs. If it was launched several times, that of its last
/// attempt.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct JobOutcome {
    /// Its name in the scenario.
    pub name: Text,
    /// Its id, if the submission got that far.
    pub id: Option<JobId>,
    /// Whether `submit` returned.
    pub submitted: bool,
    /// Whether a runner accepted it.
    pub accepted: bool,
    /// Its state at the end, in the cluster's view.
    pub state: Option<JobState>,
    /// The verdict that its caller received; `None` if the caller crashed or was still waiting.
    pub told: Option<Verdict>,
    /// The error that its caller got.
    pub error: Option<Error>,
    /// Its counters at the end, in the cluster's view.
    pub counters: Option<Arc<Counters>>,
    /// The job directory at the time of the submission to the runner.
    pub staging: Option<Staging>,
}

impl JobOutcome {
    /// A counter by its name, such as `MAP_INPUT_RECORDS`, or as `GROUP/NAME`.
    pub fn counter(&self, name: &str) -> Option<i64> {
        let counters = self.counters.as_ref()?;
        let in_group = name.split_once('/').and_then(|(group, name)| counters.get(group, name));
        let all = || counters.groups().into_iter().flat_map(|group| group.counters);
        in_group.or_else(|| Some(all().find(|counter| counter.name == name)?.value))
    }
}

impl Run {
    pub(crate) fn new(plan: Plan, seed: u64, elapsed: Duration, state: State) -> Self {
        let State { cluster, staged, .. } = state;
        let findings = check::check(&plan.evidence(&cluster), &plan.0.extensions.rules);
        Self { plan, seed, elapsed, cluster, staged, findings, jobs: OnceLock::new() }
    }

    /// The scenario's name.
    pub fn name(&self) -> &str {
        &self.plan.0.name
    }

    /// The seed that it ran with.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// The virtual time until the last caller received its verdict or reached the deadline.
    pub fn elapsed(&self) -> Duration {
        self.elapsed
    }

    /// Everything that happened.
    pub fn trace(&self) -> &Trace {
        self.cluster.trace()
    }

    /// The cluster at the end, drained.
    pub fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    pub(crate) fn get_aliases(&self) -> &crate::trace::AddressAliases {
        &self.plan.0.aliases
    }

    /// What the invariants were checked against.
    pub fn evidence(&self) -> Evidence<'_> {
        self.plan.evidence(&self.cluster)
    }

    /// Every violation, expected or not.
    pub fn violations(&self) -> &[Violation] {
        &self.findings.violations
    }

    /// The names of the violated invariants, each once.
    pub fn violated(&self) -> Vec<&str> {
        let mut names: Vec<_> =
            self.violations().iter().map(|found| found.invariant.as_str()).collect();
        names.dedup();
        names
    }

    /// Whether a built-in invariant held, was violated or did not apply.
    pub fn get_invariant_result(&self, invariant: Invariant) -> InvariantResult {
        self.findings.get_invariant_result(invariant)
    }

    /// What the scenario expects.
    pub fn expect(&self) -> &Expect {
        &self.plan.0.expect
    }

    /// The violations that `[expect]` does not list.
    pub fn unexpected(&self) -> impl Iterator<Item = &Violation> {
        self.violations()
            .iter()
            .filter(|found| !self.expect().violations.contains(&found.invariant))
    }

    /// A message for each unmet expectation of `[expect]`, and any error of [`Self::check_limits`].
    pub fn unmet(&self) -> Vec<String> {
        let mut unmet = self.expect().unmet(self);
        unmet.extend(self.check_limits().err().map(|error| error.to_string()));
        unmet
    }

    /// The faults that never fired.
    pub fn unfired(&self) -> impl Iterator<Item = &Fault> {
        self.cluster.faults().list_rules().filter(|(.., fired)| !fired).map(|(_, fault, _)| fault)
    }

    /// True if the violations are those expected, all other expectations are met, and every fault fired.
    pub fn passed(&self) -> bool {
        self.unexpected().next().is_none()
            && self.unfired().next().is_none()
            && self.unmet().is_empty()
    }

    /// Fails if the run needed something that is not simulated, or a job was too large to
    /// simulate. Such a run says nothing about what Hadoop would do.
    pub fn check_limits(&self) -> Result<(), ScenarioError> {
        let Some((actor, error)) = self.trace().find_unsimulated() else { return Ok(()) };
        let index = actor.client().map(|client| client as usize);
        Err(match index.and_then(|index| Some((index, self.jobs().get(index)?))) {
            Some((index, job)) => {
                let message = format!("job `{}`: {}", job.name, error.message());
                ScenarioError::new(message).at_index(index).at_keys(["jobs"])
            }
            None => ScenarioError::new(error.message()),
        })
    }

    /// The outcome of each of the scenario's jobs, in its order. For an external program, that of
    /// each application that it submitted.
    pub fn jobs(&self) -> &[JobOutcome] {
        self.jobs.get_or_init(|| match self.plan.0.is_external {
            true => self.read_applications(),
            false => self.read_jobs(),
        })
    }

    fn read_applications(&self) -> Vec<JobOutcome> {
        let (mut jobs, mut indices) = (Vec::<JobOutcome>::new(), Map::default());
        for event in &self.trace().events {
            match &event.kind {
                EventKind::Accepted(accepted) => {
                    let index = *indices.entry(accepted.id).or_insert(jobs.len());
                    jobs.resize_with(jobs.len().max(index + 1), JobOutcome::default);
                    jobs[index] = JobOutcome {
                        name: accepted.about.name.clone(),
                        id: Some(accepted.id),
                        submitted: true,
                        accepted: true,
                        state: Some(JobState::Prep),
                        counters: self.cluster.get_job_counters(accepted.id),
                        staging: self.get_staging(accepted),
                        ..JobOutcome::default()
                    };
                }
                EventKind::Job(id, state) => {
                    indices.get(id).into_iter().for_each(|at| jobs[*at].state = Some(*state))
                }
                EventKind::Client(ClientEvent::Reported(told)) => {
                    for job in &mut jobs {
                        let is_running = told.verdict == Verdict::Success
                            && !job.state.is_some_and(JobState::is_final);
                        job.told = Some(if is_running { Verdict::Submitted } else { told.verdict });
                    }
                }
                _ => {}
            }
        }
        jobs
    }

    fn get_staging(&self, accepted: &Accepted) -> Option<Staging> {
        let mut staging = self.staged.get(&accepted.id)?.clone();
        if let Some(conf) = &accepted.conf {
            staging.conf_changes = conf.changes_since(&Configuration::new());
        }
        Some(staging)
    }

    fn read_jobs(&self) -> Vec<JobOutcome> {
        let new_outcome = |name: &Text| JobOutcome { name: name.clone(), ..JobOutcome::default() };
        let mut jobs: Vec<_> =
            self.plan.0.initial_state.job_names.iter().map(new_outcome).collect();
        let mut states = Map::default();
        for event in &self.trace().events {
            if let EventKind::Job(id, state) = event.kind {
                states.insert(id, state);
            }
            let Some(job) = event.actor.client().and_then(|client| jobs.get_mut(client as usize))
            else {
                continue;
            };
            match &event.kind {
                EventKind::Client(ClientEvent::Submitting { .. }) => *job = new_outcome(&job.name),
                EventKind::Call(record)
                    if record.call == Call::RunnerNewJobId && record.outcome == Outcome::Ok =>
                {
                    job.id = record.job;
                }
                EventKind::Accepted(accepted) => {
                    (job.id, job.accepted) = (Some(accepted.id), true);
                    states.insert(accepted.id, JobState::Prep);
                }
                EventKind::Client(ClientEvent::Submitted(_)) => job.submitted = true,
                EventKind::Client(ClientEvent::Reported(told)) => {
                    (job.told, job.error) = (Some(told.verdict), told.error.clone());
                }
                _ => {}
            }
        }
        for job in &mut jobs {
            job.state = job.id.and_then(|id| states.get(&id).copied());
            job.counters = job.id.and_then(|id| self.cluster.get_job_counters(id));
            job.staging = job.id.and_then(|id| self.staged.get(&id).cloned());
        }
        jobs
    }
}

impl std::fmt::Debug for Run {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}{}", self.log(), self.summary())
    }
}
