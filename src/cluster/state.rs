//! The cluster's servers, and the routing of timers and events between them.

use std::sync::Arc;

use super::addresses::format_tracking_url;
use super::context::Context;
use super::fault_state::FaultState;
use super::file_client::FileSystems;
use super::hdfs::namespace::Namespace;
use super::hdfs::{NameNode, Servers};
use super::mapreduce::{
    AppMaster, Behavior, HistoryServer, JobCommand, JobEndpoint, JobSubmission, MasterContext,
    MasterRegistry,
};
use super::security::{Caller, Identity, Issuer};
use super::setup::Setup;
use super::timers::{ApplicationStep, MasterIndex, Timer};
use super::yarn::{Allocation, MasterService, NodeManager, ResourceManager, YarnEvent};
use crate::hadoop::{
    ApplicationId, Credentials, Error, JobId, JobMetadata, Path, Result, SubmissionContext, Text,
    Timestamp,
};
use crate::trace::{Actor, ClientId, EventKind};

/// The state that every run of a scenario starts from.
#[derive(Clone, Debug)]
pub(crate) struct InitialState {
    pub(crate) setup: Arc<Setup>,
    pub(crate) hdfs: Namespace,
    pub(crate) local: Namespace,
    /// The name of each client's job.
    pub(crate) job_names: Arc<[Text]>,
    /// The program that each client belongs to.
    pub(crate) programs: Arc<[u32]>,
}

/// A simulated cluster: HDFS, YARN, the application masters and the history server.
#[derive(Clone, Debug)]
pub struct Cluster {
    pub(super) context: Context,
    pub(super) setup: Arc<Setup>,
    pub(super) faults: FaultState,
    pub(super) file_systems: FileSystems,
    pub(super) resource_manager: ResourceManager,
    pub(super) nodes: Vec<NodeManager>,
    pub(super) masters: MasterRegistry,
    pub(super) history_server: HistoryServer,
    /// When the latest timer fired.
    pub(super) last_event_time: Timestamp,
}

impl Cluster {
    pub(crate) fn new(initial: &InitialState, seed: u64) -> Self {
        let setup = initial.setup.clone();
        let token_lifetime = |issuer: Issuer| setup.token_lifetimes[issuer as usize];
        let namenode = NameNode::new(
            initial.hdfs.clone(),
            setup.node_names.clone(),
            token_lifetime(Issuer::NameNode),
            setup.tokens,
            setup.namenode_clock,
        );
        let create_node = |clock: &i64| NodeManager::new(*clock, setup.container_token_lifetime);
        Self {
            context: Context::new(seed, initial.job_names.clone()),
            faults: FaultState::new(initial.programs.clone()),
            file_systems: FileSystems {
                namenode,
                local_disk: initial.local.clone(),
                change_count: 0,
            },
            resource_manager: ResourceManager::new(setup.clone()),
            nodes: setup.node_clocks.iter().map(create_node).collect(),
            masters: MasterRegistry::default(),
            history_server: HistoryServer::new(
                setup.history_delay,
                token_lifetime(Issuer::History),
            ),
            last_event_time: Timestamp::START,
            setup,
        }
    }

    /// Advances the time to `time`, and runs every timer and fault that is due by then.
    #[inline]
    pub(crate) fn advance(&mut self, time: Timestamp) {
        let is_due = |next: Option<Timestamp>| next.is_some_and(|due| due <= time);
        if is_due(self.context.timers.next_at()) || is_due(self.faults.next_at()) {
            self.run_due_events(time);
        }
        self.context.now = self.context.now.max(time);
        if self.file_systems.namenode.is_lease_check_due(self.context.now) {
            self.check_leases();
        }
    }

    fn run_due_events(&mut self, time: Timestamp) {
        while let Some(due) = self.due_at().filter(|due| *due <= time && !self.is_over_budget()) {
            self.context.now = self.context.now.max(due);
            if self.faults.next_at() == Some(due) {
                self.apply_scheduled_fault();
            } else if let Some(timer) = self.context.timers.pop() {
                self.last_event_time = self.context.now;
                self.route_timer(timer);
            }
            self.run_scheduler_and_pending_faults();
        }
    }

