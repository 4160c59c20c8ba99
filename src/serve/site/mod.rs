//! The site files that send a client to the served cluster, and nowhere else.

mod intervals;
mod redirect;

use std::collections::BTreeMap;
use std::{fs, io};

use quick_xml::Writer;
use quick_xml::events::BytesText;

use self::redirect::redirect_value;
use super::addresses::Addresses;
use crate::fault::Fault;
use crate::hadoop::{Configuration, Text};

/// Which intervals and timeouts the clients get.
#[derive(Clone, Copy)]
pub(super) enum Pace<'a> {
    /// Hadoop's and the user's own, since they pass in virtual time.
    Production,
    /// Short ones, though long enough for the delays among these faults.
    Fast(&'a [Fault]),
}

/// Keeps clients from using a service or a protocol that is not served. Nothing overrides these.
const FORCED_SETTINGS: &[(&str, &str)] = &[
    ("hadoop.security.authentication", "simple"),
    ("hadoop.security.group.mapping", "org.apache.hadoop.security.ShellBasedUnixGroupsMapping"),
    ("hadoop.rpc.socket.factory.class.default", "org.apache.hadoop.net.StandardSocketFactory"),
    ("dfs.client.read.shortcircuit", "false"),
    ("dfs.client.use.datanode.hostname", "false"),
    ("dfs.data.transfer.protection", ""),
    ("dfs.http.policy", "HTTP_ONLY"),
    ("mapreduce.job.emit-timeline-data", "false"),
    ("mapreduce.job.sharedcache.mode", "disabled"),
    ("mapreduce.jobhistory.http.policy", "HTTP_ONLY"),
    ("yarn.federation.enabled", "false"),
    ("yarn.http.policy", "HTTP_ONLY"),
    ("yarn.timeline-service.enabled", "false"),
    (
        "yarn.client.failover-proxy-provider",
        "org.apache.hadoop.yarn.client.ConfiguredRMFailoverProxyProvider",
    ),
];

const NAMENODE_FAILOVER: &str =
    "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider";

/// Without it, Hadoop's client prints neither progress nor counters.
const LOG4J: &str = "\
log4j.rootLogger=INFO,console
log4j.appender.console=org.apache.log4j.ConsoleAppender
log4j.appender.console.target=System.err
log4j.appender.console.layout=org.apache.log4j.PatternLayout
log4j.appender.console.layout.ConversionPattern=%d{ISO8601} %p %c{2}: %m%n
log4j.logger.org.apache.hadoop.util.NativeCodeLoader=ERROR
";

/// The pattern matches nothing that Spark would upload, so it sends none of its own jars.
const SPARK: &str = "spark.yarn.jars local:/mrsim/*\n";
const FAST_SPARK: &str = "spark.yarn.report.interval 10ms\n";

type Settings = BTreeMap<Text, Text>;

/// Writes the files of `HADOOP_CONF_DIR`. `conf` is the scenario's.
pub(super) fn write(
    dir: &std::path::Path,
    conf: &Configuration,
    pace: Pace,
    addresses: &Addresses,
    overrides: &[(Text, Text)],
) -> io::Result<()> {
    let mut settings = build_settings(conf, pace, addresses);
    settings.extend(overrides.iter().cloned());
    for name in ["core", "hdfs", "mapred", "yarn"] {
        let mut xml = Writer::new(b"<?xml version=\"1.0\"?>\n".to_vec());
        xml.create_element("configuration").write_inner_content(|xml| {
            for (key, value) in settings.iter().filter(|(key, _)| select_site_file(key) == name) {
                xml.get_mut().extend(b"\n  ");
                xml.create_element("property").write_inner_content(|xml| {
                    let is_final = conf.is_final(key.as_str()).then_some(("final", "true"));
                    let mut fields =
                        [("name", &**key), ("value", value)].into_iter().chain(is_final);
                    fields.try_for_each(|(tag, text)| {
                        xml.create_element(tag).write_text_content(BytesText::new(text)).map(drop)
                    })
                })?;
            }
            Ok(())
        })?;
        fs::write(dir.join(format!("{name}-site.xml")), xml.into_inner())?;
    }
    fs::write(dir.join("log4j.properties"), LOG4J)?;
    let spark_interval = if matches!(pace, Pace::Fast(_)) { FAST_SPARK } else { "" };
    fs::write(dir.join("spark-defaults.conf"), [spark_interval, SPARK].concat())
}

