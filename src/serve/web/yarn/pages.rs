//! The HTML pages behind tracking URLs. None has a form or a script.

use std::time::Duration;

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use maud::{Html, html};

use super::json::{VERSION, get_elapsed_ms};
use crate::cluster::{ApplicationFilter, AttemptReport, Cluster, JobEndpoint, JobSummary};
use crate::hadoop::{
    ApplicationId, ApplicationReport, ApplicationState, Counters, JobId, JobStatus, Result,
    Timestamp,
};
use crate::html::{render_page, render_tiles};
use crate::units::SimDuration;

/// The maximum number of rows in a table.
const MAX_ROWS: usize = 1000;

fn render_response(title: &str, body: &Html) -> Response {
    axum::response::Html(render_page(title, body)).into_response()
}

pub(super) fn render_notice(status: StatusCode, text: &str) -> Response {
    (status, render_response(text, &html! { h1 { (text) } })).into_response()
}

pub(super) fn render_about(cluster: &Cluster, ha_state: &str) -> Response {
    let properties = render_properties(&[
        ("ResourceManager HA state", &ha_state.to_lowercase()),
        ("Started", &format_time(cluster.resource_manager().get_start_time())),
        ("Hadoop version", VERSION),
    ]);
    render_response("About the cluster", &html! { h1 { "About the cluster" } (properties) })
}

pub(super) fn render_overview(cluster: &Cluster) -> Response {
    let (metrics, all) = (
        cluster.resource_manager().get_metrics(),
        cluster.resource_manager().list_applications(&ApplicationFilter::default()),
    );
    let memory = format!("{} of {} MB", metrics.load.used.memory_mb, metrics.total.memory_mb);
    let figures = [
        ("waiting", metrics.load.pending.to_string(), false),
        ("running", metrics.load.running.to_string(), false),
        ("memory in use", memory, false),
        ("active nodes", metrics.active_nodes.to_string(), false),
        ("lost nodes", metrics.lost_nodes.to_string(), metrics.lost_nodes > 0),
    ];
    let rows = all.iter().rev().take(MAX_ROWS).map(|it| {
        let ApplicationReport { id, about, .. } = &it.report;
        html! {
            td { a href={ "/cluster/app/" (id.to_string()) } { (id.to_string()) } }
            @for text in [&about.name, &it.context.application_type, &about.user, &about.queue] {
                td { (text.as_str()) }
            }
            td { (render_badge(&format_state(&it.report))) }
            td { (render_progress_bar(it.report.progress)) }
        }
    });
    let body = html! {
        h1 { "Applications" }
        p.dim { "Simulated time: " (format_time(cluster.now())) }
        (render_tiles(figures))
        (render_table(&["Application", "Name", "Type", "User", "Queue", "State", "Progress"], rows))
        (render_omitted_count(all.len()))
    };
    render_response("Applications", &body)
}

pub(super) fn render_history(jobs: &[JobStatus]) -> Response {
    let rows = jobs.iter().rev().take(MAX_ROWS).map(|job| {
        html! {
            td { a href={ "/jobhistory/job/" (job.id.to_text()) } { (job.id.to_text()) } }
            @for text in [&job.about.name, &job.about.user, &job.about.queue] { td { (text.as_str()) } }
            td { (render_badge(&job.state.to_string())) }
            td { (format_time(job.finish_time)) }
        }
    });
    let table = render_table(&["Job", "Name", "User", "Queue", "State", "Finished"], rows);
    render_response(
        "Job history",
        &html! { h1 { "Job history" } (table) (render_omitted_count(jobs.len())) },
    )
}

pub(super) fn render_application(cluster: &Cluster, id: ApplicationId) -> Response {
    let Ok(details) = cluster.get_application_details(id) else {
        return render_notice(StatusCode::NOT_FOUND, &format!("Application not found: {id}"));
    };
    let (report, about) = (&details.report, &details.report.about);
    let properties = render_properties(&[
        ("Type", &details.context.application_type),
        ("User", &about.user),
        ("Queue", &about.queue),
        ("State", &report.state.to_string()),
        ("Final status", &report.final_status.to_string()),
        ("Submitted", &format_time(report.start_time)),
        (
            "Elapsed",
            &format_duration(get_elapsed_ms(report.start_time, report.finish_time, cluster.now())),
        ),
    ]);
    let body = html! {
        h1 { (render_badge(&format_state(report))) (about.name.as_str()) }
        p.dim { a href="/cluster" { "Applications" } " / " (id.to_string()) }
        p { (render_progress_bar(report.progress)) }
        (properties)
        (render_diagnostics(&report.diagnostics))
        (render_job_details(cluster, id.into(), &cluster.resource_manager().list_attempts(id).unwrap_or_default()))
    };
    render_response(&id.to_string(), &body)
}

