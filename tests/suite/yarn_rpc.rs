//! The protocols of the ResourceManager, the masters and the history server.

use std::io::ErrorKind;
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use mrsim::hadoop::Timestamp;
use mrsim::serve::{Options, Server, Time};
use mrsim::{Call, Fault, FaultKind, FileSpec, Scenario, Verdict};

use crate::rpc::{Connection, Pb, pb};

pub(crate) const RM: &str = "yarn.api.ApplicationClientProtocolPB";
pub(crate) const MASTER: &str = "mapreduce.v2.api.MRClientProtocolPB";
pub(crate) const HISTORY: &str = "mapreduce.v2.api.HSClientProtocolPB";

const ACCEPTED: i64 = 4;
const RUNNING: i64 = 5;
const FINISHED: i64 = 6;
const FAILED: i64 = 7;
const KILLED: i64 = 8;

const SCENARIO: &str = r#"
user = "alice"
behavior = { map_time = "10m", run_time = "10m", counters = { app = { words = 7 } } }
"#;

/// Adds the files of a job with no reduce and two maps, which each read 50 bytes of `/in`.
fn add_staged_job(scenario: Scenario) -> Scenario {
    let conf = "<configuration><property><name>mapreduce.job.reduces</name><value>0</value>\
        </property></configuration>";
    let split = "\x2forg.apache.hadoop.mapreduce.lib.input.FileSplit\x03/in\
        \0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\x32";
    let splits = ["SPL\0\0\0\x01", split, split].concat();
    let index = "META-SPL\x01\x02\0\x07\x32\0\x4b\x32";
    let directory = FileSpec::directory("/job").owner("alice").mode(0o700);
    let files = [("xml", conf), ("split", &splits), ("splitmetainfo", index)];
    let files = files.map(|(name, text)| FileSpec::text(format!("/job/job.{name}"), text));
    files.into_iter().fold(scenario.file("/in", 100).entry(directory), Scenario::entry)
}

/// A cluster whose time is advanced manually, and a connection to its ResourceManager.
pub(crate) struct RpcFixture {
    pub(crate) server: Server,
    rm: Connection,
}

pub(crate) struct Job {
    pub(crate) application: Pb,
}

impl Job {
    pub(crate) fn id(&self) -> Pb {
        pb().with(1, &self.application).int(2, self.application.number(1))
    }

    pub(crate) fn map(&self, index: i64) -> Pb {
        pb().with(1, self.id()).int(2, 1).int(3, index)
    }

    pub(crate) fn attempt(&self, map: i64, number: i64) -> Pb {
        pb().with(1, self.map(map)).int(2, number)
    }

    fn master_attempt(&self, number: i64) -> Pb {
        pb().with(1, &self.application).int(2, number)
    }
}

/// Builds a request whose first field is `id`.
fn wrap(id: impl AsRef<[u8]>) -> Pb {
    pb().with(1, id)
}

impl RpcFixture {
    pub(crate) fn new(extra_toml: &str) -> Self {
        let scenario =
            add_staged_job(Scenario::from_toml(&format!("{SCENARIO}{extra_toml}")).unwrap());
        let options = Options { time: Time::Manual, ..Options::default() };
        let server = Server::with_options(&scenario, options).unwrap();
        Self { rm: Connection::open(server.addresses().resource_managers[0], RM, "alice"), server }
    }

    pub(crate) fn build_submission(&self, id: &Pb, kind: &str, queue: &str) -> Pb {
        let port = self.server.addresses().namenode.port().into();
        let names = ["job.xml", "jobSubmitDir/job.split", "jobSubmitDir/job.splitmetainfo"];
        let launch = names.iter().filter(|_| kind == "MAPREDUCE").fold(pb(), |launch, name| {
            let file = format!("/job/{}", name.trim_start_matches("jobSubmitDir/"));
            let url = pb().with(1, "hdfs").with(2, "127.0.0.1").int(3, port).with(4, file);
            let resource = pb().with(1, url).int(3, Timestamp::START.0.cast_signed());
            launch.with(1, pb().with(1, name).with(2, resource))
        });
        let context =
            pb().with(1, id).with(2, format!("a {kind} job")).with(3, queue).with(5, launch);
        wrap(context.with(9, pb().int(1, 1024).int(2, 1)).with(10, kind).with(12, queue))
    }

