//! Behavior that Hadoop's RPC and WebHDFS clients share.

use super::JavaException;

/// A client that applies its umask drops the sticky bit too.
const UMASK: i64 = 0o1022;
pub(super) const BLOCK_SIZE: i64 = 1 << 20;
pub(super) const NOT_FOUND: &str = "java.io.FileNotFoundException";

pub(super) fn parse_mode(octal: &str) -> i64 {
    i64::from_str_radix(octal, 8).unwrap()
}

pub(super) fn apply_umask(octal: &str) -> i64 {
    parse_mode(octal) & !UMASK
}

pub(super) fn missing_listing_error(path: &str) -> JavaException {
    JavaException::new(NOT_FOUND, format!("File {path} does not exist."))
}

/// The exception as the client reconstructs it. Two classes treat their message as a path.
pub(super) fn unwrap_exception(exception: JavaException) -> JavaException {
    let description = match exception.class.rsplit('.').next() {
        Some("PathIsNotEmptyDirectoryException") => "Directory is not empty",
        Some("PathIsNotDirectoryException") => "Is not a directory",
        _ => return exception,
    };
    JavaException { message: format!("`{0}': {description}: {0}", exception.message), ..exception }
}

pub(super) fn format_list(items: impl IntoIterator<Item = String>) -> String {
    format!("[{}]", Vec::from_iter(items).join(", "))
}

pub(super) struct Status {
    /// Empty for the path that was asked about.
    pub(super) name: String,
    pub(super) is_dir: bool,
    pub(super) mode: i64,
    pub(super) owner: String,
    pub(super) group: String,
    /// Length, replication, block size, modification time and access time.
    pub(super) numbers: [i64; 5],
}

impl Status {
    pub(super) fn describe(&self, requested_path: &str) -> String {
        let Self { name, mode, owner, group, .. } = self;
        let [size, replication, block, mtime, atime] = self.numbers;
        let slash = if name.is_empty() { "" } else { "/" };
        let kind = if self.is_dir { "dir" } else { "file" };
        format!(
            "{requested_path}{slash}{name} {kind} {mode:o} {owner}:{group} {size} x{replication} /{block} \
             {mtime} {atime}"
        )
    }
}

/// The format of `hdfs dfs -count -q`.
pub(super) fn format_summary(
    [size, files, dirs, name_quota, space, space_quota]: [i64; 6],
) -> String {
    let left = |quota: i64, used: i64| match quota {
        ..0 => "none inf".into(),
        _ => format!("{quota} {}", quota - used),
    };
    format!("{} {} {dirs} {files} {size}", left(name_quota, dirs + files), left(space_quota, space))
}
