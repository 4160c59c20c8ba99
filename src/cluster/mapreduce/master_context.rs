//! What a master is given: its job's submission, and handles to the other servers.

use std::sync::Arc;
use std::time::Duration;

use super::behavior::Behavior;
use super::history_server::HistoryServer;
use crate::cluster::context::Context;
use crate::cluster::file_client::{FileClient, FileSystems};
use crate::cluster::security::Identity;
use crate::cluster::setup::Setup;
use crate::cluster::timers::{ApplicationIndex, MasterId, MasterStep, Timer};
use crate::cluster::yarn::{MasterService, NodeManager};
use crate::hadoop::{Configuration, Content, Error, JobId, Path, Result, SubmissionContext, class};
use crate::trace::{Actor, ClientId};

/// The immutable description of a submitted job.
#[derive(Debug)]
pub(crate) struct JobSubmission {
    pub(crate) id: JobId,
    pub(crate) client: ClientId,
    pub(crate) behavior: Arc<Behavior>,
    /// The identity with which the master and the tasks access files.
    pub(crate) identity: Identity,
    /// `None` for a job of the local runner.
    pub(crate) application: Option<(ApplicationIndex, Arc<SubmissionContext>)>,
    /// The qualified staging directory of the job.
    pub(crate) directory: Option<Path>,
}

impl JobSubmission {
    pub(crate) fn application_index(&self) -> Option<ApplicationIndex> {
        self.application.as_ref().map(|(index, _)| *index)
    }

    pub(crate) fn submission_context(&self) -> Option<&SubmissionContext> {
        self.application.as_ref().map(|(_, context)| &**context)
    }

    pub(crate) fn is_local(&self) -> bool {
        self.application.is_none()
    }

    pub(crate) fn is_map_reduce(&self) -> bool {
        self.submission_context().is_none_or(|context| context.application_type == "MAPREDUCE")
    }
}

/// Everything outside a master that it may use during one step.
pub(crate) struct MasterContext<'a> {
    pub(in crate::cluster) context: &'a mut Context,
    pub(in crate::cluster) setup: &'a Setup,
    /// `None` for a job of the local runner.
    pub(in crate::cluster) yarn: Option<MasterService<'a>>,
    pub(in crate::cluster) nodes: &'a [NodeManager],
    pub(in crate::cluster) file_systems: &'a mut FileSystems,
    pub(in crate::cluster) history_server: &'a mut HistoryServer,
}

impl MasterContext<'_> {
    pub(super) fn schedule_step(&mut self, delay: Duration, master: MasterId, step: MasterStep) {
        self.context.schedule_timer(delay, Timer::Master(master, step));
    }

    /// `actor` is [`Actor::Master`] or [`Actor::Task`].
    pub(super) fn create_file_client<'a>(
        &'a mut self,
        submission: &'a JobSubmission,
        actor: fn(ClientId) -> Actor,
    ) -> FileClient<'a> {
        FileClient {
            context: self.context,
            file_systems: self.file_systems,
            identity: &submission.identity,
            actor: actor(submission.client),
            job: submission.id,
        }
    }

    /// Reads the local resource `name`, which for a local job is a file in the job directory.
    pub(super) fn read_staged_file(
        &mut self,
        submission: &JobSubmission,
        name: &str,
    ) -> Result<Content> {
        let path = match submission.submission_context() {
            Some(context) => context.resource(name).map(|resource| resource.path.clone()),
            None => (submission.directory.as_ref())
                .map(|directory| directory.child(name.trim_start_matches("jobSubmitDir/"))),
        };
        let not_found = || Error::new(class::FILE_NOT_FOUND, format!("File {name} does not exist"));
        self.create_file_client(submission, Actor::Master).read_file(&path.ok_or_else(not_found)?)
    }
}

pub(super) fn parse_job_conf(content: &Content) -> Result<Arc<Configuration>> {
    match content {
        Content::Conf(conf) => Ok(conf.clone()),
        other => Configuration::from_xml(&other.to_bytes()?)
            .map(Arc::new)
            .map_err(|error| Error::new(class::RUNTIME, format!("job.xml: {error}"))),
    }
}