    fn submit(&mut self, kind: &str, queue: &str) -> Job {
        let application = self.rm.call("getNewApplication", pb()).get(1);
        self.rm.call("submitApplication", self.build_submission(&application, kind, queue));
        Job { application }
    }

    pub(crate) fn start_job(&mut self) -> Job {
        let job = self.submit("MAPREDUCE", "default");
        self.advance_seconds(10);
        assert_eq!(self.get_report(&job).number(8), RUNNING, "{}", self.get_report(&job).text(10));
        job
    }

    fn advance_seconds(&self, seconds: u64) {
        self.server.advance(Duration::from_secs(seconds));
    }

    fn get_report(&mut self, job: &Job) -> Pb {
        self.rm.call("getApplicationReport", wrap(&job.application)).get(1)
    }

    /// Connects to the master at the address in the report.
    fn connect_to_master(&mut self, job: &Job) -> Connection {
        let report = self.get_report(job);
        let address = format!("{}:{}", report.text(5), report.number(6));
        Connection::open(address.parse().unwrap(), MASTER, "alice")
    }

    fn connect_to_history(&self) -> Connection {
        Connection::open(self.server.addresses().history, HISTORY, "alice")
    }
}

#[test]
fn a_job_is_reported_from_submission_to_history() {
    let mut yarn = RpcFixture::new("");
    assert_eq!(yarn.rm.call("getNewApplication", pb()).get(2).number(1), 8192);
    let job = yarn.submit("MAPREDUCE", "default");
    yarn.advance_seconds(1);
    let waiting = yarn.get_report(&job);
    assert_eq!(
        (waiting.number(8), waiting.text(5), waiting.number(6)),
        (ACCEPTED, "N/A".into(), -1)
    );

    yarn.advance_seconds(300);
    let mut master = yarn.connect_to_master(&job);
    let report = master.call("getJobReport", wrap(job.id())).get(1);
    assert_eq!((report.number(2), report.text(9)), (3, "alice".into()));
    assert!((0.4..0.5).contains(&report.float(3)) && report.text(13).ends_with("/job/job.xml"));
    assert_eq!(yarn.connect_to_history().call("getJobReport", wrap(job.id())), pb());
    assert!(
        yarn.connect_to_history()
            .call_for_error("getCounters", wrap(job.id()))
            .contains("Unknown Job")
    );

    yarn.advance_seconds(600);
    assert_eq!(master.call_for_error("getJobReport", wrap(job.id())), "closed");
    let report = yarn.get_report(&job);
    assert_eq!((report.number(8), report.number(13), report.float(17)), (FINISHED, 1, 1.0));
    assert!((1800..1830).contains(&report.get(14).number(7)), "three containers for ten minutes");
    let mut history = yarn.connect_to_history();
    assert_eq!(history.call("getJobReport", wrap(job.id())).get(1).number(2), 4);
    let groups = history.call("getCounters", wrap(job.id())).get(1).all(1);
    let app_group = groups.iter().find(|entry| entry.text(1) == "app").unwrap();
    assert_eq!(app_group.get(2).get(3).get(2).number(3), 7);
    let events =
        history.call("getTaskAttemptCompletionEvents", wrap(job.id()).int(2, 1).int(3, 10));
    assert_eq!(
        events.all(1).iter().map(|it| (it.number(5), it.number(2))).collect::<Vec<_>>(),
        [(1, 3)]
    );
    assert!(history.call_for_error("killJob", wrap(job.id())).ends_with("on completed job"));
    assert!(yarn.server.finish(Some(Verdict::Success)).passed());
}

