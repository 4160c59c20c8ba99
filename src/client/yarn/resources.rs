//! The local resources of the master's container.

use smol_str::format_smolstr;

use super::defaults::LOGGER;
use crate::client::submit::{ARCHIVES, CacheKeys, FILES};
use crate::hadoop::{
    Configuration, Error, Key, LocalResource, Map, Path, Result, Text, Timestamp, Uri, java,
};
use crate::log;
use crate::ports::{FileSystem, Session, Submission};

const JAR: Key = Key::new("mapreduce.job.jar");

/// `job.xml`, the jar and the two split files.
pub(super) async fn list_job_files(
    session: &Session,
    fs: &dyn FileSystem,
    Submission { dir, conf, .. }: &Submission,
) -> Result<Vec<LocalResource>> {
    fs.require_status(dir).await?;
    let mut resources = Vec::with_capacity(8);
    resources.push(create_local_resource(fs, "job.xml", &dir.child("job.xml")).await?);
    match conf.get(JAR)? {
        Some(jar) => {
            let jar = Path::parse(&jar)?;
            resources.push(
                create_local_resource(&*session.file_system(&jar, conf)?, "job.jar", &jar).await?,
            );
        }
        None => log!(
            session,
            Info,
            LOGGER,
            "Job jar is not present. Not adding any jar to the list of resources."
        ),
    }
    resources
        .push(create_local_resource(fs, "jobSubmitDir/job.split", &dir.child("job.split")).await?);
    let meta = dir.child("job.splitmetainfo");
    resources.push(create_local_resource(fs, "jobSubmitDir/job.splitmetainfo", &meta).await?);
    Ok(resources)
}

/// Hadoop requests the status twice: for the size and mtime, and then to resolve links.
async fn create_local_resource(
    fs: &dyn FileSystem,
    name: &'static str,
    path: &Path,
) -> Result<LocalResource> {
    let status = fs.require_status(path).await?;
    let path = fs.require_status(&status.path).await?.path;
    Ok(LocalResource { name: Text::new_static(name), path, size: status.size, mtime: status.mtime })
}

/// Adds the cache entries, with the sizes and mtimes that the submitter noted.
pub(super) async fn add_cache_entries(
    session: &Session,
    conf: &Configuration,
    resources: &mut Vec<LocalResource>,
) -> Result<()> {
    let mut by_name: Map<Text, (usize, &CacheKeys)> = Map::default();
    for cache in [&ARCHIVES, &FILES] {
        for (uri, size, mtime) in cache.read_entries(conf)? {
            let (name, path) = resolve(session, conf, &uri).await?;
            if by_name.is_empty() {
                let kind = |name: &str| if name == "job.jar" { &ARCHIVES } else { &FILES };
                let staged = resources.iter().enumerate();
                by_name
                    .extend(staged.map(|(index, it)| (it.name.clone(), (index, kind(&it.name)))));
            }
            let resource = LocalResource { name: name.clone(), path, size, mtime };
            match *by_name.entry(name).or_insert((resources.len(), cache)) {
                (index, _) if index == resources.len() => resources.push(resource),
                (index, _) if resources[index].path == resource.path => resources[index] = resource,
                (index, first) => {
                    let message = format!(
                        "cache {} ({}) {} conflicts with cache {} ({}) {uri}",
                        first.kind, first.entries, resources[index].path, cache.kind, cache.entries
                    );
                    log!(session, Warn, "util.LocalResourceBuilder", "{message}");
                }
            }
        }
    }
    Ok(())
}

impl CacheKeys {
    fn read_entries(&self, conf: &Configuration) -> Result<Vec<(Text, u64, Timestamp)>> {
        let uris = conf.get_strings(self.entries)?;
        if uris.is_empty() {
            return Ok(Vec::new());
        }
        let (sizes, mtimes) = (conf.get_strings(self.sizes)?, conf.get_strings(self.timestamps)?);
        if sizes.len() != uris.len() || mtimes.len() != uris.len() {
            return Err(Error::illegal_argument(format!(
                "Invalid specification for distributed-cache artifacts of type {} : #uris={} \
                 #timestamps={} #sizes={}",
                self.kind.to_uppercase(),
                uris.len(),
                mtimes.len(),
                sizes.len()
            )));
        }
        let number = |text: Text| java::parse_integer(&text, 10);
        (uris.into_iter().zip(sizes).zip(mtimes))
            .map(|((uri, size), mtime)| Ok((uri, number(size)?, Timestamp(number(mtime)?))))
            .collect()
    }
}

/// Resolves a cache entry to its name in the container and its source path.
async fn resolve(session: &Session, conf: &Configuration, uri: &str) -> Result<(Text, Path)> {
    let written = Path::from_uri(&Uri::parse(uri)?)?;
    let fs = session.file_system(&written, conf)?;
    let directory = (written.name() == "*").then(|| written.parent()).flatten();
    let is_wildcard = directory.is_some();
    let target = match directory {
        Some(directory) => directory,
        None if written.fragment().is_some() => written.with_fragment(None),
        None => written.clone(),
    };
    let path = fs.require_status(&target).await?.path;
    let name = match (is_wildcard, written.fragment()) {
        (true, None) => format_smolstr!("{}/*", path.name()),
        (true, Some(_)) => {
            return Err(Error::illegal_argument(format!(
                "Invalid path URI: {path} - cannot contain both a URI fragment and a wildcard"
            )));
        }
        (false, None) => path.name().into(),
        (false, Some(job_server)) => match Path::parse(job_server)? {
            job_server if job_server.is_absolute() => {
                return Err(Error::illegal_argument("Resource name must be relative"));
            }
            job_server => job_server.path().into(),
        },
    };
    Ok((name, path))
}
