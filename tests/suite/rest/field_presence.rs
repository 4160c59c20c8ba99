//! Responses have exactly the fields that Hadoop 3.5.0's have.

use super::*;

/// A path below `/ws/v1/cluster`, the JSON pointer of an object in its response, and that object's
/// keys on a real cluster with one running application.
const EXPECTED_KEYS: &[(&str, &str, &str)] = &[
    (
        "metrics",
        "/clusterMetrics",
        "activeNodes allocatedMB allocatedVirtualCores appsCompleted appsFailed appsKilled \
         appsPending appsRunning appsSubmitted availableMB availableVirtualCores \
         containerAssignedPerSecond containersAllocated containersPending containersReserved \
         crossPartitionMetricsAvailable decommissionedNodes decommissioningNodes lostNodes \
         pendingMB pendingVirtualCores rebootedNodes reservedMB reservedVirtualCores \
         rmEventQueueSize rmSchedulerBusyPercent schedulerEventQueueSize shutdownNodes \
         totalAllocatedContainersAcrossPartition totalClusterResourcesAcrossPartition totalMB \
         totalNodes totalReservedResourcesAcrossPartition totalUsedResourcesAcrossPartition \
         totalVirtualCores unhealthyNodes utilizedMB utilizedMBPercent utilizedVirtualCores \
         utilizedVirtualCoresPercent",
    ),
    (
        "nodes",
        "/nodes/node/0",
        "allocationTags availableResource availableVirtualCores availMemoryMB cpuUtilization \
         healthReport id lastHealthUpdate memUtilization nodeAttributesInfo nodeHostName \
         nodeHTTPAddress numContainers numQueuedContainers numRunningOpportContainers rack \
         resourceUtilization state totalResource usedMemoryMB usedMemoryOpportGB usedResource \
         usedVirtualCores usedVirtualCoresOpport version",
    ),
    (
        "nodes",
        "/nodes/node/0/resourceUtilization",
        "aggregatedContainersPhysicalMemoryMB aggregatedContainersVirtualMemoryMB \
         containersCPUUsage nodeCPUUsage nodePhysicalMemoryMB nodeVirtualMemoryMB",
    ),
    (
        "apps/APP",
        "/app",
        "allocatedMB allocatedVCores amContainerLogs amHostHttpAddress amNodeLabelExpression \
         amRPCAddress applicationTags applicationType appNodeLabelExpression clusterId \
         clusterUsagePercentage diagnostics elapsedTime finalStatus finishedTime id launchTime \
         logAggregationStatus masterNodeId memorySeconds name numAMContainerPreempted \
         numNonAMContainerPreempted preemptedMemorySeconds preemptedResourceMB \
         preemptedResourceVCores preemptedVcoreSeconds priority progress queue \
         queueUsagePercentage reservedMB reservedVCores resourceInfo resourceSecondsMap \
         runningContainers startedTime state timeouts trackingUI trackingUrl unmanagedApplication \
         user vcoreSeconds",
    ),
    (
        "apps/APP",
        "/app/resourceInfo/resourceUsagesByPartition/0",
        "amLimit amUsed partitionName pending reserved used userAmLimit",
    ),
    (
        "apps/APP/appattempts",
        "/appAttempts/appAttempt/0",
        "appAttemptId appAttemptState blacklistedNodes containerId exportPorts finishedTime id \
         logsLink nodeHttpAddress nodeId nodesBlacklistedBySystem startTime",
    ),
    (
        "apps/APP/appattempts/ATTEMPT/containers",
        "/container/0",
        "allocatedMB allocatedResources allocatedVCores assignedNodeId containerExitStatus \
         containerId containerState elapsedTime exposedPorts finishedTime logUrl nodeHttpAddress \
         nodeId priority startedTime",
    ),
    (
        "scheduler",
        "/scheduler/schedulerInfo",
        "autoCreationEligibility autoQueueLeafTemplateProperties \
         autoQueueParentTemplateProperties autoQueueTemplateProperties capacities capacity \
         creationMethod health isAbsoluteResource maxCapacity maximumAllocation maxParallelApps \
         mode normalizedWeight orderingPolicyInfo queueAcls queueCapacityVectorInfo queueName \
         queuePath queuePriority queues queueType type usedCapacity weight",
    ),
    ("scheduler", "/scheduler/schedulerInfo/health", "lastrun lastRunDetails operationsInfo"),
    (
        "scheduler",
        "/scheduler/schedulerInfo/queues/queue/0",
        "absoluteCapacity absoluteMaxCapacity absoluteUsedCapacity allocatedContainers \
         AMResourceLimit autoCreateChildQueueEnabled autoCreationEligibility \
         autoQueueLeafTemplateProperties autoQueueParentTemplateProperties \
         autoQueueTemplateProperties capacities capacity configuredMaxAMResourceLimit \
         creationMethod defaultApplicationLifetime defaultPriority hideReservationQueues \
         intraQueuePreemptionDisabled isAbsoluteResource isAutoCreatedLeafQueue leafQueueTemplate \
         maxApplicationLifetime maxApplications maxApplicationsPerUser maxCapacity \
         maxEffectiveCapacity maximumAllocation maxParallelApps minEffectiveCapacity mode \
         nodeLabels normalizedWeight numActiveApplications numApplications numContainers \
         numPendingApplications orderingPolicyInfo pendingContainers preemptionDisabled queueAcls \
         queueName queuePath queuePriority queueType reservedContainers resources resourcesUsed \
         state type usedAMResource usedCapacity userAMResourceLimit userLimit userLimitFactor \
         users weight",
    ),
    (
        "scheduler",
        "/scheduler/schedulerInfo/queues/queue/0/capacities/queueCapacitiesByPartition/0",
        "absoluteCapacity absoluteMaxCapacity absoluteUsedCapacity capacity configuredMaxResource \
         configuredMinResource effectiveMaxResource effectiveMinResource maxAMLimitPercentage \
         maxCapacity normalizedWeight partitionName queueCapacityVectorInfo usedCapacity weight",
    ),
    (
        "scheduler",
        "/scheduler/schedulerInfo/queues/queue/0/users/user/0",
        "AMResourceUsed isActive numActiveApplications numPendingApplications resources \
         resourcesUsed username userResourceLimit userWeight",
    ),
];