/// Asserts that `message` has exactly the fields with the `expected` numbers.
#[track_caller]
fn assert_fields(message: &Pb, expected: impl IntoIterator<Item = u64>) {
    let actual: Vec<_> = (1..40).filter(|tag| !message.all(*tag).is_empty()).collect();
    assert_eq!(actual, Vec::from_iter(expected));
}

/// The field numbers from 1 to `last`, without `absent`.
fn list_tags(last: u64, absent: &[u64]) -> impl Iterator<Item = u64> {
    (1..=last).filter(|tag| !absent.contains(tag))
}

#[test]
fn the_resource_manager_sets_the_fields_that_hadoop_sets() {
    let mut yarn = RpcFixture::new("");
    let job = yarn.start_job();
    let report = yarn.get_report(&job);
    assert_fields(&report, list_tags(27, &[7, 19]));
    assert_eq!([report.text(24), report.text(25)], ["<Not set>", "<DEFAULT_PARTITION>"]);
    assert_fields(&report.get(14), 1..=13);
    let vcores = report.get(14).get(3).get(3);
    assert_eq!(vcores, pb().with(1, "vcores").int(2, 3).with(3, "").int(4, 0));

    let mut call = |method, request| yarn.rm.call(method, request).get(1);
    assert_fields(&call("getApplicationAttempts", wrap(&job.application)), 1..=10);
    let map_container = call("getContainers", wrap(job.master_attempt(1)));
    assert_fields(&map_container, list_tags(12, &[7]));
    assert_eq!([map_container.number(9), map_container.get(4).number(1)], [0, 20]);
    assert_fields(&call("getClusterMetrics", pb()), 1..=8);
    let node = call("getClusterNodes", pb());
    // Hadoop omits the container count of an idle node.
    assert_fields(&node, list_tags(12, if node.get(4).number(1) > 0 { &[10] } else { &[6, 10] }));
    assert_fields(&node.get(11), 1..=3);
    let queue = call("getQueueInfo", wrap("default"));
    assert_fields(&queue, list_tags(17, &[6, 7, 9]));
    assert_fields(&queue.get(10), 1..=18);
    assert_fields(&queue.get(12).get(2), 1..=9);

    yarn.advance_seconds(900);
    let usage = yarn.get_report(&job).get(14);
    assert_fields(&usage, list_tags(13, &[8, 9]));
    assert_eq!([usage.number(1), usage.get(3).number(1)], [-1, -1]);
}

#[test]
fn a_master_and_the_history_server_set_the_fields_that_hadoop_sets() {
    let mut yarn = RpcFixture::new("");
    let job = yarn.start_job();
    let get_reports = |mut connection: Connection| {
        let requests = [
            ("getJobReport", job.id()),
            ("getTaskReport", job.map(0)),
            ("getTaskAttemptReport", job.attempt(0, 0)),
        ];
        requests.map(|(method, id)| connection.call(method, wrap(id)).get(1))
    };
    let [report, task, attempt] = get_reports(yarn.connect_to_master(&job));
    assert_fields(&report, list_tags(17, &[11]));
    assert_fields(&task, 1..=7);
    assert_fields(&attempt, list_tags(15, &[11]));

    yarn.advance_seconds(900);
    let [report, task, attempt] = get_reports(yarn.connect_to_history());
    assert_fields(&report, list_tags(18, &[5, 6, 17]));
    assert!(report.text(11).ends_with("/jobhistory/job/job_1700000000000_0001"));
    assert_fields(&task, 1..=9);
    assert_fields(&attempt, list_tags(15, &[9]));
    assert_eq!((attempt.text(8), attempt.number(10), attempt.number(11)), ("map".into(), -1, -1));
    let diagnostics = yarn.connect_to_history().call("getDiagnostics", wrap(job.attempt(0, 0)));
    assert_eq!(diagnostics, pb().with(1, ""));
}

