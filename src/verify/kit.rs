//! Selects checks, and runs them on a Rust provider.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use super::call_log::CallLog;
use super::check::Check;
use super::checks::checks;
use super::context::CheckContext;
use super::environment::{self, FRAMEWORK, Limits, TestEnvironment};
use super::report::{GradedCheck, Report};
use super::result::fail;
use crate::engine::{Engine, Plan};
use crate::hadoop::{Configuration, Path, Text, Timestamp};
use crate::ports::{Clock, Provider, TokioClock};
use crate::sim::run_on_virtual_time;
use crate::units::SimDuration;

/// The kit's directory in a simulated run.
const HOME: &str = "/mrsim-verify";

/// Grades `provider`, which is meant to take jobs whose `mapreduce.framework.name` is `framework`.
///
/// # Panics
/// With the report, if any check fails.
#[track_caller]
pub fn assert_conforms(provider: impl Provider + 'static, framework: &str) {
    match Kit::new(framework).run(provider) {
        Ok(report) => report.assert_passed(),
        Err(reason) => panic!("{reason}"),
    }
}

/// Why nothing could be graded.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct KitError(pub(super) String);

impl KitError {
    pub(super) fn new(reason: impl ToString) -> Self {
        Self(reason.to_string())
    }
}

/// A choice of checks, and the settings to run them with.
///
/// ```
/// use mrsim::client::LocalProvider;
/// use mrsim::verify::{Grade, Kit};
///
/// let report = Kit::new("local").only("tasks").seed(7).run(LocalProvider)?;
/// assert_eq!(report.grade("tasks/kill"), Some(Grade::Stubbed));
/// report.assert_passed();
/// # Ok::<(), mrsim::verify::KitError>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Kit {
    pub(super) framework: Text,
    pub(super) seed: u64,
    pub(super) address: Option<Text>,
    pub(super) timeout: Duration,
    pub(super) conf: Vec<(Text, Text)>,
    only: Vec<String>,
    known_failing: Vec<String>,
}

impl Kit {
    /// Every check, for a provider that takes this `mapreduce.framework.name`.
    pub fn new(framework: impl Into<Text>) -> Self {
        Self {
            framework: framework.into(),
            seed: 0,
            address: None,
            timeout: Duration::from_secs(10),
            conf: Vec::new(),
            only: Vec::new(),
            known_failing: Vec::new(),
        }
    }

    /// Runs only the checks whose names contain `pattern`, in which `*` stands for any text.
    /// Several patterns add up.
    pub fn only(mut self, pattern: impl Into<String>) -> Self {
        self.only.push(pattern.into());
        self
    }

    /// Expects the checks of this name to fail; `*` stands for any text. Any other grade is an error.
    pub fn known_failing(mut self, pattern: impl Into<String>) -> Self {
        self.known_failing.push(pattern.into());
        self
    }

    /// Decides the faults, latencies and task times; 0 by default.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sets a key for the provider and its jobs.
    pub fn conf(mut self, key: impl Into<Text>, value: impl Into<Text>) -> Self {
        self.conf.push((key.into(), value.into()));
        self
    }

    /// Sets the `host:port` for the form of `create` that takes one; the ResourceManager's by default.
    pub fn address(self, address: impl Into<Text>) -> Self {
        Self { address: Some(address.into()), ..self }
    }

