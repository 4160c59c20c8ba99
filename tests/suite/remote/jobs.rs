//! Following a job through the proxy and on to the history server.

use mrsim::client::Job;
use mrsim::hadoop::{JobState, TaskEventStatus, TaskKind, TaskState};
use wiremock::matchers::{any, path_regex, query_param};

use super::fixtures::*;

const TASK: &str = "task_17_0001_m_000000";

fn mock_master(suffix: &str) -> wiremock::MockBuilder {
    mock_request("GET", &format!("/proxy/{APP}/ws/v1/mapreduce/jobs/{JOB}{suffix}"))
}

fn mock_history(suffix: &str) -> wiremock::MockBuilder {
    mock_request("GET", &format!("/ws/v1/history/mapreduce/jobs/{JOB}{suffix}"))
}

fn job_response(state: &str, extra_fields: Value) -> ResponseTemplate {
    let mut job = json!({ "id": JOB, "state": state, "mapsTotal": 1, "reducesTotal": 0 });
    job.as_object_mut().unwrap().extend(extra_fields.as_object().unwrap().clone());
    json_response(json!({ "job": job }))
}

fn attempt_record(number: u32, state: &str) -> Value {
    json!({ "id": format!("attempt_17_0001_m_000000_{number}"), "state": state, "diagnostics": 137 })
}

/// One server in the role of the ResourceManager, its proxy and the history server.
async fn start_cluster(client: &mut TestClient) -> MockServer {
    let server = client.start_resource_manager().await;
    client.set("mapreduce.jobhistory.webapp.address", server.address());
    server
}

async fn mock_application_report(
    server: &MockServer,
    client: &TestClient,
    state: &str,
    final_status: &str,
) {
    let mut app = application_report(state, final_status);
    app["app"]["amRPCAddress"] = client.closed_address().into();
    mock_request("GET", &format!("{APPS}/{APP}"))
        .respond_with(json_response(app))
        .mount(server)
        .await;
}

async fn find_job(client: &TestClient) -> Job {
    client
        .create_client()
        .find_job(client.conf.clone(), JOB.parse().unwrap())
        .await
        .unwrap()
        .unwrap()
}

#[tokio::test]
async fn the_history_servers_json_encoding_is_parsed() {
    let mut client = TestClient::new();
    let server = start_cluster(&mut client).await;
    mock_application_report(&server, &client, "FINISHED", "SUCCEEDED").await;
    let counter = json!({ "name": 404, "totalCounterValue": 9_007_199_254_740_993_i64 });
    let groups = json!({ "counterGroupName": true, "counter": counter });
    let task = json!({ "id": TASK, "state": "SUCCEEDED", "successfulAttempt": "" });
    let of_kind = |kind| mock_history("/tasks").and(query_param("type", kind));
    for mock in [
        mock_history("")
            .respond_with(job_response("SUCCEEDED", json!({ "name": 7, "mapsCompleted": 1 }))),
        mock_history("/counters")
            .respond_with(json_response(json!({ "jobCounters": { "counterGroup": groups } }))),
        of_kind("m").respond_with(json_response(json!({ "tasks": { "task": task } }))),
        of_kind("r").respond_with(json_response(json!({ "tasks": "" }))),
    ] {
        mock.mount(&server).await;
    }

    let job = find_job(&client).await;
    let status = job.last_status();
    assert_eq!(
        (status.state, &*status.about.name, status.map_progress),
        (JobState::Succeeded, "7", 1.0)
    );
    let counters = job.counters().await.unwrap().unwrap();
    assert_eq!(counters.get("true", "404"), Some(9_007_199_254_740_993));
    assert_eq!(job.task_reports(TaskKind::Map).await.unwrap()[0].state, TaskState::Complete);
    assert_eq!(job.task_reports(TaskKind::Reduce).await, Ok(Vec::new()));
}

