//! The limits on how much a job may ask nodes to localise.

use super::cache::{ARCHIVES, FILES, StatusCache, parse_uri, to_plain_path};
use super::submitter::Submitter;
use crate::hadoop::{Configuration, Error, Key, Path, Result, Text};

const MAX_COUNT: Key = Key::new("mapreduce.job.cache.limit.max-resources");
const MAX_TOTAL_MB: Key = Key::new("mapreduce.job.cache.limit.max-resources-mb");
const MAX_SINGLE_MB: Key = Key::new("mapreduce.job.cache.limit.max-single-resource-mb");

/// The configured limits, which apply only if positive, and the totals so far.
struct ResourceLimits {
    max_count: i64,
    max_total_mb: i64,
    max_single_mb: i64,
    count: i64,
    total_bytes: u64,
}

impl ResourceLimits {
    /// `None` if there is no limit.
    fn from_conf(conf: &Configuration) -> Result<Option<Self>> {
        let max_count = conf.get_int(MAX_COUNT, 0)?.into();
        let max_total_mb = conf.get_long(MAX_TOTAL_MB, 0)?;
        let max_single_mb = conf.get_long(MAX_SINGLE_MB, 0)?;
        let budget = Self { max_count, max_total_mb, max_single_mb, count: 0, total_bytes: 0 };
        Ok((max_count > 0 || max_total_mb > 0 || max_single_mb > 0).then_some(budget))
    }

    fn consume(&mut self, path: &Path, bytes: u64) -> Result<()> {
        self.count += 1;
        self.total_bytes = self.total_bytes.saturating_add(bytes);
        let exceeds =
            |bytes: u64, limit_mb: i64| limit_mb > 0 && bytes.div_ceil(1 << 20) > limit_mb as u64;
        let exceeded = if exceeds(self.total_bytes, self.max_total_mb) {
            format!("size of submitted resources (Max: {}MB)", self.max_total_mb)
        } else if self.max_count > 0 && self.count > self.max_count {
            format!("number of submitted resources (Max: {})", self.max_count)
        } else if exceeds(bytes, self.max_single_mb) {
            let max = self.max_single_mb;
            format!(
                "size of a single submitted resource (Max: {max}MB, Violating resource: {path})"
            )
        } else {
            return Ok(());
        };
        Err(Error::io(format!("This job has exceeded the maximum {exceeded}.")))
    }
}

impl Submitter<'_> {
    /// Counts the files that are in the cache already, and then `resources`.
    pub(super) async fn check_cache_limits(
        &self,
        resources: &[&[Text]],
        statuses: &mut StatusCache,
    ) -> Result<()> {
        let Some(mut budget) = ResourceLimits::from_conf(self.conf)? else { return Ok(()) };
        let mut all = self.conf.get_strings(FILES.entries)?;
        all.extend(self.conf.get_strings(ARCHIVES.entries)?);
        all.extend(resources.concat());
        for text in all {
            let build_message =
                || format!("Error parsing argument. Argument must be a valid URI: {text}");
            let path = to_plain_path(&parse_uri(&text, build_message)?)?;
            self.count_files(path, &mut budget, statuses).await?;
        }
        Ok(())
    }

    async fn count_files(
        &self,
        mut root: Path,
        budget: &mut ResourceLimits,
        statuses: &mut StatusCache,
    ) -> Result<()> {
        // Hadoop treats a resource without a scheme as local here, but not during the upload.
        if root.scheme().is_none() {
            root = self.session.local_file_system(self.conf)?.qualify(&root);
        }
        let fs = self.session.file_system(&root, self.conf)?;
        let mut pending = vec![root];
        while let Some(path) = pending.pop() {
            let cached = statuses.get(&*fs, &path).await?;
            if cached.is_dir {
                pending
                    .extend(fs.list(&path, false).await?.into_iter().rev().map(|child| child.path));
            } else {
                budget.consume(&path, cached.size)?;
            }
        }
        Ok(())
    }
}
