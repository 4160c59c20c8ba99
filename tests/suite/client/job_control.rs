//! `JobControl`, with calls to it between its rounds.

use mrsim::client::ControlledState::{DependentFailed, Failed, Running, Success, Waiting};
use mrsim::client::{ControlState, ControlledJob, JobControl};
use mrsim::hadoop::{Result, class};
use mrsim::scenario::Launch;
use mrsim::{Call, Fault, JobSpec, Verdict};

use crate::fixtures::{cluster, one_job, path, run_with_launcher, secs};

fn control(launch: &Launch) -> JobControl {
    JobControl::new(launch.client().session(), "group")
}

/// The scenario's job under another name, with an output of its own.
async fn define_named_job(launch: &Launch, name: &str) -> Result<ControlledJob> {
    let mut job = launch.define().await?;
    job.set_name(name);
    job.set_output(&path("/").child(name))?;
    Ok(job.into())
}

#[test]
fn jobs_are_numbered_on_after_others_have_ended() {
    run_with_launcher(one_job().file("/refused", 1), |launch| async move {
        let mut control = control(&launch);
        let good = control.add(define_named_job(&launch, "good").await?);
        let refused = control.add(define_named_job(&launch, "refused").await?);
        control.run().await?;
        assert_eq!((control.successful(), control.failed()), (&[good][..], &[refused][..]));

        let third = control.add(define_named_job(&launch, "third").await?);
        let last = control.add(define_named_job(&launch, "last").await?.after([good, third]));
        assert_eq!((control[last].control_id(), last.index()), ("group3", 3));
        assert_eq!(control[last].dependencies(), [good, third]);
        control.step().await?;
        assert_eq!(Vec::from_iter(control.unfinished_in(Running)), [third]);
        assert_eq!(Vec::from_iter(control.unfinished_in(Waiting)), [last]);
        Ok(())
    });
}

#[test]
fn a_cycle_among_held_jobs_is_refused_once_an_added_job_leads_to_it() {
    run_with_launcher(one_job(), |launch| async move {
        let mut control = control(&launch);
        let first = control.hold(define_named_job(&launch, "first").await?);
        let second = control.hold(define_named_job(&launch, "second").await?.after([first]));
        control.add_dependency(first, second);
        control.step().await?;
        control.add(define_named_job(&launch, "third").await?.after([second]));
        assert!(
            control.step().await.unwrap_err().mentions("second waits for first waits for second")
        );
        Ok(())
    });
}

#[test]
fn run_returns_at_once_while_it_is_suspended() {
    run_with_launcher(one_job(), |launch| async move {
        let mut control = control(&launch);
        let job = control.add(launch.define().await?);
        control.step().await?;
        control.suspend();
        control.run().await?;
        assert_eq!((control.state(), control[job].state()), (ControlState::Suspended, Running));
        Ok(())
    });
}

#[test]
fn the_verdict_of_a_job_that_is_marked_failed_follows_its_kill() {
    let unkillable =
        one_job().fault(Fault::on(Call::RunnerKillJob).error().class(class::ACCESS_CONTROL));
    for (scenario, delay, verdict) in [
        (one_job().hardened(), 0, Verdict::Failure),
        (one_job().hardened(), 600, Verdict::Success),
        (unkillable.clone().hardened(), 0, Verdict::Unknown),
        (unkillable, 0, Verdict::Failure),
    ] {
        run_with_launcher(scenario, move |launch| async move {
            let mut control = control(&launch);
            let job = control.add(launch.define().await?);
            control.step().await?;
            launch.client().session().clock.sleep(secs(delay)).await;
            control.fail(job, "cancelled").await.ok();
            let told = control[job].told().unwrap();
            assert_eq!((control[job].state(), told.verdict), (Failed, verdict));
            let has_reason = told.error.as_ref().is_some_and(|it| it.mentions("cancelled"));
            assert_eq!(has_reason, verdict == Verdict::Failure);
            Ok(())
        });
    }
}

#[test]
fn marking_a_successful_job_failed_fails_those_that_still_wait_for_it() {
    run_with_launcher(one_job(), |launch| async move {
        let mut control = control(&launch);
        let first = control.add(define_named_job(&launch, "first").await?);
        let second = control.add(define_named_job(&launch, "second").await?.after([first]));
        let last = control.add(define_named_job(&launch, "last").await?.after([first, second]));
        control.step().await?;
        launch.client().session().clock.sleep(secs(600)).await;
        control.step().await?;
        assert_eq!(
            [first, second, last].map(|job| control[job].state()),
            [Success, Running, Waiting]
        );
        control.fail(first, "its output is bad").await?;
        control.step().await?;
        assert_eq!(control[last].state(), DependentFailed);
        Ok(())
    });
}

#[test]
fn a_waiting_job_polls_all_its_dependencies_and_starts_in_the_same_round() {
    run_with_launcher(one_job(), |launch| async move {
        let mut control = control(&launch);
        let join = control.add(define_named_job(&launch, "join").await?);
        for name in ["left", "right"] {
            let side = control.add(define_named_job(&launch, name).await?);
            control.add_dependency(join, side);
        }
        control.step().await?;
        launch.client().session().clock.sleep(secs(600)).await;
        control.step().await?;
        assert_eq!(control[join].state(), Running);
        Ok(())
    });
}

#[test]
fn missing_inputs_are_created_on_request() {
    for (creates, state) in [(true, Success), (false, Failed)] {
        let scenario = (cluster().job(JobSpec::new("job").input("/new").output("/out")))
            .conf("mapreduce.jobcontrol.createdir.ifnotexist", creates);
        run_with_launcher(scenario, move |launch| async move {
            let mut control = control(&launch);
            let job = control.add(launch.define().await?);
            control.run().await?;
            assert_eq!(control[job].state(), state);
            Ok(())
        });
    }
}

#[test]
fn an_io_error_fails_one_job_and_any_other_error_fails_them_all() {
    for (poll, kill, other_ends) in [
        (class::IO, class::IO, Success),
        (class::IO, class::RUNTIME, Failed),
        (class::RUNTIME, class::IO, Failed),
    ] {
        let scenario = (one_job()
            .fault(Fault::on(Call::RunnerJobStatus).nth(1).error().class(poll)))
        .fault(Fault::on(Call::RunnerKillJob).nth(1).error().class(kill));
        run_with_launcher(scenario, move |launch| async move {
            let mut control = control(&launch);
            let faulted = control.add(define_named_job(&launch, "faulted").await?);
            let other = control.add(define_named_job(&launch, "other").await?);
            control.run().await?;
            assert_eq!([faulted, other].map(|job| control[job].state()), [Failed, other_ends]);
            let is_unexpected =
                control.message(other).starts_with("Unexpected System Error Occurred");
            assert_eq!(is_unexpected, other_ends == Failed);
            Ok(())
        });
    }
}
