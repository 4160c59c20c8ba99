//! The state and the public methods of [`JobControl`].

use std::collections::BTreeSet;
use std::ops::Index;
use std::time::Duration;

use smol_str::format_smolstr;

use super::cycle;
use super::job::{self, ControlledJob, ControlledState, JobKey};
use crate::client::policy::{Policies, StatusPolicy};
use crate::hadoop::{Error, JobState, Result, Text, class};
use crate::log;
use crate::ports::Session;
use crate::trace::{ReportedOutcome, Verdict};

pub(super) const LOGGER: &str = "jobcontrol.JobControl";

/// What a [`JobControl`] is doing: Hadoop's `ThreadState`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "UPPERCASE")]
pub enum ControlState {
    /// It has not started.
    Ready,
    /// It makes rounds.
    Running,
    /// It skips rounds until it is resumed.
    Suspended,
    /// It stops at its next step.
    Stopping,
    /// It has stopped. Another step starts it again.
    Stopped,
}

/// A job's message. In a dependency chain each message quotes the previous one, to which `rest` is
/// the index.
pub(super) struct MessageNode {
    pub(super) text: String,
    pub(super) rest: Option<usize>,
}

impl MessageNode {
    pub(super) fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), rest: None }
    }
}

/// Submits each job once all that it depends on have succeeded.
///
/// Index it with a [`JobKey`] to read a job. A key from another control panics or names the wrong
/// job.
///
/// ```
/// # use mrsim::{client::*, hadoop::Result};
/// # async fn example(client: Client, count: DraftJob, sort: DraftJob) -> Result<()> {
/// let mut control = JobControl::new(client.session(), "nightly");
/// let count = control.add(count);
/// let sort = control.add(ControlledJob::new(sort).after([count]));
/// control.run().await?;
/// println!("{}: {}", control[sort].state(), control.message(sort));
/// # Ok(())
/// # }
/// ```
pub struct JobControl {
    pub(super) session: Session,
    pub(super) status_policy: StatusPolicy,
    group: Text,
    state: ControlState,
    has_started: bool,
    /// Whether the last step was skipped because it was suspended.
    was_skipped: bool,
    may_have_cycle: bool,
    pub(super) jobs: Vec<ControlledJob>,
    pub(super) message_nodes: Vec<MessageNode>,
    pub(super) unfinished: BTreeSet<JobKey>,
    /// The unfinished jobs whose state may have changed since the last round.
    pub(super) due: BTreeSet<JobKey>,
    pub(super) successful: Vec<JobKey>,
    pub(super) failed: Vec<JobKey>,
}

impl Index<JobKey> for JobControl {
    type Output = ControlledJob;

    fn index(&self, key: JobKey) -> &ControlledJob {
        &self.jobs[key.0]
    }
}

impl JobControl {
    /// The interval between rounds.
    pub const INTERVAL: Duration = Duration::from_secs(5);

    /// An empty group. `session` gives it a clock, a log and a mode; each job keeps its own.
    pub fn new(session: &Session, group: impl Into<Text>) -> Self {
        Self {
            session: session.clone(),
            status_policy: Policies::for_session(session).status,
            group: group.into(),
            state: ControlState::Ready,
            has_started: false,
            was_skipped: false,
            may_have_cycle: false,
            jobs: Vec::new(),
            message_nodes: Vec::new(),
            unfinished: BTreeSet::new(),
            due: BTreeSet::new(),
            successful: Vec::new(),
            failed: Vec::new(),
        }
    }

    /// Adds a job. Each round looks at jobs in the order in which they were added.
    pub fn add(&mut self, job: impl Into<ControlledJob>) -> JobKey {
        let key = self.hold(job);
        let number = self.unfinished.len() + self.successful.len() + self.failed.len();
        self.jobs[key.0].control_id = format_smolstr!("{}{number}", self.group);
        self.unfinished.insert(key);
        self.due.insert(key);
        key
    }

    /// Gives a job a key without adding it, as when a Hadoop program forgets `addJob`.
    /// It never runs, and so neither does a job that depends on it.
    pub fn hold(&mut self, job: impl Into<ControlledJob>) -> JobKey {
        let (job, key) = (job.into(), JobKey(self.jobs.len()));
        for dependency in &job.after {
            self.jobs[dependency.0].dependents.push(key);
            // A cycle among held jobs matters only once an added job leads to it.
            self.may_have_cycle |= self.jobs[dependency.0].control_id == job::UNASSIGNED;
        }
        self.jobs.push(job);
        key
    }

    /// Makes `job` wait for `dependency` too. False if `job` is no longer waiting.
    pub fn add_dependency(&mut self, job: JobKey, dependency: JobKey) -> bool {
        let is_waiting = self[job].state == ControlledState::Waiting;
        if is_waiting {
            self.jobs[dependency.0].dependents.push(job);
            self.jobs[job.0].after.push(dependency);
            self.may_have_cycle = true;
        }
        is_waiting
    }

