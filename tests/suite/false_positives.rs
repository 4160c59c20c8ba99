//! Ordinary runs violate no invariant, and the recordings violate only those that Hadoop does.

use std::fmt::Write;

use mrsim::cluster::{Behavior, Ending};
use mrsim::scenario::{Action, ActionKind, Launcher, Wait};
use mrsim::units::SimDuration;
use mrsim::{Call, ClientMode, Fault, FaultKind, FileSpec, JobSpec, Scenario};

use crate::fixtures::{
    FIXTURES, assert_snapshot, behavior_ending_as, cluster, job, one_job, secs, with_local_runner,
};

fn load_recorded_scenarios() -> Vec<(String, Scenario)> {
    let files = std::fs::read_dir(format!("{FIXTURES}/hadoop/submit")).unwrap();
    let mut files: Vec<_> = files.map(|entry| entry.unwrap().path()).collect();
    files.sort();
    let read = |file: &std::path::PathBuf| {
        let case: serde_json::Value =
            serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
        let scenario = Scenario::from_json(&case["scenario"].to_string()).unwrap();
        (file.file_stem().unwrap().to_str().unwrap().into(), scenario)
    };
    files.iter().map(read).collect()
}

fn list_recording_violations(adjust: impl Fn(Scenario) -> Scenario) -> String {
    let mut text = String::new();
    for (name, scenario) in load_recorded_scenarios() {
        let run = adjust(scenario.clone()).run(0).unwrap();
        if !run.violations().is_empty() {
            let faults: Vec<_> =
                scenario.faults.iter().map(|fault| format!(" [{fault}]")).collect();
            writeln!(text, "{name}{}", faults.concat()).unwrap();
        }
        for violation in run.violations() {
            writeln!(text, "  {}: {}", violation.invariant, violation.message).unwrap();
        }
    }
    text
}

#[test]
fn recordings_as_they_were_recorded() {
    assert_snapshot("violations_of_recordings", &list_recording_violations(Scenario::submit_only));
}

#[test]
fn recordings_run_to_their_end() {
    assert_snapshot(
        "violations_of_recordings_in_full",
        &list_recording_violations(|scenario| scenario),
    );
}

#[test]
fn recordings_with_the_hardened_client() {
    assert_eq!(list_recording_violations(Scenario::hardened), "");
    // No client can help a scenario that itself submits one job twice.
    let only_submitted = list_recording_violations(|scenario| scenario.hardened().submit_only());
    assert_snapshot("violations_of_recordings_hardened", &only_submitted);
}

#[test]
fn every_recorded_scenario_reads_back_from_toml() {
    for (name, scenario) in load_recorded_scenarios() {
        let (text, hash) = (scenario.to_toml().unwrap(), |it: Scenario| it.run(0).unwrap().hash());
        assert_eq!(
            hash(Scenario::from_toml(&text).unwrap().submit_only()),
            hash(scenario.submit_only()),
            "{name}"
        );
    }
}

fn ordinary_scenarios() -> Vec<Scenario> {
    let other = |name: &str| JobSpec::new(name).input("/in").output(format!("/{name}"));
    let with_launcher = |launcher| cluster().job(job().launcher(launcher));
    let with_action = |kind, after| {
        with_launcher(Launcher {
            actions: vec![Action { kind, after: SimDuration::secs(after) }],
            ..Launcher::default()
        })
    };
    let failing = || behavior_ending_as(Ending::Failed);
    vec![
        one_job(),
        cluster().job(job().reduces(0)),
        cluster()
            .entry(FileSpec::directory("/none"))
            .job(JobSpec::new("empty").input("/none").output("/o")),
        cluster()
            .file("/empty", 0)
            .job(JobSpec::new("zero").input("/empty").output("/o").reduces(0)),
        one_job().behavior(failing()),
        one_job().behavior(behavior_ending_as(Ending::Killed)),
        one_job().behavior(Behavior { master_failures: 1, ..Behavior::default() }),
        one_job()
            .conf("mapred.mapper.class", "my.Mapper")
            .conf("mapred.reducer.class", "my.Reducer"),
        one_job().conf("mapreduce.fileoutputcommitter.algorithm.version", 1),
        one_job().file("/out", 1),
        cluster().job(job().input("/missing")),
        one_job().job(other("b")).job(other("c")),
        one_job().job(other("b")).job(other("c").user("bob").output("/user/bob/c")).concurrent(),
        one_job().job(other("b").after("wordcount")).job(other("c").after("b").after("wordcount")),
        cluster().job(job().behavior(failing())).job(other("b").after("wordcount")),
        one_job().job(other("late").start(secs(100_000))),
        with_launcher(Launcher { wait: Wait::Quiet, ..Launcher::default() }),
        with_launcher(Launcher { wait: Wait::None, ..Launcher::default() }),
        with_launcher(Launcher {
            retries: 2,
            retry_delay: SimDuration::secs(50_000),
            ..Launcher::default()
        })
        .behavior(failing()),
        with_action(ActionKind::KillJob, 6),
        with_action(ActionKind::KillJob, 100_000),
    ]
}

#[test]
fn ordinary_runs_have_no_violation() {
    let mut failures = Vec::new();
    for (number, on_yarn) in ordinary_scenarios().into_iter().enumerate() {
        for scenario in [with_local_runner(on_yarn.clone()), on_yarn.clone().submit_only(), on_yarn]
        {
            for (client, seed) in
                [(ClientMode::Hadoop, 0), (ClientMode::Hadoop, 1), (ClientMode::Hardened, 2)]
            {
                let run = scenario.clone().client(client).run(seed).unwrap();
                failures.extend(
                    (!run.passed()).then(|| format!("{number}, {client:?}: {}", run.summary())),
                );
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.concat());
}

#[test]
fn a_faulted_last_delete_in_safe_mode_counts_as_persistent() {
    let safe_mode = Fault::on(Call::FsCreate).nth(1).does(FaultKind::SafeMode);
    let in_safe_mode = one_job().hardened().fault(safe_mode);
    let run = in_safe_mode.run(0).unwrap();
    let attempts = run.trace().calls().filter(|(.., record)| record.call == Call::FsDelete).count();
    for kind in [FaultKind::Error, FaultKind::Hang] {
        let last = Fault::on(Call::FsDelete).nth(attempts as u32).does(kind);
        let run = in_safe_mode.clone().fault(last).run(0).unwrap();
        assert!(run.passed(), "{run:?}");
    }
}

#[test]
fn a_launcher_that_only_waits_logs_a_directory_that_cannot_be_deleted() {
    let run = (one_job().hardened().fault(Fault::at(secs(1)).does(FaultKind::SafeMode)))
        .launch_with(
            |launch| async move { launch.define().await?.wait_for_completion(false).await },
        )
        .run(0)
        .unwrap();
    assert!(run.passed() && run.log().contains("could not be deleted"), "{run:?}");
}
