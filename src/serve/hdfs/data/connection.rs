//! A DataTransfer connection, and the reasons for closing it.

use std::io::{self, ErrorKind};

use tokio::io::BufReader;

use crate::cluster::hdfs::namespace::BlockId;
use crate::hadoop::{Error, Path, Result};
use crate::protocol::hdfs::transfer::{Response, status};
use crate::serve::RequestError;
use crate::serve::hdfs::session::Session;

pub(super) struct Connection<'a, S> {
    pub(super) stream: BufReader<S>,
    pub(super) session: Session<'a>,
}

/// The path of the file that `block` belongs to, which fault rules and the trace use.
pub(super) fn find_block_path(session: &Session<'_>, block: BlockId) -> Result<Path> {
    Ok(session.inspect(|namespace| namespace.find_file_of_block(block))?.path.without_scheme())
}

#[derive(Debug)]
pub(super) enum Disconnect {
    /// Send this response first.
    WithResponse(Box<Response>),
    WithoutResponse,
}

impl Disconnect {
    pub(super) fn with_error(status: i32, message: String) -> Self {
        Self::WithResponse(Box::new(Response {
            status,
            message: Some(message),
            ..Default::default()
        }))
    }
}

impl From<Error> for Disconnect {
    fn from(error: Error) -> Self {
        Self::with_error(status::ERROR, error.to_string())
    }
}

impl From<RequestError> for Disconnect {
    fn from(failed: RequestError) -> Self {
        match failed {
            RequestError::Thrown(error) => error.into(),
            RequestError::Dropped => Self::WithoutResponse,
        }
    }
}

impl From<io::Error> for Disconnect {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            ErrorKind::InvalidData => Error::io(error.to_string()).into(),
            _ => Self::WithoutResponse,
        }
    }
}
