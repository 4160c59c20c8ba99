//! A client with mock servers, and the responses that they send.

pub(super) use std::path::PathBuf;
pub(super) use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
pub(super) use std::sync::{Arc, Mutex};
pub(super) use std::time::Duration;

pub(super) use mrsim::client::{Client, DraftJob};
pub(super) use mrsim::hadoop::{Configuration, Path, Timestamp, User};
pub(super) use mrsim::ports::{Clock, FileSystem, Session, Sleep};
pub(super) use mrsim::remote::{Options, Remote};
pub(super) use serde_json::{Value, json};
pub(super) use tempfile::TempDir;
pub(super) use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
pub(super) use tokio::net::TcpSocket;
pub(super) use tokio::sync::Notify;
pub(super) use wiremock::matchers::{method, path};
pub(super) use wiremock::{Mock, MockServer, Request, ResponseTemplate};

pub(super) use crate::mock_session::EventLog;

pub(super) const APPS: &str = "/ws/v1/cluster/apps";
pub(super) const APP: &str = "application_17_0001";
pub(super) const JOB: &str = "job_17_0001";

/// Sleeps return immediately, and a call times out only when `time_out` is notified.
#[derive(Default)]
pub(super) struct InstantClock {
    slept_ms: AtomicU64,
    time_out: Arc<Notify>,
}

impl Clock for InstantClock {
    fn now(&self) -> Timestamp {
        Timestamp(self.slept_ms.load(Relaxed))
    }

    fn sleep(&self, duration: Duration) -> Sleep {
        self.slept_ms.fetch_add(duration.as_millis() as u64, Relaxed);
        Sleep::ready()
    }

    fn start_timer(&self, duration: Duration) -> Sleep {
        match duration.as_secs() {
            60 => Sleep::until(self.time_out.clone().notified_owned()),
            _ => Sleep::until(std::future::pending()),
        }
    }
}

/// A client of the user `alice` that stages jobs in a temporary directory. Every server address is
/// a closed loopback port until a test replaces it.
pub(super) struct TestClient {
    pub(super) conf: Configuration,
    pub(super) session: Session,
    pub(super) clock: Arc<InstantClock>,
    pub(super) journal: Arc<EventLog>,
    pub(super) directory: TempDir,
    /// Bound, and not listening.
    closed: TcpSocket,
}

impl TestClient {
    pub(super) fn new() -> Self {
        Self::with_ca_certs(Vec::new())
    }

    pub(super) fn with_ca_certs(ca_certs: Vec<PathBuf>) -> Self {
        let (clock, journal) = (Arc::new(InstantClock::default()), Arc::new(EventLog::default()));
        let remote = Remote::new(Options { ca_certs, clock: clock.clone() }).unwrap();
        let (directory, closed) = (tempfile::tempdir().unwrap(), TcpSocket::new_v4().unwrap());
        closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
        std::fs::write(directory.path().join("in"), "a b\n").unwrap();
        let session = remote.session(User::new("alice"), journal.clone());
        let mut client =
            Self { conf: Configuration::new(), session, clock, journal, directory, closed };
        for server in ["yarn.resourcemanager", "mapreduce.jobhistory"] {
            for kind in ["address", "webapp.address", "webapp.https.address"] {
                client.set(&format!("{server}.{kind}"), client.closed_address());
            }
        }
        client.set("mapreduce.framework.name", "yarn");
        client.set("yarn.app.mapreduce.am.staging-dir", client.local_path("staging"));
        client
    }

    pub(super) fn set(&mut self, key: &str, value: impl ToString) {
        self.conf.set(key, value.to_string());
    }

    pub(super) fn closed_address(&self) -> String {
        self.closed.local_addr().unwrap().to_string()
    }

    pub(super) fn local_path(&self, name: &str) -> String {
        self.directory.path().join(name).display().to_string()
    }

    pub(super) fn create_client(&self) -> Client {
        Client::new(self.session.clone())
    }

    /// The hardened client's view of a nameservice with NameNodes at these addresses.
    pub(super) fn connect_hdfs(&mut self, addresses: &[String]) -> Arc<dyn FileSystem> {
        let ids = Vec::from_iter((0..addresses.len()).map(|id| id.to_string()));
        self.set("dfs.ha.namenodes.ns", ids.join(","));
        for (id, address) in ids.iter().zip(addresses) {
            self.set(&format!("dfs.namenode.http-address.ns.{id}"), address);
            self.set(&format!("dfs.namenode.https-address.ns.{id}"), address);
        }
        self.create_client().session().file_system(&parse_path("hdfs://ns/"), &self.conf).unwrap()
    }

    /// Starts a mock ResourceManager, and configures its address.
    pub(super) async fn start_resource_manager(&mut self) -> MockServer {
        let server = start_server().await;
        self.set("yarn.resourcemanager.webapp.address", server.address());
        server
    }

