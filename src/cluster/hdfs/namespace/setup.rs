//! Creating the initial files of a run, without permission or quota checks.

use super::file::File;
use super::tree::NewNodeAttributes;
use super::{Dir, Kind, Namespace, NodeId, Rules, Usage, get_bare_path};
use crate::hadoop::{BlockHosts, Content, Error, Mode, Path, Result, Text, Timestamp};

/// A file or directory that a namespace starts with.
#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub(crate) path: Path,
    /// `None` for a directory.
    pub(crate) content: Option<Content>,
    pub(crate) owner: Text,
    /// By default, that of its parent.
    pub(crate) group: Option<Text>,
    /// By default 644 for a file and 755 for a directory.
    pub(crate) mode: Option<Mode>,
    pub(crate) mtime: Timestamp,
    pub(crate) block_size: u64,
    pub(crate) replication: u16,
    pub(crate) hosts: BlockHosts,
}

impl Namespace {
    /// Adds an entry and its missing parents, which are 755 and belong to the namespace's owner.
    ///
    /// A file replaces whatever is there. A directory that exists keeps its children, and its
    /// group and mode unless they are given. Quotas are charged but not enforced.
    pub(crate) fn put(&mut self, entry: Entry) -> Result<()> {
        let path = get_bare_path(&entry.path);
        self.check_length("put", path)?;
        let lookup = self.tree.find(path);
        let replaces = entry.content.is_some() && lookup.node().is_some();
        if !self.tree[lookup.deepest].is_dir() && !replaces {
            return Err(self.bare_file_conflict_error(lookup.deepest));
        }
        let id = match (entry.content, lookup.node()) {
            (None, Some(id)) => id,
            (None, None) => self.put_node(path, Kind::Dir(Dir::default())),
            (Some(_), Some(NodeId::ROOT)) => {
                return Err(Error::illegal_argument("/ is a directory and cannot be a file"));
            }
            (Some(_), _) if entry.block_size == 0 => {
                return Err(Error::illegal_argument(format!("The block size of {path} is 0")));
            }
            (Some(content), old) => {
                if let Some(old) = old {
                    self.remove(old);
                }
                let replication = if self.rules == Rules::Local { 1 } else { entry.replication };
                let file = File::empty(entry.block_size, replication, entry.hosts);
                let id = self.put_node(path, Kind::File(file));
                self.change_file(id, |file| file.set_content(content));
                let node = &mut self.tree[id];
                (node.mode, node.atime) = (Mode(0o644), entry.mtime);
                id
            }
        };
        let node = self.tree.permissions_mut(id);
        (node.owner, node.mtime) = (entry.owner, entry.mtime);
        node.mode = entry.mode.unwrap_or(node.mode);
        if let Some(group) = entry.group {
            node.group = group;
        }
        Ok(())
    }

    fn put_node(&mut self, path: &str, kind: Kind) -> NodeId {
        let owner = self.owner.clone();
        let attributes =
            NewNodeAttributes { owner: &owner, mode: Mode(0o755), now: Timestamp::START };
        let lookup = self.tree.find(path);
        let (dirs, name) = lookup.split_last();
        let nodes = dirs.map(|name| (name, Kind::Dir(Dir::default()))).chain([(name, kind)]);
        nodes.fold(lookup.deepest, |parent, (name, kind)| {
            self.charge(parent, Usage::ONE_NAME);
            self.tree.add(parent, name, &attributes, kind)
        })
    }
}
