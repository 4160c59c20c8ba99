//! The files that a command reads.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::Scenario;
use crate::hadoop::{Configuration, Environment};

/// The site files of `scenario` with their includes. None if they do not load, which the command
/// reports later.
pub(super) fn list_site_files(scenario: &Scenario) -> Vec<PathBuf> {
    let load = |directory| Configuration::from_dir(directory, Environment::default()).ok();
    let conf = scenario.conf_dir.as_ref().and_then(load);
    conf.map_or(Vec::new(), |conf| conf.get_source_files().to_vec())
}

/// The existing files that a child's command line names: its program, its arguments, and the words
/// within those, as in `--input=FILE`, a class path or the script of `sh -c`.
#[expect(clippy::disallowed_methods, reason = "the child's program is looked up in PATH")]
pub(super) fn list_command_files(command: &[impl AsRef<OsStr>]) -> Vec<PathBuf> {
    let is_separator = |byte: &u8| byte.is_ascii_whitespace() || b"=:,;@&|<>()'\"".contains(byte);
    let arguments = command.iter().map(AsRef::as_ref);
    let words = arguments.clone().flat_map(|argument| argument.as_bytes().split(is_separator));
    let mut files: Vec<_> =
        arguments.chain(words.map(OsStr::from_bytes)).map(PathBuf::from).collect();
    if let Some((program, search_path)) = command.first().zip(std::env::var_os("PATH")) {
        files.extend(std::env::split_paths(&search_path).map(|path| path.join(program.as_ref())));
    }
    files.retain(|file| Path::is_file(file));
    files
}

/// The text of a file in UTF-8, or in UTF-16 as PowerShell's `>` saves it.
pub(super) fn read_text(path: &Path) -> Result<String, String> {
    let bytes =
        std::fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}
