//! Which servers the hardened YARN runner queries, and which reply takes precedence.

use std::sync::Arc;

use mrsim::ClientMode;
use mrsim::hadoop::ApplicationState::{Accepted, Failed, Finished, Running};
use mrsim::hadoop::{ApplicationReport, Error, JobState, JobStatus, class};
use mrsim::ports::Runner;

use super::script::{
    Calls, Yarn, connection_lost, fail_with, id, report, status, status_with_diagnostics,
};

struct RunnerProbe(Arc<dyn Runner>, Calls);

impl RunnerProbe {
    async fn new(yarn: Yarn) -> Self {
        let fixture = yarn.into_fixture(ClientMode::Hardened);
        Self(fixture.runner().await.unwrap(), fixture.calls)
    }

    async fn status(&self) -> JobStatus {
        self.0.job_status(id()).await.unwrap().unwrap()
    }

    /// Polls once, and formats the servers that were called, the state and the diagnostics.
    async fn poll(&self) -> String {
        let status = self.status().await;
        format!("{}: {}, {}", self.1.take(), status.state, status.failure_info)
    }
}

fn second_attempt() -> ApplicationReport {
    ApplicationReport { attempt: 2, ..report(Running) }
}

#[tokio::test(start_paused = true)]
async fn a_job_has_ended_only_once_its_application_has() {
    for (ends, last) in [(Finished, "SUCCEEDED, says the master"), (Failed, "FAILED, says the RM")]
    {
        let rm = [Accepted, Running, Running, ends].map(|state| Ok(report(state))).into();
        let master = [JobState::Running, JobState::Running, JobState::Succeeded];
        let master = master.map(|state| status_with_diagnostics(state, "says the master")).into();
        let job = RunnerProbe::new(Yarn { rm, master, ..Yarn::default() }).await;
        assert_eq!(job.poll().await, "rm: PREP, says the RM");
        assert_eq!(job.poll().await, "rm master: RUNNING, says the master");
        assert_eq!(job.poll().await, "master: RUNNING, says the master");
        assert_eq!(job.poll().await, "master rm: RUNNING, says the master");
        assert_eq!(job.poll().await, format!("master rm: {last}"));
    }
}

#[tokio::test(start_paused = true)]
async fn an_unresponsive_master_is_called_once_a_poll_and_its_successor_immediately() {
    let rm = vec![Ok(report(Running)), Ok(report(Running)), Ok(second_attempt())];
    let master = vec![
        connection_lost(),
        connection_lost(),
        connection_lost(),
        status_with_diagnostics(JobState::Prep, "says the second"),
    ];
    let job = RunnerProbe::new(Yarn { rm, master, ..Yarn::default() }).await;
    assert_eq!(job.poll().await, "rm master: RUNNING, says the RM");
    assert_eq!(job.poll().await, "master rm: RUNNING, says the RM");
    assert_eq!(job.poll().await, "master rm master: PREP, says the second");
}

#[tokio::test(start_paused = true)]
async fn other_requests_fail_over_to_the_next_master_too() {
    let rm = vec![Ok(report(Running)), Ok(report(Running)), Ok(second_attempt())];
    let master = vec![
        status(JobState::Running),
        connection_lost(),
        connection_lost(),
        status(JobState::Running),
    ];
    let job = RunnerProbe::new(Yarn { rm, master, ..Yarn::default() }).await;
    for (called, is_answered) in
        [("rm master", true), ("master rm", false), ("master rm master", true)]
    {
        assert_eq!(job.0.counters(id()).await.is_ok(), is_answered);
        assert_eq!(job.1.take(), called);
    }
}

#[tokio::test(start_paused = true)]
async fn history_adds_details_but_does_not_overrule_the_resource_manager() {
    let history = [JobState::Succeeded, JobState::Failed]
        .map(|it| status_with_diagnostics(it, "says history"));
    let rm = vec![Ok(report(Finished))];
    let job = RunnerProbe::new(Yarn { rm, history: history.into(), ..Yarn::default() }).await;
    assert_eq!(job.poll().await, "rm history: SUCCEEDED, says history");
    assert_eq!(job.poll().await, "rm history: SUCCEEDED, says the RM");
}

#[tokio::test(start_paused = true)]
async fn progress_is_estimated_when_only_the_resource_manager_answers() {
    for (state, progress, percentages) in [
        (Accepted, 0.0, [0, 0]),
        (Running, 0.275, [50, 0]),
        (Running, 0.725, [100, 50]),
        (Finished, 0.0, [100, 100]),
    ] {
        let rm = vec![Ok(ApplicationReport { progress, ..report(state) })];
        let yarn = Yarn {
            rm,
            master: vec![connection_lost()],
            history: vec![connection_lost()],
            ..Yarn::default()
        };
        let status = RunnerProbe::new(yarn).await.status().await;
        let phases = [status.map_progress, status.reduce_progress];
        assert_eq!(phases.map(|done| (done * 100.0).round() as u32), percentages);
    }
}

#[tokio::test(start_paused = true)]
async fn each_resource_manager_is_called_once_and_the_first_error_is_returned() {
    let down = |name| Err(Error::new(class::CONNECT, name));
    for (first, second, called, error) in [
        (down("one"), Ok(report(Accepted)), "rm rm2", None),
        (down("one"), down("two"), "rm rm2", Some("one")),
        (fail_with(class::ACCESS_CONTROL), down("two"), "rm", Some("as scripted")),
    ] {
        let job =
            RunnerProbe::new(Yarn { rm: vec![first], rm2: vec![second], ..Yarn::default() }).await;
        assert_eq!(job.0.new_job_id().await.as_ref().err().map(Error::message), error);
        assert_eq!(job.1.take(), called);
    }
}

#[tokio::test(start_paused = true)]
async fn a_kill_needs_no_status() {
    let (rm, history, rm_kill) = (vec![connection_lost()], vec![connection_lost()], vec![Ok(true)]);
    let job = RunnerProbe::new(Yarn { rm, history, rm_kill, ..Yarn::default() }).await;
    job.0.kill_job(id()).await.unwrap();
    assert_eq!(job.1.take(), "rm history rm.kill");
}