    /// Makes rounds [`INTERVAL`](Self::INTERVAL) apart until every job has ended, then stops.
    ///
    /// It returns at once if it is suspended, and fails if what is left can never run.
    pub async fn run(&mut self) -> Result<()> {
        while self.step().await? && self.state == ControlState::Running {
            if self.due.is_empty() {
                (self.state, self.has_started) = (ControlState::Stopped, false);
                return self
                    .unfinished
                    .first()
                    .map_or(Ok(()), |stuck| Err(self.missing_dependency_error(*stuck)));
            }
            self.session.clock.sleep(Self::INTERVAL).await;
        }
        Ok(())
    }

    /// Does what Hadoop's thread does each time that it wakes: one round, unless it is suspended.
    /// False once it has stopped. A circular dependency is refused before anything is submitted.
    pub async fn step(&mut self) -> Result<bool> {
        self.reject_cycles()?;
        if !std::mem::replace(&mut self.has_started, true) {
            self.state = ControlState::Running;
        }
        let is_suspended = self.state == ControlState::Suspended;
        let was_skipped = std::mem::replace(&mut self.was_skipped, is_suspended);
        if is_suspended {
            return Ok(true);
        }
        // Stopped while it is suspended, Hadoop's thread makes one more round.
        if (self.state == ControlState::Running || was_skipped)
            && let Err(error) = self.run_round().await
        {
            self.fail_all(&error).await;
            self.stop();
        }
        if self.state == ControlState::Stopping {
            (self.state, self.has_started) = (ControlState::Stopped, false);
        }
        Ok(self.has_started)
    }

    /// Stops at the next step. Running jobs go on running.
    pub fn stop(&mut self) {
        self.state = ControlState::Stopping;
    }

    /// Skips rounds from now on, if it is running.
    pub fn suspend(&mut self) {
        if self.state == ControlState::Running {
            self.state = ControlState::Suspended;
        }
    }

    /// Makes rounds again, if it is suspended.
    pub fn resume(&mut self) {
        if self.state == ControlState::Suspended {
            self.state = ControlState::Running;
        }
    }

    /// Kills a job, which the next round notices. One that was not submitted cannot be killed.
    pub async fn kill(&mut self, key: JobKey) -> Result<()> {
        self.jobs[key.0].handle.running()?.kill().await
    }

    /// Marks a job as failed whatever its state, and kills it if it is running.
    pub async fn fail(&mut self, key: JobKey, message: &str) -> Result<()> {
        let mut told = ReportedOutcome::error(Error::io(message));
        let mut killed = Ok(());
        if self[key].state == ControlledState::Running {
            let job = self.jobs[key.0].handle.running()?;
            killed = job.kill().await;
            match &killed {
                Err(error) if error.is(class::OUTCOME_UNKNOWN) => {
                    told = ReportedOutcome::error(error.clone())
                }
                // The hardened client has seen whether the kill came too late.
                _ if job.status.state == JobState::Succeeded => {
                    told = ReportedOutcome::new(Verdict::Success)
                }
                _ => {}
            }
        }
        self.finish_job(key, ControlledState::Failed, Some(MessageNode::new(message)), told);
        killed
    }

    /// What it is doing.
    pub fn state(&self) -> ControlState {
        self.state
    }

    /// Whether every job has moved to the successful or the failed list.
    pub fn all_finished(&self) -> bool {
        self.unfinished.is_empty()
    }

    /// The jobs that are in `state` and on neither of the two lists.
    pub fn unfinished_in(&self, state: ControlledState) -> impl Iterator<Item = JobKey> {
        self.unfinished.iter().copied().filter(move |key| self[*key].state == state)
    }

    /// The jobs that succeeded, in the order in which that was noticed.
    pub fn successful(&self) -> &[JobKey] {
        &self.successful
    }

    /// The jobs that did not, in the order in which that was noticed.
    pub fn failed(&self) -> &[JobKey] {
        &self.failed
    }

    /// Why a job failed, or `just initialized`.
    pub fn message(&self, key: JobKey) -> String {
        let Some(first) = self[key].message_node else { return "just initialized".to_owned() };
        std::iter::successors(Some(&self.message_nodes[first]), |message_node| {
            Some(&self.message_nodes[message_node.rest?])
        })
        .map(|message_node| message_node.text.as_str())
        .collect()
    }

    fn reject_cycles(&mut self) -> Result<()> {
        let roots = self.unfinished.iter().map(|job| job.0);
        let after = |job: usize| self.jobs[job].after.iter().map(|other| other.0);
        let Some(cycle) =
            self.may_have_cycle.then(|| cycle::find(self.jobs.len(), roots, after)).flatten()
        else {
            self.may_have_cycle = false;
            return Ok(());
        };
        let cycle = Vec::from_iter(cycle.into_iter().map(JobKey));
        let added = Vec::from_iter(self.unfinished.iter().copied());
        let name = self[cycle::find_reported_job(&self.jobs, &added).unwrap_or(cycle[0])].name();
        log!(
            self.session,
            Error,
            LOGGER,
            "Job control has circular dependency for the  job {name}"
        );
        let names = Vec::from_iter(cycle.iter().chain(&cycle[..1]).map(|key| self[*key].name()));
        Err(Error::illegal_argument("job control has circular dependency")
            .caused_by(Error::illegal_argument(names.join(" waits for "))))
    }

    fn missing_dependency_error(&self, key: JobKey) -> Error {
        let message = format!("{} waits for a job that was never added", self[key].name());
        Error::new(class::ILLEGAL_STATE, message)
    }
}
