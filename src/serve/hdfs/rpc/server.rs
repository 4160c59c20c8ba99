//! The RPC methods about the NameNode as a whole: defaults, DataNodes, safe mode and tokens.

use super::protocol::{Protocol, Reply};
use crate::cluster::hdfs::Checksum;
use crate::cluster::hdfs::operations::{self as ops, SafeModeAction};
use crate::hadoop::{Error, Path};
use crate::protocol::hdfs::namenode as proto;
use crate::protocol::security::{Expiry, Renewer, WithToken};
use crate::serve::hdfs::settings::Settings;
use crate::serve::hdfs::unsupported::check_erasure_coding;

/// `ACTIVE` in `HAServiceStateProto`.
const ACTIVE: u64 = 1;
/// `ALL` and `LIVE` in `DatanodeReportTypeProto`.
const LIVE_REPORT_TYPES: [u64; 2] = [1, 2];

impl Protocol<'_> {
    pub(super) async fn get_defaults(&self, (): ()) -> Reply<proto::DefaultsResponse> {
        let settings = self.0.get_settings()?;
        let defaults = proto::ServerDefaults {
            block_size: settings.block_size,
            bytes_per_checksum: Checksum::DEFAULT.chunk_size,
            packet_size: Settings::PACKET_SIZE,
            replication: settings.replication.into(),
            buffer_size: Settings::BUFFER_SIZE,
            trash_minutes: settings.trash_minutes,
            checksum_type: Checksum::DEFAULT.algorithm as i32,
            storage_policy: Settings::STORAGE_POLICY,
            ..Default::default()
        };
        Ok(proto::DefaultsResponse { defaults })
    }

    pub(super) async fn get_fs_stats(&self, (): ()) -> Reply<proto::FsStats> {
        let ops::Capacity { total, used, remaining } =
            self.0.dispatch(ops::GetCapacity { root: &Path::root() }).await?;
        Ok(proto::FsStats { capacity: total, used, remaining, ..Default::default() })
    }

    pub(super) async fn get_datanode_report(
        &self,
        report_type: proto::Number,
    ) -> Reply<proto::DatanodesResponse> {
        let hosts = self.0.execute_untraced(ops::GetDatanodeReport {})?;
        let hosts = hosts.iter().filter(|_| LIVE_REPORT_TYPES.contains(&report_type.value));
        let datanodes = self.0.get_datanodes();
        Ok(proto::DatanodesResponse { nodes: hosts.map(|host| datanodes.encode(host)).collect() })
    }

    pub(super) async fn set_safe_mode(&self, action: proto::Number) -> Reply<proto::Flag> {
        let action = match action.value {
            1 => SafeModeAction::Leave,
            2 => SafeModeAction::Enter,
            3 => SafeModeAction::Get,
            4 => SafeModeAction::ForceExit,
            other => Err(Error::illegal_argument(format!("Unexpected SafeModeAction :{other}")))?,
        };
        Ok(proto::Flag { value: self.0.execute_untraced(ops::SetSafeMode { action })? })
    }

    pub(super) async fn get_service_state(&self, (): ()) -> Reply<proto::Number> {
        Ok(proto::Number { value: ACTIVE })
    }

    /// There are no encryption zones, so the enclosing root of every path is `/`.
    pub(super) async fn get_enclosing_root(&self, (): ()) -> Reply<proto::Name> {
        Ok(proto::Name { name: "/".into() })
    }

    pub(super) async fn set_erasure_coding_policy(&self, request: proto::PathAndName) -> Reply<()> {
        // An empty name selects the default policy, which is striped.
        let policy = if request.name.is_empty() { "RS-6-3-1024k" } else { &request.name };
        Ok(check_erasure_coding(policy)?)
    }

    pub(super) async fn issue_token(&self, renewer: Renewer) -> Reply<WithToken> {
        Ok(WithToken::new(self.0.dispatch(ops::IssueToken { renewer: &renewer.name }).await?.0))
    }

    pub(super) async fn renew_token(&self, request: WithToken) -> Reply<Expiry> {
        let token = &request.into_token();
        Ok(Expiry { millis: self.0.dispatch(ops::RenewToken { token }).await?.0 })
    }

    pub(super) async fn cancel_token(&self, request: WithToken) -> Reply<()> {
        Ok(self.0.dispatch(ops::CancelToken { token: &request.into_token() }).await?)
    }

    pub(super) async fn reply_empty(&self, (): ()) -> Reply<()> {
        Ok(())
    }
}
