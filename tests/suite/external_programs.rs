//! The control API, time by polls, and the invariants for external programs.

use std::net::SocketAddr;

use mrsim::check::InvariantResult;
use mrsim::hadoop::Error;
use mrsim::serve::Server;
use mrsim::trace::{CallRecord, EventKind, Outcome};
use mrsim::{Call, Fault, Invariant, Scenario, Verdict};
use serde_json::{Value, json};

use crate::fixtures::path;
use crate::http::request;
use crate::invariants::support::{check_edited_trace, insert_before_verdict};

const APPS: &str = "/ws/v1/cluster/apps";

/// Returns status 0 for an aborted connection.
fn send_request(address: SocketAddr, line: &str, headers: &[&str], body: &str) -> (u16, Value) {
    let (method, target) = line.split_once(' ').unwrap();
    let headers = [headers, &["Content-Type: application/json"]].concat();
    let reply = request(address, method, target, &headers, body.as_bytes());
    reply.map_or((0, Value::Null), |it| {
        (it.status, serde_json::from_slice(&it.body).unwrap_or_default())
    })
}

/// A launcher that stages over WebHDFS and submits over REST.
struct Program(Server);

impl Program {
    fn new(scenario: &Scenario) -> Self {
        Self(Server::start(scenario).unwrap())
    }

    fn send_json(&self, address: SocketAddr, request: &str, body: &Value) -> (u16, Value) {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        send_request(address, request, &[], &body)
    }

    fn call_control(&self, request: &str, body: Value) -> (u16, Value) {
        self.send_json(self.0.addresses().control, request, &body)
    }

    fn call_resource_manager(&self, method: &str, path: &str, body: Value) -> (u16, Value) {
        let request = format!("{method} {APPS}{path}?user.name=alice");
        self.send_json(self.0.addresses().resource_managers_http[0], &request, &body)
    }

    fn call_webhdfs(&self, method: &str, path: &str, operation: &str) {
        let request = format!("{method} /webhdfs/v1{path}?user.name=alice&op={operation}");
        assert_eq!(self.send_json(self.0.addresses().webhdfs, &request, &Value::Null).0, 200);
    }

    /// A new id, and a job directory named for it.
    fn stage_application(&self) -> String {
        let id =
            self.call_resource_manager("POST", "/new-application", Value::Null).1["application-id"]
                .clone();
        let id = id.as_str().unwrap().to_owned();
        self.call_webhdfs("PUT", &format!("/staging/{id}"), "MKDIRS&permission=700");
        id
    }

    fn submit(&self, name: &str) -> String {
        let id = self.stage_application();
        let conf = format!("/staging/{id}/conf.zip");
        self.call_control("POST /files", json!({ "path": conf, "mtime": 5 }));
        let resource = json!({ "resource": format!("{}{conf}", self.0.addresses().hdfs_url()),
            "type": "FILE", "visibility": "APPLICATION", "size": 0, "timestamp": 5 });
        let resources = json!({ "entry": [{ "key": "__spark_conf__", "value": resource }] });
        let context = json!({
            "application-id": id, "application-name": name, "application-type": "SPARK",
            "resource": { "memory": 1024, "vCores": 1 },
            "am-container-spec": { "local-resources": resources, "commands": { "command": "true" } },
        });
        self.call_resource_manager("POST", "", context);
        id
    }

    /// The final status, and how many polls it took.
    fn wait_for_final_status(&self, id: &str) -> (String, usize) {
        let poll = |count| {
            let report = self.call_resource_manager("GET", &format!("/{id}"), Value::Null).1;
            let status = report["app"]["finalStatus"].as_str().unwrap().to_owned();
            (status != "UNDEFINED").then_some((status, count))
        };
        (1..100).find_map(poll).expect("the application never ended")
    }

    fn list_violations(&self, verdict: Verdict) -> Vec<String> {
        self.0.verdict(Some(verdict)).violated().into_iter().map(String::from).collect()
    }
}

#[test]
fn the_exit_status_is_compared_with_the_applications_that_have_ended() {
    let program = Program::new(&Scenario::yarn());
    let id = program.submit("good");
    assert!(program.list_violations(Verdict::Success).is_empty());
    assert_eq!(program.list_violations(Verdict::Failure), ["no-orphan", "true-verdict"]);
    program.wait_for_final_status(&id);
    assert!(program.list_violations(Verdict::Success).is_empty());
    assert_eq!(program.list_violations(Verdict::Failure), ["true-verdict"]);

    program.call_control("POST /next-job", json!({ "ends": "failed" }));
    assert_eq!(program.wait_for_final_status(&program.submit("flaky")).0, "FAILED");
    assert_eq!(program.list_violations(Verdict::Success), ["true-verdict"]);
    assert!(program.list_violations(Verdict::Failure).is_empty());
    program.wait_for_final_status(&program.submit("flaky"));
    assert!(program.list_violations(Verdict::Success).is_empty(), "the retry succeeded");

    let run = program.0.finish(Some(Verdict::Success));
    let jobs = run.jobs().iter().map(|job| format!("{} {}", job.name, job.state.unwrap()));
    assert_eq!(Vec::from_iter(jobs), ["good SUCCEEDED", "flaky FAILED", "flaky SUCCEEDED"]);
}

