//! The messages of YARN's ApplicationClientProtocol.

use bytes::Bytes;
use prost::Message;

use super::macros::messages;
use crate::hadoop::{self, Timestamp};

pub(crate) const PROTOCOL: &str = "org.apache.hadoop.yarn.api.ApplicationClientProtocolPB";

/// The name and the units of each resource type.
pub(crate) const RESOURCE_TYPES: [(&str, &str); 2] = [("memory-mb", "Mi"), ("vcores", "")];
pub(crate) const COUNTABLE: i32 = 0;

/// A request or response that is one message.
#[derive(Message)]
#[prost(skip_debug)]
pub(crate) struct One<M: Message + Default>(#[prost(message, required, tag = 1)] pub(crate) M);

/// A response that is one message, or Java's null.
#[derive(Message)]
#[prost(skip_debug)]
pub(crate) struct Maybe<M: Message + Default>(
    #[prost(message, optional, tag = 1)] pub(crate) Option<M>,
);

/// A response that is a list.
#[derive(Message)]
#[prost(skip_debug)]
pub(crate) struct Many<M: Message + Default>(
    #[prost(message, repeated, tag = 1)] pub(crate) Vec<M>,
);

impl<M: Message + Default> FromIterator<M> for Many<M> {
    fn from_iter<I: IntoIterator<Item = M>>(messages: I) -> Self {
        Self(messages.into_iter().collect())
    }
}

messages! {
    ApplicationId {
        1 required int32 sequence: i32,
        2 required int64 cluster_timestamp: i64,
    }
    AttemptId {
        1 required message application: ApplicationId,
        2 required int32 number: i32,
    }
    ContainerId {
        2 required message attempt: AttemptId,
        3 required int64 number: i64,
    }
    Resource {
        1 required int64 memory_mb: i64,
        2 required int32 vcores: i32,
        3 repeated message values: Vec<ResourceValue>,
    }
    ResourceValue {
        1 required string name: String,
        2 required int64 value: i64,
        3 required string units: String,
        4 required int32 kind: i32,
    }
    Priority {
        1 required int32 value: i32,
    }
    Submission {
        1 optional message id: Option<ApplicationId>,
        2 required string name: String [default = "N/A"],
        3 required string queue: String [default = "default"],
        4 required message priority: Priority,
        5 required message master: LaunchContext,
        6 required bool cancel_tokens_when_complete: bool [default = "true"],
        7 required bool unmanaged: bool,
        8 required int32 max_attempts: i32,
        9 optional message resource: Option<Resource>,
        10 required string application_type: String [default = "YARN"],
        12 repeated string tags: Vec<String>,
        15 optional message reservation: Option<ReservationId>,
        16 optional string node_label_expression: Option<String>,
        17 repeated message requests: Vec<ResourceRequest>,
    }
    LaunchContext {
        1 repeated message resources: Vec<NamedResource>,
        2 required bytes tokens: Bytes,
    }
    NamedResource {
        1 required string name: String,
        2 required message resource: LocalResource,
    }
    LocalResource {
        1 optional message url: Option<Url>,
        2 required int64 size: i64,
        3 required int64 mtime: i64,
    }
    Url {
        1 optional string scheme: Option<String>,
        2 optional string host: Option<String>,
        3 required int32 port: i32,
        4 required string file: String,
    }
    ReservationId {
        1 required int64 sequence: i64,
        2 required int64 cluster_timestamp: i64,
    }
    ResourceRequest {
        3 optional message capability: Option<Resource>,
    }
    NewApplication {
        1 required message id: ApplicationId,
        2 required message max_capability: Resource,
    }
    KillRequest {
        1 required message id: ApplicationId,
        2 required string diagnostics: String,
    }
    KillResponse {
        1 required bool completed: bool,
    }
    MoveRequest {
        1 required message id: ApplicationId,
        2 required string queue: String,
    }
    PriorityRequest {
        1 required message id: ApplicationId,
        2 required message priority: Priority,
    }
    ListRequest {
        1 repeated string types: Vec<String>,
        2 repeated int32 states: Vec<i32> [packed = "false"],
        3 repeated string users: Vec<String>,
        4 repeated string queues: Vec<String>,
        5 optional int64 limit: Option<i64>,
        6 optional int64 started_from: Option<i64>,
        7 optional int64 started_until: Option<i64>,
        8 optional int64 finished_from: Option<i64>,
        9 optional int64 finished_until: Option<i64>,
        10 repeated string tags: Vec<String>,
        11 required int32 scope: i32,
        12 optional string name: Option<String>,
    }
    ApplicationReport {
        1 required message id: ApplicationId,
        2 required string user: String,
        3 required string queue: String,
        4 required string name: String,
        5 required string host: String,
        6 required int32 rpc_port: i32,
        8 required int32 state: i32,
        9 required string tracking_url: String,
        10 required string diagnostics: String,
        11 required int64 start_time: i64,
        12 required int64 finish_time: i64,
        13 required int32 final_status: i32,
        14 required message usage: Usage,
        15 required string original_tracking_url: String,
        16 required message attempt: AttemptId,
        17 required float progress: f32,
        18 required string application_type: String,
        20 repeated string tags: Vec<String>,
        21 optional int32 log_aggregation: Option<i32>,
        22 required bool unmanaged: bool,
        23 required message priority: Priority,
        24 required string node_label_expression: String,
        25 required string master_node_label_expression: String,
        26 repeated message timeouts: Vec<TimeoutEntry>,
        27 required int64 launch_time: i64,
    }
    Usage {
        1 required int32 containers: i32,
        2 required int32 reserved_containers: i32,
        3 required message used: Resource,
        4 required message reserved: Resource,
        5 required message needed: Resource,
        6 required int64 memory_seconds: i64,
        7 required int64 vcore_seconds: i64,
        8 optional float queue_percent: Option<f32>,
        9 optional float cluster_percent: Option<f32>,
        10 required int64 preempted_memory_seconds: i64,
        11 required int64 preempted_vcore_seconds: i64,
        12 repeated message seconds: Vec<NamedAmount>,
        13 repeated message preempted_seconds: Vec<NamedAmount>,
    }
    NamedAmount {
        1 required string name: String,
        2 required int64 amount: i64,
    }
    TimeoutEntry {
        1 required int32 kind: i32,
        2 required message timeout: Timeout,
    }
    Timeout {
        1 required int32 kind: i32,
        2 required string expiry: String,
        3 required int64 remaining_seconds: i64,
    }
    AttemptReport {
        1 required message id: AttemptId,
        2 required string host: String,
        3 required int32 rpc_port: i32,
        4 required string tracking_url: String,
        5 required string diagnostics: String,
        6 required int32 state: i32,
        7 optional message container: Option<ContainerId>,
        8 required string original_tracking_url: String,
        9 required int64 start_time: i64,
        10 required int64 finish_time: i64,
    }
    ContainerReport {
        1 required message id: ContainerId,
        2 required message resource: Resource,
        3 required message node: NodeId,
        4 required message priority: Priority,
        5 required int64 creation_time: i64,
        6 required int64 finish_time: i64,
        8 required string log_url: String,
        9 required int32 exit_status: i32,
        10 required int32 state: i32,
        11 required string node_http_address: String,
        12 required int32 execution_type: i32,
    }
    Metrics {
        1 required int32 nodes: i32,
        2 required int32 decommissioned_nodes: i32,
        3 required int32 active_nodes: i32,
        4 required int32 lost_nodes: i32,
        5 required int32 unhealthy_nodes: i32,
        6 required int32 rebooted_nodes: i32,
        7 required int32 decommissioning_nodes: i32,
        8 required int32 shutdown_nodes: i32,
    }
    ResourceType {
        1 required string name: String,
        2 required string units: String,
        3 required int32 kind: i32,
    }
    NodesRequest {
        1 repeated int32 states: Vec<i32> [packed = "false"],
    }
    NodeId {
        1 required string host: String,
        2 required int32 port: i32,
    }
    NodeReport {
        1 required message id: NodeId,
        2 required string http_address: String,
        3 required string rack: String,
        4 required message used: Resource,
        5 required message capability: Resource,
        6 optional int32 containers: Option<i32>,
        7 required int32 state: i32,
        8 required string health_report: String,
        9 required int64 last_health_report_time: i64,
        11 required message containers_utilization: Utilization,
        12 required message node_utilization: Utilization,
    }
    Utilization {
        1 required int32 physical_memory_mb: i32,
        2 required int32 virtual_memory_mb: i32,
        3 required float cpu: f32,
    }
    QueueRequest {
        1 required string name: String,
        2 required bool with_applications: bool,
        3 required bool with_children: bool,
        4 required bool recursive: bool,
    }
    QueueInfo {
        1 required string name: String,
        2 required float capacity: f32,
        3 required float max_capacity: f32,
        4 required float current_capacity: f32,
        5 required int32 state: i32,
        6 repeated message children: Vec<QueueInfo>,
        7 repeated message applications: Vec<ApplicationReport>,
        8 repeated string labels: Vec<String>,
        10 required message statistics: QueueStatistics,
        11 required bool preemption_disabled: bool,
        12 repeated message partitions: Vec<PartitionEntry>,
        13 required bool intra_queue_preemption_disabled: bool,
        14 required float weight: f32,
        15 required string path: String,
        16 required int32 max_parallel_applications: i32,
        17 required string scheduler: String,
    }
    QueueStatistics {
        1 required int64 submitted: i64,
        2 required int64 running: i64,
        3 required int64 pending: i64,
        4 required int64 completed: i64,
        5 required int64 killed: i64,
        6 required int64 failed: i64,
        7 required int64 active_users: i64,
        8 required int64 available_mb: i64,
        9 required int64 allocated_mb: i64,
        10 required int64 pending_mb: i64,
        11 required int64 reserved_mb: i64,
        12 required int64 available_vcores: i64,
        13 required int64 allocated_vcores: i64,
        14 required int64 pending_vcores: i64,
        15 required int64 reserved_vcores: i64,
        16 required int64 containers: i64,
        17 required int64 pending_containers: i64,
        18 required int64 reserved_containers: i64,
    }
    PartitionEntry {
        1 required string name: String,
        2 required message capacities: QueueCapacities,
    }
    QueueCapacities {
        1 required float capacity: f32,
        2 required float absolute_capacity: f32,
        3 required float max_capacity: f32,
        4 required float absolute_max_capacity: f32,
        5 required float master_share: f32,
        6 required message effective_min: Resource,
        7 required message effective_max: Resource,
        8 required message configured_min: Resource,
        9 required message configured_max: Resource,
    }
    QueueAcls {
        1 required string path: String,
        2 repeated int32 operations: Vec<i32> [packed = "false"],
    }
}

impl From<hadoop::ApplicationId> for ApplicationId {
    fn from(id: hadoop::ApplicationId) -> Self {
        let cluster_timestamp = id.cluster_timestamp.cast_signed();
        Self { sequence: id.sequence.cast_signed(), cluster_timestamp }
    }
}

impl From<ApplicationId> for hadoop::ApplicationId {
    fn from(id: ApplicationId) -> Self {
        let cluster_timestamp = id.cluster_timestamp.cast_unsigned();
        Self { sequence: id.sequence.cast_unsigned(), cluster_timestamp }
    }
}

impl AttemptId {
    pub(crate) fn new(id: hadoop::ApplicationId, number: u32) -> Self {
        Self { application: id.into(), number: number.cast_signed() }
    }

    pub(crate) fn into_parts(self) -> (hadoop::ApplicationId, u32) {
        (self.application.into(), self.number.cast_unsigned())
    }

    pub(crate) fn into_container_id(self, number: u32) -> ContainerId {
        ContainerId { attempt: self, number: number.into() }
    }
}

impl From<hadoop::Resource> for Resource {
    fn from(hadoop::Resource { memory_mb, vcores }: hadoop::Resource) -> Self {
        let values = RESOURCE_TYPES.into_iter().zip([memory_mb, vcores.into()]).map(
            |((name, units), value)| ResourceValue {
                name: name.into(),
                value,
                units: units.into(),
                kind: COUNTABLE,
            },
        );
        Self { memory_mb, vcores, values: values.collect() }
    }
}

impl From<Resource> for hadoop::Resource {
    fn from(Resource { memory_mb, vcores, .. }: Resource) -> Self {
        Self { memory_mb, vcores }
    }
}

/// Converts `time` to Java's `long`.
pub(crate) fn to_millis(time: Timestamp) -> i64 {
    time.0.try_into().unwrap_or(i64::MAX)
}
