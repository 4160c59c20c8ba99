//! Encodes the reports about applications, attempts and containers, and decodes their filter.

use std::net::SocketAddr;
use std::ops::RangeInclusive;

use strum::VariantArray;

use crate::cluster::{self, ApplicationDetails, ApplicationFilter, AttemptState};
use crate::hadoop::{self, ApplicationState, Text, Timestamp};
use crate::protocol::yarn::{
    ApplicationReport, AttemptId, AttemptReport, ContainerReport, ListRequest, NamedAmount, NodeId,
    Priority, Timeout, TimeoutEntry, Usage, to_millis,
};
use crate::serve::nodes::{format_logs_url, format_node_http_address};

/// The value of a master's host or URL before it has registered.
const UNAVAILABLE: &str = "N/A";
const SCOPE_OWN: i32 = 2;
const LOG_AGGREGATION_DISABLED: i32 = 1;
const LIFETIME: i32 = 1;
const CONTAINER_RUNNING: i32 = 2;
const GUARANTEED: i32 = 1;
const NOT_SET: &str = "<Not set>";
const DEFAULT_PARTITION: &str = "<DEFAULT_PARTITION>";

impl ListRequest {
    pub(super) fn into_filter(self, caller: &Text) -> ApplicationFilter {
        let to_texts = |list: Vec<String>| list.into_iter().map(Text::from).collect::<Vec<_>>();
        let (mut users, mut limit) = (to_texts(self.users), self.limit);
        if self.scope == SCOPE_OWN {
            if !users.is_empty() && !users.contains(caller) {
                limit = Some(0);
            }
            users = vec![caller.clone()];
        }
        let states = ApplicationState::VARIANTS.iter().copied();
        ApplicationFilter {
            types: to_texts(self.types),
            states: states.filter(|state| self.states.contains(&encode_state(*state))).collect(),
            users,
            queues: to_texts(self.queues),
            tags: to_texts(self.tags),
            name: self.name.map(Text::from),
            started: Some(decode_time_range(self.started_from, self.started_until)),
            finished: Some(decode_time_range(self.finished_from, self.finished_until)),
            limit: limit.map(|limit| limit.try_into().unwrap_or(0)),
        }
    }
}

fn decode_time_range(from: Option<i64>, until: Option<i64>) -> RangeInclusive<Timestamp> {
    let time = |millis: i64| Timestamp(millis.try_into().unwrap_or(0));
    from.map_or(Timestamp(0), time)..=until.map_or(Timestamp::NEVER, time)
}

fn encode_state(state: ApplicationState) -> i32 {
    state as i32 + 1
}

fn encode_master_address(master: SocketAddr, is_registered: bool) -> (String, i32) {
    match is_registered {
        true => (master.ip().to_string(), master.port().into()),
        false => (UNAVAILABLE.into(), -1),
    }
}

impl ApplicationReport {
    pub(super) fn new(details: &ApplicationDetails, master: SocketAddr) -> Self {
        let ApplicationDetails { report, context, .. } = details;
        let (host, rpc_port) = encode_master_address(master, report.master_host.is_some());
        let unlimited =
            Timeout { kind: LIFETIME, expiry: "UNLIMITED".into(), remaining_seconds: -1 };
        Self {
            id: report.id.into(),
            user: report.about.user.to_string(),
            queue: report.about.queue.to_string(),
            name: report.about.name.to_string(),
            host,
            // Only MapReduce masters have an RPC port.
            rpc_port: if context.application_type == "MAPREDUCE" { rpc_port } else { -1 },
            state: encode_state(report.state),
            tracking_url: report.about.tracking_url.to_string(),
            diagnostics: report.diagnostics.to_string(),
            start_time: to_millis(report.start_time),
            finish_time: to_millis(report.finish_time),
            final_status: report.final_status as i32,
            usage: Usage::new(details),
            original_tracking_url: match report.master_host {
                Some(_) => report.about.tracking_url.to_string(),
                None => UNAVAILABLE.into(),
            },
            attempt: match report.attempt {
                0 => AttemptId { application: report.id.into(), number: -1 },
                number => AttemptId::new(report.id, number),
            },
            progress: report.progress,
            application_type: context.application_type.to_string(),
            tags: context.tags.iter().map(Text::to_string).collect(),
            log_aggregation: (report.attempt > 0).then_some(LOG_AGGREGATION_DISABLED),
            unmanaged: false,
            node_label_expression: match context.node_label_expression.as_deref().map(str::trim) {
                None => NOT_SET.into(),
                Some("") => DEFAULT_PARTITION.into(),
                Some(label) => label.into(),
            },
            master_node_label_expression: if details.is_rejected() {
                NOT_SET
            } else {
                DEFAULT_PARTITION
            }
            .into(),
            priority: Priority { value: context.priority },
            timeouts: vec![TimeoutEntry { kind: LIFETIME, timeout: unlimited }],
            launch_time: to_millis(details.launch_time),
        }
    }
}

