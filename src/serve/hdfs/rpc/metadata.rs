//! The RPC methods that read or change paths and their attributes.

use super::protocol::{Protocol, Reply};
use crate::cluster::hdfs::namespace::{Access, Inode, RenameOptions};
use crate::cluster::hdfs::operations as ops;
use crate::hadoop::{Error, Path, Result};
use crate::protocol::hdfs::namenode as proto;
use crate::serve::hdfs::convert::{decode_mode, encode_quota, get_ec_policy_name, get_entry_name};
use crate::serve::hdfs::session::parse_path;
use crate::trace::Call;

/// A reader requests ten of its own default blocks, whose size is a whole number of mebibytes.
const PREFETCH_UNIT: u64 = 10 << 20;

impl Protocol<'_> {
    pub(super) async fn get_status(&self, request: proto::Name) -> Reply<proto::StatusResponse> {
        let path = &parse_path(&request.name)?;
        Ok(self.encode_status(self.0.dispatch(ops::GetStatus { path }).await?))
    }

    pub(super) async fn get_located_status(
        &self,
        request: proto::Name,
    ) -> Reply<proto::StatusResponse> {
        let path = &parse_path(&request.name)?;
        Ok(self.encode_status(self.0.dispatch(ops::GetLocatedStatus { path }).await?))
    }

    pub(super) fn encode_status(&self, inode: Option<Inode>) -> proto::StatusResponse {
        let status = inode.map(|inode| self.0.get_datanodes().encode_status(&inode, ""));
        proto::StatusResponse { status }
    }

    pub(super) async fn list(&self, request: proto::GetListing) -> Reply<proto::ListingResponse> {
        let (path, limit) = (&parse_path(&request.path)?, self.0.get_settings()?.page_size);
        let (start_after, located) = (&request.start_after, request.located);
        let page = self.0.dispatch(ops::ListPage { path, start_after, limit, located }).await?;
        let datanodes = self.0.get_datanodes();
        let listing = page.map(|page| {
            let encode = |entry| datanodes.encode_status(entry, get_entry_name(&page, entry));
            let entries = page.entries.iter().map(encode).collect();
            proto::Listing { entries, remaining: page.remaining as u32 }
        });
        Ok(proto::ListingResponse { listing })
    }

    pub(super) async fn get_block_locations(
        &self,
        request: proto::GetBlockLocations,
    ) -> Reply<proto::BlocksResponse> {
        let path = &parse_path(&request.path)?;
        let to_unsigned = |field: &str, value: i64| {
            let message = || format!("Negative {field} is not supported. File: {path}");
            u64::try_from(value).map_err(|_| Error::illegal_argument(message()))
        };
        let offset = to_unsigned("offset", request.offset)?;
        let length = to_unsigned("length", request.length)?;
        let call = if self.is_read(path, length)? { Call::FsOpen } else { Call::FsBlockLocations };
        let operation = ops::GetBlockLocations { path, offset, length };
        let located = self.0.dispatch_as(call, operation).await?;
        Ok(proto::BlocksResponse { blocks: self.0.get_datanodes().encode_blocks(&located) })
    }

    /// Whether a `getBlockLocations` for `length` bytes comes from `open`. A caller that needs only
    /// the hosts passes the file's size instead of a prefetch size.
    fn is_read(&self, path: &Path, length: u64) -> Result<bool> {
        if length == self.0.get_settings()?.prefetch_size {
            return Ok(true);
        }
        let size =
            self.0.inspect(|namespace| namespace.find_status(path)).map(|status| status.size);
        Ok(length > 0 && length.is_multiple_of(PREFETCH_UNIT) && Some(length) != size)
    }

    pub(super) async fn get_block_size(&self, request: proto::Name) -> Reply<proto::Number> {
        let path = &parse_path(&request.name)?;
        Ok(proto::Number { value: self.0.dispatch(ops::GetPreferredBlockSize { path }).await? })
    }

    pub(super) async fn is_file_closed(&self, request: proto::Name) -> Reply<proto::Flag> {
        let path = &parse_path(&request.name)?;
        Ok(proto::Flag { value: self.0.dispatch(ops::IsFileClosed { path }).await? })
    }

    pub(super) async fn check_access(&self, request: proto::PathAndNumber) -> Reply<()> {
        let (path, access) = (&parse_path(&request.path)?, Access(request.number as u16));
        Ok(self.0.dispatch(ops::CheckAccess { path, access }).await?)
    }

    pub(super) async fn get_summary(&self, request: proto::Name) -> Reply<proto::SummaryResponse> {
        let path = &parse_path(&request.name)?;
        let summary = self.0.dispatch(ops::GetContentSummary { path }).await?;
        let summary = proto::ContentSummary {
            size: summary.size,
            file_count: summary.file_count,
            directory_count: summary.directory_count,
            name_quota: encode_quota(summary.name_quota),
            space: summary.space,
            space_quota: encode_quota(summary.space_quota),
            erasure_coding_policy: get_ec_policy_name(&summary).into(),
            ..Default::default()
        };
        Ok(proto::SummaryResponse { summary })
    }

    pub(super) async fn get_quota_usage(
        &self,
        request: proto::Name,
    ) -> Reply<proto::UsageResponse> {
        let path = &parse_path(&request.name)?;
        let summary = self.0.dispatch(ops::GetQuotaUsage { path }).await?;
        let usage = proto::QuotaUsage {
            name_count: summary.file_count + summary.directory_count,
            name_quota: encode_quota(summary.name_quota),
            space: summary.space,
            space_quota: encode_quota(summary.space_quota),
        };
        Ok(proto::UsageResponse { usage })
    }

    pub(super) async fn mkdirs(&self, request: proto::Mkdirs) -> Reply<proto::Flag> {
        let (path, mode) = (&parse_path(&request.path)?, decode_mode(&request.permission));
        self.0.dispatch(ops::Mkdirs { path, mode, create_parent: request.create_parent }).await?;
        Ok(proto::Flag { value: true })
    }

    pub(super) async fn delete(&self, request: proto::PathAndNumber) -> Reply<proto::Flag> {
        let (path, recursive) = (&parse_path(&request.path)?, request.number != 0);
        Ok(proto::Flag { value: self.0.dispatch(ops::Delete { path, recursive }).await? })
    }

    pub(super) async fn rename(&self, request: proto::Rename) -> Reply<proto::Flag> {
        let source = &parse_path(&request.source)?;
        let destination = &parse_path(&request.destination)?;
        Ok(proto::Flag { value: self.0.dispatch(ops::Rename { source, destination }).await? })
    }

    pub(super) async fn rename2(&self, request: proto::Rename) -> Reply<()> {
        let source = &parse_path(&request.source)?;
        let destination = &parse_path(&request.destination)?;
        let options = RenameOptions { overwrite: request.overwrite, to_trash: request.to_trash };
        Ok(self.0.dispatch(ops::Rename2 { source, destination, options }).await?)
    }

    pub(super) async fn set_permission(&self, request: proto::SetPermission) -> Reply<()> {
        let (path, mode) = (&parse_path(&request.path)?, decode_mode(&request.permission));
        Ok(self.0.dispatch(ops::SetPermission { path, mode }).await?)
    }

    pub(super) async fn set_replication(
        &self,
        request: proto::PathAndNumber,
    ) -> Reply<proto::Flag> {
        let (path, replication) = (&parse_path(&request.path)?, request.number as u16);
        Ok(proto::Flag { value: self.0.dispatch(ops::SetReplication { path, replication }).await? })
    }

    pub(super) async fn set_owner(&self, request: proto::SetOwner) -> Reply<()> {
        let (owner, group) = (request.owner.as_deref(), request.group.as_deref());
        let path = &parse_path(&request.path)?;
        Ok(self.0.dispatch(ops::SetOwner { path, owner, group }).await?)
    }

    pub(super) async fn set_times(&self, request: proto::SetTimes) -> Reply<()> {
        let (path, mtime, atime) = (&parse_path(&request.path)?, request.mtime, request.atime);
        Ok(self.0.dispatch(ops::SetTimes { path, mtime, atime }).await?)
    }

    pub(super) async fn set_quota(&self, request: proto::SetQuota) -> Reply<()> {
        let proto::SetQuota { path, name_quota, space_quota, storage_type: None } = request else {
            return Err(Error::not_simulated("quotas by storage type").into());
        };
        let path = &parse_path(&path)?;
        Ok(self.0.dispatch(ops::SetQuota { path, name_quota, space_quota }).await?)
    }
}
