//! The conformance kit, on Rust providers.

use std::collections::BTreeSet;
use std::future::{pending, poll_fn};
use std::sync::{Arc, mpsc};
use std::task::Poll;
use std::time::Duration;

use mrsim::client::{LocalProvider, YarnProvider};
use mrsim::hadoop::{Configuration, Result, Text};
use mrsim::ports::{Provider, Runner, Session, async_trait};
use mrsim::report::junit;
use mrsim::verify::{Grade, Kit, Report, assert_conforms};
use parking_lot::Mutex;
use serde::Deserialize;

use super::verify_model::{FRAMEWORK, Model};

/// A check as the JSON report shows it.
#[derive(Deserialize)]
pub(super) struct GradedCheck {
    name: String,
    required: bool,
    rule: String,
    detail: String,
    calls: Vec<String>,
}

fn read_checks(report: &Report) -> Vec<GradedCheck> {
    serde_json::from_value(serde_json::json!(report)["checks"].take()).unwrap()
}

pub(super) fn list_checks() -> Vec<GradedCheck> {
    read_checks(&Kit::new(FRAMEWORK).run(Model::default()).unwrap())
}

fn list_checks_with_grade(report: &Report, grade: Grade) -> Vec<String> {
    let names = read_checks(report).into_iter().map(|check| check.name);
    names.filter(|name| report.grade(name) == Some(grade)).collect()
}

#[test]
fn every_check_has_its_own_name_and_is_in_the_manual() {
    let manual = include_str!("../../docs/verify.md");
    let checks = list_checks();
    let names: BTreeSet<_> = checks.iter().map(|check| &check.name).collect();
    assert_eq!(names.len(), checks.len());
    let is_check_row =
        |line: &&str| line.contains("` | required | ") || line.contains("` | optional | ");
    assert_eq!(manual.lines().filter(is_check_row).count(), checks.len());
    for check in &checks {
        let need = if check.required { "required" } else { "optional" };
        assert!(
            manual.contains(&format!("| `{}` | {need} | {} |", check.name, check.rule)),
            "{}",
            check.name
        );
    }
}

#[test]
fn our_own_runners_conform_whatever_the_seed() {
    assert_conforms(YarnProvider, "yarn");
    assert_conforms(LocalProvider, "local");
    for seed in 1..5 {
        Kit::new("yarn").seed(seed).run(YarnProvider).unwrap().assert_passed();
        Kit::new("local").seed(seed).run(LocalProvider).unwrap().assert_passed();
    }
}

#[test]
fn what_a_runner_lacks_is_stubbed() {
    let report = Kit::new("local").run(LocalProvider).unwrap();
    for name in ["tasks/kill", "events/paging", "state/failure-info", "queues/list", "tokens/issue"]
    {
        assert_eq!(report.grade(name), Some(Grade::Stubbed), "{name}");
    }
    assert_eq!(report.grade("output/committed"), Some(Grade::Pass));

    let yarn = Kit::new("yarn").run(YarnProvider).unwrap();
    let stubbed = [&yarn, &report].map(|report| list_checks_with_grade(report, Grade::Stubbed));
    assert_eq!(stubbed.each_ref().map(Vec::len), [10, 21], "{stubbed:?}");
}

#[test]
fn a_runner_with_every_feature_passes_every_check() {
    let report = Kit::new(FRAMEWORK).run(Model::default()).unwrap();
    assert_eq!(
        list_checks_with_grade(&report, Grade::Pass).len(),
        read_checks(&report).len(),
        "{report}"
    );
}

#[test]
fn each_check_passes_alone_and_detects_its_defect() {
    for check in list_checks() {
        let name: &str = check.name.leak();
        let kit = Kit::new(FRAMEWORK).only(name);
        let correct_report = kit.run(Model::default()).unwrap();
        assert_eq!(correct_report.grade(name), Some(Grade::Pass), "{correct_report}");
        let defective_report = kit.run(Model::failing(name)).unwrap();
        let graded = read_checks(&defective_report).into_iter().find(|it| it.name == name).unwrap();
        assert_eq!(defective_report.grade(name), Some(Grade::Fail), "{defective_report}");
        assert!(!graded.calls.is_empty() && !graded.detail.is_empty(), "{defective_report}");
    }
}

#[test]
fn the_defects_of_real_runners_fail_no_unrelated_check() {
    let defects: [(&str, &[&str]); 6] = [
        ("provider/declines-unset-name", &[]),
        ("provider/follows-configuration", &[]),
        ("provider/declines-hadoops-names", &[]),
        ("cleanup/after-success", &[]),
        ("unknown/status", &["unknown/status-beside-a-job", "unknown/status-before-submit"]),
        ("kill/ended-job", &[]),
    ];
    for (check, also) in defects {
        let report = Kit::new(FRAMEWORK).run(Model::failing(check)).unwrap();
        assert_eq!(
            list_checks_with_grade(&report, Grade::Fail),
            [&[check], also].concat(),
            "{report}"
        );
    }
}

