//! Searching by depth and by seeds, through the library.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use mrsim::explore::{
    Error, Exploration, ProgressObserver, Search, Shard, Simulated, Stage, Subject,
};
use mrsim::strategy::{faults, with_faults, workflow};
use mrsim::{Call, Fault, FaultKind, Invariant, Run, Scenario};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::fixtures::{
    JOB_DIR, assert_snapshot, cluster, job, load_typical_scenario, one_job, path, secs,
    seeded_config, with_local_runner,
};

const FAILURES: [FaultKind; 2] = [FaultKind::Error, FaultKind::LoseReply];

fn to_json(found: &Exploration) -> Value {
    serde_json::to_value(found).unwrap()
}

/// The number at `pointer` in the JSON result.
fn get_count(found: &Exploration, pointer: &str) -> u64 {
    to_json(found).pointer(pointer).and_then(Value::as_u64).unwrap()
}

fn count_findings(found: &Exploration) -> Vec<(&str, u64)> {
    found.findings.iter().map(|finding| (finding.invariant.as_str(), finding.count)).collect()
}

#[test]
fn depth_two_finds_hadoops_known_violations() {
    let found =
        Search::depth(2).faults(FAILURES).run(&load_typical_scenario().submit_only()).unwrap();
    let sizes: Vec<_> = found.findings.iter().map(|it| (&*it.invariant, it.faults.len())).collect();
    let expected = [
        ("cause-preserved", 2),
        ("closed-streams", 1),
        ("live-staging", 1),
        ("no-orphan", 1),
        ("staging-cleanup", 2),
    ];
    assert_eq!(sizes, expected);
    assert!(
        found.complete
            && !found.passed
            && get_count(&found, "/fired") == get_count(&found, "/injected")
    );
    let calls = &to_json(&found)["coverage"]["calls"];
    assert_eq!(calls["reached"].as_object().unwrap().len(), 15);
    assert!(calls["never"].as_array().unwrap().contains(&json!("fs.rename")));
    // That line changes with every new kind of call.
    let text = found.to_string();
    let lines: Vec<_> = text.lines().filter(|line| !line.starts_with("calls made")).collect();
    assert_snapshot("explore_typical", &lines.join("\n"));
}

/// The figures are those of Hadoop 3.5.0's own client under the same schedules.
#[test]
fn one_shot_schedules_add_up_as_with_real_hadoop() {
    // Unlike `staging-cleanup`, this also counts the directory that an accepted job still needs.
    let scenario = load_typical_scenario().submit_only().invariant("directory-left", |evidence| {
        let failed = evidence.trace.calls().any(|(.., call)| call.fault.is_some());
        let is_left = failed && evidence.cluster.hdfs().exists(&path(JOB_DIR));
        if is_left { Err("it is left".into()) } else { Ok(()) }
    });
    let kinds = FAILURES.into_iter().chain([FaultKind::Null]);
    let search = |depth| Search::depth(depth).faults(kinds.clone()).one_shot().run(&scenario);

    let singles = search(1).unwrap();
    assert_eq!(get_count(&singles, "/outcomes/reached/failure"), 107);
    assert_eq!(get_count(&singles, "/coverage/calls/reached/fs.delete"), 93);
    assert_eq!(
        count_findings(&singles),
        [("closed-streams", 8), ("live-staging", 1), ("no-orphan", 1)]
    );

    let all = search(3).unwrap();
    let levels = [(0, 1), (1, 107), (2, 186), (3, 0)]
        .map(|(faults, count)| json!({ "faults": faults, "schedules": count, "runs": count }));
    assert_eq!(to_json(&all)["levels"], json!(levels));
    let expected = [
        ("cause-preserved", 186),
        ("closed-streams", 8 + 16),
        ("directory-left", 90),
        ("live-staging", 1 + 1),
        ("no-orphan", 1 + 2),
        ("staging-cleanup", 89),
    ];
    assert_eq!(count_findings(&all), expected);
}

