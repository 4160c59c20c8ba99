//! Divides the input files into splits, and writes the two split files.

use std::cmp::Reverse;
use std::sync::Arc;

use super::formats::{Api, InputFormat};
use super::inputs::RECURSIVE;
use super::submitter::{MAPS, NEW_API_MAPPER, Submitter};
use crate::client::api::REDUCES;
use crate::hadoop::{
    BlockHosts, Configuration, Content, Error, FileStatus, Key, Map, Path, Result, Split, Splits,
    Text,
};
use crate::log;

const MIN_SIZE: Key = Key::new("mapreduce.input.fileinputformat.split.minsize");
const MAX_SIZE: Key = Key::new("mapreduce.input.fileinputformat.split.maxsize");
const INPUT_FILES: Key = Key::new("mapreduce.input.fileinputformat.numinputfiles");
const IGNORE_DIRS: Key =
    Key::new("mapreduce.input.fileinputformat.input.dir.nonrecursive.ignore.subdirs");
const MAX_HOSTS: Key = Key::new("mapreduce.job.max.split.locations");
const CODECS: Key = Key::new("io.compression.codecs");

/// A file's last split may be this much larger than the others.
const SLOP: f64 = 1.1;
/// The distance between a sequence file's sync marks.
const SYNC_INTERVAL: i64 = 100 << 10;
/// Far more than a master accepts by default, and still quick to build.
const MAX_SPLITS: u64 = 4_000_000;
/// The old API weighs the hosts of every block of a split; mrsim stops after this many.
const MAX_BLOCKS_WEIGHED: usize = 10_000;

const UNSPLITTABLE: [&str; 5] = ["gz", "deflate", "snappy", "lz4", "zst"];
/// Codecs from outside Hadoop that sites commonly configure, and their suffixes.
const OPTIONAL_CODECS: [(&str, &str); 2] = [("LzopCodec", "lzo"), ("LzoCodec", "lzo_deflate")];

impl Submitter<'_> {
    /// Returns the number of splits.
    pub(super) async fn write_splits(&mut self, dir: &Path, replication: u16) -> Result<usize> {
        let api = Api::from_flag(NEW_API_MAPPER, self.conf)?;
        let mut list = self.compute_splits(api).await?;
        // The longest tasks start first.
        if !list.is_sorted_by_key(|split| Reverse(split.length)) {
            list.sort_by_key(|split| Reverse(split.length));
        }
        let count = list.len();
        let mut splits = None;
        let content = || {
            self.limit_hosts(&mut list)?;
            let all = if api == Api::New { Splits::new(list) } else { Splits::for_old_api(list) };
            Ok(Content::SplitFile(splits.insert(Arc::new(all)).clone()))
        };
        self.write_job_file(&dir.child("job.split"), Some(replication), content).await?;
        let content = || Ok(Content::SplitMeta(splits.unwrap_or_default()));
        self.write_job_file(&dir.child("job.splitmetainfo"), None, content).await?;
        Ok(count)
    }

    async fn compute_splits(&mut self, api: Api) -> Result<Vec<Split>> {
        let format = InputFormat::from_conf(api, self.conf)?;
        let mut builder = SplitBuilder::new(api, format, self.conf)?;
        // Fail before the listing, which can be slow, if other jobs have already exceeded the task
        // limit.
        self.consume_tasks(0, 0)?;
        let mut files = self.list_inputs(api, format).await?;
        self.conf.set_long(INPUT_FILES, files.len() as i64);
        if !self.conf.get_bool(RECURSIVE, false)? && self.conf.get_bool(IGNORE_DIRS, false)? {
            files.retain(|file| !file.is_dir);
        }
        let maps = builder.prepare(&files)?;
        self.consume_tasks(maps, self.conf.get_long(REDUCES, 0).unwrap_or(0).max(0) as u64)?;
        builder.splits.reserve_exact(maps as usize);
        for mut file in files {
            let hosts = match file.hosts.take() {
                None if file.size > 0 => {
                    self.session
                        .file_system(&file.path, self.conf)?
                        .block_locations(&file.path)
                        .await?
                }
                located => located.unwrap_or_default(),
            };
            builder.add_splits(&file, &hosts);
        }
        Ok(builder.splits)
    }

    fn consume_tasks(&self, maps: u64, reduces: u64) -> Result<()> {
        self.budget.map_or(Ok(()), |budget| budget.consume(maps, reduces))
    }

    fn limit_hosts(&self, splits: &mut [Split]) -> Result<()> {
        if splits.is_empty() {
            return Ok(());
        }
        let max = self.conf.get_int(MAX_HOSTS, 15)?;
        let max = usize::try_from(max).map_err(|_| {
            Error::illegal_argument(format!("{MAX_HOSTS} must not be negative: {max}"))
        })?;
        // Splits that share a list go on sharing it.
        let mut shortened: Map<usize, Arc<[Text]>> = Map::default();
        for split in splits.iter_mut().filter(|split| split.hosts.len() > max) {
            let Split { path, start, length, hosts } = split.clone();
            let short = shortened.entry(hosts.as_ptr().addr());
            split.hosts = short.or_insert_with(|| hosts[..max].into()).clone();
            log!(
                self.session,
                Warn,
                "split.JobSplitWriter",
                "Max block location exceeded for split: {path}:{start}+{length} splitsize: {} maxsize: {max}",
                hosts.len()
            );
        }
        Ok(())
    }
}

