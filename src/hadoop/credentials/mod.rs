//! Tokens and secret keys, which are sent with a job but never stored in its configuration.

mod describe;
mod storage;
#[cfg(test)]
mod tests;
mod types;

pub use storage::TokenFormat;
pub use types::{Credentials, Secret, Token};
