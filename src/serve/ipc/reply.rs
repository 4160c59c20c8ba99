//! Encodes the replies to calls, and the errors that reject a connection.

use bytes::{BufMut, Bytes};

use super::call::{Failure, Response, Rpc};
use crate::hadoop::{Error, class};
use crate::protocol::ipc::{self, ErrorCode, RequestHeader, ResponseHeader, Status, call_id};

const HTTP_HINT: &str = "HTTP/1.1 404 Not Found\r\nContent-type: text/plain\r\n\r\n\
    It looks like you are making an HTTP request to a Hadoop IPC port. \
    This is not the correct port for the web interface on this daemon.\r\n";

/// Bytes to send to the client.
pub(super) struct Reply {
    pub(super) bytes: Vec<u8>,
    pub(super) closes_connection: bool,
}

/// The call that a reply is for.
pub(super) struct ReplyTarget {
    call_id: i32,
    client_id: Bytes,
    retry_count: Option<i32>,
}

impl ReplyTarget {
    pub(super) fn from_header(header: &RequestHeader) -> Self {
        let RequestHeader { call_id, retry_count, .. } = *header;
        Self { call_id, client_id: header.client_id.clone(), retry_count }
    }

    pub(super) fn from_call_id(call_id: i32) -> Self {
        Self { call_id, client_id: Bytes::new(), retry_count: None }
    }

    pub(super) fn encode_response(self, rpc: &Rpc, response: Response) -> Reply {
        let (code, error) = match response {
            Ok(body) => return self.encode_success(&body),
            Err(Failure::Closed) => return Reply::close(),
            Err(Failure::Thrown(error)) => (ErrorCode::Application, error),
            Err(Failure::Unauthorized(error)) => (ErrorCode::Unauthorized, error),
            Err(Failure::UnknownMethod) => {
                let Rpc { method, protocol, .. } = rpc;
                let message = format!("Unknown method {method} called on {protocol} protocol.");
                (ErrorCode::NoSuchMethod, Error::new(class::NO_SUCH_METHOD, message))
            }
            Err(Failure::UnknownProtocol) => {
                let message = format!("Unknown protocol: {}", rpc.protocol);
                (ErrorCode::NoSuchProtocol, Error::new(class::NO_SUCH_PROTOCOL, message))
            }
        };
        self.encode_error(code, &error)
    }

    pub(super) fn encode_success(self, body: &[u8]) -> Reply {
        Reply {
            bytes: ipc::encode_frame(&self.into_header(Status::Success), &[body]),
            closes_connection: false,
        }
    }

    pub(super) fn encode_error(self, code: ErrorCode, error: &Error) -> Reply {
        // Hadoop sends a stack trace, from which the client reads the causes.
        let causes = error.cause().map(|cause| format!("\nCaused by: {cause:#}"));
        let header = ResponseHeader {
            class: Some(error.class().to_owned()),
            message: Some(error.message().to_owned() + &causes.unwrap_or_default()),
            code: Some(code as i32),
            ..self.into_header(code.status())
        };
        Reply {
            bytes: ipc::encode_frame(&header, &[]),
            closes_connection: code.status() == Status::Fatal,
        }
    }

    pub(super) fn reject_header(self, message: impl Into<String>) -> Reply {
        self.encode_error(ErrorCode::InvalidHeader, &Error::new(class::FATAL_RPC, message))
    }

    pub(super) fn reject_body(self, message: String) -> Reply {
        self.encode_error(ErrorCode::Unreadable, &Error::new(class::FATAL_RPC, message))
    }

    fn into_header(self, status: Status) -> ResponseHeader {
        ResponseHeader {
            call_id: self.call_id.cast_unsigned(),
            status: status as i32,
            server_version: Some(ipc::VERSION.into()),
            client_id: self.client_id,
            retry_count: self.retry_count.unwrap_or(ipc::NO_RETRY_COUNT),
            ..ResponseHeader::default()
        }
    }
}

impl Reply {
    pub(super) fn close() -> Self {
        Self { bytes: Vec::new(), closes_connection: true }
    }

    pub(super) fn http_hint() -> Self {
        Self { bytes: HTTP_HINT.into(), closes_connection: true }
    }

    /// Rejects a client of IPC `version`, in the format of that version.
    pub(super) fn version_mismatch(version: i8) -> Self {
        let message = format!(
            "Server IPC version {} cannot communicate with client version {version}",
            ipc::VERSION
        );
        let mut bytes = match version {
            9.. => {
                let error = Error::new(class::VERSION_MISMATCH, message);
                return ReplyTarget::from_call_id(call_id::UNKNOWN)
                    .encode_error(ErrorCode::IpcVersion, &error);
            }
            // The call id -1, then the status -1 (fatal).
            3.. => vec![0xff; 8],
            _ => return Self::close(),
        };
        for text in [class::VERSION_MISMATCH, &message] {
            bytes.put_u32(text.len() as u32);
            bytes.put_slice(text.as_bytes());
        }
        Self { bytes, closes_connection: true }
    }
}
