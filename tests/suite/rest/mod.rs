//! The REST interfaces and pages of the ResourceManager, its proxy and the history server.

mod applications;
mod bad_input;
mod failover;
mod field_presence;
mod jobs;

use std::net::SocketAddr;
use std::time::Duration;

use mrsim::hadoop::{Path, Split, Splits};
use mrsim::serve::{Options, Server, Time};
use mrsim::{Scenario, mib};
use serde_json::{Value, json};

use crate::http::{self, Response};

const JSON: &str = "Content-Type: application/json";
const KILL: &str = r#"{"state":"KILLED"}"#;

struct RestFixture {
    server: Server,
    /// The ResourceManager that receives the requests.
    peer: usize,
}

impl RestFixture {
    fn new(scenario: &str) -> Self {
        Self::with_time(scenario, Time::Polls)
    }

    fn with_time(scenario: &str, time: Time) -> Self {
        let scenario = Scenario::from_toml(scenario).unwrap().user("alice");
        let scenario = scenario.file("/data/in/part-0", mib(2));
        let server = Server::with_options(&scenario, Options { time, ..Options::default() });
        Self { server: server.unwrap(), peer: 0 }
    }

    fn address(&self) -> SocketAddr {
        self.server.addresses().resource_managers_http[self.peer]
    }

    fn advance_seconds(&self, seconds: u64) {
        self.server.advance(Duration::from_secs(seconds));
    }

    /// `None` if the connection is aborted.
    fn send_request(&self, method: &str, target: &str, body: &str) -> Option<Response> {
        http::request(self.address(), method, target, &[JSON], body.as_bytes())
    }

    fn get_page(&self, target: &str) -> Response {
        self.send_request("GET", target, "").unwrap()
    }

    fn call_api_as(&self, user: &str, method: &str, path: &str, body: &str) -> Response {
        self.send_request(method, &format!("/ws/v1/cluster/{path}?user.name={user}"), body).unwrap()
    }

    fn call_api(&self, method: &str, path: &str, body: &str) -> Response {
        self.call_api_as("alice", method, path, body)
    }

    fn get(&self, target: &str) -> Value {
        self.get_page(&format!("/ws/v1/cluster/{target}")).json()
    }

    fn get_application(&self, id: &str) -> Value {
        self.get(&format!("apps/{id}"))["app"].take()
    }

    fn get_from_history(&self, target: &str) -> Option<Response> {
        http::request(self.server.addresses().history_http, "GET", target, &[], b"")
    }

    fn create_application_id(&self) -> String {
        to_string(&self.call_api("POST", "apps/new-application", "").json()["application-id"])
    }

    /// Submits a small application with `fields` added or replaced.
    fn try_submit(&self, id: &str, fields: Value) -> Response {
        let mut body = json!({ "application-id": id, "resource": { "memory": 1024, "vCores": 1 } });
        body.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        self.call_api("POST", "apps", &body.to_string())
    }

    fn submit(&self, fields: Value) -> String {
        let id = self.create_application_id();
        assert_eq!(self.try_submit(&id, fields).status, 202);
        id
    }

    /// Writes a file over WebHDFS, and describes it as a local resource with quoted numbers.
    fn stage_resource(&self, dir: &str, key: &str, content: &[u8]) -> Value {
        let path = format!("{dir}/{}", key.trim_start_matches("jobSubmitDir/"));
        let created = self.call_webhdfs("PUT", &format!("{path}?op=CREATE"), b"");
        let to = created.header("location").unwrap().split_once("/webhdfs/v1").unwrap().1;
        assert_eq!(self.call_webhdfs("PUT", to, content).status, 201);
        let status = &self.call_webhdfs("GET", &format!("{path}?op=GETFILESTATUS"), b"").json()["FileStatus"];
        json!({ "key": key, "value": {
            "resource": self.server.addresses().hdfs_url() + &path,
            "type": "FILE", "visibility": "APPLICATION",
            "size": status["length"].to_string(), "timestamp": status["modificationTime"].to_string(),
        } })
    }

    fn call_webhdfs(&self, method: &str, target: &str, body: &[u8]) -> Response {
        let target = format!("/webhdfs/v1{target}&user.name=alice");
        http::request(self.server.addresses().webhdfs, method, &target, &[], body).unwrap()
    }

    /// Stages and submits a job of two maps and one reduce. Returns its application id.
    fn submit_job(&self, name: &str) -> String {
        let id = self.create_application_id();
        let dir = format!("/tmp/hadoop-yarn/staging/alice/.staging/{}", to_job_id(&id));
        self.call_webhdfs("PUT", &format!("{dir}?op=MKDIRS&permission=700"), b"");
        let path = Path::parse(&(self.server.addresses().hdfs_url() + "/data/in/part-0")).unwrap();
        let split = |start| Split { path: path.clone(), start, length: mib(1), hosts: [].into() };
        let splits = Splits::new(vec![split(0), split(mib(1))]);
        let conf = format!(
            "<configuration>
               <property><name>mapreduce.job.reduces</name><value>1</value></property>
               <property><name>mapreduce.output.fileoutputformat.outputdir</name>
                 <value>/out/{id}</value></property>
             </configuration>"
        );
        let resources = [
            self.stage_resource(&dir, "job.xml", conf.as_bytes()),
            self.stage_resource(&dir, "job.jar", b"PK"),
            self.stage_resource(&dir, "jobSubmitDir/job.split", &splits.split_file()),
            self.stage_resource(&dir, "jobSubmitDir/job.splitmetainfo", &splits.meta_file()),
        ];
        let fields = json!({
            "application-name": name, "application-type": "MAPREDUCE", "max-app-attempts": "2",
            "am-container-spec": { "local-resources": { "entry": resources } },
        });
        assert_eq!(self.try_submit(&id, fields).status, 202);
        id
    }

    /// Polls until the application is in `state`.
    #[track_caller]
    fn wait_for_state(&self, id: &str, state: &str) -> Value {
        poll_until(|| Some(self.get_application(id)).filter(|app| app["state"] == state))
    }

    /// The traced calls, except file system calls.
    fn list_calls(&self) -> Vec<String> {
        self.server.inspect(|cluster| {
            let calls = cluster.trace().calls().map(|(.., record)| record.call.to_string());
            calls.filter(|name| !name.starts_with("fs.")).collect()
        })
    }
}

#[track_caller]
fn poll_until<T>(poll: impl FnMut() -> Option<T>) -> T {
    std::iter::repeat_with(poll).take(50).flatten().next().expect("no result after 50 polls")
}

fn to_job_id(application: &str) -> String {
    application.replace("application", "job")
}

fn to_string(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is no string")).into()
}

fn get_body(response: &Response) -> &str {
    str::from_utf8(&response.body).unwrap()
}

/// Asserts that `actual` has at least the fields of `expected`.
#[track_caller]
fn assert_has_fields(actual: &Value, expected: Value) {
    for (name, value) in expected.as_object().unwrap() {
        assert_eq!(&actual[name], value, "{name} in {actual}");
    }
}
