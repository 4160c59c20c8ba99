//! Operations that create, read, write and close files.

use bytes::Bytes;

use super::blocks::{BlockData, PlacedBlock, place_block};
use crate::cluster::hdfs::namespace::{BlockId, BlockLocations, Chunks, Inode, stored_size};
use crate::cluster::hdfs::operation::operations;
use crate::fault::Reply;
use crate::hadoop::{BlockHosts, Content, Error, NewFile, Path, class};
use crate::trace::Effect;

/// A file that was opened for appending.
#[derive(Clone)]
pub(crate) struct Appended {
    pub(crate) inode: Inode,
    /// The block to continue or, if a new block was requested, the block before it without hosts.
    pub(crate) last_block: Option<PlacedBlock>,
}

/// A byte range of a file.
#[derive(Clone)]
pub(crate) struct FileData {
    pub(crate) chunks: Chunks,
    pub(crate) length: u64,
}

impl Reply for Inode {}
impl Reply for BlockLocations {}
impl Reply for Appended {}
impl Reply for FileData {}

operations! {
    context;

    #[call(FsBlockLocations, path)]
    GetBlockHosts<'a> { path: &'a Path } -> BlockHosts {
        context.namespace.get_block_hosts(context.caller, path)
    }

    #[call(FsBlockLocations, path)]
    GetBlockLocations<'a> { path: &'a Path, offset: u64, length: u64 } -> BlockLocations {
        context.namespace.get_block_locations(context.caller, path, offset, length, context.now)
    }

    /// Reads a whole file in one call.
    #[call(FsOpen, path)]
    ReadFile<'a> { path: &'a Path } -> Content {
        context.namespace.read_content(context.caller, path)
    }

    /// Reads at most `length` bytes from `offset`.
    #[call(FsOpen, path)]
    ReadRange<'a> { path: &'a Path, offset: u64, length: u64 } -> FileData {
        let (namespace, caller) = (&mut *context.namespace, context.caller);
        let visible_size = match namespace.get_block_locations(caller, path, 0, 0, context.now)?.last {
            Some(last) => last.offset + namespace.get_visible_length(last.id)?,
            None => 0,
        };
        let Some(available) = visible_size.checked_sub(offset) else {
            return Err(Error::new(class::EOF, "Cannot seek after EOF"));
        };
        let length = length.min(available);
        Ok(FileData { chunks: namespace.read(caller, path, offset..offset + length)?, length })
    }

    /// Reads every block of a closed file, to compute the file's checksum.
    #[call(FsBlockLocations, path)]
    ReadAllBlocks<'a> { path: &'a Path } -> Vec<BlockData> {
        let located = context.namespace.get_block_locations(context.caller, path, 0, u64::MAX, context.now)?;
        if located.is_open {
            let path = path.path();
            let message = format!("Fail to get checksum, since file {path} is under construction.");
            return Err(Error::io(message));
        }
        located.blocks.iter().map(|block| BlockData::read(context, block.id, 0, block.len)).collect()
    }

    /// The checks that WebHDFS makes before it redirects a request for the data at `offset`.
    #[call(FsOpen, path)]
    ChooseDatanode<'a> { path: &'a Path, offset: u64 } -> () {
        let (namespace, caller) = (&mut *context.namespace, context.caller);
        match namespace.get_inode(caller, path, false)?.map(|inode| inode.status.size) {
            None => Err(Error::new(class::FILE_NOT_FOUND, format!("File {path} not found."))),
            Some(0) => Ok(()),
            Some(size) if offset >= size => Err(Error::io(format!(
                "Offset={offset} out of the range [0, {size}); OPEN, path={path}"
            ))),
            Some(_) => namespace.get_block_locations(caller, path, offset, 1, context.now).map(drop),
        }
    }

    #[call(FsCreate, path)]
    #[at_most_once = true]
    Create<'a> { path: &'a Path, file: NewFile } -> Inode {
        let file_id = context.namespace.create(context.caller, path, file, context.now)?;
        let (inode, parent_mode, parent_owner) = context.namespace.describe_open_file(file_id, path);
        let parent_owned = parent_owner.eq_ignore_ascii_case(&context.caller.user);
        *context.effect = Effect::MadeFile { parent_mode, parent_owned };
        Ok(inode)
    }

    #[call(FsAppend, path)]
    #[at_most_once = true]
    Append<'a> { path: &'a Path, new_block: bool } -> Appended {
        let opened = context.namespace.append(context.caller, path, new_block, context.now)?;
        *context.effect = Effect::Changed;
        let (inode, ..) = context.namespace.describe_open_file(opened.file_id, path);
        let last_block = opened.last.map(|block| match new_block {
            true => PlacedBlock { block, hosts: Vec::new() },
            false => place_block(context, block),
        });
        Ok(Appended { inode, last_block })
    }

    /// Appends `data` to an open file. It is not traced, because the size of each write varies.
    Write<'a> { path: &'a Path, file_id: u64, data: &'a Bytes, memory_limit: u64 } -> () {
        if let size @ 1.. = stored_size(data) {
            context.namespace.check_memory_limit(size, memory_limit)?;
        }
        context.namespace.write(context.caller, path, file_id, data.clone())
    }

    /// Replaces the content of an open file, and closes it.
    #[call(FsClose, path)]
    WriteAndClose<'a> { path: &'a Path, file_id: u64, content: &'a Content } -> () {
        let content = content.clone();
        let result = context.namespace.close(context.caller, path, file_id, content, context.now);
        context.record_effect(Effect::Changed, result)
    }

    /// Closes a file that was written with [`Write`].
    #[call(FsClose, path)]
    Close<'a> { path: &'a Path, file_id: u64 } -> () {
        let result = context.namespace.complete(context.caller, path, file_id, context.now);
        context.record_effect(Effect::Changed, result)
    }

    /// Closes a file that was written block by block.
    #[call(FsClose, path)]
    Complete<'a> { path: &'a Path, file_id: u64, last_block: Option<BlockId> } -> () {
        let (caller, now) = (context.caller, context.now);
        let result = context.namespace.complete_with_last_block(caller, path, file_id, last_block, now);
        context.record_effect(Effect::Changed, result)
    }

    #[call(FsSync, path)]
    Fsync<'a> { path: &'a Path, file_id: u64, last_block_length: Option<u64> } -> () {
        let result = context.namespace.fsync(context.caller, path, file_id, last_block_length);
        context.record_effect(Effect::Changed, result)
    }

    /// Replies false if `size` is inside a block.
    #[call(FsTruncate, path)]
    Truncate<'a> { path: &'a Path, size: u64 } -> bool {
        let result = context.namespace.truncate(context.caller, path, size, context.now);
        context.record_effect(Effect::Changed, result)
    }

    #[call(FsConcat, target)]
    #[at_most_once = true]
    Concat<'a> { target: &'a Path, sources: &'a [Path] } -> () {
        let result = context.namespace.concat(context.caller, target, sources, context.now);
        context.record_effect(Effect::Changed, result)
    }

    RenewLease {} -> () {
        context.namespace.renew_lease(context.caller, context.now)
    }

    /// Replies whether the file is closed.
    #[call(FsRecoverLease, path)]
    RecoverLease<'a> { path: &'a Path } -> bool {
        let was_open = context.namespace.is_closed(context.caller, path) == Ok(false);
        let result = context.namespace.recover_lease(context.caller, path, context.now);
        context.record_effect(if was_open { Effect::Changed } else { Effect::None }, result)
    }
}
