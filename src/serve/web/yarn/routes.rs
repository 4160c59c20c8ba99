//! The routes of a ResourceManager's HTTP port, and its responses while it is not active.

use axum::extract::Request;
use axum::http::header::{LOCATION, REFRESH};
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::error::{RestError, RestResult};
use super::json::{encode_response, encode_version, merge_objects};
use super::request::{RestRequest, parse_application_id};
use super::resource_manager::{ResourceManagerApi, get_web_url};
use super::{pages, proxy};
use crate::cluster::operations::resource_manager::Ping;
use crate::cluster::{Cluster, HaState};
use crate::hadoop::Reason;
use crate::serve::Backend;

/// The query parameter that counts the retries that a standby has requested.
const RETRY_PARAMETER: &str = "next.refresh.interval=";
const FIRST_RETRY_SECONDS: u64 = 5;
const MAX_RETRY_SECONDS: u64 = 300;

pub(super) async fn serve(backend: Backend, peer: usize, request: Request) -> Response {
    let (uri, initial_ha_state) = (
        request.uri().clone(),
        backend.with_cluster(|cluster| cluster.resource_manager().get_ha_state(peer)),
    );
    let result = match RestRequest::read(backend.clone(), request).await {
        Ok(http) => ResourceManagerApi { http, peer }.route().await,
        Err(failure) => Err(failure),
    };
    let ha_state = match &result {
        Ok(_) | Err(RestError::Aborted) => HaState::Active,
        Err(failure) => match failure.reason() {
            Some(Reason::Stopped) => HaState::Stopped,
            Some(Reason::Standby { active }) => HaState::Standby { active },
            // Only the active ResourceManager validates requests.
            _ => initial_ha_state,
        },
    };
    match ha_state {
        HaState::Stopped => RestError::Aborted.into_response(),
        HaState::Standby { active } if is_redirected(uri.path()) => match active {
            Some(active) => redirect_to_active(&get_web_url(&backend, active), &uri),
            None => respond_with_retry(&get_web_url(&backend, peer), &uri),
        },
        _ => result.into_response(),
    }
}

fn is_redirected(path: &str) -> bool {
    const STANDBY_PATHS: [&str; 9] = [
        "/ws/v1/cluster/info",
        "/cluster/cluster",
        "/isActive",
        "/conf",
        "/jmx",
        "/prom",
        "/stacks",
        "/logs",
        "/logLevel",
    ];
    !path.starts_with("/proxy/") && !STANDBY_PATHS.contains(&path)
}

fn redirect_to_active(active_url: &str, uri: &Uri) -> Response {
    let target = uri.path_and_query().map_or("/", |target| target.as_str());
    let text = format!(
        "This is standby RM. The redirect url is: {}\n",
        maud::html!((target)).into_string()
    );
    let location = [(LOCATION, format!("{active_url}{target}"))];
    (StatusCode::TEMPORARY_REDIRECT, location, text).into_response()
}

/// Hadoop adds random jitter to each delay. These delays are the means.
fn respond_with_retry(own_url: &str, uri: &Uri) -> Response {
    const ELECTOR: &str = "HA Zookeeper Connection State: CONNECTED";
    let parameters = uri.query().unwrap_or_default().split('&').filter(|it| !it.is_empty());
    let (counts, others): (Vec<_>, Vec<_>) =
        parameters.partition(|it| it.starts_with(RETRY_PARAMETER));
    let retries =
        counts.first().map_or(Some(0), |count| count[RETRY_PARAMETER.len()..].parse::<u8>().ok());
    let wait = retries.map(|retries| (retries, FIRST_RETRY_SECONDS << retries.min(32)));
    let Some((retries, seconds)) = wait.filter(|(_, seconds)| *seconds <= MAX_RETRY_SECONDS) else {
        return format!("There is no active RM right now.\n{ELECTOR}\n").into_response();
    };
    let others: String = others.into_iter().flat_map(|it| [it, "&"]).collect();
    let refresh =
        format!("{seconds};url={own_url}{}?{others}{RETRY_PARAMETER}{}", uri.path(), retries + 1);
    let text =
        format!("Can not find any active RM. Will retry in next {seconds} seconds.\n{ELECTOR}\n");
    (StatusCode::TEMPORARY_REDIRECT, [(REFRESH, refresh)], text).into_response()
}

