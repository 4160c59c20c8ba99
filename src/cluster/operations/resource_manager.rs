//! The requests that a ResourceManager handles.

use std::sync::Arc;

use super::envelope::{Server, requests};
use crate::cluster::{
    ApplicationDetails, ApplicationFilter, AttemptReport, Behavior, CLIENT_ADDRESS, Cluster,
    ClusterMetrics, ContainerReport, HaState, Identity, NodeReport, QueuePermissions, QueueReport,
    Setup,
};
use crate::fault::Reply;
use crate::hadoop::{
    ApplicationId, ApplicationReport, ApplicationState, Error, Reason, Resource, Result,
    SubmissionContext, Text, Timestamp, class,
};
use crate::trace::{Call, ClientId};

/// The index of a ResourceManager: 0, or 1 for the second of an HA pair.
#[derive(Clone, Copy)]
pub(crate) struct Peer(pub(crate) usize);

impl Server for Peer {
    fn check_available(self, cluster: &Cluster, caller: &Identity) -> Result<()> {
        let manager = cluster.resource_manager();
        let result = manager.check_reachable(self.0).and_then(|()| caller.authorize());
        result.map_err(|error| match manager.get_ha_state(self.0) {
            HaState::Active => error,
            HaState::Standby { active } => error.with_reason(Reason::Standby { active }),
            HaState::Stopped => error.with_reason(Reason::Stopped),
        })
    }
}

/// The API that received a request. The REST API first reads the application, and does nothing if
/// that is already as requested.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Api {
    Rpc,
    Rest,
}

requests! {
    |cluster, peer: Peer, caller|

    /// Allocates an application id.
    GetNewApplication -> NewApplication, traced as Call::RmNewApplication => {
        let id = cluster.create_application_id();
        Ok(NewApplication { id, max_allocation: cluster.resource_manager().get_max_allocation() })
    }

    /// Submits an application of `client`. A repeated id changes nothing.
    SubmitApplication { client: ClientId, context: Arc<SubmissionContext>, behavior: Arc<Behavior> }
    -> (), traced as Call::RmSubmit, for context.id => {
        cluster.submit_application(client, &caller.caller, &context, &behavior)
    }

    /// Gets the part of [`GetApplication`]'s reply that a job client uses.
    GetApplicationReport { id: ApplicationId } -> ApplicationReport,
    traced as Call::RmReport, for *id => {
        cluster.resource_manager().get_application_report(id)
    }

    GetApplication { id: ApplicationId } -> ApplicationView, traced as Call::RmReport, for *id => {
        Ok(ApplicationView::new(cluster, cluster.get_application_details(id)?))
    }

    ListApplications { filter: ApplicationFilter } -> Vec<ApplicationView>,
    traced as Call::RmList => {
        Ok(list_applications(cluster, &filter))
    }

    /// Kills an application, and appends `diagnostics` to its own.
    KillApplication { id: ApplicationId, diagnostics: Text, api: Api } -> KillStatus,
    traced as Call::RmKill, for *id => {
        let address = (api == Api::Rpc).then_some(CLIENT_ADDRESS);
        let had_ended = (api == Api::Rest
            && cluster.resource_manager().get_application_report(id)?.state == ApplicationState::Killed)
            || cluster.with_resource_manager(|manager, context| {
                manager.kill_application(id, &caller.caller, address, &diagnostics, context)
            })?;
        Ok(match cluster.resource_manager().get_application_report(id).map(|report| report.state) {
            Ok(state) if had_ended => KillStatus::Complete(state),
            Ok(state) if !state.is_final() => KillStatus::Ignored(state),
            _ => KillStatus::Killing,
        })
    }

    /// Moves an application to `queue`, and returns that queue's path.
    MoveApplication { id: ApplicationId, queue: Text, api: Api } -> Text,
    traced as Call::RmMove, for *id => {
        if api == Api::Rest && cluster.resource_manager().get_application_report(id)?.about.queue == queue {
            return Ok(queue);
        }
        cluster.with_resource_manager(|it, _| it.move_application(id, &queue, &caller.caller))
    }

    /// Requests `priority`, and returns the priority that the application then has.
    SetPriority { id: ApplicationId, priority: i32 } -> i32,
    traced as Call::RmSetPriority, for *id => {
        cluster.with_resource_manager(|it, _| it.set_priority(id, priority, &caller.caller))
    }

    /// Gets the attempt with `number`, or all attempts.
    GetAttempts { id: ApplicationId, number: Option<u32> } -> Listing<AttemptReport>,
    traced as Call::RmAttempts, for *id => {
        Listing::new(cluster, id, match number {
            Some(number) => vec![cluster.resource_manager().get_attempt_report(id, number)?],
            None => cluster.resource_manager().list_attempts(id)?,
        })
    }

    FailAttempt { id: ApplicationId, number: u32 } -> (),
    traced as Call::RmFailAttempt, for *id => {
        cluster.with_resource_manager(|manager, context| {
            manager.fail_attempt(id, number, &caller.caller, context)
        })
    }

    /// Gets the running container of `attempt` with `number`, or all its running containers.
    GetContainers { id: ApplicationId, attempt: u32, number: Option<u64> }
    -> Listing<ContainerReport>, traced as Call::RmContainers, for *id => {
        let mut containers = cluster.resource_manager().list_containers(id, attempt)?;
        containers.retain(|it| number.is_none_or(|number| number == u64::from(it.number)));
        if let Some(number) = number.filter(|_| containers.is_empty()) {
            let name = id.container(attempt, number);
            let message = format!("Container with id '{name}' doesn't exist in RM.");
            return Err(Error::new(class::CONTAINER_NOT_FOUND, message));
        }
        Listing::new(cluster, id, containers)
    }

    GetMetrics -> ClusterMetrics, traced as Call::RmMetrics => { Ok(cluster.resource_manager().get_metrics()) }

    GetNodes -> Vec<NodeReport>, traced as Call::RmNodes => { Ok(cluster.resource_manager().list_nodes()) }

    /// Gets the queue with this path or name, if there is one.
    GetQueue { name: Text, with_applications: bool } -> Option<QueueView>,
    traced as Call::RmQueues => {
        let Some(queue) = cluster.resource_manager().get_queue_report(&name) else { return Ok(None) };
        let list_live_applications = || {
            let states = vec![ApplicationState::Accepted, ApplicationState::Running];
            let queues = vec![queue.path.clone()];
            list_applications(cluster, &ApplicationFilter { states, queues, ..Default::default() })
        };
        Ok(Some(QueueView {
            parent: queue.path.rsplit_once('.').and_then(|(path, _)| cluster.resource_manager().get_queue_report(path)),
            applications: with_applications.then(list_live_applications).unwrap_or_default(),
            cluster_total: cluster.resource_manager().get_metrics().total,
            max_allocation: cluster.resource_manager().get_max_allocation(),
            now: cluster.now(),
            queue,
        }))
    }

    /// Gets the caller's permissions on every queue.
    GetQueueAcls -> Vec<QueuePermissions>, traced as Call::RmQueues => {
        Ok(cluster.resource_manager().list_queue_permissions(&caller.caller))
    }

    /// Stands for any request whose reply does not depend on the cluster's state.
    Ping -> (), traced as Call::RmInfo => { Ok(()) }

    GetResourceProfiles -> (), traced as Call::RmInfo => {
        let message = "Resource profile is not enabled, please enable resource profile feature \
            before using its functions. (by setting yarn.resourcemanager.resource-profiles.enabled \
            to true)";
        Err(Error::new(class::FEATURE_NOT_ENABLED, message))
    }
}

