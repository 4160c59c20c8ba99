//! The identity of a caller.

use super::{Credentials, Text};

/// A user, as Hadoop's `UserGroupInformation` knows one.
#[derive(Clone, Debug)]
pub struct User {
    /// The short name.
    pub name: Text,
    /// For a proxy user, who acts in its name.
    pub real_user: Option<Text>,
    /// The tokens and secrets that it holds; every job that it defines starts with them.
    pub credentials: Credentials,
}

impl User {
    /// A user with no credentials.
    pub fn new(name: impl Into<Text>) -> Self {
        Self { name: name.into(), real_user: None, credentials: Credentials::default() }
    }

    /// The user `name`, impersonated by this one.
    #[must_use]
    pub fn proxy(&self, name: impl Into<Text>) -> Self {
        Self { real_user: Some(self.name.clone()), ..Self::new(name) }
    }
}
