//! Building a scenario in Rust.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::{FileSpec, JobSpec, Launch, Scenario};
use crate::check::{CustomInvariant, Evidence, Invariant};
use crate::cluster::{Behavior, ClusterSpec};
use crate::fault::Fault;
use crate::hadoop::{Result, Text};
use crate::ports::{ClientMode, Provider};

impl Scenario {
    /// An empty scenario whose jobs run on YARN.
    pub fn yarn() -> Self {
        Self::default().conf("mapreduce.framework.name", "yarn")
    }

    /// An empty scenario whose jobs run inside the client.
    pub fn local() -> Self {
        Self::default().conf("mapreduce.framework.name", "local")
    }

    /// Names it.
    pub fn name(self, name: impl Into<Text>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// Sets who submits the jobs and owns the files.
    pub fn user(self, user: impl Into<Text>) -> Self {
        Self { user: Some(user.into()), ..self }
    }

    /// Chooses the client.
    pub fn client(self, client: ClientMode) -> Self {
        Self { client, ..self }
    }

    /// Chooses the hardened client.
    pub fn hardened(self) -> Self {
        self.client(ClientMode::Hardened)
    }

    /// Puts in a runner that accepts every job and runs nothing.
    pub fn submit_only(self) -> Self {
        Self { submit_only: true, ..self }
    }

    /// Gives every job a program of its own, so that all start at once.
    pub fn concurrent(self) -> Self {
        Self { concurrent: true, ..self }
    }

    /// Sets when waiting clients time out.
    pub fn deadline(self, deadline: Duration) -> Self {
        Self { deadline: Some(deadline.into()), ..self }
    }

    /// Sets how many steps the run may take before it counts as endless.
    pub fn max_steps(self, steps: u32) -> Self {
        Self { max_steps: Some(steps), ..self }
    }

    /// Reads the site files in `dir`.
    pub fn conf_dir(self, dir: impl Into<PathBuf>) -> Self {
        Self { conf_dir: Some(dir.into()), ..self }
    }

    /// Sets one of Hadoop's keys.
    pub fn conf(mut self, key: impl Into<Text>, value: impl ToString) -> Self {
        self.conf.set(key, value);
        self
    }

    /// Describes the machines and servers.
    pub fn cluster(self, cluster: ClusterSpec) -> Self {
        Self { cluster, ..self }
    }

    /// Sets the behavior of the jobs that have none of their own.
    pub fn behavior(self, behavior: Behavior) -> Self {
        Self { behavior, ..self }
    }

    /// Adds a sparse file to HDFS.
    pub fn file(self, path: impl Into<Text>, size: u64) -> Self {
        self.entry(FileSpec::sparse(path, size))
    }

    /// Adds any file, directory or set of files to HDFS.
    pub fn entry(mut self, entry: FileSpec) -> Self {
        self.files.push(entry);
        self
    }

    /// Adds a sparse file to the client's own disk.
    pub fn local_file(self, path: impl Into<Text>, size: u64) -> Self {
        self.local_entry(FileSpec::sparse(path, size))
    }

    /// Adds any file, directory or set of files to the client's own disk.
    pub fn local_entry(mut self, entry: FileSpec) -> Self {
        self.local_files.push(entry);
        self
    }

    /// Adds a job.
    pub fn job(mut self, job: JobSpec) -> Self {
        self.jobs.push(job);
        self
    }

    /// Adds a fault.
    pub fn fault(mut self, fault: Fault) -> Self {
        self.faults.push(fault);
        self
    }

    /// Expects `invariant` to be violated.
    pub fn expect_violation(mut self, invariant: Invariant) -> Self {
        self.expect.violations.push(invariant.name().into());
        self
    }

    /// Adds a provider of your own. Unless [`providers`](Self::providers) orders them by name,
    /// yours are tried first, in the order added.
    pub fn provider(mut self, provider: impl Provider + 'static) -> Self {
        self.extensions.providers.push(Arc::new(provider));
        self
    }

    /// Sets which providers are tried, and in which order.
    pub fn providers(self, names: impl IntoIterator<Item = impl Into<Text>>) -> Self {
        Self { providers: Some(names.into_iter().map(Into::into).collect()), ..self }
    }

    /// Launches each job with your own code. What that returns is what its caller is told.
    ///
    /// ```
    /// use mrsim::{Call, Fault, JobSpec, Scenario};
    ///
    /// let run = Scenario::yarn()
    ///     .file("/in", 100)
    ///     .job(JobSpec::new("report").input("/in").output("/out"))
    ///     .fault(Fault::on(Call::RunnerJobStatus).nth(1).error())
    ///     .launch_with(|launch| async move {
    ///         match launch.define().await?.wait_for_completion(false).await {
    ///             // A mistake: the first job may still be running.
    ///             Err(_) => launch.define().await?.wait_for_completion(false).await,
    ///             verdict => verdict,
    ///         }
    ///     })
    ///     .run(0)?;
    ///
    /// assert_eq!(run.violated(), ["single-run"]);
    /// # Ok::<(), mrsim::ScenarioError>(())
    /// ```
    pub fn launch_with<F>(mut self, launcher: impl Fn(Launch) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<bool>> + Send + 'static,
    {
        self.extensions.launcher = Some(Arc::new(move |launch| Box::pin(launcher(launch))));
        self
    }

    /// Adds an invariant of your own. `check` says what is wrong, if anything is.
    pub fn invariant(
        mut self,
        name: impl Into<Text>,
        check: impl Fn(&Evidence<'_>) -> Result<(), String> + Send + Sync + 'static,
    ) -> Self {
        self.extensions.rules.push(CustomInvariant { name: name.into(), check: Arc::new(check) });
        self
    }
}
