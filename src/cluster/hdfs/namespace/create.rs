//! Creating directories and files.

use super::file::File;
use super::limit_checks::is_valid_path;
use super::tree::{Lookup, NewNodeAttributes};
use super::{
    Access, Dir, Kind, Namespace, NodeId, Rules, Usage, already_exists, get_bare_path,
    invalid_path, is_a_directory, not_found,
};
use crate::cluster::security::Caller;
use crate::hadoop::{Error, Mode, NewFile, Path, Result, Timestamp, class};

impl Namespace {
    /// Creates a directory, and its missing ancestors if `create_parent`. False if it exists.
    pub(crate) fn mkdir(
        &mut self,
        caller: &Caller,
        path: &Path,
        mode: Mode,
        create_parent: bool,
        now: Timestamp,
    ) -> Result<bool> {
        let path = get_bare_path(path);
        self.check_length("mkdirs", path)?;
        self.check_safe_mode("create directory ", path)?;
        let lookup = self.resolve_new(caller, path)?;
        if !self.tree[lookup.deepest].is_dir() {
            return Err(self.file_conflict_error(lookup.deepest, lookup.node().is_some()));
        }
        if lookup.node().is_some() {
            return Ok(false);
        }
        self.check_can_create(caller, lookup)?;
        check_parent(path, lookup, create_parent)?;
        let attributes = NewNodeAttributes { owner: &caller.user, mode, now };
        self.add_with_ancestors(path, lookup, &attributes, mode, Kind::Dir(Dir::default()))?;
        Ok(true)
    }

    /// Creates an empty file, grants `caller` its lease, and returns its file id.
    pub(crate) fn create(
        &mut self,
        caller: &Caller,
        path: &Path,
        new: NewFile,
        now: Timestamp,
    ) -> Result<u64> {
        let (original_path, path) = (path, get_bare_path(path));
        self.check_length("create", path)?;
        let reserved = || path.strip_prefix("/.reserved").is_some_and(is_component_boundary);
        if self.is_hdfs() && (!is_valid_path(path) || reserved()) {
            return Err(invalid_path(path));
        }
        self.check_safe_mode("create file", path)?;
        let mut lookup = self.resolve_new(caller, path)?;
        if self.is_below_file(lookup) {
            return Err(
                self.file_conflict_error(lookup.deepest, lookup.parent_of_missing().is_some())
            );
        }
        self.check_can_create(caller, lookup)?;
        match lookup.node() {
            Some(old) => self.check_replaceable(caller, original_path, old, new.overwrite)?,
            None => check_parent(path, lookup, new.create_parent)?,
        }
        self.check_block_size(new.block_size)?;
        self.check_replication(
            path,
            new.replication,
            Some(self.leases.get_machine(caller.client)),
        )?;
        if let Some(old) = lookup.node() {
            if !new.overwrite {
                self.take_over_lease(caller, old, "CREATE_FILE", now)?;
                let machine = self.leases.get_machine(caller.client);
                return Err(already_exists(format!("{path} for client {machine} already exists")));
            }
            self.update_mtime(self.tree[old].parent, now);
            self.remove(old);
            lookup = self.tree.find(path);
        }
        let replication = if self.rules == Rules::Local { 1 } else { new.replication };
        let mut file = File::empty(new.block_size, replication, self.default_hosts.clone());
        file.writer = Some(caller.client);
        let attributes = NewNodeAttributes { owner: &caller.user, mode: new.mode, now };
        let inherited = self.tree[lookup.deepest].mode;
        let id = self.add_with_ancestors(path, lookup, &attributes, inherited, Kind::File(file))?;
        if self.is_hdfs() {
            self.leases.grant(caller.client, id, now);
        }
        Ok(self.tree.get_inode_id(id))
    }

    /// Records that the entries of `dir` changed.
    pub(super) fn update_mtime(&mut self, dir: NodeId, now: Timestamp) {
        if self.rules != Rules::Bare {
            self.tree[dir].mtime = now;
        }
    }

