//! The invariants on job directories, streams and secrets.

use mrsim::check::InvariantResult;
use mrsim::hadoop::{Content, CreateOptions, Error, Mode, Secret};
use mrsim::trace::{Effect, EventKind, ReportedOutcome};
use mrsim::{Call, Fault, FaultKind, Invariant};

use super::support::{
    assert_edit_violates, assert_only_first_violates, calls, check_edited_trace, get_messages,
    job_xml_fails, run_job, told, unknown,
};
use crate::fixtures::{JOB_DIR, cluster, hdfs, job, one_job, path, secs, with_local_runner};

#[test]
fn staging_cleanup() {
    let delete = Fault::on(Call::FsDelete);
    let undeletable = job_xml_fails().fault(delete.clone().error());
    assert_only_first_violates(
        Invariant::StagingCleanup,
        job_xml_fails().fault(delete.nth(1).error()),
        job_xml_fails(),
    );
    // A directory that cannot be deleted is allowed only if the error has its path and the original
    // cause.
    assert_only_first_violates(
        Invariant::StagingCleanup,
        undeletable.clone(),
        undeletable.clone().hardened(),
    );
    let allowed = undeletable.hardened().run(0).unwrap();
    assert!(allowed.cluster().hdfs().exists(&path(JOB_DIR)));
    for half in ["disk full", JOB_DIR] {
        assert_edit_violates(Invariant::StagingCleanup, &allowed, |events| {
            *told(events) = ReportedOutcome::error(Error::io(half))
        });
    }
}

#[test]
fn naming_the_directory_suffices_only_if_the_outcome_is_unknown() {
    let run = job_xml_fails().fault(Fault::on(Call::FsDelete).nth(1).error()).run(0).unwrap();
    let result = |error| {
        check_edited_trace(&run, |events| *told(events) = ReportedOutcome::error(error))
            .get_invariant_result(Invariant::StagingCleanup)
    };
    let full_message = format!("disk full, see {JOB_DIR}");
    assert_eq!(result(unknown(&full_message)), InvariantResult::Held);
    assert_eq!(result(Error::io(full_message)), InvariantResult::Violated);
}

#[test]
fn a_job_directory_is_known_by_its_name_or_by_the_job_that_uses_it() {
    for (name, is_a_jobs) in [("job_17_0001", true), ("job_2020_01", false), ("job_a_list", false)]
    {
        let leaves_it = one_job().launch_with(move |launch| async move {
            hdfs(&launch).mkdirs(&path("/work").child(name), Mode(0o700)).await.map(|()| false)
        });
        assert_eq!(
            leaves_it.run(0).unwrap().violated() == ["staging-cleanup"],
            is_a_jobs,
            "{name}"
        );
    }
    let run = cluster().file("/work/other", 1).job(job().file("/wc.jar")).run(0).unwrap();
    let staged_elsewhere = check_edited_trace(&run, |events| {
        for event in events {
            match &mut event.kind {
                EventKind::Accepted(job) => job.dir = Some(path("/work")),
                EventKind::Call(call)
                    if call.call.is_write()
                        && call.path.as_ref().is_some_and(|it| it.path() == JOB_DIR) =>
                {
                    call.path = Some(path("/work"));
                }
                _ => {}
            }
        }
    });
    assert_eq!(
        get_messages(&staged_elsewhere.violations, Invariant::StagingCleanup),
        ["/work remains after job_1700000000000_0001 ended as SUCCEEDED"]
    );
}

#[test]
fn a_crashed_client_is_not_checked() {
    let crash = Fault::on(Call::FsClose).nth(1).does(FaultKind::CrashClient);
    let run = one_job().fault(crash).run(0).unwrap();
    assert!(run.cluster().hdfs().exists(&path(JOB_DIR)));
    assert!(run.passed() && run.jobs()[0].told.is_none(), "{run:?}");
}

