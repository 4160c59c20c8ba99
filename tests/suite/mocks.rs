//! The order of the client's calls, pinned with the ports' mocks. Copy these to mock a port of
//! your own: enable the `mocks` feature, and hand the mock out through a `MockConnector`.

use std::sync::Arc;

use mockall::Sequence;
use mockall::predicate::eq;
use mrsim::client::{Client, DraftJob, LocalProvider, Observer, YarnProvider};
use mrsim::hadoop::{
    ApplicationId, ApplicationReport, ApplicationState, Configuration, Error, FinalStatus, JobId,
    JobState, JobStatus, Path, Timestamp, User, class,
};
use mrsim::ports::{
    MockConnector, MockJobService, MockProvider, MockResourceManager, MockRunner, Provider, Runner,
};
use mrsim::trace::Level;
use tracing_test::traced_test;

use crate::mock_session::{self, EventLog};

const APPLICATION: ApplicationId = ApplicationId { cluster_timestamp: 17, sequence: 1 };

fn status(state: JobState) -> JobStatus {
    JobStatus::new(APPLICATION.into(), state, Arc::default())
}

fn get_info_messages(event_log: &EventLog, logger: &str) -> Vec<String> {
    let lines = event_log.lines().into_iter();
    let shown = lines.filter(|line| line.logger == logger && line.level == Level::Info);
    shown.map(|line| line.to_string()).collect()
}

/// A runner that accepts one job, which has succeeded by the first poll.
fn accepting_runner() -> MockRunner {
    let mut runner = MockRunner::new();
    runner.expect_system_dir().returning(|| Path::parse("/system"));
    runner.expect_staging_dir().returning(|| Path::parse("/staging"));
    runner.expect_new_job_id().returning(|| Ok(APPLICATION.into()));
    runner.expect_queue_admins().returning(|_| Ok("*".into()));
    runner.expect_submit_job().once().returning(|_| Ok(Some(status(JobState::Prep))));
    runner.expect_job_status().returning(|_| Ok(Some(status(JobState::Succeeded))));
    runner.expect_task_events().returning(|_, _, _| Ok(Vec::new()));
    runner.expect_counters().returning(|_| Ok(Some(Arc::default())));
    runner
}

/// A provider that expects one call, at its position in `order`.
fn provider(
    name: &'static str,
    order: &mut Sequence,
    answer: Result<Option<MockRunner>, Error>,
) -> Arc<dyn Provider> {
    let answer = answer.map(|runner| runner.map(|runner| Arc::new(runner) as Arc<dyn Runner>));
    let mut provider = MockProvider::new();
    provider.expect_name().return_const(name);
    provider.expect_create().once().in_sequence(order).return_once(|_, _, _| answer);
    Arc::new(provider)
}

fn job_with(providers: &[Arc<dyn Provider>]) -> DraftJob {
    let client = Client::new(mock_session::session(MockConnector::new()).0);
    mock_session::job(&client.with_providers(providers.into()), "job", Configuration::new())
}

#[tokio::test(start_paused = true)]
async fn providers_are_asked_in_order_until_one_accepts() {
    let order = &mut Sequence::new();
    let mut unused = MockProvider::new();
    unused.expect_create().never();
    let providers = [
        provider("Declines", order, Ok(None)),
        provider("Throws", order, Err(Error::io("no licence"))),
        provider("Accepts", order, Ok(Some(accepting_runner()))),
        Arc::new(unused),
    ];
    assert_eq!(job_with(&providers).submit().await.unwrap().id(), JobId::from(APPLICATION));
}

#[tokio::test(start_paused = true)]
async fn every_providers_failure_is_kept() {
    let order = &mut Sequence::new();
    let providers = ["A", "B"].map(|name| provider(name, order, Err(Error::io(name))));
    let failure = job_with(&providers).submit().await.unwrap_err();
    assert_eq!(failure.id, None);
    assert_eq!(
        format!("{:#}", failure.error),
        "java.io.IOException: Cannot initialize Cluster. Please check your configuration for \
         mapreduce.framework.name and the correspond server addresses.\n\
         Suppressed: java.io.IOException: Failed to use A due to error: \n\
         Caused by: java.io.IOException: A\n\
         Suppressed: java.io.IOException: Failed to use B due to error: \n\
         Caused by: java.io.IOException: B"
    );
}

