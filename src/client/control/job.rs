//! One job of a [`JobControl`](super::JobControl).

use crate::client::{DraftJob, JobHandle, draft, submit};
use crate::hadoop::{Error, JobId, JobState, Key, Mode, Path, Result, Text};
use crate::log;
use crate::trace::{ClientEvent, ReportedOutcome};

pub(super) const UNASSIGNED: &str = "unassigned";
const CREATE_INPUTS: Key = Key::new("mapreduce.jobcontrol.createdir.ifnotexist");

/// Names a job within the [`JobControl`](super::JobControl) that handed the key out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct JobKey(pub(super) usize);

impl JobKey {
    /// How many jobs that control held before this one.
    pub fn index(self) -> usize {
        self.0
    }
}

/// The state of a controlled job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum ControlledState {
    /// Some job that it depends on has not ended.
    Waiting,
    /// It is about to be submitted.
    Ready,
    /// It was submitted.
    Running,
    /// It succeeded.
    Success,
    /// It failed, was killed, or could not be submitted or polled.
    Failed,
    /// A job that it depends on did not succeed.
    DependentFailed,
    /// The hardened client cannot tell how it ended. It is listed with the failed jobs.
    Unknown,
}

impl ControlledState {
    /// Whether the job has ended.
    pub fn is_final(self) -> bool {
        !matches!(self, Self::Waiting | Self::Ready | Self::Running)
    }
}

/// A job, and the jobs that must succeed before it is submitted.
#[derive(Debug)]
pub struct ControlledJob {
    pub(super) handle: JobHandle,
    pub(super) state: ControlledState,
    pub(super) control_id: Text,
    pub(super) after: Vec<JobKey>,
    /// How many of `after`, from the start, are known to have succeeded.
    pub(super) succeeded_dependency_count: usize,
    pub(super) dependents: Vec<JobKey>,
    pub(super) message_node: Option<usize>,
    told: Option<ReportedOutcome>,
}

/// The result of polling a running job.
pub(super) enum PollResult {
    Running,
    Ended {
        has_succeeded: bool,
    },
    /// The job is treated as failed, or its outcome is unknown, because of this error.
    Abandoned(Error),
}

impl From<DraftJob> for ControlledJob {
    fn from(draft: DraftJob) -> Self {
        Self::new(draft)
    }
}

impl ControlledJob {
    /// A job that depends on nothing.
    pub fn new(draft: DraftJob) -> Self {
        Self {
            handle: draft.into(),
            state: ControlledState::Waiting,
            control_id: Text::new_inline(UNASSIGNED),
            after: Vec::new(),
            succeeded_dependency_count: 0,
            dependents: Vec::new(),
            message_node: None,
            told: None,
        }
    }

    /// Makes it wait for `jobs` too.
    #[must_use]
    pub fn after(mut self, jobs: impl IntoIterator<Item = JobKey>) -> Self {
        self.after.extend(jobs);
        self
    }

    /// The name in its configuration.
    pub fn name(&self) -> Text {
        self.handle.conf().get(draft::NAME).ok().flatten().unwrap_or_default()
    }

    /// The group's name and a number from 0.
    pub fn control_id(&self) -> &str {
        &self.control_id
    }

    /// The id that the runner gave it.
    pub fn job_id(&self) -> Option<JobId> {
        self.handle.id()
    }

    /// The job's state.
    pub fn state(&self) -> ControlledState {
        self.state
    }

    /// The jobs that it waits for, in order.
    pub fn dependencies(&self) -> &[JobKey] {
        &self.after
    }

    /// The job itself.
    pub fn handle(&self) -> &JobHandle {
        &self.handle
    }

    /// The verdict that it ended with, and the error that ended it.
    pub fn told(&self) -> Option<&ReportedOutcome> {
        self.told.as_ref()
    }

    /// Records and emits the job's verdict, unless it already has one.
    pub(super) fn report_verdict(&mut self, mut told: ReportedOutcome) {
        if self.told.is_none() {
            if let JobHandle::Running(job) = &self.handle {
                told.leftover = job.leftover().cloned();
            }
            self.handle.session().events.emit(ClientEvent::Reported(told.clone()));
            self.told = Some(told);
        }
    }

    pub(super) async fn submit(&mut self) -> Result<()> {
        let submitted = async {
            self.create_missing_inputs().await?;
            self.handle.submit().await
        };
        submitted.await.inspect_err(|_| {
            let (name, logger) = (self.name(), "jobcontrol.ControlledJob");
            log!(self.handle.session(), Info, logger, "{name} got an error while submitting ");
        })
    }

    async fn create_missing_inputs(&self) -> Result<()> {
        let conf = self.handle.conf();
        if !conf.get_bool(CREATE_INPUTS, false)? {
            return Ok(());
        }
        let fs = self.handle.session().file_system(&Path::root(), conf)?;
        for input in submit::input_paths(conf)? {
            if fs.status(&input).await?.is_none() {
                // If this fails, submitting reports the missing input.
                fs.mkdirs(&input, Mode(0o777)).await.ok();
            }
        }
        Ok(())
    }

    /// Polls the running job. An `Err` is an exception that Hadoop does not catch, which stops the
    /// whole control.
    pub(super) async fn poll_status(&mut self) -> Result<PollResult> {
        let job = self.handle.running()?;
        if let Some(supervisor) = &mut job.supervisor {
            let status = &mut job.status;
            let watched = Box::pin(async {
                supervisor.poll(status).await?;
                supervisor.kill_if_stalled(status).await
            });
            return Ok(match (watched.await, job.status.state) {
                (Err(error), _) => PollResult::Abandoned(error),
                (_, JobState::Prep | JobState::Running) => PollResult::Running,
                (_, state) => PollResult::Ended { has_succeeded: state == JobState::Succeeded },
            });
        }
        let error = match job.is_complete().await {
            Ok(false) => return Ok(PollResult::Running),
            Ok(true) => match job.is_successful().await {
                Ok(has_succeeded) => return Ok(PollResult::Ended { has_succeeded }),
                Err(error) => error,
            },
            Err(error) => error,
        };
        if !error.is_io() {
            return Err(error);
        }
        // One failed poll is enough for Hadoop to kill the job.
        match job.kill().await {
            Err(unexpected) if !unexpected.is_io() => Err(unexpected),
            _ => Ok(PollResult::Abandoned(error)),
        }
    }
}
