//! The distributed cache: its lists of entries, and each entry's size, time and visibility.

use std::sync::Arc;

use super::submitter::Submitter;
use crate::hadoop::{Configuration, Error, Key, Map, Mode, Path, Result, Text, Timestamp, Uri};
use crate::ports::FileSystem;

const FRAMEWORK: Key = Key::new("mapreduce.application.framework.path");

/// The last path component of an entry that refers to all files of a directory.
pub(super) const WILDCARD: &str = "*";
const OTHERS_READ: u16 = 0o004;
const OTHERS_EXECUTE: u16 = 0o001;

/// The keys of one list of entries, and of the lists that run parallel to it.
pub(in crate::client) struct CacheKeys {
    pub(in crate::client) kind: &'static str,
    pub(in crate::client) entries: Key<'static>,
    pub(in crate::client) sizes: Key<'static>,
    pub(in crate::client) timestamps: Key<'static>,
    visibilities: Key<'static>,
    upload_policies: Key<'static>,
}

pub(in crate::client) const FILES: CacheKeys = CacheKeys {
    kind: "file",
    entries: Key::new("mapreduce.job.cache.files"),
    sizes: Key::new("mapreduce.job.cache.files.filesizes"),
    timestamps: Key::new("mapreduce.job.cache.files.timestamps"),
    visibilities: Key::new("mapreduce.job.cache.files.visibilities"),
    upload_policies: Key::new("mapreduce.job.cache.files.sharedcache.uploadpolicies"),
};

pub(in crate::client) const ARCHIVES: CacheKeys = CacheKeys {
    kind: "archive",
    entries: Key::new("mapreduce.job.cache.archives"),
    sizes: Key::new("mapreduce.job.cache.archives.filesizes"),
    timestamps: Key::new("mapreduce.job.cache.archives.timestamps"),
    visibilities: Key::new("mapreduce.job.cache.archives.visibilities"),
    upload_policies: Key::new("mapreduce.job.cache.archives.sharedcache.uploadpolicies"),
};

/// A comma-separated value that is being built.
#[derive(Default)]
pub(super) struct CommaList(Option<String>);

impl CommaList {
    pub(super) fn push(&mut self, item: &str) {
        match &mut self.0 {
            Some(text) => text.extend([",", item]),
            None => self.0 = Some(item.to_owned()),
        }
    }

    /// Adds the items, if there are any, to the list under `key`.
    pub(super) fn append_to(self, conf: &mut Configuration, key: Key) -> Result<()> {
        let Some(items) = self.0 else { return Ok(()) };
        match conf.get(key)? {
            Some(earlier) => conf.set(key, [&earlier, ",", &items].concat()),
            None => conf.set(key, items),
        }
        Ok(())
    }

    /// Sets `key` to the items, if there are any.
    fn replace(self, conf: &mut Configuration, key: Key) {
        if let Some(items) = self.0 {
            conf.set(key, items);
        }
    }
}

impl From<String> for CommaList {
    fn from(item: String) -> Self {
        Self(Some(item))
    }
}

/// The fields of a file's status that the cache and its limits use.
#[derive(Clone, Copy)]
pub(super) struct CachedFileStatus {
    pub(super) is_dir: bool,
    pub(super) size: u64,
    mtime: Timestamp,
    mode: Mode,
}

/// Caches statuses by URI text. As in Hadoop, a differently written URI of the same file causes
/// another call.
#[derive(Default)]
pub(super) struct StatusCache(Map<Text, CachedFileStatus>);

impl StatusCache {
    pub(super) async fn get(
        &mut self,
        fs: &dyn FileSystem,
        path: &Path,
    ) -> Result<CachedFileStatus> {
        self.get_by_uri_text(fs, path, path.as_str()).await
    }

    async fn get_by_uri_text(
        &mut self,
        fs: &dyn FileSystem,
        path: &Path,
        uri_text: &str,
    ) -> Result<CachedFileStatus> {
        if let Some(cached) = self.0.get(uri_text) {
            return Ok(*cached);
        }
        let status = fs.require_status(path).await?;
        let cached = CachedFileStatus {
            is_dir: status.is_dir,
            size: status.size,
            mtime: status.mtime,
            mode: status.mode,
        };
        let key = if uri_text == path.as_str() { path.into() } else { uri_text.into() };
        self.0.insert(key, cached);
        Ok(cached)
    }

    /// Whether all users can read `entry` and traverse its ancestors.
    async fn is_public(&mut self, fs: &dyn FileSystem, entry: &Path) -> Result<bool> {
        let mut path = fs.qualify(&entry.without_scheme());
        let mut allowed =
            path.name() == WILDCARD || self.get(fs, &path).await?.mode.0 & OTHERS_READ != 0;
        while allowed && let Some(parent) = path.parent() {
            path = parent;
            allowed = self.get(fs, &without_wildcard(&path)).await?.mode.0 & OTHERS_EXECUTE != 0;
        }
        Ok(allowed)
    }
}

