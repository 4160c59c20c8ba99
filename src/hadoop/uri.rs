//! The part of `java.net.URI` that Hadoop's client relies on: its syntax, errors and escaping.

use std::borrow::Cow;
use std::fmt;
use std::net::Ipv6Addr;

use percent_encoding::{percent_decode_str, percent_encode_byte};

use super::{Error, Result, class};

const IN_PATH: AsciiSet = AsciiSet::unreserved_and(":@&=+$,;/");
const IN_AUTHORITY: AsciiSet = AsciiSet::unreserved_and(":@&=+$,;");
const IN_FRAGMENT: AsciiSet = AsciiSet::unreserved_and(":@&=+$,;/?[]");

/// The ASCII characters that a part may hold.
struct AsciiSet([bool; 256]);

impl AsciiSet {
    /// Letters, digits, the marks that are legal everywhere, and `punctuation`.
    const fn unreserved_and(punctuation: &str) -> Self {
        let mut legal = [false; 256];
        let mut byte = 0_u8;
        while byte < 128 {
            legal[byte as usize] = byte.is_ascii_alphanumeric()
                || matches!(byte, b'-' | b'_' | b'.' | b'!' | b'~' | b'*' | b'\'' | b'(' | b')');
            byte += 1;
        }
        let mut rest = punctuation.as_bytes();
        while let [byte, tail @ ..] = rest {
            legal[*byte as usize] = true;
            rest = tail;
        }
        Self(legal)
    }

    fn has_all(&self, text: &str) -> bool {
        text.bytes().all(|byte| self.0[usize::from(byte)])
    }
}

/// A URI as Java parses it, borrowing its text. Accessors decode escapes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Uri<'a> {
    text: &'a str,
    scheme: Option<&'a str>,
    authority: Option<&'a str>,
    path: Option<&'a str>,
    fragment: Option<&'a str>,
}

impl<'a> Uri<'a> {
    /// Parses `text`, failing with the `URISyntaxException` that `new URI(text)` throws.
    pub fn parse(text: &'a str) -> Result<Self> {
        let mut uri = Self { text, scheme: None, authority: None, path: None, fragment: None };
        let end = memchr::memchr(b'#', text.as_bytes()).unwrap_or(text.len());
        let mut start = 0;
        if let Some(colon) = text.find([':', '/', '?', '#']).filter(|&at| &text[at..=at] == ":") {
            uri.scheme = Some(uri.read_scheme(colon)?);
            start = colon + 1;
        }
        if uri.scheme.is_none() || text[start..].starts_with('/') {
            uri.read_hierarchy(start, end)?;
        } else if start == end {
            return Err(uri.syntax_error("Expected scheme-specific part", start));
        } else {
            uri.read_part(start, end, &IN_FRAGMENT, "opaque part")?;
        }
        if end < text.len() {
            uri.fragment = Some(uri.read_part(end + 1, text.len(), &IN_FRAGMENT, "fragment")?);
        }
        Ok(uri)
    }

    /// The text as it was given.
    pub fn as_str(&self) -> &'a str {
        self.text
    }

    /// What precedes the first colon.
    pub fn scheme(&self) -> Option<&'a str> {
        self.scheme
    }

    /// The host and port.
    pub fn authority(&self) -> Option<Cow<'a, str>> {
        self.authority.map(decode)
    }

    /// The path; `None` for an opaque URI such as `file:name`.
    pub fn path(&self) -> Option<Cow<'a, str>> {
        self.path.map(decode)
    }

    /// What follows `#`.
    pub fn fragment(&self) -> Option<Cow<'a, str>> {
        self.fragment.map(decode)
    }

    /// The text after Java's `normalize`, which resolves dots and leaves escapes as they are.
    pub(crate) fn normalised(&self) -> Cow<'a, str> {
        let written = self.path.unwrap_or_default();
        let path = normalise(written);
        if path == written {
            return self.text.into();
        }
        let end = self.text.find(['?', '#']).unwrap_or(self.text.len());
        let prefix = &self.text[..end - written.len()];
        let prefix = prefix.strip_suffix("//").unwrap_or(prefix);
        [prefix, &path, &self.text[end..]].concat().into()
    }

    fn read_scheme(&self, end: usize) -> Result<&'a str> {
        let scheme = &self.text[..end];
        match first_illegal_in_scheme(scheme) {
            _ if scheme.is_empty() => Err(self.syntax_error("Expected scheme name", 0)),
            Some(at) => Err(self.syntax_error("Illegal character in scheme name", at)),
            None => Ok(scheme),
        }
    }

    fn read_hierarchy(&mut self, mut start: usize, end: usize) -> Result<()> {
        let text = self.text;
        let query = memchr::memchr(b'?', &text.as_bytes()[..end]).unwrap_or(end);
        if text[start..].starts_with("//") {
            let from = start + 2;
            start = text[from..query].find('/').map_or(query, |at| from + at);
            if start > from {
                self.authority = Some(self.read_authority(from, start)?);
            } else if start == text.len() {
                return Err(self.syntax_error("Expected authority", from));
            }
        }
        self.path = Some(self.read_part(start, query, &IN_PATH, "path")?);
        if query < end {
            self.read_part(query + 1, end, &IN_FRAGMENT, "query")?;
        }
        Ok(())
    }

    fn read_authority(&self, start: usize, end: usize) -> Result<&'a str> {
        let authority = &self.text[start..end];
        if is_ipv6_authority(authority)
            || self.find_illegal_char(start, end, &IN_AUTHORITY)?.is_none()
        {
            return Ok(authority);
        }
        Err(self.syntax_error("Illegal character in authority", start))
    }

    fn read_part(
        &self,
        start: usize,
        end: usize,
        allowed: &AsciiSet,
        part: &str,
    ) -> Result<&'a str> {
        match self.find_illegal_char(start, end, allowed)? {
            Some(at) => Err(self.syntax_error(&format!("Illegal character in {part}"), at)),
            None => Ok(&self.text[start..end]),
        }
    }

    fn find_illegal_char(
        &self,
        start: usize,
        end: usize,
        allowed: &AsciiSet,
    ) -> Result<Option<usize>> {
        let part = &self.text[start..end];
        if allowed.has_all(part) {
            return Ok(None);
        }
        for (at, c) in part.char_indices().filter(|&(_, c)| !is_legal(c, allowed)) {
            if c != '%' {
                return Ok(Some(start + at));
            }
            let digits = part.as_bytes().get(at + 1..at + 3);
            if !digits.is_some_and(|digits| digits.iter().all(u8::is_ascii_hexdigit)) {
                return Err(self.syntax_error("Malformed escape pair", start + at));
            }
        }
        Ok(None)
    }

    fn syntax_error(&self, reason: &str, offset: usize) -> Error {
        let index = self.text[..offset].encode_utf16().count();
        Error::new(class::URI_SYNTAX, format!("{reason} at index {index}: {}", self.text))
    }
}

