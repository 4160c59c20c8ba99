//! The entry point for defining jobs and looking them up.

use std::sync::Arc;

use super::context::ClientContext;
use super::{DraftJob, Job, TaskBudget};
use crate::hadoop::{Configuration, JobId, Result, Text, User};
use crate::ports::{Provider, Session};

/// Defines jobs and finds them, as one user. Clones are cheap.
#[derive(Clone)]
pub struct Client(Arc<ClientContext>);

impl Client {
    /// A client that tries [`YarnProvider`](super::YarnProvider), then
    /// [`LocalProvider`](super::LocalProvider).
    pub fn new(session: Session) -> Self {
        Self(Arc::new(ClientContext::new(session)))
    }

    /// Tries these providers instead, in this order.
    #[must_use]
    pub fn with_providers(mut self, providers: Arc<[Arc<dyn Provider>]>) -> Self {
        Arc::make_mut(&mut self.0).providers = Some(providers);
        self
    }

    /// Passes providers the address of a job tracker, as Hadoop's `Cluster(address, conf)` does.
    #[must_use]
    pub fn with_address(mut self, address: impl Into<Text>) -> Self {
        Arc::make_mut(&mut self.0).address = Some(address.into());
        self
    }

    #[must_use]
    pub(crate) fn with_budget(mut self, budget: Arc<TaskBudget>) -> Self {
        Arc::make_mut(&mut self.0).budget = Some(budget);
        self
    }

    /// The same client as another user: Hadoop's `doAs`.
    #[must_use]
    pub fn do_as(&self, user: User) -> Self {
        let mut context = ClientContext::clone(&self.0);
        if let Some(session) = &mut context.runner_session {
            session.user = user.clone();
        }
        context.session.user = user;
        Self(Arc::new(context))
    }

    /// The client's session. In the hardened mode its filesystems retry their calls.
    pub fn session(&self) -> &Session {
        &self.0.session
    }

    /// A new job, which starts with the user's credentials.
    pub fn job(&self, conf: Configuration) -> DraftJob {
        DraftJob::new(self.0.clone(), conf)
    }

    /// The job with this id, if the runner that `conf` selects knows it.
    ///
    /// If `conf` is that job's own, the hardened client also cleans up its job directory.
    pub async fn find_job(&self, mut conf: Configuration, id: JobId) -> Result<Option<Job>> {
        let connection = self.0.connect(&mut conf).await?;
        let status = connection.runner.job_status(id).await?;
        Ok(status.map(|status| Job::new(self.0.clone(), connection, conf, status)))
    }
}
