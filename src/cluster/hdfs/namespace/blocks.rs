//! Block ids, block locations, and reads from blocks.

use std::ops::Range;
use std::time::Duration;

use super::{Chunks, Namespace, NodeId};
use crate::cluster::security::Caller;
use crate::hadoop::{BlockHosts, Error, Path, Result, Timestamp, class};

/// The id and generation stamp of a NameNode's first block.
const FIRST_ID: u64 = (1 << 30) + 1;
const FIRST_STAMP: u32 = 1001;
/// The maximum number of blocks in one reply.
const MAX_LOCATED: u64 = 1 << 20;
/// A read changes the access time only if that is older than this.
const ATIME_PRECISION: Duration = Duration::from_secs(3600);

/// Identifies a block. It stays valid for reads across renames and appends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct BlockId {
    pub(crate) id: u64,
    /// Hadoop's generation stamp. The high half distinguishes files that reuse an id. The low half
    /// increases when the block is reopened, recovered or truncated, which fences its last writer.
    pub(crate) stamp: u64,
}

impl BlockId {
    /// The id without the low half of `stamp`.
    pub(crate) fn without_revision(self) -> Self {
        Self { stamp: self.stamp & !u64::from(u32::MAX), ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Block {
    pub(crate) id: BlockId,
    /// Its index among the file's blocks, for [`BlockHosts::of_block`].
    pub(crate) index: u64,
    pub(crate) offset: u64,
    /// Its length as the NameNode knows it.
    pub(crate) len: u64,
}

/// Some of a file's blocks, as `getBlockLocations` returns them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct BlockLocations {
    /// The size of the file, without a block that is being written.
    pub(crate) size: u64,
    /// Whether a writer holds the file open.
    pub(crate) is_open: bool,
    /// The blocks in the requested range.
    pub(crate) blocks: Vec<Block>,
    pub(crate) last: Option<Block>,
    /// Whether a last block exists and is not under construction.
    pub(crate) last_is_complete: bool,
    pub(crate) hosts: BlockHosts,
}

impl Namespace {
    /// The blocks that hold `len` bytes from `offset` on. It updates the file's access time.
    pub(crate) fn get_block_locations(
        &mut self,
        caller: &Caller,
        path: &Path,
        offset: u64,
        len: u64,
        now: Timestamp,
    ) -> Result<BlockLocations> {
        let id = self.resolve_readable_file(caller, path)?;
        if !self.safe_mode && now - self.tree[id].atime > ATIME_PRECISION {
            self.tree[id].atime = now;
        }
        self.locate_blocks(id, offset, len)
    }

    /// The part of `range` that the file has, including a block under construction.
    pub(crate) fn read(&self, caller: &Caller, path: &Path, range: Range<u64>) -> Result<Chunks> {
        self.tree.get_file(self.resolve_readable_file(caller, path)?).read(range)
    }

    /// How many bytes of a block its DataNode would serve.
    pub(crate) fn get_visible_length(&self, block: BlockId) -> Result<u64> {
        self.find_replica(block).map(|(_, bytes)| bytes.end - bytes.start)
    }

    /// `len` bytes from `offset` within a block, with no permission check, as on a DataNode.
    pub(crate) fn read_block(&self, block: BlockId, offset: u64, len: u64) -> Result<Chunks> {
        let (id, bytes) = self.find_replica(block)?;
        let visible = bytes.end - bytes.start;
        if offset.checked_add(len).is_none_or(|end| end > visible) {
            return Err(Error::io(format!(
                " Offset {offset} and length {len} don't match block {block} ( blockLen {visible} )"
            )));
        }
        self.tree.get_file(id).read(bytes.start + offset..bytes.start + offset + len)
    }

    pub(super) fn locate_blocks(
        &self,
        id: NodeId,
        offset: u64,
        len: u64,
    ) -> Result<BlockLocations> {
        let file = self.tree.get_file(id);
        let (size, mut blocks) = (file.size(), Vec::new());
        if offset < size {
            let end = offset.saturating_add(len.max(1));
            let last =
                if end > size { file.block_count() - 1 } else { file.find_block_index(end - 1) };
            let indices = file.find_block_index(offset)..=last;
            if last - indices.start() >= MAX_LOCATED {
                return Err(self.too_many_blocks_error(id, MAX_LOCATED));
            }
            blocks.extend(indices.filter_map(|index| self.get_block(id, index)));
        }
        let last = self.get_last_block(id)?;
        Ok(BlockLocations {
            size: last.filter(|_| file.has_open_block()).map_or(size, |last| last.offset),
            is_open: file.writer.is_some(),
            blocks,
            last,
            last_is_complete: last.is_some() && !file.has_open_block(),
            hosts: file.hosts.clone(),
        })
    }

    /// A block id encodes the file's slot and 32 bits of `index`, so no block table is needed.
    pub(super) fn get_block(&self, id: NodeId, index: u64) -> Option<Block> {
        let file = self.tree.get_file(id);
        let bytes = file.get_block(index)?;
        let id = BlockId {
            id: FIRST_ID + (u64::from(id.0) << 32 | u64::from(u32::try_from(index).ok()?)),
            stamp: u64::from(self.tree[id].generation) << 32
                | u64::from(FIRST_STAMP.wrapping_add(file.get_revision(index))),
        };
        Some(Block {
            id,
            index,
            offset: bytes.start,
            len: bytes.end.min(file.size()) - bytes.start,
        })
    }

    pub(super) fn get_last_block(&self, id: NodeId) -> Result<Option<Block>> {
        let last = self.tree.get_file(id).block_count().checked_sub(1);
        last.map(|last| {
            self.get_block(id, last).ok_or_else(|| self.too_many_blocks_error(id, 1 << 32))
        })
        .transpose()
    }

    /// The file that a block belongs to, and the bytes of it that the block holds.
    pub(super) fn find_replica(&self, block: BlockId) -> Result<(NodeId, Range<u64>)> {
        let find = || {
            let number = block.id.checked_sub(FIRST_ID)?;
            let id = Some(NodeId((number >> 32) as u32)).filter(|&id| self.tree.is_live(id))?;
            let bytes = self.tree[id].file()?.get_block(number & u64::from(u32::MAX))?;
            (block.stamp >> 32 == u64::from(self.tree[id].generation)).then_some((id, bytes))
        };
        let message = || format!("Replica not found for {block}");
        find().ok_or_else(|| Error::new(class::REPLICA_NOT_FOUND, message()))
    }

    fn too_many_blocks_error(&self, id: NodeId, limit: u64) -> Error {
        let path = self.tree.get_path(id);
        Error::io(format!("{path} has too many blocks to locate (limit {limit})"))
    }
}

/// `blk_1073741825_1001`
impl std::fmt::Display for BlockId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "blk_{}_{}", self.id, self.stamp)
    }
}
