//! The cluster, working directory and time limits in which a runner is tested.

use std::sync::Arc;
use std::time::Duration;

use strum::VariantArray;

use super::intent::Intent;
use crate::cluster::{Cluster, ClusterSpec};
use crate::engine::Engine;
use crate::hadoop::{Configuration, Path, Text};
use crate::ports::{Provider, Session};
use crate::scenario::{JobSpec, Scenario};

pub(super) const FRAMEWORK: &str = "mapreduce.framework.name";
/// The keys that set the staging root of Hadoop's two runners.
const STAGING_ROOTS: [&str; 2] =
    ["yarn.app.mapreduce.am.staging-dir", "mapreduce.jobtracker.staging.root.dir"];

#[derive(Clone, Copy)]
pub(super) struct Limits {
    pub(super) poll_interval: Duration,
    /// How long a state that must not change is polled.
    pub(super) observation_period: Duration,
    /// The timeout for one call, and for an effect that follows a call or a job's end.
    pub(super) call_timeout: Duration,
    /// The timeout for a job to start or end.
    pub(super) job_timeout: Duration,
    /// How many seeded faults are tried.
    pub(super) fault_rounds: usize,
}

pub(super) struct TestEnvironment {
    pub(super) engine: Arc<Engine>,
    /// The kit's session, which a Rust provider shares.
    pub(super) session: Session,
    pub(super) provider: Arc<dyn Provider>,
    pub(super) framework: Text,
    /// The configuration that runners are created with.
    pub(super) conf: Configuration,
    /// Additional settings for each job.
    pub(super) job_conf: Vec<(Text, Text)>,
    /// The directory for the jobs' input and output.
    pub(super) home: Path,
    /// The address for the form of `create` that takes one.
    pub(super) address: Text,
    pub(super) limits: Limits,
    pub(super) seed: u64,
}

/// A cluster with capacity for all of the kit's jobs, on which each job follows its [`Intent`].
pub(super) fn build_scenario() -> Scenario {
    let cluster = ClusterSpec { nodes: Some(64), ..ClusterSpec::default() };
    let job = |intent: &Intent| JobSpec::new(intent.job_name()).behavior(intent.behavior());
    let mut scenario = Scenario::default().cluster(cluster);
    scenario.extensions.behaves_by_name = true;
    Intent::VARIANTS.iter().map(job).fold(scenario, Scenario::job)
}

/// Sets Hadoop's staging keys to the directory `name` in `home`.
pub(super) fn set_staging_root(conf: &mut Configuration, home: &Path, name: &str) {
    for key in STAGING_ROOTS {
        conf.set(key, home.child(name).path());
    }
}

impl TestEnvironment {
    pub(super) fn with_cluster<T>(&self, act: impl FnOnce(&mut Cluster) -> T) -> T {
        act(&mut self.engine.lock_state().expect("the kit never ends its run").cluster)
    }
}
