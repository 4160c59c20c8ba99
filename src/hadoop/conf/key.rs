//! The name of a configuration property, hashed once.

use std::fmt;

use crate::hadoop::{Text, java};

/// The name of a configuration property. As in Hadoop, surrounding whitespace is ignored.
///
/// Any `&str` converts into a key. One declared with [`Key::new`] is hashed at compile time and
/// never copied.
#[derive(Clone, Copy, Debug)]
pub struct Key<'a> {
    name: Name<'a>,
    pub(super) hash: u64,
}

#[derive(Clone, Copy, Debug)]
enum Name<'a> {
    Static(&'static str),
    Borrowed(&'a str),
}

impl<'a> Key<'a> {
    /// A key for use in a `const`.
    pub const fn new(name: &'static str) -> Self {
        let name = java::trim(name);
        Self { name: Name::Static(name), hash: hash(name) }
    }

    /// Keeps whitespace, as the `name` attribute of a site file does.
    pub(super) fn untrimmed(name: &'a str) -> Self {
        Self::hashed(name, hash(name))
    }

    pub(super) fn hashed(name: &'a str, hash: u64) -> Self {
        Self { name: Name::Borrowed(name), hash }
    }

    /// The name.
    pub const fn name(&self) -> &'a str {
        match self.name {
            Name::Static(name) => name,
            Name::Borrowed(name) => name,
        }
    }

    pub(super) fn to_text(self) -> Text {
        match self.name {
            Name::Static(name) => Text::new_static(name),
            Name::Borrowed(name) => Text::new(name),
        }
    }
}

/// A multiply-and-fold hash. Hashing libraries cannot run in a `const fn`.
const fn hash(name: &str) -> u64 {
    const fn mix(state: u64, word: u64) -> u64 {
        let product = (state ^ word) as u128 * 0x9e37_79b9_7f4a_7c15;
        product as u64 ^ (product >> 64) as u64
    }
    let mut rest = name.as_bytes();
    let mut state = rest.len() as u64;
    while let Some((word, tail)) = rest.split_first_chunk() {
        state = mix(state, u64::from_le_bytes(*word));
        rest = tail;
    }
    let mut word = 0;
    while let [byte, tail @ ..] = rest {
        word = word << 8 | *byte as u64;
        rest = tail;
    }
    mix(state, word)
}

impl<'a> From<&'a str> for Key<'a> {
    fn from(name: &'a str) -> Self {
        Self::untrimmed(java::trim(name))
    }
}

impl<'a> From<&'a String> for Key<'a> {
    fn from(name: &'a String) -> Self {
        name.as_str().into()
    }
}

impl<'a> From<&'a Text> for Key<'a> {
    fn from(name: &'a Text) -> Self {
        name.as_str().into()
    }
}

impl PartialEq for Key<'_> {
    fn eq(&self, other: &Self) -> bool {
        let (ours, theirs) = (self.name(), other.name());
        self.hash == other.hash && (std::ptr::eq(ours, theirs) || ours == theirs)
    }
}

impl Eq for Key<'_> {}

impl fmt::Display for Key<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