    /// Creates the missing ancestors in `lookup`, with a mode derived from `template_mode`.
    /// As on HDFS, those created before an error remain.
    pub(super) fn add_ancestors<'p>(
        &mut self,
        lookup: Lookup<'p>,
        attributes: &NewNodeAttributes,
        template_mode: Mode,
    ) -> Result<(NodeId, &'p str)> {
        let mode = Mode(match self.rules {
            Rules::Hdfs => template_mode.0 & 0o777 | 0o300,
            Rules::Local => 0o755,
            Rules::Bare => template_mode.0 | 0o300,
        });
        let attributes = NewNodeAttributes { mode, ..*attributes };
        let (mut dirs, name) = lookup.split_last();
        let parent = dirs.try_fold(lookup.deepest, |parent, name| {
            self.add_node(parent, name, &attributes, Kind::Dir(Dir::default()))
        })?;
        Ok((parent, name))
    }

    fn add_with_ancestors(
        &mut self,
        path: &str,
        lookup: Lookup,
        attributes: &NewNodeAttributes,
        template_mode: Mode,
        kind: Kind,
    ) -> Result<NodeId> {
        let (parent, name) = self.add_ancestors(lookup, attributes, template_mode)?;
        let id = self.add_node(parent, name, attributes, kind)?;
        self.tree.cache_path(path, id, attributes.owner);
        Ok(id)
    }

    fn add_node(
        &mut self,
        parent: NodeId,
        name: &str,
        attributes: &NewNodeAttributes,
        kind: Kind,
    ) -> Result<NodeId> {
        self.check_name(parent, name, true)?;
        self.check_quota(parent, Usage::ONE_NAME)?;
        self.charge(parent, Usage::ONE_NAME);
        self.update_mtime(parent, attributes.now);
        Ok(self.tree.add(parent, name, attributes, kind))
    }

    /// The first checks on the node `old` that exists at the path of a new file.
    fn check_replaceable(
        &self,
        caller: &Caller,
        original_path: &Path,
        old: NodeId,
        overwrite: bool,
    ) -> Result<()> {
        let path = get_bare_path(original_path);
        Err(match (self.rules, self.tree[old].is_dir(), overwrite) {
            (_, false, true) => return self.require_access(caller, old, Access::WRITE),
            (Rules::Hdfs, false, false) => return Ok(()),
            (Rules::Hdfs, true, _) => {
                already_exists(format!("{path} already exists as a directory"))
            }
            (Rules::Local, _, false) => {
                already_exists(format!("File already exists: {original_path}"))
            }
            (Rules::Local, true, true) => is_a_directory(path),
            (Rules::Bare, ..) => already_exists(path.into()),
        })
    }

    /// The error for creating a directory at `file` (if `is_exact_path`) or below it.
    pub(super) fn file_conflict_error(&self, file: NodeId, is_exact_path: bool) -> Error {
        let path = self.tree.get_path(file);
        match self.rules {
            Rules::Hdfs => already_exists(format!("Path is not a directory: {path}")),
            Rules::Local if is_exact_path => {
                already_exists(format!("Destination exists and is not a directory: {path}"))
            }
            Rules::Local => {
                let parent = self.root.child(&path[1..]);
                let message = format!("Parent path is not a directory: {parent}");
                Error::new(class::PARENT_NOT_DIRECTORY, message)
            }
            Rules::Bare => self.bare_file_conflict_error(file),
        }
    }

    pub(super) fn bare_file_conflict_error(&self, file: NodeId) -> Error {
        let message = format!("not a directory: {}", self.tree.get_path(file));
        Error::new(class::PARENT_NOT_DIRECTORY, message)
    }
}

fn is_component_boundary(rest: &str) -> bool {
    rest.is_empty() || rest.starts_with('/')
}

fn check_parent(path: &str, lookup: Lookup, create_parent: bool) -> Result<()> {
    if create_parent || lookup.parent_of_missing().is_some() {
        return Ok(());
    }
    let parent = path.rsplit_once('/').map_or("", |(parent, _)| parent);
    Err(not_found(format!("Parent directory doesn't exist: {parent}")))
}
