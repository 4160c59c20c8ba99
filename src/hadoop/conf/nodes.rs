//! How a cluster's nodes read a value of `job.xml`, which holds it with its variables unexpanded.

use super::Configuration;
use super::configuration::resolve_deprecated_name;
use super::layer::Entry;
use crate::hadoop::Result;

impl Configuration {
    /// Whether a node that has the same site files reads the same value of `key` as this client.
    ///
    /// A node ignores an empty value, keeps the site files' value of a final key, and has its own
    /// environment variables and system properties.
    pub(crate) fn is_same_on_nodes(&self, key: &str) -> Result<bool> {
        let (Some(raw), Some(expanded)) = (self.raw(key), self.get(key)?) else { return Ok(true) };
        let final_value =
            self.context().final_values.get(resolve_deprecated_name(key.into()).name());
        let is_overridden = self.is_final(key)
            && final_value.is_none_or(|it| it.trim_end_matches('/') != raw.trim_end_matches('/'));
        if raw.is_empty() || is_overridden || Self::first_variable(&expanded).is_some() {
            return Ok(false);
        }
        let mut text = raw.to_owned();
        while let Some(variable) = Self::first_variable(&text) {
            let name = &variable[2..variable.len() - 1];
            if self.environment().resolve(name).is_some() || !self.is_same_on_nodes(name)? {
                return Ok(false);
            }
            let Some(value) = self.get(name)? else { return Ok(false) };
            text = text.replace(variable, &value);
        }
        Ok(true)
    }

    /// Replaces the raw value of `key` with the expanded one, and keeps its source.
    pub(crate) fn expand_in_place(&mut self, key: &str) -> Result<()> {
        let Some(value) = self.get(key)? else { return Ok(()) };
        let key = resolve_deprecated_name(key.into());
        let source = self.entry(key).and_then(|entry| entry.location.clone());
        self.set(key, value.clone());
        self.own.insert(Entry::new(key, Some(value), source));
        Ok(())
    }
}
