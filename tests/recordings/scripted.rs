//! A runner that replies from a recording's script, like the one that the recordings were made
//! with.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::sync::{Arc, Mutex};

use mrsim::client::{Client, DraftJob};
use mrsim::hadoop::{
    Configuration, Counters, Error, JobId, JobMetadata, JobState, JobStatus, Path, Result,
    TaskAttemptId, TaskEvent, Text,
};
use mrsim::ports::{
    ClientMode, MockConnector, MockProvider, Provider, Runner, Session, Submission, async_trait,
};
use mrsim::trace::Level;
use serde_json::{Value, json};

use crate::mock_session::{self, EventLog};

/// The state that the jobs of one case share.
pub(super) struct CaseContext {
    pub(super) session: Session,
    event_log: Arc<EventLog>,
    calls: Arc<Mutex<Vec<String>>>,
    last_id: Arc<AtomicU32>,
}

/// Runs one case on a paused clock.
pub(super) fn run_case<T>(mode: ClientMode, case: impl AsyncFnOnce(&CaseContext) -> T) -> T {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_time().start_paused(true).build().unwrap().block_on(async {
        let (session, event_log) = mock_session::session(MockConnector::new());
        let session = Session { mode, ..session };
        case(&CaseContext { session, event_log, calls: Arc::default(), last_id: Arc::default() })
            .await
    })
}

pub(super) fn as_list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A string's text, or any other value as it was written.
pub(super) fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

impl CaseContext {
    /// A job with a runner of its own, whose calls are noted with `prefix`.
    pub(super) fn job(&self, name: &str, script: &Value, prefix: String) -> DraftJob {
        let runner: Arc<dyn Runner> = Arc::new(Scripted {
            script: script.clone(),
            prefix,
            calls: self.calls.clone(),
            last_id: self.last_id.clone(),
            polls: AtomicU64::new(0),
            is_killed: AtomicBool::new(false),
        });
        let mut provider = MockProvider::new();
        provider.expect_name().return_const("scripted");
        provider.expect_create().returning(move |_, _, _| Ok(Some(runner.clone())));
        let providers = [Arc::new(provider) as Arc<dyn Provider>];
        let mut conf = Configuration::new();
        conf.set("mapreduce.client.progressmonitor.pollinterval", "1");
        conf.set("mapreduce.client.completion.pollinterval", "1");
        for (key, value) in script["conf"].as_object().into_iter().flatten() {
            conf.set(key, text(value));
        }
        mock_session::job(
            &Client::new(self.session.clone()).with_providers(providers.into()),
            name,
            conf,
        )
    }

    /// The calls since this was last asked.
    pub(super) fn take_calls(&self) -> Vec<String> {
        std::mem::take(&mut self.calls.lock().unwrap())
    }

    /// The lines of the loggers that `full_name` knows, as the recordings list them.
    pub(super) fn log(&self, full_name: impl Fn(&str) -> Option<String>) -> Value {
        let lines = self.event_log.lines().into_iter().filter(|line| line.level > Level::Debug);
        Value::from_iter(lines.filter_map(|line| {
            let logger = (line.level != Level::Stderr).then_some(full_name(line.logger)?);
            Some(json!({"level": line.level.to_string(), "logger": logger, "message": line.to_string()}))
        }))
    }
}

struct Scripted {
    script: Value,
    prefix: String,
    calls: Arc<Mutex<Vec<String>>>,
    last_id: Arc<AtomicU32>,
    polls: AtomicU64,
    is_killed: AtomicBool,
}

impl Scripted {
    fn call(&self, name: &str, arguments: &str) -> Result<()> {
        self.calls.lock().unwrap().push(format!("{}{name}{arguments}", self.prefix));
        self.script["throw"][name].as_str().map_or(Ok(()), |message| Err(Error::io(message)))
    }

