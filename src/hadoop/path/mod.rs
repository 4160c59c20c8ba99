//! Hadoop's `Path`: a normalised URI whose text is not escaped.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use arrayvec::ArrayString;
use serde::{Serialize, Serializer};

use super::uri::normalise;
use super::{Error, Result, Text, Uri, class, uri};

/// The longest text that [`Path::parse`] takes, in bytes.
const MAX_LEN: usize = 1 << 20;

/// The name of a file or directory, such as `hdfs://sim:8020/data/in` or `in/part-0`.
///
/// Clones share their text. Paths compare by that text, byte by byte.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Path {
    text: Arc<str>,
    /// The path proper. The scheme and authority precede it, and a `#fragment` may follow.
    start: u32,
    end: u32,
}

impl Path {
    /// Parses and normalises `text` as `new Path(String)` does.
    ///
    /// Nothing is unescaped, and `#` and `?` are ordinary characters.
    pub fn parse(text: &str) -> Result<Self> {
        if text.is_empty() {
            return Err(Error::illegal_argument("Can not create a Path from an empty string"));
        }
        check_len(text)?;
        let colon = text.bytes().position(|byte| byte == b':' || byte == b'/');
        let (scheme, rest) = match colon.filter(|&at| text.as_bytes()[at] == b':') {
            Some(at) => (Some(&text[..at]), &text[at + 1..]),
            None => (None, text),
        };
        let (authority, path) = match rest.strip_prefix("//").filter(|rest| !rest.is_empty()) {
            Some(rest) => {
                let (authority, path) =
                    rest.split_at(rest.bytes().take_while(|&byte| byte != b'/').count());
                (Some(authority), path)
            }
            None => (None, rest),
        };
        let path = trim_slashes(path);
        if let Some(scheme) = scheme {
            check_scheme(scheme, authority, path)?;
        }
        let prefix = match authority {
            Some("") => &text[..text.len() - rest.len()],
            _ => &text[..text.len() - rest.len() + authority.map_or(0, |name| name.len() + 2)],
        };
        Ok(Self::assemble(prefix, &[&normalise(path)], ""))
    }

    /// The path that `uri` names, with its fragment, as `new Path(URI)` gives it.
    pub fn from_uri(uri: &Uri) -> Result<Self> {
        check_len(uri.as_str())?;
        let Some(path) = uri.path() else { return Err(relative_in_absolute(uri.as_str())) };
        let prefix = match (uri.scheme(), uri.authority()) {
            (Some(scheme), None) => Cow::from(&uri.as_str()[..=scheme.len()]),
            (Some(scheme), Some(authority)) => [scheme, "://", &authority].concat().into(),
            (None, Some(authority)) => ["//", &authority].concat().into(),
            (None, None) => "".into(),
        };
        let fragment = uri.fragment().map(|name| ["#", &name].concat()).unwrap_or_default();
        Ok(Self::assemble(&prefix, &[&normalise(&path)], &fragment))
    }

    /// `/`, on no particular filesystem.
    pub fn root() -> Self {
        Self::assemble("", &["/"], "")
    }

    /// The whole text, as Java's `toString` gives it.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// The scheme, such as `hdfs`.
    pub fn scheme(&self) -> Option<&str> {
        let prefix = self.prefix();
        let end = prefix.bytes().position(|byte| byte == b':' || byte == b'/')?;
        prefix.get(..end).filter(|scheme| !scheme.is_empty())
    }

    /// The host and port.
    pub fn authority(&self) -> Option<&str> {
        let prefix = self.prefix();
        Some(&prefix[prefix.bytes().position(|byte| byte == b'/')? + 2..])
    }

    /// The text without scheme, authority and fragment.
    pub fn path(&self) -> &str {
        &self.text[self.start as usize..self.end as usize]
    }

    /// The link name of a cache entry. Only a path made [from a URI](Self::from_uri) has one.
    pub fn fragment(&self) -> Option<&str> {
        self.suffix().strip_prefix('#')
    }

    /// The last component; empty for the root.
    pub fn name(&self) -> &str {
        let path = self.path();
        &path[path.bytes().rposition(|byte| byte == b'/').map_or(0, |slash| slash + 1)..]
    }

    /// The names between the slashes.
    pub fn components(&self) -> impl DoubleEndedIterator<Item = &str> + Clone {
        self.path().split('/').filter(|name| !name.is_empty())
    }

