//! The command line and the environment with which a node starts a MapReduce master.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::hadoop::{Configuration, Error, Map, Path, Result, Text, Uri};

const MASTER: &str = "yarn.app.mapreduce.am";
const MASTER_CLASS: &str = "org.apache.hadoop.mapreduce.v2.app.MRAppMaster";
const MAPREDUCE_CLASSPATH: &str = "mapreduce.application.classpath";
/// The pattern of an environment variable's name.
const NAME: &str = "[A-Za-z_][A-Za-z0-9_]*";
const PROFILER: &str = "-agentlib:hprof=cpu=samples,heap=sites,force=n,thread=y,verbose=n,file=%s";

/// The default class paths, as pairs of a node's environment variable and a suffix.
const YARN_JARS: [(&str, &str); 7] = [
    ("HADOOP_CONF_DIR", ""),
    ("HADOOP_COMMON_HOME", "/share/hadoop/common/*"),
    ("HADOOP_COMMON_HOME", "/share/hadoop/common/lib/*"),
    ("HADOOP_HDFS_HOME", "/share/hadoop/hdfs/*"),
    ("HADOOP_HDFS_HOME", "/share/hadoop/hdfs/lib/*"),
    ("HADOOP_YARN_HOME", "/share/hadoop/yarn/*"),
    ("HADOOP_YARN_HOME", "/share/hadoop/yarn/lib/*"),
];
const MAPREDUCE_JARS: [(&str, &str); 2] = [
    ("HADOOP_MAPRED_HOME", "/share/hadoop/mapreduce/*"),
    ("HADOOP_MAPRED_HOME", "/share/hadoop/mapreduce/lib/*"),
];

/// The syntax of variables and path lists: a Unix shell's, or YARN's cross-platform one.
#[derive(Clone, Copy)]
struct VariableSyntax {
    is_cross_platform: bool,
}

impl VariableSyntax {
    fn from_conf(conf: &Configuration) -> Result<Self> {
        Ok(Self {
            is_cross_platform: conf.get_bool("mapreduce.app-submission.cross-platform", false)?,
        })
    }

    fn format_variable(self, name: &str) -> String {
        if self.is_cross_platform { format!("{{{{{name}}}}}") } else { format!("${name}") }
    }

    /// Rewrites each `${env.NAME}` that the client could not expand, so that the node expands it.
    fn defer_unbound_variables(self, text: &str) -> String {
        static UNBOUND: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(&format!(r"\$\{{env\.({NAME})\}}")).expect("the pattern is valid")
        });
        UNBOUND.replace_all(text, if self.is_cross_platform { "{{$1}}" } else { "$${$1}" }).into()
    }

    fn append(self, variables: &mut Variables, name: &str, value: &str) {
        let separator = if self.is_cross_platform { "<CPS>" } else { ":" };
        let list = variables.entry(name.into());
        list.and_modify(|list| list.extend([separator, value])).or_insert_with(|| value.into());
    }
}

type Variables = BTreeMap<String, String>;

/// The node replaces `<LOG_DIR>` and `<ADD_OPENS>`. Options are shell text, as they are in Hadoop.
pub(super) fn build_command(conf: &Configuration) -> Result<String> {
    let syntax = VariableSyntax::from_conf(conf)?;
    let key = |name: &str| format!("{MASTER}.{name}");
    let mut words = vec![
        syntax.format_variable("JAVA_HOME") + "/bin/java",
        format!("-Djava.io.tmpdir={}/tmp", syntax.format_variable("PWD")),
    ];
    words.extend(build_log_options(conf)?);
    words.push(conf.get_or(&key("admin-command-opts"), "")?.into());
    words.push(conf.get_or(&key("command-opts"), "-Xmx1024m")?.into());
    if conf.get_bool("mapreduce.jvm.add-opens-as-default", false)? {
        words.push("<ADD_OPENS>".into());
    }
    if conf.get_bool(&key("profile"), false)? {
        let options = conf.get_or(&key("profile.params"), PROFILER)?;
        words.push(options.replace("%s", "<LOG_DIR>/profile.out"));
    }
    words.push(format!("{MASTER_CLASS} 1><LOG_DIR>/stdout 2><LOG_DIR>/stderr"));
    words.retain(|word| !word.is_empty());
    Ok(syntax.defer_unbound_variables(&words.join(" ")))
}

