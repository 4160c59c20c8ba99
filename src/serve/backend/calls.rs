//! The dispatch of an external program's calls.

use std::sync::Arc;

use super::{Answer, Backend, Epoch};
use crate::cluster::operations::envelope::Envelope;
use crate::cluster::operations::resource_manager::{Peer, SubmitApplication};
use crate::cluster::{Cluster, Identity, Operation};
use crate::engine::{CallOrigin, EXTERNAL_CLIENT, Staging, State};
use crate::fault::CallFault;
use crate::hadoop::{Error, JobId, Result, SubmissionContext};
use crate::ports::Clock;
use crate::serve::Time;
use crate::trace::{CallRecord, ClientId, Effect};

impl Backend {
    /// Dispatches `operation`. It never returns while a `hang` fault holds the call.
    pub(crate) async fn dispatch<O: Operation>(&self, operation: O) -> Answer<O::Reply> {
        self.dispatch_as(None, operation).await
    }

    /// `rm.submit` to the ResourceManager `peer`.
    pub(crate) async fn submit(
        &self,
        peer: usize,
        who: &Identity,
        context: &Arc<SubmissionContext>,
    ) -> Answer<()> {
        let (id, client) = (context.id.into(), self.get_client_id(&context.name));
        self.with_state(|_, State { cluster, staged, .. }| {
            if let Some(dir) = context.job_dir().filter(|_| !cluster.has_job(id)) {
                staged.insert(id, Staging::of_program(cluster.hdfs(), dir));
            }
        });
        let behavior = self.get_behavior(&context.name);
        let request = SubmitApplication { client, context: context.clone(), behavior };
        let envelope = Envelope { server: Peer(peer), caller: who, request };
        self.dispatch_as(Some(client), Submission { backend: self, envelope }).await
    }

    /// Without `client`, the call belongs to the client that submitted the job that it names.
    async fn dispatch_as<O: Operation>(
        &self,
        client: Option<ClientId>,
        operation: O,
    ) -> Answer<O::Reply> {
        self.get_virtual_clock().inspect(|clock| clock.admit_processes());
        let (epoch, client) = match self.admit_call(client, operation.to_record().job) {
            Ok(admitted) => admitted,
            Err(error) => return Answer::Reply(Err(error)),
        };
        // The program enforces its own RPC timeout.
        let dispatched = async {
            let completed =
                epoch.engine.dispatch(CallOrigin { client, timeout: None }, operation).await;
            // The latency follows the effect, which a client that disconnects meanwhile cannot undo.
            if completed.is_ok() && epoch.clock.get_effective_mode() == Time::Virtual {
                epoch.clock.sleep(epoch.engine.pick_latency()).await;
            }
            completed
        };
        let wait_for_reset = async {
            // Polled only while the call is held. Its fault may also have begun an outage.
            let _held_call = epoch.held_calls.clone();
            self.refresh();
            self.notify_virtual_clock();
            epoch.is_reset.subscribe().wait_for(|is_reset| *is_reset).await.is_ok()
        };
        let completed = tokio::select! {
            biased;
            completed = dispatched => completed,
            _ = wait_for_reset => return Answer::Drop,
        };
        let answer = completed.map_or(Answer::Drop, |(call, result)| {
            if let Some(mut state) = epoch.engine.lock_state() {
                epoch.advance_after_call(&mut state.cluster, &call);
            }
            match call.fault.as_deref() {
                Some(CallFault::Drop | CallFault::LoseReply) => Answer::Drop,
                _ => Answer::Reply(result),
            }
        });
        self.refresh();
        answer
    }

    /// Adds the latency of a call about `job`, and returns the current epoch and the call's client.
    fn admit_call(
        &self,
        client: Option<ClientId>,
        job: Option<JobId>,
    ) -> Result<(Arc<Epoch>, ClientId)> {
        self.with_state(|epoch, State { cluster, .. }| {
            let has_crashed = cluster.has_crashed(EXTERNAL_CLIENT);
            if cluster.is_over_budget() && !has_crashed {
                let max_steps = self.setup().step_budget;
                return Err(Error::io(format!(
                    "the run reached max_steps ({max_steps}); send POST /reset or raise `max_steps`"
                )));
            }
            if epoch.clock.get_effective_mode() == Time::Polls && !has_crashed {
                let latency = epoch.engine.pick_latency();
                cluster
                    .run_with_lease_extension(|cluster| cluster.advance(cluster.now() + latency));
            }
            let client = client.or_else(|| cluster.get_submitter(job?));
            Ok((epoch.clone(), client.unwrap_or(EXTERNAL_CLIENT)))
        })
    }
}

/// A submission that consumes the behavior that `POST /next-job` queued, if it adds an application.
struct Submission<'a> {
    backend: &'a Backend,
    envelope: Envelope<'a, Peer, SubmitApplication>,
}

impl Operation for Submission<'_> {
    type Reply = ();

    fn to_record(&self) -> CallRecord {
        self.envelope.to_record()
    }

    fn apply(mut self, cluster: &mut Cluster, effect: &mut Effect) -> Result<()> {
        let SubmitApplication { context, behavior, .. } = &mut self.envelope.request;
        let is_new = !cluster.has_job(context.id.into());
        // The queue may have changed while a `delay` fault held the call.
        *behavior = self.backend.get_behavior(&context.name);
        self.envelope.apply(cluster, effect)?;
        if is_new {
            self.backend.0.queued_behaviors.lock().pop();
        }
        Ok(())
    }
}
