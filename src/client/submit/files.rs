//! Filesystem helpers that several steps share.

use crate::hadoop::{FileStatus, Mode, Path, Result, class};
use crate::ports::FileSystem;

pub(super) const OPEN_DIR: Mode = Mode(0o777);
pub(super) const PRIVATE_DIR: Mode = Mode(0o700);
pub(super) const JOB_FILE: Mode = Mode(0o644);

/// The status of `path`. As in Hadoop, any `FileNotFoundException` gives `None`.
pub(super) async fn get_status_if_exists(
    fs: &dyn FileSystem,
    path: &Path,
) -> Result<Option<FileStatus>> {
    default_if_not_found(fs.status(path).await)
}

pub(super) fn default_if_not_found<T: Default>(reply: Result<T>) -> Result<T> {
    reply.or_else(
        |error| if error.is(class::FILE_NOT_FOUND) { Ok(T::default()) } else { Err(error) },
    )
}

/// Creates a directory with mode 700. Missing ancestors follow the umask.
pub(super) async fn create_private_directory(fs: &dyn FileSystem, dir: &Path) -> Result<()> {
    fs.mkdirs(dir, OPEN_DIR).await?;
    fs.set_permission(dir, PRIVATE_DIR).await
}
