//! Dispatches the requests of one RPC caller.

use std::sync::Arc;

use crate::cluster::Identity;
use crate::cluster::operations::envelope::{Envelope, Request, Server};
use crate::cluster::operations::service_token::{CancelToken, IssueToken, RenewToken, TokenServer};
use crate::protocol::security::{Expiry, Renewer, WithToken};
use crate::serve::Backend;
use crate::serve::ipc::{Failure, Response, Rpc, methods};

pub(super) type RpcResult<T> = Result<T, Failure>;

/// The caller of one RPC, and the server that it addresses.
pub(super) struct Connection<'a, S> {
    pub(super) backend: &'a Backend,
    pub(super) caller: Arc<Identity>,
    pub(super) server: S,
}

impl<'a, S> Connection<'a, S> {
    pub(super) fn new(backend: &'a Backend, rpc: &Rpc, server: S) -> Self {
        Self {
            backend,
            caller: backend.make_identity(&rpc.user.name, rpc.user.real_user.as_deref(), ""),
            server,
        }
    }

    pub(super) async fn dispatch_to<T: Server, R: Request<T>>(
        &self,
        server: T,
        request: R,
    ) -> RpcResult<R::Reply> {
        self.backend.dispatch(Envelope { server, caller: &self.caller, request }).await.into()
    }
}

impl<S: Server> Connection<'_, S> {
    pub(super) async fn dispatch<R: Request<S>>(&self, request: R) -> RpcResult<R::Reply> {
        self.dispatch_to(self.server, request).await
    }
}

impl Connection<'_, TokenServer> {
    /// Handles the token methods, which the ResourceManager and the history server share.
    pub(super) async fn handle(&self, rpc: &Rpc) -> Response {
        methods!(rpc, self, {
            "getDelegationToken" => issue_token,
            "renewDelegationToken" => renew_token,
            "cancelDelegationToken" => cancel_token,
        })
    }

    async fn issue_token(&self, renewer: Renewer) -> RpcResult<WithToken> {
        Ok(WithToken::new(self.dispatch(IssueToken { renewer: renewer.name.into() }).await?))
    }

    async fn renew_token(&self, request: WithToken) -> RpcResult<Expiry> {
        Ok(Expiry { millis: self.dispatch(RenewToken { token: request.into_token() }).await?.0 })
    }

    async fn cancel_token(&self, request: WithToken) -> RpcResult<()> {
        self.dispatch(CancelToken { token: request.into_token() }).await
    }
}
