//! The `Scenario` type, whose fields are the keys of a scenario file.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::pin::Pin;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::source::Source;
use super::{Expect, FileSpec, JobSpec, Launch, Launcher, Properties};
use crate::check::CustomInvariant;
use crate::cluster::{Behavior, ClusterSpec, UserSpec};
use crate::fault::Fault;
use crate::hadoop::{Result, Text};
use crate::ports::{ClientMode, Provider};
use crate::serde_support::is_default;
use crate::units::SimDuration;

/// Everything about a run but its seed. The fields are the keys of a scenario file.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a scenario: a table with `jobs`, `files`, ...")]
#[non_exhaustive]
#[must_use]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Scenario {
    /// What it shows, in a few words.
    pub name: Text,
    /// Who submits the jobs and owns the files; `alice` by default.
    pub user: Option<Text>,
    /// Which client runs.
    pub client: ClientMode,
    /// The seed of `mrsim run` without `--seed`.
    #[serde(serialize_with = "serialize_seed")]
    pub seed: u64,
    /// Whether a stub runner accepts the jobs and runs nothing.
    pub submit_only: bool,
    /// When waiting clients time out. By default, after 8 hours of an idle cluster.
    pub deadline: Option<SimDuration>,
    /// The real time for which an outside program may keep the virtual clock from jumping, as a
    /// program that spins does. By default there is no limit.
    pub watchdog: Option<SimDuration>,
    /// How many steps the run may take before it counts as endless; ten million by default.
    pub max_steps: Option<u32>,
    /// A directory of site files; in a file, relative to that file.
    pub conf_dir: Option<PathBuf>,
    /// The providers, in the order in which they are tried; `yarn`, then `local`, by default.
    pub providers: Option<Vec<Text>>,
    /// The job tracker address that providers are given.
    pub address: Option<Text>,
    /// Whether every job has a program of its own, so that all start at once.
    pub concurrent: bool,
    /// The environment variables that `${env.X}` sees.
    pub env: BTreeMap<Text, Text>,
    /// Hadoop's settings, for clients and servers alike.
    pub conf: Properties,
    /// The machines and servers.
    pub cluster: ClusterSpec,
    /// What the launcher does, for jobs that do not say.
    pub launcher: Launcher,
    /// How jobs behave that do not say.
    pub behavior: Behavior,
    /// Users' groups and tokens.
    pub users: Vec<UserSpec>,
    /// What HDFS starts with.
    pub files: Vec<FileSpec>,
    /// What the client's own disk starts with.
    pub local_files: Vec<FileSpec>,
    /// The jobs to launch.
    pub jobs: Vec<JobSpec>,
    /// The faults to inject.
    pub faults: Vec<Fault>,
    /// The expected results.
    pub expect: Expect,
    #[serde(skip)]
    pub(crate) extensions: Extensions,
    /// The file that it was read from, so that later errors can name a line.
    #[serde(skip)]
    pub(super) source: Option<Arc<Source>>,
}

pub(crate) type BoxFuture<T> = Pin<Box<dyn Future<Output = T> + Send>>;
type LaunchFn = dyn Fn(Launch) -> BoxFuture<Result<bool>> + Send + Sync;

/// Users' own Rust code in a scenario. A file cannot hold it.
#[derive(Clone, Default)]
pub(crate) struct Extensions {
    pub(crate) providers: Vec<Arc<dyn Provider>>,
    pub(crate) launcher: Option<Arc<LaunchFn>>,
    pub(crate) rules: Vec<CustomInvariant>,
    /// Whether a job behaves as the listed job of its name, whichever client submits it.
    pub(crate) behaves_by_name: bool,
}

impl fmt::Debug for Extensions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Extensions").finish_non_exhaustive()
    }
}

impl Scenario {
    /// Who submits the jobs and owns the files.
    pub(crate) fn default_user(&self) -> Text {
        self.user.clone().unwrap_or(Text::new_inline("alice"))
    }
}

/// TOML's integers are signed, so the upper half of the seeds is written as a string.
fn serialize_seed<S: serde::Serializer>(seed: &u64, to: S) -> Result<S::Ok, S::Error> {
    match i64::try_from(*seed) {
        Ok(small) => to.serialize_i64(small),
        Err(_) => to.collect_str(seed),
    }
}
