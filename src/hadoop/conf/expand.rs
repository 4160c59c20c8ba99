//! `${variable}` expansion.

use std::borrow::Cow;
use std::ops::Range;

use super::Configuration;
use crate::hadoop::{Error, Result, class};

/// A value that needs this many substitutions is an error.
const MAX_SUBSTITUTIONS: usize = 20;

impl Configuration {
    /// Expands the variables in `text`, as a read expands those in a value.
    ///
    /// Expansion stops at the first unbound variable, and a variable that names itself leaves all
    /// of `text` as it is.
    pub fn expand<'t>(&self, text: &'t str) -> Result<Cow<'t, str>> {
        memchr::memchr(b'$', text.as_bytes()).map_or(Ok(text.into()), |_| self.substitute(text))
    }

    /// The `${variable}` in `text` that is expanded first. In an expanded value, it is the unbound
    /// one.
    pub fn first_variable(text: &str) -> Option<&str> {
        find_first_reference(text).map(|span| &text[span])
    }

    fn substitute<'t>(&self, original: &'t str) -> Result<Cow<'t, str>> {
        let mut text = Cow::Borrowed(original);
        for _ in 0..MAX_SUBSTITUTIONS {
            let Some(span) = find_first_reference(&text) else { return Ok(text) };
            let name = &text[span.start + 2..span.end - 1];
            let Some(value) = self.environment().resolve(name).or_else(|| self.raw(name)) else {
                return Ok(text);
            };
            if value.contains(&text[span.clone()]) {
                return Ok(original.into());
            }
            text = [&text[..span.start], value, &text[span.end..]].concat().into();
        }
        let message =
            format!("Variable substitution depth too large: {MAX_SUBSTITUTIONS} {original}");
        Err(Error::new(class::ILLEGAL_STATE, message))
    }
}

/// The leftmost `${name}` whose name is not empty and holds no `$` or space.
fn find_first_reference(text: &str) -> Option<Range<usize>> {
    memchr::memchr_iter(b'$', text.as_bytes()).find_map(|start| {
        let rest = text[start + 1..].strip_prefix('{')?.as_bytes();
        let length = memchr::memchr3(b'}', b'$', b' ', rest)?;
        (length > 0 && rest[length] == b'}').then(|| start..start + length + 3)
    })
}
