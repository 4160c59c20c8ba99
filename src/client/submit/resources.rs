//! Uploads the job's files, library jars, archives and jar into the job directory.

use super::cache::{ARCHIVES, CommaList, FILES, StatusCache, WILDCARD, parse_uri};
use super::copy::copy;
use super::files::{JOB_FILE, create_private_directory, get_status_if_exists};
use super::formats::not_simulated;
use super::submitter::{Submitter, UPLOAD_LOGGER};
use crate::hadoop::{Configuration, Error, Key, Path, Result, Text, Uri, class};
use crate::log;

const JAR: Key = Key::new("mapreduce.job.jar");
const JOB_NAME: Key = Key::new("mapreduce.job.name");
const CLASSPATH: Key = Key::new("mapreduce.job.classpath.files");
const USE_WILDCARD: Key = Key::new("mapreduce.client.libjars.wildcard");
const LOG4J_FILE: Key = Key::new("mapreduce.job.log4j-properties-file");
const SHARED_CACHE_ENABLED: Key = Key::new("yarn.sharedcache.enabled");
const SHARED_CACHE_MODE: Key = Key::new("mapreduce.job.sharedcache.mode");

/// One of the three kinds of resource.
struct ResourceKind {
    /// The keys that list them: the command line's, and the one for the shared cache.
    keys: [Key<'static>; 2],
    /// The subdirectory of the job directory that they are uploaded to.
    subdirectory: &'static str,
    /// The name for them in Hadoop's URI error message.
    parameter: &'static str,
}

const PLAIN_FILES: ResourceKind = ResourceKind {
    keys: [Key::new("tmpfiles"), Key::new("mapreduce.job.cache.sharedcache.files")],
    subdirectory: "files",
    parameter: "files",
};

const LIBJARS: ResourceKind = ResourceKind {
    keys: [Key::new("tmpjars"), Key::new("mapreduce.job.cache.sharedcache.files.addtoclasspath")],
    subdirectory: "libjars",
    parameter: "libjar",
};

const ARCHIVE_FILES: ResourceKind = ResourceKind {
    keys: [Key::new("tmparchives"), Key::new("mapreduce.job.cache.sharedcache.archives")],
    subdirectory: "archives",
    parameter: "archive",
};

impl ResourceKind {
    fn read_uris(&self, conf: &Configuration) -> Result<Vec<Text>> {
        let mut all = conf.get_strings(self.keys[0])?;
        all.extend(conf.get_strings(self.keys[1])?);
        Ok(all)
    }
}

/// The locations of the resources of one kind after the upload.
#[derive(Default)]
struct UploadedResources {
    uris: CommaList,
    paths: Vec<Path>,
    has_fragment: bool,
}

/// The steps that put files into the job directory.
struct Uploader<'s, 'a> {
    job: &'s mut Submitter<'a>,
    dir: &'s Path,
    replication: u16,
}

impl Submitter<'_> {
    pub(super) async fn upload_resources(&mut self, dir: &Path, replication: u16) -> Result<()> {
        reject_shared_cache(self.conf)?;
        let files = PLAIN_FILES.read_uris(self.conf)?;
        let libjars = LIBJARS.read_uris(self.conf)?;
        let archives = ARCHIVE_FILES.read_uris(self.conf)?;
        let jar = self.conf.get(JAR)?;
        let mut statuses = StatusCache::default();
        self.check_cache_limits(&[&files, &libjars, &archives, jar.as_slice()], &mut statuses)
            .await?;

        let mut uploader = Uploader { job: self, dir, replication };
        uploader.upload_to_cache(&PLAIN_FILES, &files, FILES.entries).await?;
        uploader.upload_libjars(&libjars).await?;
        uploader.upload_to_cache(&ARCHIVE_FILES, &archives, ARCHIVES.entries).await?;
        uploader.upload_jar(jar).await?;
        uploader.upload_log4j_settings().await?;
        self.describe_cache(&mut statuses).await
    }
}

impl Uploader<'_, '_> {
    async fn upload_to_cache(
        &mut self,
        kind: &ResourceKind,
        uris: &[Text],
        cache: Key<'_>,
    ) -> Result<()> {
        self.upload_all(kind, uris).await?.uris.append_to(self.job.conf, cache)
    }

    async fn upload_libjars(&mut self, uris: &[Text]) -> Result<()> {
        if uris.is_empty() {
            return Ok(());
        }
        let mut uploaded = self.upload_all(&LIBJARS, uris).await?;
        self.add_to_classpath(&uploaded.paths)?;
        // A wildcard could not give a jar its own link name.
        if self.job.conf.get_bool(USE_WILDCARD, true)? && !uploaded.has_fragment {
            uploaded.uris = self
                .format_staged_uri(&self.dir.child(LIBJARS.subdirectory).child(WILDCARD))
                .into();
        }
        uploaded.uris.append_to(self.job.conf, FILES.entries)
    }

    async fn upload_jar(&mut self, jar: Option<Text>) -> Result<()> {
        let Submitter { session, fs, conf, .. } = &mut *self.job;
        let Some(jar) = jar else {
            log!(
                session,
                Warn,
                UPLOAD_LOGGER,
                "No job jar file set.  User classes may not be found. See Job or Job#setJar(String)."
            );
            return Ok(());
        };
        let mut jar = Path::parse(&jar)?;
        if conf.get(JOB_NAME)?.is_none_or(|name| name.is_empty()) {
            conf.set(JOB_NAME, jar.name());
        }
        if jar.scheme().is_none_or(|scheme| scheme == "file") {
            let staged = self.dir.child("job.jar");
            copy(&*session.local_file_system(conf)?, &jar, *fs, &staged).await?;
            fs.set_permission(&staged, JOB_FILE).await?;
            fs.set_replication(&staged, self.replication).await?;
            jar = staged;
        }
        conf.set(JAR, &jar);
        Ok(())
    }

