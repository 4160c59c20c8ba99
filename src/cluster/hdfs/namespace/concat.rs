//! Moving the blocks of some files to the end of another.

use super::{Access, Namespace, NodeId, Usage, get_bare_path, illegal_argument};
use crate::cluster::security::Caller;
use crate::hadoop::{Error, Path, Result, Set, Timestamp};

/// The maximum number of blocks that one call moves. A sparse file may have billions.
const MAX_MOVED: u64 = 1 << 20;

impl Namespace {
    /// Adds the blocks of `sources`, closed files in the same directory, to `target`; deletes them.
    pub(crate) fn concat(
        &mut self,
        caller: &Caller,
        target: &Path,
        sources: &[Path],
        now: Timestamp,
    ) -> Result<()> {
        let target = get_bare_path(target);
        self.check_safe_mode("concat ", target)?;
        if sources.is_empty() {
            return Err(Error::illegal_argument("No sources given"));
        }
        let lookup = self.resolve(caller, target)?.node();
        lookup.map_or(Ok(()), |id| self.require_access(caller, id, Access::WRITE))?;
        let id = self.expect_file(lookup, target)?;
        if self.tree.get_file(id).writer.is_some() {
            return Err(illegal_argument(format!(
                "concat: target file {target} is under construction"
            )));
        }
        let sources = sources
            .iter()
            .map(|source| self.resolve_concat_source(caller, get_bare_path(source), id));
        let sources = sources.collect::<Result<Vec<_>>>()?;
        if Set::from_iter(&sources).len() < sources.len() {
            return Err(illegal_argument("concat: at least two of the source files are the same"));
        }
        self.check_concat_fits(id, &sources)?;

        for source in sources {
            let mut moved = self.tree.get_file(source).clone();
            let (block_size, blocks) = (moved.block_size, moved.edit()?);
            self.edit(id, |edited| edited.concat(blocks, block_size))?;
            self.remove(source);
        }
        self.tree[id].mtime = now;
        self.update_mtime(self.tree[id].parent, now);
        Ok(())
    }

    fn resolve_concat_source(&self, caller: &Caller, path: &str, target: NodeId) -> Result<NodeId> {
        let lookup = self.resolve(caller, path)?.node();
        if let Some(id) = lookup {
            self.require_access(caller, id, Access::READ)?;
        }
        if let Some(parent) = path.rsplit_once('/').and_then(|(dir, _)| self.tree.find(dir).node())
        {
            self.require_access(caller, parent, Access::WRITE)?;
        }
        let id = self.expect_file(lookup, path)?;
        let (file, maximum) = (self.tree.get_file(id), self.tree.get_file(target).block_size);
        let target_path = || self.tree.get_path(target);
        Err(illegal_argument(if self.tree[id].parent != self.tree[target].parent {
            let target = target_path();
            format!("Source file {path} is not in the same directory with the target {target}")
        } else if id == target {
            let target = target_path();
            format!("concat: the src file {path} is the same with the target file {target}")
        } else if file.writer.is_some() || file.block_count() == 0 {
            format!("concat: source file {path} is invalid or empty or underConstruction")
        } else if file.block_size > maximum {
            format!(
                "concat: source file {path} has preferred block size {} which is greater than the \
                 target file's preferred block size {maximum}",
                file.block_size
            )
        } else {
            return Ok(id);
        }))
    }

    /// Checks the limits and quotas, given that the moved blocks get the replication of `target`.
    fn check_concat_fits(&self, target: NodeId, sources: &[NodeId]) -> Result<()> {
        let joined = self.tree.get_file(target);
        let (mut size, mut blocks, mut delta) = (joined.size(), 0u64, Usage::default());
        for file in sources.iter().map(|&id| self.tree.get_file(id)) {
            let replication = i32::from(joined.replication) - i32::from(file.replication);
            delta = delta + Usage::of_replicas(file.size(), replication);
            size = size.saturating_add(file.size());
            blocks = blocks.saturating_add(file.block_count());
        }
        if blocks > MAX_MOVED || i64::try_from(size).is_err() {
            let path = self.tree.get_path(target);
            return Err(Error::io(format!(
                "concat: {path} cannot take {blocks} blocks (limit {MAX_MOVED}) and reach \
                 {size} bytes (limit {})",
                i64::MAX
            )));
        }
        self.check_quota(target, delta)
    }
}
