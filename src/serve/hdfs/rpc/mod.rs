//! ClientProtocol, and the one method of ClientDatanodeProtocol that clients call.

mod metadata;
mod pipeline;
mod protocol;
mod server;

use self::protocol::Protocol;
use super::session::Session;
use super::unsupported::find_unsupported_feature;
use crate::cluster::hdfs::CallId;
use crate::serve::Backend;
use crate::serve::ipc::{Failure, Response, Rpc, methods};

const NAMENODE_PROTOCOL: &str = "org.apache.hadoop.hdfs.protocol.ClientProtocol";
const DATANODE_PROTOCOL: &str = "org.apache.hadoop.hdfs.protocol.ClientDatanodeProtocol";

/// Handles a call to the NameNode's port, which is also the DataNodes' IPC port.
pub(crate) async fn handle(backend: &Backend, rpc: &Rpc) -> Response {
    let call_id = CallId::from_rpc(&rpc.client_id, rpc.call_id);
    let protocol = Protocol(Session { call_id, ..Session::new(backend, &rpc.user) });
    if rpc.protocol == DATANODE_PROTOCOL {
        return methods!(rpc, protocol, { "getReplicaVisibleLength" => get_visible_length });
    }
    rpc.expect_protocol(NAMENODE_PROTOCOL)?;
    protocol.0.identity.authorize().map_err(Failure::Unauthorized)?;
    match call_method(&protocol, rpc).await {
        Err(Failure::UnknownMethod) => {
            Err(find_unsupported_feature(&rpc.method).map_or(Failure::UnknownMethod, Into::into))
        }
        response => response,
    }
}

async fn call_method(protocol: &Protocol<'_>, rpc: &Rpc) -> Response {
    methods!(rpc, protocol, {
        "getFileInfo" | "getFileLinkInfo" => get_status,
        "getLocatedFileInfo" => get_located_status,
        "getListing" => list,
        "getBlockLocations" => get_block_locations,
        "getPreferredBlockSize" => get_block_size,
        "isFileClosed" => is_file_closed,
        "checkAccess" => check_access,
        "getContentSummary" => get_summary,
        "getQuotaUsage" => get_quota_usage,
        "mkdirs" => mkdirs,
        "delete" => delete,
        "rename" => rename,
        "rename2" => rename2,
        "setPermission" => set_permission,
        "setReplication" => set_replication,
        "setOwner" => set_owner,
        "setTimes" => set_times,
        "setQuota" => set_quota,

        "create" => create,
        "append" => append,
        "addBlock" => add_block,
        "abandonBlock" => abandon_block,
        "getAdditionalDatanode" => add_datanodes,
        "updateBlockForPipeline" => update_block,
        "updatePipeline" => update_pipeline,
        "fsync" => fsync,
        "complete" => complete,
        "truncate" => truncate,
        "concat" => concat,
        "renewLease" => renew_lease,
        "recoverLease" => recover_lease,

        "getServerDefaults" => get_defaults,
        "getFsStats" => get_fs_stats,
        "getDatanodeReport" => get_datanode_report,
        "setSafeMode" => set_safe_mode,
        "getHAServiceState" => get_service_state,
        "getEnclosingRoot" => get_enclosing_root,
        "getDelegationToken" => issue_token,
        "renewDelegationToken" => renew_token,
        "cancelDelegationToken" => cancel_token,
        "setErasureCodingPolicy" => set_erasure_coding_policy,
        // There is no observer NameNode, corrupt block, encryption zone, policy or snapshot.
        "msync" | "reportBadBlocks" | "getEZForPath" | "getErasureCodingPolicy"
        | "getErasureCodingPolicies" | "getSnapshottableDirListing" => reply_empty,
    })
}
