//! Loading files over a configuration, in Hadoop's order.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::configuration::{Context, resolve_deprecated_name};
use super::layer::Entry;
use super::properties::Property;
use super::resource::{Item, ResourceReader};
use super::tables::{DEFAULT_FILES, DEFAULTS, DefaultFile};
use super::{
    ConfError, ConfErrorKind, ConfWarning, Configuration, Environment, Key, SourceLocation,
};
use crate::hadoop::Text;

/// The site files that load after each of the default files.
const SITE_FILES: [&[&str]; 3] = [
    &["core-site.xml", "hadoop-site.xml"],
    &["mapred-site.xml"],
    &["yarn-site.xml", "hdfs-site.xml"],
];

impl Configuration {
    /// What a client sees with `dir` as its `HADOOP_CONF_DIR`. The result is frozen.
    pub fn from_dir(dir: impl AsRef<Path>, environment: Environment) -> Result<Self, ConfError> {
        let dir = dir.as_ref();
        let unreadable = |error: io::Error| {
            ConfErrorKind::Unreadable(error.to_string()).at(&dir.to_string_lossy(), None)
        };
        let listing = fs::read_dir(dir).map_err(unreadable)?.flatten();
        let present: BTreeSet<Text> =
            listing.map(|entry| entry.file_name().to_string_lossy().into()).collect();
        let directory = std::path::absolute(dir).map_err(unreadable)?;
        let context = Some(Arc::new(Context { environment, ..Context::default() }));
        let mut conf = Self { context, ..Self::default() };
        // Each default is hidden until its file is loaded, since an earlier site file may make its
        // key final.
        DEFAULTS.entries().for_each(|entry| conf.own.insert(Entry::new(entry.key(), None, None)));
        let mut found_any = false;
        for (defaults, names) in DEFAULT_FILES.iter().zip(SITE_FILES) {
            conf.load_defaults(defaults, defaults.name);
            for name in names {
                if dir.join(name).exists() {
                    found_any = true;
                } else if let Some(file) = present.iter().find(|file| is_misnamed(file, name)) {
                    let message = format!("Hadoop does not read it; did you mean {name}?");
                    conf.warn(&SourceLocation::new(file.clone(), None), message);
                }
                conf.load_from_disk(ResourceReader::site_file(name, &directory), dir)?;
            }
        }
        if !found_any {
            let location = SourceLocation::new(dir.to_string_lossy(), None);
            conf.warn(
                &location,
                "no site file, such as core-site.xml, is in this directory".into(),
            );
        }
        conf.own
            .retain(|entry| entry.location.as_ref().is_none_or(|location| location.line.is_some()));
        conf.freeze();
        Ok(conf)
    }

    /// The defaults with one document, such as a `job.xml`, loaded over them.
    ///
    /// The document may not include files.
    pub fn from_xml(xml: &[u8]) -> Result<Self, ConfError> {
        let mut resource = ResourceReader::file("job.xml", "job.xml");
        resource.supply(Some(xml))?;
        if let Some(file) = resource.requested_file() {
            return Err(
                ConfErrorKind::Refused(format!("including {file}")).at(&resource.name, None)
            );
        }
        let mut conf = Self::new();
        conf.load(resource);
        conf.freeze();
        Ok(conf)
    }

    /// Loads one more file. It changes neither a final key nor one that a program set.
    ///
    /// As in Hadoop, a file that does not exist is no error; it leaves a warning.
    pub fn add_resource(&mut self, file: impl AsRef<Path>) -> Result<(), ConfError> {
        let file = file.as_ref().to_string_lossy();
        let resource = ResourceReader::file(&file, &file);
        self.load_from_disk(resource, Path::new(""))
    }

    /// Every file that loading has looked for on disk, includes among them.
    pub fn get_source_files(&self) -> &[PathBuf] {
        &self.context().source_files
    }

    /// Loads `resource` with the files that it includes. An error names its file by the whole path.
    fn load_from_disk(
        &mut self,
        mut resource: ResourceReader,
        dir: &Path,
    ) -> Result<(), ConfError> {
        while let Some(file) = resource.requested_file() {
            self.context_mut().source_files.push(dir.join(&file));
            read_if_present(&dir.join(&file))
                .map_err(|error| ConfErrorKind::Unreadable(error.to_string()).at(&file, None))
                .and_then(|bytes| resource.supply(bytes.as_deref()))
                .map_err(|ConfError { location, kind }| {
                    kind.at(&dir.join(location.file).to_string_lossy(), location.line)
                })?;
        }
        self.load(resource);
        Ok(())
    }