#[test]
fn a_failure_shows_its_rule_and_calls() {
    let report =
        Kit::new(FRAMEWORK).only("state/order").run(Model::failing("state/order")).unwrap();
    insta::with_settings!({ snapshot_path => "../../snapshots" }, {
        insta::assert_snapshot!(report.to_string());
    });
}

#[test]
fn the_seed_decides_the_faults() {
    let evidence = |seed| {
        let kit = Kit::new(FRAMEWORK).only("faults/seeded").seed(seed);
        read_checks(&kit.run(Model::failing("faults/seeded")).unwrap()).remove(0).calls
    };
    assert_eq!(evidence(1), evidence(1));
    let faults =
        |seed| evidence(seed).into_iter().find(|call| call.contains("sets the fault")).unwrap();
    assert!((0..4).map(faults).collect::<BTreeSet<_>>().len() > 1);
}

#[test]
fn a_known_failure_must_fail() {
    let kit = Kit::new(FRAMEWORK).only("cleanup/*-success").known_failing("cleanup/after-*");
    let failing = kit.run(Model::failing("cleanup/after-success")).unwrap();
    assert!(failing.passed());
    assert!(junit(&[failing.suite()]).contains("<skipped message=\"known to fail"));

    let fixed = kit.run(Model::default()).unwrap();
    assert!(!fixed.passed());
    assert!(junit(&[fixed.suite()]).contains("<failure message=\"no longer fails"));
}

#[test]
fn a_pattern_that_matches_nothing_is_refused() {
    let refusal = |kit: Kit| kit.run(Model::default()).unwrap_err().to_string();
    assert_eq!(
        refusal(Kit::new(FRAMEWORK).only("kill/twise")),
        "no check matches `kill/twise`; the closest is `kill/twice`"
    );
    assert!(refusal(Kit::new(FRAMEWORK).known_failing("kill")).starts_with("no check matches"));
    assert_eq!(refusal(Kit::new("")), "the framework name is empty");
}

#[test]
#[should_panic(expected = "it takes a job whose mapreduce.framework.name is unset")]
fn the_one_line_form_panics_with_the_failure() {
    assert_conforms(Model::failing("provider/declines-unset-name"), FRAMEWORK);
}

enum Failure {
    Hangs,
    Spins,
    Panics,
    /// Until the sender is dropped.
    Blocks(Mutex<mpsc::Receiver<()>>),
    SleepsOnTokio,
}

/// The model, which fails when the framework name is unset.
struct FailingProvider(Failure, Model);

#[async_trait]
impl Provider for FailingProvider {
    fn name(&self) -> Text {
        self.1.name()
    }

    async fn create(
        &self,
        session: &Session,
        address: Option<Text>,
        conf: &mut Configuration,
    ) -> Result<Option<Arc<dyn Runner>>> {
        match &self.0 {
            _ if conf.raw("mapreduce.framework.name").is_some() => {}
            Failure::Hangs => pending().await,
            Failure::Spins => {
                let spin = |context: &mut std::task::Context<'_>| {
                    context.waker().wake_by_ref();
                    Poll::Pending
                };
                poll_fn(spin).await
            }
            Failure::Panics => panic!("no name"),
            Failure::Blocks(release) => drop(release.lock().recv()),
            Failure::SleepsOnTokio => tokio::time::sleep(Duration::from_secs(60)).await,
        }
        self.1.create(session, address, conf).await
    }
}

fn assert_fails_one_check(report: &Report, message: &str) {
    assert_eq!(
        list_checks_with_grade(report, Grade::Fail),
        ["provider/declines-unset-name"],
        "{report}"
    );
    assert_eq!(list_checks_with_grade(report, Grade::Pass).len(), read_checks(report).len() - 1);
    assert!(report.to_string().contains(message), "{report}");
}

#[test]
fn a_hang_or_a_panic_fails_one_check() {
    for (failure, message) in [
        (Failure::Hangs, "create(framework unset): no answer within 20m"),
        (Failure::Spins, "no answer within"),
        (Failure::Panics, "the runner panicked: no name"),
    ] {
        let report = Kit::new(FRAMEWORK).run(FailingProvider(failure, Model::default())).unwrap();
        assert_fails_one_check(&report, message);
    }
}

#[test]
fn a_blocked_thread_fails_one_check() {
    let (_release, blocked) = mpsc::channel();
    let kit = Kit::new(FRAMEWORK).only("provider/declines").timeout(Duration::from_secs(2));
    let report =
        kit.run(FailingProvider(Failure::Blocks(blocked.into()), Model::default())).unwrap();
    assert_fails_one_check(&report, "create(framework unset) blocked its thread for 2s");
}

#[tokio::test(start_paused = true)]
async fn the_kit_runs_under_paused_tokio() {
    let kit = Kit::new(FRAMEWORK);
    let sleeper = FailingProvider(Failure::SleepsOnTokio, Model::default());
    kit.run_on_tokio(sleeper).await.unwrap().assert_passed();
    let hung = kit.run_on_tokio(FailingProvider(Failure::Hangs, Model::default())).await.unwrap();
    assert_fails_one_check(&hung, "no answer within");
    Kit::new("yarn").run_on_tokio(YarnProvider).await.unwrap().assert_passed();
}