#[test]
fn staging_is_checked_in_the_directories_that_are_named_for_issued_ids() {
    let program = Program::new(&Scenario::yarn());
    program.call_webhdfs("PUT", "/data/job_2020_0001", "MKDIRS");
    assert!(program.list_violations(Verdict::Failure).is_empty());
    let id = program.stage_application();
    assert_eq!(program.list_violations(Verdict::Failure), ["staging-cleanup"]);
    program.call_webhdfs("DELETE", &format!("/staging/{id}"), "DELETE");
    assert!(program.list_violations(Verdict::Failure).is_empty());

    let id = program.submit("etl");
    program.call_webhdfs("PUT", &format!("/logs/{id}"), "MKDIRS");
    assert!(program.list_violations(Verdict::Success).is_empty());
    program.call_webhdfs("DELETE", &format!("/staging/{id}"), "DELETE&recursive=true");
    assert_eq!(program.list_violations(Verdict::Success), ["live-staging"]);
}

#[test]
fn a_kill_that_ends_in_status_0_is_an_operators() {
    let program = Program::new(&Scenario::yarn());
    let id = program.submit("etl");
    program.call_resource_manager("PUT", &format!("/{id}/state"), json!({ "state": "KILLED" }));
    assert!(program.list_violations(Verdict::Success).is_empty());
    assert_eq!(program.list_violations(Verdict::Failure), ["staging-cleanup"]);
}

#[test]
fn a_kill_is_attributed_to_the_application_that_it_names() {
    let program = Program::new(&Scenario::yarn());
    let ids = ["a", "b", "c"].map(|name| program.submit(name));
    program.call_resource_manager(
        "PUT",
        &format!("/{}/state", ids[1]),
        json!({ "state": "KILLED" }),
    );
    assert_eq!(program.list_violations(Verdict::Success), [""; 0]);
}

#[test]
fn cleaning_up_after_a_null_status_undoes_the_submission_but_not_after_an_error() {
    let program = Program::new(&Scenario::yarn());
    let id = program.submit("etl");
    program.wait_for_final_status(&id);
    let run = program.0.finish(Some(Verdict::Failure));
    let get_result = |outcome| {
        let findings = check_edited_trace(&run, |events| {
            let status = CallRecord::about(Call::AmJobReport, run.jobs()[0].id.unwrap());
            insert_before_verdict(events, EventKind::Call(CallRecord { outcome, ..status }));
            let delete = CallRecord::on_path(Call::FsDelete, path("/staging").child(&id), false);
            insert_before_verdict(events, EventKind::Call(delete));
        });
        findings.get_invariant_result(Invariant::TrueVerdict)
    };
    assert_eq!(get_result(Outcome::Missing), InvariantResult::NotApplicable);
    assert_eq!(get_result(Outcome::Error(Error::io("timed out"))), InvariantResult::Violated);
}

#[test]
fn ten_hours_pass_in_a_few_polls_and_port_numbers_do_not_affect_the_hash() {
    let scenario = Scenario::from_toml("behavior.run_time = '10h'").unwrap();
    let [one, other] = [(); 2].map(|()| Program::new(&scenario)).map(|program| {
        let (status, polls) = program.wait_for_final_status(&program.submit("long"));
        assert!(status == "SUCCEEDED" && polls < 20, "{status} after {polls} polls");
        program.0.finish(Some(Verdict::Success))
    });
    assert!(one.elapsed().as_secs() >= 36_000);
    assert_eq!(one.hash(), other.hash());
}

#[test]
fn manual_time_advances_only_on_request() {
    let program = Program::new(&Scenario::yarn());
    assert_eq!(program.call_control("PUT /time", json!({ "mode": "manual" })).1["mode"], "manual");
    let id = program.submit("etl");
    let state = || {
        program.call_resource_manager("GET", &format!("/{id}/state"), Value::Null).1["state"]
            .clone()
    };
    assert!((0..20).all(|_| state() == "NEW_SAVING"));
    assert_eq!(program.call_control("POST /advance", json!({ "by": "1s" })).1["elapsed_ms"], 1000);
    assert_eq!(state(), "ACCEPTED");
    program.call_control("POST /advance", Value::Null);
    assert_eq!(state(), "FINISHED");
}

