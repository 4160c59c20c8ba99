//! The YARN runner in Hadoop's mode: its retries, its kills, and what it sends the ResourceManager.

use std::sync::Arc;

use mrsim::ClientMode;
use mrsim::hadoop::ApplicationState::{Accepted, Finished, Killed, Running};
use mrsim::hadoop::{
    ApplicationReport, CreateOptions, Error, JobState, Result, SubmissionContext, Timestamp, class,
};
use tokio::time::Instant;

use super::script::{
    Yarn, YarnFixture, connection_lost, count_log_lines, fail_with, id, report, status,
};
use crate::fixtures::{path, secs};
use crate::mock_session;

const MAX_WAIT: &str = "yarn.resourcemanager.connect.max-wait.ms";
const INTERVAL: &str = "yarn.resourcemanager.connect.retry-interval.ms";

/// Requests a job id, which must fail, and returns the fixture and the error.
async fn fail_to_get_job_id(yarn: Yarn) -> (YarnFixture, Error) {
    let fixture = yarn.into_fixture(ClientMode::Hadoop);
    let error = fixture.runner().await.unwrap().new_job_id().await.unwrap_err();
    (fixture, error)
}

#[tokio::test(start_paused = true)]
async fn a_single_resource_manager_is_retried_once_for_each_interval_in_the_wait() {
    for (wait, attempts, warnings) in [("29999", 1, 1), ("30000", 2, 0), ("90000", 4, 0)] {
        let yarn = Yarn {
            rm: vec![connection_lost()],
            settings: vec![(MAX_WAIT, wait)],
            ..Yarn::default()
        };
        let (fixture, _) = fail_to_get_job_id(yarn).await;
        assert_eq!(fixture.calls.count("rm"), attempts);
        assert_eq!(count_log_lines(&fixture.event_log, "Only try connect once."), warnings);
    }
    for (interval, is_valid) in [("-1", false), ("0", true)] {
        let yarn = Yarn { settings: vec![(INTERVAL, interval)], ..Yarn::default() };
        assert_eq!(yarn.into_fixture(ClientMode::Hadoop).runner().await.is_ok(), is_valid);
    }
}

#[tokio::test(start_paused = true)]
async fn only_a_refused_connection_is_retried() {
    let rm = vec![
        fail_with(class::CONNECT),
        fail_with(class::CONNECT),
        fail_with(class::ACCESS_CONTROL),
    ];
    let (fixture, error) = fail_to_get_job_id(Yarn { rm, ..Yarn::default() }).await;
    assert_eq!((fixture.calls.count("rm"), error.class()), (3, class::ACCESS_CONTROL));
}

#[tokio::test(start_paused = true)]
async fn a_pair_is_tried_in_turn_and_the_caller_gets_the_last_error() {
    for (class, called, last) in [
        (class::STANDBY, "rm rm2 rm rm2", class::EOF),
        (class::RETRIABLE, "rm rm", class::RETRIABLE),
        (class::ACCESS_CONTROL, "rm", class::ACCESS_CONTROL),
        (class::INVALID_TOKEN, "rm", class::INVALID_TOKEN),
    ] {
        let settings = vec![("yarn.client.failover-max-attempts", "3")];
        let yarn = Yarn {
            rm: vec![fail_with(class)],
            rm2: vec![connection_lost()],
            settings,
            ..Yarn::default()
        };
        let (fixture, error) = fail_to_get_job_id(yarn).await;
        assert_eq!((&*fixture.calls.take(), error.class()), (called, last));
    }
}

