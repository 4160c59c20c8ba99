//! A scenario and a seed determine a run under every driver, and every run terminates.

use std::collections::BTreeSet;

use mrsim::cluster::Behavior;
use mrsim::scenario::{Launch, Launcher, Wait};
use mrsim::{Call, Fault, FaultKind, JobSpec, Run, Scenario, Verdict};
use proptest::prelude::*;

use crate::fixtures::{
    cluster, job, one_job, secs, seeded_config, with_local_runner, without_timeouts,
};
use crate::generated::{picks, run_with_picks, scenario};

fn serialize_report(run: &Run) -> String {
    serde_json::to_string(&run.report()).unwrap()
}

fn build_concurrent_jobs() -> Scenario {
    let job = |n| JobSpec::new(format!("job-{n}")).input("/in").output(format!("/out-{n}"));
    let crash = Fault::at(secs(6)).does(FaultKind::AmCrash);
    (0..3).map(job).fold(cluster().concurrent().fault(crash), Scenario::job)
}

async fn wait_verbosely(launch: Launch) -> mrsim::hadoop::Result<bool> {
    launch.define().await?.wait_for_completion(true).await
}

#[test]
fn threads_give_the_same_bytes() {
    let plan = build_concurrent_jobs().plan().unwrap();
    let expected = serialize_report(&build_concurrent_jobs().run(7).unwrap());
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(serialize_report(&plan.start(7).finish()), expected));
        }
    });
}

#[test]
fn seeds_change_timings_and_the_order_of_clients() {
    let runs: Vec<_> = (0..12).map(|seed| build_concurrent_jobs().run(seed).unwrap()).collect();
    assert_eq!(BTreeSet::from_iter(runs.iter().map(Run::hash)).len(), runs.len());
    assert!(BTreeSet::from_iter(runs.iter().map(Run::elapsed)).len() > 8);
    assert!(runs.iter().any(|run| run.jobs()[0].id != runs[0].jobs()[0].id));
}

fn assert_driver_independent(scenario: &Scenario, seed: u64) {
    let expected = scenario.run(seed).unwrap();
    let assert_same = |run: Run| {
        assert_eq!((run.trace_text(), run.elapsed()), (expected.trace_text(), expected.elapsed()))
    };

    let mut stepped = scenario.start(seed).unwrap();
    while stepped.step() {}
    assert_same(stepped.finish());

    let mut in_slices = scenario.start(seed).unwrap();
    (1..40).for_each(|n| in_slices.run_to(secs(n) * 3 / 7));
    assert_same(in_slices.finish());

    let mut idle = scenario.start(seed).unwrap();
    idle.run_until_idle();
    assert_same(idle.finish());

    assert_same(scenario.plan().unwrap().run(seed, &[]));
}

#[test]
fn several_clients_are_driver_independent() {
    for seed in 0..4 {
        assert_driver_independent(&build_concurrent_jobs(), seed);
        let custom = build_concurrent_jobs().launch_with(wait_verbosely).run(seed).unwrap();
        assert_eq!(custom.trace_text(), build_concurrent_jobs().run(seed).unwrap().trace_text());
    }
}

#[test]
fn a_run_that_meets_its_deadline_is_driver_independent() {
    let slow = Behavior { map_time: Some(secs(100).into()), ..Behavior::default() };
    let scenario = one_job().behavior(slow).deadline(secs(30));
    let mut stepped = scenario.start(0).unwrap();
    while stepped.step() {}
    assert_eq!(stepped.finish().trace_text(), scenario.run(0).unwrap().trace_text());
}

proptest! {
    #![proptest_config(seeded_config(24))]

    #[test]
    fn any_run_is_driver_independent(mut scenario in scenario(), hardened: bool, seed: u64, mut picks in picks(2)) {
        scenario = if hardened { scenario.hardened() } else { scenario };
        picks.iter_mut().for_each(|(.., lasts)| *lasts = false);
        scenario.faults = run_with_picks(&scenario, seed, &picks).1;
        assert_driver_independent(&scenario, seed);
        if !scenario.submit_only {
            let custom = scenario.clone().launch_with(wait_verbosely).run(seed).unwrap();
            prop_assert_eq!(custom.trace_text(), scenario.run(seed).unwrap().trace_text());
        }
    }
}

