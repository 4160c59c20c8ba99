//! The values that a filesystem client takes from its configuration.

use super::{Configuration, CreateOptions, Error, Key, Mode, Result};

const UMASK: Key = Key::new("fs.permissions.umask-mode");
const REPLICATION: Key = Key::new("dfs.replication");
const BLOCK_SIZE: Key = Key::new("dfs.blocksize");

/// The default of `dfs.blocksize`.
pub(crate) const DEFAULT_BLOCK_SIZE: u64 = 128 << 20;

/// The parameters of a file creation, with all defaults applied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct NewFile {
    /// The mode after the umask.
    pub(crate) mode: Mode,
    /// Whether an existing file is replaced.
    pub(crate) overwrite: bool,
    pub(crate) replication: u16,
    pub(crate) block_size: u64,
    /// Whether missing ancestors are created.
    pub(crate) create_parent: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct FileDefaults {
    pub(crate) umask: Mode,
    replication: u16,
    block_size: u64,
}

impl FileDefaults {
    pub(crate) fn new(conf: &Configuration, local: bool) -> Result<Self> {
        let umask = conf.get_or(UMASK, "022")?;
        let invalid_umask = || {
            Error::illegal_argument(format!(
                "Unable to parse configuration {UMASK} with value {umask} as octal or symbolic umask."
            ))
        };
        Ok(Self {
            umask: parse_umask(&umask).ok_or_else(invalid_umask)?,
            replication: if local { 1 } else { conf.get_int(REPLICATION, 3)? as u16 },
            block_size: conf.get_bytes(BLOCK_SIZE, DEFAULT_BLOCK_SIZE as i64)?.max(1) as u64,
        })
    }

    pub(crate) fn block_size(self) -> u64 {
        self.block_size
    }

    pub(crate) fn new_file(self, options: CreateOptions) -> NewFile {
        NewFile {
            mode: options.mode.masked(self.umask),
            overwrite: options.overwrite,
            replication: options.replication.unwrap_or(self.replication),
            block_size: options.block_size.unwrap_or(self.block_size),
            create_parent: true,
        }
    }
}

/// Parses an octal umask such as `022`, or the allowed permissions in the form `u=rwx,g=rx,o=`.
fn parse_umask(text: &str) -> Option<Mode> {
    let text = text.trim();
    if let Ok(bits) = u16::from_str_radix(text, 8) {
        let digits = text.trim_start_matches('+').len();
        return ((3..=4).contains(&digits) && bits <= 0o777).then_some(Mode(bits));
    }
    let parse_letters = |letters: &str, table: &[(char, u16)]| {
        letters.chars().try_fold(0, |bits, c| Some(bits | table.iter().find(|(l, _)| *l == c)?.1))
    };
    let mut allowed = 0;
    for clause in text.split(',') {
        let (users, permissions) = clause.trim().split_once(['+', '-', '='])?;
        let users =
            parse_letters(users, &[('u', 0o700), ('g', 0o070), ('o', 0o007), ('a', 0o777)])?;
        let users = if users == 0 { 0o777 } else { users };
        let permissions =
            users & parse_letters(permissions, &[('r', 0o444), ('w', 0o222), ('x', 0o111)])?;
        allowed = match (clause.contains('+'), clause.contains('-')) {
            (true, _) => allowed | permissions,
            (_, true) => allowed & !permissions,
            _ => allowed & !users | permissions,
        };
    }
    Some(Mode(!allowed & 0o777))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_umask_is_octal_or_symbolic() {
        assert_eq!(parse_umask("0027"), Some(Mode(0o027)));
        assert_eq!(parse_umask("u=rwx,g=rx,o="), Some(Mode(0o027)));
        assert_eq!(parse_umask("a+rwx,o-w"), Some(Mode(0o002)));
        assert_eq!(parse_umask("22"), None);
        assert_eq!(parse_umask("u=z"), None);
    }
}
