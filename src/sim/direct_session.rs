//! Runs code that calls the ports directly, rather than as one of the scenario's programs.

use std::sync::Arc;

use super::executor::Executor;
use super::ports;
use crate::engine::Engine;
use crate::hadoop::{Timestamp, User};
use crate::ports::{Clock, Session};
use crate::sim::client_context::ClientContext;

impl Engine {
    /// A session as the scenario's user.
    pub(crate) fn session(self: &Arc<Self>) -> Session {
        let cx =
            Arc::new(ClientContext { engine: self.clone(), program: Arc::default(), client: 0 });
        ports::create_client(&cx, &User::new(self.plan.user.clone())).session().clone()
    }
}

/// Runs `work` on a new virtual clock, until it ends or is blocked with no timer pending.
pub(crate) fn run_on_virtual_time<F>(seed: u64, work: impl FnOnce(Arc<dyn Clock>) -> F)
where
    F: Future<Output = ()> + Send + 'static,
{
    let mut executor = Executor::new(seed, usize::MAX);
    executor.spawn(Box::pin(work(Arc::new(executor.clock.clone()))), false);
    executor.run_until(Timestamp::NEVER);
}