#[tokio::test(start_paused = true)]
async fn the_resource_manager_kills_only_what_the_master_has_not_ended() {
    for (after_the_kill, application, called) in [
        (status(JobState::Killed), Running, "master"),
        (Ok(None), Finished, "master rm"),
        (Ok(None), Running, "master rm rm.kill"),
    ] {
        let rm = vec![Ok(report(Running)), Ok(report(application))];
        let (master, rm_kill) = (vec![status(JobState::Running), after_the_kill], vec![Ok(true)]);
        let fixture =
            Yarn { rm, master, rm_kill, ..Yarn::default() }.into_fixture(ClientMode::Hadoop);
        fixture.runner().await.unwrap().kill_job(id()).await.unwrap();
        assert_eq!(fixture.calls.take(), format!("rm master master.kill {called}"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_kill_fails_if_the_status_does() {
    let yarn = Yarn { rm: vec![fail_with(class::ACCESS_CONTROL)], ..Yarn::default() };
    let fixture = yarn.into_fixture(ClientMode::Hadoop);
    fixture.runner().await.unwrap().kill_job(id()).await.unwrap_err();
    assert_eq!(fixture.calls.take(), "rm rm rm");
}

#[tokio::test(start_paused = true)]
async fn waiting_for_a_kill_ends_at_the_poll_timeout() {
    let settings = vec![("yarn.client.application-client-protocol.poll-timeout-ms", "1000")];
    let rm_kill = [vec![Ok(false); 100], vec![Ok(true)]].concat();
    let yarn = Yarn { rm: vec![Ok(report(Accepted))], rm_kill, settings, ..Yarn::default() };
    let (fixture, start) = (yarn.into_fixture(ClientMode::Hadoop), Instant::now());
    let error = fixture.runner().await.unwrap().kill_job(id()).await.unwrap_err();
    assert!(
        error.mentions("Timed out while waiting for application application_17_0001 to be killed.")
    );
    assert_eq!(start.elapsed(), secs(1));
}

#[tokio::test(start_paused = true)]
async fn the_report_is_used_if_the_master_is_hidden_or_has_exited() {
    let hidden = Ok(ApplicationReport { master_host: Some("N/A".into()), ..report(Running) });
    let rm = vec![hidden.clone(), hidden.clone(), hidden, Ok(report(Killed))];
    let fixture = Yarn { rm, ..Yarn::default() }.into_fixture(ClientMode::Hadoop);
    let runner = fixture.runner().await.unwrap();
    for _ in 0..3 {
        assert_eq!(runner.job_status(id()).await.unwrap().unwrap().state, JobState::Running);
    }
    assert_eq!(count_log_lines(&fixture.event_log, "Verify user has VIEW_JOB access."), 1);
    let last = runner.job_status(id()).await.unwrap().unwrap();
    assert_eq!(
        (last.state, &*last.failure_info, last.start_time, last.finish_time),
        (JobState::Killed, "says the RM", Timestamp(10), Timestamp(20))
    );
}

/// Submits a job with these settings, and returns its submission context. `/a/x`, `/b/x` and
/// `/b/job.xml` exist.
async fn submit_with_settings(
    settings: &[(&'static str, &'static str)],
) -> Result<(Arc<SubmissionContext>, YarnFixture)> {
    let yarn =
        Yarn { rm: vec![Ok(report(Accepted))], settings: settings.into(), ..Yarn::default() };
    let fixture = yarn.into_fixture(ClientMode::Hadoop);
    let fs = fixture.client().session().file_system(&path("/"), &fixture.conf)?;
    for file in ["/a/x", "/b/x", "/b/job.xml"] {
        fs.create(&path(file), CreateOptions::default()).await?;
    }
    mock_session::job(&fixture.client(), "job", fixture.conf.clone()).submit().await?;
    let context = fixture.submitted.lock().unwrap().take().unwrap();
    Ok((context, fixture))
}

#[tokio::test(start_paused = true)]
async fn tags_and_a_reservation_are_sent_and_a_library_path_is_warned_of() {
    let (context, fixture) = submit_with_settings(&[
        ("mapreduce.job.tags", "nightly, etl,,nightly"),
        ("mapreduce.job.reservation.id", "reservation_17_0003"),
        ("mapreduce.map.java.opts", "-Djava.library.path=/opt"),
    ])
    .await
    .unwrap();
    assert_eq!(context.tags, ["etl", "nightly"]);
    assert_eq!(context.reservation.unwrap().sequence, 3);
    assert_eq!(
        count_log_lines(
            &fixture.event_log,
            "Usage of -Djava.library.path in mapreduce.map.java.opts"
        ),
        1
    );
}

#[tokio::test(start_paused = true)]
async fn of_two_cache_entries_with_one_name_the_first_is_kept() {
    const FILES: &str = "mapreduce.job.cache.files";
    let (context, fixture) =
        submit_with_settings(&[(FILES, "/a/x,/a/x,/b/x,/b/job.xml")]).await.unwrap();
    let cached = context.local_resources[3..].iter().map(|file| (&*file.name, file.path.path()));
    assert_eq!(Vec::from_iter(cached), [("x", "/a/x")]);
    assert_eq!(count_log_lines(&fixture.event_log, "conflicts with cache file"), 2);
    assert_eq!(count_log_lines(&fixture.event_log, "cache archive"), 0);

    let (context, _) = submit_with_settings(&[(FILES, "/a/x,/b/x#y")]).await.unwrap();
    assert_eq!(context.resource("y").unwrap().path, path("hdfs://sim:8020/b/x"));
    let absolute = submit_with_settings(&[(FILES, "/a/x#/y")]).await.err().unwrap();
    assert_eq!(absolute.message(), "Resource name must be relative");
}
