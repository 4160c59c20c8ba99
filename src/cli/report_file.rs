//! One file that a report is written to: what it may replace, and how it is written.

use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, BufReader, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::signals::run_interruptible;
use crate::Scenario;

/// Linux's limit on a chain of symbolic links.
const MAX_LINKS: usize = 40;

/// How much of an existing file is read to classify it.
const HEAD_BYTES: u64 = 8192;

const PROGRAM_EXTENSIONS: [&str; 6] = ["py", "sh", "java", "scala", "jar", "class"];

pub(super) struct ReportFile {
    /// As the user gave it.
    path: PathBuf,
    /// The regular file to replace, with links resolved. `None` for a device, a pipe or an open
    /// file descriptor, which are appended to.
    target: Option<PathBuf>,
    /// Those of the file that is replaced.
    permissions: Option<Permissions>,
}

/// What a path holds before the report is written.
enum Content {
    Report,
    /// A file that must not be replaced, with a description such as "a scenario".
    Protected(&'static str),
    Other,
}

impl ReportFile {
    /// Checks that `path` is none of `inputs` and holds no scenario, site file or program. Removes
    /// an earlier report, so that it cannot be mistaken for the result of this command.
    pub(super) fn claim(path: &Path, inputs: &[PathBuf]) -> Result<Self, String> {
        let claim = || {
            let metadata = fs::metadata(path).ok();
            if metadata.as_ref().is_some_and(Metadata::is_dir)
                || path.to_string_lossy().ends_with('/')
            {
                return Err(io::ErrorKind::IsADirectory.into());
            }
            let is_special = metadata.as_ref().is_some_and(|metadata| !metadata.is_file());
            let target = if is_special { None } else { resolve_links(path)? };
            let permissions = metadata.map(|it| it.permissions());
            let file = Self { path: path.into(), target, permissions };
            if !is_special {
                file.check_not_among(inputs)?;
                file.check_content()?;
            }
            Ok(file)
        };
        claim().map_err(|error| describe_error(path, &error))
    }

    fn check_not_among(&self, inputs: &[PathBuf]) -> io::Result<()> {
        match inputs.iter().find(|input| self.is_same_file(input)) {
            Some(input) => {
                Err(io::Error::other(format!("the command reads it as {}", input.display())))
            }
            None => Ok(()),
        }
    }

    /// Fails if the file is one of `inputs`.
    pub(super) fn check_inputs(&self, inputs: &[PathBuf]) -> Result<(), String> {
        self.check_not_among(inputs).map_err(|error| describe_error(&self.path, &error))
    }

    /// Whether writing this report would replace or create the regular file `other`.
    pub(super) fn is_same_file(&self, other: &Path) -> bool {
        let get_id = |path: &Path| get_file_id(fs::metadata(path));
        get_id(&self.path).is_some_and(|id| Some(id) == get_id(other))
            || self.target.is_some() && resolve_links(other).is_ok_and(|other| other == self.target)
    }

    /// Whether it is written by replacing a file, as opposed to appending to a stream.
    pub(super) fn is_replaced(&self) -> bool {
        self.target.is_some()
    }

    fn check_content(&self) -> io::Result<()> {
        let refuse =
            |what: &str| Err(io::Error::other(format!("that is {what}; name the report to write")));
        if self.target.iter().chain([&self.path]).any(|path| has_extension(path, &["toml"])) {
            return refuse("a scenario's name");
        }
        let Some(target) = self.target.as_ref().filter(|target| target.exists()) else {
            return Ok(());
        };
        let id = get_file_id(fs::metadata(target));
        for stream in [io::stdout().as_fd(), io::stderr().as_fd()] {
            let metadata = stream.try_clone_to_owned().and_then(|fd| File::from(fd).metadata());
            if get_file_id(metadata) == id {
                return refuse("the file of standard output or standard error");
            }
        }
        // Opening it for writing rejects a read-only file, which a rename would replace.
        match classify(target, File::options().read(true).write(true).open(target)?)? {
            Content::Report => fs::remove_file(target),
            Content::Protected(what) => refuse(what),
            Content::Other => Ok(()),
        }
    }

    /// Creates missing directories, and fails now if writing would fail later.
    pub(super) fn check_writable(&self) -> Result<(), String> {
        let created = self.target.iter().try_for_each(|target| create_temporary(target).map(drop));
        created.map_err(|error| describe_error(&self.path, &error))
    }