/// The history server's page for a job.
pub(super) fn render_history_job(cluster: &Cluster, id: JobId) -> Result<Response> {
    let Some((job, summary)) =
        cluster.get_job_status(JobEndpoint::History, id)?.zip(cluster.summarize_job(id))
    else {
        return Ok(render_notice(StatusCode::NOT_FOUND, &format!("Job not found: {id}")));
    };
    let properties = render_properties(&[
        ("User", &job.about.user),
        ("Queue", &job.about.queue),
        ("Submitted", &format_time(summary.submit_time)),
        (
            "Elapsed",
            &format_duration(get_elapsed_ms(summary.submit_time, job.finish_time, cluster.now())),
        ),
    ]);
    let body = html! {
        h1 { (render_badge(&job.state.to_string())) (job.about.name.as_str()) }
        p.dim { a href="/jobhistory" { "Job history" } " / " (id.to_text()) }
        (properties)
        (render_diagnostics(&job.failure_info))
        (render_job_details(cluster, id, &summary.masters))
    };
    Ok(render_response(&id.to_text(), &body))
}

/// Uses the final status for the state FINISHED, which does not tell success from failure.
fn format_state(report: &ApplicationReport) -> String {
    match report.state {
        ApplicationState::Finished => report.final_status.to_string(),
        state => state.to_string(),
    }
}

fn render_job_details(cluster: &Cluster, id: JobId, masters: &[AttemptReport]) -> Html {
    let masters = masters.iter().map(|it| {
        html! {
            td { (it.number) }
            td { (render_badge(&it.state.to_string())) }
            td { (it.node.as_deref().unwrap_or_default()) }
            td { (format_time(it.start_time)) }
            td { @if !it.diagnostics.is_empty() { pre { (it.diagnostics.as_str()) } } }
        }
    });
    html! {
        @if let Some(summary) = cluster.summarize_job(id) { (render_tasks(&summary)) }
        (render_failed_attempts(cluster, id))
        h2 { "Application masters" }
        (render_table(&["Attempt", "State", "Node", "Started", "Diagnostics"], masters))
        @if let Some(all) = cluster.get_job_counters(id).filter(|all| !all.is_empty()) { (render_counters(&all)) }
    }
}

fn render_tasks(summary: &JobSummary) -> Html {
    let rows = summary.phases.iter().zip(["Maps", "Reduces"]).map(|(phase, name)| {
        html! {
            th scope="row" { (name) }
            td { (render_progress_bar(phase.progress)) }
            @for count in [phase.tasks, phase.pending, phase.running, phase.succeeded] { td { (count) } }
            td { (phase.failed_attempts) }
            td { (phase.killed_attempts) }
        }
    });
    let headers = [
        "",
        "Progress",
        "Total",
        "Pending",
        "Running",
        "Succeeded",
        "Failed attempts",
        "Killed attempts",
    ];
    html! { h2 { "Tasks" } (render_table(&headers, rows)) }
}

fn render_failed_attempts(cluster: &Cluster, id: JobId) -> Html {
    let lost =
        cluster.inspect_job(id).map(|job| job.list_unsuccessful_attempts()).unwrap_or_default();
    let rows = lost.iter().take(MAX_ROWS).map(|it| {
        html! {
            td { (it.id.to_text()) }
            td { (render_badge(&it.state.to_string())) }
            td { (it.node.as_deref().unwrap_or_default()) }
            td { pre { (it.diagnostics.as_str()) } }
        }
    });
    html! {
        @if !lost.is_empty() {
            h2 { "Failed and killed task attempts" }
            (render_table(&["Attempt", "State", "Node", "Diagnostics"], rows))
            (render_omitted_count(lost.len()))
        }
    }
}

fn render_counters(all: &Counters) -> Html {
    html! {
        h2 { "Counters" }
        table.counters {
            @for group in all.groups() {
                tr { th colspan="2" { (group.display_name.as_str()) } }
                @for counter in &group.counters {
                    tr { td { (counter.display_name.as_str()) } td { (counter.value) } }
                }
            }
        }
    }
}

fn render_diagnostics(text: &str) -> Html {
    html! { @if !text.is_empty() { h2 { "Diagnostics" } pre { (text) } } }
}

fn render_properties(properties: &[(&str, &str)]) -> Html {
    html! { table.facts { @for (name, value) in properties { tr { th scope="row" { (name) } td { (value) } } } } }
}

fn render_table(headers: &[&str], rows: impl Iterator<Item = Html>) -> Html {
    html! {
        table.list {
            thead { tr { @for head in headers { th { (head) } } } }
            @for row in rows { tr { (row) } }
        }
    }
}

fn render_omitted_count(rows: usize) -> Html {
    html! { @if rows > MAX_ROWS { p.dim { (rows - MAX_ROWS) " more are not shown." } } }
}

fn render_badge(state: &str) -> Html {
    let is_bad = matches!(state, "FAILED" | "KILLED");
    html! { span.badge.passed[state == "SUCCEEDED"].failed[is_bad] { (state) } }
}

fn render_progress_bar(share: f32) -> Html {
    let percent = (share * 100.0) as u32;
    html! { span.progress { progress max="100" value=(percent) {} " " (percent) "%" } }
}

fn format_time(time: Timestamp) -> String {
    format!("{} UTC", time.iso_8601()[.."2023-11-14T22:13:20".len()].replace('T', " "))
}

fn format_duration(millis: u64) -> String {
    SimDuration(Duration::from_millis(millis)).to_string()
}
