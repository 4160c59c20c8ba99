//! A job to launch, and what its launcher does: `[[jobs]]` and `[launcher]`.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Properties;
use crate::cluster::Behavior;
use crate::hadoop::Text;
use crate::serde_support::is_default;
use crate::units::SimDuration;

/// A job as its driver program defines it.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table that describes a job")]
#[non_exhaustive]
#[must_use]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct JobSpec {
    /// Its name; by default that of its jar.
    pub name: Option<Text>,
    /// Files, directories or globs; commas are literal.
    pub inputs: Vec<Text>,
    /// The directory for its output.
    pub output: Option<Text>,
    /// How many reduces it has; 1 by default.
    pub reduces: Option<u32>,
    /// Its jar; without a scheme, on the client's own disk.
    pub jar: Option<Text>,
    /// Files for the distributed cache, as URIs; one that starts with `/` is the client's.
    pub files: Vec<Text>,
    /// Jars for its class path, written as `files` are.
    pub libjars: Vec<Text>,
    /// Archives for the distributed cache, written as `files` are.
    pub archives: Vec<Text>,
    /// A YARN reservation's id.
    pub reservation: Option<Text>,
    /// Generic options, which `ToolRunner` applies before the job is defined.
    pub args: Option<Vec<Text>>,
    /// The names of jobs that must succeed first.
    pub after: Vec<Text>,
    /// Who submits it; the scenario's user by default.
    pub user: Option<Text>,
    /// Who impersonates that user, with `doAs`.
    pub real_user: Option<Text>,
    /// The program that launches it; by default one for each user. Programs run at once.
    pub program: Option<Text>,
    /// The earliest time at which it is launched.
    pub start: SimDuration,
    /// Its own settings, over the scenario's.
    pub conf: Properties,
    /// What its launcher does, in place of the scenario's `[launcher]`.
    pub launcher: Option<Launcher>,
    /// How it behaves, in place of the scenario's `[behavior]`.
    pub behavior: Option<Behavior>,
}

/// What the program around a job does with it. By default it calls `waitForCompletion(true)`.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table that describes a launcher")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Launcher {
    /// Files on HDFS that it uploads again, over the old copy, before each launch.
    pub deploy: Vec<Text>,
    /// How it waits.
    pub wait: Wait,
    /// How often it launches the job again, under a new id, after a failure.
    pub retries: u32,
    /// How long it pauses before it does.
    pub retry_delay: SimDuration,
    /// How long it waits before it reports failure and exits, without a kill.
    pub abandon_after: Option<SimDuration>,
    /// What it does between submitting and waiting, in this order.
    pub actions: Vec<Action>,
}

/// How a launcher waits for its job.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub enum Wait {
    /// With progress lines and counters.
    #[default]
    Verbose,
    /// Without them.
    Quiet,
    /// Not at all.
    None,
}

/// One thing that a launcher does to its job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with `do` and `after`")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Action {
    /// How long after the submission.
    #[serde(default)]
    pub after: SimDuration,
    /// The action.
    #[serde(rename = "do")]
    pub kind: ActionKind,
}

/// What a launcher can do to its job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub enum ActionKind {
    /// Kills it.
    KillJob,
    /// Kills the first attempt that it sees running.
    KillTask,
    /// Fails the first attempt that it sees running.
    FailTask,
    /// Keeps only the job's id, and finds the job again by that.
    LookUp,
}

impl JobSpec {
    /// A job with this name and nothing else.
    pub fn new(name: impl Into<Text>) -> Self {
        Self { name: Some(name.into()), ..Self::default() }
    }

    /// Adds a file, directory or glob to its input.
    pub fn input(mut self, path: impl Into<Text>) -> Self {
        self.inputs.push(path.into());
        self
    }

    /// Sets its output directory.
    pub fn output(self, dir: impl Into<Text>) -> Self {
        Self { output: Some(dir.into()), ..self }
    }

    /// Sets the number of reduces.
    pub fn reduces(self, count: u32) -> Self {
        Self { reduces: Some(count), ..self }
    }

    /// Sets its jar.
    pub fn jar(self, path: impl Into<Text>) -> Self {
        Self { jar: Some(path.into()), ..self }
    }

    /// Adds a file to the distributed cache.
    pub fn file(mut self, uri: impl Into<Text>) -> Self {
        self.files.push(uri.into());
        self
    }

    /// Adds a jar to its class path.
    pub fn libjar(mut self, uri: impl Into<Text>) -> Self {
        self.libjars.push(uri.into());
        self
    }

    /// Adds an archive to the distributed cache.
    pub fn archive(mut self, uri: impl Into<Text>) -> Self {
        self.archives.push(uri.into());
        self
    }

    /// Sets one of Hadoop's keys.
    pub fn conf(mut self, key: impl Into<Text>, value: impl ToString) -> Self {
        self.conf.set(key, value);
        self
    }

    /// Sets its queue.
    pub fn queue(self, queue: &str) -> Self {
        self.conf("mapreduce.job.queuename", queue)
    }

    /// Makes it wait for the job of this name to succeed.
    pub fn after(mut self, name: impl Into<Text>) -> Self {
        self.after.push(name.into());
        self
    }

    /// Sets who submits it.
    pub fn user(self, user: impl Into<Text>) -> Self {
        Self { user: Some(user.into()), ..self }
    }

    /// Names the program that launches it.
    pub fn program(self, program: impl Into<Text>) -> Self {
        Self { program: Some(program.into()), ..self }
    }

    /// Sets the earliest time at which it is launched.
    pub fn start(self, time: Duration) -> Self {
        Self { start: time.into(), ..self }
    }

    /// Says what its launcher does.
    pub fn launcher(self, launcher: Launcher) -> Self {
        Self { launcher: Some(launcher), ..self }
    }

    /// Says how it behaves.
    pub fn behavior(self, behavior: Behavior) -> Self {
        Self { behavior: Some(behavior), ..self }
    }
}
