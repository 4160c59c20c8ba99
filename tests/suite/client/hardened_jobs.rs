//! How the hardened client interprets a runner's replies when it submits, monitors and kills a job.

use std::sync::Arc;

use mrsim::client::{Client, ControlledState, DraftJob, JobControl, Observer};
use mrsim::hadoop::JobState::{Failed, Killed, Prep, Running, Succeeded};
use mrsim::hadoop::class::{ACCESS_CONTROL, APPLICATION_NOT_FOUND, ILLEGAL_ARGUMENT};
use mrsim::hadoop::{
    Configuration, Error, JobStatus, Path, Result, TaskAttemptId, TaskEvent, TaskEventStatus,
    TaskId, TaskKind, Text,
};
use mrsim::ports::{MockConnector, MockRunner, Session};
use mrsim::scenario::{Action, ActionKind};
use mrsim::units::SimDuration;
use mrsim::{Call, ClientMode, Fault, FaultKind};
use tokio::time::{Instant, advance};

use super::script::{
    Calls, Status, connection_lost, count_log_lines, fail_with, id, status, status_with_diagnostics,
};
use crate::fixtures::{JOB_DIR, cluster, job, one_job, run_with_launcher, secs};
use crate::mock_session::{self, EventLog};

const HOUR: u64 = 3600;

/// The replies of a runner.
struct Script {
    submit: Vec<Status>,
    status: Vec<Status>,
    kill: Vec<Result<()>>,
    events: Vec<Result<Vec<TaskEvent>>>,
}

impl Default for Script {
    fn default() -> Self {
        let (submit, events) = (vec![status(Prep)], vec![Ok(Vec::new())]);
        Self { submit, status: Vec::new(), kill: Vec::new(), events }
    }
}

impl Script {
    fn client(self) -> (Client, Calls, Arc<EventLog>) {
        let (mut runner, calls) = (MockRunner::new(), Calls::default());
        let submit = calls.script("submit", self.submit);
        let status = calls.script("status", self.status);
        let kill = calls.script("kill", self.kill);
        let events = calls.script("events", self.events);
        runner.expect_system_dir().returning(|| Path::parse("/system"));
        runner.expect_staging_dir().returning(|| Path::parse("/staging"));
        runner.expect_new_job_id().returning(|| Ok(id()));
        runner.expect_queue_admins().returning(|_| Ok("*".into()));
        runner.expect_submit_job().returning(move |_| submit());
        runner.expect_job_status().returning(move |_| status());
        runner.expect_kill_job().returning(move |_| kill());
        runner.expect_task_events().returning(move |_, _, _| events());
        runner.expect_task_diagnostics().returning(|_| Ok(vec!["out of memory".into()]));
        runner.expect_counters().returning(|_| Ok(None));
        let (mut connector, runner) = (MockConnector::new(), Arc::new(runner));
        connector.expect_local_runner().returning(move |_, _| Ok(runner.clone()));
        let (session, event_log) = mock_session::session(connector);
        (Client::new(Session { mode: ClientMode::Hardened, ..session }), calls, event_log)
    }

    fn job(self) -> (DraftJob, Calls, Arc<EventLog>) {
        let (client, calls, event_log) = self.client();
        (mock_session::job(&client, "job", Configuration::new()), calls, event_log)
    }
}

fn application_not_found<T>() -> Result<T> {
    fail_with(APPLICATION_NOT_FOUND)
}