#[test]
fn the_history_server_has_no_counters_for_a_killed_job() {
    let mut yarn = RpcFixture::new("");
    let job = yarn.start_job();
    let mut master = yarn.connect_to_master(&job);
    master.call("killJob", wrap(job.id()));
    assert_fields(&master.call("getCounters", wrap(job.id())), [1]);
    yarn.advance_seconds(900);
    assert_fields(&yarn.connect_to_history().call("getCounters", wrap(job.id())), []);
}

#[test]
fn attempts_are_killed_and_failed_one_by_one() {
    let mut yarn = RpcFixture::new("");
    let job = yarn.start_job();
    let mut master = yarn.connect_to_master(&job);
    master.call("killTaskAttempt", wrap(job.attempt(0, 0)));
    master.call("failTaskAttempt", wrap(job.attempt(0, 1)));
    let mut state =
        |number| master.call("getTaskAttemptReport", wrap(job.attempt(0, number))).get(1).number(2);
    assert_eq!([0, 1, 2].map(&mut state), [7, 6, 3]);
    assert!(
        master.call("getDiagnostics", wrap(job.attempt(0, 1))).text(1).starts_with("Fail task")
    );
    assert_eq!(master.call("getTaskReport", wrap(job.map(0))).get(1).get(7), job.attempt(0, 2));
    assert!(
        master
            .call_for_error("failTaskAttempt", wrap(job.attempt(0, 3)))
            .contains("Unknown TaskAttempt")
    );
    assert!(master.call_for_error("killTask", wrap(job.map(2))).contains("Unknown Task"));

    master.call("killTask", wrap(job.map(1)));
    let maps = master.call("getTaskReports", wrap(job.id()).int(2, 1)).all(1);
    assert_eq!(maps.iter().map(|task| task.number(2)).collect::<Vec<_>>(), [3, 6]);
    master.call("killJob", wrap(job.id()));
    yarn.advance_seconds(1);
    assert_eq!(master.call("getJobReport", wrap(job.id())).get(1).number(2), 6);
}

#[test]
fn a_connection_closes_with_its_master_even_if_another_has_started() {
    let mut yarn = RpcFixture::new("");
    let job = yarn.start_job();
    let mut first = yarn.connect_to_master(&job);
    first.call("getJobReport", wrap(job.id()));
    assert_eq!(yarn.rm.call("getContainers", wrap(job.master_attempt(1))).all(1).len(), 3);
    yarn.rm.call("failApplicationAttempt", wrap(job.master_attempt(1)));
    yarn.advance_seconds(10);
    assert_eq!(first.call_for_error("getJobReport", wrap(job.id())), "closed");
    assert_eq!(
        yarn.connect_to_master(&job).call("getJobReport", wrap(job.id())).get(1).all(14).len(),
        2
    );

    let attempts = yarn.rm.call("getApplicationAttempts", wrap(&job.application)).all(1);
    let actual: Vec<_> = attempts.iter().map(|it| (it.number(6), it.text(5))).collect();
    assert_eq!(actual, [(7, "Attempt failed by user.".into()), (8, String::new())]);
    assert_eq!(yarn.rm.call("getContainers", wrap(job.master_attempt(1))), pb());
    let container = |number| wrap(pb().with(2, job.master_attempt(2)).int(3, number));
    assert_eq!(yarn.rm.call("getContainerReport", container(1)).get(1).get(2).number(1), 1024);
    assert!(
        yarn.rm
            .call_for_error("getContainerReport", container(9))
            .contains("_0001_02_000009' doesn't")
    );
    let absent = yarn.rm.call_for_error("getApplicationAttemptReport", wrap(job.master_attempt(3)));
    assert!(absent.starts_with("ApplicationAttemptNotFoundException"));

    // Failing attempt 1 again has no effect. Failing attempt 2 reaches the limit.
    for (attempt, state) in [(1, RUNNING), (2, FAILED)] {
        yarn.rm.call("failApplicationAttempt", wrap(job.master_attempt(attempt)));
        yarn.advance_seconds(1);
        assert_eq!(yarn.get_report(&job).number(8), state);
    }
}

