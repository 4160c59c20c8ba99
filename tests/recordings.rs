//! Checks mrsim against what real Hadoop 3.5.0 was recorded doing.
//!
//! The recordings are in `fixtures/hadoop`, or in the directory that `MRSIM_RECORDINGS` names.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

#[cfg(feature = "serve")]
#[path = "support/http.rs"]
#[expect(dead_code, reason = "the other test binary uses the rest")]
mod http;
#[path = "support/mock_session.rs"]
mod mock_session;
#[cfg(feature = "serve")]
#[path = "support/rpc.rs"]
#[expect(dead_code, reason = "the other test binary uses the rest")]
mod rpc;

mod recordings {
    #[cfg(feature = "serve")]
    mod cluster;
    mod conf;
    mod jobcontrol;
    mod monitor;
    mod options;
    mod scripted;
    mod submit;
}

fn bundled() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/hadoop")
}

#[expect(clippy::disallowed_methods, reason = "it chooses the cases and reaches no run")]
fn chosen() -> PathBuf {
    std::env::var_os("MRSIM_RECORDINGS").map_or_else(bundled, PathBuf::from)
}

/// The files or directories of one set of recordings, in name order. There must be some.
fn cases(set: &str) -> Vec<PathBuf> {
    cases_in(&chosen().join(set))
}

fn cases_in(directory: &Path) -> Vec<PathBuf> {
    let entries =
        fs::read_dir(directory).unwrap_or_else(|e| panic!("{}: {e}", directory.display()));
    let mut cases: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    assert!(!cases.is_empty(), "no recordings in {}", directory.display());
    cases.sort();
    cases
}

/// Runs `check` on every case of a set, and fails with all the differences that it returns.
fn check_all(set: &str, check: impl Fn(&Path) -> Result<(), String>) {
    check_cases(cases(set), check);
}

fn check_cases(cases: Vec<PathBuf>, check: impl Fn(&Path) -> Result<(), String>) {
    let describe = |case: &PathBuf| Some(format!("{}: {}", case.display(), check(case).err()?));
    let failures: Vec<_> = cases.iter().filter_map(describe).collect();
    let (failed, all) = (failures.len(), cases.len());
    assert!(failures.is_empty(), "{failed} of {all} differ from Hadoop:\n{}", failures.join("\n"));
}

fn read_json(file: &Path) -> Value {
    let bytes = fs::read(file).unwrap_or_else(|e| panic!("{}: {e}", file.display()));
    serde_json::from_slice(&bytes).unwrap_or_else(|e| panic!("{}: {e}", file.display()))
}

fn same(what: &str, recorded: &Value, ours: &Value) -> Result<(), String> {
    if recorded == ours { Ok(()) } else { Err(format!("{what}: expected {recorded}, got {ours}")) }
}