#[tokio::test(start_paused = true)]
async fn the_kill_outcome_follows_from_the_replies() {
    const ABSENT: &str = "the cluster has forgotten it";
    const DEAD: &str = "it is no longer running, but its final status is unavailable";
    const ALIVE: &str = "it could not be killed";
    let cases = [
        (vec![Ok(())], vec![status(Running), status(Killed)], "ended", 2),
        (
            vec![application_not_found(), Ok(())],
            vec![connection_lost(), status(Killed)],
            "ended",
            2,
        ),
        (vec![application_not_found()], vec![connection_lost()], ABSENT, 2),
        (vec![Ok(())], vec![application_not_found()], ABSENT, 2),
        (vec![fail_with(ILLEGAL_ARGUMENT)], vec![Ok(None)], ABSENT, 2),
        (vec![Ok(())], vec![Ok(None)], ABSENT, 14),
        (vec![connection_lost()], vec![application_not_found()], ABSENT, 14),
        (vec![Ok(())], vec![connection_lost()], DEAD, 14),
        (vec![Ok(()), connection_lost()], vec![connection_lost()], DEAD, 14),
        (vec![connection_lost()], vec![Ok(None)], ALIVE, 14),
        (vec![Ok(())], vec![status(Running)], ALIVE, 14),
        (vec![fail_with(ACCESS_CONTROL)], vec![status(Running)], ALIVE, 2),
    ];
    for (kill, status, outcome, kills) in cases {
        let description = format!("{kill:?}, {status:?}");
        let (job, calls, _) = Script { kill, status, ..Script::default() }.job();
        let result = job.submit().await.unwrap().kill().await;
        let message = result.map_or_else(|error| error.to_string(), |()| "ended".into());
        assert!(message.contains(outcome), "{description}: {message}");
        assert_eq!(calls.count("kill"), kills, "{description}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_kill_that_is_refused_says_why() {
    let kill = vec![Err(Error::new(ACCESS_CONTROL, "not your job"))];
    let (job, ..) = Script { kill, status: vec![status(Running)], ..Script::default() }.job();
    assert!(job.submit().await.unwrap().kill().await.unwrap_err().mentions("not your job"));
}

#[tokio::test(start_paused = true)]
async fn a_submission_is_sent_again_until_it_is_refused_or_found() {
    let rejected = || status_with_diagnostics(Failed, "no such queue");
    for (reply, status, message, submits, kills) in [
        (fail_with(ACCESS_CONTROL), Ok(None), "as scripted", 1, 0),
        (connection_lost(), Ok(None), "as scripted", 14, 2),
        (connection_lost(), rejected(), "Failed to run job : no such queue", 1, 0),
        (Err(Error::io("Failed: no such queue")), rejected(), "Failed: no such queue", 1, 0),
    ] {
        let (submit, status, kill) = (vec![reply], vec![status], vec![application_not_found()]);
        let (job, calls, _) = Script { submit, status, kill, ..Script::default() }.job();
        let error = job.submit().await.unwrap_err().error;
        assert_eq!(
            (error.message(), calls.count("submit"), calls.count("kill")),
            (message, submits, kills)
        );
    }
}

#[test]
fn a_submission_gets_twelve_minutes_and_a_second_for_each_cache_entry() {
    let job = job().file("hdfs:/in/part-0#a").file("hdfs:/in/part-0#b");
    let hang = Fault::on(Call::RunnerSubmitJob).nth(1).does(FaultKind::Hang);
    let run = cluster().job(job).hardened().fault(hang).run(0).unwrap();
    assert!(run.log().contains("No answer from runner.submit_job within 12m 2s"), "{run:?}");
}

#[tokio::test(start_paused = true)]
async fn a_job_is_missing_only_if_the_cluster_says_so_twice() {
    for (status, is_found) in [
        (vec![application_not_found()], Some(false)),
        (vec![application_not_found(), status(Running)], Some(true)),
        (vec![connection_lost()], None),
    ] {
        let (client, ..) = Script { status, ..Script::default() }.client();
        let found = client.find_job(Configuration::new(), id()).await;
        assert_eq!(found.ok().map(|job| job.is_some()), is_found);
    }
}

#[tokio::test(start_paused = true)]
async fn a_job_that_shows_no_change_for_six_hours_is_killed_with_the_clusters_reason() {
    for (reason, ends, told) in [
        ("the queue is full", Killed, Err("the queue is full")),
        ("NA", Killed, Err("the cluster gives no reason")),
        ("NA", Succeeded, Ok(true)),
    ] {
        let status = [vec![status_with_diagnostics(Prep, reason); 4], vec![status(ends)]].concat();
        let (job, calls, _) = Script { status, kill: vec![Ok(())], ..Script::default() }.job();
        let mut job = job.submit().await.unwrap();
        // However far the clock jumps, a poll counts for a quarter of the time at most.
        for _ in 0..3 {
            advance(secs(100 * HOUR)).await;
            job.status().await.unwrap();
        }
        advance(secs(6 * HOUR / 4)).await;
        let result = job.wait_for_completion(false).await;
        let stalled =
            "job_17_0001 made no progress in state PREP for 6h (mrsim.client.stall-timeout)";
        assert_eq!(result, told.map_err(|why| Error::io(format!("{stalled}: {why}"))));
        assert_eq!(calls.take(), "submit status status status status kill status");
    }
}

/// Runs rounds `delay` seconds apart while every poll fails. Returns the counts of polls and
/// warnings.
async fn count_failed_polls(delay: impl Fn(usize) -> u64) -> (usize, usize) {
    let (job, _, event_log) = Script { status: vec![connection_lost()], ..Script::default() }.job();
    let mut control = JobControl::new(job.session(), "group");
    let (key, mut polls) = (control.add(job), 0);
    control.step().await.unwrap();
    while control[key].state() == ControlledState::Running {
        advance(secs(delay(polls))).await;
        control.step().await.unwrap();
        polls += 1;
    }
    assert_eq!(control[key].state(), ControlledState::Unknown);
    (polls, count_log_lines(&event_log, "No status for job_17_0001"))
}

#[tokio::test(start_paused = true)]
async fn polling_fails_after_15_minutes_and_14_failed_polls() {
    assert_eq!(count_failed_polls(|_| 5).await, (1 + 15 * 12, 14));
    assert_eq!(count_failed_polls(|_| HOUR).await, (14, 13));
    let jumps_once = |poll| if poll == 20 { HOUR } else { 5 };
    assert_eq!(count_failed_polls(jumps_once).await.0, 2 + 15 * 12 * 3 / 4);
    assert_eq!(count_failed_polls(|_| 0).await.0, 1000, "a clock that stands still");
}

#[tokio::test(start_paused = true)]
async fn a_clock_jump_alone_does_not_stall_a_job() {
    let status = [vec![status(Prep); 3], vec![status(Succeeded)]].concat();
    let (job, ..) = Script { status, ..Script::default() }.job();
    let mut job = job.submit().await.unwrap();
    advance(secs(100 * HOUR)).await;
    let start = Instant::now();
    assert!(job.wait_for_completion(false).await.unwrap());
    assert_eq!(start.elapsed(), secs(3 * 60), "it is polled once a minute");
}

#[derive(Default)]
struct RecordingObserver(Vec<String>);

impl Observer for RecordingObserver {
    fn running(&mut self, _: &JobStatus) {
        self.0.push("running".into());
    }

    fn diagnostics(&mut self, attempt: TaskAttemptId, diagnostics: &[Text]) {
        self.0.push(format!("task {}: {}", attempt.task.index, diagnostics.concat()));
    }
}

fn event(index: u32, status: TaskEventStatus) -> TaskEvent {
    let task = TaskId { job: id(), kind: TaskKind::Map, index };
    TaskEvent { attempt: TaskAttemptId { task, number: 0 }, status, run_time_ms: 0 }
}

#[tokio::test(start_paused = true)]
async fn an_observer_receives_a_failure_after_a_full_page_of_events() {
    for (ends, has_succeeded) in [(Succeeded, true), (Failed, false)] {
        let page = Vec::from_iter((0..100).map(|index| event(index, TaskEventStatus::Succeeded)));
        let events =
            vec![Ok(vec![]), Ok(vec![]), Ok(page), Ok(vec![event(100, TaskEventStatus::Failed)])];
        let status = [Prep, Running, Running, ends].map(status).into();
        let (job, ..) = Script { status, events, ..Script::default() }.job();
        let mut observer = RecordingObserver::default();
        assert_eq!(job.submit().await.unwrap().watch(&mut observer).await, Ok(has_succeeded));
        assert_eq!(observer.0, ["running", "task 100: out of memory"]);
    }
}

#[tokio::test(start_paused = true)]
async fn events_that_fail_at_three_polls_are_left_until_the_job_ends() {
    let status = [vec![status(Running); 5], vec![status(Succeeded)]].concat();
    let events = vec![fail_with(ACCESS_CONTROL)];
    let (job, calls, _) = Script { status, events, ..Script::default() }.job();
    assert!(job.wait_for_completion(true).await.unwrap());
    let called = "status events ".repeat(3);
    assert_eq!(calls.take(), format!("submit {called}status status status events"));
}

#[test]
fn a_task_can_be_failed_even_if_the_first_call_is_lost() {
    let mut scenario = one_job().hardened().fault(Fault::on(Call::RunnerKillTask).nth(1).error());
    scenario
        .launcher
        .actions
        .push(Action { after: SimDuration::secs(0), kind: ActionKind::FailTask });
    let run = scenario.run(0).unwrap();
    assert!(run.passed(), "{run:?}");
    assert_eq!(run.jobs()[0].counter("NUM_FAILED_MAPS"), Some(1));
}

#[test]
fn an_ended_job_reports_a_directory_that_could_not_be_deleted() {
    let scenario = one_job().hardened();
    run_with_launcher(scenario.fault(Fault::on(Call::FsDelete).error()), |launch| async move {
        let mut job = launch.define().await?.submit().await?;
        assert!(job.tracking_url().contains("/proxy/application_1700000000000_0001"));
        job.kill().await?;
        assert!(job.leftover().unwrap().mentions(JOB_DIR));
        Ok(())
    });
}
