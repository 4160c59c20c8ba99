//! The table of leases: which clients have open files, and when each last renewed.

use std::time::Duration;

use super::NodeId;
use crate::hadoop::{Map, Set, Text, Timestamp};

#[derive(Clone, Default)]
pub(super) struct Leases {
    /// Only clients with open files have one.
    pub(super) by_client: Map<u64, Lease>,
    pub(super) open_files: Set<NodeId>,
    /// Each client's name and machine, where known.
    pub(super) names: Map<u64, (Text, Text)>,
}

#[derive(Clone)]
pub(super) struct Lease {
    pub(super) last_renewal: Timestamp,
    open_file_count: u32,
}

impl Leases {
    pub(super) fn grant(&mut self, client: u64, file: NodeId, now: Timestamp) {
        let lease =
            self.by_client.entry(client).or_insert(Lease { last_renewal: now, open_file_count: 0 });
        (lease.last_renewal, lease.open_file_count) = (now, lease.open_file_count + 1);
        self.open_files.insert(file);
    }

    pub(super) fn release(&mut self, client: u64, file: NodeId) {
        if self.open_files.remove(&file)
            && let Some(lease) = self.by_client.get_mut(&client)
        {
            lease.open_file_count -= 1;
            if lease.open_file_count == 0 {
                self.by_client.remove(&client);
            }
        }
    }

    pub(super) fn get_machine(&self, client: u64) -> &str {
        self.names.get(&client).map_or("127.0.0.1", |(_, machine)| machine)
    }

    pub(super) fn get_name(&self, client: u64) -> String {
        let named = self.names.get(&client).map(|(name, _)| name.to_string());
        named.unwrap_or_else(|| format!("DFSClient_NONMAPREDUCE_{client}_1"))
    }

    pub(super) fn is_older_than(&self, client: u64, limit: Duration, now: Timestamp) -> bool {
        self.by_client.get(&client).is_some_and(|lease| now - lease.last_renewal > limit)
    }

    pub(super) fn describe(&self, path: &str, file_id: u64, client: u64) -> String {
        let holder = self.get_name(client);
        let lease = match self.by_client.get(&client) {
            Some(lease) => {
                format!("[Lease.  Holder: {holder}, pending creates: {}]", lease.open_file_count)
            }
            None => format!("Holder {holder} does not have any open files."),
        };
        format!("{path} (inode {file_id}) {lease}")
    }
}
