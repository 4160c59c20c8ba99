//! The input and output format classes whose part in a submission is simulated.

use crate::hadoop::{Configuration, Error, Key, Result};

/// Hadoop's two MapReduce interfaces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Api {
    /// `org.apache.hadoop.mapred`
    Old,
    /// `org.apache.hadoop.mapreduce`
    New,
}

impl Api {
    /// The API that the boolean under `key` selects.
    pub(super) fn from_flag(key: Key, conf: &Configuration) -> Result<Self> {
        Ok(if conf.get_bool(key, false)? { Self::New } else { Self::Old })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum InputFormat {
    /// Split anywhere, unless compressed.
    Lines,
    /// Split at sync marks. A directory is replaced by the `data` file in it.
    SequenceFile,
}

impl InputFormat {
    pub(super) fn from_conf(api: Api, conf: &Configuration) -> Result<Self> {
        let (key, package) = match api {
            Api::New => (
                const { Key::new("mapreduce.job.inputformat.class") },
                "org.apache.hadoop.mapreduce.lib.input.",
            ),
            Api::Old => {
                (const { Key::new("mapred.input.format.class") }, "org.apache.hadoop.mapred.")
            }
        };
        let Some(name) = conf.get_trimmed(key)? else { return Ok(Self::Lines) };
        match name.strip_prefix(package) {
            Some("TextInputFormat" | "KeyValueTextInputFormat") => Ok(Self::Lines),
            Some(
                "SequenceFileInputFormat"
                | "SequenceFileAsTextInputFormat"
                | "SequenceFileAsBinaryInputFormat"
                | "SequenceFileInputFilter",
            ) => Ok(Self::SequenceFile),
            _ => Err(not_simulated(key, &name)),
        }
    }
}

/// Whether the job's output format writes to the output directory, and so checks it.
pub(super) fn writes_files(api: Api, conf: &Configuration) -> Result<bool> {
    let (mut key, package) = match api {
        Api::New => (
            const { Key::new("mapreduce.job.outputformat.class") },
            "org.apache.hadoop.mapreduce.lib.output.",
        ),
        Api::Old => (const { Key::new("mapred.output.format.class") }, "org.apache.hadoop.mapred."),
    };
    let Some(mut name) = conf.get_trimmed(key)? else { return Ok(true) };
    let is = |name: &str, classes: &[&str]| {
        name.strip_prefix(package)
            .is_some_and(|rest| classes.contains(&rest.trim_start_matches("lib.")))
    };
    if is(&name, &["LazyOutputFormat"]) {
        key = Key::new("mapreduce.output.lazyoutputformat.outputformat");
        let unset = || Error::io("Output Format not set for LazyOutputFormat");
        name = conf.get_trimmed(key)?.ok_or_else(unset)?;
    }
    if is(&name, &["NullOutputFormat"]) {
        return Ok(false);
    }
    if is(&name, FILE_OUTPUT_FORMATS) { Ok(true) } else { Err(not_simulated(key, &name)) }
}

const FILE_OUTPUT_FORMATS: &[&str] = &[
    "TextOutputFormat",
    "SequenceFileOutputFormat",
    "MapFileOutputFormat",
    "MultipleTextOutputFormat",
    "MultipleSequenceFileOutputFormat",
];

/// The error for a setting whose effect mrsim does not simulate.
pub(super) fn not_simulated(key: Key, value: &str) -> Error {
    Error::not_simulated(format_args!("{key} = {value}"))
}
