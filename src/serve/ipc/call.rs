//! A decoded call, its possible results, and the trait of its handler.

use std::sync::Arc;

use bytes::Bytes;
use prost::Message;

use crate::hadoop::{Error, User, class};
use crate::serve::Answer;

/// Handles the calls of one connection.
pub(crate) trait Handler: Send + Sync + 'static {
    fn handle(&self, rpc: &Rpc) -> impl Future<Output = Response> + Send;
}

/// A received call.
#[derive(Debug)]
pub(crate) struct Rpc {
    /// The user that the connection context names.
    pub(crate) user: Arc<User>,
    /// With `call_id`, identifies a call across retries.
    pub(crate) client_id: Bytes,
    pub(crate) call_id: i32,
    pub(crate) protocol: String,
    pub(crate) method: String,
    pub(super) body: Bytes,
}

/// Why a call fails.
#[derive(Clone, Debug)]
pub(crate) enum Failure {
    /// The client rethrows this error. The connection stays usable.
    Thrown(Error),
    /// The server closes the connection.
    Closed,
    /// The protocol has no such method.
    UnknownMethod,
    /// The port serves no such protocol.
    UnknownProtocol,
    /// The connection's user is not authorized. The server sends this error and closes it.
    Unauthorized(Error),
}

/// A server that is down closes a connection that it has accepted.
impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        if error.is(class::CONNECT) { Self::Closed } else { Self::Thrown(error) }
    }
}

impl<T> From<Answer<T>> for Result<T, Failure> {
    fn from(answer: Answer<T>) -> Self {
        match answer {
            Answer::Reply(result) => Ok(result?),
            Answer::Drop => Err(Failure::Closed),
        }
    }
}

/// The encoded response to a call.
pub(crate) type Response = Result<Vec<u8>, Failure>;

impl Rpc {
    /// Fails unless the call is on `protocol`.
    pub(crate) fn expect_protocol(&self, protocol: &str) -> Result<(), Failure> {
        if self.protocol == protocol { Ok(()) } else { Err(Failure::UnknownProtocol) }
    }

    /// Decodes the request.
    pub(crate) fn request<M: Message + Default>(&self) -> Result<M, Failure> {
        M::decode_length_delimited(self.body.clone())
            .map_err(|error| Error::new(class::INVALID_PROTOBUF, error.to_string()).into())
    }
}

/// Declares the methods of a protocol, and evaluates to the [`Response`] to `rpc`.
///
/// Each is `async fn name(&self, request: Request) -> Result<Response, Failure>` on `server`,
/// with prost messages; `()` is the empty one.
///
/// ```text
/// methods!(rpc, server, {
///     "getFileInfo" => file_info,
///     "rename" | "rename2" => rename,
/// })
/// ```
macro_rules! methods {
    ($rpc:expr, $server:expr, { $($name:pat => $method:ident),* $(,)? }) => {
        match $rpc.method.as_str() {
            $($name => {
                let response = $server.$method($rpc.request()?).await?;
                Ok(prost::Message::encode_to_vec(&response))
            })*
            _ => Err($crate::serve::ipc::Failure::UnknownMethod),
        }
    };
}
pub(crate) use methods;
