//! The state machine of one connection. It does no I/O.

use std::sync::Arc;

use bytes::Bytes;
use prost::Message;

use super::call::Rpc;
use super::reply::{Reply, ReplyTarget};
use crate::hadoop::{Error, User, class};
use crate::protocol::ipc::{
    self, ErrorCode, MethodHeader, PROTOCOL_VERSION, RequestHeader, Sasl, call_id,
};

/// The state of a connection.
pub(super) enum Session {
    /// The client requested SASL, and the server has not yet offered simple authentication.
    Negotiating,
    /// The client has not yet sent the connection context, which names its user.
    AwaitingContext,
    Open(Arc<User>),
}

/// The action that a frame requires.
pub(super) enum Step {
    Continue,
    Send(Reply),
    Call(ReplyTarget, Rpc),
}

impl Session {
    /// Reads the bytes that open a connection.
    pub(super) fn open(preamble: [u8; 7]) -> Result<Self, Reply> {
        match preamble {
            [b'h', b'r', b'p', b'c', ipc::VERSION, _, auth] => {
                match i32::from(auth.cast_signed()) {
                    0 => Ok(Self::AwaitingContext),
                    call_id::SASL => Ok(Self::Negotiating),
                    other => {
                        let error =
                            Error::new(class::IPC, format!("Unknown auth protocol:{other}"));
                        Err(ReplyTarget::from_call_id(call_id::UNKNOWN)
                            .encode_error(ErrorCode::Unauthorized, &error))
                    }
                }
            }
            [b'G', b'E', b'T', b' ', ..] => Err(Reply::http_hint()),
            [.., version, _, _] => Err(Reply::version_mismatch(version.cast_signed())),
        }
    }

    /// Reads one frame, without its length.
    pub(super) fn receive(&mut self, frame: Bytes) -> Step {
        self.decode_frame(frame).unwrap_or_else(Step::Send)
    }

    fn decode_frame(&mut self, mut frame: Bytes) -> Result<Step, Reply> {
        let header: RequestHeader = decode_next(&mut frame, call_id::UNKNOWN)?;
        let (id, target) = (header.call_id, ReplyTarget::from_header(&header));
        if let Some(message) = header.get_error_message() {
            return Err(target.reject_header(message));
        }
        let message = match (id, &*self) {
            (call_id::PING, _) => return Ok(Step::Continue),
            (call_id::SASL, Self::Negotiating) => {
                return self.negotiate_sasl(&decode_next(&mut frame, id)?, target);
            }
            (call_id::CONTEXT, Self::AwaitingContext) => {
                return self.accept_context(decode_next(&mut frame, id)?, target);
            }
            (0.., Self::Open(user)) => return decode_call(user, header, frame, target),
            (call_id::SASL, _) => "SASL protocol not requested by client".into(),
            (call_id::CONTEXT, Self::Open(_)) => "Connection context already processed".into(),
            (call_id::CONTEXT, _) => "Connection header sent during SASL negotiation".into(),
            (0.., _) => "Connection context not established".into(),
            _ => format!("Unknown out of band call #{id}"),
        };
        Err(target.reject_header(message))
    }

    /// Success without a challenge tells the client to fall back to simple auth, if it may.
    fn negotiate_sasl(&mut self, message: &Sasl, target: ReplyTarget) -> Result<Step, Reply> {
        if message.state != ipc::SASL_NEGOTIATE {
            let text = "SASL authentication is not enabled.  Available:[SIMPLE]";
            return Err(target
                .encode_error(ErrorCode::Unauthorized, &Error::new(class::ACCESS_CONTROL, text)));
        }
        *self = Self::AwaitingContext;
        Ok(Step::Send(target.encode_success(&Sasl { state: ipc::SASL_SUCCESS }.encode_to_vec())))
    }

    fn accept_context(
        &mut self,
        context: ipc::ConnectionContext,
        target: ReplyTarget,
    ) -> Result<Step, Reply> {
        let names = context.user.unwrap_or_default();
        let Some(name) = names.effective.as_deref().and_then(get_short_name) else {
            let error = Error::new(class::ACCESS_CONTROL, "The connection context names no user");
            return Err(target.encode_error(ErrorCode::Unauthorized, &error));
        };
        let real_user = names.real.as_deref().and_then(get_short_name).map(Into::into);
        *self = Self::Open(Arc::new(User { real_user, ..User::new(name) }));
        Ok(Step::Continue)
    }
}

impl RequestHeader {
    fn get_error_message(&self) -> Option<String> {
        match (self.operation, self.kind) {
            (None, _) => Some(" IPC Server: No rpc op in rpcRequestHeader".into()),
            (Some(ipc::FINAL_PACKET), Some(_)) => None,
            (Some(ipc::FINAL_PACKET), None) => {
                Some(" IPC Server: No rpc kind in rpcRequestHeader".into())
            }
            (Some(other), _) => {
                Some(format!("IPC Server does not implement rpc header operation{other}"))
            }
        }
    }
}

fn decode_call(
    user: &Arc<User>,
    header: RequestHeader,
    mut body: Bytes,
    target: ReplyTarget,
) -> Result<Step, Reply> {
    let RequestHeader { kind, call_id, client_id, .. } = header;
    if let Some(kind) = kind.filter(|kind| *kind != ipc::KIND_PROTOBUF) {
        return Err(target.reject_header(format!("Unknown rpc kind in rpc header{kind}")));
    }
    let MethodHeader { method, protocol, version } = decode_next(&mut body, call_id)?;
    if version != PROTOCOL_VERSION {
        let message = format!(
            "Protocol {protocol} version mismatch. (client = {version}, server = {PROTOCOL_VERSION})"
        );
        let error = Error::new(class::VERSION_MISMATCH, message);
        return Err(target.encode_error(ErrorCode::ProtocolVersion, &error));
    }
    Ok(Step::Call(target, Rpc { user: user.clone(), client_id, call_id, protocol, method, body }))
}

/// Decodes and consumes the next message in the `frame` of call `id`.
fn decode_next<M: Message + Default>(frame: &mut Bytes, id: i32) -> Result<M, Reply> {
    M::decode_length_delimited(frame).map_err(|error| {
        ReplyTarget::from_call_id(id)
            .reject_body(format!("IPC server unable to read call parameters: {error}"))
    })
}

/// Returns `alice` for `alice/host@REALM`.
fn get_short_name(principal: &str) -> Option<&str> {
    principal.split(['/', '@']).next().filter(|name| !name.is_empty())
}
