//! Submission: the checks that fail the call, and those that fail the application afterwards.

use std::sync::Arc;

use bytes::Bytes;

use super::application::Application;
use super::resource_manager::ResourceManager;
use crate::cluster::addresses::format_proxy_url;
use crate::cluster::context::Context;
use crate::cluster::security::{Caller, HDFS_TOKEN};
use crate::cluster::setup::acl_allows;
use crate::cluster::timers::{ApplicationIndex, ApplicationStep, Timer};
use crate::hadoop::{
    ApplicationId, ApplicationState, Error, JobMetadata, Resource, Result, SubmissionContext, Text,
    Token, class,
};

impl ResourceManager {
    pub(crate) fn create_application_id(&mut self) -> ApplicationId {
        self.last_sequence += 1;
        ApplicationId { cluster_timestamp: self.start_time.0, sequence: self.last_sequence }
    }

    /// Validates and stores a submission, for [`start_application`](Self::start_application).
    /// Returns `None`, and changes nothing, if an application with its id is known.
    pub(in crate::cluster) fn create_application(
        &mut self,
        submission: &Arc<SubmissionContext>,
        caller: &Caller,
        context: &Context,
    ) -> Result<Option<(ApplicationIndex, Arc<JobMetadata>)>> {
        let SubmissionContext { id, queue: queue_name, .. } = &**submission;
        if self.find_application(*id).is_some() {
            return Ok(None);
        }
        self.check_tags(&submission.tags)?;
        self.check_master_resource(submission.master_resource)?;
        let (queues, user) = (&self.setup.queues, &caller.user);
        let queue = queues.resolve_path(queue_name).filter(|_| !queues.is_ambiguous(queue_name));
        // For an unknown queue, the ACL of the parent in its name applies.
        let parent = || queues.resolve_path(queue_name.rsplit_once('.')?.0);
        if queue.or_else(parent).is_some_and(|path| !self.may_submit(path, caller)) {
            let message = format!(
                "User {user} does not have permission to submit {id} to queue {queue_name}"
            );
            return Err(Error::wrapping(class::YARN, Error::new(class::ACCESS_CONTROL, message)));
        }

        let about = Arc::new(JobMetadata {
            name: submission.name.clone(),
            user: user.clone(),
            queue: queue.map_or_else(|| queue_name.clone(), Text::from),
            tracking_url: format_proxy_url(&self.setup.rm_web_urls[self.active_peer], (*id).into()),
        });
        let mut submission = submission.clone();
        if submission.priority > self.setup.max_priority {
            Arc::make_mut(&mut submission).priority = self.setup.max_priority;
        }
        let master_mb = self.setup.normalize_container_memory(submission.master_resource.memory_mb);
        let index = self.applications.len();
        self.indices_by_id.insert(*id, index);
        self.applications.push(Application::new(submission, about.clone(), master_mb, context.now));
        Ok(Some((index, about)))
    }

    /// Begins to save a new application, and schedules its admission.
    pub(in crate::cluster) fn start_application(
        &mut self,
        index: ApplicationIndex,
        context: &mut Context,
    ) {
        self.set_state(index, ApplicationState::New, context);
        self.set_state(index, ApplicationState::NewSaving, context);
        let delay = context.sample_duration(self.setup.latency.admission);
        context.schedule_timer(delay, Timer::Application(index, ApplicationStep::Admit));
    }

    /// A parent queue allows the users that all of its leaves allow, since ACLs are inherited.
    pub(super) fn may_submit(&self, queue_path: &str, caller: &Caller) -> bool {
        !self.setup.application_acls
            || self.setup.queues.list_leaves(queue_path).all(|leaf| {
                acl_allows(&leaf.submit_acl, caller) || acl_allows(&leaf.admin_acl, caller)
            })
    }

    fn check_tags(&self, tags: &[Text]) -> Result<()> {
        let (max_count, max_length) = (self.setup.max_tags, self.setup.max_tag_length);
        let is_printable = |tag: &Text| tag.bytes().all(|byte| (b' '..=b'~').contains(&byte));
        let message = if tags.len() > max_count {
            format!("Too many applicationTags, a maximum of only {max_count} are allowed!")
        } else if let Some(tag) = tags.iter().find(|tag| tag.chars().count() > max_length) {
            format!("Tag {tag} is too long, maximum allowed length of a tag is {max_length}")
        } else if let Some(tag) = tags.iter().find(|tag| !is_printable(tag)) {
            format!("A tag can only have ASCII characters! Invalid tag - {tag}")
        } else {
            return Ok(());
        };
        Err(Error::wrapping(class::YARN, Error::illegal_argument(message)))
    }