#[tokio::test(start_paused = true)]
async fn the_local_provider_serves_the_current_user_but_no_address() {
    let mut connector = MockConnector::new();
    (connector.expect_local_runner().once())
        .withf(|user, conf| user.name == "bob" && conf.raw("mapreduce.job.maps") == Some("1"))
        .returning(|_, _| Ok(Arc::new(accepting_runner())));
    let (session, event_log) = mock_session::session(connector);
    let providers: [Arc<dyn Provider>; 2] = [Arc::new(LocalProvider), Arc::new(YarnProvider)];
    let client = Client::new(session).with_providers(providers.into()).do_as(User::new("bob"));
    mock_session::job(&client, "job", Configuration::new()).submit().await.unwrap();

    let job = mock_session::job(&client.with_address("tracker:8021"), "job", Configuration::new());
    assert!(job.submit().await.unwrap_err().error.mentions("Cannot initialize Cluster"));
    assert_eq!(
        get_info_messages(&event_log, "mapreduce.Cluster"),
        ["Initializing cluster for Job Tracker=tracker:8021"]
    );
}

#[tokio::test(start_paused = true)]
#[traced_test]
async fn the_log_reaches_tracing() {
    let providers = [provider("Accepts", &mut Sequence::new(), Ok(Some(accepting_runner())))];
    assert!(job_with(&providers).wait_for_completion(true).await.unwrap());
    assert!(logs_contain("INFO the_log_reaches_tracing: mrsim::log: Running job: job_17_0001"));
    assert!(logs_contain("Job job_17_0001 completed successfully logger=\"mapreduce.Job\""));
}

#[tokio::test(start_paused = true)]
async fn an_observer_receives_the_events_of_the_log() {
    #[derive(Default)]
    struct RecordingObserver(Vec<String>);

    impl Observer for RecordingObserver {
        fn started(&mut self, id: JobId) {
            self.0.push(format!("started {id}"));
        }

        fn ended(&mut self, status: &JobStatus) {
            self.0.push(format!("ended {}", status.state));
        }
    }

    let providers = [provider("Accepts", &mut Sequence::new(), Ok(Some(accepting_runner())))];
    let mut observer = RecordingObserver::default();
    assert!(job_with(&providers).submit().await.unwrap().watch(&mut observer).await.unwrap());
    assert_eq!(observer.0, ["started job_17_0001", "ended SUCCEEDED"]);
}

/// YARN's three kinds of server, whose calls are expected in one order.
#[derive(Default)]
struct Yarn {
    order: Sequence,
    rms: [MockResourceManager; 2],
    master: MockJobService,
    history: MockJobService,
}

impl Yarn {
    /// Expects the calls up to the first report, at ResourceManager `rm`.
    fn expect_submission(&mut self, rm: usize) {
        let (rm, order) = (&mut self.rms[rm], &mut self.order);
        rm.expect_new_application().once().in_sequence(order).returning(|| Ok(APPLICATION));
        rm.expect_submit().once().in_sequence(order).returning(|context| {
            let files = context.local_resources.iter().map(|file| (&*file.name, file.size));
            assert_eq!(
                Vec::from_iter(files),
                [
                    ("job.xml", 42),
                    ("jobSubmitDir/job.split", 42),
                    ("jobSubmitDir/job.splitmetainfo", 42)
                ]
            );
            assert_eq!((&*context.queue, context.master_resource.memory_mb), ("default", 1536));
            Ok(())
        });
    }

    fn expect_reports(&mut self, rm: usize, states: &[ApplicationState]) {
        for &state in states {
            let is_finished = state == ApplicationState::Finished;
            let report = ApplicationReport {
                id: APPLICATION,
                state,
                final_status: if is_finished {
                    FinalStatus::Succeeded
                } else {
                    FinalStatus::Undefined
                },
                diagnostics: "".into(),
                attempt: 1,
                master_host: Some("node1".into()),
                progress: 0.0,
                start_time: Timestamp::START,
                finish_time: Timestamp(0),
                about: Arc::default(),
            };
            let call = self.rms[rm].expect_report().with(eq(APPLICATION)).once();
            call.in_sequence(&mut self.order).return_const(Ok(report));
        }
    }

    fn expect_master_reports(&mut self, times: usize, answer: Result<JobState, Error>) {
        let call = self.master.expect_job_report().times(times).in_sequence(&mut self.order);
        call.return_const(answer.map(|state| Some(status(state))));
    }

