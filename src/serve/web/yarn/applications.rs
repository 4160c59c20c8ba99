//! The ResourceManager's responses about applications, their attempts and their containers.

use serde_json::{Value, json};
use strum::VariantArray;

use super::error::{RestError, RestResult};
use super::json::{
    build_zero_fields, encode_master_location, encode_partition_usage, encode_resource,
    encode_resource_map, get_elapsed_ms, merge_objects, to_percent,
};
use super::resource_manager::{ResourceManagerApi, get_web_url};
use crate::cluster::operations::resource_manager::{
    ApplicationView, GetApplication, GetAttempts, GetContainers, ListApplications,
};
use crate::cluster::{ApplicationDetails, ApplicationFilter, AttemptReport, PendingRequest};
use crate::hadoop::{ApplicationId, ApplicationState, Resource, Text, Timestamp, class};
use crate::serve::nodes::{format_logs_url, format_node_http_address, format_node_id};

/// The fields that `deSelects` may leave out.
const DESELECTABLE_FIELDS: [&str; 5] = [
    "resourceRequests",
    "timeouts",
    "appNodeLabelExpression",
    "amNodeLabelExpression",
    "resourceInfo",
];

impl ResourceManagerApi {
    pub(super) async fn list_applications(&self) -> RestResult<Value> {
        let (filter, excluded) =
            (self.http.parse_application_filter()?, self.get_excluded_fields()?);
        let status = self.http.parse_enum_constant(
            "finalStatus",
            "yarn.api.records.FinalApplicationStatus",
            &["UNDEFINED", "SUCCEEDED", "FAILED", "KILLED", "ENDED"],
        )?;
        let is_unknown = |queue: &&Text| {
            self.http
                .backend
                .with_cluster(|it| it.resource_manager().get_queue_report(queue).is_none())
        };
        if let Some(queue) = filter.queues.iter().find(is_unknown) {
            return Err(RestError::bad_request(format!("Unknown queue: {queue}")));
        }
        let mut applications = self.dispatch(ListApplications { filter }).await?;
        self.http.backend.advance_after_poll();
        applications.retain(|it| {
            status.is_none_or(|status| it.details.report.final_status.to_string() == status)
        });
        let list: Value =
            applications.iter().map(|it| self.encode_application(it, &excluded)).collect();
        Ok(json!({ "apps": { "app": list } }))
    }

    pub(super) async fn get_statistics(&self) -> RestResult<Value> {
        let mut types: Vec<_> =
            self.http.get_list("applicationTypes").map(str::to_lowercase).collect();
        let mut states = self.http.parse_states()?;
        types.sort();
        types.dedup();
        states.sort();
        states.dedup();
        if types.len() > 1 {
            return Err(RestError::bad_request(format!(
                "# of applicationTypes = {}, we temporarily support at most one applicationType",
                types.len()
            )));
        }
        let kind = types.first().map_or("*", String::as_str);
        let types = Vec::from_iter((kind != "*").then(|| kind.into()));
        let filter = ApplicationFilter { types, ..Default::default() };
        let applications = self.dispatch(ListApplications { filter }).await?;
        self.http.backend.advance_after_poll();
        let item = |state: &ApplicationState| {
            let count = applications.iter().filter(|it| it.details.report.state == *state).count();
            json!({ "state": state, "type": kind, "count": count })
        };
        let states = if states.is_empty() { ApplicationState::VARIANTS } else { &states };
        Ok(json!({ "appStatInfo": { "statItem": states.iter().map(item).collect::<Value>() } }))
    }

    pub(super) async fn get_application(&self, id: ApplicationId) -> RestResult<Value> {
        let excluded = self.get_excluded_fields()?;
        let application = self.dispatch_for(id, GetApplication { id }).await?;
        Ok(json!({ "app": self.encode_application(&application, &excluded) }))
    }

