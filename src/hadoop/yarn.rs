//! The messages between a client and the ResourceManager.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    ApplicationId, Configuration, Credentials, JobId, JobMetadata, Path, ReservationId, Text,
    Timestamp,
};

/// An application's state at the ResourceManager.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum ApplicationState {
    /// Just received.
    New,
    /// Being written to the state store.
    NewSaving,
    /// Handed to the scheduler.
    Submitted,
    /// In its queue, waiting for a master.
    Accepted,
    /// Its master has registered.
    Running,
    /// Its master has unregistered; the final status says how it went.
    Finished,
    /// Rejected, or out of attempts.
    Failed,
    /// Killed at the ResourceManager.
    Killed,
}

impl ApplicationState {
    /// Whether the application has ended.
    pub fn is_final(self) -> bool {
        self >= Self::Finished
    }
}

/// How an application ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "UPPERCASE")]
pub enum FinalStatus {
    /// It has not.
    Undefined,
    /// It did its work.
    Succeeded,
    /// It ended in an error.
    Failed,
    /// It was killed.
    Killed,
}

/// An amount of memory and processors.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Resource {
    /// Mebibytes.
    pub memory_mb: i64,
    /// Virtual cores.
    pub vcores: i32,
}

impl Resource {
    /// This and one more container. The capacity scheduler counts each as one core.
    #[must_use]
    pub(crate) fn with_container(self, memory_mb: i64) -> Self {
        Self { memory_mb: self.memory_mb + memory_mb, vcores: self.vcores + 1 }
    }
}

impl ApplicationId {
    /// `appattempt_1700000000000_0001_000002`
    pub fn attempt(self, number: u32) -> String {
        format!("appattempt_{}_{:04}_{number:06}", self.cluster_timestamp, self.sequence)
    }

    /// `container_1700000000000_0001_02_000001`
    pub fn container(self, attempt: u32, number: u64) -> String {
        let Self { cluster_timestamp, sequence } = self;
        format!("container_{cluster_timestamp}_{sequence:04}_{attempt:02}_{number:06}")
    }
}

impl std::fmt::Display for Resource {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "<memory:{}, vCores:{}>", self.memory_mb, self.vcores)
    }
}

/// A file that a node fetches before it starts a container.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LocalResource {
    /// Its name in the container, such as `job.xml` or `jobSubmitDir/job.split`.
    pub name: Text,
    /// Where it is fetched from.
    pub path: Path,
    /// Its size at submission.
    pub size: u64,
    /// Its mtime at submission; the node refuses any other.
    pub mtime: Timestamp,
}

/// Everything that the ResourceManager needs to start an application.
#[derive(Clone, Debug)]
pub struct SubmissionContext {
    /// From `new_application`.
    pub id: ApplicationId,
    /// The name shown in reports.
    pub name: Text,
    /// The queue asked for.
    pub queue: Text,
    /// `MAPREDUCE`, `SPARK`, ...
    pub application_type: Text,
    /// The size of the master's container.
    pub master_resource: Resource,
    /// How many masters may be tried; 0 leaves it to the ResourceManager.
    pub max_attempts: u32,
    /// The files that the master needs.
    pub local_resources: Vec<LocalResource>,
    /// The tokens and secrets that its containers get.
    pub credentials: Credentials,
    /// Whether the ResourceManager cancels the tokens when the application ends.
    pub cancel_tokens_when_complete: bool,
    /// Labels for finding it again.
    pub tags: Vec<Text>,
    /// The reservation to run in.
    pub reservation: Option<ReservationId>,
    /// Higher goes first within a queue.
    pub priority: i32,
    /// The node partition that is requested. Reports repeat it; the scheduler ignores it.
    pub node_label_expression: Option<Text>,
    /// The job's configuration, from which a real master's command and environment are made.
    pub job_conf: Option<Arc<Configuration>>,
}

/// The ResourceManager's report on an application.
#[derive(Clone, Debug, PartialEq)]
pub struct ApplicationReport {
    /// The application.
    pub id: ApplicationId,
    /// Its state.
    pub state: ApplicationState,
    /// How it ended.
    pub final_status: FinalStatus,
    /// Why it waits or failed.
    pub diagnostics: Text,
    /// The current master's attempt, from 1; 0 before the first.
    pub attempt: u32,
    /// The host of the master, once it has registered.
    pub master_host: Option<Text>,
    /// From 0 to 1.
    pub progress: f32,
    /// When it was submitted.
    pub start_time: Timestamp,
    /// 0 if it has not ended.
    pub finish_time: Timestamp,
    /// Name, user, queue and tracking URL.
    pub about: Arc<JobMetadata>,
}

impl SubmissionContext {
    /// An application's type as the ResourceManager keeps it: truncated to 20 characters.
    #[cfg(feature = "serve")]
    pub(crate) fn truncate_type(given: &str) -> Text {
        given.chars().take(20).collect()
    }

    /// The job directory: the parent of the MapReduce or Spark configuration resource, if there is
    /// one.
    pub(crate) fn job_dir(&self) -> Option<Path> {
        let anchors = ["job.xml", "__spark_conf__"];
        anchors.iter().find_map(|name| self.resource(name))?.path.parent()
    }

    /// The directory of a local resource whose name ends in this application's id, as the staging
    /// directories of other launchers do.
    pub(crate) fn find_directory_named_for_id(&self) -> Option<Path> {
        let id = JobId::from(self.id).format_with_prefix("");
        let mut directories =
            self.local_resources.iter().filter_map(|resource| resource.path.parent());
        directories.find(|directory| directory.name().ends_with(&id))
    }

    /// The local resource of this name.
    pub fn resource(&self, name: &str) -> Option<&LocalResource> {
        self.local_resources.iter().find(|resource| resource.name == name)
    }
}
