//! Deleting job directories.

use crate::hadoop::{Configuration, Error, Path, Result, preserves_job_directory};
use crate::ports::{FileSystem, Session};

/// Deletes the job directory `dir`. The error names `dir`, and has the failed call as its cause.
pub(in crate::client) async fn delete_job_directory(fs: &dyn FileSystem, dir: &Path) -> Result<()> {
    fs.delete(dir, true).await.map(drop).map_err(|cause| {
        Error::io(format!("The job directory {dir} could not be deleted")).caused_by(cause)
    })
}

/// Deletes the directory of a job that may have run, unless `conf` asks to preserve it.
pub(super) async fn delete_unless_preserved(
    session: &Session,
    dir: &Path,
    conf: &Configuration,
) -> Result<()> {
    if preserves_job_directory(conf).unwrap_or(true) {
        return Ok(());
    }
    delete_job_directory(&*session.file_system(dir, conf)?, dir).await
}
