//! The DataNodes' own state. Block data is stored once, in the namespace.

use std::sync::Arc;

use super::namespace::{Block, BlockId};
use crate::hadoop::{BlockHosts, Error, Map, Text};

/// The disk space of each DataNode, in bytes.
pub(crate) const DATANODE_CAPACITY: u64 = 4 << 40;

/// A checksum algorithm, with its number in `ChecksumTypeProto`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::FromRepr)]
#[strum(serialize_all = "UPPERCASE")]
#[repr(i32)]
pub(crate) enum ChecksumAlgorithm {
    Null = 0,
    Crc32 = 1,
    Crc32c = 2,
}

/// The checksum format of a block: one checksum for each `chunk_size` bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Checksum {
    pub(crate) algorithm: ChecksumAlgorithm,
    pub(crate) chunk_size: u32,
}

impl Checksum {
    pub(crate) const DEFAULT: Self = Self { algorithm: ChecksumAlgorithm::Crc32c, chunk_size: 512 };
}

#[derive(Clone, Debug)]
pub(super) struct DataNodes {
    pub(super) hosts: Arc<[Text]>,
    /// Has entries only for blocks that do not use [`Checksum::DEFAULT`].
    checksums: Map<BlockId, Checksum>,
    /// Why a packet of a block was rejected. An acknowledgement has no field for the reason, so
    /// the NameNode reports it when the client rebuilds the pipeline.
    pub(super) write_errors: Map<BlockId, Error>,
}

impl DataNodes {
    pub(super) fn new(hosts: Arc<[Text]>) -> Self {
        Self { hosts, checksums: Map::default(), write_errors: Map::default() }
    }

    pub(super) fn get_checksum(&self, block: BlockId) -> Checksum {
        self.checksums.get(&block.without_revision()).copied().unwrap_or(Checksum::DEFAULT)
    }

    /// Records that `block` is being written from offset 0 with `checksum`.
    pub(super) fn create_replica(&mut self, block: BlockId, checksum: Checksum) {
        self.write_errors.remove(&block);
        match checksum {
            Checksum::DEFAULT => self.checksums.remove(&block.without_revision()),
            other => self.checksums.insert(block.without_revision(), other),
        };
    }
}

/// The hosts of `block`. If `file_hosts` has none, the first of `all_hosts` are used, because a
/// client cannot read a block that has no location.
pub(crate) fn select_hosts(block: Block, file_hosts: &BlockHosts, all_hosts: &[Text]) -> Vec<Text> {
    match file_hosts.of_block(block.index).filter(|hosts| !hosts.is_empty()) {
        Some(hosts) => hosts.to_vec(),
        None if all_hosts.is_empty() => vec!["localhost".into()],
        None => all_hosts.iter().take(3).cloned().collect(),
    }
}
