//! The operations that the NameNode handles without a redirect.

use axum::response::{IntoResponse, Response};
use serde_json::json;

use super::json::{self, FileStatus, FileStatuses, respond_with};
use super::params::invalid_parameter;
use super::request::WebRequest;
use crate::cluster::hdfs::namespace::{ListingPage, RenameOptions};
use crate::cluster::hdfs::operations as ops;
use crate::hadoop::{Error, Path, Result, Token, class};
use crate::protocol::hdfs::common::LocatedBlocks;
use crate::serve::RequestResult;
use crate::serve::hdfs::session::parse_path;

const TOKEN_KIND: &str = "WEBHDFS delegation";

fn encode_boolean(value: bool) -> Response {
    respond_with("boolean", value)
}

impl WebRequest<'_> {
    pub(super) async fn get_status(&self) -> RequestResult<Response> {
        let message = || format!("File does not exist: {}", self.path);
        let inode = self.session.dispatch(ops::GetStatus { path: &self.path }).await?;
        let inode = inode.ok_or_else(|| Error::new(class::FILE_NOT_FOUND, message()))?;
        Ok(respond_with("FileStatus", FileStatus::new(&inode, "")))
    }

    async fn get_page(&self, start_after: &str) -> RequestResult<ListingPage> {
        let message = || format!("File {} does not exist.", self.path);
        let (path, limit) = (&self.path, self.session.get_settings()?.page_size);
        let page = self
            .session
            .dispatch(ops::ListPage { path, start_after, limit, located: false })
            .await?;
        Ok(page.ok_or_else(|| Error::new(class::FILE_NOT_FOUND, message()))?)
    }

    pub(super) async fn list_all(&self) -> RequestResult<Response> {
        let mut statuses = FileStatuses::default();
        loop {
            let page =
                self.get_page(statuses.entries.last().map_or("", |it| &it.path_suffix)).await?;
            statuses.add(&page);
            if page.remaining == 0 {
                return Ok(respond_with("FileStatuses", statuses));
            }
        }
    }

    pub(super) async fn list_batch(&self) -> RequestResult<Response> {
        let page = self.get_page(self.params.get_text("startafter").unwrap_or_default()).await?;
        let mut statuses = FileStatuses::default();
        statuses.add(&page);
        let listing = json!({
            "partialListing": { "FileStatuses": statuses },
            "remainingEntries": page.remaining,
        });
        Ok(respond_with("DirectoryListing", listing))
    }

    pub(super) async fn get_content_summary(&self) -> RequestResult<Response> {
        let summary = self.session.dispatch(ops::GetContentSummary { path: &self.path }).await?;
        Ok(respond_with("ContentSummary", json::encode_content_summary(&summary)))
    }

    pub(super) async fn get_quota_usage(&self) -> RequestResult<Response> {
        let summary = self.session.dispatch(ops::GetQuotaUsage { path: &self.path }).await?;
        Ok(respond_with("QuotaUsage", json::encode_quota_usage(&summary)))
    }

    pub(super) async fn get_blocks(
        &self,
        encode: fn(&LocatedBlocks) -> Response,
    ) -> RequestResult<Response> {
        let (path, (offset, length)) = (&self.path, self.params.get_range()?);
        let located =
            self.session.dispatch(ops::GetBlockLocations { path, offset, length }).await?;
        Ok(encode(&self.session.get_datanodes().encode_blocks(&located)))
    }

    pub(super) async fn check_access(&self) -> RequestResult<Response> {
        let (path, access) = (&self.path, self.params.get_access()?);
        Ok(self.session.dispatch(ops::CheckAccess { path, access }).await?.into_response())
    }

    /// The user's home directory, followed by `suffix`.
    pub(super) fn get_home_path(&self, suffix: &str) -> RequestResult<Response> {
        let homes = self.session.backend.conf().get_or("dfs.user.home.dir.prefix", "/user")?;
        Ok(respond_with("Path", format!("{homes}/{}{suffix}", self.session.identity.caller.user)))
    }

    pub(super) fn get_server_defaults(&self) -> RequestResult<Response> {
        Ok(respond_with(
            "FsServerDefaults",
            json::encode_server_defaults(&self.session.get_settings()?),
        ))
    }

    pub(super) async fn get_capacity(&self) -> RequestResult<Response> {
        let ops::Capacity { total, used, remaining } =
            self.session.dispatch(ops::GetCapacity { root: &Path::root() }).await?;
        Ok(respond_with(
            "FsStatus",
            json!({ "capacity": total, "remaining": remaining, "used": used }),
        ))
    }

    pub(super) async fn mkdirs(&self) -> RequestResult<Response> {
        let (path, mode) = (&self.path, self.params.get_permission(0o755)?);
        self.session.dispatch(ops::Mkdirs { path, mode, create_parent: true }).await?;
        Ok(encode_boolean(true))
    }

    pub(super) async fn delete(&self) -> RequestResult<Response> {
        let recursive = self.params.get_flag("recursive", false)?;
        self.session.dispatch(ops::Delete { path: &self.path, recursive }).await.map(encode_boolean)
    }

    pub(super) async fn rename(&self) -> RequestResult<Response> {
        let (source, destination) = (&self.path, &self.params.get_destination()?);
        match self.params.get_flags("renameoptions", ["NONE", "OVERWRITE", "TO_TRASH"])? {
            [false, false, false] => {
                self.session.dispatch(ops::Rename { source, destination }).await.map(encode_boolean)
            }
            [_, overwrite, to_trash] => {
                let options = RenameOptions { overwrite, to_trash };
                let operation = ops::Rename2 { source, destination, options };
                Ok(self.session.dispatch(operation).await?.into_response())
            }
        }
    }

    pub(super) async fn set_replication(&self) -> RequestResult<Response> {
        let replication =
            self.params.get_replication()?.unwrap_or(self.session.get_settings()?.replication);
        self.session
            .dispatch(ops::SetReplication { path: &self.path, replication })
            .await
            .map(encode_boolean)
    }

    pub(super) async fn set_owner(&self) -> RequestResult<Response> {
        match (self.params.get_text("owner"), self.params.get_text("group")) {
            (None, None) => Err(Error::illegal_argument("Both owner and group are empty.").into()),
            (owner, group) => {
                let operation = ops::SetOwner { path: &self.path, owner, group };
                Ok(self.session.dispatch(operation).await?.into_response())
            }
        }
    }

    pub(super) async fn set_permission(&self) -> RequestResult<Response> {
        let mode = self.params.get_permission(0o755)?;
        Ok(self
            .session
            .dispatch(ops::SetPermission { path: &self.path, mode })
            .await?
            .into_response())
    }

    pub(super) async fn set_times(&self) -> RequestResult<Response> {
        let time = |name| self.params.get_long(name, -1).map(|time| time.unwrap_or(-1));
        let (mtime, atime) = (time("modificationtime")?, time("accesstime")?);
        let operation = ops::SetTimes { path: &self.path, mtime, atime };
        Ok(self.session.dispatch(operation).await?.into_response())
    }

    pub(super) async fn set_quota(&self) -> RequestResult<Response> {
        let quota = |name| self.params.get_long(name, -1).map(|quota| quota.unwrap_or(i64::MAX));
        let (name_quota, space_quota) = (quota("namespacequota")?, quota("storagespacequota")?);
        let operation = ops::SetQuota { path: &self.path, name_quota, space_quota };
        Ok(self.session.dispatch(operation).await?.into_response())
    }

    pub(super) async fn concat(&self) -> RequestResult<Response> {
        let sources = self.params.require("sources", self.params.get_text("sources"))?;
        let sources = &sources.split(',').map(parse_path).collect::<Result<Vec<_>>>()?;
        Ok(self
            .session
            .dispatch(ops::Concat { target: &self.path, sources })
            .await?
            .into_response())
    }

    pub(super) async fn truncate(&self) -> RequestResult<Response> {
        let size = self.params.require("newlength", self.params.get_size("newlength")?)?;
        let writer = self.session.with_unique_lease_holder();
        writer.dispatch(ops::Truncate { path: &self.path, size }).await.map(encode_boolean)
    }

    pub(super) async fn issue_token(&self) -> RequestResult<Response> {
        if self.params.get_text("delegation").is_some() {
            return Err(Error::illegal_argument("delegation parameter is not null.").into());
        }
        let user = &self.session.identity.caller.user;
        let renewer = self.params.get_text("renewer").unwrap_or(user);
        let token = self.session.dispatch(ops::IssueToken { renewer }).await?.0;
        let token = token.map(|token| Token {
            kind: self.params.get_text("kind").unwrap_or(TOKEN_KIND).into(),
            service: self.params.get_text("service").map_or(token.service.clone(), Into::into),
            ..token
        });
        Ok(respond_with("Token", token.map(|token| json!({ "urlString": token.to_url_string() }))))
    }

    fn parse_token(&self) -> Result<Token> {
        let text = self.params.require("token", self.params.get_text("token"))?;
        Token::from_url_string(text).map_err(|reason| invalid_parameter("token", reason))
    }

    pub(super) async fn renew_token(&self) -> RequestResult<Response> {
        let token = &self.parse_token()?;
        Ok(respond_with("long", self.session.dispatch(ops::RenewToken { token }).await?))
    }

    pub(super) async fn cancel_token(&self) -> RequestResult<Response> {
        let token = &self.parse_token()?;
        Ok(self.session.dispatch(ops::CancelToken { token }).await?.into_response())
    }
}
