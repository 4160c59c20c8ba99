//! The ResourceManager's record of one application.

use std::sync::Arc;

use bytes::Bytes;

use crate::hadoop::{
    ApplicationId, ApplicationState, IndexMap, JobMetadata, JobState, Resource, SubmissionContext,
    Text, Timestamp,
};

#[derive(Clone, Debug)]
pub(super) struct Application {
    pub(super) id: ApplicationId,
    pub(super) about: Arc<JobMetadata>,
    pub(super) submission: Arc<SubmissionContext>,
    pub(super) state: ApplicationState,
    /// Whether clients can no longer see the application, after a restart or an eviction.
    pub(super) forgotten: bool,
    pub(super) master_memory_mb: i64,
    pub(super) attempt: Attempt,
    pub(super) failed_attempts: Vec<Attempt>,
    /// The number of failed attempts that count towards the attempt limit.
    pub(super) failure_count: u32,
    /// The node of the latest master, which the next attempt avoids.
    pub(super) last_master_node: Option<usize>,
    /// The running containers other than the master's, by container number.
    pub(super) task_containers: IndexMap<u32, Container>,
    /// The usage of the containers that have been released.
    pub(super) consumed: Consumption,
    /// The identifiers of the HDFS tokens that the ResourceManager renews for the application.
    pub(super) renewed_tokens: Vec<Bytes>,
    /// Set as soon as the outcome is decided, which can be before `state` is final.
    pub(super) final_state: Option<JobState>,
    pub(super) diagnostics: Text,
    pub(super) start_time: Timestamp,
    /// When the first master was allocated a container.
    pub(super) launch_time: Option<Timestamp>,
    pub(super) finish_time: Timestamp,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Attempt {
    /// Counts from 1; 0 until the application is admitted.
    pub(super) number: u32,
    pub(super) master: MasterState,
    pub(super) start_time: Timestamp,
    /// The master's container, kept for reports after it is released.
    pub(super) container: Option<Container>,
    /// Whether the attempt was running during a restart of the ResourceManager.
    pub(super) recovered: bool,
    /// When and why the master failed.
    pub(super) failure: Option<(Timestamp, Text)>,
}

/// The state of an attempt's master, as the ResourceManager sees it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum MasterState {
    /// No master is running or requested.
    #[default]
    Absent,
    /// The master waits for activation or for a container.
    Requested,
    /// The master has a container and has not registered.
    Launched,
    Registered,
    /// The master has failed, and the ResourceManager has not yet handled the failure.
    Failed {
        counts_towards_limit: bool,
    },
}

/// A running container.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Container {
    /// Counts the containers of an attempt from 1, which is the master's.
    pub(crate) number: u32,
    pub(crate) node: usize,
    pub(crate) memory_mb: i64,
    pub(crate) priority: i32,
    pub(crate) start_time: Timestamp,
}

/// Resources multiplied by the time for which they were allocated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Consumption {
    /// Mebibyte-seconds.
    pub memory_seconds: i64,
    /// Core-seconds.
    pub vcore_seconds: i64,
}

impl Consumption {
    /// Adds the usage of `container` from its start until `now`.
    pub(super) fn add_container(self, container: Container, now: Timestamp) -> Self {
        let elapsed_ms = now.0.saturating_sub(container.start_time.0) as i64;
        Self {
            memory_seconds: (self.memory_seconds)
                .saturating_add(container.memory_mb.saturating_mul(elapsed_ms) / 1000),
            vcore_seconds: self.vcore_seconds.saturating_add(elapsed_ms / 1000),
        }
    }
}

impl Attempt {
    /// The master's container while it is allocated.
    pub(super) fn get_running_container(&self) -> Option<Container> {
        let is_running = matches!(self.master, MasterState::Launched | MasterState::Registered);
        self.container.filter(|_| is_running)
    }

    /// `diagnostics` with the prefix that Hadoop adds for a recovered attempt.
    pub(super) fn format_diagnostics(&self, diagnostics: &str) -> Text {
        let prefix = if self.recovered { "Attempt recovered after RM restart" } else { "" };
        smol_str::format_smolstr!("{prefix}{diagnostics}")
    }
}

impl Application {
    pub(super) fn new(
        submission: Arc<SubmissionContext>,
        about: Arc<JobMetadata>,
        master_memory_mb: i64,
        now: Timestamp,
    ) -> Self {
        Self {
            id: submission.id,
            about,
            submission,
            state: ApplicationState::New,
            forgotten: false,
            master_memory_mb,
            attempt: Attempt::default(),
            failed_attempts: Vec::new(),
            failure_count: 0,
            last_master_node: None,
            task_containers: IndexMap::default(),
            consumed: Consumption::default(),
            renewed_tokens: Vec::new(),
            final_state: None,
            diagnostics: Text::default(),
            start_time: now,
            launch_time: None,
            finish_time: Timestamp(0),
        }
    }

    pub(super) fn list_containers(&self) -> impl Iterator<Item = Container> {
        let master = self.attempt.get_running_container();
        master.into_iter().chain(self.task_containers.values().copied())
    }

    pub(super) fn get_used_resource(&self) -> Resource {
        let sizes = self.list_containers().map(|container| container.memory_mb);
        sizes.fold(Resource::default(), Resource::with_container)
    }

    /// The finish time that clients see: 0 until `state` is final.
    pub(super) fn get_reported_finish_time(&self) -> Timestamp {
        if self.state.is_final() { self.finish_time } else { Timestamp(0) }
    }
}
