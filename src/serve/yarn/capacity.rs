//! Encodes the reports about nodes, queues and cluster metrics.

use crate::cluster::operations::resource_manager::QueueView;
use crate::cluster::{self, ClusterMetrics, QueuePermissions, QueueReport};
use crate::protocol::yarn::{
    COUNTABLE, Metrics, NodeId, NodeReport, PartitionEntry, QueueAcls, QueueCapacities, QueueInfo,
    QueueStatistics, RESOURCE_TYPES, ResourceType, Utilization, to_millis,
};
use crate::serve::addresses::RACK;
use crate::serve::nodes::{NODE_PORT, format_node_http_address};

const NODE_RUNNING: i32 = 2;
const NODE_LOST: i32 = 5;
const QUEUE_STOPPED: i32 = 1;
const QUEUE_RUNNING: i32 = 2;
const SUBMIT_APPLICATIONS: i32 = 1;
const ADMINISTER_QUEUE: i32 = 2;

impl From<ClusterMetrics> for Metrics {
    fn from(metrics: ClusterMetrics) -> Self {
        let active_nodes = metrics.active_nodes.cast_signed();
        Self {
            nodes: active_nodes,
            active_nodes,
            lost_nodes: metrics.lost_nodes.cast_signed(),
            ..Self::default()
        }
    }
}

impl ResourceType {
    pub(super) fn list_all() -> impl Iterator<Item = Self> {
        RESOURCE_TYPES.into_iter().map(|(name, units)| Self {
            name: name.into(),
            units: units.into(),
            kind: COUNTABLE,
        })
    }
}

impl NodeId {
    pub(super) fn new(host: &str) -> Self {
        Self { host: host.into(), port: NODE_PORT }
    }
}

impl From<cluster::NodeReport> for NodeReport {
    fn from(node: cluster::NodeReport) -> Self {
        Self {
            id: NodeId::new(&node.name),
            http_address: format_node_http_address(&node.name),
            rack: RACK.into(),
            used: node.used.into(),
            capability: node.capability.into(),
            containers: Some(node.used.vcores).filter(|count| *count > 0),
            state: if node.lost { NODE_LOST } else { NODE_RUNNING },
            health_report: String::new(),
            last_health_report_time: to_millis(node.last_heartbeat),
            containers_utilization: Utilization::default(),
            node_utilization: Utilization::default(),
        }
    }
}

impl QueueInfo {
    /// Includes `depth` levels of child queues. Capacities are relative to those of `parent`.
    pub(super) fn new(
        view: &QueueView,
        queue: &QueueReport,
        parent: Option<&QueueReport>,
        depth: usize,
    ) -> Self {
        let [capacity, max_capacity, current_capacity] =
            queue.get_relative_capacities(parent).map(|it| it as f32);
        let (load, guaranteed) = (queue.load, view.scale_total(queue.capacity));
        let capacities = QueueCapacities {
            capacity,
            absolute_capacity: queue.capacity as f32,
            max_capacity,
            absolute_max_capacity: queue.max_capacity as f32,
            master_share: queue.master_share as f32,
            effective_min: guaranteed.into(),
            effective_max: view.scale_total(queue.max_capacity).into(),
            configured_min: view.scale_total(0.0).into(),
            configured_max: view.scale_total(0.0).into(),
        };
        let children = queue.children.iter().filter(|_| depth > 0);
        Self {
            name: queue.name().into(),
            capacity,
            max_capacity,
            current_capacity,
            partitions: vec![PartitionEntry { name: String::new(), capacities }],
            state: if queue.stopped { QUEUE_STOPPED } else { QUEUE_RUNNING },
            children: children
                .map(|child| Self::new(view, child, Some(queue), depth - 1))
                .collect(),
            applications: Vec::new(),
            labels: vec!["*".into()],
            statistics: QueueStatistics {
                submitted: load.submitted.into(),
                running: load.running.into(),
                pending: load.pending.into(),
                completed: load.completed.into(),
                killed: load.killed.into(),
                failed: load.failed.into(),
                active_users: queue.users.values().filter(|it| it.is_requesting()).count() as i64,
                available_mb: (guaranteed.memory_mb - load.used.memory_mb).max(0),
                available_vcores: (guaranteed.vcores - load.used.vcores).max(0).into(),
                allocated_mb: load.used.memory_mb,
                allocated_vcores: load.used.vcores.into(),
                containers: load.used.vcores.into(),
                pending_mb: load.requested.memory_mb,
                pending_vcores: load.requested.vcores.into(),
                pending_containers: load.requested.vcores.into(),
                ..QueueStatistics::default()
            },
            preemption_disabled: true,
            intra_queue_preemption_disabled: true,
            weight: -1.0,
            path: queue.path.to_string(),
            max_parallel_applications: i32::MAX,
            scheduler: "CapacityScheduler".into(),
        }
    }
}

impl From<QueuePermissions> for QueueAcls {
    fn from(QueuePermissions { path, submit, administer }: QueuePermissions) -> Self {
        let operations =
            [submit.then_some(SUBMIT_APPLICATIONS), administer.then_some(ADMINISTER_QUEUE)];
        Self { path: path.into(), operations: operations.into_iter().flatten().collect() }
    }
}
