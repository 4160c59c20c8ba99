//! Runs a job: launches and ends task attempts, and decides the job's final state.

use std::time::Duration;

use super::behavior::Ending;
use super::job::{AttemptOutcome, CONTAINER_PRIORITIES, Job, Task};
use super::master_context::MasterContext;
use crate::cluster::addresses::CLIENT_ADDRESS;
use crate::cluster::timers::MasterStep;
use crate::cluster::yarn::Container;
use crate::hadoop::{JobState, Resource, Result, TaskAttemptId, TaskState, Text};
use crate::trace::{Actor, EventKind};

const KILLED_WHILE_RUNNING: &str = "Job received Kill while in RUNNING state.";

impl Job {
    pub(super) fn start(&mut self, cx: &mut MasterContext) {
        let event = EventKind::Job(self.submission.id, JobState::Running);
        cx.context.record(Actor::Master(self.submission.client), event);
        if let Err(error) = self.set_up_output(cx) {
            self.abort(JobState::Failed, &format!("Job setup failed : {error}"), cx);
        } else if let Some(diagnostics) = self.describe_oversized_task(cx.setup.max_allocation) {
            self.abort(JobState::Killed, &diagnostics, cx);
        }
        self.update_state(cx);
    }

    /// Schedules the commit or abort after which the job ends in `state`.
    pub(super) fn schedule_finish(&mut self, state: JobState, cx: &mut MasterContext) {
        self.pending_state = Some(state);
        let delay = cx.context.sample_duration(cx.setup.latency.commit);
        cx.schedule_step(delay, self.master, MasterStep::FinishJob);
    }

    fn describe_oversized_task(&self, max: Resource) -> Option<String> {
        let plan = self.plan.as_ref().filter(|plan| !plan.runs_in_master)?;
        let kind = (0..2).find(|&kind| {
            let requested = plan.limits[kind].resource;
            self.phases[kind].task_count > 0
                && (requested.memory_mb > max.memory_mb || requested.vcores > max.vcores)
        })?;
        let (name, requested) = (["map", "reduce"][kind], plan.limits[kind].resource);
        Some(format!(
            "The required {} capability is more than the supported max container capability in \
             the cluster. Killing the Job. {name}ResourceRequest: {requested} \
             maxContainerCapability:{max}\n{KILLED_WHILE_RUNNING}",
            name.to_uppercase()
        ))
    }

    /// Ends the job if the states of its tasks decide it; otherwise requests or launches tasks.
    fn update_state(&mut self, cx: &mut MasterContext) {
        let Some(plan) = self.plan.as_ref().filter(|_| self.pending_state.is_none()) else {
            return;
        };
        let has_too_many_failures = self.phases.iter().zip(&plan.limits).any(|(phase, limits)| {
            u64::from(phase.failed) * 100
                > u64::from(limits.max_failed_percent) * u64::from(phase.task_count)
        });
        if has_too_many_failures {
            let [maps, reduces] = self.phases.each_ref().map(|phase| phase.failed);
            let diagnostics = format!(
                "Job failed as tasks failed. failedMaps:{maps} failedReduces:{reduces} killedMaps:0 \
                 killedReduces: 0"
            );
            self.abort(JobState::Failed, &diagnostics, cx);
        } else if self.phases.iter().all(|phase| phase.count_ended() == phase.task_count) {
            self.schedule_finish(JobState::Succeeded, cx);
        } else if let Some(yarn) = &mut cx.yarn
            && self.get_container_request().is_some()
        {
            yarn.request_containers();
        } else if self.running.is_empty() {
            self.launch_next_task(None, cx);
        }
    }

