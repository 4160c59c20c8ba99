//! The response of `/ws/v1/cluster/scheduler`: the capacity scheduler's queue tree.

use serde_json::{Value, json};

use super::json::{encode_partition_usage, encode_resource, merge_objects, to_percent};
use crate::cluster::operations::resource_manager::QueueView;
use crate::cluster::{Load, QueueReport};
use crate::hadoop::{Resource, Text};

pub(super) fn encode_scheduler(view: &QueueView) -> Value {
    // The scheduler's latest activities are not recorded.
    let operations = ["allocation", "release", "preemption", "reservation"].map(|name| {
        json!({ "operation": format!("last-{name}"), "nodeId": "N/A", "containerId": "N/A", "queue": "N/A" })
    });
    let last_run = ["releases", "allocations", "reservations"].map(|name| {
        json!({ "operation": name, "count": 0, "resources": encode_resource(Resource::default()) })
    });
    let root_fields = json!({
        "type": "capacityScheduler", "queueCapacityVectorInfo": encode_capacity_vector(100.0),
        "health": { "lastrun": view.now, "operationsInfo": operations, "lastRunDetails": last_run },
    });
    merge_objects([encode_queue(view, &view.queue, None), root_fields])
}

/// `parent` is `None` for the root queue, which has fewer fields.
fn encode_queue(view: &QueueView, queue: &QueueReport, parent: Option<&QueueReport>) -> Value {
    let (load, is_leaf) = (queue.load, queue.children.is_empty());
    let [capacity, max_capacity, used_capacity] =
        queue.get_relative_capacities(parent).map(to_percent);
    let relative = json!({
        "capacity": capacity, "maxCapacity": max_capacity, "usedCapacity": used_capacity,
        "weight": -1.0, "normalizedWeight": 0.0,
    });
    let absolute = json!({
        "absoluteCapacity": to_percent(queue.capacity),
        "absoluteMaxCapacity": to_percent(queue.max_capacity),
        "absoluteUsedCapacity": to_percent(queue.used_capacity),
    });
    let [min_resource, max_resource, no_resource] = [queue.capacity, queue.max_capacity, 0.0]
        .map(|share| encode_resource(view.scale_total(share)));
    let partition = json!({
        "partitionName": "", "queueCapacityVectorInfo": encode_capacity_vector(capacity),
        "maxAMLimitPercentage": if is_leaf { to_percent(queue.master_share) } else { 0.0 },
        "configuredMinResource": no_resource, "configuredMaxResource": no_resource,
        "effectiveMinResource": min_resource, "effectiveMaxResource": max_resource,
    });
    let partition = merge_objects([partition, relative.clone(), absolute.clone()]);
    let acls = [
        ("ADMINISTER_QUEUE", &*queue.admin_acl),
        ("APPLICATION_MAX_PRIORITY", "*"),
        ("SUBMIT_APP", &queue.submit_acl),
    ];
    let acls = acls.map(|(kind, acl)| {
        json!({ "accessType": kind, "accessControlList": if acl.is_empty() { " " } else { acl } })
    });
    let common = json!({
        "queueName": queue.name(), "queuePath": queue.path, "queuePriority": 0,
        "capacities": { "queueCapacitiesByPartition": [partition] },
        "maximumAllocation": encode_resource(view.max_allocation), "queueAcls": { "queueAcl": acls },
        "maxParallelApps": i32::MAX, "isAbsoluteResource": false, "mode": "percentage",
        "creationMethod": "static", "autoCreationEligibility": "off",
        "autoQueueTemplateProperties": {}, "autoQueueParentTemplateProperties": {},
        "autoQueueLeafTemplateProperties": {},
    });
    let non_root = parent.map(|_| {
        let fields = json!({
            "state": if queue.stopped { "STOPPED" } else { "RUNNING" }, "nodeLabels": ["*"],
            "numApplications": load.pending + load.running, "resourcesUsed": encode_resource(load.used),
            "allocatedContainers": load.used.vcores, "pendingContainers": load.requested.vcores,
            "reservedContainers": 0, "hideReservationQueues": false,
            "resources": encode_partition_usage(load, is_leaf.then_some(queue.masters_limit)),
            "minEffectiveCapacity": min_resource, "maxEffectiveCapacity": max_resource,
            "autoCreateChildQueueEnabled": false, "leafQueueTemplate": {},
        });
        merge_objects([fields, absolute])
    });
    let by_type = if is_leaf {
        encode_leaf_fields(view, queue)
    } else {
        let children = queue.children.iter().map(|child| encode_queue(view, child, Some(queue)));
        json!({
            "queueType": "parent", "orderingPolicyInfo": "utilization",
            "queues": { "queue": children.collect::<Value>() },
        })
    };
    merge_objects([relative, common, by_type].into_iter().chain(non_root))
}

fn encode_leaf_fields(view: &QueueView, queue: &QueueReport) -> Value {
    let encode_user = |(name, load): (&Text, &Load)| {
        let fields = json!({
            "username": name, "isActive": load.is_requesting(), "userWeight": 1.0,
            "resourcesUsed": encode_resource(load.used), "AMResourceUsed": encode_resource(load.masters),
            "userResourceLimit": encode_resource(view.scale_total(queue.max_capacity)),
            "resources": encode_partition_usage(*load, Some(queue.masters_limit)),
        });
        merge_objects([fields, encode_application_counts(load)])
    };
    let masters_limit = encode_resource(queue.masters_limit);
    let fields = json!({
        "type": "capacitySchedulerLeafQueueInfo", "queueType": "leaf", "orderingPolicyInfo": "fifo",
        "numContainers": queue.load.used.vcores,
        "maxApplications": queue.max_applications, "maxApplicationsPerUser": queue.max_applications,
        "users": { "user": queue.users.iter().map(encode_user).collect::<Value>() },
        // A factor of -1 means that one user may fill the queue.
        "userLimit": 100.0, "userLimitFactor": -1.0,
        "configuredMaxAMResourceLimit": to_percent(queue.master_share) / 100.0,
        "AMResourceLimit": masters_limit, "userAMResourceLimit": masters_limit,
        "usedAMResource": encode_resource(queue.load.masters),
        "preemptionDisabled": true, "intraQueuePreemptionDisabled": true,
        "defaultPriority": 0, "isAutoCreatedLeafQueue": false,
        "maxApplicationLifetime": -1, "defaultApplicationLifetime": -1,
    });
    merge_objects([fields, encode_application_counts(&queue.load)])
}

fn encode_application_counts(load: &Load) -> Value {
    json!({
        "numActiveApplications": load.pending + load.running - load.inactive,
        "numPendingApplications": load.inactive,
    })
}

fn encode_capacity_vector(percent: f64) -> Value {
    let value = format!("{percent:?}%");
    let entries =
        ["memory-mb", "vcores"].map(|name| json!({ "resourceName": name, "resourceValue": value }));
    json!({
        "configuredCapacityVector": format!("[memory-mb={value},vcores={value}]"),
        "capacityVectorEntries": entries,
    })
}