impl Usage {
    fn new(details: &ApplicationDetails) -> Self {
        let cluster::Consumption { memory_seconds, vcore_seconds } = details.consumed;
        let by_name = |memory, vcores| {
            let amounts = [("memory-mb", memory), ("vcores", vcores)];
            amounts.map(|(name, amount)| NamedAmount { name: name.into(), amount }).into()
        };
        // Without an attempt in the scheduler, every current amount is -1.
        let is_scheduled = details.is_scheduled();
        let unknown = hadoop::Resource { memory_mb: -1, vcores: -1 };
        let [used, reserved] =
            if is_scheduled { [details.used, Default::default()] } else { [unknown; 2] };
        Self {
            containers: used.vcores,
            reserved_containers: reserved.vcores,
            used: used.into(),
            reserved: reserved.into(),
            needed: used.into(),
            memory_seconds,
            vcore_seconds,
            queue_percent: is_scheduled.then_some(details.queue_share * 100.0),
            cluster_percent: is_scheduled.then_some(details.cluster_share * 100.0),
            seconds: by_name(memory_seconds, vcore_seconds),
            preempted_seconds: by_name(0, 0),
            ..Self::default()
        }
    }
}

impl AttemptReport {
    pub(super) fn new(
        application: &hadoop::ApplicationReport,
        attempt: &cluster::AttemptReport,
        master: SocketAddr,
    ) -> Self {
        let id = || AttemptId::new(application.id, attempt.number);
        let is_registered = matches!(attempt.state, AttemptState::Running | AttemptState::Finished);
        let (host, rpc_port) = encode_master_address(master, is_registered);
        Self {
            id: id(),
            host,
            rpc_port,
            tracking_url: application.about.tracking_url.to_string(),
            original_tracking_url: match is_registered {
                true => application.about.tracking_url.to_string(),
                false => UNAVAILABLE.into(),
            },
            diagnostics: attempt.diagnostics.to_string(),
            state: match attempt.state {
                AttemptState::Scheduled => 3,
                AttemptState::Launched => 6,
                AttemptState::Failed => 7,
                AttemptState::Running => 8,
                AttemptState::Finished => 10,
                AttemptState::Killed => 11,
            },
            container: attempt.node.as_ref().map(|_| id().into_container_id(1)),
            start_time: to_millis(attempt.start_time),
            finish_time: to_millis(attempt.finish_time),
        }
    }
}

impl ContainerReport {
    pub(super) fn new(
        application: &hadoop::ApplicationReport,
        attempt: u32,
        container: &cluster::ContainerReport,
    ) -> Self {
        let name = application.id.container(attempt, container.number.into());
        Self {
            id: AttemptId::new(application.id, attempt).into_container_id(container.number),
            resource: container.resource.into(),
            node: NodeId::new(&container.node),
            priority: Priority { value: container.priority },
            creation_time: to_millis(container.start_time),
            finish_time: 0,
            log_url: format_logs_url(&container.node, &name, &application.about.user),
            exit_status: 0,
            execution_type: GUARANTEED,
            state: CONTAINER_RUNNING,
            node_http_address: format!("http://{}", format_node_http_address(&container.node)),
        }
    }
}
