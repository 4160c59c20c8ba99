//! How many counters a job may have, and how long their names may be.

use crate::hadoop::{Configuration, Key, Result};

const COUNTERS: Key = Key::new("mapreduce.job.counters.max");
const GROUPS: Key = Key::new("mapreduce.job.counters.groups.max");
const COUNTER_NAME: Key = Key::new("mapreduce.job.counters.counter.name.max");
const GROUP_NAME: Key = Key::new("mapreduce.job.counters.group.name.max");

/// Limits on all groups but File System, Job and Map-Reduce Framework.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct CounterLimits {
    /// The maximum number of counters.
    pub(crate) counters: u32,
    /// The maximum number of groups.
    pub(crate) groups: u32,
    /// The longest counter name, in UTF-16 units.
    pub(crate) counter_name: u32,
    /// The longest group name, in UTF-16 units.
    pub(crate) group_name: u32,
}

impl Default for CounterLimits {
    fn default() -> Self {
        Self { counters: 120, groups: 50, counter_name: 64, group_name: 128 }
    }
}

impl CounterLimits {
    /// The limits that the `mapreduce.job.counters.*.max` keys set.
    pub(crate) fn from_conf(conf: &Configuration) -> Result<Self> {
        let read = |key: Key, default: u32| {
            conf.get_int(key, default.cast_signed()).map(|limit| limit.max(0).cast_unsigned())
        };
        let default = Self::default();
        Ok(Self {
            counters: read(COUNTERS, default.counters)?,
            groups: read(GROUPS, default.groups)?,
            counter_name: read(COUNTER_NAME, default.counter_name)?,
            group_name: read(GROUP_NAME, default.group_name)?,
        })
    }
}

/// Hadoop truncates a name that is over `limit` to `limit - 1` UTF-16 units.
pub(super) fn truncate_name(name: &str, limit: u32) -> &str {
    let limit = limit as usize;
    if name.len() <= limit || name.encode_utf16().nth(limit).is_none() {
        return name;
    }
    let mut units = 0;
    let end = name.find(|letter: char| {
        units += letter.len_utf16();
        units >= limit
    });
    &name[..end.unwrap_or(name.len())]
}
