//! The ResourceManager's reports on applications, attempts and containers.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::application::{Application, Attempt, Consumption, Container, MasterState};
use super::cluster_reports::Load;
use super::resource_manager::{ResourceManager, ResourceManagerView, get_container_request};
use crate::cluster::queue_tree::is_within;
use crate::cluster::timers::ApplicationIndex;
use crate::hadoop::{
    ApplicationId, ApplicationReport, ApplicationState, Error, FinalStatus, JobState, Resource,
    Result, SubmissionContext, Text, Timestamp, class,
};

/// An application's report, with its submission and its resource usage.
#[derive(Clone, Debug)]
pub struct ApplicationDetails {
    /// The application's state.
    pub report: ApplicationReport,
    /// The submission, with the current priority.
    pub context: Arc<SubmissionContext>,
    /// When the first master was allocated a container; 0 before that.
    pub launch_time: Timestamp,
    /// The resources of the running containers. Each container counts as one core.
    pub used: Resource,
    /// `used` as a fraction of the cluster's memory.
    pub cluster_share: f32,
    /// `used` as a fraction of the queue's guaranteed memory; can exceed 1.
    pub queue_share: f32,
    /// The usage of all containers so far.
    pub consumed: Consumption,
    pub(crate) load: Load,
    pub(crate) request: Option<PendingRequest>,
}

impl ApplicationDetails {
    /// Whether the scheduler has a current attempt of the application.
    pub(crate) fn is_scheduled(&self) -> bool {
        self.report.attempt > 0 && !self.report.state.is_final()
    }

    /// Whether the application ended before its first attempt.
    pub(crate) fn is_rejected(&self) -> bool {
        self.report.attempt == 0 && self.report.state.is_final()
    }
}

/// The containers that an application has requested and not yet been allocated.
#[derive(Clone, Debug)]
pub(crate) struct PendingRequest {
    pub(crate) container_count: usize,
    pub(crate) memory_mb: i64,
    pub(crate) priority: i32,
}

/// Selects applications. An empty list or `None` matches every application.
#[derive(Clone, Debug, Default)]
pub(crate) struct ApplicationFilter {
    /// Compared case-insensitively.
    pub(crate) types: Vec<Text>,
    pub(crate) states: Vec<ApplicationState>,
    pub(crate) users: Vec<Text>,
    /// Queue paths or short names.
    pub(crate) queues: Vec<Text>,
    /// Compared case-insensitively.
    pub(crate) tags: Vec<Text>,
    pub(crate) name: Option<Text>,
    pub(crate) started: Option<RangeInclusive<Timestamp>>,
    /// An application that has not ended has the finish time 0.
    pub(crate) finished: Option<RangeInclusive<Timestamp>>,
    /// The maximum number of results.
    pub(crate) limit: Option<usize>,
}

/// The state of an application attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "UPPERCASE")]
pub(crate) enum AttemptState {
    /// The master waits for a container.
    Scheduled,
    /// The master has a container and has not registered.
    Launched,
    Running,
    /// The master has unregistered.
    Finished,
    Failed,
    Killed,
}

/// An application attempt.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct AttemptReport {
    /// Counts from 1.
    pub(crate) number: u32,
    pub(crate) state: AttemptState,
    /// The node of the master's container.
    pub(crate) node: Option<Text>,
    pub(crate) diagnostics: Text,
    pub(crate) start_time: Timestamp,
    /// 0 if the attempt has not ended.
    pub(crate) finish_time: Timestamp,
}

/// A running container.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ContainerReport {
    /// Counts the containers of an attempt from 1, which is the master's.
    pub(crate) number: u32,
    pub(crate) node: Text,
    pub(crate) resource: Resource,
    pub(crate) priority: i32,
    pub(crate) start_time: Timestamp,
}

