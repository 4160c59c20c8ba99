//! One pass over the jobs of a [`JobControl`].

use super::controller::{JobControl, LOGGER, MessageNode};
use super::job::{ControlledState as State, JobKey, PollResult};
use crate::client::policy::StatusPolicy;
use crate::hadoop::{Error, Result};
use crate::log;
use crate::trace::{ReportedOutcome, Verdict};

/// Hadoop follows each waiting job's dependencies to a running job and polls it, so a round is
/// quadratic in a chain's length. That is reproduced only up to this many unfinished jobs.
const MAX_JOBS_FOR_DEPENDENCY_POLLS: usize = 100;

impl JobControl {
    /// Runs one round. An `Err` is an exception that Hadoop does not catch.
    pub(super) async fn run_round(&mut self) -> Result<()> {
        let polls_dependencies = self.status_policy == StatusPolicy::LatestReply
            && self.unfinished.len() <= MAX_JOBS_FOR_DEPENDENCY_POLLS;
        let mut from = JobKey(0);
        while let Some(&key) =
            if polls_dependencies { &self.unfinished } else { &self.due }.range(from..).next()
        {
            from = JobKey(key.0 + 1);
            match self[key].state {
                State::Running => self.poll(key).await?,
                State::Waiting => self.check_dependencies(key, polls_dependencies).await?,
                _ => {}
            }
            match self[key].state {
                State::Running => {}
                State::Waiting => _ = self.due.remove(&key),
                State::Ready => match Box::pin(self.jobs[key.0].submit()).await {
                    Ok(()) => self.set_state(key, State::Running),
                    Err(error) => self.abandon_job(key, error),
                },
                _ => self.move_to_finished(key),
            }
        }
        Ok(())
    }

    async fn poll(&mut self, key: JobKey) -> Result<()> {
        match self.jobs[key.0].poll_status().await? {
            PollResult::Running => {}
            PollResult::Ended { has_succeeded: true } => {
                self.finish_job(key, State::Success, None, ReportedOutcome::new(Verdict::Success));
            }
            PollResult::Ended { has_succeeded: false } => {
                let message_node = MessageNode::new("Job failed!");
                self.finish_job(
                    key,
                    State::Failed,
                    Some(message_node),
                    ReportedOutcome::new(Verdict::Failure),
                );
            }
            PollResult::Abandoned(error) => self.abandon_job(key, error),
        }
        Ok(())
    }

    /// Checks the dependencies of a waiting job in order, up to the first that has not succeeded.
    /// With `polls_dependencies`, each is first updated itself.
    async fn check_dependencies(&mut self, key: JobKey, polls_dependencies: bool) -> Result<()> {
        let mut waiters = Vec::new();
        let (mut key, mut is_updated) = (key, !polls_dependencies);
        loop {
            let index = self[key].succeeded_dependency_count;
            match self[key].after.get(index).map(|next| (*next, self[*next].state)) {
                None => self.set_state(key, State::Ready),
                Some((next, State::Waiting)) if !is_updated => {
                    waiters.push(std::mem::replace(&mut key, next));
                    continue;
                }
                Some((next, State::Running)) if !is_updated => {
                    self.poll(next).await?;
                    is_updated = true;
                    continue;
                }
                Some((_, State::Success)) => {
                    self.jobs[key.0].succeeded_dependency_count += 1;
                    is_updated = !polls_dependencies;
                    continue;
                }
                Some((next, state)) if state.is_final() => self.inherit_failure(key, index, next),
                Some(_) => {}
            }
            let Some(waiter) = waiters.pop() else { return Ok(()) };
            (key, is_updated) = (waiter, true);
        }
    }

    fn inherit_failure(&mut self, key: JobKey, index: usize, failed: JobKey) {
        let text = format!("depending job {index} with jobID {} failed. ", self[failed].control_id);
        let told = ReportedOutcome::error(Error::io(text.trim_end()));
        self.finish_job(
            key,
            State::DependentFailed,
            Some(MessageNode { text, rest: self[failed].message_node }),
            told,
        );
    }

    fn abandon_job(&mut self, key: JobKey, error: Error) {
        let message_node = MessageNode::new(format!("{error:#}"));
        let told = ReportedOutcome::error(error);
        let state = if told.verdict == Verdict::Unknown { State::Unknown } else { State::Failed };
        self.finish_job(key, state, Some(message_node), told);
    }

    pub(super) fn finish_job(
        &mut self,
        key: JobKey,
        state: State,
        message_node: Option<MessageNode>,
        told: ReportedOutcome,
    ) {
        if let Some(message_node) = message_node {
            self.jobs[key.0].message_node = Some(self.message_nodes.len());
            self.message_nodes.push(message_node);
        }
        let had_succeeded = self[key].state == State::Success;
        self.set_state(key, state);
        self.jobs[key.0].report_verdict(told);
        for index in 0..self[key].dependents.len() {
            let dependent = self[key].dependents[index];
            if had_succeeded {
                self.jobs[dependent.0].succeeded_dependency_count = 0;
            }
            self.mark_due(dependent);
        }
    }

    fn set_state(&mut self, key: JobKey, state: State) {
        self.jobs[key.0].state = state;
        self.mark_due(key);
    }

    fn mark_due(&mut self, key: JobKey) {
        if self.unfinished.contains(&key) {
            self.due.insert(key);
        }
    }

    fn move_to_finished(&mut self, key: JobKey) {
        self.unfinished.remove(&key);
        self.due.remove(&key);
        match self[key].state {
            State::Success => self.successful.push(key),
            _ => self.failed.push(key),
        }
    }

    /// Fails every unfinished job, as Hadoop does after an uncaught exception.
    pub(super) async fn fail_all(&mut self, error: &Error) {
        log!(self.session, Error, LOGGER, "Error while trying to run jobs.");
        let message = format!("Unexpected System Error Occurred: {error:#}");
        while let Some(&key) = self.unfinished.first() {
            if self.fail(key, &message).await.is_err() {
                let name = self[key].name();
                log!(self.session, Error, LOGGER, "Error while tyring to clean up {name}");
            }
            self.move_to_finished(key);
        }
    }
}
