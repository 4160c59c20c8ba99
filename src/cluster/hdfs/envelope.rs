//! The envelope that carries every filesystem operation, from any client and over any protocol.

use rand_xoshiro::Xoshiro256PlusPlus;

use super::exceptions::to_client_exception;
use super::namenode::NameNode;
use super::namespace::Namespace;
use super::operation::{FileOperation, TracedOperation};
use super::retry_cache::CallId;
use crate::cluster::security::Identity;
use crate::hadoop::{Result, Timestamp};
use crate::trace::{Call, CallRecord, Effect};

/// The parts of the cluster that a [`FileCall`] needs.
pub(crate) struct Servers<'a> {
    pub(crate) namenode: &'a mut NameNode,
    pub(crate) local_disk: &'a mut Namespace,
    pub(crate) rng: &'a mut Xoshiro256PlusPlus,
    pub(crate) now: Timestamp,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Route {
    LocalDisk,
    /// Through the simulated HDFS client, which wraps most errors in `RemoteException`.
    HdfsClient,
    /// From an external client, which wraps errors itself.
    Wire,
}

/// An operation with its caller and its destination.
pub(crate) struct FileCall<'a, O> {
    identity: &'a Identity,
    route: Route,
    /// The key under which the retry cache stores a successful reply.
    call_id: Option<CallId>,
    /// Replaces the operation's own [`Call`] in the trace.
    traced_as: Option<Call>,
    operation: O,
}

impl<'a, O: FileOperation> FileCall<'a, O> {
    /// A call from a simulated client, master or task: to the local disk if `local`, else to HDFS.
    pub(crate) fn new(identity: &'a Identity, local: bool, operation: O) -> Self {
        let route = if local { Route::LocalDisk } else { Route::HdfsClient };
        Self { identity, route, call_id: None, traced_as: None, operation }
    }

    /// A call from an external client. `call_id` is ignored if `operation` is idempotent.
    pub(crate) fn from_wire(identity: &'a Identity, call_id: Option<CallId>, operation: O) -> Self {
        let call_id = call_id.filter(|_| O::AT_MOST_ONCE);
        Self { identity, route: Route::Wire, call_id, traced_as: None, operation }
    }

    pub(crate) fn with_call_id(self, call_id: CallId) -> Self {
        Self { call_id: Some(call_id), ..self }
    }

    /// Executes the operation, and returns the server's own reply or error.
    pub(crate) fn execute_on_server(
        self,
        Servers { namenode, local_disk, rng, now }: Servers<'_>,
        effect: &mut Effect,
    ) -> Result<O::Reply> {
        let local_disk = (self.route == Route::LocalDisk).then_some(local_disk);
        let (mut context, retry_cache) =
            namenode.open_context(self.identity, local_disk, now, rng, effect)?;
        retry_cache.get_or_execute(self.call_id, || self.operation.execute(&mut context))
    }
}

impl<O: TracedOperation> FileCall<'_, O> {
    pub(crate) fn trace_as(self, call: Call) -> Self {
        Self { traced_as: Some(call), ..self }
    }

    fn get_call(&self) -> Call {
        self.traced_as.unwrap_or(O::CALL)
    }

    pub(crate) fn to_record(&self) -> CallRecord {
        let (path, local) = (self.operation.get_path().cloned(), self.route == Route::LocalDisk);
        CallRecord { path, local, ..CallRecord::new(self.get_call()) }
    }

    /// Executes the operation, and returns the reply or error that the caller sees.
    pub(crate) fn execute(self, servers: Servers<'_>, effect: &mut Effect) -> Result<O::Reply> {
        // Under `submit_only` the namespace does not have the rules of a NameNode.
        let wraps_errors =
            self.route == Route::HdfsClient && servers.namenode.namespace().is_hdfs();
        let call = self.get_call();
        let result = self.execute_on_server(servers, effect);
        result.map_err(|error| if wraps_errors { to_client_exception(call, error) } else { error })
    }
}