impl fmt::Display for Uri<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text)
    }
}

/// Resolves `.`, `..` and doubled slashes. As in Java, `/a/b/..` keeps a final slash: `/a/`.
pub(super) fn normalise(path: &str) -> Cow<'_, str> {
    let bytes = path.as_bytes();
    let needs_normalization =
        |name: &[u8]| matches!(name, [b'/', ..] | [b'.'] | [b'.', b'/' | b'.', ..]);
    let is_suspect = |at: usize| bytes[at] == b'/' && needs_normalization(&bytes[at + 1..]);
    if !path.starts_with('.') && !(0..bytes.len()).any(is_suspect) {
        return path.into();
    }
    let mut kept: Vec<&str> = Vec::new();
    let mut ends_in_name = false;
    for name in path.split('/') {
        ends_in_name = false;
        match name {
            "" | "." => {}
            ".." if kept.last().is_some_and(|&last| last != "..") => drop(kept.pop()),
            _ => {
                kept.push(name);
                ends_in_name = true;
            }
        }
    }
    let lead = match kept.first() {
        _ if path.starts_with('/') => "/",
        Some(first) if first.contains(':') => "./",
        _ => "",
    };
    let tail = if ends_in_name || kept.is_empty() { "" } else { "/" };
    [lead, &kept.join("/"), tail].concat().into()
}

/// Appends the URI that has these unescaped parts.
pub(super) fn compose(
    out: &mut String,
    scheme: Option<&str>,
    authority: Option<&str>,
    path: &str,
    fragment: Option<&str>,
) {
    if let Some(scheme) = scheme {
        out.extend([scheme, ":"]);
    }
    match authority {
        Some(authority) if is_ipv6_authority(authority) => out.extend(["//", authority]),
        Some(authority) => out.extend(["//", &escape(authority, &IN_AUTHORITY)]),
        None => {}
    }
    out.push_str(&escape_path(path));
    if let Some(fragment) = fragment {
        out.extend(["#", &escape(fragment, &IN_FRAGMENT)]);
    }
}

/// Escapes `path` for use in a URI.
pub(super) fn escape_path(path: &str) -> Cow<'_, str> {
    escape(path, &IN_PATH)
}

pub(super) fn first_illegal_in_scheme(scheme: &str) -> Option<usize> {
    scheme.bytes().enumerate().position(|(at, byte)| {
        !(byte.is_ascii_alphabetic() || at > 0 && matches!(byte, b'0'..=b'9' | b'+' | b'-' | b'.'))
    })
}

fn escape<'a>(text: &'a str, allowed: &AsciiSet) -> Cow<'a, str> {
    if allowed.has_all(text) {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if is_legal(c, allowed) {
            escaped.push(c);
        } else {
            escaped.extend(c.encode_utf8(&mut [0; 4]).bytes().map(percent_encode_byte));
        }
    }
    escaped.into()
}

fn decode(text: &str) -> Cow<'_, str> {
    if text.contains('%') { percent_decode_str(text).decode_utf8_lossy() } else { text.into() }
}

/// Unlike RFC 3986, Java leaves visible non-ASCII characters as they are.
fn is_legal(c: char, allowed: &AsciiSet) -> bool {
    match c {
        '\0'..='\x7f' => allowed.0[c as usize],
        _ => !c.is_control() && !c.is_whitespace(),
    }
}

fn is_ipv6_authority(authority: &str) -> bool {
    let parts = authority.strip_prefix('[').and_then(|rest| rest.split_once(']'));
    parts.is_some_and(|(address, port)| {
        let port_is_valid = port.strip_prefix(':').is_some_and(|port| port.parse::<u16>().is_ok());
        address.parse::<Ipv6Addr>().is_ok() && (port.is_empty() || port_is_valid)
    })
}