    async fn upload_log4j_settings(&mut self) -> Result<()> {
        match self.job.conf.get(LOG4J_FILE)? {
            Some(file) if !file.is_empty() => Box::pin(self.upload_log4j_file(&file)).await,
            _ => Ok(()),
        }
    }

    async fn upload_log4j_file(&mut self, file: &str) -> Result<()> {
        let Submitter { session, fs, conf, .. } = &*self.job;
        let parse = |text: &str| match Uri::parse(text) {
            Ok(uri) => Path::from_uri(&uri),
            Err(cause) => Err(Error::wrapping(class::ILLEGAL_ARGUMENT, cause)),
        };
        let source = parse(file)?;
        let source_fs = match source.scheme() {
            Some(_) => session.file_system(&source, conf)?,
            None => session.local_file_system(conf)?,
        };
        source_fs.require_status(&source).await?;
        if get_status_if_exists(*fs, self.dir).await?.is_none() {
            let message = "Cannot find job submission directory! \
                           It should just be created, so something wrong here.";
            return Err(Error::io(message).caused_by(fs.not_found(self.dir)));
        }
        let subdirectory = self.dir.child("log4j");
        create_private_directory(*fs, &subdirectory).await?;
        let source = parse(&self.job.policies.input.format_list_item(&source_fs.qualify(&source)))?;
        let uploaded =
            self.upload(&source, &subdirectory).await?.unwrap_or(source).without_scheme();
        let entry = format_qualified_uri(session.file_system(&uploaded, conf)?.qualify(&uploaded));
        self.add_to_classpath(&[uploaded])?;
        CommaList::from(entry).append_to(self.job.conf, FILES.entries)
    }

    async fn upload_all(&self, kind: &ResourceKind, uris: &[Text]) -> Result<UploadedResources> {
        let mut uploaded = UploadedResources::default();
        if uris.is_empty() {
            return Ok(uploaded);
        }
        let subdirectory = self.dir.child(kind.subdirectory);
        create_private_directory(self.job.fs, &subdirectory).await?;
        for text in uris {
            let uri = parse_uri(text, || {
                let kind = kind.subdirectory;
                format!("Error parsing {kind} argument. Argument must be a valid URI: {text}")
            })?;
            let source = Path::from_uri(&uri)?;
            let copy = self.upload(&source, &subdirectory).await?;
            match &copy {
                Some(copy) => uploaded.uris.push(&format_linked_uri(copy, &uri, kind)?),
                None => uploaded.uris.push(&uri.normalised()),
            }
            uploaded.has_fragment |= source.fragment().is_some();
            uploaded.paths.push(copy.unwrap_or(source));
        }
        Ok(uploaded)
    }

    /// Copies `source` into `subdirectory`, unless it is on the staging filesystem already.
    async fn upload(&self, source: &Path, subdirectory: &Path) -> Result<Option<Path>> {
        let Submitter { session, fs, conf, .. } = &*self.job;
        let source_fs = session.file_system(source, conf)?;
        if source_fs.root() == fs.root() {
            return Ok(None);
        }
        let source =
            if source.fragment().is_some() { source } else { &source.without_final_slash() };
        self.job.policies.input.check_upload_name(source)?;
        let target = if source.path() == "/" {
            subdirectory.clone()
        } else {
            subdirectory.parse_child(source.name())?
        };
        copy(&*source_fs, source, *fs, &target).await?;
        fs.set_replication(&target, self.replication).await?;
        Ok(Some(target))
    }

    fn add_to_classpath(&mut self, paths: &[Path]) -> Result<()> {
        let mut classpath = CommaList::default();
        paths.iter().for_each(|path| classpath.push(path.without_final_slash().path()));
        classpath.append_to(self.job.conf, CLASSPATH)
    }

    fn format_staged_uri(&self, path: &Path) -> String {
        format_qualified_uri(self.job.fs.qualify(path))
    }
}

/// The URI of a qualified path. Java writes a local one as `file:///`.
fn format_qualified_uri(path: Path) -> String {
    let uri = path.to_uri();
    if path.authority().is_some() { uri } else { uri.replacen(':', "://", 1) }
}

/// The cache entry for `copy`, under the link name that its source had.
fn format_linked_uri(copy: &Path, source: &Uri, kind: &ResourceKind) -> Result<String> {
    let mut entry = copy.to_uri();
    if let Some(link) = source.fragment() {
        // Hadoop does not escape the name again, so `#a%20b` fails.
        entry.extend(["#", &link]);
        Uri::parse(&entry).map_err(|cause| {
            Error::io(format!(
                "Failed to create a URI (URISyntaxException) for the remote path {copy}. \
                 This was based on the {} parameter: {source}",
                kind.parameter
            ))
            .caused_by(cause)
        })?;
    }
    Ok(entry)
}

fn reject_shared_cache(conf: &Configuration) -> Result<()> {
    if conf.get_bool(SHARED_CACHE_ENABLED, false)?
        && let Some(mode) = conf.get_trimmed(SHARED_CACHE_MODE)?
        && !matches!(mode.as_str(), "" | "disabled")
    {
        return Err(not_simulated(SHARED_CACHE_MODE, &mode));
    }
    Ok(())
}