#[test]
fn a_lasting_fault_alone_hides_no_cause_and_leaves_no_directory() {
    let found =
        Search::depth(1).faults(FAILURES).run(&load_typical_scenario().submit_only()).unwrap();
    assert_eq!(found.violated(), ["closed-streams", "live-staging", "no-orphan"]);
}

#[test]
fn the_hardened_client_passes_every_fault_pair_around_submit() {
    let search = Search::depth(2).calls(["runner.submit_job", "runner.*_job", "fs.delete"]);
    let found = search.run(&one_job().submit_only().hardened()).unwrap();
    assert!(found.passed && get_count(&found, "/levels/2/runs") > 50, "{found}");
}

#[test]
fn the_hardened_client_passes_random_schedules() {
    for scenario in [load_typical_scenario(), with_local_runner(one_job())] {
        let found = Search::seeds(60).run(&scenario.hardened()).unwrap();
        assert!(
            found.passed && get_count(&found, "/fired") * 4 > get_count(&found, "/injected") * 3,
            "{found}"
        );
    }
}

#[test]
fn every_finding_replays_from_its_file() {
    let directory = tempfile::tempdir().unwrap();
    let scenario = one_job().deadline(secs(600)).expect_violation(Invariant::NoOrphan);
    let mut found = Search::seeds(80).run(&scenario).unwrap();
    found.save(&directory).unwrap();
    assert!(found.violated().len() >= 4, "{found}");
    for finding in &found.findings {
        let saved = Scenario::load(finding.scenario.as_ref().unwrap()).unwrap();
        let run = saved.run(saved.seed).unwrap();
        assert!(run.unexpected().any(|it| it.message == finding.message), "{finding}");
        assert_eq!(run.unfired().count(), 0, "{finding}");
    }
}

#[test]
fn long_schedules_shrink_to_the_faults_that_matter() {
    let scenario = one_job().submit_only().hardened().invariant("unlucky", |evidence| {
        let faulted =
            evidence.trace.calls().find(|(.., it)| it.call == Call::FsClose && it.fault.is_some());
        faulted.map_or(Ok(()), |_| Err("a close failed".into()))
    });
    let search = |seed| Search::seeds(1).seed(seed).faults(FAILURES).run(&scenario).unwrap();
    let failed: Vec<_> = (1..100).map(search).filter(|found| !found.findings.is_empty()).collect();
    assert!(failed.iter().any(|found| get_count(found, "/injected") >= 3));
    for found in failed {
        let [fault] = &found.findings[0].faults[..] else { panic!("{found}") };
        let simplest = Fault::on(Call::FsClose).path(fault.path.clone().unwrap()).nth(1).error();
        assert_eq!((fault, found.findings[0].seed), (&simplest, 0));
    }
}

#[test]
fn a_fault_that_needs_a_standby_or_tokens_runs_as_it_would_from_a_file() {
    let scenario = one_job();
    let mut subject = Simulated::new(&scenario).unwrap();
    let plain = subject.run(3, &[]).unwrap().hash();
    for kind in [FaultKind::RmFailover, FaultKind::TokenCancel] {
        let fault = Fault::at(secs(4)).does(kind);
        let run = subject.run(3, std::slice::from_ref(&fault)).unwrap();
        assert_eq!(run.unfired().count(), 0);
        assert_eq!(run.hash(), scenario.clone().fault(fault).run(3).unwrap().hash());
    }
    assert_eq!(subject.run(3, &[]).unwrap().hash(), plain);

    let mut without = one_job();
    without.cluster.ha = Some(false);
    let mut result = to_json(&Search::depth(0).run(&without).unwrap());
    let used: Vec<FaultKind> = serde_json::from_value(result["search"]["faults"].take()).unwrap();
    assert!(!used.contains(&FaultKind::RmFailover) && used.contains(&FaultKind::TokenCancel));
    let asked = Search::depth(0).faults([FaultKind::RmFailover]).run(&without);
    assert!(asked.unwrap_err().to_string().contains("no standby"));
}