    /// Whether the path proper starts at the root.
    pub fn is_absolute(&self) -> bool {
        self.text.as_bytes().get(self.start as usize) == Some(&b'/')
    }

    /// Whether it has neither scheme nor authority.
    pub(crate) fn is_bare(&self) -> bool {
        self.start == 0
    }

    /// Whether its scheme and authority have the same text as those of `other`.
    pub(crate) fn has_prefix_of(&self, other: &Path) -> bool {
        self.text.as_bytes()[..self.start as usize] == other.text.as_bytes()[..other.start as usize]
    }

    /// Whether the path proper ends in a slash, as the root does.
    pub(crate) fn has_final_slash(&self) -> bool {
        self.end > self.start && self.text.as_bytes()[self.end as usize - 1] == b'/'
    }

    /// Whether this is `ancestor` or lies below it. Schemes and authorities are not compared.
    pub fn is_within(&self, ancestor: &Path) -> bool {
        let ancestor = ancestor.path();
        let rest = self.path().strip_prefix(ancestor.strip_suffix('/').unwrap_or(ancestor));
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    /// The directory that holds this path; `None` at the root.
    pub fn parent(&self) -> Option<Path> {
        let path = self.path();
        let parent = match path.bytes().rposition(|byte| byte == b'/') {
            _ if path.is_empty() || path == "/" => return None,
            Some(slash) if &path[..slash] != "." => &path[..slash.max(1)],
            _ => "",
        };
        Some(Self::assemble(self.prefix(), &[parent], ""))
    }

    /// The entry called `name` in this directory. The name is taken literally.
    pub fn child(&self, name: &str) -> Path {
        Self::assemble(self.prefix(), &[self.path(), self.separator(), name], "")
    }

    /// Resolves `name` as `new Path(parent, String)` does, which fails if it contains a colon.
    pub(crate) fn parse_child(&self, name: &str) -> Result<Path> {
        if matches!(name, "" | "." | "..") || name.contains(':') {
            return Ok(self.join(&Path::parse(name)?));
        }
        Ok(self.child(name))
    }

    /// Resolves `other` against this directory, as `new Path(parent, child)` does.
    pub fn join(&self, other: &Path) -> Path {
        if other.scheme().is_some() {
            return Self::assemble(other.prefix(), &[trim_slashes(other.path())], other.suffix());
        }
        let prefix = match (self.scheme(), other.prefix()) {
            (_, "") => Cow::from(self.prefix()),
            (Some(scheme), authority) => [scheme, ":", authority].concat().into(),
            (None, authority) => authority.into(),
        };
        let path = if other.is_absolute() || other.start > 0 {
            Cow::from(other.path())
        } else {
            [self.path(), self.separator(), other.path()].concat().into()
        };
        Self::assemble(&prefix, &[trim_slashes(&normalise(&path))], other.suffix())
    }

    /// Fills in what is missing from a filesystem's root and working directory.
    pub fn qualified(&self, fs_root: &Path, working_dir: &Path) -> Path {
        let path = if self.is_absolute() { self } else { &working_dir.join(self) };
        let prefix = match (path.scheme(), path.authority()) {
            (Some(_), Some(_)) => return path.clone(),
            (None, None) => Cow::from(fs_root.prefix()),
            (Some(scheme), None) => match fs_root.authority() {
                Some(authority) => [scheme, "://", authority].concat().into(),
                None => return path.clone(),
            },
            (None, Some(authority)) => match fs_root.scheme() {
                Some(scheme) => [scheme, "://", authority].concat().into(),
                None => return path.clone(),
            },
        };
        Self::assemble(&prefix, &[trim_slashes(path.path())], path.suffix())
    }

    /// The path proper, without scheme, authority and fragment.
    pub(crate) fn without_scheme(&self) -> Path {
        if self.path().len() == self.text.len() {
            return self.clone();
        }
        Self::assemble("", &[self.path()], "")
    }

    /// The same file under another link name, or none.
    pub(crate) fn with_fragment(&self, fragment: Option<&str>) -> Path {
        if fragment == self.fragment() {
            return self.clone();
        }
        let suffix = fragment.map(|name| ["#", name].concat()).unwrap_or_default();
        Self::assemble(self.prefix(), &[self.path()], &suffix)
    }

    /// Without the final slash that a URI, or a last component `.` or `..`, can leave.
    pub(crate) fn without_final_slash(&self) -> Path {
        match trim_slashes(self.path()) {
            trimmed if trimmed.len() == self.path().len() => self.clone(),
            trimmed => Self::assemble(self.prefix(), &[trimmed], self.suffix()),
        }
    }

    /// The escaped text, as `toUri().toString()` gives it.
    pub fn to_uri(&self) -> String {
        let mut text = String::with_capacity(self.text.len());
        uri::compose(&mut text, self.scheme(), self.authority(), self.path(), self.fragment());
        text
    }

    /// The order of Java's `compareTo` on one filesystem: escaped text, by UTF-16 unit.
    pub(crate) fn uri_order(&self) -> impl Ord + use<> {
        let escaped = match uri::escape_path(self.path()) {
            Cow::Borrowed(_) => self.clone(),
            Cow::Owned(escaped) => Self::assemble("", &[&escaped], ""),
        };
        Utf16Order(escaped)
    }

    fn prefix(&self) -> &str {
        &self.text[..self.start as usize]
    }

    fn suffix(&self) -> &str {
        &self.text[self.end as usize..]
    }

    fn separator(&self) -> &'static str {
        if self.end == 0 || self.has_final_slash() { "" } else { "/" }
    }

