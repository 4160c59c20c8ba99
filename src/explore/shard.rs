//! One of several equal parts of a search.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::Error;

/// One of several parts of a search, written `2/4`. They count from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Shard {
    pub(super) index: u32,
    pub(super) of: u32,
}

impl Shard {
    pub(super) const WHOLE: Self = Self { index: 1, of: 1 };

    /// Part `index` of `of`.
    pub fn new(index: u32, of: u32) -> Result<Self, Error> {
        match (1..=of).contains(&index) {
            true => Ok(Self { index, of }),
            false => Err(Error::Usage(format!(
                "there is no shard {index}/{of}: shards count from 1/{0} to {0}/{0}",
                of.max(1)
            ))),
        }
    }

    /// How many of `total` work items belong to this shard.
    pub(super) fn count_owned(self, total: u64) -> u64 {
        total.saturating_sub((self.index - 1).into()).div_ceil(self.of.into())
    }

    /// The index among all work items of this shard's item `nth`. Both count from 0.
    pub(super) fn to_global_index(self, nth: u64) -> u64 {
        nth * u64::from(self.of) + u64::from(self.index - 1)
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let numbers = text.split_once('/').and_then(|(i, n)| i.parse().ok().zip(n.parse().ok()));
        let bad = || Error::Usage(format!("`{text}` is not a shard; write it like `2/4`"));
        numbers.ok_or_else(bad).and_then(|(index, of)| Self::new(index, of))
    }
}

impl TryFrom<String> for Shard {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> Self {
        shard.to_string()
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.of)
    }
}
