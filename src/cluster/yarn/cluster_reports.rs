//! The ResourceManager's reports on queues, nodes and the whole cluster.

use std::collections::BTreeMap;

use super::application::{Application, MasterState};
use super::resource_manager::{ResourceManager, ResourceManagerView, get_container_request};
use crate::cluster::queue_tree::{LeafQueue, ROOT_QUEUE, get_short_name, is_within};
use crate::cluster::security::Caller;
use crate::cluster::setup::acl_allows;
use crate::cluster::timers::ApplicationIndex;
use crate::hadoop::{ApplicationState, Resource, Text, Timestamp};

/// A queue and its descendants. Capacities are fractions of the whole cluster.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct QueueReport {
    /// Starts with `root`.
    pub(crate) path: Text,
    pub(crate) capacity: f64,
    pub(crate) max_capacity: f64,
    pub(crate) used_capacity: f64,
    /// The fraction of the queue that masters may use.
    pub(crate) master_share: f64,
    pub(crate) max_applications: u32,
    pub(crate) stopped: bool,
    pub(crate) load: Load,
    /// The load of each user who has a live application.
    pub(crate) users: BTreeMap<Text, Load>,
    /// The resources that the masters of a leaf queue may use.
    pub(crate) masters_limit: Resource,
    /// Empty for a parent queue, as is `admin_acl`.
    pub(crate) submit_acl: Text,
    pub(crate) admin_acl: Text,
    pub(crate) children: Vec<QueueReport>,
}

impl QueueReport {
    /// The last component of `path`.
    pub(crate) fn name(&self) -> &str {
        get_short_name(&self.path)
    }

    /// The capacity and the maximum capacity as fractions of those of `parent`, and the used
    /// capacity as a fraction of the queue's own.
    pub(crate) fn get_relative_capacities(&self, parent: Option<&Self>) -> [f64; 3] {
        let parent = parent.unwrap_or(self);
        [
            (self.capacity, parent.capacity),
            (self.max_capacity, parent.max_capacity),
            (self.used_capacity, self.capacity),
        ]
        .map(|(part, whole)| if whole > 0.0 { part / whole } else { 0.0 })
    }
}

/// Application counts since the ResourceManager started, and current resource totals.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Load {
    /// The applications that a queue admitted.
    pub(crate) submitted: u32,
    /// The applications whose master has not registered.
    pub(crate) pending: u32,
    pub(crate) running: u32,
    /// The applications whose master has unregistered, with any final status.
    pub(crate) completed: u32,
    pub(crate) failed: u32,
    pub(crate) killed: u32,
    /// The resources of the running containers. Each container counts as one core.
    pub(crate) used: Resource,
    /// The resources that are requested and not yet allocated.
    pub(crate) requested: Resource,
    /// The applications that wait for activation under their queue's limit for masters.
    pub(crate) inactive: u32,
    /// The part of `used` that masters hold.
    pub(crate) masters: Resource,
}

impl Load {
    pub(crate) fn is_requesting(&self) -> bool {
        self.requested.vcores > 0
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct NodeReport {
    pub(crate) name: Text,
    /// Whether the node's heartbeat has expired.
    pub(crate) lost: bool,
    pub(crate) capability: Resource,
    /// The resources of the running containers. Each container counts as one core.
    pub(crate) used: Resource,
    pub(crate) last_heartbeat: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ClusterMetrics {
    /// When the active ResourceManager started.
    pub(crate) started: Timestamp,
    pub(crate) active_nodes: u32,
    pub(crate) lost_nodes: u32,
    /// The resources of the active nodes.
    pub(crate) total: Resource,
    /// The sum over all queues.
    pub(crate) load: Load,
}

/// What a user may do in the queue at `path`, or in one of its descendants.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct QueuePermissions {
    pub(crate) path: Text,
    pub(crate) submit: bool,
    /// Whether the user may kill other users' applications.
    pub(crate) administer: bool,
}

/// The scheduler's memory account of a node or a leaf queue.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Usage {
    /// The node's name, or the queue's path.
    pub name: Text,
    /// The mebibytes allocated to containers.
    pub used_mb: i64,
    /// The maximum of `used_mb` when no node is lost.
    pub limit_mb: i64,
}

impl ResourceManagerView<'_> {
    pub(crate) fn get_metrics(&self) -> ClusterMetrics {
        let lost_nodes = self.scheduler.nodes.iter().filter(|node| node.lost).count() as u32;
        let active_nodes = self.nodes.len() as u32 - lost_nodes;
        let vcores = self.setup.node_vcores.saturating_mul(active_nodes as i32);
        ClusterMetrics {
            started: self.start_time,
            active_nodes,
            lost_nodes,
            total: Resource { memory_mb: self.scheduler.total_mb, vcores },
            load: self.sum_load(self.list_indices_in(ROOT_QUEUE)),
        }
    }

    pub(crate) fn list_nodes(&self) -> Vec<NodeReport> {
        let capability =
            Resource { memory_mb: self.setup.node_memory_mb, vcores: self.setup.node_vcores };
        let mut reports: Vec<_> = (0..self.nodes.len())
            .map(|node| NodeReport {
                name: self.setup.node_names[node].clone(),
                lost: self.scheduler.nodes[node].lost,
                capability,
                used: Resource::default(),
                last_heartbeat: self.nodes[node].get_last_heartbeat(self.now),
            })
            .collect();
        for container in self.applications.iter().flat_map(Application::list_containers) {
            let used = &mut reports[container.node].used;
            *used = used.with_container(container.memory_mb);
        }
        reports
    }

