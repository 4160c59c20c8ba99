//! Hadoop 3.5.0's default values and deprecated names.
//!
//! Each data file holds `name=value` records. A line that starts with a space continues a value.

use std::sync::{Arc, LazyLock};

use hashbrown::HashTable;

use super::Key;
use super::layer::{Entry, Layer, SourceLocation};
use crate::hadoop::Text;

/// One of the default files inside Hadoop's jars.
pub(super) struct DefaultFile {
    pub(super) name: &'static str,
    data: &'static str,
    pub(super) finals: &'static [&'static str],
}

pub(super) static DEFAULT_FILES: [DefaultFile; 3] = [
    DefaultFile {
        name: "core-default.xml",
        data: include_str!("data/core-default.txt"),
        finals: &[],
    },
    DefaultFile {
        name: "mapred-default.xml",
        data: include_str!("data/mapred-default.txt"),
        finals: &[
            "mapreduce.job.end-notification.max.attempts",
            "mapreduce.job.end-notification.max.retry.interval",
        ],
    },
    DefaultFile {
        name: "yarn-default.xml",
        data: include_str!("data/yarn-default.txt"),
        finals: &[],
    },
];

impl DefaultFile {
    pub(super) fn location(&self) -> Arc<SourceLocation> {
        Arc::new(SourceLocation::new(Text::new_static(self.name), None))
    }

    /// Names and values, in the file's order.
    pub(super) fn records(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        records(self.data)
    }
}

pub(super) static DEFAULTS: LazyLock<Layer> = LazyLock::new(|| {
    let mut layer = Layer::with_capacity(1100);
    for file in &DEFAULT_FILES {
        let location = file.location();
        for (name, value) in file.records() {
            let value = Some(Text::new_static(value));
            layer.insert(Entry::new(Key::new(name), value, Some(location.clone())));
        }
    }
    layer
});

pub(super) static RENAMES: LazyLock<Renames> = LazyLock::new(|| {
    let mut renames = Renames::default();
    for (old, new) in records(include_str!("data/deprecated.txt")) {
        let (old, new) = (Key::new(old), Key::new(new));
        renames.new_by_old.insert(old, new);
        renames.old_by_new.insert(new, old);
    }
    renames
});

#[derive(Default)]
pub(super) struct Renames {
    pub(super) new_by_old: KeyMap,
    /// Of two old names for one key, Hadoop keeps only the later in step with it.
    pub(super) old_by_new: KeyMap,
}

#[derive(Default)]
pub(super) struct KeyMap {
    table: HashTable<(Key<'static>, Key<'static>)>,
}

impl KeyMap {
    fn insert(&mut self, from: Key<'static>, to: Key<'static>) {
        self.table.entry(from.hash, |pair| pair.0 == from, |pair| pair.0.hash).insert((from, to));
    }

    pub(super) fn get(&self, key: Key) -> Option<Key<'static>> {
        self.table.find(key.hash, |pair| pair.0 == key).map(|pair| pair.1)
    }
}

fn records(data: &'static str) -> impl Iterator<Item = (&'static str, &'static str)> {
    let mut start = 0;
    memchr::memchr_iter(b'\n', data.as_bytes())
        .filter(|end| data.as_bytes().get(end + 1) != Some(&b' '))
        .filter_map(move |end| data[std::mem::replace(&mut start, end + 1)..end].split_once('='))
}
