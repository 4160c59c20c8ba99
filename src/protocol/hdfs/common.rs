//! The protobuf messages that the NameNode and the DataNodes share.

use crate::protocol::macros::messages;
use crate::protocol::security::Token;

messages! {
    Permission {
        1 required uint32 bits: u32,
    }
    ExtendedBlock {
        1 required string pool: String,
        2 required uint64 id: u64,
        3 required uint64 stamp: u64,
        4 required uint64 length: u64,
    }
    DatanodeId {
        1 required string ip: String,
        2 required string host: String,
        3 required string uuid: String,
        4 required uint32 transfer_port: u32,
        5 required uint32 info_port: u32,
        6 required uint32 ipc_port: u32,
        7 required uint32 secure_info_port: u32,
    }
    Datanode {
        1 required message id: DatanodeId,
        2 required uint64 capacity: u64,
        3 required uint64 used: u64,
        4 required uint64 remaining: u64,
        5 required uint64 block_pool_used: u64,
        6 required uint64 last_update: u64,
        7 required uint32 transfer_count: u32,
        8 required string rack: String,
        9 required uint64 non_dfs_used: u64,
        10 required int32 admin_state: i32,
        11 required uint64 cache_capacity: u64,
        12 required uint64 cache_used: u64,
        13 required uint64 last_update_monotonic: u64,
        15 required uint64 last_block_report: u64,
        16 required uint64 last_block_report_monotonic: u64,
        17 required uint32 block_count: u32,
        18 required string software_version: String,
    }
    LocatedBlock {
        1 required message block: ExtendedBlock,
        2 required uint64 offset: u64,
        3 repeated message nodes: Vec<Datanode>,
        4 required bool corrupt: bool,
        5 required message token: Token,
        6 repeated bool is_cached: Vec<bool>,
        7 repeated int32 storage_types: Vec<i32> [packed = "false"],
        8 repeated string storage_ids: Vec<String>,
    }
    LocatedBlocks {
        1 required uint64 size: u64,
        2 repeated message blocks: Vec<LocatedBlock>,
        3 required bool is_open: bool,
        4 optional message last: Option<LocatedBlock>,
        5 required bool last_is_complete: bool,
    }
    FileStatus {
        1 required int32 file_type: i32,
        2 required string name: String,
        3 required uint64 size: u64,
        4 required message permission: Permission,
        5 required string owner: String,
        6 required string group: String,
        7 required uint64 mtime: u64,
        8 required uint64 atime: u64,
        10 required uint32 replication: u32,
        11 required uint64 block_size: u64,
        12 optional message locations: Option<LocatedBlocks>,
        13 required uint64 file_id: u64,
        14 required int32 child_count: i32,
        16 required uint32 storage_policy: u32,
        18 required uint32 flags: u32,
    }
}