/// A site file must load after the default file that holds its keys.
fn select_site_file(key: &str) -> &'static str {
    match key.split('.').next().unwrap_or_default() {
        "mapred" | "mapreduce" => "mapred",
        "yarn" if key.starts_with("yarn.app.mapreduce.") => "mapred",
        "yarn" => "yarn",
        "dfs" => "hdfs",
        _ => "core",
    }
}

fn build_settings(conf: &Configuration, pace: Pace, addresses: &Addresses) -> Settings {
    let owned = |&(key, value): &(&'static str, &'static str)| {
        (Text::new_static(key), Text::new_static(value))
    };
    let from_number = |(key, value): (&str, i64)| (key.into(), value.to_string().into());
    let mut settings = Settings::from([owned(&("mapreduce.framework.name", "yarn"))]);
    if let Pace::Fast(faults) = pace {
        settings.extend(intervals::list_defaults(faults).map(from_number));
    }
    let defaults = Configuration::new();
    // A site file that repeats one of Hadoop's defaults overrides the short interval too.
    let is_in_site_file =
        |key: &str| conf.source(key).is_some_and(|location| location.line.is_some());
    let own = conf.iter().filter(|(key, value)| {
        defaults.raw(*key) != Some(value) || conf.source(*key).is_none() || is_in_site_file(key)
    });
    settings.extend(own.filter_map(|(key, raw)| {
        Some((key.into(), redirect_value(key, raw, conf, addresses)?.into()))
    }));
    if let Pace::Fast(_) = pace {
        // A value that is not a number stays, for the client to refuse.
        settings.extend(intervals::scale_rm_retries(conf).into_iter().flatten().map(from_number));
    }
    settings.extend(FORCED_SETTINGS.iter().map(owned));
    settings.extend(
        list_addresses(conf, addresses)
            .into_iter()
            .map(|(key, addresses)| (key.into(), addresses.into())),
    );
    settings
}

/// Every address that a client may look up, under each of the names that the scenario gives it.
fn list_addresses(conf: &Configuration, addresses: &Addresses) -> Vec<(String, String)> {
    let list = |key: &str| conf.get_trimmed_strings(key).unwrap_or_default();
    let mut keys = Vec::new();
    let mut set = |key: &str, suffix: &str, value: &dyn ToString| {
        keys.push((format!("{key}{suffix}"), value.to_string()));
    };
    set("fs.defaultFS", "", &addresses.hdfs_url());
    set("mapreduce.jobhistory.address", "", &addresses.history);
    set("mapreduce.jobhistory.admin.address", "", &addresses.history);
    set("mapreduce.jobhistory.webapp.address", "", &addresses.history_http);

    // A program may spell out `hdfs://NAMESERVICE/`.
    let mut namenodes = vec![String::new()];
    let services = list("dfs.nameservices");
    for service in &services {
        let suffix = format!(".{service}");
        set("dfs.nameservices", "", &services.join(","));
        set("dfs.ha.namenodes", &suffix, &"nn1,nn2");
        set("dfs.client.failover.proxy.provider", &suffix, &NAMENODE_FAILOVER);
        namenodes.extend([format!("{suffix}.nn1"), format!("{suffix}.nn2")]);
    }
    for suffix in &namenodes {
        set("dfs.namenode.rpc-address", suffix, &addresses.namenode);
        set("dfs.namenode.http-address", suffix, &addresses.webhdfs);
    }

    let mut managers = vec![(String::new(), 0)];
    if addresses.resource_managers.len() > 1 {
        let mut ids = list("yarn.resourcemanager.ha.rm-ids");
        ids.resize(2, "standby".into());
        set("yarn.resourcemanager.ha.rm-ids", "", &ids.join(","));
        managers.extend(ids.iter().map(|id| format!(".{id}")).zip(0..));
    }
    for (suffix, peer) in &managers {
        let rpc = addresses.resource_managers[*peer];
        set("yarn.resourcemanager.hostname", suffix, &rpc.ip());
        for service in ["", "scheduler.", "admin.", "resource-tracker."] {
            set(&format!("yarn.resourcemanager.{service}address"), suffix, &rpc);
        }
        set(
            "yarn.resourcemanager.webapp.address",
            suffix,
            &addresses.resource_managers_http[*peer],
        );
    }
    keys
}
