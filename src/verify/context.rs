//! The context of a check: runners, staged jobs, files and polling.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;

use super::call_log::CallLog;
use super::environment::{FRAMEWORK, TestEnvironment};
use super::intent::{INPUTS, Intent};
use super::job_fixture::FixtureCache;
use super::monitor::{CallMonitor, MonitoredRunner};
use super::result::{CheckResult, fail};
use super::stager::Stager;
use crate::client::Client;
use crate::hadoop::{
    Configuration, Content, CreateOptions, FileStatus, JobId, Path, Result, Text, Timestamp,
};
use crate::ports::{Clock, FileSystem, Provider, Submission};

pub(super) struct CheckContext {
    pub(super) env: TestEnvironment,
    pub(super) call_log: CallLog,
    pub(super) fixtures: FixtureCache,
    /// Jobs that run until they are killed.
    pub(super) waiting_jobs: Vec<(MonitoredRunner, JobId)>,
    staged_job_count: u32,
}

/// A job that is ready to be submitted.
#[derive(Clone)]
pub(super) struct StagedJob {
    pub(super) runner: MonitoredRunner,
    pub(super) submission: Submission,
    pub(super) input: Path,
    pub(super) output: Path,
}

impl CheckContext {
    pub(super) fn new(env: TestEnvironment, call_log: CallLog) -> Self {
        Self {
            env,
            call_log,
            fixtures: FixtureCache::default(),
            waiting_jobs: Vec::new(),
            staged_job_count: 0,
        }
    }

    /// Kills the jobs that are still waiting.
    pub(super) async fn kill_waiting_jobs(&mut self) {
        for (runner, id) in self.waiting_jobs.drain(..) {
            // Grading is complete, so a failure here has no consequence.
            let _ = runner.kill_job(id).await;
        }
    }

    pub(super) fn clock(&self) -> &dyn Clock {
        &*self.env.session.clock
    }

    /// Calls the provider's `create`. `None` means that it declines.
    pub(super) async fn call_provider(
        &self,
        address: Option<Text>,
        conf: &mut Configuration,
    ) -> Result<Option<MonitoredRunner>> {
        let TestEnvironment { session, provider, limits, .. } = &self.env;
        let monitor = CallMonitor {
            call_log: self.call_log.clone(),
            clock: session.clock.clone(),
            limit: limits.call_timeout,
        };
        let name = conf.raw(FRAMEWORK).map_or("unset".into(), |name| format!("{name:?}"));
        let at = address.as_ref().map_or(String::new(), |address| format!("{address}, "));
        let work = async { provider.create(session, address, conf).await };
        let runner = monitor.call("create", format!("{at}framework {name}"), work).await?;
        Ok(runner.map(|runner| MonitoredRunner { runner, conf: conf.clone(), monitor }))
    }

    /// Creates a runner with the default configuration; fails if the provider declines.
    pub(super) async fn create_runner(&self) -> CheckResult<MonitoredRunner> {
        self.create_runner_with(self.env.conf.clone()).await
    }

    pub(super) async fn create_runner_with(
        &self,
        mut conf: Configuration,
    ) -> CheckResult<MonitoredRunner> {
        match self.call_provider(None, &mut conf).await {
            Ok(Some(runner)) => Ok(runner),
            Ok(None) => fail(format!("the provider declines `{}`", self.env.framework)),
            Err(error) => fail(format!("the provider gives no runner: {error}")),
        }
    }

    /// Writes a job's input, and runs mrsim's client up to the call of `submit_job`.
    pub(super) async fn stage_job(
        &mut self,
        runner: &MonitoredRunner,
        intent: Intent,
    ) -> CheckResult<StagedJob> {
        self.staged_job_count += 1;
        let directory = self.env.home.child(&format!("{}-{intent}", self.staged_job_count));
        let (input, output) = (directory.child("in"), directory.child("out"));
        let stager = Stager { runner: runner.clone(), submission: Arc::default() };
        let staging = async {
            for (number, text) in INPUTS.iter().enumerate() {
                self.write_file(&input.child(&format!("text-{number}")), text).await?;
            }
            let client = Client::new(self.env.session.clone())
                .with_providers([Arc::new(stager.clone()) as Arc<dyn Provider>].into());
            let mut job = client.job(runner.conf.clone());
            for (key, value) in &self.env.job_conf {
                job.conf_mut().set(key, value.clone());
            }
            job.conf_mut().set(Intent::KEY, intent.to_string());
            job.set_name(intent.job_name());
            job.set_reduces(1);
            job.add_input(&input)?;
            job.set_output(&output)?;
            Result::Ok(job.submit().await.map(drop)?)
        };
        let outcome: Result<()> = staging.await;
        outcome.or_else(|error| fail(format!("a job cannot be staged: {error}")))?;
        let submission = stager.submission.lock().take().expect("the client has submitted it");
        Ok(StagedJob { runner: stager.runner, submission, input, output })
    }

    pub(super) fn get_file_system(&self, path: &Path) -> Result<Arc<dyn FileSystem>> {
        self.env.session.file_system(path, &self.env.conf)
    }

    pub(super) async fn write_file(&self, path: &Path, text: &'static str) -> Result<()> {
        let files = self.get_file_system(path)?;
        let stream = files.create(path, CreateOptions::default()).await?;
        files.close(&stream, Content::Bytes(Bytes::from_static(text.as_bytes()))).await
    }

    pub(super) async fn delete_path(&self, path: &Path) -> Result<()> {
        self.call_log.record(format!("the kit deletes {path}"));
        self.get_file_system(path)?.delete(path, true).await.map(drop)
    }

    /// Gets the status of `path`, and logs whether it exists.
    pub(super) async fn get_file_status(&self, path: &Path) -> Result<Option<FileStatus>> {
        let status = self.get_file_system(path)?.status(path).await?;
        let found = if status.is_some() { "exists" } else { "does not exist" };
        self.call_log.record(format!("{path} {found}"));
        Ok(status)
    }

    pub(super) async fn exists(&self, path: &Path) -> Result<bool> {
        Ok(self.get_file_status(path).await?.is_some())
    }

    /// Starts a timer for a polling loop that ends after `limit`.
    pub(super) fn start_poll_timer(&self, limit: Duration) -> PollTimer {
        let clock = self.env.session.clock.clone();
        let (start, interval) = (clock.now(), self.env.limits.poll_interval);
        PollTimer { clock, start, limit, interval, has_started: false }
    }
}

pub(super) struct PollTimer {
    clock: Arc<dyn Clock>,
    start: Timestamp,
    limit: Duration,
    interval: Duration,
    has_started: bool,
}

impl PollTimer {
    /// Waits for the next poll, with an interval that grows over time. Returns false after the
    /// limit.
    pub(super) async fn tick(&mut self) -> bool {
        if !std::mem::replace(&mut self.has_started, true) {
            return true;
        }
        let waited = self.clock.now() - self.start;
        if waited < self.limit {
            self.clock.sleep(self.interval.max(waited / 16)).await;
        }
        waited < self.limit
    }
}