const QUEUES: &str = r#"cluster.queues = [
  { name = "default", capacity = 50 },
  { name = "etl.day", capacity = 10, submit_acl = "alice" },
  { name = "etl.night", capacity = 40, admin_acl = "bob", submit_acl = " " },
]"#;

#[test]
fn applications_are_listed_by_every_filter() {
    let mut yarn = RpcFixture::new(QUEUES);
    let killed = yarn.submit("SPARK", "default");
    yarn.advance_seconds(10);
    yarn.submit("TEZ", "day");
    yarn.submit("SPARK", "nope");
    let kill = wrap(&killed.application).with(2, "too slow");
    assert_eq!(
        [(); 2].map(|()| yarn.rm.call("forceKillApplication", kill.clone()).number(1)),
        [0, 1]
    );
    assert!(yarn.get_report(&killed).text(10).ends_with("with diagnostic message: too slow"));
    yarn.advance_seconds(10);

    let later = Timestamp::START.0.cast_signed() + 1;
    for (filter, listed) in [
        (pb(), &[1, 2, 3][..]),
        (pb().with(1, "spark"), &[1, 3]),
        (pb().int(2, RUNNING).int(2, KILLED), &[1, 2]),
        (pb().with(3, "bob"), &[]),
        (pb().with(4, "etl"), &[2]),
        (pb().with(4, "root.default").with(4, "nope"), &[1, 3]),
        (pb().int(5, 1), &[1]),
        (pb().int(6, later), &[2, 3]),
        (pb().int(8, later), &[1, 3]),
        (pb().with(10, "day"), &[2]),
        (pb().int(11, 2).with(3, "bob"), &[]),
        (pb().with(12, "a TEZ job"), &[2]),
    ] {
        let reports = yarn.rm.call("getApplications", filter.clone()).all(1);
        let found: Vec<_> = reports.iter().map(|report| report.get(1).number(1)).collect();
        assert_eq!(found, listed, "{filter:?}");
    }
}

#[test]
fn queues_and_nodes_show_what_is_in_use() {
    let mut yarn = RpcFixture::new(QUEUES);
    yarn.submit("SPARK", "day");
    yarn.advance_seconds(10);
    let mut queue = |request| yarn.rm.call("getQueueInfo", request);
    assert_eq!(queue(wrap("nope")), pb());
    assert!(queue(wrap("root").int(3, 1)).get(1).get(6).all(6).is_empty());
    let etl = queue(wrap("root").int(3, 1).int(4, 1)).get(1).get(6);
    assert_eq!((etl.text(15), etl.float(2), etl.float(4)), ("root.etl".into(), 0.5, 1.0 / 16.0));
    assert_eq!(etl.all(6).iter().map(|it| it.float(2)).collect::<Vec<_>>(), [0.2, 0.8]);
    let day = queue(wrap("day").int(2, 1)).get(1);
    assert_eq!((day.float(2), day.all(7).len(), day.get(10).number(2)), (0.2, 1, 1));

    let acls = yarn.rm.call("getQueueUserAcls", pb()).all(1);
    let open: Vec<_> =
        acls.iter().filter(|it| !it.all(2).is_empty()).map(|it| it.text(1)).collect();
    assert_eq!(open, ["root", "root.default", "root.etl", "root.etl.day"]);

    yarn.server.add_fault(Fault::at(Duration::ZERO).does(FaultKind::NodeLoss).node("h4")).unwrap();
    let nodes = yarn.rm.call("getClusterNodes", pb()).all(1);
    assert_eq!(nodes.iter().map(|node| node.get(4).number(1)).collect::<Vec<_>>(), [1024, 0, 0, 0]);
    yarn.advance_seconds(601);
    assert_eq!(yarn.rm.call("getClusterNodes", pb().int(1, 5)).get(1).get(1).text(1), "h4");
    let metrics = yarn.rm.call("getClusterMetrics", pb()).get(1);
    assert_eq!([1, 3, 4].map(|tag| metrics.number(tag)), [3, 3, 1]);
}

