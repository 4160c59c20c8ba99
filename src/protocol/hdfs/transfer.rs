//! DataTransfer's messages.

use super::common::{Datanode, ExtendedBlock};
use crate::protocol::macros::messages;

/// Values of the enum `Status`.
pub(crate) mod status {
    pub(crate) const SUCCESS: i32 = 0;
    pub(crate) const ERROR: i32 = 1;
    pub(crate) const ERROR_CHECKSUM: i32 = 2;
    pub(crate) const ERROR_UNSUPPORTED: i32 = 7;
}

messages! {
    BaseHeader {
        1 required message block: ExtendedBlock,
    }
    ClientHeader {
        1 required message base: BaseHeader,
        2 required string client: String,
    }
    ChecksumSpec {
        1 required int32 algorithm: i32,
        2 required uint32 chunk_size: u32,
    }
    ReadBlock {
        1 required message header: ClientHeader,
        2 required uint64 offset: u64,
        3 required uint64 length: u64,
        4 optional bool send_checksums: Option<bool>,
    }
    WriteBlock {
        1 required message header: ClientHeader,
        2 repeated message downstream: Vec<Datanode>,
        4 required int32 stage: i32,
        9 required message checksum: ChecksumSpec,
    }
    TransferBlock {
        1 required message header: ClientHeader,
    }
    BlockChecksum {
        1 required message base: BaseHeader,
        2 optional message options: Option<ChecksumOptions>,
    }
    ChecksumOptions {
        1 required int32 checksum_type: i32 [default = "1"],
        2 required uint64 stripe_length: u64,
    }
    PacketHeader {
        1 required sfixed64 offset: i64,
        2 required sfixed64 sequence_number: i64,
        3 required bool is_last: bool,
        4 required sfixed32 length: i32,
    }
    Ack {
        1 required sint64 sequence_number: i64,
        2 repeated int32 statuses: Vec<i32> [packed = "false"],
        3 required uint64 downstream_time_ns: u64,
        // Each status again, in the low four bits. The congestion bits above them are 0.
        4 repeated int32 flags: Vec<i32>,
    }
    Response {
        1 required int32 status: i32,
        // Set in every response to a block write; empty unless a downstream DataNode failed.
        2 optional string first_bad_link: Option<String>,
        3 optional message checksum: Option<ChecksumResponse>,
        4 optional message read: Option<ReadInfo>,
        5 optional string message: Option<String>,
    }
    ReadInfo {
        1 required message checksum: ChecksumSpec,
        2 required uint64 offset: u64,
    }
    ChecksumResponse {
        1 required uint32 chunk_size: u32,
        2 required uint64 chunk_count: u64,
        3 required bytes digest: Vec<u8>,
        4 required int32 algorithm: i32,
        5 required message options: ChecksumOptions,
    }
}
