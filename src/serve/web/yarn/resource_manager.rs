//! Dispatches the calls that an HTTP request to a ResourceManager makes.

use super::error::{RestError, RestResult};
use super::request::RestRequest;
use crate::cluster::operations::envelope::Request;
use crate::cluster::operations::resource_manager::Peer;
use crate::hadoop::{ApplicationId, class};
use crate::serve::Backend;
use crate::serve::addresses::http_url;

/// A request to the ResourceManager `peer`.
pub(super) struct ResourceManagerApi {
    pub(super) http: RestRequest,
    pub(super) peer: usize,
}

pub(super) fn get_web_url(backend: &Backend, peer: usize) -> String {
    http_url(backend.addresses().resource_managers_http[peer])
}

impl ResourceManagerApi {
    pub(super) async fn dispatch<R: Request<Peer>>(&self, request: R) -> RestResult<R::Reply> {
        self.http.dispatch(Peer(self.peer), request).await
    }

    /// Dispatches a request about the application `id`, with status 404 if that is unknown.
    pub(super) async fn dispatch_for<R: Request<Peer>>(
        &self,
        id: ApplicationId,
        request: R,
    ) -> RestResult<R::Reply> {
        self.dispatch(request).await.map_err(|failure| {
            failure.map_exception(|error| {
                (error.is(class::APPLICATION_NOT_FOUND))
                    .then(|| RestError::not_found(format!("app with id: {id} not found")))
            })
        })
    }
}
