//! A snapshot of a job directory at the time of its submission.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::cluster::{Cluster, Namespace};
use crate::hadoop::{Configuration, Content, FileStatus, Path, Splits, Text};
use crate::ports::Submission;

/// A job directory at the moment of `runner.submit_job`, or of an external program's `rm.submit`.
#[derive(Clone, Debug)]
pub struct Staging {
    /// The directory.
    pub dir: Path,
    /// Everything in it, with the content of the files. Of an external program's, only the split
    /// files have theirs.
    pub files: Vec<(FileStatus, Option<Content>)>,
    /// The raw values that the submission changed in the configuration; `None` for a removed key.
    /// For an external program, those in `job.xml` that are not Hadoop's defaults.
    pub conf_changes: BTreeMap<Text, Option<Text>>,
    splits: Option<Arc<Splits>>,
}

impl Staging {
    /// The names of the two files that hold the splits.
    pub(crate) const SPLIT_FILES: [&str; 2] = ["job.split", "job.splitmetainfo"];

    pub(crate) fn new(
        cluster: &Cluster,
        submission: &Submission,
        defined: Option<&Configuration>,
    ) -> Self {
        let dir = cluster.resolve_path(&submission.dir, &submission.conf);
        let disk = cluster.disk(dir.scheme() == Some("file"));
        let written = match disk.content(&dir.child("job.xml")) {
            Some(Content::Conf(conf)) => conf,
            _ => &submission.conf,
        };
        let conf_changes = written.changes_since(defined.unwrap_or(&Configuration::new()));
        Self { conf_changes, ..Self::read_directory(disk, dir, |_| true) }
    }

    /// The snapshot for an external program. It keeps only the split files' content, so that
    /// deleting a jar frees its memory.
    #[cfg(feature = "serve")]
    pub(crate) fn of_program(hdfs: &Namespace, dir: Path) -> Self {
        Self::read_directory(hdfs, dir, |name| Self::SPLIT_FILES.contains(&name))
    }

    fn read_directory(disk: &Namespace, dir: Path, keeps_content: impl Fn(&str) -> bool) -> Self {
        let with_content = |status: FileStatus| {
            let content =
                keeps_content(status.path.name()).then(|| disk.content(&status.path).cloned());
            (status, content.flatten())
        };
        let splits = match Self::SPLIT_FILES.map(|name| disk.content(&dir.child(name))) {
            [Some(Content::SplitFile(splits)), _] => Some(splits.clone()),
            [Some(Content::Bytes(splits)), Some(Content::Bytes(meta))] => {
                Splits::decode(splits, meta).ok().map(Arc::new)
            }
            _ => None,
        };
        let files = disk.walk(&dir).map(with_content).collect();
        Self { dir, files, conf_changes: BTreeMap::new(), splits }
    }

    /// The splits in `job.split`, if a submitter wrote them.
    pub fn splits(&self) -> Option<&Splits> {
        self.splits.as_deref()
    }
}
