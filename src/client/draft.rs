//! A job that is being defined.

use std::sync::Arc;

use super::context::ClientContext;
use super::submit::{self, Draft};
use super::{Job, api, monitor};
use crate::hadoop::{
    Configuration, Credentials, Error, JobId, Key, Path, ReservationId, Result, Text,
};
use crate::log;
use crate::ports::Session;
use crate::trace::ClientEvent;

pub(super) const NAME: Key = Key::new("mapreduce.job.name");
const JAR: Key = Key::new("mapreduce.job.jar");

/// A job that is not yet submitted: Hadoop's `Job` in state DEFINE.
pub struct DraftJob {
    context: Arc<ClientContext>,
    draft: Draft,
    /// The id that the last failed submission through a [`JobHandle`](super::JobHandle) consumed.
    pub(super) last_id: Option<JobId>,
}

/// Why a job was not submitted.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{error}")]
pub struct SubmitError {
    /// What Hadoop would have thrown.
    pub error: Error,
    /// The job's id, if the submission got as far as asking for one.
    pub id: Option<JobId>,
}

impl From<SubmitError> for Error {
    fn from(failure: SubmitError) -> Self {
        failure.error
    }
}

impl DraftJob {
    pub(super) fn new(context: Arc<ClientContext>, conf: Configuration) -> Self {
        let credentials = context.session.user.credentials.clone();
        let draft = Draft { conf, credentials, reservation: None, id: None };
        Self { context, draft, last_id: None }
    }

    /// The type is not `Clone`, to prevent submitting one job twice by accident.
    pub(super) fn duplicate(&self) -> Self {
        Self { context: self.context.clone(), draft: self.draft.clone(), last_id: None }
    }

    /// The session of its client.
    pub fn session(&self) -> &Session {
        &self.context.session
    }

    /// Its configuration.
    pub fn conf(&self) -> &Configuration {
        &self.draft.conf
    }

    /// Its configuration, to change.
    pub fn conf_mut(&mut self) -> &mut Configuration {
        &mut self.draft.conf
    }

    /// The tokens and secrets that its tasks will get.
    pub fn credentials_mut(&mut self) -> &mut Credentials {
        &mut self.draft.credentials
    }

    /// Sets the job's name.
    pub fn set_name(&mut self, name: impl Into<Text>) {
        self.draft.conf.set(NAME, name);
    }

    /// Sets the number of reduces; with 0 the maps write the output.
    pub fn set_reduces(&mut self, count: u32) {
        self.draft.conf.set_long(api::REDUCES, count.into());
    }

    /// Sets the job's jar. A path without a scheme is on the client's local disk.
    pub fn set_jar(&mut self, jar: impl Into<Text>) {
        self.draft.conf.set(JAR, jar);
    }

    /// Runs it in a YARN reservation.
    pub fn set_reservation(&mut self, reservation: ReservationId) {
        self.draft.reservation = Some(reservation);
    }

    /// Adds a file, a directory or a glob to its input.
    pub fn add_input(&mut self, path: &Path) -> Result<()> {
        submit::add_input_path(&self.context.session, &mut self.draft.conf, path)
    }

    /// Adds many inputs, in time linear in their number.
    pub fn add_inputs<'p>(&mut self, paths: impl IntoIterator<Item = &'p Path>) -> Result<()> {
        submit::add_input_paths(&self.context.session, &mut self.draft.conf, paths)
    }

    /// Sets the output directory, which must not exist.
    pub fn set_output(&mut self, dir: &Path) -> Result<()> {
        submit::set_output_path(&self.context.session, &mut self.draft.conf, dir)
    }

    /// Selects a runner, stages the job and submits it.
    pub async fn submit(self) -> Result<Job, SubmitError> {
        let Self { context, mut draft, .. } = self;
        let session = &context.session;
        let prepared = session.connector.prepare_job(session, &mut draft.conf).await;
        let api = prepared.and_then(|()| api::select_api(&mut draft.conf));
        let (output, checks_output) = submit::read_output_settings(&draft.conf);
        session.events.emit(ClientEvent::Submitting { output, checks_output });
        let without_id = |error| SubmitError { error, id: None };
        api.map_err(without_id)?;
        let connection = context.connect(&mut draft.conf).await.map_err(without_id)?;
        let budget = context.budget.as_deref();
        let submitted =
            submit::submit(session, context.policies, &*connection.runner, budget, &mut draft)
                .await;
        // If an id was issued, the submitter has already emitted this event, before its clean-up.
        if let (Err(error), None) = (&submitted, draft.id) {
            session.events.attempt_failed(error);
        }
        let status = submitted.map_err(|error| SubmitError { error, id: draft.id })?;
        session.events.emit(ClientEvent::Submitted(status.id));
        let about = status.about.clone();
        log!(session, Info, monitor::LOGGER, "The url to track the job: {}", about.tracking_url);
        Ok(Job::new(context, connection, draft.conf, status))
    }

    /// Submits it and waits for its end, with progress lines if `verbose`. True if it succeeded.
    pub async fn wait_for_completion(self, verbose: bool) -> Result<bool> {
        self.submit().await?.wait_for_completion(verbose).await
    }
}

impl std::fmt::Debug for DraftJob {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("DraftJob").field("conf", self.conf()).finish_non_exhaustive()
    }
}
