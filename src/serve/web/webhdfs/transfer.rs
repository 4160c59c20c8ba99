//! The operations that take two steps: the NameNode redirects, and a DataNode moves the data.

use std::convert::Infallible;

use axum::body::{Body, BodyDataStream};
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE, EXPECT, HOST, LOCATION};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::json;

use super::json::respond_with;
use super::params::invalid_parameter;
use super::request::{PREFIX, WebRequest};
use crate::cluster::hdfs::operations as ops;
use crate::hadoop::{Error, NewFile, Path, Result};
use crate::serve::hdfs::checksum::compute_file_checksum;
use crate::serve::hdfs::session::Session;
use crate::serve::{RequestError, RequestResult};
use crate::trace::Call;

/// The parameter that marks a request as the second step.
const NAMENODE: &str = "namenoderpcaddress";
const OCTET_STREAM: &str = "application/octet-stream";
/// A request body is stored in chunks of this size, regardless of its framing.
const CHUNK_SIZE: usize = 1 << 16;
const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

/// The body of a request.
pub(super) struct Upload {
    frames: BodyDataStream,
    /// Received bytes that have not been consumed.
    buffered: Bytes,
    /// False while the client waits for `100 Continue`, which the first read sends.
    is_sending: bool,
}

impl Upload {
    pub(super) fn new(body: Body, headers: &HeaderMap) -> Self {
        let is_sending = !headers.contains_key(EXPECT);
        Self { frames: body.into_data_stream(), buffered: Bytes::new(), is_sending }
    }

    /// Fills `chunk`, unless the body ends first.
    async fn fill_chunk(&mut self, chunk: &mut Vec<u8>) -> Result<()> {
        self.is_sending = true;
        while chunk.len() < CHUNK_SIZE {
            if self.buffered.is_empty() {
                let Some(frame) = self.frames.next().await else { break };
                self.buffered = frame
                    .map_err(|reason| Error::io(format!("The upload was interrupted: {reason}")))?;
            }
            chunk.extend_from_slice(
                &self.buffered.split_to(self.buffered.len().min(CHUNK_SIZE - chunk.len())),
            );
        }
        Ok(())
    }

    /// Reads the rest of the body, because most clients send all of it before they read a response.
    pub(super) async fn discard(mut self) {
        while self.is_sending && self.frames.next().await.is_some_and(|frame| frame.is_ok()) {}
    }
}

/// A file that is being uploaded. It is closed even if the request is cancelled.
struct OpenFile<'a> {
    writer: &'a Session<'a>,
    path: &'a Path,
    file_id: u64,
    is_open: bool,
}

impl OpenFile<'_> {
    async fn receive(mut self, upload: &mut Upload) -> RequestResult<()> {
        let copied = self.copy_body(upload).await;
        self.is_open = false;
        match self.writer.dispatch(ops::Close { path: self.path, file_id: self.file_id }).await {
            Err(RequestError::Dropped) => Err(RequestError::Dropped),
            closed => copied.map_err(RequestError::from).and(closed),
        }
    }

    async fn copy_body(&self, upload: &mut Upload) -> Result<()> {
        let mut chunk = Vec::new();
        loop {
            chunk.clear();
            let received = upload.fill_chunk(&mut chunk).await;
            self.writer.execute_untraced(ops::Write {
                path: self.path,
                file_id: self.file_id,
                data: &Bytes::copy_from_slice(&chunk),
                memory_limit: self.writer.backend.memory_limit(),
            })?;
            if chunk.len() < CHUNK_SIZE {
                return received;
            }
        }
    }
}

impl Drop for OpenFile<'_> {
    fn drop(&mut self) {
        if self.is_open {
            // The client has disconnected, so an error cannot be reported.
            let _ =
                self.writer.execute_untraced(ops::Close { path: self.path, file_id: self.file_id });
        }
    }
}