    /// Sets how much real time a call on a program may take, or a check on a Rust provider that
    /// blocks its thread; 10 seconds by default.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// The checks that would run.
    pub(crate) fn checks(&self) -> Result<Vec<&'static Check>, KitError> {
        let anywhere: Vec<_> = self.only.iter().map(|pattern| format!("*{pattern}*")).collect();
        let given =
            self.only.iter().zip(&anywhere).chain(self.known_failing.iter().map(|it| (it, it)));
        for (given, pattern) in given {
            if !checks().any(|check| matches_pattern(pattern, check.name)) {
                let closest = checks().min_by_key(|check| strsim::levenshtein(given, check.name));
                let closest = closest.map_or("", |check| check.name);
                return Err(KitError(format!(
                    "no check matches `{given}`; the closest is `{closest}`"
                )));
            }
        }
        let is_selected =
            |name| anywhere.is_empty() || anywhere.iter().any(|it| matches_pattern(it, name));
        Ok(checks().filter(|check| is_selected(check.name)).collect())
    }

    /// Grades `provider` on virtual time. It must wait only on its session's clock and ports.
    pub fn run(&self, provider: impl Provider + 'static) -> Result<Report, KitError> {
        let (provider, checks, plan) = (Arc::new(provider), self.checks()?, self.build_plan()?);
        let mut grades = Vec::new();
        // A thread that the runner blocks is abandoned, and a new one continues with the next
        // check.
        while grades.len() < checks.len() {
            let call_log = CallLog::default();
            let graded =
                self.spawn_worker(&plan, provider.clone(), &checks[grades.len()..], &call_log)?;
            while let Some(check) = checks.get(grades.len()) {
                let message = match graded.recv_timeout(self.timeout) {
                    Ok(grade) => {
                        grades.push(grade?);
                        continue;
                    }
                    Err(RecvTimeoutError::Timeout) => {
                        format!("blocked its thread for {} of real time", SimDuration(self.timeout))
                    }
                    Err(RecvTimeoutError::Disconnected) => "ended its thread".into(),
                };
                let call = call_log.pending_call().unwrap_or("the runner".into());
                let reason = format!("{call} {message}");
                call_log.record(&reason);
                let calls = call_log.take_lines();
                grades.push(GradedCheck::new(check, fail(reason), calls, Duration::ZERO));
                break;
            }
        }
        Ok(self.build_report(provider.name(), self.framework.clone(), grades))
    }

    fn spawn_worker(
        &self,
        plan: &Plan,
        provider: Arc<dyn Provider>,
        checks: &[&'static Check],
        call_log: &CallLog,
    ) -> Result<mpsc::Receiver<Result<GradedCheck, KitError>>, KitError> {
        let (kit, plan, checks, call_log) =
            (self.clone(), plan.clone(), checks.to_vec(), call_log.clone());
        let (sender, receiver) = mpsc::channel();
        let seed = self.seed;
        let work = move |clock| async move {
            let mut context = match kit.create_simulated_environment(&plan, provider, clock) {
                Ok(env) => CheckContext::new(env, call_log),
                Err(reason) => return drop(sender.send(Err(KitError::new(reason)))),
            };
            for (index, check) in checks.iter().enumerate() {
                let grade = run_check(&mut context, check).await;
                if index + 1 == checks.len() {
                    context.kill_waiting_jobs().await;
                }
                if sender.send(Ok(grade)).is_err() {
                    return;
                }
            }
        };
        let thread = thread::Builder::new().name("mrsim-verify".into());
        thread.spawn(move || run_on_virtual_time(seed, work)).map_err(KitError::new)?;
        Ok(receiver)
    }

    /// Grades `provider` on tokio's clock, for a runner that spawns tasks or calls `tokio::time`.
    /// Use a paused runtime: `#[tokio::test(start_paused = true)]`.
    pub async fn run_on_tokio(
        &self,
        provider: impl Provider + 'static,
    ) -> Result<Report, KitError> {
        let (name, clock) = (provider.name(), Arc::new(TokioClock::starting_at(Timestamp::START)));
        let env = self.create_simulated_environment(&self.build_plan()?, Arc::new(provider), clock);
        let mut context = CheckContext::new(env.map_err(KitError::new)?, CallLog::default());
        let mut grades = Vec::new();
        for check in self.checks()? {
            grades.push(run_check(&mut context, check).await);
        }
        context.kill_waiting_jobs().await;
        Ok(self.build_report(name, self.framework.clone(), grades))
    }

    fn build_plan(&self) -> Result<Plan, KitError> {
        if self.framework.is_empty() {
            return Err(KitError::new("the framework name is empty"));
        }
        environment::build_scenario().plan().map_err(KitError::new)
    }

    /// Creates an environment with a simulated cluster that runs on `clock`.
    fn create_simulated_environment(
        &self,
        plan: &Plan,
        provider: Arc<dyn Provider>,
        clock: Arc<dyn Clock>,
    ) -> crate::hadoop::Result<TestEnvironment> {
        let engine = Engine::new(plan, self.seed, &[], clock, false);
        let home = plan.0.initial_state.hdfs.root().join(&Path::parse(HOME)?);
        let mut conf = plan.0.conf.clone();
        environment::set_staging_root(&mut conf, &home, "staging");
        conf.set(FRAMEWORK, self.framework.clone());
        self.apply_conf(&mut conf);
        Ok(TestEnvironment {
            session: engine.session(),
            engine,
            provider,
            framework: self.framework.clone(),
            conf,
            job_conf: Vec::new(),
            home,
            address: self.address.clone().unwrap_or("rm.sim:8032".into()),
            // A call may last for Hadoop's 15 minutes of retries.
            limits: Limits {
                poll_interval: Duration::from_secs(1),
                observation_period: Duration::from_secs(20),
                call_timeout: Duration::from_secs(20 * 60),
                job_timeout: Duration::from_secs(60 * 60),
                fault_rounds: 16,
            },
            seed: self.seed,
        })
    }

    pub(super) fn apply_conf(&self, conf: &mut Configuration) {
        self.conf.iter().for_each(|(key, value)| conf.set(key, value.clone()));
    }

    pub(super) fn build_report(
        &self,
        provider: Text,
        framework: Text,
        mut checks: Vec<GradedCheck>,
    ) -> Report {
        for graded in &mut checks {
            graded.known_failing =
                self.known_failing.iter().any(|it| matches_pattern(it, graded.check.name));
        }
        Report { provider, framework, seed: self.seed, checks }
    }
}

pub(super) async fn run_check(context: &mut CheckContext, check: &'static Check) -> GradedCheck {
    let (clock, limits) = (context.env.session.clock.clone(), context.env.limits);
    let started = clock.now();
    // Each wait on the runner has its own timeout. This one bounds the kit's own calls.
    let limit = limits.job_timeout.saturating_mul(32);
    let result = clock.timeout(limit, (check.run)(context)).await;
    let mut result = result.unwrap_or_else(|| fail("the check did not end".into()));
    if let Some(error) = context.call_log.fatal_error() {
        result = fail(error.message().into());
        context.fixtures.invalidate();
        context.waiting_jobs.clear();
    }
    context.fixtures.reset_logged_flags();
    GradedCheck::new(check, result, context.call_log.take_lines(), clock.now() - started)
}

/// Whether `pattern`, in which `*` also matches `/`, matches all of `name`.
fn matches_pattern(pattern: &str, name: &str) -> bool {
    crate::fault::pattern::matches(&pattern.replace('*', "**"), name)
}
