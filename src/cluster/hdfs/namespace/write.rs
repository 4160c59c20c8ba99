//! Writing a whole file at once.

use super::file::File;
use super::{Namespace, NodeId, Usage, get_bare_path};
use crate::cluster::security::Caller;
use crate::hadoop::{Content, Path, Result, Timestamp};

impl Namespace {
    /// Sets the `content` of an open file, and closes it. Closing it again has no effect.
    ///
    /// Each block needs quota for its full size in every replica. If one is rejected, the file
    /// keeps the blocks before it. Hadoop's client closes the file only after a quota error.
    pub(crate) fn close(
        &mut self,
        caller: &Caller,
        path: &Path,
        file_id: u64,
        content: Content,
        now: Timestamp,
    ) -> Result<()> {
        let is_closed = (self.find_file_closed_by(caller, file_id))
            .is_some_and(|file| !self.is_hdfs() || file.size() == content.size());
        if self.safe_mode {
            if !is_closed && content.size() > 0 {
                self.check_may_add_block(path, file_id)?;
            }
            self.check_safe_mode("complete file ", get_bare_path(path))?;
        }
        // Outside HDFS, writes to a deleted file are discarded without an error.
        if is_closed || (!self.is_hdfs() && self.tree.find_by_inode_id(file_id).is_none()) {
            return Ok(());
        }
        let id = self.find_leased_file(caller, path, file_id)?;
        // A typed value is slow to measure, and far too small to reach the limit on blocks.
        if matches!(content, Content::Sparse(_) | Content::Bytes(_)) || self.is_under_quota(id) {
            self.check_content_fits(id, &content, now)?;
        }
        self.change_file(id, |file| file.set_content(content));
        self.finish_file(id, now);
        Ok(())
    }

    /// The file with this id, if the caller has closed it.
    pub(super) fn find_file_closed_by(&self, caller: &Caller, file_id: u64) -> Option<&File> {
        let file = self.tree.find_by_inode_id(file_id).and_then(|id| self.tree[id].file());
        file.filter(|file| file.writer.is_none() && file.last_writer == Some(caller.client))
    }

    /// Fails in safe mode. Unlike other messages, this one has the file's current path.
    pub(super) fn check_may_add_block(&self, path: &Path, file_id: u64) -> Result<()> {
        if !self.safe_mode {
            return Ok(());
        }
        self.check_safe_mode("add block to ", &self.get_current_path(path, file_id))
    }

    /// Fails unless the file's next block fits in its quotas.
    pub(super) fn check_block_quota(&self, id: NodeId) -> Result<()> {
        let file = self.tree.get_file(id);
        self.check_quota(id, Usage::of_replicas(file.block_size, file.replication))
    }

    /// Commits the last block and releases the lease.
    pub(super) fn finish_file(&mut self, id: NodeId, now: Timestamp) {
        if self.tree.get_file(id).has_open_block() {
            self.change_file(id, |file| file.commit());
        }
        let file = self.tree.get_file_mut(id);
        file.last_writer = file.writer.take();
        if let Some(client) = file.last_writer {
            self.leases.release(client, id);
        }
        self.tree[id].mtime = now;
    }

    /// Fails if a block of `content` exceeds a limit or quota, and stores the blocks before it.
    fn check_content_fits(&mut self, id: NodeId, content: &Content, now: Timestamp) -> Result<()> {
        if !self.is_hdfs() {
            return Ok(());
        }
        let file = self.tree.get_file(id);
        let (block_size, mut allowed) = (file.block_size, self.limits.max_blocks_per_file);
        if let Some(remaining) = self.has_quotas.then(|| self.get_remaining_space(id)).flatten() {
            let remaining =
                remaining + Usage::of_replicas(file.charged_size(), file.replication).space;
            let block_cost = Usage::of_replicas(block_size, file.replication).space;
            allowed = remaining
                .checked_div(block_cost)
                .map_or(allowed, |count| count.clamp(0, allowed.into()) as u64);
        }
        let maximum = allowed.saturating_mul(block_size);
        if content.size() <= maximum {
            return Ok(());
        }
        let retained = match content {
            Content::Sparse(_) => Content::Sparse(maximum),
            _ => Content::Bytes(content.to_bytes()?[..maximum as usize].to_vec().into()),
        };
        self.change_file(id, |file| file.set_content(retained));
        if let Err(error) = self.check_block_count(allowed) {
            // The error occurs before the length of the last block is reported to the NameNode.
            if let Some(last_start) = maximum.checked_sub(block_size) {
                self.edit(id, |edited| edited.set_reported_size(last_start))?;
            }
            return Err(error);
        }
        self.finish_file(id, now);
        self.check_block_quota(id)
    }
}
