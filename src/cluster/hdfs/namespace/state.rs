//! The state of a [`Namespace`]. The other files of this module implement its operations.

use std::fmt;
use std::sync::Arc;

use super::lease_table::Leases;
use super::tree::Tree;
use super::{Limits, not_found};
use crate::hadoop::{BlockHosts, Error, Path, Result, Text, class};
use crate::units::Size;

/// Selects the behavior and the error messages of a namespace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rules {
    /// A NameNode's: permissions, quotas, limits, safe mode and leases are enforced.
    Hdfs,
    /// Hadoop's local filesystem, on which everything is permitted and replication stays 1.
    Local,
    /// The mock filesystems of the submission recordings, which enforce nothing.
    Bare,
}

/// The files of one filesystem. A clone shares the initial files with its original.
#[derive(Clone)]
pub struct Namespace {
    pub(super) root: Path,
    pub(super) rules: Rules,
    /// The owner of the ancestors that `put` creates.
    pub(super) owner: Text,
    pub(super) limits: Limits,
    pub(super) tree: Tree,
    pub(super) leases: Leases,
    pub(super) default_hosts: BlockHosts,
    pub(super) safe_mode: bool,
    /// Usage is not tracked until a quota is set, which avoids serializing typed content.
    pub(super) has_quotas: bool,
    pub(super) stored_bytes: u64,
}

impl Namespace {
    /// An empty namespace at `root`, such as `hdfs://sim:8020/` or `file:/`, which `owner` owns.
    pub(crate) fn new(root: Path, rules: Rules, owner: Text) -> Self {
        Self {
            root: root.join(&Path::root()),
            rules,
            tree: Tree::new(owner.clone(), rules == Rules::Hdfs),
            owner,
            limits: Limits::default(),
            leases: Leases::default(),
            default_hosts: BlockHosts::default(),
            safe_mode: false,
            has_quotas: false,
            stored_bytes: 0,
        }
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    /// Enters or leaves safe mode, in which a NameNode refuses every change.
    pub(crate) fn set_safe_mode(&mut self, on: bool) {
        self.safe_mode = on;
    }

    pub(crate) fn is_in_safe_mode(&self) -> bool {
        self.safe_mode
    }

    /// Sets the hosts of the blocks of files created from now on.
    pub(crate) fn set_default_hosts(&mut self, hosts: Arc<[Text]>) {
        self.default_hosts = [hosts].into_iter().collect();
    }

    /// The bytes that files hold in memory. Sparse and typed content counts for nothing.
    pub fn stored_bytes(&self) -> u64 {
        self.stored_bytes
    }

    /// Fails if storing `size` more bytes would exceed `limit`, the value of `--memory-limit`.
    pub(crate) fn check_memory_limit(&self, size: u64, limit: u64) -> Result<()> {
        if self.stored_bytes.saturating_add(size) <= limit {
            return Ok(());
        }
        Err(Error::io(format!(
            "mrsim keeps file content in memory, and this write would pass its limit of {}. \
             Delete files, or raise --memory-limit.",
            Size(limit)
        )))
    }

    pub(crate) fn is_hdfs(&self) -> bool {
        self.rules == Rules::Hdfs
    }

    pub(super) fn is_local(&self) -> bool {
        match self.rules {
            Rules::Hdfs => false,
            Rules::Local => true,
            Rules::Bare => self.root.as_str().starts_with("file:"),
        }
    }

    /// Fails in safe mode with the NameNode's message "Cannot {action}{subject}".
    pub(super) fn check_safe_mode(&self, action: &str, subject: &str) -> Result<()> {
        if self.safe_mode && self.is_hdfs() {
            return Err(self.safe_mode_error(action, subject));
        }
        Ok(())
    }

    fn safe_mode_error(&self, action: &str, subject: &str) -> Error {
        let authority = self.root.authority().unwrap_or("localhost");
        let host = authority.rsplit_once(':').map_or(authority, |(host, _)| host);
        let message = format!(
            "Cannot {action}{subject}. Name node is in safe mode.\nIt was turned on manually. Use \
             \"hdfs dfsadmin -safemode leave\" to turn safe mode off. NamenodeHostName:{host}"
        );
        Error::new(class::SAFE_MODE, message)
    }

    /// The error for a missing file where the NameNode has no wording of its own.
    pub(super) fn missing_path_error(&self, path: &Path) -> Error {
        if self.is_local() {
            not_found(format!("File {path} does not exist"))
        } else {
            not_found(format!("File does not exist: {path}"))
        }
    }

    /// `path` with this namespace's scheme and authority, and no fragment or final slash.
    pub(super) fn qualify(&self, path: &Path) -> Path {
        let is_plain = path.is_absolute() && !path.has_final_slash() && path.fragment().is_none();
        if is_plain && path.has_prefix_of(&self.root) {
            path.clone()
        } else {
            self.root.child(path.path().trim_matches('/'))
        }
    }
}

impl fmt::Debug for Namespace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Namespace");
        fields.field("root", &self.root).field("rules", &self.rules).finish_non_exhaustive()
    }
}

/// `path` without its scheme, authority and trailing slash, as error messages show it.
pub(super) fn get_bare_path(path: &Path) -> &str {
    let text = path.path();
    text.strip_suffix('/').filter(|rest| !rest.is_empty()).unwrap_or(text)
}
