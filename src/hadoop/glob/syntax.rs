//! Escapes and syntax errors.

use crate::hadoop::Error;

/// Whether `text` contains no glob metacharacter.
pub(crate) fn is_literal(text: &str) -> bool {
    !text.bytes().any(|byte| matches!(byte, b'*' | b'?' | b'[' | b'{' | b'\\'))
}

/// Removes the escaping backslashes from `text`.
pub(crate) fn unescape(text: &str) -> String {
    let mut chars = text.chars();
    std::iter::from_fn(|| {
        chars.next().map(|c| if c == '\\' { chars.next().unwrap_or(c) } else { c })
    })
    .collect()
}

pub(super) fn pattern_error(reason: impl std::fmt::Display) -> Error {
    Error::io(format!("Illegal file pattern: {reason}"))
}