pub(crate) struct NewApplication {
    pub(crate) id: ApplicationId,
    /// The largest container that the application may request.
    pub(crate) max_allocation: Resource,
}

pub(crate) struct ApplicationView {
    pub(crate) details: ApplicationDetails,
    /// The node of the current attempt's master container.
    pub(crate) master_node: Option<Text>,
    /// The start time of the ResourceManager.
    pub(crate) cluster_timestamp: Timestamp,
    /// The time of the reply.
    pub(crate) now: Timestamp,
}

/// The attempts or containers of `application`.
pub(crate) struct Listing<T> {
    pub(crate) application: ApplicationReport,
    pub(crate) items: Vec<T>,
    /// The time of the reply.
    pub(crate) now: Timestamp,
}

pub(crate) struct QueueView {
    pub(crate) queue: QueueReport,
    /// `None` for the root queue.
    pub(crate) parent: Option<QueueReport>,
    pub(crate) applications: Vec<ApplicationView>,
    pub(crate) cluster_total: Resource,
    pub(crate) max_allocation: Resource,
    /// The time of the reply.
    pub(crate) now: Timestamp,
}

#[derive(Clone, Copy)]
pub(crate) enum KillStatus {
    /// The application had already ended, in this state.
    Complete(ApplicationState),
    /// This request kills it. The client confirms that with another request.
    Killing,
    /// Its master has unregistered, and its report still shows this state.
    Ignored(ApplicationState),
}

impl Reply for i32 {}
impl Reply for NewApplication {}
impl Reply for ApplicationView {}
impl<T> Reply for Listing<T> {}
impl Reply for KillStatus {}
impl Reply for ClusterMetrics {}

impl ApplicationView {
    fn new(cluster: &Cluster, details: ApplicationDetails) -> Self {
        let attempt = cluster
            .resource_manager()
            .get_attempt_report(details.report.id, details.report.attempt);
        let master_node = attempt.ok().and_then(|attempt| attempt.node);
        Self {
            details,
            master_node,
            cluster_timestamp: cluster.resource_manager().get_start_time(),
            now: cluster.now(),
        }
    }
}

impl<T> Listing<T> {
    fn new(cluster: &Cluster, id: ApplicationId, items: Vec<T>) -> Result<Self> {
        Ok(Self {
            application: cluster.resource_manager().get_application_report(id)?,
            items,
            now: cluster.now(),
        })
    }
}

impl QueueView {
    /// The resources that correspond to `share` of the cluster.
    pub(crate) fn scale_total(&self, share: f64) -> Resource {
        Resource {
            memory_mb: (self.cluster_total.memory_mb as f64 * share) as i64,
            vcores: (f64::from(self.cluster_total.vcores) * share) as i32,
        }
    }
}

impl KillStatus {
    pub(crate) fn is_complete(self) -> bool {
        matches!(self, Self::Complete(_))
    }
}

fn list_applications(cluster: &Cluster, filter: &ApplicationFilter) -> Vec<ApplicationView> {
    let applications = cluster.resource_manager().list_applications(filter).into_iter();
    applications.map(|details| ApplicationView::new(cluster, details)).collect()
}

/// The REST API's check of a master's container size, which precedes [`SubmitApplication`].
pub(crate) fn check_configured_allocation(setup: &Setup, requested: Resource) -> Result<()> {
    let max = setup.configured_max_allocation;
    let message = if requested.vcores > max.vcores {
        "Requested more cores than configured max"
    } else if requested.memory_mb > max.memory_mb {
        "Requested more memory than configured max"
    } else {
        return Ok(());
    };
    Err(Error::new(class::INVALID_RESOURCE_REQUEST, message))
}
