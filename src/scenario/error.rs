//! Why a scenario cannot run.

use std::fmt;

use serde::de::{Expected, Unexpected};

use crate::hadoop::Text;

/// Bad input: the cause, and the file and line where they are known.
#[derive(Clone, PartialEq, Eq)]
pub struct ScenarioError(pub(super) Box<Details>);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Details {
    pub(super) message: String,
    pub(super) file: Option<Text>,
    pub(super) line: Option<usize>,
    /// The text of that line.
    pub(super) excerpt: Option<String>,
    /// Keys and strings to look for in the file, each within the one before, to find the line.
    pub(super) search_keys: Vec<String>,
    /// Whether the message describes a value without naming its key.
    lacks_key: bool,
}

impl ScenarioError {
    pub(crate) fn new(message: impl ToString) -> Self {
        Self(Box::new(Details { message: elide_middle(message.to_string()), ..Details::default() }))
    }

    /// An unknown `name`, with the nearest of the valid ones.
    pub(crate) fn unknown<'a>(
        what: &str,
        name: &str,
        valid: impl Iterator<Item = &'a str>,
    ) -> Self {
        /// A longer list would hide the suggestion.
        const MAX_LISTED_WITH_SUGGESTION: usize = 16;
        const MAX_LISTED: usize = 100;
        let valid: Vec<_> = valid.collect();
        let mut message = elide_middle(format!("unknown {what} `{name}`"));
        let nearest = find_nearest(name, valid.iter().copied());
        if let Some(nearest) = nearest {
            message += &format!("; did you mean `{nearest}`?");
        }
        let listed =
            if nearest.is_some() { 2..=MAX_LISTED_WITH_SUGGESTION } else { 1..=MAX_LISTED };
        if listed.contains(&valid.len()) {
            message += &format!("\n  valid: {}", valid.join(", "));
        }
        Self(Box::new(Details { message, ..Details::default() })).at_keys([name])
    }

    /// Prepends `search_keys`, which locate the error in the file.
    pub(crate) fn at_keys<'a>(mut self, search_keys: impl IntoIterator<Item = &'a str>) -> Self {
        self.0.search_keys.splice(..0, search_keys.into_iter().map(String::from));
        self
    }

    /// Locates the error in the list item at `index`.
    pub(crate) fn at_index(self, index: usize) -> Self {
        self.at_keys([format!("[{index}]").as_str()])
    }

    /// Locates the error in the value of `key`.
    pub(super) fn within_key(mut self, key: &str) -> Self {
        if std::mem::take(&mut self.0.lacks_key) {
            self.0.message.insert_str(0, &format!("`{key}`: "));
        }
        self.at_keys([key])
    }

    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The line, counted from 1.
    pub fn line(&self) -> Option<usize> {
        self.0.line
    }
}

/// Replaces the middle of a very long `message` with an ellipsis.
fn elide_middle(message: String) -> String {
    const KEPT_AT_EACH_END: usize = 400;
    let head = message.char_indices().nth(KEPT_AT_EACH_END);
    match head.zip(message.char_indices().nth_back(KEPT_AT_EACH_END)) {
        Some(((head, _), (tail, _))) if head < tail => {
            format!("{} ... {}", &message[..head], &message[tail..])
        }
        _ => message,
    }
}

/// The candidate that is most like `name`, unless all are far from it.
fn find_nearest<'a>(name: &str, candidates: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    /// The sum of two scores from 0 to 1.
    const MIN_SIMILARITY: f64 = 1.0;
    let name: String = name.chars().take(100).flat_map(char::to_lowercase).collect();
    let compute_similarity = |candidate: &str| {
        let candidate = candidate.to_lowercase();
        strsim::normalized_damerau_levenshtein(&name, &candidate)
            + strsim::jaro_winkler(&name, &candidate)
    };
    let scored = candidates.map(|candidate| (compute_similarity(candidate), candidate));
    let best = scored.reduce(|best, next| if next.0 > best.0 { next } else { best });
    best.filter(|(score, _)| *score >= MIN_SIMILARITY).map(|(_, best)| best)
}

impl serde::de::Error for ScenarioError {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::new(message)
    }

    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        let found = match found {
            Unexpected::Unit => "null".into(),
            Unexpected::Seq => "a list".into(),
            Unexpected::Map => "a table".into(),
            other => format!("the {other}"),
        };
        let mut error = Self::new(format!("expected {expected}, found {found}"));
        error.0.lacks_key = true;
        error
    }

    fn invalid_value(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self::invalid_type(found, expected)
    }

    fn unknown_field(key: &str, valid: &[&str]) -> Self {
        Self::unknown("key", key, valid.iter().copied())
    }

    fn unknown_variant(name: &str, valid: &[&str]) -> Self {
        let what = match valid {
            _ if valid.contains(&"fs.status") => "call",
            _ if valid.contains(&"lose-reply") => "fault kind",
            _ => "value",
        };
        Self::unknown(what, name, valid.iter().copied())
    }

    fn missing_field(key: &str) -> Self {
        Self::new(format!("the key `{key}` is missing"))
    }

    fn duplicate_field(key: &str) -> Self {
        Self::new(format!("the key `{key}` is given twice")).at_keys([key])
    }
}

impl From<crate::hadoop::Error> for ScenarioError {
    fn from(error: crate::hadoop::Error) -> Self {
        let quoted = error.message().split('`').nth(1);
        Self::new(error.message()).at_keys(quoted)
    }
}

impl fmt::Display for ScenarioError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { message, file, line, excerpt, .. } = &*self.0;
        match (file, line) {
            (Some(file), Some(line)) => write!(f, "{file}:{line}: ")?,
            (Some(file), None) => write!(f, "{file}: ")?,
            (None, Some(line)) => write!(f, "line {line}: ")?,
            (None, None) => {}
        }
        f.write_str(message)?;
        line.zip(excerpt.as_ref()).map_or(Ok(()), |(line, text)| write!(f, "\n  {line} | {text}"))
    }
}

/// As `Display`, since a test that returns this error shows its `Debug`.
impl fmt::Debug for ScenarioError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for ScenarioError {}
