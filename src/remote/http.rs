//! Sends requests as one user, and follows redirects. Nothing is retried here.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE, HeaderName};
use reqwest::{Body, Client, Method, RequestBuilder, Url, redirect};
use serde_json::Value;

use super::response::{Response, convert_transport_error};
use super::tls::{self, Certificates};
use crate::hadoop::{Content, Error, Result, User, class};

/// The default name of the header that a server with CSRF protection requires.
pub(super) const CSRF_HEADER: &str = "X-XSRF-Header";

/// Shorter than the call timeout, so that there is time to fail over to another server.
pub(super) const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);

pub(super) const MAX_CONCURRENT_REQUESTS: usize = 8;
const MAX_REDIRECTS: usize = 5;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_').remove(b'~');

/// The HTTP and HTTPS connection pools, which all users share.
pub(super) struct ConnectionPools {
    trusted_certificates: Certificates,
    /// Separate from `secure`, so that only HTTPS loads the system's certificates.
    plain: OnceLock<Result<Client>>,
    secure: OnceLock<Result<Client>>,
}

impl ConnectionPools {
    pub(super) fn new(trusted_certificates: Certificates) -> Self {
        Self { trusted_certificates, plain: OnceLock::new(), secure: OnceLock::new() }
    }

    fn get_client(&self, url: &Url) -> Result<Client> {
        let is_secure = url.scheme() == "https";
        let build = || {
            Client::builder()
                .tls_backend_preconfigured(tls::build_client_config(
                    is_secure.then_some(&self.trusted_certificates),
                )?)
                .user_agent(concat!("mrsim/", env!("CARGO_PKG_VERSION")))
                .connect_timeout(CONNECT_TIMEOUT)
                .redirect(redirect::Policy::none())
                // Hadoop's clients ignore `http_proxy` too, and a submission holds secrets.
                .no_proxy()
                // YARN's web proxy forwards only headers whose names are in title case.
                .http1_title_case_headers()
                .build()
                .map_err(|cause| Error::io(format!("HTTP cannot be set up: {cause}")).definite())
        };
        (if is_secure { &self.secure } else { &self.plain }).get_or_init(build).clone()
    }
}

/// The path of `segments` on the server at `base`, with each segment taken literally.
pub(super) fn build_url<'a>(base: &Url, segments: impl IntoIterator<Item = &'a str>) -> Url {
    let escaped = segments.into_iter().map(|it| format!("/{}", utf8_percent_encode(it, ESCAPED)));
    let mut url = base.clone();
    url.set_path(&escaped.collect::<String>());
    url.set_query(None);
    url
}

#[derive(Clone, Copy)]
pub(super) enum RequestBody<'a> {
    Empty,
    Json(&'a Value),
    File(&'a Content),
}

pub(super) struct HttpClient {
    pools: Arc<ConnectionPools>,
    pub(super) user: User,
    csrf_header: HeaderName,
}

impl HttpClient {
    pub(super) fn new(
        pools: &Arc<ConnectionPools>,
        user: &User,
        csrf_header: &str,
    ) -> Result<Self> {
        let csrf_header = csrf_header.trim().parse().map_err(|_| {
            Error::illegal_argument(format!("rest-csrf.custom-header cannot be {csrf_header:?}"))
        })?;
        Ok(Self { pools: pools.clone(), user: user.clone(), csrf_header })
    }

    /// Sends a request, and repeats it with the same method and body at each redirect target.
    pub(super) async fn send(
        &self,
        method: &Method,
        url: Url,
        body: RequestBody<'_>,
    ) -> Result<Response> {
        self.send_while(method, url, body, |_| true).await
    }

    /// Follows only the redirects whose target `should_follow` accepts.
    pub(super) async fn send_while(
        &self,
        method: &Method,
        mut url: Url,
        body: RequestBody<'_>,
        should_follow: impl Fn(&Url) -> bool,
    ) -> Result<Response> {
        for _ in 0..=MAX_REDIRECTS {
            let response = self.send_once(method, url, body).await?;
            match response.get_redirect()? {
                Some(next) if should_follow(&next) => url = next,
                _ => return Ok(response),
            }
        }
        Err(Error::io(format!("More than {MAX_REDIRECTS} redirects; the last led to {url}")))
    }

    async fn send_once(
        &self,
        method: &Method,
        mut url: Url,
        body: RequestBody<'_>,
    ) -> Result<Response> {
        self.add_user_name_parameter(&mut url);
        let request = (self.pools.get_client(&url)?.request(method.clone(), url.clone()))
            .header(ACCEPT, "application/json, */*;q=0.1")
            .header(&self.csrf_header, "mrsim");
        let request = match body {
            RequestBody::Empty if method == Method::GET => request,
            RequestBody::Empty => request.header(CONTENT_LENGTH, 0),
            RequestBody::Json(json) => {
                request.header(CONTENT_TYPE, "application/json").body(json.to_string())
            }
            RequestBody::File(content) => attach_file(request, content).await?,
        };
        let request_line = format!("{method} {url}");
        match request.send().await {
            Ok(inner) => Ok(Response::new(request_line, inner)),
            Err(cause) => Err(convert_transport_error(&request_line, &cause)),
        }
    }

    /// Adds the parameters of simple authentication, unless a redirect target has them already.
    fn add_user_name_parameter(&self, url: &mut Url) {
        if url.query_pairs().any(|(name, _)| name == "user.name" || name == "delegation") {
            return;
        }
        let User { name, real_user, .. } = &self.user;
        let mut query = url.query_pairs_mut();
        match real_user {
            Some(real) => query.append_pair("user.name", real).append_pair("doas", name),
            None => query.append_pair("user.name", name),
        };
    }
}

async fn attach_file(request: RequestBuilder, content: &Content) -> Result<RequestBuilder> {
    let request = request.header(CONTENT_TYPE, "application/octet-stream");
    let Content::OnDisk(source) = content else { return Ok(request.body(content.to_bytes()?)) };
    let name = source.path().display();
    let unreadable = |cause| Error::new(class::FILE_NOT_FOUND, format!("{name}: {cause}"));
    let file = tokio::fs::File::open(source.path()).await.map_err(unreadable)?;
    if file.metadata().await.map_err(unreadable)?.len() != source.size {
        return Err(Error::io(format!("{name} changed while it was being copied")).definite());
    }
    let chunks = tokio_util::io::ReaderStream::with_capacity(file, 256 << 10);
    Ok(request.header(CONTENT_LENGTH, source.size).body(Body::wrap_stream(chunks)))
}