#[test]
fn faults_are_added_listed_removed_and_reset() {
    let program = Program::new(&Scenario::yarn().fault(Fault::on(Call::RmKill).error()));
    let new_id = || program.call_resource_manager("POST", "/new-application", Value::Null).0;
    let added =
        program.call_control("POST /faults", json!({ "on": "rm.new_application", "do": "drop" }));
    assert_eq!((added, new_id()), ((201, json!({ "id": 1 })), 0));
    let listed = program.call_control("GET /faults", Value::Null).1;
    assert_eq!((&listed[0]["fired"], &listed[1]["fired"]), (&json!(false), &json!(true)));
    assert_eq!(program.call_control("GET /trace", Value::Null).1[0]["fault"], "drop");
    assert_eq!((program.call_control("DELETE /faults/1", Value::Null).0, new_id()), (204, 200));
    assert_eq!(program.call_control("DELETE /faults/1", Value::Null).0, 404);

    program.call_control("POST /reset", Value::Null);
    assert_eq!(program.call_control("GET /trace", Value::Null).1, json!([]));
    assert_eq!(program.call_control("GET /verdict", Value::Null).1["unfired"][0]["on"], "rm.kill");
}

#[test]
fn a_bad_request_names_its_cause_and_changes_nothing() {
    let program = Program::new(&Scenario::yarn());
    for (request, body, cause) in [
        ("POST /faults", json!({ "on": "runner.submit_job", "do": "error" }), "cannot apply"),
        ("POST /faults", json!({ "on": "rm.submit", "do": "explode" }), "lose-reply"),
        ("POST /files", json!([{ "path": "/a" }, { "path": "/a/b" }]), "/a/b"),
        ("POST /faults", json!({ "on": "rm.sumbit", "do": "error" }), "mean `rm.submit`?"),
        ("POST /files", json!({ "path": "/a", "content": "a".repeat(2 << 20) }), "at most"),
        ("POST /advance", json!({ "by": "soon" }), "not a duration"),
        ("PUT /time", json!({ "mode": "wall", "speed": 0 }), "above 0"),
    ] {
        let (status, response) = program.call_control(request, body);
        assert!(status == 400 && response["error"].as_str().unwrap().contains(cause), "{response}");
    }
    assert_eq!(program.call_control("GET /verdict", Value::Null).1["files"], json!([]));
}

#[test]
fn a_page_on_another_origin_cannot_drive_the_control_api() {
    let program = Program::new(&Scenario::yarn());
    let control = program.0.addresses().control;
    for header in ["Origin: http://pages.example", "Origin: null", "Host: pages.example"] {
        assert_eq!(
            send_request(control, "POST /files", &[header], r#"{"path": "/a"}"#).0,
            403,
            "{header}"
        );
    }
    assert_eq!(program.call_control("GET /verdict", Value::Null).1["files"], json!([]));
}

#[test]
fn a_body_or_query_that_would_be_ignored_is_rejected() {
    let program = Program::new(&Scenario::yarn());
    program.call_control("POST /advance", json!({ "by": "5s" }));
    for (request, body, reason) in [
        ("POST /reset", json!({ "seed": 7 }), "POST /reset takes no body"),
        ("GET /verdict", json!({ "exit": 1 }), "GET /verdict takes no body"),
        ("POST /advance?by=1s", Value::Null, "POST /advance takes no query parameters"),
    ] {
        assert_eq!(program.call_control(request, body), (400, json!({ "error": reason })));
    }
    assert_eq!(program.call_control("GET /time", Value::Null).1["elapsed_ms"], 5000);
}

#[test]
fn a_body_that_comes_late_and_is_not_needed_keeps_the_connection() {
    use std::io::{Read, Write};
    let program = Program::new(&Scenario::yarn());
    let mut stream = std::net::TcpStream::connect(program.0.addresses().control).unwrap();
    let head = "POST /reset HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2\r\n\r\n";
    stream.write_all(head.as_bytes()).unwrap();
    // The server has one thread, so by this answer it has seen the head alone.
    program.call_control("GET /time", Value::Null);
    let next = "{}GET /time HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n";
    stream.write_all(next.as_bytes()).unwrap();
    let mut replies = String::new();
    stream.read_to_string(&mut replies).unwrap();
    assert!(replies.contains("204 No Content") && replies.contains("elapsed_ms"), "{replies}");
}
