//! Tests of the namespace: recordings of a real NameNode, rules that they do not cover, and a model.

mod blocks;
mod leases;
mod model;
mod recordings;
mod rules;
mod scale;

use std::fmt;

use bytes::Bytes;

use super::*;
use crate::cluster::security::Caller;
use crate::hadoop::{BlockHosts, Content, FileStatus, Mode, NewFile, Path, Result, Timestamp};

const NOW: Timestamp = Timestamp::START;
const MIB: u64 = 1 << 20;
const FILE: NewFile = NewFile {
    mode: Mode(0o644),
    overwrite: false,
    replication: 3,
    block_size: MIB,
    create_parent: true,
};
const OVERWRITE: NewFile = NewFile { overwrite: true, ..FILE };

impl Namespace {
    fn status(&self, caller: &Caller, path: &Path) -> Result<Option<FileStatus>> {
        Ok(self.get_inode(caller, path, false)?.map(|inode| inode.status))
    }
}

fn parse_path(text: &str) -> Path {
    text.parse().unwrap()
}

/// Each user has a client of their own, numbered by the length of the name.
fn create_caller(name: &str) -> Caller {
    Caller { user: name.into(), groups: [].into(), superuser: false, client: name.len() as u64 }
}

fn alice() -> Caller {
    create_caller("alice")
}

fn create_namespace(root: &str, rules: Rules) -> Namespace {
    Namespace::new(parse_path(root), rules, "alice".into())
}

fn create_hdfs() -> Namespace {
    create_namespace("hdfs://sim:8020/", Rules::Hdfs)
}

fn create_entry(path: &str, content: Option<Content>) -> Entry {
    Entry {
        path: parse_path(path),
        content,
        owner: "alice".into(),
        group: None,
        mode: None,
        mtime: NOW,
        block_size: MIB,
        replication: 3,
        hosts: BlockHosts::default(),
    }
}

fn create_sparse_entry(path: &str, size: u64) -> Entry {
    create_entry(path, Some(Content::Sparse(size)))
}

fn create_content(text: &'static str) -> Content {
    Content::Bytes(Bytes::from(text))
}

fn collect_bytes(chunks: Result<Chunks>) -> Vec<u8> {
    chunks.unwrap().flatten().collect()
}

/// The error's class, without its package, and its message.
#[track_caller]
fn format_error<T: fmt::Debug>(result: Result<T>) -> String {
    let error = result.unwrap_err();
    format!("{}: {}", error.class().rsplit('.').next().unwrap(), error.message())
}
