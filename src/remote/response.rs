//! Converts an HTTP response to a value or to Hadoop's error.

use std::error::Error as StdError;
use std::io::{self, ErrorKind};

use bytes::Bytes;
use reqwest::header::{LOCATION, REFRESH, WWW_AUTHENTICATE};
use reqwest::{StatusCode, Url};
use serde_json::Value;

use super::json::Json;
use super::tls::HANDSHAKE;
use crate::hadoop::{Error, Result, class};

/// The error class for a response that does not conform to Hadoop's API.
pub(super) const PROTOCOL_ERROR: &str = "java.net.ProtocolException";

/// YARN's class for an unknown application, job or task. Status 404 alone is ambiguous, because
/// YARN uses it for every `IOException`.
pub(super) const NOT_FOUND: &str = "org.apache.hadoop.yarn.webapp.NotFoundException";

/// Classes of permanent refusals that [`class`] does not list.
const PERMANENT_CLASSES: [&str; 7] = [
    "org.apache.hadoop.fs.InvalidRequestException",
    "org.apache.hadoop.fs.UnresolvedLinkException",
    "org.apache.hadoop.hdfs.protocol.QuotaByStorageTypeExceededException",
    "org.apache.hadoop.hdfs.protocol.QuotaExceededException",
    "org.apache.hadoop.hdfs.protocol.SnapshotAccessControlException",
    "org.apache.hadoop.hdfs.protocol.SnapshotException",
    "org.apache.hadoop.yarn.webapp.ForbiddenException",
];

/// A NameNode reports these permanent refusals as plain `IOException`s, so only their text
/// distinguishes them from transient failures.
const PERMANENT_MESSAGES: [&str; 6] = [
    "Requested replication factor of ",
    "Specified block size ",
    ": Pathname too long.",
    "Exceeded the configured number of objects ",
    "File has reached the limit on maximum number of blocks ",
    "No KeyProvider is configured",
];

const MAX_BYTES: usize = 128 << 20;
const EXCERPT_CHARS: usize = 200;

/// How the body from a standby ResourceManager starts, with any status.
const STANDBY_TEXTS: [&str; 3] =
    ["This is standby RM", "Can not find any active RM", "There is no active RM"];

/// A response whose body is still to be read.
pub(super) struct Response {
    /// The method and the URL.
    request_line: String,
    inner: reqwest::Response,
}

impl Response {
    pub(super) fn new(request_line: String, inner: reqwest::Response) -> Self {
        Self { request_line, inner }
    }

    pub(super) fn status(&self) -> StatusCode {
        self.inner.status()
    }

    pub(super) fn url(&self) -> &Url {
        self.inner.url()
    }

    /// The redirect target, if this is a redirect.
    pub(super) fn get_redirect(&self) -> Result<Option<Url>> {
        let location = self.inner.headers().get(LOCATION);
        let Some(location) = location.filter(|_| self.status().is_redirection()) else {
            return Ok(None);
        };
        let location = String::from_utf8_lossy(location.as_bytes());
        match self.url().join(&location) {
            Ok(to) if to.scheme() == "https" || to.scheme() == self.url().scheme() => Ok(Some(to)),
            Ok(to) if to.scheme() == "http" => Err(Error::new(
                class::SECURITY,
                format!("{} is redirected to {to}, which is not HTTPS", self.request_line),
            )),
            _ => Err(self.new_protocol_error(&format!("a redirect to {location:?}"))),
        }
    }

