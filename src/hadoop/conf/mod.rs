//! Hadoop's configuration: defaults, site files, deprecated names and variables.

mod charset;
mod configuration;
mod diagnostics;
mod document;
mod entities;
mod environment;
mod expand;
mod job_xml;
mod key;
mod layer;
mod lint;
mod load;
#[cfg(feature = "remote")]
mod nodes;
mod properties;
mod resource;
mod tables;
#[cfg(test)]
mod tests;
mod typed;

pub use configuration::Configuration;
pub use diagnostics::{ConfError, ConfErrorKind, ConfWarning};
pub use environment::Environment;
pub use key::Key;
pub use layer::SourceLocation;
pub(crate) use resource::ResourceReader;
pub use typed::TimeUnit;
