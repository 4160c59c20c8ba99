//! Hadoop's generic command-line options: `-D`, `-conf`, `-files` and the rest.

use super::arguments::{Arguments, Flag};
use super::credentials::read_token_storage;
use super::policy::{InputPolicy, Policies};
use super::yarn::FRAMEWORK;
use crate::hadoop::{
    Configuration, Credentials, Error, Key, Path, ResourceReader, Result, Text, Uri, User, class,
};
use crate::log;
use crate::ports::{FileSystem, Session};

const LOGGER: &str = "util.GenericOptionsParser";

const DEFAULT_FS: Key = Key::new("fs.defaultFS");
const RESOURCE_MANAGER: Key = Key::new("yarn.resourcemanager.address");
const PARSER_USED: Key = Key::new("mapreduce.client.genericoptionsparser.used");
const TOKEN_FILE: Key = Key::new("mapreduce.job.credentials.binary");
const CACHE_LISTS: [(Flag, Key); 3] = [
    (Flag::Libjars, Key::new("tmpjars")),
    (Flag::Files, Key::new("tmpfiles")),
    (Flag::Archives, Key::new("tmparchives")),
];

/// The result of applying a command line's generic options to a configuration.
#[derive(Clone, Debug, Default)]
pub struct GenericOptions {
    /// The arguments for the program itself.
    pub remaining: Vec<String>,
    /// What `-tokenCacheFile` held; see [`user_with_credentials`](Self::user_with_credentials).
    pub credentials: Credentials,
}

impl GenericOptions {
    /// A summary of the options, for a program's help text.
    pub const USAGE: &str = "\
general options are:
  -conf FILE              load a configuration file
  -D KEY=VALUE            set a key
  -fs URI                 set the default filesystem
  -jt local|HOST:PORT     set the ResourceManager
  -files A,B              copy files to the job's tasks
  -libjars A,B            add jars to the tasks' class path
  -archives A,B           unpack archives for the job's tasks
  -tokenCacheFile FILE    load delegation tokens";

    /// Applies the generic options at the start of `args` to `conf`.
    ///
    /// As in Hadoop, an option without its argument is no error: a warning and the usage are
    /// logged, nothing is applied, and no argument remains.
    pub async fn parse(
        session: &Session,
        conf: &mut Configuration,
        args: &[impl AsRef<str> + Sync],
    ) -> Result<Self> {
        let arguments = match Arguments::split(args.iter().map(AsRef::as_ref)) {
            Ok(arguments) => arguments,
            Err(flag) => {
                log!(
                    session,
                    Warn,
                    LOGGER,
                    "options parsing failed: Missing argument for option: {flag}"
                );
                log!(session, Stderr, LOGGER, "{}", Self::USAGE);
                return Ok(Self::default());
            }
        };
        if let Some(name) = arguments.get_first_value(Flag::Fs) {
            conf.set(DEFAULT_FS, parse_file_system_uri(session, name)?);
        }
        if let Some(address) = arguments.get_first_value(Flag::Jt) {
            if address.eq_ignore_ascii_case("local") {
                conf.set(FRAMEWORK, address);
            }
            conf.set(RESOURCE_MANAGER, address);
        }
        for file in arguments.get_values(Flag::Conf) {
            load_conf_file(session, conf, file).await?;
        }
        for (key, value) in
            arguments.get_values(Flag::Define).filter_map(|pair| pair.split_once('='))
        {
            conf.set(key, value);
        }
        let policy = Policies::for_session(session).input;
        for (flag, key) in CACHE_LISTS {
            if let Some(list) = arguments.get_first_value(flag) {
                let paths =
                    qualify_paths(session, policy, conf, list, flag == Flag::Libjars).await?;
                let uris = Vec::from_iter(paths.iter().map(|path| policy.format_list_item(path)));
                conf.set(key, uris.join(","));
            }
        }
        conf.set_bool(PARSER_USED, true);
        let credentials = match arguments.get_first_value(Flag::TokenCacheFile) {
            Some(file) => load_token_file(session, conf, file).await?,
            None => Credentials::default(),
        };
        Ok(Self { remaining: arguments.remaining, credentials })
    }

    /// `user` with the loaded tokens and keys, which replace its own of the same alias.
    pub fn user_with_credentials(&self, user: &User) -> User {
        let mut credentials = self.credentials.clone();
        credentials.merge(&user.credentials);
        User { credentials, ..user.clone() }
    }
}

/// Converts the argument of `-fs` to a URI. Also accepts the old forms `local` and `host:port`.
fn parse_file_system_uri(session: &Session, name: &str) -> Result<String> {
    let (uri, advised) = match name {
        "local" => ("file:///".into(), Some("file:///".into())),
        _ if name.contains('/') => (name.into(), None),
        _ => (format!("hdfs://{name}"), Some(format!("hdfs://{name}/"))),
    };
    if let Some(advised) = advised {
        let name = Text::new(name);
        log!(
            session,
            Warn,
            "fs.FileSystem",
            "\"{name}\" is a deprecated filesystem name. Use \"{advised}\" instead."
        );
    }
    Uri::parse(&uri).map_err(|error| Error::illegal_argument(error.message()).caused_by(error))?;
    Ok(uri)
}

