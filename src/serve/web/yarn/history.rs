//! The routes of the history server's HTTP port.

use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::error::{RestError, RestResult};
use super::jobs::{JobApi, encode_summary, parse_job_id};
use super::json::{encode_history_response, encode_version, merge_objects};
use super::pages;
use super::request::RestRequest;
use crate::cluster::operations::job::{History, ListJobs, PingHistory};
use crate::cluster::{JobEndpoint, JobSummary};
use crate::hadoop::{JobStatus, Timestamp};
use crate::serve::Backend;

pub(super) async fn serve(backend: Backend, request: Request) -> Response {
    let was_down =
        backend.with_cluster(|cluster| cluster.history_server().check_reachable().is_err());
    let result = match RestRequest::read(backend, request).await {
        Ok(http) => route(&http).await,
        Err(failure) => Err(failure),
    };
    result.map_err(|failure| if was_down { RestError::Aborted } else { failure }).into_response()
}

async fn route(http: &RestRequest) -> RestResult {
    let segments = http.get_path_segments();
    let path: Vec<_> = segments.iter().map(String::as_str).collect();
    match (http.method.as_str(), &path[..]) {
        ("GET", ["ws", "v1", "history", rest @ ..]) => {
            http.check_accepts_json()?;
            route_service(http, rest).await.map(encode_history_response)
        }
        ("GET", [] | ["jobhistory"] | ["jobhistory", "app"]) => Ok(pages::render_history(
            &http.backend.with_cluster(|cluster| cluster.list_history_jobs())?,
        )),
        ("GET", ["jobhistory", "job", id]) => {
            let id = parse_job_id(id)?;
            Ok(http.backend.with_cluster(|cluster| pages::render_history_job(cluster, id))?)
        }
        _ => Err(http.to_unsupported_error()),
    }
}

async fn route_service(http: &RestRequest, path: &[&str]) -> RestResult<Value> {
    match path {
        [] | ["info"] => {
            http.dispatch(History, PingHistory {}).await?;
            let info =
                merge_objects([json!({ "startedOn": Timestamp::START }), encode_version("hadoop")]);
            Ok(json!({ "historyInfo": info }))
        }
        ["mapreduce", "jobs"] => {
            let jobs = list_jobs(http).await;
            http.backend.advance_after_poll();
            jobs
        }
        ["mapreduce", "jobs", id, rest @ ..] => {
            JobApi { http, server: JobEndpoint::History }.route_job(parse_job_id(id)?, rest).await
        }
        _ => Err(http.to_unsupported_error()),
    }
}

async fn list_jobs(http: &RestRequest) -> RestResult<Value> {
    let limit = http.parse_limit()?.unwrap_or(usize::MAX);
    let (started, finished) =
        (http.parse_time_range("started")?, http.parse_time_range("finished")?);
    let states = ["NEW", "INITED", "RUNNING", "SUCCEEDED", "FAILED", "KILLED", "ERROR"];
    let state = http.parse_enum_constant("state", "mapreduce.v2.api.records.JobState", &states)?;
    let matches_filter = |(job, _): &&(JobStatus, JobSummary)| {
        http.query.get("user").is_none_or(|user| user == job.about.user)
            && http.query.get("queue").is_none_or(|queue| queue == job.about.queue)
            && state.is_none_or(|state| state == job.state.to_string())
            && started.contains(&job.start_time)
            && finished.contains(&job.finish_time)
    };
    let jobs = http.dispatch(History, ListJobs {}).await?;
    let list = jobs.iter().filter(matches_filter).take(limit).map(|(job, summary)| {
        merge_objects([encode_summary(job, summary), json!({ "submitTime": summary.submit_time })])
    });
    Ok(json!({ "jobs": { "job": list.collect::<Value>() } }))
}
