//! Input splits, and the two files that carry them: `job.split` and `job.splitmetainfo`.

use std::ops::Deref;
use std::sync::Arc;

use super::writable::{Length, Reader, Sink};
use super::{Error, Path, Result, Text};

const SPLIT_HEADER: &[u8] = b"SPL\0\0\0\x01";
const META_HEADER: &[u8] = b"META-SPL";
const META_VERSION: i64 = 1;
const NEW_API_CLASS: &str = "org.apache.hadoop.mapreduce.lib.input.FileSplit";
const OLD_API_CLASS: &str = "org.apache.hadoop.mapred.FileSplit";

/// The part of a file that one map task reads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Split {
    /// The file, qualified.
    pub path: Path,
    /// The offset of the first byte.
    pub start: u64,
    /// The number of bytes.
    pub length: u64,
    /// The nodes that hold the data.
    pub hosts: Arc<[Text]>,
}

/// A job's splits, in the order of its map tasks. Clones share the list.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Splits {
    list: Arc<Vec<Split>>,
    old_api: bool,
}

impl Splits {
    /// Splits as the `mapreduce` API writes them.
    pub fn new(list: Vec<Split>) -> Self {
        Self { list: Arc::new(list), old_api: false }
    }

    /// Splits as the `mapred` API writes them, under another class name.
    pub(crate) fn for_old_api(list: Vec<Split>) -> Self {
        Self { list: Arc::new(list), old_api: true }
    }

    /// The bytes of `job.split`.
    pub fn split_file(&self) -> Vec<u8> {
        self.write_splits(Vec::new())
    }

    /// The bytes of `job.splitmetainfo`.
    pub fn meta_file(&self) -> Vec<u8> {
        self.write_meta(Vec::new())
    }

    /// The length of [`split_file`](Self::split_file), without building it.
    pub(crate) fn split_file_len(&self) -> u64 {
        self.write_splits(Length::default()).0
    }

    /// The length of [`meta_file`](Self::meta_file), without building it.
    pub(crate) fn meta_file_len(&self) -> u64 {
        self.write_meta(Length::default()).0
    }

    /// Reads the two files. A split that is no `FileSplit` gets `/` as its path.
    pub fn decode(split_file: &[u8], meta_file: &[u8]) -> Result<Self> {
        let mut meta = Reader(meta_file);
        if meta.raw(META_HEADER.len())? != META_HEADER {
            return Err(Error::io("Invalid header on split file"));
        }
        let version = meta.vlong()?;
        if version != META_VERSION {
            return Err(Error::io(format!("Unsupported split version {version}")));
        }
        let (mut list, mut old_api) = (Vec::new(), false);
        let root = Path::root();
        let mut read_up_to = 0;
        for _ in 0..meta.size::<usize>()? {
            let hosts = (0..meta.size::<usize>()?).map(|_| meta.text()).collect::<Result<_>>()?;
            let (offset, length) = (meta.size()?, meta.size()?);
            // Splits that share bytes would let a small file fill the memory.
            if offset < read_up_to {
                return Err(Error::io(format!("The split at offset {offset} overlaps another")));
            }
            let mut entry = Reader(split_file);
            entry.raw(offset)?;
            let class = entry.counted()?;
            if class.is_empty() || class.iter().any(u8::is_ascii_control) {
                return Err(Error::io(format!("Split class {} not found", class.escape_ascii())));
            }
            old_api |= class == OLD_API_CLASS.as_bytes();
            list.push(if [NEW_API_CLASS, OLD_API_CLASS].map(str::as_bytes).contains(&class) {
                let path = Path::parse(&entry.text()?)?;
                Split { path, start: entry.fixed(8)?, length: entry.fixed(8)?, hosts }
            } else {
                Split { path: root.clone(), start: 0, length, hosts }
            });
            read_up_to = split_file.len() - entry.0.len();
        }
        Ok(Self { list: Arc::new(list), old_api })
    }

    fn write_split(&self, split: &Split, out: &mut impl Sink) {
        out.counted(if self.old_api { OLD_API_CLASS } else { NEW_API_CLASS }.as_bytes());
        out.counted(split.path.as_str().as_bytes());
        out.raw(&split.start.to_be_bytes());
        out.raw(&split.length.to_be_bytes());
    }

    fn write_splits<S: Sink>(&self, mut out: S) -> S {
        out.raw(SPLIT_HEADER);
        self.iter().for_each(|split| self.write_split(split, &mut out));
        out
    }

    fn write_meta<S: Sink>(&self, mut out: S) -> S {
        out.raw(META_HEADER);
        out.vlong(META_VERSION);
        out.vlong(self.len() as i64);
        let mut offset = Length(SPLIT_HEADER.len() as u64);
        for split in self.iter() {
            out.vlong(split.hosts.len() as i64);
            split.hosts.iter().for_each(|host| out.counted(host.as_bytes()));
            out.vlong(offset.0 as i64);
            out.vlong(split.length as i64);
            self.write_split(split, &mut offset);
        }
        out
    }
}

impl Deref for Splits {
    type Target = [Split];

    fn deref(&self) -> &[Split] {
        &self.list
    }
}

impl From<Vec<Split>> for Splits {
    fn from(list: Vec<Split>) -> Self {
        Self::new(list)
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    fn splits() -> impl Strategy<Value = Splits> {
        let split = ("/[a-z é]{1,200}", 0..1u64 << 62, 0..1u64 << 40, vec("h[0-9]", 0..4))
            .prop_map(|(path, start, length, hosts)| {
                let hosts = hosts.into_iter().map(Text::from).collect();
                Split { path: Path::parse(&path).unwrap(), start, length, hosts }
            });
        (vec(split, 1..6), any::<bool>())
            .prop_map(|(list, old_api)| Splits { list: list.into(), old_api })
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn the_list_and_its_bytes_agree(splits in splits()) {
            let (data, meta) = (splits.split_file(), splits.meta_file());
            prop_assert_eq!(splits.split_file_len(), data.len() as u64);
            prop_assert_eq!(splits.meta_file_len(), meta.len() as u64);
            prop_assert_eq!(Splits::decode(&data, &meta), Ok(splits));
        }

        #[test]
        fn a_truncated_file_is_an_error(splits in splits(), cut: prop::sample::Index) {
            let (data, meta) = (splits.split_file(), splits.meta_file());
            prop_assert!(Splits::decode(&data[..cut.index(data.len())], &meta).is_err());
            prop_assert!(Splits::decode(&data, &meta[..cut.index(meta.len())]).is_err());
        }
    }

    #[test]
    fn corrupt_files_report_the_cause() {
        let message =
            |meta: &[u8]| Splits::decode(b"\x01X", meta).unwrap_err().message().to_owned();
        assert_eq!(message(b"META-SPX\x01\x00"), "Invalid header on split file");
        assert_eq!(message(b"META-SPL\x02\x00"), "Unsupported split version 2");
        assert_eq!(message(b"META-SPL\x01\xff"), "Illegal size or count -1");
        assert_eq!(
            message(b"META-SPL\x01\x02\0\0\0\0\0\0"),
            "The split at offset 0 overlaps another"
        );
    }

    #[test]
    fn another_class_keeps_its_length_and_hosts() {
        let splits =
            Splits::decode(b"SPL\0\0\0\x01\x08my.Split", b"META-SPL\x01\x01\x01\x02h1\x07\x2a");
        let expected =
            Split { path: Path::root(), start: 0, length: 42, hosts: ["h1".into()].into() };
        assert_eq!(splits, Ok(vec![expected].into()));
    }
}