/// Loads a `-conf` file, which is read from the local disk regardless of its scheme.
async fn load_conf_file(session: &Session, conf: &mut Configuration, file: &str) -> Result<()> {
    let disk = session.local_file_system(conf)?;
    let file = Path::parse(file)?;
    let mut resource = ResourceReader::file(file.as_str(), file.path());
    while let Some(requested) = resource.requested_file() {
        let path = disk.working_dir().join(&Path::parse(&to_local_path(&requested))?);
        let bytes = match disk.status(&path).await? {
            None => None,
            Some(status) if status.size > ResourceReader::MAX_BYTES => {
                return Err(ResourceReader::too_large(&requested).into());
            }
            Some(_) => {
                let content = disk.open(&path).await.and_then(|content| content.to_bytes());
                Some(content.map_err(|error| Error::wrapping(class::RUNTIME, error))?)
            }
        };
        resource.supply(bytes.as_deref())?;
    }
    let earlier_warning_count = conf.warnings().len();
    conf.load(resource);
    for warning in conf.warnings()[earlier_warning_count..].iter().cloned() {
        match warning.logged {
            Some(line) => log!(session, Warn, "conf.Configuration", "{line}"),
            None => log!(session, Debug, "conf.Configuration", "{warning}"),
        }
    }
    Ok(())
}

/// Prefixes a relative `name` with `./`, so that a colon in it is not parsed as a scheme.
fn to_local_path(name: &str) -> String {
    if name.starts_with('/') { name.into() } else { format!("./{name}") }
}

/// Qualifies each item of the comma-separated `list`, which must exist. With `are_jars`, `dir/*`
/// expands to the jars in `dir`.
async fn qualify_paths(
    session: &Session,
    policy: InputPolicy,
    conf: &Configuration,
    list: &str,
    are_jars: bool,
) -> Result<Vec<Path>> {
    let disk = session.local_file_system(conf)?;
    let mut paths = Vec::new();
    for item in list.trim_end_matches(',').split(',') {
        if item.is_empty() {
            return Err(Error::illegal_argument("File name can't be empty string"));
        }
        let directory = item.strip_suffix('*').filter(|_| are_jars);
        let uri = match directory.unwrap_or(item) {
            "" | "." | "./" => &format!("{}/", disk.working_dir().to_uri().trim_end_matches('/')),
            uri => uri,
        };
        let uri =
            Uri::parse(uri).map_err(|error| Error::wrapping(class::ILLEGAL_ARGUMENT, error))?;
        // Hadoop takes the `a` of `a:b.jar` for a scheme, and looks up its filesystem first.
        if let (Some(scheme), None) = (uri.scheme(), uri.path()) {
            session.file_system(&Path::parse(&format!("{scheme}:/"))?, conf)?;
        }
        let path = Path::from_uri(&uri)?;
        let fs =
            if uri.scheme().is_some() { session.file_system(&path, conf)? } else { disk.clone() };
        let status = fs.require_status(&path).await?;
        match directory {
            None => paths.push(fs.qualify(&path)),
            Some(_) if status.is_dir => paths.extend(list_jars(session, policy, &*fs, path).await?),
            Some(_) => {
                return Err(Error::new(
                    class::FILE_NOT_FOUND,
                    format!("{path} is not a directory."),
                ));
            }
        }
    }
    if paths.is_empty() {
        return Err(Error::illegal_argument(format!("Path {list} cannot be empty.")));
    }
    for jar in paths.iter().filter(|path| are_jars && path.scheme() != Some("file")) {
        let jar = jar.clone();
        log!(
            session,
            Warn,
            LOGGER,
            "The libjars file {jar} is not on the local filesystem. \
            It will not be added to the local classpath."
        );
    }
    Ok(paths)
}

/// Hadoop finds the jars with a glob, so a colon in any path component or entry name is an error,
/// and a directory that cannot be listed has no jars.
async fn list_jars(
    session: &Session,
    policy: InputPolicy,
    fs: &dyn FileSystem,
    directory: Path,
) -> Result<Vec<Path>> {
    let listed = fs.list(&directory, false).await.unwrap_or_default();
    let absolute = fs.qualify(&directory);
    for name in absolute.components().chain(listed.iter().map(|status| status.path.name())) {
        policy.resolve_glob_entry(&absolute, name)?;
    }
    let is_jar = |path: &Path| path.name().ends_with(".jar") || path.name().ends_with(".JAR");
    let jars: Vec<_> = listed.into_iter().map(|status| status.path).filter(is_jar).collect();
    if jars.is_empty() {
        log!(session, Warn, LOGGER, "{directory} does not have jars in it. It will be ignored.");
    }
    Ok(jars)
}

async fn load_token_file(
    session: &Session,
    conf: &mut Configuration,
    file: &str,
) -> Result<Credentials> {
    let disk = session.local_file_system(conf)?;
    let path = disk.qualify(&Path::parse(file)?);
    disk.require_status(&path).await?;
    let credentials = read_token_storage(&*disk, &path).await?;
    conf.set(TOKEN_FILE, path.as_str());
    Ok(credentials)
}
