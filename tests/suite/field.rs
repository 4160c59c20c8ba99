//! The scenarios in `fixtures/field`: each holds under any seed, and only because of its cause.

use std::path::{Path, PathBuf};

use mrsim::Scenario;

/// For each scenario in order, a change that removes its cause.
const FIXES: [fn(&mut Scenario); 25] = [
    remove_faults,
    |it| it.launcher.actions.clear(),
    |it| {
        it.jobs.pop();
        remove_faults(it);
    },
    |it| it.conf.set("yarn.resourcemanager.recovery.enabled", true),
    remove_faults,
    |it| it.behavior.master_failures = 0,
    remove_faults,
    |it| it.cluster.queues[0].am_share = Some(0.5),
    remove_faults,
    |it| it.cluster.history_delay = Default::default(),
    |it| it.jobs[0].conf.remove("fs.defaultFS"),
    |it| it.files[1].owner = None,
    remove_faults,
    |it| it.cluster.quotas.clear(),
    |it| it.jobs[0].conf.remove("mapreduce.job.queuename"),
    |it| it.cluster.queues[1].submit_acl = Some("alice".into()),
    |it| it.cluster.queues[0].max_applications = Some(3),
    |it| it.conf.remove("yarn.scheduler.maximum-allocation-mb"),
    |it| it.conf.remove("dfs.namenode.delegation.token.max-lifetime"),
    |it| it.cluster.clocks.clear(),
    |it| it.launcher.deploy.clear(),
    |it| it.conf.set("mapreduce.job.counters.max", 500),
    |it| it.conf.remove("mapreduce.job.split.metainfo.maxsize"),
    |it| it.launcher.abandon_after = None,
    remove_faults,
];

fn remove_faults(scenario: &mut Scenario) {
    scenario.faults.clear();
}

fn list_paths() -> Vec<PathBuf> {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/field");
    let mut paths: Vec<_> =
        directory.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    assert_eq!(paths.len(), FIXES.len());
    paths
}

fn get_stem(path: &Path) -> &str {
    path.file_stem().unwrap().to_str().unwrap()
}

#[test]
fn each_meets_its_expectation_under_any_seed() {
    for path in list_paths() {
        let plan = Scenario::load(&path).unwrap().plan().unwrap();
        for seed in 0..=20 {
            let run = plan.run(seed, &[]);
            assert!(run.passed(), "{}\n{run:?}", get_stem(&path));
        }
    }
}

#[test]
fn without_its_cause_each_succeeds_and_fails_its_expectation() {
    for (path, apply_fix) in list_paths().iter().zip(FIXES) {
        let mut scenario = Scenario::load(path).unwrap();
        apply_fix(&mut scenario);
        let run = scenario.run(0).unwrap();
        let succeeded = run.violations().is_empty()
            && run.jobs().iter().all(|job| job.state == Some(mrsim::hadoop::JobState::Succeeded));
        assert!(succeeded && !run.unmet().is_empty(), "{}\n{run:?}", get_stem(path));
    }
}

#[test]
fn logs() {
    for path in list_paths() {
        let run = Scenario::load(&path).unwrap().run(0).unwrap();
        insta::with_settings!({ snapshot_path => "../../snapshots", omit_expression => true }, {
            insta::assert_snapshot!(get_stem(&path), format!("{}\n{}", run.log(), run.summary()));
        });
    }
}

#[cfg(feature = "cli")]
mod command {
    use std::process::Command;

    use super::{get_stem, list_paths};

    /// The exit status, standard output and standard error.
    fn run_mrsim(args: &[&str]) -> (i32, String, String) {
        let output = Command::new(env!("CARGO_BIN_EXE_mrsim")).args(args).output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        (output.status.code().unwrap(), out, err)
    }

    #[test]
    fn run_passes_them_all() {
        let paths = list_paths();
        let files = paths.iter().map(|path| path.to_str().unwrap());
        let (status, out, _) = run_mrsim(&Vec::from_iter(["run"].into_iter().chain(files)));
        assert_eq!((status, out.lines().last()), (0, Some("25 passed, 0 failed")));
    }

    #[test]
    fn examples_lists_each_and_prints_it_by_number() {
        let (_, list, _) = run_mrsim(&["examples"]);
        for (number, path) in (1..).zip(list_paths()) {
            assert!(list.lines().nth(number).unwrap().starts_with(get_stem(&path)), "{list}");
            let (_, text, _) = run_mrsim(&["examples", &number.to_string()]);
            assert_eq!(text, std::fs::read_to_string(path).unwrap());
        }
    }

    #[test]
    fn examples_accepts_an_unambiguous_name() {
        assert_eq!(
            run_mrsim(&["examples", "wordcount"]).1,
            include_str!("../../fixtures/wordcount.toml")
        );
        assert_eq!(run_mrsim(&["examples", "safe-mode"]), run_mrsim(&["examples", "13"]));
        for (expected, error_message) in
            [("26", "no example `26`"), ("queue", "15-unknown-queue, 16-")]
        {
            let (status, out, err) = run_mrsim(&["examples", expected]);
            assert!(status == 2 && out.is_empty() && err.contains(error_message), "{err}");
        }
    }
}