    /// Launches an attempt in a container on `node` or, if that is `None`, in the master's process.
    pub(super) fn launch_next_task(&mut self, node: Option<usize>, cx: &mut MasterContext) {
        let (Some(task), Some(plan)) = (self.find_next_task(), &self.plan) else { return };
        let kind = self.get_task_kind(task);
        let memory_mb = plan.limits[kind as usize].container_mb;
        let start_delay = node
            .map_or(Duration::ZERO, |_| cx.context.sample_duration(cx.setup.latency.task_start));
        let start_time = cx.context.now + start_delay;
        let run_time = cx.context.sample_duration(self.submission.behavior.get_task_time(kind));

        let phase = self.get_phase_mut(task);
        phase.pending.pop_front();
        phase.launched_attempts += 1;
        let launched_count = self.phases[0].launched_attempts + self.phases[1].launched_attempts;
        let number = 1 + node.map_or(0, |_| launched_count as u32);
        let Task { next_attempt: attempt, failure_count, .. } = self.tasks[task as usize];
        self.tasks[task as usize] = Task {
            state: TaskState::Running,
            attempt,
            next_attempt: attempt.saturating_add(1),
            node,
            container_number: number,
            start_time,
            end_time: start_time + run_time,
            ..self.tasks[task as usize]
        };
        if let Some(hosts) = self.get_split(task).map(|split| &split.hosts) {
            let is_data_local = node.is_some_and(|node| hosts.contains(&cx.setup.node_names[node]));
            let locality = if is_data_local { 0 } else { 1 + usize::from(hosts.is_empty()) };
            self.locality_counts[locality] += 1;
        }

        let launch_result = node.map_or(Ok(()), |node| {
            let priority = CONTAINER_PRIORITIES[kind as usize];
            self.start_container(Container { number, node, memory_mb, priority, start_time }, cx)
        });
        let planned_failure =
            self.submission.behavior.find_failure(self.get_task_id(task), task == 0, failure_count);
        let (duration, failure) = match (launch_result, planned_failure) {
            (Err(diagnostics), _) => (Duration::ZERO, Some(diagnostics.into())),
            (Ok(()), None) => (run_time, None),
            (Ok(()), failure) => (run_time / 2, failure),
        };
        self.running.insert(task, failure);
        let step = MasterStep::CompleteTask { task, attempt };
        cx.schedule_step(start_delay + duration, self.master, step);
    }

    /// Starts a task's container. The error is the attempt's diagnostics.
    fn start_container(
        &mut self,
        container: Container,
        cx: &mut MasterContext,
    ) -> Result<(), String> {
        let (Some(yarn), Some(submitted)) = (&mut cx.yarn, self.submission.submission_context())
        else {
            return Ok(());
        };
        yarn.start_container(container);
        let now = cx.context.now;
        cx.nodes[container.node].check_container_token(now, now).map_err(|error| {
            let id = submitted.id.container(self.master.attempt, container.number.into());
            format!("Container launch failed for {id} : {error}")
        })?;
        let resources = (submitted.local_resources.iter())
            .filter(|resource| !resource.name.starts_with("jobSubmitDir/"));
        let files = &mut cx.create_file_client(&self.submission, Actor::Task);
        self.localizer.localize(container.node, resources, files).map_err(|error| error.to_string())
    }

    /// Ends `attempt` of `task` after its run time, unless it has ended or its node is down.
    pub(super) fn complete_task(&mut self, task: u32, attempt: u32, cx: &mut MasterContext) {
        let Some(failure) = self.running.get(&task).cloned() else { return };
        let Task { attempt: running_attempt, node, .. } = self.tasks[task as usize];
        if running_attempt != attempt || node.is_some_and(|node| !cx.nodes[node].is_responsive()) {
            return;
        }
        if self.submission.behavior.ends == Ending::Killed {
            return self.kill("operator", cx);
        }
        let failure = failure.or_else(|| {
            self.execute_task(task, cx).err().map(|error| format!("Error: {error}").into())
        });
        self.end_attempt(
            task,
            failure.map_or(AttemptOutcome::Succeeded, AttemptOutcome::Failed),
            cx,
        );
    }

    /// Ends the running attempt of `task`, and continues the job.
    pub(super) fn end_attempt(
        &mut self,
        task: u32,
        outcome: AttemptOutcome,
        cx: &mut MasterContext,
    ) {
        self.release_attempt(task, outcome, cx);
        self.update_state(cx);
    }

    /// Stops the running attempt of `task`, releases its container and records `outcome`.
    fn release_attempt(&mut self, task: u32, outcome: AttemptOutcome, cx: &mut MasterContext) {
        self.stop_attempt(task, cx.context.now);
        let Task { node, container_number, .. } = self.tasks[task as usize];
        if let (Some(_), Some(yarn)) = (node, &mut cx.yarn) {
            yarn.release_container(container_number, cx.context.now);
        }
        self.record_outcome(task, outcome);
    }