impl ResourceManagerApi {
    async fn route(&self) -> RestResult {
        let segments = self.http.get_path_segments();
        let path: Vec<_> = segments.iter().map(String::as_str).collect();
        match (self.http.method.as_str(), &path[..]) {
            (method, ["ws", "v1", "cluster", rest @ ..]) => self.route_service(method, rest).await,
            (_, ["proxy", id, rest @ ..]) => proxy::serve(self, id, rest).await,
            ("GET", ["isActive"]) => match self.get_ha_state().await? {
                HaState::Active => Ok("I am Active!".into_response()),
                _ => Ok(self
                    .http
                    .encode_servlet_error(StatusCode::METHOD_NOT_ALLOWED, "I am not Active!")),
            },
            ("GET", ["cluster", "cluster"]) => {
                let ha_state = self.get_ha_state().await?;
                Ok(self
                    .http
                    .backend
                    .with_cluster(|cluster| pages::render_about(cluster, get_ha_state(ha_state))))
            }
            ("GET", [] | ["cluster"] | ["cluster", "apps"]) => {
                self.render_page(pages::render_overview).await
            }
            ("GET", ["cluster", "app", id, ..]) => {
                let id = parse_application_id(id)?;
                self.render_page(|cluster| pages::render_application(cluster, id)).await
            }
            _ => Err(self.http.to_unsupported_error()),
        }
    }

    async fn route_service(&self, method: &str, path: &[&str]) -> RestResult {
        self.http.check_accepts_json()?;
        let id = parse_application_id;
        let body = match (method, path) {
            ("GET", [] | ["info"]) => self.get_info().await?,
            ("GET", ["metrics"]) => self.get_metrics().await?,
            ("GET", ["scheduler"]) => self.get_scheduler().await?,
            ("GET", ["nodes"]) => self.list_nodes().await?,
            ("GET", ["nodes", node]) => self.get_node(node).await?,
            ("GET", ["appstatistics"]) => self.get_statistics().await?,
            ("GET", ["apps"]) => self.list_applications().await?,
            ("GET", ["apps", app]) => self.get_application(id(app)?).await?,
            ("GET", ["apps", app, field @ ("state" | "queue" | "priority")]) => {
                self.get_application_field(id(app)?, field).await?
            }
            ("GET", ["apps", app, "appattempts"]) => self.get_attempts(id(app)?).await?,
            ("GET", ["apps", app, "appattempts", attempt, "containers"]) => {
                self.get_containers(id(app)?, attempt).await?
            }
            ("POST", ["apps", "new-application"]) => self.create_application_id().await?,
            ("POST", ["apps"]) => return self.submit_application().await,
            ("PUT", ["apps", app, "state"]) => return self.set_state(id(app)?).await,
            ("PUT", ["apps", app, "queue"]) => self.set_queue(id(app)?).await?,
            ("PUT", ["apps", app, "priority"]) => self.set_priority(id(app)?).await?,
            _ => return Err(self.http.to_unsupported_error()),
        };
        Ok(encode_response(body))
    }

    /// Asks whether this ResourceManager is active or on standby.
    async fn get_ha_state(&self) -> RestResult<HaState> {
        match self.dispatch(Ping {}).await {
            Err(failure) if let Some(Reason::Standby { active }) = failure.reason() => {
                Ok(HaState::Standby { active })
            }
            result => result.map(|()| HaState::Active),
        }
    }

    /// A page view is not traced, unless this ResourceManager is not active. The failed call then
    /// advances time for a client that polls a page to find the active one.
    async fn render_page(&self, page: impl FnOnce(&Cluster) -> Response) -> RestResult {
        let backend = &self.http.backend;
        if backend.with_cluster(|cluster| cluster.resource_manager().get_ha_state(self.peer))
            != HaState::Active
        {
            self.dispatch(Ping {}).await?;
        }
        Ok(backend.with_cluster(|cluster| page(cluster)))
    }

    async fn get_info(&self) -> RestResult<Value> {
        const STORES: &str = "org.apache.hadoop.yarn.server.resourcemanager.recovery";
        let (ha_state, backend) = (self.get_ha_state().await?, &self.http.backend);
        let started = backend.with_cluster(|cluster| cluster.resource_manager().get_start_time());
        let is_ha = backend.addresses().resource_managers_http.len() > 1;
        let store = match backend.conf().get_bool("yarn.resourcemanager.recovery.enabled", false)? {
            true => backend.conf().get_or("yarn.resourcemanager.store.class", "")?.into(),
            false => format!("{STORES}.NullRMStateStore"),
        };
        let elector = match is_ha {
            true => "CONNECTED",
            false => {
                "Could not find leader elector. Verify both HA and automatic failover are enabled."
            }
        };
        let own = json!({
            "id": started, "startedOn": started, "state": "STARTED", "haState": get_ha_state(ha_state),
            "rmStateStoreName": store, "haZooKeeperConnectionState": elector,
        });
        Ok(
            json!({ "clusterInfo": merge_objects([own, encode_version("resourceManager"), encode_version("hadoop")]) }),
        )
    }
}

fn get_ha_state(ha_state: HaState) -> &'static str {
    if ha_state == HaState::Active { "ACTIVE" } else { "STANDBY" }
}
