//! The job's input paths and their expansion to files.

use super::cache::CommaList;
use super::formats::{Api, InputFormat, not_simulated};
use super::glob::{self, is_visible};
use super::submitter::Submitter;
use crate::hadoop::{Configuration, Error, FileStatus, Key, Path, Result, class};
use crate::log;
use crate::ports::{FileSystem, Session};

const INPUT_DIRS: Key = Key::new("mapreduce.input.fileinputformat.inputdir");
const PATH_FILTER: Key = Key::new("mapreduce.input.pathFilter.class");
pub(super) const RECURSIVE: Key = Key::new("mapreduce.input.fileinputformat.input.dir.recursive");

/// Adds a file, a directory or a glob to the inputs, as `FileInputFormat.addInputPath` does.
pub(crate) fn add_input_path(
    session: &Session,
    conf: &mut Configuration,
    path: &Path,
) -> Result<()> {
    add_input_paths(session, conf, [path])
}

/// Adds many inputs in linear time.
pub(crate) fn add_input_paths<'p>(
    session: &Session,
    conf: &mut Configuration,
    paths: impl IntoIterator<Item = &'p Path>,
) -> Result<()> {
    let mut list = CommaList::default();
    for path in paths {
        let path = session.file_system(path, conf)?.qualify(path);
        match path.as_str() {
            text if needs_escapes(text) => {
                list.push(&text.replace('\\', r"\\").replace(',', r"\,"))
            }
            text => list.push(text),
        }
    }
    list.append_to(conf, INPUT_DIRS)
}

fn needs_escapes(text: &str) -> bool {
    memchr::memchr2(b'\\', b',', text.as_bytes()).is_some()
}

/// Parses the input paths in `conf`, in which a backslash escapes a comma or a backslash.
pub(crate) fn input_paths(conf: &Configuration) -> Result<Vec<Path>> {
    let list = conf.get(INPUT_DIRS)?.unwrap_or_default();
    let mut escaped = false;
    let mut items = Vec::from_iter(list.split(|c| {
        let separates = c == ',' && !escaped;
        escaped = c == '\\' && !escaped;
        separates
    }));
    while items.pop_if(|item| item.is_empty()).is_some() {}
    let parse =
        |item| if needs_escapes(item) { Path::parse(&unescape(item)?) } else { Path::parse(item) };
    items.into_iter().map(parse).collect()
}

fn unescape(item: &str) -> Result<String> {
    let escape_error =
        |detail: String| Error::illegal_argument(format!("Illegal escaped string {item}{detail}"));
    let mut text = String::with_capacity(item.len());
    let mut chars = item.char_indices();
    while let Some((index, c)) = chars.next() {
        text.push(match (c == '\\').then(|| chars.next()) {
            None => c,
            Some(Some((_, escaped @ ('\\' | ',')))) => escaped,
            Some(Some(_)) => {
                return Err(escape_error(format!(
                    r" unescaped \ at {}",
                    item[..index].encode_utf16().count()
                )));
            }
            Some(None) => return Err(escape_error(r", not expecting \ in the end.".to_owned())),
        });
    }
    Ok(text)
}

impl Submitter<'_> {
    /// Every input file, and without recursion every directory directly inside an input.
    pub(super) async fn list_inputs(
        &mut self,
        api: Api,
        format: InputFormat,
    ) -> Result<Vec<FileStatus>> {
        let paths = input_paths(self.conf)?;
        if paths.is_empty() {
            return Err(Error::io("No input paths specified in job"));
        }
        let systems =
            Vec::from_iter(paths.iter().map(|path| self.session.file_system(path, self.conf)));
        for fs in systems.iter().flatten() {
            self.collector.ensure_delegation_token(&**fs, self.conf).await?;
        }
        if let Some(filter) = self.conf.get_trimmed(PATH_FILTER)? {
            return Err(not_simulated(PATH_FILTER, &filter));
        }
        let recursive = self.conf.get_bool(RECURSIVE, false)?;
        let (mut files, mut errors) = (Vec::new(), Vec::new());
        for (path, fs) in paths.iter().zip(systems) {
            let fs = fs?;
            match glob::expand_glob(self.policies.input, &*fs, path).await? {
                None => errors.push(format!("Input path does not exist: {path}")),
                Some(found) if found.is_empty() => {
                    errors.push(format!("Input Pattern {path} matches 0 files"))
                }
                Some(found) => collect_files(&*fs, found, recursive, &mut files).await?,
            }
        }
        let (class, logger) = match api {
            Api::New => (class::INVALID_INPUT, "input.FileInputFormat"),
            Api::Old => (class::OLD_API_INVALID_INPUT, "mapred.FileInputFormat"),
        };
        if let Some(first) = errors.first() {
            return Err(Error::new(class, errors.join("\n")).caused_by(Error::io(first)));
        }
        let count = files.len();
        log!(self.session, Info, logger, "Total input files to process : {count}");
        if format == InputFormat::SequenceFile {
            self.open_map_files(&mut files).await?;
        }
        Ok(files)
    }

    /// A directory among sequence files is a `MapFile`, whose records are in `data`.
    async fn open_map_files(&self, files: &mut [FileStatus]) -> Result<()> {
        for dir in files.iter_mut().filter(|file| file.is_dir) {
            let fs = self.session.file_system(&dir.path, self.conf)?;
            *dir = fs.require_status(&dir.path.child("data")).await?;
        }
        Ok(())
    }
}

/// Adds `matches` to `files`, each directory as its visible children.
async fn collect_files(
    fs: &dyn FileSystem,
    matches: Vec<FileStatus>,
    recursive: bool,
    files: &mut Vec<FileStatus>,
) -> Result<()> {
    let mut pending = matches;
    pending.reverse();
    while let Some(status) = pending.pop() {
        glob::check_path_count(files.len() + 1)?;
        if !status.is_dir {
            files.push(status);
            continue;
        }
        let mut children = fs.list(&status.path, true).await?;
        children.retain(is_visible);
        glob::check_path_count(files.len() + children.len())?;
        if recursive {
            pending.extend(children.into_iter().rev());
        } else if files.is_empty() {
            *files = children;
        } else {
            files.append(&mut children);
        }
    }
    Ok(())
}
