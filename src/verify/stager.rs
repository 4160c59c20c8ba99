//! Captures a submission, so that a check can submit it later.

use std::sync::Arc;

use parking_lot::Mutex;

use super::monitor::MonitoredRunner;
use crate::hadoop::{Configuration, JobId, JobState, JobStatus, Path, Result, Text};
use crate::ports::{Provider, Runner, Session, Submission, async_trait};

/// Forwards the client's staging calls to `runner`, and stores the submission without sending it.
#[derive(Clone)]
pub(super) struct Stager {
    pub(super) runner: MonitoredRunner,
    pub(super) submission: Arc<Mutex<Option<Submission>>>,
}

#[async_trait]
impl Provider for Stager {
    fn name(&self) -> Text {
        "the runner under test".into()
    }

    async fn create(
        &self,
        _: &Session,
        _: Option<Text>,
        _: &mut Configuration,
    ) -> Result<Option<Arc<dyn Runner>>> {
        Ok(Some(Arc::new(self.clone())))
    }
}

#[async_trait]
impl Runner for Stager {
    async fn system_dir(&self) -> Result<Path> {
        self.runner.system_dir().await
    }

    async fn staging_dir(&self) -> Result<Path> {
        self.runner.staging_dir().await
    }

    async fn new_job_id(&self) -> Result<JobId> {
        self.runner.new_job_id().await
    }

    async fn queue_admins(&self, queue: &str) -> Result<Text> {
        self.runner.queue_admins(queue).await
    }

    async fn submit_job(&self, submission: &Submission) -> Result<Option<JobStatus>> {
        *self.submission.lock() = Some(submission.clone());
        Ok(Some(JobStatus::new(submission.id, JobState::Prep, Arc::default())))
    }

    async fn job_status(&self, id: JobId) -> Result<Option<JobStatus>> {
        self.runner.job_status(id).await
    }

    async fn kill_job(&self, id: JobId) -> Result<()> {
        self.runner.kill_job(id).await
    }
}
