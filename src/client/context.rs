//! The state that a client shares with its jobs, and the selection of a runner.

use std::sync::Arc;
use std::time::Duration;

use super::hardened::{self, JobSupervisor, RetryingRunner};
use super::policy::{Policies, RetryPolicy, StatusPolicy};
use super::{TaskBudget, provider};
use crate::hadoop::{Configuration, Result, Text};
use crate::ports::{Provider, Runner, Session};

#[derive(Clone)]
pub(super) struct ClientContext {
    pub(super) session: Session,
    /// The session for providers, if it differs from `session`.
    pub(super) runner_session: Option<Session>,
    pub(super) policies: Policies,
    /// `None` selects Hadoop's default providers.
    pub(super) providers: Option<Arc<[Arc<dyn Provider>]>>,
    pub(super) address: Option<Text>,
    pub(super) budget: Option<Arc<TaskBudget>>,
}

/// The runner that a provider returned.
pub(super) struct Connection {
    pub(super) runner: Arc<dyn Runner>,
    /// Under [`StatusPolicy::Supervised`], the same runner and the stall timeout.
    pub(super) supervision: Option<(Arc<RetryingRunner>, Duration)>,
}

impl ClientContext {
    pub(super) fn new(session: Session) -> Self {
        let policies = Policies::for_session(&session);
        let (session, runner_session) = match policies.retry {
            RetryPolicy::PerConnection => (session, None),
            RetryPolicy::Decorators => (
                hardened::with_retrying_file_systems(&session),
                Some(hardened::with_file_system_timeouts(&session)),
            ),
        };
        Self { session, runner_session, policies, providers: None, address: None, budget: None }
    }

    pub(super) async fn connect(&self, conf: &mut Configuration) -> Result<Connection> {
        let session = self.runner_session.as_ref().unwrap_or(&self.session);
        let (providers, address) = (self.providers.as_deref(), self.address.as_ref());
        let runner =
            provider::select_runner(session, self.policies.retry, providers, address, conf).await?;
        if self.policies.status == StatusPolicy::LatestReply {
            return Ok(Connection { runner, supervision: None });
        }
        let runner = Arc::new(RetryingRunner::new(&self.session, runner));
        Ok(Connection {
            supervision: Some((runner.clone(), JobSupervisor::read_stall_timeout(conf)?)),
            runner,
        })
    }
}
