//! [mod@proptest] strategies for scenarios and schedules of faults. Needs the `proptest` feature.
//!
//! ```
//! use mrsim::strategy::{scenario, with_faults};
//! use proptest::prelude::*;
//!
//! let hardened = scenario().prop_map(mrsim::Scenario::hardened);
//! let config = ProptestConfig { failure_persistence: None, ..ProptestConfig::with_cases(16) };
//! # let config = ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..config };
//! proptest!(config, |(scenario in with_faults(hardened, None, 1..=3))| {
//!     let run = scenario.run(scenario.seed)?;
//!     prop_assert!(run.passed(), "{}", scenario.to_toml()?);
//! });
//! ```

use proptest::collection::{SizeRange, vec};
use proptest::prelude::*;
use proptest::sample::select;

use crate::cluster::{Behavior, Ending};
use crate::explore::generate_schedule;
use crate::{Fault, FaultKind, FileSpec, JobSpec, Scenario, mib};

const ENDINGS: [Ending; 4] = [Ending::Succeeded, Ending::Succeeded, Ending::Failed, Ending::Killed];
const RESOURCES: [&str; 4] = ["/lib/job.jar", "/lib/data", "/lib/dep.jar", "/lib/pack.zip"];

/// One job that would be accepted, without faults: on YARN, locally or submit-only.
pub fn scenario() -> impl Strategy<Value = Scenario> {
    (generate_cluster(), generate_job("job".into()), 0..4).prop_map(|(cluster, job, index)| {
        match index {
            2 => cluster.job(job).conf("mapreduce.framework.name", "local"),
            3 => cluster.job(job).submit_only(),
            _ => cluster.job(job),
        }
    })
}

/// From one to `max_jobs` jobs on YARN, without faults: all at once, or depending on earlier ones.
pub fn workflow(max_jobs: usize) -> impl Strategy<Value = Scenario> {
    let jobs = (1..=max_jobs.max(1)).prop_flat_map(|count| {
        let one = |index| (generate_job(format!("job-{index}")), vec(any::<bool>(), index));
        (0..count).map(one).collect::<Vec<_>>()
    });
    (generate_cluster(), jobs, any::<bool>()).prop_map(|(mut scenario, jobs, concurrent)| {
        scenario.concurrent = concurrent;
        jobs.into_iter().fold(scenario, |scenario, (job, depends_on)| {
            let earlier = (0..depends_on.len()).filter(|index| depends_on[*index] && !concurrent);
            scenario.job(earlier.fold(job, |job, index| job.after(format!("job-{index}"))))
        })
    })
}

/// Schedules for `scenario` at its own seed. Each fault is aimed at a call that those before it
/// lead to, and every one fires, so a schedule may be shorter than `count` asks. `kinds` is `None`
/// for every kind that can apply.
///
/// # Panics
///
/// While generating, if the scenario is bad or one of `kinds` cannot apply to it.
pub fn faults(
    scenario: &Scenario,
    kinds: Option<&[FaultKind]>,
    count: impl Into<SizeRange>,
) -> impl Strategy<Value = Vec<Fault>> {
    let (scenario, kinds) = (scenario.clone(), kinds.map(<[_]>::to_vec));
    generate_picks(count.into())
        .prop_map(move |picks| generate_or_panic(&scenario, kinds.as_deref(), &picks))
}

/// Each of `scenarios` with a seed and a schedule as from [`faults`], which may panic alike.
pub fn with_faults(
    scenarios: impl Strategy<Value = Scenario>,
    kinds: Option<&[FaultKind]>,
    count: impl Into<SizeRange>,
) -> impl Strategy<Value = Scenario> {
    let kinds = kinds.map(<[_]>::to_vec);
    (generate_picks(count.into()), scenarios, any::<u32>()).prop_map(
        move |(picks, mut scenario, seed)| {
            scenario.seed = seed.into();
            generate_or_panic(&scenario, kinds.as_deref(), &picks)
                .into_iter()
                .fold(scenario, Scenario::fault)
        },
    )
}

/// One random seed for each fault. A smaller seed gives no simpler fault, so only the list shrinks.
fn generate_picks(count: SizeRange) -> impl Strategy<Value = Vec<u64>> {
    vec(any::<u64>().no_shrink(), count)
}

fn generate_or_panic(
    scenario: &Scenario,
    kinds: Option<&[FaultKind]>,
    picks: &[u64],
) -> Vec<Fault> {
    generate_schedule(scenario, kinds, picks)
        .unwrap_or_else(|error| panic!("cannot generate faults: {error}"))
}

/// A YARN cluster with the files that any [`generate_job`] needs.
fn generate_cluster() -> impl Strategy<Value = Scenario> {
    (vec(0..mib(300), 1..4), any::<bool>()).prop_map(|(sizes, tokens)| {
        let mut scenario = Scenario::yarn();
        scenario.cluster.tokens = Some(tokens);
        scenario.local_files.extend(RESOURCES.map(|path| FileSpec::sparse(path, 100)));
        let inputs = sizes.into_iter().enumerate();
        inputs.fold(scenario, |scenario, (index, size)| scenario.file(format!("/in/{index}"), size))
    })
}

fn generate_job(name: String) -> impl Strategy<Value = JobSpec> {
    (0..3_u32, any::<[bool; 4]>(), select(&ENDINGS[..])).prop_map(move |(reduces, uses, ends)| {
        let job = JobSpec::new(&name).input("/in").output(format!("/out/{name}")).reduces(reduces);
        let adders = [JobSpec::jar, JobSpec::file, JobSpec::libjar, JobSpec::archive];
        let used = adders.into_iter().zip(RESOURCES).zip(uses).filter(|(_, is_used)| *is_used);
        let job = used.fold(job, |job, ((add, path), _)| add(job, path));
        job.behavior(Behavior { ends, ..Behavior::default() })
    })
}
