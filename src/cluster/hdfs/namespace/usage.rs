//! The quotas of a directory, and the usage that counts against them.

use std::ops::{Add, Neg, Sub};

use super::file::File;

#[derive(Clone)]
pub(super) struct Quota {
    pub(super) names: Option<u64>,
    pub(super) space: Option<u64>,
    pub(super) used: Usage,
}

/// The usage of a subtree, or a change in it. Wide enough for any sum of sparse files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Usage {
    pub(super) names: i128,
    pub(super) space: i128,
}

impl Usage {
    pub(super) const ONE_NAME: Self = Self { names: 1, space: 0 };

    pub(super) fn of_replicas(bytes: impl Into<i128>, replication: impl Into<i128>) -> Self {
        Self { names: 0, space: bytes.into() * replication.into() }
    }

    pub(super) fn of_blocks(file: &File) -> Self {
        Self::of_replicas(file.charged_size(), file.replication)
    }
}

impl Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { names: self.names + other.names, space: self.space + other.space }
    }
}

impl Neg for Usage {
    type Output = Self;

    fn neg(self) -> Self {
        Self { names: -self.names, space: -self.space }
    }
}

impl Sub for Usage {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + -other
    }
}