fn build_log_options(conf: &Configuration) -> Result<Vec<String>> {
    let settings = match conf.get_or("mapreduce.job.log4j-properties-file", "")?.as_str() {
        "" => "container-log4j.properties".to_owned(),
        uri => Path::from_uri(&Uri::parse(uri)?)?.name().to_owned(),
    };
    let size = conf.get_long(&format!("{MASTER}.container.log.limit.kb"), 0)? << 10;
    let backups = conf.get_int(&format!("{MASTER}.container.log.backups"), 0)?;
    let level = conf.get_or(&format!("{MASTER}.log.level"), "INFO")?;
    let is_rolling = size > 0 && backups > 0;
    let mut options = vec![
        format!("-Dlog4j.configuration={settings}"),
        "-Dyarn.app.container.log.dir=<LOG_DIR>".into(),
        format!("-Dyarn.app.container.log.filesize={size}"),
    ];
    options.extend(is_rolling.then(|| format!("-Dyarn.app.container.log.backups={backups}")));
    options
        .push(format!("-Dhadoop.root.logger={level},{}", if is_rolling { "CRLA" } else { "CLA" }));
    options.push("-Dhadoop.root.logfile=syslog".into());
    Ok(options)
}

pub(super) fn build_environment(conf: &Configuration, cache: &[CacheEntry]) -> Result<Variables> {
    let (syntax, mut variables) = (VariableSyntax::from_conf(conf)?, Variables::new());
    let working_dir = syntax.format_variable("PWD");
    let is_isolated = conf.get_bool("mapreduce.job.classloader", false)?;
    let job_class_path = if is_isolated { "APP_CLASSPATH" } else { "CLASSPATH" };
    let mut parts = [
        ("CLASSPATH", list_framework_jars(conf, syntax)?),
        (job_class_path, list_job_jars(conf, &working_dir, cache)?),
    ];
    if conf.get_bool("mapreduce.job.user.classpath.first", false)? {
        parts.reverse();
    }
    syntax.append(&mut variables, job_class_path, &working_dir);
    for (name, entries) in parts {
        entries.iter().for_each(|entry| syntax.append(&mut variables, name, entry));
    }
    variables
        .insert("SHELL".into(), conf.get_or("mapreduce.admin.user.shell", "/bin/bash")?.into());
    variables.insert("LD_LIBRARY_PATH".into(), working_dir);
    let native = "LD_LIBRARY_PATH={{HADOOP_COMMON_HOME}}/lib/native";
    for (name, default) in [("admin.user.env", native), ("env", "")] {
        add_configured_variables(&mut variables, &format!("{MASTER}.{name}"), default, conf)?;
    }
    variables.values_mut().for_each(|value| *value = syntax.defer_unbound_variables(value));
    Ok(variables)
}

fn list_framework_jars(conf: &Configuration, syntax: VariableSyntax) -> Result<Vec<String>> {
    let read_class_path = |key: &str, defaults: &[(&str, &str)]| -> Result<Vec<String>> {
        let entries = conf.get_strings(key)?;
        Ok(match entries.is_empty() {
            true => {
                defaults.iter().map(|(home, rest)| syntax.format_variable(home) + rest).collect()
            }
            false => entries.iter().map(|entry| entry.trim().to_owned()).collect(),
        })
    };
    let mapreduce = read_class_path(MAPREDUCE_CLASSPATH, &MAPREDUCE_JARS)?;
    let archive = conf.get_or("mapreduce.application.framework.path", "")?;
    if archive.is_empty() {
        return Ok([read_class_path("yarn.application.classpath", &YARN_JARS)?, mapreduce].concat());
    }
    // The archive contains all of Hadoop, so the node's own jars are omitted.
    let archive = Path::from_uri(&Uri::parse(&archive)?)?;
    let name = archive.fragment().unwrap_or(archive.name());
    if !mapreduce.iter().any(|entry| entry.contains(name)) {
        return Err(Error::illegal_argument(format!(
            "Could not locate MapReduce framework name '{name}' in {MAPREDUCE_CLASSPATH}"
        )));
    }
    Ok(mapreduce)
}

