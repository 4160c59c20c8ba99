//! What the YARN runner derives from the configuration alone, without a call to a server.

use std::sync::Arc;

use crate::hadoop::{Configuration, Error, Key, Path, Result, Text, class};
use crate::ports::{FileSystem, Session};

pub(super) const LOGGER: &str = "mapred.YARNRunner";
const STAGING_ROOT: Key = Key::new("yarn.app.mapreduce.am.staging-dir");
pub(in crate::client) const FRAMEWORK: Key = Key::new("mapreduce.framework.name");

/// Whether `mapreduce.framework.name` is `yarn`.
pub(crate) fn is_framework(conf: &Configuration) -> Result<bool> {
    Ok(conf.get(FRAMEWORK)?.is_some_and(|name| name == "yarn"))
}

/// A relative path, so that jobs are staged on the default filesystem.
pub(crate) fn system_dir() -> Result<Path> {
    Path::parse("jobSubmitDir")
}

/// The directory that holds `user`'s job directories.
pub(crate) fn staging_dir(conf: &Configuration, user: &str) -> Result<Path> {
    let root = conf.get_or(STAGING_ROOT, "/tmp/hadoop-yarn/staging")?;
    Path::parse(&[&root, "/", user, "/.staging"].concat())
}

/// The ACL `*` for every queue, since the ResourceManager enforces the real one.
pub(crate) fn queue_admins() -> Text {
    Text::new_inline("*")
}

/// The default filesystem, which the runner resolves as soon as it is made.
pub(super) fn default_file_system(
    session: &Session,
    conf: &Configuration,
) -> Result<Arc<dyn FileSystem>> {
    session.file_system(&Path::root(), conf).map_err(|cause| {
        Error::new(class::RUNTIME, "Error in instantiating YarnClient").caused_by(cause)
    })
}
