//! The calls of Hadoop's client for `webhdfs://`.

use std::ops::Range;

use serde_json::Value;

use super::files::{self, BLOCK_SIZE, Status, apply_umask, format_list, parse_mode};
use super::web::send_following_redirect;
use super::{JavaException, Replayer, Reply};
use crate::http::Response;

/// Where the MD5 is in the hex digits of a checksum, behind two sizes.
const MD5: Range<usize> = 24..56;

impl Replayer {
    pub(super) fn replay_webhdfs(
        &self,
        user: &str,
        operation: &str,
        path: &str,
        words: &[&str],
    ) -> Reply {
        let send =
            |method, query: &str, body| self.send_webhdfs_request(user, method, path, query, body);
        let get = |query| Ok::<_, JavaException>(send("GET", query, "")?.json());
        let done = |method, query: String| send(method, &query, "").map(|_| "ok".into());
        let flag =
            |method, query: String| Ok(send(method, &query, "")?.json()["boolean"].to_string());
        let [a, b, c] = [0, 1, 2].map(|index| {
            words
                .get(index)
                .filter(|it| **it != "-")
                .map(|it| percent_encode(it))
                .unwrap_or_default()
        });
        match operation {
            "mkdirs" => flag("PUT", format!("MKDIRS&permission={:o}", apply_umask(&a))),
            "create" => {
                let query = format!(
                    "CREATE&permission={:o}&overwrite={b}&replication={c}&blocksize={BLOCK_SIZE}",
                    apply_umask(&a)
                );
                send("PUT", &query, words[3]).map(|_| "ok".into())
            }
            "append" => send("POST", "APPEND", words[0]).map(|_| "ok".into()),
            "read" => {
                // It opens the file at the start, and again where it seeks to.
                send("GET", "OPEN", "")?;
                let bytes = send("GET", &format!("OPEN&offset={a}"), "")?.body;
                let expected = &bytes[..bytes.len().min(b.parse().unwrap())];
                Ok(format!("\"{}\"", String::from_utf8_lossy(expected)))
            }
            "checksum" => {
                let sum = &get("GETFILECHECKSUM")?["FileChecksum"];
                Ok(format!("{}:{}", text(&sum["algorithm"]), &text(&sum["bytes"])[MD5]))
            }
            "blocks" => {
                let blocks = &get("GETFILEBLOCKLOCATIONS")?["BlockLocations"]["BlockLocation"];
                let range = |block: &Value| format!("{}+{}", block["offset"], block["length"]);
                Ok(format_list(blocks.as_array().unwrap().iter().map(range)))
            }
            "status" => Ok(decode_status(&get("GETFILESTATUS")?["FileStatus"]).describe(path)),
            "list" => {
                let entries = &get("LISTSTATUS")?["FileStatuses"]["FileStatus"];
                Ok(format_list(
                    entries.as_array().unwrap().iter().map(|it| decode_status(it).describe(path)),
                ))
            }
            "summary" => {
                let summary = &get("GETCONTENTSUMMARY")?["ContentSummary"];
                let keys = [
                    "length",
                    "fileCount",
                    "directoryCount",
                    "quota",
                    "spaceConsumed",
                    "spaceQuota",
                ];
                Ok(files::format_summary(keys.map(|key| summary[key].as_i64().unwrap())))
            }
            "rename" => flag("PUT", format!("RENAME&destination={a}")),
            "delete" => flag("DELETE", format!("DELETE&recursive={a}")),
            "setrep" => flag("PUT", format!("SETREPLICATION&replication={a}")),
            "truncate" => flag("POST", format!("TRUNCATE&newlength={a}")),
            "chmod" => done("PUT", format!("SETPERMISSION&permission={a}")),
            "chown" => done("PUT", format!("SETOWNER&owner={a}&group={b}")),
            "times" => done("PUT", format!("SETTIMES&modificationtime={a}&accesstime={b}")),
            "quota" => done("PUT", format!("SETQUOTA&namespacequota={a}&storagespacequota={b}")),
            "access" => done("GET", format!("CHECKACCESS&fsaction={a}")),
            "concat" => done("POST", format!("CONCAT&sources={a}")),
            _ => panic!("unknown operation {operation}"),
        }
    }

    /// `query` starts with the operation's name.
    pub(super) fn send_webhdfs_request(
        &self,
        user: &str,
        method: &str,
        path: &str,
        query: &str,
        body: &str,
    ) -> Reply<Response> {
        let url = self.build_url(
            user,
            "webhdfs",
            &format!("/webhdfs/v1{}?op={query}", percent_encode(path)),
        );
        let (_, reply) = send_following_redirect(method, &url, body);
        if reply.status < 300 {
            return Ok(reply);
        }
        let error = &reply.json()["RemoteException"];
        let exception = JavaException::new(&text(&error["javaClassName"]), text(&error["message"]));
        // The client unwraps only subclasses of `IOException`.
        Err(JavaException {
            is_wrapped: exception.class.ends_with("IllegalArgumentException"),
            ..files::unwrap_exception(exception)
        })
    }
}

fn percent_encode(word: &str) -> String {
    let encode = |byte: u8| match byte.is_ascii_alphanumeric() || b"/-".contains(&byte) {
        true => char::from(byte).into(),
        false => format!("%{byte:02X}"),
    };
    word.bytes().map(encode).collect()
}

fn text(value: &Value) -> String {
    value.as_str().unwrap().into()
}

fn decode_status(json: &Value) -> Status {
    let numbers = ["length", "replication", "blockSize", "modificationTime", "accessTime"];
    Status {
        name: text(&json["pathSuffix"]),
        is_dir: json["type"] == "DIRECTORY",
        mode: parse_mode(&text(&json["permission"])),
        owner: text(&json["owner"]),
        group: text(&json["group"]),
        numbers: numbers.map(|key| json[key].as_i64().unwrap()),
    }
}
