//! Saving findings as scenario files, without replacing any file of another scenario.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::result::{make_paths_absolute, normalize_path};
use super::{Error, Exploration, Finding};
use crate::hadoop::Set;

/// The first line of a saved finding. Only a file that starts with it is ever replaced.
const MARKER: &str =
    "# Found by `mrsim explore`. Remove this line to keep the file from being replaced.";

/// Starts the second line, which holds the [`Origin`] as JSON.
const ORIGIN_PREFIX: &str = "# Searched: ";

const MAX_SLUG_CHARS: usize = 60;

/// The scenario whose search saved a finding.
#[derive(PartialEq, Serialize, Deserialize)]
struct Origin {
    file: Option<String>,
    /// A hash of the scenario's content.
    hash: String,
}

impl Origin {
    fn parse(finding_text: &str) -> Option<Self> {
        serde_json::from_str(finding_text.lines().nth(1)?.strip_prefix(ORIGIN_PREFIX)?).ok()
    }

    /// Whether `saved`, read from `directory`, is the same scenario, perhaps before an edit.
    fn matches(&self, saved: &Self, directory: &Path) -> bool {
        let Some((file, saved_file)) = self.file.as_ref().zip(saved.file.as_ref()) else {
            return self.hash == saved.hash;
        };
        // Searches in other working directories may share `directory` and a relative file name.
        let is_unambiguous = || {
            Path::new(file).is_absolute()
                || normalize_path(directory).is_some_and(|path| Path::new(&path).is_relative())
        };
        file == saved_file && (self.hash == saved.hash || is_unambiguous())
    }
}

impl Exploration {
    /// Where findings go by default: `mrsim-findings/` and the name of the scenario, or else of its
    /// file. A number is appended if that directory holds the findings of another scenario.
    pub(crate) fn choose_default_directory(&self) -> Result<PathBuf, Error> {
        let origin = self.compute_origin()?;
        let file_stem = origin.file.as_ref().and_then(|file| Path::new(file).file_stem()?.to_str());
        let name = slugify(&self.name).or_else(|| slugify(file_stem?)).unwrap_or("scenario".into());
        let is_available = |directory: &PathBuf| {
            let entries = fs::read_dir(directory).into_iter().flatten().flatten();
            let saved = entries.filter_map(|entry| Origin::parse(&read_finding(&entry.path())?));
            let matches: Vec<_> = saved.map(|saved| origin.matches(&saved, directory)).collect();
            matches.is_empty() || matches.contains(&true)
        };
        let mut directories =
            number_names(&name).map(|name| Path::new("mrsim-findings").join(name));
        Ok(directories.find(is_available).expect("the sequence of names is endless"))
    }

    /// Writes each finding into `directory` as a scenario file, and notes the path in the finding.
    /// It replaces only the findings of an earlier search of the same scenario.
    ///
    /// A file cannot hold Rust code: add it again to what [`crate::Scenario::load`] gives.
    pub fn save(&mut self, directory: impl AsRef<Path>) -> Result<(), Error> {
        let (directory, origin) = (directory.as_ref(), self.compute_origin()?);
        // Shards may share a directory.
        let shard =
            self.shard.as_ref().map_or(String::new(), |part| format!("shard {}", part.shard));
        let mut used_paths = Set::default();
        for index in 0..self.findings.len() {
            let finding = &self.findings[index];
            let stem =
                slugify(&format!("{shard} {}", finding.invariant)).unwrap_or("finding".into());
            let body = self.scenario_of(finding).to_toml()?;
            let text = format!("{}\n{body}", format_header(finding, &origin));
            for path in number_names(&stem).map(|name| directory.join(format!("{name}.toml"))) {
                let is_input = origin.file.is_some() && normalize_path(&path) == origin.file;
                if is_input || !used_paths.insert(path.clone()) {
                    continue;
                }
                // A finding that names no origin is replaced only by the same scenario text.
                let replaces = read_finding(&path).is_some_and(|old| match Origin::parse(&old) {
                    Some(saved) => origin.matches(&saved, directory),
                    None => old.ends_with(&body),
                });
                match write_atomically(directory, &path, &text, replaces) {
                    Ok(true) => self.findings[index].scenario = Some(path),
                    Ok(false) => continue,
                    Err(reason) => return Err(Error::Save { path, reason }),
                }
                break;
            }
        }
        Ok(())
    }

    fn compute_origin(&self) -> Result<Origin, Error> {
        let digest = Sha256::digest(make_paths_absolute(&self.scenario).to_toml()?);
        Ok(Origin { file: self.scenario_file.clone(), hash: hex::encode(&digest[..8]) })
    }
}

/// The letters and digits of `text` as a file name. `None` if it has none.
fn slugify(text: &str) -> Option<String> {
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let slug = words.collect::<Vec<_>>().join("-").to_lowercase();
    (!slug.is_empty()).then(|| slug.chars().take(MAX_SLUG_CHARS).collect())
}

/// `name`, `name-2`, `name-3`, ...
fn number_names(name: &str) -> impl Iterator<Item = String> {
    std::iter::once(name.into()).chain((2_u64..).map(move |number| format!("{name}-{number}")))
}

/// The text of `path` if it is a regular file that starts with [`MARKER`].
fn read_finding(path: &Path) -> Option<String> {
    fs::symlink_metadata(path).ok().filter(fs::Metadata::is_file)?;
    fs::read_to_string(path).ok().filter(|text| text.starts_with(MARKER))
}

/// Returns false, and writes nothing, if `path` exists and `replaces` is false.
fn write_atomically(directory: &Path, path: &Path, text: &str, replaces: bool) -> io::Result<bool> {
    fs::create_dir_all(directory)?;
    let mut file = tempfile::Builder::new().make_in(directory, |path| File::create_new(path))?;
    file.write_all(text.as_bytes())?;
    match if replaces { file.persist(path) } else { file.persist_noclobber(path) } {
        Err(failure) if failure.error.kind() == ErrorKind::AlreadyExists => Ok(false),
        result => result.map(|_| true).map_err(Into::into),
    }
}

fn format_header(finding: &Finding, origin: &Origin) -> String {
    let violated = toml::Value::from(finding.violated.iter().map(|it| &**it).collect::<Vec<_>>());
    let lines = [
        format!("{ORIGIN_PREFIX}{}", serde_json::json!(origin)),
        format!("# {}: {}", finding.invariant, finding.message),
    ]
    .into_iter()
    .chain(finding.proof.iter().map(|event| format!("#   {event}")))
    .chain([format!("# To make it pass, add [expect] with violations = {violated}")]);
    let lines = lines.map(|line| line.replace(char::is_control, " ") + "\n");
    format!("{MARKER}\n{}", lines.collect::<String>())
}