impl WebRequest<'_> {
    pub(super) async fn create(&self, upload: &mut Upload) -> RequestResult<Response> {
        let file = self.parse_new_file()?;
        if self.is_first_step() {
            return self.redirect();
        }
        let writer = self.session.with_unique_lease_holder();
        let file_id = writer.dispatch(ops::Create { path: &self.path, file }).await?.id;
        OpenFile { writer: &writer, path: &self.path, file_id, is_open: true }
            .receive(upload)
            .await?;
        let location =
            format!("{}{}", self.session.backend.addresses().hdfs_url(), escape(self.path.path()));
        Ok((StatusCode::CREATED, [(LOCATION, location)]).into_response())
    }

    fn parse_new_file(&self) -> Result<NewFile> {
        let (params, settings) = (&self.params, self.session.get_settings()?);
        let known =
            ["OVERWRITE", "APPEND", "CREATE", "SYNC_BLOCK", "LAZY_PERSIST", "NO_LOCAL_WRITE"];
        let [overwrite, append, ..] = params.get_flags("createflag", known)?;
        if append {
            return Err(invalid_parameter("createflag", "use op=APPEND to append"));
        }
        Ok(NewFile {
            mode: params.get_permission(0o644)?,
            overwrite: params.get_flag("overwrite", false)? || overwrite,
            replication: params.get_replication()?.unwrap_or(settings.replication),
            block_size: params.get_block_size()?.unwrap_or(settings.block_size),
            create_parent: params.get_flag("createparent", true)?,
        })
    }

    pub(super) async fn append(&self, upload: &mut Upload) -> RequestResult<Response> {
        if self.is_first_step() {
            return self.redirect_to_file(Call::FsAppend, 0).await;
        }
        let writer = self.session.with_unique_lease_holder();
        let operation = ops::Append { path: &self.path, new_block: false };
        let file_id = writer.dispatch(operation).await?.inode.id;
        OpenFile { writer: &writer, path: &self.path, file_id, is_open: true }
            .receive(upload)
            .await?;
        Ok(().into_response())
    }

    pub(super) async fn open(&self) -> RequestResult<Response> {
        let (offset, length) = self.params.get_range()?;
        if self.is_first_step() {
            return self.redirect_to_file(Call::FsOpen, offset).await;
        }
        let ops::FileData { chunks, length } =
            self.session.dispatch(ops::ReadRange { path: &self.path, offset, length }).await?;
        let body = Body::from_stream(stream::iter(chunks.map(Ok::<_, Infallible>)));
        let headers = [(CONTENT_TYPE, OCTET_STREAM.into()), (CONTENT_LENGTH, length.to_string())];
        Ok((headers, body).into_response())
    }

    pub(super) async fn get_checksum(&self) -> RequestResult<Response> {
        if self.is_first_step() {
            return self.redirect_to_file(Call::FsBlockLocations, 0).await;
        }
        let blocks = self.session.dispatch(ops::ReadAllBlocks { path: &self.path }).await?;
        let (algorithm, bytes) = compute_file_checksum(blocks).await;
        // Hadoop sends its whole buffer, whose size is a power of two.
        let digits = format!("{:0<1$}", hex::encode(&bytes), 2 * bytes.len().next_power_of_two());
        let checksum = json!({ "algorithm": algorithm, "bytes": digits, "length": bytes.len() });
        Ok(respond_with("FileChecksum", checksum))
    }

    fn is_first_step(&self) -> bool {
        self.params.get_text(NAMENODE).is_none()
    }

    /// Both steps count as one `call`, so this first step is traced only if it fails.
    async fn redirect_to_file(&self, call: Call, offset: u64) -> RequestResult<Response> {
        let operation = ops::ChooseDatanode { path: &self.path, offset };
        if self.session.execute_untraced(operation).is_err() {
            self.session.dispatch_as(call, operation).await?;
        }
        self.redirect()
    }

    /// Redirects to the request's `Host`, so that port forwarding works.
    fn redirect(&self) -> RequestResult<Response> {
        let addresses = self.session.backend.addresses();
        let host = self.head.headers.get(HOST).and_then(|host| host.to_str().ok());
        let host = host.map_or_else(|| addresses.webhdfs.to_string(), Into::into);
        let (path, op, namenode) = (escape(self.path.path()), &self.params.op, addresses.namenode);
        let mut url = format!("http://{host}{PREFIX}{path}?op={op}&{NAMENODE}={namenode}");
        let login = self.params.query.login();
        let is_forwarded = |(name, _): &(&str, &str)| {
            !["op", "noredirect", "user.name"]
                .iter()
                .any(|excluded| excluded.eq_ignore_ascii_case(name))
        };
        let forwarded = self.params.query.pairs().filter(is_forwarded);
        for (name, value) in
            login.as_deref().map(|name| ("user.name", name)).into_iter().chain(forwarded)
        {
            url += &format!("&{}={}", escape(name), escape(value));
        }
        Ok(if self.params.get_flag("noredirect", false)? {
            respond_with("Location", url)
        } else {
            let headers = [(LOCATION, url), (CONTENT_TYPE, OCTET_STREAM.into())];
            (StatusCode::TEMPORARY_REDIRECT, headers).into_response()
        })
    }
}

fn escape(text: &str) -> impl std::fmt::Display {
    utf8_percent_encode(text, ESCAPED)
}
