//! The text of a scenario file: parsing it, and finding the line of an error in it.

use serde::de::DeserializeSeed;

use super::ScenarioError;
use super::document::{FailAt, Node};
use super::hint::{describe_syntax_error, suggest_cause};
use crate::hadoop::Text;

/// The longest line that an error quotes.
const MAX_EXCERPT: usize = 160;

/// The maximum count of `,`, `=`, `[` and `{`, which bounds the values before the parser makes them.
const MAX_DELIMITERS: usize = 10_000_000;

/// The text that a scenario was read from.
#[derive(Debug)]
pub(super) struct Source {
    pub(super) file: Option<Text>,
    pub(super) text: String,
    pub(super) is_json: bool,
}

impl Source {
    /// Adds the file, and the line that holds the byte at `offset`.
    pub(super) fn attach_source_location(
        &self,
        mut error: ScenarioError,
        offset: Option<usize>,
    ) -> ScenarioError {
        let before = offset.map(|offset| &self.text.as_bytes()[..offset.min(self.text.len())]);
        let line = before.map(|before| memchr::memchr_iter(b'\n', before).count());
        error.0.file = self.file.clone();
        error.0.line = line.map(|line| line + 1);
        error.0.excerpt = (line.and_then(|line| self.text.lines().nth(line)).map(str::trim))
            .filter(|text| {
                (1..=MAX_EXCERPT).contains(&text.len()) && !text.contains(char::is_control)
            })
            .map(String::from);
        error
    }

    /// Runs the parser. An error comes with the offset at which it arose.
    fn parse<'a, S: DeserializeSeed<'a>>(
        &'a self,
        seed: S,
    ) -> Result<S::Value, (String, Option<usize>)> {
        if self.is_json {
            let mut parser = serde_json::Deserializer::from_str(&self.text);
            let value = seed.deserialize(&mut parser);
            return value.and_then(|value| parser.end().map(|()| value)).map_err(|error| {
                let message = error.to_string();
                let message =
                    message.rsplit_once(" at line ").map_or(&*message, |(start, _)| start);
                let lines = self.text.split_inclusive('\n').take(error.line().saturating_sub(1));
                (describe_syntax_error("JSON", message), Some(lines.map(str::len).sum()))
            });
        }
        let parser = toml::Deserializer::parse(&self.text);
        parser.and_then(|parser| seed.deserialize(parser)).map_err(|error| {
            (describe_syntax_error("TOML", error.message()), error.span().map(|span| span.start))
        })
    }

    pub(super) fn parse_document(&self) -> Result<Node, ScenarioError> {
        let delimiters = self.text.bytes().filter(|byte| matches!(byte, b',' | b'=' | b'[' | b'{'));
        if self.text.len() > MAX_DELIMITERS && delimiters.count() > MAX_DELIMITERS {
            let message = format!(
                "the file is over the limit of {MAX_DELIMITERS} values, counted by `,`, `=`, `[` and \
                 `{{`; `count` makes many files from one entry"
            );
            return Err(self.attach_source_location(ScenarioError::new(message), None));
        }
        let document = self.parse(std::marker::PhantomData).map(Node::without_schema);
        document.map_err(|(message, offset)| {
            let mut error = self.attach_source_location(ScenarioError::new(message), offset);
            let line = error.0.line.and_then(|line| self.text.lines().nth(line - 1));
            if let Some(hint) = line.and_then(|line| suggest_cause(line, self.is_json)) {
                error.0.message += &format!("; {hint}");
            }
            error
        })
    }

    /// Adds the file, and the line that the error's `search_keys` lead to.
    pub(super) fn locate(&self, error: ScenarioError, document: &Node) -> ScenarioError {
        let route = document.find_route(&error.0.search_keys);
        let failure = (!route.is_empty()).then(|| self.parse(FailAt(&route)).err()).flatten();
        self.attach_source_location(error, failure.and_then(|(_, offset)| offset))
    }

    pub(super) fn from_text(text: &str, is_json: bool) -> Self {
        Self { file: None, text: text.trim_start_matches('\u{feff}').into(), is_json }
    }
}
