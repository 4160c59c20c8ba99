//! Makes the cluster resolve a job's paths as this client does, or refuses the job.
//!
//! The client checks only that the output directory does not exist. That protects existing data
//! only if the tasks write to the same directory and nowhere else. They read `job.xml` on top of
//! their node's site files, expand its variables in their own environment, and load the
//! filesystem and committer classes that it names.

use super::addresses::{DEFAULT_FS, NAME_NODE_RPC, find_root, is_same_file_system};
use crate::client::yarn::staging_dir;
use crate::hadoop::{Configuration, Error, Path, Result, Text, class};
use crate::ports::Session;

const OUTPUT_DIR: &str = "mapreduce.output.fileoutputformat.outputdir";
const BASE_NAME: &str = "mapreduce.output.basename";
const EXTENSION: &str = "io.compress.passthrough.extension";
const WORKING_DIR: &str = "mapreduce.job.working.dir";
const STAGING_DIR: &str = "yarn.app.mapreduce.am.staging-dir";
const JOB_DIR: &str = "mapreduce.job.dir";
const OLD_FORMAT: &str = "mapred.output.format.class";
const NEW_FORMAT: &str = "mapreduce.job.outputformat.class";
const LAZY_FORMAT: &str = "mapreduce.output.lazyoutputformat.outputformat";
const OLD_COMMITTER: &str = "mapred.output.committer.class";
const NAMED_COMMITTER: &str = "mapreduce.outputcommitter.named.classname";
const FACTORY: &str = "mapreduce.outputcommitter.factory.class";
const SCHEME_FACTORY: &str = "mapreduce.outputcommitter.factory.scheme";
const FAILOVER_PROVIDER: &str = "dfs.client.failover.proxy.provider";

/// The keys that decide where a job writes, other than those that contain a scheme or a host.
const PATH_KEYS: [&str; 15] = [
    DEFAULT_FS,
    OUTPUT_DIR,
    BASE_NAME,
    EXTENSION,
    WORKING_DIR,
    STAGING_DIR,
    OLD_FORMAT,
    NEW_FORMAT,
    LAZY_FORMAT,
    OLD_COMMITTER,
    NAMED_COMMITTER,
    FACTORY,
    "dfs.user.home.dir.prefix",
    "mapred.mapper.new-api",
    "mapred.reducer.new-api",
];

/// Each scheme, with the `FileSystem` and `AbstractFileSystem` classes that resolve it literally.
const FILE_SYSTEMS: [(&str, &[&str], &[&str]); 4] = [
    ("hdfs", &["hdfs.DistributedFileSystem"], &["fs.Hdfs"]),
    ("webhdfs", &["hdfs.web.WebHdfsFileSystem"], &["fs.WebHdfs"]),
    ("swebhdfs", &["hdfs.web.SWebHdfsFileSystem"], &["fs.SWebHdfs"]),
    (
        "file",
        &["fs.LocalFileSystem", "fs.RawLocalFileSystem"],
        &["fs.local.LocalFs", "fs.local.RawLocalFs"],
    ),
];

/// The committers and factories that change no existing file outside the output directory.
const COMMITTERS: [&str; 7] = [
    "mapred.FileOutputCommitter",
    "mapreduce.lib.output.FileOutputCommitter",
    "mapreduce.lib.output.FileOutputCommitterFactory",
    "mapreduce.lib.output.NamedCommitterFactory",
    "mapreduce.lib.output.PathOutputCommitterFactory",
    "mapreduce.lib.output.committer.manifest.ManifestCommitter",
    "mapreduce.lib.output.committer.manifest.ManifestCommitterFactory",
];

fn refuse(conf: &Configuration, key: &str, reason: &str) -> Error {
    let value = conf.raw(key).unwrap_or_default();
    Error::new(class::UNSUPPORTED, format!("Cannot submit with {key} = {value:?}: {reason}"))
}

fn get_path(conf: &Configuration, key: &str) -> Result<Option<Path>> {
    conf.get(key)?.map(|text| Path::parse(&text)).transpose()
}

