//! Localization: a node downloads an application's local resources before it starts a container.

use crate::cluster::file_client::FileClient;
use crate::hadoop::{Error, LocalResource, Result, Set, class};

/// Which nodes have the resources of one application attempt.
#[derive(Clone, Debug, Default)]
pub(crate) struct Localizer {
    localized_nodes: Set<usize>,
    /// `FileClient::change_count` at the first localization.
    verified_change_count: Option<u64>,
}

impl Localizer {
    /// Downloads `resources` to `node` unless the node has them. Fails if one is missing, or if its
    /// modification time differs from the submitted one.
    pub(crate) fn localize<'a>(
        &mut self,
        node: usize,
        mut resources: impl Iterator<Item = &'a LocalResource>,
        files: &mut FileClient,
    ) -> Result<()> {
        if self.localized_nodes.contains(&node) {
            return Ok(());
        }
        // If no client has changed a file since the first localization, the result is the same.
        if self.verified_change_count != Some(files.change_count()) {
            resources.try_for_each(|resource| verify_resource(resource, files))?;
        }
        self.verified_change_count.get_or_insert(files.change_count());
        self.localized_nodes.insert(node);
        Ok(())
    }
}

fn verify_resource(resource: &LocalResource, files: &mut FileClient) -> Result<()> {
    let path = &resource.path;
    let not_found = || Error::new(class::FILE_NOT_FOUND, format!("File does not exist: {path}"));
    let mtime = files.get_status(path)?.ok_or_else(not_found)?.mtime;
    if mtime == resource.mtime {
        return Ok(());
    }
    let [expected, actual, now] =
        [resource.mtime, mtime, files.now()].map(|time| time.iso_8601().replace('Z', "+0000"));
    Err(Error::io(format!(
        "Resource {path} changed on src filesystem - expected: \"{expected}\", was: \
         \"{actual}\", current time: \"{now}\""
    )))
}
