//! Sends the operations of one external caller to the cluster.

use std::sync::Arc;

use super::convert::Datanodes;
use super::settings::Settings;
use crate::cluster::Identity;
use crate::cluster::hdfs::namespace::Namespace;
use crate::cluster::hdfs::{CallId, FileCall, FileOperation, TracedOperation};
use crate::hadoop::{Error, Path, Result, Token, User, class};
use crate::serve::{Backend, RequestResult};
use crate::trace::{Call, Effect};

/// Parses the path in a request. It must be absolute, because clients resolve `.` and `..`.
pub(crate) fn parse_path(text: &str) -> Result<Path> {
    if !text.starts_with('/') || text.split('/').any(|name| matches!(name, "." | "..")) {
        return Err(Error::new(class::INVALID_PATH, format!("Invalid path name {text}")));
    }
    // Keep one leading slash, because two would start an authority.
    Path::parse(&text[text.len() - text.trim_start_matches('/').len() - 1..])
}

/// The caller of one RPC, DataTransfer or WebHDFS request.
#[derive(Clone)]
pub(crate) struct Session<'a> {
    pub(crate) backend: &'a Backend,
    pub(crate) identity: Arc<Identity>,
    /// Set if the client may resend the request.
    pub(super) call_id: Option<CallId>,
}

impl<'a> Session<'a> {
    pub(crate) fn new(backend: &'a Backend, user: &User) -> Self {
        Self {
            backend,
            identity: backend.make_identity(&user.name, user.real_user.as_deref(), ""),
            call_id: None,
        }
    }

    /// The same caller, with the leases of the HDFS client `client_name`.
    pub(super) fn with_client_name(&self, client_name: &str) -> Self {
        let holder =
            self.backend.make_identity(&self.identity.caller.user, None, client_name).caller.client;
        self.with_lease_holder(holder)
    }

    /// The same caller, with leases that no other request shares.
    pub(crate) fn with_unique_lease_holder(&self) -> Self {
        let holder =
            self.backend.with_cluster(|cluster| cluster.namenode_mut().allocate_lease_holder());
        self.with_lease_holder(holder)
    }

    fn with_lease_holder(&self, holder: u64) -> Self {
        let mut session = self.clone();
        Arc::make_mut(&mut session.identity).caller.client = holder;
        session
    }

    /// The same caller, authenticated by `token`.
    pub(crate) fn with_token(mut self, token: &Token) -> Self {
        Arc::make_mut(&mut self.identity).token = Some(token.identifier.clone());
        self
    }

    pub(crate) fn get_settings(&self) -> Result<Settings> {
        Settings::new(self.backend.conf())
    }

    pub(crate) fn get_datanodes(&self) -> Datanodes {
        let addresses = self.backend.addresses();
        Datanodes {
            hosts: self.backend.setup().node_names().clone(),
            ip: addresses.datanode.ip(),
            transfer_port: addresses.datanode.port(),
            web_port: addresses.webhdfs.port(),
            ipc_port: addresses.namenode.port(),
        }
    }

    /// Reads the namespace with no permission check and no trace record.
    pub(super) fn inspect<T>(&self, read: impl FnOnce(&Namespace) -> T) -> T {
        self.backend.with_cluster(|cluster| read(cluster.hdfs()))
    }

    pub(crate) async fn dispatch<O: TracedOperation>(
        &self,
        operation: O,
    ) -> RequestResult<O::Reply> {
        self.dispatch_as(O::CALL, operation).await
    }

    /// Dispatches `operation`, which the trace and fault rules see as `call`.
    pub(crate) async fn dispatch_as<O: TracedOperation>(
        &self,
        call: Call,
        operation: O,
    ) -> RequestResult<O::Reply> {
        let call = FileCall::from_wire(&self.identity, self.call_id, operation).trace_as(call);
        self.backend.dispatch(call).await.into_result()
    }

    /// Executes `operation` with no fault injection and no trace record.
    pub(crate) fn execute_untraced<O: FileOperation>(&self, operation: O) -> Result<O::Reply> {
        let call = FileCall::from_wire(&self.identity, self.call_id, operation);
        self.backend.with_cluster(|cluster| {
            call.execute_on_server(cluster.file_servers(), &mut Effect::None)
        })
    }
}
