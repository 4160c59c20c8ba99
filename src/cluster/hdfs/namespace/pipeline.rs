//! Writing a file block by block, appending to it and truncating it.

use bytes::Bytes;

use super::file::EditedContent;
use super::{
    Access, Block, BlockId, Namespace, NodeId, Usage, already_exists, get_bare_path,
    illegal_argument, not_found,
};
use crate::cluster::security::Caller;
use crate::hadoop::{Error, Path, Result, Timestamp, class};

/// A file that was opened for appending.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct OpenedForAppend {
    /// The id that the calls which write to the file require.
    pub(crate) file_id: u64,
    /// The block to continue or, if a new block was requested, the block before it.
    pub(crate) last: Option<Block>,
}

impl Namespace {
    /// Ends the block `previous` and starts another. A retry returns the same block.
    pub(crate) fn add_block(
        &mut self,
        caller: &Caller,
        path: &Path,
        file_id: u64,
        previous: Option<BlockId>,
    ) -> Result<Block> {
        self.check_may_add_block(path, file_id)?;
        let id = self.find_leased_file(caller, path, file_id)?;
        if let Some(last) = self.get_last_block(id)?.filter(|last| Some(last.id) != previous) {
            let file = self.tree.get_file(id);
            // After an append to a full block, the client sends no previous block.
            let is_full = !file.has_open_block() && last.len == file.block_size;
            if !(previous.is_none() && is_full) {
                return self.handle_add_block_retry(id, last, previous);
            }
        }
        self.start_block(id)
    }

    /// Drops the block that is being written, if that is `block`.
    pub(crate) fn abandon_block(
        &mut self,
        caller: &Caller,
        path: &Path,
        file_id: u64,
        block: BlockId,
    ) -> Result<()> {
        self.check_safe_mode(&format!("abandon block {block} for file"), get_bare_path(path))?;
        let id = self.find_leased_file(caller, path, file_id)?;
        match self.get_open_block(id)?.filter(|last| last.id == block) {
            Some(last) => self.truncate_file(id, last.offset),
            None => Ok(()),
        }
    }

    /// Checks that the caller is writing `block`, as it must be to rebuild its pipeline.
    pub(crate) fn get_block_under_construction(
        &self,
        caller: &Caller,
        block: BlockId,
    ) -> Result<Block> {
        let action = "get a new generation stamp and an access token for block ";
        self.check_safe_mode(action, &block.to_string())?;
        let (id, _) =
            self.find_replica(block).map_err(|_| Error::io(format!("{block} does not exist.")))?;
        let Some(open) = self.get_open_block(id)?.filter(|open| open.id == block) else {
            return Err(Error::io(format!(
                "Unexpected BlockUCState: {block} is COMPLETE but not UNDER_CONSTRUCTION"
            )));
        };
        if self.tree.get_file(id).writer != Some(caller.client) {
            let name = self.leases.get_name(caller.client);
            let message =
                format!("Lease mismatch: {block} is accessed by a non lease holder {name}");
            return Err(Error::new(class::LEASE_EXPIRED, message));
        }
        Ok(open)
    }

    /// Stores a packet as a DataNode does, and readers see it at once. `bytes` is kept, uncopied.
    ///
    /// Bytes that the block already has are skipped, because clients resend a flushed partial chunk.
    pub(crate) fn write_block(&mut self, block: BlockId, offset: u64, bytes: Bytes) -> Result<()> {
        let (id, range) = self.find_replica(block)?;
        let (len, block_size) = (range.end - range.start, self.tree.get_file(id).block_size);
        let Some(known) = len.checked_sub(offset) else {
            return Err(Error::io(format!(
                "Received an out-of-sequence packet for {block} at offset {offset}. \
                 Expecting packet starting at {len}"
            )));
        };
        if known >= bytes.len() as u64 {
            return Ok(());
        }
        if self.get_open_block(id)?.is_none_or(|open| open.id != block) {
            let message = format!("Cannot recover a non-RBW replica {block}");
            return Err(Error::new(class::REPLICA_NOT_FOUND, message));
        }
        if bytes.len() as u64 > block_size - offset {
            return Err(Error::io(format!("{block} cannot grow past its size of {block_size}")));
        }
        // A slice would keep the bytes that are skipped in memory too.
        let new = if known == 0 { bytes } else { Bytes::copy_from_slice(&bytes[known as usize..]) };
        self.append_bytes(id, new)
    }

