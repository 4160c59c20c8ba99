//! The messages that wrap every call and reply of Hadoop IPC.

use bytes::Bytes;
use prost::Message;

use super::macros::messages;

pub(crate) const VERSION: u8 = 9;
/// The version of every protocol that is carried.
pub(crate) const PROTOCOL_VERSION: u64 = 1;

/// The negative call ids, which control the connection.
pub(crate) mod call_id {
    pub(crate) const UNKNOWN: i32 = -1;
    pub(crate) const CONTEXT: i32 = -3;
    pub(crate) const PING: i32 = -4;
    pub(crate) const SASL: i32 = -33;
}

/// The retry count of a call that states none.
pub(crate) const NO_RETRY_COUNT: i32 = -1;
pub(crate) const KIND_PROTOBUF: i32 = 2;
pub(crate) const FINAL_PACKET: i32 = 0;
pub(crate) const SASL_SUCCESS: i32 = 0;
pub(crate) const SASL_NEGOTIATE: i32 = 1;

messages! {
    RequestHeader {
        1 optional int32 kind: Option<i32>,
        2 optional int32 operation: Option<i32>,
        3 required sint32 call_id: i32,
        4 required bytes client_id: Bytes,
        5 optional sint32 retry_count: Option<i32>,
    }
    MethodHeader {
        1 required string method: String,
        2 required string protocol: String,
        3 required uint64 version: u64,
    }
    ConnectionContext {
        2 optional message user: Option<UserInformation>,
        3 optional string protocol: Option<String>,
    }
    UserInformation {
        1 optional string effective: Option<String>,
        2 optional string real: Option<String>,
    }
    Sasl {
        2 required int32 state: i32,
    }
    ResponseHeader {
        1 required uint32 call_id: u32,
        2 required int32 status: i32,
        3 optional uint32 server_version: Option<u32>,
        4 optional string class: Option<String>,
        5 optional string message: Option<String>,
        6 optional int32 code: Option<i32>,
        7 required bytes client_id: Bytes,
        8 required sint32 retry_count: i32,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    Success = 0,
    Error = 1,
    /// The server closes the connection after this reply.
    Fatal = 2,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ErrorCode {
    Application = 1,
    NoSuchMethod = 2,
    NoSuchProtocol = 3,
    ProtocolVersion = 6,
    InvalidHeader = 12,
    Unreadable = 13,
    IpcVersion = 14,
    Unauthorized = 15,
}

impl ErrorCode {
    pub(crate) fn status(self) -> Status {
        if self as i32 >= Self::InvalidHeader as i32 { Status::Fatal } else { Status::Error }
    }
}

/// Encodes a frame: its length, then `header` and each of `bodies` with a varint length prefix.
pub(crate) fn encode_frame(header: &impl Message, bodies: &[&[u8]]) -> Vec<u8> {
    let mut frame = vec![0; 4];
    frame.extend(header.encode_length_delimited_to_vec());
    for body in bodies {
        prost::encoding::encode_varint(body.len() as u64, &mut frame);
        frame.extend_from_slice(body);
    }
    let length = (frame.len() - 4) as u32;
    frame[..4].copy_from_slice(&length.to_be_bytes());
    frame
}
