//! The state of one submission.

use super::TaskBudget;
use crate::client::credentials::CredentialCollector;
use crate::client::policy::Policies;
use crate::hadoop::{Configuration, Key, Path, ReservationId, Result};
use crate::ports::{FileSystem, Runner, Session};

const WORKING_DIR: Key = Key::new("mapreduce.job.working.dir");
pub(super) const NEW_API_MAPPER: Key = Key::new("mapred.mapper.new-api");
pub(super) const MAPS: Key = Key::new("mapreduce.job.maps");
pub(super) const UPLOAD_LOGGER: &str = "mapreduce.JobResourceUploader";

/// The state that the steps of one submission share.
pub(super) struct Submitter<'a> {
    pub(super) session: &'a Session,
    pub(super) policies: Policies,
    pub(super) runner: &'a dyn Runner,
    pub(super) budget: Option<&'a TaskBudget>,
    /// The filesystem that the job is staged on.
    pub(super) fs: &'a dyn FileSystem,
    pub(super) conf: &'a mut Configuration,
    pub(super) collector: CredentialCollector<'a>,
    pub(super) reservation: Option<ReservationId>,
    /// Whether this submission attempted to create the job directory, which did not exist before.
    pub(super) created_directory: bool,
}

impl Submitter<'_> {
    /// Returns the job's working directory, and stores it in the configuration if it is unset.
    pub(super) fn resolve_working_dir(&mut self) -> Result<Path> {
        if let Some(dir) = self.conf.get(WORKING_DIR)? {
            return Path::parse(&dir);
        }
        let dir = self.session.file_system(&Path::root(), self.conf)?.working_dir().clone();
        self.conf.set(WORKING_DIR, &dir);
        Ok(dir)
    }
}
