//! Encodes the reports about jobs and tasks.

use crate::cluster::operations::job::{JobView, TaskView};
use crate::cluster::{self, TaskAttemptReport};
use crate::hadoop::{self, JobState, TaskEventStatus, TaskKind, TaskState, Text};
use crate::protocol::mapreduce::{
    AttemptReport, Counter, CounterEntry, Counters, Group, GroupEntry, JobId, JobReport,
    MasterInfo, TaskEvent, TaskReport, get_task_status,
};
use crate::protocol::yarn::{AttemptId, Priority, to_millis};
use crate::serve::nodes::{NODE_HTTP_PORT, NODE_PORT};

const PHASE_MAP: i32 = 2;
const PHASE_REDUCE: i32 = 5;

impl JobReport {
    /// `history_url` is the job's page if the history server replies, and `None` if a master does.
    pub(super) fn new(job: &JobView, history_url: Option<String>) -> Self {
        let JobView { status, context, masters: attempts } = job;
        let is_master = history_url.is_none();
        let master = |attempt: &cluster::AttemptReport| {
            let id = || AttemptId::new(context.id, attempt.number);
            Some(MasterInfo {
                attempt: id(),
                start_time: to_millis(attempt.start_time),
                container: id().into_container_id(1),
                host: attempt.node.as_ref()?.to_string(),
                port: NODE_PORT,
                http_port: NODE_HTTP_PORT,
            })
        };
        Self {
            id: status.id.into(),
            state: match status.state {
                JobState::Prep => 2,
                JobState::Running => 3,
                JobState::Succeeded => 4,
                JobState::Failed => 5,
                JobState::Killed => 6,
            },
            map_progress: status.map_progress,
            reduce_progress: status.reduce_progress,
            cleanup_progress: is_master.then_some(status.state.is_final().into()),
            setup_progress: is_master.then_some(1.0),
            start_time: to_millis(status.start_time),
            finish_time: to_millis(status.finish_time),
            user: status.about.user.to_string(),
            name: status.about.name.to_string(),
            tracking_url: history_url,
            // No history file is written.
            history_file: (!is_master).then(String::new),
            diagnostics: status.failure_info.to_string(),
            job_file: context.resource("job.xml").map(|it| it.path.to_string()).unwrap_or_default(),
            masters: attempts.iter().filter_map(master).collect(),
            submit_time: to_millis(attempts.first().map_or(status.start_time, |it| it.start_time)),
            uber: status.uber,
            priority: is_master.then_some(Priority { value: context.priority }),
        }
    }
}

impl TaskReport {
    /// The history server lists every attempt as running, each with its diagnostics.
    pub(super) fn new(TaskView { task, attempts }: TaskView, is_history: bool) -> Self {
        let (running, diagnostics): (Vec<_>, Vec<_>) = match is_history {
            true => attempts.into_iter().map(|it| (it.id, it.diagnostics)).unzip(),
            false => (Vec::from_iter(task.running), task.diagnostics),
        };
        Self {
            id: task.id.into(),
            state: match task.state {
                TaskState::Pending => 2,
                TaskState::Running => 3,
                TaskState::Complete => 4,
                TaskState::Failed => 5,
                TaskState::Killed => 6,
            },
            progress: task.progress,
            start_time: to_millis(task.start_time),
            finish_time: to_millis(task.finish_time),
            counters: Counters::default(),
            running: running.into_iter().map(Into::into).collect(),
            successful: task.successful.map(Into::into),
            diagnostics: diagnostics.iter().map(Text::to_string).collect(),
        }
    }
}

impl AttemptReport {
    pub(super) fn new(attempt: TaskAttemptReport, is_history: bool) -> Self {
        // Shuffling and sorting take no time.
        let (phase, shuffle_finish_time) = match attempt.id.task.kind {
            TaskKind::Map => (PHASE_MAP, if is_history { -1 } else { 0 }),
            TaskKind::Reduce => (PHASE_REDUCE, to_millis(attempt.start_time)),
        };
        let application = JobId::from(attempt.id.task.job).application;
        let master = AttemptId { application, number: attempt.master_attempt.cast_signed() };
        Self {
            id: attempt.id.into(),
            state: match attempt.state {
                TaskState::Pending => 1,
                TaskState::Running => 3,
                TaskState::Complete => 5,
                TaskState::Failed => 6,
                TaskState::Killed => 7,
            },
            progress: attempt.progress,
            start_time: to_millis(attempt.start_time),
            finish_time: to_millis(attempt.finish_time),
            counters: Counters::default(),
            status: get_task_status(attempt.id.task.kind).into(),
            phase: (!is_history).then_some(phase),
            shuffle_finish_time,
            sort_finish_time: is_history.then_some(shuffle_finish_time),
            diagnostics: attempt.diagnostics.into(),
            host: attempt.node.map(Into::into),
            port: NODE_PORT,
            http_port: NODE_HTTP_PORT,
            container: master.into_container_id(attempt.container),
        }
    }
}

impl TaskEvent {
    pub(super) fn new(number: i32, event: hadoop::TaskEvent) -> Self {
        Self {
            attempt: event.attempt.into(),
            status: match event.status {
                TaskEventStatus::Failed => 1,
                TaskEventStatus::Killed => 2,
                TaskEventStatus::Succeeded => 3,
                TaskEventStatus::Obsolete => 4,
                TaskEventStatus::TipFailed => 5,
            },
            output_server: String::new(),
            run_time_ms: event.run_time_ms.try_into().unwrap_or(i32::MAX),
            number,
        }
    }
}

impl From<&hadoop::Counters> for Counters {
    fn from(counters: &hadoop::Counters) -> Self {
        let counter = |hadoop::Counter { name, display_name, value }| CounterEntry {
            name: name.to_string(),
            counter: Counter { name: name.into(), display_name: display_name.into(), value },
        };
        let group = |hadoop::CounterGroup { name, display_name, counters }| GroupEntry {
            name: name.to_string(),
            group: Group {
                name: name.into(),
                display_name: display_name.into(),
                counters: counters.into_iter().map(counter).collect(),
            },
        };
        Self { groups: counters.groups().into_iter().map(group).collect() }
    }
}