    /// Advances the time until no timer remains.
    pub(crate) fn drain(&mut self) {
        while let Some(next) = self.next_event_at() {
            self.advance(next);
        }
    }

    /// Runs `step`, and extends every HDFS lease by the time that it advances.
    pub(crate) fn run_with_lease_extension(&mut self, step: impl FnOnce(&mut Self)) {
        let start = self.context.now;
        step(self);
        self.file_systems.namenode.postpone_leases(self.context.now - start);
    }

    /// Runs the lease monitor for in-process clients. A served cluster expires leases itself,
    /// because it skips time that its clients do not observe.
    pub(super) fn check_leases(&mut self) {
        if self.faults.has_in_process_programs {
            let is_running = |holder| self.faults.is_lease_holder_running(holder);
            self.file_systems.namenode.check_leases(self.context.now, is_running);
        }
    }

    /// Starts the containers and applies the faults that the last step has made possible.
    #[inline]
    pub(super) fn run_scheduler_and_pending_faults(&mut self) {
        if self.resource_manager.needs_scheduling() {
            self.start_containers();
        }
        while (self.context.faults.has_triggered() || !self.faults.deferred.is_empty())
            && self.apply_pending_fault()
        {
            self.start_containers();
        }
    }

    fn start_containers(&mut self) {
        while let Some(Allocation { application, node, master_attempt }) =
            self.resource_manager.allocate_container(&self.nodes, &self.masters, self.context.now)
        {
            let index = self.masters.get_master_index(application);
            self.with_master(index, |master, cx| match master_attempt {
                Some(attempt) => master.launch(attempt, node, cx),
                None => master.launch_task(node, cx),
            });
        }
    }

    pub(super) fn route_timer(&mut self, timer: Timer) {
        match timer {
            Timer::Application(..) if !self.resource_manager.is_available() => {
                self.context.timers.defer(timer);
            }
            Timer::Application(index, step) => {
                let Self { resource_manager: manager, context, file_systems, .. } = self;
                match step {
                    ApplicationStep::Admit => {
                        let (namenode, now) = (&mut file_systems.namenode, context.now);
                        let start_renewal = |token: &_| namenode.hold_token(token, now);
                        manager.admit_application(index, start_renewal, context);
                    }
                    ApplicationStep::HandleMasterFailure => {
                        manager.handle_master_failure(index, context);
                    }
                    ApplicationStep::Finish => manager.finish_application(index, context),
                }
                self.route_yarn_events();
            }
            Timer::Master(id, step) if self.masters[id.index].id() == id => {
                self.with_master(id.index, |master, cx| master.handle_step(step, cx));
            }
            Timer::Master(..) => {}
            Timer::Recover(recovery) => self.recover(recovery),
        }
    }

    fn route_yarn_events(&mut self) {
        let (masters, now) = (&mut self.masters, self.context.now);
        while let Some(event) = self.resource_manager.poll_event() {
            match event {
                YarnEvent::Master(application, event) => {
                    let index = masters.get_master_index(application);
                    masters.update_master(index, |master| master.handle_event(event, now));
                }
                YarnEvent::TokenReleased { identifier, cancel } => {
                    self.file_systems.namenode.release_token(&identifier, cancel, now);
                }
            }
        }
    }

    /// Runs `step` on the ResourceManager, then routes the events that it has emitted.
    pub(super) fn with_resource_manager<T>(
        &mut self,
        step: impl FnOnce(&mut ResourceManager, &mut Context) -> T,
    ) -> T {
        let result = step(&mut self.resource_manager, &mut self.context);
        self.route_yarn_events();
        result
    }