    /// Parses the JSON body with `read`, which returns `None` for an unexpected shape.
    pub(super) async fn read<T>(mut self, read: impl FnOnce(Json<'_>) -> Option<T>) -> Result<T> {
        let body = self.read_successful_body().await?;
        let value = serde_json::from_slice::<Value>(&body).ok();
        let parsed = value.as_ref().and_then(|value| read(Json(value)));
        parsed.ok_or_else(|| self.new_protocol_error(&format_excerpt(&body)))
    }

    /// Checks that the status is a success and the body is empty.
    pub(super) async fn expect_empty(mut self) -> Result<()> {
        let body = self.read_successful_body().await?;
        if body.trim_ascii().is_empty() {
            Ok(())
        } else {
            Err(self.new_protocol_error(&format_excerpt(&body)))
        }
    }

    /// Returns the server's error unless the status is a success.
    pub(super) async fn check_status(mut self) -> Result<Self> {
        if !self.status().is_success() {
            self.read_successful_body().await?;
        }
        Ok(self)
    }

    pub(super) async fn read_chunk(&mut self) -> Result<Option<Bytes>> {
        let chunk = self.inner.chunk().await;
        chunk.map_err(|cause| convert_transport_error(&self.request_line, &cause))
    }

    pub(super) fn new_protocol_error(&self, description: &str) -> Error {
        let (request_line, status) = (&self.request_line, self.status());
        let message = format!(
            "The response to {request_line} is not that of Hadoop's API: {status}, {description}"
        );
        Error::new(PROTOCOL_ERROR, message)
    }

    async fn read_successful_body(&mut self) -> Result<Vec<u8>> {
        let mut challenges = self.inner.headers().get_all(WWW_AUTHENTICATE).iter();
        if self.status() == StatusCode::UNAUTHORIZED
            && challenges.any(|it| it.as_bytes().to_ascii_lowercase().starts_with(b"negotiate"))
        {
            let server = self.url().origin().ascii_serialization();
            return Err(new_kerberos_error(&format!("{server} responds with 401 Negotiate")));
        }
        let mut body = Vec::new();
        while let Some(chunk) = self.read_chunk().await? {
            if body.len() + chunk.len() > MAX_BYTES {
                let size = format!("over {} MiB", MAX_BYTES >> 20);
                return Err(self.new_protocol_error(&size).definite());
            }
            body.extend_from_slice(&chunk);
        }
        let is_standby = self.status().is_redirection()
            && self.inner.headers().contains_key(REFRESH)
            || STANDBY_TEXTS.iter().any(|text| body.starts_with(text.as_bytes()));
        if is_standby {
            let message = format!("{}: {}", self.request_line, format_excerpt(&body));
            return Err(Error::new(class::STANDBY, message));
        }
        if self.status().is_success() { Ok(body) } else { Err(self.parse_error(&body)) }
    }

    fn parse_error(&self, body: &[u8]) -> Error {
        let status = self.status();
        if let Some(exception) = parse_remote_exception(body) {
            let is_refused = matches!(status.as_u16(), 400 | 401) || is_permanent(&exception);
            return if is_refused && !exception.is(class::STANDBY) {
                exception.definite()
            } else {
                exception
            };
        }
        let message = format!("{} failed: {status}, {}", self.request_line, format_excerpt(body));
        match status.as_u16() {
            401 | 403 => Error::new(class::ACCESS_CONTROL, message),
            408 | 429 | 500.. => Error::io(message),
            ..=399 | 404 => self.new_protocol_error(&format_excerpt(body)),
            _ => Error::io(message).definite(),
        }
    }
}

fn is_permanent(error: &Error) -> bool {
    PERMANENT_CLASSES.contains(&error.class())
        || error.is(class::IO) && PERMANENT_MESSAGES.iter().any(|text| error.mentions(text))
}

fn parse_remote_exception(body: &[u8]) -> Option<Error> {
    let value = serde_json::from_slice::<Value>(body).ok()?;
    let exception = Json(&value).get("RemoteException");
    let (class, message) =
        (exception.get("javaClassName").text()?, exception.get("message").text_or_empty());
    // A standby NameNode that cannot authenticate the caller wraps its `StandbyException`.
    let is_standby = class.ends_with(".ObserverRetryOnActiveException")
        || class == class::SECURITY && message.contains("StandbyException");
    Some(Error::new(if is_standby { class::STANDBY } else { &class }, strip_stack_trace(&message)))
}

pub(super) fn strip_stack_trace(message: &str) -> &str {
    message.split("\n\tat ").next().unwrap_or_default()
}

/// The start of a body on one line, or a page's title.
fn format_excerpt(body: &[u8]) -> String {
    let text = String::from_utf8_lossy(&body[..body.len().min(16 << 10)]);
    let title = text.split_once("<title>").and_then(|(_, rest)| rest.split_once("</title>"));
    let words = Vec::from_iter(title.map_or(&*text, |(title, _)| title).split_whitespace());
    let start: String = words.join(" ").chars().take(EXCERPT_CHARS).collect();
    match title {
        Some(_) => format!("an HTML page titled {start:?}"),
        None if start.is_empty() => "an empty body".into(),
        None => format!("{start:?}"),
    }
}

pub(super) fn new_kerberos_error(evidence: &str) -> Error {
    let message = format!(
        "The cluster needs Kerberos ({evidence}), and mrsim has only simple authentication. Use \
         Hadoop's own client for it"
    );
    Error::new(class::UNSUPPORTED, message)
}

/// A `ConnectException` means that the request was never sent.
pub(super) fn convert_transport_error(request_line: &str, cause: &reqwest::Error) -> Error {
    // `source` skips what an `io::Error` wraps.
    let causes = std::iter::successors(Some(cause as &(dyn StdError + 'static)), |it| {
        match it.downcast_ref::<io::Error>().and_then(io::Error::get_ref) {
            Some(inner) => Some(inner as _),
            None => (*it).source(),
        }
    });
    let root = causes.last().unwrap_or(cause);
    let message = format!("{request_line} failed: {root}");
    let is_truncated = root.downcast_ref::<io::Error>().is_some_and(|it| {
        matches!(it.kind(), ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset)
    });
    match root.downcast_ref::<rustls::Error>() {
        Some(rustls::Error::InvalidCertificate(_)) => {
            let advice = "It must name the host, and be signed by an authority that is trusted";
            Error::new(HANDSHAKE, format!("{message}. {advice}")).definite()
        }
        Some(_) if cause.is_connect() => Error::new(HANDSHAKE, message).definite(),
        _ if cause.is_connect() => Error::new(class::CONNECT, message),
        _ if root.downcast_ref().is_some_and(hyper::Error::is_parse) => {
            let advice = "The response is not HTTP; the port may be for HTTPS or RPC";
            Error::new(PROTOCOL_ERROR, format!("{message}. {advice}"))
        }
        _ if is_truncated => Error::new(class::EOF, message),
        _ => Error::io(message),
    }
}