#[test]
fn threads_and_shards_do_not_change_the_result() {
    // More causes than are kept apart.
    let noisy = one_job().submit_only().invariant("noisy", |evidence| {
        Err(format!("after {}", "a".repeat(evidence.trace.events.len())))
    });
    let searches = [
        (Search::depth(2).faults([FaultKind::Error]).one_shot(), noisy),
        (Search::seeds(24).seed(u64::MAX - 5), one_job().deadline(secs(120))),
    ];
    for (search, scenario) in searches {
        let whole = search.clone().threads(1).run(&scenario).unwrap();
        assert!(whole.findings.len() > 1);
        let has_overflowed = whole.findings.iter().any(|finding| finding.cause == "other causes");
        assert_eq!(has_overflowed, scenario.submit_only);
        assert_eq!(to_json(&search.clone().threads(5).run(&scenario).unwrap()), to_json(&whole));
        let shard = |index| {
            let part = search.clone().shard(Shard::new(index, 3).unwrap()).run(&scenario).unwrap();
            serde_json::from_str(&serde_json::to_string(&part).unwrap()).unwrap()
        };
        assert_eq!(to_json(&Exploration::merge([3, 1, 2].map(shard)).unwrap()), to_json(&whole));
    }
}

#[test]
fn only_all_shards_of_one_search_merge() {
    let shard = |text: &str, seeds| {
        Search::seeds(seeds).faults([]).shard(text.parse().unwrap()).run(&one_job()).unwrap()
    };
    let describe_rejection = |shards: Vec<_>| Exploration::merge(shards).unwrap_err().to_string();
    assert_eq!(describe_rejection(vec![shard("1/3", 2), shard("3/3", 2)]), "shard 2/3 is missing");
    assert_eq!(
        describe_rejection(vec![shard("1/2", 2), shard("1/2", 2)]),
        "shard 1/2 is given twice"
    );
    assert!(
        describe_rejection(vec![shard("1/2", 2), shard("2/2", 3)]).contains("different searches")
    );
}

#[test]
fn expected_violations_pass_and_one_never_found_fails() {
    let search = Search::depth(1).faults(FAILURES).calls(["runner.submit_job"]);
    let known = [Invariant::LiveStaging, Invariant::NoOrphan];
    let scenario = known.into_iter().fold(one_job().submit_only(), Scenario::expect_violation);
    assert!(search.run(&scenario).unwrap().passed);

    let found = search.run(&scenario.clone().expect_violation(Invariant::SingleRun)).unwrap();
    assert!(!found.passed && to_json(&found)["missing"] == json!(["single-run"]));
    let idle = Fault::on(Call::FsRename).error();
    let found = search.run(&scenario.fault(idle.clone())).unwrap();
    assert!(!found.passed && to_json(&found)["unfired"] == json!([idle]));
}

#[test]
fn pruned_polls_are_counted_and_can_be_tried() {
    let search = Search::depth(1).faults([FaultKind::Error]).calls(["am.job_report"]).one_shot();
    let some = search.run(&one_job()).unwrap();
    let all = search.every_poll().run(&one_job()).unwrap();
    let [pruned, none] = [&some, &all].map(|found| get_count(found, "/pruned/repeated_polls"));
    assert!(pruned > 0 && none == 0);
    assert_eq!(some.runs + pruned, all.runs);
    let faulted_calls = &to_json(&all)["coverage"]["struck_calls"]["reached"];
    assert_eq!(Vec::from_iter(faulted_calls.as_object().unwrap().keys()), ["am.job_report"]);
}

#[test]
fn faults_fire_on_calls_that_a_delay_reordered() {
    let scenario = cluster().concurrent().job(job()).job(job().output("/other").user("bob"));
    let search = Search::depth(2).faults([FaultKind::Delay]).calls(["rm.new_*", "rm.submit"]);
    let found = search.one_shot().run(&scenario).unwrap();
    // Each of four calls is held before or after its effect; the other client's then go first.
    assert_eq!(get_count(&found, "/levels/1/runs"), 8);
    assert!(
        get_count(&found, "/levels/2/runs") > 8
            && get_count(&found, "/fired") == get_count(&found, "/injected"),
        "{found}"
    );
}

