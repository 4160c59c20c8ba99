//! One ResourceManager, over its REST API.

use std::sync::Arc;

use parking_lot::Mutex;
use reqwest::{Method, StatusCode, Url};
use serde_json::json;

use super::connect_timeout::InitialConnectTimeout;
use super::http::{HttpClient, RequestBody, build_url};
use super::json::Json;
use super::response::{NOT_FOUND, Response};
use super::submission;
use crate::hadoop::{
    ApplicationId, ApplicationReport, ApplicationState, Error, FinalStatus, JobId, JobMetadata,
    Map, Path, Result, SubmissionContext, Text, class,
};
use crate::ports::{ResourceManager, async_trait};

/// The progress of the latest submission.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct PendingSubmission {
    pub(crate) id: JobId,
    /// The job directory, which may not exist yet.
    pub(crate) dir: Path,
    /// Whether the application may have reached the ResourceManager.
    pub(crate) is_sent: bool,
}

/// What the ResourceManager clients of one connector record about applications.
#[derive(Default)]
pub(super) struct Applications {
    /// The URL of the web proxy for each running application's master.
    pub(super) proxies: Mutex<Map<ApplicationId, Url>>,
    pub(super) pending_submission: Mutex<Option<PendingSubmission>>,
}

pub(super) struct RestResourceManager {
    pub(super) client: HttpClient,
    pub(super) url: Url,
    pub(super) connect_timeout: Arc<InitialConnectTimeout>,
    /// Set if the web proxy is a separate server.
    pub(super) proxy: Option<Url>,
    /// The user's staging area.
    pub(super) staging: Path,
    pub(super) applications: Arc<Applications>,
}

impl RestResourceManager {
    /// Calls `/ws/v1/cluster/apps/SEGMENTS`. A standby redirects the request to the active server.
    async fn call<T, F: Future<Output = Result<T>>>(
        &self,
        method: Method,
        segments: &[&str],
        body: RequestBody<'_>,
        read: impl FnOnce(Response) -> F,
    ) -> Result<T> {
        let url =
            build_url(&self.url, ["ws", "v1", "cluster", "apps"].iter().chain(segments).copied());
        let result = async { read(self.client.send(&method, url, body).await?).await };
        self.connect_timeout.record_result(result.await)
    }

    fn record_pending_submission(&self, id: ApplicationId, is_sent: bool) {
        let id = JobId::from(id);
        let dir = self.staging.child(&id.to_text());
        *self.applications.pending_submission.lock() = Some(PendingSubmission { id, dir, is_sent });
    }
}

/// Converts only YARN's not-found error for `id`, because the client treats
/// `ApplicationNotFoundException` as proof that the application is not running.
fn convert_not_found(id: ApplicationId, error: Error) -> Error {
    if !error.is(NOT_FOUND) || !error.message().contains(&id.to_string()) {
        return error;
    }
    let message = format!("Application with id '{id}' doesn't exist in RM.");
    Error::new(class::APPLICATION_NOT_FOUND, message)
}

#[async_trait]
impl ResourceManager for RestResourceManager {
    async fn new_application(&self) -> Result<ApplicationId> {
        let read = |response: Response| response.read(|json| json.get("application-id").parse());
        let id = self.call(Method::POST, &["new-application"], RequestBody::Empty, read).await?;
        self.record_pending_submission(id, false);
        Ok(id)
    }

    async fn submit(&self, context: &Arc<SubmissionContext>) -> Result<()> {
        let body = submission::build_body(context)?;
        self.record_pending_submission(context.id, true);
        self.call(Method::POST, &[], RequestBody::Json(&body), Response::expect_empty).await
    }

    async fn report(&self, id: ApplicationId) -> Result<ApplicationReport> {
        let read = |response: Response| async move {
            // After a redirect, the server that responded is not the one at `self.url`.
            let proxy = self.proxy.clone().unwrap_or_else(|| build_url(response.url(), []));
            let report = response.read(|json| parse_report(id, json.get("app"), &proxy)).await?;
            Ok((report, proxy))
        };
        let result = self.call(Method::GET, &[&id.to_string()], RequestBody::Empty, read).await;
        let (report, proxy) = result.map_err(|error| convert_not_found(id, error))?;
        match report.state {
            ApplicationState::Running => self.applications.proxies.lock().insert(id, proxy),
            _ => self.applications.proxies.lock().remove(&id),
        };
        Ok(report)
    }

    async fn kill(&self, id: ApplicationId) -> Result<bool> {
        let read = |response: Response| {
            let has_ended = response.status() == StatusCode::OK;
            response.read(move |json| json.get("state").text().map(|_| has_ended))
        };
        let (body, name) = (json!({ "state": "KILLED" }), id.to_string());
        let result =
            self.call(Method::PUT, &[&name, "state"], RequestBody::Json(&body), read).await;
        result.map_err(|error| convert_not_found(id, error))
    }
}

fn parse_report(id: ApplicationId, app: Json<'_>, proxy: &Url) -> Option<ApplicationReport> {
    let text = |name| app.get(name).text_or_empty();
    let state: ApplicationState = app.get("state").parse()?;
    let final_status = match app.get("finalStatus").text()?.as_str() {
        "SUCCEEDED" => FinalStatus::Succeeded,
        "FAILED" => FinalStatus::Failed,
        "KILLED" => FinalStatus::Killed,
        _ => FinalStatus::Undefined,
    };
    // The master's address is hidden from a user who may not view the job.
    let master = (state == ApplicationState::Running).then(|| {
        let addresses = ["amRPCAddress", "amHostHttpAddress"].map(text);
        let [rpc, node] = addresses.map(|it| Some(it).filter(|it| !it.is_empty()));
        let host = node.and_then(|node| Some(node.rsplit_once(':')?.0.into()));
        rpc.or(host).unwrap_or(Text::new_inline("N/A"))
    });
    // Until a master runs, the REST API leaves out the URL that RPC gives.
    let tracking_url = app.get("trackingUrl").text().filter(|url| !url.is_empty());
    let through_proxy = || build_url(proxy, ["proxy", &id.to_string(), ""]).as_str().into();
    Some(ApplicationReport {
        id: app.get("id").parse().filter(|reported_id| *reported_id == id)?,
        state,
        final_status,
        diagnostics: text("diagnostics"),
        attempt: parse_attempt_number(&text("amContainerLogs")).unwrap_or(master.is_some().into()),
        master_host: master,
        progress: app.get("progress").fraction().unwrap_or(0.0),
        start_time: app.get("startedTime").time(),
        finish_time: app.get("finishedTime").time(),
        about: Arc::new(JobMetadata {
            name: text("name"),
            user: text("user"),
            queue: text("queue"),
            tracking_url: tracking_url.unwrap_or_else(through_proxy),
        }),
    })
}

/// The report names the attempt only within `container_[EPOCH_]CLUSTER_APP_ATTEMPT_NUMBER`.
fn parse_attempt_number(logs_url: &str) -> Option<u32> {
    let container = logs_url.split('/').find(|part| part.starts_with("container_"))?;
    container.rsplit('_').nth(1)?.parse().ok()
}
