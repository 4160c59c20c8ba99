//! Statuses, listings and contents, with permission checks.

use super::{
    Access, BlockLocations, Namespace, NodeId, Rules, get_bare_path, is_a_directory, not_found,
};
use crate::cluster::security::Caller;
use crate::hadoop::{BlockHosts, Content, FileStatus, Mode, Path, Result, Text, Timestamp, class};

/// The NameNode's full status of a file or directory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Inode {
    /// The fields that every filesystem has.
    pub(crate) status: FileStatus,
    /// The inode id, or file id. It is stable across renames and never reused.
    pub(crate) id: u64,
    pub(crate) child_count: usize,
    /// When a file was last read, to within an hour; 0 for a directory.
    pub(crate) atime: Timestamp,
    /// A file's blocks, if they were requested.
    pub(crate) located: Option<BlockLocations>,
}

/// A part of a listing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ListingPage {
    /// Children in order, or a file itself.
    pub(crate) entries: Vec<Inode>,
    pub(crate) is_file: bool,
    /// How many children follow these.
    pub(crate) remaining: usize,
}

impl Namespace {
    /// A directory's children, or a file itself. `located` adds the hosts of blocks.
    ///
    /// They are in UTF-8 order, but on HDFS non-ASCII bytes sort first.
    pub(crate) fn list(
        &self,
        caller: &Caller,
        path: &Path,
        located: bool,
    ) -> Result<Vec<FileStatus>> {
        let Some(id) = self.resolve_listable(caller, path)? else {
            return Err(match self.rules {
                Rules::Hdfs => not_found(format!("File {path} does not exist.")),
                Rules::Local | Rules::Bare => self.missing_path_error(path),
            });
        };
        let path = self.qualify(path);
        if !self.tree[id].is_dir() {
            return Ok(vec![self.build_status(id, path, located)]);
        }
        let status = |id| self.build_status(id, path.child(&self.tree[id].name), located);
        Ok(self.tree.get_children(id).map(status).collect())
    }

    pub(crate) fn get_block_hosts(&self, caller: &Caller, path: &Path) -> Result<BlockHosts> {
        match self.tree[self.resolve_readable(caller, path)?].file() {
            Some(file) => Ok(file.hosts.clone()),
            None if self.rules == Rules::Local => Ok(BlockHosts::default()),
            None => Err(not_found(format!("not a file: {}", get_bare_path(path)))),
        }
    }

    pub(crate) fn read_content(&self, caller: &Caller, path: &Path) -> Result<Content> {
        match self.tree[self.resolve_readable(caller, path)?].file() {
            Some(file) => file.to_content(),
            None if self.rules == Rules::Local => Err(is_a_directory(get_bare_path(path))),
            None => Ok(Content::Sparse(0)),
        }
    }

    /// The file or directory at `path`, if any. `located` adds the blocks of a file.
    pub(crate) fn get_inode(
        &self,
        caller: &Caller,
        path: &Path,
        located: bool,
    ) -> Result<Option<Inode>> {
        let id = self.look_up(caller, path)?;
        id.map(|id| self.build_inode(id, self.qualify(path), located)).transpose()
    }

    /// Up to `limit` children whose names follow `after`; `None` if nothing is at `path`.
    ///
    /// A page that is `located` also ends once it has `limit` replicas.
    pub(crate) fn list_page(
        &self,
        caller: &Caller,
        path: &Path,
        after: &str,
        limit: usize,
        located: bool,
    ) -> Result<Option<ListingPage>> {
        let Some(id) = self.resolve_listable(caller, path)? else { return Ok(None) };
        let path = self.qualify(path);
        if !self.tree[id].is_dir() {
            let entries = vec![self.build_inode(id, path, located)?];
            return Ok(Some(ListingPage { entries, is_file: true, remaining: 0 }));
        }
        let (children, following) = self.tree.get_page(id, after, limit);
        let (mut entries, mut replicas) = (Vec::with_capacity(children.len()), 0);
        for child in children {
            let inode = self.build_inode(child, path.child(&self.tree[child].name), located)?;
            let blocks = inode.located.as_ref().map_or(0, |located| located.blocks.len());
            replicas += blocks * usize::from(inode.status.replication);
            entries.push(inode);
            if replicas >= limit {
                break;
            }
        }
        Ok(Some(ListingPage { remaining: following - entries.len(), entries, is_file: false }))
    }

