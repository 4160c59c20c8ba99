//! The calls of Hadoop's client on the NameNode's RPC port. File content goes over WebHDFS.

use super::files::{self, BLOCK_SIZE, NOT_FOUND, Status, apply_umask, format_list, parse_mode};
use super::web::generate_content;
use super::{JavaException, Replayer, Reply, rpc};
use crate::rpc::{Pb, pb};

pub(super) const NAMENODE: &str = "hdfs.protocol.ClientProtocol";
const SUPERUSER: &str = "hdfs";
const CLIENT: &str = "DFSClient_NONMAPREDUCE_1_1";
const CREATE: i64 = 1;
const OVERWRITE: i64 = 2;
const DIRECTORY: i64 = 1;

/// Besides `AccessControlException`, the exceptions that the client unwraps for `method`.
fn get_unwrapped_classes(method: &str) -> &'static [&'static str] {
    match method {
        "concat" | "truncate" => &[],
        "mkdirs" | "create" => {
            &["FileNotFound", "FileAlreadyExists", "ParentNotDirectory", "NSQuotaExceeded"]
        }
        "rename" => &["ParentNotDirectory", "NSQuotaExceeded"],
        "delete" => &["FileNotFound", "PathIsNotEmptyDirectory"],
        _ => &["FileNotFound"],
    }
}

impl Replayer {
    pub(super) fn replay_hdfs(
        &self,
        user: &str,
        operation: &str,
        path: &str,
        words: &[&str],
    ) -> Reply {
        let call = |method, request| self.call_namenode(user, method, request);
        let done = |method, request| call(method, request).map(|_| "ok".into());
        let flag = |method, request| Ok((call(method, request)?.number(1) == 1).to_string());
        let locate =
            || Ok(call("getBlockLocations", pb().with(1, path).int(2, 0).int(3, i64::MAX))?.get(1));
        let number = |index: usize| words[index].parse::<i64>().unwrap();
        let on = pb().with(1, path);
        match operation {
            "mkdirs" => flag("mkdirs", on.with(2, pb().int(1, apply_umask(words[0]))).int(3, 1)),
            "create" => {
                let flags = if words[1] == "true" { CREATE | OVERWRITE } else { CREATE };
                let named = on.with(2, pb().int(1, apply_umask(words[0]))).with(3, CLIENT);
                let request = named.int(4, flags).int(5, 1).int(6, number(2)).int(7, BLOCK_SIZE);
                self.write(user, path, &call("create", request)?.get(1), words[3])
            }
            "append" => {
                self.write(user, path, &call("append", on.with(2, CLIENT))?.get(2), words[0])
            }
            "read" => match locate()?.number(1) - number(0) {
                ..0 => Err(JavaException::new("java.io.EOFException", "Cannot seek after EOF")),
                0 => Ok("\"\"".into()),
                _ => self.replay_webhdfs(SUPERUSER, operation, path, words),
            },
            "checksum" => {
                locate().and_then(|_| self.replay_webhdfs(SUPERUSER, operation, path, words))
            }
            "blocks" => {
                let range = |block: Pb| format!("{}+{}", block.number(2), block.get(1).number(4));
                Ok(format_list(locate()?.all(2).into_iter().map(range)))
            }
            "status" => {
                let missing =
                    || JavaException::new(NOT_FOUND, format!("File does not exist: {path}"));
                Ok(decode_status(&call("getFileInfo", on)?.all(1).pop().ok_or_else(missing)?)
                    .describe(path))
            }
            "list" => {
                let listing = call("getListing", on.with(2, "").int(3, 0))?.all(1).pop();
                let entries = listing.ok_or_else(|| files::missing_listing_error(path))?.all(1);
                Ok(format_list(entries.iter().map(|entry| decode_status(entry).describe(path))))
            }
            "summary" => {
                let summary = call("getContentSummary", on)?.get(1);
                Ok(files::format_summary([1, 2, 3, 4, 5, 6].map(|tag| summary.number(tag))))
            }
            "rename" => flag("rename", on.with(2, words[0])),
            "delete" => flag("delete", on.int(2, (words[0] == "true").into())),
            "setrep" => flag("setReplication", on.int(2, number(0))),
            "truncate" => flag("truncate", on.int(2, number(0)).with(3, CLIENT)),
            "chmod" => done("setPermission", on.with(2, pb().int(1, parse_mode(words[0])))),
            "chown" => {
                let names = (2..).zip(words).filter(|(_, name)| **name != "-");
                done("setOwner", names.fold(on, |request, (tag, name)| request.with(tag, name)))
            }
            "times" => done("setTimes", on.int(2, number(0)).int(3, number(1))),
            "quota" => done("setQuota", on.int(2, number(0)).int(3, number(1))),
            "access" => {
                let bits = words[0].chars().fold(0, |bits, it| bits << 1 | i64::from(it != '-'));
                done("checkAccess", on.int(2, bits))
            }
            "concat" => done("concat", on.with(2, words[0])),
            _ => panic!("unknown operation {operation}"),
        }
    }

    fn call_namenode(&self, user: &str, method: &str, request: Pb) -> Reply<Pb> {
        rpc(self.server.addresses().namenode, NAMENODE, user, method, request).map_err(
            |exception| {
                let is_named =
                    |name: &&str| exception.class.ends_with(&format!(".{name}Exception"));
                match ["AccessControl"].iter().chain(get_unwrapped_classes(method)).any(is_named) {
                    true => files::unwrap_exception(exception),
                    false => JavaException { is_wrapped: true, ..exception },
                }
            },
        )
    }

    /// Closes a file that has just been opened, and adds `size` bytes to it.
    fn write(&self, user: &str, path: &str, status: &Pb, size: &str) -> Reply {
        let request = pb().with(1, path).with(2, CLIENT).int(4, status.number(13));
        assert_eq!(self.call_namenode(user, "complete", request)?.number(1), 1);
        // Straight to the second step, since the first would count as a read.
        let query = format!("APPEND&namenoderpcaddress={}", self.server.addresses().namenode);
        let content = generate_content(size.parse().unwrap());
        self.send_webhdfs_request(SUPERUSER, "POST", path, &query, &content).map(|_| "ok".into())
    }
}

fn decode_status(message: &Pb) -> Status {
    Status {
        name: message.text(2),
        is_dir: message.number(1) == DIRECTORY,
        mode: message.get(4).number(1),
        owner: message.text(5),
        group: message.text(6),
        numbers: [3, 10, 11, 7, 8].map(|tag| message.number(tag)),
    }
}
