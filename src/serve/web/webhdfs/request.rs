//! A WebHDFS request whose user and path are known.

use axum::http::request::Parts;

use super::params::Params;
use crate::hadoop::Path;
use crate::serve::hdfs::session::Session;

pub(super) const PREFIX: &str = "/webhdfs/v1";

pub(super) struct WebRequest<'a> {
    pub(super) session: Session<'a>,
    pub(super) head: &'a Parts,
    pub(super) path: Path,
    pub(super) params: Params,
}
