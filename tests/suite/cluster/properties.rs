//! Random dependency graphs, queues and faults on the cluster. `PROPTEST_CASES` sets the case count.

use std::time::Duration;

use mrsim::cluster::{Behavior, Cluster, Ending, QueueSpec, QuotaSpec};
use mrsim::units::{DurationRange, Size};
use mrsim::{Call, Fault, FaultKind, FileSpec, JobSpec, Scenario, gib, mib};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use proptest::{collection, option};
use strum::VariantArray;

const QUEUES: [&str; 3] = ["default", "etl", "adhoc"];

/// A job, and a bit mask of the earlier jobs that it depends on.
fn arbitrary_job() -> impl Strategy<Value = (JobSpec, u8)> {
    let ends = prop_oneof![6 => Just(Ending::Succeeded), 1 => Just(Ending::Failed), 1 => Just(Ending::Killed)];
    let masters = prop_oneof![6 => Just(0), 1 => 1..3u32];
    let sizes = (select(&[512, 1536, 3000][..]), select(&[1024, 2048][..]));
    let shape = (0..3u32, any::<bool>(), 1..=2, select(&QUEUES[..]));
    (ends, masters, sizes, shape, 0..20_000u64, any::<[u8; 2]>()).prop_map(
        |(
            ends,
            master_failures,
            (master_mb, map_mb),
            (reduces, uber, algorithm, queue),
            map_ms,
            bits,
        )| {
            let map_time = Some(DurationRange::millis(map_ms / 2, map_ms));
            let job = JobSpec::default()
                .input("/in")
                .reduces(reduces)
                .queue(queue)
                .conf("yarn.app.mapreduce.am.resource.mb", master_mb)
                .conf("mapreduce.map.memory.mb", map_mb)
                .conf("mapreduce.job.ubertask.enable", uber)
                .conf("mapreduce.fileoutputcommitter.algorithm.version", algorithm)
                .behavior(Behavior { ends, master_failures, map_time, ..Behavior::default() });
            (job, bits[0] & bits[1])
        },
    )
}

fn arbitrary_queues() -> impl Strategy<Value = Vec<QueueSpec>> {
    let limits = (option::of(40..=100u8), option::weighted(0.2, 1..4u32), option::of(0..=60u8));
    collection::vec(limits, QUEUES.len()).prop_map(|limits| {
        let queue =
            |(name, (max, max_applications, share)): (_, (Option<u8>, _, Option<u8>))| QueueSpec {
                max_capacity: max.map(f64::from),
                max_applications,
                am_share: share.map(|percent| f64::from(percent) / 100.0),
                ..QueueSpec::new(name)
            };
        QUEUES.into_iter().zip(limits).map(queue).collect()
    })
}

fn arbitrary_fault() -> impl Strategy<Value = Fault> {
    use FaultKind::{AmCrash, ClockJump, TaskFail, TokenCancel};
    let kinds =
        Vec::from_iter(FaultKind::VARIANTS.iter().copied().filter(|it| it.is_cluster_fault()));
    let calls = [
        Call::FsMkdirs,
        Call::FsCreate,
        Call::FsClose,
        Call::FsDelete,
        Call::RmNewApplication,
        Call::RmSubmit,
        Call::RmReport,
        Call::AmJobReport,
    ];
    let trigger = prop_oneof![
        (0..60_000u64).prop_map(|ms| Fault::at(Duration::from_millis(ms))),
        (select(calls.to_vec()), 1..5u32).prop_map(|(call, nth)| Fault::on(call).nth(nth)),
    ];
    let duration = option::of(select(&[0, 3, 40, 700, 4000][..]));
    (trigger, select(kinds), duration, any::<[bool; 2]>()).prop_map(
        |(trigger, kind, duration, [after, namenode])| {
            let mut fault = trigger.does(kind);
            if let Some(seconds) =
                duration.filter(|_| ![AmCrash, TaskFail, TokenCancel].contains(&kind))
            {
                fault = fault.lasting(Duration::from_secs(seconds));
            }
            if kind == ClockJump && namenode {
                fault = fault.node("namenode");
            }
            if after && fault.on.is_some() { fault.after_effect() } else { fault }
        },
    )
}

