//! Lenient access to the JSON of Hadoop's servers.
//!
//! The history server writes a list of one item as that item, an empty list as `""`, and a string
//! that parses as a number or boolean without quotes.

use std::str::FromStr;

use serde_json::Value;

use crate::hadoop::{Text, Timestamp};

#[derive(Clone, Copy)]
pub(super) struct Json<'a>(pub(super) &'a Value);

impl Json<'_> {
    /// Null if there is no such field.
    pub(super) fn get(self, name: &str) -> Self {
        Self(&self.0[name])
    }

    /// The field if it is present, even with a null value.
    pub(super) fn field(self, name: &str) -> Option<Self> {
        self.0.get(name).map(Self)
    }

    pub(super) fn items(self) -> impl Iterator<Item = Self> {
        let items = match self.0 {
            Value::Array(items) => items,
            one @ Value::Object(_) => std::slice::from_ref(one),
            _ => &[],
        };
        items.iter().map(Self)
    }

    pub(super) fn text(self) -> Option<Text> {
        match self.0 {
            Value::Null => None,
            Value::String(text) => Some(text.into()),
            other => Some(other.to_string().into()),
        }
    }

    pub(super) fn text_or_empty(self) -> Text {
        self.text().unwrap_or_default()
    }

    pub(super) fn parse<T: FromStr>(self) -> Option<T> {
        self.text()?.parse().ok()
    }

    /// 0 if it is missing or negative.
    pub(super) fn count(self) -> u64 {
        self.parse().unwrap_or(0)
    }

    pub(super) fn time(self) -> Timestamp {
        Timestamp(self.count())
    }

    /// Converts a percentage to a fraction from 0 to 1.
    pub(super) fn fraction(self) -> Option<f32> {
        self.parse::<f32>().filter(|it| it.is_finite()).map(|it| (it / 100.0).clamp(0.0, 1.0))
    }
}
