//! The secret, token and credentials types.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bytes::Bytes;

use crate::hadoop::Text;

/// Bytes that must reach no log. `Debug` hides them.
#[derive(Clone)]
pub struct Secret(Arc<SecretData>);

struct SecretData {
    bytes: Box<[u8]>,
    exposed: AtomicBool,
}

impl Secret {
    /// A secret made just now, which nothing else knows.
    pub fn generated(bytes: &[u8]) -> Self {
        Self(Arc::new(SecretData { bytes: bytes.into(), exposed: false.into() }))
    }

    /// A secret that came from outside, so that others may know it.
    pub fn supplied(bytes: &[u8]) -> Self {
        Self(Arc::new(SecretData { bytes: bytes.into(), exposed: true.into() }))
    }

    /// The bytes. From now on this secret and its clones count as exposed.
    pub fn expose(&self) -> &[u8] {
        self.0.exposed.store(true, Ordering::Relaxed);
        self.peek()
    }

    /// Whether the bytes were ever exposed. If not, they cannot have leaked.
    pub(crate) fn was_exposed(&self) -> bool {
        self.0.exposed.load(Ordering::Relaxed)
    }

    /// The bytes, for comparing only.
    pub(crate) fn peek(&self) -> &[u8] {
        &self.0.bytes
    }
}

impl PartialEq for Secret {
    fn eq(&self, other: &Self) -> bool {
        self.peek() == other.peek()
    }
}

impl Eq for Secret {}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(<redacted>)")
    }
}

/// A token that a service issued, such as an HDFS delegation token.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Token {
    /// What sort of token it is, such as `HDFS_DELEGATION_TOKEN`.
    pub kind: Text,
    /// The address of the service that accepts it.
    pub service: Text,
    /// Its public part, in the issuer's encoding.
    pub identifier: Bytes,
    /// Its secret part.
    pub password: Secret,
}

/// Tokens and secret keys, each under an alias.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Credentials {
    tokens: BTreeMap<Text, Token>,
    secret_keys: BTreeMap<Text, Secret>,
}

impl Credentials {
    /// Adds a token, replacing any under the same alias.
    pub fn add_token(&mut self, alias: impl Into<Text>, token: Token) {
        self.tokens.insert(alias.into(), token);
    }

    /// Adds a secret key, replacing any under the same alias.
    pub fn add_secret_key(&mut self, alias: impl Into<Text>, key: Secret) {
        self.secret_keys.insert(alias.into(), key);
    }

    /// The token under `alias`.
    pub fn token(&self, alias: &str) -> Option<&Token> {
        self.tokens.get(alias)
    }

    /// The secret key under `alias`.
    pub fn secret_key(&self, alias: &str) -> Option<&Secret> {
        self.secret_keys.get(alias)
    }

    /// The tokens, in the order of their aliases.
    pub fn tokens(&self) -> impl ExactSizeIterator<Item = (&Text, &Token)> {
        self.tokens.iter()
    }

    /// The secret keys, in the order of their aliases.
    pub(crate) fn secret_keys(&self) -> impl ExactSizeIterator<Item = (&Text, &Secret)> {
        self.secret_keys.iter()
    }

    /// Every token's password and every secret key.
    pub(crate) fn secrets(&self) -> impl Iterator<Item = &Secret> {
        self.tokens.values().map(|token| &token.password).chain(self.secret_keys.values())
    }

    /// Whether there is neither a token nor a key.
    pub fn is_empty(&self) -> bool {
        self.tokens.is_empty() && self.secret_keys.is_empty()
    }

    /// Adds what `other` has under aliases that are still free, as Hadoop's `mergeAll` does.
    pub fn merge(&mut self, other: &Credentials) {
        for (alias, token) in other.tokens() {
            self.tokens.entry(alias.clone()).or_insert_with(|| token.clone());
        }
        for (alias, key) in other.secret_keys() {
            self.secret_keys.entry(alias.clone()).or_insert_with(|| key.clone());
        }
    }
}
