//! A MapReduce job through the proxy, on the history server and on its page.

use mrsim::{Fault, FaultKind, Verdict};

use super::*;

/// One attempt of the first map fails, and a task takes a minute.
const SLOW: &str = r#"
behavior = { map_time = "60s", reduce_time = "60s", failures = [{ task = "map", index = 0, attempts = 1 }] }
"#;

fn get_master_path(id: &str) -> String {
    format!("/proxy/{id}/ws/v1/mapreduce/jobs/{}", to_job_id(id))
}

fn get_history_path(id: &str) -> String {
    format!("/ws/v1/history/mapreduce/jobs/{}", to_job_id(id))
}

/// Returns the id of `task`, such as `m_000000`, and its attempt's path relative to the job.
fn format_task_and_attempt(id: &str, task: &str, attempt: u32) -> (String, String) {
    let task = format!("{}_{task}", id.replace("application", "task"));
    let attempt = format!("tasks/{task}/attempts/{}_{attempt}", task.replace("task", "attempt"));
    (task, attempt)
}

/// Returns the total, map and reduce values of the counter `name`.
fn get_counter(counters: &Value, name: &str) -> [i64; 3] {
    let groups = counters["jobCounters"]["counterGroup"].as_array().unwrap();
    let mut all = groups.iter().filter_map(|group| group["counter"].as_array()).flatten();
    let found = all.find(|it| it["name"] == name).unwrap();
    ["total", "map", "reduce"].map(|part| found[format!("{part}CounterValue")].as_i64().unwrap())
}

#[test]
fn a_job_is_staged_submitted_and_polled_through_the_proxy_alone() {
    let yarn = RestFixture::new("");
    let id = yarn.submit_job("wordcount");
    let early = yarn.get_page(&get_master_path(&id));
    let application_page = format!("http://{}/cluster/app/{id}", yarn.address());
    assert_eq!((early.status, early.header("location")), (302, Some(&*application_page)));

    let mut progress = Vec::new();
    let location = poll_until(|| {
        let response = yarn.get_page(&get_master_path(&id));
        progress.extend(
            (response.status == 200)
                .then(|| response.json()["job"]["mapProgress"].as_f64().unwrap()),
        );
        response.header("location").filter(|to| *to != application_page).map(String::from)
    });
    assert!(
        progress.is_sorted() && progress[0] == 0.0 && progress.contains(&100.0),
        "{progress:?}"
    );
    let (history, job) = (yarn.server.addresses().history_http, to_job_id(&id));
    assert_eq!(
        location,
        format!("http://{history}/jobhistory/job/{job}/ws/v1/mapreduce/jobs/{job}")
    );

    assert_has_fields(
        &yarn.get_from_history(&get_history_path(&id)).unwrap().json()["job"],
        json!({
            "name": "wordcount", "user": "alice", "state": "SUCCEEDED", "diagnostics": "",
            "mapsTotal": 2, "mapsCompleted": 2, "reducesCompleted": 1, "successfulMapAttempts": 2,
        }),
    );
    let counters = yarn.get_from_history(&(get_history_path(&id) + "/counters")).unwrap().json();
    let records = get_counter(&counters, "MAP_INPUT_RECORDS")[0];
    assert!(records > 0);
    assert_eq!(get_counter(&counters, "REDUCE_INPUT_RECORDS"), [records, 0, records]);
    assert_eq!(get_counter(&counters, "SPILLED_RECORDS"), [2 * records, records, records]);
    assert_eq!(get_counter(&counters, "TOTAL_LAUNCHED_MAPS"), [2, 0, 0]);
    assert_eq!(
        yarn.call_webhdfs("GET", &format!("/out/{id}/_SUCCESS?op=GETFILESTATUS"), b"").status,
        200
    );

    let mut calls = yarn.list_calls();
    calls.dedup();
    let expected = "rm.new_application rm.submit rm.report am.job_report rm.report \
                    history.job_report history.counters";
    assert_eq!(calls.join(" "), expected);
    let run = yarn.server.finish(Some(Verdict::Success));
    assert!(run.passed(), "{}", run.summary());
}

