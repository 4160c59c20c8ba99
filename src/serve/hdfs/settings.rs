//! The HDFS settings in the servers' configuration.

use super::checksum::PACKET_SIZE;
use crate::hadoop::{Configuration, CreateOptions, FileDefaults, Result};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Settings {
    pub(crate) block_size: u64,
    pub(crate) replication: u16,
    pub(crate) trash_minutes: u64,
    /// `dfs.ls.limit`: the maximum number of entries in one page of a listing.
    pub(crate) page_size: usize,
    /// How many bytes of a file a reader locates at a time.
    pub(super) prefetch_size: u64,
}

impl Settings {
    pub(crate) const PACKET_SIZE: u32 = PACKET_SIZE as u32;
    pub(crate) const BUFFER_SIZE: u32 = 4096;
    /// The id of the policy `HOT`.
    pub(crate) const STORAGE_POLICY: u32 = 7;

    pub(super) fn new(conf: &Configuration) -> Result<Self> {
        let file = FileDefaults::new(conf, false)?.new_file(CreateOptions::default());
        let ten_blocks = file.block_size.cast_signed().saturating_mul(10);
        let page_size = conf.get_int("dfs.ls.limit", 0)?.try_into().ok().filter(|size| *size > 0);
        Ok(Self {
            block_size: file.block_size,
            replication: file.replication,
            trash_minutes: conf.get_float("fs.trash.interval", 0.0)? as u64,
            page_size: page_size.unwrap_or(1000),
            prefetch_size: conf
                .get_long("dfs.client.read.prefetch.size", ten_blocks)?
                .cast_unsigned(),
        })
    }
}
