//! Submitting, listing, changing and killing applications.

use mrsim::{Call, Fault, FaultKind, Verdict};

use super::*;

const QUEUES: &str = r#"
behavior.run_time = "1h"
conf."yarn.acl.enable" = true
conf."yarn.cluster.max-application-priority" = 5
cluster.queues = [
  { name = "default", capacity = 50, am_share = 0.01 },
  { name = "etl.nightly", capacity = 25, max_applications = 1 },
  { name = "etl.secret", capacity = 25, submit_acl = "bob" },
]
"#;

#[test]
fn an_application_of_any_type_is_submitted_once_and_polled_to_its_end() {
    let yarn = RestFixture::new("");
    let new_application = yarn.call_api("POST", "apps/new-application", "").json();
    assert_has_fields(
        &new_application["maximum-resource-capability"],
        json!({ "memory": 8192, "vCores": 4 }),
    );
    let id = to_string(&new_application["application-id"]);
    let fields = json!({
        "application-name": "etl", "application-type": "ABCDEFGHIJKLMNOPQRSTUVWXYZ", "priority": "7",
        "resource": { "memory": "1536", "vCores": "1" }, "application-tags": { "tag": ["B", "a"] },
    });
    for _ in 0..2 {
        let accepted = yarn.try_submit(&id, fields.clone());
        let location = format!("http://{}/ws/v1/cluster/apps/{id}", yarn.address());
        assert_eq!((accepted.status, accepted.header("location")), (202, Some(&*location)));
    }
    assert_has_fields(
        &yarn.wait_for_state(&id, "RUNNING"),
        json!({
            "user": "alice", "name": "etl", "queue": "root.default", "finalStatus": "UNDEFINED",
            "applicationType": "ABCDEFGHIJKLMNOPQRST", "applicationTags": "a,b", "priority": 0,
            "allocatedMB": 2048, "runningContainers": 1, "trackingUI": "ApplicationMaster",
            "trackingUrl": format!("http://{}/proxy/{id}/", yarn.address()),
        }),
    );
    let ended = yarn.wait_for_state(&id, "FINISHED");
    assert_has_fields(
        &ended,
        json!({ "finalStatus": "SUCCEEDED", "progress": 100.0, "allocatedMB": -1 }),
    );
    assert_eq!(yarn.get("apps")["apps"]["app"].as_array().unwrap().len(), 1);
    assert_eq!(
        yarn.list_calls()[..4],
        ["rm.new_application", "rm.submit", "rm.submit", "rm.report"]
    );
    assert!(yarn.server.finish(Some(Verdict::Success)).passed());
}

