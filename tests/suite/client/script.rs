//! Scripted servers and runners, which return their replies in order and then repeat the last one.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use mrsim::ClientMode;
use mrsim::client::{Client, YarnProvider};
use mrsim::hadoop::{
    ApplicationId, ApplicationReport, ApplicationState, Configuration, Error, FinalStatus, JobId,
    JobState, JobStatus, Result, SubmissionContext, Timestamp, class,
};
use mrsim::ports::{MockConnector, MockJobService, MockResourceManager, Provider, Runner, Session};

use crate::mock_session::{self, EventLog};

const APPLICATION: ApplicationId = ApplicationId { cluster_timestamp: 17, sequence: 1 };

pub(super) type Status = Result<Option<JobStatus>>;

pub(super) fn id() -> JobId {
    APPLICATION.into()
}

pub(super) fn status(state: JobState) -> Status {
    status_with_diagnostics(state, "NA")
}

pub(super) fn status_with_diagnostics(state: JobState, why: &str) -> Status {
    Ok(Some(JobStatus { failure_info: why.into(), ..JobStatus::new(id(), state, Arc::default()) }))
}

pub(super) fn fail_with<T>(class: &'static str) -> Result<T> {
    Err(Error::new(class, "as scripted"))
}

/// The ResourceManager's report on the first attempt. One that has finished has succeeded.
pub(super) fn report(state: ApplicationState) -> ApplicationReport {
    let has_finished = state == ApplicationState::Finished;
    ApplicationReport {
        id: APPLICATION,
        state,
        final_status: if has_finished { FinalStatus::Succeeded } else { FinalStatus::Undefined },
        diagnostics: "says the RM".into(),
        attempt: 1,
        master_host: Some("node1".into()),
        progress: 0.0,
        start_time: Timestamp(10),
        finish_time: Timestamp(20),
        about: Arc::default(),
    }
}

/// The names of the scripts that were called, in order.
#[derive(Clone, Default)]
pub(super) struct Calls(Arc<Mutex<Vec<&'static str>>>);

impl Calls {
    pub(super) fn script<T: Clone + Send + Sync>(
        &self,
        name: &'static str,
        replies: Vec<T>,
    ) -> impl Fn() -> T + Clone + Send + use<T> {
        let (calls, called) = (self.clone(), Arc::new(AtomicUsize::new(0)));
        move || {
            calls.0.lock().unwrap().push(name);
            let reply = replies.get(called.fetch_add(1, Relaxed)).or(replies.last());
            reply.unwrap_or_else(|| panic!("{name} is not to be asked")).clone()
        }
    }

    /// Returns the recorded calls, separated by spaces, and clears them.
    pub(super) fn take(&self) -> String {
        std::mem::take(&mut *self.0.lock().unwrap()).join(" ")
    }

    pub(super) fn count(&self, name: &str) -> usize {
        self.0.lock().unwrap().iter().filter(|call| **call == name).count()
    }
}

/// The replies of YARN's servers. Any request about a job consumes the server's next reply.
#[derive(Default)]
pub(super) struct Yarn {
    pub(super) rm: Vec<Result<ApplicationReport>>,
    /// If it has replies, the ResourceManager is one of an HA pair.
    pub(super) rm2: Vec<Result<ApplicationReport>>,
    /// Whether the application has ended, in reply to a kill.
    pub(super) rm_kill: Vec<Result<bool>>,
    pub(super) master: Vec<Status>,
    pub(super) history: Vec<Status>,
    pub(super) settings: Vec<(&'static str, &'static str)>,
}

/// A session that is connected to those servers.
pub(super) struct YarnFixture {
    session: Session,
    pub(super) conf: Configuration,
    pub(super) calls: Calls,
    pub(super) event_log: Arc<EventLog>,
    pub(super) submitted: Arc<Mutex<Option<Arc<SubmissionContext>>>>,
}

impl Yarn {
    pub(super) fn into_fixture(self, mode: ClientMode) -> YarnFixture {
        let (calls, submitted) = (Calls::default(), Arc::new(Mutex::new(None)));
        let mut conf = Configuration::new();
        conf.set("mapreduce.framework.name", "yarn");
        conf.set("yarn.resourcemanager.ha.enabled", (!self.rm2.is_empty()).to_string());
        conf.set("yarn.resourcemanager.ha.rm-ids", "rm1,rm2");
        self.settings.iter().for_each(|(key, value)| conf.set(*key, *value));
        let rms = [("rm", self.rm), ("rm2", self.rm2)].map(|(name, replies)| {
            let (mut rm, next) = (MockResourceManager::new(), calls.script(name, replies));
            let (for_id, kill) = (next.clone(), calls.script("rm.kill", self.rm_kill.clone()));
            let submitted = submitted.clone();
            rm.expect_new_application().returning(move || for_id().map(|report| report.id));
            rm.expect_report().returning(move |_| next());
            rm.expect_kill().returning(move |_| kill());
            rm.expect_submit().returning(move |context| {
                *submitted.lock().unwrap() = Some(context.clone());
                Ok(())
            });
            Arc::new(rm)
        });
        let services = [("master", self.master), ("history", self.history)];
        let [master, history] = services.map(|(name, replies)| {
            let (mut service, next) = (MockJobService::new(), calls.script(name, replies));
            let (for_counters, kill) = (next.clone(), calls.script("master.kill", vec![Ok(())]));
            service.expect_job_report().returning(move |_| next());
            service
                .expect_counters()
                .returning(move |_| for_counters().map(|_| Some(Arc::default())));
            service.expect_kill_job().returning(move |_| kill());
            Arc::new(service)
        });
        let mut connector = MockConnector::new();
        connector.expect_resource_manager().returning(move |_, peer, _| Ok(rms[peer].clone()));
        connector.expect_application_master().returning(move |_, _| Ok(master.clone()));
        connector.expect_history().returning(move |_, _| Ok(history.clone()));
        let (session, event_log) = mock_session::session(connector);
        YarnFixture { session: Session { mode, ..session }, conf, calls, event_log, submitted }
    }
}

impl YarnFixture {
    pub(super) fn client(&self) -> Client {
        Client::new(self.session.clone())
    }

    /// The YARN runner itself, without the hardened client's retries around it.
    pub(super) async fn runner(&self) -> Result<Arc<dyn Runner>> {
        Ok(YarnProvider.create(&self.session, None, &mut self.conf.clone()).await?.unwrap())
    }
}

pub(super) fn count_log_lines(event_log: &EventLog, text: &str) -> usize {
    event_log.lines().iter().filter(|line| line.to_string().contains(text)).count()
}

pub(super) fn connection_lost<T>() -> Result<T> {
    fail_with(class::EOF)
}