#[tokio::test]
async fn events_keep_their_numbers_from_the_master_to_history() {
    let mut client = TestClient::new();
    let server = start_cluster(&mut client).await;
    let attempts = |list| json_response(json!({ "taskAttempts": { "taskAttempt": list } }));
    let tasks = |task| json_response(json!({ "tasks": { "task": [task] } }));
    mock_application_report(&server, &client, "RUNNING", "UNDEFINED").await;
    for mock in [
        mock_master("").respond_with(job_response("RUNNING", json!({ "failedMapAttempts": 1 }))),
        mock_master("/tasks")
            .respond_with(tasks(json!({ "id": TASK, "state": "RUNNING" })))
            .expect(1),
        mock_master(&format!("/tasks/{TASK}/attempts")).respond_with(attempts(json!([
            attempt_record(1, "RUNNING"),
            attempt_record(0, "FAILED")
        ]))),
    ] {
        mock.mount(&server).await;
    }
    let mut running_job = find_job(&client).await;
    let events = running_job.task_events(0, 10).await.unwrap();
    assert_eq!((events.len(), events[0].status), (1, TaskEventStatus::Failed));
    assert_eq!(running_job.task_diagnostics(events[0].attempt).await.unwrap(), ["137"]);
    assert_eq!(running_job.task_events(1, 10).await, Ok(Vec::new()));
    server.verify().await;

    server.reset().await;
    mock_application_report(&server, &client, "FINISHED", "SUCCEEDED").await;
    let counts = json!({ "failedMapAttempts": 1, "killedMapAttempts": 1, "mapsCompleted": 1 });
    let all = json!([
        attempt_record(0, "FAILED"),
        attempt_record(1, "KILLED"),
        attempt_record(2, "SUCCEEDED")
    ]);
    let task = json!({ "id": TASK, "state": "SUCCEEDED", "successfulAttempt": all[2]["id"] });
    for mock in [
        Mock::given(path_regex("^/proxy/")).respond_with(redirect(302, "/jobhistory/job")),
        mock_request("GET", "/jobhistory/job")
            .respond_with(html_response(200, "For people"))
            .expect(0),
        mock_history("").respond_with(job_response("SUCCEEDED", counts)),
        mock_history("/tasks").respond_with(tasks(task)),
        mock_history(&format!("/tasks/{TASK}/attempts")).respond_with(attempts(all)),
    ] {
        mock.mount(&server).await;
    }
    assert_eq!(running_job.is_successful().await, Ok(true));
    let later = running_job.task_events(1, 10).await.unwrap();
    let later = Vec::from_iter(later.iter().map(|it| (it.attempt.number, it.status)));
    assert_eq!(later, [(1, TaskEventStatus::Killed), (2, TaskEventStatus::Succeeded)]);
}

#[tokio::test]
async fn the_verdict_needs_neither_the_master_nor_history() {
    let mut client = TestClient::new();
    let server = start_cluster(&mut client).await;
    let running = json_response(application_report("RUNNING", "UNDEFINED"));
    mock_request("GET", &format!("{APPS}/{APP}"))
        .respond_with(running)
        .up_to_n_times(3)
        .mount(&server)
        .await;
    mock_application_report(&server, &client, "FINISHED", "FAILED").await;
    Mock::given(any()).respond_with(html_response(500, "Connection refused")).mount(&server).await;

    let mut job = find_job(&client).await;
    assert_eq!(job.last_status().state, JobState::Running);
    assert_eq!(job.wait_for_completion(true).await, Ok(false));
    assert_eq!(job.last_status().state, JobState::Failed);
}

#[tokio::test]
async fn a_master_whose_rpc_port_is_closed_is_killed_at_the_manager() {
    let (mut client, proxy) = (TestClient::new(), start_server().await);
    let server = start_cluster(&mut client).await;
    client.set("yarn.web-proxy.address", proxy.address());
    let (kills, mut running) =
        (Arc::new(AtomicU64::new(0)), application_report("RUNNING", "UNDEFINED"));
    running["app"]["amRPCAddress"] = client.closed_address().into();
    // It takes the ResourceManager two requests to kill it.
    let until_killed = |before: ResponseTemplate, after: ResponseTemplate, step| {
        let kills = kills.clone();
        move |_: &Request| {
            if kills.fetch_add(step, Relaxed) < 2 { before.clone() } else { after.clone() }
        }
    };
    let progress = job_response("RUNNING", json!({ "mapProgress": 25.0 }));
    mock_master("")
        .respond_with(until_killed(progress, redirect(302, "/cluster"), 0))
        .mount(&proxy)
        .await;
    let state = until_killed(
        json_response(running),
        json_response(application_report("KILLED", "KILLED")),
        0,
    );
    mock_request("GET", &format!("{APPS}/{APP}")).respond_with(state).mount(&server).await;
    let begun = ResponseTemplate::new(202).set_body_json(json!({ "state": "RUNNING" }));
    let kill = until_killed(begun, json_response(json!({ "state": "KILLED" })), 1);
    mock_request("PUT", &format!("{APPS}/{APP}/state"))
        .respond_with(kill)
        .expect(3)
        .mount(&server)
        .await;

    let mut job = find_job(&client).await;
    assert_eq!(job.last_status().map_progress, 0.25);
    job.kill().await.unwrap();
    assert_eq!(job.last_status().state, JobState::Killed);
}