impl ResourceManagerView<'_> {
    pub(crate) fn get_application_report(&self, id: ApplicationId) -> Result<ApplicationReport> {
        Ok(self.build_report(self.require_application(id)?))
    }

    fn build_report(&self, index: ApplicationIndex) -> ApplicationReport {
        let application = &self.applications[index];
        let (state, has_ended) = (application.state, application.state.is_final());
        let has_master = matches!(state, ApplicationState::Running | ApplicationState::Finished);
        ApplicationReport {
            id: application.id,
            state,
            final_status: match application.final_state.filter(|_| has_ended) {
                Some(JobState::Succeeded) => FinalStatus::Succeeded,
                Some(JobState::Killed) => FinalStatus::Killed,
                Some(_) => FinalStatus::Failed,
                None => FinalStatus::Undefined,
            },
            diagnostics: match state {
                ApplicationState::Accepted => self.describe_accepted_application(index),
                ApplicationState::Finished => {
                    application.attempt.format_diagnostics(&application.diagnostics)
                }
                _ if has_ended => application.diagnostics.clone(),
                _ => Text::default(),
            },
            attempt: application.attempt.number,
            master_host: (application.last_master_node.filter(|_| has_master))
                .map(|node| self.setup.node_names[node].clone()),
            progress: match state {
                ApplicationState::Finished => 1.0,
                _ if has_master || has_ended => self.heartbeats.get_progress(index, self.now),
                _ => 0.0,
            },
            start_time: application.start_time,
            finish_time: application.get_reported_finish_time(),
            about: application.about.clone(),
        }
    }

    pub(crate) fn get_application_details(&self, id: ApplicationId) -> Result<ApplicationDetails> {
        Ok(self.build_details(self.require_application(id)?))
    }

    fn build_details(&self, index: ApplicationIndex) -> ApplicationDetails {
        let application = &self.applications[index];
        let used = application.get_used_resource();
        let share_of = |capacity: f64| match self.scheduler.total_mb as f64 * capacity {
            0.0 => 0.0,
            capacity_mb => (used.memory_mb as f64 / capacity_mb) as f32,
        };
        let queue = self.scheduler.get_application(index).map(|scheduled| scheduled.queue);
        ApplicationDetails {
            report: self.build_report(index),
            context: application.submission.clone(),
            launch_time: application.launch_time.unwrap_or(Timestamp(0)),
            used,
            load: self.sum_load([index]),
            request: get_container_request(application, index, self.heartbeats).map(|it| {
                PendingRequest {
                    container_count: it.container_count,
                    memory_mb: it.memory_mb,
                    priority: it.priority,
                }
            }),
            cluster_share: share_of(1.0),
            queue_share: share_of(queue.map_or(0.0, |queue| self.setup.queues[queue].capacity)),
            consumed: (application.list_containers())
                .fold(application.consumed, |sum, container| {
                    sum.add_container(container, self.now)
                }),
        }
    }

    /// The known applications that match `filter`, oldest first.
    pub(crate) fn list_applications(&self, filter: &ApplicationFilter) -> Vec<ApplicationDetails> {
        (0..self.applications.len())
            .filter(|index| self.matches_filter(&self.applications[*index], filter))
            .map(|index| self.build_details(index))
            .take(filter.limit.unwrap_or(usize::MAX))
            .collect()
    }

    fn matches_filter(&self, application: &Application, filter: &ApplicationFilter) -> bool {
        fn matches_any<T>(values: &[T], is_match: impl FnMut(&T) -> bool) -> bool {
            values.is_empty() || values.iter().any(is_match)
        }
        let Application { about, state, submission, start_time, .. } = application;
        let finish_time = application.get_reported_finish_time();
        // A parent queue matches the running applications of its leaves, but not the completed ones.
        let is_in_queue = |name: &Text| match self.setup.queues.resolve_path(name) {
            Some(path) if !state.is_final() => is_within(&about.queue, path),
            path => about.queue == path.unwrap_or(name),
        };
        let has_tag = |tag: &Text| submission.tags.iter().any(|own| own.eq_ignore_ascii_case(tag));
        !application.forgotten
            && matches_any(&filter.types, |it| {
                it.eq_ignore_ascii_case(&submission.application_type)
            })
            && matches_any(&filter.states, |expected| expected == state)
            && matches_any(&filter.users, |user| *user == about.user)
            && matches_any(&filter.queues, is_in_queue)
            && matches_any(&filter.tags, has_tag)
            && filter.name.as_ref().is_none_or(|name| *name == about.name)
            && filter.started.as_ref().is_none_or(|range| range.contains(start_time))
            && filter.finished.as_ref().is_none_or(|range| range.contains(&finish_time))
    }
}