/// The parameters of splitting, and the splits computed so far.
struct SplitBuilder {
    api: Api,
    format: InputFormat,
    min_size: u64,
    max_size: u64,
    /// The requested number of splits under the old API.
    requested_count: u64,
    extra_unsplittable_suffixes: Vec<&'static str>,
    splits: Vec<Split>,
}

impl SplitBuilder {
    fn new(api: Api, format: InputFormat, conf: &Configuration) -> Result<Self> {
        let floor = if format == InputFormat::SequenceFile { SYNC_INTERVAL } else { 1 };
        let min_size = conf.get_long(MIN_SIZE, 1)?.max(floor) as u64;
        let (max_size, requested_count) = match api {
            Api::New => (conf.get_long(MAX_SIZE, i64::MAX)?.max(0) as u64, 1),
            Api::Old => (0, conf.get_int(MAPS, 1)?),
        };
        let requested_count = u64::try_from(requested_count)
            .map_err(|_| Error::illegal_argument(format!("Illegal Capacity: {requested_count}")))?;
        let codecs = conf.get(CODECS)?.unwrap_or_default();
        let configured = OPTIONAL_CODECS.iter().filter(|(codec, _)| codecs.contains(codec));
        let extra_unsplittable_suffixes = configured.map(|(_, suffix)| *suffix).collect();
        Ok(Self {
            api,
            format,
            min_size,
            max_size,
            requested_count,
            extra_unsplittable_suffixes,
            splits: Vec::new(),
        })
    }

    /// Computes the parameters that depend on all `files`, and returns the approximate split count.
    fn prepare(&mut self, files: &[FileStatus]) -> Result<u64> {
        if self.api == Api::Old {
            if let Some(dir) = files.iter().find(|file| file.is_dir) {
                return Err(Error::io(format!("Not a file: {}", dir.path)));
            }
            let total = files.iter().map(|file| file.size).fold(0, u64::saturating_add);
            self.max_size = total / self.requested_count.max(1);
        }
        let counts = files.iter().map(|file| file.size.div_ceil(self.split_size(file)).max(1));
        let count = counts.fold(0, u64::saturating_add);
        if count > MAX_SPLITS {
            let message = format!("about {count} splits are over the limit of {MAX_SPLITS}");
            return Err(Error::over_limit(message));
        }
        Ok(count)
    }

    fn split_size(&self, file: &FileStatus) -> u64 {
        let size = self.max_size.min(file.block_size).max(self.min_size);
        if size < file.size && self.is_compressed(&file.path) { file.size } else { size }
    }

    fn is_compressed(&self, path: &Path) -> bool {
        let mut suffixes = UNSPLITTABLE.iter().chain(&self.extra_unsplittable_suffixes);
        self.format == InputFormat::Lines
            && (path.name().rsplit_once('.'))
                .is_some_and(|(_, suffix)| suffixes.any(|known| known.eq_ignore_ascii_case(suffix)))
    }

    fn add_splits(&mut self, file: &FileStatus, blocks: &BlockHosts) {
        let size = self.split_size(file);
        let block_size = file.block_size.max(1);
        let mut start = 0;
        loop {
            let remaining = file.size - start;
            let length = if remaining as f64 / size as f64 > SLOP { size } else { remaining };
            let hosts = if length == 0 {
                Arc::default()
            } else if self.api == Api::Old && length > block_size - start % block_size {
                select_hosts_by_bytes(blocks, block_size, start, start + length)
            } else {
                blocks.of_block(start / block_size).cloned().unwrap_or_default()
            };
            self.splits.push(Split { path: file.path.clone(), start, length, hosts });
            start += length;
            if start == file.size {
                return;
            }
        }
    }
}