    /// Adds bytes to the end of an open file, starting blocks as a client would.
    pub(crate) fn write(
        &mut self,
        caller: &Caller,
        path: &Path,
        file_id: u64,
        mut bytes: Bytes,
    ) -> Result<()> {
        while !bytes.is_empty() {
            let open = self.find_leased_file(caller, path, file_id).ok().and_then(|id| {
                let file = self.tree.get_file(id);
                let range = file.get_last_block().filter(|_| file.has_open_block())?;
                Some((id, file.block_size - (range.end - range.start)))
            });
            match open {
                Some((id, remaining @ 1..)) => {
                    self.append_bytes(
                        id,
                        bytes.split_to(remaining.min(bytes.len() as u64) as usize),
                    )?;
                }
                _ => {
                    self.check_may_add_block(path, file_id)?;
                    self.start_block(self.find_leased_file(caller, path, file_id)?)?;
                }
            }
        }
        Ok(())
    }

    /// Makes statuses count the first `last_block_len` bytes of the block being written.
    pub(crate) fn fsync(
        &mut self,
        caller: &Caller,
        path: &Path,
        file_id: u64,
        last_block_len: Option<u64>,
    ) -> Result<()> {
        self.check_safe_mode("fsync file ", get_bare_path(path))?;
        let id = self.find_leased_file(caller, path, file_id)?;
        let (Some(open), Some(len @ 1..)) = (self.get_open_block(id)?, last_block_len) else {
            return Ok(());
        };
        let size = open.offset.saturating_add(len).min(self.tree.get_file(id).written_size());
        self.edit(id, |edited| edited.set_reported_size(size))
    }

    /// Closes a file with all that was written to it. Closing again changes nothing.
    pub(crate) fn complete(
        &mut self,
        caller: &Caller,
        path: &Path,
        file_id: u64,
        now: Timestamp,
    ) -> Result<()> {
        self.check_safe_mode("complete file ", get_bare_path(path))?;
        if self.find_file_closed_by(caller, file_id).is_none() {
            self.finish_file(self.find_leased_file(caller, path, file_id)?, now);
        }
        Ok(())
    }

    /// Like [`Self::complete`], for a stream that names its last block. That keeps a stream that
    /// lost its lease from closing the file after its client has opened it again.
    pub(crate) fn complete_with_last_block(
        &mut self,
        caller: &Caller,
        path: &Path,
        file_id: u64,
        last: Option<BlockId>,
        now: Timestamp,
    ) -> Result<()> {
        self.check_safe_mode("complete file ", get_bare_path(path))?;
        if let Some(id) = self.tree.find_by_inode_id(file_id)
            && self.tree[id].file().is_some_and(|file| file.writer.is_none())
            && self.get_last_block(id)?.map(|block| block.id) == last
        {
            return Ok(());
        }
        let id = self.find_leased_file(caller, path, file_id)?;
        if let (Some(open), Some(last)) = (self.get_open_block(id)?, last)
            && open.id != last
        {
            return Err(Error::io(format!(
                "Commit block with mismatching GS. NN has {}, client submits {last}",
                open.id
            )));
        }
        self.finish_file(id, now);
        Ok(())
    }

    /// Opens a file for writing at its end: in its last block, unless that is full or `new_block`.
    pub(crate) fn append(
        &mut self,
        caller: &Caller,
        path: &Path,
        new_block: bool,
        now: Timestamp,
    ) -> Result<OpenedForAppend> {
        let path = get_bare_path(path);
        self.check_safe_mode("append to file", path)?;
        let Some(id) = self.resolve(caller, path)?.node() else {
            let machine = self.leases.get_machine(caller.client);
            return Err(not_found(format!(
                "Failed to append to non-existent file {path} for client {machine}"
            )));
        };
        if self.tree[id].is_dir() {
            return Err(already_exists(format!(
                "Cannot append to directory {path}; already exists as a directory."
            )));
        }
        self.require_access(caller, id, Access::WRITE)?;
        self.take_over_lease(caller, id, "APPEND_FILE", now)?;
        let (file, mut last) = (self.tree.get_file(id), self.get_last_block(id)?);
        let (remaining, size) = (last.map_or(0, |last| file.block_size - last.len), file.size());
        self.check_quota(id, Usage::of_replicas(remaining, file.replication))?;
        match (new_block, remaining) {
            (true, _) => {}
            (false, 0) => last = None,
            (false, _) => {
                self.edit(id, |edited| edited.set_reported_size(size))?;
                self.tree.get_file_mut(id).increment_open_block_revision();
                last = self.get_last_block(id)?;
            }
        }
        self.tree.get_file_mut(id).writer = Some(caller.client);
        self.leases.grant(caller.client, id, now);
        Ok(OpenedForAppend { file_id: self.tree.get_inode_id(id), last })
    }

