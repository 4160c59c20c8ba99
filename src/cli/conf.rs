//! `mrsim conf`: what a client would read from a directory of site files.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitCode;

use serde::Serialize;

use super::output::{print, print_diagnostic, print_json};
use super::status::CommandResult;
use crate::hadoop::{Configuration, Environment, Text};
use crate::remote::Remote;

/// The similarity, from 0 to 1, that a known key needs to be suggested.
const MIN_SIMILARITY: f64 = 0.7;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The directory that holds core-site.xml and the other site files
    #[arg(long, value_name = "DIR")]
    conf_dir: PathBuf,
    /// Print one JSON document: {KEY: {"value", "source", "line", "raw", "final"}}
    #[arg(long)]
    json: bool,
    /// Set a Java system property, which ${NAME} can refer to
    #[arg(long = "system-property", value_name = "NAME=VALUE", value_parser = parse_property)]
    system_properties: Vec<(Text, Text)>,
    /// The keys to resolve; deprecated names work too [default: all that the site files set]
    #[arg(value_name = "KEY")]
    keys: Vec<String>,
}

#[derive(Serialize)]
struct ResolvedKey<'a> {
    value: Option<Text>,
    source: Option<&'a str>,
    line: Option<usize>,
    raw: Option<&'a str>,
    r#final: bool,
}

pub(super) fn run(args: &Args) -> CommandResult {
    let mut environment = read_process_environment();
    environment.system_properties.extend(args.system_properties.iter().cloned());
    let conf = Configuration::from_dir(&args.conf_dir, environment)?;
    conf.warnings().iter().for_each(|warning| print_diagnostic("warning", warning));
    conf.lint().iter().for_each(|warning| print_diagnostic("warning", warning));

    let mut resolved_keys = BTreeMap::new();
    let mut lines = String::new();
    let in_site_file =
        |key: &&str| conf.source(*key).is_some_and(|location| location.line.is_some());
    let keys: Vec<&str> = match &args.keys[..] {
        [] => conf.iter().map(|(key, _)| key).filter(in_site_file).collect(),
        keys => keys.iter().map(String::as_str).collect(),
    };
    for key in keys {
        let location = conf.source(key);
        let origin = location.map(ToString::to_string).unwrap_or_default();
        let resolved = ResolvedKey {
            value: conf
                .get(key)
                .map_err(|error| format!("{origin}: {key}: {}", error.message()))?,
            source: location.map(|location| location.file.as_str()),
            line: location.and_then(|location| location.line),
            raw: conf.raw(key),
            r#final: conf.is_final(key),
        };
        if let Some(advice) = explain_value(&conf, key, resolved.value.as_deref()) {
            print_diagnostic("warning", advice);
        }
        let lock = if resolved.r#final { ", final" } else { "" };
        lines += &match &resolved.value {
            Some(value) => format!("{key} = {}  ({origin}{lock})\n", quote_if_needed(value)),
            None => format!("{key} is not set\n"),
        };
        resolved_keys.insert(key, resolved);
    }
    if args.json { print_json(&resolved_keys) } else { print(lines) }?;
    Ok(ExitCode::SUCCESS)
}

fn explain_value(conf: &Configuration, key: &str, value: Option<&str>) -> Option<String> {
    let Some(value) = value else {
        let compute_similarity = |known: &str| {
            strsim::normalized_damerau_levenshtein(&key.to_lowercase(), &known.to_lowercase())
        };
        let near_in_length = |known: &&str| known.len().abs_diff(key.len()) <= known.len() / 2;
        let known = conf.iter().map(|(known, _)| known).filter(near_in_length);
        let (score, nearest) = known
            .map(|known| (compute_similarity(known), known))
            .max_by(|a, b| a.0.total_cmp(&b.0))?;
        return (score >= MIN_SIMILARITY)
            .then(|| format!("{key} is not set; did you mean {nearest}?"));
    };
    let reference = Configuration::first_variable(value)?;
    Some(format!("{key}: expansion stops at {reference}, which is unbound or names itself"))
}

/// The value on one line, in quotes if spaces or control characters would be invisible.
fn quote_if_needed(value: &str) -> String {
    let is_plain = !value.is_empty() && value.trim() == value && !value.contains(char::is_control);
    if is_plain { value.into() } else { format!("{value:?}") }
}

/// The variables of this process, and the system properties that a JVM started from it would have.
#[expect(clippy::disallowed_methods, reason = "this is where the environment becomes an input")]
pub(super) fn read_process_environment() -> Environment {
    let variables: BTreeMap<Text, Text> = std::env::vars_os()
        .map(|(name, value)| (name.to_string_lossy().into(), value.to_string_lossy().into()))
        .collect();
    let get_variable = |name: &str| variables.get(name).cloned();
    let system_properties = [
        ("user.name", get_variable("HADOOP_USER_NAME").or_else(Remote::get_os_user_name)),
        ("user.home", get_variable("HOME")),
        ("user.dir", std::env::current_dir().ok().map(|dir| dir.to_string_lossy().into())),
        ("java.home", get_variable("JAVA_HOME")),
        ("java.io.tmpdir", Some("/tmp".into())),
        ("file.separator", Some("/".into())),
        ("path.separator", Some(":".into())),
        ("line.separator", Some("\n".into())),
    ];
    let known =
        system_properties.into_iter().filter_map(|(name, value)| Some((name.into(), value?)));
    Environment { system_properties: known.collect(), variables }
}

fn parse_property(text: &str) -> Result<(Text, Text), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    Ok((name.into(), value.into()))
}
