//! Conversions between the NameNode's types and protobuf messages.

use std::net::IpAddr;
use std::sync::Arc;

use crate::cluster::hdfs::namespace::{
    Block, BlockId, BlockLocations, Inode, ListingPage, Summary,
};
use crate::cluster::hdfs::{DATANODE_CAPACITY, select_hosts};
use crate::hadoop::{Mode, Text};
use crate::protocol::hdfs::common::{
    Datanode, DatanodeId, ExtendedBlock, FileStatus, LocatedBlock, LocatedBlocks, Permission,
};
use crate::serve::addresses::RACK;

const BLOCK_POOL: &str = "BP-1-127.0.0.1-1700000000000";
const SOFTWARE_VERSION: &str = "3.5.0";
/// A value of `StorageTypeProto`.
const DISK: i32 = 1;
/// Values of `HdfsFileStatusProto.FileType`.
const DIRECTORY: i32 = 1;
const FILE: i32 = 2;

/// The host names of the DataNodes, and the one address that they share.
#[derive(Debug)]
pub(crate) struct Datanodes {
    pub(super) hosts: Arc<[Text]>,
    pub(super) ip: IpAddr,
    pub(super) transfer_port: u16,
    pub(super) web_port: u16,
    pub(super) ipc_port: u16,
}

impl Datanodes {
    pub(super) fn encode(&self, host: &str) -> Datanode {
        let id = DatanodeId {
            ip: self.ip.to_string(),
            host: host.into(),
            uuid: host.into(),
            transfer_port: self.transfer_port.into(),
            info_port: self.web_port.into(),
            ipc_port: self.ipc_port.into(),
            secure_info_port: 0,
        };
        Datanode {
            id,
            capacity: DATANODE_CAPACITY,
            remaining: DATANODE_CAPACITY,
            rack: RACK.into(),
            software_version: SOFTWARE_VERSION.into(),
            ..Default::default()
        }
    }

    /// As on a real NameNode, a block that is returned without `hosts` has the offset -1.
    pub(super) fn encode_block(&self, block: Block, hosts: &[Text]) -> LocatedBlock {
        let BlockId { id, stamp } = block.id;
        LocatedBlock {
            block: ExtendedBlock { pool: BLOCK_POOL.into(), id, stamp, length: block.len },
            offset: if hosts.is_empty() { u64::MAX } else { block.offset },
            nodes: hosts.iter().map(|host| self.encode(host)).collect(),
            is_cached: vec![false; hosts.len()],
            storage_types: vec![DISK; hosts.len()],
            storage_ids: hosts.iter().map(|host| format!("DS-{host}")).collect(),
            ..Default::default()
        }
    }

    pub(crate) fn encode_blocks(&self, located: &BlockLocations) -> LocatedBlocks {
        let encode =
            |&block| self.encode_block(block, &select_hosts(block, &located.hosts, &self.hosts));
        LocatedBlocks {
            size: located.size,
            blocks: located.blocks.iter().map(encode).collect(),
            is_open: located.is_open,
            last: located.last.as_ref().map(encode),
            last_is_complete: located.last_is_complete,
        }
    }

    /// `name` is empty unless `inode` is an entry of a directory listing.
    pub(super) fn encode_status(&self, inode: &Inode, name: &str) -> FileStatus {
        let status = &inode.status;
        FileStatus {
            file_type: if status.is_dir { DIRECTORY } else { FILE },
            name: name.into(),
            size: status.size,
            permission: Permission { bits: status.mode.0.into() },
            owner: status.owner.to_string(),
            group: status.group.to_string(),
            mtime: status.mtime.0,
            atime: inode.atime.0,
            replication: status.replication.into(),
            block_size: status.block_size,
            locations: inode.located.as_ref().map(|located| self.encode_blocks(located)),
            file_id: inode.id,
            child_count: inode.child_count.try_into().unwrap_or(i32::MAX),
            storage_policy: 0,
            flags: 0,
        }
    }
}

pub(super) fn decode_mode(permission: &Permission) -> Mode {
    Mode(permission.bits as u16 & 0o1777)
}

pub(super) fn decode_block_id(block: &ExtendedBlock) -> BlockId {
    BlockId { id: block.id, stamp: block.stamp }
}

/// The name of `entry` in a listing, which is empty if the listed path is a file.
pub(crate) fn get_entry_name<'a>(page: &ListingPage, entry: &'a Inode) -> &'a str {
    if page.is_file { "" } else { entry.status.path.name() }
}

/// Encodes `None` as -1.
pub(crate) fn encode_quota(quota: Option<u64>) -> i64 {
    quota.map_or(-1, |quota| quota.try_into().unwrap_or(i64::MAX))
}

/// The erasure coding policy name in the content summary of a file or directory.
pub(crate) fn get_ec_policy_name(summary: &Summary) -> &'static str {
    if summary.directory_count == 0 { "Replicated" } else { "" }
}
