//! Leases: who may write a file, and what happens when its writer stops renewing.

use std::time::Duration;

use super::{Access, Namespace, NodeId, get_bare_path, not_found};
use crate::cluster::security::Caller;
use crate::hadoop::{Error, Path, Result, Text, Timestamp, class};

/// After this long without renewal, another client may take a file over.
const SOFT_LIMIT: Duration = Duration::from_secs(60);

impl Namespace {
    /// Sets the `name` and `machine` that error messages show for `client`.
    pub(crate) fn name_client(&mut self, client: u64, name: Text, machine: Text) {
        self.leases.names.insert(client, (name, machine));
    }

    /// Renews the lease on all open files of `caller`.
    pub(crate) fn renew_lease(&mut self, caller: &Caller, now: Timestamp) -> Result<()> {
        if self.safe_mode {
            self.check_safe_mode("renew lease for ", &self.leases.get_name(caller.client))?;
        }
        if let Some(lease) = self.leases.by_client.get_mut(&caller.client) {
            lease.last_renewal = now;
        }
        Ok(())
    }

    /// Moves the last renewal of every lease forward by `length`.
    pub(crate) fn postpone_leases(&mut self, length: Duration) {
        self.leases
            .by_client
            .values_mut()
            .for_each(|lease| lease.last_renewal = lease.last_renewal + length);
    }

    pub(crate) fn has_leases(&self) -> bool {
        !self.leases.by_client.is_empty()
    }

    /// Renews the lease of every client that `is_alive`.
    pub(crate) fn renew_leases_of(&mut self, is_alive: impl Fn(u64) -> bool, now: Timestamp) {
        let live = self.leases.by_client.iter_mut().filter(|(client, _)| is_alive(**client));
        live.for_each(|(_, lease)| lease.last_renewal = now);
    }

    /// Closes a file regardless of its writer, and keeps the data that was written.
    ///
    /// Returns false if HDFS would first recover a block. Here that completes immediately.
    pub(crate) fn recover_lease(
        &mut self,
        caller: &Caller,
        path: &Path,
        now: Timestamp,
    ) -> Result<bool> {
        let path = get_bare_path(path);
        self.check_safe_mode("recover the lease of ", path)?;
        let id = self.expect_file(self.resolve(caller, path)?.node(), path)?;
        if self.tree.get_file(id).writer.is_none() {
            return Ok(true);
        }
        self.require_access(caller, id, Access::WRITE)?;
        Ok(self.close_for_writer(id, now))
    }

    /// Whether no client holds the file open.
    pub(crate) fn is_closed(&self, caller: &Caller, path: &Path) -> Result<bool> {
        let id = self
            .expect_file(self.resolve(caller, get_bare_path(path))?.node(), get_bare_path(path))?;
        Ok(self.tree.get_file(id).writer.is_none())
    }

    /// The earliest time at which a lease passes the hard limit.
    pub(crate) fn get_next_lease_expiry(&self) -> Option<Timestamp> {
        let oldest = self.leases.by_client.values().map(|lease| lease.last_renewal).min();
        let oldest = oldest.filter(|_| !self.safe_mode)?;
        Some(oldest + self.limits.lease_hard_limit + Duration::from_millis(1))
    }

    /// Closes the files of every client that has not renewed within the hard limit.
    pub(crate) fn expire_leases(&mut self, now: Timestamp) {
        if self.get_next_lease_expiry().is_none_or(|expiry| now < expiry) {
            return;
        }
        let is_expired =
            |client| self.leases.is_older_than(client, self.limits.lease_hard_limit, now);
        let expired: Vec<NodeId> = (self.leases.open_files.iter().copied())
            .filter(|&id| self.tree.get_file(id).writer.is_some_and(is_expired))
            .collect();
        for id in expired {
            self.close_for_writer(id, now);
        }
    }

    /// The file with this id, if the caller holds it open. It may have been renamed since.
    pub(super) fn find_leased_file(
        &self,
        caller: &Caller,
        path: &Path,
        file_id: u64,
    ) -> Result<NodeId> {
        let id = self.tree.find_by_inode_id(file_id);
        let file = id.and_then(|id| self.tree[id].file());
        if let (Some(id), Some(file)) = (id, file)
            && file.writer == Some(caller.client)
        {
            return Ok(id);
        }
        let path = self.get_current_path(path, file_id);
        let subject = self.leases.describe(&path, file_id, caller.client);
        let message = match file.map(|file| file.writer) {
            None if id.is_none() => {
                return Err(not_found(format!("File does not exist: {subject}")));
            }
            None => format!("INode is not a regular file: {subject}"),
            Some(None) => format!("File is not open for writing: {subject}"),
            Some(Some(owner)) => {
                let (client, owner) =
                    (self.leases.get_name(caller.client), self.leases.get_name(owner));
                format!("Client (={client}) is not the lease owner (={owner}: {subject}")
            }
        };
        Err(Error::new(class::LEASE_EXPIRED, message))
    }

    pub(super) fn get_current_path(&self, created_as: &Path, file_id: u64) -> String {
        let id = self.tree.find_by_inode_id(file_id);
        id.map_or_else(|| get_bare_path(created_as).into(), |id| self.tree.get_path(id))
    }

    /// Fails if the file is open, unless its lease is past the soft limit and can be recovered.
    pub(super) fn take_over_lease(
        &mut self,
        caller: &Caller,
        id: NodeId,
        action: &str,
        now: Timestamp,
    ) -> Result<()> {
        let Some(writer) = self.tree.get_file(id).writer else { return Ok(()) };
        let (holder, owner) = (self.leases.get_name(caller.client), self.leases.get_name(writer));
        let (class, reason) = if writer == caller.client {
            (class::ALREADY_BEING_CREATED, format!("{holder} is already the current lease holder."))
        } else if !self.leases.is_older_than(writer, SOFT_LIMIT, now) {
            let machine = self.leases.get_machine(writer);
            let reason = format!("this file lease is currently owned by {owner} on {machine}");
            (class::ALREADY_BEING_CREATED, reason)
        } else if self.close_for_writer(id, now) {
            return Ok(());
        } else {
            (class::RECOVERY_IN_PROGRESS, "lease recovery is in progress. Try again later.".into())
        };
        let (path, machine) = (self.tree.get_path(id), self.leases.get_machine(caller.client));
        let message =
            format!("Failed to {action} {path} for {holder} on {machine} because {reason}");
        Err(Error::new(class, message))
    }

    /// Closes a file on behalf of its writer. Returns true if it had no block to recover.
    fn close_for_writer(&mut self, id: NodeId, now: Timestamp) -> bool {
        let is_immediate = !self.tree.get_file(id).has_open_block();
        self.tree.get_file_mut(id).increment_open_block_revision();
        self.finish_file(id, now);
        if !is_immediate {
            self.tree.get_file_mut(id).last_writer = None;
        }
        is_immediate
    }
}
