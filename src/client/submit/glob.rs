//! Finds the files that a glob names, with the calls of Hadoop's `Globber`.

use super::files::{default_if_not_found, get_status_if_exists};
use crate::client::policy::InputPolicy;
use crate::hadoop::glob::{self, Pattern};
use crate::hadoop::{Error, FileStatus, Path, Result};
use crate::ports::FileSystem;

/// The maximum number of input paths after expansion, including duplicates.
const MAX_PATHS: usize = 2_000_000;

/// Refuses `count` input paths if they are too many.
pub(super) fn check_path_count(count: usize) -> Result<()> {
    if count > MAX_PATHS {
        return Err(Error::over_limit(format!(
            "the inputs match over the limit of {MAX_PATHS} paths"
        )));
    }
    Ok(())
}

/// Files whose names start with `_` or `.` are excluded from the input.
pub(super) fn is_visible(status: &FileStatus) -> bool {
    !status.path.name().starts_with(['_', '.'])
}

/// Expands `pattern` to its non-hidden matches in Hadoop's order. Returns `None` for a literal path
/// that does not exist.
pub(super) async fn expand_glob(
    policy: InputPolicy,
    fs: &dyn FileSystem,
    pattern: &Path,
) -> Result<Option<Vec<FileStatus>>> {
    if glob::is_literal(pattern.path()) && !pattern.path().contains(':') {
        let path = fs.qualify(pattern).without_final_slash();
        return Ok(get_status_if_exists(fs, &path)
            .await?
            .filter(is_visible)
            .map(|status| vec![status]));
    }
    let root = fs.qualify(pattern).join(&Path::root());
    let mut globber = Globber { policy, fs, root, found: Vec::new(), saw_wildcard: false };
    let alternatives = glob::flatten(pattern.path())?;
    for alternative in &alternatives {
        let alternative = Path::parse(if alternative.is_empty() { "." } else { alternative })?;
        Box::pin(globber.walk(&fs.working_dir().join(&alternative))).await?;
    }
    let mut found = globber.found;
    found.retain(is_visible);
    if found.is_empty() && !globber.saw_wildcard && alternatives.len() == 1 {
        return Ok(None);
    }
    found.sort_by_cached_key(|status| status.path.uri_order());
    Ok(Some(found))
}

struct Globber<'a> {
    policy: InputPolicy,
    fs: &'a dyn FileSystem,
    /// The filesystem's root, with the authority as written in the pattern.
    root: Path,
    found: Vec<FileStatus>,
    saw_wildcard: bool,
}

impl Globber<'_> {
    /// Expands a pattern that has no slash inside a group, one path component at a time.
    async fn walk(&mut self, pattern: &Path) -> Result<()> {
        let mut dirs = vec![self.root.clone()];
        let mut components = pattern.components().peekable();
        if components.peek().is_none() {
            self.found.extend(get_status_if_exists(self.fs, &self.root).await?);
        }
        while let Some(component) = components.next() {
            let is_last = components.peek().is_none();
            let mut pattern = Pattern::new(component)?;
            self.saw_wildcard |= pattern.has_wildcard();
            if dirs.is_empty() {
                break;
            }
            for dir in std::mem::take(&mut dirs) {
                if pattern.has_wildcard() {
                    let children = self.matching_children(&dir, &mut pattern, is_last).await?;
                    match is_last {
                        true => self.found.extend(children),
                        false => dirs.extend(children.into_iter().map(|child| child.path)),
                    }
                } else {
                    let path = self.policy.resolve_glob_entry(&dir, &glob::unescape(component))?;
                    match is_last {
                        true => self.found.extend(get_status_if_exists(self.fs, &path).await?),
                        false => dirs.push(path),
                    }
                }
                check_path_count(self.found.len())?;
            }
        }
        Ok(())
    }

    async fn matching_children(
        &self,
        dir: &Path,
        pattern: &mut Pattern,
        with_files: bool,
    ) -> Result<Vec<FileStatus>> {
        let mut children = default_if_not_found(self.fs.list(dir, false).await)?;
        // Listing a file returns the file itself, so a single entry requires a status call.
        if children.len() == 1
            && !get_status_if_exists(self.fs, dir).await?.is_some_and(|status| status.is_dir)
        {
            return Ok(Vec::new());
        }
        children.retain(|child| with_files || child.is_dir);
        for child in &mut children {
            if child.path.name().contains(':') || !child.path.as_str().starts_with(dir.as_str()) {
                child.path = self.policy.resolve_glob_entry(dir, child.path.name())?;
            }
        }
        children.retain(|child| pattern.matches(child.path.name()));
        Ok(children)
    }
}
