//! Converts the XML events of one file to properties and includes.
//!
//! Hadoop does not validate the structure: a known tag takes effect at any depth, and other tags
//! are ignored.

use std::sync::Arc;

use super::document::Event;
use super::{ConfWarning, SourceLocation};
use crate::hadoop::{Text, java};

pub(super) struct Property {
    pub(super) name: Text,
    /// `None` leaves the earlier value.
    pub(super) value: Option<Text>,
    pub(super) is_final: bool,
    pub(super) location: Arc<SourceLocation>,
}

/// An item that a [`PropertyReader`] yields.
pub(super) enum ParsedItem {
    Property(Property),
    /// To be answered with [`PropertyReader::include_is_missing`] if there is no such file.
    Include {
        href: Text,
        line: usize,
    },
    /// The end of an include that had neither a file nor a fallback.
    NoFallback {
        href: Text,
        line: usize,
    },
    Warning(ConfWarning),
}

#[derive(Default)]
pub(super) struct PropertyReader {
    pub(super) file: Text,
    events: std::vec::IntoIter<Event>,
    /// The text since the latest tag that takes text.
    text: String,
    open_properties: usize,
    name: Option<Text>,
    value: Option<Text>,
    is_final: bool,
    href: Text,
    include_missing: bool,
    in_fallback: bool,
}

impl PropertyReader {
    pub(super) fn new(file: Text, events: Vec<Event>) -> Self {
        Self { file, events: events.into_iter(), ..Self::default() }
    }

    pub(super) fn include_is_missing(&mut self) {
        self.include_missing = true;
    }

    fn start(&mut self, tag: &str, attributes: &[(Text, Text)], line: usize) -> Option<ParsedItem> {
        let attribute = |requested: &str| {
            attributes.iter().rfind(|(name, _)| name == requested).map(|(_, value)| value.clone())
        };
        match tag {
            "property" => {
                self.open_properties += 1;
                (self.name, self.value) = (attribute("name"), attribute("value"));
                return self.set_final(&attribute("final").unwrap_or_default(), line);
            }
            "name" | "value" | "final" | "source" | "tag" => self.text.clear(),
            "include" => {
                self.href = attribute("href")?;
                return Some(ParsedItem::Include { href: self.href.clone(), line });
            }
            "fallback" => self.in_fallback = true,
            _ => {
                let intended = find_intended_tag(tag)?;
                return self.warn(line, format!("<{tag}> is ignored; did you mean <{intended}>?"));
            }
        }
        None
    }

    fn end(&mut self, tag: &str, line: usize) -> Option<ParsedItem> {
        match tag {
            "name" if !self.text.is_empty() => {
                let name = Text::new(java::trim(&self.text));
                let earlier = self.name.replace(name.clone());
                if self.open_properties == 0 {
                    return self.warn(line, format!("{name} is ignored: it is in no <property>"));
                }
                let earlier = earlier.filter(|earlier| *earlier != name)?;
                let message = format!("{earlier} is ignored: its <property> also names {name}");
                return self.warn(line, message);
            }
            "value" if !self.text.is_empty() => self.value = Some(Text::new(&self.text)),
            "final" => return self.set_final(&self.text.clone(), line),
            "include" => {
                let lacks_fallback = self.include_missing && !self.in_fallback;
                (self.include_missing, self.in_fallback) = (false, false);
                return lacks_fallback
                    .then(|| ParsedItem::NoFallback { href: self.href.clone(), line });
            }
            "property" => return self.end_property(line),
            _ => {}
        }
        None
    }

    fn end_property(&mut self, line: usize) -> Option<ParsedItem> {
        self.open_properties -= 1;
        if self.in_fallback && !self.include_missing {
            return None;
        }
        let Some(name) = self.name.clone() else {
            return self.warn(line, "a <property> without a <name> is ignored".into());
        };
        let location = Arc::new(SourceLocation::new(self.file.clone(), Some(line)));
        let value = self.value.clone();
        Some(ParsedItem::Property(Property { name, value, is_final: self.is_final, location }))
    }

    fn set_final(&mut self, text: &str, line: usize) -> Option<ParsedItem> {
        self.is_final = text == "true";
        if self.is_final || !text.trim().eq_ignore_ascii_case("true") {
            return None;
        }
        self.warn(line, format!("{text:?} does not make a key final; only \"true\" does"))
    }

    fn warn(&self, line: usize, message: String) -> Option<ParsedItem> {
        Some(ParsedItem::Warning(ConfWarning::new(
            SourceLocation::new(self.file.clone(), Some(line)),
            message,
        )))
    }
}

impl Iterator for PropertyReader {
    type Item = ParsedItem;

    fn next(&mut self) -> Option<ParsedItem> {
        loop {
            let found = match self.events.next()? {
                Event::Start { tag, attributes, line } => self.start(&tag, &attributes, line),
                Event::End { tag, line } => self.end(&tag, line),
                Event::Text(text) => {
                    self.text.push_str(&text);
                    None
                }
            };
            if found.is_some() {
                return found;
            }
        }
    }
}

/// The known tag of which `tag` looks like a misspelling.
fn find_intended_tag(tag: &str) -> Option<&'static str> {
    ["property", "name", "value", "final", "include", "fallback"].into_iter().find(|known| {
        tag.len().abs_diff(known.len()) <= 2
            && strsim::osa_distance(&tag.to_lowercase(), known) <= known.len() / 4
    })
}
