//! The ResourceManager's state, and the life cycle of an application and its attempts.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;

use super::application::{Application, Attempt, Container, MasterState};
use super::heartbeat::{ContainerRequest, Heartbeats};
use super::node_manager::NodeManager;
use super::scheduler::Scheduler;
use crate::cluster::context::Context;
use crate::cluster::security::{Issuer, TokenManager};
use crate::cluster::setup::Setup;
use crate::cluster::timers::{ApplicationIndex, ApplicationStep, Timer};
use crate::hadoop::{
    ApplicationId, ApplicationState, Error, JobMetadata, JobState, Map, Result, Text, Timestamp,
    class,
};
use crate::trace::{Actor, EventKind};

/// The ResourceManager, or both members of an HA pair.
#[derive(Clone, Debug)]
pub(crate) struct ResourceManager {
    pub(super) setup: Arc<Setup>,
    pub(super) scheduler: Scheduler,
    /// Every application in submission order, including forgotten ones.
    pub(super) applications: Vec<Application>,
    /// The latest application with each id.
    pub(super) indices_by_id: Map<ApplicationId, ApplicationIndex>,
    /// The completed applications that are not forgotten, oldest first.
    pub(super) completed: VecDeque<ApplicationIndex>,
    /// The member of the HA pair that is active or, during an outage, was active last.
    pub(super) active_peer: usize,
    /// When the current outage began.
    pub(super) down_since: Option<Timestamp>,
    pub(super) outage_count: u32,
    /// When `active_peer` became active: the cluster timestamp of new application ids.
    pub(super) start_time: Timestamp,
    pub(super) last_sequence: u32,
    pub(super) tokens: TokenManager,
    pub(super) events: VecDeque<YarnEvent>,
}

/// A consequence, for another server, of a step of the ResourceManager.
#[derive(Clone, Debug)]
pub(crate) enum YarnEvent {
    Master(ApplicationIndex, MasterEvent),
    /// The ResourceManager no longer renews the HDFS token `identifier` for an application.
    TokenReleased {
        identifier: Bytes,
        cancel: bool,
    },
}

#[derive(Clone, Debug)]
pub(crate) enum MasterEvent {
    /// All containers of the application have been killed, including its master's.
    ContainersKilled,
    /// The ResourceManager, not the master, has decided the application's final state.
    Terminated(JobState),
    /// The application has moved to another queue.
    Moved(Arc<JobMetadata>),
}

/// A container that the scheduler has just allocated.
pub(crate) struct Allocation {
    pub(crate) application: ApplicationIndex,
    pub(crate) node: usize,
    /// The attempt number if the container is for a master; `None` if it is for a task.
    pub(crate) master_attempt: Option<u32>,
}

/// The state of one member of the HA pair.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum HaState {
    Active,
    /// `active` is the other member, unless that is down.
    Standby {
        active: Option<usize>,
    },
    Stopped,
}

/// The ResourceManager with the heartbeat data that its reports include.
#[derive(Clone, Copy)]
pub(crate) struct ResourceManagerView<'a> {
    pub(super) manager: &'a ResourceManager,
    pub(super) nodes: &'a [NodeManager],
    pub(super) heartbeats: &'a dyn Heartbeats,
    pub(super) now: Timestamp,
}

impl std::ops::Deref for ResourceManagerView<'_> {
    type Target = ResourceManager;

    fn deref(&self) -> &ResourceManager {
        self.manager
    }
}

impl ResourceManager {
    pub(in crate::cluster) fn new(setup: Arc<Setup>) -> Self {
        Self {
            scheduler: Scheduler::new(setup.clone()),
            tokens: TokenManager::new(
                Issuer::ResourceManager,
                setup.token_lifetimes[Issuer::ResourceManager as usize],
            ),
            setup,
            applications: Vec::new(),
            indices_by_id: Map::default(),
            completed: VecDeque::new(),
            active_peer: 0,
            down_since: None,
            outage_count: 0,
            start_time: Timestamp::START,
            last_sequence: 0,
            events: VecDeque::new(),
        }
    }

