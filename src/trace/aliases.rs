//! Removes what varies between two served runs from the text of their events.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

/// Each socket address of a served cluster, with the name that it has in a run in process.
#[derive(Clone, Debug, Default)]
pub(crate) struct AddressAliases(pub(crate) Vec<(String, &'static str)>);

impl AddressAliases {
    /// Replaces the addresses in `text` by their aliases, and HDFS clients' random names by
    /// `DFSClient`. Without any address, it returns `text` as it is.
    pub(crate) fn normalize<'t>(&self, text: &'t str) -> Cow<'t, str> {
        static VARYING: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"DFSClient_[A-Za-z0-9_]+_-?[0-9]+_[0-9]+|[0-9]+(\.[0-9]+){3}:[0-9]+")
                .expect("the pattern is valid")
        });
        if self.0.is_empty() {
            return text.into();
        }
        VARYING.replace_all(text, |found: &Captures<'_>| {
            match self.0.iter().find(|(address, _)| *address == found[0]) {
                Some((_, alias)) => alias.to_string(),
                None if found[0].starts_with('D') => "DFSClient".into(),
                None => found[0].to_string(),
            }
        })
    }
}
