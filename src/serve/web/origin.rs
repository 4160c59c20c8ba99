//! Rejects the requests that a browser sends for a page on another origin.

use std::net::IpAddr;

use axum::extract::Request;
use axum::http::header::{HOST, ORIGIN};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, Method};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use crate::hadoop::{Error, class};
use crate::serve::RequestError;

/// Middleware that responds with 403 to a `Host` that DNS could rebind, and to cross-origin requests.
pub(crate) async fn reject_cross_origin(request: Request, next: Next) -> Response {
    match find_violation(request.method(), request.headers()) {
        Some(message) => {
            RequestError::from(Error::new(class::ACCESS_CONTROL, message)).into_response()
        }
        None => next.run(request).await,
    }
}

fn find_violation(method: &Method, headers: &HeaderMap) -> Option<String> {
    let header = |name: &str| headers.get(name).map(|v| String::from_utf8_lossy(v.as_bytes()));
    let is = |name, value| header(name).is_some_and(|actual| actual == value);
    let host = header(HOST.as_str());
    if let Some(host) = host.as_ref().filter(|host| !is_safe_host(host)) {
        return Some(format!("The host {host} is refused: use localhost or an IP address"));
    }
    let own_origin = host.map(|host| format!("http://{host}"));
    let has_other_origin =
        header(ORIGIN.as_str()).is_some_and(|origin| Some(&*origin) != own_origin.as_deref());
    // A browser sends no `Origin` with a plain GET, but it does send `Sec-Fetch-Site`.
    let is_cross_site = is("sec-fetch-site", "cross-site") || is("sec-fetch-site", "same-site");
    let follows_link =
        method == Method::GET && is("sec-fetch-dest", "document") && is("sec-fetch-user", "?1");
    (has_other_origin || (is_cross_site && !follows_link))
        .then(|| "A request from a page on another origin is refused".into())
}

/// Accepts only `localhost` and IP addresses: the owner of a DNS name can point it at this machine.
fn is_safe_host(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|authority| {
        let name = authority.host();
        let is_address = name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok();
        !host.contains('@') && (is_address || name.eq_ignore_ascii_case("localhost"))
    })
}