const SCENARIO: &str = r#"
behavior.run_time = "1h"
cluster.queues = [{ name = "default", am_share = 0.01 }]
"#;

#[test]
fn the_resource_manager_sets_the_fields_that_hadoop_sets() {
    let yarn = RestFixture::with_time(SCENARIO, Time::Manual);
    let id = yarn.submit(json!({}));
    yarn.advance_seconds(10);
    let attempt = id.replace("application", "appattempt") + "_000001";
    for (path, pointer, expected) in EXPECTED_KEYS {
        let response = yarn.get(&path.replace("APP", &id).replace("ATTEMPT", &attempt));
        let object = response.pointer(pointer).and_then(Value::as_object).expect(pointer);
        let mut keys: Vec<_> = object.keys().map(String::as_str).collect();
        keys.sort_by_key(|key| key.to_lowercase());
        assert_eq!(keys.join(" "), *expected, "{pointer}");
    }
}

#[test]
fn requests_and_master_usage_are_reported_by_application_and_by_user() {
    let yarn = RestFixture::with_time(SCENARIO, Time::Manual);
    let [running, pending] = [1024, 2048].map(|memory| {
        let id = yarn.submit(json!({ "resource": { "memory": memory } }));
        yarn.advance_seconds(10);
        yarn.get_application(&id)
    });
    assert_has_fields(&running, json!({ "resourceRequests": null }));
    assert_eq!(running["resourceInfo"]["resourceUsagesByPartition"][0]["amUsed"]["memory"], 1024);
    assert_eq!(
        pending["resourceSecondsMap"]["entry"][0],
        json!({ "key": "memory-mb", "value": 0 })
    );
    let request = &pending["resourceRequests"][0];
    assert_has_fields(request, json!({ "priority": 0, "numContainers": 1 }));
    assert_eq!(request["capability"]["memory"], 2048);

    let queue = &yarn.get("scheduler")["scheduler"]["schedulerInfo"]["queues"]["queue"][0];
    assert_eq!(queue["usedAMResource"]["memory"], 1024);
    assert_has_fields(
        &queue["users"]["user"][0],
        json!({ "username": "alice", "numActiveApplications": 1, "numPendingApplications": 1 }),
    );
}
