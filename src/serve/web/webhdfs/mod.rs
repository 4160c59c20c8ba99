//! WebHDFS. One port serves both the NameNode and the DataNode that it redirects to.

mod json;
mod metadata;
mod params;
mod request;
mod transfer;

use std::sync::{Arc, OnceLock};

use axum::Router;
use axum::extract::Request;
use axum::http::Method;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use percent_encoding::percent_decode_str;
use regex::Regex;

use self::params::{Params, invalid_parameter, outside_domain};
use self::request::{PREFIX, WebRequest};
use self::transfer::Upload;
use super::Query;
use crate::hadoop::{Error, Result, Token, User, class};
use crate::serve::hdfs::session::{Session, parse_path};
use crate::serve::hdfs::unsupported::find_unsupported_feature;
use crate::serve::{Backend, RequestError, RequestResult};

const USER_PATTERN: &str = "^[A-Za-z_][A-Za-z0-9._-]*[$]?$";

pub(super) fn router(backend: Backend) -> Router {
    let server = Arc::new(WebHdfs { backend, user_pattern: OnceLock::new() });
    let handler = any(move |request| server.clone().respond(request));
    let routes = ["", "/", "/{*path}"].map(|suffix| format!("{PREFIX}{suffix}"));
    routes.iter().fold(Router::new(), |router, route| router.route(route, handler.clone()))
}

struct WebHdfs {
    backend: Backend,
    user_pattern: OnceLock<Result<Regex>>,
}

impl WebHdfs {
    async fn respond(self: Arc<Self>, request: Request) -> Response {
        let (request, body) = request.into_parts();
        let mut upload = Upload::new(body, &request.headers);
        let response = match self.parse_request(&request) {
            Ok(request) => request.handle(&mut upload).await,
            Err(error) => Err(error.into()),
        };
        if !matches!(response, Err(RequestError::Dropped)) {
            upload.discard().await;
        }
        response.into_response()
    }

    fn parse_request<'a>(&'a self, request: &'a Parts) -> Result<WebRequest<'a>> {
        let params = Params::new(Query::new(&request.uri, &request.headers)?);
        let escaped = request.uri.path().strip_prefix(PREFIX).filter(|path| !path.is_empty());
        let path =
            (percent_decode_str(escaped.unwrap_or("/")).decode_utf8()).map_err(|reason| {
                Error::illegal_argument(format!("The path is not UTF-8: {reason}"))
            })?;
        let (path, session) = (parse_path(&path)?, self.authenticate(&params)?);
        Ok(WebRequest { session, head: request, path, params })
    }

    /// The `delegation` parameter is ignored unless the cluster issues tokens.
    fn authenticate(&self, params: &Params) -> Result<Session<'_>> {
        let delegation = params.get_text("delegation").filter(|_| self.backend.setup().tokens);
        if let Some(text) = delegation {
            let token = Token::from_url_string(text)
                .map_err(|reason| invalid_parameter("delegation", reason))?;
            let owner = token
                .owner()
                .ok_or_else(|| invalid_parameter("delegation", "the token has no owner"))?;
            return Ok(Session::new(&self.backend, &User::new(owner)).with_token(&token));
        }
        if let Some(name) = params.query.login() {
            self.check_user_name(&name)?;
        }
        let anonymous = self.backend.conf().get_or("hadoop.http.staticuser.user", "dr.who")?;
        let session = Session::new(&self.backend, &params.query.user(anonymous));
        session.identity.authorize().map_err(|reason| {
            Error::new(
                class::SECURITY,
                format!("Failed to obtain user group information: {reason}"),
            )
        })?;
        Ok(session)
    }

    fn check_user_name(&self, name: &str) -> Result<()> {
        const KEY: &str = "dfs.webhdfs.user.provider.user.pattern";
        let domain = self.backend.conf().get_or(KEY, USER_PATTERN)?;
        let pattern = self.user_pattern.get_or_init(|| {
            Regex::new(&format!("^(?:{domain})$"))
                .map_err(|reason| Error::illegal_argument(format!("`{KEY}`: {reason}")))
        });
        let matches = pattern.as_ref().map_err(Error::clone)?.is_match(name);
        if matches { Ok(()) } else { Err(outside_domain("user.name", name, &domain)) }
    }
}

impl WebRequest<'_> {
    async fn handle(&self, upload: &mut Upload) -> RequestResult<Response> {
        match (&self.head.method, self.params.op.as_str()) {
            (&Method::GET, "OPEN") => self.open().await,
            (&Method::GET, "GETFILECHECKSUM") => self.get_checksum().await,
            (&Method::GET, "GETFILESTATUS" | "GETFILELINKSTATUS") => self.get_status().await,
            (&Method::GET, "LISTSTATUS") => self.list_all().await,
            (&Method::GET, "LISTSTATUS_BATCH") => self.list_batch().await,
            (&Method::GET, "GETCONTENTSUMMARY") => self.get_content_summary().await,
            (&Method::GET, "GETQUOTAUSAGE") => self.get_quota_usage().await,
            (&Method::GET, "GETFILEBLOCKLOCATIONS") => {
                self.get_blocks(json::encode_block_locations).await
            }
            (&Method::GET, "GET_BLOCK_LOCATIONS") => {
                self.get_blocks(json::encode_located_blocks).await
            }
            (&Method::GET, "CHECKACCESS") => self.check_access().await,
            (&Method::GET, "GETHOMEDIRECTORY") => self.get_home_path(""),
            (&Method::GET, "GETTRASHROOT") => self.get_home_path("/.Trash"),
            (&Method::GET, "GETTRASHROOTS") => Err(Error::not_simulated("GETTRASHROOTS").into()),
            (&Method::GET, "GETSERVERDEFAULTS") => self.get_server_defaults(),
            (&Method::GET, "GETSTATUS") => self.get_capacity().await,
            (&Method::GET, "GETDELEGATIONTOKEN") => self.issue_token().await,

            (&Method::PUT, "CREATE") => self.create(upload).await,
            (&Method::PUT, "MKDIRS") => self.mkdirs().await,
            (&Method::PUT, "RENAME") => self.rename().await,
            (&Method::PUT, "SETREPLICATION") => self.set_replication().await,
            (&Method::PUT, "SETOWNER") => self.set_owner().await,
            (&Method::PUT, "SETPERMISSION") => self.set_permission().await,
            (&Method::PUT, "SETTIMES") => self.set_times().await,
            (&Method::PUT, "SETECPOLICY")
                if self.params.get_text("ecpolicy") == Some("replication") =>
            {
                Ok(().into_response())
            }
            (&Method::PUT, "SETQUOTA") => self.set_quota().await,
            (&Method::PUT, "RENEWDELEGATIONTOKEN") => self.renew_token().await,
            (&Method::PUT, "CANCELDELEGATIONTOKEN") => self.cancel_token().await,

            (&Method::POST, "APPEND") => self.append(upload).await,
            (&Method::POST, "CONCAT") => self.concat().await,
            (&Method::POST, "TRUNCATE") => self.truncate().await,
            (&Method::DELETE, "DELETE") => self.delete().await,

            (method, op) => {
                let unknown =
                    || invalid_parameter("op", format!("{op} is not a valid {method} operation."));
                Err(find_unsupported_feature(op).unwrap_or_else(unknown).into())
            }
        }
    }
}
