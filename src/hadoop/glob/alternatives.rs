//! Expands groups such as `{a,b/c}`, which span path components.

use std::ops::Range;

use super::syntax::{pattern_error, unescape};
use crate::hadoop::{Error, Result};

/// The maximum total size of a pattern's expansions, including intermediate ones.
const MAX_EXPANSION_BYTES: usize = 16 << 20;

/// The patterns that together match what `pattern` does, with no slash inside any group.
pub(crate) fn flatten(pattern: &str) -> Result<Vec<String>> {
    let mut flat = Vec::new();
    let mut pending = vec![(pattern.to_owned(), 0)];
    let mut bytes = 0;
    while let Some((text, from)) = pending.pop() {
        let Some((group, choices)) = next_group_with_slash(&text, from)? else {
            flat.push(text);
            continue;
        };
        for choice in choices.into_iter().rev() {
            // Hadoop loses the escapes inside such a group.
            let chosen = [&text[..group.start], &unescape(choice), &text[group.end..]].concat();
            bytes += chosen.len() + size_of::<String>();
            if bytes > MAX_EXPANSION_BYTES {
                let limit = MAX_EXPANSION_BYTES >> 20;
                let message =
                    format!("the glob {pattern} expands to over the limit of {limit} MiB");
                return Err(Error::over_limit(message));
            }
            pending.push((chosen, group.start));
        }
    }
    Ok(flat)
}

/// The range and the alternatives of the first outermost group at or after `from` that contains a
/// slash.
fn next_group_with_slash(text: &str, from: usize) -> Result<Option<(Range<usize>, Vec<&str>)>> {
    let mut choices = Vec::new();
    let (mut depth, mut group_start, mut choice_start) = (0, 0, 0);
    let mut bytes = text.bytes().enumerate().skip(from);
    while let Some((position, byte)) = bytes.next() {
        match (byte, depth) {
            (b'\\', _) if bytes.next().is_none() => {
                let end = text.encode_utf16().count();
                let reason =
                    format!("An escaped character does not present for glob {text} at {end}");
                return Err(pattern_error(reason));
            }
            (b'{', 0) => (depth, group_start, choice_start) = (1, position, position + 1),
            (b'{', _) => depth += 1,
            (b',' | b'}', 1) => {
                choices.push(&text[choice_start..position]);
                choice_start = position + 1;
                if byte == b'}' {
                    if text[group_start..position].contains('/') {
                        return Ok(Some((group_start..position + 1, choices)));
                    }
                    choices.clear();
                    depth = 0;
                }
            }
            (b'}', 2..) => depth -= 1,
            _ => {}
        }
    }
    Ok(None)
}
