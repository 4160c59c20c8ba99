//! The hardened client's filesystem retries are idempotent.

use mrsim::cluster::ClusterSpec;
use mrsim::hadoop::{Content, CreateOptions, class};
use mrsim::{Call, Fault, FaultKind, FileSpec, JobSpec, Scenario, gib};

use crate::fixtures::{
    cluster, count_calls, hdfs, one_job, path, run_with_launcher, without_timeouts,
};

fn hardened_with_fault(fault: Fault) -> Scenario {
    one_job().hardened().fault(fault)
}

fn with_tokens(scenario: Scenario) -> Scenario {
    scenario.cluster(ClusterSpec { tokens: Some(true), ..ClusterSpec::default() })
}

fn exclusive() -> CreateOptions {
    CreateOptions { overwrite: false, ..CreateOptions::default() }
}

#[test]
fn a_call_is_attempted_14_times_unless_the_error_is_definite() {
    for (class, attempts) in [(class::IO, 14), (class::ACCESS_CONTROL, 1)] {
        let scenario = hardened_with_fault(Fault::on(Call::FsList).error().class(class));
        let run = run_with_launcher(scenario, move |launch| async move {
            assert!(hdfs(&launch).list(&path("/in"), false).await.unwrap_err().is(class));
            Ok(())
        });
        assert_eq!(count_calls(&run, Call::FsList), attempts);
    }
}

#[test]
fn a_create_replaces_the_file_that_its_own_first_try_left() {
    run_with_launcher(
        hardened_with_fault(Fault::on(Call::FsCreate).nth(1).lose_reply()),
        |launch| async move {
            let stream = hdfs(&launch).create(&path("/new"), exclusive()).await?;
            hdfs(&launch).close(&stream, Content::Sparse(1)).await
        },
    );
}

#[test]
fn a_create_replaces_no_other_file_unless_asked_to() {
    let first_try_fails = hardened_with_fault(Fault::on(Call::FsCreate).nth(1).error());
    for scenario in [
        one_job().hardened().file("/taken", 0),
        first_try_fails.clone().file("/taken", 1),
        first_try_fails.entry(FileSpec::sparse("/taken", 0).owner("bob").mode(0o666)),
    ] {
        run_with_launcher(scenario, |launch| async move {
            let error = hdfs(&launch).create(&path("/taken"), exclusive()).await.unwrap_err();
            assert!(error.is(class::FILE_ALREADY_EXISTS), "{error}");
            hdfs(&launch).create(&path("/taken"), CreateOptions::default()).await.map(drop)
        });
    }
}

#[test]
fn a_failed_close_succeeds_only_if_the_file_is_complete() {
    let close = Fault::on(Call::FsClose);
    for (fault, size, is_closed) in [
        (close.clone().lose_reply(), 5, true),
        (close.clone().error(), 5, false),
        // An empty file is as long as it should be from the start.
        (close.error().class(class::LEASE_EXPIRED), 0, false),
    ] {
        run_with_launcher(hardened_with_fault(fault), move |launch| async move {
            let stream = hdfs(&launch).create(&path("/new"), exclusive()).await?;
            let closed = hdfs(&launch).close(&stream, Content::Sparse(size)).await;
            assert_eq!(closed.is_ok(), is_closed);
            Ok(())
        });
    }
}

#[test]
fn an_upload_gets_a_minute_and_four_seconds_for_each_mebibyte() {
    let scenario = hardened_with_fault(Fault::on(Call::FsClose).nth(1).does(FaultKind::Hang));
    let run = run_with_launcher(without_timeouts(scenario), |launch| async move {
        let stream = hdfs(&launch).create(&path("/large"), exclusive()).await?;
        hdfs(&launch).close(&stream, Content::Sparse(gib(1))).await
    });
    assert!(run.log().contains("No answer from fs.close within 1h 9m 16s"), "{run:?}");
}

#[test]
fn a_delete_whose_reply_was_lost_says_that_it_deleted() {
    let delete = Fault::on(Call::FsDelete).path("/in");
    for fault in [delete.clone().nth(1).lose_reply(), delete.lose_reply()] {
        run_with_launcher(hardened_with_fault(fault), |launch| async move {
            assert!(hdfs(&launch).delete(&path("/in"), true).await?);
            assert!(!hdfs(&launch).delete(&path("/never"), true).await?);
            Ok(())
        });
    }
}

#[test]
fn a_rename_happens_once_whichever_half_of_the_call_is_lost() {
    for kind in [FaultKind::Error, FaultKind::LoseReply] {
        run_with_launcher(
            hardened_with_fault(Fault::on(Call::FsRename).nth(1).does(kind)),
            |launch| async move {
                let (fs, from, to) = (hdfs(&launch), path("/in"), path("/moved"));
                assert!(fs.rename(&from, &to).await?);
                assert!(fs.status(&to.child("part-0")).await?.is_some());
                assert!(!fs.rename(&from, &to).await?, "there is nothing left to move");
                Ok(())
            },
        );
    }
}

#[test]
fn a_token_is_cancelled_once_even_if_the_reply_is_lost() {
    let scenario =
        with_tokens(hardened_with_fault(Fault::on(Call::FsCancelToken).nth(1).lose_reply()));
    run_with_launcher(scenario, |launch| async move {
        let fs = hdfs(&launch);
        let token = fs.delegation_token("alice").await?.unwrap();
        assert!(fs.renew_token(&token).await? > launch.client().session().clock.now());
        fs.cancel_token(&token).await?;
        assert!(fs.cancel_token(&token).await.unwrap_err().is(class::INVALID_TOKEN));
        Ok(())
    });
}

#[test]
fn without_faults_both_clients_stage_the_same_job() {
    let job = JobSpec::new("job").input("/one").output("/out");
    let scenario = with_tokens(cluster()).entry(FileSpec::sparse("/one", 1).hosts(["h2"])).job(job);
    let [hadoop_result, hardened_result] =
        [scenario.clone(), scenario.hardened()].map(|scenario| {
            let run = scenario.run(0).unwrap();
            let staging = run.jobs()[0].staging.clone().unwrap();
            let hosts = staging.splits().unwrap().meta_file();
            (count_calls(&run, Call::FsGetToken), hosts, staging.conf_changes)
        });
    assert_eq!(hardened_result, hadoop_result);
    assert_eq!(hardened_result.2["mapred.queue.default.acl-administer-jobs"].as_deref(), Some("*"));
}
