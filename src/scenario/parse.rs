//! Reading and writing scenario files.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;

use super::document::Node;
use super::limits::check_list_length;
use super::reader::Reader;
use super::source::Source;
use super::{Scenario, ScenarioError};
use crate::hadoop::Text;

/// The largest scenario file.
const MAX_BYTES: u64 = 128 << 20;

impl Source {
    fn read(self) -> Result<Scenario, ScenarioError> {
        let document = self.parse_document()?;
        let scenario = (document
            .get_list_lengths()
            .try_for_each(|(key, length)| check_list_length(key, length)))
        .and_then(|()| Scenario::deserialize(Reader::new(&document)))
        .map_err(|error| self.locate(error, &document))?;
        Ok(Scenario { source: Some(Arc::new(self)), ..scenario })
    }
}

impl Scenario {
    /// Reads a scenario file: JSON if it ends in `.json` or starts with `{`, else TOML.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, ScenarioError> {
        let path = path.as_ref();
        let file = Some(Text::from(path.to_string_lossy()));
        let to_error = |reason: String| {
            let source = Source { file: file.clone(), ..Source::from_text("", false) };
            source.attach_source_location(ScenarioError::new(reason), None)
        };
        let mut bytes = Vec::new();
        let read = File::open(path).and_then(|it| it.take(MAX_BYTES + 1).read_to_end(&mut bytes));
        if read.map_err(|reason| to_error(reason.to_string()))? as u64 > MAX_BYTES {
            return Err(to_error(format!("the file is over the limit of {} MiB", MAX_BYTES >> 20)));
        }
        let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
        let is_json = path.extension().is_some_and(|end| end.eq_ignore_ascii_case("json"))
            || text.trim_start().starts_with('{');
        let source = Source { file, text: text.into_owned(), is_json };
        if malformed {
            let error = ScenarioError::new("this is not UTF-8; save the file as UTF-8");
            let offset = source.text.find(char::REPLACEMENT_CHARACTER);
            return Err(source.attach_source_location(error, offset));
        }
        let mut scenario = source.read()?;
        scenario.conf_dir = scenario.conf_dir.map(|dir| path.with_file_name("").join(dir));
        Ok(scenario)
    }

    /// Reads a scenario in TOML.
    pub fn from_toml(text: &str) -> Result<Self, ScenarioError> {
        Source::from_text(text, false).read()
    }

    /// Reads a scenario in JSON.
    pub fn from_json(text: &str) -> Result<Self, ScenarioError> {
        Source::from_text(text, true).read()
    }

    /// The scenario as a TOML file, without any Rust code that it holds.
    pub fn to_toml(&self) -> Result<String, ScenarioError> {
        toml::to_string(self).map_err(ScenarioError::new)
    }

    /// The path that it was loaded from.
    pub(crate) fn get_source_path(&self) -> Option<&Path> {
        self.source.as_ref()?.file.as_deref().map(Path::new)
    }

    /// Adds the file and line to an error that was found after reading.
    pub(crate) fn locate(&self, error: ScenarioError) -> ScenarioError {
        let Some(source) = &self.source else { return error };
        source.locate(error, &source.parse_document().unwrap_or(Node::Null))
    }
}

/// Reads a part of a scenario from JSON, with all the notations that a file may use.
#[cfg(feature = "serve")]
pub(crate) fn read_json<T: serde::de::DeserializeOwned>(bytes: &[u8]) -> Result<T, ScenarioError> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    if malformed {
        return Err(ScenarioError::new("this is not UTF-8"));
    }
    T::deserialize(Reader::new(&Source::from_text(&text, true).parse_document()?))
}