/// Expands the client's variables in the path settings of `conf`, and runs every check.
pub(super) async fn prepare(session: &Session, conf: &mut Configuration) -> Result<()> {
    PATH_KEYS.iter().try_for_each(|key| pin_value(conf, key))?;
    if conf.is_final(JOB_DIR) {
        return Err(refuse(conf, JOB_DIR, "it is final, so the master would delete that path"));
    }
    let default_fs = session.file_system(&Path::root(), conf)?;
    let staging_root = find_root(&staging_dir(conf, &session.user.name)?, conf);
    if !staging_root.is_ok_and(|root| is_same_file_system(&root, default_fs.root())) {
        return Err(refuse(conf, STAGING_DIR, "it is not on the default filesystem"));
    }
    pin_file_system(conf, default_fs.root())?;
    pin_file_system(conf, &Path::parse("file:/")?)?;

    let Some(output) = get_path(conf, OUTPUT_DIR)? else { return check_job(conf) };
    let output_fs = session.file_system(&output, conf)?;
    pin_file_system(conf, output_fs.root())?;
    if !output.is_absolute() {
        if conf.raw(WORKING_DIR).is_some() {
            let reason = format!(
                "tasks would resolve the relative {OUTPUT_DIR} against it, and the master against \
                 the home directory"
            );
            return Err(refuse(conf, WORKING_DIR, &reason));
        }
        conf.set(OUTPUT_DIR, &output_fs.qualify(&output));
    }
    check_job(conf)?;

    // `NullOutputFormat` skips the check of the output directory.
    let is_null = |key| conf.get_trimmed(key).is_ok_and(|name| ends_with(name, "NullOutputFormat"));
    if [OLD_FORMAT, NEW_FORMAT, LAZY_FORMAT].into_iter().any(is_null) {
        // The number of reduces selects the API, and so the format, that writes the output.
        pin_value(conf, "mapreduce.job.reduces")?;
        if conf.raw(OLD_FORMAT).is_some() && output_fs.status(&output).await?.is_some() {
            let reason = format!(
                "the output directory {output} already exists, and the older API's committer \
                 would replace its _SUCCESS and delete its _temporary"
            );
            return Err(refuse(conf, OLD_FORMAT, &reason));
        }
    }
    Ok(())
}

fn ends_with(value: Option<Text>, suffix: &str) -> bool {
    value.is_some_and(|value| value.ends_with(suffix))
}

/// Makes the nodes read the client's value of `key`.
fn pin_value(conf: &mut Configuration, key: &str) -> Result<()> {
    if !conf.is_final(key) && !conf.is_same_on_nodes(key)? {
        conf.expand_in_place(key)?;
    }
    check_same_on_nodes(conf, key)
}

fn check_same_on_nodes(conf: &Configuration, key: &str) -> Result<()> {
    let reason = match conf.raw(key) {
        _ if conf.is_same_on_nodes(key)? => return Ok(()),
        Some("") => "the nodes ignore an empty value, and would use their own",
        _ if conf.is_final(key) => "it is final, so the nodes would resolve their own value",
        _ => "the nodes would expand its variables in their own environment",
    };
    Err(refuse(conf, key, reason))
}

/// Pins and checks the settings with which the nodes reach the filesystem at `root`.
fn pin_file_system(conf: &mut Configuration, root: &Path) -> Result<()> {
    let (scheme, host) = (root.scheme().unwrap_or_default(), get_host(root));
    let ids_key = format!("dfs.ha.namenodes.{host}");
    let ids = conf.get_trimmed_strings(&ids_key)?;
    let rpc_keys = Vec::from_iter(ids.iter().map(|id| format!("{NAME_NODE_RPC}.{host}.{id}")));
    rpc_keys.iter().try_for_each(|key| check_web_address_follows(conf, key))?;
    let keys = [
        format!("fs.{scheme}.impl"),
        format!("fs.AbstractFileSystem.{scheme}.impl"),
        format!("{SCHEME_FACTORY}.{scheme}"),
        format!("{FAILOVER_PROVIDER}.{host}"),
        ids_key,
    ];
    keys.iter().chain(&rpc_keys).try_for_each(|key| pin_value(conf, key))?;
    check_file_system(conf, root)
}

/// Refuses an overridden RPC address of a NameNode whose web address was not overridden with it.
/// The client would check the output on one NameNode, and the tasks would write to another.
fn check_web_address_follows(conf: &Configuration, rpc_key: &str) -> Result<()> {
    let get_file = |key: &str| conf.source(key).map(|source| source.file.as_str());
    let is_in_site_file =
        |key: &str| matches!(get_file(key), Some("core-site.xml" | "hdfs-site.xml"));
    let web_keys = ["http", "https"].map(|scheme| rpc_key.replacen("rpc", scheme, 1));
    let is_overridden = |key: &str| conf.raw(key).is_some() && !is_in_site_file(key);
    match web_keys.iter().find(|key| is_in_site_file(key)) {
        Some(key) if is_overridden(rpc_key) && !web_keys.iter().any(|key| is_overridden(key)) => {
            Err(refuse(conf, rpc_key, &format!("{key} still has the site files' value")))
        }
        _ => Ok(()),
    }
}