    /// Replaces a regular file atomically, or appends to a stream.
    pub(super) fn write(&self, text: String) -> Result<(), String> {
        let write = || {
            let Some(target) = &self.target else {
                let path = self.path.clone();
                let append =
                    move || File::options().append(true).open(path)?.write_all(text.as_bytes());
                return run_interruptible(append);
            };
            let mut file = create_temporary(target)?;
            self.permissions
                .iter()
                .try_for_each(|it| file.as_file().set_permissions(it.clone()))?;
            file.write_all(text.as_bytes())?;
            file.persist(target).map(drop).map_err(Into::into)
        };
        write().map_err(|error| describe_error(&self.path, &error))
    }
}

fn describe_error(path: &Path, error: &io::Error) -> String {
    format!("cannot write {}: {error}", path.display())
}

/// The device and inode of a regular file.
fn get_file_id(metadata: io::Result<Metadata>) -> Option<(u64, u64)> {
    metadata.ok().filter(Metadata::is_file).map(|metadata| (metadata.dev(), metadata.ino()))
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|it| own.eq_ignore_ascii_case(it)))
}

fn create_temporary(target: &Path) -> io::Result<tempfile::NamedTempFile> {
    let directory = target.parent().unwrap_or(target);
    fs::create_dir_all(directory)?;
    tempfile::Builder::new().make_in(directory, |path| File::create_new(path))
}

/// The absolute path, free of links and `..`, of a file that need not exist. `None` if it leads
/// to an open file descriptor, as `/dev/stdout` does.
fn resolve_links(path: &Path) -> io::Result<Option<PathBuf>> {
    let mut path = std::path::absolute(path)?;
    'restart: for _ in 0..MAX_LINKS {
        let (mut resolved, mut components) = (PathBuf::new(), path.components());
        while let Some(component) = components.next() {
            if component == std::path::Component::ParentDir {
                resolved.pop();
                continue;
            }
            let is_descriptor = resolved.ends_with("fd")
                && (resolved.starts_with("/proc") || resolved == Path::new("/dev/fd"));
            if is_descriptor && components.clone().next().is_none() {
                return Ok(None);
            }
            if let Ok(link) = fs::read_link(resolved.join(component)) {
                path = resolved.join(link).components().chain(components).collect();
                continue 'restart;
            }
            resolved.push(component);
        }
        return Ok(Some(resolved));
    }
    Err(rustix::io::Errno::LOOP.into())
}

fn classify(path: &Path, mut file: File) -> io::Result<Content> {
    /// The top-level keys that tell the result of a run from that of a search.
    #[derive(Deserialize)]
    struct ResultKeys {
        passed: Option<bool>,
        findings: Option<IgnoredAny>,
    }
    let mut bytes = Vec::new();
    (&mut file).take(HEAD_BYTES).read_to_end(&mut bytes)?;
    let head = encoding_rs::UTF_8.decode(&bytes).0;
    let head = head.trim_start();
    let root_element = head
        .strip_prefix("<?xml")
        .and_then(|rest| rest.split_once("?>"))
        .map_or(head, |(_, rest)| rest.trim_start());
    let is_scenario =
        || Scenario::load(path).and_then(|it| it.to_toml()).is_ok_and(|text| !text.is_empty());
    let is_program = has_extension(path, &PROGRAM_EXTENSIONS) || head.starts_with("#!");
    let has_properties = head.contains("<configuration") || head.contains("<property");
    Ok(if is_program || head.contains('\0') {
        Content::Protected("a program or a binary file")
    } else if root_element.starts_with("<testsuite") || root_element.starts_with("<!DOCTYPE html") {
        Content::Report
    } else if head.starts_with('<') && has_properties {
        Content::Protected("a site file")
    } else if head.starts_with('{') {
        match serde_json::from_reader(BufReader::new(bytes.as_slice().chain(file))) {
            Ok(ResultKeys { findings: Some(_), .. }) => {
                Content::Protected("the result of a search")
            }
            Ok(ResultKeys { passed: Some(_), .. }) => Content::Report,
            // A scenario with a syntax error is protected too.
            _ => Content::Protected("a scenario or another JSON document"),
        }
    } else if is_scenario() {
        Content::Protected("a scenario")
    } else {
        Content::Other
    })
}