#[test]
fn an_application_is_moved_and_given_a_priority() {
    let mut yarn =
        RpcFixture::new(&format!("{QUEUES}\nconf.yarn.cluster.max-application-priority = 5"));
    let job = yarn.submit("SPARK", "default");
    yarn.advance_seconds(10);
    yarn.rm.call("moveApplicationAcrossQueues", wrap(&job.application).with(2, "day"));
    let raise = wrap(&job.application).with(2, pb().int(1, 9));
    assert_eq!(yarn.rm.call("updateApplicationPriority", raise).get(1).number(1), 5);
    let report = yarn.get_report(&job);
    assert_eq!((report.text(3), report.get(23).number(1)), ("root.etl.day".into(), 5));
}

#[test]
fn what_cannot_be_submitted_or_is_not_simulated_is_refused_by_name() {
    let mut yarn = RpcFixture::new(QUEUES);
    let id = yarn.rm.call("getNewApplication", pb()).get(1);
    let with_memory = |megabytes| wrap(&id).with(9, pb().int(1, megabytes));
    for (method, request, message) in [
        ("submitApplication", pb(), "Invalid application id"),
        ("submitApplication", wrap(wrap(&id)), "no resources requested"),
        ("submitApplication", wrap(with_memory(9000)), "greater than maximum allowed allocation"),
        ("submitApplication", wrap(with_memory(1).int(7, 1)), "unmanaged"),
        ("submitApplication", wrap(with_memory(1).with(5, pb().with(2, "junk"))), "YarnException"),
        (
            "submitApplication",
            yarn.build_submission(&id, "SPARK", "night"),
            "does not have permission",
        ),
        ("getApplicationReport", wrap(&id), "ApplicationNotFoundException"),
        ("renewDelegationToken", pb(), "Renewal request for unknown token"),
        ("getResourceProfiles", pb(), "YARNFeatureNotEnabledException"),
        ("submitReservation", pb(), "Unknown method submitReservation"),
    ] {
        let error = yarn.rm.call_for_error(method, request);
        assert!(error.contains(message), "{error}");
    }
    assert_eq!(yarn.rm.call("getApplications", pb()), pb());
}

#[test]
fn only_the_active_resource_manager_answers() {
    let mut yarn =
        RpcFixture::new("cluster.ha = true\nconf.yarn.resourcemanager.recovery.enabled = true");
    let job = yarn.start_job();
    let pair = yarn.server.addresses().resource_managers.clone();
    let get_states = || {
        let get_report = |at| {
            Connection::open(at, RM, "alice").call("getApplicationReport", wrap(&job.application))
        };
        [pair[0], pair[1]]
            .map(|at| (!refuses_connections(at)).then(|| get_report(at).get(1).number(8)))
    };
    assert_eq!(get_states(), [Some(RUNNING), None]);
    yarn.server.add_fault(Fault::at(Duration::ZERO).does(FaultKind::RmFailover)).unwrap();
    assert_eq!(get_states(), [None, None]);
    yarn.advance_seconds(60);
    assert_eq!(get_states(), [None, Some(RUNNING)]);
}

fn refuses_connections(address: SocketAddr) -> bool {
    TcpStream::connect(address).is_err_and(|error| error.kind() == ErrorKind::ConnectionRefused)
}

#[test]
fn a_history_server_that_is_down_refuses_connections_until_it_returns() {
    let yarn = RpcFixture::new("");
    let ports = [yarn.server.addresses().history, yarn.server.addresses().history_http];
    let job = Job { application: pb().int(1, 1).int(2, 1) };
    let down = Fault::at(Duration::ZERO).does(FaultKind::HistoryDown);
    let mut earlier = yarn.connect_to_history();
    earlier.call("getJobReport", wrap(job.id()));

    yarn.server.add_fault(down.clone().lasting(Duration::from_secs(30))).unwrap();
    assert_eq!(ports.map(refuses_connections), [true; 2]);
    assert_eq!(earlier.call_for_error("getJobReport", wrap(job.id())), "closed");
    yarn.advance_seconds(30);
    assert_eq!(yarn.connect_to_history().call("getJobReport", wrap(job.id())), pb());

    yarn.server.add_fault(down).unwrap();
    assert_eq!(ports.map(refuses_connections), [true; 2]);
    yarn.server.reset();
    assert_eq!(ports.map(refuses_connections), [false; 2]);
}

