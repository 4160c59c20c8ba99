//! A table of Hadoop's keys, quoted or dotted.

use std::fmt;

use serde::de::{DeserializeSeed, Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::hadoop::{Configuration, Set, Text};

/// A nested table repeats its key in each of its entries, so a long one would fill the memory.
const MAX_KEY_BYTES: usize = 1024;

/// Keys and values in the order written, since a key and its deprecated name overwrite each other.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Properties(Vec<(Text, Text)>);

impl Properties {
    /// Sets a key, after all that are there.
    pub fn set(&mut self, key: impl Into<Text>, value: impl ToString) {
        let key = key.into();
        self.remove(&key);
        self.0.push((key, value.to_string().into()));
    }

    /// Takes a key out.
    pub fn remove(&mut self, key: &str) {
        self.0.retain(|(other, _)| other != key);
    }

    /// The value of a key, spelled exactly so.
    pub fn get(&self, key: &str) -> Option<&Text> {
        self.0.iter().rfind(|(other, _)| other == key).map(|(_, value)| value)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }

    pub(crate) fn apply_to(&self, conf: &mut Configuration) {
        self.0.iter().for_each(|(key, value)| conf.set(key.as_str(), value.clone()));
    }
}

impl Serialize for Properties {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}

impl<'de> Deserialize<'de> for Properties {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut properties = Self::default();
        deserializer.deserialize_map(EntryVisitor { key: None, into: &mut properties })?;
        // A key may be written both quoted and dotted; the last one counts.
        let mut seen = Set::default();
        properties.0.reverse();
        properties.0.retain(|(key, _)| seen.insert(key.clone()));
        properties.0.reverse();
        Ok(properties)
    }
}

/// The value, or the table of longer keys, under one dotted key.
struct EntryVisitor<'a> {
    key: Option<String>,
    into: &'a mut Properties,
}

impl<'de> DeserializeSeed<'de> for EntryVisitor<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for EntryVisitor<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.key {
            Some(_) => f.write_str("a string, number or boolean (Hadoop's lists are \"a,b\")"),
            None => f.write_str("a table of Hadoop's keys"),
        }
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<(), M::Error> {
        while let Some(part) = map.next_key::<String>()? {
            let key = self.key.as_ref().map(|start| format!("{start}.{part}")).or(Some(part));
            if key.as_ref().is_some_and(|key| key.len() > MAX_KEY_BYTES) {
                let message = format!("a key is over the limit of {MAX_KEY_BYTES} bytes");
                return Err(M::Error::custom(message));
            }
            map.next_value_seed(EntryVisitor { key, into: self.into })?;
        }
        Ok(())
    }

    fn visit_str<E: Error>(self, value: &str) -> Result<(), E> {
        self.into.0.push((self.key.unwrap_or_default().into(), value.into()));
        Ok(())
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<(), E> {
        self.visit_str(&value.to_string())
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<(), E> {
        self.visit_str(&value.to_string())
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<(), E> {
        self.visit_str(&value.to_string())
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<(), E> {
        self.visit_str(&format!("{value:?}"))
    }
}
