//! One in-process client's handle on the run.

use std::future::pending;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use crate::cluster::{Behavior, Operation};
use crate::engine::{CallOrigin, Engine, Halted, State, StateGuard};
use crate::hadoop::{FileDefaults, Result};
use crate::trace::{Actor, ClientId};

/// One process on the client's machine.
#[derive(Default)]
pub(super) struct Program {
    /// Set when the process has crashed or the run is over for it. Its future is then dropped.
    pub(super) halted: AtomicBool,
    /// For HDFS and the local disk. As in Hadoop's cache, the first configuration decides.
    pub(super) file_defaults: [OnceLock<Result<FileDefaults>>; 2],
}

/// A client, the process that it is part of, and the run that it calls.
pub(super) struct ClientContext {
    pub(super) engine: Arc<Engine>,
    pub(super) program: Arc<Program>,
    pub(super) client: ClientId,
}

/// How a call reaches its server.
#[derive(Clone, Copy)]
pub(super) enum Transport {
    /// In the same process or on its disk, with no latency and no timeout.
    Local,
    /// Over the network, with the scenario's latency and RPC timeout.
    Rpc,
}

impl ClientContext {
    pub(super) fn actor(&self) -> Actor {
        Actor::Client(self.client)
    }

    /// The behavior of the job called `name`, if this client submits it.
    pub(super) fn get_behavior(&self, name: &str) -> &Arc<Behavior> {
        let plan = &self.engine.plan;
        match &plan.jobs_by_name {
            Some(jobs) => jobs.get(name).map(|(_, behavior)| behavior),
            None => plan.jobs.get(self.client as usize).map(|job| &job.behavior),
        }
        .unwrap_or(&plan.behavior)
    }

    /// Locks the state, or marks the program as halted if this client can no longer act.
    pub(super) fn lock_state(&self) -> Option<StateGuard<'_>> {
        let state = self.engine.lock_for_client(self.client);
        state.inspect_err(|Halted| self.program.halted.store(true, Relaxed)).ok()
    }

    /// Marks the program as halted, and never returns.
    pub(super) async fn halt<T>(&self) -> T {
        self.program.halted.store(true, Relaxed);
        pending().await
    }

    /// Applies `action` to the state. It never returns if this client can no longer act.
    pub(super) async fn with_state<T>(&self, action: impl FnOnce(&mut State) -> T) -> T {
        let result = self.lock_state().map(|mut state| action(&mut state));
        match result {
            Some(result) => result,
            None => pending().await,
        }
    }

    /// Sends `operation` to its server. It never returns if this client can no longer act.
    pub(super) async fn dispatch<O: Operation>(
        &self,
        operation: O,
        transport: Transport,
    ) -> Result<O::Reply> {
        let engine = &*self.engine;
        let mut origin = CallOrigin { client: self.client, timeout: None };
        // Under `submit_only` there are no servers, so every call is local.
        if matches!(transport, Transport::Rpc) && !engine.plan.submit_only {
            origin.timeout = engine.plan.rpc_timeout;
            engine.clock.sleep(engine.pick_latency()).await;
        }
        match engine.dispatch(origin, operation).await {
            Ok((_, result)) => result,
            Err(Halted) => self.halt().await,
        }
    }
}
