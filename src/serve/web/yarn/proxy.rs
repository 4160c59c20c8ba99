//! The ResourceManager's proxy, which forwards to an application's master while that runs.

use axum::http::header::LOCATION;
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};

use super::error::{RestError, RestResult};
use super::jobs::JobApi;
use super::json::encode_response;
use super::pages;
use super::request::parse_application_id;
use super::resource_manager::{ResourceManagerApi, get_web_url};
use crate::cluster::HaState;
use crate::cluster::operations::resource_manager::{GetApplicationReport, Peer};
use crate::hadoop::{ApplicationState, JobId, class};

/// `rest` is the path after the application's id.
pub(super) async fn serve(api: &ResourceManagerApi, id: &str, rest: &[&str]) -> RestResult {
    let (http, id) = (&api.http, parse_application_id(id)?);
    let backend = &http.backend;
    let (ha_state, untraced_report) = backend.with_cluster(|it| {
        (
            it.resource_manager().get_ha_state(api.peer),
            it.resource_manager().get_application_report(id),
        )
    });
    let peer = match ha_state {
        HaState::Standby { active: Some(active) } => active,
        _ => api.peer,
    };
    // Only an API client that must wait for the master makes a traced call to the ResourceManager.
    let is_page = !rest.starts_with(&["ws"]);
    let is_running =
        untraced_report.as_ref().is_ok_and(|report| report.state == ApplicationState::Running);
    let is_available = ha_state == HaState::Active || peer != api.peer;
    let report = if is_available && (is_page || is_running) {
        untraced_report.map_err(RestError::from)
    } else {
        http.dispatch(Peer(peer), GetApplicationReport { id }).await
    };
    let state = match report {
        Ok(report) => report.state,
        Err(RestError::Thrown(error)) if error.is(class::APPLICATION_NOT_FOUND) => {
            let text = format!("Application {id} could not be found in RM or history server");
            return Ok(pages::render_notice(StatusCode::NOT_FOUND, &text));
        }
        Err(failure) if ha_state == HaState::Stopped => return Err(failure),
        Err(failure) => return render_connect_error(failure),
    };

    let has_job = backend.with_cluster(|cluster| {
        cluster.get_submission(id.into()).is_some_and(|it| it.application_type == "MAPREDUCE")
    });
    let application_page = format!("{}/cluster/app/{id}", get_web_url(backend, peer));
    match (state, rest) {
        (ApplicationState::Running, _) if is_page => {
            Ok(backend.with_cluster(|it| pages::render_application(it, id)))
        }
        (ApplicationState::Running, ["ws", "v1", "mapreduce", rest @ ..]) if has_job => {
            let master = JobApi {
                http,
                server: backend.with_cluster(|it| it.get_master_endpoint(id.into())),
            };
            master.route_master(id, rest).await.map(encode_response).or_else(|failure| {
                if matches!(&failure, RestError::Thrown(error) if error.is(class::CONNECT)) {
                    backend.advance_after_poll();
                }
                render_connect_error(failure)
            })
        }
        (ApplicationState::Running, _) => Err(http.to_unsupported_error()),
        (ApplicationState::Finished, _) if has_job => {
            let history = backend.addresses().history_http;
            Ok(respond_with_redirect(
                format!("http://{history}/jobhistory/job/{}", JobId::from(id))
                    + &get_path_suffix(&http.uri),
            ))
        }
        (state, _) if state.is_final() => {
            Ok(respond_with_redirect(application_page + &get_path_suffix(&http.uri)))
        }
        _ => Ok(respond_with_redirect(application_page)),
    }
}

/// Turns a connection error behind the proxy into a 500 page.
fn render_connect_error(failure: RestError) -> RestResult {
    match failure {
        RestError::Thrown(error) if error.is(class::CONNECT) => {
            Ok(pages::render_notice(StatusCode::INTERNAL_SERVER_ERROR, &error.to_string()))
        }
        other => Err(other),
    }
}

/// Returns the path and query after the application id. Hadoop appends them to the tracking URL.
fn get_path_suffix(uri: &Uri) -> String {
    let parts = uri.path().split('/').filter(|part| !part.is_empty()).skip(2);
    let query = uri.query().into_iter().flat_map(|query| ["?", query]);
    parts.flat_map(|part| ["/", part]).chain(query).collect()
}

fn respond_with_redirect(to: String) -> Response {
    ([(LOCATION, to)], pages::render_notice(StatusCode::FOUND, "Moved")).into_response()
}