    /// Truncates a file to `size`.
    ///
    /// Returns false if `size` is inside a block. HDFS then completes later; here it is immediate.
    pub(crate) fn truncate(
        &mut self,
        caller: &Caller,
        path: &Path,
        size: u64,
        now: Timestamp,
    ) -> Result<bool> {
        let path = get_bare_path(path);
        self.check_safe_mode("truncate for ", path)?;
        let lookup = self.resolve(caller, path)?.node();
        lookup.map_or(Ok(()), |id| self.require_access(caller, id, Access::WRITE))?;
        let id = self.expect_file(lookup, path)?;
        self.take_over_lease(caller, id, "TRUNCATE_FILE", now)?;
        let file = self.tree.get_file(id);
        let old_size = file.size();
        if size > old_size {
            return Err(illegal_argument(format!(
                "Cannot truncate to a larger file size. Current size: {old_size}, \
                 truncate size: {size}."
            )));
        }
        let Some(block) = file.get_block(file.find_block_index(size)).filter(|_| size < old_size)
        else {
            return Ok(true);
        };
        if size > block.start {
            // HDFS reopens the truncated block, so the quota must allow a full block.
            let delta =
                i128::from(block.start) + i128::from(file.block_size) - i128::from(old_size);
            self.check_quota(id, Usage::of_replicas(delta, file.replication))?;
        }
        self.truncate_file(id, size)?;
        self.tree[id].mtime = now;
        Ok(size == block.start)
    }

    fn get_open_block(&self, id: NodeId) -> Result<Option<Block>> {
        Ok(self.get_last_block(id)?.filter(|_| self.tree.get_file(id).has_open_block()))
    }

    fn start_block(&mut self, id: NodeId) -> Result<Block> {
        self.check_block_count(self.tree.get_file(id).block_count())?;
        self.change_file(id, |file| file.commit());
        self.check_block_quota(id)?;
        self.edit(id, EditedContent::start_block)?;
        self.get_last_block(id).map(|last| last.expect("a block was just started"))
    }

    /// Handles a request whose `previous` is not the last block: it may be a retry.
    fn handle_add_block_retry(
        &self,
        id: NodeId,
        last: Block,
        previous: Option<BlockId>,
    ) -> Result<Block> {
        let before = last.index.checked_sub(1).and_then(|index| self.get_block(id, index));
        if before.map(|block| block.id) != previous {
            let previous = previous.map_or("null".into(), |block| block.to_string());
            return Err(Error::io(format!(
                "Cannot allocate block in {}: passed 'previous' block {previous} does not match \
                 actual last block in file {}",
                self.tree.get_path(id),
                last.id
            )));
        }
        if last.len > 0 {
            return Err(Error::io(format!(
                "Request looked like a retry to allocate block {} but it already contains {} bytes",
                last.id, last.len
            )));
        }
        Ok(last)
    }

    fn append_bytes(&mut self, id: NodeId, bytes: Bytes) -> Result<()> {
        if self.tree.get_file(id).written_size().checked_add(bytes.len() as u64).is_none() {
            return Err(Error::io(format!("{} cannot grow any more", self.tree.get_path(id))));
        }
        self.edit(id, |edited| edited.append(bytes))
    }

    fn truncate_file(&mut self, id: NodeId, size: u64) -> Result<()> {
        let file = self.tree.get_file(id);
        let (block_size, first_cut) = (file.block_size, file.find_block_index(size));
        self.edit(id, |edited| {
            edited.truncate(size, block_size);
            edited.increment_revision(first_cut);
        })
    }

    pub(super) fn edit(
        &mut self,
        id: NodeId,
        change: impl FnOnce(&mut EditedContent),
    ) -> Result<()> {
        self.change_file(id, |file| file.edit().map(change))
    }
}