    /// The warnings about ineffective content in the files loaded so far, in load order.
    pub fn warnings(&self) -> &[ConfWarning] {
        &self.context().warnings
    }

    /// Applies a resource whose files have all been supplied.
    pub(crate) fn load(&mut self, resource: ResourceReader) {
        for item in resource.items {
            match item {
                Item::Property(property) => self.load_property(property, &resource.name),
                Item::Defaults(file) => self.load_defaults(file, &resource.name),
                Item::Warning(warning) => self.context_mut().warnings.push(warning),
            }
        }
    }

    fn load_defaults(&mut self, file: &DefaultFile, resource: &str) {
        let location = file.location();
        for (name, value) in file.records() {
            let is_final = file.finals.contains(&name);
            let (name, value) = (Text::new_static(name), Some(Text::new_static(value)));
            self.load_property(
                Property { name, value, is_final, location: location.clone() },
                resource,
            );
        }
    }

    fn load_property(&mut self, property: Property, resource: &str) {
        let Property { name, value, is_final, location } = property;
        let key = resolve_deprecated_name(Key::untrimmed(&name));
        if name.trim() != name {
            self.warn(&location, format!("the name {name:?} keeps the blanks around it"));
        }
        let earlier = self.entry(key).filter(|entry| entry.value.is_some()).cloned();
        let locked_at = self.context().finals.get(key.name()).cloned();
        match (value, earlier, locked_at) {
            (None, Some(_), _) if !is_final => {
                self.warn(&location, format!("{name} keeps its earlier value: this one is empty"));
            }
            (None, ..) => {}
            (value, earlier, Some(locked_at)) => {
                if earlier.as_ref().is_none_or(|earlier| earlier.value != value) {
                    let message = format!("{name} is ignored: {locked_at} made it final");
                    let logged = earlier.map(|_| {
                        format!(
                            "{resource}:an attempt to override final parameter: {key};  Ignoring."
                        )
                    });
                    let warning =
                        ConfWarning { location: SourceLocation::clone(&location), message, logged };
                    self.context_mut().warnings.push(warning);
                }
            }
            (_, Some(Entry { location: None, .. }), None) => {}
            (value, earlier, None) => {
                match earlier.filter(|earlier| earlier.value != value).and_then(|it| it.location) {
                    Some(overridden_at) if location.line.is_none() => {
                        let site = location.file.replace("-default", "-site");
                        let advice = format!("set it in {site} instead");
                        self.warn(
                            &overridden_at,
                            format!("{name} is reset by {location}; {advice}"),
                        );
                    }
                    Some(overridden_at) if overridden_at.file == location.file => {
                        self.warn(
                            &overridden_at,
                            format!("{name} is set again at {location}, which wins"),
                        );
                    }
                    _ => {}
                }
                self.own.insert(Entry::new(key, value, Some(location.clone())));
            }
        }
        if is_final {
            if let Some(value) = self.value(key).cloned() {
                self.context_mut().final_values.entry(key.to_text()).or_insert(value);
            }
            self.context_mut().finals.entry(key.to_text()).or_insert(location);
        }
    }

    fn warn(&mut self, location: &SourceLocation, message: String) {
        self.context_mut().warnings.push(ConfWarning::new(location.clone(), message));
    }
}

/// Whether `file` is probably a misnamed `site_file`, such as `Core_Site.xml` or
/// `mapred-site.xml.template`.
fn is_misnamed(file: &str, site_file: &str) -> bool {
    let file = file.to_lowercase().replace('_', "-");
    let ending = file.strip_prefix(site_file);
    matches!(ending, Some(".template" | ".txt" | ".xml"))
        || strsim::osa_distance(&file, site_file) <= 1
}

fn read_if_present(path: &Path) -> io::Result<Option<Vec<u8>>> {
    match fs::metadata(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        Err(error) => Err(error),
        Ok(found) if !found.is_file() => Err(io::Error::other("not a regular file")),
        Ok(_) => {
            let mut bytes = Vec::new();
            File::open(path)?.take(ResourceReader::MAX_BYTES + 1).read_to_end(&mut bytes)?;
            Ok(Some(bytes))
        }
    }
}
