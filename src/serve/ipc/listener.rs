//! Selects the handler for the connections to each RPC port.

use super::call::{Failure, Handler, Response, Rpc};
use super::connection::{self, accept};
use crate::hadoop::Error;
use crate::serve::port::Port;
use crate::serve::yarn::{JobHandler, ResourceManagerHandler};
use crate::serve::{Backend, hdfs};

/// The server behind a port.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Role {
    NameNode,
    /// The ResourceManager with this index.
    ResourceManager(usize),
    /// The masters of all jobs.
    Master,
    History,
}

struct NameNodeHandler(Backend);

impl Handler for NameNodeHandler {
    async fn handle(&self, rpc: &Rpc) -> Response {
        hdfs::handle(&self.0, rpc).await
    }
}

/// Serves the protocols of `role` on every connection. It never returns.
pub(crate) async fn serve(listener: Port, backend: Backend, role: Role) {
    match role {
        Role::NameNode => listen(listener, &backend, NameNodeHandler).await,
        Role::ResourceManager(peer) => {
            listen(listener, &backend, |backend| ResourceManagerHandler { backend, peer }).await
        }
        Role::Master => listen(listener, &backend, JobHandler::for_masters).await,
        Role::History => listen(listener, &backend, JobHandler::for_history).await,
    }
}

/// Serves each connection with a handler from `connect`.
async fn listen<H: Handler>(listener: Port, backend: &Backend, connect: impl Fn(Backend) -> H) {
    let new_handler =
        || RecordUnsimulated { handler: connect(backend.clone()), backend: backend.clone() };
    accept(listener, |stream| connection::serve(stream, new_handler())).await;
}

/// Records in the trace each call that `handler` refuses because it is not simulated.
struct RecordUnsimulated<H> {
    handler: H,
    backend: Backend,
}

impl<H: Handler> Handler for RecordUnsimulated<H> {
    async fn handle(&self, rpc: &Rpc) -> Response {
        let response = self.handler.handle(rpc).await;
        match &response {
            Err(Failure::Thrown(error)) => self.backend.record_unsimulated(error),
            Err(Failure::UnknownMethod | Failure::UnknownProtocol) => {
                let feature = format!("the method {} of {}", rpc.method, rpc.protocol);
                self.backend.record_unsimulated(&Error::not_simulated(feature));
            }
            _ => {}
        }
        response
    }
}
