//! The servers' HTTP ports, and what they share.

mod origin;
mod query;
mod reply;
mod webhdfs;
mod yarn;

use axum::Router;
use axum::extract::State;
use axum::middleware::{from_fn, map_response_with_state};
use axum::response::Response;

use super::Backend;
pub(crate) use origin::reject_cross_origin;
pub(crate) use query::Query;

/// The server behind a port.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    WebHdfs,
    /// The ResourceManager with this index.
    ResourceManager(usize),
    History,
}

/// Builds the router for the port of `role`.
pub(crate) fn router(backend: Backend, role: Role) -> Router {
    let record = map_response_with_state(backend.clone(), record_unsimulated);
    let routes = match role {
        Role::WebHdfs => webhdfs::router(backend),
        Role::ResourceManager(peer) => yarn::build_resource_manager_router(backend, peer),
        Role::History => yarn::build_history_router(backend),
    };
    routes.layer(record).layer(from_fn(query::set_auth_cookie)).layer(from_fn(reject_cross_origin))
}

async fn record_unsimulated(State(backend): State<Backend>, response: Response) -> Response {
    if let Some(error) = response.extensions().get() {
        backend.record_unsimulated(error);
    }
    response
}
