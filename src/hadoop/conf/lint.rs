//! Warnings about misspelt keys and invalid values, which Hadoop accepts silently.

use std::sync::LazyLock;

use super::Configuration;
use super::configuration::resolve_deprecated_name;
use super::tables::DEFAULT_FILES;
use crate::hadoop::{Set, java};

/// The minimum length of a word that is checked for typos. Shorter words are often one letter from
/// another real key, as in `fs.s3n` and `fs.s3a`.
const MIN_MISSPELT_WORD_LENGTH: usize = 6;

/// Keys that Hadoop compares with its own words without trimming them.
const UNTRIMMED: [&str; 2] = ["mapreduce.framework.name", "mapreduce.job.queuename"];

static KNOWN_KEYS: LazyLock<Vec<&str>> = LazyLock::new(|| {
    DEFAULT_FILES.iter().flat_map(|file| file.records().map(|(name, _)| name)).collect()
});

impl Configuration {
    /// Warnings about the non-default settings, each with its file and line if a file set it.
    /// [`warnings`](Self::warnings) has those from loading.
    pub fn lint(&self) -> Vec<String> {
        let changes = self.changes_since(&Self::new());
        let values = changes.iter().filter_map(|(key, value)| Some((&**key, value.as_deref()?)));
        let with_location = |(key, warning): (&str, String)| match self.source(key) {
            Some(location) => format!("{location}: {warning}"),
            None => warning,
        };
        Self::lint_settings(values).map(with_location).collect()
    }

    /// At most one warning for each key of `settings`.
    pub(crate) fn lint_settings<'a>(
        settings: impl Iterator<Item = (&'a str, &'a str)>,
    ) -> impl Iterator<Item = (&'a str, String)> {
        let (defaults, mut checked_keys) = (Self::new(), Set::default());
        settings.filter_map(move |(key, value)| {
            let warning = match defaults.raw(key) {
                _ if checked_keys.contains(key) => return None,
                Some(default) => Some(lint_value(key, value, default)?),
                None => lint_key(key),
            };
            checked_keys.insert(key);
            Some((key, warning?))
        })
    }
}

/// Checks a key that has no default for typos and invisible characters.
fn lint_key(key: &str) -> Option<String> {
    if key.contains(is_invisible) {
        return Some(format!("the name {key:?} holds a character that does not show"));
    }
    let is_renamed = resolve_deprecated_name(key.into()).name() != key;
    let intended = find_intended_key(key).filter(|_| !is_renamed)?;
    Some(format!("{key} is not one of Hadoop's defaults; did you mean {intended}?"))
}

fn lint_value(key: &str, value: &str, default: &str) -> Option<String> {
    if value.contains("${") {
        None
    } else if is_boolean(default) && !is_boolean(value) && !value.trim().is_empty() {
        Some(format!("{key}: {value:?} is neither true nor false, so Hadoop ignores it"))
    } else if UNTRIMMED.contains(&key) && value.trim() != value {
        Some(format!("{key}: the value {value:?} keeps the blanks around it"))
    } else {
        None
    }
}

/// Whether `c` is an invisible character that is often copied from web pages.
fn is_invisible(c: char) -> bool {
    matches!(
        c,
        '\u{a0}' | '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{3000}' | '\u{feff}'
    )
}

fn is_boolean(text: &str) -> bool {
    let text = java::trim(text);
    text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false")
}

/// The known key that differs from `key` only in case, in separators, or by one edit in one word.
fn find_intended_key(key: &str) -> Option<&'static str> {
    let words = |key| str::split(key, ['.', '-', '_']);
    let is_intended = |known: &&&'static str| {
        if known.len().abs_diff(key.len()) > 1 || words(known).count() != words(key).count() {
            return false;
        }
        let mut differing =
            words(key).zip(words(known)).filter(|(a, b)| !a.eq_ignore_ascii_case(b));
        match (differing.next(), differing.next()) {
            (None, _) => true,
            (Some((written, right)), None) => {
                right.len() >= MIN_MISSPELT_WORD_LENGTH
                    && strsim::osa_distance(&written.to_lowercase(), &right.to_lowercase()) == 1
            }
            _ => false,
        }
    };
    KNOWN_KEYS.iter().find(is_intended).copied().filter(|known| *known != key)
}
