//! Copies a file or a tree from one filesystem to another, with the calls of Hadoop's `FileUtil`.

use super::files::{OPEN_DIR, get_status_if_exists};
use crate::hadoop::{CreateOptions, Error, Path, Result};
use crate::ports::FileSystem;

/// Copies `source` to `target`, or into it if that is a directory. Files are overwritten.
pub(super) async fn copy(
    from: &dyn FileSystem,
    source: &Path,
    to: &dyn FileSystem,
    target: &Path,
) -> Result<()> {
    let (mut source, mut target) = (from.require_status(source).await?, target.clone());
    let mut pending = Vec::new();
    loop {
        if get_status_if_exists(to, &target).await?.is_some_and(|status| status.is_dir) {
            target = target.parse_child(source.path.name())?;
            // Only a failure matters here, since whatever is found is overwritten.
            get_status_if_exists(to, &target).await?;
        }
        if source.is_dir {
            if from.root() == to.root() && target.is_within(&source.path) {
                let source = source.path;
                return Err(Error::io(format!(
                    "Cannot copy {source} to its subdirectory {target}"
                )));
            }
            to.mkdirs(&target, OPEN_DIR).await?;
            let children = from.list(&source.path, false).await?;
            pending.extend(children.into_iter().rev().map(|child| (child, target.clone())));
        } else {
            let content = from.open(&source.path).await?;
            let stream = to.create(&target, CreateOptions::default()).await?;
            to.close(&stream, content).await?;
        }
        let Some((next, dir)) = pending.pop() else { return Ok(()) };
        target = dir.parse_child(next.path.name())?;
        source = next;
    }
}