/// The hosts that hold most of a range of several blocks, as many as its last block has.
///
/// Hadoop breaks ties at random; here the host that comes first wins.
fn select_hosts_by_bytes(
    blocks: &BlockHosts,
    block_size: u64,
    start: u64,
    end: u64,
) -> Arc<[Text]> {
    let hosts_of = |block| blocks.of_block(block).map_or(&[][..], |hosts| hosts);
    let last = (end - 1) / block_size;
    let mut weights: Map<&Text, (Reverse<u64>, usize)> = Map::default();
    for block in (start / block_size..=last).take(MAX_BLOCKS_WEIGHED) {
        let offset = block * block_size;
        let bytes = end.min(offset.saturating_add(block_size)) - start.max(offset);
        for host in hosts_of(block) {
            let rank = weights.len();
            let (Reverse(weight), _) = weights.entry(host).or_insert((Reverse(0), rank));
            *weight = weight.saturating_add(bytes);
        }
    }
    let mut ranked = Vec::from_iter(weights);
    ranked.sort_by_key(|&(_, order)| order);
    ranked.into_iter().take(hosts_of(last).len()).map(|(host, _)| host.clone()).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::hadoop::{Mode, Timestamp};
    use crate::testing::seeded;

    fn file(name: &str, size: u64, block_size: u64) -> FileStatus {
        FileStatus {
            path: Path::root().child(name),
            is_dir: false,
            size,
            block_size,
            replication: 3,
            mode: Mode(0o644),
            owner: "alice".into(),
            group: "supergroup".into(),
            mtime: Timestamp::START,
            hosts: None,
        }
    }

    fn add_splits(
        api: Api,
        settings: &[(Key, i64)],
        file: &FileStatus,
        hosts: &[&[&str]],
    ) -> Result<Vec<Split>> {
        let mut conf = Configuration::new();
        settings.iter().for_each(|&(key, value)| conf.set_long(key, value));
        let mut builder = SplitBuilder::new(api, InputFormat::Lines, &conf)?;
        builder.prepare(std::slice::from_ref(file))?;
        builder.add_splits(
            file,
            &hosts.iter().map(|list| list.iter().map(Text::new).collect()).collect(),
        );
        Ok(builder.splits)
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn splits_cover_their_file_exactly(
            api in prop::sample::select(&[Api::Old, Api::New][..]),
            name in "a(\\.gz|\\.bz2)?",
            (size, block_size) in (0..5000u64, 1..2000u64),
            (min, max, maps) in (-5..500i64, -5..3000i64, 0..9i64),
        ) {
            let settings = [(MIN_SIZE, min), (MAX_SIZE, max), (MAPS, maps)];
            let splits = add_splits(api, &settings, &file(&name, size, block_size), &[]).unwrap();
            let mut end = 0;
            for split in &splits {
                prop_assert_eq!(split.start, end);
                prop_assert!(split.length > 0 || size == 0);
                end += split.length;
            }
            prop_assert_eq!(end, size);
            prop_assert!(splits.len() == 1 || size > 0 && name != "a.gz");
        }
    }

    #[test]
    fn the_old_api_prefers_the_hosts_with_most_bytes() {
        let hosts: &[&[&str]] = &[&["a", "b"], &["c", "b"], &["c", "d"]];
        let hosts_under = |api| {
            add_splits(api, &[(MIN_SIZE, 250)], &file("f", 250, 100), hosts).unwrap()[0]
                .hosts
                .clone()
        };
        assert_eq!(*hosts_under(Api::Old), ["b", "c"]);
        assert_eq!(*hosts_under(Api::New), ["a", "b"]);
    }

    #[test]
    fn the_old_api_weighs_exactly_the_blocks_that_a_split_touches() {
        let hosts: &[&[&str]] = &[&["a", "b"], &["c", "b"], &["d"]];
        let hosts_of = |size, split: usize| {
            let settings = [(MIN_SIZE, size), (MAPS, 100)];
            add_splits(Api::Old, &settings, &file("f", 300, 100), hosts).unwrap()[split]
                .hosts
                .clone()
        };
        assert_eq!(*hosts_of(80, 1), ["b", "c"]);
        assert_eq!(*hosts_of(200, 0), ["b", "a"]);
    }

    #[test]
    fn too_many_splits_are_refused_before_any_is_made() {
        let error =
            add_splits(Api::New, &[(MAX_SIZE, 1)], &file("f", u64::MAX, 1 << 27), &[]).unwrap_err();
        assert!(error.is(crate::hadoop::class::OVER_LIMIT), "{error}");
    }
}
