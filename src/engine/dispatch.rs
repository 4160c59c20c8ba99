//! The dispatch of a client's operation: fault matching, the fault itself, the effect and the trace.

use std::future::pending;
use std::time::Duration;

use super::state::{Engine, Halted};
use crate::cluster::{OpenCall, Operation};
use crate::fault::{CallFault, Reply, When};
use crate::hadoop::{Error, Result, class};
use crate::trace::{Actor, ClientId};

/// The client that makes a call.
#[derive(Clone, Copy)]
pub(crate) struct CallOrigin {
    pub(crate) client: ClientId,
    /// How long the client waits for a reply; `None` if it has no timeout or enforces its own.
    pub(crate) timeout: Option<Duration>,
}

impl Engine {
    /// Performs `operation` under the fault that matches it, if any. Returns the call, which
    /// locates its trace record, and the result that the client sees.
    pub(crate) async fn dispatch<O: Operation>(
        &self,
        origin: CallOrigin,
        operation: O,
    ) -> Result<(OpenCall, Result<O::Reply>), Halted> {
        let mut call = {
            let cluster = &mut self.lock_for_client(origin.client)?.cluster;
            let call = cluster.begin_call(Actor::Client(origin.client), operation.to_record());
            if call.fault.is_none() {
                let result =
                    cluster.apply_call(&call, |cluster, effect| operation.apply(cluster, effect));
                cluster.finish_call(&call, &result);
                return Ok((call, result));
            }
            call
        };
        let perform = |call: OpenCall| async move {
            let cluster = &mut self.lock_for_client(origin.client)?.cluster;
            Ok(cluster.apply_call(&call, |cluster, effect| operation.apply(cluster, effect)))
        };
        // Boxed, so that the future of a call without a fault stays small.
        let result = Box::pin(self.complete_call(origin, &mut call, perform)).await?;
        Ok((call, result))
    }

    /// Completes a call that has begun, as its fault demands. `perform` applies its effect.
    pub(crate) async fn complete_call<T: Reply, F: Future<Output = Result<Result<T>, Halted>>>(
        &self,
        origin: CallOrigin,
        call: &mut OpenCall,
        perform: impl FnOnce(OpenCall) -> F,
    ) -> Result<Result<T>, Halted> {
        let lock = || self.lock_for_client(origin.client);
        let inject = |fault: &CallFault, call: &OpenCall| -> Result<Result<T>, Halted> {
            Ok(fault.answer(lock()?.cluster.get_record(call)))
        };
        let result = match call.fault.clone().as_deref() {
            None => perform(call.clone()).await?,
            Some(fault @ (CallFault::Error { .. } | CallFault::Drop | CallFault::Null)) => {
                inject(fault, call)?
            }
            Some(fault @ CallFault::LoseReply) => {
                drop(perform(call.clone()).await?);
                inject(fault, call)?
            }
            Some(CallFault::Hang) => Err(self.wait_for_timeout(origin.timeout).await),
            Some(CallFault::Delay { duration, when: When::Before }) => {
                match self.delay_call(*duration, origin.timeout).await {
                    Ok(()) => {
                        lock()?.cluster.resume_call(call);
                        perform(call.clone()).await?
                    }
                    Err(timeout) => Err(timeout),
                }
            }
            Some(CallFault::Delay { duration, when: When::After }) => {
                let result = perform(call.clone()).await?;
                self.delay_call(*duration, origin.timeout).await.and(result)
            }
            Some(fault @ CallFault::CrashClient { .. }) => {
                if fault.lets_effect_happen() {
                    drop(perform(call.clone()).await?);
                }
                lock()?.cluster.crash_clients([origin.client]);
                inject(fault, call)?
            }
        };
        lock()?.cluster.finish_call(call, &result);
        Ok(result)
    }

    /// Sleeps for `duration`, or fails after `timeout` if that is shorter.
    async fn delay_call(&self, duration: Duration, timeout: Option<Duration>) -> Result<()> {
        if timeout.is_some_and(|timeout| duration > timeout) {
            return Err(self.wait_for_timeout(timeout).await);
        }
        self.clock.sleep(duration).await;
        Ok(())
    }

    /// Returns the error of Hadoop's RPC layer after `timeout`. Without one, it never returns.
    async fn wait_for_timeout(&self, timeout: Option<Duration>) -> Error {
        let Some(timeout) = timeout else { return pending().await };
        self.clock.sleep(timeout).await;
        let message = format!(
            "{} millis timeout while waiting for channel to be ready for read",
            timeout.as_millis()
        );
        Error::new(class::SOCKET_TIMEOUT, message)
    }
}
