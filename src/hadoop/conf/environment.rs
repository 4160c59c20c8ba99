//! The values other than configuration keys that a `${variable}` can refer to.

use std::collections::BTreeMap;

use crate::hadoop::Text;

/// The values other than keys that variables can refer to. The process's environment is never read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Environment {
    /// Environment variables, for `${env.NAME}`.
    pub variables: BTreeMap<Text, Text>,
    /// Java system properties, such as `user.name`. Each overrides a key of the same name.
    pub system_properties: BTreeMap<Text, Text>,
}

impl Environment {
    /// Adds an environment variable.
    #[must_use]
    pub fn variable(mut self, name: impl Into<Text>, value: impl Into<Text>) -> Self {
        self.variables.insert(name.into(), value.into());
        self
    }

    /// Adds a system property.
    #[must_use]
    pub fn system_property(mut self, name: impl Into<Text>, value: impl Into<Text>) -> Self {
        self.system_properties.insert(name.into(), value.into());
        self
    }

    pub(super) fn resolve<'a>(&'a self, reference: &'a str) -> Option<&'a str> {
        let Some(spec) = reference.strip_prefix("env.").filter(|spec| !spec.is_empty()) else {
            return self.system_properties.get(reference).map(Text::as_str);
        };
        let variable = |name: &str| self.variables.get(name).map(Text::as_str);
        let Some((name, default)) = spec.split_once('-') else { return variable(spec) };
        let value = match name.strip_suffix(':') {
            Some(name) => variable(name).filter(|value| !value.is_empty()),
            None => variable(name),
        };
        value.or(Some(default))
    }
}
