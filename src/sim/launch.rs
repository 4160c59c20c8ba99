//! The client programs of a scenario. Each defines and launches its jobs, and records their
//! verdicts.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Poll;
use std::time::Duration;

use super::ports;
use crate::client::{Job, JobControl};
use crate::engine::{Engine, JobPlan, ProgramPlan};
use crate::hadoop::{
    Configuration, CreateOptions, Credentials, Error, Map, Path, Result, TaskKind, Text, Timestamp,
    User,
};
use crate::scenario::{Action, ActionKind, BoxFuture, Launch, Launcher, Wait};
use crate::sim::client_context::{ClientContext, Program};
use crate::trace::{ClientEvent, ClientId, ReportedOutcome, Verdict};
use crate::units::SimDuration;

/// Launches one of the scenario's jobs and records what its caller is told.
struct JobDriver {
    cx: Arc<ClientContext>,
    launch: Launch,
}

impl JobDriver {
    fn new(engine: &Arc<Engine>, program: &Arc<Program>, client: ClientId) -> Self {
        let cx =
            Arc::new(ClientContext { engine: engine.clone(), program: program.clone(), client });
        let job = &engine.plan.jobs[client as usize];
        let on_define = engine.keeps_staging.then(|| {
            let cx = cx.clone();
            Arc::new(move |conf: &Configuration| {
                if let Some(mut state) = cx.lock_state() {
                    state.defined.insert(client, conf.clone());
                }
            }) as _
        });
        let launch = Launch {
            spec: job.spec.clone(),
            client: ports::create_client(&cx, &job.user),
            base_conf: job.conf.clone(),
            on_define,
        };
        Self { cx, launch }
    }

    fn plan(&self) -> &JobPlan {
        &self.cx.engine.plan.jobs[self.cx.client as usize]
    }

    fn report_verdict(&self, told: ReportedOutcome) {
        self.launch.client.session().events.emit(ClientEvent::Reported(told));
    }

    async fn sleep_until(&self, time: Timestamp) {
        self.cx.engine.clock.sleep(self.register_delay_until(time)).await;
    }

    /// Returns the delay until `time`, and registers it so that the run does not count it as idle
    /// time.
    fn register_delay_until(&self, time: Timestamp) -> Duration {
        let delay = time - self.cx.engine.clock.now();
        if let Some(mut state) = self.cx.engine.lock_state() {
            state.pauses_until = state.pauses_until.max(time);
        }
        delay
    }

    /// Gives the client its user's delegation token, which is fetched once for each program.
    async fn log_in(&mut self, tokens: &mut Map<Text, Credentials>) -> Result<()> {
        if !self.plan().uses_token {
            return Ok(());
        }
        let session = self.launch.client.session();
        let credentials = tokens.entry(session.user.name.clone()).or_default();
        if credentials.is_empty()
            && let Some(token) = session
                .file_system(&Path::root(), &self.launch.conf())?
                .delegation_token("yarn")
                .await?
        {
            credentials.add_token(token.service.clone(), token);
        }
        self.launch.client = self
            .launch
            .client
            .do_as(User { credentials: credentials.clone(), ..session.user.clone() });
        Ok(())
    }

    /// Launches the job as the scenario's `launcher` specifies, and records the verdict of each
    /// attempt.
    async fn run_launcher(&self) {
        let launcher = &*self.plan().launcher;
        for retry in 0..=launcher.retries {
            if retry > 0 {
                self.sleep_until(self.cx.engine.clock.now() + launcher.retry_delay.0).await;
            }
            let told = self.run_attempt(launcher).await.unwrap_or_else(ReportedOutcome::error);
            let verdict = told.verdict;
            self.report_verdict(told);
            // After `Unknown` the job may still be running, so a retry could run it twice.
            if verdict != Verdict::Failure || self.cx.program.halted.load(Relaxed) {
                return;
            }
        }
    }

    async fn run_attempt(&self, launcher: &Launcher) -> Result<ReportedOutcome> {
        let Engine { plan, clock, .. } = &*self.cx.engine;
        for path in &launcher.deploy {
            Box::pin(self.redeploy_file(path)).await?;
        }
        let mut job = self.launch.define().await?.submit().await?;
        if plan.submit_only {
            return Ok(ReportedOutcome::new(Verdict::Submitted));
        }
        let submitted = clock.now();
        for action in &launcher.actions {
            Box::pin(self.perform_action(*action, submitted, &mut job)).await?;
        }
        if launcher.wait == Wait::None {
            return Ok(ReportedOutcome::new(Verdict::Submitted));
        }
        let (id, waiting) = (job.id(), job.wait_for_completion(launcher.wait == Wait::Verbose));
        let result = match launcher.abandon_after {
            None => waiting.await,
            Some(timeout) => {
                (Box::pin(clock.timeout(self.register_delay_until(submitted + timeout.0), waiting))
                    .await)
                    .unwrap_or_else(|| Err(abandoned_error(id, timeout)))
            }
        };
        Ok(ReportedOutcome { leftover: job.leftover().cloned(), ..ReportedOutcome::waited(result) })
    }

    /// Rewrites the file at `path` with its current content, which changes its mtime.
    async fn redeploy_file(&self, path: &str) -> Result<()> {
        let path = Path::parse(path)?;
        let fs = self.launch.client.session().file_system(&path, &self.launch.conf())?;
        let content = fs.open(&path).await?;
        let stream = fs.create(&path, CreateOptions::default()).await?;
        fs.close(&stream, content).await
    }

