//! Whether a job's configuration asks to keep its job directory after the job ends.

use regex::Regex;

use super::{Configuration, Error, Key, Result, class};

const JOB_DIRECTORY: Key = Key::new("mapreduce.job.dir");
const PRESERVE_FAILED_TASKS: Key = Key::new("mapreduce.task.files.preserve.failedtasks");
const PRESERVE_PATTERN: Key = Key::new("mapreduce.task.files.preserve.filepattern");

/// The rule of `MRAppMaster.keepJobFiles`: true if `mapreduce.task.files.preserve.failedtasks` is
/// true, or if `mapreduce.task.files.preserve.filepattern` matches any part of the last component
/// of `mapreduce.job.dir`. How the job ended does not matter.
///
/// Returns an error if the rule cannot be evaluated. The caller must then not delete the directory.
pub(crate) fn preserves_job_directory(conf: &Configuration) -> Result<bool> {
    if conf.get_bool(PRESERVE_FAILED_TASKS, false)? {
        return Ok(true);
    }
    let Some(pattern) = conf.get(PRESERVE_PATTERN)? else { return Ok(false) };
    let Some(directory) = conf.get(JOB_DIRECTORY)? else { return Ok(false) };
    let Some(name) = directory.rsplit('/').find(|name| !name.is_empty()) else { return Ok(false) };
    match Regex::new(&expand_quotations(&pattern)) {
        Ok(regex) => Ok(regex.is_match(name)),
        // Java has groups and escapes that `regex` lacks, such as lookaround and backreferences.
        Err(_) if pattern.contains("(?") || pattern.contains('\\') => Err(Error::new(
            class::UNSUPPORTED,
            format!("mrsim does not simulate {PRESERVE_PATTERN} = {pattern}"),
        )),
        // Hadoop's master throws `PatternSyntaxException` before it deletes the directory.
        Err(_) => Ok(true),
    }
}

/// Replaces each `\Q...\E` of a Java regular expression with the escaped text.
fn expand_quotations(pattern: &str) -> String {
    let (mut expanded, mut rest) = (String::new(), pattern);
    while let Some((before, tail)) = rest.split_once(r"\Q") {
        let (quoted, after) = tail.split_once(r"\E").unwrap_or((tail, ""));
        expanded.extend([before, &regex::escape(quoted)]);
        rest = after;
    }
    expanded + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    fn evaluate_pattern(pattern: &str) -> Result<bool> {
        let mut conf = Configuration::new();
        conf.set(JOB_DIRECTORY, "/staging/alice/.staging/job_17_0001");
        conf.set("keep.task.files.pattern", pattern);
        preserves_job_directory(&conf)
    }

    #[test]
    fn the_pattern_is_searched_for_in_the_last_path_component() {
        for pattern in ["", ".*", "17_0", r"^job_\d+_0001$", r"\Qjob_\E17", "(?i)JOB"] {
            assert_eq!(evaluate_pattern(pattern), Ok(true), "{pattern}");
        }
        for pattern in ["alice", "staging", ".*_m_000123_0", "^17", r"\Qjob.\E"] {
            assert_eq!(evaluate_pattern(pattern), Ok(false), "{pattern}");
        }
    }

    #[test]
    fn an_invalid_pattern_preserves_the_directory() {
        assert_eq!(["*_m_*", "[", "(a"].map(evaluate_pattern), [Ok(true), Ok(true), Ok(true)]);
    }

    #[test]
    fn an_unsupported_pattern_is_refused_by_name() {
        let error = evaluate_pattern("job(?!_18)").unwrap_err();
        assert!(error.is(class::UNSUPPORTED) && error.mentions(PRESERVE_PATTERN.name()), "{error}");
    }
}