fn get_host(root: &Path) -> &str {
    root.authority().unwrap_or_default().split(':').next().unwrap_or_default()
}

/// Refuses the classes that would map a path on the filesystem at `root` to another location.
pub(super) fn check_file_system(conf: &Configuration, root: &Path) -> Result<()> {
    const REASON: &str = "that class may resolve paths differently from mrsim";
    const VIEW: &str = "org.apache.hadoop.hdfs.ViewDistributedFileSystem";
    let entry = FILE_SYSTEMS.iter().find(|(scheme, ..)| root.scheme() == Some(scheme));
    let Some(&(scheme, classes, abstract_classes)) = entry else { return Ok(()) };
    let key = format!("fs.{scheme}.impl");
    if conf.get_trimmed(&key)?.is_none_or(|name| name != VIEW) {
        check_class(conf, &key, classes, REASON)?;
    } else if let Some(mount_key) = find_mount_key(conf, get_host(root)) {
        let reason = format!("mrsim does not follow the mounts of {mount_key}");
        return Err(refuse(conf, &key, &reason));
    }
    check_class(conf, &format!("fs.AbstractFileSystem.{scheme}.impl"), abstract_classes, REASON)?;
    let key = format!("{FAILOVER_PROVIDER}.{}", get_host(root));
    match conf.get_trimmed(&key)? {
        Some(name) if !name.starts_with("org.apache.hadoop.hdfs.server.namenode.ha.") => {
            Err(refuse(conf, &key, REASON))
        }
        _ => Ok(()),
    }
}

/// A key of the mount table of `host`, or the key that names a file of mount tables.
fn find_mount_key<'a>(conf: &'a Configuration, host: &str) -> Option<&'a str> {
    conf.iter().map(|(key, _)| key).find(|key| {
        let name = key.strip_prefix("fs.viewfs.mounttable.").unwrap_or_default().to_lowercase();
        let rest = name.strip_prefix(&host.to_lowercase());
        name == "path" || rest.is_some_and(|rest| rest.starts_with(['.', ':']))
    })
}

/// Refuses a value of `key` that is not one of `allowed`, which lack `org.apache.hadoop.`.
fn check_class(conf: &Configuration, key: &str, allowed: &[&str], reason: &str) -> Result<()> {
    let Some(name) = conf.get_trimmed(key)?.filter(|name| !name.is_empty()) else { return Ok(()) };
    match name.strip_prefix("org.apache.hadoop.") {
        Some(name) if allowed.contains(&name) => Ok(()),
        _ => Err(refuse(conf, key, reason)),
    }
}

/// Refuses a job whose tasks might write outside the output directory that the client checks.
pub(super) fn check_job(conf: &Configuration) -> Result<()> {
    let check_committer = |key: &str| {
        check_class(conf, key, &COMMITTERS, "that class may write outside the output directory")
    };
    for phase in ["mapper", "reducer"] {
        let is_new_by_default = conf.raw(&format!("mapred.{phase}.class")).is_none();
        if !conf.get_bool(&format!("mapred.{phase}.new-api"), is_new_by_default)? {
            check_committer(OLD_COMMITTER)?;
        }
    }
    let Some(output) = get_path(conf, OUTPUT_DIR)? else { return Ok(()) };
    check_same_on_nodes(conf, OUTPUT_DIR)?;

    let factory_key = match conf.get_trimmed(FACTORY)? {
        Some(name) if !name.is_empty() => FACTORY.into(),
        _ => format!("{SCHEME_FACTORY}.{}", find_root(&output, conf)?.scheme().unwrap_or_default()),
    };
    check_committer(&factory_key)?;
    if ends_with(conf.get_trimmed(&factory_key)?, ".NamedCommitterFactory") {
        check_committer(NAMED_COMMITTER)?;
    }

    const ESCAPES: &str = "the output files would be outside the output directory";
    // A task appends its type and index to the base name, and resolves that as a path.
    let file = Path::parse(&format!("{}-m-00000", conf.get_or(BASE_NAME, "part")?));
    if !file
        .is_ok_and(|file| !file.is_absolute() && file.is_bare() && !file.path().starts_with("../"))
    {
        return Err(refuse(conf, BASE_NAME, ESCAPES));
    }
    if conf.get_or(EXTENSION, "")?.contains('/') {
        return Err(refuse(conf, EXTENSION, ESCAPES));
    }
    Ok(())
}