fn arbitrary_scenarios() -> impl Strategy<Value = Scenario> {
    let quotas = (option::weighted(0.3, 4..30u64), option::weighted(0.3, 300..2000u64));
    let cluster = (1..5u32, arbitrary_queues(), quotas, select(&[1, 1000][..]), any::<[bool; 3]>());
    (collection::vec(arbitrary_job(), 1..6), cluster, collection::vec(arbitrary_fault(), 0..4))
        .prop_map(
            |(
                jobs,
                (nodes, queues, (names, space_mib), remembered, [recovery, tokens, concurrent]),
                faults,
            )| {
                let mut scenario = Scenario::yarn()
                    .conf("yarn.resourcemanager.recovery.enabled", recovery)
                    .conf("yarn.resourcemanager.max-completed-applications", remembered)
                    .conf("mrsim.client.stall-timeout", "20m")
                    .entry(FileSpec::sparse("/in/{n}", mib(30)).count(3));
                for (number, (job, earlier)) in jobs.into_iter().enumerate() {
                    let mut job = job.output(format!("/out/{number}"));
                    job.name = Some(number.to_string().into());
                    let dependencies = (0..number).filter(|other| earlier >> other & 1 == 1);
                    job.after = dependencies.map(|other| other.to_string().into()).collect();
                    scenario.jobs.push(job);
                }
                let space = space_mib.map(|size| Size(mib(size)));
                let cluster = &mut scenario.cluster;
                (cluster.nodes, cluster.queues) = (Some(nodes), queues);
                cluster.tokens = tokens.then_some(true);
                cluster.quotas = vec![
                    QuotaSpec { path: "/out".into(), names, space },
                    QuotaSpec { path: "/tmp".into(), names: None, space: Some(Size(gib(100))) },
                ];
                (scenario.faults, scenario.concurrent) = (faults, concurrent);
                scenario
            },
        )
}

/// Asserts that nodes and queues are within their limits and have equal totals, and returns that.
fn check_used_memory(cluster: &Cluster) -> i64 {
    for usage in cluster.list_node_usage().chain(cluster.list_queue_usage()) {
        assert!((0..=usage.limit_mb).contains(&usage.used_mb), "{usage:?}");
    }
    let used = cluster.list_node_usage().map(|node| node.used_mb).sum();
    assert_eq!(used, cluster.list_queue_usage().map(|queue| queue.used_mb).sum::<i64>());
    used
}

/// Formats a scenario file and its seed, so that a failure can be replayed.
struct Replay<'a>(&'a Scenario, u64);

impl std::fmt::Display for Replay<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "\nseed = {}\n{}", self.1, self.0.to_toml().unwrap())
    }
}

fn build_config() -> Config {
    let defaults = Config::default();
    // 256 is proptest's default; any other number comes from `PROPTEST_CASES`.
    let cases = if defaults.cases == 256 { 48 } else { defaults.cases };
    Config { cases, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..defaults }
}

proptest! {
    #![proptest_config(build_config())]

    #[test]
    fn the_hardened_client_keeps_every_invariant(scenario in arbitrary_scenarios(), seed in 0..1000u64) {
        let scenario = scenario.hardened();
        let run = scenario.plan().unwrap().run(seed, &[]);
        prop_assert!(run.violations().is_empty(), "{}{}", run.summary(), Replay(&scenario, seed));
    }

    #[test]
    fn capacity_and_quota_accounts_always_hold(scenario in arbitrary_scenarios(), seed in 0..1000u64, hardened: bool) {
        let scenario = if hardened { scenario.hardened() } else { scenario };
        let mut simulation = scenario.deadline(Duration::from_secs(300)).start(seed).unwrap();
        while simulation.step() {
            simulation.inspect(check_used_memory);
        }
        let run = simulation.finish();
        prop_assert_eq!(run.cluster().hdfs().audit_quotas(), Ok(()));
        prop_assert!(!run.violated().contains(&"state-order"), "{}", run.summary());
        // A job whose tasks can never get a container never releases its master's container.
        let mut jobs = run.jobs().iter().filter(|job| job.accepted);
        if jobs.all(|job| job.state.is_some_and(|state| state.is_final())) {
            prop_assert_eq!(check_used_memory(run.cluster()), 0);
        }
    }
}
