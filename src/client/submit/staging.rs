//! The user's staging area, the job directory inside it, and the job's own files.

use super::files::{JOB_FILE, PRIVATE_DIR, create_private_directory, get_status_if_exists};
use super::submitter::Submitter;
use crate::hadoop::{Content, CreateOptions, Error, Path, Result, User};
use crate::log;

impl Submitter<'_> {
    /// Creates the staging area, or checks its owner and corrects its permissions.
    pub(super) async fn prepare_staging_area(&self) -> Result<Path> {
        let staging_area = self.runner.staging_dir().await?;
        let fs = self.session.file_system(&staging_area, self.conf)?;
        let Some(status) = get_status_if_exists(&*fs, &staging_area).await? else {
            create_private_directory(&*fs, &staging_area).await?;
            return Ok(staging_area);
        };
        check_owner(&staging_area, &status.owner, &self.session.user)?;
        if status.mode != PRIVATE_DIR {
            let (logged_area, mode) = (staging_area.clone(), status.mode);
            log!(
                self.session,
                Info,
                "mapreduce.JobSubmissionFiles",
                "Permissions on staging directory {logged_area} are incorrect: {mode}. \
                 Fixing permissions to correct value {PRIVATE_DIR}"
            );
            fs.set_permission(&staging_area, PRIVATE_DIR).await?;
        }
        Ok(staging_area)
    }

    /// Creates the job directory, and returns its absolute path without a scheme.
    pub(super) async fn create_job_directory(&mut self, dir: &Path) -> Result<Path> {
        if get_status_if_exists(self.fs, dir).await?.is_some() {
            return Err(Error::io(format!(
                "Not submitting job. Job directory {dir} already exists!! \
                 This is unexpected.Please check what's there in that directory"
            )));
        }
        let absolute = if dir.is_absolute() { dir } else { &self.fs.qualify(dir) };
        let without_scheme = absolute.without_scheme();
        self.created_directory = true;
        create_private_directory(self.fs, &without_scheme).await?;
        Ok(without_scheme)
    }

    /// Writes one of the `job.*` files. `content` is called while the file is open.
    pub(super) async fn write_job_file(
        &self,
        path: &Path,
        replication: Option<u16>,
        content: impl FnOnce() -> Result<Content>,
    ) -> Result<()> {
        let stream = self.fs.create(path, CreateOptions::default()).await?;
        let prepared = async {
            self.fs.set_permission(path, JOB_FILE).await?;
            if let Some(replication) = replication {
                self.fs.set_replication(path, replication).await?;
            }
            content()
        };
        match prepared.await {
            Ok(content) => self.fs.close(&stream, content).await,
            Err(error) => Err(self.policies.cleanup.abort_stream(self.fs, &stream, error).await),
        }
    }
}

fn check_owner(staging_area: &Path, owner: &str, user: &User) -> Result<()> {
    let name = &user.name;
    let owns = |name: &str| name == owner || name.to_lowercase() == owner.to_lowercase();
    if owns(name) || user.real_user.as_deref().is_some_and(owns) {
        return Ok(());
    }
    let real_user = user.real_user.as_ref().filter(|real| *real != name);
    let or_real_user = real_user.map(|real| format!(" or {real} or {real}")).unwrap_or_default();
    Err(Error::io(format!(
        "The ownership on the staging directory {staging_area} is not as expected. It is owned by {owner}. \
         The directory must be owned by the submitter {name} or {name}{or_real_user}"
    )))
}