type Entry = (Arc<dyn FileSystem>, Path);

impl Submitter<'_> {
    /// Adds the archive that holds MapReduce itself to the cache, if one is configured.
    pub(super) async fn cache_framework(&mut self) -> Result<()> {
        let Some(text) = self.conf.get(FRAMEWORK)?.filter(|text| !text.is_empty()) else {
            return Ok(());
        };
        let uri = parse_uri(&text, || {
            format!("Unable to parse '{text}' as a URI, check the setting for {FRAMEWORK}")
        })?;
        let path = to_plain_path(&uri)?;
        let fs = self.session.file_system(&path, self.conf)?;
        let resolved = fs.require_status(&fs.qualify(&path)).await?.path;
        let entry = resolved.with_fragment(uri.fragment().as_deref()).to_uri();
        CommaList::from(entry).append_to(self.conf, ARCHIVES.entries)
    }

    /// Records each cache entry's size, timestamp and visibility in the configuration.
    pub(super) async fn describe_cache(&mut self, statuses: &mut StatusCache) -> Result<()> {
        self.conf.set(FILES.upload_policies, "");
        self.conf.set(ARCHIVES.upload_policies, "");
        let archives = self.record_sizes_and_times(&ARCHIVES, statuses).await?;
        let files = self.record_sizes_and_times(&FILES, statuses).await?;
        self.record_visibilities(&ARCHIVES, &archives, statuses).await?;
        self.record_visibilities(&FILES, &files, statuses).await?;
        for (fs, _) in archives.iter().chain(&files) {
            self.collector.ensure_delegation_token(&**fs, self.conf).await?;
        }
        Ok(())
    }

    async fn record_sizes_and_times(
        &mut self,
        keys: &CacheKeys,
        statuses: &mut StatusCache,
    ) -> Result<Vec<Entry>> {
        let paths = read_cache_entries(self.conf, keys)?;
        let mut entries = Vec::with_capacity(paths.len());
        let (mut sizes, mut timestamps) = (CommaList::default(), CommaList::default());
        for (path, original_text) in paths {
            let fs = self.session.file_system(&path, self.conf)?;
            let cached = match original_text {
                Some(text) if path.name() != WILDCARD => {
                    statuses.get_by_uri_text(&*fs, &path, &text).await?
                }
                _ => statuses.get(&*fs, &without_wildcard(&path)).await?,
            };
            sizes.push(itoa::Buffer::new().format(cached.size));
            timestamps.push(itoa::Buffer::new().format(cached.mtime.0));
            entries.push((fs, path));
        }
        sizes.replace(self.conf, keys.sizes);
        timestamps.replace(self.conf, keys.timestamps);
        Ok(entries)
    }

    async fn record_visibilities(
        &mut self,
        keys: &CacheKeys,
        entries: &[Entry],
        statuses: &mut StatusCache,
    ) -> Result<()> {
        let mut visibilities = CommaList::default();
        for (fs, path) in entries {
            visibilities.push(if statuses.is_public(&**fs, path).await? {
                "true"
            } else {
                "false"
            });
        }
        visibilities.replace(self.conf, keys.visibilities);
        Ok(())
    }
}

/// Each entry's path, with its original text if Java treats that URI as different from the path's.
fn read_cache_entries(conf: &Configuration, keys: &CacheKeys) -> Result<Vec<(Path, Option<Text>)>> {
    let parse = |text: Text| {
        let uri = parse_uri(&text, || format!("Failed to create uri for {text}"))?;
        let path = Path::from_uri(&uri)?;
        let is_plain = !text.contains(['%', '?']) && uri.path().as_deref() == Some(path.path());
        let is_distinct = !is_plain && path.to_uri() != text.replacen(":///", ":/", 1);
        Ok((path, is_distinct.then_some(text)))
    };
    conf.get_strings(keys.entries)?.into_iter().map(parse).collect()
}

fn without_wildcard(path: &Path) -> Path {
    (path.name() == WILDCARD).then(|| path.parent()).flatten().unwrap_or_else(|| path.clone())
}

/// Parses a URI from the configuration. `build_message` builds the error message, which differs between
/// Hadoop's steps.
pub(super) fn parse_uri(text: &str, build_message: impl FnOnce() -> String) -> Result<Uri<'_>> {
    Uri::parse(text).map_err(|cause| Error::illegal_argument(build_message()).caused_by(cause))
}

/// The file that `uri` names, without a fragment or a final slash.
pub(super) fn to_plain_path(uri: &Uri) -> Result<Path> {
    if uri.path().is_some_and(|path| path.is_empty()) {
        return Path::parse("");
    }
    Ok(Path::from_uri(uri)?.with_fragment(None).without_final_slash())
}
