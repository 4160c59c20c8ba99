//! Clients' requests that change an application: kill, fail an attempt, move and set the priority.

use std::sync::Arc;

use super::application::Application;
use super::resource_manager::{MasterEvent, ResourceManager, YarnEvent};
use crate::cluster::context::Context;
use crate::cluster::security::Caller;
use crate::cluster::setup::acl_allows;
use crate::cluster::timers::ApplicationIndex;
use crate::hadoop::{
    ApplicationId, ApplicationState, Error, Reason, Result, Text, Timestamp, class,
};

impl ResourceManager {
    /// Kills an application, and returns whether it had already ended. The diagnostics include
    /// `reason`, and the caller's `address`, which only RPC provides.
    pub(crate) fn kill_application(
        &mut self,
        id: ApplicationId,
        caller: &Caller,
        address: Option<&str>,
        reason: &str,
        context: &mut Context,
    ) -> Result<bool> {
        let index = self.find_application(id).ok_or_else(|| {
            let message = format!("Trying to kill an absent application {id}");
            Error::new(class::APPLICATION_NOT_FOUND, message)
        })?;
        self.check_modify_access(index, caller)?;
        let Application { state, final_state, .. } = self.applications[index];
        if final_state.is_none() {
            let mut diagnostics = format!("Application {id} was killed by user {}", caller.user);
            diagnostics.extend(address.into_iter().flat_map(|address| [" at ", address]));
            if !reason.trim().is_empty() {
                diagnostics.extend([" with diagnostic message: ", reason.trim()]);
            }
            self.terminate_application(index, ApplicationState::Killed, diagnostics, context);
        }
        Ok(state.is_final())
    }

    /// Fails attempt `number`, which counts towards the attempt limit. Ignores one that has ended.
    pub(crate) fn fail_attempt(
        &mut self,
        id: ApplicationId,
        number: u32,
        caller: &Caller,
        context: &mut Context,
    ) -> Result<()> {
        let index = self.require_application(id)?;
        self.check_modify_access(index, caller)?;
        let is_running = self.get_attempt_report(id, number)?.finish_time == Timestamp(0);
        if is_running && self.applications[index].final_state.is_none() {
            self.fail_current_attempt(index, "Attempt failed by user.", true, context);
        }
        Ok(())
    }

    /// Moves an application with its containers to the leaf queue `target`, and returns its path.
    pub(crate) fn move_application(
        &mut self,
        id: ApplicationId,
        target: &str,
        caller: &Caller,
    ) -> Result<Text> {
        let index = self.require_application(id)?;
        self.check_modify_access(index, caller)?;
        let target_path = self.setup.queues.resolve_path(target);
        let may_submit = target_path.is_some_and(|path| self.may_submit(path, caller));
        if self.setup.application_acls && !may_submit {
            return Err(build_access_error(format!(
                "User {} cannot submit applications to target queue or the target queue doesn't \
                 exist: {target} while moving {id}",
                caller.user
            )));
        }
        let state = self.applications[index].state;
        if !is_scheduled(state) {
            let message = format!("App in {state} state cannot be moved.");
            return Err(Error::new(class::YARN, message).with_reason(Reason::NotMovable));
        }
        let queue = self.setup.queues.find_leaf(target).ok_or_else(|| {
            let reason = target_path.map_or("doesn't exist", |_| "is not a Leaf Queue.");
            Error::new(class::YARN, format!("The specified Queue: {target} {reason}"))
        })?;
        self.check_queue_accepts(queue, id).map_err(|message| Error::new(class::YARN, message))?;

        let Application { about, submission, .. } = &mut self.applications[index];
        self.scheduler.requeue_application(index, Some(queue), submission.priority);
        Arc::make_mut(about).queue = self.setup.queues[queue].path.clone();
        self.events.push_back(YarnEvent::Master(index, MasterEvent::Moved(about.clone())));
        Ok(about.queue.clone())
    }

    /// Sets the priority to `requested`, capped at the cluster's maximum, and returns the result.
    pub(crate) fn set_priority(
        &mut self,
        id: ApplicationId,
        requested: i32,
        caller: &Caller,
    ) -> Result<i32> {
        let index = self.require_application(id)?;
        self.check_modify_access(index, caller)?;
        let Application { state, submission, .. } = &mut self.applications[index];
        if is_scheduled(*state) {
            Arc::make_mut(submission).priority = requested.min(self.setup.max_priority);
            self.scheduler.requeue_application(index, None, submission.priority);
        } else if !state.is_final() {
            let message = format!("Application in {state} state cannot update priority.");
            return Err(Error::new(class::YARN, message));
        }
        Ok(submission.priority)
    }

    fn check_modify_access(&self, index: ApplicationIndex, caller: &Caller) -> Result<()> {
        let (Application { id, about, .. }, user) = (&self.applications[index], &caller.user);
        let queues = &self.setup.queues;
        let is_admin = acl_allows(&self.setup.admin_acl, caller)
            || (queues.find_leaf(&about.queue))
                .is_some_and(|queue| acl_allows(&queues[queue].admin_acl, caller));
        if self.setup.application_acls && *user != about.user && !is_admin {
            let message = format!("User {user} cannot perform operation MODIFY_APP on {id}");
            return Err(build_access_error(message));
        }
        Ok(())
    }
}

fn is_scheduled(state: ApplicationState) -> bool {
    matches!(state, ApplicationState::Accepted | ApplicationState::Running)
}

/// Hadoop's message names the JDK's `AccessControlException`, not Hadoop's own.
fn build_access_error(message: String) -> Error {
    Error::new(class::YARN, format!("java.security.AccessControlException: {message}"))
        .caused_by(Error::new(class::ACCESS_CONTROL, message))
}
