//! The files that a disk starts with: `[[files]]` and `[[local_files]]`.

use std::fmt;
use std::sync::Arc;

use bytes::Bytes;
use serde::de::{self, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::cluster::{Entry, Namespace};
use crate::hadoop::{self, Content, DEFAULT_BLOCK_SIZE, Mode, Path, Text, Timestamp};
use crate::serde_support::is_default;
use crate::units::Size;

/// The placeholder for the number in the paths of a set of files.
const NUMBER_PLACEHOLDER: &str = "{n}";

/// A file, a directory, or a numbered set of either.
#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, remote = "Self")]
#[non_exhaustive]
#[must_use]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(!remote))]
pub struct FileSpec {
    /// Absolute. With `count`, `{n}` stands for `00000`, `00001`, ...
    #[serde_with(skip_apply)]
    pub path: Text,
    /// How many there are.
    pub count: Option<u32>,
    /// Whether it is a directory.
    pub dir: bool,
    /// The length of a file that holds only zeros, and takes no memory.
    pub size: Option<Size>,
    /// The text that it holds, which then decides its size.
    pub content: Option<Text>,
    /// 128 MiB by default.
    pub block_size: Option<Size>,
    /// 3 on HDFS by default.
    pub replication: Option<u16>,
    /// One list for each block, repeating if there are fewer.
    pub hosts: Vec<Vec<Text>>,
    /// The scenario's user by default.
    pub owner: Option<Text>,
    /// That of its directory by default.
    pub group: Option<Text>,
    /// 644 for a file and 755 for a directory by default.
    pub mode: Option<Mode>,
    /// Milliseconds since 1970; the start of the run by default.
    pub mtime: Option<u64>,
}

crate::serde_support::checked_serde!(FileSpec);

impl FileSpec {
    /// The maximum number of files and directories that a scenario may list for one disk.
    const MAX_COUNT: u64 = 2_000_000;

    /// The maximum number of blocks that one entry may make, in all of its files.
    const MAX_BLOCKS: u64 = 4_000_000;

    /// The maximum number of names that the sets of one disk create, with the directories that hold their files.
    const MAX_NAMES: u64 = 4_000_000;

    /// The maximum total length of the paths of those sets.
    const MAX_PATH_BYTES: u64 = 256 << 20;

    /// A file of `size` zeros, which takes no memory.
    pub fn sparse(path: impl Into<Text>, size: u64) -> Self {
        Self { path: path.into(), size: Some(Size(size)), ..Self::default() }
    }

    /// A file that holds `content`.
    pub fn text(path: impl Into<Text>, content: impl Into<Text>) -> Self {
        Self { path: path.into(), content: Some(content.into()), ..Self::default() }
    }

    /// A directory.
    pub fn directory(path: impl Into<Text>) -> Self {
        Self { path: path.into(), dir: true, ..Self::default() }
    }

    /// Makes `count` of them, with `{n}` in the path standing for the number.
    pub fn count(self, count: u32) -> Self {
        Self { count: Some(count), ..self }
    }

    /// Sets the size of its blocks.
    pub fn block_size(self, bytes: u64) -> Self {
        Self { block_size: Some(Size(bytes)), ..self }
    }

    /// Adds the hosts of its next block.
    pub fn hosts(mut self, hosts: impl IntoIterator<Item = impl Into<Text>>) -> Self {
        self.hosts.push(hosts.into_iter().map(Into::into).collect());
        self
    }

    /// Sets its owner.
    pub fn owner(self, owner: impl Into<Text>) -> Self {
        Self { owner: Some(owner.into()), ..self }
    }

    /// Sets its permissions, such as `0o700`.
    pub fn mode(self, mode: u16) -> Self {
        Self { mode: Some(Mode(mode)), ..self }
    }

    pub(crate) fn check(&self) -> Result<(), String> {
        let path = &self.path;
        let block_size = self.block_size.map_or(DEFAULT_BLOCK_SIZE, |size| size.0.max(1));
        let blocks = self.size.unwrap_or_default().0.div_ceil(block_size);
        let blocks = blocks.saturating_mul(self.count.unwrap_or(1).into());
        if !path.starts_with('/') {
            Err(format!("the path `{path}` must start with `/`, with no scheme or host"))
        } else if self.count.is_some() && !path.contains(NUMBER_PLACEHOLDER) {
            Err(format!(
                "with `count`, the path `{path}` needs `{NUMBER_PLACEHOLDER}` to stand for the number"
            ))
        } else if self.dir && (self.content.is_some() || self.size > Some(Size(0))) {
            Err(format!("the directory `{path}` can have no size or content"))
        } else if self.block_size == Some(Size(0)) {
            Err(format!("the `block_size` of `{path}` must not be 0"))
        } else if self.size.max(self.block_size) > Some(Size::MAX) {
            Err(format!("`{path}` is over the size limit of 1PiB"))
        } else if u64::from(self.count.unwrap_or(1)) > Self::MAX_COUNT {
            Err(format!("the `count` of `{path}` is over the limit of {}", Self::MAX_COUNT))
        } else if blocks > Self::MAX_BLOCKS {
            let limit = Self::MAX_BLOCKS;
            Err(format!(
                "`{path}` has {blocks} blocks, over the limit of {limit}; raise `block_size`"
            ))
        } else {
            Ok(())
        }
    }

    /// Refuses entries that are too many for one disk, before any is made.
    pub(crate) fn check_total(files: &[Self]) -> Result<(), String> {
        let total = |each: fn(&str) -> usize| {
            let sets = files.iter().filter_map(|file| Some((file.count?, each(&file.path))));
            sets.map(|(count, each)| u64::from(count) * each as u64).fold(0, u64::saturating_add)
        };
        let count: u64 = files.iter().map(|file| u64::from(file.count.unwrap_or(1))).sum();
        let names = total(|path| {
            path.split('/').skip_while(|name| !name.contains(NUMBER_PLACEHOLDER)).count()
        });
        let limits = [
            (count, "files", Self::MAX_COUNT),
            (names, "files and directories", Self::MAX_NAMES),
            (total(str::len), "bytes of paths", Self::MAX_PATH_BYTES),
        ];
        let over = limits.into_iter().find(|(found, _, limit)| found > limit);
        over.map_or(Ok(()), |(found, what, limit)| {
            Err(format!("{found} {what} are over the limit of {limit}"))
        })
    }

    pub(crate) fn create_on(&self, disk: &mut Namespace, user: &Text) -> hadoop::Result<()> {
        let content = match &self.content {
            Some(text) => Content::Bytes(Bytes::copy_from_slice(text.as_bytes())),
            None => Content::Sparse(self.size.unwrap_or_default().0),
        };
        let local = disk.root().scheme() == Some("file");
        let entry = Entry {
            path: Path::root(),
            content: (!self.dir).then_some(content),
            owner: self.owner.as_ref().unwrap_or(user).clone(),
            group: self.group.clone(),
            mode: self.mode,
            mtime: self.mtime.map_or(Timestamp::START, Timestamp),
            block_size: self.block_size.map_or(DEFAULT_BLOCK_SIZE, |size| size.0),
            replication: self.replication.unwrap_or(if local { 1 } else { 3 }),
            hosts: self.hosts.iter().map(|hosts| Arc::from(&hosts[..])).collect(),
        };
        // Two slashes at the start would make the first name a host.
        let path = &self.path[self.path.len() - self.path.trim_start_matches('/').len() - 1..];
        let Some(count) = self.count else {
            return disk.put(Entry { path: Path::parse(path)?, ..entry });
        };
        (0..count).try_for_each(|number| {
            let path = Path::parse(&path.replace(NUMBER_PLACEHOLDER, &format!("{number:05}")))?;
            disk.put(Entry { path, ..entry.clone() })
        })
    }
}

impl Serialize for Mode {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{self:?}"))
    }
}

impl<'de> Deserialize<'de> for Mode {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct ModeVisitor;

        impl Visitor<'_> for ModeVisitor {
            type Value = Mode;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("octal digits in quotes, such as \"644\" or \"1777\"")
            }

            fn visit_str<E: de::Error>(self, digits: &str) -> Result<Mode, E> {
                let bits =
                    u16::from_str_radix(digits.trim(), 8).ok().filter(|bits| *bits <= 0o1777);
                bits.map(Mode).ok_or_else(|| E::invalid_value(de::Unexpected::Str(digits), &self))
            }

            /// 644 can only mean those digits, but 420 may be how `0o644` arrived.
            fn visit_i64<E: de::Error>(self, number: i64) -> Result<Mode, E> {
                match number {
                    512..=777 | 1700..=1777 => self.visit_str(&number.to_string()),
                    _ => Err(E::invalid_type(de::Unexpected::Signed(number), &self)),
                }
            }

            fn visit_u64<E: de::Error>(self, number: u64) -> Result<Mode, E> {
                self.visit_i64(number.try_into().unwrap_or(i64::MAX))
            }
        }

        deserializer.deserialize_any(ModeVisitor)
    }
}