    fn job(self, settings: &[(&str, &str)]) -> (DraftJob, Arc<EventLog>) {
        let (rms, master) = (self.rms.map(Arc::new), Arc::new(self.master));
        let history = Arc::new(self.history);
        let mut connector = MockConnector::new();
        connector.expect_resource_manager().returning(move |_, peer, _| Ok(rms[peer].clone()));
        connector.expect_application_master().returning(move |_, _| Ok(master.clone()));
        connector.expect_history().returning(move |_, _| Ok(history.clone()));
        let (session, event_log) = mock_session::session(connector);
        let mut conf = Configuration::new();
        conf.set("mapreduce.framework.name", "yarn");
        settings.iter().for_each(|(key, value)| conf.set(*key, *value));
        (mock_session::job(&Client::new(session), "job", conf), event_log)
    }
}

#[tokio::test(start_paused = true)]
async fn submitting_to_yarn_takes_three_report_steps() {
    use ApplicationState::{Accepted, NewSaving, Submitted};
    let mut yarn = Yarn::default();
    yarn.expect_submission(0);
    yarn.expect_reports(0, &[NewSaving, Submitted, Accepted]);
    yarn.expect_reports(0, &[Accepted]);
    yarn.expect_reports(0, &[Accepted]);
    let (job, event_log) = yarn.job(&[]);
    assert_eq!(job.submit().await.unwrap().last_status().state, JobState::Prep);
    assert_eq!(
        get_info_messages(&event_log, "client.DefaultNoHARMFailoverProxyProvider"),
        ["Connecting to ResourceManager at /0.0.0.0:8032"]
    );
    assert_eq!(
        get_info_messages(&event_log, "impl.YarnClientImpl"),
        ["Submitted application application_17_0001"]
    );
}

#[tokio::test(start_paused = true)]
async fn the_client_moves_from_the_master_to_history() {
    let mut yarn = Yarn::default();
    yarn.expect_submission(0);
    yarn.expect_reports(0, &[ApplicationState::Running; 3]);
    yarn.expect_master_reports(3, Ok(JobState::Running));
    yarn.expect_master_reports(1, Err(Error::new(class::EOF, "the master has exited")));
    yarn.expect_reports(0, &[ApplicationState::Finished]);
    (yarn.history.expect_job_report().times(2).in_sequence(&mut yarn.order))
        .return_const(Ok(Some(status(JobState::Succeeded))));
    let (job, event_log) = yarn.job(&[]);
    assert!(job.wait_for_completion(false).await.unwrap());
    assert_eq!(
        get_info_messages(&event_log, "mapred.ClientServiceDelegate"),
        ["Application state is completed. FinalApplicationStatus=SUCCEEDED. Redirecting to job \
          history server"]
    );
}

#[tokio::test(start_paused = true)]
async fn a_standby_sends_the_client_to_the_other_resource_manager() {
    let mut yarn = Yarn::default();
    (yarn.rms[0].expect_new_application().once().in_sequence(&mut yarn.order))
        .return_const(Err(Error::new(class::STANDBY, "not active")));
    yarn.expect_submission(1);
    yarn.expect_reports(1, &[ApplicationState::Accepted; 3]);
    let (job, event_log) = yarn.job(&[
        ("yarn.resourcemanager.ha.enabled", "true"),
        ("yarn.resourcemanager.ha.rm-ids", "rm1,rm2"),
    ]);
    job.submit().await.unwrap();
    assert_eq!(
        get_info_messages(&event_log, "client.ConfiguredRMFailoverProxyProvider"),
        ["Failing over to rm2"]
    );
}

#[tokio::test(start_paused = true)]
async fn a_master_that_ignores_a_kill_is_killed_by_the_resource_manager() {
    let mut yarn = Yarn::default();
    yarn.expect_submission(0);
    yarn.expect_reports(0, &[ApplicationState::Running; 3]);
    yarn.expect_master_reports(2, Ok(JobState::Running));
    yarn.master.expect_kill_job().once().in_sequence(&mut yarn.order).return_const(Ok(()));
    yarn.expect_master_reports(10, Ok(JobState::Running));
    for has_ended in [false, true] {
        let kill = yarn.rms[0].expect_kill().with(eq(APPLICATION)).once();
        kill.in_sequence(&mut yarn.order).return_const(Ok(has_ended));
    }
    let (job, event_log) = yarn.job(&[]);
    job.submit().await.unwrap().kill().await.unwrap();
    assert_eq!(
        get_info_messages(&event_log, "impl.YarnClientImpl")[1],
        "Killed application application_17_0001"
    );
}