    /// Joins the pieces on the stack where they fit, so that a path costs one allocation.
    fn assemble(prefix: &str, path: &[&str], suffix: &str) -> Self {
        let end = prefix.len() + path.iter().map(|piece| piece.len()).sum::<usize>();
        let mut buffer = ArrayString::<256>::new();
        let text = if end + suffix.len() <= buffer.capacity() {
            let pieces = [prefix].into_iter().chain(path.iter().copied()).chain([suffix]);
            pieces.filter(|piece| !piece.is_empty()).for_each(|piece| buffer.push_str(piece));
            Arc::from(buffer.as_str())
        } else {
            [prefix, &path.concat(), suffix].concat().into()
        };
        Self { text, start: prefix.len() as u32, end: end as u32 }
    }
}

#[derive(PartialEq, Eq)]
struct Utf16Order(Path);

impl Ord for Utf16Order {
    fn cmp(&self, other: &Self) -> Ordering {
        let (this, other) = (self.0.path(), other.0.path());
        if this.is_ascii() {
            this.cmp(other)
        } else {
            this.encode_utf16().cmp(other.encode_utf16())
        }
    }
}

impl PartialOrd for Utf16Order {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

fn check_len(text: &str) -> Result<()> {
    if text.len() > MAX_LEN {
        let message = format!("A path of {} bytes is over the limit of {MAX_LEN}", text.len());
        return Err(Error::illegal_argument(message));
    }
    Ok(())
}

fn check_scheme(scheme: &str, authority: Option<&str>, path: &str) -> Result<()> {
    if !scheme.is_empty() && uri::first_illegal_in_scheme(scheme).is_none() && path.starts_with('/')
    {
        return Ok(());
    }
    let mut text = String::new();
    let mut single_slashes = Vec::from_iter(path.chars());
    single_slashes.dedup_by(|a, b| *a == '/' && *b == '/');
    uri::compose(&mut text, Some(scheme), authority, &String::from_iter(single_slashes), None);
    if !path.is_empty() && !path.starts_with('/') {
        return Err(relative_in_absolute(&text));
    }
    let uri = Uri::parse(&text).map_err(|cause| Error::wrapping(class::ILLEGAL_ARGUMENT, cause))?;
    // Java would silently drop what follows a `?` or `#` in the scheme.
    uri.scheme()
        .map(drop)
        .ok_or_else(|| Error::illegal_argument(format!("Illegal character in scheme name: {text}")))
}

fn relative_in_absolute(uri: &str) -> Error {
    let cause = Error::new(class::URI_SYNTAX, format!("Relative path in absolute URI: {uri}"));
    Error::wrapping(class::ILLEGAL_ARGUMENT, cause)
}

/// Drops trailing slashes, except the root's.
fn trim_slashes(path: &str) -> &str {
    let trimmed = path.trim_end_matches('/');
    if trimmed.is_empty() { &path[..path.len().min(1)] } else { trimmed }
}

impl FromStr for Path {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text)
    }
}

/// Shares the text.
impl From<&Path> for Text {
    fn from(path: &Path) -> Self {
        path.text.clone().into()
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

impl fmt::Debug for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.text, f)
    }
}

impl Serialize for Path {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.text)
    }
}

#[cfg(test)]
mod tests;