    /// Discards the output of a map that has succeeded, so that the map runs again.
    fn invalidate_map(&mut self, task: u32, diagnostics: Text) {
        self.phases[0].succeeded -= 1;
        self.record_outcome(task, AttemptOutcome::Killed(diagnostics));
    }

    /// Kills or fails an attempt for a client. If the attempt has ended, the only request with an
    /// effect is to kill a map whose output is still needed.
    pub(super) fn terminate_attempt(
        &mut self,
        id: TaskAttemptId,
        outcome: AttemptOutcome,
        cx: &mut MasterContext,
    ) -> Result<()> {
        let task = self.require_attempt(id)?;
        let Task { state, attempt, .. } = self.tasks[task as usize];
        match (state, outcome) {
            _ if attempt != id.number => {}
            (TaskState::Running, outcome) => self.end_attempt(task, outcome, cx),
            (TaskState::Complete, AttemptOutcome::Killed(diagnostics))
                if self.is_output_needed(task) =>
            {
                self.invalidate_map(task, diagnostics);
                self.update_state(cx);
            }
            _ => {}
        }
        Ok(())
    }

    /// Kills a task permanently. As in Hadoop, reduces then wait for a killed map indefinitely.
    pub(super) fn kill_task(&mut self, task: u32, cx: &mut MasterContext) {
        if self.tasks[task as usize].state == TaskState::Running {
            let diagnostics = Text::new_static("Task KILL is received. Killing attempt!");
            self.release_attempt(task, AttemptOutcome::Killed(diagnostics), cx);
        }
        if self.tasks[task as usize].state == TaskState::Pending {
            self.tasks[task as usize].state = TaskState::Killed;
            let phase = self.get_phase_mut(task);
            phase.pending.retain(|pending| *pending != task);
            phase.killed += 1;
            self.update_state(cx);
        }
    }

    /// Requeues the attempts that ran on the lost `node`, and its maps whose output is needed.
    pub(super) fn reschedule_tasks_on_node(&mut self, node: usize, cx: &mut MasterContext) {
        for task in 0..self.tasks.len() as u32 {
            match self.tasks[task as usize].state {
                _ if self.tasks[task as usize].node != Some(node) => {}
                TaskState::Running => {
                    let diagnostics = Text::new_static("Container released on a *lost* node");
                    self.release_attempt(task, AttemptOutcome::Killed(diagnostics), cx);
                }
                TaskState::Complete if self.is_output_needed(task) => {
                    let host = &cx.setup.node_names[node];
                    let diagnostics =
                        format!("TaskAttempt killed because it ran on unusable node {host}:8041");
                    self.invalidate_map(task, diagnostics.into());
                }
                _ => {}
            }
        }
        self.update_state(cx);
    }

    pub(super) fn kill(&mut self, user: &str, cx: &mut MasterContext) {
        let diagnostics = format!(
            "Kill job {} received from {user} (auth:SIMPLE) at {CLIENT_ADDRESS}\n\
             {KILLED_WHILE_RUNNING}",
            self.submission.id
        );
        self.abort(JobState::Killed, &diagnostics, cx);
    }

    /// Kills the remaining tasks and schedules the end in `state`, unless an abort is in progress.
    fn abort(&mut self, state: JobState, diagnostics: &str, cx: &mut MasterContext) {
        if self.pending_state.is_some() && !self.is_committing() {
            return;
        }
        self.diagnostics.extend([diagnostics, "\n"]);
        while let Some((&task, _)) = self.running.last() {
            let diagnostics = Text::new_static("Container killed by the ApplicationMaster.");
            self.release_attempt(task, AttemptOutcome::Killed(diagnostics), cx);
        }
        for phase in &mut self.phases {
            phase.killed += phase.pending.len() as u32;
            for task in phase.pending.drain(..) {
                self.tasks[task as usize].state = TaskState::Killed;
            }
        }
        self.schedule_finish(state, cx);
    }
}