/// Stops the search once 220 schedules are done.
#[derive(Default)]
struct StopAfter220 {
    done: AtomicU64,
    stages: Mutex<Vec<(Stage, u64)>>,
}

impl ProgressObserver for StopAfter220 {
    fn on_stage_start(&self, stage: Stage, size: u64) {
        self.stages.lock().unwrap().push((stage, size));
    }

    fn on_progress(&self, count: u64) {
        self.done.fetch_add(count, Relaxed);
    }

    fn should_stop_search(&self) -> bool {
        self.done.load(Relaxed) >= 220
    }
}

#[test]
fn a_stopped_search_keeps_and_shrinks_what_it_found() {
    let (scenario, observer) = (load_typical_scenario().submit_only(), StopAfter220::default());
    let search = Search::depth(2).faults(FAILURES).threads(1);
    let found = search.run_on(&scenario, || Simulated::new(&scenario), &observer).unwrap();
    assert!(!found.complete && found.runs == 221 && found.findings.iter().all(|it| it.shrunk));
    let stages = [(Stage::Depth(1), 212), (Stage::Depth(2), 736), (Stage::Shrinking, 4)];
    assert_eq!(*observer.stages.lock().unwrap(), stages);
}

#[test]
fn a_search_that_is_stopped_before_any_schedule_fails() {
    let (scenario, observer) =
        (one_job(), StopAfter220 { done: 220.into(), ..StopAfter220::default() });
    for search in [Search::depth(1), Search::seeds(5).faults([])] {
        let found = search.run_on(&scenario, || Simulated::new(&scenario), &observer).unwrap();
        assert!(!found.passed && found.to_string().ends_with("no schedule ran\n"), "{found}");
    }
}

#[test]
fn a_panic_in_the_code_under_test_names_its_schedule() {
    let scenario = one_job().submit_only().launch_with(|launch| async move {
        assert!(launch.define().await?.submit().await.is_ok(), "it never fails");
        Ok(true)
    });
    let error = Search::depth(1).faults([FaultKind::Error]).run(&scenario).unwrap_err();
    let expected = "the run with seed 0 and error on runner.system_dir #1 panicked: it never fails";
    assert_eq!(error.to_string(), expected);
}

struct OnTokio<'a>(&'a Scenario, Simulated<'a>);

impl Subject for OnTokio<'_> {
    fn run(&mut self, seed: u64, faults: &[Fault]) -> Result<Run, Error> {
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        let runtime = runtime.enable_time().start_paused(true).build().unwrap();
        let scenario = faults.iter().cloned().fold(self.0.clone(), Scenario::fault);
        Ok(runtime.block_on(scenario.run_on_tokio(seed))?)
    }

    fn check(&mut self, fault: &Fault) -> Result<(), Error> {
        self.1.check(fault)
    }
}

#[test]
fn a_custom_subject_explores_code_on_tokios_clock() {
    let scenario = one_job().hardened().launch_with(|launch| async move {
        let mut job = launch.define().await?.submit().await?;
        tokio::time::timeout(secs(120), job.wait_for_completion(false)).await.unwrap_or(Ok(false))
    });
    let subject = || Ok(OnTokio(&scenario, Simulated::new(&scenario)?));
    let search = Search::depth(1).faults([FaultKind::NodeLoss]).calls(["am.*"]);
    assert!(search.run_on(&scenario, subject, &()).unwrap().violated().contains(&"no-orphan"));
}

proptest! {
    #![proptest_config(seeded_config(16))]

    #[test]
    fn generated_faults_all_fire(schedule in faults(&one_job().hardened(), Some(&FAILURES), 1..=3)) {
        prop_assert!(!schedule.is_empty() && schedule.iter().all(|it| FAILURES.contains(&it.kind)));
        let run = one_job().hardened().plan()?.run(0, &schedule);
        prop_assert_eq!(run.unfired().count(), 0);
    }

    #[test]
    fn hardened_workflows_pass(scenario in with_faults(workflow(3).prop_map(Scenario::hardened), None, 1..=3)) {
        prop_assert!(scenario.run(scenario.seed)?.passed(), "{}", scenario.to_toml()?);
    }
}
