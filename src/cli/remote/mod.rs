//! The commands for a real cluster: `mrsim submit` and `mrsim job`.

mod connection;
pub(super) mod job;
mod job_report;
mod lists;
pub(super) mod submit;

use std::ffi::OsString;

/// Hadoop's generic options that have one hyphen before a whole word.
const GENERIC_OPTIONS: [&str; 7] =
    ["conf", "fs", "jt", "files", "libjars", "archives", "tokenCacheFile"];

/// The process's arguments, with a second hyphen before each of Hadoop's generic options.
pub(super) fn normalize_arguments() -> Vec<OsString> {
    let mut words = Vec::from_iter(std::env::args_os());
    if words.get(1).is_some_and(|command| command == "submit" || command == "job") {
        for word in &mut words {
            let name = word.to_str().and_then(|word| word.strip_prefix('-')?.split('=').next());
            if name.is_some_and(|name| GENERIC_OPTIONS.contains(&name)) {
                *word = OsString::from_iter(["-".as_ref(), word.as_os_str()]);
            }
        }
    }
    words
}