    pub(in crate::cluster) fn as_view<'a>(
        &'a self,
        nodes: &'a [NodeManager],
        heartbeats: &'a dyn Heartbeats,
        now: Timestamp,
    ) -> ResourceManagerView<'a> {
        ResourceManagerView { manager: self, nodes, heartbeats, now }
    }

    /// Whether either member of the HA pair is active.
    pub(crate) fn is_available(&self) -> bool {
        self.down_since.is_none()
    }

    pub(in crate::cluster) fn poll_event(&mut self) -> Option<YarnEvent> {
        self.events.pop_front()
    }

    pub(in crate::cluster) fn tokens_mut(&mut self) -> &mut TokenManager {
        &mut self.tokens
    }

    pub(in crate::cluster) fn needs_scheduling(&self) -> bool {
        self.scheduler.needs_pass()
    }

    /// Allocates the next container. The caller starts it, and repeats the call until `None`.
    pub(in crate::cluster) fn allocate_container(
        &mut self,
        nodes: &[NodeManager],
        heartbeats: &dyn Heartbeats,
        now: Timestamp,
    ) -> Option<Allocation> {
        if !self.is_available() {
            return None;
        }
        let (index, node) = self.scheduler.allocate_next(nodes, |index| {
            let application = &self.applications[index];
            let master = application.attempt.get_running_container();
            get_container_request(application, index, heartbeats)
                .filter(|_| master.is_none_or(|master| nodes[master.node].is_responsive()))
        })?;
        let application = &mut self.applications[index];
        let attempt = &mut application.attempt;
        let master_attempt = (attempt.master == MasterState::Requested).then_some(attempt.number);
        if master_attempt.is_some() {
            let memory_mb = application.master_memory_mb;
            attempt.master = MasterState::Launched;
            attempt.container =
                Some(Container { number: 1, node, memory_mb, priority: 0, start_time: now });
            application.last_master_node = Some(node);
            application.launch_time.get_or_insert(now);
        }
        Some(Allocation { application: index, node, master_attempt })
    }

    /// Removes a node from the cluster after its heartbeat has expired, or adds it again.
    pub(in crate::cluster) fn set_node_lost(&mut self, node: usize, lost: bool) {
        self.scheduler.set_node_lost(node, lost);
    }

    /// `None` if the id was never submitted or its application is forgotten.
    pub(super) fn find_application(&self, id: ApplicationId) -> Option<ApplicationIndex> {
        self.indices_by_id.get(&id).copied().filter(|index| !self.applications[*index].forgotten)
    }

    pub(super) fn require_application(&self, id: ApplicationId) -> Result<ApplicationIndex> {
        self.find_application(id).ok_or_else(|| {
            let message = format!(
                "Application with id '{id}' doesn't exist in RM. Please check that the job \
                 submission was successful."
            );
            Error::new(class::APPLICATION_NOT_FOUND, message)
        })
    }

    pub(super) fn set_state(
        &mut self,
        index: ApplicationIndex,
        state: ApplicationState,
        context: &mut Context,
    ) {
        let application = &mut self.applications[index];
        application.state = state;
        context.record(Actor::Cluster, EventKind::Application(application.id.into(), state));
    }

    pub(super) fn start_attempt(&mut self, index: ApplicationIndex, context: &mut Context) {
        let application = &mut self.applications[index];
        application.attempt = Attempt {
            number: application.attempt.number + 1,
            master: MasterState::Requested,
            start_time: context.now,
            ..Attempt::default()
        };
        self.scheduler.add_attempt(index);
        if application.state != ApplicationState::Accepted {
            self.set_state(index, ApplicationState::Accepted, context);
        }
    }

    pub(super) fn release_container(
        &mut self,
        index: ApplicationIndex,
        container: Container,
        now: Timestamp,
    ) {
        let consumed = &mut self.applications[index].consumed;
        *consumed = consumed.add_container(container, now);
        self.scheduler.release_memory(index, container.node, container.memory_mb);
    }

    /// Kills all containers of the current attempt and cancels its requests.
    pub(super) fn stop_attempt(&mut self, index: ApplicationIndex, now: Timestamp) {
        while let Some((_, container)) = self.applications[index].task_containers.pop() {
            self.release_container(index, container, now);
        }
        self.scheduler.remove_attempt(index);
        if let Some(container) = self.applications[index].attempt.get_running_container() {
            self.release_container(index, container, now);
        }
        self.applications[index].attempt.master = MasterState::Absent;
        self.events.push_back(YarnEvent::Master(index, MasterEvent::ContainersKilled));
    }

    /// Stops the current attempt, and schedules the decision whether to start another.
    pub(super) fn fail_current_attempt(
        &mut self,
        index: ApplicationIndex,
        diagnostics: &str,
        counts_towards_limit: bool,
        context: &mut Context,
    ) {
        self.stop_attempt(index, context.now);
        let application = &mut self.applications[index];
        application.diagnostics = application.attempt.format_diagnostics(diagnostics);
        application.attempt.master = MasterState::Failed { counts_towards_limit };
        application.attempt.failure = Some((context.now, application.diagnostics.clone()));
        application.failed_attempts.push(application.attempt.clone());
        let timer = Timer::Application(index, ApplicationStep::HandleMasterFailure);
        context.schedule_timer(Duration::ZERO, timer);
    }

    /// Starts another attempt, or fails the application if it has reached its attempt limit.
    pub(in crate::cluster) fn handle_master_failure(
        &mut self,
        index: ApplicationIndex,
        context: &mut Context,
    ) {
        let application = &mut self.applications[index];
        let MasterState::Failed { counts_towards_limit } = application.attempt.master else {
            return;
        };
        application.failure_count += u32::from(counts_towards_limit);
        let global_limit = self.setup.global_max_master_attempts;
        let limit = match application.submission.max_attempts {
            0 => self.setup.max_master_attempts,
            requested => requested,
        }
        .min(global_limit);
        if application.failure_count < limit {
            return self.start_attempt(index, context);
        }
        let limits = match limit == global_limit {
            true => String::new(),
            false => format!(" (global limit ={global_limit}; local limit is ={limit})"),
        };
        let diagnostics = format!(
            "Application {} failed {limit} times{limits} due to {}. Failing the application.",
            application.id, application.diagnostics
        );
        self.terminate_application(index, ApplicationState::Failed, diagnostics, context);
    }

    /// Ends an application as FAILED or KILLED. Its master does no clean-up.
    pub(super) fn terminate_application(
        &mut self,
        index: ApplicationIndex,
        state: ApplicationState,
        diagnostics: String,
        context: &mut Context,
    ) {
        let final_state =
            if state == ApplicationState::Killed { JobState::Killed } else { JobState::Failed };
        self.applications[index].diagnostics = diagnostics.into();
        self.abort_job(index, final_state, context);
        self.complete_application(index, state, context);
    }

    /// Stops the current attempt, and sets `final_state` unless the master has reported one.
    pub(super) fn abort_job(
        &mut self,
        index: ApplicationIndex,
        final_state: JobState,
        context: &mut Context,
    ) {
        self.stop_attempt(index, context.now);
        let application = &mut self.applications[index];
        if application.final_state.is_none() {
            (application.final_state, application.finish_time) = (Some(final_state), context.now);
            context.record(Actor::Cluster, EventKind::Job(application.id.into(), final_state));
            self.events.push_back(YarnEvent::Master(index, MasterEvent::Terminated(final_state)));
        }
    }

    /// Makes reports show that the master has unregistered.
    pub(in crate::cluster) fn finish_application(
        &mut self,
        index: ApplicationIndex,
        context: &mut Context,
    ) {
        if !self.applications[index].forgotten {
            self.complete_application(index, ApplicationState::Finished, context);
        }
    }

    fn complete_application(
        &mut self,
        index: ApplicationIndex,
        state: ApplicationState,
        context: &mut Context,
    ) {
        self.set_state(index, state, context);
        let cancel_tokens = self.applications[index].submission.cancel_tokens_when_complete;
        self.release_queue_slot_and_tokens(index, cancel_tokens);
        self.completed.push_back(index);
        if self.completed.len() > self.setup.max_completed_applications
            && let Some(oldest) = self.completed.pop_front()
        {
            self.forget_application(oldest, context);
        }
    }

    pub(super) fn release_queue_slot_and_tokens(&mut self, index: ApplicationIndex, cancel: bool) {
        self.scheduler.remove_application(index);
        let tokens = self.applications[index].renewed_tokens.drain(..);
        self.events
            .extend(tokens.map(|identifier| YarnEvent::TokenReleased { identifier, cancel }));
    }

    pub(super) fn forget_application(&mut self, index: ApplicationIndex, context: &mut Context) {
        let application = &mut self.applications[index];
        application.forgotten = true;
        context.record(Actor::Cluster, EventKind::Forgotten(application.id.into()));
    }

    /// The diagnostics of an accepted application whose master has not registered.
    pub(super) fn describe_accepted_application(&self, index: ApplicationIndex) -> Text {
        match (self.applications[index].attempt.master, self.scheduler.get_application(index)) {
            (MasterState::Requested, Some(scheduled)) => {
                self.scheduler.describe_pending_master(scheduled)
            }
            _ => Text::new_static(
                "AM container is launched, waiting for AM container to Register with RM",
            ),
        }
    }
}

/// The request for the application's master or, once that has registered, the master's request.
pub(super) fn get_container_request<'a>(
    application: &Application,
    index: ApplicationIndex,
    heartbeats: &'a dyn Heartbeats,
) -> Option<ContainerRequest<'a>> {
    match application.attempt.master {
        MasterState::Requested => Some(ContainerRequest {
            container_count: 1,
            priority: 0,
            memory_mb: application.master_memory_mb,
            preferred_hosts: &[],
            avoided_node: application.last_master_node,
        }),
        MasterState::Registered => heartbeats.get_container_request(index),
        _ => None,
    }
}
