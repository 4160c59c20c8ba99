//! A job in either state, as Hadoop's `Job` is.

use super::{DraftJob, Job, ProgressLog, monitor};
use crate::hadoop::{Configuration, Error, JobId, Result, class};
use crate::log;
use crate::ports::Session;

/// A job whose state is checked at run time, with Hadoop's errors for misuse.
///
/// [`DraftJob`] and [`Job`] rule such misuse out; use this where one value must hold either.
#[derive(Debug)]
pub enum JobHandle {
    /// Not submitted, or its submission failed.
    Define(DraftJob),
    /// Submitted, and perhaps ended.
    Running(Job),
}

impl From<DraftJob> for JobHandle {
    fn from(draft: DraftJob) -> Self {
        Self::Define(draft)
    }
}

impl From<Job> for JobHandle {
    fn from(job: Job) -> Self {
        Self::Running(job)
    }
}

fn wrong_state_error(actual: &str, expected: &str) -> Error {
    Error::new(class::ILLEGAL_STATE, format!("Job in state {actual} instead of {expected}"))
}

impl JobHandle {
    /// The job's id, or the id that the last failed submission consumed.
    pub fn id(&self) -> Option<JobId> {
        match self {
            Self::Define(draft) => draft.last_id,
            Self::Running(job) => Some(job.id()),
        }
    }

    /// The session of its client.
    pub fn session(&self) -> &Session {
        match self {
            Self::Define(draft) => draft.session(),
            Self::Running(job) => job.session(),
        }
    }

    /// Its configuration.
    pub fn conf(&self) -> &Configuration {
        match self {
            Self::Define(draft) => draft.conf(),
            Self::Running(job) => job.conf(),
        }
    }

    /// The job, if it is in state DEFINE.
    pub fn draft(&mut self) -> Result<&mut DraftJob> {
        match self {
            Self::Define(draft) => Ok(draft),
            Self::Running(_) => Err(wrong_state_error("RUNNING", "DEFINE")),
        }
    }

    /// The job, if it is in state RUNNING.
    pub fn running(&mut self) -> Result<&mut Job> {
        match self {
            Self::Define(_) => Err(wrong_state_error("DEFINE", "RUNNING")),
            Self::Running(job) => Ok(job),
        }
    }

    /// Submits it. After a failure it is as it was before, and may be submitted again.
    pub async fn submit(&mut self) -> Result<()> {
        let draft = self.draft()?;
        match draft.duplicate().submit().await {
            Ok(job) => *self = Self::Running(job),
            Err(failure) => {
                draft.last_id = failure.id.or(draft.last_id);
                return Err(failure.error);
            }
        }
        Ok(())
    }

    /// [`Job::monitor_and_print`]. Hadoop logs its first line before it checks the state.
    pub async fn monitor_and_print(&mut self) -> Result<bool> {
        if let Self::Define(draft) = self {
            ProgressLog::new(draft.session(), draft.conf())?;
            let id = draft.last_id.map_or("null".into(), JobId::to_text);
            log!(draft.session(), Info, monitor::LOGGER, "Running job: {id}");
            monitor::read_progress_interval(draft.session(), draft.conf())?;
        }
        self.running()?.monitor_and_print().await
    }

    /// Submits it unless that was done, then waits for its end. True if it succeeded.
    pub async fn wait_for_completion(&mut self, verbose: bool) -> Result<bool> {
        if let Self::Define(_) = self {
            self.submit().await?;
        }
        self.running()?.wait_for_completion(verbose).await
    }
}
