//! One table of properties. A configuration is a stack of three.

use std::fmt;
use std::sync::{Arc, OnceLock};

use hashbrown::HashTable;

use super::Key;
use crate::hadoop::Text;

/// A location in a configuration file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceLocation {
    /// The file's name in the configuration directory or in Hadoop's jars, or else its path.
    pub file: Text,
    /// The line, counted from 1, where one is known.
    pub line: Option<usize>,
}

impl SourceLocation {
    pub(super) fn new(file: impl Into<Text>, line: Option<usize>) -> Self {
        Self { file: file.into(), line }
    }
}

impl fmt::Display for SourceLocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.file)?;
        self.line.map_or(Ok(()), |line| write!(f, ":{line}"))
    }
}

#[derive(Clone)]
pub(super) struct Entry {
    hash: u64,
    pub(super) name: Text,
    /// `None` hides the layers below.
    pub(super) value: Option<Text>,
    /// `None` when a program set it.
    pub(super) location: Option<Arc<SourceLocation>>,
}

impl Entry {
    pub(super) fn new(
        key: Key,
        value: Option<Text>,
        location: Option<Arc<SourceLocation>>,
    ) -> Self {
        Self { hash: key.hash, name: key.to_text(), value, location }
    }

    pub(super) fn key(&self) -> Key<'_> {
        Key::hashed(&self.name, self.hash)
    }
}

#[derive(Clone, Default)]
pub(super) struct Layer {
    table: HashTable<Entry>,
    /// The cached length in `job.xml` of this layer and those below it.
    pub(super) xml_len: OnceLock<u64>,
}

impl Layer {
    /// The initial capacity, which holds the keys that a submission sets.
    const INITIAL_CAPACITY: usize = 56;

    pub(super) fn with_capacity(capacity: usize) -> Self {
        Self { table: HashTable::with_capacity(capacity), ..Self::default() }
    }

    #[inline]
    pub(super) fn find(&self, key: Key) -> Option<&Entry> {
        self.table.find(key.hash, |entry| entry.hash == key.hash && entry.name == key.name())
    }

    pub(super) fn insert(&mut self, new: Entry) {
        if self.table.capacity() == 0 {
            *self = Self::with_capacity(Self::INITIAL_CAPACITY);
        }
        self.xml_len.take();
        self.table
            .entry(new.hash, |entry| entry.key() == new.key(), |entry| entry.hash)
            .insert(new);
    }

    pub(super) fn merge(&mut self, above: Layer) {
        above.table.into_iter().for_each(|entry| self.insert(entry));
    }

    pub(super) fn retain(&mut self, keep: impl Fn(&Entry) -> bool) {
        self.xml_len.take();
        self.table.retain(|entry| keep(entry));
    }

    pub(super) fn is_empty(&self) -> bool {
        self.table.is_empty()
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.table.iter()
    }
}