fn list_job_jars(
    conf: &Configuration,
    working_dir: &str,
    cache: &[CacheEntry],
) -> Result<Vec<String>> {
    let mut entries =
        Vec::from(["job.jar/*", "job.jar/classes/", "job.jar/lib/*"].map(String::from));
    entries.push(format!("{working_dir}/*"));
    // The wildcard matches only names that end in `.jar`.
    let is_jar = |name: &str| name.to_lowercase().ends_with(".jar");
    for (list, are_archives) in [("files", false), ("archives", true)] {
        let others = cache.iter().filter(|it| it.is_archive == are_archives && !is_jar(&it.link));
        let links: Map<&str, &str> = others.map(|it| (it.path.path(), it.link.as_str())).collect();
        for entry in conf.get_strings(&format!("mapreduce.job.classpath.{list}"))? {
            let path = Path::parse(&entry)?;
            let name = links.get(path.path()).copied().unwrap_or(path.name());
            entries.extend((!is_jar(name)).then(|| format!("{working_dir}/{name}")));
        }
    }
    Ok(entries)
}

/// Adds the list `A=1,B=2` in `key`, and each `key.NAME`, which takes precedence. `$NAME` in a
/// value refers to `variables`, or else to the client's environment, or else to the node's.
fn add_configured_variables(
    variables: &mut Variables,
    key: &str,
    default: &str,
    conf: &Configuration,
) -> Result<()> {
    static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        [format!("(?:^|,)({NAME})=([^,]*)"), format!(r"\$({NAME})")]
            .map(|pattern| Regex::new(&pattern).expect("the pattern is valid"))
    });
    let ([assignment, reference], syntax) = (&*PATTERNS, VariableSyntax::from_conf(conf)?);
    let mut configured = Variables::new();
    for captures in assignment.captures_iter(&conf.get_or(key, default)?) {
        syntax.append(&mut configured, &captures[1], &captures[2]);
    }
    for (variable_key, _) in conf.iter() {
        if let Some(name) = variable_key.strip_prefix(key).and_then(|rest| rest.strip_prefix('.')) {
            configured.insert(name.into(), conf.get_or(variable_key, "")?.into());
        }
    }
    for (name, value) in configured {
        let expanded = reference.replace_all(&value, |captures: &Captures<'_>| {
            let get_client_value =
                || conf.environment().variables.get(&captures[1]).map(Text::to_string);
            variables
                .get(&captures[1])
                .cloned()
                .or_else(get_client_value)
                .unwrap_or_else(|| syntax.format_variable(&captures[1]))
        });
        syntax.append(variables, &name, &expanded);
    }
    Ok(())
}

/// An entry of the distributed cache.
pub(super) struct CacheEntry {
    /// Its name in the container.
    pub(super) link: String,
    /// The file, or the directory of a wildcard.
    path: Path,
    pub(super) is_archive: bool,
    pub(super) is_public: bool,
}

impl CacheEntry {
    pub(super) fn matches_path(&self, qualified: &Path) -> bool {
        qualified.path().ends_with(self.path.path())
    }
}

/// The archives, then the files.
pub(super) fn read_cache_entries(conf: &Configuration) -> Result<Vec<CacheEntry>> {
    let mut entries = Vec::new();
    for (list, is_archive) in [("archives", true), ("files", false)] {
        let key = format!("mapreduce.job.cache.{list}");
        let visibilities = conf.get_strings(&format!("{key}.visibilities"))?;
        for (index, uri) in conf.get_strings(&key)?.iter().enumerate() {
            let uri_path = Path::from_uri(&Uri::parse(uri)?)?;
            let path = uri_path.with_fragment(None).without_final_slash();
            let (link, path) =
                match (path.parent().filter(|_| path.name() == "*"), uri_path.fragment()) {
                    (Some(dir), _) => (format!("{}/*", dir.name()), dir),
                    (None, Some(link)) => (Path::parse(link)?.path().to_owned(), path),
                    (None, None) => (path.name().to_owned(), path),
                };
            let is_public = visibilities.get(index).is_some_and(|it| it == "true");
            entries.push(CacheEntry { link, path, is_archive, is_public });
        }
    }
    Ok(entries)
}
