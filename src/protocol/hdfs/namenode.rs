//! ClientProtocol's requests and responses. Messages with the same fields share one type.

use super::common::{Datanode, ExtendedBlock, FileStatus, LocatedBlock, LocatedBlocks, Permission};
use crate::protocol::macros::messages;

messages! {
    Name {
        1 required string name: String,
    }
    PathAndName {
        1 required string path: String,
        2 required string name: String,
    }
    PathAndNumber {
        1 required string path: String,
        2 required uint64 number: u64,
    }
    GetBlockLocations {
        1 required string path: String,
        2 required int64 offset: i64,
        3 required int64 length: i64,
    }
    GetListing {
        1 required string path: String,
        2 required string start_after: String,
        3 required bool located: bool,
    }
    Mkdirs {
        1 required string path: String,
        2 required message permission: Permission,
        3 required bool create_parent: bool,
    }
    Create {
        1 required string path: String,
        2 required message permission: Permission,
        3 required string client: String,
        4 required uint32 flags: u32,
        5 required bool create_parent: bool,
        6 required uint32 replication: u32,
        7 required uint64 block_size: u64,
        10 optional string erasure_coding_policy: Option<String>,
        11 optional string storage_policy: Option<String>,
    }
    Append {
        1 required string path: String,
        2 required string client: String,
        3 required uint32 flags: u32,
    }
    AddBlock {
        1 required string path: String,
        2 required string client: String,
        3 optional message previous: Option<ExtendedBlock>,
        4 repeated message excluded: Vec<Datanode>,
        5 required uint64 file_id: u64,
    }
    AbandonBlock {
        1 required message block: ExtendedBlock,
        2 required string path: String,
        3 required string client: String,
        4 required uint64 file_id: u64,
    }
    GetAdditionalDatanode {
        2 required message block: ExtendedBlock,
        3 repeated message existing: Vec<Datanode>,
        4 repeated message excluded: Vec<Datanode>,
        5 required uint32 count: u32,
        6 required string client: String,
    }
    UpdateBlockForPipeline {
        1 required message block: ExtendedBlock,
        2 required string client: String,
    }
    UpdatePipeline {
        1 required string client: String,
        2 required message block: ExtendedBlock,
    }
    Fsync {
        1 required string path: String,
        2 required string client: String,
        3 optional sint64 last_block_length: Option<i64>,
        4 required uint64 file_id: u64,
    }
    Complete {
        1 required string path: String,
        2 required string client: String,
        3 optional message last_block: Option<ExtendedBlock>,
        4 required uint64 file_id: u64,
    }
    Truncate {
        1 required string path: String,
        2 required int64 size: i64,
        3 required string client: String,
    }
    Concat {
        1 required string target: String,
        2 repeated string sources: Vec<String>,
    }
    Rename {
        1 required string source: String,
        2 required string destination: String,
        3 required bool overwrite: bool,
        4 required bool to_trash: bool,
    }
    SetPermission {
        1 required string path: String,
        2 required message permission: Permission,
    }
    SetOwner {
        1 required string path: String,
        2 optional string owner: Option<String>,
        3 optional string group: Option<String>,
    }
    SetTimes {
        1 required string path: String,
        2 required int64 mtime: i64,
        3 required int64 atime: i64,
    }
    SetQuota {
        1 required string path: String,
        2 required int64 name_quota: i64,
        3 required int64 space_quota: i64,
        4 optional int32 storage_type: Option<i32>,
    }
    GetReplicaVisibleLength {
        1 required message block: ExtendedBlock,
    }

    Flag {
        1 required bool value: bool,
    }
    Number {
        1 required uint64 value: u64,
    }
    StatusResponse {
        1 optional message status: Option<FileStatus>,
    }
    BlockResponse {
        1 required message block: LocatedBlock,
    }
    BlocksResponse {
        1 required message blocks: LocatedBlocks,
    }
    DatanodesResponse {
        1 repeated message nodes: Vec<Datanode>,
    }
    AppendResponse {
        1 optional message last_block: Option<LocatedBlock>,
        2 required message status: FileStatus,
    }
    ListingResponse {
        1 optional message listing: Option<Listing>,
    }
    Listing {
        1 repeated message entries: Vec<FileStatus>,
        2 required uint32 remaining: u32,
    }
    SummaryResponse {
        1 required message summary: ContentSummary,
    }
    ContentSummary {
        1 required uint64 size: u64,
        2 required uint64 file_count: u64,
        3 required uint64 directory_count: u64,
        4 required int64 name_quota: i64,
        5 required uint64 space: u64,
        6 required int64 space_quota: i64,
        8 required uint64 snapshot_size: u64,
        9 required uint64 snapshot_file_count: u64,
        10 required uint64 snapshot_directory_count: u64,
        11 required uint64 snapshot_space: u64,
        12 required string erasure_coding_policy: String,
    }
    UsageResponse {
        1 required message usage: QuotaUsage,
    }
    QuotaUsage {
        1 required uint64 name_count: u64,
        2 required int64 name_quota: i64,
        3 required uint64 space: u64,
        4 required int64 space_quota: i64,
    }
    DefaultsResponse {
        1 required message defaults: ServerDefaults,
    }
    ServerDefaults {
        1 required uint64 block_size: u64,
        2 required uint32 bytes_per_checksum: u32,
        3 required uint32 packet_size: u32,
        4 required uint32 replication: u32,
        5 required uint32 buffer_size: u32,
        6 required bool encrypts_transfers: bool,
        7 required uint64 trash_minutes: u64,
        8 required int32 checksum_type: i32,
        9 required string key_provider: String,
        10 required uint32 storage_policy: u32,
        11 required bool has_snapshot_trash_root: bool,
    }
    FsStats {
        1 required uint64 capacity: u64,
        2 required uint64 used: u64,
        3 required uint64 remaining: u64,
        4 required uint64 under_replicated: u64,
        5 required uint64 corrupt: u64,
        6 required uint64 missing: u64,
        7 required uint64 missing_single_replica: u64,
        8 required uint64 future_bytes: u64,
        9 required uint64 pending_deletion: u64,
    }
}
