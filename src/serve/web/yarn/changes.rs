//! The requests that submit, kill or change an application.

use std::sync::Arc;

use axum::http::StatusCode;
use axum::http::header::LOCATION;
use axum::response::IntoResponse;
use serde_json::{Value, json};

use super::error::{RestError, RestResult};
use super::json::{encode_resource, encode_response};
use super::request::{KILLED, reject_target_state};
use super::resource_manager::{ResourceManagerApi, get_web_url};
use super::submission::decode_submission;
use crate::cluster::operations::envelope::Request;
use crate::cluster::operations::resource_manager::{
    Api, GetNewApplication, KillApplication, KillStatus, MoveApplication, NewApplication, Peer,
    SetPriority,
};
use crate::hadoop::{ApplicationId, Error, Reason, class};
use crate::protocol::rest::{Scalar, Update};

impl ResourceManagerApi {
    pub(super) async fn create_application_id(&self) -> RestResult<Value> {
        let NewApplication { id, max_allocation } = self.dispatch(GetNewApplication {}).await?;
        Ok(
            json!({ "application-id": id, "maximum-resource-capability": encode_resource(max_allocation) }),
        )
    }

    pub(super) async fn submit_application(&self) -> RestResult {
        let backend = &self.http.backend;
        let context = Arc::new(decode_submission(self.http.parse_body()?, backend.setup())?);
        let convert = |error: &Error| match error.class() {
            class::YARN | class::INVALID_RESOURCE_REQUEST => {
                Some(RestError::bad_request(error.message()))
            }
            _ => None,
        };
        let done = backend.submit(self.peer, &self.http.caller, &context).await.into_result();
        done.map_err(|failed| RestError::from(failed).map_exception(convert))?;
        let location =
            format!("{}/ws/v1/cluster/apps/{}", get_web_url(backend, self.peer), context.id);
        Ok((StatusCode::ACCEPTED, [(LOCATION, location)]).into_response())
    }

    /// A kill is answered with 202 until the application has ended.
    pub(super) async fn set_state(&self, id: ApplicationId) -> RestResult {
        let Update { state: Scalar(target), diagnostics: Scalar(diagnostics), .. } =
            self.http.parse_body()?;
        if target != KILLED {
            let current = self.get_application_field(id, "state").await?;
            let is_in_target_state = current["state"] == *target;
            return if is_in_target_state {
                Ok(encode_response(current))
            } else {
                Err(reject_target_state())
            };
        }
        let request = KillApplication { id, diagnostics, api: Api::Rest };
        let state = match self.dispatch_change(id, "kill", request).await? {
            KillStatus::Complete(state) => return Ok(encode_response(json!({ "state": state }))),
            KillStatus::Ignored(state) => encode_response(json!({ "state": state })),
            KillStatus::Killing => encode_response(json!({ "state": "KILLING" })),
        };
        let location =
            format!("{}{}", get_web_url(&self.http.backend, self.peer), self.http.uri.path());
        Ok((StatusCode::ACCEPTED, [(LOCATION, location)], state).into_response())
    }

    pub(super) async fn set_queue(&self, id: ApplicationId) -> RestResult<Value> {
        let queue = self.http.parse_body::<Update>()?.queue.0;
        let request = MoveApplication { id, queue, api: Api::Rest };
        Ok(json!({ "queue": self.dispatch_change(id, "move", request).await? }))
    }

    pub(super) async fn set_priority(&self, id: ApplicationId) -> RestResult<Value> {
        let priority = self.http.parse_body::<Update>()?.priority.0;
        let request = SetPriority { id, priority };
        Ok(json!({ "priority": self.dispatch_change(id, "change priority of", request).await? }))
    }

    /// Dispatches a request that changes the application `id`. `verb` names it in a 403 response.
    async fn dispatch_change<R: Request<Peer>>(
        &self,
        id: ApplicationId,
        verb: &str,
        request: R,
    ) -> RestResult<R::Reply> {
        let convert = |error: &Error| {
            if error.cause().is_some_and(|cause| cause.is(class::ACCESS_CONTROL)) {
                let user = &self.http.caller.caller.user;
                let text =
                    format!("Unauthorized attempt to {verb} appid {id} by remote user {user}");
                return Some(RestError::Text(StatusCode::FORBIDDEN, text));
            }
            (error.reason() == Some(Reason::NotMovable))
                .then(|| RestError::Text(StatusCode::BAD_REQUEST, error.message().into()))
        };
        self.dispatch_for(id, request).await.map_err(|failure| failure.map_exception(convert))
    }
}
