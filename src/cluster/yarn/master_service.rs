//! The ResourceManager's interface for application masters: Hadoop's `ApplicationMasterProtocol`.

use std::time::Duration;

use super::application::{Container, MasterState};
use super::resource_manager::ResourceManager;
use crate::cluster::context::Context;
use crate::cluster::timers::{ApplicationIndex, ApplicationStep, Timer};
use crate::hadoop::{ApplicationState, Error, JobState, Text, Timestamp};

/// The ResourceManager, restricted to the operations of one application's master.
pub(crate) struct MasterService<'a> {
    manager: &'a mut ResourceManager,
    index: ApplicationIndex,
}

/// Why a master's container ended before its job did.
pub(crate) enum MasterFailure {
    /// The node refused to start the container.
    LaunchRejected(Error),
    LocalizationFailed(Error),
    /// The master's process exited with a non-zero status.
    Exited {
        status: i32,
        stderr: String,
    },
    /// The master's process received SIGKILL.
    Killed,
    NodeLost,
}

impl<'a> MasterService<'a> {
    pub(in crate::cluster) fn new(
        manager: &'a mut ResourceManager,
        index: ApplicationIndex,
    ) -> Self {
        Self { manager, index }
    }

    /// For how long heartbeats have been failing; `None` if a ResourceManager is active.
    pub(crate) fn get_outage_duration(&self, now: Timestamp) -> Option<Duration> {
        self.manager.down_since.map(|since| now - since)
    }

    pub(crate) fn register(&mut self, context: &mut Context) {
        self.manager.applications[self.index].attempt.master = MasterState::Registered;
        self.manager.set_state(self.index, ApplicationState::Running, context);
    }

    /// Announces that `Heartbeats::get_container_request` has a request for the application.
    pub(crate) fn request_containers(&mut self) {
        self.manager.scheduler.request_containers(self.index);
    }

    /// Reports the number and start time of a container that the scheduler has allocated.
    pub(crate) fn start_container(&mut self, container: Container) {
        self.manager.applications[self.index].task_containers.insert(container.number, container);
    }

    pub(crate) fn release_container(&mut self, number: u32, now: Timestamp) {
        let containers = &mut self.manager.applications[self.index].task_containers;
        if let Some(container) = containers.swap_remove(&number) {
            self.manager.release_container(self.index, container, now);
        }
    }

    /// Fixes the application's outcome, which reports show after [`unregister`](Self::unregister).
    pub(crate) fn set_final_state(&mut self, state: JobState, diagnostics: Text, now: Timestamp) {
        let application = &mut self.manager.applications[self.index];
        (application.final_state, application.finish_time) = (Some(state), now);
        application.diagnostics = diagnostics;
    }

    pub(crate) fn unregister(&mut self, context: &mut Context) {
        match context.sample_duration(self.manager.setup.latency.rm_lag) {
            Duration::ZERO => self.manager.finish_application(self.index, context),
            lag => {
                context.schedule_timer(lag, Timer::Application(self.index, ApplicationStep::Finish))
            }
        }
    }

    /// Reports that the master's process has exited after it unregistered.
    pub(crate) fn report_exit(&mut self, now: Timestamp) {
        self.manager.stop_attempt(self.index, now);
    }

    /// Reports that the master's container has ended before the master unregistered.
    pub(crate) fn report_failure(&mut self, failure: MasterFailure, context: &mut Context) {
        let counts_towards_limit = !matches!(failure, MasterFailure::NodeLost);
        let diagnostics = self.describe_failure(failure, context.now);
        self.manager.fail_current_attempt(self.index, &diagnostics, counts_towards_limit, context);
    }

    fn describe_failure(&self, failure: MasterFailure, now: Timestamp) -> String {
        let application = &self.manager.applications[self.index];
        let (id, number) = (application.id, application.attempt.number);
        let attempt_id = id.attempt(number);
        let timestamp = format!("[{}]", now.iso_8601().replace('T', " ").trim_end_matches('Z'));
        let (status, diagnostics) = match failure {
            MasterFailure::LaunchRejected(error) => {
                return format!("Error launching {attempt_id}. Got exception: {error}");
            }
            MasterFailure::LocalizationFailed(error) => {
                (-1000, format!("{timestamp}{}\n{error}\n", error.message()))
            }
            MasterFailure::Exited { status, stderr } => {
                let diagnostics = format!(
                    "{timestamp}Exception from container-launch.\nContainer id: \
                     {}\nExit code: {status}\n\n{timestamp}Container exited \
                     with a non-zero exit code {status}. Error file: prelaunch.err.\nLast 4096 \
                     bytes of prelaunch.err :\nLast 4096 bytes of stderr :\n{stderr}\n",
                    id.container(number, 1),
                );
                (status, diagnostics)
            }
            MasterFailure::Killed => (137, "Container killed on request. Exit code is 137".into()),
            MasterFailure::NodeLost => (-100, "Container released on a *lost* node".into()),
        };
        format!(
            "AM Container for {attempt_id} exited with  exitCode: {status}\nFailing this \
             attempt.Diagnostics: {diagnostics}\nFor more detailed output, check the application \
             tracking page: {}/cluster/app/{id} Then click on links to logs of each attempt.\n",
            self.manager.setup.rm_web_urls[self.manager.active_peer],
        )
    }
}