#[test]
fn a_ten_hour_job_passes() {
    let slow = Behavior { map_time: Some(secs(10 * 3600).into()), ..Behavior::default() };
    let run = one_job().behavior(slow).run(0).unwrap();
    assert!(run.passed() && run.jobs()[0].told == Some(Verdict::Success), "{}", run.summary());
    assert!((secs(36_000)..secs(36_060)).contains(&run.elapsed()));
}

#[tokio::test(start_paused = true)]
async fn paused_tokio_gives_the_same_trace() {
    let hangs = one_job().fault(Fault::on(Call::FsClose).nth(1).does(FaultKind::Hang));
    for scenario in [one_job(), hangs.clone().hardened(), without_timeouts(hangs.clone()), hangs] {
        let on_tokio = scenario.run_on_tokio(3).await.unwrap();
        assert_eq!(on_tokio.trace_text(), scenario.run(3).unwrap().trace_text());
    }
}

#[tokio::test(start_paused = true)]
async fn a_launcher_may_use_tokios_timers() {
    let with_timeout = one_job().launch_with(|launch| async move {
        tokio::time::sleep(secs(3600)).await;
        tokio::time::timeout(secs(5), wait_verbosely(launch)).await.unwrap_or(Ok(false))
    });
    let run = with_timeout.run_on_tokio(0).await.unwrap();
    assert_eq!((run.elapsed(), run.violated()), (secs(3605), vec!["no-orphan", "true-verdict"]));
}

#[track_caller]
fn assert_timed_out(run: &Run, explanation: &str) {
    assert_eq!(run.violated(), ["bounded-wait"], "{}", run.summary());
    assert!(run.violations()[0].message.contains(explanation), "{}", run.summary());
}

fn build_busy_loop() -> Scenario {
    one_job().max_steps(2000).launch_with(|_| {
        std::future::poll_fn(|context| {
            context.waker().wake_by_ref();
            std::task::Poll::Pending
        })
    })
}

#[test]
fn a_run_that_would_not_terminate_is_a_violation_with_its_reason() {
    let mut no_nodes = one_job().deadline(secs(60));
    no_nodes.cluster.nodes = Some(0);
    let build_idle_loop = |pause| {
        one_job().max_steps(2000).launch_with(move |launch| async move {
            loop {
                launch.client().session().clock.sleep(secs(pause)).await;
            }
        })
    };
    let polling = with_local_runner(one_job()).max_steps(2000).launch_with(|launch| async move {
        let mut job = launch.define().await?.submit().await?;
        while !job.is_complete().await? {}
        Ok(true)
    });
    let unwatched =
        job().reduces(2000).launcher(Launcher { wait: Wait::None, ..Launcher::default() });
    for (scenario, explanation) in [
        (
            without_timeouts(one_job()).fault(Fault::on(Call::FsMkdirs).does(FaultKind::Hang)),
            ".staging was never answered",
        ),
        (one_job().launch_with(|_| std::future::pending()), "after 8h: it had made no call"),
        (no_nodes, "application_1700000000000_0001 is ACCEPTED"),
        (build_busy_loop(), "used up its 2000 steps"),
        (build_idle_loop(0), "used up its 2000 steps"),
        (build_idle_loop(60), "at the deadline"),
        (polling, "2000 steps: its last call was runner.job_status"),
        (cluster().job(unwatched).max_steps(2000), "the cluster was still busy"),
    ] {
        assert_timed_out(&scenario.run(0).unwrap(), explanation);
    }
}

#[tokio::test(start_paused = true)]
async fn a_busy_loop_ends_under_tokio_too() {
    assert_timed_out(&build_busy_loop().run_on_tokio(0).await.unwrap(), "used up its 2000 steps");
}
