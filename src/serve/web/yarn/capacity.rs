//! The ResourceManager's responses about metrics, nodes and queues.

use serde_json::{Value, json};

use super::error::{RestError, RestResult};
use super::json::{VERSION, build_zero_fields, encode_resource, merge_objects};
use super::resource_manager::ResourceManagerApi;
use super::scheduler::encode_scheduler;
use crate::cluster::operations::resource_manager::{GetMetrics, GetNodes, GetQueue};
use crate::cluster::{ClusterMetrics, NodeReport};
use crate::hadoop::{Error, Resource};
use crate::serve::addresses::RACK;
use crate::serve::nodes::{format_node_http_address, format_node_id};

const NODE_STATES: [&str; 8] = [
    "NEW",
    "RUNNING",
    "UNHEALTHY",
    "DECOMMISSIONED",
    "LOST",
    "REBOOTED",
    "DECOMMISSIONING",
    "SHUTDOWN",
];

impl ResourceManagerApi {
    pub(super) async fn get_metrics(&self) -> RestResult<Value> {
        let metrics = encode_metrics(self.dispatch(GetMetrics {}).await?);
        self.http.backend.advance_after_poll();
        Ok(json!({ "clusterMetrics": metrics }))
    }

    pub(super) async fn get_scheduler(&self) -> RestResult<Value> {
        let root =
            self.dispatch(GetQueue { name: "root".into(), with_applications: false }).await?;
        Ok(json!({ "scheduler": { "schedulerInfo": root.as_ref().map(encode_scheduler) } }))
    }

    pub(super) async fn list_nodes(&self) -> RestResult<Value> {
        let states: Vec<_> = self.http.get_list("states").map(str::to_uppercase).collect();
        if let Some(unknown) = states.iter().find(|state| !NODE_STATES.contains(&state.as_str())) {
            return Err(RestError::invalid_enum_constant("yarn.api.records.NodeState", unknown));
        }
        let mut nodes = self.dispatch(GetNodes {}).await?;
        nodes.retain(|it| {
            states.is_empty() || states.iter().any(|state| state == get_state_name(it))
        });
        Ok(json!({ "nodes": { "node": nodes.iter().map(encode_node).collect::<Value>() } }))
    }

    pub(super) async fn get_node(&self, id: &str) -> RestResult<Value> {
        if id.split(':').count() != 2 {
            let message = format!("Invalid NodeId [{id}]. Expected host:port");
            return Err(Error::illegal_argument(message).into());
        }
        let node =
            self.dispatch(GetNodes {}).await?.into_iter().find(|it| format_node_id(&it.name) == id);
        let node =
            node.ok_or_else(|| RestError::not_found(format!("nodeId, {id}, is not found")))?;
        Ok(json!({ "node": encode_node(&node) }))
    }
}

fn encode_metrics(
    ClusterMetrics { active_nodes, lost_nodes, total, load, .. }: ClusterMetrics,
) -> Value {
    let (used, requested) = (load.used, load.requested);
    let fields = json!({
        "appsSubmitted": load.submitted, "appsPending": load.pending, "appsRunning": load.running,
        "appsCompleted": load.completed, "appsFailed": load.failed, "appsKilled": load.killed,
        "totalMB": total.memory_mb, "allocatedMB": used.memory_mb, "pendingMB": requested.memory_mb,
        "availableMB": total.memory_mb - used.memory_mb,
        "totalVirtualCores": total.vcores, "allocatedVirtualCores": used.vcores,
        "pendingVirtualCores": requested.vcores, "availableVirtualCores": total.vcores - used.vcores,
        "containersAllocated": used.vcores, "containersPending": requested.vcores,
        "totalNodes": active_nodes + lost_nodes, "activeNodes": active_nodes, "lostNodes": lost_nodes,
    });
    let across_partitions = json!({
        "crossPartitionMetricsAvailable": true,
        "totalClusterResourcesAcrossPartition": encode_resource(total),
        "totalUsedResourcesAcrossPartition": encode_resource(used),
        "totalReservedResourcesAcrossPartition": encode_resource(Resource::default()),
        "totalAllocatedContainersAcrossPartition": used.vcores,
    });
    let unsimulated = build_zero_fields(
        "reservedMB reservedVirtualCores containersReserved unhealthyNodes decommissioningNodes \
         decommissionedNodes rebootedNodes shutdownNodes utilizedMB utilizedVirtualCores \
         utilizedMBPercent utilizedVirtualCoresPercent rmSchedulerBusyPercent \
         containerAssignedPerSecond rmEventQueueSize schedulerEventQueueSize",
    );
    merge_objects([fields, across_partitions, unsimulated])
}

fn get_state_name(node: &NodeReport) -> &'static str {
    if node.lost { "LOST" } else { "RUNNING" }
}

fn encode_node(report: &NodeReport) -> Value {
    let NodeReport { name, lost, capability, used, last_heartbeat } = report;
    let free = match lost {
        true => Resource::default(),
        false => Resource {
            memory_mb: capability.memory_mb - used.memory_mb,
            vcores: capability.vcores - used.vcores,
        },
    };
    json!({
        "id": format_node_id(name), "nodeHostName": name, "rack": RACK, "version": VERSION,
        "nodeHTTPAddress": if *lost { String::new() } else { format_node_http_address(name) },
        "state": get_state_name(report), "lastHealthUpdate": last_heartbeat, "healthReport": "",
        "numContainers": used.vcores, "numQueuedContainers": 0, "numRunningOpportContainers": 0,
        "usedMemoryMB": used.memory_mb, "availMemoryMB": free.memory_mb,
        "usedVirtualCores": used.vcores, "availableVirtualCores": free.vcores,
        "usedResource": (!lost).then(|| encode_resource(*used)),
        "availableResource": (!lost).then(|| encode_resource(free)),
        "usedMemoryOpportGB": 0, "usedVirtualCoresOpport": 0, "allocationTags": {},
        "nodeAttributesInfo": {}, "memUtilization": 0.0, "cpuUtilization": 0.0,
        "resourceUtilization": {
            "nodePhysicalMemoryMB": 0, "nodeVirtualMemoryMB": 0, "nodeCPUUsage": 0.0,
            "aggregatedContainersPhysicalMemoryMB": 0, "aggregatedContainersVirtualMemoryMB": 0,
            "containersCPUUsage": 0.0,
        },
        "totalResource": encode_resource(*capability),
    })
}
