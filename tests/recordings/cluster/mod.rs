//! Replays what a real HDFS, YARN and history server answered; `ci/fidelity` recorded it.
//!
//! A line is `CALL => ANSWER`, and a call is `USER SERVICE OPERATION ARGUMENT...` or one over HTTP.
//! Where Hadoop's client made the call, a module here makes the same requests, and formats the
//! replies as that client does.

mod files;
mod hdfs;
mod jobs;
mod tokens;
mod web;
mod webhdfs;
mod yarn;

use std::fs;
use std::net::SocketAddr;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::time::Duration;

use mrsim::serve::{Options, Server, Time};
use mrsim::{Fault, Scenario};
use regex::Regex;
use serde_json::Value;

use crate::rpc::{Connection, Pb, RpcError};

#[test]
fn namenode_rpc_matches_the_recording() {
    replay("hdfs");
}

#[test]
fn webhdfs_with_hadoops_client_matches_the_recording() {
    replay("webhdfs");
}

#[test]
fn webhdfs_over_plain_http_matches_the_recording() {
    replay("http");
}

#[test]
fn applications_are_admitted_as_on_a_real_cluster() {
    replay("admission");
    replay("admission-rest");
}

#[test]
fn resources_are_fetched_as_on_a_real_cluster() {
    replay("localization");
}

#[test]
fn token_lifecycle_matches_the_recording() {
    replay("tokens");
}

#[test]
fn standby_replies_match_the_recording() {
    replay("standby");
}

fn replay(name: &str) {
    let options = Options { time: Time::Manual, ..Options::default() };
    let server = Server::with_options(&scenario(toml(name)), options).unwrap();
    let mut replayer = Replayer {
        server,
        web_application: String::new(),
        application: Pb::default(),
        token: None,
    };
    let lines = read_transcript(name).into_iter().zip(1..);
    assert_replies_match(lines.map(|((call, recorded), line)| {
        (format!("{name}:{line}"), recorded, replayer.replay_call(&call))
    }));
}

/// A served cluster, and the application id and token that it issued last.
struct Replayer {
    server: Server,
    web_application: String,
    application: Pb,
    token: Option<Pb>,
}

/// An exception as it leaves the server, or one of the client's own.
#[derive(Debug)]
struct JavaException {
    class: String,
    message: String,
    /// Whether the caller finds it inside a `RemoteException`.
    is_wrapped: bool,
}

type Reply<T = String> = Result<T, JavaException>;

impl JavaException {
    fn new(class: &str, message: impl Into<String>) -> Self {
        Self { class: class.into(), message: message.into(), is_wrapped: false }
    }
}

impl std::fmt::Display for JavaException {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { class, message, is_wrapped } = self;
        match is_wrapped {
            true => write!(f, "org.apache.hadoop.ipc.RemoteException({class}): {message}"),
            false => write!(f, "{class}: {message}"),
        }
    }
}

impl Replayer {
    fn replay_call(&mut self, call: &str) -> String {
        let words: Vec<_> = call.split(' ').collect();
        let reply = match words[..] {
            [user, "hdfs", operation, path, ref rest @ ..] => {
                self.replay_hdfs(user, operation, path, rest)
            }
            [user, "webhdfs", operation, path, ref rest @ ..] => {
                self.replay_webhdfs(user, operation, path, rest)
            }
            [user, "yarn", ref rest @ ..] => self.replay_yarn(user, rest),
            [user, "token", ref rest @ ..] => self.replay_token(user, rest),
            [_, "cluster", "wait", seconds] => {
                self.server.advance(Duration::from_secs(seconds.parse().unwrap()));
                Ok("ok".into())
            }
            [_, "cluster", fault] => {
                let fault = Fault::at(Duration::ZERO).does(fault.parse().unwrap());
                self.server.add_fault(fault.lasting(Duration::ZERO)).unwrap();
                Ok("ok".into())
            }
            _ => Ok(self.replay_http(call)),
        };
        reply.unwrap_or_else(|exception| exception.to_string())
    }
}

fn rpc(address: SocketAddr, protocol: &str, user: &str, method: &str, request: Pb) -> Reply<Pb> {
    // Call ids must be unique, or the NameNode's retry cache would replay an earlier reply.
    static CALLS: AtomicI64 = AtomicI64::new(0);
    let mut connection = Connection::open(address, protocol, user);
    connection.calls = CALLS.fetch_add(1, Relaxed);
    connection.try_call(method, request).map_err(|error| match error {
        RpcError::Thrown { class, message, .. } => JavaException::new(&class, message),
        RpcError::Closed => panic!("{method} got no reply"),
    })
}

fn read(file: &str) -> std::io::Result<String> {
    fs::read_to_string(crate::bundled().join("cluster").join(file))
}

fn read_transcript(name: &str) -> Vec<(String, String)> {
    let text = read(&format!("{name}.txt")).unwrap();
    assert!(!text.is_empty());
    let pairs = text.lines().map(|line| line.split_once(" => ").unwrap());
    pairs.map(|(call, reply)| (call.into(), reply.into())).collect()
}

/// Most transcripts have no such file, and so add nothing to the cluster.
fn toml(name: &str) -> Value {
    toml::from_str(&read(&format!("{name}.toml")).unwrap_or_default()).unwrap()
}

fn scenario(overlay: Value) -> Scenario {
    let mut merged = toml("cluster");
    merge(&mut merged, overlay);
    Scenario::from_json(&merged.to_string()).unwrap()
}

fn merge(base: &mut Value, overlay: Value) {
    match (base, overlay) {
        (base @ Value::Object(_), Value::Object(overlay)) => {
            overlay.into_iter().for_each(|(key, value)| merge(&mut base[key], value));
        }
        (Value::Array(base), Value::Array(overlay)) => base.extend(overlay),
        (base, overlay) => *base = overlay,
    }
}

fn normalize_reply(reply: &str) -> String {
    static RULES: LazyLock<Vec<(Regex, String)>> = LazyLock::new(|| {
        let text = read("normalise.tsv").unwrap();
        let rules = text.lines().filter_map(|line| line.split_once('\t'));
        rules.map(|(pattern, with)| (Regex::new(pattern).unwrap(), with.into())).collect()
    });
    let line = reply.replace('\n', r"\n").replace('\t', r"\t");
    RULES.iter().fold(line, |line, (pattern, with)| pattern.replace_all(&line, with).into())
}

/// Each item is a name, the recorded reply and ours. Only those in known-differences.toml differ.
fn assert_replies_match(replies: impl Iterator<Item = (String, String, String)>) {
    let file: Value = toml::from_str(&read("../known-differences.toml").unwrap()).unwrap();
    let entries = file["recordings"].as_array().unwrap();
    let known: Vec<_> = entries.iter().flat_map(|it| it["names"].as_array().unwrap()).collect();
    let mismatches: Vec<_> = replies
        .map(|(name, recorded, actual)| (name, recorded, normalize_reply(&actual)))
        .filter(|(name, recorded, actual)| {
            (recorded != actual) != known.contains(&&Value::from(&**name))
        })
        .map(|(name, recorded, actual)| format!("{name}\n  Hadoop: {recorded}\n  ours:   {actual}"))
        .take(40)
        .collect();
    assert!(mismatches.is_empty(), "{}", mismatches.join("\n"));
}