    fn check_master_resource(&self, requested: Resource) -> Result<()> {
        let (max, configured) = (self.setup.max_allocation, self.setup.configured_max_allocation);
        let amounts = [
            ("memory-mb", requested.memory_mb, max.memory_mb),
            ("vcores", requested.vcores.into(), max.vcores.into()),
        ];
        let message = match amounts.iter().find(|(_, amount, max)| !(0..=*max).contains(amount)) {
            None => return Ok(()),
            Some((kind, ..0, _)) => format!(
                "Invalid resource request! Cannot allocate containers as requested resource is \
                 less than 0! Requested resource type=[{kind}], Requested resource={requested}"
            ),
            Some((kind, ..)) => format!(
                "Invalid resource request! Cannot allocate containers as requested resource is \
                 greater than maximum allowed allocation. Requested resource type=[{kind}], \
                 Requested resource={requested}, maximum allowed allocation={max}, please note \
                 that maximum allowed allocation is calculated by scheduler based on maximum \
                 resource of registered NodeManagers, which might be less than configured maximum \
                 allocation={configured}"
            ),
        };
        Err(Error::new(class::INVALID_RESOURCE_REQUEST, message))
    }

    /// Passes a saved application to the scheduler, or fails it. `start_renewal` renews the HDFS
    /// token with an identifier, and returns whether the token has a renewer.
    pub(in crate::cluster) fn admit_application(
        &mut self,
        index: ApplicationIndex,
        start_renewal: impl FnMut(&Bytes) -> Result<bool>,
        context: &mut Context,
    ) {
        if self.applications[index].final_state.is_some() {
            return;
        }
        let queue = self.renew_tokens(index, start_renewal).and_then(|()| {
            self.set_state(index, ApplicationState::Submitted, context);
            self.select_queue(index)
        });
        match queue {
            Ok(queue) => {
                let Application { submission, master_memory_mb, .. } = &self.applications[index];
                self.scheduler.add_application(
                    index,
                    queue,
                    submission.priority,
                    *master_memory_mb,
                );
                self.start_attempt(index, context);
            }
            Err(diagnostics) => {
                self.terminate_application(index, ApplicationState::Failed, diagnostics, context);
            }
        }
    }

    fn renew_tokens(
        &mut self,
        index: ApplicationIndex,
        mut start_renewal: impl FnMut(&Bytes) -> Result<bool>,
    ) -> Result<(), String> {
        let application = &mut self.applications[index];
        let tokens = application.submission.credentials.tokens().map(|(_, token)| token);
        for token in tokens.filter(|token| self.setup.tokens && token.kind == HDFS_TOKEN) {
            let Token { kind, service, identifier, .. } = token;
            let has_renewer = start_renewal(identifier).map_err(|error| {
                format!("Failed to renew token: Kind: {kind}, Service: {service}: {error}")
            })?;
            application.renewed_tokens.extend(has_renewer.then(|| identifier.clone()));
        }
        Ok(())
    }

    fn select_queue(&self, index: ApplicationIndex) -> Result<usize, String> {
        let (application, queues) = (&self.applications[index], &self.setup.queues);
        let JobMetadata { user, queue: name, .. } = &*application.about;
        let Some(queue) = queues.find_leaf(name) else {
            let prefix = format!("Application {} submitted by user", application.id);
            return Err(if queues.is_ambiguous(name) {
                format!(
                    "{prefix} {user} to ambiguous queue: {name} please use full queue path instead."
                )
            } else if queues.resolve_path(name).is_some() {
                format!("{prefix} : {user} to non-leaf queue : {}", application.submission.queue)
            } else {
                // Hadoop 3.5.0 repeats the prefix.
                format!("{prefix} {user}{prefix} {user} to unknown queue: {name}")
            });
        };
        self.check_queue_accepts(queue, application.id).map(|()| queue)
    }

    /// Fails if `queue` is stopped or has reached its `max_applications`.
    pub(super) fn check_queue_accepts(
        &self,
        queue: usize,
        id: ApplicationId,
    ) -> Result<(), String> {
        let leaf = &self.setup.queues[queue];
        let application_count = self.scheduler.queues[queue].application_count;
        let reason = if leaf.stopped {
            "is STOPPED. Cannot accept".into()
        } else if application_count >= leaf.max_applications {
            format!("already has {application_count} applications, cannot accept")
        } else {
            return Ok(());
        };
        let (class, path) = (class::ACCESS_CONTROL, &leaf.path);
        Err(format!("{class}: Queue {path} {reason} submission of application: {id}"))
    }
}