    /// An object with only this field of the application.
    pub(super) async fn get_application_field(
        &self,
        id: ApplicationId,
        name: &str,
    ) -> RestResult<Value> {
        Ok(json!({ name: self.get_application(id).await?["app"][name] }))
    }

    pub(super) async fn get_attempts(&self, id: ApplicationId) -> RestResult<Value> {
        let list = self.dispatch_for(id, GetAttempts { id, number: None }).await?;
        let about = &list.application.about;
        let encode = |attempt: &AttemptReport| {
            let fields = json!({
                "id": attempt.number,
                "appAttemptId": id.attempt(attempt.number),
                "appAttemptState": attempt.state.to_string(),
                "startTime": attempt.start_time,
                "finishedTime": attempt.finish_time,
                "blacklistedNodes": "", "nodesBlacklistedBySystem": attempt.node.as_ref().map(|_| ""),
                "exportPorts": if attempt.node.is_some() { "null" } else { "" },
            });
            merge_objects([
                fields,
                encode_master_location(id, attempt.number, attempt.node.as_deref(), &about.user),
            ])
        };
        let attempts: Value = list.items.iter().map(encode).collect();
        Ok(json!({ "appAttempts": { "appAttempt": attempts } }))
    }

    pub(super) async fn get_containers(
        &self,
        id: ApplicationId,
        attempt: &str,
    ) -> RestResult<Value> {
        let number = attempt.rsplit('_').next().and_then(|digits| digits.parse().ok());
        let number = number.filter(|number| id.attempt(*number) == attempt).ok_or_else(|| {
            RestError::bad_request(format!("Invalid AppAttemptId of {id}: {attempt}"))
        })?;
        let request = GetContainers { id, attempt: number, number: None };
        let list = self.dispatch_for(id, request).await.map_err(|failure| {
            failure.map_exception(|error| {
                (error.is(class::ATTEMPT_NOT_FOUND)).then(|| RestError::not_found(error.message()))
            })
        })?;
        let about = &list.application.about;
        let containers = list.items.iter().map(|it| {
            let name = id.container(number, it.number.into());
            json!({
                "containerId": name, "containerState": "RUNNING", "containerExitStatus": 0,
                "allocatedMB": it.resource.memory_mb, "allocatedVCores": it.resource.vcores,
                "allocatedResources": encode_resource_map(it.resource.memory_mb, it.resource.vcores.into()),
                "assignedNodeId": format_node_id(&it.node), "nodeId": format_node_id(&it.node),
                "nodeHttpAddress": format!("http://{}", format_node_http_address(&it.node)),
                "logUrl": format_logs_url(&it.node, &name, &about.user),
                "priority": it.priority, "exposedPorts": "",
                "startedTime": it.start_time, "finishedTime": 0,
                "elapsedTime": get_elapsed_ms(it.start_time, Timestamp(0), list.now),
            })
        });
        Ok(json!({ "container": containers.collect::<Value>() }))
    }

    fn get_excluded_fields(&self) -> RestResult<Vec<&str>> {
        let validate = |name| match DESELECTABLE_FIELDS.contains(&name) {
            true => Ok(name),
            false => Err(RestError::bad_request(format!(
                "Invalid deSelects string {name} specified. It should be one of [{}]",
                DESELECTABLE_FIELDS.join(", ")
            ))),
        };
        self.http.get_list("deSelects").map(validate).collect()
    }

