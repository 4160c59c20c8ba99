//! The two requests that a master takes only over Hadoop IPC: to kill its job, and to fail an attempt.

use std::io;

use bytes::Bytes;
use prost::Message;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::hadoop::{Error, JobId, Result, TaskAttemptId, User, class};
use crate::protocol::ipc::{
    ConnectionContext, FINAL_PACKET, KIND_PROTOBUF, MethodHeader, PROTOCOL_VERSION, RequestHeader,
    ResponseHeader, Status, UserInformation, VERSION, call_id, encode_frame,
};
use crate::protocol::mapreduce::{self, MASTER_PROTOCOL};
use crate::protocol::yarn::One;
use crate::remote::http::CONNECT_TIMEOUT;
use crate::remote::response::{PROTOCOL_ERROR, strip_stack_trace};

/// The connection header: the IPC version, the default service class, and no SASL.
const PREAMBLE: &[u8] = &[b'h', b'r', b'p', b'c', VERSION, 0, 0];

/// Only a server's retry cache reads it, and a master has none.
const CLIENT_ID: &[u8; 16] = b"mrsim-job-client";

const MAX_REPLY_BYTES: u32 = 1 << 20;

pub(super) async fn kill_job(master: &str, user: &User, id: JobId) -> Result<()> {
    check_yarn_job(id)?;
    call(master, user, "killJob", &One(mapreduce::JobId::from(id))).await
}

pub(super) async fn fail_attempt(master: &str, user: &User, id: TaskAttemptId) -> Result<()> {
    check_yarn_job(id.task.job)?;
    call(master, user, "failTaskAttempt", &One(mapreduce::TaskAttemptId::from(id))).await
}

fn check_yarn_job(id: JobId) -> Result<()> {
    let error = || Error::illegal_argument(format!("{id} is not a YARN job"));
    id.application().map(drop).ok_or_else(error)
}

async fn call(master: &str, user: &User, method: &str, request: &impl Message) -> Result<()> {
    let to_error = |class, error: io::Error| {
        Error::new(class, format!("{method} failed at the master's RPC address {master}: {error}"))
    };
    let connecting = tokio::time::timeout(CONNECT_TIMEOUT, TcpStream::connect(master));
    let connected = connecting.await.map_err(io::Error::from).and_then(|stream| stream);
    let stream = connected.map_err(|error| to_error(class::CONNECT, error))?;
    let reply = exchange(stream, &encode_call(user, method, request)).await;
    let header = ResponseHeader::decode_length_delimited(
        &*reply.map_err(|error| to_error(class::IO, error))?,
    )
    .map_err(|error| to_error(PROTOCOL_ERROR, error.into()))?;
    if header.status == Status::Success as i32 {
        return Ok(());
    }
    let message = strip_stack_trace(header.message());
    Err(Error::new(header.class.as_deref().unwrap_or(class::IO), message))
}

/// Encodes all that the client sends on a connection with one call.
fn encode_call(user: &User, method: &str, request: &impl Message) -> Vec<u8> {
    let user = UserInformation {
        effective: Some(user.name.to_string()),
        real: user.real_user.as_deref().map(String::from),
    };
    let context = ConnectionContext { user: Some(user), protocol: Some(MASTER_PROTOCOL.into()) };
    let method = MethodHeader {
        method: method.into(),
        protocol: MASTER_PROTOCOL.into(),
        version: PROTOCOL_VERSION,
    };
    let header = |call_id| RequestHeader {
        kind: Some(KIND_PROTOBUF),
        operation: Some(FINAL_PACKET),
        call_id,
        client_id: Bytes::from_static(CLIENT_ID),
        retry_count: None,
    };
    let context = encode_frame(&header(call_id::CONTEXT), &[&context.encode_to_vec()]);
    let call = encode_frame(&header(0), &[&method.encode_to_vec(), &request.encode_to_vec()]);
    [PREAMBLE, &context, &call].concat()
}

async fn exchange(mut stream: TcpStream, request: &[u8]) -> io::Result<Vec<u8>> {
    stream.write_all(request).await?;
    let length = stream.read_u32().await?;
    if length > MAX_REPLY_BYTES {
        return Err(io::Error::other("the reply is not Hadoop IPC"));
    }
    let mut reply = vec![0; length as usize];
    stream.read_exact(&mut reply).await?;
    Ok(reply)
}