    /// Runs `step` on a master, then routes the events that its calls have caused.
    pub(super) fn with_master<T>(
        &mut self,
        index: MasterIndex,
        step: impl FnOnce(&mut AppMaster, &mut MasterContext<'_>) -> T,
    ) -> T {
        let application = self.masters[index].submission().application_index();
        let mut cx = MasterContext {
            context: &mut self.context,
            setup: &self.setup,
            yarn: application.map(|index| MasterService::new(&mut self.resource_manager, index)),
            nodes: &self.nodes,
            file_systems: &mut self.file_systems,
            history_server: &mut self.history_server,
        };
        let result = self.masters.update_master(index, |master| step(master, &mut cx));
        self.route_yarn_events();
        result
    }

    /// Submits an application to the ResourceManager, and creates its master. A known id is ignored.
    pub(crate) fn submit_application(
        &mut self,
        client: ClientId,
        caller: &Caller,
        submitted: &Arc<SubmissionContext>,
        behavior: &Arc<Behavior>,
    ) -> Result<()> {
        let Self { resource_manager, masters, file_systems, context, setup, .. } = self;
        let Some((index, about)) =
            resource_manager.create_application(submitted, caller, context)?
        else {
            return Ok(());
        };
        let credentials = &submitted.credentials;
        let submission = JobSubmission {
            id: submitted.id.into(),
            client,
            behavior: behavior.clone(),
            identity: setup.identity(&caller.user, credentials, masters.get_next_lease_holder()),
            application: Some((index, submitted.clone())),
            directory: submitted.job_dir().map(|directory| file_systems.qualify(&directory)),
        };
        masters.add_master(submission, about, credentials.clone(), file_systems, context);
        resource_manager.start_application(index, context);
        Ok(())
    }

    /// Sends a command of `caller` on the job `id` to `endpoint`.
    pub(crate) fn execute_job_command(
        &mut self,
        endpoint: JobEndpoint,
        id: JobId,
        command: JobCommand,
        caller: &Identity,
    ) -> Result<()> {
        if endpoint == JobEndpoint::History {
            self.history_server.check_reachable()?;
            return Err(Error::io("Invalid operation on completed job"));
        }
        let index = self.require_job(endpoint, id)?.master().id().index;
        self.with_master(index, |master, cx| {
            master.execute_command(command, &caller.caller.user, cx)
        })
    }

    pub(crate) fn create_application_id(&mut self) -> ApplicationId {
        self.resource_manager.create_application_id()
    }

    pub(crate) fn create_local_job_id(&mut self) -> JobId {
        self.masters.create_local_job_id()
    }

    /// Starts a job in the process of `client`. A known id is ignored.
    pub(crate) fn submit_local_job(
        &mut self,
        (client, identity): (ClientId, &Identity),
        (id, directory, name): (JobId, &Path, Text),
        credentials: &Credentials,
        behavior: &Arc<Behavior>,
    ) {
        if self.has_job(id) {
            return;
        }
        let Self { masters, file_systems, context, .. } = self;
        let (user, tracking_url) = (identity.caller.user.clone(), format_tracking_url(id));
        let about = Arc::new(JobMetadata { name, user, queue: "default".into(), tracking_url });
        let submission = JobSubmission {
            id,
            client,
            behavior: behavior.clone(),
            identity: identity.clone(),
            application: None,
            directory: Some(file_systems.qualify(directory)),
        };
        let index =
            masters.add_master(submission, about, credentials.clone(), file_systems, context);
        self.with_master(index, AppMaster::launch_locally);
    }

    pub(crate) fn namenode_mut(&mut self) -> &mut NameNode {
        &mut self.file_systems.namenode
    }

    pub(crate) fn file_servers(&mut self) -> Servers<'_> {
        self.file_systems.as_servers(&mut self.context)
    }

    /// Appends an event to the trace at the current time, and returns its index.
    pub(crate) fn record(&mut self, actor: Actor, kind: EventKind) -> usize {
        self.context.record(actor, kind)
    }
}