    async fn perform_action(
        &self,
        action: Action,
        submitted: Timestamp,
        job: &mut Job,
    ) -> Result<()> {
        const POLL_INTERVAL: Duration = Duration::from_secs(1);
        self.sleep_until(submitted + action.after.0).await;
        match action.kind {
            ActionKind::KillJob => job.kill().await?,
            ActionKind::LookUp => match self.look_up_job(job).await {
                Ok(found) => *job = found,
                Err(error) => job.handle_optional_call_failure(error)?,
            },
            ActionKind::KillTask | ActionKind::FailTask => {
                while !job.is_complete().await? {
                    match end_first_running_attempt(job, action.kind).await {
                        Ok(true) => break,
                        Ok(false) => job.sleep_until_next_poll(POLL_INTERVAL).await?,
                        Err(error) => return job.handle_optional_call_failure(error),
                    }
                }
            }
        }
        Ok(())
    }

    async fn look_up_job(&self, job: &Job) -> Result<Job> {
        let id = job.id();
        self.launch.client.find_job(job.conf().clone(), id).await?.ok_or_else(|| {
            Error::new("java.lang.NullPointerException", format!("getJob({id}) returned null"))
        })
    }
}

/// Kills or fails a running task attempt. Returns false if none is running.
async fn end_first_running_attempt(job: &Job, action: ActionKind) -> Result<bool> {
    for kind in [TaskKind::Map, TaskKind::Reduce] {
        if let Some(attempt) = job.task_reports(kind).await?.iter().find_map(|task| task.running) {
            match action {
                ActionKind::KillTask => job.kill_task(attempt).await?,
                _ => job.fail_task(attempt).await?,
            };
            return Ok(true);
        }
    }
    Ok(false)
}

fn abandoned_error(id: crate::hadoop::JobId, timeout: SimDuration) -> Error {
    Error::new(
        "java.lang.InterruptedException",
        format!("The launcher gave up on {id} after {timeout}"),
    )
}

/// The program at `index` in the plan, which ends early if it crashes.
pub(super) fn create_program(engine: Arc<Engine>, index: usize) -> BoxFuture<()> {
    Box::pin(async move {
        let (plan, program) = (&engine.plan.programs[index], Arc::new(Program::default()));
        engine.lock_state().into_iter().for_each(|mut state| state.cluster.mark_program_started());
        let mut work = pin!(async {
            match plan.controlled {
                true => Box::pin(launch_by_dependencies(&engine, &program, plan)).await,
                false => launch_in_order(&engine, &program, plan).await,
            }
        });
        poll_fn(|context| match work.as_mut().poll(context) {
            Poll::Pending if !program.halted.load(Relaxed) => Poll::Pending,
            _ => Poll::Ready(()),
        })
        .await;
        if let Some(mut state) = engine.lock_state().filter(|state| !state.cluster.is_over_budget())
        {
            state.cluster.mark_program_finished(plan.jobs[0]);
            state.finished_programs.push(index);
            state.last_finish = Some(state.cluster.now());
        }
    })
}

async fn launch_in_order(engine: &Arc<Engine>, program: &Arc<Program>, plan: &ProgramPlan) {
    let mut tokens = Map::default();
    for &client in &plan.jobs {
        let mut driver = JobDriver::new(engine, program, client);
        if !engine.plan.submit_only {
            driver.sleep_until(Timestamp::START + driver.launch.spec.start.0).await;
        }
        match (driver.log_in(&mut tokens).await, &engine.plan.extensions.launcher) {
            (Err(error), _) => driver.report_verdict(ReportedOutcome::error(error)),
            (Ok(()), None) => driver.run_launcher().await,
            (Ok(()), Some(own)) => driver.report_verdict(match own(driver.launch.clone()).await {
                Ok(true) if engine.plan.submit_only => ReportedOutcome::new(Verdict::Submitted),
                result => ReportedOutcome::waited(result),
            }),
        }
    }
}

async fn launch_by_dependencies(engine: &Arc<Engine>, program: &Arc<Program>, plan: &ProgramPlan) {
    let mut drivers: Vec<_> =
        plan.jobs.iter().map(|client| JobDriver::new(engine, program, *client)).collect();
    let mut control = JobControl::new(drivers[0].launch.client.session(), "flow");
    let (mut keys, mut tokens) = (Map::default(), Map::default());
    let mut outcome = Ok(());
    for driver in &mut drivers {
        match async { driver.log_in(&mut tokens).await.map(|()| driver.launch.define())?.await }
            .await
        {
            Ok(draft) => drop(keys.insert(driver.cx.client, control.add(draft))),
            // A driver that cannot define one of its jobs never starts any.
            Err(error) => outcome = outcome.and(Err(error)),
        }
    }
    if outcome.is_ok() {
        for client in &plan.jobs {
            for dependency in &engine.plan.dependencies[*client as usize] {
                control.add_dependency(keys[client], keys[dependency]);
            }
        }
        outcome = control.run().await;
    }
    if let Err(error) = outcome {
        let has_no_verdict = |driver: &&JobDriver| {
            keys.get(&driver.cx.client).is_none_or(|key| control[*key].told().is_none())
        };
        drivers
            .iter()
            .filter(has_no_verdict)
            .for_each(|driver| driver.report_verdict(ReportedOutcome::error(error.clone())));
    }
}