#[test]
fn a_master_shows_its_tasks_and_kills_an_attempt() {
    let yarn = RestFixture::with_time(SLOW, Time::Manual);
    let id = yarn.submit_job("wordcount");
    yarn.advance_seconds(45);
    let get = |path: &str| yarn.get_page(&format!("{}/{path}", get_master_path(&id)));
    let info = yarn.get_page(&format!("/proxy/{id}/ws/v1/mapreduce/info")).json();
    assert_has_fields(&info["info"], json!({ "appId": id, "name": "wordcount" }));
    assert_has_fields(
        &yarn.get_page(&format!("/proxy/{id}/ws/v1/mapreduce/jobs")).json()["jobs"]["job"][0],
        json!({ "state": "RUNNING", "mapsRunning": 2, "failedMapAttempts": 1, "reducesPending": 1 }),
    );
    assert_eq!(get("jobattempts").json()["jobAttempts"]["jobAttempt"][0]["id"], 1);
    let conf = get("conf").json()["conf"]["property"].take();
    assert_eq!(conf.as_array().unwrap().len(), 2);
    assert_has_fields(&conf[0], json!({ "name": "mapreduce.job.reduces", "value": "1" }));
    assert_has_fields(
        &get("tasks?type=r").json()["tasks"]["task"][0],
        json!({ "state": "SCHEDULED" }),
    );

    let (task, attempt) = format_task_and_attempt(&id, "m_000000", 1);
    assert_has_fields(
        &get(&format!("tasks/{task}")).json()["task"],
        json!({ "type": "MAP", "state": "RUNNING" }),
    );
    let state = format!("{}/{attempt}/state", get_master_path(&id));
    assert_eq!(yarn.get_page(&state).json(), json!({ "state": "RUNNING" }));
    assert_eq!(yarn.send_request("PUT", &state, r#"{"state":"FAILED"}"#).unwrap().status, 400);
    assert_eq!(
        yarn.send_request("PUT", &state, KILL).unwrap().json(),
        json!({ "state": "KILLED" })
    );
    assert_eq!(yarn.list_calls().last().unwrap(), "am.kill_task");
    assert!(
        to_string(&get(&attempt).json()["taskAttempt"]["diagnostics"])
            .contains("received from dr.who")
    );
    let attempts =
        get(&format!("tasks/{task}/attempts")).json()["taskAttempts"]["taskAttempt"].take();
    let states: Vec<_> =
        attempts.as_array().unwrap().iter().map(|it| to_string(&it["state"])).collect();
    assert_eq!(states, ["FAILED", "KILLED", "RUNNING"]);

    let (no_task, _) = format_task_and_attempt(&id, "m_000002", 0);
    for (path, error) in [
        ("tasks?type=x", "400 BadRequestException: tasktype must be either m or r"),
        ("tasks/x", "404 NotFoundException: TaskId string : x is not properly formed"),
        (&format!("tasks/{no_task}"), "404 NotFoundException: task not found with id"),
        (
            &format_task_and_attempt(&id, "m_000000", 9).1,
            "404 NotFoundException: Error getting info on task",
        ),
    ] {
        assert!(get(path).format_exception().starts_with(error), "{path}");
    }
    let other = yarn.get_page(&format!("/proxy/{id}/ws/v1/mapreduce/jobs/job_1_0001"));
    assert_eq!(other.format_exception(), "404 NotFoundException: job, job_1_0001, is not found");
}

#[test]
fn history_reports_the_tasks_of_a_killed_job_as_failed() {
    let yarn = RestFixture::new("behavior.ends = 'killed'");
    let id = yarn.submit_job("wordcount");
    poll_until(|| {
        yarn.get_page(&get_master_path(&id))
            .header("location")?
            .contains("/jobhistory/")
            .then_some(())
    });

    assert_eq!(
        yarn.get_from_history(&get_history_path(&id)).unwrap().json()["job"]["state"],
        "KILLED"
    );
    let tasks = yarn.get_from_history(&(get_history_path(&id) + "/tasks?type=r")).unwrap().json();
    assert_eq!(tasks["tasks"]["task"]["state"], "FAILED", "{tasks}");
    let counters = yarn.get_from_history(&(get_history_path(&id) + "/counters")).unwrap();
    assert!(counters.status == 200 && !get_body(&counters).contains("TOTAL_LAUNCHED_MAPS"));
}

#[test]
fn a_job_that_is_killed_at_the_resource_manager_leaves_no_history() {
    let yarn = RestFixture::new(SLOW);
    let id = yarn.submit_job("wordcount");
    yarn.wait_for_state(&id, "RUNNING");
    poll_until(|| {
        (yarn.call_api("PUT", &format!("apps/{id}/state"), KILL).status == 200).then_some(())
    });
    let redirect = yarn.get_page(&get_master_path(&id));
    let page = yarn.get_page(
        &redirect.header("location").unwrap().replace(&format!("http://{}", yarn.address()), ""),
    );
    assert!(page.status == 200 && get_body(&page).contains("was killed by user alice"));
    assert_eq!(yarn.get_from_history(&get_history_path(&id)).unwrap().status, 404);
    // As on a real cluster, no process remains to remove the staged files.
    assert_eq!(yarn.server.finish(Some(Verdict::Failure)).violated(), ["staging-cleanup"]);
}

#[test]
fn the_history_server_writes_a_list_of_one_as_its_item() {
    let yarn = RestFixture::with_time(SLOW, Time::Manual);
    let jobs = |query: &str| {
        yarn.get_from_history(&format!("/ws/v1/history/mapreduce/jobs?{query}")).unwrap().json()
    };
    assert_eq!(jobs(""), json!({ "jobs": "" }));
    let [first, second] = ["a", "b"].map(|name| yarn.submit_job(name));
    yarn.advance_seconds(1000);
    assert_eq!(jobs("state=SUCCEEDED&user=alice")["jobs"]["job"][1]["id"], to_job_id(&second));
    assert_eq!(jobs("limit=1")["jobs"]["job"]["id"], to_job_id(&first));
    for query in ["state=FAILED", "user=bob", "queue=other", "finishedTimeEnd=1"] {
        assert_eq!(jobs(query), json!({ "jobs": "" }), "{query}");
    }
    let get = |path: &str| {
        yarn.get_from_history(&format!("{}/{path}", get_history_path(&first))).unwrap()
    };
    assert_has_fields(
        &get("").json()["job"],
        json!({ "avgMapTime": 60_000, "failedMapAttempts": 1 }),
    );
    assert_eq!(get("conf").json()["conf"]["property"][0]["value"], 1);
    let (task, attempt) = format_task_and_attempt(&first, "r_000000", 0);
    assert_has_fields(
        &get(&format!("tasks/{task}/attempts")).json()["taskAttempts"]["taskAttempt"],
        json!({ "state": "SUCCEEDED", "progress": 100, "elapsedReduceTime": 60_000 }),
    );
    assert_eq!(get(&(attempt + "/state")).status, 404);

    assert_eq!(
        yarn.get_from_history("/ws/v1/history/info").unwrap().json()["historyInfo"]["hadoopVersion"],
        "3.5.0"
    );
    yarn.server.add_fault(Fault::at(Duration::ZERO).does(FaultKind::HistoryDown)).unwrap();
    for target in ["/ws/v1/history/info", "/jobhistory", "/other", &get_history_path(&first)] {
        assert!(yarn.get_from_history(target).is_none(), "{target}");
    }
}

#[test]
fn the_proxy_outlives_a_master_on_a_lost_node() {
    let yarn = RestFixture::new(SLOW);
    let id = yarn.submit_job("wordcount");
    let node = to_string(&yarn.wait_for_state(&id, "RUNNING")["masterNodeId"]).replace(":8041", "");
    yarn.server.add_fault(Fault::at(Duration::ZERO).does(FaultKind::NodeLoss).node(node)).unwrap();
    let get_job = || yarn.get_page(&get_master_path(&id));
    assert!(get_job().status == 500 && get_body(&get_job()).contains("Connection refused"));
    poll_until(|| (get_job().status == 200).then_some(()));
    let attempts = yarn.get_page(&(get_master_path(&id) + "/jobattempts")).json();
    assert_eq!(attempts["jobAttempts"]["jobAttempt"][1]["id"], 2);
}

#[test]
fn pages_show_the_job_escape_text_and_are_not_traced() {
    let yarn = RestFixture::with_time(SLOW, Time::Manual);
    let id = yarn.submit_job("<script>alert(1)</script>");
    let (tracking, calls) = (format!("/proxy/{id}/"), yarn.list_calls());
    let assert_page_contains = |page: Response, parts: &[&str]| {
        let html = get_body(&page);
        assert!(html.contains("&lt;script&gt;alert(1)") && !html.contains("<script"), "{html}");
        parts.iter().for_each(|part| assert!(html.contains(part), "{part} in {html}"));
    };
    assert_eq!(yarn.get_page(&tracking).status, 302);
    yarn.advance_seconds(100);
    assert_page_contains(
        yarn.get_page(&tracking),
        &["RUNNING", "_m_000000_0", "Map input records"],
    );
    assert_page_contains(yarn.get_page("/cluster"), &[&format!(r#"href="/cluster/app/{id}""#)]);
    yarn.advance_seconds(100);
    assert_page_contains(yarn.get_page(&format!("/cluster/app/{id}")), &["SUCCEEDED", "100%"]);
    let history_page = format!("/jobhistory/job/{}", to_job_id(&id));
    assert!(yarn.get_page(&tracking).header("location").unwrap().ends_with(&history_page));
    assert_page_contains(
        yarn.get_from_history(&history_page).unwrap(),
        &["SUCCEEDED", "Reduce output records"],
    );
    assert_page_contains(yarn.get_from_history("/jobhistory").unwrap(), &[&history_page]);
    for target in ["/proxy/application_1_0001/", "/cluster/app/application_1_0001"] {
        assert_eq!(yarn.get_page(target).status, 404);
    }
    assert_eq!(yarn.list_calls(), calls);
}
