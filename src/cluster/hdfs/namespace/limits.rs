//! The NameNode's limits on names, blocks and replication.

use std::time::Duration;

use crate::hadoop::{Configuration, Error, Result};

/// The limits that `hdfs-site.xml` can change. They apply only under [`Rules::Hdfs`](super::Rules).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Limits {
    /// `dfs.namenode.fs-limits.min-block-size`
    pub(crate) min_block_size: u64,
    /// `dfs.namenode.fs-limits.max-blocks-per-file`
    pub(crate) max_blocks_per_file: u64,
    /// `dfs.namenode.fs-limits.max-component-length`, in bytes; 0 for none.
    pub(crate) max_component_length: usize,
    /// `dfs.namenode.fs-limits.max-directory-items`
    pub(crate) max_directory_items: usize,
    /// `dfs.namenode.replication.min`
    pub(crate) min_replication: u16,
    /// `dfs.replication.max`
    pub(crate) max_replication: u16,
    /// `dfs.namenode.lease-hard-limit-sec`
    pub(crate) lease_hard_limit: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            min_block_size: 1 << 20,
            max_blocks_per_file: 10_000,
            max_component_length: 255,
            max_directory_items: 1 << 20,
            min_replication: 1,
            max_replication: 512,
            lease_hard_limit: Duration::from_secs(1200),
        }
    }
}

impl Limits {
    /// The limits that `conf` sets, and Hadoop's defaults for the rest.
    pub(crate) fn from_conf(conf: &Configuration) -> Result<Self> {
        let read = |key: &str, default: u64| {
            let invalid_value = |error: Error| Error::illegal_argument(format!("`{key}`: {error}"));
            let number = conf.get_bytes(key, default.cast_signed()).map_err(invalid_value)?;
            Ok::<_, Error>(number.max(0).cast_unsigned())
        };
        let read_limit = |name, default| read(&format!("dfs.namenode.fs-limits.{name}"), default);
        let read_count =
            |name, default: usize| read_limit(name, default as u64).map(|n| n as usize);
        let read_replication =
            |key, default: u16| read(key, default.into()).map(|n| n.min(0x7fff) as u16);
        let default = Self::default();
        let lease = read("dfs.namenode.lease-hard-limit-sec", default.lease_hard_limit.as_secs())?;
        Ok(Self {
            min_block_size: read_limit("min-block-size", default.min_block_size)?,
            max_blocks_per_file: read_limit("max-blocks-per-file", default.max_blocks_per_file)?,
            max_component_length: read_count("max-component-length", default.max_component_length)?,
            max_directory_items: read_count("max-directory-items", default.max_directory_items)?,
            min_replication: read_replication(
                "dfs.namenode.replication.min",
                default.min_replication,
            )?,
            max_replication: read_replication("dfs.replication.max", default.max_replication)?,
            lease_hard_limit: Duration::from_secs(lease),
        })
    }
}
