//! One configuration file with all that it includes.

use std::path::{Component, Path, PathBuf};

use super::document::{self, MAX_BYTES};
use super::properties::{ParsedItem, Property, PropertyReader};
use super::tables::{DEFAULT_FILES, DefaultFile};
use super::{ConfError, ConfErrorKind, ConfWarning, SourceLocation};
use crate::hadoop::{Text, Uri};

const MAX_INCLUDE_DEPTH: usize = 32;
const MAX_INCLUDES: usize = 1000;
/// The schemes besides `file` for which Java would open a connection.
const URL_SCHEMES: [&str; 7] = ["http", "https", "ftp", "jar", "jrt", "jmod", "mailto"];

pub(super) enum Item {
    Property(Property),
    Defaults(&'static DefaultFile),
    Warning(ConfWarning),
}

/// Parses a file and its includes without I/O. The caller reads each [requested
/// file](Self::requested_file) and [supplies](Self::supply) its bytes, until none is requested.
pub(crate) struct ResourceReader {
    pub(super) name: Text,
    path: PathBuf,
    pub(super) items: Vec<Item>,
    /// The absolute path of the configuration directory, if this is a site file.
    directory: Option<PathBuf>,
    requested_file: Option<Text>,
    /// The files being read, outermost first.
    open: Vec<PropertyReader>,
    includes: usize,
    bytes_used: usize,
}

impl ResourceReader {
    /// The size limit of any file.
    pub(crate) const MAX_BYTES: u64 = MAX_BYTES as u64;

    /// A reader of the file at `path`, called `name` in Hadoop's messages. Relative includes, at
    /// any depth, are resolved against its directory.
    pub(crate) fn file(name: &str, path: &str) -> Self {
        Self {
            name: name.into(),
            path: path.into(),
            items: Vec::new(),
            directory: None,
            requested_file: Some(path.into()),
            open: Vec::new(),
            includes: 0,
            bytes_used: 0,
        }
    }

    /// A reader of a file on Hadoop's class path. The files that it requests are relative to
    /// `directory`.
    pub(super) fn site_file(name: &str, directory: &Path) -> Self {
        Self { directory: Some(normalize_path(directory)), ..Self::file(name, name) }
    }

    pub(crate) fn too_large(file: &str) -> ConfError {
        document::too_large(file)
    }

    pub(crate) fn requested_file(&self) -> Option<Text> {
        self.requested_file.clone()
    }

    /// Supplies the bytes of the requested file, or `None` if it does not exist.
    pub(crate) fn supply(&mut self, bytes: Option<&[u8]>) -> Result<(), ConfError> {
        let Some(file) = self.requested_file.take() else { return Ok(()) };
        match (bytes, self.open.last_mut()) {
            (Some(bytes), _) => {
                let events = document::parse(&file, bytes, &mut self.bytes_used)?;
                self.open.push(PropertyReader::new(file, events));
            }
            (None, Some(includer)) => includer.include_is_missing(),
            (None, None) if self.directory.is_some() => {}
            (None, None) => {
                self.warn(SourceLocation::new(file, None), "it does not exist and is ignored")
            }
        }
        self.continue_parsing()
    }

    fn continue_parsing(&mut self) -> Result<(), ConfError> {
        while let (None, Some(reader)) = (&self.requested_file, self.open.last_mut()) {
            let file = reader.file.clone();
            match reader.next() {
                None => drop(self.open.pop()),
                Some(ParsedItem::Property(property)) => self.items.push(Item::Property(property)),
                Some(ParsedItem::Warning(warning)) => self.items.push(Item::Warning(warning)),
                Some(ParsedItem::Include { href, line }) => {
                    let location = SourceLocation::new(file, Some(line));
                    self.include(&href, &location).map_err(|kind| ConfError { location, kind })?;
                }
                Some(ParsedItem::NoFallback { href, line }) => {
                    let kind = ConfErrorKind::MissingInclude { href, resource: self.name.clone() };
                    return Err(kind.at(&file, Some(line)));
                }
            }
        }
        Ok(())
    }

    fn include(&mut self, href: &str, location: &SourceLocation) -> Result<(), ConfErrorKind> {
        self.includes += 1;
        if self.includes > MAX_INCLUDES {
            return Err(ConfErrorKind::OverLimit { limit: MAX_INCLUDES, what: "includes" });
        }
        if let Some(defaults) = DEFAULT_FILES.iter().find(|file| file.name == href) {
            self.items.push(Item::Defaults(defaults));
            return Ok(());
        }
        let Some(file) = self.locate(href)? else {
            let reason = "Hadoop looks outside the directory only by absolute path";
            self.warn(location.clone(), format!("{href} counts as missing: {reason}"));
            if let Some(includer) = self.open.last_mut() {
                includer.include_is_missing();
            }
            return Ok(());
        };
        if let Some(first) = self.open.iter().position(|reader| reader.file == file) {
            let files = self.open[first..].iter().map(|reader| reader.file.clone());
            return Err(ConfErrorKind::IncludeLoop(files.chain([file]).collect()));
        }
        if self.open.len() > MAX_INCLUDE_DEPTH {
            return Err(ConfErrorKind::OverLimit {
                limit: MAX_INCLUDE_DEPTH,
                what: "nested includes",
            });
        }
        self.requested_file = Some(file);
        Ok(())
    }

    fn locate(&self, href: &str) -> Result<Option<Text>, ConfErrorKind> {
        let refused = || ConfErrorKind::Refused(format!("including the URL {href}"));
        let scheme = href.split_once(':').map(|(scheme, _)| scheme.trim().to_ascii_lowercase());
        let path = match (scheme.as_deref(), &self.directory) {
            (Some("file"), _) => {
                let escaped = href.trim().replace(' ', "%20");
                let uri = Uri::parse(&escaped).map_err(|_| refused())?;
                let is_local = uri.authority().is_none_or(|host| host == "localhost");
                uri.path().filter(|_| is_local).ok_or_else(refused)?.into_owned().into()
            }
            (Some(scheme), _) if URL_SCHEMES.contains(&scheme) => return Err(refused()),
            _ if Path::new(href).has_root() => href.into(),
            (_, Some(directory)) => {
                match normalize_path(&directory.join(href)).strip_prefix(directory) {
                    Ok(inside) => inside.into(),
                    Err(_) => return Ok(None),
                }
            }
            (_, None) => self.path.with_file_name(href),
        };
        Ok(Some(path.to_string_lossy().into()))
    }

    fn warn(&mut self, location: SourceLocation, message: impl Into<String>) {
        self.items.push(Item::Warning(ConfWarning::new(location, message)));
    }
}

/// An absolute path without `.` and `..`, whatever is on the disk.
fn normalize_path(path: &Path) -> PathBuf {
    let mut result = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => _ = result.pop(),
            _ => result.push(component),
        }
    }
    result
}