#[test]
fn live_staging() {
    let touching = |target: String, pause: u64, deletes: bool| {
        one_job().launch_with(move |launch| {
            let target = path(&target);
            async move {
                let mut job = launch.define().await?.submit().await?;
                launch.client().session().clock.sleep(secs(pause)).await;
                match deletes {
                    true => drop(hdfs(&launch).delete(&target, true).await?),
                    false => hdfs(&launch).mkdirs(&target, Mode(0o700)).await?,
                }
                job.wait_for_completion(false).await
            }
        })
    };
    for target in [JOB_DIR.into(), format!("{JOB_DIR}/job.jar"), "/tmp/hadoop-yarn".into()] {
        assert_only_first_violates(
            Invariant::LiveStaging,
            touching(target.clone(), 0, true),
            touching(target, 600, true),
        );
    }
    let (inside, beside) = (format!("{JOB_DIR}/more"), format!("{JOB_DIR}.more"));
    assert_only_first_violates(
        Invariant::LiveStaging,
        touching(inside, 0, false),
        touching(beside, 0, false),
    );
}

#[test]
fn the_same_path_on_another_disk_is_not_the_job_directory() {
    let scenario =
        with_local_runner(one_job()).file("/tmp/hadoop/old", 1).launch_with(|launch| async move {
            let mut job = launch.define().await?.submit().await?;
            assert!(job.conf().raw("mapreduce.job.dir").unwrap().starts_with("file:/tmp/hadoop/"));
            assert!(hdfs(&launch).delete(&path("/tmp/hadoop"), true).await?);
            job.wait_for_completion(false).await
        });
    assert_eq!(
        scenario.run(0).unwrap().get_invariant_result(Invariant::LiveStaging),
        InvariantResult::Held
    );
}

#[test]
fn closed_streams() {
    let writing = |closes: bool| {
        one_job().launch_with(move |launch| async move {
            let stream = hdfs(&launch).create(&path("/note"), CreateOptions::default()).await?;
            if closes {
                hdfs(&launch).close(&stream, Content::Sparse(1)).await?;
            }
            run_job(&launch).await
        })
    };
    let close_fails = writing(true).fault(Fault::on(Call::FsClose).error());
    assert_only_first_violates(Invariant::ClosedStreams, writing(false), close_fails);
}

#[test]
fn private_staging() {
    let staging_by_hand = |mode: u16| {
        one_job().launch_with(move |launch| async move {
            let (fs, dir) = (hdfs(&launch), path(JOB_DIR));
            fs.mkdirs(&dir, Mode(0o755)).await?;
            fs.set_permission(&dir, Mode(mode)).await?;
            fs.create(&dir.child("job.jar"), CreateOptions::default()).await.map(|_| false)
        })
    };
    assert_only_first_violates(
        Invariant::PrivateStaging,
        staging_by_hand(0o750),
        staging_by_hand(0o700),
    );
    assert_edit_violates(Invariant::PrivateStaging, &one_job().run(0).unwrap(), |events| {
        let create = calls(events).find(|record| record.call == Call::FsCreate).unwrap();
        create.effect = Effect::MadeFile { parent_mode: Mode(0o700), parent_owned: false };
    });
}

#[test]
fn in_a_subdirectory_only_the_job_directorys_mode_counts() {
    let with_modes = |outer: u16, inner: u16| {
        one_job().launch_with(move |launch| async move {
            let (fs, subdirectory) = (hdfs(&launch), path(JOB_DIR).child("files"));
            fs.mkdirs(&path(JOB_DIR), Mode(outer)).await?;
            fs.mkdirs(&subdirectory, Mode(inner)).await?;
            fs.create(&subdirectory.child("a.txt"), CreateOptions::default()).await.map(|_| false)
        })
    };
    assert_only_first_violates(
        Invariant::PrivateStaging,
        with_modes(0o755, 0o700),
        with_modes(0o700, 0o755),
    );
}

#[test]
fn a_secret_may_reach_neither_the_log_nor_job_xml() {
    let mentioning = |logged: &'static str, configured: &'static str| {
        one_job().launch_with(move |launch| async move {
            let mut job = launch.define().await?;
            job.credentials_mut().add_secret_key("db.password", Secret::supplied(b"opensesame"));
            mrsim::log!(launch.client().session(), Debug, "my.Driver", "using {logged}");
            job.conf_mut().set("my.key", configured);
            job.wait_for_completion(false).await
        })
    };
    for (logged, configured) in [("opensesame", ""), ("", "b3BlbnNlc2FtZQ==")] {
        let only_its_name = mentioning("db.password", "db.password");
        assert_only_first_violates(
            Invariant::PrivateStaging,
            mentioning(logged, configured),
            only_its_name,
        );
    }
}