impl ResourceManager {
    /// The attempts of an application, oldest first.
    pub(crate) fn list_attempts(&self, id: ApplicationId) -> Result<Vec<AttemptReport>> {
        Ok(self.build_attempt_reports(self.require_application(id)?))
    }

    pub(crate) fn get_attempt_report(
        &self,
        id: ApplicationId,
        number: u32,
    ) -> Result<AttemptReport> {
        self.list_attempts(id)?.into_iter().find(|attempt| attempt.number == number).ok_or_else(
            || {
                let message = format!(
                    "ApplicationAttempt with id '{}' doesn't exist in RM.",
                    id.attempt(number)
                );
                Error::new(class::ATTEMPT_NOT_FOUND, message)
            },
        )
    }

    /// Like [`list_attempts`](Self::list_attempts), but also for a forgotten application.
    pub(in crate::cluster) fn build_attempt_reports(
        &self,
        index: ApplicationIndex,
    ) -> Vec<AttemptReport> {
        let Application { attempt, failed_attempts, .. } = &self.applications[index];
        let current = (attempt.number > 0 && attempt.failure.is_none()).then_some(attempt);
        let attempts = failed_attempts.iter().chain(current);
        attempts.map(|attempt| self.build_attempt_report(index, attempt)).collect()
    }

    fn build_attempt_report(&self, index: ApplicationIndex, attempt: &Attempt) -> AttemptReport {
        let application = &self.applications[index];
        let ended = |state| (state, application.finish_time, application.diagnostics.clone());
        let pending = |state| (state, Timestamp(0), self.describe_accepted_application(index));
        let (state, finish_time, diagnostics) = match (&attempt.failure, application.state) {
            (Some((time, diagnostics)), _) => (AttemptState::Failed, *time, diagnostics.clone()),
            (None, ApplicationState::Finished) => ended(AttemptState::Finished),
            (None, ApplicationState::Killed) => ended(AttemptState::Killed),
            (None, ApplicationState::Failed) => ended(AttemptState::Failed),
            (None, _) => match attempt.master {
                MasterState::Requested => pending(AttemptState::Scheduled),
                MasterState::Launched => pending(AttemptState::Launched),
                _ => (AttemptState::Running, Timestamp(0), Text::default()),
            },
        };
        AttemptReport {
            number: attempt.number,
            state,
            node: attempt.container.map(|master| self.setup.node_names[master.node].clone()),
            diagnostics,
            start_time: attempt.start_time,
            finish_time,
        }
    }

    /// The running containers of attempt `attempt`, ordered by number.
    pub(crate) fn list_containers(
        &self,
        id: ApplicationId,
        attempt: u32,
    ) -> Result<Vec<ContainerReport>> {
        self.get_attempt_report(id, attempt)?;
        let application = &self.applications[self.require_application(id)?];
        let mut reports: Vec<_> = (application.list_containers())
            .filter(|_| application.attempt.number == attempt)
            .map(|Container { number, node, memory_mb, priority, start_time }| ContainerReport {
                priority,
                number,
                node: self.setup.node_names[node].clone(),
                resource: Resource::default().with_container(memory_mb),
                start_time,
            })
            .collect();
        reports.sort_by_key(|report| report.number);
        Ok(reports)
    }

    /// The state and the current attempt number of an application, even a forgotten one.
    pub(in crate::cluster) fn get_state(&self, index: ApplicationIndex) -> (ApplicationState, u32) {
        let application = &self.applications[index];
        (application.state, application.attempt.number)
    }

    /// The submission of an application, even a forgotten one, with its current priority.
    pub(in crate::cluster) fn get_submission(
        &self,
        index: ApplicationIndex,
    ) -> &Arc<SubmissionContext> {
        &self.applications[index].submission
    }
}