#[test]
fn while_polls_move_time_only_an_outage_without_an_end_refuses_connections() {
    let server = Server::start(&Scenario::yarn()).unwrap();
    let (history, job) =
        (server.addresses().history, Job { application: pb().int(1, 1).int(2, 1) });
    let down = Fault::at(Duration::ZERO).does(FaultKind::HistoryDown);
    server.add_fault(down.clone().lasting(Duration::from_secs(30))).unwrap();
    let get_report =
        || Connection::open(history, HISTORY, "alice").try_call("getJobReport", wrap(job.id()));
    assert!(get_report().is_err() && (0..20).any(|_| get_report().is_ok()));

    server.add_fault(down).unwrap();
    assert!(refuses_connections(history));
}

#[test]
#[expect(clippy::disallowed_methods, reason = "the wall clock is what is tested")]
fn on_the_wall_clock_a_port_closes_without_a_call() {
    let restart = Fault::at(Duration::from_secs(1)).does(FaultKind::RmRestart);
    let scenario = Scenario::yarn().fault(restart.lasting(Duration::from_secs(100_000)));
    let options = Options { time: Time::Wall(10.0), ..Options::default() };
    let server = Server::with_options(&scenario, options).unwrap();
    let address = server.addresses().resource_managers[0];
    let has_closed = (0..10_000).any(|_| {
        std::thread::sleep(Duration::from_millis(10));
        refuses_connections(address)
    });
    assert!(has_closed);
    server.advance(Duration::from_secs(100_000));
    assert!(!refuses_connections(address));
}

#[test]
fn a_submit_whose_reply_is_lost_takes_effect_once() {
    let mut yarn = RpcFixture::new("");
    yarn.server.add_fault(Fault::on(Call::RmSubmit).nth(1).lose_reply()).unwrap();
    let id = yarn.rm.call("getNewApplication", pb()).get(1);
    let submission = yarn.build_submission(&id, "SPARK", "default");
    assert_eq!(yarn.rm.call_for_error("submitApplication", submission.clone()), "closed");
    let mut rm = Connection::open(yarn.server.addresses().resource_managers[0], RM, "alice");
    assert_eq!(rm.call("getApplications", pb()).all(1).len(), 1);
    rm.call("submitApplication", submission);
    assert_eq!(rm.call("getApplications", pb()).all(1).len(), 1);
    assert_eq!(
        yarn.server.finish(Some(Verdict::Failure)).violated(),
        ["no-orphan", "true-verdict"]
    );
}

#[test]
fn a_program_that_cleans_up_without_a_first_status_never_knew_of_its_submission() {
    for (has_seen_status, cleans_up, violated) in
        [(false, true, &[][..]), (false, false, &["true-verdict"]), (true, true, &["true-verdict"])]
    {
        let mut yarn = RpcFixture::new("cluster.history_delay = '1h'");
        let job = yarn.start_job();
        if has_seen_status {
            yarn.connect_to_master(&job).call("getJobReport", wrap(job.id()));
        }
        yarn.advance_seconds(700);
        assert_eq!(yarn.connect_to_history().call("getJobReport", wrap(job.id())), pb());
        if cleans_up {
            let namenode = yarn.server.addresses().namenode;
            let mut hdfs = Connection::open(namenode, "hdfs.protocol.ClientProtocol", "hdfs");
            hdfs.call("delete", wrap("/job").int(2, 1));
        }
        assert_eq!(yarn.server.finish(Some(Verdict::Failure)).violated(), violated);
    }
}
