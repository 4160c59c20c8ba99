//! JUnit XML and pages. `tests/interop/browser` looks at the pages in Chromium.

use std::time::Duration;

use mrsim::cluster::Behavior;
use mrsim::explore::Search;
use mrsim::report::{Suite, junit, runs_page};
use mrsim::{Call, Fault, FaultKind, Invariant, JobSpec, Scenario};

const MARKUP: &str = "<b id=\"x\">&amp;]]>\u{1}é";

fn build_scenario(name: &str) -> Scenario {
    Scenario::yarn().file("/in", 100).job(JobSpec::new(name).input("/in").output("/out"))
}

fn build_lost_reply_scenario(name: &str) -> Scenario {
    build_scenario(name).fault(Fault::on(Call::RunnerSubmitJob).lose_reply())
}

fn list_failed_cases(suite: Suite) -> Vec<String> {
    let xml = junit(&[suite]);
    let document = roxmltree::Document::parse(&xml).unwrap();
    let failures = document.descendants().filter(|node| node.has_tag_name("failure"));
    failures.map(|node| node.parent().unwrap().attribute("name").unwrap().into()).collect()
}

#[test]
fn a_case_fails_for_each_reason_that_a_run_fails() {
    let expected = build_lost_reply_scenario("a")
        .expect_violation(Invariant::LiveStaging)
        .expect_violation(Invariant::NoOrphan);
    let cases: [(Scenario, &[&str]); 6] = [
        (build_scenario("a"), &[]),
        (build_lost_reply_scenario("a"), &["live-staging", "no-orphan"]),
        (expected, &[]),
        (build_scenario("a").expect_violation(Invariant::NoOrphan), &["expectations are met"]),
        (build_scenario("a").fault(Fault::on(Call::RmKill).error()), &["every fault fires"]),
        (build_scenario("a").invariant("mine", |_| Err("broken".into())), &["mine"]),
    ];
    for (scenario, failures) in cases {
        let run = scenario.run(0).unwrap();
        assert_eq!(list_failed_cases(run.suite("suite")), failures);
        assert_eq!(run.passed(), failures.is_empty());
    }
}

#[test]
fn a_case_fails_for_each_invariant_that_a_search_breaks() {
    let scenario = build_scenario("a").submit_only().expect_violation(Invariant::SingleRun);
    let found = Search::depth(1).faults([FaultKind::LoseReply]).run(&scenario).unwrap();
    assert_eq!(
        list_failed_cases(found.suite("suite")),
        ["live-staging", "no-orphan", "closed-streams", "expected violations are found"]
    );
}

#[test]
fn junit_is_well_formed_whatever_the_names() {
    let run = build_scenario(MARKUP)
        .fault(Fault::on(Call::FsCreate).error().message(MARKUP))
        .run(0)
        .unwrap();
    let xml =
        junit(&[run.suite(MARKUP), build_lost_reply_scenario("a").run(0).unwrap().suite("second")]);
    let document = roxmltree::Document::parse(&xml).unwrap();
    let tagged =
        |tag: &'static str| document.descendants().filter(move |node| node.has_tag_name(tag));

    let legal = MARKUP.replace('\u{1}', "\u{fffd}");
    assert_eq!(tagged("testsuite").next().unwrap().attribute("name"), Some(&*legal));
    assert!(tagged("system-out").next().unwrap().text().unwrap().contains(&legal));
    let root = document.root_element();
    assert_eq!(root.attribute("tests"), Some(&*tagged("testcase").count().to_string()));
    assert_eq!((root.attribute("failures"), tagged("failure").count()), (Some("2"), 2));
}

#[test]
fn the_page_of_a_long_run_stays_small_and_keeps_its_proof() {
    let ten_hours =
        Behavior { map_time: Some(Duration::from_secs(36_000).into()), ..Behavior::default() };
    let late_error = Fault::on(Call::RunnerJobStatus).nth(30_000).error();
    let run = build_scenario(MARKUP).behavior(ten_hours).fault(late_error).run(0).unwrap();
    let page = runs_page(&[(MARKUP.into(), &run)]);

    assert!(run.trace().events.len() > 50_000 && page.len() < 300_000, "{} bytes", page.len());
    assert_eq!(run.violated(), ["no-orphan", "true-verdict"]);
    for index in run.violations().iter().flat_map(|violation| &violation.events) {
        assert!(page.contains(&format!("<tr id=\"event-0-{index}\"")), "event {index}");
    }
    assert!(!page.contains("<b id="));
}
