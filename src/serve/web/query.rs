//! A request's parameters, and the user that they name.

use axum::extract::{FromRequestParts, Request};
use axum::http::header::{COOKIE, HOST, SET_COOKIE};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, Uri};
use axum::middleware::Next;
use axum::response::Response;
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::hadoop::{Error, Result, Text, User};
use crate::serve::RequestError;

const AUTH_COOKIE: &str = "hadoop.auth";

/// The parameters of a request. Their names are not case-sensitive.
#[derive(Debug)]
pub(crate) struct Query {
    pairs: Vec<(String, String)>,
    /// The user that the authentication cookie names.
    cookie_user: Option<Text>,
}

impl Query {
    pub(crate) fn new(uri: &Uri, headers: &HeaderMap) -> Result<Self> {
        let axum::extract::Query(pairs) = axum::extract::Query::try_from_uri(uri)
            .map_err(|error| Error::illegal_argument(error.body_text()))?;
        Ok(Self { pairs, cookie_user: read_cookie_user(headers) })
    }

    /// Every name with its value, in the order given.
    pub(crate) fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.pairs.iter().map(|(name, value)| (&**name, &**value))
    }

    /// The first value given for `name`, unless that is empty.
    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        let (_, value) = self.pairs().find(|(given, _)| given.eq_ignore_ascii_case(name))?;
        Some(value).filter(|value| !value.is_empty())
    }

    /// The user that `user.name` or the cookie names. `None` for an anonymous request.
    pub(crate) fn login(&self) -> Option<Text> {
        self.get("user.name").map(Text::from).or_else(|| self.cookie_user.clone())
    }

    /// The effective user: the one in `doas`, else the login, else `anonymous`.
    pub(crate) fn user(&self, anonymous: Text) -> User {
        let login = User::new(self.login().unwrap_or(anonymous));
        match self.get("doas") {
            Some(other) => login.proxy(other),
            None => login,
        }
    }
}

impl<S: Sync> FromRequestParts<S> for Query {
    type Rejection = RequestError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, RequestError> {
        Ok(Self::new(&parts.uri, &parts.headers)?)
    }
}

fn read_cookie_user(headers: &HeaderMap) -> Option<Text> {
    let lines = headers.get_all(COOKIE).into_iter().filter_map(|line| line.to_str().ok());
    let mut cookies = lines.flat_map(|line| line.split(';')).filter_map(|it| it.split_once('='));
    let (_, token) = cookies.find(|(name, _)| name.trim() == AUTH_COOKIE)?;
    let field = |name| token.trim_matches('"').split('&').find_map(|it| it.strip_prefix(name));
    let name = field("u=").filter(|_| field("s=") == Some(get_signature(headers)))?;
    Some(percent_decode_str(name).decode_utf8_lossy().into()).filter(|name: &Text| !name.is_empty())
}

/// Each of Hadoop's servers signs with a secret of its own, and ignores the others' cookies. Here
/// the port number is the signature.
fn get_signature(headers: &HeaderMap) -> &str {
    let host = headers.get(HOST).and_then(|host| host.to_str().ok());
    host.and_then(|host| host.rsplit(':').next()).unwrap_or_default()
}

/// Middleware that sets a cookie for `user.name`. Some clients then send only the cookie.
pub(super) async fn set_auth_cookie(request: Request, next: Next) -> Response {
    let query = Query::new(request.uri(), request.headers()).ok();
    let cookie = query.as_ref().and_then(|query| query.get("user.name")).and_then(|name| {
        let name = utf8_percent_encode(name, NON_ALPHANUMERIC);
        let port = get_signature(request.headers());
        let cookie =
            format!("{AUTH_COOKIE}=\"u={name}&p={name}&t=simple&s={port}\"; Path=/; HttpOnly");
        HeaderValue::try_from(cookie).ok()
    });
    let mut response = next.run(request).await;
    response.headers_mut().extend(cookie.map(|cookie| (SET_COOKIE, cookie)));
    response
}
