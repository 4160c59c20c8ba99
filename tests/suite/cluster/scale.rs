//! The work of a run is linear in its size. Events are counted, since time would be flaky.

use mrsim::{ClientMode, FileSpec, JobSpec, Scenario, Verdict};

/// The documented default of `max_steps`.
const STEP_BUDGET: usize = 10_000_000;

/// `count` jobs, each of which depends on those that `after` returns for its index.
fn build_jobs(count: usize, after: fn(usize) -> Vec<usize>) -> Scenario {
    (0..count).fold(Scenario::yarn().file("/in", 100), |scenario, index| {
        let job = JobSpec::new(index.to_string()).input("/in").output(format!("/out/{index}"));
        scenario.job(after(index).iter().fold(job, |job, other| job.after(other.to_string())))
    })
}

/// Runs `size` and `3 * size` units, and asserts that `limit` units would fit in the step budget.
#[track_caller]
fn assert_linear(size: usize, limit: usize, scenario: impl Fn(usize) -> Scenario) {
    for client in [ClientMode::Hadoop, ClientMode::Hardened] {
        let [small, large] = [size, size * 3].map(|size| {
            let run = scenario(size).client(client).plan().unwrap().run(1, &[]);
            let succeeded = run.jobs().iter().all(|job| job.told == Some(Verdict::Success));
            assert!(run.passed() && succeeded, "{}", run.summary());
            run.trace().events.len()
        });
        assert!(large < small * 4, "{client:?}: {small} events, then {large}");
        assert!(large / (size * 3) * limit < STEP_BUDGET / 2, "{client:?}: {large} events");
    }
}

#[test]
fn independent_jobs_in_sequence() {
    assert_linear(20, 10_000, |count| build_jobs(count, |_| Vec::new()));
}

#[test]
fn independent_jobs_in_parallel() {
    assert_linear(101, 10_000, |count| build_jobs(count, |_| Vec::new()).concurrent());
}

#[test]
fn a_chain_of_dependent_jobs() {
    let before = |index: usize| Vec::from_iter(index.checked_sub(1));
    assert_linear(150, 10_000, |count| build_jobs(count, before));
}

#[test]
fn layers_of_dependent_jobs() {
    let layer_before = |index: usize| match index / 20 {
        0 => Vec::new(),
        layer => vec![index - 20, (layer - 1) * 20 + (index + 1) % 20],
    };
    assert_linear(120, 10_000, |count| build_jobs(count, layer_before));
}

#[test]
fn one_job_with_many_maps() {
    assert_linear(500, 100_000, |maps| {
        let input = FileSpec::sparse("/in/{n}", 100).count(maps as u32);
        Scenario::yarn().entry(input).job(JobSpec::new("wide").input("/in").output("/out"))
    });
}