#[test]
fn a_kill_is_accepted_and_then_complete() {
    let yarn = RestFixture::with_time(QUEUES, Time::Manual);
    let (_, id) = (yarn.submit(json!({})), yarn.submit(json!({})));
    yarn.advance_seconds(10);
    let path = format!("apps/{id}/state");
    let refused = yarn.call_api_as("bob", "PUT", &path, KILL);
    let message = format!("Unauthorized attempt to kill appid {id} by remote user bob");
    assert_eq!((refused.status, get_body(&refused)), (403, &*message));
    assert_eq!(
        yarn.call_api("PUT", &path, r#"{"state":"FAILED"}"#).format_exception(),
        "400 BadRequestException: Only 'KILLED' is allowed as a target state."
    );
    assert_eq!(yarn.call_api("PUT", &path, r#"{"state":"ACCEPTED"}"#).status, 200);

    let first = yarn.call_api("PUT", &path, r#"{"state":"KILLED","diagnostics":"too slow"}"#);
    assert_eq!((first.status, first.json()), (202, json!({ "state": "KILLING" })));
    let second = yarn.call_api("PUT", &path, KILL);
    assert_eq!((second.status, second.json()), (200, json!({ "state": "KILLED" })));
    let app = yarn.get_application(&id);
    assert_has_fields(&app, json!({ "finalStatus": "KILLED", "progress": 0.0 }));
    assert!(to_string(&app["diagnostics"]).ends_with("with diagnostic message: too slow"));
}

#[test]
fn admission_refuses_at_once_or_fails_the_application() {
    let yarn = RestFixture::new(QUEUES);
    let many: Vec<_> = (0..11).collect();
    for (fields, message) in [
        (json!({ "resource": { "memory": 8193 } }), "Requested more memory than configured max"),
        (json!({ "resource": { "vCores": 5 } }), "Requested more cores than configured max"),
        (json!({ "resource": { "memory": -1 } }), "requested resource is less than 0!"),
        (json!({ "queue": "secret" }), "User alice does not have permission to submit"),
        (json!({ "application-tags": { "tag": many } }), "a maximum of only 10 are allowed!"),
        (json!({ "application-tags": { "tag": "x".repeat(101) } }), "length of a tag is 100"),
        (json!({ "application-tags": { "tag": "é" } }), "A tag can only have ASCII characters!"),
    ] {
        let error = yarn.try_submit(&yarn.create_application_id(), fields).format_exception();
        assert!(error.starts_with("400 BadRequestException") && error.contains(message), "{error}");
    }
    assert_eq!(yarn.get("apps"), json!({ "apps": {} }));
    let failed = yarn.wait_for_state(&yarn.submit(json!({ "queue": "nope" })), "FAILED");
    assert!(to_string(&failed["diagnostics"]).ends_with("to unknown queue: nope"));
    assert_has_fields(&failed, json!({ "trackingUI": "UNASSIGNED", "trackingUrl": null }));
}

#[test]
fn attempts_stop_at_the_limit_that_was_requested() {
    let yarn = RestFixture::new("behavior.master_failures = 1");
    for (limit, end, states) in
        [(1, "FAILED", json!(["FAILED"])), (2, "FINISHED", json!(["FAILED", "FINISHED"]))]
    {
        let id = yarn.submit(json!({ "max-app-attempts": limit }));
        yarn.wait_for_state(&id, end);
        let attempts =
            yarn.get(&format!("apps/{id}/appattempts"))["appAttempts"]["appAttempt"].take();
        let actual = attempts.as_array().unwrap().iter().map(|it| it["appAttemptState"].clone());
        assert_eq!(actual.collect::<Value>(), states);
    }
}

#[test]
fn lists_and_metrics_follow_the_applications() {
    let yarn = RestFixture::with_time(QUEUES, Time::Manual);
    let spark = yarn.submit(json!({ "application-type": "SPARK", "application-name": "a" }));
    yarn.advance_seconds(10);
    let waiting = yarn.submit(json!({ "application-tags": { "tag": "x" } }));
    let killed = yarn.submit(json!({ "queue": "nightly" }));
    yarn.advance_seconds(10);
    yarn.call_api("PUT", &format!("apps/{killed}/state"), KILL);
    for (query, expected) in [
        ("states=running,ACCEPTED", vec![&spark, &waiting]),
        ("states=KILLED&states=RUNNING", vec![&spark, &killed]),
        ("finalStatus=KILLED", vec![&killed]),
        ("applicationTypes=spark&name=a&user=alice", vec![&spark]),
        ("applicationTags=X", vec![&waiting]),
        ("queue=default&limit=1", vec![&spark]),
        ("startedTimeBegin=1700000005000", vec![&waiting, &killed]),
        ("finishedTimeBegin=1", vec![&killed]),
        ("user=bob", vec![]),
    ] {
        let found = yarn.get(&format!("apps?{query}"))["apps"]["app"].take();
        let ids: Vec<_> =
            found.as_array().into_iter().flatten().map(|it| to_string(&it["id"])).collect();
        assert_eq!(Vec::from_iter(&ids), expected, "{query}");
    }
    assert_eq!(
        yarn.get("appstatistics?states=running,failed&applicationTypes=SPARK")["appStatInfo"]["statItem"],
        json!([
            { "state": "RUNNING", "type": "spark", "count": 1 },
            { "state": "FAILED", "type": "spark", "count": 0 },
        ])
    );
    assert_has_fields(
        &yarn.get("metrics")["clusterMetrics"],
        json!({
            "appsSubmitted": 3, "appsRunning": 1, "appsPending": 1, "appsKilled": 1, "activeNodes": 4,
            "totalMB": 32768, "allocatedMB": 1024, "availableMB": 31744, "containersPending": 1,
        }),
    );
    let queues = &yarn.get("scheduler")["scheduler"]["schedulerInfo"]["queues"]["queue"];
    let expected_usage =
        json!({ "usedCapacity": 6.25, "numActiveApplications": 1, "numPendingApplications": 1 });
    assert_has_fields(&queues[0], expected_usage);
    let shares =
        json!({ "queuePath": "root.etl.nightly", "capacity": 50.0, "absoluteCapacity": 25.0 });
    assert_has_fields(&queues[1]["queues"]["queue"][0], shares);

    let node = to_string(&yarn.get_application(&spark)["masterNodeId"]);
    assert_has_fields(
        &yarn.get(&format!("nodes/{node}"))["node"],
        json!({ "availMemoryMB": 7168 }),
    );
    let attempt = spark.replace("application", "appattempt") + "_000001";
    let containers = yarn.get(&format!("apps/{spark}/appattempts/{attempt}/containers"));
    assert_has_fields(&containers["container"][0], json!({ "nodeId": node, "allocatedMB": 1024 }));
    assert_eq!(yarn.get("nodes?states=lost"), json!({ "nodes": {} }));
    yarn.server.add_fault(Fault::at(Duration::ZERO).does(FaultKind::NodeLoss).node("h4")).unwrap();
    yarn.advance_seconds(700);
    assert_has_fields(
        &yarn.get("nodes?states=lost")["nodes"]["node"][0],
        json!({ "id": "h4:8041" }),
    );
}

#[test]
fn a_new_priority_or_queue_changes_which_application_runs() {
    let yarn = RestFixture::with_time(QUEUES, Time::Manual);
    let [first, second, third] = [(); 3].map(|()| {
        let id = yarn.submit(json!({}));
        yarn.advance_seconds(10);
        id
    });
    let put = |id: &str, field: &str, value: Value| {
        yarn.call_api("PUT", &format!("apps/{id}/{field}"), &json!({ field: value }).to_string())
    };
    assert_eq!(put(&third, "priority", json!("9")).json(), json!({ "priority": 5 }));
    assert_eq!(
        put(&first, "queue", json!("nightly")).json(),
        json!({ "queue": "root.etl.nightly" })
    );
    yarn.advance_seconds(10);
    let states = [&first, &second, &third]
        .map(|id| to_string(&yarn.get(&format!("apps/{id}/state"))["state"]));
    assert_eq!(states, ["RUNNING", "ACCEPTED", "RUNNING"]);

    assert!(
        put(&second, "queue", json!("nightly"))
            .format_exception()
            .contains("already has 1 applications")
    );
    // A parent that allowed alice would allow her into `secret` too.
    assert_eq!(["secret", "etl"].map(|to| put(&second, "queue", json!(to)).status), [403; 2]);
    put(&first, "state", json!("KILLED"));
    assert_eq!(
        get_body(&put(&first, "queue", json!("default"))),
        "App in KILLED state cannot be moved."
    );
    let used =
        yarn.server.inspect(|it| it.list_queue_usage().map(|it| it.used_mb).collect::<Vec<_>>());
    assert_eq!(used, [1024, 0, 0]);
}

#[test]
fn the_user_comes_from_the_parameter_or_the_cookie() {
    let mut yarn = RestFixture::new("cluster.ha = true");
    let [standby_cookie, own] = [1, 0].map(|peer| {
        yarn.peer = peer;
        let login = yarn.call_api_as("bob", "GET", "info", "");
        format!("Cookie: {}", login.header("set-cookie").unwrap().split(';').next().unwrap())
    });
    for (headers, user) in
        [(&[JSON, &own][..], "bob"), (&[JSON, &standby_cookie], "dr.who"), (&[JSON], "dr.who")]
    {
        let id = yarn.create_application_id();
        let body = json!({ "application-id": id }).to_string();
        http::request(yarn.address(), "POST", "/ws/v1/cluster/apps", headers, body.as_bytes());
        assert_eq!(yarn.get_application(&id)["user"], user);
    }
}

#[test]
fn faults_fire_and_invariants_hold_as_over_rpc() {
    let yarn = RestFixture::new(r#"behavior.run_time = "1h""#);
    yarn.server.add_fault(Fault::on(Call::RmSubmit).nth(1).lose_reply()).unwrap();
    let busy = Fault::on(Call::RmReport).nth(1).error().class("java.lang.RuntimeException");
    yarn.server.add_fault(busy.message("busy")).unwrap();
    let id = yarn.create_application_id();
    let lost = yarn.send_request(
        "POST",
        "/ws/v1/cluster/apps",
        &json!({ "application-id": id }).to_string(),
    );
    assert!(lost.is_none());
    assert_eq!(
        yarn.call_api("GET", &format!("apps/{id}"), "").format_exception(),
        "503 RuntimeException: busy"
    );
    assert_eq!(yarn.server.finish(Some(Verdict::Failure)).violated(), ["no-orphan"]);
}
