//! Operations on blocks: placement by the NameNode, and reads and writes on a DataNode.

use bytes::Bytes;

use crate::cluster::hdfs::datanodes::{Checksum, select_hosts};
use crate::cluster::hdfs::namespace::{Block, BlockId, Chunks, stored_size};
use crate::cluster::hdfs::operation::{OperationContext, operations};
use crate::fault::Reply;
use crate::hadoop::{Error, Path, Result, Text};
use crate::trace::Effect;

/// A block with the hosts of its DataNodes.
#[derive(Clone)]
pub(crate) struct PlacedBlock {
    pub(crate) block: Block,
    pub(crate) hosts: Vec<Text>,
}

/// A byte range of a block.
#[derive(Clone)]
pub(crate) struct BlockData {
    pub(crate) checksum: Checksum,
    /// The offset of `chunks` in the block.
    pub(crate) offset: u64,
    /// The length of the whole block.
    pub(crate) block_length: u64,
    pub(crate) chunks: Chunks,
}

impl Reply for PlacedBlock {}
impl Reply for BlockData {}

impl BlockData {
    pub(super) fn read(
        context: &OperationContext,
        block: BlockId,
        offset: u64,
        length: u64,
    ) -> Result<Self> {
        Ok(Self {
            checksum: context.datanodes.get_checksum(block),
            offset,
            block_length: context.namespace.get_visible_length(block)?,
            chunks: context.namespace.read_block(block, offset, length)?,
        })
    }
}

pub(super) fn place_block(context: &OperationContext, block: Block) -> PlacedBlock {
    let file_hosts =
        context.namespace.find_file_of_block(block.id).ok().and_then(|file| file.hosts);
    let hosts = select_hosts(block, &file_hosts.unwrap_or_default(), &context.datanodes.hosts);
    PlacedBlock { block, hosts }
}

/// Returns `block` if the caller is writing it. Fails once with the error that broke its pipeline.
fn get_block_to_recover(context: &mut OperationContext, block: BlockId) -> Result<Block> {
    let open_block = context.namespace.get_block_under_construction(context.caller, block)?;
    context.datanodes.write_errors.remove(&block).map_or(Ok(open_block), Err)
}

operations! {
    context;

    #[call(FsAddBlock, path)]
    AddBlock<'a> { path: &'a Path, file_id: u64, previous: Option<BlockId>, excluded: &'a [Text] }
    -> PlacedBlock {
        let block = context.namespace.add_block(context.caller, path, file_id, previous)?;
        *context.effect = Effect::Changed;
        let (preferred, all_hosts) = (place_block(context, block).hosts, &context.datanodes.hosts);
        let others = all_hosts.iter().filter(|host| !preferred.contains(host));
        let allowed = preferred.iter().chain(others).filter(|host| !excluded.contains(host));
        let hosts: Vec<_> = allowed.take(preferred.len()).cloned().collect();
        if hosts.is_empty() {
            context.namespace.abandon_block(context.caller, path, file_id, block.id)?;
            return Err(Error::io(format!(
                "File {path} could only be written to 0 of the 1 minReplication nodes. There are \
                 {} datanode(s) running and {} node(s) are excluded in this operation.",
                all_hosts.len(),
                excluded.len()
            )));
        }
        Ok(PlacedBlock { block, hosts })
    }

    AbandonBlock<'a> { path: &'a Path, file_id: u64, block: BlockId } -> () {
        context.namespace.abandon_block(context.caller, path, file_id, block)
    }

    /// Returns a block whose pipeline the caller is rebuilding, without hosts.
    UpdatePipeline { block: BlockId } -> PlacedBlock {
        Ok(PlacedBlock { block: get_block_to_recover(context, block)?, hosts: Vec::new() })
    }

    /// Adds up to `count` DataNodes to the `existing` ones of a pipeline.
    AddDatanodes<'a> { block: BlockId, existing: &'a [Text], excluded: &'a [Text], count: usize }
    -> PlacedBlock {
        let block = get_block_to_recover(context, block)?;
        let is_candidate = |host: &&Text| !existing.contains(host) && !excluded.contains(host);
        let added = context.datanodes.hosts.iter().filter(is_candidate).take(count);
        Ok(PlacedBlock { block, hosts: existing.iter().chain(added).cloned().collect() })
    }

    /// Stands for all block writes of an in-process client. Only a fault can make it fail.
    #[call(FsWriteBlock, path)]
    OpenPipeline<'a> { path: &'a Path } -> () {
        Ok(())
    }

    /// Starts a write to `block`. `new_checksum` is set if the write starts at offset 0.
    #[call(FsWriteBlock, path)]
    WriteBlock<'a> { path: &'a Path, block: BlockId, new_checksum: Option<Checksum> } -> () {
        context.namespace.get_visible_length(block)?;
        if let Some(checksum) = new_checksum {
            context.datanodes.create_replica(block, checksum);
        }
        Ok(())
    }

    WritePacket<'a> { block: BlockId, offset: i64, data: &'a Bytes, memory_limit: u64 } -> () {
        let mut write = || {
            if let size @ 1.. = stored_size(data) {
                context.namespace.check_memory_limit(size, memory_limit)?;
            }
            let offset = u64::try_from(offset).map_err(|_| {
                Error::io(format!("Received a packet for {block} at a negative offset"))
            })?;
            context.namespace.write_block(block, offset, data.clone())
        };
        write().inspect_err(|error| drop(context.datanodes.write_errors.insert(block, error.clone())))
    }

    /// Reads `length` bytes from `offset`, or all remaining bytes if `length` is `None`. The range
    /// is extended to whole checksum chunks, because the client can verify only those.
    #[call(FsReadBlock, path)]
    ReadBlock<'a> { path: &'a Path, block: BlockId, offset: u64, length: Option<u64> } -> BlockData {
        let block_length = context.namespace.get_visible_length(block)?;
        let length = length.unwrap_or(block_length.saturating_sub(offset));
        let chunk_size = BlockData::read(context, block, offset, length)?.checksum.chunk_size.into();
        let start = offset - offset % chunk_size;
        let end = (offset + length).div_ceil(chunk_size).saturating_mul(chunk_size);
        BlockData::read(context, block, start, end.min(block_length) - start)
    }

    /// Reads at most the first `length` bytes, to compute the block's checksum.
    #[call(FsReadBlock, path)]
    ReadBlockPrefix<'a> { path: &'a Path, block: BlockId, length: u64 } -> BlockData {
        BlockData::read(context, block, 0, length.min(context.namespace.get_visible_length(block)?))
    }
}
