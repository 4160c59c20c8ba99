//! The web services and pages of the ResourceManager, its proxy and the history server.

mod applications;
mod capacity;
mod changes;
mod error;
mod filter;
mod history;
mod jobs;
mod json;
mod pages;
mod proxy;
mod request;
mod resource_manager;
mod routes;
mod scheduler;
mod submission;
mod tasks;

use axum::Router;
use axum::extract::{DefaultBodyLimit, Request};

use crate::serve::Backend;

const MAX_BODY_BYTES: usize = 4 << 20;

pub(super) fn build_resource_manager_router(backend: Backend, peer: usize) -> Router {
    let serve = move |request: Request| routes::serve(backend.clone(), peer, request);
    Router::new().fallback(serve).layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
}

pub(super) fn build_history_router(backend: Backend) -> Router {
    let serve = move |request: Request| history::serve(backend.clone(), request);
    Router::new().fallback(serve).layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
}
