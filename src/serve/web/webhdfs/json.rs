//! WebHDFS's JSON.

use axum::Json;
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use serde_json::{Value, json};

use crate::cluster::hdfs::Checksum;
use crate::cluster::hdfs::namespace::{Inode, ListingPage, Summary};
use crate::hadoop::Text;
use crate::protocol::hdfs::common::{Datanode, LocatedBlock, LocatedBlocks};
use crate::serve::hdfs::convert::{encode_quota, get_ec_policy_name, get_entry_name};
use crate::serve::hdfs::settings::Settings;

/// A response whose body is an object with the single member `name`.
pub(super) fn respond_with(name: &str, value: impl Serialize) -> Response {
    Json(std::collections::BTreeMap::from([(name, value)])).into_response()
}

/// A struct and not a `Value`, because a listing can have a million entries.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct FileStatus {
    access_time: u64,
    block_size: u64,
    children_num: usize,
    file_id: u64,
    group: Text,
    length: u64,
    modification_time: u64,
    owner: Text,
    pub(super) path_suffix: Text,
    permission: Text,
    replication: u16,
    storage_policy: u8,
    r#type: &'static str,
}

impl FileStatus {
    pub(super) fn new(Inode { status, id, child_count, atime, .. }: &Inode, name: &str) -> Self {
        Self {
            access_time: atime.0,
            block_size: status.block_size,
            children_num: *child_count,
            file_id: *id,
            group: status.group.clone(),
            length: status.size,
            modification_time: status.mtime.0,
            owner: status.owner.clone(),
            path_suffix: name.into(),
            permission: smol_str::format_smolstr!("{:o}", status.mode.0),
            replication: status.replication,
            storage_policy: 0,
            r#type: if status.is_dir { "DIRECTORY" } else { "FILE" },
        }
    }
}

#[derive(Default, Serialize)]
pub(super) struct FileStatuses {
    #[serde(rename = "FileStatus")]
    pub(super) entries: Vec<FileStatus>,
}

impl FileStatuses {
    pub(super) fn add(&mut self, page: &ListingPage) {
        self.entries
            .extend(page.entries.iter().map(|it| FileStatus::new(it, get_entry_name(page, it))));
    }
}

pub(super) fn encode_content_summary(summary: &Summary) -> Value {
    json!({
        "directoryCount": summary.directory_count,
        "ecPolicy": get_ec_policy_name(summary),
        "fileCount": summary.file_count,
        "length": summary.size,
        "quota": encode_quota(summary.name_quota),
        "snapshotDirectoryCount": 0,
        "snapshotFileCount": 0,
        "snapshotLength": 0,
        "snapshotSpaceConsumed": 0,
        "spaceConsumed": summary.space,
        "spaceQuota": encode_quota(summary.space_quota),
        "typeQuota": {},
    })
}

pub(super) fn encode_quota_usage(summary: &Summary) -> Value {
    json!({
        "fileAndDirectoryCount": summary.file_count + summary.directory_count,
        "quota": encode_quota(summary.name_quota),
        "spaceConsumed": summary.space,
        "spaceQuota": encode_quota(summary.space_quota),
        "typeQuota": {},
    })
}

pub(super) fn encode_server_defaults(settings: &Settings) -> Value {
    json!({
        "blockSize": settings.block_size,
        "bytesPerChecksum": Checksum::DEFAULT.chunk_size,
        "checksumType": Checksum::DEFAULT.algorithm as i32,
        "defaultStoragePolicyId": Settings::STORAGE_POLICY,
        "encryptDataTransfer": false,
        "fileBufferSize": Settings::BUFFER_SIZE,
        "keyProviderUri": "",
        "replication": settings.replication,
        "trashInterval": settings.trash_minutes,
        "writePacketSize": Settings::PACKET_SIZE,
    })
}

fn format_transfer_address(node: &Datanode) -> String {
    format!("{}:{}", node.id.ip, node.id.transfer_port)
}

/// The form of `FileSystem.getFileBlockLocations`.
pub(super) fn encode_block_locations(located: &LocatedBlocks) -> Response {
    let locations = located.blocks.iter().map(|block| {
        let map_nodes = |field: fn(&Datanode) -> String| Vec::from_iter(block.nodes.iter().map(field));
        json!({
            "cachedHosts": [],
            "corrupt": block.corrupt,
            "hosts": map_nodes(|node| node.id.host.clone()),
            "length": block.block.length,
            "names": map_nodes(format_transfer_address),
            "offset": block.offset,
            "storageTypes": map_nodes(|_| "DISK".into()),
            "topologyPaths": map_nodes(|node| format!("{}/{}", node.rack, format_transfer_address(node))),
        })
    });
    respond_with("BlockLocations", json!({ "BlockLocation": Vec::from_iter(locations) }))
}

/// The NameNode's own form, which clients before 3.4 ask for.
pub(super) fn encode_located_blocks(located: &LocatedBlocks) -> Response {
    let blocks = json!({
        "fileLength": located.size,
        "isLastBlockComplete": located.last_is_complete,
        "isUnderConstruction": located.is_open,
        "lastLocatedBlock": located.last.as_ref().map(encode_located_block),
        "locatedBlocks": Vec::from_iter(located.blocks.iter().map(encode_located_block)),
    });
    respond_with("LocatedBlocks", blocks)
}

fn encode_located_block(
    LocatedBlock { block, offset, nodes, corrupt, .. }: &LocatedBlock,
) -> Value {
    /// A token with four empty fields, in Base64.
    const NO_TOKEN: &str = "AAAAAA";
    json!({
        "block": {
            "blockId": block.id,
            "blockPoolId": block.pool,
            "generationStamp": block.stamp,
            "numBytes": block.length,
        },
        "blockToken": { "urlString": NO_TOKEN },
        "cachedLocations": [],
        "isCorrupt": corrupt,
        "locations": Vec::from_iter(nodes.iter().map(encode_datanode)),
        "startOffset": offset,
        "storageTypes": vec!["DISK"; nodes.len()],
    })
}

fn encode_datanode(node: &Datanode) -> Value {
    json!({
        "adminState": "NORMAL",
        "blockPoolUsed": node.block_pool_used,
        "cacheCapacity": node.cache_capacity,
        "cacheUsed": node.cache_used,
        "capacity": node.capacity,
        "dfsUsed": node.used,
        "hostName": node.id.host,
        "infoPort": node.id.info_port,
        "infoSecurePort": node.id.secure_info_port,
        "ipAddr": node.id.ip,
        "ipcPort": node.id.ipc_port,
        "lastBlockReportMonotonic": node.last_block_report_monotonic,
        "lastBlockReportTime": node.last_block_report,
        "lastUpdate": node.last_update,
        "lastUpdateMonotonic": node.last_update_monotonic,
        "name": format_transfer_address(node),
        "networkLocation": node.rack,
        "remaining": node.remaining,
        "storageID": node.id.uuid,
        "xceiverCount": node.transfer_count,
        "xferPort": node.id.transfer_port,
    })
}