    /// The queue with the path or short name `name`. `root` returns the whole tree.
    pub(crate) fn get_queue_report(&self, name: &str) -> Option<QueueReport> {
        self.setup.queues.resolve_path(name).map(|path| self.build_queue_report(path))
    }

    fn build_queue_report(&self, path: &str) -> QueueReport {
        let leaves = || self.setup.queues.list_leaves(path);
        let children = (self.setup.queues.list_paths().into_iter())
            .filter(|child| child.rsplit_once('.').is_some_and(|(parent, _)| parent == path));
        let sum_shares = |get_share: fn(&LeafQueue) -> f64| match path {
            ROOT_QUEUE => 1.0,
            _ => leaves().map(get_share).sum::<f64>().min(1.0),
        };
        let load = self.sum_load(self.list_indices_in(path));
        let mut indices_by_user: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for index in
            self.list_indices_in(path).filter(|it| !self.applications[*it].state.is_final())
        {
            indices_by_user
                .entry(self.applications[index].about.user.clone())
                .or_default()
                .push(index);
        }
        let leaf = self.setup.queues.iter().enumerate().find(|(_, leaf)| leaf.path == path);
        let masters_limit_mb =
            leaf.map_or(0, |(index, _)| self.scheduler.get_masters_limit_mb(index));
        QueueReport {
            path: path.into(),
            capacity: sum_shares(|leaf| leaf.capacity),
            max_capacity: sum_shares(|leaf| leaf.max_capacity),
            used_capacity: load.used.memory_mb as f64 / self.scheduler.total_mb.max(1) as f64,
            master_share: leaves().map(|leaf| leaf.master_share).fold(0.0, f64::max),
            max_applications: leaves()
                .map(|leaf| leaf.max_applications)
                .fold(0, u32::saturating_add),
            stopped: leaves().all(|leaf| leaf.stopped),
            load,
            users: indices_by_user
                .into_iter()
                .map(|(user, indices)| (user, self.sum_load(indices)))
                .collect(),
            masters_limit: Resource::default().with_container(masters_limit_mb),
            submit_acl: leaf.map(|(_, leaf)| leaf.submit_acl.clone()).unwrap_or_default(),
            admin_acl: leaf.map(|(_, leaf)| leaf.admin_acl.clone()).unwrap_or_default(),
            children: children.map(|child| self.build_queue_report(child)).collect(),
        }
    }

    /// The applications that count in the metrics of the queue at `path`.
    fn list_indices_in(&self, path: &str) -> impl Iterator<Item = ApplicationIndex> {
        (0..self.applications.len()).filter(move |index| {
            let application = &self.applications[*index];
            // Metrics keep counting an evicted application until the next restart.
            let is_counted = !application.forgotten
                || application.start_time >= self.start_time && application.state.is_final();
            is_counted && is_within(&application.about.queue, path)
        })
    }

    pub(super) fn sum_load(&self, indices: impl IntoIterator<Item = ApplicationIndex>) -> Load {
        let mut load = Load::default();
        for index in indices {
            let application = &self.applications[index];
            let Some(scheduled) = self.scheduler.get_application(index) else { continue };
            if let Some(master) = application.attempt.get_running_container() {
                load.masters = load.masters.with_container(master.memory_mb);
            }
            let used = application.get_used_resource();
            load.used.memory_mb += used.memory_mb;
            load.used.vcores += used.vcores;
            if let Some(request) = get_container_request(application, index, self.heartbeats) {
                let count = request.container_count;
                load.requested.memory_mb += count as i64 * request.memory_mb;
                load.requested.vcores = load.requested.vcores.saturating_add(count as i32);
            }
            let awaits_master = application.attempt.master == MasterState::Requested;
            load.inactive += u32::from(awaits_master && !scheduled.activated);
            load.submitted += 1;
            *match application.state {
                ApplicationState::Running => &mut load.running,
                ApplicationState::Finished => &mut load.completed,
                ApplicationState::Failed => &mut load.failed,
                ApplicationState::Killed => &mut load.killed,
                _ => &mut load.pending,
            } += 1;
        }
        load
    }
}

impl ResourceManager {
    /// The largest container that an application may request.
    pub(crate) fn get_max_allocation(&self) -> Resource {
        self.setup.max_allocation
    }

    /// The permissions of `caller` on every queue, each parent before its children.
    pub(crate) fn list_queue_permissions(&self, caller: &Caller) -> Vec<QueuePermissions> {
        let get_permissions = |path: &str| {
            let is_allowed = |get_acl: fn(&LeafQueue) -> &Text| {
                self.setup.queues.list_leaves(path).any(|leaf| acl_allows(get_acl(leaf), caller))
            };
            let administer = is_allowed(|leaf| &leaf.admin_acl);
            let submit = administer || is_allowed(|leaf| &leaf.submit_acl);
            QueuePermissions { path: path.into(), submit, administer }
        };
        self.setup.queues.list_paths().into_iter().map(get_permissions).collect()
    }

    pub(in crate::cluster) fn list_node_usage(&self) -> impl Iterator<Item = Usage> {
        let limit_mb = self.setup.node_memory_mb;
        let nodes = self.setup.node_names.iter().zip(&self.scheduler.nodes);
        nodes.map(move |(name, node)| Usage { name: name.clone(), used_mb: node.used_mb, limit_mb })
    }

    pub(in crate::cluster) fn list_queue_usage(&self) -> impl Iterator<Item = Usage> {
        let total_mb = (self.setup.node_memory_mb * self.setup.node_names.len() as i64) as f64;
        self.setup.queues.iter().zip(&self.scheduler.queues).map(move |(leaf, queue)| Usage {
            name: leaf.path.clone(),
            used_mb: queue.used_mb,
            limit_mb: (total_mb * leaf.max_capacity) as i64,
        })
    }
}