    fn encode_application(&self, application: &ApplicationView, excluded: &[&str]) -> Value {
        let ApplicationView { details, master_node: node, cluster_timestamp, now } = application;
        let ApplicationDetails { report, context, .. } = details;
        let (id, about) = (report.id, &report.about);
        let (tracking_ui, tracking_url) = match report.state {
            ApplicationState::Running => {
                ("ApplicationMaster", Some(about.tracking_url.to_string()))
            }
            ApplicationState::Finished => ("History", Some(about.tracking_url.to_string())),
            state if state.is_final() && report.attempt > 0 => (
                "History",
                Some(format!("{}/cluster/app/{id}", get_web_url(&self.http.backend, self.peer))),
            ),
            _ => ("UNASSIGNED", None),
        };
        let general = json!({
            "id": id, "user": about.user, "name": about.name, "queue": about.queue,
            "state": report.state, "finalStatus": report.final_status.to_string(),
            "progress": to_percent(report.progress), "diagnostics": report.diagnostics,
            "trackingUI": tracking_ui, "trackingUrl": tracking_url,
            "clusterId": cluster_timestamp, "priority": context.priority,
            "applicationType": context.application_type,
            "applicationTags": context.tags.join(","),
            "startedTime": report.start_time, "launchTime": details.launch_time,
            "finishedTime": report.finish_time,
            "elapsedTime": get_elapsed_ms(report.start_time, report.finish_time, *now),
        });
        let master = json!({
            "masterNodeId": node.as_deref().map(format_node_id).unwrap_or_default(),
            "amHostHttpAddress": node.as_deref().map(format_node_http_address),
            "amContainerLogs":
                node.as_ref().map(|node| format_logs_url(node, &id.container(report.attempt, 1), &about.user)),
            "amRPCAddress": report.master_host.as_ref().map(|_| self.http.backend.addresses().master),
            "unmanagedApplication": false,
            "amNodeLabelExpression": (!details.is_rejected()).then_some(""),
            "appNodeLabelExpression": context.node_label_expression,
            "rmClusterId": self.http.backend.conf().get("yarn.resourcemanager.cluster-id").ok(),
            "logAggregationStatus": "DISABLED",
            "timeouts": { "timeout": [
                { "type": "LIFETIME", "expiryTime": "UNLIMITED", "remainingTimeInSeconds": -1 },
            ] },
        });
        let mut all = merge_objects([general, master, encode_usage(details)]);
        excluded.iter().for_each(|name| all[name] = Value::Null);
        all
    }
}

fn encode_usage(details: &ApplicationDetails) -> Value {
    let ApplicationDetails { report, used, consumed, .. } = details;
    // The scheduler no longer knows an attempt that has ended.
    let or_unknown =
        |amount: i64| if report.state.is_final() && report.attempt > 0 { -1 } else { amount };
    let fields = json!({
        "allocatedMB": or_unknown(used.memory_mb), "allocatedVCores": or_unknown(used.vcores.into()),
        "runningContainers": or_unknown(used.vcores.into()),
        "reservedMB": or_unknown(0), "reservedVCores": or_unknown(0),
        "memorySeconds": consumed.memory_seconds, "vcoreSeconds": consumed.vcore_seconds,
        "resourceSecondsMap": (details.is_scheduled() || details.launch_time != Timestamp(0))
            .then(|| encode_resource_map(consumed.memory_seconds, consumed.vcore_seconds)),
        "resourceInfo": details.is_scheduled()
            .then(|| encode_partition_usage(details.load, Some(Resource::default()))),
        "resourceRequests": details.request.iter().map(encode_request).collect::<Value>(),
        "queueUsagePercentage": to_percent(details.queue_share),
        "clusterUsagePercentage": to_percent(details.cluster_share),
    });
    let preempted = build_zero_fields(
        "preemptedResourceMB preemptedResourceVCores preemptedMemorySeconds preemptedVcoreSeconds \
         numAMContainerPreempted numNonAMContainerPreempted",
    );
    merge_objects([fields, preempted])
}

fn encode_request(request: &PendingRequest) -> Value {
    json!({
        "priority": request.priority, "numContainers": request.container_count,
        "capability": encode_resource(Resource { memory_mb: request.memory_mb, vcores: 1 }),
        "allocationRequestId": -1, "resourceName": "*", "relaxLocality": true, "nodeLabelExpression": "",
        "executionTypeRequest": { "executionType": "GUARANTEED", "enforceExecutionType": false },
    })
}