    fn next_status(&self) -> &Value {
        let statuses = as_list(&self.script["statuses"]);
        let (poll, mut covered) = (self.polls.fetch_add(1, Relaxed), 0);
        let covers = |entry: &&Value| {
            covered += entry["times"].as_u64().unwrap_or(1);
            poll < covered
        };
        statuses.iter().find(covers).or(statuses.last()).unwrap()
    }
}

fn status(id: JobId, state: JobState) -> JobStatus {
    let tracking_url = format!("http://sim.invalid/{id}").into();
    JobStatus::new(id, state, Arc::new(JobMetadata { tracking_url, ..JobMetadata::default() }))
}

#[async_trait]
impl Runner for Scripted {
    async fn system_dir(&self) -> Result<Path> {
        Path::parse("/system")
    }

    async fn staging_dir(&self) -> Result<Path> {
        Path::parse("/staging")
    }

    async fn new_job_id(&self) -> Result<JobId> {
        Ok(JobId::new("1700000000000", self.last_id.fetch_add(1, Relaxed) + 1))
    }

    async fn queue_admins(&self, _queue: &str) -> Result<Text> {
        Ok("*".into())
    }

    async fn submit_job(&self, submission: &Submission) -> Result<Option<JobStatus>> {
        self.call("submit_job", "")?;
        Ok(self.script.get("submit_null").is_none().then(|| status(submission.id, JobState::Prep)))
    }

    async fn job_status(&self, id: JobId) -> Result<Option<JobStatus>> {
        self.call("job_status", "")?;
        if self.is_killed.load(Relaxed) {
            return Ok(Some(status(id, JobState::Killed)));
        }
        let entry = self.next_status();
        if let Some(message) = entry["throw"].as_str() {
            return Err(Error::io(message));
        }
        let fraction = |key| entry.get(key).map_or(0.0, |value| text(value).parse().unwrap());
        Ok(entry.get("null").is_none().then(|| JobStatus {
            map_progress: fraction("map"),
            reduce_progress: fraction("reduce"),
            uber: entry.get("uber").is_some(),
            failure_info: match entry.get("failure") {
                Some(failure) => text(failure).into(),
                None => "NA".into(),
            },
            ..status(id, text(&entry["state"]).parse().unwrap())
        }))
    }

    async fn kill_job(&self, _id: JobId) -> Result<()> {
        self.call("kill_job", "")?;
        self.is_killed.store(true, Relaxed);
        Ok(())
    }

    async fn task_events(&self, _id: JobId, from: u32, max: u32) -> Result<Vec<TaskEvent>> {
        self.call("task_events", &format!(" {from} {max}"))?;
        let page = as_list(&self.script["events"]).iter().skip(from as usize).take(max as usize);
        page.take_while(|event| event["after"].as_u64().unwrap_or(0) <= self.polls.load(Relaxed))
            .map(|event| {
                let status = text(&event["status"]).parse().unwrap();
                Ok(TaskEvent { attempt: text(&event["attempt"]).parse()?, status, run_time_ms: 0 })
            })
            .collect()
    }

    async fn task_diagnostics(&self, attempt: TaskAttemptId) -> Result<Vec<Text>> {
        self.call("task_diagnostics", &format!(" {attempt}"))?;
        let event =
            as_list(&self.script["events"]).iter().find(|it| it["attempt"] == attempt.to_text());
        let lines = event.map_or(&[][..], |event| as_list(&event["diagnostics"]));
        Ok(lines.iter().map(|line| text(line).into()).collect())
    }

    async fn counters(&self, _id: JobId) -> Result<Option<Arc<Counters>>> {
        self.call("counters", "")?;
        let Some(increments) = self.script.get("counters") else { return Ok(None) };
        let mut counters = Counters::default();
        for it in as_list(increments) {
            counters.add(&text(&it["group"]), &text(&it["name"]), it["value"].as_i64().unwrap())?;
        }
        Ok(Some(Arc::new(counters)))
    }
}
