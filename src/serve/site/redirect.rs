//! Keeps the values of a user's site files from sending a client to another machine.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::hadoop::Configuration;
use crate::serve::Addresses;

/// Words of a key that suggest that its value names a machine.
const ADDRESS_WORDS: [&str; 16] = [
    "address",
    "addresses",
    "host",
    "hosts",
    "hostname",
    "server",
    "servers",
    "quorum",
    "endpoint",
    "nameserver",
    "nameservice",
    "nameservices",
    "url",
    "uri",
    "uris",
    "mounttable",
];
/// The first words of Hadoop's own keys.
const HADOOP_PREFIXES: [&str; 10] =
    ["dfs", "fs", "ha", "hadoop", "io", "ipc", "mapred", "mapreduce", "net", "yarn"];
const SERVER_PREFIXES: [&str; 3] =
    ["yarn.resourcemanager.", "mapreduce.jobhistory.", "dfs.namenode."];

const IP_ADDRESS: &str = r"\d{1,3}(\.\d{1,3}){3}|\[[\d:A-Fa-f]*:[\d:A-Fa-f]*\]";
const DOMAIN_NAME: &str = r"[\w-]+(\.[\w-]+)*\.[A-Za-z][\w-]*";
const HOST_LABEL: &str = r"[A-Za-z][\w-]*";

static HDFS_URL: LazyLock<Regex> =
    LazyLock::new(|| compile_pattern(r"(?i:(s?web)?hdfs|viewfs)://[^/,;\s]*"));
/// A URL with an authority, or a host with a port.
static REMOTE_ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
    let host = format!("{IP_ADDRESS}|{DOMAIN_NAME}|{HOST_LABEL}");
    compile_pattern(&format!(r"://[^/]|(^|[^\w.-])({host}):\d{{2,5}}(\W|$)"))
});
/// An item of a list that can only be a host, or that may be one.
static CERTAIN_HOST: LazyLock<Regex> =
    LazyLock::new(|| compile_pattern(&format!("^({IP_ADDRESS}|{DOMAIN_NAME})$")));
static POSSIBLE_HOST: LazyLock<Regex> =
    LazyLock::new(|| compile_pattern(&format!("^({IP_ADDRESS}|{DOMAIN_NAME}|{HOST_LABEL})(/|$)")));

fn compile_pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// The value of one of the scenario's keys, with every HDFS in it made the served one. `None` if a
/// site file may be naming another machine with it.
pub(super) fn redirect_value(
    key: &str,
    raw: &str,
    conf: &Configuration,
    addresses: &Addresses,
) -> Option<String> {
    let words: Vec<&str> = key.split(['.', '-', '_']).collect();
    let has_address_word = words.iter().any(|word| ADDRESS_WORDS.contains(word));
    let is_from_file = conf.source(key).is_some();
    let is_hadoop_address = match is_from_file {
        true => HADOOP_PREFIXES.contains(&words[0]),
        false => SERVER_PREFIXES.iter().any(|prefix| key.starts_with(prefix)),
    };
    if has_address_word && is_hadoop_address {
        return None;
    }
    let value = conf.expand(raw).unwrap_or(raw.into());
    if is_from_file {
        // In `app.db.host` any name is a host, but in `app.host.mode` only a qualified one.
        let ends_in_address_word = words.last().is_some_and(|word| ADDRESS_WORDS.contains(word));
        let host = if ends_in_address_word { &POSSIBLE_HOST } else { &CERTAIN_HOST };
        let is_host = |item: &str| !matches!(item, "true" | "false") && host.is_match(item);
        let names_host = has_address_word && value.split([',', ';', ' ', '\n']).any(is_host);
        if names_host || REMOTE_ADDRESS.is_match(&HDFS_URL.replace_all(&value, "")) {
            return None;
        }
    }
    let to_served_url = |url: &Captures| match url.get(1) {
        Some(_) => format!("webhdfs://{}", addresses.webhdfs),
        None => addresses.hdfs_url(),
    };
    Some(if value.contains(':') {
        HDFS_URL.replace_all(&value, to_served_url).into()
    } else {
        raw.into()
    })
}