    pub(super) fn define_job(&self) -> DraftJob {
        let mut job = self.create_client().job(self.conf.clone());
        job.add_input(&parse_path(&self.local_path("in"))).unwrap();
        job.set_output(&parse_path(&self.local_path("out"))).unwrap();
        job
    }

    pub(super) fn is_staged(&self) -> bool {
        std::fs::exists(self.local_path(&format!("staging/alice/.staging/{JOB}"))).unwrap()
    }

    /// A responder that makes the call time out.
    pub(super) fn never_respond(&self) -> impl Fn(&Request) -> ResponseTemplate + use<> {
        let time_out = self.clock.time_out.clone();
        move |_| {
            time_out.notify_waiters();
            ResponseTemplate::new(200).set_delay(Duration::from_secs(3600))
        }
    }
}

pub(super) fn parse_path(text: &str) -> Path {
    Path::parse(text).unwrap()
}

/// Starts a server that is not from wiremock's shared pool.
pub(super) async fn start_server() -> MockServer {
    MockServer::builder().start().await
}

pub(super) fn json_response(body: Value) -> ResponseTemplate {
    ResponseTemplate::new(200).set_body_json(body)
}

pub(super) fn remote_exception(status: u16, class: &str, message: &str) -> ResponseTemplate {
    let body = json!({ "RemoteException": { "javaClassName": class, "message": message } });
    ResponseTemplate::new(status).set_body_json(body)
}

pub(super) fn not_found(message: &str) -> ResponseTemplate {
    remote_exception(404, "org.apache.hadoop.yarn.webapp.NotFoundException", message)
}

pub(super) fn html_response(status: u16, title: &str) -> ResponseTemplate {
    let html = format!("<html>\n<head><title>{title}</title></head><body>...</body></html>");
    ResponseTemplate::new(status).set_body_raw(html, "text/html")
}

pub(super) fn redirect(status: u16, to: &str) -> ResponseTemplate {
    ResponseTemplate::new(status).insert_header("Location", to)
}

pub(super) fn reset_connection(_: &Request) -> std::io::Error {
    std::io::ErrorKind::ConnectionReset.into()
}

pub(super) fn mock_request(verb: &str, target: &str) -> wiremock::MockBuilder {
    Mock::given(method(verb)).and(path(target))
}

pub(super) fn application_report(state: &str, final_status: &str) -> Value {
    json!({ "app": { "id": APP, "state": state, "finalStatus": final_status, "user": "alice" } })
}

/// The applications that a mock ResourceManager has been sent.
#[derive(Clone, Default)]
pub(super) struct SubmissionRecorder(pub(super) Arc<Mutex<Vec<Value>>>);

impl SubmissionRecorder {
    /// Makes `server` issue ids, accept submissions and report them as ACCEPTED. Other mocks take
    /// precedence.
    pub(super) async fn mount_on(server: &MockServer) -> Self {
        let (recorder, issued) = (Self::default(), AtomicU64::new(0));
        let issue = move |_: &Request| {
            let number = issued.fetch_add(1, Relaxed) + 1;
            json_response(json!({ "application-id": format!("application_17_{number:04}") }))
        };
        let (to, known) = (recorder.clone(), recorder.clone());
        let accept = move |request: &Request| {
            to.record(request);
            ResponseTemplate::new(202)
        };
        let describe = move |_: &Request| match known.ids().is_empty() {
            true => not_found(&format!("app with id: {APP} not found")),
            false => json_response(application_report("ACCEPTED", "UNDEFINED")),
        };
        for mock in [
            mock_request("POST", &format!("{APPS}/new-application")).respond_with(issue),
            mock_request("POST", APPS).respond_with(accept),
            mock_request("GET", &format!("{APPS}/{APP}")).respond_with(describe),
        ] {
            mock.with_priority(u8::MAX).mount(server).await;
        }
        recorder
    }

    pub(super) fn record(&self, request: &Request) {
        self.0.lock().unwrap().push(request.body_json().unwrap());
    }

    pub(super) fn ids(&self) -> Vec<Value> {
        self.0.lock().unwrap().iter().map(|body| body["application-id"].clone()).collect()
    }
}

pub(super) async fn get_requests(server: &MockServer) -> Vec<Request> {
    server.received_requests().await.unwrap()
}

pub(super) fn file_status(name: &str, length: u64) -> Value {
    json!({
        "pathSuffix": name, "type": "FILE", "length": length, "blockSize": 1_048_576,
        "replication": 10, "permission": "640", "owner": "alice", "modificationTime": 5,
    })
}

/// A whole HTTP response that describes a file of 3 bytes.
pub(super) fn raw_status_response() -> String {
    let body = json!({ "FileStatus": file_status("", 3) }).to_string();
    format!("HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}", body.len())
}

/// Reads a request that has no body, and sends exactly `response`.
pub(super) async fn respond(mut stream: impl AsyncRead + AsyncWrite + Unpin, response: &str) {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        head.push(stream.read_u8().await.unwrap());
    }
    stream.write_all(response.as_bytes()).await.unwrap();
    stream.shutdown().await.unwrap();
}