    /// Fails unless `path` exists and the caller has this access to it.
    pub(crate) fn check_access(&self, caller: &Caller, path: &Path, access: Access) -> Result<()> {
        let id = (self.resolve(caller, get_bare_path(path))?.node())
            .ok_or_else(|| not_found(format!("Path not found: {}", get_bare_path(path))))?;
        self.require_access(caller, id, access)
    }

    pub(crate) fn get_block_size(&self, caller: &Caller, path: &Path) -> Result<u64> {
        Ok(self
            .tree
            .get_file(self.expect_file(self.look_up(caller, path)?, get_bare_path(path))?)
            .block_size)
    }

    /// The inode of the file that was just opened at `path`, and the mode and owner of its parent.
    pub(crate) fn describe_open_file(&self, file_id: u64, path: &Path) -> (Inode, Mode, &Text) {
        let id = self.tree.find_by_inode_id(file_id).expect("the file was just opened");
        let parent = &self.tree[self.tree[id].parent];
        (
            self.build_inode(id, self.qualify(path), false).expect("no block is located"),
            parent.mode,
            &parent.owner,
        )
    }

    fn build_inode(&self, id: NodeId, path: Path, located: bool) -> Result<Inode> {
        let (node, status) = (&self.tree[id], self.build_status(id, path, located));
        let located = (located && !status.is_dir).then(|| self.locate_blocks(id, 0, status.size));
        Ok(Inode {
            status,
            id: self.tree.get_inode_id(id),
            child_count: node.child_count(),
            atime: node.atime,
            located: located.transpose()?,
        })
    }

    pub(super) fn resolve_readable_file(&self, caller: &Caller, path: &Path) -> Result<NodeId> {
        self.expect_file(Some(self.resolve_readable(caller, path)?), get_bare_path(path))
    }

    /// To a superuser, a path below a file is reported as missing.
    fn look_up(&self, caller: &Caller, path: &Path) -> Result<Option<NodeId>> {
        let path = path.path();
        let lookup =
            if caller.superuser { self.tree.find(path) } else { self.resolve(caller, path)? };
        Ok(lookup.node())
    }

    fn resolve_listable(&self, caller: &Caller, path: &Path) -> Result<Option<NodeId>> {
        let id = self.resolve(caller, path.path())?.node();
        if let Some(dir) = id.filter(|&id| self.tree[id].is_dir()) {
            self.require_access(caller, dir, Access::READ_EXECUTE)?;
        }
        Ok(id)
    }

    /// On HDFS `path` must be a file, and that is checked before the permissions.
    fn resolve_readable(&self, caller: &Caller, path: &Path) -> Result<NodeId> {
        let resolved = self.resolve(caller, path.path());
        let lookup = resolved.clone().unwrap_or_else(|_| self.tree.find(path.path()));
        if !self.is_hdfs() {
            return lookup.node().ok_or_else(|| self.missing_path_error(path));
        }
        if self.is_below_file(lookup) {
            return Err(self.not_a_directory_error(lookup.deepest, class::ACCESS_CONTROL));
        }
        let id = self.expect_file(lookup.node(), get_bare_path(path))?;
        resolved?;
        self.require_access(caller, id, Access::READ)?;
        Ok(id)
    }

    pub(super) fn expect_file(&self, id: Option<NodeId>, path: &str) -> Result<NodeId> {
        match id {
            None => Err(not_found(format!("File does not exist: {path}"))),
            Some(id) if self.tree[id].is_dir() => {
                Err(not_found(format!("Path is not a file: {path}")))
            }
            Some(id) => Ok(id),
        }
    }

    pub(super) fn build_status(&self, id: NodeId, path: Path, located: bool) -> FileStatus {
        let node = &self.tree[id];
        let file = node.file();
        FileStatus {
            path,
            is_dir: file.is_none(),
            size: file.map_or(0, |file| file.size()),
            block_size: file.map_or(0, |file| file.block_size),
            replication: file.map_or(0, |file| file.replication),
            mode: node.mode,
            owner: node.owner.clone(),
            group: node.group.clone(),
            mtime: node.mtime,
            hosts: file.filter(|_| located).map(|file| file.hosts.clone()),
        }
    }
}
