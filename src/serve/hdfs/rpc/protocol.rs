//! The receiver type of the RPC methods.

use crate::serve::hdfs::session::Session;
use crate::serve::ipc::Failure;

pub(super) type Reply<T> = Result<T, Failure>;

/// Implements the RPC methods for one call. Each decodes a request and encodes the reply.
pub(super) struct Protocol<'a>(pub(super) Session<'a>);
